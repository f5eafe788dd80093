//! `dagscope [INPUT]`: the window.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::input::Options;
use crate::gui;
use crate::session::{Launch, SettingsStore};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// LLVM IR, a trace, or - for standard input [default: the start page]
    #[arg(value_name = "INPUT")]
    pub path: Option<PathBuf>,
    /// The step to open at
    #[arg(long, value_name = "N", requires = "path")]
    step: Option<usize>,
    /// The settings file [default: the user's for the window, none for a screenshot]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub fn run(mut arguments: Arguments) -> Result<Outcome> {
    arguments.settings = arguments.settings.or_else(SettingsStore::usual_path);
    gui::open(arguments.launch())?;
    Ok(Outcome::Done)
}

impl Arguments {
    pub fn launch(self) -> Launch {
        let has_input = self.path.is_some();
        let store = self.settings.map(SettingsStore::open).unwrap_or_default();
        Launch { request: self.options.request(self.path.unwrap_or_default()), has_input, step: self.step, store }
    }
}
