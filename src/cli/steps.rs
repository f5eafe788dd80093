//! `dagscope steps`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;

use super::Outcome;
use super::input::{Input, tell_end};
use crate::analysis::search::{Query, Scan};
use crate::export::describe::{StepRecord, attributed_headline, block_name, printable};
use crate::trace::Trace;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the steps that change the graph
    #[arg(long)]
    changed: bool,
    /// Only the steps that make, change, remove or pop a match: t12, %i, op:add, type:i32, rule:NAME, on:make, /REGEX/
    #[arg(long, value_name = "QUERY")]
    find: Option<Query>,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let trace = arguments.input.load()?;
    let scan = arguments.find.map(|query| {
        let mut scan = Scan::new(query, 0);
        scan.advance(&trace, trace.len(), None);
        scan
    });
    if scan.as_ref().is_some_and(Scan::lacks_rules) {
        eprintln!("note: no step of this trace names its rule, so which rules ran is unknown");
    }
    let found = (0..trace.len()).filter(|&step| scan.as_ref().is_none_or(|scan| scan.hit_at(step).is_some()));
    let steps = found.filter(|&step| !arguments.changed || trace.step(step).changed());
    let mut out = BufWriter::new(io::stdout().lock());
    if arguments.json {
        for step in steps {
            writeln!(out, "{}", serde_json::to_string(&StepRecord::of(&trace, step))?)?;
        }
    } else {
        write_table(&mut out, &trace, steps)?;
    }
    out.flush()?;
    trace.end().into_iter().for_each(tell_end);
    Ok(Outcome::Done)
}

fn write_table(out: &mut impl Write, trace: &Trace, steps: impl Iterator<Item = usize>) -> io::Result<()> {
    writeln!(out, "{}", printable(&trace.engine()))?;
    let (mut listed_block, width) = (None, if trace.is_ir() { 13 } else { 11 });
    for index in steps {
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
        writeln!(
            out,
            "{index:>7} {counter:>7}  {phase:<16} {kind:<width$} {mark} {}",
            attributed_headline(trace, index)
        )?;
    }
    Ok(())
}
