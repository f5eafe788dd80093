//! Whether a log that stops short ends in a loop. It shows no worklist, so this is inferred and never proven.

use std::sync::Arc;

use crate::graph::{Dag, Node, NodeId};
use crate::record::legalizer_loop::LegalizerLoop;
use crate::trace::{End, EndReason, Phase, Step, StepId};

/// How many of the last rewrites are compared, and how deep.
const MAX_REWRITES: usize = 64;
const MAX_DEPTH: usize = 4;
const MAX_OPERANDS: usize = 4;

/// A node and its nearest operands, as they were at one moment.
struct Tree {
    node: Arc<Node>,
    /// `None` below the depth that is compared.
    operands: Option<Vec<Tree>>,
}

struct Rewrite {
    index: usize,
    old: Tree,
    new: Tree,
}

/// `steps` are those of the log's last block, and `first` is the number of the first.
pub fn at_end(steps: &[(Phase, Step)], first: StepId) -> Option<End> {
    let (phase, last) = steps.last()?;
    let is_rewrite = |(at, step): &(Phase, Step)| at == phase && step.kind.is_pop() && step.is_rewrite();
    let mut older = steps.iter().filter(|step| is_rewrite(step)).count().saturating_sub(MAX_REWRITES);
    let (mut dag, mut rewrites) = (Dag::default(), Vec::new());
    for (index, entry @ (_, step)) in steps.iter().enumerate() {
        if index + 1 == steps.len() && !last.inner().is_empty() {
            return in_legalizer(dag, last, first + index);
        }
        let is_compared = is_rewrite(entry) && older == 0;
        older -= usize::from(is_rewrite(entry) && older > 0);
        let own =
            step.effects().replaced.iter().filter(|_| is_compared).min_by_key(|pair| Some(pair.0.node) != step.node);
        let old = own.and_then(|pair| Tree::of(&dag, pair.0.node, MAX_DEPTH));
        step.effects().apply_to(&mut dag);
        let new = own.and_then(|pair| Tree::of(&dag, pair.1.node, MAX_DEPTH));
        rewrites.extend(old.zip(new).map(|(old, new)| Rewrite { index, old, new }));
    }
    let iteration = iteration(&rewrites)?;
    let iteration = (first + iteration.first()?.index).through(first + iteration.last()?.index);
    let end = End::new(EndReason::Loop, "The log ends with a node that it has rewritten before (inferred)");
    Some(End { step: Some(iteration.start), iteration: Some(iteration), inferred: true, ..end })
}

fn in_legalizer(mut dag: Dag, whole: &Step, step: StepId) -> Option<End> {
    let mut repeats = LegalizerLoop::default();
    for (index, inner) in whole.inner().iter().enumerate() {
        inner.node.and_then(|id| dag.get(id)).into_iter().for_each(|node| repeats.admit(index, node, inner));
        inner.effects().apply_to(&mut dag);
    }
    let end = End::new(EndReason::Loop, "The log ends with a node that has been legalized before (inferred)");
    let (inner_iteration, iteration) = (Some(repeats.iteration(1)?), Some(step.through(step)));
    Some(End { step: Some(step), iteration, inner_iteration, inferred: true, ..end })
}

/// The rewrites that lead back to where they began, or that have come three times.
fn iteration(rewrites: &[Rewrite]) -> Option<&[Rewrite]> {
    let last = rewrites.last()?;
    let leads_on =
        |pair: &[Rewrite]| pair[0].new.contains(pair[1].old.node.id) || pair[1].old.contains(pair[0].new.node.id);
    let connected = rewrites.windows(2).rev().take_while(|pair| leads_on(pair)).count();
    let mut closed = (1..=connected).map(|length| &rewrites[rewrites.len() - 1 - length..]);
    let comes_back = closed.find(|chain| chain[0].old.matches(&last.new, &|unknown| !last.new.contains(unknown)));
    let mut equal = (0..rewrites.len() - 1).rev().filter(|&at| rewrites[at].old.matches(&last.old, &|_| false));
    comes_back.or_else(|| equal.next().zip(equal.next()).map(|(at, _)| &rewrites[at + 1..]))
}

impl Tree {
    fn of(dag: &Dag, id: NodeId, depth: usize) -> Option<Tree> {
        let node = dag.get(id)?.clone();
        let operands = || node.operands.iter().map(|operand| Tree::of(dag, operand.node, depth - 1)).collect();
        Some(Tree { operands: (depth > 0 && node.operands.len() <= MAX_OPERANDS).then(operands).flatten(), node })
    }

    fn contains(&self, id: NodeId) -> bool {
        self.node.id == id || self.operands.iter().flatten().any(|operand| operand.contains(id))
    }

    /// A node that the log never prints matches anything, if `is_free` says so.
    fn matches(&self, other: &Tree, is_free: &dyn Fn(NodeId) -> bool) -> bool {
        let (own, theirs) = (&self.node, &other.node);
        if super::graph::is_unknown(own) {
            return own.id == theirs.id || is_free(own.id);
        }
        let is_alike = (&own.opcode, &own.types, &own.detail) == (&theirs.opcode, &theirs.types, &theirs.detail);
        is_alike
            && match self.operands.as_ref().zip(other.operands.as_ref()) {
                Some((own, theirs)) => {
                    own.len() == theirs.len() && own.iter().zip(theirs).all(|(a, b)| a.matches(b, is_free))
                }
                None => own.operands == theirs.operands,
            }
    }
}
