//! Lanes and shuffles. No fold asks which lanes are demanded, since that would hide the rules for shuffle pairs.

use super::{Level, Site};
use crate::graph::{Value, syntax};
use crate::record::builtin::op::Op;
use crate::trace::Commit;

/// `extract (insert v, x, i), i` and `extract (BUILD_VECTOR …, x, …), i` → `x`
pub fn extract_known_lane(site: &mut Site) -> Option<Value> {
    let (vector, index) = site.graph.with_constant(site.node, Op::ExtractElement)?;
    if site.graph.op(vector) == Op::BuildVector {
        return site.graph.node(vector.node).operands.get(usize::try_from(index).ok()?).copied();
    }
    let [_, lane, place] = site.graph.operands(vector, Op::InsertElement)?;
    (site.graph.splat(place)? == index).then_some(lane)
}

/// `shuffle x, x` and `shuffle undef, x` → `shuffle x, undef`; a shuffle that moves nothing → its input
pub fn canonicalize_shuffle(site: &mut Site) -> Option<Value> {
    let (left, right, mask) = site.graph.shuffle_parts(site.node)?;
    Some(site.graph.shuffle(left, right, &mask))
}

/// `shuffle (shuffle x, y), undef` → `x`, `y`, `shuffle x, undef` or `shuffle y, undef`
pub fn merge_shuffle_pair(site: &mut Site) -> Option<Value> {
    const RULE: &str = "merge_shuffle_pair";
    let (inner, unused, outer_mask) = site.graph.shuffle_parts(site.node)?;
    let (x, y, inner_mask) = site.graph.shuffle_parts(inner).filter(|_| site.graph.is_undefined(unused))?;
    if site.level == Level::AfterLegalizeDAG {
        return site.refuse(RULE, "after legalization, a new shuffle might not be selectable");
    }
    if !site.what_if.has(Commit::ShufflePairs) && !site.graph.is_undefined(y) {
        return site.refuse(RULE, "without shuffle-pairs, the inner shuffle must have one input");
    }
    let lanes = outer_mask.len();
    let mask: Vec<Option<usize>> = outer_mask.iter().map(|&lane| *inner_mask.get(lane?)?).collect();
    let source = match [0, 1].map(|side| mask.iter().flatten().all(|lane| lane / lanes == side)) {
        [true, _] => x,
        [_, true] => y,
        _ => return site.refuse(RULE, &format!("the composed mask {} takes from both inputs", syntax::mask(&mask))),
    };
    let own_lanes: Vec<Option<usize>> = mask.iter().map(|lane| lane.map(|lane| lane % lanes)).collect();
    if own_lanes.iter().enumerate().all(|(index, lane)| lane.is_none_or(|lane| lane == index)) {
        return Some(source);
    }
    if !site.is_legal_mask(&mask) {
        return site.refuse(RULE, &format!("the target has no instruction for the mask {}", syntax::mask(&mask)));
    }
    Some(site.graph.shuffle(source, unused, &own_lanes))
}
