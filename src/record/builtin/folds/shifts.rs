//! Shifts by constants.

use super::FoldContext;
use super::casts::sign_extend_in_register;
use crate::graph::{Opcode, Value};
use crate::record::builtin::integer::{binary, ones};

/// `shl x, c` with `c` at least the width → `poison`
pub fn overshift_is_poison(cx: &mut FoldContext) -> Option<Value> {
    let (_, amount) = cx.graph.with_constant(cx.node, cx.op).filter(|_| cx.op.is_shift())?;
    (amount >= cx.bits.into()).then(|| cx.graph.poison(cx.ty))
}

/// `shl (shl x, c1), c2` → `shl x, c1 + c2`, and likewise to the right
pub fn merge_shifts(cx: &mut FoldContext) -> Option<Value> {
    let (inner, second) = cx.graph.shifted(cx.node, cx.op)?;
    let (value, first) = cx.graph.shifted(inner, cx.op)?;
    Some(match first + second {
        total if total < cx.bits || cx.op == Opcode::Sra => {
            cx.binary_with_constant(cx.op, value, total.min(cx.bits - 1).into())
        }
        _ => cx.graph.constant(cx.ty, 0),
    })
}

/// `shl (srl x, c1), c2` → `and (one shift of x), mask`, and likewise `srl` of `shl`
pub fn mask_opposite_shifts(cx: &mut FoldContext) -> Option<Value> {
    let (inner, second) = cx.graph.shifted(cx.node, cx.op).filter(|_| cx.op != Opcode::Sra)?;
    let opposite = if cx.op == Opcode::Shl { Opcode::Srl } else { Opcode::Shl };
    let (value, first) = cx.graph.shifted(inner, opposite)?;
    if first != second && !cx.graph.has_one_use(inner) {
        return None;
    }
    let mask = binary(cx.op, binary(opposite, ones(cx.bits), first.into(), cx.bits)?, second.into(), cx.bits)?;
    let shifted =
        cx.binary_with_constant(if first > second { opposite } else { cx.op }, value, first.abs_diff(second).into());
    Some(cx.binary_with_constant(Opcode::And, shifted, mask))
}

/// `sra (shl x, c), c` → `sign_extend_inreg x`
pub fn extend_in_register(cx: &mut FoldContext) -> Option<Value> {
    let (inner, amount) = cx.graph.shifted(cx.node, Opcode::Sra)?;
    let (value, _) = cx.graph.shifted(inner, Opcode::Shl).filter(|&(_, first)| first == amount && amount > 0)?;
    Some(sign_extend_in_register(cx, value, cx.bits - amount))
}

/// `shl (mul x, c1), c2` and `mul (shl x, c2), c1` → `mul x, c1 << c2`
pub fn merge_shift_and_multiply(cx: &mut FoldContext) -> Option<Value> {
    let (value, factor, amount) = if cx.op == Opcode::Shl {
        let (inner, amount) = cx.graph.shifted(cx.node, Opcode::Shl)?;
        let (value, factor) = cx.graph.with_constant(inner, Opcode::Mul).filter(|_| cx.graph.has_one_use(inner))?;
        (value, factor, amount)
    } else {
        let (inner, factor) = cx.graph.with_constant(cx.node, Opcode::Mul)?;
        let (value, amount) = cx.graph.shifted(inner, Opcode::Shl)?;
        (value, factor, amount)
    };
    Some(cx.binary_with_constant(Opcode::Mul, value, factor << amount))
}

/// `and x, mask` → `x`, where `x` is a shift or an extension that has cleared those bits already
pub fn drop_redundant_mask(cx: &mut FoldContext) -> Option<Value> {
    let (graph, (value, mask)) = (&cx.graph, cx.graph.with_constant(cx.node, Opcode::And)?);
    let possible = match graph.op(value) {
        Opcode::ZeroExtend => {
            graph.operands(value, Opcode::ZeroExtend).map(|[narrow]| ones(graph.type_of(narrow).scalar_bits()))
        }
        shift => binary(shift, ones(cx.bits), graph.shifted(value, shift)?.1.into(), cx.bits),
    };
    (possible? & !mask == 0).then_some(value)
}
