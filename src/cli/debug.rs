//! `dagscope debug`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::input::{Input, interruptibly};
use super::show::StepName;
use super::{Outcome, tell};
use crate::report::describe::{attributed_headline, caption};
use crate::tools::debugger::{Debugger, StopPoint};

#[derive(clap::Args)]
pub struct Arguments {
    /// A combiner pop, an inner step of a legalizer, or a selection
    #[arg(long, value_name = "N|N.k|last")]
    step: StepName,
    /// A program with `lldb` in its name is driven as lldb, and any other as gdb
    #[arg(long, value_name = "gdb|lldb|PATH", default_value = "gdb", env = "DAGSCOPE_DEBUGGER")]
    debugger: PathBuf,
    /// A debugger command to run at the stop; may be repeated
    #[arg(long = "ex", value_name = "COMMAND")]
    commands: Vec<String>,
    /// Quit after those commands
    #[arg(long)]
    batch: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { step, debugger, commands, batch, input } = arguments;
    ensure!(batch || input.path.as_os_str() != "-", "the debugger needs standard input; give a file, or --batch");
    let mut debugger = Debugger::find(&debugger)?;
    (debugger.commands, debugger.is_batch) = (commands, batch);
    let step = match step {
        StepName::Number(step) => Some(step),
        StepName::Last => None,
    };
    let request = input.request();
    let stop = interruptibly(|cancel| StopPoint::find(&request, step, cancel, &mut tell))?;
    tell(&caption(&stop.trace, stop.step));
    tell(&format!("stopping just before: {}", attributed_headline(&stop.trace, stop.step)));
    std::process::exit(debugger.run(&stop)?.code().unwrap_or(Outcome::Unusable as i32))
}
