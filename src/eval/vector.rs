//! Nodes that count, rearrange or mask the lanes of whole vectors, scalable ones above all.

use super::conditions::{decode, encode};
use super::context::{NodeContext, OpSemantics};
use super::datum::{Datum, Lane, Shape};
use crate::graph::Opcode::*;
use crate::trace::BooleanContents;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (shape, booleans, result) = (cx.shape, cx.target.vector_booleans, usize::from(cx.result));
    let Shape { lanes, width } = shape;
    let multiplier = || cx.operand_node(0)?.integer();
    let are_alike = cx.operands.iter().all(|&each| each == shape) && result < cx.operands.len();
    match (cx.node.op(), &cx.operands[..]) {
        (Vscale, [_]) => {
            let number = multiplier()? * cx.target.vscale;
            cx.constant(shape.filled(|_| Lane::new(number.clone(), width)))
        }
        (StepVector, [_]) => {
            let step = multiplier()?;
            cx.constant(shape.filled(|at| Lane::new(step * at, width)))
        }
        (SplatVectorParts, all @ [part, ..])
            if all.iter().all(|each| each == part) && part.lanes == 1 && part.width * all.len() >= width =>
        {
            let (part, whole) = (part.width, part.width * all.len());
            cx.total(move |x| {
                let parts = Datum { width: part, lanes: x.iter().map(|part| part.lanes[0].clone()).collect() };
                let lane = parts.bitcast_to(whole, false).lanes[0].any_resized(whole, width);
                shape.filled(|_| lane.clone())
            })
        }
        (opcode @ (VectorSpliceLeft | VectorSpliceRight), &[first, second, _]) if first == shape && second == shape => {
            let by = cx.immediate(2).filter(|&by| by <= lanes)?;
            let start = if opcode == VectorSpliceLeft { by } else { lanes - by };
            cx.by_lane(move |x, at, _| x[(start + at) / lanes].lanes[(start + at) % lanes].clone())
        }
        (VectorInterleave, _) if are_alike => cx.by_lane(move |x, at, _| {
            let place = result * lanes + at;
            x[place % x.len()].lanes[place / x.len()].clone()
        }),
        (VectorDeinterleave, _) if are_alike => cx.by_lane(move |x, at, _| {
            let place = result + x.len() * at;
            x[place / lanes].lanes[place % lanes].clone()
        }),
        (VectorCompress, &[from, _, rest]) if from == shape && rest == shape && cx.is_lanewise(3) => {
            cx.partial(move |x, undef| {
                Some(match active_lanes(x[1], booleans) {
                    Some(kept) => {
                        shape.filled(|at| kept.get(at).map_or(&x[2].lanes[at], |&from| &x[0].lanes[from]).clone())
                    }
                    None => shape.filled(|_| undef.unspecified(width)),
                })
            })
        }
        (FindLastActive, [_]) if lanes == 1 => cx.by_lane(move |x, _, undef| {
            let last = active_lanes(x[0], booleans).and_then(|mut active| active.pop());
            last.map_or(undef.unspecified(width), |last| Lane::new(last, width))
        }),
        (GetActiveLaneMask, &[base, count]) if base == count && base.lanes == 1 => cx.by_lane(move |x, at, _| {
            let [base, count] = [&x[0].lanes[0], &x[1].lanes[0]];
            let bit = match base.free.is_zero() && count.free.is_zero() {
                _ if base.poison || count.poison => Lane::POISON,
                true => Lane::new(u8::from(&base.bits + at < count.bits), 1),
                false => Lane::undef(1),
            };
            encode(bit, width, booleans)
        }),
        _ => None,
    }
}

/// `None` unless every lane of the mask is known.
fn active_lanes(mask: &Datum, booleans: BooleanContents) -> Option<Vec<usize>> {
    let bits: Vec<usize> =
        mask.lanes.iter().map(|lane| decode(lane, mask.width, booleans).index()).collect::<Option<_>>()?;
    Some((0..bits.len()).filter(|&at| bits[at] == 1).collect())
}
