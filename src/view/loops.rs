//! What a picture shows of a function's IR: the current loop's values, their inputs and their users, by block.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::scene::Group;
use super::{SceneNode, Subgraph, View};
use crate::graph::ssa::Role;
use crate::graph::{Node, NodeId};
use crate::layout::Rect;
use crate::trace::{StepId, StepKind, StepRange, Trace};

/// So many steps of one loop share a layout.
const STEPS_PER_LAYOUT: usize = 64;
/// In a larger picture, each box is tinted by itself.
const MAX_GROUPED_BOXES: usize = 200;
const GROUP_MARGIN: f32 = 6.0;

/// The steps that show the same values in the same places as the view's.
pub fn steps_around(trace: &Trace, view: &View) -> StepRange {
    if view.is_range() {
        view.from.through(view.step)
    } else {
        trace.place(view.step).phase.steps.chunk_around(view.step, STEPS_PER_LAYOUT)
    }
}

/// The instructions to draw, with all that the steps touch. Outside a loop's phase, those of the whole function.
pub fn core(trace: &Trace, view: &View) -> Option<BTreeSet<NodeId>> {
    if !trace.is_ir() || view.around.is_some() || view.near.is_some() {
        return None;
    }
    let steps = steps_around(trace, view);
    let loops: Option<Vec<_>> = steps.iter().map(|step| trace.loop_at(step)).collect();
    let blocks: Option<BTreeSet<&SmolStr>> = loops.map(|loops| loops.iter().flat_map(|it| &it.blocks).collect());
    let (start, records) = (trace.state_before(steps.start).dag, || steps.iter().map(|step| trace.step(step)));
    let written = || records().flat_map(|step| step.effects().written());
    let versions: Vec<&Node> = start
        .nodes()
        .chain(written())
        .map(|node| &**node)
        .filter(|node| node.role() == Some(Role::Instruction))
        .collect();
    let is_inside =
        |node: &Node| blocks.as_ref().zip(node.ssa.as_ref()).is_none_or(|(all, ssa)| all.contains(&ssa.block));
    let inside: BTreeSet<NodeId> = versions.iter().filter(|node| is_inside(node)).map(|node| node.id).collect();

    let mut wanted: BTreeSet<NodeId> = written().map(|node| node.id).collect();
    for step in records().filter(|step| step.kind != StepKind::Build) {
        wanted.extend(step.node.iter().chain(&step.effects().removed));
    }
    for node in &versions {
        let mut operands = node.operands.iter().map(|operand| operand.node);
        if inside.contains(&node.id) {
            wanted.extend(operands.chain([node.id]));
        } else if operands.any(|operand| inside.contains(&operand)) {
            wanted.insert(node.id);
        }
    }
    Some(versions.iter().map(|node| node.id).filter(|id| wanted.contains(id)).collect())
}

/// What each of `steps` shows of `core`.
pub fn excerpts(
    trace: &Trace,
    steps: StepRange,
    core: &BTreeSet<NodeId>,
    diff: bool,
) -> Vec<(StepId, Subgraph<'static>)> {
    let mut state = trace.state_before(steps.start);
    let excerpt = |step| {
        let before = diff.then(|| state.dag.clone());
        trace.advance(&mut state, step);
        (step, Subgraph::excerpt(before.as_ref(), &state.dag, core))
    };
    steps.iter().map(excerpt).collect()
}

/// Joins the boxes of each block into as few areas as leave the other blocks' boxes outside.
pub fn groups(nodes: &[SceneNode]) -> Vec<Group> {
    let placed = nodes.iter().filter_map(|node| Some((node.node.ssa.as_deref()?, node.rect)));
    let mut boxes: Vec<_> = placed.filter(|(ssa, _)| ssa.role == Role::Instruction).collect();
    boxes.sort_by_key(|&(ssa, _)| &ssa.rank);
    let blocks = boxes.chunk_by(|left, right| left.0.block == right.0.block).enumerate();
    let mut groups: Vec<Group> = blocks
        .flat_map(|(block, boxes)| {
            boxes.iter().map(move |(_, rect)| Group { block, rect: rect.expanded(GROUP_MARGIN) })
        })
        .collect();
    let mut index = if groups.len() <= MAX_GROUPED_BOXES { 0 } else { groups.len() };
    while let Some(&Group { block, rect }) = groups.get(index) {
        let is_free = |area: Rect| groups.iter().all(|other| other.block == block || !overlap(area, other.rect));
        let own = groups[..index].iter().enumerate().filter(|(_, other)| other.block == block);
        let mut joined = own
            .filter_map(|(at, other)| Some((at, Rect::around([rect.min, rect.max, other.rect.min, other.rect.max])?)));
        match joined.find(|&(_, area)| is_free(area)) {
            Some((earlier, area)) => {
                groups[earlier].rect = area;
                groups.remove(index);
            }
            None => index += 1,
        }
    }
    groups
}

fn overlap(one: Rect, other: Rect) -> bool {
    one.min.x < other.max.x && other.min.x < one.max.x && one.min.y < other.max.y && other.min.y < one.max.y
}
