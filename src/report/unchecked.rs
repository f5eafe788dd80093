//! Why a step was not checked, in words and as JSON.

use std::fmt;

use crate::analysis::semantics::Reason;

impl Reason {
    /// As JSON spells it, and as people read it with no node named.
    pub fn kind(&self) -> (&'static str, &'static str) {
        match self {
            Reason::Ir => ("ir", "only DAGs are evaluated, and this is IR"),
            Reason::Log => ("log", "the step is inferred from a debug log"),
            Reason::Unfinished => ("unfinished", "LLVM never completed the step"),
            Reason::NothingReplaced => ("nothing-replaced", "no value is replaced"),
            Reason::Order => ("order", "the order of unknown side effects changes"),
            Reason::Alias(_) => ("alias", "it relies on what alias analysis knows"),
            Reason::Unknown(..) => ("unknown-node", "the meaning of a node is unknown"),
            Reason::Memory(..) => ("memory", "it depends on memory"),
            Reason::Alignment(..) => ("alignment", "it depends on the alignment of an address"),
            Reason::FastMath(..) => ("fast-math", "fast math may allow the difference"),
            Reason::Type(_) => ("type", "a type has no values here"),
            Reason::TooLarge => ("too-large", "it depends on more nodes than are evaluated for one value"),
            Reason::Cycle => ("cycle", "a value depends on itself"),
            Reason::Unreadable => ("unreadable", "the selected instructions cannot be evaluated"),
            Reason::AlwaysUndefined => {
                ("always-undefined", "every input tried has undefined behaviour before the step")
            }
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::Unknown(id, opcode) => write!(out, "the meaning of {id} {opcode} is unknown"),
            Reason::Memory(id, opcode) => write!(out, "it depends on the memory that {id} {opcode} touches"),
            Reason::Alignment(id, opcode) => write!(out, "it depends on the alignment of {id} {opcode}"),
            Reason::FastMath(id, opcode) => write!(out, "fast math on {id} {opcode} may allow the difference"),
            Reason::Alias([one, other]) => {
                write!(out, "it is right if {one} and {other} cannot overlap, which only alias analysis may know")
            }
            Reason::Type(name) => write!(out, "the type {name} has no values here"),
            _ => out.write_str(self.kind().1),
        }
    }
}
