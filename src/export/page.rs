//! A scene as a page that stands alone: a caption above it and a legend below.

use crate::analysis::step_values::StepValues;
use crate::layout::{Point, Rect};
use crate::report::describe::{picture_caption, view_headline};
use crate::report::values;
use crate::text::shortened;
use crate::trace::Trace;
use crate::view::{ADVANCE, Colour, LEGEND_FONT_SIZE, Palette, SAMPLE_WIDTH, Scene, Shape, View, legend_entries};

const MARGIN: f32 = 16.0;
const MIN_WIDTH: f32 = 560.0;
const CAPTION_LINE: f32 = 18.0;
const CAPTION_CHARS: usize = 600;
const LEGEND_LINE: f32 = 26.0;

/// In the scene's coordinates.
pub struct Page {
    pub page: Rect,
    pub title: String,
    pub shapes: Vec<Shape>,
}

impl Page {
    pub fn new(trace: &Trace, view: &View, scene: &Scene, flow: Option<&StepValues>, palette: &Palette) -> Page {
        let width = scene.bounds.width().max(MIN_WIDTH);
        let left = scene.bounds.centre().x - width / 2.0;
        let title = picture_caption(trace, view);
        let headline = view_headline(trace, view).unwrap_or_default();
        let mut lines = wrapped(&headline, 13.0, palette.text, width);
        lines.extend(wrapped(&title, 11.0, palette.weak_text, width));
        lines.extend(flow.iter().flat_map(|flow| wrapped(&values::caption(flow), 11.0, palette.text, width)));
        let top = scene.bounds.min.y - MARGIN - lines.len() as f32 * CAPTION_LINE;
        let mut shapes = Vec::new();
        for (row, (text, size, colour)) in lines.into_iter().enumerate() {
            let at = Point::new(left, top + (row as f32 + 0.5) * CAPTION_LINE);
            shapes.push(Shape::Text { at, text: text.into(), size, colour });
        }

        let mut at = Point::new(left, scene.bounds.max.y + MARGIN + LEGEND_LINE / 2.0);
        for (_, sample, name) in legend_entries(scene).into_iter().filter(|entry| entry.0) {
            let entry_width = SAMPLE_WIDTH + 8.0 + name.len() as f32 * LEGEND_FONT_SIZE * ADVANCE;
            if at.x + entry_width > left + width {
                at = Point::new(left, at.y + LEGEND_LINE);
            }
            shapes.extend(sample.shapes(at, palette));
            let (label, colour) = (at.moved(Point::new(SAMPLE_WIDTH + 8.0, 0.0)), palette.weak_text);
            shapes.push(Shape::Text { at: label, text: name.into(), size: LEGEND_FONT_SIZE, colour });
            at.x += entry_width + 20.0;
        }
        let page = Rect::new(left, top, width, at.y + LEGEND_LINE / 2.0 - top).expanded(MARGIN);
        Page { page, title, shapes }
    }
}

/// Lines that fit `width`, broken at a space where there is one.
fn wrapped(text: &str, size: f32, colour: Colour, width: f32) -> Vec<(String, f32, Colour)> {
    let limit = (width / (size * ADVANCE)) as usize;
    // A templated C++ name can fill a page. The step comes after it, so the cut is in the middle.
    let tail: String = text.chars().skip(text.chars().count().saturating_sub(CAPTION_CHARS / 3)).collect();
    let text = match text.chars().nth(CAPTION_CHARS) {
        Some(_) => format!("{}{tail}", shortened(text, CAPTION_CHARS * 2 / 3)),
        None => text.to_owned(),
    };
    let (mut lines, mut rest) = (Vec::new(), text.as_str());
    while !rest.is_empty() {
        let end = match rest.char_indices().nth(limit) {
            Some((end, _)) => rest[..end].rfind(' ').filter(|&space| space > 0).unwrap_or(end),
            None => rest.len(),
        };
        lines.push((rest[..end].to_owned(), size, colour));
        rest = rest[end..].trim_start();
    }
    lines
}
