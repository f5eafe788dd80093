//! A range of steps as one page that steps in a browser and fetches nothing.

use std::fmt::Write;

use anyhow::{Result, ensure};
use html_escape::encode_text;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::svg;
use crate::report::describe::{attributed_headline, picture_caption};
use crate::report::dump;
use crate::report::values::ValueSource;
use crate::text::printable;
use crate::trace::Trace;
use crate::view::{LegendFor, Palette, SAMPLE_WIDTH, SceneCache, View, legend};

pub const MAX_STEPS: usize = 5_000;
const MAX_BYTES: usize = 64_000_000;
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// What `assets/page/page.js` knows of a step.
#[derive(Serialize)]
struct Slide {
    /// A number, or N.k as text.
    step: serde_json::Value,
    changed: bool,
    headline: String,
    caption: String,
    text: Vec<String>,
    parts: Vec<usize>,
    stage: [f32; 4],
    focus: Option<[f32; 2]>,
}

/// The drawn nodes and edges, each once: the layout holds still, so most recur from step to step.
#[derive(Default)]
struct Parts {
    indices: FxHashMap<String, usize>,
    markup: String,
}

/// Shows each step from `view.from` to `view.step` as a diff.
pub fn write(trace: &Trace, view: &View, values: ValueSource<'_>) -> Result<String> {
    let (steps, palette) = (view.from.through(view.step), &Palette::LIGHT);
    let count = steps.len();
    ensure!(count <= MAX_STEPS, "a page holds at most {MAX_STEPS} steps, and this range has {count}");
    let (mut scenes, mut parts, mut slides, mut size) = (SceneCache::default(), Parts::default(), Vec::new(), 0);
    let mut shows_centre = false;
    for step in steps.iter() {
        let mut own = View { from: step, step, diff: true, ..*view };
        // A node lives through only a part of the range.
        own.around = own.around.filter(|_| own.subgraph(trace).is_ok());
        shows_centre |= own.around.is_some();
        let slide = serde_json::to_string(&slide(trace, &own, values, &mut scenes, &mut parts, palette)?)?;
        size += slide.len();
        ensure!(
            size + parts.markup.len() <= MAX_BYTES,
            "the page passes {} MB at step {step}; give fewer steps, or --around a node",
            MAX_BYTES / 1_000_000
        );
        slides.push(slide);
    }
    if let Some(centre) = view.around {
        ensure!(shows_centre, "there is no {centre} in steps {} to {}", view.from, view.step);
    }

    let name = trace.header().map_or("", |header| &header.input.name);
    let title = format!("{name} · steps {} to {} · {}", view.from, view.step, trace.engine());
    let mut page = String::from("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n");
    writeln!(page, r#"<meta http-equiv="Content-Security-Policy" content="{POLICY}">"#)?;
    writeln!(page, r#"<meta name="viewport" content="width=device-width">"#)?;
    writeln!(page, "<title>{}</title>", encode_text(&printable(&title)))?;
    writeln!(page, "<style>\n{}\n{}</style>", variables(palette), include_str!("../../assets/page/page.css"))?;
    page.push_str(include_str!("../../assets/page/page.html"));
    write_footer(&mut page, trace, palette)?;
    writeln!(page, "<template id=\"parts\"><svg>\n{}</svg></template>", parts.markup)?;
    // In JSON `<` occurs only in strings, and without it no text can end the element.
    let data = slides.join(",\n").replace('<', "\\u003c");
    writeln!(page, "<script id=\"data\" type=\"application/json\">[{data}]</script>")?;
    writeln!(page, "<script>\n{}</script>\n</html>", include_str!("../../assets/page/page.js"))?;
    Ok(page)
}

fn slide(
    trace: &Trace,
    view: &View,
    values: ValueSource<'_>,
    scenes: &mut SceneCache,
    parts: &mut Parts,
    palette: &Palette,
) -> Result<Slide> {
    let flow = values.flow(trace, view);
    let scene = scenes.scene(trace, view, None, flow.as_ref())?;
    let popped = scene.nodes.iter().find(|node| node.marks.popped);
    let focus = popped.or_else(|| scene.nodes.iter().find(|node| node.marks.change.is_some()));
    Ok(Slide {
        step: view.step.inner().map_or(view.step.number().into(), |_| view.step.to_string().into()),
        changed: trace.step(view.step).changed(),
        headline: attributed_headline(trace, view.step),
        caption: picture_caption(trace, view),
        text: dump::body(trace, view, flow.as_ref())?,
        parts: svg::groups(&scene, palette)?.into_iter().map(|group| parts.index(group)).collect(),
        stage: [scene.stage.min.x, scene.stage.min.y, scene.stage.width(), scene.stage.height()],
        focus: focus.map(|node| [node.rect.centre().x, node.rect.centre().y]),
    })
}

impl Parts {
    fn index(&mut self, group: String) -> usize {
        let next = self.indices.len();
        *self.indices.entry(group).or_insert_with_key(|group| {
            self.markup.push_str(group);
            next
        })
    }
}

fn variables(palette: &Palette) -> String {
    let Palette { background, text, weak_text, border, added, removed, leaf_fill, .. } = palette;
    format!(
        ":root {{ --background: {background}; --text: {text}; --weak: {weak_text}; --border: {border}; \
         --added: {added}; --removed: {removed}; --current: {leaf_fill}; --fixed: {}; }}",
        svg::FONTS
    )
}

fn write_footer(page: &mut String, trace: &Trace, palette: &Palette) -> Result<()> {
    page.push_str("<footer>\n");
    if let Some(end) = trace.end().filter(|end| !end.message.is_empty()) {
        writeln!(page, "<p>{}</p>", encode_text(&printable(&end.message)))?;
    }
    let width = SAMPLE_WIDTH + 20.0;
    for (name, sample) in legend(palette, if trace.is_ir() { LegendFor::Ir } else { LegendFor::Everything }) {
        write!(page, r#"<span><svg width="{width}" height="24" viewBox="-8 -12 {width} 24">"#)?;
        svg::write_shapes(page, &sample)?;
        writeln!(page, "</svg>{name}</span>")?;
    }
    page.push_str("</footer>\n");
    Ok(())
}
