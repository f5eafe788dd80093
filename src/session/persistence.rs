//! Which parts of a session outlast it.

use std::path::Path;

use super::{Problem, Session, Settings, Theme, Viewing};

const RECENT_FILES: usize = 8;

type Switch = fn(&mut Viewing) -> &mut bool;

/// By their names in the settings file.
const SWITCHES: &[(&str, Switch)] = &[
    ("box_leaves", |viewing| &mut viewing.box_leaves),
    ("changes_only", |viewing| &mut viewing.changes_only),
    ("ignore_edits", |viewing| &mut viewing.ignore_edits),
];

/// What the user can choose in the menus, at one moment.
pub(super) struct Choices {
    theme: Theme,
    play_speed: u32,
    switches: Vec<bool>,
}

impl Session {
    pub fn settings(&self) -> &Settings {
        self.store.settings()
    }

    /// For what only the window knows, such as sizes.
    pub fn remember(&mut self, edit: impl Fn(&mut Settings)) {
        self.store.change(edit);
        self.report_settings_failure();
    }

    pub(super) fn restore_choices(&mut self) {
        let settings = self.store.settings();
        self.viewing.theme = settings.theme;
        self.playback.speed = settings.play_speed.unwrap_or(self.playback.speed).max(1);
        for (name, switch) in SWITCHES {
            if let Some(&stored) = settings.switches.get(*name) {
                *switch(&mut self.viewing) = stored;
            }
        }
        self.report_settings_failure();
    }

    pub(super) fn choices(&mut self) -> Choices {
        let switches = SWITCHES.iter().map(|(_, switch)| *switch(&mut self.viewing)).collect();
        Choices { theme: self.viewing.theme, play_speed: self.playback.speed, switches }
    }

    pub(super) fn remember_choices_since(&mut self, before: Choices) {
        let now = self.choices();
        if now.theme != before.theme {
            self.remember(|settings| settings.theme = now.theme);
        }
        if now.play_speed != before.play_speed {
            self.remember(|settings| settings.play_speed = Some(now.play_speed));
        }
        for (((name, _), is_on), was_on) in SWITCHES.iter().zip(now.switches).zip(before.switches) {
            if is_on != was_on {
                self.remember(|settings| _ = settings.switches.insert(name.to_string(), is_on));
            }
        }
    }

    pub(super) fn remember_file(&mut self, path: &Path) {
        // A pipe cannot be opened twice, and JSON cannot hold a name that is not UTF-8.
        let Some(path) = path.canonicalize().ok().filter(|path| path.is_file() && path.to_str().is_some()) else {
            return;
        };
        self.remember(|settings| {
            settings.recent.retain(|other| *other != path);
            settings.recent.insert(0, path.clone());
            settings.recent.truncate(RECENT_FILES);
        });
    }

    fn report_settings_failure(&mut self) {
        if let Some(message) = self.store.take_failure() {
            self.problem = Some(Problem { message, request: None });
        }
    }
}
