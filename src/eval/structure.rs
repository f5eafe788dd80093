//! Constants, and nodes that only move bits and lanes about.

use super::context::{NodeContext, OpSemantics, shape_of};
use super::datum::Shape;
use super::float_lanes::FloatLaneOp;
use super::format::FloatFormat;
use super::lane::{Lane, bitcast};
use crate::graph::Opcode::{self, *};
use crate::graph::{Scalar, Type, Value};

/// The registers that always read as zero.
const ZERO_REGISTERS: [&str; 4] = ["$xzr", "$wzr", "$zero", "$zero_64"];

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (shape, big_endian) = (cx.shape, cx.target.big_endian);
    let Shape { lanes, width } = shape;
    match (cx.node.op(), &cx.operands[..]) {
        (opcode, []) if opcode.is_constant() => cx.number(cx.node.integer()?.clone()),
        (Opcode::Undef | ImplicitDef, []) => cx.by_lane(move |run, _, _| run.undef(width)),
        (Poison, []) => cx.by_lane(move |run, _, _| run.poison(width)),
        (CarryFalse, []) => cx.number(0.into()),
        (CopyFromReg, []) if ZERO_REGISTERS.contains(&cx.operand_node(1)?.detail.trim()) => cx.number(0.into()),
        // A freeze is selected as a copy, since a register holds bits and never poison.
        (Freeze | Copy, &[from]) if from == shape => cx.by_lane(|run, x, at| run.frozen(x[0][at])),
        (MergeValues, _) => {
            let merged = *cx.node.operands.get(usize::from(cx.result))?;
            shape_of(cx.dag, merged, cx.target).filter(|&from| from == shape)?;
            Some(OpSemantics { operands: [merged].into_iter().collect(), ..cx.whole(|_, x| x[0].to_vec())? })
        }
        (Parts, _) => {
            let parts: Vec<Value> = cx.node.parts_of(cx.result).collect();
            Some(OpSemantics { operands: parts[..].into(), ..joined(cx, &parts)? })
        }
        (Bitcast, &[from]) if from.bits() == shape.bits() => cx.whole(move |_, x| bitcast(x[0], width, big_endian)),
        (BuildPair, &[low, high]) if low == high && 2 * low.bits() == shape.bits() => pair(cx),
        (ExtractElement, &[from, _]) if lanes == 1 && from.bits() == 2 * width => {
            let half =
                cx.immediate(1).filter(|&half| half < 2)? ^ usize::from(has_swapped_halves(cx, cx.operand_type(0)?));
            cx.by_lane(move |_, x, _| bitcast(x[0], width, false)[half])
        }
        // Scalars that go into a vector are truncated implicitly, and those that come out are extended.
        (BuildVector, all) if all.len() == lanes => cx.by_lane(move |run, x, at| run.any_resized(x[at][0], width)),
        (SplatVector, [_]) => cx.by_lane(move |run, x, _| run.any_resized(x[0][0], width)),
        // LLVM makes this node of an insertion into undef, whatever its header says of the other lanes.
        (ScalarToVector, [_]) => {
            cx.by_lane(move |run, x, at| if at == 0 { run.any_resized(x[0][0], width) } else { run.undef(width) })
        }
        (AnyExtendVectorInreg, &[from]) if from.lanes >= lanes => {
            cx.by_lane(move |run, x, at| run.any_resized(x[0][at], width))
        }
        (VectorReverse, &[from]) if from == shape => cx.by_lane(move |_, x, at| x[0][lanes - 1 - at]),
        (VectorShuffle, &[first, second]) if first == shape && second == shape => {
            let mask =
                cx.node.mask().filter(|mask| mask.len() == lanes && mask.iter().flatten().all(|&at| at < 2 * lanes))?;
            // LLVM writes `u` for a lane that it knows to be undef, so the two must mean the same.
            cx.by_lane(move |run, x, at| {
                mask[at].map_or_else(|| run.undef(width), |from| x[from / lanes][from % lanes])
            })
        }
        (ExtractVectorElt, &[from, _]) if lanes == 1 => cx.by_lane(move |run, x, _| {
            run.any_resized(run.indexed(x[1][0], from.lanes, |at| x[0][at], run.poison(from.width)), width)
        }),
        (InsertVectorElt, &[into, _, _]) if into == shape => cx.whole(move |run, x| {
            let (element, index) = (run.any_resized(x[1][0], width), x[2][0]);
            let is_beyond = index.poison | !index.greatest().is_below(lanes as u128);
            let lane = |at: usize| {
                let is_here = run.depending_on(index, Lane::exact(index.bits.is(at as u128)));
                run.pick(is_here, element, x[0][at]).poisoned(is_beyond)
            };
            (0..lanes).map(lane).collect()
        }),
        (ConcatVectors, all)
            if all.iter().all(|part| part.width == width && part.lanes * all.len() == lanes) && !all.is_empty() =>
        {
            cx.whole(|_, x| x.concat())
        }
        (ExtractSubvector, &[from, _]) if from.width == width => {
            let start =
                cx.lane_index(1, cx.result_type()?).filter(|&start| start.saturating_add(lanes) <= from.lanes)?;
            cx.by_lane(move |_, x, at| x[0][start + at])
        }
        (InsertSubvector, &[into, part, _]) if into == shape && part.width == width => {
            let start =
                cx.lane_index(2, cx.operand_type(1)?).filter(|&start| start.saturating_add(part.lanes) <= lanes)?;
            cx.by_lane(move |_, x, at| *x[1].get(at.wrapping_sub(start)).unwrap_or(&x[0][at]))
        }
        _ => None,
    }
}

/// The value that a legalizer's parts stand for.
fn joined(cx: &NodeContext, parts: &[Value]) -> Option<OpSemantics> {
    let Shape { lanes, width } = cx.shape;
    let shapes: Vec<Shape> = parts.iter().map(|&part| shape_of(cx.dag, part, cx.target)).collect::<Option<_>>()?;
    let formats = FloatFormat::of(cx.dag.type_of(*parts.first()?)?).zip(cx.format());
    match (&shapes[..], formats) {
        ([low, high], _) if lanes > 1 && low.lanes + high.lanes == lanes && [low.width, high.width] == [width; 2] => {
            cx.whole(|_, x| x.concat())
        }
        ([low, high], _) if lanes == 1 && low == high && 2 * low.bits() == width => pair(cx),
        ([part], Some((from, to))) if from != to && part.lanes == lanes => {
            let round = FloatLaneOp::plain_conversion(from, to);
            cx.by_lane(move |run, x, at| round.at(run, x, at))
        }
        ([part], _) if part.lanes >= lanes && part.width >= width => cx.by_lane(move |_, x, at| x[0][at].zext(width)),
        _ => None,
    }
}

/// Of a low and a high half.
fn pair(cx: &NodeContext) -> Option<OpSemantics> {
    let (width, low) = (cx.shape.width, usize::from(has_swapped_halves(cx, cx.result_type()?)));
    cx.whole(move |_, x| bitcast(&[x[low], x[1 - low]].concat(), width, false))
}

/// The high half of a `ppcf128` comes first in memory, and a value's bits are those of the integer that is stored alike.
fn has_swapped_halves(cx: &NodeContext, ty: Type) -> bool {
    ty.scalar == Scalar::PpcF128 && !cx.target.big_endian
}
