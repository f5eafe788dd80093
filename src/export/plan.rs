//! One layout for a run of steps: everything that any of them shows, with the steps at which it is shown.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::face::Face;
use super::frame::{Earlier, Frame, Operand};
use super::view::Subject;
use super::{Point, View};
use crate::dag::{Change, Dag, NodeId, Value};
use crate::layout::{Ends, Graph, Item, Layout, Life, Link};
use crate::trace::{Effects, Trace};

pub struct Plan {
    pub layout: Layout,
    items: FxHashMap<Key, usize>,
}

/// What a layout item stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    id: NodeId,
    /// The ghost of a replaced node, which has left its place to the replacement.
    aside: bool,
}

/// The nodes that a step removed in favour of nodes that it added, with those.
#[derive(Default)]
pub struct Heirs(FxHashMap<NodeId, NodeId>);

impl Plan {
    /// For the views of each step in `steps`, which are of one block.
    pub fn of_steps(trace: &Trace, steps: Range<usize>, view: &View) -> Plan {
        let (mut collector, mut uses) = (Collector::default(), Uses::default());
        let mut dag = trace.state_before(steps.start).dag;
        dag.nodes().for_each(|node| uses.add(node.id, &node.operands));
        let mut stale: Vec<NodeId> = dag.nodes().map(|node| node.id).collect();
        for step in steps.clone() {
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

            let mut frame = Frame { after: &dag, earlier, inline_leaves: view.inline_leaves };
            let heirs = Heirs::of(effects, &frame);
            collector.note_heirs(&heirs);
            // A diff still shows the lost operands at this step, and shows its nodes plain at the next.
            let heirs = if view.diff { heirs } else { Heirs::default() };
            if !view.diff {
                frame.earlier.clear();
                uses.remove(&lost);
            }
            stale.extend(&affected);
            stale.sort_unstable();
            stale.dedup();
            for id in stale.drain(..) {
                let boxed = frame.node(id).filter(|node| !(frame.is_inline(node) && uses.is_used(id)));
                collector.close(id, step);
                collector.open(boxed.map(|node| Face::of(&frame, node)), &heirs, step);
            }
            if view.diff {
                uses.remove(&lost);
                stale = affected;
            }
        }
        collector.finish(steps.end)
    }

    /// For one picture alone.
    pub fn of_frame(frame: &Frame, subject: &Subject) -> Plan {
        let mut collector = Collector::default();
        for node in frame.boxed_nodes(subject) {
            collector.open(Some(Face::of(frame, node)), &Heirs::default(), 0);
        }
        collector.finish(1)
    }

    /// For a few small pictures, one for each step of a run.
    pub fn of_excerpts(trace: &Trace, excerpts: &[(usize, Subject)], view: &View) -> Plan {
        let mut collector = Collector::default();
        for (step, excerpt) in excerpts {
            let frame = Frame::of(excerpt, view);
            let heirs = Heirs::of(trace.step(*step).effects(), &frame);
            collector.note_heirs(&heirs);
            for node in frame.boxed_nodes(excerpt) {
                collector.open(Some(Face::of(&frame, node)), &heirs, *step);
                collector.close(node.id, step + 1);
            }
        }
        collector.finish(excerpts.last().map_or(0, |(step, _)| step + 1))
    }

    pub fn centre(&self, key: Key) -> Point {
        self.layout.centre(self.items[&key])
    }

    pub fn ends(&self, source: Key, result: u16, user: Key) -> Ends {
        Ends { source: self.items[&source], result, user: self.items[&user] }
    }
}

/// Applies a step to the graph, and returns what [`crate::dag::Diff`] would find, at the cost of the step alone.
fn apply(dag: &mut Dag, effects: &Effects) -> Earlier {
    let mut earlier = Earlier::default();
    for node in effects.added.iter().chain(&effects.updated) {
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

impl Heirs {
    pub fn of(effects: &Effects, frame: &Frame) -> Heirs {
        let mut pairs: Vec<_> = effects.replaced.iter().collect();
        pairs.sort();
        let (mut heirs, mut taken) = (FxHashMap::default(), FxHashSet::default());
        for (old, new) in pairs.into_iter().map(|pair| (pair.0.node, pair.1.node)) {
            let has_box = |id| frame.node(id).is_some_and(|node| !frame.is_inline(node));
            let succeeds = (frame.change(old), frame.change(new)) == (Some(Change::Removed), Some(Change::Added));
            if succeeds && has_box(old) && has_box(new) && !heirs.contains_key(&old) && taken.insert(new) {
                heirs.insert(old, new);
            }
        }
        Heirs(heirs)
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
    fn affected_by(&self, touched: &[NodeId], earlier: &Earlier, dag: &Dag) -> Vec<NodeId> {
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
struct Collector {
    appearances: Vec<Appearance>,
    open: FxHashMap<NodeId, usize>,
    heirs: Vec<(NodeId, NodeId)>,
}

/// A box for as long as it looks the same. Offsets are from its centre.
struct Appearance {
    key: Key,
    first: usize,
    end: Option<usize>,
    size: Point,
    result_offsets: Vec<f32>,
    /// The source, the operand and its offset.
    wires: Vec<(Key, Operand, f32)>,
}

impl Collector {
    fn open(&mut self, face: Option<Face>, heirs: &Heirs, step: usize) {
        let Some(Face { node, wires }) = face else { return };
        let centre = node.rect.centre().x;
        let wires = wires.iter().map(|(wire, x)| (heirs.key(wire.value.node), *wire, x - centre));
        self.open.insert(node.id, self.appearances.len());
        self.appearances.push(Appearance {
            key: heirs.key(node.id),
            first: step,
            end: None,
            size: node.rect.max,
            result_offsets: node.results.iter().map(|port| port.at.x - centre).collect(),
            wires: wires.collect(),
        });
    }

    fn close(&mut self, id: NodeId, step: usize) {
        if let Some(index) = self.open.remove(&id) {
            self.appearances[index].end = Some(step);
        }
    }

    fn note_heirs(&mut self, heirs: &Heirs) {
        self.heirs.extend(heirs.0.iter().map(|(&old, &new)| (old, new)));
    }

    fn finish(mut self, end: usize) -> Plan {
        let (mut graph, mut items, mut first_looks) = (Graph::default(), FxHashMap::default(), Vec::new());
        let life = |look: &Appearance| Life { first: look.first, last: look.end.unwrap_or(end) - 1 };
        for look in &self.appearances {
            let index = *items.entry(look.key).or_insert_with(|| {
                graph.items.push(Item { width: 0.0, height: 0.0, life: life(look) });
                first_looks.push(look);
                graph.items.len() - 1
            });
            let Item { width, height, life: lived } = graph.items[index];
            graph.items[index] =
                Item { width: width.max(look.size.x), height: height.max(look.size.y), life: lived.joined(life(look)) };
        }
        let mut links = FxHashMap::default();
        for look in &self.appearances {
            for &(source, Operand { index: operand, value: Value { result, .. }, is_back, .. }, user_offset) in
                &look.wires
            {
                let Some(&source) = items.get(&source) else { continue };
                let ends = Ends { source, result, user: items[&look.key] };
                let index = *links.entry((ends, operand)).or_insert_with(|| {
                    let source_offset = first_looks[source].result_offsets.get(usize::from(result)).map_or(0.0, |x| *x);
                    graph.links.push(Link { ends, source_offset, user_offset, life: life(look) });
                    graph.links.len() - 1
                });
                graph.back_links.extend(is_back.then_some(index));
                graph.links[index].life = graph.links[index].life.joined(life(look));
            }
        }
        self.heirs.sort_unstable();
        for (old, new) in self.heirs {
            // If the replacement belongs in another layer, the ghost may as well stay.
            let item = |id, aside| items.get(&Key { id, aside }).copied();
            let choices = [item(new, false), item(old, true)];
            graph.successions.extend(choices.into_iter().filter_map(|heir| item(old, false).zip(heir)));
        }
        Plan { layout: Layout::of(&graph), items }
    }
}
