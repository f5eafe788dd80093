//! An HVX run in words and as JSON, for the window and the files alike.

use serde::Serialize;

use crate::analysis::hvx::{Disagreement, HvxRun, SelectionState};
use crate::graph::NodeId;
use crate::graph::hvx_select_order::{Algorithm, Edge, Outside};
use crate::trace::{StepId, Trace};

/// What the run is: `t78 ISEL dominates 4 nodes`.
pub fn summary(run: &HvxRun) -> String {
    let marker = run.marker.map_or("the marker".to_owned(), |marker| format!("{marker} ISEL"));
    let count = run.predicted.members.len();
    let old = if run.algorithm == Algorithm::Old { ", sorted the old way" } else { "" };
    format!("{marker} dominates {count} node{}{old}", if count == 1 { "" } else { "s" })
}

pub fn verdict(trace: &Trace, run: &HvxRun) -> String {
    let engine = trace.header().map(|header| header.engine.to_string()).unwrap_or_default();
    let name = |node: Option<NodeId>| node.map_or("nothing more".to_owned(), |node| node.to_string());
    match run.disagreement {
        None => format!("computed order agrees with {engine}"),
        Some(Disagreement { predicted, taken }) => {
            format!("computed order differs: it has {} where {engine} selected {}", name(predicted), name(taken))
        }
    }
}

pub fn outside(run: &HvxRun, outside: Outside) -> String {
    format!("{} is outside: {} uses it too", named(run, outside.node), named(run, outside.kept_out_by))
}

pub fn violation(run: &HvxRun, edge: Edge) -> String {
    format!("violated: {} comes before its user {}", named(run, edge.operand), named(run, edge.user))
}

pub fn unreached(run: &HvxRun, node: NodeId) -> String {
    format!("{} is never queued", named(run, node))
}

/// The node as it was when the run began: `t77 load`.
pub fn named(run: &HvxRun, id: NodeId) -> String {
    run.graph.get(id).map_or(id.to_string(), |node| format!("{id} {}", node.opcode))
}

/// Where a node stands after `step`, in a word.
pub fn state_name(state: SelectionState, is_next: bool, step: StepId) -> &'static str {
    match state.as_of(step) {
        SelectionState::Selected(_) => "selected",
        SelectionState::Dropped(_) => "dropped",
        SelectionState::Waiting if is_next => "next",
        SelectionState::Waiting => "waiting",
    }
}

pub fn lines(trace: &Trace, run: &HvxRun, step: StepId) -> Vec<String> {
    let (predicted, next) = (&run.predicted, run.next_after(step));
    let mut lines = vec![format!("HVX run: {}; {}", summary(run), verdict(trace, run))];
    lines.extend(run.order.iter().map(|entry| {
        let state_name = state_name(entry.state, next == Some(entry.node), step);
        format!("  {state_name:<8} {}, operand count {}", named(run, entry.node), predicted.counts[&entry.node])
    }));
    lines.extend(predicted.violated.iter().map(|&edge| format!("  {}", violation(run, edge))));
    lines.extend(predicted.unreached().into_iter().map(|node| format!("  {}", unreached(run, node))));
    lines.extend(predicted.outside.iter().map(|&neighbour| format!("  {}", outside(run, neighbour))));
    lines
}

#[derive(Serialize)]
pub struct RunRecord {
    algorithm: &'static str,
    marker: Option<String>,
    root: String,
    first_step: StepId,
    last_step: StepId,
    /// The dominated set in the computed order of selection, which is Kahn's queue reversed.
    order: Vec<PredictedRecord>,
    next: Option<String>,
    /// The engine's own selections, in the whole run.
    taken: Vec<String>,
    agrees: bool,
    outside: Vec<OutsideRecord>,
    violated: Vec<EdgeRecord>,
    unreached: Vec<String>,
}

#[derive(Serialize)]
struct PredictedRecord {
    node: String,
    operand_count: usize,
    state: &'static str,
}

#[derive(Serialize)]
struct OutsideRecord {
    node: String,
    kept_out_by: String,
}

#[derive(Serialize)]
struct EdgeRecord {
    user: String,
    operand: String,
}

impl RunRecord {
    pub fn of(run: &HvxRun, step: StepId) -> RunRecord {
        let (predicted, next) = (&run.predicted, run.next_after(step));
        let order = run.order.iter().map(|entry| PredictedRecord {
            node: entry.node.to_string(),
            operand_count: predicted.counts[&entry.node],
            state: state_name(entry.state, next == Some(entry.node), step),
        });
        let outside = predicted.outside.iter().map(|outside| OutsideRecord {
            node: outside.node.to_string(),
            kept_out_by: outside.kept_out_by.to_string(),
        });
        let edge = |edge: &Edge| EdgeRecord { user: edge.user.to_string(), operand: edge.operand.to_string() };
        RunRecord {
            algorithm: if run.algorithm == Algorithm::Old { "old" } else { "dominance" },
            marker: run.marker.map(|marker| marker.to_string()),
            root: predicted.root.to_string(),
            first_step: run.first_step,
            last_step: run.last_step(),
            order: order.collect(),
            next: next.map(|node| node.to_string()),
            taken: run.taken.iter().map(|(_, node)| node.to_string()).collect(),
            agrees: run.disagreement.is_none(),
            outside: outside.collect(),
            violated: predicted.violated.iter().map(edge).collect(),
            unreached: predicted.unreached().iter().map(ToString::to_string).collect(),
        }
    }
}
