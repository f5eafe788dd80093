//! The folds of an answer.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::lines::{LineKind, Lines};
use crate::analysis::fold_path::{Call, CallTree, Place};
use crate::analysis::why_not::{Answer, Folds, OtherPop};
use crate::report::candidate::analysis;
use crate::report::describe::question;
use crate::trace::Trace;

const MAX_DEPTH: usize = 5;
const MAX_DIFFERENCES: usize = 4;

pub fn headline(trace: &Trace, answer: &Answer, folds: &Folds) -> String {
    let node = answer.step.and_then(|step| trace.subject(step)).map(|it| it.title()).unwrap_or_default();
    let wanted = answer.want.as_deref().map(|want| (want, furthest_call(&folds.tree, want)));
    let fired = fired(trace, answer, &folds.tree);
    match (parting_sentence(folds), wanted) {
        (_, Some((want, Some(call)))) if fired.contains(&call) => format!("{want} fires on {node}."),
        (Some(sentence), _) => format!("On {node}, {sentence}."),
        (_, Some((want, Some(call)))) => format!("On {node}, {want} {}.", gave_up(folds, &folds.tree.calls[call])),
        (_, Some((want, None))) => format!("On {node}, {want} is not seen to run. It may be inlined."),
        _ => match fired.first() {
            Some(&call) => format!("{} rewrites {node}.", folds.tree.calls[call].function),
            None => format!("No fold rewrites {node}."),
        },
    }
}

fn furthest_call(tree: &CallTree, function: &str) -> Option<usize> {
    tree.calls_of(function).max_by_key(|&it| tree.calls[it].instructions)
}

/// The call that made the step's change, and its callers.
fn fired(trace: &Trace, answer: &Answer, tree: &CallTree) -> Vec<usize> {
    let step = answer.step.map(|it| trace.step(it)).filter(|it| it.is_rewrite());
    let call = step.and_then(|it| tree.calls_of(it.effects().rule.as_deref()?).next_back());
    call.into_iter().flat_map(|it| tree.callers(it)).collect()
}

fn gave_up(folds: &Folds, call: &Call) -> String {
    format!(
        "ran and changed nothing{}",
        location(folds, call, call.last_line()).map(|it| format!("; its last line was {it}")).unwrap_or_default()
    )
}

fn location(folds: &Folds, call: &Call, line: Option<u32>) -> Option<String> {
    let key = call.file.clone().zip(line)?;
    Some(format!("{}:{}{}", key.0, key.1, folds.source.get(&key).map(|it| format!(" `{it}`")).unwrap_or_default()))
}

fn parting_sentence(folds: &Folds) -> Option<String> {
    let other = folds.other.as_ref()?;
    let parting = other.parting.as_ref()?;
    let call = &folds.tree.calls[parting.call];
    let place = location(folds, call, parting.lines[0]).map(|it| format!(" at {it}")).unwrap_or_default();
    let consequence = parting.never_ran.as_ref().map(|it| format!(", so {it} never runs")).unwrap_or_default();
    let difference = other
        .differences
        .first()
        .map(|it| format!(". Here {} is {}, and where it fires {}", it.node, it.here, it.there));
    Some(format!("{} gives up{place}{consequence}{}", call.function, difference.unwrap_or_default()))
}

pub fn add_lines(trace: &Trace, answer: &Answer, folds: &Folds, is_whole: bool, lines: &mut Lines) {
    folds.other.iter().for_each(|other| add_comparison(folds, other, lines));
    let (tree, fired) = (&folds.tree, fired(trace, answer, &folds.tree));
    let parting = folds.other.as_ref().and_then(|it| it.parting.as_ref()).map(|it| it.call);
    let marked = parting.or(answer.want.as_deref().and_then(|want| furthest_call(tree, want)));
    let is_on_the_way =
        |call: usize| fired.contains(&call) || marked.is_some_and(|it| tree.callers(it).any(|caller| caller == call));
    lines.section("The functions that ran, and what each asked:");
    let outermost = (0..tree.calls.len()).rev().filter(|&it| tree.calls[it].parent.is_none());
    let (mut pending, mut hidden): (Vec<(Place, usize)>, _) = (outermost.map(|it| (Place::Call(it), 1)).collect(), 0);
    while let Some((place, depth)) = pending.pop() {
        let (kind, text, nodes) = match &place {
            Place::Call(at) => {
                let call = &tree.calls[*at];
                let inside = call.path.iter().rev().filter(|it| !matches!(it, Place::Line(_) | Place::Address(_)));
                match is_whole || depth < MAX_DEPTH || is_on_the_way(*at) {
                    true => pending.extend(inside.map(|it| (it.clone(), depth + 1))),
                    false => hidden += inside.count(),
                }
                let place =
                    location(folds, call, call.last_line()).map(|it| format!("  last at {it}")).unwrap_or_default();
                let mark = if fired.first() == Some(at) {
                    "  ← made the change"
                } else if marked == Some(*at) {
                    "  ← gave up here"
                } else {
                    ""
                };
                (
                    if mark.is_empty() { LineKind::Plain } else { LineKind::Name },
                    format!("{}{place}{mark}", call.function),
                    vec![],
                )
            }
            Place::Hook(query) => (LineKind::Aside, question(query), vec![]),
            Place::Analysis(known) => (LineKind::Aside, analysis(known), vec![known.value.node]),
            Place::Line(_) | Place::Address(_) => continue,
        };
        let text = format!("{}{text}", "  ".repeat(depth));
        if is_whole || lines.0.last().is_none_or(|last| last.text != text) {
            lines.add(kind, text).nodes = nodes;
        }
    }
    if hidden > 0 {
        lines.add(LineKind::Aside, format!("  {hidden} deeper calls and questions are left out, which --all lists."));
    }
    if tree.is_cut_short {
        lines.add(LineKind::Aside, "  The pop went on, but only its first 400,000 instructions were stepped.");
    }
    if tree.calls.iter().all(|it| it.file.is_none()) {
        let advice = "This LLVM has no line tables, so a function that was inlined is missing here. To see those, and the \
            line at which each gave up, install its debug symbols, or build it with -DCMAKE_CXX_FLAGS=-g1.";
        lines.add(LineKind::Aside, advice);
    }
}

fn add_comparison(folds: &Folds, other: &OtherPop, lines: &mut Lines) {
    lines.section(format!("Beside step {} in {}, where the fold fires:", other.step, other.function));
    match &other.parting {
        Some(parting) => {
            let call = &folds.tree.calls[parting.call];
            lines.add(
                LineKind::Plain,
                format!("  The paths part in {}. That this is the cause is inferred.", call.function),
            );
            for (title, line) in
                ["Both ran", "This one went on to", "That one went on to"].into_iter().zip(parting.lines)
            {
                location(folds, call, line)
                    .into_iter()
                    .for_each(|it| _ = lines.add(LineKind::Plain, format!("  {title} {it}")));
            }
        }
        None => {
            _ = lines.add(
                LineKind::Plain,
                "  Where the paths part is unknown, since the fold's function is not among those seen to run.",
            )
        }
    }
    for difference in other.differences.iter().take(MAX_DIFFERENCES) {
        let text = format!("  {} is {} here, and {} there", difference.node, difference.here, difference.there);
        lines.add(LineKind::Plain, text).failed = Some(difference.node);
    }
}

/// The function in which the paths part comes first, then a wanted one, and then those that came furthest.
pub fn records(trace: &Trace, answer: &Answer, folds: &Folds) -> Vec<Value> {
    let (tree, fired) = (&folds.tree, fired(trace, answer, &folds.tree));
    let parting = folds.other.as_ref().and_then(|it| it.parting.as_ref());
    let wanted = answer.want.as_deref().and_then(|want| furthest_call(tree, want));
    let mut calls: Vec<usize> = (0..tree.calls.len()).collect();
    let is_leaf = |it: usize| tree.children(it).next().is_none();
    calls.sort_by_key(|&it| {
        (
            parting.map(|it| it.call) != Some(it),
            wanted != Some(it),
            fired.contains(&it),
            !is_leaf(it),
            Reverse(tree.calls[it].instructions),
        )
    });
    let record = |at: usize| {
        let call = &tree.calls[at];
        let parts_here = parting.filter(|it| it.call == at);
        let reason = match parts_here.and(parting_sentence(folds)) {
            Some(sentence) => sentence,
            None if fired.contains(&at) => "it made the change".into(),
            None if fired.is_empty() => format!("it {}", gave_up(folds, call)),
            None => "it ran, and is not the fold that made the change".into(),
        };
        let hooks: Vec<_> =
            call.path.iter().filter_map(|it| if let Place::Hook(query) = it { Some(query) } else { None }).collect();
        let asked: Vec<_> = call
            .path
            .iter()
            .filter_map(|it| if let Place::Analysis(known) = it { Some(&**known) } else { None })
            .collect();
        let line = parts_here.and_then(|it| it.lines[0]).or(call.last_line());
        json!({
            "name": call.function, "matched": fired.contains(&at), "reason": reason, "call": at, "caller": call.parent,
            "file": call.file, "line": line, "source": call.file.clone().zip(line).and_then(|key| folds.source.get(&key)),
            "hooks": hooks, "asked": asked, "instructions": call.instructions,
        })
    };
    let mut records: Vec<Value> = calls.into_iter().map(record).collect();
    if let Some(fold) = parting.and_then(|it| it.never_ran.as_ref()) {
        let reason = format!("it never runs, since {} gives up", records[0]["name"].as_str().unwrap_or_default());
        records.insert(1, json!({ "name": fold, "matched": false, "reason": reason }));
    }
    records
}

pub fn parting_record(folds: &Folds) -> Option<Value> {
    let other = folds.other.as_ref()?;
    let (parting, differences) = (other.parting.as_ref()?, other.differences.iter());
    let [both, here, there] = parting.lines;
    Some(json!({
        "other_step": other.step, "function": folds.tree.calls[parting.call].function, "never_ran": parting.never_ran,
        "last_shared_line": both, "next_line": here, "other_next_line": there,
        "differences": differences.map(|it| json!({ "node": it.node, "here": it.here, "there": it.there })).collect::<Vec<_>>(),
    }))
}
