//! The graph panel: a step's scene, seen through a camera.

mod camera;
mod canvas;
mod figures;
mod labels;
pub mod legend;
mod paint;

use std::sync::Arc;

use eframe::egui::{Panel, Rect, Ui};

pub use labels::{MARK_NAMES, label_prefix, marks_in_label};

use super::app::Shown;
use super::style::{self, Colours};
use crate::dag::NodeId;
use crate::export::{LegendFor, Scene, Scenes, View};
use crate::session::{Action, CameraMove, ViewAction};
use camera::Camera;
use canvas::Canvas;
use figures::Picture;

const ZOOM_STEP: f32 = 1.25;

#[derive(Default)]
pub struct GraphPanel {
    scenes: Scenes,
    latest: Option<(Subject, Arc<Scene>)>,
    camera: Camera,
    canvas: Canvas,
    moves: Vec<CameraMove>,
}

/// All that a scene depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Subject {
    /// The document's serial, and the block in it.
    block: (u64, usize),
    /// A layout looks ahead, so it may change while its block is still being recorded.
    block_end: usize,
    view: View,
}

impl GraphPanel {
    pub fn scene(&self) -> Option<&Scene> {
        self.latest.as_ref().map(|(_, scene)| &**scene)
    }

    pub fn queue(&mut self, moves: Vec<CameraMove>) {
        self.moves.extend(moves);
    }

    pub fn show(&mut self, ui: &mut Ui, shown: Shown<'_>, marks: LegendFor, actions: &mut Vec<Action>) {
        let frame = style::bar_frame(ui).fill(style::canvas(ui)).inner_margin(2);
        Panel::bottom("legend").frame(frame).show(ui, |ui| legend::show_strip(ui, marks));
        let area = ui.available_rect_before_wrap();
        let was_resized = self.camera.resize(area.size());
        let scene = match self.follow_step(shown, was_resized) {
            Ok(scene) => scene,
            Err(error) => {
                ui.colored_label(Colours::of(ui).trouble, format!("{error:#}"));
                return;
            }
        };
        for movement in std::mem::take(&mut self.moves) {
            self.move_camera(movement, &scene, shown);
        }
        let picture = Arc::new(Picture { scene, palette: style::palette(ui), selected: shown.document.selected() });
        let outcome = self.canvas.show(ui, area, &picture, &mut self.camera);
        labels::announce(ui, area, &picture.scene, &self.camera);
        if outcome.response.clicked() {
            actions.push(ViewAction::Select(outcome.pointed_at).into());
        }
        if let Some(id) = outcome.pointed_at {
            labels::explain(outcome.response, shown.position, id);
        }
    }

    fn follow_step(&mut self, shown: Shown<'_>, was_resized: bool) -> anyhow::Result<Arc<Scene>> {
        let (trace, step) = (shown.document.trace(), shown.position.step);
        let place = trace.place(step);
        let subject = Subject {
            block: (shown.document.serial, place.phase.block),
            block_end: place.block.steps.end,
            view: shown.view(),
        };
        let scene = match &self.latest {
            Some((latest, scene)) if *latest == subject && !was_resized => return Ok(scene.clone()),
            Some((latest, scene)) if *latest == subject => scene.clone(),
            _ => self.scenes.scene_from(trace, &subject.view, Some(shown.position.replayed()))?,
        };
        let earlier = self.latest.replace((subject, scene.clone())).filter(|(old, _)| old.block == subject.block);
        match &earlier {
            Some((_, old)) => self.hold_still(old, &scene, trace.step(step).node),
            None => self.camera.take_over(),
        }
        let has_stepped = earlier.is_none_or(|(old, _)| old.view != subject.view);
        self.camera.frame(paint::rect(scene.stage), self.focus(&scene, shown), has_stepped);
        Ok(scene)
    }

    /// When the layout changes, the step's node keeps its place on screen.
    fn hold_still(&mut self, old: &Scene, new: &Scene, node: Option<NodeId>) {
        let mut candidates = node.into_iter().chain(new.nodes.iter().map(|node| node.id));
        let ends = candidates.find_map(|id| Some([old.node(id)?, new.node(id)?]));
        if let Some([from, to]) = ends.filter(|_| old.stage != new.stage) {
            self.camera.shift(paint::rect(to.rect).center() - paint::rect(from.rect).center());
        }
    }

    /// The step's node and as many of its changes as fit on screen with it. Without any of these, the root.
    fn focus(&self, scene: &Scene, shown: Shown<'_>) -> Rect {
        let own = shown.document.trace().step(shown.position.step).node.and_then(|id| scene.rect_of(id));
        let changed = || scene.nodes.iter().filter(|node| node.marks.change.is_some()).map(|node| node.rect);
        let root = || scene.nodes.iter().find(|node| node.marks.root).map(|node| node.rect);
        let first = paint::rect(own.or_else(|| changed().next()).or_else(root).unwrap_or(scene.bounds));
        let grow = |all: Rect, next| Some(all.union(next)).filter(|&all| self.camera.has_room_for(all)).unwrap_or(all);
        changed().map(paint::rect).fold(first, grow)
    }

    fn move_camera(&mut self, movement: CameraMove, scene: &Scene, shown: Shown<'_>) {
        match movement {
            CameraMove::Fit => self.camera.fit(paint::rect(scene.stage)),
            CameraMove::Centre => {
                self.camera.zoom_by(1.0 / self.camera.zoom(), None);
                self.camera.centre_on(self.focus(scene, shown));
            }
            CameraMove::ZoomIn => self.camera.zoom_by(ZOOM_STEP, None),
            CameraMove::ZoomOut => self.camera.zoom_by(1.0 / ZOOM_STEP, None),
            CameraMove::Reveal(id) => scene.rect_of(id).into_iter().for_each(|at| self.camera.reveal(paint::rect(at))),
        }
    }
}
