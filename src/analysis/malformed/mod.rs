//! Finds the step that leaves a DAG malformed: with an illegal type, with operands that do not fit, or with a cycle.
//!
//! These are conditions that an LLVM with assertions aborts on. Selection may do as it likes with types, so the search
//! ends before it.

mod operand_types;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use crate::graph::{Dag, Node, NodeClass, NodeId};
use crate::trace::{ActionTable, EndReason, Phase, StepId, Trace};
pub use operand_types::mismatch;

#[derive(Clone, Debug)]
pub struct Malformed {
    pub step: StepId,
    /// As the step left it.
    pub node: NodeId,
    pub problem: Problem,
}

#[derive(Clone, Debug)]
pub enum Problem {
    /// The type, and its `LegalizeTypeAction`.
    IllegalType(SmolStr, SmolStr),
    /// The rule that the node breaks.
    Operands(&'static str),
    Cycle(Vec<NodeId>),
}

/// In the block where LLVM failed, or else in the first that has one.
pub fn find(trace: &Trace) -> Option<Malformed> {
    let end = trace.end().filter(|_| !trace.is_ir())?;
    let failure = end.step.filter(|_| !matches!(end.reason, EndReason::Cancelled | EndReason::CutOff));
    let failing = failure.map(|step| trace.place(step).phase.block);
    let of_failure = failing.and_then(|block| in_block(trace, block, true).or_else(|| cycle(trace, block)));
    // Only real LLVM gives tables. A graph that a user wrote, or one rebuilt from a log, is not held to LLVM's rules.
    let in_any = |trace: &Trace, block: usize| {
        trace.actions(trace.blocks()[block].steps.start).and_then(|_| in_block(trace, block, false))
    };
    of_failure.or_else(|| trace.find_in_blocks(in_any))
}

fn in_block(trace: &Trace, block: usize, has_failed: bool) -> Option<Malformed> {
    let span = &trace.blocks()[block];
    let (table, mut dag) = (trace.actions(span.steps.start), Dag::default());
    // Each node of an illegal type, with the step that brought that type in.
    let mut illegal: BTreeMap<NodeId, Malformed> = BTreeMap::new();
    let phases = trace.phases()[span.phases.clone()].iter().take_while(|it| it.phase < Phase::Preprocess);
    for phase in phases {
        let is_type_legalizer = matches!(phase.phase, Phase::LegalizeTypes | Phase::LegalizeTypes2);
        for step in trace.innermost(phase.steps).filter(|&step| trace.step(step).changed()) {
            let effects = trace.step(step).effects();
            effects.apply_to(&mut dag);
            let mut certain =
                effects.added.iter().chain(effects.updated.iter().filter(|_| trace.capabilities().observed_steps));
            if let Some((node, rule)) = certain.find_map(|node| Some((node.id, mismatch(&dag, node)?))) {
                return Some(Malformed { step, node, problem: Problem::Operands(rule) });
            }
            let Some(table) = table.filter(|_| phase.phase >= Phase::LegalizeTypes) else { continue };
            for (node, problem) in effects.added.iter().filter_map(|node| Some((node, illegal_type(table, node)?))) {
                let sources = [Some(node), trace.subject(step)].into_iter().flatten().filter(|_| !is_type_legalizer);
                let related = sources.flat_map(|it| it.operands.iter().map(|operand| operand.node).chain([it.id]));
                let earlier = related.filter_map(|id| illegal.get(&id)).min_by_key(|it| it.step).cloned();
                illegal.insert(node.id, earlier.unwrap_or(Malformed { step, node: node.id, problem }));
            }
            effects.removed.iter().for_each(|id| _ = illegal.remove(id));
        }
        // The vector legalizer may make illegal types, since the type legalizer runs again.
        let is_last = has_failed && phase.steps.end == span.steps.end;
        if !illegal.is_empty()
            && (phase.phase >= Phase::CombineVectors || is_last && phase.phase == Phase::CombineTypes)
        {
            let used = reachable(&dag);
            let lasting = illegal.iter().filter(|(id, _)| used.contains(id)).map(|(_, it)| it);
            if let Some(first) = lasting.min_by_key(|it| (it.step, std::cmp::Reverse(it.node))) {
                return Some(first.clone());
            }
        }
    }
    None
}

fn illegal_type(table: &ActionTable, node: &Arc<Node>) -> Option<Problem> {
    let mut names = node.type_names().filter(|_| !node.may_have_any_type() && node.class != NodeClass::Machine);
    names.find_map(|name| Some(Problem::IllegalType(name.into(), table.illegal(name)?.clone())))
}

fn reachable(dag: &Dag) -> FxHashSet<NodeId> {
    let (mut seen, mut pending) = (FxHashSet::default(), Vec::from_iter(dag.root.map(|root| root.node)));
    while let Some(id) = pending.pop() {
        if let Some(node) = dag.get(id).filter(|_| seen.insert(id)) {
            pending.extend(node.operands.iter().map(|operand| operand.node));
        }
    }
    seen
}

/// LLVM makes short-lived cycles on purpose, and never gets through a block with one that stays.
fn cycle(trace: &Trace, block: usize) -> Option<Malformed> {
    let steps = trace.blocks()[block].steps;
    let last = trace.state_after(steps.last()).dag;
    let (mut lasting, used) = (last.nodes_on_cycles(), reachable(&last));
    lasting.retain(|id| used.contains(id) && trace.capabilities().observed_steps);
    lasting.first()?;
    let rewirings: Vec<StepId> =
        trace.innermost(steps).filter(|&it| !trace.step(it).effects().updated.is_empty()).collect();
    let on_cycles = |step: StepId| trace.state_after(step).dag.nodes_on_cycles();
    // From the end in growing strides, since an earlier cycle may have come and gone.
    let strides = (0..usize::BITS).map_while(|power| rewirings.len().checked_sub(1 << power));
    let clear = strides.into_iter().find(|&at| on_cycles(rewirings[at]).is_empty()).unwrap_or(0);
    let step = *rewirings[clear..].get(rewirings[clear..].partition_point(|&step| on_cycles(step).is_empty()))?;
    let nodes = Vec::from_iter(on_cycles(step));
    let closing = trace.step(step).effects().updated.iter().map(|node| node.id).find(|id| nodes.contains(id));
    Some(Malformed { step, node: closing.or(nodes.first().copied())?, problem: Problem::Cycle(nodes) })
}
