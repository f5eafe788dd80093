//! The whole graph in a corner, with a frame around what the canvas shows.

use std::sync::Arc;

use eframe::egui::emath::RectTransform;
use eframe::egui::{Align2, CursorIcon, Id, Mesh, Rect, Sense, Shape, StrokeKind, Ui, Vec2, WidgetInfo, WidgetType};

use super::camera::Camera;
use super::figures::Picture;
use super::{batch, paint};
use crate::gui::style::colour;
use crate::view::{Colour, Scene};

/// In pixels. A graph that would be thinner than the shortest side is stretched.
const MAX_SIDE: f32 = 170.0;
const MIN_SIDE: f32 = 44.0;
const MARGIN: f32 = 10.0;
const PADDING: f32 = 4.0;

#[derive(Default)]
pub struct Minimap {
    /// `None` shows it whenever some of the graph is out of view.
    choice: Option<bool>,
    drawn: Option<CachedMesh>,
}

struct CachedMesh {
    scene: Arc<Scene>,
    look: (Rect, Colour),
    mesh: Arc<Mesh>,
}

impl Minimap {
    pub fn toggle(&mut self, scene: &Scene, camera: &Camera) {
        let is_needed = is_needed(scene, camera);
        let wanted = !self.choice.unwrap_or(is_needed);
        self.choice = (wanted != is_needed).then_some(wanted);
    }

    pub fn show(&mut self, ui: &Ui, owner: Id, area: Rect, picture: &Picture, camera: &mut Camera) {
        let (id, palette) = (owner.with("minimap"), picture.palette);
        if !self.choice.unwrap_or(is_needed(&picture.scene, camera) || ui.ctx().is_being_dragged(id)) {
            return;
        }
        let stage = paint::rect(picture.scene.stage);
        let longest = MAX_SIDE.min(area.size().min_elem() / 3.0);
        let size = (stage.size() * longest / stage.size().max_elem()).max(Vec2::splat(MIN_SIDE.min(longest)));
        let map = Align2::RIGHT_BOTTOM.align_size_within_rect(size.round(), area.shrink(MARGIN));
        let (to_map, card) = (RectTransform::from_to(stage, map), map.expand(PADDING));

        let response = ui.interact(card, id, Sense::CLICK | Sense::DRAG).on_hover_cursor(CursorIcon::Move);
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, "Minimap"));
        if let Some(pointer) = response.interact_pointer_pos() {
            let before = camera.transform();
            camera.steer_to(to_map.inverse().transform_pos_clamped(pointer));
            if camera.transform() != before {
                ui.ctx().request_repaint();
            }
        }

        let painter = ui.painter().with_clip_rect(card.intersect(area));
        painter.rect(card, 3.0, colour(palette.background), (1.0, colour(palette.border)), StrokeKind::Inside);
        painter.add(Shape::Mesh(self.mesh(picture, to_map)));
        let seen = to_map.transform_rect(camera.seen());
        let seen = Rect::from_center_size(seen.center(), seen.size().max(Vec2::splat(7.0))).intersect(card);
        if seen.is_positive() {
            let ink = colour(palette.text);
            painter.rect(seen, 0.0, ink.gamma_multiply(0.07), (1.0, ink), StrokeKind::Inside);
        }
    }

    fn mesh(&mut self, picture: &Picture, to_map: RectTransform) -> Arc<Mesh> {
        let look = (*to_map.to(), picture.palette.background);
        self.drawn.take_if(|drawn| !Arc::ptr_eq(&drawn.scene, &picture.scene) || drawn.look != look);
        let draw = || CachedMesh { scene: picture.scene.clone(), look, mesh: Arc::new(batch::nodes(picture, to_map)) };
        self.drawn.get_or_insert_with(draw).mesh.clone()
    }
}

fn is_needed(scene: &Scene, camera: &Camera) -> bool {
    !scene.nodes.is_empty() && !camera.shows(paint::rect(scene.bounds))
}
