//! Values that nothing needs.

use rustc_hash::FxHashSet;

use super::function::{Function, Id, Value};
use super::loops::Loop;

pub fn is_pure(value: &Value) -> bool {
    value.propagates_poison()
        || matches!(&*value.opcode, "udiv" | "sdiv" | "urem" | "srem" | "select" | "phi" | "freeze" | "ptrtoint")
}

/// The dead values of the loop and its preheader, in order, including cycles that only use themselves.
pub fn values(function: &Function, it: &Loop) -> Vec<Id> {
    let is_near = |value: &Value| it.holds(value) || value.block == Some(it.preheader);
    let mut candidates: Vec<Id> =
        function.instructions().filter(|&id| is_pure(&function[id]) && is_near(&function[id])).collect();
    let mut dead: FxHashSet<Id> = candidates.iter().copied().collect();
    let is_needed = |id: &Id| function[*id].users.iter().any(|user| !dead.contains(user));
    let mut live: Vec<Id> = candidates.iter().copied().filter(is_needed).collect();
    while let Some(id) = live.pop() {
        if dead.remove(&id) {
            live.extend(&function[id].operands);
        }
    }
    candidates.retain(|id| dead.contains(id));
    candidates
}
