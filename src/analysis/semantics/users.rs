//! The way up from a replaced value to the nodes that might tell the difference.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::obligations::{Consequence, Obligation, Obligations, consequence_at, data_results, is_known};
use super::rewrite::Rewrite;
use super::verdict::Reason;
use crate::graph::{NodeId, Value};

/// How many uses are followed from one value.
const MAX_USES: usize = 192;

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
        if rewrite.is_inferred && rewrite.users.of_value(value).next().is_none() {
            found.push(Obligation::whole(old, new, Consequence::Hidden(Reason::Log)));
        }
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
                // Only the very value that the node reads is certain to be seen.
                let is_read = old == value && replacement.is_some_and(|it| it.opcode == user.opcode);
                let consequence = match replacement.filter(|_| is_read) {
                    Some(replacement) => consequence_at(rewrite, user.id, replacement),
                    None => Consequence::Hidden(Reason::unknown(user)),
                };
                found.push(Obligation::whole(old, new, consequence));
            }
        }
    }
    found
}
