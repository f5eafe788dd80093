//! Names the function that made a step's change. `docs/history.md` gives the rules.
//!
//! Folds often build nodes and then give up, so not every stack of a step tells who changed the graph.

mod roles;
mod stacks;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::change_tracker::ChangeTracker;
use super::symbols::Symbols;
use super::wire::RuleEvidence;
use crate::graph::{Node, NodeClass, NodeId};
use crate::trace::{Creator, Effects, Frame, Legalization, Phase, Step, StepKind};
use stacks::Stacks;

/// How many of an inner step's stacks are searched for its rule.
const MAX_SITES: usize = 4;

#[derive(Default)]
pub struct RuleFinder {
    stacks: Stacks,
    /// The node as it was popped. This and the fields below are about the current span.
    popped: Option<Arc<Node>>,
    stage: Stage,
    generic_changed_it: bool,
    /// In order of number.
    made: Vec<(NodeId, CallSite)>,
    rewirings: Vec<CallSite>,
}

/// `DAGCombiner::combine` tries these in turn, until one returns a value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Generic,
    Target,
    /// Promotion to a wider type, and the search for an equal node with swapped operands.
    Last,
}

/// Where a node was made or rewired.
#[derive(Clone, Copy)]
struct CallSite {
    stack: usize,
    stage: Stage,
}

impl RuleFinder {
    pub fn new(symbols: Symbols) -> RuleFinder {
        RuleFinder { stacks: Stacks::new(symbols), ..RuleFinder::default() }
    }

    pub fn add_stack(&mut self, addresses: Vec<u64>) {
        self.stacks.add(addresses);
    }

    pub fn add_evidence(&mut self, evidence: RuleEvidence) -> Result<()> {
        if let RuleEvidence::Made { stack, .. } | RuleEvidence::Rewired { stack } = evidence {
            ensure!(self.stacks.contains(stack), "the probe named a call stack that it had not sent");
        }
        match evidence {
            RuleEvidence::Made { node, stack } => self.made.push((node, CallSite { stack, stage: self.stage })),
            RuleEvidence::Rewired { stack } => self.rewirings.push(CallSite { stack, stage: self.stage }),
            RuleEvidence::TargetAsked => self.stage = Stage::Target,
            RuleEvidence::TargetDeclined => self.stage = Stage::Last,
            RuleEvidence::ChangedInPlace => self.generic_changed_it = true,
        }
        Ok(())
    }

    pub fn begin_span(&mut self, popped: Option<Arc<Node>>) {
        (self.popped, self.stage, self.generic_changed_it) = (popped, Stage::Generic, false);
        self.made.clear();
        self.rewirings.clear();
    }

    /// Names a step of the span that has just ended. Returns the stacks that must go into the trace before it.
    pub fn name(&mut self, step: &mut Step, tracker: &ChangeTracker) -> Vec<Vec<Frame>> {
        let (kind, node) = (step.kind, step.node);
        match (kind, step.effects_mut().filter(|effects| effects.change_the_graph())) {
            (StepKind::Build | StepKind::Dead | StepKind::Unattributed, _) | (_, None) => {}
            (StepKind::Combine, Some(effects)) => self.name_combine(node, effects, tracker),
            (StepKind::Legalize | StepKind::Preprocess | StepKind::Postprocess, Some(effects)) => {
                self.name_creators(effects);
            }
            (_, Some(effects)) => self.name_by_stack(node, kind, effects),
        }
        self.take_unsent_stacks()
    }

    pub fn take_unsent_stacks(&mut self) -> Vec<Vec<Frame>> {
        std::mem::take(&mut self.stacks.unsent)
    }

    pub fn begin_inner_step(&mut self) {
        self.rewirings.clear();
    }

    /// The function to which the legalizer handed the node. What that calls in turn is in the stack.
    pub fn name_inner_step(&mut self, phase: Phase, legalization: &Legalization, effects: &mut Effects) {
        let parts = legalization.own_parts().flat_map(|parts| &parts.values).map(|part| part.node);
        let is_new = |id: &NodeId| effects.added.binary_search_by_key(id, |node| node.id).is_ok();
        let made = parts.filter(is_new).chain(effects.added.iter().rev().map(|node| node.id));
        let sites = made.filter_map(|id| self.creation_of(id)).chain(self.rewirings.first().copied());
        let sites: SmallVec<[CallSite; MAX_SITES]> = sites.take(MAX_SITES).collect();
        let names = sites.iter().filter_map(|site| Some((self.stacks.resolve(site.stack).legalizer.clone()?, site)));
        match names.min_by_key(|(name, _)| roles::is_legalizer_driver(name)) {
            Some((name, site)) => (effects.rule, effects.stack) = (Some(name), self.stacks.number(site.stack)),
            None => effects.rule = Some(roles::legalizer_driver(phase, legalization)),
        }
    }

    pub fn symbols(&mut self) -> &mut Symbols {
        &mut self.stacks.symbols
    }

    fn name_combine(&mut self, node: Option<NodeId>, effects: &mut Effects, tracker: &ChangeTracker) {
        let acted =
            if self.stage == Stage::Target { Some(Stage::Target) } else { self.rewirings.last().map(|at| at.stage) };
        let only_adds = self.rewirings.is_empty() && effects.updated.is_empty() && effects.removed.is_empty();
        let left_over = effects.added.last().filter(|_| only_adds).and_then(|node| self.creation_of(node.id));
        let mut sites: Vec<CallSite> = self.creation_of_replacement(node, effects).or(left_over).into_iter().collect();
        sites.extend(self.rewirings.iter().rev());
        sites.retain(|site| acted.is_none_or(|stage| site.stage == stage));
        for site in &sites {
            if let Some(fold) = self.stacks.resolve(site.stack).fold.clone() {
                (effects.rule, effects.stack) = (Some(fold), self.stacks.number(site.stack));
                return;
            }
        }

        let first = sites.first();
        effects.stack = first.and_then(|site| self.stacks.number(site.stack));
        let dispatcher = first.and_then(|site| self.stacks.resolve(site.stack).actor.clone());
        let popped = self.popped.as_deref();
        let stage_without_stack =
            if self.stage == Stage::Last && self.generic_changed_it { Stage::Generic } else { self.stage };
        let (inferred, certain) = match first.map_or(stage_without_stack, |site| site.stage) {
            Stage::Target => {
                let own = dispatcher.filter(|name| name.ends_with("::PerformDAGCombine"));
                (None, own.unwrap_or("target combine".into()))
            }
            _ if self.was_replaced_by_commuted_node(effects, tracker) => (None, "generic combine".into()),
            Stage::Generic => {
                (popped.and_then(|node| roles::visitor(&node.opcode)).map(SmolStr::from), "generic combine".into())
            }
            // Both declined, and one of them changed a node in place all the same.
            Stage::Last if first.is_none() => (None, "generic or target combine".into()),
            Stage::Last => {
                (popped.and_then(|node| roles::promoter(node.op())).map(SmolStr::from), "generic combine".into())
            }
        };
        effects.rule_inferred = inferred.is_some();
        effects.rule = inferred.or(Some(certain));
    }

    /// Whether an older node with the same operands, swapped, took over. `DAGCombiner::combine` does that itself.
    fn was_replaced_by_commuted_node(&self, effects: &Effects, tracker: &ChangeTracker) -> bool {
        let Some(old) = &self.popped else { return false };
        let replacements = effects.replaced.iter().filter(|pair| pair.0.node == old.id).map(|pair| pair.1.node);
        replacements
            .filter(|&replacement| self.creation_of(replacement).is_none())
            .filter_map(|replacement| tracker.get(replacement))
            .any(|new| {
                old.operands.len() == 2 && new.opcode == old.opcode && new.operands.iter().rev().eq(&old.operands)
            })
    }

    /// A selection or a re-legalization.
    fn name_by_stack(&mut self, node: Option<NodeId>, kind: StepKind, effects: &mut Effects) {
        // A selection that morphs its node in place often makes operands first, in functions that decide nothing.
        let product = effects.added.iter().rev().find(|node| kind.is_pop() || node.class == NodeClass::Machine);
        let replaced = self.rewirings.last().and_then(|_| self.creation_of_replacement(node, effects));
        let made = replaced.or_else(|| self.creation_of(product?.id));
        let Some(site) = made.or(self.rewirings.last().copied()) else { return };
        let resolved = self.stacks.resolve(site.stack);
        effects.rule = if resolved.in_matcher { Some(roles::MATCHER.into()) } else { resolved.actor.clone() };
        effects.stack = self.stacks.number(site.stack);
    }

    /// A whole phase is the work of many functions, so each new node names its own.
    fn name_creators(&mut self, effects: &mut Effects) {
        let (mut places, mut creators) = (FxHashMap::default(), Vec::new());
        for node in &effects.added {
            let Some(CallSite { stack, .. }) = self.creation_of(node.id) else { continue };
            let Some(rule) = self.stacks.resolve(stack).actor.clone() else { continue };
            let Some(stack) = self.stacks.number(stack) else { continue };
            let place = *places.entry(stack).or_insert_with(|| {
                creators.push(Creator { rule, stack, nodes: Vec::new() });
                creators.len() - 1
            });
            creators[place].nodes.push(node.id);
        }
        effects.isel_mut().creators = creators;
    }

    /// Of the node that replaced the step's own, or else of one that replaced another, or that an old node now uses.
    fn creation_of_replacement(&self, node: Option<NodeId>, effects: &Effects) -> Option<CallSite> {
        let own = effects.replaced.iter().filter(|pair| Some(pair.0.node) == node);
        let replacements = own.chain(&effects.replaced).map(|pair| pair.1.node);
        let operands = effects.updated.iter().flat_map(|user| &user.operands).map(|operand| operand.node);
        replacements.chain(operands).find_map(|id| self.creation_of(id))
    }

    fn creation_of(&self, node: NodeId) -> Option<CallSite> {
        self.made.binary_search_by_key(&node, |(id, _)| *id).ok().map(|at| self.made[at].1)
    }
}
