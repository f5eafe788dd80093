//! The HVX instructions that Hexagon's selector makes of a shuffle, for vectors of 64 and 128 bytes.
//!
//! An instruction sees its vectors as bytes, whatever their types say. A pair's low register comes first.

mod pool;
mod routes;

use super::context::{NodeContext, OpSemantics};
use super::datum::{Datum, Lane, Shape};
use crate::graph::Opcode;

/// LLVM 22's numbers for the subregisters `vsub_hi` and `vsub_lo`.
const HIGH_HALF: usize = 5;
const LOW_HALF: usize = 6;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let shape = cx.shape;
    match (cx.node.opcode.as_str(), &cx.operands[..]) {
        ("HexagonISD::ISEL" | "A2_tfrsi" | "COPY" | "V6_vassign", &[from]) if from.bits() == shape.bits() => {
            cx.total(move |x| x[0].bitcast_to(shape.width, false))
        }
        (_, []) if cx.node.op() == Opcode::Load && cx.operand_node(2)?.op() == Opcode::Undef => pool::load(cx, 1),
        ("V6_vL32b_ai" | "V6_vL32Ub_ai", [_, _]) if cx.immediate(1)? == 0 => pool::load(cx, 0),
        ("V6_vd0" | "PS_vdd0", []) => cx.constant(shape.filled(|_| Lane::default())),
        _ => {
            let semantics = match shape {
                Shape { lanes: 64 | 128, width: 1 } => predicate(cx),
                _ if is_register(shape) || is_pair(shape) => vector(cx),
                _ => None,
            };
            // A register holds bits, never poison.
            Some(OpSemantics { freezes: true, ..semantics? })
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
            on_bytes(cx, move |x| stages.iter().fold(x[0].clone(), |data, &stage| exchange(&data, &x[1], stage)))
        }
        ("V6_vmux", &[test, yes, no]) if test == Shape { lanes: length, width: 1 } && is_whole(yes) && is_whole(no) => {
            on_bytes(cx, move |x| bytes(length, |at| x[0].lanes[at].pick(&x[1].lanes[at], &x[2].lanes[at])))
        }
        ("V6_vor", &[left, right]) if is_whole(left) && is_whole(right) => on_bytes(cx, move |x| {
            let byte = |at: usize| x[0].lanes[at].index().zip(x[1].lanes[at].index());
            bytes(length, |at| byte(at).map_or(Lane::undef(8), |(left, right)| Lane::new(left | right, 8)))
        }),
        ("V6_vunpackub" | "V6_vunpackuh", &[from]) if is_half(from) => {
            let size = if opcode == "V6_vunpackub" { 1 } else { 2 };
            on_bytes(cx, move |x| {
                let source = |at: usize| x[0].lanes[at / (2 * size) * size + at % size].clone();
                bytes(length, |at| if at & size == 0 { source(at) } else { Lane::default() })
            })
        }
        ("EXTRACT_SUBREG", &[pair, _]) if is_register(shape) && pair.bits() == 2 * shape.bits() => {
            let start = half(1)? * length;
            on_bytes(cx, move |x| bytes(length, |at| x[0].lanes[start + at].clone()))
        }
        ("REG_SEQUENCE", &[_, first, _, second, _]) if is_half(first) && is_half(second) && half(2)? != half(4)? => {
            let halves = if half(2)? == 0 { [1, 3] } else { [3, 1] };
            on_bytes(cx, move |x| bytes(length, |at| x[halves[2 * at / length]].lanes[at % (length / 2)].clone()))
        }
        // The selector gives some of its scalar constants the type of the vector that they shift.
        ("A2_tfrsi", &[Shape { lanes: 1, width: 32 }]) => {
            on_bytes(cx, move |x| bytes(length, |at| x[0].lanes.get(at).cloned().unwrap_or(Lane::undef(8))))
        }
        (_, &[Shape { lanes: 1, width: 32 }]) if is_register(shape) => {
            let element = ["V6_lvsplat", "PS_vsplati", "PS_vsplatr"].iter().find_map(|it| opcode.strip_prefix(it))?;
            let size = 1 << ["b", "h", "w"].iter().position(|&letter| letter == element)?;
            on_bytes(cx, move |x| bytes(length, |at| x[0].lanes[at % size].clone()))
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
    on_bytes(cx, move |x| {
        let amount = x.get(permute.vectors).map_or(Some(0), |amount| amount.lanes[0].index());
        let Some(amount) = amount else { return bytes(length, |_| Lane::POISON) };
        bytes(length, |at| {
            let source = (permute.source)(at, register, amount % register);
            x[permute.vectors - 1 - source / register].lanes[source % register].clone()
        })
    })
}

/// A predicate with one lane for each byte.
fn predicate(cx: &NodeContext) -> Option<OpSemantics> {
    let shape = cx.shape;
    let bit = |truth: Option<bool>| truth.map_or(Lane::undef(1), |truth| Lane::new(u8::from(truth), 1));
    match (cx.node.opcode.as_str(), &cx.operands[..]) {
        ("V6_veqb", &[left, right]) if [left, right].iter().all(|vector| vector.bits() == 8 * shape.lanes) => {
            on_bytes(cx, move |x| {
                shape.filled(|at| bit(x[0].lanes[at].index().zip(x[1].lanes[at].index()).map(|(a, b)| a == b)))
            })
        }
        ("V6_pred_scalar2", &[Shape { lanes: 1, width: 32 }]) => {
            on_bytes(cx, move |x| shape.filled(|at| bit(x[0].lanes[0].index().map(|count| at < count % shape.lanes))))
        }
        _ => None,
    }
}

/// `apply` gets each operand in bytes, except for predicates.
fn on_bytes(cx: &NodeContext, apply: impl Fn(&[Datum]) -> Datum + Send + Sync + 'static) -> Option<OpSemantics> {
    let width = cx.shape.width;
    if cx.operands.iter().any(|operand| !operand.bits().is_multiple_of(8)) {
        return None;
    }
    let is_mux = cx.node.opcode == "V6_vmux";
    cx.total(move |x| {
        let bitcast_to =
            |(at, operand): (usize, &&Datum)| operand.bitcast_to(if is_mux && at == 0 { 1 } else { 8 }, false);
        apply(&x.iter().enumerate().map(bitcast_to).collect::<Vec<_>>()).bitcast_to(width, false)
    })
}

pub fn bytes(lanes: usize, byte: impl FnMut(usize) -> Lane) -> Datum {
    Shape { lanes, width: 8 }.filled(byte)
}

/// One stage of a delta network: a byte whose control bit is set takes its partner's value.
fn exchange(data: &Datum, control: &Datum, stage: usize) -> Datum {
    bytes(data.lanes.len(), |at| {
        let (own, partner) = (&data.lanes[at], &data.lanes[at ^ (1 << stage)]);
        match control.lanes[at].index() {
            Some(switches) if switches >> stage & 1 == 1 => partner.clone(),
            Some(_) => own.clone(),
            None => own.either(partner),
        }
    })
}
