//! The patterns of an answer.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::lines::{LineKind, Lines};
use crate::analysis::why_not::{Answer, Selector, TriedPattern};
use crate::report::candidate::failures;
use crate::report::describe::{StepRecord, attributed_headline};
use crate::trace::{MatchOutcome, Trace, demangled};

const MAX_LISTED: usize = 8;

pub fn headline(trace: &Trace, answer: &Answer) -> String {
    let node = answer.step.and_then(|step| trace.subject(step)).map(|it| it.title()).unwrap_or_default();
    let chosen = answer.patterns.iter().find(|it| it.candidate.outcome == MatchOutcome::Chosen);
    match (&answer.want, answer.patterns.first(), answer.selector) {
        (Some(_), Some(first), _) if first.candidate.outcome == MatchOutcome::Chosen => {
            format!("{} is selected, at step {}.", first.candidate.name, first.step)
        }
        (Some(_), Some(first), _) => {
            format!("{} is not selected for {}: {}.", first.candidate.name, place(trace, first), reason(trace, first))
        }
        (Some(want), None, _) => {
            let among = if answer.step.is_some() {
                format!("the step works on {node}")
            } else {
                "no such node comes to selection or has a pattern's shape before".into()
            };
            format!("The patterns for {want} start with {}, and {among}.", answer.absent_opcodes.join(", "))
        }
        (None, _, Some(Selector::Matcher)) => {
            let failed = answer.patterns.iter().filter(|it| it.candidate.outcome == MatchOutcome::Failed).count();
            match chosen {
                Some(chosen) => format!(
                    "The matcher chose {} for {node}. Patterns that it tried first: {failed}.",
                    chosen.candidate.name
                ),
                None => format!("No pattern matches {node}. Patterns that the matcher tried: {failed}."),
            }
        }
        (None, _, Some(Selector::Target)) => {
            format!("The target's own Select took {node}, so the matcher never saw it.")
        }
        (None, _, Some(Selector::Generic)) => format!("LLVM selects {node} without patterns."),
        (None, _, None) => format!("A legalizer tries no patterns or folds on {node}."),
    }
}

fn place(trace: &Trace, tried: &TriedPattern) -> String {
    let (root, dag) = (tried.candidate.nodes[0], trace.state_before(tried.step).dag);
    let function = demangled(&trace.place(tried.step).function.function.name).to_string();
    format!("{root} ({}) in {function}", dag.get(root).map_or("a new node", |it| it.opcode.as_str()))
}

fn reason(trace: &Trace, tried: &TriedPattern) -> String {
    let TriedPattern { candidate, selector, chosen, fitted_until, .. } = tried;
    let until = fitted_until.map(|step| {
        let verb =
            if trace.step(step).kind.is_selection() { "took the node into another instruction" } else { "rewrote it" };
        format!("until step {step} {verb} ({})", attributed_headline(trace, step))
    });
    let failed = failures(candidate);
    match (candidate.outcome, selector, until) {
        (MatchOutcome::Chosen, ..) => "it matched".into(),
        (MatchOutcome::Unknown, ..) => "unknown: no check is known to fail, and LLVM could not answer one".into(),
        (MatchOutcome::Failed, None, Some(until)) => format!("{failed}. The shape lasted {until}"),
        (MatchOutcome::Failed, _, Some(until)) => format!("{failed}. The shape fitted {until}"),
        (MatchOutcome::Failed, Some(Selector::Target), _) => {
            format!("{failed}. Also, the target's own Select took the node first")
        }
        (MatchOutcome::Failed, ..) => failed,
        (MatchOutcome::Fits, _, Some(until)) => format!("the shape fitted {until}"),
        (MatchOutcome::Fits, Some(Selector::Matcher), _) => {
            format!(
                "it would have matched, but the pattern for {} comes earlier and won",
                chosen.as_deref().unwrap_or("another instruction")
            )
        }
        (MatchOutcome::Fits, ..) => "it would have matched, but the target's own Select took the node first".into(),
    }
}

pub fn add_lines(trace: &Trace, answer: &Answer, is_whole: bool, lines: &mut Lines) {
    let (mut seen, mut listed): (_, Vec<&TriedPattern>) = (FxHashSet::default(), answer.patterns.iter().collect());
    if is_whole {
        listed.sort_by_key(|it| (it.step, it.candidate.index));
    } else {
        // TableGen makes a pattern for each order of a commutative node's operands.
        listed.retain(|it| {
            it.candidate.outcome == MatchOutcome::Chosen
                || seen.len() < MAX_LISTED && seen.insert((it.step, &it.candidate.name))
        });
    }
    if !listed.is_empty() {
        lines.section(if is_whole {
            "Patterns, in the order of the matcher's table:"
        } else {
            "Patterns, the nearest miss first:"
        });
    }
    for tried in &listed {
        let candidate = &tried.candidate;
        let output = if candidate.instructions.len() > 1 {
            format!(" → {}", candidate.instructions.join(", "))
        } else {
            String::new()
        };
        let source = candidate.place.as_ref().map(|it| format!("  {it}")).unwrap_or_default();
        let elsewhere = if Some(tried.step) == answer.step {
            String::new()
        } else {
            format!("at step {}, on {}: ", tried.step, place(trace, tried))
        };
        for (kind, text) in [
            (LineKind::Name, format!("  {}  {}{output}{source}", candidate.name, candidate.pattern)),
            (LineKind::Plain, format!("      {elsewhere}{}", reason(trace, tried))),
        ] {
            let line = lines.add(kind, text);
            (line.step, line.nodes) = (Some(tried.step), candidate.nodes.clone());
            line.failed = candidate.failures.iter().find_map(|it| it.node).map(|it| it.node);
        }
    }
    if listed.len() < answer.patterns.len() {
        lines.add(LineKind::Aside, format!("  and {} more, which --all lists", answer.patterns.len() - listed.len()));
    }
}

pub fn records(trace: &Trace, answer: &Answer) -> Vec<Value> {
    let record = |tried: &TriedPattern| {
        let mut record = json!(tried.candidate);
        let more = [
            ("matched", json!(tried.candidate.outcome == MatchOutcome::Chosen)),
            ("reason", json!(reason(trace, tried))),
            ("step", json!(tried.step)),
            ("inner", json!(tried.step.inner())),
            ("function", json!(trace.place(tried.step).function.function.name)),
            ("selector", json!(tried.selector)),
            ("chosen", json!(tried.chosen)),
            ("fitted_until", json!(tried.fitted_until.map(|step| StepRecord::of(trace, step)))),
        ];
        more.into_iter().for_each(|(name, value)| record[name] = value);
        record
    };
    answer.patterns.iter().map(record).collect()
}
