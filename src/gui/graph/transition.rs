//! The short animation from one scene to the next. It ends by the clock, so the window goes back to sleep.

use std::sync::Arc;

use eframe::egui::Vec2;
use eframe::egui::emath::easing;

use super::paint;
use crate::graph::NodeId;
use crate::view::Scene;

const SECONDS: f64 = 0.15;

/// The share of its way that an animation begun at `start` has yet to go. `None` once it is over.
pub fn remaining(start: f64, now: f64) -> Option<f32> {
    (now - start < SECONDS).then(|| 1.0 - easing::quadratic_out(((now - start) / SECONDS) as f32))
}

#[derive(Clone)]
pub struct Transition {
    pub from: Arc<Scene>,
    /// From the old scene's coordinates to the new one's.
    pub shift: Vec2,
    start: f64,
    pub remaining: f32,
}

impl Transition {
    pub fn new(from: Arc<Scene>, shift: Vec2, now: f64) -> Transition {
        Transition { from, shift, start: now, remaining: 1.0 }
    }

    pub fn at(self, now: f64) -> Option<Transition> {
        Some(Transition { remaining: remaining(self.start, now)?, ..self })
    }

    /// How far a node still is from its place in `to`. `None` unless both scenes have it.
    pub fn lag(&self, to: &Scene, id: NodeId) -> Option<Vec2> {
        let [old, new] = [self.from.node(id)?, to.node(id)?].map(|node| paint::rect(node.rect).center());
        Some((old + self.shift - new) * self.remaining)
    }
}
