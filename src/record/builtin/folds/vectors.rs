//! Lanes and shuffles. No fold asks which lanes are demanded, since that would hide the rules for shuffle pairs.

use super::{FoldContext, Level};
use crate::graph::{Opcode, Value, syntax};
use crate::record::builtin::build::follows;
use crate::trace::Commit;

/// `extract (insert v, x, i), i` and `extract (BUILD_VECTOR …, x, …), i` → `x`
pub fn extract_known_lane(cx: &mut FoldContext) -> Option<Value> {
    let (vector, index) = cx.graph.with_constant(cx.node, Opcode::ExtractVectorElt)?;
    if cx.graph.op(vector) == Opcode::BuildVector {
        return cx.graph.node(vector.node).operands.get(usize::try_from(index).ok()?).copied();
    }
    let [_, lane, place] = cx.graph.operands(vector, Opcode::InsertVectorElt)?;
    (cx.graph.splat(place)? == index).then_some(lane)
}

/// `shuffle x, x` and `shuffle undef, x` → `shuffle x, undef`; a shuffle that moves nothing → its input
pub fn canonicalize_shuffle(cx: &mut FoldContext) -> Option<Value> {
    let (left, right, mask) = cx.graph.shuffle_parts(cx.node)?;
    Some(cx.graph.shuffle(left, right, &mask))
}

/// `shuffle (shuffle x, y), undef` → `x`, `y`, `shuffle x, undef` or `shuffle y, undef`
pub fn merge_shuffle_pair(cx: &mut FoldContext) -> Option<Value> {
    const RULE: &str = "merge_shuffle_pair";
    let (inner, unused, outer_mask) = cx.graph.shuffle_parts(cx.node)?;
    let (x, y, inner_mask) = cx.graph.shuffle_parts(inner).filter(|_| cx.graph.is_undefined(unused))?;
    if cx.level == Level::AfterLegalizeDAG {
        return cx.refuse(RULE, "after legalization, a new shuffle might not be selectable");
    }
    if !cx.what_if.has(Commit::ShufflePairs) && !cx.graph.is_undefined(y) {
        return cx.refuse(RULE, "without shuffle-pairs, the inner shuffle must have one input");
    }
    let lanes = outer_mask.len();
    let mask: Vec<Option<usize>> = outer_mask.iter().map(|&lane| *inner_mask.get(lane?)?).collect();
    let source = match [0, 1].map(|side| mask.iter().flatten().all(|lane| lane / lanes == side)) {
        [true, _] => x,
        [_, true] => y,
        _ => return cx.refuse(RULE, &format!("the composed mask {} takes from both inputs", syntax::mask(&mask))),
    };
    let own_lanes: Vec<Option<usize>> = mask.iter().map(|lane| lane.map(|lane| lane % lanes)).collect();
    if follows(&own_lanes, |index| index) {
        return Some(source);
    }
    if !cx.is_legal_mask(&mask) {
        return cx.refuse(RULE, &format!("the target has no instruction for the mask {}", syntax::mask(&mask)));
    }
    Some(cx.graph.shuffle(source, unused, &own_lanes))
}
