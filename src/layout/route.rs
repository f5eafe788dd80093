//! Routes. An edge is vertical within a layer, where it has a lane or a port to itself, and curves only between layers.

use super::grid::Trunk;
use super::{Ends, Layout, Point};

/// The straight piece before an operand port, for the arrowhead.
const APPROACH: f32 = 7.0;
/// How far a U-turn reaches into the gap between layers.
const TURN_DEPTH: f32 = 14.0;
/// How far from its item's side a link to itself passes.
const LOOP_CLEARANCE: f32 = 10.0;

impl Layout {
    /// A polyline from the result port `start` to the operand port `end`; `None` for a link that was cut.
    pub fn route(&self, ends: Ends, start: Point, end: Point) -> Option<Vec<Point>> {
        let (source, user) = (self.grid.vertex_of(ends.source), self.grid.vertex_of(ends.user));
        let (from, to) = (source.layer, user.layer);
        if from.abs_diff(to) > self.grid.longest_span {
            return None;
        }
        let trunk = Trunk { item: ends.source, result: ends.result, upwards: to < from };
        let lanes = self.grid.trunks.get(&trunk).into_iter().flatten().map(|&lane| &self.grid.vertices[lane]);
        let approach = Point::new(end.x, self.bands[to].0 - APPROACH);
        let mut path = Path(vec![start]);
        path.vertical_to(self.bands[from].1);
        if from < to {
            for lane in lanes.take(to - from - 1) {
                path.bend_to(Point::new(lane.x, self.bands[lane.layer].0));
                path.vertical_to(self.bands[lane.layer].1);
            }
            path.bend_to(approach);
        } else {
            let mut lanes = lanes.take(if from == to { 0 } else { from - to + 1 });
            let beside = lanes.next().map_or(source.x + source.width / 2.0 + LOOP_CLEARANCE, |lane| lane.x);
            path.turn_to(beside, TURN_DEPTH);
            path.vertical_to(self.bands[from].0);
            for lane in lanes {
                path.bend_to(Point::new(lane.x, self.bands[lane.layer].1));
                path.vertical_to(self.bands[lane.layer].0);
            }
            path.vertical_to(approach.y);
            path.turn_to(end.x, -TURN_DEPTH);
        }
        path.vertical_to(end.y);
        Some(path.0)
    }
}

/// Never empty.
struct Path(Vec<Point>);

impl Path {
    fn end(&self) -> Point {
        self.0[self.0.len() - 1]
    }

    fn vertical_to(&mut self, y: f32) {
        let end = self.end();
        match &mut self.0[..] {
            [.., before, last] if before.x == last.x => last.y = y,
            _ if end.y == y => {}
            _ => self.0.push(Point::new(end.x, y)),
        }
    }

    /// An S that leaves and arrives vertically.
    fn bend_to(&mut self, to: Point) {
        let from = self.end();
        if (from.x - to.x).abs() < 0.1 {
            return self.vertical_to(to.y);
        }
        let middle = (from.y + to.y) / 2.0;
        self.curve([from, Point::new(from.x, middle), Point::new(to.x, middle), to]);
    }

    fn turn_to(&mut self, x: f32, depth: f32) {
        let from = self.end();
        self.curve([from, Point::new(from.x, from.y + depth), Point::new(x, from.y + depth), Point::new(x, from.y)]);
    }

    fn curve(&mut self, controls: [Point; 4]) {
        let pieces = ((controls[3].x - controls[0].x).abs().sqrt() * 1.5).clamp(8.0, 20.0) as u8;
        for piece in 1..pieces {
            let along = f32::from(piece) / f32::from(pieces);
            let rest = 1.0 - along;
            let weights = [rest * rest * rest, 3.0 * rest * rest * along, 3.0 * rest * along * along, along.powi(3)];
            let terms =
                controls.iter().zip(weights).map(|(point, weight)| Point::new(point.x * weight, point.y * weight));
            self.0.push(terms.fold(Point::default(), Point::moved));
        }
        self.0.push(controls[3]);
    }
}
