//! `dagscope why`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::input::{INPUT_HELP, Options, load, tell_end};
use super::show::StepName;
use super::{Outcome, print, tell};
use crate::graph::{NodeName, SourcePlace};
use crate::report::why::Why;
use crate::report::why_instruction::{self, Answer};
use crate::trace::Trace;

#[derive(clap::Args)]
pub struct Arguments {
    /// A step of the node's block, since node numbers start again in every block
    #[arg(long, value_name = "N|N.k|last")]
    step: Option<StepName>,
    /// Print one JSON object, with nothing left out
    #[arg(long)]
    json: bool,
    #[arg(value_name = "INPUT", help = INPUT_HELP)]
    path: PathBuf,
    /// A node, a source place such as f.c:6, a line of the assembly such as asm:42, or how an instruction starts
    #[arg(value_name = "tN|%NAME|PLACE|INSTRUCTION")]
    subject: String,
    // After the node, since llc's flags must be the last positional argument.
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let trace = load(&arguments.options.request(arguments.path))?;
    trace.end().into_iter().for_each(tell_end);
    let answer = answer(&trace, arguments.step, &arguments.subject);
    let Answer { text, json } = trace.require_intact().and(answer)?;
    print(&if arguments.json { format!("{json}\n") } else { text })?;
    Ok(Outcome::Done)
}

fn answer(trace: &Trace, step: Option<StepName>, subject: &str) -> Result<Answer> {
    if let Ok(name) = subject.parse::<NodeName>() {
        let step =
            step.context("a node needs --step, since node numbers start again in every block")?.resolve(trace)?;
        let why = Why::new(trace, step, trace.find_node(step, &name)?)?;
        return Ok(Answer { text: why.text(), json: why.json() });
    }
    match SourcePlace::parse(subject).filter(|place| !place.file.contains([' ', '\t', ','])) {
        Some(SourcePlace { file, line, .. }) if file == "asm" || file.ends_with(".s") => {
            why_instruction::of_assembly_line(trace, line.checked_sub(1).context("lines count from 1")?)
        }
        Some(place) => why_instruction::of_source_place(trace, place, subject),
        None => {
            let (line, others) = why_instruction::find_instruction(trace, subject)?;
            if others > 0 {
                tell(&format!("note: {others} more instructions start so; asm:LINE names one"));
            }
            why_instruction::of_assembly_line(trace, line)
        }
    }
}
