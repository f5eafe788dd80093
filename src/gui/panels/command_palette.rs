//! Everything in the menus, found by typing part of its name.

use eframe::egui::{Button, Key, Modifiers, Ui};

use super::menu::{THEMES, format_name};
use super::{recent, what_if};
use crate::examples::EXAMPLES;
use crate::export::Format;
use crate::gui::commands;
use crate::gui::widgets::{dialog_field, focus_first};
use crate::session::{Action, FileAction, Motion, PLAY_SPEEDS, PathPurpose, Session, ViewAction};

const ROWS: usize = 14;
const ROW_HEIGHT: f32 = 22.0;

struct MenuItem {
    title: String,
    /// Its keys, or a file's folder.
    note: String,
    action: Action,
}

/// `chosen` counts among the entries that match.
pub fn show(ui: &mut Ui, session: &Session, query: &mut String, chosen: &mut usize) -> Option<Action> {
    let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
    let down = presses(Key::ArrowDown) + ROWS * presses(Key::PageDown);
    let up = presses(Key::ArrowUp) + ROWS * presses(Key::PageUp);
    let is_confirmed = presses(Key::Enter) > 0;
    let typed = dialog_field(ui, "Command", query, "part of a command, an example or a recent file");
    if typed.changed() {
        *chosen = 0;
    }
    ui.set_width(typed.rect.width());
    focus_first(typed, query);

    let found = matching(entries(session), query);
    *chosen = (*chosen + down).saturating_sub(up).min(found.len().saturating_sub(1));
    let first = *chosen / ROWS * ROWS;
    let mut picked = is_confirmed.then_some(*chosen);
    ui.vertical(|ui| {
        // A fixed height, so that the field stays still while the list shrinks.
        ui.set_height(ROWS as f32 * ROW_HEIGHT);
        ui.spacing_mut().item_spacing.y = 0.0;
        for (index, entry) in found.iter().enumerate().skip(first).take(ROWS) {
            let row = Button::selectable(index == *chosen, &entry.title).shortcut_text(&entry.note).truncate();
            if ui.add(row.min_size([ui.available_width(), ROW_HEIGHT].into())).clicked() {
                picked = Some(index);
            }
        }
    });
    ui.weak(match found.len() {
        0 => "Nothing that can be done now has that name.".to_owned(),
        count => format!("{} of {count}. Up and Down choose, Enter runs.", *chosen + 1),
    });
    Some(found.get(picked?)?.action.clone())
}

/// The entries that hold every word. Those where the words begin words come first.
fn matching(mut entries: Vec<MenuItem>, query: &str) -> Vec<MenuItem> {
    let query = query.to_lowercase();
    entries.retain(|entry| query.split_whitespace().all(|word| entry.title.to_lowercase().contains(word)));
    entries.sort_by_cached_key(|entry| {
        let title = entry.title.to_lowercase();
        let begins_a_word = |word: &&str| title.split(' ').any(|own| own.starts_with(word));
        (!title.starts_with(query.trim()), query.split_whitespace().filter(|word| !begins_a_word(word)).count())
    });
    entries
}

fn entries(session: &Session) -> Vec<MenuItem> {
    let enabled = commands::all().filter(|command| command.is_enabled(session));
    let mut entries: Vec<MenuItem> = enabled
        .map(|command| MenuItem {
            title: command.title.into(),
            note: command.key_names(),
            action: command.action.clone(),
        })
        .collect();
    for file in recent::files(session) {
        entries.push(MenuItem { title: format!("Open recent: {}", file.name), note: file.folder, action: file.open });
    }
    let mut add = |title: String, action: Action| entries.push(MenuItem { title, note: String::new(), action });
    if !session.settings().recent.is_empty() {
        add("Forget recent files".to_owned(), FileAction::ForgetRecent.into());
    }
    for (index, example) in EXAMPLES.iter().enumerate() {
        add(format!("Open example: {}, {}", example.name, example.title), FileAction::OpenExample(index).into());
    }
    let export = |format, view| FileAction::AskForPath(PathPurpose::Export(format, view)).into();
    for (subject, diff) in [("graph", false), ("diff", true)] {
        let Some(view) = session.view_with(diff) else { break };
        for format in Format::STILL {
            add(format!("Export the {subject} as {}…", format_name(format)), export(format, view));
        }
    }
    if let Some(document) = session.document().filter(|document| document.position().is_some()) {
        for (title, view) in document.page_choices() {
            add(format!("Export a web page: {}…", title.to_lowercase()), export(Format::Html, view));
        }
        for speed in PLAY_SPEEDS {
            add(format!("Play {speed} a second"), Motion::SetSpeed(speed).into());
        }
    }
    for (title, wanted) in session.what_if().map(|current| what_if::choices(session, current)).unwrap_or_default() {
        add(format!("What if: {title}"), FileAction::WhatIf(wanted).into());
    }
    if let Some((what_if, step)) = session.what_if().zip(session.current_step()) {
        for query in &step.effects().isel().hooks {
            let title = format!("Flip: {}({}) to {}", query.hook, query.arguments, !query.effective_answer());
            add(title, FileAction::WhatIf(what_if.flipping(query)).into());
        }
    }
    for (theme, name) in THEMES {
        add(format!("Theme: {name}"), ViewAction::SetTheme(theme).into());
    }
    if session.is_loading() {
        add("Cancel the recording".to_owned(), FileAction::CancelRecording.into());
    }
    if session.document().is_some_and(|document| document.failure_step().is_some()) {
        add("Show or hide the engine's message".to_owned(), ViewAction::ToggleEndOutput.into());
    }
    entries
}
