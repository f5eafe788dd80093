//! The graphs around each step in turn.
//!
//! The type and vector legalizers leave a node in place when they have made its parts. Here such a node turns into one
//! that joins its parts, so that an inner step is a rewrite like any other.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::rewrite::{Users, type_of};
use crate::graph::{Dag, Node, NodeId, Opcode, Value};
use crate::trace::{Effects, Replacement, Step};

/// Two copies of the graph, one a step behind the other, so that no step costs a copy.
pub struct Replay {
    pub before: Dag,
    pub after: Dag,
    /// In `before`.
    pub users: Users,
    /// The nodes that stand as their parts, as they really are.
    legalized: BTreeMap<NodeId, Arc<Node>>,
}

impl Replay {
    pub fn new(dag: Dag) -> Replay {
        Replay { users: Users::of(&dag), before: dag.clone(), after: dag, legalized: BTreeMap::new() }
    }

    /// Takes the step in `after`. [`Replay::finish`] follows, with the effects that this gives.
    pub fn start<'a>(&mut self, step: &'a Step, joins_parts: bool) -> Cow<'a, Effects> {
        let real = step.effects();
        if !joins_parts {
            real.apply_to(&mut self.after);
            return Cow::Borrowed(real);
        }
        let (hidden, updated) =
            real.updated.iter().cloned().partition::<Vec<_>, _>(|it| self.legalized.contains_key(&it.id));
        let (added, removed, replaced) = (real.added.clone(), real.removed.clone(), real.replaced.clone());
        let mut effects = Effects {
            added,
            updated,
            removed,
            replaced,
            root: real.root,
            unfinished: real.unfinished,
            ..Effects::default()
        };
        self.legalized.extend(hidden.into_iter().map(|node| (node.id, node)));
        effects.removed.iter().for_each(|id| _ = self.legalized.remove(id));
        effects.apply_to(&mut self.after);

        let users = real.replaced.iter().flat_map(|pair| self.users.of_value(pair.0));
        let mut joins: BTreeMap<NodeId, Arc<Node>> =
            users.filter_map(|id| Some((id, self.rewired(id, real)?))).collect();
        if let Some((node, join)) =
            step.node.and_then(|id| self.after.get(id)).and_then(|it| Some((it, join(it, step)?)))
        {
            let unreplaced = (0..).zip(node.type_names()).filter_map(|(result, name)| {
                let (old, new) = (Value { node: node.id, result }, join.parts_of(result).next()?);
                (type_of(&self.after, new)? == name && real.replaced.iter().all(|pair| pair.0 != old))
                    .then_some(Replacement(old, new))
            });
            effects.replaced.extend(unreplaced);
            effects.updated.retain(|it| it.id != node.id);
            self.legalized.entry(node.id).or_insert_with(|| node.clone());
            joins.insert(node.id, Arc::new(join));
        }
        joins.values().for_each(|node| _ = self.after.insert(node.clone()));
        effects.updated.extend(joins.into_values());
        Cow::Owned(effects)
    }

    /// A join whose parts the step replaces.
    fn rewired(&self, id: NodeId, effects: &Effects) -> Option<Arc<Node>> {
        let mut join = (**self.after.get(id).filter(|node| node.op() == Opcode::Parts)?).clone();
        for part in &mut join.operands {
            *part = effects.replaced.iter().find(|pair| pair.0 == *part).map_or(*part, |pair| pair.1);
        }
        Some(Arc::new(join))
    }

    pub fn finish(&mut self, effects: &Effects) {
        self.users.apply(&self.before, effects);
        effects.apply_to(&mut self.before);
        // Users read a constant's number from its node.
        let is_leaf = |id: &NodeId| self.legalized.get(id).is_some_and(|node| node.is_leaf());
        let leaves: Vec<NodeId> = effects.updated.iter().map(|node| node.id).filter(is_leaf).collect();
        let leaves = leaves.iter().filter_map(|id| self.legalized.remove(id)).collect();
        self.restore(leaves);
    }

    /// After a phase's last inner step.
    pub fn end_phase(&mut self) {
        let left = std::mem::take(&mut self.legalized);
        self.restore(left.into_values().collect());
    }

    fn restore(&mut self, updated: Vec<Arc<Node>>) {
        if !updated.is_empty() {
            let effects = Effects { updated, ..Effects::default() };
            self.users.apply(&self.before, &effects);
            effects.apply_to(&mut self.before);
            effects.apply_to(&mut self.after);
        }
    }
}

/// `None` if the step gives the node no parts but itself.
fn join(node: &Node, step: &Step) -> Option<Node> {
    let given = step.legalization().into_iter().flat_map(|it| &it.parts).map(|parts| (parts.of, &parts.values[..]));
    let replaced = step.effects().replaced.iter().map(|pair| (pair.0, std::slice::from_ref(&pair.1)));
    let by_result: BTreeMap<u16, &[Value]> =
        replaced.chain(given).filter(|(of, _)| of.node == node.id).map(|(of, parts)| (of.result, parts)).collect();
    let parts = by_result.iter().flat_map(|(&result, parts)| parts.iter().map(move |&part| (result, part)));
    (!by_result.is_empty() && parts.clone().all(|(_, part)| part.node != node.id)).then(|| node.as_parts(parts))
}
