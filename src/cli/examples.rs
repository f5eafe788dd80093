//! `dagscope examples`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use super::{Outcome, print, tell};
use crate::examples::EXAMPLES;
use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// The example to print [default: list them all]
    #[arg(hide_possible_values = true, value_parser = PossibleValuesParser::new(EXAMPLES.iter().map(|it| it.name)))]
    name: Option<String>,
    /// Write them all into this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "name")]
    into: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let named = EXAMPLES.iter().find(|example| arguments.name.as_deref() == Some(example.name));
    match (named, arguments.into) {
        (Some(example), _) => print(example.text)?,
        (None, Some(folder)) => write_all(&folder)?,
        (None, None) => {
            let lines = EXAMPLES.iter().map(|example| format!("{:<24} {}\n", example.name, example.description()));
            print(&lines.collect::<String>())?;
        }
    }
    Ok(Outcome::Done)
}

fn write_all(folder: &Path) -> Result<()> {
    for example in EXAMPLES {
        let path = folder.join(example.name);
        let is_free = !path.exists() || fs::read(&path).is_ok_and(|old| old == example.text.as_bytes());
        ensure!(is_free, "{} is not the example of that name, and would be overwritten", path.display());
    }
    fs::create_dir_all(folder).with_context(|| files::cannot_write(folder))?;
    for example in EXAMPLES {
        files::write(&folder.join(example.name), example.text.as_bytes())?;
    }
    tell(&format!("{} examples are in {}", EXAMPLES.len(), folder.display()));
    Ok(())
}
