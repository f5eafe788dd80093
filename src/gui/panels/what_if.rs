//! The What if menu. Each entry records the input again, with the built-in engine.

use clap::ValueEnum;
use eframe::egui::Ui;

use crate::session::{Action, FileAction, Session};
use crate::trace::{Commit, WhatIf};

const HOOK: &str = "isDesirableToCommuteWithShift";

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let Some(current) = session.what_if() else {
        ui.weak("Open an input first.");
        return;
    };
    let mut wanted = current.clone();
    ui.weak("Record again with the built-in engine");
    for &commit in Commit::value_variants() {
        let help = commit.to_possible_value().and_then(|value| Some(value.get_help()?.to_string())).unwrap_or_default();
        let entry = ui.checkbox(&mut !current.has(commit), format!("Without {}", commit.name()));
        if entry.on_hover_text(format!("With it: {help}.")).clicked() && !wanted.without.remove(&commit) {
            wanted.without.insert(commit);
        }
    }
    ui.separator();
    ui.weak(HOOK);
    for (answer, title) in [(None, "The target answers"), (Some(true), "Always true"), (Some(false), "Always false")] {
        if ui.radio(current.overrides.get(HOOK).copied() == answer, title).clicked() {
            wanted.overrides.remove(HOOK);
            wanted.overrides.extend(answer.map(|answer| (HOOK.to_owned(), answer)));
        }
    }
    ui.separator();
    if ui.add_enabled(!current.is_empty(), eframe::egui::Button::new("Take all back")).clicked() {
        wanted = WhatIf::default();
    }
    if wanted != *current {
        actions.push(FileAction::WhatIf(wanted).into());
    }
}
