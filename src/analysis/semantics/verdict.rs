//! What can be said of a step.

use smol_str::SmolStr;

use crate::eval::Datum;
use crate::graph::{Node, NodeId, Opcode, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// `inputs` is summed over the values that the step replaces. It is 0 if both sides are the same term.
    NoDifference {
        inputs: u64,
        exhaustive: bool,
        proof: Proof,
    },
    Differs(Box<Counterexample>),
    NotChecked(Reason),
}

/// The weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    NotTried,
    Undecided,
    Proved,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    pub inputs: Vec<(Value, Datum)>,
    /// The replaced value, and what took its place.
    pub old: Value,
    pub new: Value,
    pub subject: Subject,
    /// The subject before the step and after it.
    pub compared: Option<[Datum; 2]>,
    /// Where the subject is poison, the bits that a machine computes for it.
    pub on_machine: Option<Datum>,
    /// Each value that was evaluated on that side, operands first.
    pub before: Vec<(Value, Datum)>,
    pub after: Vec<(Value, Datum)>,
    pub kind: MismatchKind,
    /// The bits that a machine computes are right, or are for some machine.
    pub is_warning: bool,
    pub poison: Option<PoisonPath>,
    /// The node that the difference reaches, in the graph after the step.
    pub observer: Option<NodeId>,
    /// For a whole legalization phase: the inner step that all this is about.
    pub inner: Option<usize>,
}

/// What is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Value,
    /// A value, and what its parts give together.
    Parts,
    /// The bytes that this store writes to, once all the step's stores are done.
    Memory(NodeId),
    /// The address of this access.
    Address(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoisonPath {
    /// The value that makes the poison.
    pub source: Value,
    /// If that poison was there before the step: the node that now lets it through, and its operand that has it.
    pub passage: Option<(NodeId, Value)>,
}

/// The mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MismatchKind {
    /// Other bits, for some of the results that LLVM leaves to the target.
    Unspecified,
    /// An access claims this alignment, and its address may not have it.
    Alignment(u64),
    /// Poison where there was none.
    Poison,
    /// This division has undefined behaviour where there was none.
    Trap(Value),
    /// These accesses touch the same bytes, and are in no order.
    Order([NodeId; 2]),
    Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Ir,
    Log,
    Unfinished,
    NothingReplaced,
    Order,
    /// These accesses lose their order, which is right if they cannot overlap.
    Alias([NodeId; 2]),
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

impl Verdict {
    /// As JSON spells it.
    pub fn name(&self) -> &'static str {
        match self {
            Verdict::NoDifference { .. } => "no-difference",
            Verdict::Differs(_) => "differs",
            Verdict::NotChecked(_) => "not-checked",
        }
    }

    /// Whether there was anything to check.
    pub fn counts(&self) -> bool {
        *self != Verdict::NotChecked(Reason::NothingReplaced)
    }

    pub fn is_proved(&self) -> bool {
        matches!(self, Verdict::NoDifference { proof: Proof::Proved, .. })
    }

    pub fn counterexample(&self) -> Option<&Counterexample> {
        if let Verdict::Differs(example) = self { Some(example) } else { None }
    }

    /// The verdict on two pieces of work together.
    pub fn and(self, other: Verdict) -> Verdict {
        use Verdict::*;
        match (self, other) {
            (NotChecked(Reason::NothingReplaced), only) | (only, NotChecked(Reason::NothingReplaced)) => only,
            (Differs(first), Differs(second)) if first.is_warning && !second.is_warning => Differs(second),
            (Differs(example), _) | (_, Differs(example)) => Differs(example),
            (NotChecked(reason), _) | (_, NotChecked(reason)) => NotChecked(reason),
            (
                NoDifference { inputs, exhaustive, proof },
                NoDifference { inputs: more, exhaustive: too, proof: other },
            ) => NoDifference { inputs: inputs + more, exhaustive: exhaustive && too, proof: proof.min(other) },
        }
    }
}

impl Reason {
    pub fn unknown(node: &Node) -> Reason {
        let reason = if touches_memory(node) { Reason::Memory } else { Reason::Unknown };
        reason(node.id, node.opcode.text())
    }
}

pub fn touches_memory(node: &Node) -> bool {
    matches!(node.op(), Opcode::Load | Opcode::Store) || node.memory().is_some()
}
