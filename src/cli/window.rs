//! `dagscope [INPUT]`: the window.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::input::Options;
#[cfg(feature = "gui")]
use crate::session::{Launch, SettingsStore};
use crate::trace::StepId;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// LLVM IR, a trace, or - for standard input [default: the start page]
    #[arg(value_name = "INPUT")]
    pub path: Option<PathBuf>,
    /// The step to open at
    #[arg(long, value_name = "N", requires = "path")]
    step: Option<StepId>,
    /// Run the functions too, and open on the first suspect if one is wrong
    #[arg(long, requires = "path")]
    run: bool,
    /// The settings file [default: the user's for the window, none for a screenshot]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[cfg(feature = "gui")]
pub fn run(mut arguments: Arguments) -> Result<Outcome> {
    arguments.settings = arguments.settings.or_else(SettingsStore::usual_path);
    crate::gui::open(arguments.launch())?;
    Ok(Outcome::Done)
}

#[cfg(not(feature = "gui"))]
pub fn run(_: Arguments) -> Result<Outcome> {
    anyhow::bail!("this dagscope was built without the window. {HOW_TO_GET_IT} `dagscope --help` lists what it can do.")
}

#[cfg(not(feature = "gui"))]
pub const HOW_TO_GET_IT: &str = "To get it, run `cargo install` again without `--no-default-features`.";

#[cfg(feature = "gui")]
impl Arguments {
    pub fn launch(self) -> Launch {
        let has_input = self.path.is_some();
        let store = self.settings.map(SettingsStore::open).unwrap_or_default();
        Launch {
            request: self.options.request(self.path.unwrap_or_default()),
            has_input,
            step: self.step,
            runs: self.run,
            store,
        }
    }
}
