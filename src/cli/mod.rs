//! The command line, one file a command. `docs/command-line.md` is the contract.

mod bisect;
mod check;
mod checks;
mod compare;
mod completions;
mod debug;
mod doctor;
mod examples;
mod help;
mod input;
mod output;
mod profile;
mod progress;
mod record;
mod reduce;
#[cfg(target_os = "linux")]
mod resources;
mod screenshot;
mod semantics;
mod show;
mod steps;
mod why;
mod why_not;
mod window;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use output::{Stdout, inert, print, tell};
#[cfg(target_os = "linux")]
pub use resources::{Allocator, reserve_sparingly};

pub fn main() -> ExitCode {
    ExitCode::from(run().unwrap_or_else(report) as u8)
}

fn run() -> Result<Outcome> {
    #[cfg(target_os = "linux")]
    resources::prepare()?;
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        // clap's own exit would hide a failure to write.
        Err(help) => return Ok(help.print().map(|()| Outcome::Done).map_err(output::named)?),
    };
    match arguments.command {
        None => window::run(arguments.window),
        Some(Command::Record(arguments)) => record::run(arguments),
        Some(Command::Steps(arguments)) => steps::run(arguments),
        Some(Command::Show(arguments)) => show::run(arguments),
        Some(Command::Screenshot(arguments)) => screenshot::run(arguments),
        Some(Command::Why(arguments)) => why::run(arguments),
        Some(Command::WhyNot(arguments)) => why_not::run(arguments),
        Some(Command::Check(arguments)) => check::run(arguments),
        Some(Command::Compare(arguments)) => compare::run(arguments),
        Some(Command::Bisect(arguments)) => bisect::run(arguments),
        Some(Command::Reduce(arguments)) => reduce::run(arguments),
        Some(Command::Debug(arguments)) => debug::run(arguments),
        Some(Command::Profile(arguments)) => profile::run(arguments),
        Some(Command::Doctor(arguments)) => doctor::run(arguments),
        Some(Command::Examples(arguments)) => examples::run(arguments),
        Some(Command::Completions(arguments)) => completions::run(arguments),
    }
}

/// A time-travel debugger for LLVM's SelectionDAG.
///
/// With no command, opens the window.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = help::WINDOW)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    window: window::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Run LLVM and save the trace
    #[command(after_help = help::RECORD)]
    Record(record::Arguments),
    /// List the steps
    #[command(after_help = help::STEPS)]
    Steps(steps::Arguments),
    /// Print or draw the graph after a step, or what the step changed
    #[command(after_help = help::SHOW)]
    Show(show::Arguments),
    /// Save a picture of the real window, with no display
    #[command(after_help = help::SCREENSHOT)]
    Screenshot(screenshot::Arguments),
    /// Say where a node came from, and what became of it
    #[command(after_help = help::WHY)]
    Why(why::Arguments),
    /// Say why a pattern did not match, or why a fold did not fire
    #[command(after_help = help::WHY_NOT)]
    WhyNot(why_not::Arguments),
    /// Say whether LLVM finishes, and if not, why; with --prove or --run, whether its code is wrong
    #[command(after_help = help::CHECK)]
    Check(check::Arguments),
    /// Show where two runs diverge, and how their assembly differs
    #[command(after_help = help::COMPARE)]
    Compare(compare::Arguments),
    /// Find the first combine with which a test fails
    #[command(after_help = help::BISECT)]
    Bisect(bisect::Arguments),
    /// Shrink an input with llvm-reduce, for as long as it fails in the same way
    #[command(after_help = help::REDUCE)]
    Reduce(reduce::Arguments),
    /// Stop gdb or lldb inside LLVM at a step
    #[command(after_help = help::DEBUG)]
    Debug(debug::Arguments),
    /// Count pops, changes and time by rule, opcode, phase or function
    #[command(after_help = help::PROFILE)]
    Profile(profile::Arguments),
    /// List the LLVMs on this machine, test the probe, and say which targets can run
    #[command(after_help = help::DOCTOR)]
    Doctor(doctor::Arguments),
    /// List, print or save the built-in examples
    #[command(after_help = help::EXAMPLES)]
    Examples(examples::Arguments),
    /// Print a script with which a shell completes dagscope's commands and options
    #[command(after_help = help::COMPLETIONS)]
    Completions(completions::Arguments),
}

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Done = 0,
    Finding = 1,
    Unusable = 2,
    Interrupted = 130,
}

fn report(error: anyhow::Error) -> Outcome {
    // The reader of our output has seen enough, as `head` does.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return Outcome::Done;
    }
    tell(&format!("error: {error:#}"));
    if input::was_interrupted() { Outcome::Interrupted } else { Outcome::Unusable }
}
