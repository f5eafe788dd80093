//! The way up from a replaced value to the nodes that might tell the difference.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashSet;

use super::obligations::{Consequence, Obligation, Obligations, data_results, is_known};
use super::{Reason, Rewrite};
use crate::graph::{Dag, Node, NodeId, Value};
use crate::trace::Effects;

/// How many uses are followed from one value.
const MAX_USES: usize = 192;

/// Each used value with each of its users, kept up to date from step to step.
pub struct Users(BTreeSet<(Value, NodeId)>);

impl Users {
    pub fn of(dag: &Dag) -> Users {
        Users(dag.nodes().flat_map(|node| uses(node)).collect())
    }

    pub fn apply(&mut self, before: &Dag, effects: &Effects) {
        let changed = effects.updated.iter().map(|node| node.id).chain(effects.removed.iter().copied());
        for each in changed.filter_map(|id| before.get(id)).flat_map(|node| uses(node)) {
            self.0.remove(&each);
        }
        self.0.extend(effects.written().flat_map(|node| uses(node)));
    }

    fn of_value(&self, value: Value) -> impl Iterator<Item = NodeId> {
        self.0.range((value, NodeId(0))..=(value, NodeId(u32::MAX))).map(|&(_, user)| user)
    }
}

fn uses(node: &Node) -> impl Iterator<Item = (Value, NodeId)> {
    node.operands.iter().map(|&operand| (operand, node.id))
}

/// The obligation, and then one for each place where its value leaves what the evaluator knows.
/// The nodes on the way are added to `passed`.
pub fn observers(
    rewrite: &Rewrite,
    obligations: &Obligations,
    obligation: &Obligation,
    passed: &mut FxHashSet<NodeId>,
) -> Vec<Obligation> {
    let mut found = vec![obligation.clone()];
    if !matches!(obligation.consequence, Consequence::Open) {
        return found;
    }
    let replacement_of =
        |value: Value| obligations.replacements.get(&value).copied().or(rewrite.keeps(value.node).then_some(value));
    // For a value with no replacement, the last value on the way that has one is compared.
    let mut queue = VecDeque::from([(obligation.old.value, (obligation.old.value, obligation.new.value))]);
    let (mut seen, mut uses) = (FxHashSet::default(), 0);
    while let Some((value, (old, new))) = queue.pop_front() {
        for user in rewrite.users.of_value(value).filter_map(|id| rewrite.before.get(id)) {
            uses += 1;
            if uses > MAX_USES {
                found.push(Obligation::whole(old, new, Consequence::Hidden(Reason::TooLarge)));
                break;
            }
            let replacement =
                replacement_of(user.id.into()).and_then(|replacement| rewrite.after.get(replacement.node));
            if let Some(observed) = replacement.and_then(|replacement| Obligation::of_sinks(rewrite, user, replacement))
            {
                found.extend(observed.into_iter().filter(|each| each.old.values().any(|read| read == value)));
            } else if is_known(rewrite.before, user, rewrite.target) {
                passed.insert(user.id);
                let results = data_results(user)
                    .map(|it| (it, replacement_of(it).map_or((old, new), |replacement| (it, replacement))));
                queue.extend(results.filter(|&next| seen.insert(next)));
            } else {
                found.push(Obligation::whole(old, new, Consequence::Hidden(Reason::unknown(user))));
            }
        }
    }
    found
}
