//! What a bisection found, for a bug report.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::describe::{StepRecord, attributed_headline};
use super::verdict::summary;
use super::{dump, suspects};
use crate::analysis::bisection::{Bisection, Verdict};
use crate::analysis::run::Difference;
use crate::analysis::semantics;
use crate::text::printable;
use crate::trace::StepId;
use crate::view::View;

const MAX_LISTED_SUSPECTS: usize = 12;

pub fn text(found: &Bisection) -> Result<String> {
    let mut lines = Vec::new();
    if let Some(difference) = &found.difference {
        lines.extend([difference.headline() + "."].into_iter().chain(difference.lines()).chain([String::new()]));
    }
    lines.extend(match found.counter().zip(found.step()) {
        Some((counter, step)) => one_combine(found, counter, step)?,
        None if found.counters.is_empty() => vec![format!(
            "It is wrong with no combine too, so the fault lies outside the combiner of {}.",
            found.trace.engine()
        )],
        None => range(found),
    });
    if judgement(found) != Some(Judgement::Wrong) {
        let has_finding = found.suspects.first().is_some_and(|it| it.evidence.is_finding());
        lines.extend(found.difference.as_ref().and_then(|it| it.origin_text(has_finding)));
        lines.extend(suspects::lines(&found.trace, &found.suspects));
    }
    lines.push(match &found.good_command {
        Some(command) => format!("Last good: {}", printable(command)),
        None if found.counters.is_empty() => return Ok(lines.join("\n") + "\n"),
        None => "No candidate was good, so the fault may lie outside the combiner.".to_owned(),
    });
    lines.push(format!("First bad: {}", printable(&found.bad_command)));
    Ok(lines.join("\n") + "\n")
}

/// On the step that was found.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Judgement {
    Wrong,
    Right,
    Unknown,
}

fn judgement(found: &Bisection) -> Option<Judgement> {
    found.step().map(|_| match &found.verdict {
        Some(semantics::Verdict::Differs(_)) => Judgement::Wrong,
        Some(verdict @ semantics::Verdict::NotChecked(_)) if verdict.counts() => Judgement::Unknown,
        _ => Judgement::Right,
    })
}

fn one_combine(found: &Bisection, counter: u64, step: StepId) -> Result<Vec<String>> {
    let record = found.trace.step(step);
    let rule = record.effects().marked_rule().map(|rule| format!(", in {}", printable(&rule))).unwrap_or_default();
    let verdict = found.verdict.as_ref().filter(|it| it.counts()).map_or("it rewrites nothing".to_owned(), summary);
    let mut lines = match judgement(found) {
        Some(Judgement::Wrong) => {
            vec![format!("The first bad combine is counter {counter}{rule}."), format!("That step {verdict}.")]
        }
        judgement => vec![
            format!("The test first fails with counter {counter}{rule}."),
            match judgement {
                Some(Judgement::Right) => format!("That step is right ({verdict}), so it only exposes the fault."),
                _ => format!("That step is {verdict}. It is at fault, or only exposes the fault."),
            },
        ],
    };
    if record.counter != Some(counter) {
        lines.push("That is a call of `combine` from within this step's fold.".to_owned());
    } else if !record.changed() {
        lines.push("It leaves the graph as it is, but can change the order of later work.".to_owned());
    }
    lines.extend(dump::write(&found.trace, &View::of_step(step), None)?.lines().map(String::from));
    Ok(lines)
}

fn range(found: &Bisection) -> Vec<String> {
    let (suspects, steps, trace) = (&found.counters, found.steps(), &found.trace);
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
    let step = found.step();
    let steps = if step.is_some() || found.counters.is_empty() {
        found.suspects.iter().map(|it| it.step).collect()
    } else {
        found.steps()
    };
    Ok(json!({
        "engine": found.trace.engine(),
        "counter": found.counter(),
        "step": step,
        "rule": step.and_then(|step| found.trace.step(step).effects().rule.as_deref()),
        "rule_inferred": step.is_some_and(|step| found.trace.step(step).effects().rule_inferred),
        "range": found.counters.clone().last().map(|last| [found.counters.start, last]),
        "judgement": judgement(found),
        "counterexample": found.difference.as_ref().map(Difference::record),
        "suspects": steps.iter().map(|&step| StepRecord::of(&found.trace, step)).collect::<Vec<_>>(),
        "good_command": found.good_command,
        "bad_command": found.bad_command,
        "trials": found.trials,
        "text": text(found)?,
    }))
}
