//! The select phase on Hexagon: shuffles of whole HVX vectors, and the nodes under `ISEL` markers.

mod emit;
mod marker;
mod network;
mod nodes;
mod patterns;
mod plan;
#[cfg(test)]
mod tests;

use super::graph::Graph;
use super::step_writer::{StepWriter, Stop};
use super::target::Target;
use crate::graph::hvx_select_order::Algorithm;
use crate::graph::{Node, NodeId, Opcode, Type};
use crate::trace::{Effects, Phase, StepKind};

const MARKER: &str = "HexagonISD::ISEL";

pub fn select(graph: &mut Graph, writer: &mut StepWriter, target: &Target, old_order: bool) -> Result<(), Stop> {
    let algorithm = if old_order { Algorithm::Old } else { Algorithm::Dominance };
    let length = target.hvx_bytes().map(|bytes| bytes as usize);
    writer.phase(Phase::Select)?;
    select_all(graph, length, algorithm, &mut |kind, node, effects| writer.step(kind, node, None, effects))
}

/// Takes each step as it is made, and may stop the selection.
type Report<'a> = dyn FnMut(StepKind, Option<NodeId>, Effects) -> Result<(), Stop> + 'a;

/// `length` is the bytes in an HVX vector, or `None` without HVX.
fn select_all(graph: &mut Graph, length: Option<usize>, algorithm: Algorithm, report: &mut Report) -> Result<(), Stop> {
    // A dead user would make a node under a marker look shared.
    graph.remove_dead_nodes();
    let users_first: Vec<NodeId> = graph.topological_order().into_iter().rev().collect();
    let is_hvx_shuffle = |node: &Node| length.is_some_and(|length| emit::fits(graph, node.id, length));
    let is_marker = |node: &Node| node.opcode == MARKER && node.operands.len() == 1;
    let nodes = || users_first.iter().map(|&id| graph.node(id));
    let other_shuffles = nodes().filter(|node| node.op() == Opcode::VectorShuffle && !is_hvx_shuffle(node)).count();
    let chosen = nodes().filter(|node| is_marker(node) || is_hvx_shuffle(node));
    let chosen: Vec<NodeId> = chosen.map(|node| node.id).collect();

    let entry = nodes().find(|node| node.op() == Opcode::EntryToken).map(|node| node.id);
    let entry = entry.unwrap_or_else(|| graph.make(Opcode::EntryToken, &[Type::CHAIN, Type::GLUE], &[]).node);

    let mut note = Some(scope(length, other_shuffles));
    for id in chosen {
        if !graph.contains(id) {
            continue;
        }
        let markers = if graph.node(id).opcode == MARKER { vec![id] } else { emit::shuffle(graph, id, entry.into()) };
        report(StepKind::Select, Some(id), Effects { note: note.take(), ..graph.take_effects() })?;
        for marker in markers {
            marker::run(graph, marker, algorithm, report)?;
        }
    }
    match note {
        Some(_) => report(StepKind::Select, None, Effects { note, ..graph.take_effects() }),
        None => Ok(()),
    }
}

/// What this phase leaves undone, for a user who expects a compiler.
fn scope(length: Option<usize>, other_shuffles: usize) -> String {
    let shuffles = match length {
        Some(length) => format!("shuffles of {length}-byte HVX vectors"),
        None => "HVX shuffles (this target has no HVX)".to_owned(),
    };
    let other_shuffles = match other_shuffles {
        0 => String::new(),
        1 => ", as does 1 shuffle of another type".to_owned(),
        count => format!(", as do {count} shuffles of other types"),
    };
    format!(
        "The built-in engine selects only {shuffles} and the nodes under ISEL markers. \
         All other nodes stay unselected{other_shuffles}. Real LLVM selects them all."
    )
}
