//! Finds in a trace where some patterns came near, by the shape of the graph alone. LLVM is asked about those places.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attempt::Attempt;
use super::checks::opcode_name;
use super::table::{Pattern, Table};
use crate::graph::{Dag, Node, NodeId};
use crate::trace::{BlockSpan, Step, StepId, Trace};

/// How far below a pattern's root a change can matter. LLVM follows known bits through six nodes.
const REACH: usize = 9;
const MAX_REACHED: usize = 200;

#[derive(Clone, Copy)]
pub struct Sighting {
    /// The graph before this step has the node.
    pub step: StepId,
    pub root: NodeId,
    /// The block's first step, and the node that has the root's place in the end.
    pub lineage: (StepId, NodeId),
    /// Of the nearest pattern, if the step selects the root. Otherwise a pattern has the shape, and the step changes it.
    pub distance: Option<i32>,
}

struct Search<'a> {
    table: &'a Table,
    by_opcode: FxHashMap<&'a str, Vec<&'a Pattern<'a>>>,
}

pub fn find(trace: &Trace, table: &Table, patterns: &[Pattern]) -> Result<Vec<Sighting>> {
    let mut search = Search { table, by_opcode: FxHashMap::default() };
    patterns.iter().for_each(|it| search.by_opcode.entry(table.root_opcode(it)).or_default().push(it));
    let by_block = trace.blocks().iter().map(|block| search.in_block(trace, block));
    Ok(by_block.collect::<Result<Vec<_>>>()?.concat())
}

impl Search<'_> {
    fn in_block(&self, trace: &Trace, block: &BlockSpan) -> Result<Vec<Sighting>> {
        let (mut dag, mut found) = (Dag::default(), Vec::new());
        let (mut users, mut successors) = (FxHashMap::<NodeId, Vec<NodeId>>::default(), FxHashMap::default());
        for id in trace.innermost(block.steps) {
            let (step, lineage) = (trace.step(id), (block.steps.start, NodeId::default()));
            let effects = step.effects();
            if let Some(root) = step.node.filter(|_| step.kind.is_selection()) {
                let nearest = self.attempts(&dag, root)?.iter().map(|it| it.distance(&dag)).min();
                found.extend(nearest.map(|_| Sighting { step: id, root, lineage, distance: nearest }));
            }
            if trace.can_stop_at(id) && step.is_rewrite() {
                let roots = match step.kind.is_selection() {
                    true => effects.removed.iter().copied().filter(|&it| Some(it) != step.node).collect(),
                    false => affected(&dag, step, &users),
                };
                for root in roots {
                    if self.attempts(&dag, root)?.iter().any(|it| it.failures.is_empty()) {
                        found.push(Sighting { step: id, root, lineage, distance: None });
                    }
                }
                let parts = step
                    .legalization()
                    .into_iter()
                    .flat_map(|it| &it.parts)
                    .filter_map(|it| Some((it.of, *it.values.first()?)));
                let pairs = effects.replaced.iter().map(|it| (it.0, it.1)).chain(parts).collect::<Vec<_>>();
                let pairs = pairs.into_iter().filter(|(old, new)| old.result == 0 && old.node != new.node);
                successors.extend(pairs.filter(|_| !step.kind.is_selection()).map(|(old, new)| (old.node, new.node)));
            }
            for node in effects.written() {
                let is_new = |id: &NodeId| {
                    dag.get(node.id).is_none_or(|old| {
                        node.operands.len() > MAX_REACHED || old.operands.iter().all(|it| it.node != *id)
                    })
                };
                let operands = node.operands.iter().take(MAX_REACHED).map(|it| it.node);
                operands.filter(is_new).for_each(|it| users.entry(it).or_default().push(node.id));
            }
            effects.apply_to(&mut dag);
        }
        for sighting in &mut found {
            let later = std::iter::successors(Some(sighting.root), |it| successors.get(it).copied());
            sighting.lineage.1 = later.take(MAX_REACHED).last().unwrap_or(sighting.root);
        }
        Ok(found)
    }

    fn attempts(&self, mut dag: &Dag, root: NodeId) -> Result<Vec<Attempt<'_>>> {
        let patterns = dag.get(root).and_then(|node| self.by_opcode.get(opcode_name(dag, node)));
        patterns.into_iter().flatten().map(|it| Attempt::of(self.table, it, root, &mut dag)).collect()
    }
}

/// The nodes near enough above a step's changes that a pattern could see them. `users` may hold former ones too.
fn affected(dag: &Dag, step: &Step, users: &FxHashMap<NodeId, Vec<NodeId>>) -> Vec<NodeId> {
    let effects = step.effects();
    let used = effects.added.iter().flat_map(|node| &node.operands).map(|it| it.node);
    let changed = step.node.into_iter().chain(effects.replaced.iter().map(|it| it.0.node));
    let changed = changed.chain(effects.updated.iter().map(|it| it.id)).chain(used);
    let (mut seen, is_inner) = (FxHashSet::default(), |node: &Node| !node.is_leaf() || Some(node.id) == step.node);
    let mut admits =
        |id: &NodeId| seen.len() < MAX_REACHED && dag.get(*id).is_some_and(|it| is_inner(it)) && seen.insert(*id);
    let mut reached: Vec<NodeId> = changed.filter(&mut admits).collect();
    let mut level = 0..reached.len();
    for _ in 0..REACH {
        let above = reached[level.clone()]
            .iter()
            .filter_map(|id| users.get(id))
            .flat_map(|it| it.iter().rev().take(MAX_REACHED));
        let above: Vec<NodeId> = above.copied().filter(&mut admits).collect();
        reached.extend(above);
        level = level.end..reached.len();
    }
    reached
}
