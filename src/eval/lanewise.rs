//! Integer nodes that compute each lane from the same lane of their operands, and reductions.

use super::conditions::{encode, with_carry};
use super::context::{NodeContext, OpSemantics};
use super::int_lanes::IntLaneOp;
use super::integer::{self, clamped, fits, limit};
use super::lane::Lane;
use super::run::Run;
use super::term::Term;
use crate::graph::Opcode::*;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (opcode, shape, booleans) = (cx.node.op(), cx.shape, cx.booleans());
    match (opcode, &cx.operands[..]) {
        (AnyExtend, [_]) if cx.is_lanewise(1) => cx.by_lane(move |run, x, at| run.any_resized(x[0][at], shape.width)),
        (SignExtendVectorInreg | ZeroExtendVectorInreg, &[from]) if from.lanes >= shape.lanes => {
            let scalar = if opcode == SignExtendVectorInreg { SignExtend } else { ZeroExtend };
            let extend = IntLaneOp::named(scalar, 0, shape.width)?.1;
            cx.by_lane(move |run, x, at| extend.at(run, x, at))
        }
        (AssertAlign, &[from]) if from == shape => {
            let low = i128::from(u64::try_from(cx.node.integer()?).ok()?.checked_sub(1)?);
            cx.by_lane(move |_, x, at| x[0][at].poisoned((x[0][at].greatest() & x[0][at].bits.like(low)).is_set()))
        }
        (_, &[from]) if opcode.reduction_base().is_some() && shape.lanes == 1 => {
            let join = IntLaneOp::named(opcode.reduction_base()?, 0, from.width).map(|found| found.1)?;
            cx.by_lane(move |run, x, _| {
                let all = x[0][1..].iter().fold(x[0][0], |all, &lane| join.apply(run, &[all, lane]));
                run.any_resized(all, shape.width)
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
            cx.by_lane(move |run, x, at| {
                if divides {
                    run.trap(division_traps(run, x[0][at], x[1][at], is_signed));
                }
                let lane = if carries { with_carry(run, &lane_op, x, at, booleans) } else { lane_op.at(run, x, at) };
                if is_boolean { encode(run, lane, shape.width, booleans) } else { lane }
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
    let (opcode, width) = (cx.node.op(), cx.shape.width);
    let is_signed = matches!(opcode, Smulfix | Sdivfix | Smulfixsat | Sdivfixsat);
    let (divides, saturates) = match opcode {
        Smulfix | Umulfix => (false, false),
        Smulfixsat | Umulfixsat => (false, true),
        Sdivfix | Udivfix => (true, false),
        Sdivfixsat | Udivfixsat => (true, true),
        _ => return None,
    };
    let scale = cx.immediate(2).filter(|&scale| scale <= width)?;
    cx.by_lane(move |run, x, at| {
        let operands = [x[0][at], x[1][at]];
        let [left, right] = operands.map(|lane| lane.bits.extend(2 * width + 2, is_signed));
        let scale = left.like(scale as i128);
        let (floor, is_inexact) = if divides {
            run.trap(division_traps(run, operands[0], operands[1], false));
            let (near, is_inexact) =
                ((left << scale).divided(right, true), (left << scale).remainder(right, true).is_set());
            (near - (is_inexact & (left.sign() ^ right.sign())).zext(near.width()), is_inexact)
        } else {
            let floor = (left * right).ashr(scale);
            (floor, !(floor << scale).equals(left * right))
        };
        let [floor, ceiling] = [floor, floor + is_inexact.zext(floor.width())].map(|exact| match saturates {
            true => Lane::exact(clamped(exact, width, is_signed)),
            false => Lane::exact(exact.zext(width)).poisoned(!fits(exact, width, is_signed)),
        });
        // LLVM's expansions round down.
        let rounded = if run.covers() { run.either(floor, ceiling) } else { floor };
        let is_open = |lane: Lane<'_>| run.covers() && !lane.free.is_never_set();
        let open = operands.into_iter().filter(|&lane| is_open(lane)).map(|lane| lane.free.is_set());
        rounded.poisoned(operands[0].poison | operands[1].poison | run.terms.any(open))
    })
}

/// Whether a division may be by zero, or overflow.
fn division_traps<'t>(run: &Run<'t>, dividend: Lane<'t>, divisor: Lane<'t>, is_signed: bool) -> Term<'t> {
    let may_be = |lane: Lane<'t>, bits: Term<'t>| {
        let is_equal = (bits & !lane.free).equals(lane.least());
        if lane.poison.is_never_set() || run.machine().is_some() { is_equal } else { is_equal | lane.poison }
    };
    let least = limit(run.terms.truth(true), dividend.width(), true);
    let overflows = is_signed.then(|| may_be(divisor, least.like(-1)) & may_be(dividend, least));
    run.terms.any(overflows.into_iter().chain([may_be(divisor, least.like(0))]))
}
