//! A counterexample in words and as JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::selected_shuffle::last_step;
use crate::analysis::semantics::{Counterexample, MismatchKind, PoisonPath, Subject};
use crate::eval::{Datum, TargetInfo};
use crate::graph::{Dag, Node, Opcode, Value, syntax};
use crate::text::printable;
use crate::trace::{BooleanContents, StepId, Trace};

const AFTER_WITH_UNDEF: &str = "after the step, with one choice for each undefined bit";
/// How many nodes of each side the text shows.
const MAX_LINES: usize = 12;

#[derive(Serialize)]
pub struct CounterexampleRecord {
    #[serde(rename = "harm")]
    kind: &'static str,
    warning: bool,
    inputs: BTreeMap<String, String>,
    old: String,
    new: String,
    before: Option<String>,
    after: Option<String>,
    observer: Option<String>,
    cause: Option<String>,
}

impl CounterexampleRecord {
    pub fn of(example: &Counterexample) -> CounterexampleRecord {
        let [before, after] = [0, 1].map(|side| example.compared.as_ref().map(|data| data[side].to_string()));
        CounterexampleRecord {
            kind: example.kind.names().0,
            warning: example.is_warning,
            inputs: example.inputs.iter().map(|(value, datum)| (value.to_string(), datum.to_string())).collect(),
            old: example.old.to_string(),
            new: example.new.to_string(),
            before,
            after,
            observer: example.observer.map(|id| id.to_string()),
            cause: example.poison.map(|path| path.passage.map_or(path.source.node, |(node, _)| node).to_string()),
        }
    }
}

impl MismatchKind {
    /// As JSON spells it, and what such a step does.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            MismatchKind::Value => ("value", "changes a value"),
            MismatchKind::Order(_) => ("order", "drops the order of two accesses that overlap"),
            MismatchKind::Trap(_) => ("undefined-behaviour", "brings in undefined behaviour"),
            MismatchKind::Poison => ("poison", "makes poison of a value"),
            MismatchKind::Alignment(_) => ("alignment", "claims an alignment that is not known"),
            MismatchKind::Unspecified => ("unspecified", "relies on a result that LLVM leaves open"),
        }
    }
}

/// `t23 was 0x7, and t32 is 0x9`. Of a vector, it gives the first lane that is wrong.
pub fn difference(example: &Counterexample) -> String {
    let Counterexample { old, new, subject, .. } = example;
    match (example.kind, subject, &example.compared) {
        (MismatchKind::Trap(division), ..) => format!("{division} has undefined behaviour, where there was none"),
        (MismatchKind::Order([one, other]), ..) => {
            format!("{one} and {other} touch the same bytes, and nothing orders them")
        }
        (MismatchKind::Alignment(bytes), Subject::Address(access), _) => {
            let address = find(&example.after, *new).map(|address| format!(" {address}")).unwrap_or_default();
            format!("{access} claims an alignment of {bytes}, which its address{address} does not have")
        }
        (_, Subject::Address(access), _) => format!("the address of {access} is poison, where none was"),
        (_, _, None) => format!("{new} is not what {old} was"),
        (_, subject, Some([was, is])) => {
            let at = wrong_lane(was, is, example.kind);
            let [was, is] = [was, is].map(|datum| at.map_or_else(|| datum.clone(), |at| lane(datum, at)));
            match (subject, at) {
                (Subject::Memory(store), at) => {
                    format!("byte {} at the address of {store} was {was}, and is {is}", at.unwrap_or(0))
                }
                (Subject::Parts, Some(at)) => format!("lane {at} of {old} was {was}, and its parts give {is}"),
                (Subject::Parts, None) => format!("{old} was {was}, and its parts give {is}"),
                (_, Some(at)) => format!("lane {at} of {old} was {was}, and of {new} is {is}"),
                (_, None) => format!("{old} was {was}, and {new} is {is}"),
            }
        }
    }
}

fn wrong_lane(was: &Datum, is: &Datum, kind: MismatchKind) -> Option<usize> {
    let lanes = if was.shape() == is.shape() && was.lanes.len() > 1 { was.lanes.len() } else { 0 };
    let wrong = (0..lanes).filter(|&at| !lane(is, at).refines(&lane(was, at)));
    wrong.min_by_key(|&at| is.lanes[at].poison != (kind == MismatchKind::Poison))
}

fn lane(datum: &Datum, at: usize) -> Datum {
    Datum { width: datum.width, lanes: datum.lanes[at..=at].iter().cloned().collect() }
}

fn find(values: &[(Value, Datum)], value: Value) -> Option<&Datum> {
    values.iter().find(|(other, _)| *other == value).map(|(_, datum)| datum)
}

/// A counterexample, a line at a time: the inputs, each side's values, and what comes of the difference.
pub fn explain(trace: &Trace, step: StepId, example: &Counterexample) -> Vec<String> {
    let step = example.inner.map_or(step, |inner| step.with_inner(inner));
    let (before, after) = (trace.state_before(step).dag, trace.state_after(last_step(trace, step)).dag);
    let mut lines = vec![if example.inputs.is_empty() { "With no inputs." } else { "With the inputs" }.to_owned()];
    for (value, datum) in &example.inputs {
        lines.push(match before.get(value.node).or(after.get(value.node)) {
            Some(node) if node.op() == Opcode::Store => format!("  what {} overwrites = {datum}", node.title()),
            node => format!("  {value} {} = {datum}", node.map_or("", |node| &node.opcode)),
        });
    }
    let has_undef = example.before.iter().flat_map(|(_, datum)| &datum.lanes).any(|lane| !lane.free.is_zero());
    let sides = [
        ("before the step", &before, &example.before, example.old),
        (if has_undef { AFTER_WITH_UNDEF } else { "after the step" }, &after, &example.after, example.new),
    ];
    for (title, dag, values, last) in sides {
        let is_last = |value: Value| value == last && matches!(example.subject, Subject::Value | Subject::Parts);
        let end = values.iter().position(|(value, _)| is_last(*value)).map_or(values.len(), |at| at + 1);
        let is_input = |value: Value| find(&example.inputs, value).is_some();
        let shown = values[..end].iter().filter_map(|(value, datum)| {
            let node = dag.get(value.node).filter(|node| is_last(*value) || !(node.is_leaf() || is_input(*value)))?;
            // A legalized node is still in the graph, and its value is that of its parts.
            if title != "before the step" && example.subject == Subject::Parts && *value == last {
                return None;
            }
            let result = if value.result == 0 { String::new() } else { format!("{value} ") };
            Some(format!(
                "  {}  ; {result}{datum}",
                syntax::line(dag, &Node { location: "".into(), ..(**node).clone() })
            ))
        });
        let shown: Vec<String> = shown.collect();
        let skipped = shown.len().saturating_sub(MAX_LINES);
        lines.push(title.to_owned());
        lines.extend((skipped > 0).then(|| format!("  ... {skipped} more")));
        lines.extend(shown.into_iter().skip(skipped));
    }
    lines.push(format!("So {}.", difference(example)));
    let target = TargetInfo::of(&trace.place(step).function.function);
    lines.extend(why_poison(&after, target, example).map(|cause| format!("{cause}.")));
    let observer = example.observer.and_then(|id| after.get(id));
    lines.extend(observer.map(|node| format!("The difference reaches {}.", node.title())));
    lines.extend(consequence(example));
    lines.iter().map(|line| printable(line).into_owned()).collect()
}

/// What a machine makes of it.
fn consequence(example: &Counterexample) -> Option<String> {
    Some(match (example.kind, example.is_warning, &example.on_machine) {
        (MismatchKind::Poison, false, Some(bits)) => format!("A machine computes {bits} there, which is wrong."),
        (MismatchKind::Poison, false, None) => "What a machine computes there is wrong.".into(),
        (MismatchKind::Alignment(_), ..) => {
            "The access does the same as before, but a later fold may rely on the claim.".into()
        }
        (MismatchKind::Unspecified, ..) => "That is right on some machines, and wrong on others.".into(),
        (_, true, _) => "A machine computes the right bits, but a later fold may rely on the poison.".into(),
        _ => return None,
    })
}

/// The node that makes the poison, and the one that lets it through.
pub fn why_poison(dag: &Dag, target: TargetInfo, example: &Counterexample) -> Option<String> {
    let PoisonPath { source, passage } = example.poison?;
    let origin = origin_of_poison(dag, target, example, source)?;
    Some(match passage.and_then(|(id, operand)| Some((dag.get(id)?, operand))) {
        Some((node, operand)) if node.op() == Opcode::Bitcast => {
            format!("{} spreads the poison in a lane of {operand} to a wider lane. {origin}", node.title())
        }
        Some((node, operand)) => format!("{} lets the poison of {operand} through. {origin}", node.title()),
        None => origin,
    })
}

fn origin_of_poison(dag: &Dag, target: TargetInfo, example: &Counterexample, value: Value) -> Option<String> {
    let (node, width) = (dag.get(value.node)?, find(&example.after, value)?.width);
    let operand = |index: usize| node.operands.get(index).and_then(|it| Some((it, find(&example.after, *it)?)));
    let is_too_far = |by: &Datum| by.lanes.iter().any(|lane| !lane.poison && lane.index().is_none_or(|by| by >= width));
    let cause = match node.op() {
        _ if find(&example.inputs, value).is_some() => return Some(format!("The poison comes from the input {value}")),
        Opcode::Poison => return Some(format!("The poison comes from the constant {value}")),
        Opcode::Select | Opcode::Vselect if !node.flags.parsed().nnan && !node.flags.parsed().ninf => {
            let (condition, datum) = operand(0)?;
            let booleans = if datum.lanes.len() > 1 { target.vector_booleans } else { target.scalar_booleans };
            let truth = if booleans == BooleanContents::ZeroOrAllOnes { "-1" } else { "1" };
            format!("its condition {condition} is {datum}, and this target's booleans are 0 or {truth}")
        }
        Opcode::Shl | Opcode::Srl | Opcode::Sra if is_too_far(operand(1)?.1) => {
            format!("it shifts by {}", operand(1)?.1)
        }
        _ if !node.flags.is_empty() => format!("its operands break the promise of `{}`", node.flags),
        Opcode::AssertZext | Opcode::AssertSext | Opcode::AssertAlign | Opcode::AssertNoFpClass => {
            format!("it does not hold of {}", operand(0)?.1)
        }
        Opcode::CtlzZeroUndef | Opcode::CttzZeroUndef | Opcode::CtlzZeroPoison | Opcode::CttzZeroPoison => {
            "its operand is zero".to_owned()
        }
        _ => return Some(format!("The poison comes from {}", node.title())),
    };
    Some(format!("{} is poison because {cause}", node.title()))
}
