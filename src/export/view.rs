//! Which part of a trace to show.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use crate::analysis::hvx::{self, HvxRun};
use crate::dag::{Dag, NodeId};
use crate::trace::{State, Trace};

/// How many edges away from [`View::around`] a node may be.
const AROUND_DISTANCE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The first step of the diff, in the same block as `step`. Ignored without `diff`.
    pub from: usize,
    pub step: usize,
    /// Merge the graph before `from` with the graph after `step`, instead of showing only the latter.
    pub diff: bool,
    /// Keep only this node's neighbourhood.
    pub around: Option<NodeId>,
    /// Draw leaves and the entry token inside their users.
    pub inline_leaves: bool,
}

/// The graphs that a view shows.
pub(super) struct Subject {
    /// Only for a diff.
    pub before: Option<Dag>,
    pub after: State,
    /// The run that the last step belongs to.
    pub hvx: Option<HvxRun>,
    /// The neighbourhood, with the leaves that its nodes use.
    kept: Option<BTreeSet<NodeId>>,
}

impl View {
    /// What one step changed.
    pub fn of_step(step: usize) -> View {
        View { from: step, step, diff: true, around: None, inline_leaves: true }
    }

    /// Whether the view is a diff of several steps.
    pub(super) fn is_range(&self) -> bool {
        self.diff && self.from != self.step
    }

    pub(super) fn subject(&self, trace: &Trace) -> Result<Subject> {
        let View { from, step, .. } = *self;
        ensure!(!trace.is_empty(), "the trace has no steps");
        ensure!(step < trace.len(), "there is no step {step}: the trace has steps 0 to {}", trace.len() - 1);
        let (before, after) = if self.diff {
            let block = &trace.place(step).block.steps;
            ensure!(from <= step, "a diff runs forwards, and step {from} comes after step {step}");
            ensure!(
                block.contains(&from),
                "steps {from} and {step} are in different blocks; the block of step {step} has steps {} to {}",
                block.start,
                block.end - 1
            );
            let mut state = trace.state_before(from);
            let before = state.dag.clone();
            (from..=step).for_each(|index| trace.advance(&mut state, index));
            (Some(before), state)
        } else {
            (None, trace.state_after(step))
        };
        let graphs = || before.iter().chain([&after.dag]);
        let kept = match self.around {
            Some(centre) if !graphs().any(|dag| dag.contains(centre)) => bail!("there is no {centre} at step {step}"),
            Some(centre) => {
                // A removed node's story goes on in what replaced it.
                let steps = if self.diff { from..step + 1 } else { 0..0 };
                let replaced = steps.flat_map(|index| &trace.step(index).effects().replaced);
                let mut centres = BTreeSet::from([centre]);
                centres.extend(replaced.filter(|pair| pair.0.node == centre).map(|pair| pair.1.node));
                Some(graphs().flat_map(|dag| neighbourhood(dag, &centres)).collect())
            }
            None => None,
        };
        Ok(Subject { before, after, hvx: hvx::run_at(trace, step), kept })
    }
}

fn neighbourhood(dag: &Dag, centres: &BTreeSet<NodeId>) -> Vec<NodeId> {
    let mut near: Vec<NodeId> = centres.iter().flat_map(|&id| dag.neighbourhood(id, AROUND_DISTANCE)).collect();
    let operands = near.iter().filter_map(|&id| dag.get(id)).flat_map(|node| &node.operands);
    let leaves = operands.filter_map(|value| dag.get(value.node)).filter(|node| node.operands.is_empty());
    let leaves: Vec<NodeId> = leaves.map(|node| node.id).collect();
    near.extend(leaves);
    near
}

impl Subject {
    pub fn shows(&self, id: NodeId) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept.contains(&id))
    }
}
