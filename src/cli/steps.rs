//! `dagscope steps`.

use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::Result;
use rayon::prelude::*;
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
use crate::trace::{StepId, StepRange, Trace};

/// The lines of so many pieces are held before they are printed.
const PIECES_PER_CORE: usize = 4;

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
    let into = arguments
        .into
        .map(|into| if let Opened::One(name) = into { name.resolve(&trace).map(Some) } else { Ok(None) })
        .transpose()?;
    if let Some(step) = into.flatten().filter(|&step| trace.inner_steps(step).is_empty()) {
        tell(&format!("note: step {step} has no inner steps; only a legalization phase that changes something has"));
    }
    let checked = arguments.semantics.check(&trace, solver.as_ref()).unwrap_or_default();
    let (query, is_changed_only, is_json, has_solver) =
        (arguments.find.as_ref(), arguments.changed, arguments.json, solver.is_some());
    let listing = Listing { query, into, is_changed_only, is_json, checked: &checked, has_solver };
    let mut pieces = trace.pieces();
    pieces.retain(|blocks| into.flatten().is_none_or(|step| trace.steps_of(blocks).contains(step)));
    let (mut out, mut count, mut lacks_rules, mut inner_hit) =
        (BufWriter::new(Stdout), 0, query.is_some_and(Query::names_a_rule), None);
    if !is_json {
        writeln!(out, "{}", printable(&trace.engine()))?;
    }
    for batch in pieces.chunks(PIECES_PER_CORE * rayon::current_num_threads()) {
        let listed: Vec<Listed> = batch
            .par_iter()
            .map(|blocks| listing.of(&trace.unloaded(), trace.steps_of(blocks)))
            .collect::<Result<_>>()?;
        trace.require_intact()?;
        for piece in listed {
            out.write_all(&piece.text)?;
            (count, lacks_rules, inner_hit) =
                (count + piece.count, lacks_rules && piece.lacks_rules, inner_hit.or(piece.inner_hit));
        }
    }
    if !is_json && arguments.semantics.is_asked_for() {
        writeln!(out, "\n{}", verdict::caveat(has_solver))?;
    }
    out.flush()?;
    if lacks_rules {
        tell("note: no step of this trace names its rule, so which rules ran is unknown");
    }
    if let Some(inner) = inner_hit.filter(|_| into.is_none()) {
        tell(&format!("note: inner steps such as {inner} match; --into all lists them"));
    }
    trace.end().into_iter().for_each(tell_end);
    let unmet = arguments.expect_count.filter(|counts| !counts.allowed.contains(&count));
    unmet.iter().for_each(|counts| tell(&format!("expected {} steps, and found {count}", counts.text)));
    Ok(if unmet.is_some() { Outcome::Finding } else { Outcome::Done })
}

struct Listing<'a> {
    query: Option<&'a Query>,
    /// The one step that is opened, or else all.
    into: Option<Option<StepId>>,
    is_changed_only: bool,
    is_json: bool,
    checked: &'a [CheckedStep],
    has_solver: bool,
}

/// What one piece of the trace adds to the list.
struct Listed {
    text: Vec<u8>,
    count: usize,
    lacks_rules: bool,
    inner_hit: Option<StepId>,
}

impl Listing<'_> {
    fn of(&self, trace: &Trace, range: StepRange) -> Result<Listed> {
        let scan = self.query.map(|query| {
            let mut scan = Scan::new(query.clone(), range.start);
            scan.advance(trace, range.end, None);
            scan
        });
        let hits = scan.as_ref().map(Scan::steps);
        let mut steps: Vec<StepId> = match (self.into, hits) {
            (None, None) => range.iter().collect(),
            (None, Some(hits)) => {
                hits.chunk_by(|one, other| one.outer() == other.outer()).map(|same| same[0].outer()).collect()
            }
            (Some(None), None) => {
                range.iter().flat_map(|step| std::iter::once(step).chain(trace.inner_steps(step).iter())).collect()
            }
            (Some(None), Some(hits)) => hits.to_vec(),
            (Some(Some(step)), None) => trace.inner_steps(step).iter().collect(),
            (Some(Some(step)), Some(hits)) => trace.inner_steps(step).select(hits).to_vec(),
        };
        steps.retain(|&step| !self.is_changed_only || trace.step(step).changed());
        let verdict = |step| self.checked.binary_search_by_key(&step, |it| it.step).ok().map(|at| &self.checked[at]);
        let (rows, mut text) = (steps.iter().map(|&step| (step, verdict(step))), Vec::new());
        if self.is_json {
            for (step, checked) in rows {
                let line = ListedStep {
                    step: StepRecord::of(trace, step),
                    semantics: checked.map(|it| VerdictRecord::of(it, self.has_solver)),
                };
                writeln!(text, "{}", serde_json::to_string(&line)?)?;
            }
        } else {
            write_table(&mut text, trace, rows)?;
        }
        let inner_hit = hits.and_then(|hits| hits.iter().copied().find(|step| step.inner().is_some()));
        Ok(Listed { text, count: steps.len(), lacks_rules: scan.as_ref().is_some_and(Scan::lacks_rules), inner_hit })
    }
}

fn write_table<'a>(
    out: &mut impl Write,
    trace: &Trace,
    steps: impl Iterator<Item = (StepId, Option<&'a CheckedStep>)>,
) -> io::Result<()> {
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
