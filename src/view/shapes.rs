//! Every drawing decision, made once for the window and the files: a scene's parts as primitive shapes.

use smol_str::SmolStr;

use super::scene::{ADVANCE, OVERHANG, ValueLabel};
use super::{Colour, Marks, Palette, Scene, SceneEdge, SceneLeaf, SceneNode, TextRole, TextRun};
use crate::graph::{Change, EdgeKind, NodeClass};
use crate::layout::{Point, Rect};

const CORNER: f32 = 5.0;
const BADGE_RADIUS: f32 = 6.5;
const BADGE_FONT_SIZE: f32 = 11.0;

/// Later shapes cover earlier ones. Strokes are centred on their outline.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// With a radius of half its side, a circle.
    Rect {
        rect: Rect,
        radius: f32,
        fill: Option<Colour>,
        stroke: Option<Stroke>,
    },
    Line {
        points: Vec<Point>,
        stroke: Stroke,
    },
    Triangle {
        points: [Point; 3],
        fill: Colour,
    },
    /// One line of Hack. `at` is its left end, half way up the line.
    Text {
        at: Point,
        text: SmolStr,
        size: f32,
        colour: Colour,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stroke {
    pub width: f32,
    pub colour: Colour,
    /// The lengths of a dash and of a gap.
    pub dash: Option<[f32; 2]>,
}

impl Scene {
    /// What lies under the edges, and so under everything.
    pub fn backdrop(&self, palette: &Palette) -> Vec<Shape> {
        let dominated = self.nodes.iter().filter(|node| node.marks.dominated);
        let blocks = self.groups.iter().map(|group| Shape::Rect {
            rect: group.rect,
            radius: 2.0 * CORNER,
            fill: Some(palette.block(group.block)),
            stroke: None,
        });
        let links = self
            .parts
            .iter()
            .map(|it| Shape::Line { points: it.route.clone(), stroke: part_stroke(it.is_new, palette) });
        blocks.chain(dominated.map(|node| shade(node.rect, CORNER, OVERHANG, palette))).chain(links).collect()
    }

    /// What lies over everything.
    pub fn overlay(&self, palette: &Palette) -> Vec<Shape> {
        let mut shapes = Vec::new();
        for link in &self.parts {
            let (colour, rect) = (part_stroke(link.is_new, palette).colour, link.tag);
            let corners = |tip: Point| [tip, tip.moved(Point::new(-3.5, 7.0)), tip.moved(Point::new(3.5, 7.0))];
            shapes.extend(link.route.last().map(|&tip| Shape::Triangle { points: corners(tip), fill: colour }));
            let (fill, ink) =
                if link.is_new { (colour, palette.background) } else { (palette.background, palette.cycle) };
            shapes.push(Shape::Rect { rect, radius: 3.0, fill: Some(fill), stroke: Some(Stroke::solid(1.0, colour)) });
            let at = Point::new(rect.min.x + 3.0, rect.centre().y);
            shapes.push(TextRun { at, text: link.label.as_str().into(), role: TextRole::Detail }.shape(ink));
        }
        shapes
    }
}

pub fn part_stroke(is_new: bool, palette: &Palette) -> Stroke {
    let (width, colour) =
        if is_new { (2.0, palette.cycle) } else { (1.0, palette.cycle.mixed(palette.background, 0.45)) };
    Stroke { width, colour, dash: Some([1.5, 3.0]) }
}

impl SceneNode {
    /// The box alone, for when the node is too small to read. A change colours all of it.
    pub fn outline(&self, palette: &Palette) -> Vec<Shape> {
        let fill = Some(self.marks.change.map_or(palette.border, |change| palette.change(change)));
        let stroke = self.marks.popped.then(|| Stroke::solid(OVERHANG, palette.popped));
        vec![Shape::Rect { rect: self.rect, radius: 0.0, fill, stroke }]
    }

    pub fn shapes(&self, palette: &Palette) -> Vec<Shape> {
        let mut shapes = box_shapes(self.rect, self.node.class, self.marks, palette);
        let is_ghost = self.marks.change == Some(Change::Removed);
        for run in &self.texts {
            let colour = match (run.role, self.node.class) {
                _ if is_ghost || self.marks.legalized && !self.marks.popped => palette.weak_text,
                (TextRole::Opcode, NodeClass::Target) => palette.target_opcode,
                (TextRole::Number, _) if self.node.ssa.as_ref().is_some_and(|ssa| !ssa.name.is_empty()) => {
                    palette.target_opcode
                }
                (TextRole::Opcode | TextRole::Detail, _) => palette.text,
                _ => palette.weak_text,
            };
            shapes.push(run.shape(colour));
            if is_ghost && run.role == TextRole::Opcode {
                shapes.push(run.strike(palette.removed));
            }
        }
        for leaf in &self.leaves {
            leaf.add_shapes(is_ghost, palette, &mut shapes);
        }
        shapes.extend(self.tags.iter().flat_map(|tag| tag.shapes(self.marks.change, palette)));
        shapes
    }
}

/// A node's box and marks, without its text.
pub fn box_shapes(rect: Rect, class: NodeClass, marks: Marks, palette: &Palette) -> Vec<Shape> {
    let (fill, stroke) = match marks.change {
        None if marks.legalized => (palette.leaf_fill, Stroke { dash: Some([1.5, 2.5]), ..border(None, palette) }),
        change => (palette.fill(class, change), border(change, palette)),
    };
    let mut shapes = vec![Shape::Rect { rect, radius: CORNER, fill: Some(fill), stroke: Some(stroke) }];
    if marks.popped {
        shapes.push(ring(rect, CORNER, 4.0, Stroke::solid(2.0, palette.popped)));
    }
    if marks.root {
        let centre = rect.centre().x;
        for (half, below) in [(9.0, 3.0), (5.0, 6.5)] {
            let points = [-half, half].map(|side| Point::new(centre + side, rect.max.y + below)).to_vec();
            shapes.push(Shape::Line { points, stroke: Stroke::solid(1.5, palette.edge) });
        }
    }
    if marks.queued {
        shapes.push(disc(Point::new(rect.max.x, rect.centre().y), 3.0, palette.edge));
    }
    if let Some(change) = marks.change {
        shapes.extend(badge(rect.min, change.sign(), palette.change(change), palette));
    }
    if marks.on_cycle {
        shapes.extend(badge(Point::new(rect.max.x, rect.min.y), '↻', palette.cycle, palette));
    }
    if marks.early {
        shapes.extend(badge(Point::new(rect.min.x, rect.max.y), '!', palette.violated, palette));
    }
    for (count, arrow, y) in
        [(marks.hidden_operands, '↑', rect.min.y - 2.0), (marks.hidden_users, '↓', rect.max.y + 2.0)]
    {
        if count > 0 {
            // The badge of a cycle has the corner.
            let right = rect.max.x + if marks.on_cycle { -BADGE_RADIUS } else { OVERHANG };
            shapes.extend(counter(Point::new(right, y), arrow, count, palette));
        }
    }
    shapes
}

/// A count of hidden neighbours, whose right end is at `end`.
fn counter(end: Point, arrow: char, count: u32, palette: &Palette) -> [Shape; 2] {
    let text = if count < 1000 { format!("{arrow}{count}") } else { format!("{arrow}{}k", count / 1000) };
    let (size, width) = (TextRole::Detail.font_size(), TextRole::Detail.width_of(&text) + 6.0);
    let (rect, at) = (Rect::new(end.x - width, end.y - 6.0, width, 12.0), Point::new(end.x - width + 3.0, end.y));
    [
        Shape::Rect { rect, radius: 6.0, fill: Some(palette.edge), stroke: None },
        Shape::Text { at, text: text.into(), size, colour: palette.background },
    ]
}

impl SceneLeaf {
    fn add_shapes(&self, in_ghost: bool, palette: &Palette, shapes: &mut Vec<Shape>) {
        let change = self.marks.change.or(self.use_change);
        let (fill, stroke) = match change {
            Some(_) => (palette.fill(self.node.class, change), Some(Stroke { width: 1.2, ..border(change, palette) })),
            None => (palette.leaf_fill, None),
        };
        shapes.extend(self.marks.dominated.then(|| shade(self.rect, 3.0, 2.5, palette)));
        shapes.push(Shape::Rect { rect: self.rect, radius: 3.0, fill: Some(fill), stroke });
        let is_lost = change == Some(Change::Removed) || self.use_change == Some(Change::Removed);
        shapes.push(self.text.shape(if in_ghost || is_lost { palette.weak_text } else { palette.text }));
        if is_lost {
            shapes.push(self.text.strike(palette.removed));
        }
        if self.marks.popped {
            shapes.push(ring(self.rect, 3.0, 1.0, Stroke::solid(2.0, palette.popped)));
        }
        if self.marks.early {
            shapes.push(ring(self.rect, 3.0, 2.5, Stroke::solid(1.5, palette.violated)));
            let corner = Point::new(self.rect.max.x + 3.0, self.rect.min.y - 3.0);
            shapes.extend(badge(corner, '!', palette.violated, palette));
        }
    }
}

impl ValueLabel {
    /// The values that differ are filled, and so is poison. An input has square corners.
    fn shapes(&self, change: Option<Change>, palette: &Palette) -> Vec<Shape> {
        let side = change.filter(|&change| change != Change::Changed).map(|change| palette.change(change));
        let (fill, line, ink) = match (self.is_poison, self.is_mismatch, side) {
            (true, ..) => (palette.violated, palette.violated, palette.background),
            (_, true, _) => (side.unwrap_or(palette.text), side.unwrap_or(palette.text), palette.background),
            (_, _, Some(side)) => (palette.background, side, side),
            _ => (palette.background, if self.is_input { palette.text } else { palette.edge }, palette.text),
        };
        let (rect, role) = (self.rect, TextRole::Value);
        let radius = if self.is_input { 0.0 } else { rect.height() / 2.0 - 1.0 };
        let mut shapes = vec![Shape::Rect { rect, radius, fill: Some(fill), stroke: Some(Stroke::solid(1.0, line)) }];
        let mut at = self.text_start();
        let pieces = self.text.split("poison").flat_map(|piece| ["poison", piece]).skip(1);
        for piece in pieces.filter(|piece| !piece.is_empty()) {
            let (width, is_poison) = (role.width_of(piece), piece == "poison");
            if is_poison {
                let rect = Rect::new(at.x - 1.0, rect.min.y, width + 2.0, rect.height());
                shapes.push(Shape::Rect { rect, radius: 2.0, fill: Some(palette.violated), stroke: None });
            }
            shapes.push(TextRun { at, text: piece.into(), role }.shape(if is_poison {
                palette.background
            } else {
                ink
            }));
            at.x += width;
        }
        shapes
    }
}

impl SceneEdge {
    pub fn stroke(&self, palette: &Palette) -> Stroke {
        let stroke = edge_stroke(self.kind, self.change, self.on_cycle, palette);
        if self.violated { violated(stroke, palette) } else { stroke }
    }

    pub fn shapes(&self, palette: &Palette) -> Vec<Shape> {
        let stroke = self.stroke(palette);
        let (Some(&start), Some(&tip)) = (self.route.first(), self.route.last()) else { return Vec::new() };
        let half = 2.4 + stroke.width / 2.0;
        let points = [tip, tip.moved(Point::new(-half, -6.0)), tip.moved(Point::new(half, -6.0))];
        let mut shapes =
            vec![Shape::Line { points: self.route.clone(), stroke }, Shape::Triangle { points, fill: stroke.colour }];
        if self.cut {
            let (rect, stroke) = (square(start, 2.5), Some(Stroke::solid(1.0, stroke.colour)));
            shapes.push(Shape::Rect { rect, radius: 2.5, fill: Some(palette.background), stroke });
        }
        shapes
    }
}

/// Dashes and width tell the kind, so a removed edge is told by being faint, and an added one by being heavier.
pub fn edge_stroke(kind: EdgeKind, change: Option<Change>, on_cycle: bool, palette: &Palette) -> Stroke {
    let (width, dash) = match kind {
        EdgeKind::Value => (1.1, None),
        EdgeKind::Chain => (1.1, Some([5.0, 3.5])),
        EdgeKind::Glue => (3.0, None),
        EdgeKind::Back => (1.6, Some([9.0, 3.0])),
    };
    match change {
        Some(Change::Removed) => {
            Stroke { width, colour: palette.removed.mixed(palette.background, 0.3), dash: dash.or(Some([2.0, 2.5])) }
        }
        _ if on_cycle => Stroke { width: width + 0.7, colour: palette.cycle, dash },
        Some(change) => Stroke { width: width + 0.6, colour: palette.change(change), dash },
        None if kind == EdgeKind::Back => Stroke { width, colour: palette.cycle, dash },
        None => Stroke { width, colour: palette.edge, dash },
    }
}

pub fn violated(stroke: Stroke, palette: &Palette) -> Stroke {
    Stroke { width: stroke.width + 1.4, colour: palette.violated, ..stroke }
}

pub fn border(change: Option<Change>, palette: &Palette) -> Stroke {
    match change {
        None => Stroke::solid(1.0, palette.border),
        Some(Change::Added) => Stroke::solid(2.0, palette.added),
        Some(Change::Removed) => Stroke { width: 1.3, colour: palette.removed, dash: Some([3.0, 2.5]) },
        Some(Change::Changed) => Stroke::solid(1.5, palette.changed),
    }
}

pub fn shade(rect: Rect, radius: f32, margin: f32, palette: &Palette) -> Shape {
    Shape::Rect { rect: rect.expanded(margin), radius: radius + margin, fill: Some(palette.dominated), stroke: None }
}

fn ring(rect: Rect, radius: f32, margin: f32, stroke: Stroke) -> Shape {
    Shape::Rect { rect: rect.expanded(margin), radius: radius + margin, fill: None, stroke: Some(stroke) }
}

fn badge(centre: Point, symbol: char, colour: Colour, palette: &Palette) -> [Shape; 2] {
    let at = centre.moved(Point::new(-BADGE_FONT_SIZE * ADVANCE / 2.0, 0.0));
    let text = SmolStr::from_iter([if symbol == '-' { '−' } else { symbol }]);
    [disc(centre, BADGE_RADIUS, colour), Shape::Text { at, text, size: BADGE_FONT_SIZE, colour: palette.background }]
}

fn disc(centre: Point, radius: f32, colour: Colour) -> Shape {
    Shape::Rect { rect: square(centre, radius), radius, fill: Some(colour), stroke: None }
}

fn square(centre: Point, half_side: f32) -> Rect {
    Rect { min: centre, max: centre }.expanded(half_side)
}

impl TextRun {
    fn shape(&self, colour: Colour) -> Shape {
        Shape::Text { at: self.at, text: self.text.clone(), size: self.role.font_size(), colour }
    }

    fn strike(&self, colour: Colour) -> Shape {
        let end = self.at.moved(Point::new(self.role.width_of(&self.text), 0.0));
        Shape::Line { points: vec![self.at, end], stroke: Stroke::solid(0.8, colour) }
    }
}

impl Stroke {
    pub fn solid(width: f32, colour: Colour) -> Stroke {
        Stroke { width, colour, dash: None }
    }
}
