//! From a view to its scene.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::face::Face;
use super::frame::{Frame, Operand};
use super::plan::{Heirs, Plan};
use super::shapes::OVERHANG;
use super::view::Subject;
use super::{Marks, Point, Rect, Scene, SceneEdge, SceneNode, View, epoch};
use crate::dag::dominated::Edge;
use crate::dag::{Change, Node, NodeId};
use crate::trace::Trace;

const CACHED_PLANS: usize = 8;
const STUB_LENGTH: f32 = 15.0;

/// Makes scenes, and keeps their layouts. A scene depends on the trace and the view alone, never on what was asked
/// before, and the trace may grow between calls.
#[derive(Default)]
pub struct Scenes {
    /// The latest first.
    plans: VecDeque<CachedPlan>,
}

struct CachedPlan {
    /// The block's first node, whose address tells one trace from another.
    origin: Option<Arc<Node>>,
    steps: Range<usize>,
    options: (bool, bool),
    plan: Plan,
}

impl Scenes {
    pub fn scene(&mut self, trace: &Trace, view: &View) -> Result<Arc<Scene>> {
        let subject = view.subject(trace)?;
        let frame = Frame::of(&subject, view);
        let own_plan;
        let (plan, heirs) = if view.is_range() || view.around.is_some() {
            own_plan = Plan::of_frame(&frame, &subject);
            (&own_plan, Heirs::default())
        } else {
            (self.shared_plan(trace, view), Heirs::of(trace.step(view.step).effects(), &frame))
        };
        let may_have_cycles = plan.layout.has_cycles() || view.around.is_some();
        let on_cycles = if may_have_cycles { subject.after.dag.nodes_on_cycles() } else { BTreeSet::new() };
        let popped = trace.step(view.step).node.filter(|_| !view.is_range());
        let violated: BTreeSet<Edge> = subject.hvx.iter().flat_map(|run| &run.predicted.violated).copied().collect();
        let early = violated.iter().map(|edge| edge.operand).collect();
        let composer = Composer { subject: &subject, frame: &frame, plan, heirs, on_cycles, popped, violated, early };
        Ok(Arc::new(composer.compose()))
    }

    fn shared_plan(&mut self, trace: &Trace, view: &View) -> &Plan {
        let (steps, options) = (epoch::around(trace, view.step), (view.diff, view.inline_leaves));
        let mut block = trace.place(view.step).block.steps.clone();
        let origin = block.find_map(|step| trace.step(step).effects().added.first());
        let found = self.plans.iter().position(|cached| {
            (&cached.steps, cached.options, cached.origin.as_ref().map(Arc::as_ptr))
                == (&steps, options, origin.map(Arc::as_ptr))
        });
        let cached = found.and_then(|index| self.plans.remove(index)).unwrap_or_else(|| {
            let plan = Plan::of_steps(trace, steps.clone(), view);
            CachedPlan { origin: origin.cloned(), steps, options, plan }
        });
        self.plans.push_front(cached);
        self.plans.truncate(CACHED_PLANS);
        &self.plans[0].plan
    }
}

struct Composer<'a> {
    subject: &'a Subject,
    frame: &'a Frame<'a>,
    plan: &'a Plan,
    heirs: Heirs,
    on_cycles: BTreeSet<NodeId>,
    popped: Option<NodeId>,
    violated: BTreeSet<Edge>,
    /// The operands of those edges.
    early: BTreeSet<NodeId>,
}

impl Composer<'_> {
    fn compose(&self) -> Scene {
        let (mut scene, mut wires) = (Scene::default(), Vec::new());
        for node in self.frame.boxed_nodes(self.subject) {
            let mut face = Face::of(self.frame, node);
            let (centre, own) = (self.plan.centre(self.heirs.key(node.id)), face.node.rect.centre());
            face.move_by(Point::new(centre.x - own.x, centre.y - own.y));
            face.node.marks = self.marks(node.id);
            for leaf in &mut face.node.leaves {
                // A leaf inside its user has no edge, so the one use that is violated takes the mark.
                let early = self.violated.contains(&Edge { user: node.id, operand: leaf.id });
                leaf.marks = Marks { early, ..self.marks(leaf.id) };
            }
            let top = face.node.rect.min.y;
            wires.extend(face.wires.iter().map(|&(operand, x)| (node.id, operand, Point::new(x, top))));
            scene.nodes.push(face.node);
        }
        let edge = |(user, operand, end): (NodeId, Operand, Point)| {
            self.edge(scene.node(operand.value.node), user, operand, end)
        };
        scene.edges = wires.into_iter().map(edge).collect();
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
        let state = &self.subject.after;
        Marks {
            change: self.frame.change(id),
            popped: self.popped == Some(id),
            queued: state.worklist.is_queued(id),
            combined: state.worklist.is_combined(id),
            root: state.dag.root.is_some_and(|root| root.node == id),
            on_cycle: self.on_cycles.contains(&id),
            dominated: self.subject.hvx.as_ref().is_some_and(|run| run.predicted.contains(id)),
            early: self.early.contains(&id),
        }
    }

    fn edge(&self, source: Option<&SceneNode>, user: NodeId, operand: Operand, end: Point) -> SceneEdge {
        let Operand { index, value, change } = operand;
        let route = source.and_then(|source| {
            // A morphed node may have lost the result that a removed edge came from.
            let port = source.results.get(usize::from(value.result));
            let start = port.map_or(Point::new(source.rect.centre().x, source.rect.max.y), |port| port.at);
            let ends = self.plan.ends(self.heirs.key(value.node), value.result, self.heirs.key(user));
            self.plan.layout.route(ends, start, end)
        });
        let on_cycle =
            change != Some(Change::Removed) && [user, value.node].iter().all(|id| self.on_cycles.contains(id));
        SceneEdge {
            from: value,
            user,
            operand: index,
            kind: self.frame.edge_kind(operand),
            change,
            on_cycle,
            violated: self.violated.contains(&Edge { user, operand: value.node }),
            cut: route.is_none(),
            route: route.unwrap_or_else(|| vec![end.moved(Point::new(0.0, -STUB_LENGTH)), end]),
        }
    }
}
