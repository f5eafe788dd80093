//! `dagscope steps`.

use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::Result;
use serde::Serialize;

use super::input::{Input, tell_end};
use super::semantics::Semantics;
use super::show::StepName;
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
    /// Only the steps that make, change, remove or pop a match: t12, %i, op:add, type:i32, rule:NAME, on:make,
    /// is:rewrite, action:split, /REGEX/
    #[arg(long, value_name = "QUERY")]
    find: Option<Query>,
    /// The inner steps of one legalization phase, or all steps with theirs
    #[arg(long, value_name = "N|all")]
    into: Option<Opened>,
    /// Exit with 1 unless so many steps are listed
    #[arg(long, value_name = "N|N..|N..M")]
    expect_count: Option<Counts>,
    #[command(flatten)]
    semantics: Semantics,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy)]
enum Opened {
    One(StepName),
    All,
}

impl FromStr for Opened {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Opened, Self::Err> {
        match text {
            "all" => Ok(Opened::All),
            _ => text.parse().map(Opened::One).map_err(|_| "expected a step number or `all`"),
        }
    }
}

#[derive(Clone)]
struct Counts {
    allowed: RangeInclusive<usize>,
    text: String,
}

impl FromStr for Counts {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Counts, Self::Err> {
        let (least, most) = text.split_once("..").unwrap_or((text, text));
        let most = if most.is_empty() { Ok(usize::MAX) } else { most.parse() };
        let allowed = least.parse().ok().zip(most.ok()).map(|(least, most)| least..=most).filter(|it| !it.is_empty());
        Ok(Counts { allowed: allowed.ok_or("expected a count such as 2, 1.. or 1..3")?, text: text.into() })
    }
}

#[derive(Serialize)]
struct ListedStep {
    #[serde(flatten)]
    step: StepRecord,
    #[serde(skip_serializing_if = "Option::is_none")]
    semantics: Option<VerdictRecord>,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let solver = arguments.semantics.solver()?;
    let trace = arguments.input.load()?;
    let scan = arguments.find.map(|query| {
        let mut scan = Scan::new(query, StepId::FIRST);
        scan.advance(&trace, trace.steps().end, None);
        scan
    });
    if scan.as_ref().is_some_and(Scan::lacks_rules) {
        tell("note: no step of this trace names its rule, so which rules ran is unknown");
    }
    let mut steps = listed(&trace, arguments.into, scan.as_ref())?;
    steps.retain(|&step| !arguments.changed || trace.step(step).changed());
    let count = steps.len();
    let checked = arguments.semantics.check(&trace, solver.as_ref()).unwrap_or_default();
    let steps = steps
        .into_iter()
        .map(|step| (step, checked.binary_search_by_key(&step, |it| it.step).ok().map(|at| &checked[at])));
    let mut out = BufWriter::new(Stdout);
    if arguments.json {
        for (step, checked) in steps {
            let line = ListedStep {
                step: StepRecord::of(&trace, step),
                semantics: checked.map(|it| VerdictRecord::of(it, solver.is_some())),
            };
            writeln!(out, "{}", serde_json::to_string(&line)?)?;
        }
    } else {
        write_table(&mut out, &trace, steps)?;
        if arguments.semantics.is_asked_for() {
            writeln!(out, "\n{}", verdict::caveat(solver.is_some()))?;
        }
    }
    out.flush()?;
    trace.end().into_iter().for_each(tell_end);
    let unmet = arguments.expect_count.filter(|counts| !counts.allowed.contains(&count));
    unmet.iter().for_each(|counts| tell(&format!("expected {} steps, and found {count}", counts.text)));
    Ok(if unmet.is_some() { Outcome::Finding } else { Outcome::Done })
}

fn listed(trace: &Trace, into: Option<Opened>, scan: Option<&Scan>) -> Result<Vec<StepId>> {
    let hits = scan.map(Scan::steps);
    Ok(match (into, hits) {
        (None, None) => trace.steps().iter().collect(),
        (None, Some(hits)) => {
            if let Some(inner) = hits.iter().find(|step| step.inner().is_some()) {
                tell(&format!("note: inner steps such as {inner} match; --into all lists them"));
            }
            hits.chunk_by(|one, other| one.outer() == other.outer()).map(|same| same[0].outer()).collect()
        }
        (Some(Opened::All), None) => {
            trace.steps().iter().flat_map(|step| std::iter::once(step).chain(trace.inner_steps(step).iter())).collect()
        }
        (Some(Opened::All), Some(hits)) => hits.to_vec(),
        (Some(Opened::One(name)), _) => {
            let step = name.resolve(trace)?;
            let inner = trace.inner_steps(step);
            if inner.is_empty() {
                tell(&format!(
                    "note: step {step} has no inner steps; only a legalization phase that changes something has"
                ));
            }
            hits.map_or_else(|| inner.iter().collect(), |hits| inner.select(hits).to_vec())
        }
    })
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
        let verdict = checked
            .filter(|it| it.verdict.counts())
            .map_or(String::new(), |checked| format!(" · {}", verdict::summary(&checked.verdict)));
        writeln!(
            out,
            "{index:>7} {counter:>7}  {phase:<16} {kind:<width$} {mark} {}{verdict}",
            attributed_headline(trace, index)
        )?;
    }
    Ok(())
}
