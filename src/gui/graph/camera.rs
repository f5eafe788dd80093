//! Which part of a scene is on screen. It moves as little as it can.

use eframe::egui::emath::TSTransform;
use eframe::egui::{Pos2, Rangef, Rect, Vec2, lerp, vec2};

use super::transition;

const ZOOMS: Rangef = Rangef { min: 0.002, max: 4.0 };
/// A graph that fits only below this zoom opens on the step's node instead.
const MIN_READABLE_ZOOM: f32 = 0.7;
const READING_ZOOM: f32 = 0.85;
const MAX_FIT_ZOOM: f32 = 1.3;
/// A step keeps the zoom while that is at least this share of the zoom that would fit.
const MIN_FIT_RATIO: f32 = 0.8;
/// In pixels, around whatever is brought into view.
const MARGIN: f32 = 16.0;

pub fn is_readable_in(picture: Vec2, room: Vec2) -> bool {
    zoom_to_fit(picture, room) >= MIN_READABLE_ZOOM
}

fn zoom_to_fit(picture: Vec2, room: Vec2) -> f32 {
    ((room - Vec2::splat(2.0 * MARGIN)) / picture.max(Vec2::splat(1.0))).min_elem().clamp(ZOOMS.min, MAX_FIT_ZOOM)
}

#[derive(Default)]
pub struct Camera {
    /// From the scene to the canvas, whose top left corner is the origin.
    transform: TSTransform,
    size: Vec2,
    mode: Mode,
    animation: Option<Animation>,
}

/// The camera decides at once where it goes. What it shows follows.
struct Animation {
    from: TSTransform,
    start: f64,
    remaining: f32,
}

/// Why the camera frames the graph again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReframeReason {
    /// The same step, in another size or layout.
    Relayout,
    Jump,
    /// To the next or the previous step.
    Step,
    /// Any move through the trace while the selected node is on screen.
    SelectionInView,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    /// Shows the whole graph if it can be read so.
    #[default]
    Automatic,
    /// The graph is too large for that, so the camera follows the steps.
    Following,
    /// Shows the whole graph at any size, because the user asked.
    Fitted,
    /// Keeps the user's zoom, and moves only when a step is out of view.
    Manual,
}

impl Camera {
    /// What this frame shows.
    pub fn transform(&self) -> TSTransform {
        let Some(Animation { from, remaining, .. }) = &self.animation else { return self.transform };
        let to = self.transform;
        let translation = lerp(to.translation..=from.translation, *remaining);
        TSTransform::new(translation, lerp(to.scaling..=from.scaling, *remaining))
    }

    /// The part of the scene that this frame shows.
    pub fn seen(&self) -> Rect {
        self.transform().inverse() * Rect::from_min_size(Pos2::ZERO, self.size)
    }

    /// Carries out `movement` as an animation.
    pub fn animate(&mut self, now: f64, movement: impl FnOnce(&mut Camera)) {
        let (from, goal) = (self.transform(), self.transform);
        movement(self);
        if self.transform != goal {
            self.animation = Some(Animation { from, start: now, remaining: 1.0 });
        }
    }

    /// Returns whether the camera is still on its way.
    pub fn advance(&mut self, now: f64) -> bool {
        let advanced = |old: Animation| Some(Animation { remaining: transition::remaining(old.start, now)?, ..old });
        self.animation = self.animation.take().and_then(advanced);
        self.animation.is_some()
    }

    pub fn size(&self) -> Vec2 {
        self.size
    }

    pub fn zoom(&self) -> f32 {
        self.transform.scaling
    }

    /// Returns whether the size is new.
    pub fn resize(&mut self, size: Vec2) -> bool {
        let old = std::mem::replace(&mut self.size, size);
        self.transform.translation += (size - old) / 2.0;
        old != size
    }

    /// Forgets what the user did, for another graph.
    pub fn reset_mode(&mut self) {
        (self.mode, self.animation) = (Mode::Automatic, None);
    }

    /// Adapts to a new scene or size.
    pub fn frame(&mut self, stage: Rect, focus: Rect, reason: ReframeReason) {
        let has_stepped = reason != ReframeReason::Relayout;
        let still_fits = self.shows(stage) && self.zoom() >= self.zoom_to_fit(stage) * MIN_FIT_RATIO;
        match self.mode {
            Mode::Fitted => self.show_whole(stage),
            _ if reason == ReframeReason::SelectionInView => self.reveal(focus),
            Mode::Automatic if reason == ReframeReason::Step && still_fits => {}
            Mode::Automatic | Mode::Following if self.zoom_to_fit(stage) >= MIN_READABLE_ZOOM => {
                self.mode = Mode::Automatic;
                self.show_whole(stage);
            }
            Mode::Automatic | Mode::Following if self.mode == Mode::Automatic || !self.shows(focus) => {
                (self.mode, self.transform.scaling) =
                    (Mode::Following, self.zoom_to_fit(focus).clamp(MIN_READABLE_ZOOM, READING_ZOOM));
                self.centre_on(focus);
                self.stay_over(stage);
            }
            Mode::Manual if has_stepped => self.reveal(focus),
            _ => {}
        }
    }

    pub fn fit(&mut self, stage: Rect) {
        self.mode = Mode::Fitted;
        self.show_whole(stage);
    }

    pub fn centre_on(&mut self, target: Rect) {
        self.transform.translation = (self.size / 2.0 - target.center().to_vec2() * self.zoom()).round();
    }

    /// Whether all of `target` is on screen, once the camera has arrived.
    pub fn shows(&self, target: Rect) -> bool {
        Rect::from_min_size(Pos2::ZERO, self.size).contains_rect(self.transform * target)
    }

    pub fn reveal(&mut self, target: Rect) {
        if !self.shows(target) {
            self.centre_on(target);
        }
    }

    pub fn has_room_for(&self, target: Rect) -> bool {
        self.zoom_to_fit(target)
            >= if self.mode == Mode::Manual { self.zoom().min(MAX_FIT_ZOOM) } else { MIN_READABLE_ZOOM }
    }

    pub fn is_readable(&self) -> bool {
        self.zoom() >= MIN_READABLE_ZOOM
    }

    pub fn zoom_to(&mut self, target: Rect) {
        if !self.is_readable() {
            self.zoom_by(READING_ZOOM / self.zoom(), None);
            self.centre_on(target);
        }
        self.reveal(target);
    }

    /// Follows something that moved by `offset` in the scene.
    pub fn shift(&mut self, offset: Vec2) {
        self.transform.translation -= offset * self.zoom();
        if let Some(Animation { from, .. }) = &mut self.animation {
            from.translation -= offset * from.scaling;
        }
    }

    /// Moves the picture by so many pixels.
    pub fn pan(&mut self, by: Vec2) {
        self.steer(TSTransform::from_translation(by) * self.transform);
    }

    pub fn steer_to(&mut self, centre: Pos2) {
        self.centre_on(Rect::from_pos(centre));
        self.steer(self.transform);
    }

    /// The part of `factor` that the limits allow.
    pub fn allowed(&self, factor: f32) -> f32 {
        ZOOMS.clamp(self.zoom() * factor) / self.zoom()
    }

    /// `pivot` stays where it is on the canvas. The default is the middle.
    pub fn zoom_by(&mut self, factor: f32, pivot: Option<Vec2>) {
        let (factor, pivot) = (self.allowed(factor), pivot.unwrap_or(self.size / 2.0));
        self.steer(TSTransform::new(pivot + (self.transform.translation - pivot) * factor, self.zoom() * factor));
    }

    pub fn steer(&mut self, transform: TSTransform) {
        (self.transform, self.mode, self.animation) = (transform, Mode::Manual, None);
    }

    fn zoom_to_fit(&self, target: Rect) -> f32 {
        zoom_to_fit(target.size(), self.size)
    }

    fn show_whole(&mut self, stage: Rect) {
        self.transform.scaling = self.zoom_to_fit(stage);
        self.centre_on(stage);
    }

    /// Spends no room on what lies beyond the graph.
    fn stay_over(&mut self, stage: Rect) {
        let seen = (self.transform * stage).expand(MARGIN);
        let correction = |range: Rangef, room: f32| match range.span() <= room {
            true => room / 2.0 - range.center(),
            false => (room - range.max).max(0.0) - range.min.max(0.0),
        };
        let by = vec2(correction(seen.x_range(), self.size.x), correction(seen.y_range(), self.size.y));
        self.transform.translation += by.round();
    }
}
