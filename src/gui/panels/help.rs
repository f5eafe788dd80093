//! The list of keys and marks, in as many columns as the window has room for.

use eframe::egui::{Align, Key, Label, Layout, RichText, ScrollArea, Ui, vec2};

use crate::gui::commands::{self, Command, Group};
use crate::gui::graph::legend;
use crate::gui::style::{self, Colours};

const COLUMN_WIDTH: f32 = 320.0;
const KEYS_WIDTH: f32 = 116.0;
const MAX_COLUMNS: usize = 4;
/// What a heading and the gap above it take, in rows.
const HEADING_ROWS: usize = 2;
const SCROLL_KEYS: [(Key, f32); 4] =
    [(Key::ArrowDown, -60.0), (Key::ArrowUp, 60.0), (Key::PageDown, -300.0), (Key::PageUp, 300.0)];

pub fn show(ui: &mut Ui) {
    let room = ui.ctx().content_rect().size() - vec2(60.0, 110.0);
    let count = ((room.x / COLUMN_WIDTH) as usize).clamp(1, MAX_COLUMNS);
    ui.set_width(count as f32 * COLUMN_WIDTH);
    ScrollArea::vertical().max_height(room.y).min_scrolled_height(room.y).show(ui, |ui| {
        let scroll = |&(key, by): &(Key, f32)| by * ui.input(|input| input.num_presses(key)) as f32;
        ui.scroll_with_delta(vec2(0.0, SCROLL_KEYS.iter().map(scroll).sum()));
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.spacing_mut().interact_size.y = 16.0;
        ui.columns(count, |columns| {
            let mut rows = vec![0; count];
            for Group { title, commands, .. } in commands::GROUPS.iter() {
                let shortest = (0..count).min_by_key(|&column| rows[column]).unwrap_or(0);
                rows[shortest] += HEADING_ROWS + commands.len();
                show_keys(&mut columns[shortest], title, commands);
            }
        });
        style::heading(ui, "Marks");
        ui.horizontal_wrapped(legend::show_all);
        ui.horizontal_wrapped(super::verdicts::show_legend);
        ui.add_space(6.0);
        ui.weak("In the graph, drag to pan, scroll or pinch to zoom, and click a node to select it.");
    });
}

fn show_keys(ui: &mut Ui, title: &str, commands: &[Command]) {
    style::heading(ui, title);
    for command in commands {
        let keys = command.key_names();
        ui.horizontal_top(|ui| {
            ui.allocate_ui_with_layout(vec2(KEYS_WIDTH, 0.0), Layout::top_down(Align::Min), |ui| {
                ui.set_width(KEYS_WIDTH);
                ui.add(Label::new(RichText::new(keys).monospace().size(12.0).color(Colours::of(ui).accent)).wrap());
            });
            ui.add(Label::new(command.title).wrap());
        });
    }
    ui.add_space(12.0);
}
