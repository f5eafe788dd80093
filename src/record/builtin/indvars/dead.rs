//! Values that nothing needs.

use rustc_hash::FxHashSet;

use super::function::{Function, Id, Value};
use super::loops::Loop;

const PURE: [&str; 23] = [
    "add",
    "sub",
    "mul",
    "udiv",
    "sdiv",
    "urem",
    "srem",
    "shl",
    "lshr",
    "ashr",
    "and",
    "or",
    "xor",
    "icmp",
    "select",
    "phi",
    "trunc",
    "sext",
    "zext",
    "bitcast",
    "freeze",
    "getelementptr",
    "ptrtoint",
];

pub fn is_pure(value: &Value) -> bool {
    PURE.contains(&value.opcode.as_str())
}

/// Those of the loop and its preheader, in their order, with cycles that only use themselves.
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
