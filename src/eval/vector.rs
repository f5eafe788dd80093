//! Nodes that count, rearrange or mask the lanes of whole vectors, scalable ones above all.

use super::conditions::{encode, mask_lane};
use super::context::{NodeContext, OpSemantics};
use super::datum::Shape;
use super::lane::{Lane, Lanes};
use crate::graph::Opcode::*;

/// `vector_compress` takes terms for each pair of lanes.
const MAX_COMPRESSED_LANES: usize = 128;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (shape, booleans, result) = (cx.shape, cx.target.vector_booleans, usize::from(cx.result));
    let Shape { lanes, width } = shape;
    let multiplier = || cx.operand_node(0)?.integer();
    let are_alike = cx.operands.iter().all(|&each| each == shape) && result < cx.operands.len();
    match (cx.node.op(), &cx.operands[..]) {
        (Vscale, [_]) => cx.number(multiplier()? * cx.target.vscale),
        (StepVector, [_]) => {
            let step = multiplier()?.clone();
            cx.by_lane(move |run, _, at| Lane::exact(run.terms.constant(&step * at, width)))
        }
        (SplatVectorParts, all @ [part, ..])
            if all.iter().all(|each| each == part) && part.lanes == 1 && part.width * all.len() >= width =>
        {
            cx.whole(move |_, x| vec![Lane::joined(&x.concat()).zext(width); lanes])
        }
        (opcode @ (VectorSpliceLeft | VectorSpliceRight), &[first, second, _]) if first == shape && second == shape => {
            let by = cx.immediate(2).filter(|&by| by <= lanes)?;
            let start = if opcode == VectorSpliceLeft { by } else { lanes - by };
            cx.by_lane(move |_, x, at| x[(start + at) / lanes][(start + at) % lanes])
        }
        (VectorInterleave, _) if are_alike => cx.by_lane(move |_, x, at| {
            let place = result * lanes + at;
            x[place % x.len()][place / x.len()]
        }),
        (VectorDeinterleave, _) if are_alike => cx.by_lane(move |_, x, at| {
            let place = result + x.len() * at;
            x[place / lanes][place % lanes]
        }),
        (VectorCompress, &[from, _, rest])
            if from == shape && rest == shape && cx.is_lanewise(3) && lanes <= MAX_COMPRESSED_LANES =>
        {
            cx.whole(move |run, x| {
                let mask: Lanes = x[1].iter().map(|&lane| mask_lane(run, lane, booleans)).collect();
                let (mut packed, mut count) = (x[2].to_vec(), run.terms.word(0, 8));
                for (from, bit) in mask.iter().enumerate() {
                    for (to, lane) in packed[..=from].iter_mut().enumerate() {
                        *lane = Lane::ite(bit.bits & count.is(to as u128), x[0][from], *lane);
                    }
                    count = count + bit.bits.zext(8);
                }
                let whole = Lane::joined(&mask);
                let is_open = if run.covers() { whole.poison | whole.free.is_set() } else { whole.poison };
                packed.into_iter().map(|lane| lane.poisoned(is_open)).collect()
            })
        }
        (FindLastActive, [_]) if lanes == 1 => cx.by_lane(move |run, x, _| {
            let mask: Lanes = x[0].iter().map(|&lane| mask_lane(run, lane, booleans)).collect();
            let index = |at: usize| Lane::exact(run.terms.word(at as u128, width));
            let last = (0..mask.len()).fold(run.poison(width), |last, at| Lane::ite(mask[at].bits, index(at), last));
            let whole = Lane::joined(&mask);
            run.depending_on(whole, last).poisoned(whole.least().is(0))
        }),
        (GetActiveLaneMask, &[base, count]) if base == count && base.lanes == 1 => cx.by_lane(move |run, x, at| {
            let [base, count] = [x[0][0], x[1][0]].map(|lane| lane.zext(base.width + 17));
            let bit = Lane::exact((base.bits + base.bits.like(at as i128)).ult(count.bits));
            encode(run, run.depending_on(base, run.depending_on(count, bit)), width, booleans)
        }),
        _ => None,
    }
}
