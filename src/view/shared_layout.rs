//! One layout for a run of steps: everything that any of them shows, with the steps at which it is shown.

use rustc_hash::{FxHashMap, FxHashSet};

use super::merged_graph::{MergedGraph, OldVersions, Operand};
use super::node_box::NodeBox;
use super::{Subgraph, View};
use crate::graph::{Change, Dag, NodeId, Value};
use crate::layout::{Ends, Graph, Item, Layout, Link, LiveRange, Point};
use crate::trace::{Effects, StepId, StepRange, Trace};

pub struct SharedLayout {
    pub layout: Layout,
    items: FxHashMap<Key, usize>,
}

/// What a layout item stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    id: NodeId,
    /// A removed node that is still drawn in the diff, beside the place that its replacement has taken.
    aside: bool,
}

/// The nodes that a step replaced by new ones, each with its replacement.
#[derive(Default)]
pub struct Replacements(FxHashMap<NodeId, NodeId>);

impl SharedLayout {
    /// For the views of each step in `steps`, which are of one block.
    pub fn of_steps(trace: &Trace, steps: StepRange, view: &View) -> SharedLayout {
        let (mut collector, mut uses) = (BoxCollector::default(), Uses::default());
        let mut dag = trace.state_before(steps.start).dag;
        dag.nodes().for_each(|node| uses.add(node.id, &node.operands));
        let mut stale: Vec<NodeId> = dag.nodes().map(|node| node.id).collect();
        for step in steps.iter() {
            let effects = trace.step(step).effects();
            if stale.is_empty() && !effects.change_the_graph() {
                continue;
            }
            let earlier = apply(&mut dag, effects);
            let mut touched: Vec<NodeId> = earlier.keys().copied().collect();
            touched.sort_unstable();
            touched.iter().filter_map(|&id| dag.get(id)).for_each(|node| uses.add(node.id, &node.operands));
            let affected = uses.affected_by(&touched, &earlier, &dag);
            let lost: Vec<Value> = earlier.values().flatten().flat_map(|node| node.operands.iter().copied()).collect();

            let mut merged =
                MergedGraph { after: &dag, earlier, inline_leaves: view.inline_leaves, chains: view.chains };
            let replacements = Replacements::of(effects, &merged);
            collector.note_replacements(&replacements);
            // A diff still shows the lost operands at this step, and shows its nodes plain at the next.
            let replacements = if view.diff { replacements } else { Replacements::default() };
            if !view.diff {
                merged.earlier.clear();
                uses.remove(&lost);
            }
            stale.extend(&affected);
            stale.sort_unstable();
            stale.dedup();
            for id in stale.drain(..) {
                let boxed = merged.node(id).filter(|node| !(merged.is_inline(node) && uses.is_used(id)));
                collector.close(id, step);
                collector.open(boxed.map(|node| NodeBox::of(&merged, node)), &replacements, step);
            }
            if view.diff {
                uses.remove(&lost);
                stale = affected;
            }
        }
        collector.finish(steps.end)
    }

    /// For one picture alone.
    pub fn of_graph(merged: &MergedGraph, subgraph: &Subgraph) -> SharedLayout {
        let mut collector = BoxCollector::default();
        for node in merged.boxed_nodes(subgraph) {
            collector.open(Some(NodeBox::of(merged, node)), &Replacements::default(), StepId::FIRST);
        }
        collector.finish(StepId::new(1))
    }

    /// For a few small pictures, one for each step of a run.
    pub fn of_excerpts(trace: &Trace, excerpts: &[(StepId, Subgraph)], view: &View) -> SharedLayout {
        let mut collector = BoxCollector::default();
        for (step, excerpt) in excerpts {
            let merged = MergedGraph::of(excerpt, view);
            let replacements = Replacements::of(trace.step(*step).effects(), &merged);
            collector.note_replacements(&replacements);
            for node in merged.boxed_nodes(excerpt) {
                collector.open(Some(NodeBox::of(&merged, node)), &replacements, *step);
                collector.close(node.id, *step + 1);
            }
        }
        collector.finish(excerpts.last().map_or(StepId::FIRST, |(step, _)| *step + 1))
    }

    pub fn centre(&self, key: Key) -> Point {
        self.layout.centre(self.items[&key])
    }

    pub fn ends(&self, source: Key, result: u16, user: Key) -> Ends {
        Ends { source: self.items[&source], result, user: self.items[&user] }
    }
}

/// Applies a step to the graph, and returns what [`crate::graph::Diff`] would find, at the cost of the step alone.
fn apply(dag: &mut Dag, effects: &Effects) -> OldVersions {
    let mut earlier = OldVersions::default();
    for node in effects.written() {
        let old = dag.insert(node.clone());
        earlier.entry(node.id).or_insert(old);
    }
    for &id in &effects.removed {
        let old = dag.remove(id);
        earlier.entry(id).or_insert(old);
    }
    earlier.retain(|&id, old| old.as_ref() != dag.get(id));
    earlier
}

impl Replacements {
    pub fn of(effects: &Effects, merged: &MergedGraph) -> Replacements {
        let mut pairs: Vec<_> = effects.replaced.iter().collect();
        pairs.sort();
        let (mut replacements, mut taken) = (FxHashMap::default(), FxHashSet::default());
        for (old, new) in pairs.into_iter().map(|pair| (pair.0.node, pair.1.node)) {
            let has_box = |id| merged.node(id).is_some_and(|node| !merged.is_inline(node));
            let succeeds = (merged.change(old), merged.change(new)) == (Some(Change::Removed), Some(Change::Added));
            if succeeds && has_box(old) && has_box(new) && !replacements.contains_key(&old) && taken.insert(new) {
                replacements.insert(old, new);
            }
        }
        Replacements(replacements)
    }

    pub fn key(&self, id: NodeId) -> Key {
        Key { id, aside: self.0.contains_key(&id) }
    }
}

#[derive(Default)]
struct Uses {
    counts: FxHashMap<NodeId, usize>,
    /// Past users too.
    users: FxHashMap<NodeId, Vec<NodeId>>,
}

impl Uses {
    fn add(&mut self, user: NodeId, operands: &[Value]) {
        for operand in operands {
            *self.counts.entry(operand.node).or_default() += 1;
            self.users.entry(operand.node).or_default().push(user);
        }
    }

    fn remove(&mut self, operands: &[Value]) {
        operands.iter().for_each(|operand| *self.counts.entry(operand.node).or_default() -= 1);
    }

    fn is_used(&self, id: NodeId) -> bool {
        self.counts.get(&id).is_some_and(|&count| count > 0)
    }

    /// The nodes whose box may differ once `touched` have changed: they, their leaves, and the users of those that
    /// are or were leaves.
    fn affected_by(&self, touched: &[NodeId], earlier: &OldVersions, dag: &Dag) -> Vec<NodeId> {
        let mut affected = touched.to_vec();
        for node in touched.iter().flat_map(|id| earlier[id].iter().chain(dag.get(*id))) {
            let operands = node.operands.iter().filter_map(|operand| dag.get(operand.node));
            affected.extend(operands.filter(|operand| operand.operands.is_empty()).map(|leaf| leaf.id));
            if node.operands.is_empty() {
                affected.extend(self.users.get(&node.id).into_iter().flatten());
            }
        }
        affected
    }
}

/// Gathers the boxes as they come and go.
#[derive(Default)]
struct BoxCollector {
    appearances: Vec<Appearance>,
    open: FxHashMap<NodeId, usize>,
    replacements: Vec<(NodeId, NodeId)>,
}

/// A box for as long as it looks the same. Offsets are from its centre.
struct Appearance {
    key: Key,
    first: StepId,
    end: Option<StepId>,
    size: Point,
    result_offsets: Vec<f32>,
    /// The source, the operand and its offset.
    edges: Vec<(Key, Operand, f32)>,
}

impl BoxCollector {
    fn open(&mut self, node_box: Option<NodeBox>, replacements: &Replacements, step: StepId) {
        let Some(NodeBox { node, edges }) = node_box else { return };
        let centre = node.rect.centre().x;
        let edges = edges.iter().map(|(edge, x)| (replacements.key(edge.value.node), *edge, x - centre));
        self.open.insert(node.id, self.appearances.len());
        self.appearances.push(Appearance {
            key: replacements.key(node.id),
            first: step,
            end: None,
            size: node.rect.max,
            result_offsets: node.results.iter().map(|port| port.at.x - centre).collect(),
            edges: edges.collect(),
        });
    }

    fn close(&mut self, id: NodeId, step: StepId) {
        if let Some(index) = self.open.remove(&id) {
            self.appearances[index].end = Some(step);
        }
    }

    fn note_replacements(&mut self, replacements: &Replacements) {
        self.replacements.extend(replacements.0.iter().map(|(&old, &new)| (old, new)));
    }

    fn finish(mut self, end: StepId) -> SharedLayout {
        let (mut graph, mut items, mut first_appearances) = (Graph::default(), FxHashMap::default(), Vec::new());
        let live = |appearance: &Appearance| LiveRange {
            first: appearance.first.position(),
            last: appearance.end.unwrap_or(end).position() - 1,
        };
        for appearance in &self.appearances {
            let index = *items.entry(appearance.key).or_insert_with(|| {
                graph.items.push(Item { width: 0.0, height: 0.0, live: live(appearance) });
                first_appearances.push(appearance);
                graph.items.len() - 1
            });
            let Item { width, height, live: lived } = graph.items[index];
            graph.items[index] = Item {
                width: width.max(appearance.size.x),
                height: height.max(appearance.size.y),
                live: lived.joined(live(appearance)),
            };
        }
        let mut links = FxHashMap::default();
        for appearance in &self.appearances {
            for &(source, Operand { index: operand, value: Value { result, .. }, is_back, .. }, user_offset) in
                &appearance.edges
            {
                let Some(&source) = items.get(&source) else { continue };
                let ends = Ends { source, result, user: items[&appearance.key] };
                let index = *links.entry((ends, operand)).or_insert_with(|| {
                    let source_offset =
                        first_appearances[source].result_offsets.get(usize::from(result)).map_or(0.0, |x| *x);
                    graph.links.push(Link { ends, source_offset, user_offset, live: live(appearance) });
                    graph.links.len() - 1
                });
                graph.back_links.extend(is_back.then_some(index));
                graph.links[index].live = graph.links[index].live.joined(live(appearance));
            }
        }
        self.replacements.sort_unstable();
        for (old, new) in self.replacements {
            // If the replacement belongs in another layer, the removed node may as well stay.
            let item = |id, aside| items.get(&Key { id, aside }).copied();
            let choices = [item(new, false), item(old, true)];
            graph.successions.extend(choices.into_iter().filter_map(|replacement| item(old, false).zip(replacement)));
        }
        SharedLayout { layout: Layout::of(&graph), items }
    }
}
