//! What has to hold for a step to be right: the pairs of values that have to agree, and what it may do to memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{self, Window};
use super::rewrite::{Rewrite, forwarded, type_of};
use super::sinks::{self, Observation};
use super::verdict::{Reason, touches_memory};
use crate::eval::{self, TargetInfo, shape_of};
use crate::graph::{Dag, EdgeKind, Node, NodeId, Opcode, Type, Value};
use crate::trace::Replacement;

/// `new`, after the step, refines `old`, before it.
#[derive(Clone)]
pub struct Obligation {
    pub old: Observation,
    pub new: Observation,
    pub consequence: Consequence,
}

/// What follows if an obligation fails.
#[derive(Clone)]
pub enum Consequence {
    /// That is up to the value's users.
    Open,
    /// The step is wrong, as this node shows.
    Observed(NodeId),
    /// It is unknown whether the difference matters.
    Hidden(Reason),
    /// Two unknown nodes were wrongly taken for the same, so the run shows nothing.
    Premise(Reason),
}

#[derive(Default)]
pub struct Obligations {
    pub list: Vec<Obligation>,
    /// If the step changes loads, stores or their order.
    pub memory: Option<Window>,
    /// Each replaced value with its replacement, where their types are the same.
    pub replacements: FxHashMap<Value, Value>,
    pub replacing: FxHashSet<Value>,
    /// The nodes that the step replaces, or changes by more than giving them replaced operands.
    pub rewritten: Vec<NodeId>,
    /// Why the list is not all that the step does.
    pub unchecked: Option<Reason>,
}

impl Obligation {
    /// If both nodes are the same kind of sink, what they have to agree on.
    pub fn of_sinks(rewrite: &Rewrite, old: &Node, new: &Node) -> Option<Vec<Obligation>> {
        let observed = |(old, seen)| Obligation { old, new: seen, consequence: Consequence::Observed(new.id) };
        Some(sinks::compare(rewrite, old, new)?.into_iter().map(observed).collect())
    }

    pub fn whole(old: Value, new: Value, consequence: Consequence) -> Obligation {
        Obligation { old: Observation::whole(old), new: Observation::whole(new), consequence }
    }
}

impl Obligations {
    pub fn of(rewrite: &Rewrite) -> Obligations {
        let (before, after, effects) = (rewrite.before, rewrite.after, rewrite.effects);
        // Where the type changes, or a condition code does, the user is judged as a whole.
        let pairs = effects.replaced.iter().filter_map(|&Replacement(old, new)| {
            let (node, replacement) = (before.get(old.node)?, after.get(new.node)?);
            let is_annotation = node.is_leaf() && node.edge_kind(old.result) != EdgeKind::Value;
            let counts = type_of(before, old)? == type_of(after, new)? && !is_annotation;
            counts.then_some((old, new, node, replacement))
        });
        let mut obligations = Obligations::default();
        obligations.replacements.extend(pairs.clone().map(|(old, new, ..)| (old, new)));
        obligations.replacing.extend(obligations.replacements.values());
        let mut reorders = false;
        for (old, new, node, replacement) in pairs {
            obligations.rewritten.push(node.id);
            if data_results(node).any(|value| value == old) {
                obligations.add_value(rewrite, old, new);
                reorders |= node.op() == Opcode::Load;
            } else if memory::is_understood(node) {
                reorders = true;
            } else {
                obligations.add_effect(rewrite, node, replacement);
            }
        }
        for new in effects.updated.iter().filter(|_| !rewrite.is_inferred) {
            let Some(old) = before.get(new.id).filter(|old| !obligations.explain(rewrite, old, new)) else { continue };
            obligations.rewritten.push(new.id);
            if new.op() == Opcode::Parts {
                let has_new_type =
                    |it: &Value| !obligations.replacements.contains_key(it) && new.parts_of(it.result).next().is_some();
                let values: Vec<Value> = data_results(old).filter(has_new_type).collect();
                values.into_iter().for_each(|value| obligations.add_value(rewrite, value, value));
            } else if memory::is_understood(old) && memory::is_understood(new) && old.op() != Opcode::MergeValues {
                reorders = true;
                data_results(old).for_each(|value| obligations.add_value(rewrite, value, value));
            } else {
                obligations.add_update(rewrite, old, new);
            }
        }
        let adds_access = effects.added.iter().any(|node| matches!(node.op(), Opcode::Load | Opcode::Store));
        if reorders || adds_access && !obligations.rewritten.is_empty() {
            match Window::of(rewrite, &obligations.rewritten, &obligations.replacements) {
                Ok(window) => {
                    window.unchecked.iter().for_each(|reason| obligations.leave(reason.clone()));
                    obligations.memory = Some(window);
                }
                Err(reason) => obligations.leave(reason),
            }
        }
        obligations
    }

    fn add_value(&mut self, rewrite: &Rewrite, old: Value, new: Value) {
        match shape_of(rewrite.before, old, rewrite.target) {
            Some(_) => self.list.push(Obligation::whole(old, new, Consequence::Open)),
            None => self.leave(Reason::Type(type_of(rewrite.before, old).unwrap_or_default().into())),
        }
    }

    fn add_update(&mut self, rewrite: &Rewrite, old: &Node, new: &Node) {
        let is_known = |dag, node| is_known(dag, node, rewrite.target);
        if old.types == new.types && is_known(rewrite.after, new) && is_known(rewrite.before, old) {
            data_results(old).for_each(|value| self.add_value(rewrite, value, value));
        } else {
            self.add_effect(rewrite, old, new);
        }
    }

    /// For nodes that have no value to compare, but operands.
    fn add_effect(&mut self, rewrite: &Rewrite, old: &Node, new: &Node) {
        let chains = old.operands.first().zip(new.operands.first());
        if let Some(obligations) = Obligation::of_sinks(rewrite, old, new) {
            match chains.is_some_and(|(&a, &b)| self.leads(rewrite, a, b)) {
                true => self.list.extend(obligations),
                false => self.leave(Reason::Order),
            }
        } else if let Some(operands) = self.differing_operands(rewrite, old, new) {
            self.list.extend(
                operands.into_iter().map(|(a, b)| Obligation::whole(a, b, consequence_at(rewrite, old.id, new))),
            );
        } else {
            let is_culprit = new.class != old.class && !is_known(rewrite.after, new, rewrite.target);
            self.leave(Reason::unknown(if is_culprit { new } else { old }));
        }
    }

    /// If two nodes are the same operation, the operands that have to agree for their results to.
    pub fn differing_operands(&self, rewrite: &Rewrite, old: &Node, new: &Node) -> Option<Vec<(Value, Value)>> {
        let has_no_new_flag = new.flags.split_whitespace().all(|flag| old.flags.split(' ').any(|had| had == flag));
        if !is_same_operation(old, new) || !has_no_new_flag {
            return None;
        }
        let mut differing = Vec::new();
        for (&a, &b) in old.operands.iter().zip(&new.operands).filter(|(a, b)| a != b) {
            if shape_of(rewrite.before, a, rewrite.target).is_some()
                && type_of(rewrite.before, a) == type_of(rewrite.after, b)
            {
                differing.push((a, b));
            } else if !self.leads(rewrite, a, b) {
                return None;
            }
        }
        Some(differing)
    }

    /// Whether the replacements are all that happened to a node.
    fn explain(&self, rewrite: &Rewrite, old: &Node, new: &Node) -> bool {
        let mut operands = old.operands.iter().zip(&new.operands);
        is_same_operation(old, new) && old.flags == new.flags && operands.all(|(&a, &b)| self.leads(rewrite, a, b))
    }

    fn leads(&self, rewrite: &Rewrite, old: Value, new: Value) -> bool {
        old == new
            || self.replacements.get(&old) == Some(&new)
            || forwarded(rewrite.after, old) == forwarded(rewrite.after, new)
    }

    fn leave(&mut self, reason: Reason) {
        self.unchecked.get_or_insert(reason);
    }
}

/// Of a difference in an operand of an unknown node. One with a chain, such as a return or a call, observes it. An access
/// may be masked or truncating, an intrinsic may read only some bits, and a fold of the node itself knows what it reads.
pub fn consequence_at(rewrite: &Rewrite, old: NodeId, node: &Node) -> Consequence {
    let has_effect = node.value_types().any(|ty| ty == Type::CHAIN) && !touches_memory(node) && !node.is_intrinsic();
    match has_effect && !memory::is_understood(node) && rewrite.subject != Some(old) {
        true => Consequence::Observed(node.id),
        false => Consequence::Hidden(Reason::unknown(node)),
    }
}

fn is_same_operation(old: &Node, new: &Node) -> bool {
    (&old.opcode, &old.types, old.operands.len()) == (&new.opcode, &new.types, new.operands.len())
        // LLVM refines the alignment of an access in place.
        && (old.detail == new.detail || (old.id == new.id && touches_memory(old)))
}

pub fn data_results(node: &Node) -> impl Iterator<Item = Value> {
    let is_data = move |ty: Type| ty != Type::CHAIN && (ty != Type::GLUE || node.op().carries_in_glue());
    let results = (0..).zip(node.value_types()).filter(move |&(_, ty)| is_data(ty));
    results.map(|(result, _)| Value { node: node.id, result })
}

/// Whether the node has values, and the evaluator knows them all.
pub fn is_known(dag: &Dag, node: &Node, target: TargetInfo) -> bool {
    data_results(node).next().is_some() && data_results(node).all(|value| eval::knows(dag, value, target))
}
