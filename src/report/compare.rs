//! A comparison in words, for the command line and the window alike.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::describe::{StepRecord, attributed_headline, block_name};
use super::dump;
use super::subtarget::overridden_flags;
use crate::analysis::compare::{Comparison, Divergence, Referents, lowest_differences};
use crate::graph::syntax;
use crate::text::printable;
use crate::trace::{EndReason, Engine, Phase, StepId, Trace};
use crate::view::View;

pub const RUNS: [&str; 2] = ["A", "B"];
/// A longer diff, such as a whole legalization's, hides the point, so the graphs' differences take its place.
const MAX_DIFF_LINES: usize = 24;
/// The blocks of so many are in memory at once.
const DIVERGENCES_PER_READING: usize = 256;
const MAX_LISTED: usize = 8;
const MAX_NAME_CHARS: usize = 80;
const COLUMN_WIDTH: usize = 64;

/// What was compared, the verdict, the first divergence in two columns, and the assembly's diff.
pub fn report(traces: [&Trace; 2], comparison: &Comparison, with_directives: bool) -> String {
    let mut lines: Vec<String> = (0..2).map(|side| title(traces, side)).collect();
    lines.extend(summary(traces, comparison, with_directives));
    if let Some((first, others)) = comparison.divergences.split_first() {
        lines.extend([String::new(), place(traces, first)]);
        lines.extend(columns(sides(traces, first)));
        lines.extend((!others.is_empty()).then(|| "\nThey also diverge".to_owned()));
        lines.extend(shortened(others.iter().map(|other| format!("  {}", position(traces, other)))));
    }
    if let diff @ [_, ..] = comparison.assembly_lines(with_directives) {
        lines.push("\n--- A\n+++ B".to_owned());
        lines.extend(diff.iter().cloned());
    }
    lines.join("\n")
}

pub fn json(traces: [&Trace; 2], comparison: &Comparison) -> Value {
    let run = |side: usize| {
        let trace = traces[side];
        json!({
            "engine": trace.engine(),
            "build": trace.header().and_then(|header| header.engine.build.as_ref()),
            "input": trace.header().map(|header| &header.input.name),
            "end": trace.end().map(|end| end.reason.name()),
            "steps": trace.len(), "warnings": overridden_flags(trace),
            "only": unmatched(trace, &comparison.unmatched[side]),
        })
    };
    let divergence = |traces: &[Cow<'_, Trace>; 2], divergence: &Divergence| {
        let at = |side: usize| {
            (divergence.lacking != Some(side)).then(|| StepRecord::of(&traces[side], divergence.steps[side]))
        };
        json!({ "phase": divergence.phase.name(), "a": at(0), "b": at(1), "rejoins": divergence.rejoins })
    };
    let divergences = comparison.divergences.chunks(DIVERGENCES_PER_READING).flat_map(|chunk| {
        let unloaded = traces.map(Trace::unloaded);
        chunk.iter().map(move |it| divergence(&unloaded, it))
    });
    json!({ "same": !comparison.differs(),
        "a": run(0),
        "b": run(1),
        "blocks": comparison.blocks,
        "reordered": comparison.reordered,
        "divergences": divergences.collect::<Vec<_>>(),
        "assembly": comparison.assembly.as_ref().map(|diff| &diff.whole), "instructions": comparison.assembly.as_ref().map(|diff| &diff.essential),
    })
}

/// `B: LLVM 22.1.8 (skip 16) · f.ll -O1`.
pub fn title(traces: [&Trace; 2], side: usize) -> String {
    let input = traces[side].header().map(|header| format!("{} {}", header.input.name, header.flags.join(" ")));
    let [one, other] = [side, 1 - side].map(|side| traces[side].header().map(|header| &header.engine));
    let is_rebuild = |(one, other): &(&Engine, &Engine)| {
        one.version == other.version && other.build.is_some() && one.build != other.build
    };
    let build = one.zip(other).filter(is_rebuild).and_then(|(one, _)| one.build_name());
    let build = build.map(|name| format!(" ({name})")).unwrap_or_default();
    let title = format!("{}: {}{build} · {}", RUNS[side], traces[side].engine(), input.unwrap_or_default().trim_end());
    printable(&title).into_owned()
}

pub fn summary(traces: [&Trace; 2], comparison: &Comparison, with_directives: bool) -> Vec<String> {
    let (unit, result) = if traces[0].is_ir() { ("function", "resulting IR") } else { ("block", "assembly") };
    let blocks = format!("{} {unit}{}", comparison.blocks, if comparison.blocks == 1 { "" } else { "s" });
    let mut lines = vec![match comparison.divergences.len() {
        0 if comparison.blocks == 0 => format!("The runs have no {unit} in common."),
        0 if comparison.by_graphs => format!("The runs end each phase in the same graph in {blocks}."),
        0 => format!("The runs make the same rewrites in {blocks}."),
        1 if comparison.blocks == 1 => format!("The runs diverge in their one common {unit}."),
        count => format!("The runs diverge in {count} of {blocks}."),
    }];
    if comparison.reordered > 0 {
        lines.push(format!("Phases that reach the same graph in another order: {}.", comparison.reordered));
    }
    if comparison.by_graphs {
        lines
            .push("A log's steps are inferred, so only the graphs after the phases before selection count.".to_owned());
    } else if comparison.before_selection {
        lines.push("Selection is not compared between LLVM and the built-in engine.".to_owned());
    }
    if Referents::between(traces) == Referents::Ignored {
        lines.push("Branch targets are not compared, since a log gives their addresses.".to_owned());
    }
    for (side, trace) in traces.into_iter().enumerate() {
        let (run, only) = (RUNS[side], unmatched(trace, &comparison.unmatched[side]));
        lines.extend((!only.is_empty()).then(|| format!("Only in {run}: {}.", shortened(only.into_iter()).join(", "))));
        let failure = trace.end().filter(|end| end.reason != EndReason::Finished);
        lines.extend(failure.map(|end| format!("{run} ends as {}: {}", end.reason.name(), end.message)));
        lines.extend(unused_what_ifs(trace).into_iter().map(|unused| format!("No recorded step of {run} {unused}.")));
    }
    lines.push(match &comparison.assembly {
        None => format!("The {result} is not compared, since a run has none."),
        Some(diff) if diff.whole.is_empty() => format!("The {result} is the same."),
        Some(diff) if diff.essential.is_empty() => {
            "The assembly differs only in directives, comments or unused labels.".to_owned()
        }
        Some(_) => {
            let diff = comparison.assembly_lines(with_directives);
            let [removed, added] = ['-', '+'].map(|sign| diff.iter().filter(|line| line.starts_with(sign)).count());
            format!("The {result} differs: -{removed} +{added} lines.")
        }
    });
    for (run, trace) in RUNS.into_iter().zip(traces) {
        lines.extend(overridden_flags(trace).into_iter().map(|warning| format!("In {run}, {warning}.")));
    }
    lines.iter().map(|line| printable(line).into_owned()).collect()
}

/// So that a mistaken what-if does not pass for one that made no difference.
fn unused_what_ifs(trace: &Trace) -> Vec<String> {
    let Some(what_if) = trace.header().map(|header| &header.what_if).filter(|it| !it.is_empty()) else {
        return Vec::new();
    };
    let (mut hooks, mut skips) = (what_if.overrides.clone(), what_if.skips.clone());
    for blocks in trace.pieces() {
        let trace = trace.unloaded();
        for step in trace.steps_of(&blocks).iter().map(|step| trace.step(step)) {
            step.effects().isel().hooks.iter().for_each(|query| _ = hooks.remove(query.hook.as_str()));
            step.counter
                .iter()
                .chain(&step.effects().isel().nested_counters)
                .for_each(|counter| _ = skips.remove(counter));
        }
    }
    let hooks = hooks.into_keys().map(|hook| format!("asks {hook}"));
    hooks.chain(skips.into_iter().map(|counter| format!("has counter {counter}"))).collect()
}

fn unmatched(trace: &Trace, places: &[(usize, Option<usize>)]) -> Vec<String> {
    let name = |&(function, block): &(usize, Option<usize>)| {
        let block = block.map(|block| format!(" · {}", block_name(&trace.blocks()[block].block)));
        trace.functions()[function].function.display_name() + &block.unwrap_or_default()
    };
    places.iter().map(name).collect()
}

pub fn place(traces: [&Trace; 2], divergence: &Divergence) -> String {
    format!("They diverge {}", position(traces, divergence))
}

fn position(traces: [&Trace; 2], Divergence { steps: [left, right], phase, rejoins, .. }: &Divergence) -> String {
    let place = traces[0].place(*left);
    let function = crate::text::shortened(&place.function.function.display_name(), MAX_NAME_CHARS);
    let block = block_name(&place.block.block);
    if traces[0].is_ir() {
        let outcome = if *rejoins { "; the function ends the same" } else { "" };
        return printable(&format!("at steps {left} and {right}, in {function} · {}{outcome}", place.phase.title()))
            .into_owned();
    }
    let outcome = if *rejoins { "; the block ends the same" } else { "" };
    printable(&format!("at steps {left} and {right}, in {function} · {block} · {}{outcome}", phase.title()))
        .into_owned()
}

/// What each run did there.
pub fn sides(traces: [&Trace; 2], divergence: &Divergence) -> [Vec<String>; 2] {
    let mut sides = [0, 1].map(|side| step_lines(traces[side], side, divergence.steps[side]));
    if sides.iter().any(|lines| lines.len() > MAX_DIFF_LINES) || matches!(divergence.phase, Phase::Build | Phase::Input)
    {
        let graphs = [0, 1].map(|side| traces[side].state_after(divergence.steps[side]).dag);
        for (side, nodes) in lowest_differences(graphs.each_ref(), Referents::between(traces)).into_iter().enumerate() {
            let (dag, lines) = (&graphs[side], &mut sides[side]);
            if !nodes.is_empty() {
                lines.truncate(2);
                lines.push(format!("; the first nodes that {} lacks:", RUNS[1 - side]));
                let nodes = nodes.iter().filter_map(|&id| dag.get(id));
                lines.extend(shortened(nodes.map(|node| format!("! {}", printable(&syntax::line(dag, node))))));
            } else if lines.len() > MAX_DIFF_LINES {
                lines.truncate(2);
            }
        }
    }
    if let Some(side) = divergence.lacking {
        let (run, phase) = (RUNS[side], divergence.phase.title());
        sides[side] = vec![
            format!("{run} has no such step in {phase}"),
            format!("; it is shown at step {}", divergence.steps[side]),
        ];
    }
    sides
}

/// Two lines of heading, then the step's diff and questions.
pub fn step_lines(trace: &Trace, side: usize, step: StepId) -> Vec<String> {
    let counter = trace.step(step).counter.map(|counter| format!(" · counter {counter}")).unwrap_or_default();
    let heading = format!("{}: step {step} · {}{counter}", RUNS[side], trace.place(step).phase.title());
    let body = dump::body(trace, &View::of_step(step), None).unwrap_or_default();
    [heading, attributed_headline(trace, step)].into_iter().chain(body).collect()
}

fn shortened(mut items: impl Iterator<Item = String>) -> Vec<String> {
    let mut listed: Vec<String> = items.by_ref().take(MAX_LISTED).collect();
    listed.extend(Some(items.count()).filter(|&more| more > 0).map(|more| format!("  and {more} more")));
    listed
}

fn columns(sides: [Vec<String>; 2]) -> Vec<String> {
    let [left, right] =
        sides.map(|lines| lines.iter().flat_map(|line| crate::text::wrap(line, COLUMN_WIDTH)).collect::<Vec<_>>());
    let width = left.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let row = |index: usize| {
        let [left, right] = [&left, &right].map(|lines| lines.get(index).map_or("", String::as_str));
        format!("{left:<width$} | {right}").trim_end().to_owned()
    };
    (0..left.len().max(right.len())).map(row).collect()
}
