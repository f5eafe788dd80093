//! The HVX instructions that Hexagon's selector makes of a shuffle, for vectors of 64 and 128 bytes.
//!
//! An instruction sees its vectors as bytes, whatever their types say. A pair's low register comes first.

mod pool;
mod routes;

use super::context::{NodeContext, OpSemantics};
use super::datum::Shape;
use super::int_lanes::IntLaneOp;
use super::integer;
use super::lane::{Lane, Lanes, bitcast};
use super::run::Run;
use crate::graph::{CondCode, Opcode};

/// LLVM 22's numbers for the subregisters `vsub_hi` and `vsub_lo`.
const HIGH_HALF: usize = 5;
const LOW_HALF: usize = 6;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let shape = cx.shape;
    match (cx.node.opcode.as_str(), &cx.operands[..]) {
        ("HexagonISD::ISEL" | "A2_tfrsi" | "COPY" | "V6_vassign", &[from]) if from.bits() == shape.bits() => {
            cx.whole(move |_, x| bitcast(x[0], shape.width, false))
        }
        (_, []) if cx.node.op() == Opcode::Load && cx.operand_node(2)?.op() == Opcode::Undef => pool::load(cx, 1),
        ("V6_vL32b_ai" | "V6_vL32Ub_ai", [_, _]) if cx.immediate(1)? == 0 => pool::load(cx, 0),
        ("V6_vd0" | "PS_vdd0", []) => cx.number(0.into()),
        _ => {
            let semantics = match shape {
                Shape { lanes: 64 | 128, width: 1 } => predicate(cx),
                _ if is_register(shape) || is_pair(shape) => vector(cx),
                _ => None,
            };
            Some(semantics?.on_registers())
        }
    }
}

fn is_register(shape: Shape) -> bool {
    matches!(shape.bits(), 512 | 1024)
}

fn is_pair(shape: Shape) -> bool {
    matches!(shape.bits(), 1024 | 2048)
}

fn vector(cx: &NodeContext) -> Option<OpSemantics> {
    let (opcode, shape) = (cx.node.opcode.as_str(), cx.shape);
    let length = shape.bits() / 8;
    let is_whole = |other: Shape| other.bits() == shape.bits() && is_register(other);
    let is_half = |other: Shape| 2 * other.bits() == shape.bits() && is_register(other);
    let half = |operand| [LOW_HALF, HIGH_HALF].iter().position(|&index| cx.immediate(operand) == Some(index));
    match (opcode, &cx.operands[..]) {
        ("V6_vdelta" | "V6_vrdelta", &[data, control]) if is_whole(data) && is_whole(control) => {
            let mut stages: Vec<usize> = (0..length.ilog2() as usize).collect();
            if opcode == "V6_vdelta" {
                stages.reverse();
            }
            on_bytes(cx, move |run, x| {
                stages.iter().fold(x[0].clone(), |data, &stage| exchange(run, &data, &x[1], stage))
            })
        }
        ("V6_vmux", &[test, yes, no]) if test == Shape { lanes: length, width: 1 } && is_whole(yes) && is_whole(no) => {
            by_byte(cx, |run, x, at| run.pick(x[0][at], x[1][at], x[2][at]))
        }
        ("V6_vor", &[left, right]) if is_whole(left) && is_whole(right) => {
            let (_, or) = IntLaneOp::named(Opcode::Or, 0, 8)?;
            by_byte(cx, move |run, x, at| or.apply(run, &[x[0][at], x[1][at]]))
        }
        ("V6_vunpackub" | "V6_vunpackuh", &[from]) if is_half(from) => {
            let size = if opcode == "V6_vunpackub" { 1 } else { 2 };
            by_byte(cx, move |run, x, at| {
                if at & size == 0 {
                    x[0][at / (2 * size) * size + at % size]
                } else {
                    Lane::exact(run.terms.word(0, 8))
                }
            })
        }
        ("EXTRACT_SUBREG", &[pair, _]) if is_register(shape) && pair.bits() == 2 * shape.bits() => {
            let start = half(1)? * length;
            by_byte(cx, move |_, x, at| x[0][start + at])
        }
        ("REG_SEQUENCE", &[_, first, _, second, _]) if is_half(first) && is_half(second) && half(2)? != half(4)? => {
            let halves = if half(2)? == 0 { [1, 3] } else { [3, 1] };
            by_byte(cx, move |_, x, at| x[halves[2 * at / length]][at % (length / 2)])
        }
        // The selector gives some of its scalar constants the type of the vector that they shift.
        ("A2_tfrsi", &[Shape { lanes: 1, width: 32 }]) => {
            by_byte(cx, |run, x, at| x[0].get(at).copied().unwrap_or_else(|| run.undef(8)))
        }
        (_, &[Shape { lanes: 1, width: 32 }]) if is_register(shape) => {
            let element = ["V6_lvsplat", "PS_vsplati", "PS_vsplatr"].iter().find_map(|it| opcode.strip_prefix(it))?;
            let size = 1 << ["b", "h", "w"].iter().position(|&letter| letter == element)?;
            by_byte(cx, move |_, x, at| x[0][at % size])
        }
        _ => routed(cx),
    }
}

/// An instruction of [`routes`].
fn routed(cx: &NodeContext) -> Option<OpSemantics> {
    let permute = routes::find(&cx.node.opcode)?;
    let (vectors, amount) = cx.operands.split_at_checked(permute.vectors)?;
    let (register, length) = (vectors[0].bits() / 8, cx.shape.bits() / 8);
    let fits = vectors.iter().all(|&vector| is_register(vector) && vector.bits() == 8 * register)
        && amount.len() == usize::from(permute.has_amount)
        && length == register * permute.results;
    if !fits {
        return None;
    }
    by_byte(cx, move |run, x, at| {
        let byte = |amount: usize| {
            let source = (permute.source)(at, register, amount);
            x[permute.vectors - 1 - source / register][source % register]
        };
        let amount = x.get(permute.vectors).map(|amount| amount[0].zext(register.ilog2() as usize));
        amount.map_or_else(|| byte(0), |amount| run.indexed(amount, register, byte, byte(0)))
    })
}

/// A predicate with one lane for each byte.
fn predicate(cx: &NodeContext) -> Option<OpSemantics> {
    let lanes = cx.shape.lanes;
    match (cx.node.opcode.as_str(), &cx.operands[..]) {
        ("V6_veqb", &[left, right]) if [left, right].iter().all(|vector| vector.bits() == 8 * lanes) => {
            let equal = IntLaneOp::plain(integer::comparison(CondCode::Eq)?, 1);
            on_bytes(cx, move |run, x| (0..lanes).map(|at| equal.apply(run, &[x[0][at], x[1][at]])).collect())
        }
        ("V6_pred_scalar2", &[Shape { lanes: 1, width: 32 }]) => cx.by_lane(move |run, x, at| {
            let count = x[0][0].zext(lanes.ilog2() as usize);
            run.depending_on(count, Lane::exact(!count.bits.is_below(at as u128 + 1)))
        }),
        _ => None,
    }
}

/// `apply` gets each operand in bytes, except for predicates.
fn on_bytes(
    cx: &NodeContext,
    apply: impl for<'t> Fn(&Run<'t>, &[Lanes<'t>]) -> Lanes<'t> + Send + Sync + 'static,
) -> Option<OpSemantics> {
    let width = cx.shape.width;
    if cx.operands.iter().any(|operand| !operand.bits().is_multiple_of(8)) {
        return None;
    }
    let is_mux = cx.node.opcode == "V6_vmux";
    cx.whole(move |run, x| {
        let operands = x.iter().enumerate().map(|(at, x)| bitcast(x, if is_mux && at == 0 { 1 } else { 8 }, false));
        bitcast(&apply(run, &operands.collect::<Vec<_>>()), width, false)
    })
}

fn by_byte(
    cx: &NodeContext,
    byte: impl for<'t> Fn(&Run<'t>, &[Lanes<'t>], usize) -> Lane<'t> + Send + Sync + 'static,
) -> Option<OpSemantics> {
    let length = cx.shape.bits() / 8;
    on_bytes(cx, move |run, x| (0..length).map(|at| byte(run, x, at)).collect())
}

/// One stage of a delta network: a byte whose control bit is set takes its partner's value.
fn exchange<'t>(run: &Run<'t>, data: &[Lane<'t>], control: &[Lane<'t>], stage: usize) -> Lanes<'t> {
    let byte = |at: usize| run.pick(control[at].moved(|bits| bits.bit(stage)), data[at ^ (1 << stage)], data[at]);
    (0..data.len()).map(byte).collect()
}
