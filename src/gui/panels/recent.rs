//! The files opened lately, for the start page, the File menu and the command palette.

use std::path::Path;

use eframe::egui::{Button, Ui};

use crate::gui::widgets::OnClick;
use crate::session::{Action, FileAction, PathPurpose, Session};

/// A longer folder name loses its start.
const MAX_FOLDER_LENGTH: usize = 60;

pub struct RecentFile {
    pub name: String,
    pub folder: String,
    pub open: Action,
}

pub fn files(session: &Session) -> impl Iterator<Item = RecentFile> {
    session.settings().recent.iter().map(|path| RecentFile {
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        folder: short_name(path.parent().unwrap_or(path)),
        open: FileAction::UsePath(PathPurpose::Open, path.clone()).into(),
    })
}

pub fn show_menu(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    if session.settings().recent.is_empty() {
        return;
    }
    ui.menu_button("Open a recent file", |ui| {
        for file in files(session) {
            ui.add(Button::new(file.name).shortcut_text(file.folder)).on_click(actions, file.open);
        }
        ui.separator();
        ui.button("Forget recent files").on_click(actions, FileAction::ForgetRecent);
    });
}

fn short_name(folder: &Path) -> String {
    let from_home = dirs::home_dir().and_then(|home| Some(Path::new("~").join(folder.strip_prefix(home).ok()?)));
    let name = from_home.as_deref().unwrap_or(folder).to_string_lossy();
    match name.char_indices().nth_back(MAX_FOLDER_LENGTH) {
        Some((cut, _)) => format!("…{}", &name[cut..]),
        None => name.into_owned(),
    }
}
