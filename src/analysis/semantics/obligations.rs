//! What has to hold: the pairs of values that have to agree for it to be right.

use rustc_hash::{FxHashMap, FxHashSet};

use super::sinks::{self, Observation};
use super::{Reason, Rewrite, memory, type_of};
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
    /// Each replaced value with its replacement, where their types are the same.
    pub replacements: FxHashMap<Value, Value>,
    pub replacing: FxHashSet<Value>,
    /// Why the list is not all that the step does.
    pub unchecked: Option<Reason>,
}

impl Obligation {
    /// If both nodes are the same kind of sink, what they have to agree on.
    pub fn of_sinks(rewrite: &Rewrite, old: &Node, new: &Node) -> Option<Vec<Obligation>> {
        let (pairs, id) = (sinks::compare(rewrite, old, new)?, new.id);
        Some(
            pairs
                .into_iter()
                .map(|(old, new)| Obligation { old, new, consequence: Consequence::Observed(id) })
                .collect(),
        )
    }

    pub fn whole(old: Value, new: Value, consequence: Consequence) -> Obligation {
        Obligation { old: Observation::whole(old), new: Observation::whole(new), consequence }
    }
}

impl Obligations {
    pub fn of(rewrite: &Rewrite) -> Obligations {
        let (before, after, effects) = (rewrite.before, rewrite.after, rewrite.step.effects());
        // Where the type changes, or a condition code does, the user is judged as a whole.
        let pairs = effects.replaced.iter().filter_map(|&Replacement(old, new)| {
            let (node, replacement) = (before.get(old.node)?, after.get(new.node)?);
            let is_annotation = node.is_leaf() && node.edge_kind(old.result) != EdgeKind::Value;
            (type_of(before, old)? == type_of(after, new)? && !is_annotation).then_some((old, new, node, replacement))
        });
        let mut obligations = Obligations::default();
        obligations.replacements.extend(pairs.clone().map(|(old, new, ..)| (old, new)));
        obligations.replacing.extend(obligations.replacements.values());
        let mut reorders = false;
        for (old, new, node, replacement) in pairs {
            match node.op() {
                _ if data_results(node).any(|value| value == old) => obligations.add_value(rewrite, old, new),
                Opcode::TokenFactor | Opcode::MergeValues | Opcode::Load => reorders = true,
                _ => obligations.add_effect(rewrite, node, replacement),
            }
        }
        for new in &effects.updated {
            if let Some(old) = before.get(new.id).filter(|old| !obligations.explain(old, new)) {
                obligations.add_update(rewrite, old, new);
            }
        }
        if obligations.list.is_empty() {
            obligations.leave(if reorders { Reason::Order } else { Reason::NothingReplaced });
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
        let has_same_chain = old.operands.first().zip(new.operands.first()).is_some_and(|(&a, &b)| self.leads(a, b));
        if let Some(obligations) = Obligation::of_sinks(rewrite, old, new) {
            if has_same_chain { self.list.extend(obligations) } else { self.leave(Reason::Order) }
        } else if let Some(operands) = self.differing_operands(rewrite, old, new) {
            let hidden = |(a, b)| Obligation::whole(a, b, Consequence::Hidden(Reason::unknown(new)));
            self.list.extend(operands.into_iter().map(hidden));
        } else if old.op() == Opcode::TokenFactor {
            self.leave(Reason::Order);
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
            } else if !self.leads(a, b) {
                return None;
            }
        }
        Some(differing)
    }

    /// Whether the replacements are all that happened to a node.
    fn explain(&self, old: &Node, new: &Node) -> bool {
        let mut operands = old.operands.iter().zip(&new.operands);
        is_same_operation(old, new) && old.flags == new.flags && operands.all(|(&a, &b)| self.leads(a, b))
    }

    fn leads(&self, old: Value, new: Value) -> bool {
        old == new || self.replacements.get(&old) == Some(&new)
    }

    fn leave(&mut self, reason: Reason) {
        self.unchecked.get_or_insert(reason);
    }
}

fn is_same_operation(old: &Node, new: &Node) -> bool {
    (&old.opcode, &old.types, old.operands.len()) == (&new.opcode, &new.types, new.operands.len())
        // LLVM refines the alignment of an access in place.
        && (old.detail == new.detail || (old.id == new.id && memory::is_access(old)))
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
