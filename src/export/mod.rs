//! File formats: a view as text, JSON, DOT, SVG, PNG or HTML.

mod alive2;
mod dot;
mod html;
mod json;
mod obligations;
mod page;
mod png;
mod svg;

use anyhow::Result;

use crate::report::dump;
use crate::report::values::ValueSource;
use crate::trace::Trace;
use crate::view::{Palette, SceneCache, View};
pub use html::MAX_STEPS as MAX_HTML_STEPS;

/// The contents of a file that shows `view`.
pub fn render(trace: &Trace, view: &View, format: Format, values: ValueSource<'_>) -> Result<Vec<u8>> {
    let flow = || values.flow(trace, view);
    Ok(match format {
        Format::Text => dump::write(trace, view, flow().as_ref())?.into_bytes(),
        Format::Json => json::write(trace, view, flow().as_ref())?.into_bytes(),
        Format::Dot => dot::write(trace, view, flow().as_ref())?.into_bytes(),
        Format::Html => html::write(trace, view, values)?.into_bytes(),
        Format::Alive2 => obligations::alive2(trace, view.step)?.into_bytes(),
        Format::Smt2 => obligations::smt2(trace, view.step)?.into_bytes(),
        Format::Svg | Format::Png => {
            let (flow, palette) = (flow(), &Palette::LIGHT);
            let scene = SceneCache::default().scene(trace, view, None, flow.as_ref())?;
            let page = page::Page::new(trace, view, &scene, flow.as_ref(), palette);
            let scale = (format == Format::Png).then(|| png::scale(page.page)).transpose()?;
            let svg = svg::write(&scene, &page, palette)?;
            match scale {
                Some(scale) => png::from_svg(&svg, scale)?,
                None => svg.into_bytes(),
            }
        }
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// LLVM's dump syntax, or IR
    Text,
    Json,
    /// Graphviz source
    Dot,
    Svg,
    Png,
    /// A page that steps through the range in a browser
    Html,
    /// One step as `src` and `tgt` functions, for Alive2
    Alive2,
    /// One step as the query that --prove gives to the solver
    Smt2,
}

impl Format {
    /// Those that hold one graph.
    pub const STILL: [Format; 5] = [Format::Text, Format::Json, Format::Dot, Format::Svg, Format::Png];

    /// `extension` has no dot, and any case.
    pub fn from_extension(extension: &str) -> Option<Format> {
        match extension.to_ascii_lowercase().as_str() {
            "dag" | "ll" => Some(Format::Text),
            "smt2" => Some(Format::Smt2),
            "gv" => Some(Format::Dot),
            "html" | "htm" => Some(Format::Html),
            other => Format::STILL.into_iter().find(|format| format.extension() == other),
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Format::Text => "txt",
            Format::Json => "json",
            Format::Dot => "dot",
            Format::Svg => "svg",
            Format::Png => "png",
            Format::Html => "html",
            Format::Alive2 => "ll",
            Format::Smt2 => "smt2",
        }
    }
}
