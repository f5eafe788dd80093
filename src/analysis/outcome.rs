//! What a step made of its node.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::graph::{EdgeKind, Node, NodeClass, NodeId, Value};
use crate::trace::{Step, StepId, Trace};

/// Machine nodes that only give a value another register class or a place in a larger register.
const WRAPPERS: [&str; 5] = ["EXTRACT_SUBREG", "INSERT_SUBREG", "SUBREG_TO_REG", "COPY_TO_REGCLASS", "IMPLICIT_DEF"];
const MAX_WRAPPERS: usize = 8;

pub enum Outcome<'a> {
    /// The node has another opcode now, or a node that the step wrote has its place.
    Became(&'a Arc<Node>),
    Existing(Value),
    /// Only its place in the chain was left, and its users now follow this older value.
    Removed(Value),
}

impl<'a> Outcome<'a> {
    pub fn of(trace: &'a Trace, step: StepId) -> Option<Outcome<'a>> {
        let (node, record) = (trace.subject(step)?, trace.step(step));
        let effects = record.effects();
        let written = |id| effects.written().find(|other| other.id == id);
        let replacements = effects.replaced.iter().filter(|pair| pair.0.node == node.id && pair.1.node != node.id);
        let Some(pair) = replacements.min_by_key(|pair| pair.0.result) else {
            let morphed = written(node.id).filter(|morphed| morphed.opcode != node.opcode);
            return morphed.map(|morphed| Outcome::Became(unwrapped(record, morphed)));
        };
        let follows_chain = node.memory().is_some() && node.operands.first() == Some(&pair.1);
        Some(match written(pair.1.node) {
            _ if follows_chain && node.edge_kind(pair.0.result) == EdgeKind::Chain => Outcome::Removed(pair.1),
            Some(replacement) => Outcome::Became(unwrapped(record, replacement)),
            None => Outcome::Existing(pair.1),
        })
    }

    pub fn node(&self) -> NodeId {
        match self {
            Outcome::Became(node) => node.id,
            Outcome::Existing(value) | Outcome::Removed(value) => value.node,
        }
    }
}

/// The nearest real instruction that the step made under a wrapper, or else the node itself.
fn unwrapped<'a>(step: &'a Step, node: &'a Arc<Node>) -> &'a Arc<Node> {
    let mut pending = VecDeque::from([node]);
    for _ in 0..MAX_WRAPPERS {
        let Some(next) = pending.pop_front() else { break };
        if !WRAPPERS.contains(&next.opcode.as_str()) {
            return next;
        }
        let made = next.operands.iter().filter_map(|value| step.effects().added.iter().find(|it| it.id == value.node));
        pending.extend(made.filter(|operand| operand.class == NodeClass::Machine));
    }
    node
}
