//! `dagscope screenshot`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;

use super::{Outcome, tell, window};
use crate::files;
#[cfg(feature = "gui")]
use crate::gui::{self, Script, ScriptOutcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// Actions and assertions to play first
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// The PNG file to write
    #[arg(short, long, value_name = "FILE.png")]
    output: PathBuf,
    #[command(flatten)]
    window: window::Arguments,
}

#[cfg(not(feature = "gui"))]
pub fn run(_: Arguments) -> Result<Outcome> {
    anyhow::bail!(
        "`screenshot` needs the window, and this dagscope was built without it. {} \
         `dagscope show -o FILE.png` draws a step without the window.",
        window::HOW_TO_GET_IT
    )
}

#[cfg(feature = "gui")]
pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { script, output, window } = arguments;
    for input in window.path.iter().chain(&script) {
        files::refuse_overwriting(&output, input)?;
    }
    let read = |path: &Path| read_script(path).with_context(|| format!("cannot read the script {}", path.display()));
    let script = script.as_deref().map(read).transpose()?.unwrap_or_default();
    match gui::screenshot(window.launch(), &script)? {
        ScriptOutcome::Passed(picture) => files::write(&output, &picture).map(|()| Outcome::Done),
        ScriptOutcome::Failed(message) => {
            tell(&message);
            Ok(Outcome::Finding)
        }
    }
}

#[cfg(feature = "gui")]
fn read_script(path: &Path) -> Result<Script> {
    Script::parse(&std::io::read_to_string(DecodeReaderBytes::new(std::fs::File::open(path)?))?)
}
