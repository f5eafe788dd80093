//! A scene as SVG.

use std::fmt::{self, Write};

use html_escape::encode_text;

use super::page::Page;
use crate::graph::{Dag, syntax};
use crate::layout::Point;
use crate::text::printable;
use crate::view::{Colour, Palette, Scene, SceneEdge, SceneNode, Shape, Stroke};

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
    write_shapes(&mut out, &page.shapes);
    let groups = Groups::of(scene, palette);
    let (edges, nodes): (String, String) = rayon::join(
        || scene.edges.iter().map(|it| groups.edge(it)).collect(),
        || scene.nodes.iter().map(|it| groups.node(it)).collect(),
    );
    out.extend([&*groups.backdrop(), &edges, &nodes, &groups.overlay().unwrap_or_default(), "</svg>\n"]);
    Ok(out)
}

/// An element for each part of a scene. They are drawn in the order of the methods.
pub struct Groups<'a> {
    scene: &'a Scene,
    palette: &'a Palette,
    /// The values of IR, which go by their names.
    named: Dag,
}

impl<'a> Groups<'a> {
    pub fn of(scene: &'a Scene, palette: &'a Palette) -> Groups<'a> {
        let named = scene.nodes.iter().map(|node| &node.node).filter(|node| node.ssa.is_some()).cloned().collect();
        Groups { scene, palette, named }
    }

    pub fn backdrop(&self) -> String {
        group("<g>\n", &self.scene.backdrop(self.palette))
    }

    pub fn edge(&self, edge: &SceneEdge) -> String {
        let [from, user] = [edge.from, edge.user.into()].map(|value| syntax::operand(&self.named, value));
        let title = encode_text(&printable(&format!("{from} is operand {} of {user}", edge.operand))).into_owned();
        group(&format!("<g class=\"edge\"><title>{title}</title>\n"), &edge.shapes(self.palette))
    }

    /// The tooltip has in full what the box shortens.
    pub fn node(&self, node: &SceneNode) -> String {
        let inputs = node.operands.iter().filter_map(|port| self.named.get(port.value.node));
        let leaves = node.leaves.iter().map(|leaf| &leaf.node).chain(inputs).cloned().collect();
        let title = encode_text(&printable(&syntax::line(&leaves, &node.node))).into_owned();
        let title = node.tags.iter().fold(title, |title, tag| format!("{title}\n{}", encode_text(&tag.whole)));
        group(&format!("<g class=\"node\" id=\"{}\"><title>{title}</title>\n", node.id), &node.shapes(self.palette))
    }

    pub fn overlay(&self) -> Option<String> {
        (!self.scene.parts.is_empty()).then(|| group("<g class=\"parts\">\n", &self.scene.overlay(self.palette)))
    }
}

fn group(start: &str, shapes: &[Shape]) -> String {
    let mut out = String::with_capacity(1024);
    out.push_str(start);
    write_shapes(&mut out, shapes);
    out + "</g>\n"
}

pub fn write_shapes(out: &mut String, shapes: &[Shape]) {
    for shape in shapes {
        match shape {
            Shape::Rect { rect, radius, fill, stroke } => {
                out.push_str("<rect");
                write_numbers(
                    out,
                    &[
                        ("x", rect.min.x),
                        ("y", rect.min.y),
                        ("width", rect.width()),
                        ("height", rect.height()),
                        ("rx", *radius),
                    ],
                );
                write_paint(out, *fill, *stroke);
            }
            Shape::Line { points, stroke } => {
                write_points(out, "polyline", points);
                write_paint(out, None, Some(*stroke));
            }
            Shape::Triangle { points, fill } => {
                write_points(out, "polygon", points);
                write_paint(out, Some(*fill), None);
            }
            Shape::Text { at, text, size, colour } => {
                out.push_str("<text");
                write_numbers(out, &[("x", at.x), ("y", at.y + size * BASELINE), ("font-size", *size)]);
                write_colour(out, "fill", *colour);
                out.extend([">", &encode_text(text), "</text>\n"]);
            }
        }
    }
}

fn write_points(out: &mut String, element: &str, points: &[Point]) {
    out.extend(["<", element, " points=\""]);
    for (index, point) in points.iter().enumerate() {
        out.extend((index > 0).then_some(' '));
        write_number(out, point.x);
        out.push(',');
        write_number(out, point.y);
    }
    out.push('"');
}

/// Ends the element.
fn write_paint(out: &mut String, fill: Option<Colour>, stroke: Option<Stroke>) {
    match fill {
        Some(fill) => write_colour(out, "fill", fill),
        None => out.push_str(r#" fill="none""#),
    }
    if let Some(Stroke { width, colour, dash }) = stroke {
        write_colour(out, "stroke", colour);
        write_numbers(out, &[("stroke-width", width)]);
        out.extend(dash.map(|[dash, gap]| format!(r#" stroke-dasharray="{dash} {gap}""#)));
    }
    out.push_str("/>\n");
}

fn write_colour(out: &mut String, name: &str, Colour(red, green, blue): Colour) {
    out.extend([" ", name, "=\"#"]);
    out.extend(
        [red, green, blue]
            .into_iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .filter_map(|digit| char::from_digit(digit.into(), 16)),
    );
    out.push('"');
}

fn write_numbers(out: &mut String, attributes: &[(&str, f32)]) {
    for &(name, number) in attributes {
        out.extend([" ", name, "=\""]);
        write_number(out, number);
        out.push('"');
    }
}

/// To a tenth. Formatting it as a float would take most of a large picture's time.
fn write_number(out: &mut String, number: f32) {
    let tenths = (f64::from(number) * 10.0).round_ties_even() as i64;
    out.extend((tenths < 0).then_some('-'));
    out.push_str(itoa::Buffer::new().format(tenths.unsigned_abs() / 10));
    out.extend(['.', char::from(b'0' + (tenths.unsigned_abs() % 10) as u8)]);
}
