//! What a bisection found, for a bug report.

use anyhow::Result;
use serde_json::{Value, json};

use super::describe::{StepRecord, attributed_headline};
use super::dump;
use crate::analysis::bisection::{Bisection, Verdict};
use crate::text::printable;
use crate::trace::StepId;
use crate::view::View;

const MAX_LISTED_SUSPECTS: usize = 12;

pub fn text(found: &Bisection) -> Result<String> {
    let mut lines = match (found.counter(), found.steps().first()) {
        (Some(counter), Some(&step)) => one_combine(found, counter, step)?,
        _ => range(found),
    };
    lines.push(match &found.good_command {
        Some(command) => format!("Last good: {}", printable(command)),
        None => "No candidate was good, so the fault may lie outside the combiner.".to_owned(),
    });
    lines.push(format!("First bad: {}", printable(&found.bad_command)));
    Ok(lines.join("\n") + "\n")
}

fn one_combine(found: &Bisection, counter: u64, step: StepId) -> Result<Vec<String>> {
    let record = found.trace.step(step);
    let rule = record.effects().marked_rule().map(|rule| format!(", in {}", printable(&rule))).unwrap_or_default();
    let mut lines = vec![format!("The first bad combine is counter {counter}{rule}.")];
    if record.counter != Some(counter) {
        lines.push("That is a call of `combine` from within this step's fold.".to_owned());
    } else if !record.changed() {
        lines.push("It leaves the graph as it is, but can change the order of later work.".to_owned());
    }
    lines.extend(dump::write(&found.trace, &View::of_step(step), None)?.lines().map(String::from));
    Ok(lines)
}

fn range(found: &Bisection) -> Vec<String> {
    let (suspects, steps, trace) = (&found.suspects, found.steps(), &found.trace);
    let (first, last) = (suspects.start, suspects.end - 1);
    let claim = if found.good_command.is_some() { "The first bad combine" } else { "If a combine is bad, the first" };
    let mut lines = vec![format!("{claim} is one of counters {first} to {last} of {}.", trace.engine())];
    let mut skips = found.trials.iter().filter(|trial| trial.verdict == Verdict::Skipped);
    let skip = skips.rfind(|trial| suspects.contains(&trial.allowed));
    lines.extend(skip.map(|trial| format!("Candidates among them were skipped: {}.", printable(&trial.reason))));
    for &step in steps.iter().take(MAX_LISTED_SUSPECTS) {
        let counter = trace.step(step).counter.map(|counter| format!(", counter {counter}")).unwrap_or_default();
        lines.push(format!("  step {step}{counter}: {}", attributed_headline(trace, step)));
    }
    if steps.len() > MAX_LISTED_SUSPECTS {
        lines.push(format!("  and {} more that change the graph", steps.len() - MAX_LISTED_SUSPECTS));
    }
    lines
}

pub fn json(found: &Bisection) -> Result<Value> {
    let steps = found.steps();
    let step = found.counter().and(steps.first().copied());
    Ok(json!({
        "engine": found.trace.engine(),
        "counter": found.counter(),
        "step": step,
        "rule": step.and_then(|step| found.trace.step(step).effects().rule.as_deref()),
        "rule_inferred": step.is_some_and(|step| found.trace.step(step).effects().rule_inferred),
        "range": [found.suspects.start, found.suspects.end - 1],
        "suspects": steps.iter().map(|&step| StepRecord::of(&found.trace, step)).collect::<Vec<_>>(),
        "good_command": found.good_command,
        "bad_command": found.bad_command,
        "trials": found.trials,
        "text": text(found)?,
    }))
}
