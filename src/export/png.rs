//! SVG to PNG, on the CPU and with the embedded font, so that it is the same on every machine.

use anyhow::{Context, Result, ensure};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, fontdb};

use crate::layout::Rect;

const MAX_PIXELS: f32 = 32e6;
/// Many viewers refuse a longer side.
const MAX_SIDE: f32 = 32_000.0;
const SHARP_SCALE: f32 = 2.0;
/// Any smaller and the text could not be read.
const MIN_SCALE: f32 = 0.6;

/// Pixels for each unit of the page: the most that the limits allow.
pub fn scale(page: Rect) -> Result<f32> {
    let (width, height) = (page.width().ceil(), page.height().ceil());
    let scale = SHARP_SCALE.min((MAX_PIXELS / (width * height)).sqrt()).min(MAX_SIDE / width.max(height));
    ensure!(
        scale >= MIN_SCALE,
        "the graph is {width} by {height} pixels, too large to read in a PNG of at most {} million pixels and \
         {MAX_SIDE} a side; show a part with --around tN, or write SVG",
        MAX_PIXELS / 1e6
    );
    Ok(scale)
}

pub fn from_svg(svg: &str, scale: f32) -> Result<Vec<u8>> {
    let font = usvg::FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        fonts.load_font_data(epaint_default_fonts::HACK_REGULAR.to_vec());
        fonts
    });
    let resolvers = usvg::Resolvers { font: &font, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * scale) as u32);
    let mut pixmap = Pixmap::new(width, height).context("the picture is empty")?;
    resvg::render(&tree, Transform::from_scale(scale, scale), &mut pixmap.as_mut());
    Ok(pixmap.encode_png()?)
}
