//! Turns the probe's reports on one legalization phase into its inner steps.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::attribution::RuleFinder;
use super::change_tracker::ChangeTracker;
use super::legalize_action;
use super::wire::{GraphUpdate, InnerReport};
use crate::graph::{Node, NodeId, Value};
use crate::record::legalizer_loop::LegalizerLoop;
use crate::trace::{
    ActionTable, Effects, HookQuery, Legalization, LegalizeAction, Parts, Phase, Replacement, Step, StepKind,
};

const BETWEEN_NOTE: &str = "The legalizer made these changes while the probe saw it at work on no node.";

pub struct InnerSteps {
    phase: Phase,
    steps: Vec<Step>,
    open: Option<OpenStep>,
    /// The latest step on each node.
    by_node: FxHashMap<NodeId, usize>,
    pub repeats: LegalizerLoop,
    /// The changes of the spans that have ended, as they were reported, if someone checks them.
    pub unchecked: Option<Vec<Effects>>,
}

struct OpenStep {
    node: Arc<Node>,
    legalization: Legalization,
    hooks: Vec<HookQuery>,
}

impl InnerSteps {
    pub fn new(phase: Phase, is_checked: bool) -> InnerSteps {
        InnerSteps {
            phase,
            steps: Vec::new(),
            open: None,
            by_node: FxHashMap::default(),
            repeats: LegalizerLoop::default(),
            unchecked: is_checked.then(Vec::new),
        }
    }

    pub fn count(&self) -> usize {
        self.steps.len()
    }

    pub fn hook_query(&mut self, query: &HookQuery) {
        const MAX_QUERIES: usize = 256;
        if let Some(open) = self.open.as_mut().filter(|it| it.hooks.len() < MAX_QUERIES && !it.hooks.contains(query)) {
            open.hooks.push(query.clone());
        }
    }

    pub fn handle(
        &mut self,
        report: InnerReport,
        tracker: &mut ChangeTracker,
        table: &ActionTable,
        rule_finder: &mut RuleFinder,
    ) -> Result<()> {
        match (report, &mut self.open) {
            (InnerReport::Begin(id), _) => {
                self.close_between(tracker)?;
                let node = tracker.require(id)?.clone();
                let legalization = legalize_action::cause(self.phase, &node, table, &|id| tracker.node(id));
                self.open = Some(OpenStep { node, legalization, hooks: Vec::new() });
                rule_finder.begin_inner_step();
            }
            (InnerReport::End, _) => self.close(tracker, rule_finder)?,
            (InnerReport::Parts(of, values), _) => self.add_parts(of, values, tracker)?,
            (InnerReport::CustomLowered(has_result), Some(open)) => open.legalization.custom = has_result,
            (InnerReport::Libcall(name), Some(open)) => _ = open.legalization.libcall.get_or_insert(name),
            (InnerReport::CustomLowered(_) | InnerReport::Libcall(_), None) => {}
        }
        Ok(())
    }

    fn add_parts(&mut self, of: Value, values: SmallVec<[Value; 2]>, tracker: &mut ChangeTracker) -> Result<()> {
        let Some(&first) = values.first().filter(|&&first| first != of) else { return Ok(()) };
        let value_type = tracker.require(first.node)?.type_name(first.result).unwrap_or_default().into();
        let parts = Parts { of, values, value_type };
        match (&mut self.open, self.by_node.get(&of.node)) {
            (Some(open), _) if open.node.id == of.node => {
                // The type legalizer holds the root in a handle, whose changes no listener hears of.
                if open.legalization.is_of_type() && tracker.root() == Some(of) {
                    tracker.apply(GraphUpdate::Root(first))?;
                }
                open.legalization.parts.push(parts);
            }
            (_, Some(&at)) => {
                let legalization = self.steps[at].effects_mut().and_then(|it| it.isel_mut().legalization.as_mut());
                legalization.into_iter().for_each(|legalization| legalization.parts.push(parts.clone()));
            }
            _ => {}
        }
        Ok(())
    }

    /// Ends the open step, if there is one.
    pub fn close(&mut self, tracker: &mut ChangeTracker, rule_finder: &mut RuleFinder) -> Result<()> {
        let Some(OpenStep { node, mut legalization, hooks }) = self.open.take() else { return Ok(()) };
        let mut effects = self.take_effects(tracker)?;
        legalization.parts.retain(|parts| parts.values.iter().all(|part| tracker.get(part.node).is_some()));
        if !legalization.is_of_type() && legalization.parts.is_empty() && !effects.change_the_graph() {
            return Ok(());
        }
        for &Replacement(of, new) in effects.replaced.iter().filter(|pair| pair.0.node == node.id) {
            if legalization.parts.iter().all(|parts| parts.of != of) {
                let value_type = tracker.require(new.node)?.type_name(new.result).unwrap_or_default().into();
                legalization.parts.push(Parts { of, values: [new].into_iter().collect(), value_type });
            }
        }
        if !legalization.is_of_type() {
            // A node that becomes equal to another by its new operands has not been lowered.
            let is_equal = |part: &Value| tracker.get(part.node).is_some_and(|it| it.opcode == node.opcode);
            let is_merged = legalization.entry.is_empty() && effects.added.is_empty();
            let is_replaced = legalization.parts.iter().any(|it| !(is_merged && it.values.iter().all(is_equal)));
            legalization.action = legalize_action::action_taken(self.phase, &legalization, is_replaced);
            if legalization.action == LegalizeAction::Legal {
                (legalization.key, legalization.entry) = Default::default();
            }
        }
        rule_finder.name_inner_step(self.phase, &legalization, &mut effects);
        effects.isel_mut().hooks = hooks;
        effects.isel_mut().legalization = Some(Box::new(legalization));
        let step = Step::new(StepKind::Legalize, Some(node.id), None, effects);
        self.repeats.admit(self.steps.len(), &node, &step);
        self.by_node.insert(node.id, self.steps.len());
        self.steps.push(step);
        Ok(())
    }

    /// Between two nodes a legalizer deletes dead ones, beginning with the one that it has just replaced.
    fn close_between(&mut self, tracker: &mut ChangeTracker) -> Result<()> {
        let mut effects = self.take_effects(tracker)?;
        if !effects.change_the_graph() {
            return Ok(());
        }
        let only_removes = effects.added.is_empty() && effects.updated.is_empty();
        if let Some(last) = self.steps.last_mut().filter(|_| only_removes && self.phase == Phase::Legalize) {
            let own = match last.kind {
                StepKind::Dead => effects.removed.len(),
                _ => usize::from(last.node.is_some() && effects.removed.first() == last.node.as_ref()),
            };
            if let Some(earlier) = last.effects_mut() {
                earlier.updated.retain(|node| !effects.removed[..own].contains(&node.id));
                earlier.removed.extend(effects.removed.drain(..own));
            }
        }
        if effects.change_the_graph() {
            let (kind, action) = match only_removes {
                true => (StepKind::Dead, LegalizeAction::Delete),
                false => (StepKind::Unattributed, LegalizeAction::Unknown),
            };
            effects.note = (!only_removes).then(|| BETWEEN_NOTE.into());
            effects.isel_mut().legalization = Some(Box::new(Legalization { action, ..Legalization::default() }));
            self.steps.push(Step::new(kind, None, None, effects));
        }
        Ok(())
    }

    fn take_effects(&mut self, tracker: &mut ChangeTracker) -> Result<Effects> {
        let effects = tracker.close()?;
        self.unchecked.iter_mut().for_each(|unchecked| unchecked.push(effects.clone()));
        Ok(effects)
    }

    pub fn finish(mut self, tracker: &mut ChangeTracker) -> Result<Vec<Step>> {
        self.close_between(tracker)?;
        tracker.leave_phase();
        Ok(self.steps)
    }

    /// The node that the legalizer is working on.
    pub fn subject(&self) -> Option<&Arc<Node>> {
        self.open.as_ref().map(|open| &open.node)
    }

    /// LLVM stopped within the phase. The open step becomes an unfinished one, without its changes.
    pub fn abandon(mut self, tracker: &mut ChangeTracker, note: Option<String>) -> Vec<Step> {
        tracker.leave_phase();
        if let Some(OpenStep { node, mut legalization, hooks }) = self.open {
            legalization.parts.clear();
            if !legalization.is_of_type() {
                legalization.action = match &*legalization.entry {
                    "Custom" => LegalizeAction::Custom,
                    "LibCall" => LegalizeAction::Libcall,
                    "" => LegalizeAction::Unknown,
                    _ => legalize_action::action_taken(self.phase, &legalization, true),
                };
            }
            let mut effects = Effects { unfinished: true, note, ..Effects::default() };
            effects.isel_mut().hooks = hooks;
            effects.isel_mut().legalization = Some(Box::new(legalization));
            self.steps.push(Step::new(StepKind::Legalize, Some(node.id), None, effects));
        }
        self.steps
    }
}
