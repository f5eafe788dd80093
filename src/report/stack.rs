//! Who made a step's change, and LLVM's call stack at that moment, in words.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::graph::NodeId;
use crate::trace::{Frame, StepId, Trace};

/// `PerformSHLSimplify at ARMISelLowering.cpp:14102`, or `DAGCombiner::visitADD (inferred)`.
pub fn located_rule(trace: &Trace, step: StepId) -> Option<String> {
    let effects = trace.step(step).effects();
    let frames = effects.stack.map_or(&[][..], |id| trace.stack(id));
    let location = frames.iter().find(|frame| frame.function == effects.rule).and_then(Frame::location);
    Some(effects.marked_rule()? + &location.map(|location| format!(" at {location}")).unwrap_or_default())
}

/// For a legalization phase: `DAGTypeLegalizer::ExpandIntRes_ADDSUB made t21 t22`, in the order of their first nodes.
pub fn creator_lines(trace: &Trace, step: StepId, shows: impl Fn(NodeId) -> bool) -> Vec<String> {
    let mut by_rule: BTreeMap<&str, Vec<NodeId>> = BTreeMap::new();
    for creator in &trace.step(step).effects().isel().creators {
        by_rule.entry(&creator.rule).or_default().extend(creator.nodes.iter().filter(|&&id| shows(id)));
    }
    by_rule.values_mut().for_each(|nodes| nodes.sort_unstable());
    let mut groups: Vec<_> = by_rule.into_iter().filter(|(_, nodes)| !nodes.is_empty()).collect();
    groups.sort_by_key(|(_, nodes)| nodes[0]);
    groups.iter().map(|(rule, nodes)| format!("{rule} made {}", listed(nodes))).collect()
}

#[derive(Serialize)]
pub struct StackRecord<'a> {
    /// The moment at which it was taken.
    pub when: String,
    /// The innermost first.
    pub frames: &'a [Frame],
}

/// Every stack that the trace has for a step.
pub fn stacks(trace: &Trace, step: StepId) -> Vec<StackRecord<'_>> {
    let effects = trace.step(step).effects();
    let change = effects.stack.map(|id| ("at the change".to_owned(), trace.stack(id)));
    let creators = effects.isel().creators.iter();
    let creators =
        creators.map(|creator| (format!("when it made {}", listed(&creator.nodes)), trace.stack(creator.stack)));
    let end = trace
        .end()
        .filter(|end| end.step.unwrap_or(trace.steps().last()) == step || trace.failure_step() == Some(step));
    let last = end.map(|end| ("when it stopped".to_owned(), &end.stack[..]));
    let all = change.into_iter().chain(creators).chain(last).filter(|(_, frames)| !frames.is_empty());
    all.map(|(when, frames)| StackRecord { when, frames }).collect()
}

pub fn has_stack(trace: &Trace, step: StepId) -> bool {
    let effects = trace.step(step).effects();
    effects.stack.is_some() || !effects.isel().creators.is_empty() || !stacks(trace, step).is_empty()
}

pub fn lines(trace: &Trace, step: StepId) -> Vec<String> {
    let stacks = stacks(trace, step);
    if stacks.is_empty() {
        return vec!["the trace has no call stack for this step".to_owned()];
    }
    let titled = |stack: &StackRecord<'_>| {
        std::iter::once(format!("LLVM's call stack {}:", stack.when)).chain(frame_lines(stack.frames))
    };
    stacks.iter().flat_map(titled).collect()
}

/// `  #2 PerformSHLSimplify`, the innermost first.
pub fn frame_lines(frames: &[Frame]) -> Vec<String> {
    let (mut lines, mut depth) = (Vec::new(), 0u64);
    for frame in frames {
        lines.push(format!("  #{depth} {frame}"));
        lines.extend(frame.omitted.map(|count| format!("  ... {count} more")));
        depth = depth.saturating_add(1).saturating_add(frame.omitted.unwrap_or(0));
    }
    lines
}

fn listed(nodes: &[NodeId]) -> String {
    nodes.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}
