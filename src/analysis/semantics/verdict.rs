//! What can be said of a step.

use smol_str::SmolStr;

use crate::eval::Datum;
use crate::graph::{Node, NodeId, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// `inputs` is summed over the values that the step replaces.
    NoDifference {
        inputs: u64,
        exhaustive: bool,
    },
    Differs(Box<Counterexample>),
    NotChecked(Reason),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    pub inputs: Vec<(Value, Datum)>,
    /// The replaced value, and what took its place.
    pub old: Value,
    pub new: Value,
    /// Each value that was evaluated on that side, operands first.
    pub before: Vec<(Value, Datum)>,
    pub after: Vec<(Value, Datum)>,
    pub kind: MismatchKind,
    /// The store, load, copy or branch that the difference reaches, in the graph after the step.
    pub observer: Option<NodeId>,
}

/// The mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MismatchKind {
    /// Poison from a constant in whose place any number would be right. It is only a warning.
    Padding,
    /// Any other poison where there was none.
    Poison,
    /// This division has undefined behaviour where there was none.
    Trap(Value),
    Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Ir,
    Log,
    Unfinished,
    NothingReplaced,
    Order,
    /// The verdict hangs on what this node computes.
    Unknown(NodeId, SmolStr),
    /// The verdict hangs on what this node finds in memory, or does to it.
    Memory(NodeId, SmolStr),
    Alignment(NodeId, SmolStr),
    FastMath(NodeId, SmolStr),
    Type(SmolStr),
    TooLarge,
    Cycle,
    Unreadable,
    AlwaysUndefined,
}

impl MismatchKind {
    pub fn is_poison(self) -> bool {
        matches!(self, MismatchKind::Poison | MismatchKind::Padding)
    }
}

impl Verdict {
    /// As JSON spells it.
    pub fn name(&self) -> &'static str {
        match self {
            Verdict::NoDifference { .. } => "no-difference",
            Verdict::Differs(_) => "differs",
            Verdict::NotChecked(_) => "not-checked",
        }
    }
}

impl Reason {
    pub fn unknown(node: &Node) -> Reason {
        let reason = if super::memory::is_access(node) { Reason::Memory } else { Reason::Unknown };
        reason(node.id, node.opcode.text())
    }
}
