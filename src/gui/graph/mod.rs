//! The graph panel: a step's scene, seen through a camera.

mod batch;
mod camera;
mod canvas;
mod extents;
mod figures;
mod highlight;
mod labels;
pub mod legend;
mod minimap;
mod paint;
mod readability;
mod transition;
mod walk;

use std::rc::Rc;
use std::sync::Arc;

use eframe::egui::{Panel, Rect, Ui, Vec2};

use super::step_context::StepContext;
use super::style::{self, Colours};
use crate::analysis::outcome::Outcome;
use crate::analysis::step_values::StepValues;
use crate::graph::NodeId;
use crate::session::{Action, CameraMove, ScreenDirection, ViewAction};
use crate::trace::{StepId, StepKind};
use crate::view::{LegendFor, Scene, SceneCache, SceneNode, View};
use camera::{Camera, ReframeReason};
use canvas::Canvas;
use extents::Extents;
use figures::Picture;
use minimap::Minimap;
use transition::Transition;
use walk::Walker;

pub use highlight::Highlight;
pub use labels::{MARK_NAMES, label_prefix, marks_in_label};
pub use readability::Readability;

const ZOOM_STEP: f32 = 1.25;
/// As a share of the canvas.
const PAN_STEP: f32 = 0.25;

#[derive(Default)]
pub struct GraphPanel {
    scenes: SceneCache,
    latest: Option<(SceneKey, Arc<Scene>)>,
    /// The values in the latest scene.
    flow: Option<Rc<StepValues>>,
    /// Of the latest scene.
    extents: Arc<Extents>,
    transition: Option<Transition>,
    camera: Camera,
    canvas: Canvas,
    minimap: Minimap,
    walker: Walker,
    moves: Vec<CameraMove>,
    pub highlight: Highlight,
    pub pointed_at: Option<NodeId>,
}

/// All that a scene depends on, but for its values.
#[derive(Clone, Copy, PartialEq, Eq)]
struct SceneKey {
    /// The document's serial, and the block in it.
    block: (u64, usize),
    /// A layout looks ahead, so it may change while its block is still being recorded.
    block_end: StepId,
    view: View,
}

impl GraphPanel {
    /// One of several on screen.
    pub fn named(name: &str) -> GraphPanel {
        GraphPanel { canvas: Canvas::named(name), ..GraphPanel::default() }
    }

    pub fn scene(&self) -> Option<&Scene> {
        self.latest.as_ref().map(|(_, scene)| &**scene)
    }

    pub fn size(&self) -> Vec2 {
        self.camera.size()
    }

    /// Fails unless every node that the step changes is on screen, at a size that can be read.
    pub fn require_readable(&self) -> Result<(), String> {
        let scene = self.scene().ok_or("there is no graph")?;
        let mut changed = scene.nodes.iter().filter(|node| {
            node.marks.change.is_some() || node.marks.popped || node.leaves.iter().any(|leaf| leaf.use_change.is_some())
        });
        match changed.find(|node| !self.camera.shows(paint::rect(node.rect))) {
            _ if !self.camera.is_readable() => Err(format!("the zoom is {:.2}", self.camera.zoom())),
            _ if scene.hidden.changes > 0 => Err(format!("{} changed nodes are hidden", scene.hidden.changes)),
            Some(node) => Err(format!("{} is not all on screen", node.id)),
            None => Ok(()),
        }
    }

    pub fn queue(&mut self, moves: Vec<CameraMove>) {
        self.moves.extend(moves);
    }

    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, marks: LegendFor, actions: &mut Vec<Action>) {
        let frame = style::bar_frame(ui).fill(style::canvas(ui)).inner_margin(2);
        Panel::bottom("legend").frame(frame).show(ui, |ui| legend::show_strip(ui, marks));
        self.show_graph(ui, cx, actions);
    }

    pub fn show_graph(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let area = ui.available_rect_before_wrap();
        let was_resized = self.camera.resize(area.size());
        let now = ui.input(|input| input.time);
        let scene = match self.follow_step(cx, was_resized, now) {
            Ok(scene) => scene,
            Err(error) => {
                ui.colored_label(Colours::of(ui).error, format!("{error:#}"));
                return;
            }
        };
        // Several keys may arrive in one frame, and each walks on from the last.
        let mut selected = cx.document.selected();
        for movement in std::mem::take(&mut self.moves) {
            if let Some(id) = self.move_camera(movement, &scene, cx, selected, now) {
                selected = Some(id);
                actions.push(ViewAction::Select(selected).into());
            }
        }
        self.transition = self.transition.take().and_then(|transition| transition.at(now));
        if self.camera.advance(now) || self.transition.is_some() {
            ui.ctx().request_repaint();
        }
        let (extents, transition) = (self.extents.clone(), self.transition.clone());
        let picture = Arc::new(Picture { scene, palette: style::palette(ui), selected, extents, transition });
        let outcome = self.canvas.show(ui, area, &picture, &mut self.camera);
        if let Some(id) = labels::announce(ui, self.canvas.id(), area, &picture, &self.camera) {
            actions.push(ViewAction::Select(Some(id)).into());
        }
        self.highlight.show(ui, area, &picture.scene, canvas::to_screen(area, &self.camera));
        self.minimap.show(ui, self.canvas.id(), area, &picture, &mut self.camera);
        if outcome.response.clicked() {
            actions.push(ViewAction::Select(outcome.pointed_at).into());
        }
        self.pointed_at = outcome.pointed_at;
        if let Some(id) = outcome.pointed_at {
            labels::explain(outcome.response, cx.position, &picture.scene, id);
        }
    }

    fn follow_step(&mut self, cx: StepContext<'_>, was_resized: bool, now: f64) -> anyhow::Result<Arc<Scene>> {
        let (trace, step) = (cx.trace, cx.step);
        let place = trace.place(step);
        let key = SceneKey {
            block: (cx.document.serial, place.phase.block),
            block_end: place.block.steps.end,
            view: cx.view(),
        };
        let flow = cx.document.flow(&key.view);
        let has_same_values = flow.as_ref().map(Rc::as_ptr) == self.flow.as_ref().map(Rc::as_ptr);
        let scene = match &self.latest {
            Some((latest, scene)) if *latest == key && has_same_values && !was_resized => return Ok(scene.clone()),
            Some((latest, scene)) if *latest == key && has_same_values => scene.clone(),
            _ => self.scenes.scene(trace, &key.view, Some(cx.position.replayed()), flow.as_deref())?,
        };
        self.flow = flow;
        let is_alone = |view: &View| view.near.is_some_and(|near| near.is_step_alone);
        let earlier = self
            .latest
            .replace((key, scene.clone()))
            .filter(|(old, _)| old.block == key.block && is_alone(&old.view) == is_alone(&key.view));
        let stage = paint::rect(scene.stage);
        match earlier {
            Some((old, old_scene)) if old.view != key.view => {
                let is_next =
                    (old.view.step.previous() == step || step.previous() == old.view.step || old.view.step == step)
                        && old.block_end == key.block_end;
                let reason = match self.selected_in_view(&old_scene, cx) {
                    _ if is_alone(&key.view) => ReframeReason::Jump,
                    Some(_) => ReframeReason::SelectionInView,
                    None if is_next => ReframeReason::Step,
                    None => ReframeReason::Jump,
                };
                let (shift, focus) = (self.keep_node_in_place(&old_scene, &scene, cx), focus(&scene, cx, &self.camera));
                self.camera.animate(now, |camera| camera.frame(stage, focus, reason));
                self.transition = Some(Transition::new(old_scene, shift, now));
            }
            Some((_, old_scene)) => {
                let selected = self.selected_in_view(&old_scene, cx).and_then(|id| scene.rect_of(id)).map(paint::rect);
                self.keep_node_in_place(&old_scene, &scene, cx);
                let focus = selected.unwrap_or_else(|| focus(&scene, cx, &self.camera));
                self.camera.frame(stage, focus, ReframeReason::Relayout);
            }
            None => {
                self.transition = None;
                self.camera.reset_mode();
                self.camera.frame(stage, focus(&scene, cx, &self.camera), ReframeReason::Jump);
            }
        }
        self.extents = Arc::new(Extents::of(&scene));
        Ok(scene)
    }

    /// The selected node, if it is on screen.
    fn selected_in_view(&self, scene: &Scene, cx: StepContext<'_>) -> Option<NodeId> {
        let is_seen = |node: &SceneNode| self.camera.seen().intersects(paint::rect(node.rect));
        cx.document.selected().filter(|&id| scene.node(id).is_some_and(is_seen))
    }

    /// When the layout changes, one node on screen keeps its place: the selected one, or else the step's, or else
    /// the one nearest to the middle. Returns how far that node moved in the scene.
    fn keep_node_in_place(&mut self, old: &Scene, new: &Scene, cx: StepContext<'_>) -> Vec2 {
        let (seen, centre) = (self.camera.seen(), |node: &SceneNode| paint::rect(node.rect).center());
        let movement = |node: &SceneNode| Some(centre(new.node(node.id)?) - centre(node));
        let own = cx.trace.step(cx.step).node;
        let named = self.selected_in_view(old, cx).into_iter().chain(own).filter_map(|id| old.node(id));
        let nearest = || {
            let distance = |node: &SceneNode| centre(node).distance_sq(seen.center());
            let kept = old.nodes.iter().filter_map(|node| Some((distance(node), movement(node)?)));
            kept.min_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, shift)| shift)
        };
        let shift = named.filter(|node| seen.intersects(paint::rect(node.rect))).find_map(movement);
        let shift = shift.or_else(nearest).unwrap_or_default();
        self.camera.shift(shift);
        shift
    }

    /// Returns the node that the move selects.
    fn move_camera(
        &mut self,
        movement: CameraMove,
        scene: &Scene,
        cx: StepContext<'_>,
        selected: Option<NodeId>,
        now: f64,
    ) -> Option<NodeId> {
        let located = |id| Some((id, scene.rect_of(id)?));
        let target = match (movement, selected) {
            (CameraMove::Reveal(id) | CameraMove::ZoomTo(id), _) => located(id),
            (CameraMove::Walk(direction), Some(at)) if located(at).is_some() => self.walker.walk(scene, at, direction),
            (CameraMove::Walk(_) | CameraMove::SelectOwn, _) => {
                let root = || scene.nodes.iter().find(|node| node.marks.root).and_then(|node| located(node.id));
                cx.trace.step(cx.step).node.and_then(located).or_else(root)
            }
            _ => None,
        };
        self.camera.animate(now, |camera| match movement {
            CameraMove::Fit => camera.fit(paint::rect(scene.stage)),
            CameraMove::Centre => {
                camera.zoom_by(1.0 / camera.zoom(), None);
                camera.centre_on(focus(scene, cx, camera));
            }
            CameraMove::ZoomIn => camera.zoom_by(ZOOM_STEP, None),
            CameraMove::ZoomOut => camera.zoom_by(1.0 / ZOOM_STEP, None),
            CameraMove::Pan(direction) => camera.pan((-unit_vector(direction) * camera.size() * PAN_STEP).round()),
            CameraMove::ToggleMinimap => self.minimap.toggle(scene, camera),
            CameraMove::ZoomTo(_) => target.into_iter().for_each(|(_, at)| camera.zoom_to(paint::rect(at))),
            CameraMove::Reveal(_) | CameraMove::Walk(_) | CameraMove::SelectOwn => {
                target.into_iter().for_each(|(_, at)| camera.reveal(paint::rect(at)));
            }
        });
        target.map(|(id, _)| id).filter(|_| !matches!(movement, CameraMove::Reveal(_) | CameraMove::ZoomTo(_)))
    }
}

/// The step's node and as many of its changes as fit on screen with it. Without any of these, the root.
fn focus(scene: &Scene, cx: StepContext<'_>, camera: &Camera) -> Rect {
    let step = cx.trace.step(cx.step);
    let named = Outcome::of(cx.trace, cx.step).and_then(|outcome| scene.rect_of(outcome.node()));
    let changed =
        || named.into_iter().chain(scene.nodes.iter().filter(|node| node.marks.change.is_some()).map(|node| node.rect));
    let root = || scene.nodes.iter().find(|node| node.marks.root).map(|node| node.rect);
    // The combiner's work on a new graph starts at its root.
    let own = if step.kind == StepKind::Build { root() } else { step.node.and_then(|id| scene.rect_of(id)) };
    let first = paint::rect(own.or_else(|| changed().next()).or_else(root).unwrap_or(scene.bounds));
    let grow = |all: Rect, next| Some(all.union(next)).filter(|&all| camera.has_room_for(all)).unwrap_or(all);
    changed().map(paint::rect).fold(first, grow)
}

fn unit_vector(direction: ScreenDirection) -> Vec2 {
    match direction {
        ScreenDirection::Up => Vec2::UP,
        ScreenDirection::Down => Vec2::DOWN,
        ScreenDirection::Left => Vec2::LEFT,
        ScreenDirection::Right => Vec2::RIGHT,
    }
}
