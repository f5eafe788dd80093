//! `dagscope steps`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use serde::Serialize;

use super::check::check_with_progress;
use super::input::{Input, tell_end};
use super::{Outcome, Stdout, tell};
use crate::analysis::search::{Query, Scan};
use crate::analysis::semantics::CheckedStep;
use crate::report::describe::{StepRecord, attributed_headline, block_name};
use crate::report::verdict::{self, VerdictRecord};
use crate::text::printable;
use crate::trace::{StepId, Trace};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the steps that change the graph
    #[arg(long)]
    changed: bool,
    /// Only the steps that make, change, remove or pop a match: t12, %i, op:add, type:i32, rule:NAME, on:make, /REGEX/
    #[arg(long, value_name = "QUERY")]
    find: Option<Query>,
    /// Say of each changing step whether it keeps the meaning of the graph
    #[arg(long)]
    semantics: bool,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct ListedStep {
    #[serde(flatten)]
    step: StepRecord,
    #[serde(skip_serializing_if = "Option::is_none")]
    semantics: Option<VerdictRecord>,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let trace = arguments.input.load()?;
    let scan = arguments.find.map(|query| {
        let mut scan = Scan::new(query, StepId::FIRST);
        scan.advance(&trace, trace.steps().end, None);
        scan
    });
    if scan.as_ref().is_some_and(Scan::lacks_rules) {
        tell("note: no step of this trace names its rule, so which rules ran is unknown");
    }
    let found = trace.steps().iter().filter(|&step| scan.as_ref().is_none_or(|scan| scan.hit_at(step).is_some()));
    let steps = found.filter(|&step| !arguments.changed || trace.step(step).changed());
    let checked = if arguments.semantics { check_with_progress(&trace) } else { Vec::new() };
    let steps = steps.map(|step| (step, checked.binary_search_by_key(&step, |it| it.step).ok().map(|at| &checked[at])));
    let mut out = BufWriter::new(Stdout);
    if arguments.json {
        for (step, checked) in steps {
            let line = ListedStep { step: StepRecord::of(&trace, step), semantics: checked.map(VerdictRecord::of) };
            writeln!(out, "{}", serde_json::to_string(&line)?)?;
        }
    } else {
        write_table(&mut out, &trace, steps)?;
        if arguments.semantics {
            writeln!(out, "\n{}", verdict::NO_PROOF)?;
        }
    }
    out.flush()?;
    trace.end().into_iter().for_each(tell_end);
    Ok(Outcome::Done)
}

fn write_table<'a>(
    out: &mut impl Write,
    trace: &Trace,
    steps: impl Iterator<Item = (StepId, Option<&'a CheckedStep>)>,
) -> io::Result<()> {
    writeln!(out, "{}", printable(&trace.engine()))?;
    let (mut listed_block, width) = (None, if trace.is_ir() { 13 } else { 11 });
    for (index, checked) in steps {
        let (step, place) = (trace.step(index), trace.place(index));
        if listed_block.replace(place.phase.block) != Some(place.phase.block) {
            let function = place.function.function.display_name();
            let block = if trace.is_ir() { String::new() } else { format!(" · {}", block_name(&place.block.block)) };
            writeln!(out, "\n{}", printable(&(function + &block)))?;
            writeln!(out, "{:>7} {:>7}  {:<16} kind", "step", "counter", "phase")?;
        }
        let counter = step.counter.map_or(String::new(), |counter| counter.to_string());
        let phase =
            printable(if trace.loop_at(index).is_some() { place.phase.title() } else { place.phase.phase.name() });
        let kind = step.kind.name();
        let mark = if step.changed() { '*' } else { ' ' };
        let verdict = checked.map_or(String::new(), |checked| format!(" · {}", verdict::summary(&checked.verdict)));
        writeln!(
            out,
            "{index:>7} {counter:>7}  {phase:<16} {kind:<width$} {mark} {}{verdict}",
            attributed_headline(trace, index)
        )?;
    }
    Ok(())
}
