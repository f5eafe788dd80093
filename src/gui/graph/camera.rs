//! Which part of a scene is on screen. It moves as little as it can.

use eframe::egui::emath::TSTransform;
use eframe::egui::{Pos2, Rangef, Rect, Vec2, vec2};

const ZOOMS: Rangef = Rangef { min: 0.002, max: 4.0 };
/// A graph that fits only below this zoom opens on the step's node instead.
const SMALLEST_READABLE: f32 = 0.7;
const READING_ZOOM: f32 = 0.85;
const LARGEST_FIT: f32 = 1.3;
/// In pixels, around whatever is brought into view.
const MARGIN: f32 = 16.0;

#[derive(Default)]
pub struct Camera {
    /// From the scene to the canvas, whose top left corner is the origin.
    transform: TSTransform,
    size: Vec2,
    mode: Mode,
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
    pub fn transform(&self) -> TSTransform {
        self.transform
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
    pub fn take_over(&mut self) {
        self.mode = Mode::Automatic;
    }

    /// Answers a new scene or size.
    pub fn frame(&mut self, stage: Rect, focus: Rect, has_stepped: bool) {
        match self.mode {
            Mode::Fitted => self.show_whole(stage),
            Mode::Automatic | Mode::Following if self.zoom_to_fit(stage) >= SMALLEST_READABLE => {
                self.mode = Mode::Automatic;
                self.show_whole(stage);
            }
            Mode::Automatic => {
                (self.mode, self.transform.scaling) = (Mode::Following, READING_ZOOM);
                self.centre_on(focus);
                self.stay_over(stage);
            }
            Mode::Following if has_stepped => {
                self.reveal(focus);
                self.stay_over(stage);
            }
            Mode::Manual if has_stepped => self.reveal(focus),
            Mode::Following | Mode::Manual => {}
        }
    }

    pub fn fit(&mut self, stage: Rect) {
        self.mode = Mode::Fitted;
        self.show_whole(stage);
    }

    pub fn centre_on(&mut self, target: Rect) {
        self.transform.translation = (self.size / 2.0 - target.center().to_vec2() * self.zoom()).round();
    }

    pub fn reveal(&mut self, target: Rect) {
        if !Rect::from_min_size(Pos2::ZERO, self.size).contains_rect(self.transform * target) {
            self.centre_on(target);
        }
    }

    pub fn has_room_for(&self, target: Rect) -> bool {
        self.zoom_to_fit(target) >= self.zoom().min(LARGEST_FIT)
    }

    /// Follows something that moved by `offset` in the scene.
    pub fn shift(&mut self, offset: Vec2) {
        self.transform.translation -= offset * self.zoom();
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
        (self.transform, self.mode) = (transform, Mode::Manual);
    }

    fn zoom_to_fit(&self, target: Rect) -> f32 {
        let room = self.size - Vec2::splat(2.0 * MARGIN);
        (room / target.size().max(Vec2::splat(1.0))).min_elem().clamp(ZOOMS.min, LARGEST_FIT)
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
