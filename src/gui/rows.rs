//! Lists of one-line rows. Only the rows on screen are ever made, so a list may be of any length.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use eframe::egui::text::{CCursor, LayoutJob, TextFormat, TextWrapping};
use eframe::egui::{
    Color32, CursorIcon, FontId, Id, Rect, ScrollArea, Sense, Ui, WidgetInfo, WidgetType, pos2, style::ScrollAnimation,
    vec2,
};

use super::style::Colours;
use crate::session::Action;
pub use crate::text::wrap;

const ROW_HEIGHT: f32 = 17.0;
const PADDING: f32 = 4.0;
const FONT: FontId = FontId::monospace(12.0);
/// Rows kept in view on both sides of the row that a list follows.
const CONTEXT_ROWS: f32 = 2.0;
/// A row is cut off here, since laying out text costs by the character.
pub const MAX_ROW_LENGTH: usize = 2000;

pub struct Rows {
    id: Id,
    count: usize,
    /// A row to scroll to, and a hash of the reason, so that it is scrolled to once.
    follow: Option<(usize, u64)>,
    at_the_top: bool,
    /// The longest row's length, for a list that scrolls sideways rather than shorten rows.
    columns: Option<usize>,
}

#[derive(Default)]
pub struct Row {
    text: LayoutJob,
    /// Drawn at the right edge, and never shortened.
    tag: Option<(String, Color32)>,
    /// Makes the tag a link: its label, which also shows on hover, and its action.
    tag_link: Option<(String, Action)>,
    current: bool,
    /// It stands for the same thing as what the pointer is on.
    lit: bool,
    /// For screen readers and scripts. The text, unless it is set.
    label: Option<String>,
    hover: Option<String>,
    action: Option<Action>,
    links: Vec<Link>,
}

/// A part of a row with an action of its own.
struct Link {
    characters: Range<usize>,
    label: String,
    current: bool,
    action: Action,
}

impl Rows {
    pub fn new(name: &str, count: usize) -> Rows {
        Rows { id: Id::new(name), count, follow: None, at_the_top: false, columns: None }
    }

    /// Scrolls `row` into view whenever it, `reason` or the list's height changes. In between the user scrolls freely.
    pub fn follow(self, row: Option<usize>, reason: impl Hash) -> Rows {
        Rows { follow: row.map(|row| (row, rustc_hash::FxBuildHasher.hash_one(reason))), ..self }
    }

    /// Puts the followed row first, for when what comes after it matters.
    pub fn at_the_top(self) -> Rows {
        Rows { at_the_top: true, ..self }
    }

    pub fn scroll_sideways(self, columns: usize) -> Rows {
        Rows { columns: Some(columns.min(MAX_ROW_LENGTH)), ..self }
    }

    /// Returns the row under the pointer.
    pub fn show(self, ui: &mut Ui, actions: &mut Vec<Action>, mut row: impl FnMut(usize) -> Row) -> Option<usize> {
        let mut pointed_at = None;
        let aim = (self.follow, ui.available_height().round() as u32);
        let followed = ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(self.id), aim));
        let area = ScrollArea::new([self.columns.is_some(), true]).id_salt(self.id).auto_shrink(false);
        area.min_scrolled_height(0.0).show_viewport(ui, |ui, viewport| {
            let text_width = self.columns.map_or(0.0, |columns| columns as f32 * column_width(ui) + 2.0 * PADDING);
            let size = vec2(text_width.max(viewport.width()), ROW_HEIGHT);
            let origin = ui.max_rect().min;
            let rect_of = |index: usize| Rect::from_min_size(origin + vec2(0.0, index as f32 * ROW_HEIGHT), size);
            ui.set_min_size(vec2(text_width, self.count as f32 * ROW_HEIGHT));
            if let Some((index, _)) = self.follow.filter(|_| followed != aim) {
                let context = (CONTEXT_ROWS * ROW_HEIGHT).min((viewport.height() - ROW_HEIGHT) / 2.0).max(0.0);
                let wanted = rect_of(index).expand2(vec2(0.0, context)).y_range();
                let seen = viewport.translate(origin.to_vec2()).y_range();
                let by = match self.at_the_top {
                    true => seen.min - rect_of(index).top(),
                    false => (seen.min - wanted.min).max(0.0) + (seen.max - wanted.max).min(0.0),
                };
                ui.scroll_with_delta_animation(vec2(0.0, by), ScrollAnimation::none());
                ui.ctx().request_repaint();
            }
            let first = (viewport.top() / ROW_HEIGHT) as usize;
            for index in first..self.count.min((viewport.bottom() / ROW_HEIGHT).ceil() as usize) {
                actions.extend(row(index).show(ui, self.id.with(index), rect_of(index)));
                pointed_at = pointed_at.or(ui.rect_contains_pointer(rect_of(index)).then_some(index));
            }
        });
        pointed_at
    }
}

impl Row {
    pub fn text(mut self, text: impl AsRef<str>, colour: Color32) -> Row {
        let text = text.as_ref();
        self.text.append(&text[..text.floor_char_boundary(MAX_ROW_LENGTH)], 0.0, TextFormat::simple(FONT, colour));
        self
    }

    pub fn link(self, text: &str, colour: Color32, label: String, current: bool, action: impl Into<Action>) -> Row {
        let start = self.columns();
        let mut row = self.text(text, colour);
        row.links.push(Link { characters: start..row.columns(), label, current, action: action.into() });
        row
    }

    pub fn columns(&self) -> usize {
        self.text.text.chars().count()
    }

    /// The text without its alignment.
    pub fn words(&self) -> String {
        self.text.text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn tag(self, text: impl Into<String>, colour: Color32) -> Row {
        Row { tag: Some((text.into(), colour)), ..self }
    }

    pub fn on_tag_click(self, label: impl Into<String>, action: impl Into<Action>) -> Row {
        Row { tag_link: Some((label.into(), action.into())), ..self }
    }

    pub fn current(self, current: bool) -> Row {
        Row { current, ..self }
    }

    pub fn lit(self, lit: bool) -> Row {
        Row { lit, ..self }
    }

    pub fn label(self, label: impl Into<String>) -> Row {
        Row { label: Some(label.into()), ..self }
    }

    pub fn on_hover(self, text: impl Into<String>) -> Row {
        Row { hover: Some(text.into()), ..self }
    }

    pub fn on_click(self, action: impl Into<Action>) -> Row {
        Row { action: Some(action.into()), ..self }
    }

    fn show(mut self, ui: &Ui, id: Id, rect: Rect) -> Option<Action> {
        let response = ui.interact(rect, id, if self.action.is_some() { Sense::CLICK } else { Sense::hover() });
        let (painter, visuals) = (ui.painter(), ui.visuals());
        if self.lit {
            painter.rect_filled(rect, 3.0, Colours::of(ui).nested.gamma_multiply(0.22));
        } else if self.current {
            painter.rect_filled(rect, 3.0, visuals.selection.bg_fill);
        } else if response.hovered() && self.action.is_some() {
            painter.rect_filled(rect, 3.0, visuals.widgets.hovered.weak_bg_fill);
        }
        let mut room = rect.shrink2(vec2(PADDING, 0.0));
        let top = |height: f32| rect.center().y - height / 2.0;
        if let Some((text, colour)) = &self.tag {
            let tag = painter.layout_no_wrap(text.clone(), FONT, *colour);
            room.max.x -= tag.size().x + PADDING;
            painter.galley(pos2(room.max.x + PADDING, top(tag.size().y)), tag, *colour);
        }
        self.text.wrap = TextWrapping::truncate_at_width(room.width() + 1.0);
        let galley = painter.layout_job(self.text);
        let mut followed_link = None;
        for (index, link) in self.links.into_iter().enumerate() {
            let edge = |character: usize| room.left() + galley.pos_from_cursor(CCursor::new(character)).left();
            let area = Rect::from_x_y_ranges(edge(link.characters.start)..=edge(link.characters.end), rect.y_range());
            let response = ui.interact(area, id.with(index), Sense::CLICK);
            response.widget_info(|| WidgetInfo::labeled(WidgetType::Link, true, &link.label));
            if link.current {
                painter.rect_filled(area.expand2(vec2(1.0, 0.0)), 3.0, visuals.selection.bg_fill);
            }
            if link.current || response.hovered() {
                painter.hline(area.x_range(), area.bottom() - 1.5, (1.0, visuals.text_color()));
            }
            followed_link = followed_link.or(response.clicked().then_some(link.action));
        }
        painter.galley(pos2(room.left(), top(galley.size().y)), galley.clone(), visuals.text_color());

        response.widget_info(|| {
            let tag = self.tag.as_ref().map_or("", |(text, _)| text);
            let words = galley.text().split_whitespace().chain(tag.split_whitespace());
            let label = self.label.clone().unwrap_or_else(|| words.collect::<Vec<_>>().join(" "));
            WidgetInfo::selected(WidgetType::SelectableLabel, true, self.current, label)
        });
        let response = match self.hover.as_deref().or(galley.elided.then(|| galley.text().trim())) {
            Some(text) => response.on_hover_text(text),
            None => response,
        };
        if let Some((label, action)) = self.tag_link {
            let link = ui.interact(rect.with_min_x(room.max.x), id.with("tag"), Sense::CLICK);
            link.widget_info(|| WidgetInfo::labeled(WidgetType::Link, true, &label));
            if link.on_hover_cursor(CursorIcon::PointingHand).on_hover_text(label).clicked() {
                return Some(action);
            }
        }
        followed_link.or(self.action.filter(|_| response.clicked()))
    }
}

/// How many characters fit on a row.
pub fn columns(ui: &Ui) -> usize {
    ((ui.available_width() - 2.0 * PADDING) / column_width(ui)) as usize
}

fn column_width(ui: &Ui) -> f32 {
    const SAMPLE: usize = 50;
    ui.painter().layout_no_wrap("0".repeat(SAMPLE), FONT, Color32::PLACEHOLDER).size().x / SAMPLE as f32
}
