//! A range of steps as one page that steps in a browser and fetches nothing.

use std::fmt::Write;
use std::sync::Arc;

use anyhow::{Result, ensure};
use html_escape::encode_text;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::svg;
use crate::report::describe::{attributed_headline, picture_caption};
use crate::report::dump;
use crate::report::values::ValueSource;
use crate::text::printable;
use crate::trace::{StepId, Trace};
use crate::view::{LegendFor, Palette, SAMPLE_WIDTH, Scene, SceneCache, View, legend};

pub const MAX_STEPS: usize = 5_000;
const MAX_BYTES: usize = 64_000_000;
/// Each thread lays the graph out for itself.
const MIN_STEPS_PER_THREAD: usize = 32;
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
    indices: FxHashMap<Arc<str>, usize>,
    groups: Vec<Arc<str>>,
    bytes: usize,
}

/// Shows each step from `view.from` to `view.step` as a diff.
pub fn write(trace: &Trace, view: &View, values: ValueSource<'_>) -> Result<String> {
    let (steps, palette) = (view.from.through(view.step), &Palette::LIGHT);
    let count = steps.len();
    ensure!(count <= MAX_STEPS, "a page holds at most {MAX_STEPS} steps, and this range has {count}");
    let all: Vec<StepId> = steps.iter().collect();
    let chunks = all.par_chunks(count.div_ceil(rayon::current_num_threads()).max(MIN_STEPS_PER_THREAD));
    let runs: Vec<Run> = chunks.map(|steps| Run::of(trace, view, steps, values, palette)).collect::<Result<_>>()?;
    let (mut parts, mut slides, mut size) = (Parts::default(), Vec::new(), 0);
    let shows_centre = runs.iter().any(|run| run.shows_centre);
    for run in runs {
        let indices: Vec<usize> = run.parts.groups.into_iter().map(|group| parts.index(group)).collect();
        for mut slide in run.slides {
            slide.parts.iter_mut().for_each(|part| *part = indices[*part]);
            slides.push(serde_json::to_string(&slide)?);
            size += slides.last().map_or(0, String::len);
            check_size(size + parts.bytes, all[slides.len() - 1])?;
        }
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
    writeln!(page, "<template id=\"parts\"><svg>\n{}</svg></template>", parts.groups.concat())?;
    // In JSON `<` occurs only in strings, and without it no text can end the element.
    let data = slides.join(",\n").replace('<', "\\u003c");
    writeln!(page, "<script id=\"data\" type=\"application/json\">[{data}]</script>")?;
    writeln!(page, "<script>\n{}</script>\n</html>", include_str!("../../assets/page/page.js"))?;
    Ok(page)
}

fn check_size(bytes: usize, step: StepId) -> Result<()> {
    ensure!(
        bytes <= MAX_BYTES,
        "the page passes {} MB at step {step}; give fewer steps, or --around a node",
        MAX_BYTES / 1_000_000
    );
    Ok(())
}

/// The slides of some steps in a row.
#[derive(Default)]
struct Run {
    slides: Vec<Slide>,
    parts: Parts,
    shows_centre: bool,
}

impl Run {
    fn of(trace: &Trace, view: &View, steps: &[StepId], values: ValueSource<'_>, palette: &Palette) -> Result<Run> {
        let (mut run, mut scenes, mut size) = (Run::default(), SceneCache::default(), 0);
        let mut earlier = Arc::new(Scene::default());
        for &step in steps {
            let mut own = View { from: step, step, diff: true, ..*view };
            // A node lives through only a part of the range.
            own.around = own.around.filter(|_| own.subgraph(trace).is_ok());
            run.shows_centre |= own.around.is_some();
            let flow = values.flow(trace, &own);
            let scene = scenes.scene(trace, &own, None, flow.as_ref())?;
            let popped = scene.nodes.iter().find(|node| node.marks.popped);
            let focus = popped.or_else(|| scene.nodes.iter().find(|node| node.marks.change.is_some()));
            // The names of IR can change while its edges stay.
            let parts = run.parts_of(&scene, (!trace.is_ir()).then_some(&*earlier), palette);
            size += 2 * parts.len();
            check_size(size + run.parts.bytes, step)?;
            run.slides.push(Slide {
                step: step.inner().map_or(step.number().into(), |_| step.to_string().into()),
                changed: trace.step(step).changed(),
                headline: attributed_headline(trace, step),
                caption: picture_caption(trace, &own),
                text: dump::body(trace, &own, flow.as_ref())?,
                parts,
                stage: [scene.stage.min.x, scene.stage.min.y, scene.stage.width(), scene.stage.height()],
                focus: focus.map(|node| [node.rect.centre().x, node.rect.centre().y]),
            });
            earlier = scene;
        }
        Ok(run)
    }

    /// What `earlier`, the scene of the last slide, has too is not written again.
    fn parts_of(&mut self, scene: &Scene, earlier: Option<&Scene>, palette: &Palette) -> Vec<usize> {
        let (groups, known) =
            (svg::Groups::of(scene, palette), self.slides.last().map_or(&[][..], |slide| &slide.parts[1..]));
        let (old_edges, old_nodes) = earlier.map_or((&[][..], &[][..]), |it| (&it.edges, &it.nodes));
        let edges: FxHashMap<_, _> =
            old_edges.iter().zip(known).map(|(edge, &part)| ((edge.user, edge.operand), (edge, part))).collect();
        let nodes: FxHashMap<_, _> =
            old_nodes.iter().zip(&known[old_edges.len()..]).map(|(node, &part)| (node.id, (node, part))).collect();
        let mut parts = vec![self.parts.index(groups.backdrop())];
        for edge in &scene.edges {
            let old = edges.get(&(edge.user, edge.operand)).filter(|(old, _)| *old == edge);
            parts.push(old.map_or_else(|| self.parts.index(groups.edge(edge)), |it| it.1));
        }
        for node in &scene.nodes {
            let old = nodes.get(&node.id).filter(|(old, _)| *old == node);
            parts.push(old.map_or_else(|| self.parts.index(groups.node(node)), |it| it.1));
        }
        parts.extend(groups.overlay().map(|group| self.parts.index(group)));
        parts
    }
}

impl Parts {
    fn index(&mut self, group: impl Into<Arc<str>>) -> usize {
        *self.indices.entry(group.into()).or_insert_with_key(|group| {
            self.bytes += group.len();
            self.groups.push(group.clone());
            self.groups.len() - 1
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
        svg::write_shapes(page, &sample);
        writeln!(page, "</svg>{name}</span>")?;
    }
    page.push_str("</footer>\n");
    Ok(())
}
