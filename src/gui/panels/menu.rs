//! The menu bar, and beside it what is open and which engine made it.

use eframe::egui::{Align, Button, Label, Layout, MenuBar, Ui};

use super::outline::block_title;
use super::{recent, what_if};
use crate::examples::EXAMPLES;
use crate::export::Format;
use crate::gui::commands::{self, Command, Menu};
use crate::gui::widgets::OnClick;
use crate::session::{Action, Document, FileAction, Motion, PLAY_SPEEDS, PathPurpose, Session, Theme, ViewAction};
use crate::trace::Pass;

const MENUS: [(Menu, &str); 7] = [
    (Menu::File, "File"),
    (Menu::Go, "Go"),
    (Menu::View, "View"),
    (Menu::Scope, "Scope"),
    (Menu::Find, "Find"),
    (Menu::WhatIf, "What if"),
    (Menu::Help, "Help"),
];

pub const THEMES: [(Theme, &str); 3] =
    [(Theme::System, "System theme"), (Theme::Light, "Light"), (Theme::Dark, "Dark")];

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    MenuBar::new().ui(ui, |ui| {
        for (menu, title) in MENUS {
            ui.menu_button(title, |ui| {
                show_groups(ui, menu, session, actions);
                show_choices(ui, menu, session, actions);
            });
        }
        if let Some(document) = session.document() {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| show_caption(ui, document));
        }
    });
}

/// A menu's first group is listed in it, and each further group is a submenu.
fn show_groups(ui: &mut Ui, menu: Menu, session: &Session, actions: &mut Vec<Action>) {
    let mut groups = commands::GROUPS.iter().filter(|group| group.menu == menu);
    if let Some(first) = groups.next() {
        show_commands(ui, &first.commands, session, actions);
    }
    for group in groups {
        ui.menu_button(group.title, |ui| show_commands(ui, &group.commands, session, actions));
    }
}

/// The entries that depend on the session.
fn show_choices(ui: &mut Ui, menu: Menu, session: &Session, actions: &mut Vec<Action>) {
    match menu {
        Menu::File => show_files(ui, session, actions),
        Menu::Go => {
            ui.separator();
            for speed in PLAY_SPEEDS {
                ui.radio(session.play_speed() == speed, format!("Play {speed} a second"))
                    .on_click(actions, Motion::SetSpeed(speed));
            }
        }
        Menu::View => {
            ui.button("Reset the panels").on_click(actions, ViewAction::ResetPanels);
            ui.separator();
            for (theme, name) in THEMES {
                ui.radio(session.view_state().theme == theme, name).on_click(actions, ViewAction::SetTheme(theme));
            }
        }
        Menu::WhatIf => what_if::show(ui, session, actions),
        Menu::Scope | Menu::Find | Menu::Help => {}
    }
}

fn show_files(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    ui.separator();
    for (title, diff) in [("Export the graph", false), ("Export the diff", true)] {
        let Some(view) = session.view_with(diff) else { break };
        ui.menu_button(title, |ui| {
            for format in Format::STILL {
                let purpose = PathPurpose::Export(format, view);
                ui.button(format!("{}…", format_name(format))).on_click(actions, FileAction::AskForPath(purpose));
            }
        });
    }
    if let Some(document) = session.document().filter(|_| session.view().is_some()) {
        ui.menu_button("Export a web page", |ui| {
            for (title, view) in document.page_choices() {
                ui.button(format!("{title}…"))
                    .on_click(actions, FileAction::AskForPath(PathPurpose::Export(Format::Html, view)));
            }
        });
    }
    recent::show_menu(ui, session, actions);
    ui.menu_button("Open an example", |ui| {
        for (index, example) in EXAMPLES.iter().enumerate() {
            ui.button(example.label())
                .on_hover_text(example.description())
                .on_click(actions, FileAction::OpenExample(index));
        }
    });
}

pub fn format_name(format: Format) -> String {
    if format == Format::Text { "Text".to_owned() } else { format.extension().to_uppercase() }
}

fn show_commands(ui: &mut Ui, commands: &[Command], session: &Session, actions: &mut Vec<Action>) {
    for command in commands {
        let button = Button::new(command.title).shortcut_text(command.key_names());
        ui.add_enabled(command.is_enabled(session), button).on_click(actions, command.action.clone());
    }
}

fn show_caption(ui: &mut Ui, document: &Document) {
    let trace = document.trace();
    let mut parts = vec![trace.engine(), document.input_name().to_owned()];
    if let Some(place) = document.place() {
        let function = document.function_names()[place.block.function].clone();
        let part = if trace.pass() == Pass::Indvars { "IndVars".to_owned() } else { block_title(&place.block.block) };
        parts.extend([place.function.function.triple.clone(), function, part]);
    }
    parts.retain(|part| !part.is_empty());
    let caption = ui.add(Label::new(parts.join(" · ")).truncate());
    if let Some(header) = trace.header() {
        let flags = if header.flags.is_empty() { "none".to_owned() } else { header.flags.join(" ") };
        caption.on_hover_text(
            [&[format!("llc flags: {flags}")], &header.input.notes[..], &header.limits[..]].concat().join("\n"),
        );
    }
}
