//! Whether a whole graph can be read on screen.

use eframe::egui::{Vec2, vec2};

use super::camera;
use crate::gui::cached::Cached;
use crate::session::Document;
use crate::trace::StepId;
use crate::view::{SceneCache, View};

#[derive(Default)]
pub struct Readability {
    scenes: SceneCache,
    /// By the document, the end of its block and the view. Two runs may be on screen.
    sizes: [Cached<(u64, StepId, View), Vec2>; 2],
}

impl Readability {
    pub fn fits(&mut self, document: &Document, view: &View, room: Vec2) -> bool {
        let key = (document.serial, document.trace().place(view.step).block.steps.end, *view);
        let size = self.sizes[document.serial as usize % 2].get(key, || {
            let size = self.scenes.whole_size(document.trace(), view);
            vec2(size.x, size.y)
        });
        camera::is_readable_in(*size, room)
    }
}
