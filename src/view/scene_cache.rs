//! From a view to its scene.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use anyhow::Result;

use super::merged_graph::{MergedGraph, Operand};
use super::neighborhood::{self, Regions};
use super::node_box::NodeBox;
use super::scene::OVERHANG;
use super::shared_layout::{Replacements, SharedLayout};
use super::{
    Marks, Replayed, Scene, SceneEdge, SceneNode, Subgraph, View, hidden, layout_range, loops, parts, step_alone,
};
use crate::analysis::step_values::StepValues;
use crate::graph::hvx_select_order::Edge;
use crate::graph::{Change, Node, NodeId};
use crate::layout::{Point, Rect};
use crate::trace::{StepId, StepRange, Trace};

const CACHED_PLANS: usize = 8;
const STUB_LENGTH: f32 = 15.0;

/// Makes scenes, and keeps their layouts. A scene depends on its arguments alone, never on what was asked
/// before, and the trace may grow between calls.
#[derive(Default)]
pub struct SceneCache {
    /// The latest first.
    plans: VecDeque<CachedLayout>,
    /// With its block's first node.
    regions: Option<(Option<Arc<Node>>, Regions)>,
}

struct CachedLayout {
    /// The block's first node, whose address tells one trace from another.
    origin: Option<Arc<Node>>,
    steps: StepRange,
    options: [bool; 4],
    /// Only for a neighbourhood or a loop.
    core: Option<BTreeSet<NodeId>>,
    plan: SharedLayout,
}

impl SceneCache {
    /// What is `known` is not replayed.
    pub fn scene(
        &mut self,
        trace: &Trace,
        view: &View,
        known: Option<Replayed<'_>>,
        flow: Option<&StepValues>,
    ) -> Result<Arc<Scene>> {
        let mut subgraph = view.graphs(trace, known)?;
        let near = view.near.filter(|_| view.around.is_none());
        let cores = match near {
            None => Vec::new(),
            Some(_) if view.is_range() => vec![neighborhood::of_range(&subgraph)],
            Some(near) if near.is_step_alone => step_alone::choices(trace, view.step, &subgraph, view.chains),
            Some(_) => vec![self.regions(trace, view.step).region(view.step).core.clone()],
        };
        let fits = |core: &&BTreeSet<NodeId>| {
            let excerpt = Subgraph::excerpt(subgraph.before.as_deref(), &subgraph.after.dag, core);
            let size = SharedLayout::of_graph(&MergedGraph::of(&excerpt, view), &excerpt).layout.bounds();
            size.width() <= step_alone::MAX_SIZE.x && size.height() <= step_alone::MAX_SIZE.y
        };
        let core = cores.split_last().map(|(smallest, larger)| larger.iter().find(fits).unwrap_or(smallest));
        let core = core.zip(near).map(|(core, near)| near.widen(core.clone(), &subgraph));
        let core = core.or_else(|| loops::core(trace, view));
        core.iter().for_each(|core| subgraph.keep(core));
        let excerpt =
            core.as_ref().map(|core| Subgraph::excerpt(subgraph.before.as_deref(), &subgraph.after.dag, core));
        let mut merged = MergedGraph::of(excerpt.as_ref().unwrap_or(&subgraph), view);
        merged.earlier.retain(|_, _| !view.is_initial(trace));
        let may_hide_cycles = view.around.is_some()
            || (view.near.is_some() && (view.is_range() || self.regions(trace, view.step).may_have_cycles));
        let own_plan;
        let (plan, replacements) =
            if view.is_range() || view.around.is_some() || near.is_some_and(|it| it.is_step_alone) {
                own_plan = SharedLayout::of_graph(&merged, &subgraph);
                (&own_plan, Replacements::default())
            } else {
                (self.shared_plan(trace, view, core), Replacements::of(trace.step(view.step).effects(), &merged))
            };
        let may_have_cycles = plan.layout.has_cycles() || may_hide_cycles;
        let on_cycles = if may_have_cycles { subgraph.after.dag.nodes_on_cycles() } else { BTreeSet::new() };
        let popped = trace.step(view.step).node.filter(|_| !view.is_range());
        let violated: BTreeSet<Edge> = subgraph.hvx.iter().flat_map(|run| &run.predicted.violated).copied().collect();
        let early = violated.iter().map(|edge| edge.operand).collect();
        let builder = SceneBuilder {
            subgraph: &subgraph,
            merged: &merged,
            plan,
            replacements,
            on_cycles,
            popped,
            violated,
            early,
        };
        let mut scene = builder.build();
        hidden::count(&mut scene, trace, view, &subgraph);
        parts::add(&mut scene, parts::links(trace, view, &subgraph));
        scene.groups = loops::groups(&scene.nodes);
        flow.into_iter().for_each(|flow| scene.add_values(flow, view.diff));
        Ok(Arc::new(scene))
    }

    /// The size of the whole graph's picture, with the room that it keeps for the steps around this one.
    pub fn whole_size(&mut self, trace: &Trace, view: &View) -> Point {
        let bounds = self.shared_plan(trace, &View { near: None, ..*view }, None).layout.bounds().expanded(OVERHANG);
        Point::new(bounds.width(), bounds.height())
    }

    fn regions(&mut self, trace: &Trace, step: StepId) -> &Regions {
        let (steps, origin) = (Regions::steps_around(trace, step), origin(trace, step));
        self.regions.take_if(|(old, regions)| {
            regions.steps != steps || old.as_ref().map(Arc::as_ptr) != origin.map(Arc::as_ptr)
        });
        &self.regions.get_or_insert_with(|| (origin.cloned(), Regions::around(trace, step))).1
    }

    fn shared_plan(&mut self, trace: &Trace, view: &View, core: Option<BTreeSet<NodeId>>) -> &SharedLayout {
        let steps = match core {
            Some(_) if view.near.is_none() => loops::steps_around(trace, view),
            Some(_) => self.regions(trace, view.step).region(view.step).steps,
            None => layout_range::around(trace, view.step),
        };
        let (options, origin) =
            ([view.diff, view.inline_leaves, view.chains, view.near.is_some()], origin(trace, view.step));
        let found = self.plans.iter().position(|cached| {
            (&cached.steps, &cached.core, cached.options, cached.origin.as_ref().map(Arc::as_ptr))
                == (&steps, &core, options, origin.map(Arc::as_ptr))
        });
        let cached = found.and_then(|index| self.plans.remove(index)).unwrap_or_else(|| {
            let plan = match &core {
                Some(core) if view.near.is_none() => {
                    SharedLayout::of_excerpts(trace, &loops::excerpts(trace, steps, core, view.diff), view)
                }
                Some(core) => {
                    let excerpts = self.regions(trace, view.step).excerpts(trace, steps, core, view.diff);
                    SharedLayout::of_excerpts(trace, &excerpts, view)
                }
                None => SharedLayout::of_steps(trace, steps, view),
            };
            CachedLayout { origin: origin.cloned(), steps, options, core, plan }
        });
        self.plans.push_front(cached);
        self.plans.truncate(CACHED_PLANS);
        &self.plans[0].plan
    }
}

fn origin(trace: &Trace, step: StepId) -> Option<&Arc<Node>> {
    trace.place(step).block.steps.iter().find_map(|step| trace.step(step).effects().added.first())
}

struct SceneBuilder<'a> {
    subgraph: &'a Subgraph<'a>,
    merged: &'a MergedGraph<'a>,
    plan: &'a SharedLayout,
    replacements: Replacements,
    on_cycles: BTreeSet<NodeId>,
    popped: Option<NodeId>,
    violated: BTreeSet<Edge>,
    /// The operands of those edges.
    early: BTreeSet<NodeId>,
}

impl SceneBuilder<'_> {
    fn build(&self) -> Scene {
        let (mut scene, mut edges) = (Scene::default(), Vec::new());
        for node in self.merged.boxed_nodes(self.subgraph) {
            let mut node_box = NodeBox::of(self.merged, node);
            let (centre, own) = (self.plan.centre(self.replacements.key(node.id)), node_box.node.rect.centre());
            node_box.move_by(Point::new(centre.x - own.x, centre.y - own.y));
            node_box.node.marks = self.marks(node.id);
            for leaf in &mut node_box.node.leaves {
                // A leaf inside its user has no edge, so the one use that is violated takes the mark.
                let early = self.violated.contains(&Edge { user: node.id, operand: leaf.id });
                leaf.marks = Marks { early, ..self.marks(leaf.id) };
            }
            let top = node_box.node.rect.min.y;
            edges.extend(node_box.edges.iter().map(|&(operand, x)| (node.id, operand, Point::new(x, top))));
            scene.nodes.push(node_box.node);
        }
        let edge = |(user, operand, end): (NodeId, Operand, Point)| {
            self.edge(scene.node(operand.value.node), user, operand, end)
        };
        scene.edges = edges.into_iter().map(edge).collect();
        // Where edges share a lane, one that is still there must cover one that is gone.
        scene.edges.sort_by_key(|edge| match edge.change {
            Some(Change::Removed) => 0,
            None => 1,
            Some(_) => 2,
        });
        let corners = scene.nodes.iter().flat_map(|node| [node.rect.min, node.rect.max]);
        let bends = scene.edges.iter().flat_map(|edge| edge.route.iter().copied());
        scene.bounds = Rect::around(corners.chain(bends)).unwrap_or_default().expanded(OVERHANG);
        let stage = self.plan.layout.bounds().expanded(OVERHANG);
        scene.stage = Rect::around([stage.min, stage.max, scene.bounds.min, scene.bounds.max]).unwrap_or_default();
        scene
    }

    fn marks(&self, id: NodeId) -> Marks {
        let state = &self.subgraph.after;
        Marks {
            change: self.merged.change(id),
            popped: self.popped == Some(id),
            queued: state.worklist.is_queued(id),
            combined: state.worklist.is_combined(id),
            legalized: state.parts.contains_key(&id.into()),
            root: state.dag.root.is_some_and(|root| root.node == id),
            on_cycle: self.on_cycles.contains(&id),
            dominated: self.subgraph.hvx.as_ref().is_some_and(|run| run.predicted.contains(id)),
            early: self.early.contains(&id),
            ..Marks::default()
        }
    }

    fn edge(&self, source: Option<&SceneNode>, user: NodeId, operand: Operand, end: Point) -> SceneEdge {
        let Operand { index, value, change, .. } = operand;
        let route = source.and_then(|source| {
            // A morphed node may have lost the result that a removed edge came from.
            let port = source.results.get(usize::from(value.result));
            let start = port.map_or(Point::new(source.rect.centre().x, source.rect.max.y), |port| port.at);
            let ends = self.plan.ends(self.replacements.key(value.node), value.result, self.replacements.key(user));
            self.plan.layout.route(ends, start, end)
        });
        let on_cycle =
            change != Some(Change::Removed) && [user, value.node].iter().all(|id| self.on_cycles.contains(id));
        SceneEdge {
            from: value,
            user,
            operand: index,
            kind: self.merged.edge_kind(operand),
            change,
            on_cycle,
            violated: self.violated.contains(&Edge { user, operand: value.node }),
            cut: route.is_none(),
            route: route.unwrap_or_else(|| vec![end.moved(Point::new(0.0, -STUB_LENGTH)), end]),
        }
    }
}
