//! What the graph's marks mean.

use eframe::egui::emath::TSTransform;
use eframe::egui::{FontId, Sense, Ui, WidgetInfo, WidgetType, vec2};

use super::paint::Brush;
use crate::gui::style::{self, Colours};
use crate::view;
use crate::view::{LegendFor, SAMPLE_WIDTH, Shape};

/// The legend lists the commonest marks first.
const MAX_STRIP_ENTRIES: usize = 8;
const GAP: f32 = 8.0;

/// One line, whatever the width, so that the graph above it stays still.
pub fn show_strip(ui: &mut Ui, purpose: LegendFor) {
    ui.horizontal(|ui| show_entries(ui, purpose, MAX_STRIP_ENTRIES));
}

pub fn show_all(ui: &mut Ui) {
    show_entries(ui, LegendFor::Everything, usize::MAX);
}

fn show_entries(ui: &mut Ui, purpose: LegendFor, count: usize) {
    for (name, sample) in view::legend(style::palette(ui), purpose).into_iter().take(count) {
        if !show_entry(ui, name, sample) {
            break;
        }
    }
}

/// Returns whether there was room.
fn show_entry(ui: &mut Ui, name: &str, sample: Vec<Shape>) -> bool {
    let ink = Colours::of(ui).weak;
    let text = ui.painter().layout_no_wrap(name.to_owned(), FontId::proportional(12.0), ink);
    let size = vec2(SAMPLE_WIDTH + 2.0 * GAP + text.size().x, 24.0);
    if size.x > ui.available_width() && !ui.layout().main_wrap() {
        return false;
    }
    let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, format!("Legend: {name}")));
    let start = rect.left_center() + vec2(GAP, 0.0);
    ui.painter().extend(Brush::new(ui.painter(), TSTransform::from_translation(start.to_vec2())).convert(sample));
    ui.painter().galley(start + vec2(SAMPLE_WIDTH + GAP, -text.size().y / 2.0), text, ink);
    true
}
