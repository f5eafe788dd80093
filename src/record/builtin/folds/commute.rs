//! Moving a shift inside its operand. A target that wants the opposite form must be able to say no.

use super::FoldContext;
use crate::graph::{Opcode, Value};
use crate::record::builtin::integer::{ones, signed};
use crate::trace::Commit;

const REFUSAL: &str = "the target does not want the shift moved";

/// `shl (add x, c1), c2` → `add (shl x, c2), c1 << c2`, and likewise `or`
pub fn shift_through_add_or(cx: &mut FoldContext) -> Option<Value> {
    let (op, value, constant, amount) = shifted_operation(cx).filter(|_| cx.op == Opcode::Shl)?;
    if !matches!(op, Opcode::Add | Opcode::Or) {
        return None;
    }
    if cx.what_if.has(Commit::CommuteHook) && !cx.may_commute_with_shift() {
        return cx.refuse("shift_through_add_or", REFUSAL);
    }
    let [left, right] = [value, constant].map(|operand| {
        let shifted = cx.binary(Opcode::Shl, operand, amount);
        cx.queue(shifted)
    });
    Some(cx.binary(op, left, right))
}

/// `shift (logic x, c1), c2` → `logic (shift x, c2), (shift c1, c2)`, where the new shift may merge or be shared
pub fn shift_through_logic(cx: &mut FoldContext) -> Option<Value> {
    let (op, value, constant, amount) = shifted_operation(cx)?;
    let (graph, number) = (&cx.graph, cx.graph.splat(constant)?);
    let commutes = match (op, cx.op) {
        (Opcode::Xor, _) if number == ones(cx.bits) => false,
        // That is the fold above.
        (Opcode::Or, Opcode::Shl) => false,
        (Opcode::And | Opcode::Or | Opcode::Xor, shift) => {
            shift != Opcode::Sra || (signed(number, cx.bits) < 0) == (op == Opcode::And)
        }
        _ => false,
    };
    let is_shared = matches!(graph.op(value), Opcode::CopyFromReg | Opcode::Select) && !graph.has_one_use(cx.node);
    if !commutes || !(is_shared || graph.shifted(value, graph.op(value)).is_some()) {
        return None;
    }
    if !cx.may_commute_with_shift() {
        return cx.refuse("shift_through_logic", REFUSAL);
    }
    let [right, left] = [constant, value].map(|operand| cx.binary(cx.op, operand, amount));
    Some(cx.binary(op, left, right))
}

/// `shift (op x, c1), c2`, where nothing else uses the `op`: `op`, `x`, `c1` and `c2`.
fn shifted_operation(cx: &FoldContext) -> Option<(Opcode, Value, Value, Value)> {
    let (graph, [inner, amount]) = (&cx.graph, cx.binary_operands()?);
    graph.shifted(cx.node, cx.op)?;
    let [value, constant] = graph.operands(inner, graph.op(inner))?;
    (graph.has_one_use(inner) && graph.is_constant(constant)).then_some((graph.op(inner), value, constant, amount))
}
