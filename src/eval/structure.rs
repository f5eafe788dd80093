//! Constants, and nodes that only move bits and lanes about.

use super::context::{NodeContext, OpSemantics, shape_of};
use super::datum::{Datum, Lane, Shape};
use crate::graph::Opcode::{self, *};

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (shape, big_endian) = (cx.shape, cx.target.big_endian);
    let Shape { lanes, width } = shape;
    match (cx.node.op(), &cx.operands[..]) {
        (opcode, []) if opcode.is_constant() => {
            let number = cx.node.integer()?;
            cx.constant(shape.filled(|_| Lane::new(number.clone(), width)))
        }
        (Opcode::Undef | ImplicitDef, []) => cx.constant(shape.filled(|_| Lane::undef(width))),
        (CarryFalse, []) => cx.constant(shape.filled(|_| Lane::default())),
        (Poison, []) => cx.constant(shape.filled(|_| Lane::POISON)),
        // A freeze is selected as a copy, since a register holds bits and never poison.
        (Freeze | Copy, &[from]) if from == shape => {
            let frozen = move |lane: &Lane| if lane.poison { Lane::undef(width) } else { lane.clone() };
            Some(OpSemantics { freezes: true, ..cx.total(move |x| shape.filled(|at| frozen(&x[0].lanes[at])))? })
        }
        (MergeValues, _) => {
            let merged = *cx.node.operands.get(usize::from(cx.result))?;
            shape_of(cx.dag, merged, cx.target).filter(|&from| from == shape)?;
            let operands = [merged].into_iter().collect();
            Some(OpSemantics { operands, ..cx.total(|x| x[0].clone())? })
        }
        (Bitcast, &[from]) if from.bits() == shape.bits() => cx.total(move |x| x[0].bitcast_to(width, big_endian)),
        (BuildPair, &[low, high]) if low == high && 2 * low.bits() == shape.bits() => {
            cx.total(move |x| concatenated(x).bitcast_to(width, false))
        }
        (ExtractElement, &[from, _]) if lanes == 1 && from.bits() == 2 * width => {
            let half = cx.immediate(1).filter(|&half| half < 2)?;
            cx.total(move |x| shape.filled(|_| x[0].bitcast_to(width, false).lanes[half].clone()))
        }
        (BuildVector, all) if all.len() == lanes => cx.total(move |x| shape.filled(|at| element(x[at], 0, width))),
        (SplatVector, [_]) => cx.total(move |x| shape.filled(|_| element(x[0], 0, width))),
        (ScalarToVector, [_]) => cx.partial(move |x, undef| {
            Some(shape.filled(|at| if at == 0 { element(x[0], 0, width) } else { undef.unspecified(width) }))
        }),
        (AnyExtendVectorInreg, &[from]) if from.lanes >= lanes => {
            cx.total(move |x| shape.filled(|at| element(x[0], at, width)))
        }
        (VectorReverse, &[from]) if from == shape => {
            cx.total(move |x| shape.filled(|at| element(x[0], lanes - 1 - at, width)))
        }
        (VectorShuffle, &[first, second]) if first == shape && second == shape => {
            let mask =
                cx.node.mask().filter(|mask| mask.len() == lanes && mask.iter().flatten().all(|&at| at < 2 * lanes))?;
            cx.partial(move |x, undef| {
                let blank = Lane::undef(width);
                // LLVM writes `u` for a lane that it knows to be undef, so the two must mean the same.
                Some(shape.filled(|at| match mask[at].map(|from| &x[from / lanes].lanes[from % lanes]) {
                    Some(lane) if *lane != blank => lane.clone(),
                    _ => undef.unspecified(width),
                }))
            })
        }
        (ExtractVectorElt, &[from, _]) if lanes == 1 => cx.partial(move |x, undef| {
            Some(shape.filled(|_| match x[1].lanes[0].index().filter(|&at| at < from.lanes) {
                Some(at) => element(x[0], at, width),
                None => undef.unspecified(width),
            }))
        }),
        (InsertVectorElt, &[into, _, _]) if into == shape => cx.partial(move |x, undef| {
            Some(shape.filled(|at| match x[2].lanes[0].index().filter(|&at| at < lanes) {
                Some(place) if place == at => element(x[1], 0, width),
                Some(_) => x[0].lanes[at].clone(),
                None => undef.unspecified(width),
            }))
        }),
        (ConcatVectors, all)
            if all.iter().all(|part| part.width == width && part.lanes * all.len() == lanes) && !all.is_empty() =>
        {
            cx.total(concatenated)
        }
        (ExtractSubvector, &[from, _]) if from.width == width => {
            let start =
                cx.lane_index(1, cx.result_type()?).filter(|&start| start.saturating_add(lanes) <= from.lanes)?;
            cx.total(move |x| shape.filled(|at| x[0].lanes[start + at].clone()))
        }
        (InsertSubvector, &[into, part, _]) if into == shape && part.width == width => {
            let start =
                cx.lane_index(2, cx.operand_type(1)?).filter(|&start| start.saturating_add(part.lanes) <= lanes)?;
            cx.total(move |x| {
                shape.filled(|at| x[1].lanes.get(at.wrapping_sub(start)).unwrap_or(&x[0].lanes[at]).clone())
            })
        }
        _ => None,
    }
}

/// Scalars that go into a vector are truncated implicitly, and those that come out are extended.
fn element(datum: &Datum, at: usize, width: usize) -> Lane {
    datum.lanes[at].any_resized(datum.width, width)
}

fn concatenated(parts: &[&Datum]) -> Datum {
    Datum { width: parts[0].width, lanes: parts.iter().flat_map(|part| part.lanes.iter().cloned()).collect() }
}
