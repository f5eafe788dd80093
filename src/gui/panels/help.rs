//! The sheet of keys and marks.

use eframe::egui::{Grid, RichText, ScrollArea, Ui};

use crate::gui::commands::{self, Command};
use crate::gui::graph::legend;
use crate::gui::style;

const WIDTH: f32 = 780.0;

pub fn show(ui: &mut Ui) {
    let room = ui.ctx().content_rect().size() * 0.85;
    ui.set_width(room.x.min(WIDTH));
    ScrollArea::both().max_width(room.x).max_height(room.y).min_scrolled_height(room.y.min(460.0)).show(ui, |ui| {
        ui.horizontal_top(|ui| {
            show_keys(ui, "Moving and comparing", commands::GO.iter().chain(&commands::SCOPE));
            show_keys(
                ui,
                "Viewing and files",
                commands::VIEW.iter().chain(&commands::PANE).chain(&commands::GRAPH).chain(&commands::FILE),
            );
            ui.vertical(|ui| {
                style::heading(ui, "Marks");
                ui.spacing_mut().item_spacing.y = 2.0;
                legend::show_all(ui);
            });
        });
        ui.weak("In the graph, drag to pan, scroll or pinch to zoom, and click a node to select it.");
    });
}

fn show_keys<'a>(ui: &mut Ui, title: &str, commands: impl Iterator<Item = &'a Command>) {
    ui.vertical(|ui| {
        style::heading(ui, title);
        Grid::new(title).spacing([12.0, 5.0]).show(ui, |ui| {
            for command in commands {
                ui.label(RichText::new(command.key_names()).monospace());
                ui.label(command.title);
                ui.end_row();
            }
        });
    });
    ui.add_space(20.0);
}
