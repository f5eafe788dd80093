//! Rings around the nodes that something in another panel stands for.

use eframe::egui::emath::TSTransform;
use eframe::egui::{Id, Rect, Sense, StrokeKind, Ui, WidgetInfo, WidgetType};

use super::paint;
use crate::graph::NodeId;
use crate::gui::style::Colours;
use crate::view::Scene;

#[derive(Clone, Default)]
pub struct Highlight {
    pub nodes: Vec<NodeId>,
    /// Where a pattern failed.
    pub failed: Option<NodeId>,
}

impl Highlight {
    /// The rings keep their width at any zoom.
    pub(super) fn show(&self, ui: &Ui, area: Rect, scene: &Scene, to_screen: TSTransform) {
        let (colours, painter) = (Colours::of(ui), ui.painter_at(area));
        let lit = self.nodes.iter().filter(|&&it| Some(it) != self.failed).map(|it| (it, colours.nested, "lit"));
        for (&id, colour, word) in lit.chain(self.failed.iter().map(|it| (it, colours.error, "failed at"))) {
            let Some(rect) = scene.rect_of(id).map(|it| (to_screen * paint::rect(it)).expand(3.0)) else { continue };
            painter.rect(rect, 6.0, colour.gamma_multiply(0.12), (3.0, colour), StrokeKind::Outside);
            let ring =
                ui.interact(Rect::from_min_size(rect.min, [1.0; 2].into()), Id::new(("highlight", id)), Sense::hover());
            ring.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, format!("{word} {id}")));
        }
    }
}
