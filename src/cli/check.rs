//! `dagscope check`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::input::Input;
use super::{Outcome, inert};
use crate::export::describe::{StepRecord, attributed_headline, caption, headline};
use crate::trace::{End, EndReason, Trace};

#[derive(clap::Args)]
pub struct Arguments {
    /// Exit with 0 if this is the verdict, and with 1 if it is not
    #[arg(long, value_enum, value_name = "VERDICT")]
    expect: Option<Verdict>,
    /// One JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Ok,
    Loop,
    CannotSelect,
    Crash,
    Hang,
    Limit,
}

#[derive(Serialize)]
struct Report<'a> {
    verdict: Verdict,
    engine: String,
    steps: usize,
    step: Option<usize>,
    counter: Option<u64>,
    rules: Vec<&'a str>,
    at: Option<StepRecord>,
    message: &'a str,
    output: &'a str,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let trace = arguments.input.load()?;
    let end = trace.end().context("the recording has no end")?;
    let verdict = match end.reason {
        EndReason::Finished => Verdict::Ok,
        EndReason::Loop => Verdict::Loop,
        EndReason::CannotSelect => Verdict::CannotSelect,
        EndReason::Crash => Verdict::Crash,
        EndReason::Hang => Verdict::Hang,
        EndReason::Limit => Verdict::Limit,
        EndReason::Cancelled | EndReason::CutOff => {
            bail!("there is no verdict on an incomplete trace. {}", end.message)
        }
    };
    let text = if arguments.json {
        let step = end.step.map(|step| trace.step(step));
        serde_json::to_string(&Report {
            verdict,
            engine: trace.engine(),
            steps: trace.len(),
            step: end.step,
            counter: step.and_then(|step| step.counter),
            rules: rules(&trace, end),
            at: end.step.map(|step| StepRecord::of(&trace, step)),
            message: &end.message,
            output: &end.output,
        })?
    } else {
        inert(&in_words(&trace, end))
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(if verdict == arguments.expect.unwrap_or(Verdict::Ok) { Outcome::Done } else { Outcome::Finding })
}

/// Those of a loop's turn, or else that of the step in trouble; each once.
fn rules<'a>(trace: &'a Trace, end: &End) -> Vec<&'a str> {
    let steps = end.turn.clone().or(end.step.map(|step| step..step + 1)).unwrap_or_default();
    let mut seen = BTreeSet::new();
    steps.filter_map(|step| trace.step(step).effects().rule.as_deref()).filter(|&rule| seen.insert(rule)).collect()
}

fn in_words(trace: &Trace, end: &End) -> String {
    let mut lines = vec![match (end.reason, end.step) {
        (EndReason::Finished, _) => format!("ok: {} finished in {} steps", trace.engine(), trace.len()),
        (reason, None) => format!("{}: {}\n{}", reason.name(), end.message, trace.engine()),
        (reason, Some(step)) => {
            format!("{}: {}\n{}\n{}", reason.name(), end.message, caption(trace, step), headline(trace, step))
        }
    }];
    lines.extend(end.step.and_then(|step| trace.step(step).effects().note.clone()));
    if let Some(turn) = end.turn.clone() {
        lines.truncate(1);
        lines[0] =
            format!("loop: {}\n{}\nOne turn is steps {} to {}:", end.message, trace.engine(), turn.start, turn.end - 1);
        let changes = turn.filter(|&step| trace.step(step).changed());
        lines.extend(changes.map(|step| format!("  step {step}: {}", attributed_headline(trace, step))));
    }
    if !end.output.is_empty() {
        lines.push(format!("\nLLVM said:\n{}", end.output));
    }
    lines.join("\n")
}
