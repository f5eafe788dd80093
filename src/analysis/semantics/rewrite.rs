//! A step with the graphs around it.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::objects::Objects;
use crate::eval::TargetInfo;
use crate::graph::{Dag, Node, NodeId, Opcode, Value};
use crate::trace::{Effects, Function, StepKind};

pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;

/// How many legalized nodes are looked through.
const MAX_FORWARDS: usize = 64;

#[derive(Clone, Copy)]
pub struct Rewrite<'a> {
    pub before: &'a Dag,
    pub after: &'a Dag,
    pub effects: &'a Effects,
    pub kind: StepKind,
    /// The node that the step works on.
    pub subject: Option<NodeId>,
    pub target: TargetInfo,
    /// In `before`.
    pub users: &'a Users,
    pub function: &'a Function,
    pub objects: &'a OnceLock<Objects>,
    /// An option or an attribute may have let LLVM use fast math, with no flag on a node.
    pub has_fast_math_option: bool,
    /// It comes from a log, which may lack nodes and does not print changes in place.
    pub is_inferred: bool,
}

/// Each used value with each of its users, kept up to date from step to step.
pub struct Users(BTreeSet<(Value, NodeId)>);

impl<'a> Rewrite<'a> {
    pub fn graphs(&self) -> [&'a Dag; 2] {
        [self.before, self.after]
    }

    /// Whether the node is the same operation on both sides, whatever became of its operands and flags.
    pub fn keeps(&self, id: NodeId) -> bool {
        let versions = self.before.get(id).zip(self.after.get(id));
        versions.is_some_and(|(old, new)| old.opcode == new.opcode && old.types == new.types)
    }

    pub fn objects(&self) -> &'a Objects {
        self.objects.get_or_init(|| Objects::of(&self.function.ir))
    }
}

/// The value of the same type that a legalizer has put in a value's place, or else the value.
pub fn forwarded(dag: &Dag, value: Value) -> Value {
    let next = |value: &Value| {
        let mut parts = dag.get(value.node).filter(|node| node.op() == Opcode::Parts)?.parts_of(value.result);
        parts.next().filter(|&part| type_of(dag, part) == type_of(dag, *value))
    };
    std::iter::successors(Some(value), next).take(MAX_FORWARDS).last().unwrap_or(value)
}

pub fn type_of(dag: &Dag, value: Value) -> Option<&str> {
    dag.get(value.node)?.type_name(value.result)
}

impl Users {
    pub fn of(dag: &Dag) -> Users {
        Users(dag.nodes().flat_map(|node| uses(node)).collect())
    }

    pub fn apply(&mut self, before: &Dag, effects: &Effects) {
        let changed = effects.updated.iter().map(|node| node.id).chain(effects.removed.iter().copied());
        for each in changed.filter_map(|id| before.get(id)).flat_map(|node| uses(node)) {
            self.0.remove(&each);
        }
        self.0.extend(effects.written().flat_map(|node| uses(node)));
    }

    pub fn of_value(&self, value: Value) -> impl Iterator<Item = NodeId> {
        self.0.range((value, NodeId(0))..=(value, NodeId(u32::MAX))).map(|&(_, user)| user)
    }
}

fn uses(node: &Node) -> impl Iterator<Item = (Value, NodeId)> {
    node.operands.iter().map(|&operand| (operand, node.id))
}
