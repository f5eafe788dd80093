//! Rings around the nodes that something in another panel stands for.

use eframe::egui::emath::TSTransform;
use eframe::egui::{Id, Rect, Sense, StrokeKind, Ui, WidgetInfo, WidgetType};

use rustc_hash::FxHashSet;

use super::paint;
use crate::graph::NodeId;
use crate::gui::style::Colours;
use crate::view::Scene;

/// In pixels, so that a ring shows around a node that is a dot.
const MIN_SIZE: f32 = 10.0;
const MAX_RINGS: usize = 500;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Highlight {
    pub nodes: Vec<NodeId>,
    /// Where a pattern failed.
    pub failed: Option<NodeId>,
    /// The hits of a search.
    pub found: Vec<NodeId>,
}

impl Highlight {
    /// The rings keep their width at any zoom.
    pub(super) fn show(&self, ui: &Ui, area: Rect, scene: &Scene, to_screen: TSTransform) {
        let (colours, painter) = (Colours::of(ui), ui.painter_at(area));
        let lit = self.nodes.iter().filter(|&&it| Some(it) != self.failed).map(|it| (it, colours.nested, "lit"));
        let marked = self.failed.iter().map(|it| (it, colours.error, "failed at")).chain(lit);
        let mut seen = FxHashSet::default();
        let all = marked
            .chain(self.found.iter().map(|it| (it, colours.nested, "found")))
            .filter(|(id, ..)| seen.insert(**id));
        for (&id, colour, word) in all.take(MAX_RINGS) {
            let Some(rect) = scene.rect_of(id).map(|it| (to_screen * paint::rect(it)).expand(3.0)) else { continue };
            let rect = Rect::from_center_size(rect.center(), rect.size().max([MIN_SIZE; 2].into()));
            if !area.intersects(rect) {
                continue;
            }
            painter.rect(rect, 6.0, colour.gamma_multiply(0.12), (3.0, colour), StrokeKind::Outside);
            let ring =
                ui.interact(Rect::from_min_size(rect.min, [1.0; 2].into()), Id::new(("highlight", id)), Sense::hover());
            ring.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, format!("{word} {id}")));
        }
    }
}
