//! The verdict on a step's meaning, in words and as JSON.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::describe::{StepRecord, attributed_headline, caption};
use crate::analysis::selected_shuffle::last_step;
use crate::analysis::semantics::{CheckedStep, Counterexample, Coverage, Fraction, MismatchKind, Verdict};
use crate::eval::{Datum, TargetInfo};
use crate::graph::{Dag, Node, Opcode, Value, syntax};
use crate::text::printable;
use crate::trace::{BooleanContents, StepId, Trace};

pub const NO_PROOF: &str = "Testing is no proof: a step may differ on an input that was not tried.";
const AFTER_WITH_UNDEF: &str = "after the step, with one choice for each undefined bit";
const ONLY_PADDING: &str = "The poison stems from a poison or undef constant, in whose place a number would be right. \
    LLVM pads vectors so and often reads that poison as undef, so this alone does not count as a miscompile.";
/// How many findings the text explains, and how many nodes of each side.
const MAX_FINDINGS: usize = 10;
const MAX_LINES: usize = 12;

/// `no difference found in 259 inputs`, `differs: ...` or `not checked: ...`.
pub fn summary(verdict: &Verdict) -> String {
    let text = match verdict {
        Verdict::NoDifference { inputs: 1, .. } => "no difference found in the 1 input".to_owned(),
        Verdict::NoDifference { inputs, exhaustive: true } => format!("no difference found in all {inputs} inputs"),
        Verdict::NoDifference { inputs, .. } => format!("no difference found in {inputs} inputs"),
        Verdict::Differs(example) if example.kind == MismatchKind::Padding => {
            format!("differs, only by poison in padding: {}", difference(example))
        }
        Verdict::Differs(example) => format!("differs: {}", difference(example)),
        Verdict::NotChecked(reason) => format!("not checked: {reason}"),
    };
    printable(&text).into_owned()
}

/// `t23 was 0x7, and t32 is 0x9`. Of a vector, it gives the first lane that is wrong.
pub fn difference(example: &Counterexample) -> String {
    let Counterexample { old, new, .. } = example;
    match (example.kind, find(&example.before, *old).zip(find(&example.after, *new))) {
        (MismatchKind::Trap(division), _) => format!("{division} has undefined behaviour, where there was none"),
        (_, Some((was, is))) => match wrong_lane(was, is, example.kind) {
            Some(at) => format!("lane {at} of {old} was {}, and of {new} is {}", lane(was, at), lane(is, at)),
            None => format!("{old} was {was}, and {new} is {is}"),
        },
        (_, None) => format!("{new} is not what {old} was"),
    }
}

fn wrong_lane(was: &Datum, is: &Datum, kind: MismatchKind) -> Option<usize> {
    let lanes = if was.shape() == is.shape() && was.lanes.len() > 1 { was.lanes.len() } else { 0 };
    let wrong = (0..lanes).filter(|&at| !lane(is, at).refines(&lane(was, at)));
    wrong.min_by_key(|&at| is.lanes[at].poison != kind.is_poison())
}

fn lane(datum: &Datum, at: usize) -> Datum {
    Datum { width: datum.width, lanes: datum.lanes[at..=at].iter().cloned().collect() }
}

fn find(values: &[(Value, Datum)], value: Value) -> Option<&Datum> {
    values.iter().find(|(other, _)| *other == value).map(|(_, datum)| datum)
}

/// A counterexample, a line at a time: the inputs, each side's values, and what comes of the difference.
pub fn explain(trace: &Trace, step: StepId, example: &Counterexample) -> Vec<String> {
    let (before, after) = (trace.state_before(step).dag, trace.state_after(last_step(trace, step)).dag);
    let mut lines = vec![if example.inputs.is_empty() { "With no inputs." } else { "With the inputs" }.to_owned()];
    for (value, datum) in &example.inputs {
        let node = before.get(value.node).or(after.get(value.node));
        lines.push(format!("  {value} {} = {datum}", node.map_or("", |node| &node.opcode)));
    }
    let has_undef = example.before.iter().flat_map(|(_, datum)| &datum.lanes).any(|lane| !lane.free.is_zero());
    let sides = [
        ("before the step", &before, &example.before, example.old),
        (if has_undef { AFTER_WITH_UNDEF } else { "after the step" }, &after, &example.after, example.new),
    ];
    for (title, dag, values, last) in sides {
        let end = values.iter().position(|(value, _)| *value == last).map_or(values.len(), |at| at + 1);
        let is_input = |value: Value| find(&example.inputs, value).is_some();
        let shown = values[..end].iter().filter_map(|(value, datum)| {
            let node = dag.get(value.node).filter(|node| *value == last || !(node.is_leaf() || is_input(*value)))?;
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
    lines.extend((example.kind == MismatchKind::Padding).then(|| ONLY_PADDING.to_owned()));
    lines.iter().map(|line| printable(line).into_owned()).collect()
}

/// Follows poison back from the observer to the node that makes it.
pub fn why_poison(dag: &Dag, target: TargetInfo, example: &Counterexample) -> Option<String> {
    let values: FxHashMap<Value, (usize, &Datum)> =
        example.after.iter().enumerate().map(|(at, (value, datum))| (*value, (at, datum))).collect();
    let is_poison = |value: &Value| values.get(value).is_some_and(|it| it.1.lanes.iter().any(|lane| lane.poison));
    let observed = example.observer.and_then(|id| dag.get(id)?.operands.iter().copied().find(is_poison));
    let mut value = Some(example.new).filter(is_poison).or(observed).filter(|_| example.kind.is_poison())?;
    let (mut node, mut user) = (dag.get(value.node)?, None);
    while let Some(&source) = node.operands.iter().find(|it| is_poison(it) && values[it].0 < values[&value].0) {
        (value, user, node) = (source, Some(node), dag.get(source.node)?);
    }
    let operand = |index: usize| node.operands.get(index).and_then(|it| Some((it, values.get(it)?.1)));
    let is_too_far =
        |by: &Datum| by.lanes.iter().any(|lane| lane.index().is_none_or(|by| by >= values[&value].1.width));
    let cause = match node.op() {
        _ if find(&example.inputs, value).is_some() => return Some(format!("The poison comes from the input {value}")),
        Opcode::Poison => {
            let place = user.map(|user| format!(", an operand of {}", user.title())).unwrap_or_default();
            return Some(format!("The poison comes from the constant {value}{place}"));
        }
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

/// What `check --semantics` says of a trace, a paragraph at a time: the findings, and then how much was judged.
pub fn report(trace: &Trace, all: &[CheckedStep]) -> Vec<String> {
    let (coverage, mut paragraphs) = (Coverage::of(trace, all), Vec::new());
    for (step, example) in findings(all).take(MAX_FINDINGS) {
        let title = match example.kind {
            MismatchKind::Value => "miscompile: a step changes a value",
            MismatchKind::Trap(_) => "miscompile: a step brings in undefined behaviour",
            MismatchKind::Poison => "miscompile: a step makes poison of a value",
            MismatchKind::Padding => "warning: a step puts poison in padding",
        };
        let head = [title.to_owned(), caption(trace, step), attributed_headline(trace, step)];
        paragraphs.push([&head[..], &explain(trace, step, example)].concat().join("\n"));
    }
    if coverage.differs > MAX_FINDINGS {
        paragraphs.push(format!("... {} more, which `steps --semantics` lists", coverage.differs - MAX_FINDINGS));
    }
    let mut lines = vec![
        format!("Steps that change the graph: {}", coverage.changing_steps),
        format!("{:>7} no difference found", coverage.no_difference),
        format!("{:>7} differ", coverage.differs),
        format!("{:>7} not checked", coverage.not_checked),
    ];
    let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
    for judged in all {
        if let Verdict::NotChecked(reason) = &judged.verdict {
            *reasons.entry(reason.kind().1).or_default() += 1;
        }
    }
    let mut reasons: Vec<_> = reasons.into_iter().collect();
    reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    lines.extend(reasons.iter().map(|(reason, count)| format!("{count:>15} {reason}")));
    let all_steps = Fraction { steps: coverage.changing_steps, judged: coverage.no_difference + coverage.differs };
    let shares = [
        (&coverage.generic, "generic combines"),
        (&coverage.hvx_shuffles, "HVX shuffle selections"),
        (&all_steps, "changing steps"),
    ];
    for (Fraction { steps, judged }, name) in shares.into_iter().filter(|(share, _)| share.steps > 0) {
        lines.push(format!("Judged {judged} of {steps} {name} ({}%).", 100 * judged / steps));
    }
    lines.push(NO_PROOF.to_owned());
    paragraphs.push(lines.join("\n"));
    paragraphs
}

/// The step of the worst finding, unless all are warnings.
pub fn miscompile(all: &[CheckedStep]) -> Option<StepId> {
    findings(all).next().filter(|(_, example)| example.kind != MismatchKind::Padding).map(|(step, _)| step)
}

/// The worst kind first, and each kind by step.
fn findings(all: &[CheckedStep]) -> impl Iterator<Item = (StepId, &Counterexample)> {
    let found = all.iter().filter_map(|judged| match &judged.verdict {
        Verdict::Differs(example) => Some((judged.step, &**example)),
        _ => None,
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|(_, example)| match example.kind {
        MismatchKind::Value => 0,
        MismatchKind::Trap(_) => 1,
        MismatchKind::Poison => 2,
        MismatchKind::Padding => 3,
    });
    found.into_iter()
}

/// `semantics` in `check --json`.
#[derive(Serialize)]
pub struct ReportRecord {
    #[serde(flatten)]
    coverage: Coverage,
    findings: Vec<FindingRecord>,
    note: &'static str,
}

#[derive(Serialize)]
struct FindingRecord {
    #[serde(flatten)]
    step: StepRecord,
    counterexample: CounterexampleRecord,
    explanation: String,
}

/// `semantics` in `steps --json`.
#[derive(Serialize)]
pub struct VerdictRecord {
    verdict: &'static str,
    generic: bool,
    text: String,
    #[serde(flatten)]
    details: Details,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details {
    NoDifference { inputs: u64, exhaustive: bool },
    Differs { counterexample: CounterexampleRecord },
    NotChecked { reason: &'static str },
}

#[derive(Serialize)]
struct CounterexampleRecord {
    #[serde(rename = "harm")]
    kind: &'static str,
    inputs: BTreeMap<String, String>,
    old: String,
    new: String,
    before: Option<String>,
    after: Option<String>,
    observer: Option<String>,
}

impl ReportRecord {
    pub fn of(trace: &Trace, all: &[CheckedStep]) -> ReportRecord {
        let findings = findings(all).map(|(step, example)| FindingRecord {
            step: StepRecord::of(trace, step),
            counterexample: CounterexampleRecord::of(example),
            explanation: explain(trace, step, example).join("\n"),
        });
        ReportRecord { coverage: Coverage::of(trace, all), findings: findings.collect(), note: NO_PROOF }
    }
}

impl VerdictRecord {
    pub fn of(CheckedStep { verdict, is_generic, .. }: &CheckedStep) -> VerdictRecord {
        let details = match verdict {
            &Verdict::NoDifference { inputs, exhaustive } => Details::NoDifference { inputs, exhaustive },
            Verdict::Differs(example) => Details::Differs { counterexample: CounterexampleRecord::of(example) },
            Verdict::NotChecked(reason) => Details::NotChecked { reason: reason.kind().0 },
        };
        VerdictRecord { verdict: verdict.name(), generic: *is_generic, text: summary(verdict), details }
    }
}

impl CounterexampleRecord {
    fn of(example: &Counterexample) -> CounterexampleRecord {
        CounterexampleRecord {
            kind: match example.kind {
                MismatchKind::Value => "value",
                MismatchKind::Poison => "poison",
                MismatchKind::Padding => "padding",
                MismatchKind::Trap(_) => "undefined-behaviour",
            },
            inputs: example.inputs.iter().map(|(value, datum)| (value.to_string(), datum.to_string())).collect(),
            old: example.old.to_string(),
            new: example.new.to_string(),
            before: find(&example.before, example.old).map(Datum::to_string),
            after: find(&example.after, example.new).map(Datum::to_string),
            observer: example.observer.map(|id| id.to_string()),
        }
    }
}
