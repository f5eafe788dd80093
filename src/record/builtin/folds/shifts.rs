//! Shifts by constants.

use super::Site;
use super::casts::sign_extend_in_register;
use crate::graph::Value;
use crate::record::builtin::integer::{binary, ones};
use crate::record::builtin::op::Op;

/// `shl x, c` with `c` at least the width → `poison`
pub fn overshift_is_poison(site: &mut Site) -> Option<Value> {
    let (_, amount) = site.graph.with_constant(site.node, site.op).filter(|_| site.op.is_shift())?;
    (amount >= site.bits.into()).then(|| site.graph.poison(site.ty))
}

/// `shl (shl x, c1), c2` → `shl x, c1 + c2`, and likewise to the right
pub fn merge_shifts(site: &mut Site) -> Option<Value> {
    let (inner, second) = site.graph.shifted(site.node, site.op)?;
    let (value, first) = site.graph.shifted(inner, site.op)?;
    Some(match first + second {
        total if total < site.bits || site.op == Op::Sra => {
            site.with_number(site.op, value, total.min(site.bits - 1).into())
        }
        _ => site.graph.constant(site.ty, 0),
    })
}

/// `shl (srl x, c1), c2` → `and (one shift of x), mask`, and likewise `srl` of `shl`
pub fn mask_opposite_shifts(site: &mut Site) -> Option<Value> {
    let (inner, second) = site.graph.shifted(site.node, site.op).filter(|_| site.op != Op::Sra)?;
    let opposite = if site.op == Op::Shl { Op::Srl } else { Op::Shl };
    let (value, first) = site.graph.shifted(inner, opposite)?;
    if first != second && !site.graph.has_one_use(inner) {
        return None;
    }
    let mask = binary(site.op, binary(opposite, ones(site.bits), first.into(), site.bits)?, second.into(), site.bits)?;
    let shifted =
        site.with_number(if first > second { opposite } else { site.op }, value, first.abs_diff(second).into());
    Some(site.with_number(Op::And, shifted, mask))
}

/// `sra (shl x, c), c` → `sign_extend_inreg x`
pub fn extend_in_register(site: &mut Site) -> Option<Value> {
    let (inner, amount) = site.graph.shifted(site.node, Op::Sra)?;
    let (value, _) = site.graph.shifted(inner, Op::Shl).filter(|&(_, first)| first == amount && amount > 0)?;
    Some(sign_extend_in_register(site, value, site.bits - amount))
}

/// `shl (mul x, c1), c2` and `mul (shl x, c2), c1` → `mul x, c1 << c2`
pub fn merge_shift_and_multiply(site: &mut Site) -> Option<Value> {
    let (value, factor, amount) = if site.op == Op::Shl {
        let (inner, amount) = site.graph.shifted(site.node, Op::Shl)?;
        let (value, factor) = site.graph.with_constant(inner, Op::Mul).filter(|_| site.graph.has_one_use(inner))?;
        (value, factor, amount)
    } else {
        let (inner, factor) = site.graph.with_constant(site.node, Op::Mul)?;
        let (value, amount) = site.graph.shifted(inner, Op::Shl)?;
        (value, factor, amount)
    };
    Some(site.with_number(Op::Mul, value, factor << amount))
}

/// `and x, mask` → `x`, where `x` is a shift or an extension that has cleared those bits already
pub fn drop_redundant_mask(site: &mut Site) -> Option<Value> {
    let (graph, (value, mask)) = (&site.graph, site.graph.with_constant(site.node, Op::And)?);
    let possible = match graph.op(value) {
        Op::ZeroExtend => {
            graph.operands(value, Op::ZeroExtend).map(|[narrow]| ones(graph.type_of(narrow).scalar_bits()))
        }
        shift => binary(shift, ones(site.bits), graph.shifted(value, shift)?.1.into(), site.bits),
    };
    (possible? & !mask == 0).then_some(value)
}
