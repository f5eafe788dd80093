//! Names the function that made a step's change. `docs/names.md` gives the rules.
//!
//! Folds often build nodes and then give up, so not every stack of a step tells who changed the graph.

mod roles;
mod stacks;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::ledger::Ledger;
use super::symbols::Symbols;
use super::wire::Clue;
use crate::graph::{Node, NodeClass, NodeId};
use crate::trace::{Creator, Effects, Frame, Step, StepKind};
use stacks::Stacks;

pub struct Namer {
    stacks: Stacks,
    /// The rest is about the current stretch. This is the node as it was popped.
    popped: Option<Arc<Node>>,
    stage: Stage,
    generic_changed_it: bool,
    /// In order of number.
    made: Vec<(NodeId, Sighting)>,
    rewirings: Vec<Sighting>,
}

/// `DAGCombiner::combine` tries these in turn, until one returns a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Generic,
    Target,
    /// Promotion to a wider type, and the search for an equal node with swapped operands.
    Last,
}

#[derive(Clone, Copy)]
struct Sighting {
    stack: usize,
    stage: Stage,
}

impl Namer {
    pub fn new(symbols: Symbols) -> Namer {
        let stacks = Stacks::new(symbols);
        Namer {
            stacks,
            popped: None,
            stage: Stage::Generic,
            generic_changed_it: false,
            made: Vec::new(),
            rewirings: Vec::new(),
        }
    }

    pub fn add_stack(&mut self, addresses: Vec<u64>) {
        self.stacks.add(addresses);
    }

    pub fn hear(&mut self, clue: Clue) -> Result<()> {
        if let Clue::Made { stack, .. } | Clue::Rewired { stack } = clue {
            ensure!(self.stacks.contains(stack), "the probe named a call stack that it had not sent");
        }
        match clue {
            Clue::Made { node, stack } => self.made.push((node, Sighting { stack, stage: self.stage })),
            Clue::Rewired { stack } => self.rewirings.push(Sighting { stack, stage: self.stage }),
            Clue::TargetAsked => self.stage = Stage::Target,
            Clue::TargetDeclined => self.stage = Stage::Last,
            Clue::ChangedInPlace => self.generic_changed_it = true,
        }
        Ok(())
    }

    pub fn begin_stretch(&mut self, popped: Option<Arc<Node>>) {
        (self.popped, self.stage, self.generic_changed_it) = (popped, Stage::Generic, false);
        self.made.clear();
        self.rewirings.clear();
    }

    /// Names a step of the stretch that has just ended. Returns the stacks that must go into the trace before it.
    pub fn name(&mut self, step: &mut Step, ledger: &Ledger) -> Vec<Vec<Frame>> {
        let (kind, node) = (step.kind, step.node);
        match (kind, step.effects_mut().filter(|effects| effects.change_the_graph())) {
            (StepKind::Build | StepKind::Dead | StepKind::Unattributed, _) | (_, None) => {}
            (StepKind::Combine, Some(effects)) => self.name_combine(node, effects, ledger),
            (StepKind::Legalize | StepKind::Preprocess | StepKind::Postprocess, Some(effects)) => {
                self.name_creators(effects);
            }
            (_, Some(effects)) => self.name_by_stack(node, kind, effects),
        }
        std::mem::take(&mut self.stacks.unsent)
    }

    /// Where llc was when it died or was stopped.
    pub fn last_frames(&mut self, addresses: &[u64], crashed: bool) -> Vec<Frame> {
        self.stacks.symbols.last_frames(addresses, crashed)
    }

    fn name_combine(&mut self, node: Option<NodeId>, effects: &mut Effects, ledger: &Ledger) {
        let acted =
            if self.stage == Stage::Target { Some(Stage::Target) } else { self.rewirings.last().map(|at| at.stage) };
        let only_adds = self.rewirings.is_empty() && effects.updated.is_empty() && effects.removed.is_empty();
        let left_over = effects.added.last().filter(|_| only_adds).and_then(|node| self.making_of(node.id));
        let mut sightings: Vec<Sighting> =
            self.making_of_replacement(node, effects).or(left_over).into_iter().collect();
        sightings.extend(self.rewirings.iter().rev());
        sightings.retain(|sighting| acted.is_none_or(|stage| sighting.stage == stage));
        for sighting in &sightings {
            if let Some(fold) = self.stacks.resolve(sighting.stack).fold.clone() {
                (effects.rule, effects.stack) = (Some(fold), self.stacks.number(sighting.stack));
                return;
            }
        }

        let first = sightings.first();
        effects.stack = first.and_then(|sighting| self.stacks.number(sighting.stack));
        let dispatcher = first.and_then(|sighting| self.stacks.resolve(sighting.stack).actor.clone());
        let opcode = self.popped.as_ref().map_or("", |node| &node.opcode);
        let unsighted = if self.stage == Stage::Last && self.generic_changed_it { Stage::Generic } else { self.stage };
        let (inferred, certain) = match first.map_or(unsighted, |sighting| sighting.stage) {
            Stage::Target => {
                let own = dispatcher.filter(|name| name.ends_with("::PerformDAGCombine"));
                (None, own.unwrap_or("target combine".into()))
            }
            _ if self.gave_way_to_its_mirror(effects, ledger) => (None, "generic combine".into()),
            Stage::Generic => (roles::visitor(opcode).map(SmolStr::from), "generic combine".into()),
            // Both declined, and one of them changed a node in place all the same.
            Stage::Last if first.is_none() => (None, "generic or target combine".into()),
            Stage::Last => (roles::promoter(opcode).map(SmolStr::from), "generic combine".into()),
        };
        effects.rule_inferred = inferred.is_some();
        effects.rule = inferred.or(Some(certain));
    }

    /// Whether an older node with the same operands, swapped, took over. `DAGCombiner::combine` does that itself.
    fn gave_way_to_its_mirror(&self, effects: &Effects, ledger: &Ledger) -> bool {
        let Some(old) = &self.popped else { return false };
        let heirs = effects.replaced.iter().filter(|pair| pair.0.node == old.id).map(|pair| pair.1.node);
        heirs.filter(|&heir| self.making_of(heir).is_none()).filter_map(|heir| ledger.get(heir)).any(|new| {
            old.operands.len() == 2 && new.opcode == old.opcode && new.operands.iter().rev().eq(&old.operands)
        })
    }

    /// A selection or a re-legalization.
    fn name_by_stack(&mut self, node: Option<NodeId>, kind: StepKind, effects: &mut Effects) {
        // A selection that morphs its node in place often makes operands first, in functions that decide nothing.
        let product = effects.added.iter().rev().find(|node| kind.is_pop() || node.class == NodeClass::Machine);
        let replaced = self.rewirings.last().and_then(|_| self.making_of_replacement(node, effects));
        let made = replaced.or_else(|| self.making_of(product?.id));
        let Some(sighting) = made.or(self.rewirings.last().copied()) else { return };
        let resolved = self.stacks.resolve(sighting.stack);
        effects.rule = if resolved.in_matcher { Some(roles::MATCHER.into()) } else { resolved.actor.clone() };
        effects.stack = self.stacks.number(sighting.stack);
    }

    /// A whole phase is the work of many functions, so each new node names its own.
    fn name_creators(&mut self, effects: &mut Effects) {
        let (mut places, mut creators) = (FxHashMap::default(), Vec::new());
        for node in &effects.added {
            let Some(Sighting { stack, .. }) = self.making_of(node.id) else { continue };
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
    fn making_of_replacement(&self, node: Option<NodeId>, effects: &Effects) -> Option<Sighting> {
        let own = effects.replaced.iter().filter(|pair| Some(pair.0.node) == node);
        let heirs = own.chain(&effects.replaced).map(|pair| pair.1.node);
        let operands = effects.updated.iter().flat_map(|user| &user.operands).map(|operand| operand.node);
        heirs.chain(operands).find_map(|id| self.making_of(id))
    }

    fn making_of(&self, node: NodeId) -> Option<Sighting> {
        self.made.binary_search_by_key(&node, |(id, _)| *id).ok().map(|at| self.made[at].1)
    }
}
