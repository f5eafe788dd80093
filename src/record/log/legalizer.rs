//! Turns a legalizer's lines into inner steps. A log shows the node, the action and the new nodes, and never the parts.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::entries::{Entry, Handler, NodeRole, Replaced};
use super::graph::LogGraph;
use crate::graph::line::DumpLine;
use crate::graph::{Node, NodeId, Value};
use crate::trace::{Effects, Legalization, LegalizeAction, Phase, Replacement, Step, StepKind};

const LATER_LINE: &str = "The log's next lines show the graph to differ so. They do not say which step did that.";
const NO_PARTS: &str = "Rebuilt from the log, which does not say what stands for the node from now on.";

pub struct InnerSteps {
    pub phase: Phase,
    steps: Vec<Step>,
    open: Option<(NodeId, Legalization)>,
    analyzed: Option<NodeId>,
    replaced: Option<NodeId>,
}

impl InnerSteps {
    pub fn new(phase: Phase) -> InnerSteps {
        InnerSteps { phase, steps: Vec::new(), open: None, analyzed: None, replaced: None }
    }

    pub fn follow<'a>(&mut self, graph: &mut LogGraph<'a>, entry: &'a Entry) {
        match (entry, self.replaced.take()) {
            (Entry::Node(NodeRole::Analyzed, line), _) => {
                self.close(graph);
                self.analyzed = Some(graph.observe(line));
            }
            (Entry::Node(NodeRole::Handled(handler), line), _) => {
                let id = self.begin(graph, line);
                self.open = Some((id, self.handled(graph, id, *handler)));
            }
            (Entry::Node(NodeRole::Legalize(phase), line), _) => {
                self.open = Some((self.begin(graph, line), Legalization::default()));
                self.phase = *phase;
            }
            (Entry::Action(action), _) => {
                self.open.iter_mut().filter(|(_, it)| !it.is_of_type()).for_each(|(_, it)| it.action = *action);
            }
            (Entry::Node(NodeRole::Made, line), _) => _ = graph.observe(line),
            (Entry::Node(NodeRole::Old(_), line), _) => self.replaced = Some(graph.observe(line)),
            (Entry::Node(NodeRole::With, line), Some(old)) => {
                let new = graph.observe(line);
                graph.replace(old, new, Replaced::Legalized);
                graph.released.retain(|&id| id == old);
                graph.remove_unused(&[new]);
            }
            (Entry::Gap, _) => self.close(graph),
            _ => {}
        }
    }

    fn begin<'a>(&mut self, graph: &mut LogGraph<'a>, line: &'a DumpLine) -> NodeId {
        self.close(graph);
        let id = graph.observe(line);
        self.add_difference(graph.take_effects());
        graph.made.clear();
        id
    }

    fn handled(&mut self, graph: &LogGraph<'_>, id: NodeId, handler: Handler) -> Legalization {
        let (node, analyzed) = (graph.nodes.node(id), self.analyzed.take());
        let type_name = |value: Value| graph.nodes.get(value.node)?.type_name(value.result).filter(|name| *name != "?");
        let base = Legalization {
            action: LegalizeAction::of_type_action(handler.action),
            entry: handler.action.into(),
            ..Legalization::default()
        };
        if handler.is_operand {
            let found =
                || node.operands.iter().position(|it| Some(it.node) == analyzed && type_name(*it) != Some("ch"));
            let operand = handler.number.map(usize::from).or_else(found);
            let key = operand.and_then(|at| type_name(*node.operands.get(at)?)).unwrap_or_default().into();
            Legalization { operand: operand.and_then(|at| at.try_into().ok()), key, ..base }
        } else {
            let result = handler.number.or((node.value_types().len() == 1).then_some(0));
            Legalization { result, key: result.and_then(|at| node.type_name(at)).unwrap_or_default().into(), ..base }
        }
    }

    pub fn close(&mut self, graph: &mut LogGraph<'_>) {
        let Some((id, legalization)) = self.open.take() else { return };
        let mut effects = graph.take_effects();
        let is_of_type = !legalization.entry.is_empty();
        // The vector legalizer names an action only for a node that is not legal, and prints no replacement.
        let is_lowered = self.phase == Phase::LegalizeVectors
            && matches!(legalization.action, LegalizeAction::Expand | LegalizeAction::Promote);
        if is_of_type || is_lowered || effects.change_the_graph() {
            effects.note = effects.replaced.is_empty().then(|| NO_PARTS.into());
            effects.isel_mut().legalization = Some(Box::new(legalization));
            self.steps.push(Step::new(StepKind::Legalize, Some(id), None, effects));
        }
    }

    fn add_difference(&mut self, mut effects: Effects) {
        if effects.change_the_graph() {
            let (kind, action) = match effects.written().next() {
                None => (StepKind::Dead, LegalizeAction::Delete),
                Some(_) => (StepKind::Unattributed, LegalizeAction::Unknown),
            };
            effects.note = Some(LATER_LINE.into());
            effects.isel_mut().legalization = Some(Box::new(Legalization { action, ..Legalization::default() }));
            self.steps.push(Step::new(kind, None, None, effects));
        }
    }

    /// The effects of the whole phase. `rest` is what a dump has shown since the last step was closed.
    pub fn finish(mut self, rest: Effects) -> Effects {
        self.add_difference(rest);
        // For each node: whether it was there before, and what it is now.
        let mut nodes: BTreeMap<NodeId, (bool, Option<Arc<Node>>)> = BTreeMap::new();
        let mut sum = Effects::default();
        for effects in self.steps.iter().map(Step::effects) {
            nodes.extend(effects.added.iter().map(|node| (node.id, (false, Some(node.clone())))));
            effects.updated.iter().for_each(|node| nodes.entry(node.id).or_insert((true, None)).1 = Some(node.clone()));
            effects.removed.iter().for_each(|&id| nodes.entry(id).or_insert((true, None)).1 = None);
            sum.root = effects.root.or(sum.root);
        }
        let mut last: FxHashMap<Value, Value> = FxHashMap::default();
        for &Replacement(old, new) in self.steps.iter().rev().flat_map(|step| &step.effects().replaced) {
            let new = last.get(&new).copied().unwrap_or(new);
            last.insert(old, new);
            let was_there = nodes.get(&old.node).is_none_or(|it| it.0);
            sum.replaced.extend(
                (was_there && nodes.get(&new.node).is_none_or(|it| it.1.is_some())).then_some(Replacement(old, new)),
            );
        }
        sum.replaced.sort_unstable();
        for (id, state) in nodes {
            match state {
                (false, Some(node)) => sum.added.push(node),
                (true, Some(node)) => sum.updated.push(node),
                (true, None) => sum.removed.push(id),
                (false, None) => {}
            }
        }
        if self.steps.iter().any(|step| step.node.is_some()) {
            sum.isel_mut().inner = self.steps;
        }
        sum
    }
}
