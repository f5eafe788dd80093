//! The What if menu. Each entry records the input again.

use clap::ValueEnum;
use eframe::egui::Ui;

use crate::session::{Action, FileAction, Session};
use crate::trace::{Commit, Pass, WhatIf};

const HOOK: &str = "isDesirableToCommuteWithShift";
const ANSWERS: [(Option<bool>, &str); 3] =
    [(None, "The target answers"), (Some(true), "Always true"), (Some(false), "Always false")];

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let Some(current) = session.what_if() else {
        ui.weak("Open an input first.");
        return;
    };
    let (mut wanted, pass) = (current.clone(), pass(session));
    ui.separator();
    ui.weak("With the built-in engine");
    for commit in commits(pass) {
        let help = commit.to_possible_value().and_then(|value| Some(value.get_help()?.to_string())).unwrap_or_default();
        let entry = ui.checkbox(&mut !current.has(commit), format!("Without {}", commit.name()));
        if entry.on_hover_text(format!("With it: {help}.")).clicked() {
            wanted = toggled(current, commit);
        }
    }
    if pass == Pass::Isel {
        ui.separator();
        ui.weak(HOOK);
    }
    for (answer, title) in answers(pass) {
        if ui.radio(current.overrides.get(HOOK).copied() == answer, title).clicked() {
            wanted = current.answering(HOOK, answer);
        }
    }
    ui.separator();
    for (title, rest) in reversals(current) {
        if ui.button(title).clicked() {
            wanted = rest;
        }
    }
    if ui.add_enabled(!current.is_empty(), eframe::egui::Button::new("Take all back")).clicked() {
        wanted = WhatIf::default();
    }
    if wanted != *current {
        actions.push(FileAction::WhatIf(wanted).into());
    }
}

/// The menu's entries that would change something, with titles that stand alone.
pub fn choices(session: &Session, current: &WhatIf) -> Vec<(String, WhatIf)> {
    let commits = commits(pass(session)).map(|commit| {
        let word = if current.has(commit) { "Without" } else { "With" };
        (format!("{word} {}", commit.name()), toggled(current, commit))
    });
    let answers =
        answers(pass(session)).map(|(answer, title)| (format!("{title} in {HOOK}"), current.answering(HOOK, answer)));
    let all = commits.chain(answers).chain(reversals(current)).chain([("Take all back".to_owned(), WhatIf::default())]);
    all.filter(|(_, wanted)| wanted != current).collect()
}

fn pass(session: &Session) -> Pass {
    session.document().map_or(Pass::Isel, |document| document.trace().pass())
}

fn commits(pass: Pass) -> impl Iterator<Item = Commit> {
    Commit::value_variants().iter().copied().filter(move |commit| commit.pass() == pass)
}

fn answers(pass: Pass) -> impl Iterator<Item = (Option<bool>, &'static str)> {
    ANSWERS.into_iter().filter(move |_| pass == Pass::Isel)
}

fn toggled(current: &WhatIf, commit: Commit) -> WhatIf {
    let mut wanted = current.clone();
    if !wanted.without.remove(&commit) {
        wanted.without.insert(commit);
    }
    wanted
}

fn reversals(current: &WhatIf) -> Vec<(String, WhatIf)> {
    let hooks = current.overrides.keys().filter(|hook| *hook != HOOK);
    let hooks = hooks.map(|hook| (format!("The target answers {hook}"), current.answering(hook, None)));
    let skips = current.skips.iter().map(|&counter| (format!("Run combine {counter}"), current.toggling_skip(counter)));
    hooks.chain(skips).collect()
}
