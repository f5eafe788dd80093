//! The neighbourhood of a step's change: what is shown of a block that is too large to draw at every step.
//!
//! Consecutive steps that work on the same part of the graph share a region: one set of nodes with one layout. Regions
//! are worked out for a fixed chunk of steps at once, so they are the same whether one steps forwards or backwards.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Subgraph;
use crate::graph::{Dag, Diff, Node, NodeId};
use crate::trace::{StepId, StepKind, StepRange, Trace};

const CHUNK_STEPS: usize = 256;
/// How many edges away from the change a node may be.
const DISTANCE: usize = 2;
/// No walk goes on to a node's operands, or its users, when there are more than this.
const HUB_EDGES: usize = 6;
/// Of a step that changes more nodes, only the first are shown.
const MAX_CHANGES: usize = 24;
/// Leaves count towards neither of these.
const MAX_NODES_PER_STEP: usize = 16;
const MAX_NODES_PER_REGION: usize = 40;
/// A hub is opened a little at a time.
const MAX_NODES_PER_EXPANSION: usize = 12;
const MAX_EXPANSIONS: usize = 28;

/// What the user has added to the neighbourhood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Neighborhood {
    /// Shown with its neighbours, if it would be hidden.
    pub revealed: Option<NodeId>,
    /// Each step gets its own few nodes and its own layout, in place of a region that steps share.
    pub is_step_alone: bool,
    nodes: [NodeId; MAX_EXPANSIONS],
    sides: [Option<Side>; MAX_EXPANSIONS],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Operands,
    Users,
}

impl Neighborhood {
    pub fn of_step_alone(self, is_step_alone: bool) -> Neighborhood {
        Neighborhood { is_step_alone, ..self }
    }

    /// Returns false, and does nothing, when there is no room for another expansion.
    pub fn expand(&mut self, node: NodeId, side: Side) -> bool {
        let free = self.sides.iter().position(Option::is_none);
        free.inspect(|&index| (self.nodes[index], self.sides[index]) = (node, Some(side))).is_some()
    }

    fn expansions(&self) -> impl Iterator<Item = (NodeId, Side)> {
        self.nodes.into_iter().zip(self.sides.into_iter().flatten())
    }

    /// `core` and what the user has added to it.
    pub(super) fn widen(&self, mut core: BTreeSet<NodeId>, subgraph: &Subgraph<'_>) -> BTreeSet<NodeId> {
        let bring_in = |core: &mut BTreeSet<NodeId>, id: NodeId| {
            let is_operand = |user: &NodeId| subgraph.graphs().any(|dag| uses(dag, *user, id));
            let is_leaf = subgraph.graphs().any(|dag| dag.get(id).is_some_and(|node| node.operands.is_empty()));
            let is_shown = core.contains(&id) || (is_leaf && core.iter().any(is_operand));
            core.extend((!is_shown).then_some(id));
            !is_shown
        };
        for (id, side) in self.expansions() {
            bring_in(&mut core, id);
            add_side(&mut core, subgraph, id, side, MAX_NODES_PER_EXPANSION);
        }
        if let Some(id) = self.revealed.filter(|&id| bring_in(&mut core, id)) {
            add_side(&mut core, subgraph, id, Side::Operands, HUB_EDGES);
            add_side(&mut core, subgraph, id, Side::Users, HUB_EDGES);
        }
        core
    }
}

fn add_side(core: &mut BTreeSet<NodeId>, subgraph: &Subgraph<'_>, id: NodeId, side: Side, most: usize) {
    let limit = core.len() + most;
    for dag in subgraph.graphs() {
        let found: Vec<NodeId> = match side {
            Side::Operands => inner_operands(dag, id).collect(),
            Side::Users => dag.nodes().filter(|node| has_operand(node, id)).map(|node| node.id).collect(),
        };
        for next in found {
            if core.len() < limit {
                core.insert(next);
            }
        }
    }
}

fn has_operand(node: &Node, id: NodeId) -> bool {
    node.operands.iter().any(|operand| operand.node == id)
}

fn uses(dag: &Dag, user: NodeId, id: NodeId) -> bool {
    dag.get(user).is_some_and(|user| has_operand(user, id))
}

fn operands(dag: &Dag, id: NodeId) -> impl Iterator<Item = NodeId> {
    dag.get(id).into_iter().flat_map(|node| &node.operands).map(|operand| operand.node)
}

fn is_inner(dag: &Dag, id: NodeId) -> bool {
    dag.get(id).is_some_and(|node| !node.operands.is_empty())
}

/// Those that are not leaves. A leaf comes with any user that is shown.
fn inner_operands(dag: &Dag, id: NodeId) -> impl Iterator<Item = NodeId> {
    operands(dag, id).filter(|&operand| is_inner(dag, operand))
}

/// The regions of one chunk of steps.
pub(super) struct Regions {
    pub steps: StepRange,
    /// The graph before the first step.
    start: Dag,
    regions: Vec<Region>,
    pub may_have_cycles: bool,
}

pub(super) struct Region {
    pub steps: StepRange,
    pub core: BTreeSet<NodeId>,
}

impl Regions {
    pub fn steps_around(trace: &Trace, step: StepId) -> StepRange {
        trace.siblings(step).chunk_around(step, CHUNK_STEPS)
    }

    pub fn around(trace: &Trace, step: StepId) -> Regions {
        let steps = Regions::steps_around(trace, step);
        let start = trace.state_before(steps.start).dag;
        let (mut dag, mut users, mut regions) = (start.clone(), Users::of([&start]), Vec::<Region>::new());
        for index in steps.iter() {
            let (step, effects) = (trace.step(index), trace.step(index).effects());
            let written = || effects.written();
            let changed = written().filter(|node| !node.operands.is_empty()).map(|node| node.id);
            let changed = changed.chain(effects.removed.iter().copied().filter(|&id| is_inner(&dag, id)));
            let most = if step.kind == StepKind::Build { 0 } else { MAX_CHANGES };
            let parts = step.legalization().into_iter().flat_map(|it| &it.parts).flat_map(|parts| &parts.values);
            let own = step.node.into_iter().chain(parts.map(|part| part.node));
            let mut seeds: Vec<NodeId> = own.chain(changed.take(most)).collect();
            if seeds.is_empty() {
                let last = || effects.added.last().map(|node| node.id);
                seeds.extend(effects.root.or(dag.root).map(|root| root.node).or_else(last));
            }
            let mut near = users.walk(&dag, &seeds);
            let is_in_region = |region: &Region| {
                seeds
                    .iter()
                    .any(|&id| region.core.contains(&id) || region.core.iter().any(|&user| uses(&dag, user, id)))
            };
            let is_in_region = regions.last().is_some_and(is_in_region);
            if effects.change_the_graph() {
                effects.apply_to(&mut dag);
                written().for_each(|node| users.add(node));
                near.extend(users.walk(&dag, &seeds));
            }
            match regions
                .last_mut()
                .filter(|region| is_in_region && region.core.union(&near).count() <= MAX_NODES_PER_REGION)
            {
                Some(region) => {
                    region.steps.end = index + 1;
                    region.core.extend(near);
                }
                None => regions.push(Region { steps: index.through(index), core: near }),
            }
        }
        Regions { steps, start, regions, may_have_cycles: users.have_a_cycle() }
    }

    pub fn region(&self, step: StepId) -> &Region {
        &self.regions[self.regions.partition_point(|region| region.steps.end <= step)]
    }

    /// What each of `steps` shows of `core`, at the cost of those nodes alone.
    pub fn excerpts(
        &self,
        trace: &Trace,
        steps: StepRange,
        core: &BTreeSet<NodeId>,
        diff: bool,
    ) -> Vec<(StepId, Subgraph<'static>)> {
        let effects = self.steps.start.until(steps.end).iter().map(|step| trace.step(step).effects());
        let written = effects.flat_map(|effects| effects.written());
        let first_versions = core.iter().filter_map(|&id| self.start.get(id));
        let versions = written.filter(|node| core.contains(&node.id)).chain(first_versions);
        let operands = versions.flat_map(|node| &node.operands).map(|operand| operand.node);
        let needed: FxHashSet<NodeId> = operands.chain(core.iter().copied()).collect();
        let mut dag: Dag = needed.iter().filter_map(|&id| self.start.get(id).cloned()).collect();
        let mut excerpts = Vec::new();
        for step in self.steps.start.until(steps.end).iter() {
            let before = (diff && step >= steps.start).then(|| dag.clone());
            let effects = trace.step(step).effects();
            effects.apply_to(&mut dag);
            effects.written().filter(|node| !needed.contains(&node.id)).for_each(|node| _ = dag.remove(node.id));
            if step >= steps.start {
                excerpts.push((step, Subgraph::excerpt(before.as_ref(), &dag, core)));
            }
        }
        excerpts
    }
}

/// The neighbourhood of the first changes in a diff of several steps.
pub(super) fn of_range(subgraph: &Subgraph<'_>) -> BTreeSet<NodeId> {
    let after = &subgraph.after.dag;
    let diff = subgraph.before.as_ref().map(|before| Diff::between(before, after)).unwrap_or_default();
    let changed = diff.iter().map(|(id, _)| id).filter(|&id| subgraph.graphs().any(|dag| is_inner(dag, id)));
    let mut seeds: Vec<NodeId> = changed.take(MAX_NODES_PER_REGION).collect();
    if seeds.is_empty() {
        seeds.extend(after.root.map(|root| root.node));
    }
    let users = Users::of(subgraph.graphs());
    let operands = seeds.iter().flat_map(|&id| inner_operands(after, id).take(HUB_EDGES));
    subgraph.graphs().flat_map(|dag| users.walk(dag, &seeds)).chain(operands).collect()
}

/// Each node's users, past ones too.
#[derive(Default)]
struct Users(FxHashMap<NodeId, SmallVec<[NodeId; 4]>>);

impl Users {
    fn of<'a>(graphs: impl IntoIterator<Item = &'a Dag>) -> Users {
        let mut users = Users::default();
        for dag in graphs {
            users.0.reserve(dag.len().saturating_sub(users.0.len()));
            dag.nodes().for_each(|node| users.add(node));
        }
        users
    }

    fn add(&mut self, node: &Node) {
        for operand in &node.operands {
            let users = self.0.entry(operand.node).or_default();
            if !users.iter().rev().take(HUB_EDGES).any(|&user| user == node.id) {
                users.push(node.id);
            }
        }
    }

    /// The seeds that `dag` has, and the nearest other nodes.
    fn walk(&self, dag: &Dag, seeds: &[NodeId]) -> BTreeSet<NodeId> {
        let present = || seeds.iter().copied().filter(|&id| dag.contains(id));
        let mut found: BTreeSet<NodeId> = present().collect();
        let mut queue: VecDeque<(NodeId, usize)> = present().map(|id| (id, 0)).collect();
        while let Some((id, distance)) = queue.pop_front().filter(|entry| entry.1 < DISTANCE) {
            let users = self.0.get(&id).into_iter().flatten().copied().filter(|&user| uses(dag, user, id));
            let sides: [Vec<NodeId>; 2] =
                [inner_operands(dag, id).take(HUB_EDGES + 1).collect(), users.take(HUB_EDGES + 1).collect()];
            let sides = sides.into_iter().filter(|side| distance == 0 || side.len() <= HUB_EDGES);
            for next in sides.flat_map(|side| side.into_iter().take(HUB_EDGES)) {
                if found.len() < MAX_NODES_PER_STEP && found.insert(next) {
                    queue.push_back((next, distance + 1));
                }
            }
        }
        found
    }

    /// Whether all the edges together have one. If not, no graph along the way had one.
    fn have_a_cycle(&self) -> bool {
        let mut waiting = FxHashMap::<NodeId, usize>::default();
        waiting.reserve(self.0.len());
        self.0.values().flatten().for_each(|&user| *waiting.entry(user).or_default() += 1);
        let mut ready: Vec<NodeId> = self.0.keys().copied().filter(|id| !waiting.contains_key(id)).collect();
        while let Some(id) = ready.pop() {
            for user in self.0.get(&id).into_iter().flatten() {
                let count = waiting.entry(*user).or_default();
                *count -= 1;
                ready.extend((*count == 0).then_some(*user));
            }
        }
        waiting.values().any(|&count| count > 0)
    }
}
