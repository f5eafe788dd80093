//! `dagscope [INPUT]`: the window.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::input::Options;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// LLVM IR, a trace, or - for standard input [default: the start page]
    #[arg(value_name = "INPUT")]
    path: Option<PathBuf>,
    /// The step to open at
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let _request = arguments.path.map(|path| arguments.options.request(path));
    anyhow::bail!("the window is not written yet")
}
