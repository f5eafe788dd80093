//! Which older node each new node of a step stems from.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::History;
use crate::graph::{Node, NodeId};
use crate::trace::{Replacement, Step, StepId, StepKind, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Initial,
    /// It was given that node's users.
    Replaced(NodeId),
    /// A legalizer made it to stand for that node, or for a half of it. All links below are inferred.
    PartOf(NodeId),
    /// It was made while the engine worked on that node.
    During(NodeId),
    /// The step removed that node, which was made for the same IR instruction.
    SameInstruction(NodeId),
    /// That node, which the step made or changed, uses it.
    OperandOf(NodeId),
    Unknown,
}

impl Origin {
    pub fn parent(self) -> Option<NodeId> {
        match self {
            Origin::Initial | Origin::Unknown => None,
            Origin::Replaced(id)
            | Origin::PartOf(id)
            | Origin::During(id)
            | Origin::SameInstruction(id)
            | Origin::OperandOf(id) => Some(id),
        }
    }

    pub fn is_inferred(self) -> bool {
        matches!(self, Origin::During(_) | Origin::SameInstruction(_) | Origin::OperandOf(_))
    }
}

/// The best evidence for each added node that has any. `history` ends before the step.
pub(super) fn of_added(history: &History, trace: &Trace, index: StepId) -> FxHashMap<NodeId, Origin> {
    let (step, effects) = (trace.step(index), trace.step(index).effects());
    if step.kind == StepKind::Build {
        let origin = if trace.is_initial_graph(index) { Origin::Initial } else { Origin::Unknown };
        return effects.added.iter().map(|node| (node.id, origin)).collect();
    }
    let mut origins = FxHashMap::default();
    if effects.added.is_empty() {
        return origins;
    }
    let added: FxHashMap<NodeId, &Node> = effects.added.iter().map(|node| (node.id, &**node)).collect();
    let is_usable = |pair: &&Replacement| added.contains_key(&pair.1.node) && history.lifetime(pair.0.node).is_some();
    let mut pairs: Vec<&Replacement> = effects.replaced.iter().filter(is_usable).collect();
    // A node that takes over several stems from the step's own, or else from a value rather than a chain.
    pairs.sort_by_key(|Replacement(old, _)| (Some(old.node) != step.node, old.result));
    for Replacement(old, new) in pairs {
        origins.entry(new.node).or_insert(Origin::Replaced(old.node));
    }
    for parts in step.legalization().iter().flat_map(|it| &it.parts) {
        for part in parts.values.iter().filter(|part| added.contains_key(&part.node)) {
            origins.entry(part.node).or_insert(Origin::PartOf(parts.of.node));
        }
    }
    if let Some(subject) = step.node.or(history.selecting.filter(|_| step.kind == StepKind::SelectRest)) {
        for node in &effects.added {
            origins.entry(node.id).or_insert(Origin::During(subject));
        }
    } else {
        match_instructions(history, step, &mut origins);
        follow_operands(step, &added, &mut origins);
    }
    origins
}

/// For a phase whose inner steps are unknown. Its new nodes inherit the IR order of those that they stand for.
fn match_instructions(history: &History, step: &Step, origins: &mut FxHashMap<NodeId, Origin>) {
    let mut removed: Vec<_> = step.effects().removed.iter().filter_map(|&id| history.latest(id)).collect();
    // An instruction's last node is its result, so that one wins.
    removed.sort_by_key(|node| node.id);
    let mut candidates = FxHashMap::default();
    for node in removed {
        if let Some(line) = node.ir_line {
            candidates.extend([((line, None), node.id), ((line, Some(&node.opcode)), node.id)]);
        }
    }
    for node in &step.effects().added {
        let Some(line) = node.ir_line else { continue };
        if let Some(&old) = candidates.get(&(line, Some(&node.opcode))).or(candidates.get(&(line, None))) {
            origins.entry(node.id).or_insert(Origin::SameInstruction(old));
        }
    }
}

/// The rest stem from their nearest user whose origin is known.
fn follow_operands(step: &Step, added: &FxHashMap<NodeId, &Node>, origins: &mut FxHashMap<NodeId, Origin>) {
    let known = step.effects().added.iter().filter(|node| origins.contains_key(&node.id));
    let mut users: VecDeque<&Node> = known.chain(&step.effects().updated).map(|node| &**node).collect();
    while let Some(user) = users.pop_front() {
        for &operand in user.operands.iter().filter_map(|value| added.get(&value.node)) {
            if let Entry::Vacant(entry) = origins.entry(operand.id) {
                entry.insert(Origin::OperandOf(user.id));
                users.push_back(operand);
            }
        }
    }
}
