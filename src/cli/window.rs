//! `dagscope [INPUT]`: the window.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::input::Options;
use crate::gui;
use crate::session::Launch;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// LLVM IR, a trace, or - for standard input [default: the start page]
    #[arg(value_name = "INPUT")]
    pub path: Option<PathBuf>,
    /// The step to open at
    #[arg(long, value_name = "N", requires = "path")]
    step: Option<usize>,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    gui::open(arguments.launch())?;
    Ok(Outcome::Done)
}

impl Arguments {
    pub fn launch(self) -> Launch {
        let has_input = self.path.is_some();
        Launch { request: self.options.request(self.path.unwrap_or_default()), has_input, step: self.step }
    }
}
