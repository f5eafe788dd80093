//! Moving a shift inside its operand. A target that wants the opposite form must be able to say no.

use super::Site;
use crate::graph::Value;
use crate::record::builtin::integer::{ones, signed};
use crate::record::builtin::op::Op;
use crate::trace::Commit;

const REFUSAL: &str = "the target does not want the shift moved";

/// `shl (add x, c1), c2` → `add (shl x, c2), c1 << c2`, and likewise `or`
pub fn shift_through_add_or(site: &mut Site) -> Option<Value> {
    let (op, value, constant, amount) = shifted_operation(site).filter(|_| site.op == Op::Shl)?;
    if !matches!(op, Op::Add | Op::Or) {
        return None;
    }
    if site.what_if.has(Commit::CommuteHook) && !site.may_commute_with_shift() {
        return site.refuse("shift_through_add_or", REFUSAL);
    }
    let [left, right] = [value, constant].map(|operand| {
        let shifted = site.binary(Op::Shl, operand, amount);
        site.queue(shifted)
    });
    Some(site.binary(op, left, right))
}

/// `shift (logic x, c1), c2` → `logic (shift x, c2), (shift c1, c2)`, where the new shift may merge or be shared
pub fn shift_through_logic(site: &mut Site) -> Option<Value> {
    let (op, value, constant, amount) = shifted_operation(site)?;
    let (graph, number) = (&site.graph, site.graph.splat(constant)?);
    let commutes = match (op, site.op) {
        (Op::Xor, _) if number == ones(site.bits) => false,
        // That is the fold above.
        (Op::Or, Op::Shl) => false,
        (Op::And | Op::Or | Op::Xor, shift) => shift != Op::Sra || (signed(number, site.bits) < 0) == (op == Op::And),
        _ => false,
    };
    let is_shared = matches!(graph.op(value), Op::CopyFromReg | Op::Select) && !graph.has_one_use(site.node);
    if !commutes || !(is_shared || graph.shifted(value, graph.op(value)).is_some()) {
        return None;
    }
    if !site.may_commute_with_shift() {
        return site.refuse("shift_through_logic", REFUSAL);
    }
    let [right, left] = [constant, value].map(|operand| site.binary(site.op, operand, amount));
    Some(site.binary(op, left, right))
}

/// `shift (op x, c1), c2`, where nothing else uses the `op`: `op`, `x`, `c1` and `c2`.
fn shifted_operation(site: &Site) -> Option<(Op, Value, Value, Value)> {
    let (graph, [inner, amount]) = (&site.graph, site.pair()?);
    graph.shifted(site.node, site.op)?;
    let [value, constant] = graph.operands(inner, graph.op(inner))?;
    (graph.has_one_use(inner) && graph.is_constant(constant)).then_some((graph.op(inner), value, constant, amount))
}
