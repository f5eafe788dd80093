//! `dagscope profile`.

use anyhow::Result;

use super::input::{Input, load, tell_end};
use super::{Outcome, print};
use crate::analysis::profile::{Grouping, Profile};
use crate::record::Request;
use crate::report::profile::text;

const ROWS: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// What a row stands for
    #[arg(long, value_enum, default_value_t)]
    by: Grouping,
    /// Every row, and not only the first 20
    #[arg(long)]
    all: bool,
    /// One JSON object, with every row
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let trace = load(&Request { times: true, ..arguments.input.request() })?;
    trace.end().into_iter().for_each(tell_end);
    let profile = Profile::of(&trace, arguments.by);
    trace.require_intact()?;
    let max_rows = if arguments.all { usize::MAX } else { ROWS };
    let text = if arguments.json { serde_json::to_string(&profile)? } else { text(&profile, max_rows) };
    print(&(text + "\n"))?;
    Ok(Outcome::Done)
}
