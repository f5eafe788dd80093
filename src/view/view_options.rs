//! Which part of a trace to show.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::neighborhood::{self, Neighborhood, Regions};
use super::{Subgraph, step_alone};
use crate::analysis::hvx;
use crate::graph::{Dag, NodeId};
use crate::trace::{State, StepId, StepKind, StepRange, Trace};

/// How many edges away from [`View::around`] a node may be.
const AROUND_DISTANCE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The first step of the diff, in the same block as `step`. Ignored without `diff`.
    pub from: StepId,
    pub step: StepId,
    /// Merge the graph before `from` with the graph after `step`, instead of showing only the latter.
    pub diff: bool,
    /// Keep only this node's neighbourhood.
    pub around: Option<NodeId>,
    /// Keep only the neighbourhood of the change, and what the user has added. `around` comes first.
    pub near: Option<Neighborhood>,
    /// Draw leaves and the entry token inside their users.
    pub inline_leaves: bool,
    /// Draw the chain edges.
    pub chains: bool,
    /// Add LLVM's call stacks to text and JSON.
    pub stack: bool,
}

/// The states on both sides of a step, from a caller that has them already.
#[derive(Clone, Copy)]
pub struct Replayed<'a> {
    pub step: StepId,
    pub before: &'a State,
    pub after: &'a State,
}

impl View {
    /// What one step changed.
    pub fn of_step(step: StepId) -> View {
        View { from: step, step, diff: true, around: None, near: None, inline_leaves: true, chains: true, stack: false }
    }

    /// Whether the view is a diff of several steps.
    pub fn is_range(&self) -> bool {
        self.diff && self.from != self.step
    }

    /// Whether it is of a block's first graph, whose nodes are not drawn as additions.
    pub fn is_initial(&self, trace: &Trace) -> bool {
        !self.is_range() && trace.step(self.step).kind == StepKind::Build
    }

    pub fn subgraph(&self, trace: &Trace) -> Result<Subgraph<'static>> {
        let mut subgraph = self.graphs(trace, None)?;
        if let Some(near) = self.near.filter(|_| self.around.is_none()) {
            let core = match self.is_range() {
                true => neighborhood::of_range(&subgraph),
                false if near.is_step_alone => {
                    step_alone::choices(trace, self.step, &subgraph, self.chains).swap_remove(0)
                }
                false => Regions::around(trace, self.step).region(self.step).core.clone(),
            };
            subgraph.keep(&near.widen(core, &subgraph));
        }
        Ok(subgraph)
    }

    /// The subgraph before [`View::near`] narrows it.
    pub(super) fn graphs<'a>(&self, trace: &Trace, known: Option<Replayed<'a>>) -> Result<Subgraph<'a>> {
        let View { from, step, .. } = *self;
        ensure!(!trace.is_empty(), "the trace has no steps");
        ensure!(trace.steps().contains(step), "there is no step {step}: the trace has steps 0 to {}", trace.len() - 1);
        trace.require(step)?;
        let before = if self.diff {
            let block = &trace.place(step).block.steps;
            ensure!(from.is_level_with(step) && trace.has(from), "steps {from} and {step} are not on one level");
            ensure!(from <= step, "a diff runs forwards, and step {from} comes after step {step}");
            ensure!(
                block.contains(from),
                "steps {from} and {step} are in different blocks; the block of step {step} has steps {} to {}",
                block.start,
                block.last()
            );
            Some(match known {
                Some(known) if known.step == from => Cow::Borrowed(&known.before.dag),
                Some(known) if known.step + 1 == from && from != block.start => Cow::Borrowed(&known.after.dag),
                _ => Cow::Owned(trace.state_before(from).dag),
            })
        } else {
            None
        };
        let after = match known {
            Some(known) if known.step == step => Cow::Borrowed(known.after),
            _ => Cow::Owned(trace.state_after(step)),
        };
        let graphs = || before.as_deref().into_iter().chain([&after.dag]);
        let kept = match self.around {
            Some(centre) if !graphs().any(|dag| dag.contains(centre)) => {
                let is_removed = trace.step(step).effects().removed.contains(&centre);
                let hint = if is_removed { ", which removes it; --diff shows it" } else { "" };
                bail!("there is no {centre} at step {step}{hint}")
            }
            Some(centre) => {
                // A removed node's history continues in its replacement.
                let steps = if self.diff { from.through(step) } else { StepRange::default() };
                let replaced = steps.iter().flat_map(|index| &trace.step(index).effects().replaced);
                let mut centres = BTreeSet::from([centre]);
                centres.extend(replaced.filter(|pair| pair.0.node == centre).map(|pair| pair.1.node));
                Some(graphs().flat_map(|dag| neighbourhood(dag, &centres)).collect())
            }
            None => None,
        };
        Ok(Subgraph { before, after, hvx: hvx::run_at(trace, step), kept })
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
