//! Finds a legalizer that works on the same node again and again.
//!
//! What a legalizer makes of a node depends on that node and its operands. So if legalizing a node leads to an equal
//! node that has to be legalized, it always will. The same node may also come up twice by chance, from two unrelated
//! expansions, and so only a step's own ancestors count.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::graph::{Node, NodeId};
use crate::trace::Step;

/// The longest iteration that is looked for, in ancestors.
const MAX_PERIOD: usize = 64;

#[derive(Default)]
pub struct LegalizerLoop {
    /// Of the nodes that the phase has made. Older ones go by their numbers.
    hashes: FxHashMap<NodeId, u64>,
    /// For each node, the visit that made it, gave it as a part or was on it.
    parents: FxHashMap<NodeId, usize>,
    visits: Vec<Visit>,
}

struct Visit {
    /// Among the inner steps, from 0.
    index: usize,
    node: NodeId,
    hash: u64,
    parent: Option<usize>,
    generations: u32,
    /// How often an equal node has come back, and the index of the step after the last one.
    returns: Option<(u32, usize)>,
}

impl LegalizerLoop {
    /// `node` is the step's, as it was before.
    pub fn admit(&mut self, index: usize, node: &Node, step: &Step) {
        let (hash, parent) = (self.hash(node), self.parents.get(&node.id).copied());
        let ancestors = std::iter::successors(parent, |&at| self.visits[at].parent).map(|at| &self.visits[at]);
        let equal = ancestors.take(MAX_PERIOD).find(|visit| visit.hash == hash);
        let returns = equal.map(|visit| (visit.returns.map_or(1, |(count, _)| count + 1), visit.index + 1));
        // A node with many illegal operands is rightly visited once for each.
        let generations =
            parent.map_or(0, |at| self.visits[at].generations + u32::from(self.visits[at].node != node.id));
        let here = self.visits.len();
        self.visits.push(Visit { index, node: node.id, hash, parent, generations, returns });

        for made in &step.effects().added {
            self.hashes.insert(made.id, self.hash(made));
        }
        let parts = step.legalization().into_iter().flat_map(|it| &it.parts).flat_map(|parts| &parts.values);
        let outcome = step.effects().added.iter().map(|made| made.id).chain(parts.map(|part| part.node));
        self.parents.extend(outcome.chain([node.id]).map(|id| (id, here)));
    }

    /// The first and the last inner step of the latest iteration, from 1, if the node has come back so many times.
    pub fn iteration(&self, times: u32) -> Option<(usize, usize)> {
        let visit = self.visits.last()?;
        visit.returns.filter(|&(count, _)| count >= times).map(|(_, first)| (first + 1, visit.index + 1))
    }

    /// How many steps on other nodes lead to the latest one.
    pub fn generations(&self) -> u32 {
        self.visits.last().map_or(0, |visit| visit.generations)
    }

    fn hash(&self, node: &Node) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&node.opcode, &node.types, &node.flags, &node.detail).hash(&mut hasher);
        for operand in &node.operands {
            (self.hashes.get(&operand.node).copied().unwrap_or(operand.node.0.into()), operand.result)
                .hash(&mut hasher);
        }
        hasher.finish()
    }
}
