//! The settings file, described in `docs/window.md`. It knows nothing of the session.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};

use super::Theme;
use crate::files;

/// Rises only when a field changes its meaning. New fields need no new version.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    version: u32,
    pub theme: Theme,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub play_speed: Option<u32>,
    pub switches: BTreeMap<String, bool>,
    /// The width or height of each panel that the user has resized.
    pub panels: BTreeMap<String, u16>,
    /// Only once the user has moved a panel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrangement: Option<Arrangement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<[u16; 2]>,
    /// Absolute paths, the latest first.
    pub recent: Vec<PathBuf>,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arrangement {
    Columns(Vec<Arrangement>),
    Rows(Vec<Arrangement>),
    Tabs(Vec<Arrangement>),
    #[serde(untagged)]
    Panel(Panel),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Panel {
    Outline,
    Lists,
    Graph,
    Pane,
    Step,
    Worklist,
    Details,
    Source,
    Ir,
    Assembly,
}

/// The default store has no file, and forgets everything at exit.
#[derive(Default)]
pub struct SettingsStore {
    settings: Settings,
    /// Dropped at the first failure, so that the file is left alone and the user is told once.
    path: Option<PathBuf>,
    failure: Option<String>,
}

impl SettingsStore {
    pub fn usual_path() -> Option<PathBuf> {
        Some(dirs::config_dir()?.join("dagscope/settings.json"))
    }

    pub fn open(path: PathBuf) -> SettingsStore {
        let mut store = SettingsStore { path: Some(path), ..Default::default() };
        store.settings = store.attempt(read).unwrap_or_default();
        store
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Makes the edit in the file as it is now, so that two windows keep each other's changes.
    pub fn change(&mut self, edit: impl Fn(&mut Settings)) {
        edit(&mut self.settings);
        self.attempt(|path| {
            let stored = read(path)?;
            let mut edited = Settings { version: VERSION, ..stored.clone() };
            edit(&mut edited);
            if edited == stored { Ok(()) } else { write(path, &edited) }
        });
    }

    pub(super) fn take_failure(&mut self) -> Option<String> {
        self.failure.take()
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&Path) -> Result<T>) -> Option<T> {
        let outcome = work(self.path.as_ref()?);
        if let Err(error) = &outcome {
            self.path = None;
            self.failure = Some(format!("{error:#}\nThe file is left as it is, and this window saves no settings."));
        }
        outcome.ok()
    }
}

fn read(path: &Path) -> Result<Settings> {
    let parse = || {
        let text = match std::fs::File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            file => std::io::read_to_string(DecodeReaderBytes::new(file?))?,
        };
        let text = text.trim_start_matches('\u{feff}');
        let settings: Settings = if text.trim().is_empty() { Settings::default() } else { serde_json::from_str(text)? };
        ensure!(settings.version <= VERSION, "they have version {}, from a newer dagscope", settings.version);
        Ok(settings)
    };
    parse().with_context(|| format!("cannot read the settings in {}", path.display()))
}

fn write(path: &Path, settings: &Settings) -> Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).with_context(|| files::cannot_write(path))?;
    files::write(path, (serde_json::to_string_pretty(settings)? + "\n").as_bytes())
}
