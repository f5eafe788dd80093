//! Integer nodes that compute each lane from the same lane of their operands, and reductions.

use dashu_int::IBig;

use super::Undef;
use super::conditions::{encode, with_carry};
use super::context::{NodeContext, OpSemantics};
use super::datum::{self, Datum, Lane, ones};
use super::int_lanes::IntLaneOp;
use super::integer::{self, clamp_signed, clamp_unsigned};
use crate::graph::Opcode::*;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (opcode, shape, booleans) = (cx.node.op(), cx.shape, cx.booleans());
    match (opcode, &cx.operands[..]) {
        (AnyExtend, &[from]) if cx.is_lanewise(1) => {
            cx.by_lane(move |x, at, _| x[0].lanes[at].any_resized(from.width, shape.width))
        }
        (SignExtendVectorInreg | ZeroExtendVectorInreg, &[from]) if from.lanes >= shape.lanes => {
            let scalar = if opcode == SignExtendVectorInreg { SignExtend } else { ZeroExtend };
            let extend = IntLaneOp::arithmetic(cx, scalar)?.1;
            cx.by_lane(move |x, at, undef| extend.at(x, at, undef))
        }
        (AssertAlign, &[from]) if from == shape => {
            let low = IBig::from(u64::try_from(cx.node.integer()?).ok()?.checked_sub(1)?);
            cx.by_lane(move |x, at, _| match &x[0].lanes[at] {
                lane if ((&lane.bits | &lane.free) & &low).is_zero() => lane.clone(),
                _ => Lane::POISON,
            })
        }
        (_, &[from]) if opcode.reduction_base().is_some() && shape.lanes == 1 => {
            let join = IntLaneOp::named(opcode.reduction_base()?, 0, from.width).map(|found| found.1)?;
            cx.by_lane(move |x, _, undef| {
                let (first, rest) = (x[0].lanes[0].clone(), x[0].lanes[1..].iter());
                let all = rest.fold(first, |all, lane| join.apply(&[(&all, from.width), (lane, from.width)], undef));
                all.any_resized(from.width, shape.width)
            })
        }
        (_, &[left, right, _])
            if left == shape
                && right == shape
                && let Some(semantics) = fixed_point(cx) =>
        {
            Some(semantics)
        }
        _ => {
            let overflow = integer::overflow(opcode).filter(|_| cx.result == 1);
            let (count, lane_op) = match overflow {
                Some((count, operation)) => (count, IntLaneOp::plain(operation, 1)),
                None => IntLaneOp::arithmetic(cx, opcode)?,
            };
            if !cx.is_lanewise(count) || !has_fitting_widths(cx, overflow.is_some()) {
                return None;
            }
            let carries = matches!(opcode, UaddoCarry | SaddoCarry | UsuboCarry | SsuboCarry | Adde | Sube);
            let (is_signed, is_boolean) = (matches!(opcode, Sdiv | Srem | Sdivrem), overflow.is_some());
            let divides = is_signed || matches!(opcode, Udiv | Urem | Udivrem);
            cx.partial(move |x, undef| {
                if divides && (0..shape.lanes).any(|at| may_trap(x, at, is_signed)) {
                    return None;
                }
                Some(shape.filled(|at| {
                    let lane =
                        if carries { with_carry(&lane_op, x, at, booleans, undef) } else { lane_op.at(x, at, undef) };
                    if is_boolean { encode(lane, shape.width, booleans) } else { lane }
                }))
            })
        }
    }
}

fn has_fitting_widths(cx: &NodeContext, is_boolean: bool) -> bool {
    let (opcode, first, width) = (cx.node.op(), cx.operands[0].width, cx.shape.width);
    let is_like_first = cx.operands.get(1).is_none_or(|second| second.width == first);
    match opcode {
        ZeroExtend | SignExtend => first <= width,
        Truncate | TruncateUsatU | TruncateSsatU | TruncateSsatS => first >= width,
        Shl | Srl | Sra | Rotl | Rotr | Sshlsat | Ushlsat => first == width,
        // Some targets count into another type.
        Ctpop | Ctlz | Cttz | CtlzZeroUndef | CttzZeroUndef | CtlzZeroPoison | CttzZeroPoison | Ctls | Ucmp | Scmp => {
            is_like_first
        }
        _ => (is_boolean || first == width) && is_like_first,
    }
}

/// `smulfix` to `udivfixsat`. They may round either way.
fn fixed_point(cx: &NodeContext) -> Option<OpSemantics> {
    let (opcode, shape) = (cx.node.op(), cx.shape);
    let (is_signed, width) = (matches!(opcode, Smulfix | Sdivfix | Smulfixsat | Sdivfixsat), shape.width);
    let (divides, saturates) = match opcode {
        Smulfix | Umulfix => (false, false),
        Smulfixsat | Umulfixsat => (false, true),
        Sdivfix | Udivfix => (true, false),
        Sdivfixsat | Udivfixsat => (true, true),
        _ => return None,
    };
    let scale = cx.immediate(2).filter(|&scale| scale <= width)?;
    let lane = move |x: &[&Datum], at: usize, undef: Undef| {
        let [left, right] = [0, 1].map(|index| &x[index].lanes[at]);
        if [left, right].iter().any(|lane| lane.poison || !lane.free.is_zero()) {
            return Lane::POISON;
        }
        let [left, right] =
            [left, right].map(|x| if is_signed { datum::signed(&x.bits, width) } else { x.bits.clone() });
        let (dividend, divisor) = if divides { (left << scale, right) } else { (left * right, IBig::ONE << scale) };
        let (near, away) = (&dividend / &divisor, (dividend % &divisor).signum() * divisor.signum());
        let [floor, ceiling] = [(&near + &away).min(near.clone()), (&near + away).max(near)].map(|exact| {
            let clamped =
                if is_signed { clamp_signed(exact.clone(), width) } else { clamp_unsigned(exact.clone(), width) };
            if saturates || clamped == exact { Lane::new(clamped, width) } else { undef.unspecified(width) }
        });
        if undef.covers() { floor.either(&ceiling) } else { floor }
    };
    cx.partial(move |x, undef| {
        let traps = divides && (0..shape.lanes).any(|at| may_trap(x, at, false));
        (!traps).then(|| shape.filled(|at| lane(x, at, undef)))
    })
}

/// Whether a division may be by zero, or overflow.
fn may_trap(operands: &[&Datum], at: usize, is_signed: bool) -> bool {
    let may_be = |index: usize, bits: IBig| {
        let lane = &operands[index].lanes[at];
        lane.poison || bits & !&lane.free == lane.bits
    };
    let overflows = || may_be(1, ones(operands[1].width)) && may_be(0, IBig::ONE << (operands[0].width - 1));
    may_be(1, IBig::ZERO) || (is_signed && overflows())
}
