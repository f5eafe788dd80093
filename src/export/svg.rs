//! A scene as SVG.

use std::fmt::{self, Write};

use html_escape::encode_text;

use super::page::Page;
use crate::graph::{Dag, syntax};
use crate::layout::Point;
use crate::text::printable;
use crate::view::{Colour, Palette, Scene, Shape, Stroke};

/// Each fallback has Hack's character width, to within a third of a percent.
pub const FONTS: &str = "Hack, 'DejaVu Sans Mono', Menlo, 'Liberation Mono', 'Courier New', monospace";
/// How far the baseline is below the middle of a line, as a share of the font size.
const BASELINE: f32 = 0.35;

pub fn write(scene: &Scene, page: &Page, palette: &Palette) -> Result<String, fmt::Error> {
    let mut out = String::new();
    let (Point { x, y }, width, height) = (page.page.min, page.page.width().ceil(), page.page.height().ceil());
    write!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" "#)?;
    writeln!(out, r#"viewBox="{x:.1} {y:.1} {width} {height}" font-family="{FONTS}" xml:space="preserve">"#)?;
    writeln!(out, "<title>{}</title>", encode_text(&page.title))?;
    writeln!(out, r#"<rect x="{x:.1}" y="{y:.1}" width="{width}" height="{height}" fill="{}"/>"#, palette.background)?;
    write_shapes(&mut out, &page.shapes)?;
    out.extend(groups(scene, palette)?);
    writeln!(out, "</svg>")?;
    Ok(out)
}

/// One element for the backdrop, each edge and each node, the hindmost first.
pub fn groups(scene: &Scene, palette: &Palette) -> Result<Vec<String>, fmt::Error> {
    let group = |mut start: String, shapes: &[Shape]| write_shapes(&mut start, shapes).map(|()| start + "</g>\n");
    let mut groups = vec![group("<g>\n".to_owned(), &scene.backdrop(palette))?];
    let named = scene.nodes.iter().map(|node| &node.node).filter(|node| node.ssa.is_some());
    let named: Dag = named.cloned().collect();
    for edge in &scene.edges {
        let [from, user] = [edge.from, edge.user.into()].map(|value| syntax::operand(&named, value));
        let title = encode_text(&printable(&format!("{from} is operand {} of {user}", edge.operand))).into_owned();
        groups.push(group(format!("<g class=\"edge\"><title>{title}</title>\n"), &edge.shapes(palette))?);
    }
    for node in &scene.nodes {
        // The tooltip has in full what the box shortens.
        let inputs = node.operands.iter().filter_map(|port| named.get(port.value.node));
        let leaves = node.leaves.iter().map(|leaf| &leaf.node).chain(inputs).cloned().collect();
        let title = encode_text(&printable(&syntax::line(&leaves, &node.node))).into_owned();
        let title = node.tags.iter().fold(title, |title, tag| format!("{title}\n{}", encode_text(&tag.whole)));
        let start = format!("<g class=\"node\" id=\"{}\"><title>{title}</title>\n", node.id);
        groups.push(group(start, &node.shapes(palette))?);
    }
    if !scene.parts.is_empty() {
        groups.push(group("<g class=\"parts\">\n".to_owned(), &scene.overlay(palette))?);
    }
    Ok(groups)
}

pub fn write_shapes(out: &mut String, shapes: &[Shape]) -> fmt::Result {
    for shape in shapes {
        match shape {
            Shape::Rect { rect, radius, fill, stroke } => {
                let (Point { x, y }, width, height) = (rect.min, rect.width(), rect.height());
                write!(out, r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="{radius}""#)?;
                write_paint(out, *fill, *stroke)?;
            }
            Shape::Line { points, stroke } => {
                write_points(out, "polyline", points)?;
                write_paint(out, None, Some(*stroke))?;
            }
            Shape::Triangle { points, fill } => {
                write_points(out, "polygon", points)?;
                write_paint(out, Some(*fill), None)?;
            }
            Shape::Text { at, text, size, colour } => {
                let (x, y, text) = (at.x, at.y + size * BASELINE, encode_text(text));
                writeln!(out, r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" fill="{colour}">{text}</text>"#)?;
            }
        }
    }
    Ok(())
}

fn write_points(out: &mut String, element: &str, points: &[Point]) -> fmt::Result {
    let points: Vec<String> = points.iter().map(|point| format!("{:.1},{:.1}", point.x, point.y)).collect();
    write!(out, r#"<{element} points="{}""#, points.join(" "))
}

/// Ends the element.
fn write_paint(out: &mut String, fill: Option<Colour>, stroke: Option<Stroke>) -> fmt::Result {
    match fill {
        Some(fill) => write!(out, r#" fill="{fill}""#)?,
        None => write!(out, r#" fill="none""#)?,
    }
    if let Some(Stroke { width, colour, dash }) = stroke {
        write!(out, r#" stroke="{colour}" stroke-width="{width:.1}""#)?;
        if let Some([dash, gap]) = dash {
            write!(out, r#" stroke-dasharray="{dash} {gap}""#)?;
        }
    }
    writeln!(out, "/>")
}
