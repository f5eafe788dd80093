//! A step in words, for lists, captions and text diffs.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use serde::Serialize;
use smol_str::SmolStr;

use super::legalization::{self, InnerRecord};
use crate::analysis::outcome::Outcome;
use crate::analysis::search::{Hit, Touch};
use crate::graph::ssa::Role;
use crate::graph::{Change, Dag, Diff, Node, NodeId, Opcode, listing, syntax};
use crate::text::printable;
use crate::trace::{Block, Effects, HookQuery, Replacement, StepId, StepKind, Trace};
use crate::view::View;

/// One line of `dagscope steps --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepRecord {
    pub step: StepId,
    /// The symbol, mangled if it is.
    pub function: String,
    pub block: String,
    pub phase: &'static str,
    pub kind: &'static str,
    pub counter: Option<u64>,
    pub node: Option<String>,
    /// In IR, what the node is called before the step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<SmolStr>,
    /// The header of the loop that the step works on.
    #[serde(rename = "loop", skip_serializing_if = "Option::is_none")]
    pub header: Option<SmolStr>,
    /// The node's opcode before the step.
    pub opcode: Option<SmolStr>,
    pub changed: bool,
    pub rule: Option<SmolStr>,
    pub rule_inferred: bool,
    pub engine: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gave_up: bool,
    /// How many inner steps it has, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner_steps: Option<usize>,
    #[serde(flatten)]
    pub inner: Option<InnerRecord>,
}

impl StepRecord {
    pub fn of(trace: &Trace, step: StepId) -> StepRecord {
        let (place, record) = (trace.place(step), trace.step(step));
        StepRecord {
            step,
            function: place.function.function.name.clone(),
            block: block_name(&place.block.block).into_owned(),
            phase: place.phase.phase.name(),
            kind: record.kind.name(),
            counter: record.counter,
            node: record.node.map(|id| id.to_string()),
            name: trace.subject(step).filter(|node| node.ssa.is_some()).map(|node| node.name()),
            header: trace.loop_at(step).map(|it| it.header.clone()),
            opcode: trace.subject(step).map(|node| node.opcode.text()),
            changed: record.changed(),
            rule: record.effects().rule.clone(),
            rule_inferred: record.effects().rule_inferred,
            engine: trace.engine(),
            gave_up: record.gave_up(),
            inner_steps: Some(record.inner().len()).filter(|&count| count > 0),
            inner: InnerRecord::of(trace, step),
        }
    }
}

/// What a step did, in a few words: `t8 or → t15 shl`. It replays nothing.
pub fn headline(trace: &Trace, step: StepId) -> String {
    let (kind, effects) = (trace.step(step).kind, trace.step(step).effects());
    let mut text = match (kind, trace.subject(step)) {
        (StepKind::Build, _) if trace.is_ir() => {
            let instructions = effects.added.iter().filter(|node| node.role() == Some(Role::Instruction));
            format!("initial IR, {} instructions", instructions.count())
        }
        (StepKind::Build, _) if !trace.is_initial_graph(step) => {
            format!("first graph in the log, {} nodes", effects.added.len())
        }
        (StepKind::Build, _) => format!("initial DAG, {} nodes", effects.added.len()),
        (StepKind::Legalize, Some(node)) => node.title() + &legalization::outcome(trace, step),
        (StepKind::Dead, None) => format!("dead nodes go: {}", changes(trace, step)),
        (StepKind::SelectRest, _) if Outcome::of(trace, step).is_none() => rest_of_selection(trace, step),
        (_, Some(node)) => node.title() + &outcome(trace, step, node),
        (_, None) => {
            let title = match kind {
                StepKind::Legalize | StepKind::Preprocess | StepKind::Postprocess => trace.place(step).phase.title(),
                _ => kind.name(),
            };
            if effects.unfinished && !effects.change_the_graph() {
                title.to_owned()
            } else {
                format!("{title}: {}", changes(trace, step))
            }
        }
    };
    if effects.unfinished {
        text.push_str(" (unfinished)");
    }
    text
}

/// The target's work on a node after the selections that it asked for, or before them.
fn rest_of_selection(trace: &Trace, step: StepId) -> String {
    let earlier = || trace.place(step).block.steps.start.through(step).iter().rev();
    let outer = earlier().find(|&it| trace.step(it).kind == StepKind::Select).and_then(|it| trace.subject(it));
    let title = |id: NodeId| {
        let latest = earlier().find_map(|it| trace.step(it).effects().written().find(|node| node.id == id));
        latest.map_or_else(|| id.to_string(), |node| node.title())
    };
    let effects = trace.step(step).effects();
    let change = match (effects.replaced.first(), effects.removed.first()) {
        (Some(Replacement(old, new)), _) => format!("{} → {}", title(old.node), title(new.node)),
        (None, Some(&removed)) if effects.added.is_empty() => format!("{} removed", title(removed)),
        _ => changes(trace, step),
    };
    format!("selecting {}: {change}", outer.map_or_else(|| "goes on".to_owned(), |node| node.title()))
}

fn outcome(trace: &Trace, step: StepId, node: &Node) -> String {
    let (kind, effects) = (trace.step(step).kind, trace.step(step).effects());
    match Outcome::of(trace, step) {
        _ if kind == StepKind::Dead => " is dead".to_owned(),
        Some(Outcome::Became(new)) if new.id == node.id => format!(" → {}", new.opcode),
        Some(Outcome::Became(new)) => format!(" → {}", new.title()),
        Some(Outcome::Existing(value)) => format!(" → {}", trace.name(step, value)),
        Some(Outcome::Removed(_)) if node.op() == Opcode::Load => ": dead load removed".to_owned(),
        Some(Outcome::Removed(_)) => ": removed from the chain".to_owned(),
        _ if trace.step(step).gave_up() => {
            format!(
                ": gave up, leaving {} dead node{}",
                effects.added.len(),
                if effects.added.len() == 1 { "" } else { "s" }
            )
        }
        _ if effects.change_the_graph() => format!(": {}", changes(trace, step)),
        _ => String::new(),
    }
}

/// `+%wide ~%next` for a few changes to IR, and otherwise their counts.
pub fn changes(trace: &Trace, step: StepId) -> String {
    const MAX_NAMED: usize = 4;
    let effects = trace.step(step).effects();
    if !trace.is_ir() {
        return tally(effects);
    }
    let added = effects.added.iter().filter(|node| node.role() != Some(Role::Constant)).map(|node| ('+', node.id));
    let removed = effects.removed.iter().map(|&id| ('-', id));
    let all: Vec<_> = added.chain(removed).chain(effects.updated.iter().map(|node| ('~', node.id))).collect();
    if !(1..=MAX_NAMED).contains(&all.len()) {
        return tally(effects);
    }
    all.iter().map(|&(sign, id)| format!("{sign}{}", trace.name(step, id.into()))).collect::<Vec<_>>().join(" ")
}

fn tally(effects: &Effects) -> String {
    let added = effects.added.iter().filter(|node| node.role() != Some(Role::Constant)).count();
    let counts = [('+', added), ('-', effects.removed.len()), ('~', effects.updated.len())];
    let parts: Vec<String> =
        counts.iter().filter(|(_, count)| *count > 0).map(|(sign, count)| format!("{sign}{count}")).collect();
    match (parts.is_empty(), effects.root) {
        (false, _) => parts.join(" "),
        (true, Some(root)) => format!("root is {root}"),
        (true, None) => "no change".to_owned(),
    }
}

/// Where a step lies: `LLVM 22.1.8 · offset · entry · combine 2 · step 18 · counter 16`.
pub fn caption(trace: &Trace, step: StepId) -> String {
    view_caption(trace, &View::of_step(step))
}

/// The caption of a view's last step, or of its range of steps.
pub fn view_caption(trace: &Trace, view: &View) -> String {
    let place = trace.place(view.step);
    let (function, block) = (place.function.function.display_name(), block_name(&place.block.block));
    let mut parts = vec![trace.engine(), function];
    parts.extend((!trace.is_ir()).then(|| block.into_owned()));
    let phase = place.phase.title();
    if view.is_range() {
        let first = trace.place(view.from).phase.title();
        parts.push(if first == phase { phase.to_owned() } else { format!("{first} to {phase}") });
        parts.push(format!("steps {} to {}", view.from, view.step));
    } else {
        parts.extend([phase.to_owned(), format!("step {}", view.step)]);
        parts.extend(trace.step(view.step).counter.map(|counter| format!("counter {counter}")));
    }
    parts.extend(view.around.map(|id| format!("around {}", trace.name(view.step, id.into()))));
    parts.extend(
        view.near
            .filter(|_| view.around.is_none())
            .map(|near| if near.is_step_alone { "the step alone" } else { "neighbourhood only" }.to_owned()),
    );
    printable(&parts.join(" · ")).into_owned()
}

/// The same with the triple and the CPU, since a picture travels alone.
pub fn picture_caption(trace: &Trace, view: &View) -> String {
    let target = super::subtarget::name(&trace.place(view.step).function.function);
    view_caption(trace, view) + &if target.is_empty() { target } else { format!(" · {}", printable(&target)) }
}

/// The headline and the rule of a view of one step.
pub fn view_headline(trace: &Trace, view: &View) -> Option<String> {
    (!view.is_range()).then(|| attributed_headline(trace, view.step))
}

/// `t8 or → t15 shl, by PerformSHLSimplify`.
pub fn attributed_headline(trace: &Trace, step: StepId) -> String {
    let rule = super::stack::located_rule(trace, step).map(|rule| format!(", by {rule}")).unwrap_or_default();
    printable(&(headline(trace, step) + &rule)).into_owned()
}

/// `t8 is replaced by t15`.
pub fn replacement(trace: &Trace, step: StepId, Replacement(old, new): Replacement) -> String {
    let before = step.previous().max(trace.place(step).block.steps.start);
    format!("{} is replaced by {}", trace.name(before, old), trace.name(step, new))
}

/// `asked isZExtFree(i8, i32): true`.
pub fn question(query: &HookQuery) -> String {
    let forced = query.forced.map(|forced| format!(", overridden to {forced}")).unwrap_or_default();
    format!("asked {}({}): {}{forced}", query.hook, query.arguments, query.answer)
}

/// The block's label, or LLVM's `bb.N` when it has none.
pub fn block_name(block: &Block) -> Cow<'_, str> {
    match block.number {
        Some(number) if block.name.is_empty() => format!("bb.{number}").into(),
        _ => block.name.as_str().into(),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffLine {
    /// `-` or `+`. A changed node has one line of each.
    pub sign: char,
    pub node: NodeId,
    /// The node in LLVM's dump syntax.
    pub text: String,
}

/// What changed, operands first: the old lines, then the new.
///
/// A leaf that comes or goes has no line when a listed user shows it.
pub fn diff_lines(before: &Dag, after: &Dag) -> Vec<DiffLine> {
    let diff = Diff::between(before, after);
    let mut lines = Vec::new();
    for (sign, dag) in [('-', before), ('+', after)] {
        let changed: Dag = diff.iter().filter_map(|(id, _)| dag.get(id).cloned()).collect();
        if dag.is_ir() {
            let line = |node: &Node| DiffLine { sign, node: node.id, text: syntax::line(dag, node) };
            lines.extend(listing::listed_nodes(&changed).into_iter().map(line));
            continue;
        }
        let used: FxHashSet<NodeId> = changed.nodes().flat_map(|node| &node.operands).map(|value| value.node).collect();
        for node in changed.operands_first() {
            if !node.is_leaf() || !used.contains(&node.id) || diff.of(node.id) == Some(Change::Changed) {
                lines.push(DiffLine { sign, node: node.id, text: syntax::line(dag, node) });
            }
        }
    }
    lines
}

impl Hit {
    /// `removes t8 or`, for a step of this kind.
    pub fn describe(&self, kind: StepKind) -> String {
        let verb = match self.touch {
            Touch::Make => "makes",
            Touch::Remove => "removes",
            Touch::Change => "changes",
            Touch::Pop if kind.is_pop() => "pops",
            Touch::Pop => "visits",
        };
        let others = if self.others == 0 { String::new() } else { format!(" (+{})", self.others) };
        format!("{verb} {}{others}", self.node.title())
    }
}
