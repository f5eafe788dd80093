//! `dagscope bisect`.

use std::time::Duration;

use anyhow::Result;

use super::checks::RunOptions;
use super::input::{Input, interruptibly, seconds};
use super::{Outcome, print, tell};
use crate::report;
use crate::tools::bisect::{TEST_SECONDS, Test, bisect};

#[derive(clap::Args)]
pub struct Arguments {
    /// A shell command, with {} for the assembly file. It exits with 0 if that is good, and 125 to skip it
    #[arg(long, value_name = "COMMAND", required_unless_present = "run", conflicts_with = "run")]
    test: Option<String>,
    #[command(flatten)]
    run: RunOptions,
    /// Skip a candidate whose test takes longer than this [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    test_timeout: Option<Duration>,
    /// One JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let timeout = arguments.test_timeout.unwrap_or(Duration::from_secs(TEST_SECONDS));
    let test = arguments.test.map_or(Test::Run(arguments.run.options()), |command| Test::Command(command, timeout));
    let request = arguments.input.request();
    let found = interruptibly(|cancel| bisect(&request, &test, cancel, &mut tell))?;
    let text =
        if arguments.json { format!("{}\n", report::bisect::json(&found)?) } else { report::bisect::text(&found)? };
    print(&text)?;
    Ok(if found.counter().is_some() { Outcome::Done } else { Outcome::Finding })
}
