//! The What if menu. Each entry records the input again, with the built-in engine.

use clap::ValueEnum;
use eframe::egui::Ui;

use crate::session::{Action, FileAction, Session};
use crate::trace::{Commit, WhatIf};

const HOOK: &str = "isDesirableToCommuteWithShift";
const ANSWERS: [(Option<bool>, &str); 3] =
    [(None, "The target answers"), (Some(true), "Always true"), (Some(false), "Always false")];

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
        if entry.on_hover_text(format!("With it: {help}.")).clicked() {
            wanted = toggled(current, commit);
        }
    }
    ui.separator();
    ui.weak(HOOK);
    for (answer, title) in ANSWERS {
        if ui.radio(current.overrides.get(HOOK).copied() == answer, title).clicked() {
            wanted = answered(current, answer);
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

/// The menu's entries that would change something, with titles that stand alone.
pub fn choices(current: &WhatIf) -> Vec<(String, WhatIf)> {
    let commits = Commit::value_variants().iter().map(|&commit| {
        let word = if current.has(commit) { "Without" } else { "With" };
        (format!("{word} {}", commit.name()), toggled(current, commit))
    });
    let answers = ANSWERS.map(|(answer, title)| (format!("{title} in {HOOK}"), answered(current, answer)));
    let all = commits.chain(answers).chain([("Take all back".to_owned(), WhatIf::default())]);
    all.filter(|(_, wanted)| wanted != current).collect()
}

fn toggled(current: &WhatIf, commit: Commit) -> WhatIf {
    let mut wanted = current.clone();
    if !wanted.without.remove(&commit) {
        wanted.without.insert(commit);
    }
    wanted
}

fn answered(current: &WhatIf, answer: Option<bool>) -> WhatIf {
    let mut wanted = current.clone();
    wanted.overrides.remove(HOOK);
    wanted.overrides.extend(answer.map(|answer| (HOOK.to_owned(), answer)));
    wanted
}
