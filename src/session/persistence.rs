//! Which parts of a session are saved in the settings, and restored from them.

use std::path::Path;

use super::{Problem, Session, Settings, Theme, ViewState};

const MAX_RECENT_FILES: usize = 8;

type Switch = fn(&mut ViewState) -> &mut bool;

/// By their names in the settings file.
const SWITCHES: &[(&str, Switch)] = &[
    ("box_leaves", |view_state| &mut view_state.box_leaves),
    ("changes_only", |view_state| &mut view_state.changes_only),
    ("hide_chains", |view_state| &mut view_state.hide_chains),
    ("ignore_edits", |view_state| &mut view_state.ignore_edits),
    ("show_code", |view_state| &mut view_state.show_code),
    ("show_directives", |view_state| &mut view_state.show_directives),
];

/// What the user can choose in the menus, at one moment.
pub(super) struct Preferences {
    theme: Theme,
    play_speed: u32,
    switches: Vec<bool>,
}

impl Session {
    pub fn settings(&self) -> &Settings {
        self.store.settings()
    }

    /// For what only the window knows, such as sizes.
    pub fn update_settings(&mut self, edit: impl Fn(&mut Settings)) {
        self.store.change(edit);
        self.report_settings_failure();
    }

    pub(super) fn restore_preferences(&mut self) {
        let settings = self.store.settings();
        self.view_state.theme = settings.theme;
        self.playback.speed = settings.play_speed.unwrap_or(self.playback.speed).max(1);
        for (name, switch) in SWITCHES {
            if let Some(&stored) = settings.switches.get(*name) {
                *switch(&mut self.view_state) = stored;
            }
        }
        self.report_settings_failure();
    }

    pub(super) fn preferences(&mut self) -> Preferences {
        let switches = SWITCHES.iter().map(|(_, switch)| *switch(&mut self.view_state)).collect();
        Preferences { theme: self.view_state.theme, play_speed: self.playback.speed, switches }
    }

    pub(super) fn save_changed_preferences(&mut self, before: Preferences) {
        let now = self.preferences();
        if now.theme != before.theme {
            self.update_settings(|settings| settings.theme = now.theme);
        }
        if now.play_speed != before.play_speed {
            self.update_settings(|settings| settings.play_speed = Some(now.play_speed));
        }
        for (((name, _), is_on), was_on) in SWITCHES.iter().zip(now.switches).zip(before.switches) {
            if is_on != was_on {
                self.update_settings(|settings| _ = settings.switches.insert(name.to_string(), is_on));
            }
        }
    }

    pub(super) fn add_recent_file(&mut self, path: &Path) {
        // A pipe cannot be opened twice, and JSON cannot hold a name that is not UTF-8.
        let Some(path) = path.canonicalize().ok().filter(|path| path.is_file() && path.to_str().is_some()) else {
            return;
        };
        self.update_settings(|settings| {
            settings.recent.retain(|other| *other != path);
            settings.recent.insert(0, path.clone());
            settings.recent.truncate(MAX_RECENT_FILES);
        });
    }

    fn report_settings_failure(&mut self) {
        if let Some(message) = self.store.take_failure() {
            self.problem = Some(Problem { message, request: None });
        }
    }
}
