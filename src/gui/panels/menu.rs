//! The menu bar, and beside it what is open and which engine made it.

use eframe::egui::{Align, Button, Label, Layout, MenuBar, Ui};

use super::outline::block_title;
use super::what_if;
use crate::export::Format;
use crate::gui::commands::{self, Command};
use crate::session::{
    Action, Document, EXAMPLES, FileAction, Motion, PLAY_SPEEDS, PathPurpose, Session, Theme, ViewAction,
};

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    MenuBar::new().ui(ui, |ui| {
        ui.menu_button("File", |ui| show_file_menu(ui, session, actions));
        ui.menu_button("Go", |ui| {
            show_commands(ui, &commands::GO, session, actions);
            ui.separator();
            show_commands(ui, &commands::HISTORY, session, actions);
            ui.separator();
            for speed in PLAY_SPEEDS {
                if ui.radio(session.play_speed() == speed, format!("Play {speed} a second")).clicked() {
                    actions.push(Motion::SetSpeed(speed).into());
                }
            }
        });
        ui.menu_button("View", |ui| {
            show_commands(ui, &commands::VIEW, session, actions);
            ui.menu_button("Pane", |ui| show_commands(ui, &commands::PANE, session, actions));
            ui.menu_button("Graph", |ui| show_commands(ui, &commands::GRAPH, session, actions));
            ui.separator();
            for (theme, name) in [(Theme::System, "System theme"), (Theme::Light, "Light"), (Theme::Dark, "Dark")] {
                if ui.radio(session.viewing().theme == theme, name).clicked() {
                    actions.push(ViewAction::SetTheme(theme).into());
                }
            }
        });
        ui.menu_button("Scope", |ui| show_commands(ui, &commands::SCOPE, session, actions));
        ui.menu_button("Find", |ui| show_commands(ui, &commands::FIND, session, actions));
        ui.menu_button("What if", |ui| what_if::show(ui, session, actions));
        ui.menu_button("Help", |ui| show_commands(ui, &commands::HELP, session, actions));
        if let Some(document) = session.document() {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| show_caption(ui, document));
        }
    });
}

fn show_file_menu(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    show_commands(ui, &commands::FILE, session, actions);
    ui.separator();
    for (title, diff) in [("Export the graph", false), ("Export the diff", true)] {
        let Some(view) = session.view_with(diff) else { break };
        ui.menu_button(title, |ui| {
            for format in Format::STILL {
                let name = if format == Format::Text { "Text".to_owned() } else { format.extension().to_uppercase() };
                if ui.button(format!("{name}…")).clicked() {
                    let purpose = PathPurpose::Export(format, view);
                    actions.push(FileAction::AskForPath(purpose).into());
                }
            }
        });
    }
    if let Some(document) = session.document().filter(|_| session.view().is_some()) {
        ui.menu_button("Export a web page", |ui| {
            for (title, view) in document.page_choices() {
                if ui.button(format!("{title}…")).clicked() {
                    actions.push(FileAction::AskForPath(PathPurpose::Export(Format::Html, view)).into());
                }
            }
        });
    }
    ui.menu_button("Open an example", |ui| {
        for (index, example) in EXAMPLES.iter().enumerate() {
            if ui.button(example.name).on_hover_text(example.description()).clicked() {
                actions.push(FileAction::OpenExample(index).into());
            }
        }
    });
}

fn show_commands(ui: &mut Ui, commands: &[Command], session: &Session, actions: &mut Vec<Action>) {
    for command in commands {
        let button = Button::new(command.title).shortcut_text(command.key_names());
        if ui.add_enabled(command.is_enabled(session), button).clicked() {
            actions.push(command.action.clone());
        }
    }
}

fn show_caption(ui: &mut Ui, document: &Document) {
    let trace = document.trace();
    let mut parts = vec![trace.engine(), document.input_name().to_owned()];
    if let Some(place) = document.place() {
        let function = document.function_names()[place.block.function].clone();
        parts.extend([place.function.function.triple.clone(), function, block_title(&place.block.block)]);
    }
    parts.retain(|part| !part.is_empty());
    let caption = ui.add(Label::new(parts.join(" · ")).truncate());
    if let Some(header) = trace.header() {
        let flags = if header.flags.is_empty() { "none".to_owned() } else { header.flags.join(" ") };
        caption.on_hover_text([&[format!("llc flags: {flags}")], &header.limits[..]].concat().join("\n"));
    }
}
