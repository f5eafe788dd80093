//! From the exports' shapes to egui's.

use std::f32::consts::FRAC_PI_2;

use eframe::egui::emath::TSTransform;
use eframe::egui::epaint::RectShape;
use eframe::egui::{self, Color32, FontId, Painter, Pos2, Rect, StrokeKind, Vec2, pos2, vec2};

use crate::gui::style::{colour, graph_font};
use crate::layout::Point;
use crate::view::{Shape, Stroke};
use crate::{layout, view};

/// Below this zoom, text and dashes could not be made out, and would cost most of a frame.
const COARSE_ZOOM: f32 = 0.35;
/// In pixels. Smaller text is left out.
const MIN_TEXT_SIZE: f32 = 4.5;
const MIN_LINE_WIDTH: f32 = 0.6;
/// Each font size fills the glyph atlas afresh, so zooming uses only this many to a point.
const SIZES_PER_POINT: f32 = 4.0;

#[derive(Clone, Copy)]
pub struct Brush<'a> {
    painter: &'a Painter,
    to_screen: TSTransform,
    opacity: f32,
}

impl<'a> Brush<'a> {
    pub fn new(painter: &'a Painter, to_screen: TSTransform) -> Brush<'a> {
        Brush { painter, to_screen, opacity: 1.0 }
    }

    /// `offset` is in the scene's units.
    pub fn moved(self, offset: Vec2) -> Brush<'a> {
        Brush { to_screen: self.to_screen * TSTransform::from_translation(offset), ..self }
    }

    pub fn faded(self, opacity: f32) -> Brush<'a> {
        Brush { opacity, ..self }
    }

    pub fn is_coarse(&self) -> bool {
        is_coarse(self.to_screen.scaling)
    }

    pub fn reaches(&self, area: layout::Rect) -> bool {
        self.painter.clip_rect().intersects(self.to_screen * rect(area))
    }

    pub fn convert(&self, shapes: Vec<Shape>) -> Vec<egui::Shape> {
        let (zoom, mut out) = (self.to_screen.scaling, Vec::with_capacity(shapes.len()));
        for shape in shapes {
            match shape {
                Shape::Rect { rect: area, radius, fill, stroke } => {
                    let (area, radius) = (self.to_screen * rect(area), radius * zoom);
                    let dashed = stroke.filter(|stroke| stroke.dash.is_some() && !self.is_coarse());
                    let solid = stroke.filter(|_| dashed.is_none()).map_or(egui::Stroke::NONE, |line| self.pen(line));
                    let fill = fill.map_or(Color32::TRANSPARENT, |fill| self.ink(fill));
                    out.push(RectShape::new(area, radius, fill, solid, StrokeKind::Middle).into());
                    if let Some(stroke) = dashed {
                        self.add_line(rounded_outline(area, radius), stroke, &mut out);
                    }
                }
                Shape::Line { points, stroke } => {
                    self.add_line(self.part_in_view(&points), stroke, &mut out);
                }
                Shape::Triangle { .. } | Shape::Text { .. } if self.is_coarse() => {}
                Shape::Text { size, .. } if size * zoom < MIN_TEXT_SIZE => {}
                Shape::Triangle { points, fill } => {
                    let points = points.map(|at| self.place(at)).to_vec();
                    out.push(egui::Shape::convex_polygon(points, self.ink(fill), egui::Stroke::NONE));
                }
                Shape::Text { at, text, size, colour: ink } => {
                    let font = FontId::new((size * zoom * SIZES_PER_POINT).floor() / SIZES_PER_POINT, graph_font());
                    let galley = self.painter.layout_no_wrap(text.to_string(), font, Color32::PLACEHOLDER);
                    out.push(egui::Shape::galley(
                        self.place(at) - vec2(0.0, galley.size().y / 2.0),
                        galley,
                        self.ink(ink),
                    ));
                }
            }
        }
        out
    }

    /// From the first segment on screen to the last.
    fn part_in_view(&self, points: &[Point]) -> Vec<Pos2> {
        let seen = (self.to_screen.inverse() * self.painter.clip_rect()).expand(view::OVERHANG);
        let is_seen = |ends: &[Point]| seen.intersects(span(ends));
        let ends = points.windows(2).position(is_seen).zip(points.windows(2).rposition(is_seen));
        ends.map_or(&[][..], |(first, last)| &points[first..last + 2]).iter().map(|&at| self.place(at)).collect()
    }

    fn ink(&self, ink: view::Colour) -> Color32 {
        colour(ink).gamma_multiply(self.opacity)
    }

    fn add_line(&self, points: Vec<Pos2>, stroke: Stroke, out: &mut Vec<egui::Shape>) {
        let Some(dash) = stroke.dash.filter(|_| !self.is_coarse()) else {
            return out.push(egui::Shape::line(points, self.pen(stroke)));
        };
        let [dash, gap] = dash.map(|length| length * self.to_screen.scaling);
        let (dashes, clip) = (egui::Shape::dashed_line(&points, self.pen(stroke), dash, gap), self.painter.clip_rect());
        out.extend(dashes.into_iter().filter(|dash| clip.intersects(dash.visual_bounding_rect())));
    }

    fn pen(&self, stroke: Stroke) -> egui::Stroke {
        egui::Stroke::new((stroke.width * self.to_screen.scaling).max(MIN_LINE_WIDTH), self.ink(stroke.colour))
    }

    fn place(&self, at: Point) -> Pos2 {
        self.to_screen * point(at)
    }
}

pub fn is_coarse(zoom: f32) -> bool {
    zoom < COARSE_ZOOM
}

/// egui dashes only lines.
fn rounded_outline(area: Rect, radius: f32) -> Vec<Pos2> {
    let inner = area.shrink(radius);
    let centres = [inner.right_bottom(), inner.left_bottom(), inner.left_top(), inner.right_top()];
    let arc = |(quarter, centre): (u8, Pos2)| {
        [0.0, 0.33, 0.67, 1.0].map(|part| centre + radius * Vec2::angled((f32::from(quarter) + part) * FRAC_PI_2))
    };
    let mut points: Vec<Pos2> = (0..).zip(centres).flat_map(arc).collect();
    points.push(points[0]);
    points
}

pub fn rect(area: layout::Rect) -> Rect {
    Rect::from_min_max(point(area.min), point(area.max))
}

/// The box around a segment.
pub fn span(ends: &[Point]) -> Rect {
    Rect::from_two_pos(point(ends[0]), point(ends[1]))
}

pub fn point(at: Point) -> Pos2 {
    pos2(at.x, at.y)
}
