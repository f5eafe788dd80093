//! `dagscope screenshot`.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::input::Input;

#[derive(clap::Args)]
pub struct Arguments {
    /// The step to open at
    #[arg(long, value_name = "N")]
    step: Option<usize>,
    /// Actions and assertions to play first
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// The PNG file to write
    #[arg(short, long, value_name = "FILE.png")]
    output: PathBuf,
    #[command(flatten)]
    input: Input,
}

pub fn run(_arguments: Arguments) -> Result<Outcome> {
    anyhow::bail!("the window is not written yet")
}
