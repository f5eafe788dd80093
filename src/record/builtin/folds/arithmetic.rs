//! Constants, identities, canonical order, strength reduction and reassociation.

use super::FoldContext;
use crate::graph::{Opcode, Value};
use crate::record::builtin::integer::ones;

/// `op c1, c2` → `c`
pub fn compute_constants(cx: &mut FoldContext) -> Option<Value> {
    let [left, right] = cx.binary_operands()?;
    cx.graph.constant_fold_binary(cx.op, left, right)
}

/// `op c, x` → `op x, c`
pub fn move_constant_right(cx: &mut FoldContext) -> Option<Value> {
    let [left, right] = cx.binary_operands().filter(|_| cx.op.is_reassociable())?;
    (cx.graph.is_constant(left) && !cx.graph.is_constant(right)).then(|| cx.binary(cx.op, right, left))
}

/// `add x, 0`, `and x, -1`, `mul x, 1` and the like → `x`
pub fn drop_neutral_operand(cx: &mut FoldContext) -> Option<Value> {
    let [left, right] = cx.binary_operands()?;
    let by_one = matches!(cx.op, Opcode::Mul | Opcode::Udiv | Opcode::Sdiv) && cx.graph.splat(right) == Some(1);
    if by_one { Some(left) } else { cx.graph.drop_identity_operand(cx.op, left, right) }
}

/// `mul x, 0`, `and x, 0`, `or x, -1`, `shl 0, x` → the constant
pub fn absorb_into_constant(cx: &mut FoldContext) -> Option<Value> {
    let [left, right] = cx.binary_operands()?;
    let (operand, absorbing) = match cx.op {
        Opcode::Mul | Opcode::And | Opcode::Umin => (right, 0),
        Opcode::Or | Opcode::Umax => (right, ones(cx.bits)),
        Opcode::Shl | Opcode::Srl | Opcode::Sra => (left, 0),
        _ => return None,
    };
    (cx.graph.splat(operand)? == absorbing).then_some(operand)
}

/// `sub x, x` → `0`; `and x, x` → `x`
pub fn fold_equal_operands(cx: &mut FoldContext) -> Option<Value> {
    let [left, _] = cx.binary_operands().filter(|[left, right]| left == right)?;
    match cx.op {
        Opcode::Sub | Opcode::Xor => Some(cx.graph.constant(cx.ty, 0)),
        Opcode::And | Opcode::Or | Opcode::Smin | Opcode::Smax | Opcode::Umin | Opcode::Umax => Some(left),
        _ => None,
    }
}

/// `sub (add x, y), y`, `add (sub x, y), y`, `xor (xor x, y), y` → `x`
pub fn cancel_inverse(cx: &mut FoldContext) -> Option<Value> {
    let [left, right] = cx.binary_operands()?;
    let inverse = match cx.op {
        Opcode::Sub => Opcode::Add,
        Opcode::Add => Opcode::Sub,
        Opcode::Xor => Opcode::Xor,
        _ => return None,
    };
    let remainder = |inner, undone| match cx.graph.operands(inner, inverse)? {
        [kept, other] if other == undone => Some(kept),
        [other, kept] if other == undone && inverse.is_reassociable() => Some(kept),
        _ => None,
    };
    remainder(left, right).or_else(|| remainder(right, left).filter(|_| cx.op.is_reassociable()))
}

/// `sub x, c` → `add x, -c`
pub fn subtract_constant_by_adding(cx: &mut FoldContext) -> Option<Value> {
    let (value, number) = cx.graph.with_constant(cx.node, Opcode::Sub)?;
    Some(cx.binary_with_constant(Opcode::Add, value, number.wrapping_neg()))
}

/// `mul x, 2^k` → `shl x, k`
pub fn multiply_by_shifting(cx: &mut FoldContext) -> Option<Value> {
    let (value, factor) = by_power_of_two(cx, Opcode::Mul)?;
    Some(cx.binary_with_constant(Opcode::Shl, value, factor.ilog2().into()))
}

/// `mul x, -1` → `sub 0, x`
pub fn multiply_by_negating(cx: &mut FoldContext) -> Option<Value> {
    let (value, _) = cx.graph.with_constant(cx.node, Opcode::Mul).filter(|&(_, factor)| factor == ones(cx.bits))?;
    let zero = cx.graph.constant(cx.ty, 0);
    Some(cx.binary(Opcode::Sub, zero, value))
}

/// `udiv x, 2^k` → `srl x, k`
pub fn divide_by_shifting(cx: &mut FoldContext) -> Option<Value> {
    let (value, divisor) = by_power_of_two(cx, Opcode::Udiv)?;
    Some(cx.binary_with_constant(Opcode::Srl, value, divisor.ilog2().into()))
}

/// `urem x, 2^k` → `and x, 2^k - 1`
pub fn remainder_by_masking(cx: &mut FoldContext) -> Option<Value> {
    let (value, divisor) = by_power_of_two(cx, Opcode::Urem)?;
    Some(cx.binary_with_constant(Opcode::And, value, divisor - 1))
}

fn by_power_of_two(cx: &FoldContext, op: Opcode) -> Option<(Value, u128)> {
    cx.graph.with_constant(cx.node, op).filter(|(_, number)| number.is_power_of_two())
}

/// `op (op x, c1), c2` → `op x, (op c1, c2)`
pub fn merge_constants(cx: &mut FoldContext) -> Option<Value> {
    let [inner, second] = cx.binary_operands().filter(|_| cx.op.is_reassociable())?;
    let [value, first] = cx.graph.operands(inner, cx.op)?;
    let merged = cx.graph.constant_fold_binary(cx.op, first, second)?;
    Some(cx.binary(cx.op, value, merged))
}

/// `op (op x, c), y` → `op (op x, y), c`, which brings constants together
pub fn hoist_constant(cx: &mut FoldContext) -> Option<Value> {
    let [left, right] = cx.binary_operands().filter(|_| cx.op.is_reassociable())?;
    let ([value, constant], other) = [(left, right), (right, left)].into_iter().find_map(|(inner, other)| {
        let operands = cx.graph.operands(inner, cx.op).filter(|[_, constant]| cx.graph.is_constant(*constant))?;
        (cx.graph.has_one_use(inner) && !cx.graph.is_constant(other)).then_some((operands, other))
    })?;
    let inner = cx.binary(cx.op, value, other);
    Some(cx.binary(cx.op, inner, constant))
}
