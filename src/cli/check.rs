//! `dagscope check`.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::Outcome;
use super::input::Input;
use crate::export::describe::StepRecord;
use crate::export::diagnosis::Diagnosis;
use crate::trace::{Churn, EndReason, Frame, Stuck};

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
    rules: &'a [String],
    inferred_rules: &'a [String],
    at: Option<StepRecord>,
    message: &'a str,
    output: &'a str,
    diagnosis: String,
    turn: Option<Range<usize>>,
    stuck: Option<&'a Stuck>,
    churn: Option<&'a Churn>,
    stack: &'a [Frame],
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
    let diagnosis = Diagnosis::of(&trace, end);
    let text = if arguments.json {
        let step = end.step.map(|step| trace.step(step));
        serde_json::to_string(&Report {
            verdict,
            engine: trace.engine(),
            steps: trace.len(),
            step: end.step,
            counter: step.and_then(|step| step.counter),
            rules: &diagnosis.rules,
            inferred_rules: &diagnosis.inferred_rules,
            at: end.step.map(|step| StepRecord::of(&trace, step)),
            message: &end.message,
            output: &end.output,
            diagnosis: diagnosis.text(),
            turn: diagnosis.turn.clone(),
            stuck: end.stuck.as_deref(),
            churn: end.churn.as_deref(),
            stack: &end.stack,
        })?
    } else {
        diagnosis.text()
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(if verdict == arguments.expect.unwrap_or(Verdict::Ok) { Outcome::Done } else { Outcome::Finding })
}
