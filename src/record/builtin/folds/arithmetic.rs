//! Constants, identities, canonical order, strength reduction and reassociation.

use super::Site;
use crate::graph::Value;
use crate::record::builtin::integer::ones;
use crate::record::builtin::op::Op;

/// `op c1, c2` → `c`
pub fn compute_constants(site: &mut Site) -> Option<Value> {
    let [left, right] = site.pair()?;
    site.graph.computed_binary(site.op, left, right)
}

/// `op c, x` → `op x, c`
pub fn move_constant_right(site: &mut Site) -> Option<Value> {
    let [left, right] = site.pair().filter(|_| site.op.is_commutative())?;
    (site.graph.is_constant(left) && !site.graph.is_constant(right)).then(|| site.binary(site.op, right, left))
}

/// `add x, 0`, `and x, -1`, `mul x, 1` and the like → `x`
pub fn drop_neutral_operand(site: &mut Site) -> Option<Value> {
    let [left, right] = site.pair()?;
    let by_one = matches!(site.op, Op::Mul | Op::UDiv | Op::SDiv) && site.graph.splat(right) == Some(1);
    if by_one { Some(left) } else { site.graph.without_neutral(site.op, left, right) }
}

/// `mul x, 0`, `and x, 0`, `or x, -1`, `shl 0, x` → the constant
pub fn absorb_into_constant(site: &mut Site) -> Option<Value> {
    let [left, right] = site.pair()?;
    let (operand, absorbing) = match site.op {
        Op::Mul | Op::And | Op::UMin => (right, 0),
        Op::Or | Op::UMax => (right, ones(site.bits)),
        Op::Shl | Op::Srl | Op::Sra => (left, 0),
        _ => return None,
    };
    (site.graph.splat(operand)? == absorbing).then_some(operand)
}

/// `sub x, x` → `0`; `and x, x` → `x`
pub fn fold_equal_operands(site: &mut Site) -> Option<Value> {
    let [left, _] = site.pair().filter(|[left, right]| left == right)?;
    match site.op {
        Op::Sub | Op::Xor => Some(site.graph.constant(site.ty, 0)),
        Op::And | Op::Or | Op::SMin | Op::SMax | Op::UMin | Op::UMax => Some(left),
        _ => None,
    }
}

/// `sub (add x, y), y`, `add (sub x, y), y`, `xor (xor x, y), y` → `x`
pub fn cancel_inverse(site: &mut Site) -> Option<Value> {
    let [left, right] = site.pair()?;
    let inverse = match site.op {
        Op::Sub => Op::Add,
        Op::Add => Op::Sub,
        Op::Xor => Op::Xor,
        _ => return None,
    };
    let remainder = |inner, undone| match site.graph.operands(inner, inverse)? {
        [kept, other] if other == undone => Some(kept),
        [other, kept] if other == undone && inverse.is_commutative() => Some(kept),
        _ => None,
    };
    remainder(left, right).or_else(|| remainder(right, left).filter(|_| site.op.is_commutative()))
}

/// `sub x, c` → `add x, -c`
pub fn subtract_constant_by_adding(site: &mut Site) -> Option<Value> {
    let (value, number) = site.graph.with_constant(site.node, Op::Sub)?;
    Some(site.with_number(Op::Add, value, number.wrapping_neg()))
}

/// `mul x, 2^k` → `shl x, k`
pub fn multiply_by_shifting(site: &mut Site) -> Option<Value> {
    let (value, factor) = by_power_of_two(site, Op::Mul)?;
    Some(site.with_number(Op::Shl, value, factor.ilog2().into()))
}

/// `mul x, -1` → `sub 0, x`
pub fn multiply_by_negating(site: &mut Site) -> Option<Value> {
    let (value, _) = site.graph.with_constant(site.node, Op::Mul).filter(|&(_, factor)| factor == ones(site.bits))?;
    let zero = site.graph.constant(site.ty, 0);
    Some(site.binary(Op::Sub, zero, value))
}

/// `udiv x, 2^k` → `srl x, k`
pub fn divide_by_shifting(site: &mut Site) -> Option<Value> {
    let (value, divisor) = by_power_of_two(site, Op::UDiv)?;
    Some(site.with_number(Op::Srl, value, divisor.ilog2().into()))
}

/// `urem x, 2^k` → `and x, 2^k - 1`
pub fn remainder_by_masking(site: &mut Site) -> Option<Value> {
    let (value, divisor) = by_power_of_two(site, Op::URem)?;
    Some(site.with_number(Op::And, value, divisor - 1))
}

fn by_power_of_two(site: &Site, op: Op) -> Option<(Value, u128)> {
    site.graph.with_constant(site.node, op).filter(|(_, number)| number.is_power_of_two())
}

/// `op (op x, c1), c2` → `op x, (op c1, c2)`
pub fn merge_constants(site: &mut Site) -> Option<Value> {
    let [inner, second] = site.pair().filter(|_| site.op.is_commutative())?;
    let [value, first] = site.graph.operands(inner, site.op)?;
    let merged = site.graph.computed_binary(site.op, first, second)?;
    Some(site.binary(site.op, value, merged))
}

/// `op (op x, c), y` → `op (op x, y), c`, which brings constants together
pub fn hoist_constant(site: &mut Site) -> Option<Value> {
    let [left, right] = site.pair().filter(|_| site.op.is_commutative())?;
    let ([value, constant], other) = [(left, right), (right, left)].into_iter().find_map(|(inner, other)| {
        let operands = site.graph.operands(inner, site.op).filter(|[_, constant]| site.graph.is_constant(*constant))?;
        (site.graph.has_one_use(inner) && !site.graph.is_constant(other)).then_some((operands, other))
    })?;
    let inner = site.binary(site.op, value, other);
    Some(site.binary(site.op, inner, constant))
}
