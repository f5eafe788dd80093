//! The order in which Hexagon's HVX selector selects the nodes under an `ISEL` marker.
//!
//! The main selection loop never sees the nodes that only the marker leads to, so the HVX selector finds and sorts
//! them itself. `operands` and `users` list a node once for each use, and `users` is in use-list order.

use std::collections::{BTreeMap, BTreeSet};

use super::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// Since LLVM 17: find the whole set, then count operands.
    Dominance,
    /// Before: count operands while the set is still growing, which misses shared ones.
    Old,
}

/// The nodes that one marker dominates, sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// The marker's operand.
    pub root: NodeId,
    /// The dominated set, in the order it was found.
    pub members: Vec<NodeId>,
    /// The operands of members that are no members, which the main loop selects.
    pub outside: Vec<Outside>,
    /// How many of its operands each member waits for when the sort starts.
    pub counts: BTreeMap<NodeId, usize>,
    /// Kahn's queue when the sort ends. Selection takes it from the back.
    pub queue: Vec<NodeId>,
    /// The edges whose operand is selected before its user, which can then no longer fold it.
    pub violated: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outside {
    pub node: NodeId,
    /// The first of its users that is no member.
    pub kept_out_by: NodeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub user: NodeId,
    pub operand: NodeId,
}

/// The shared-root check: a user of `root` that is no marker. If there is one, the main loop reaches the root by
/// it, and there is no run.
pub fn sharing_user(users_of_root: &[NodeId], is_marker: impl Fn(NodeId) -> bool) -> Option<NodeId> {
    users_of_root.iter().copied().find(|&user| !is_marker(user))
}

impl Run {
    /// The root's own users are never looked at, so the marker may be in the graph or gone already.
    pub fn new(
        root: NodeId,
        algorithm: Algorithm,
        operands: impl Fn(NodeId) -> Vec<NodeId>,
        users: impl Fn(NodeId) -> Vec<NodeId>,
    ) -> Run {
        let counted = match algorithm {
            Algorithm::Dominance => find_then_count(root, &operands, &users),
            Algorithm::Old => count_while_finding(root, &operands, &users),
        };
        let members: Vec<NodeId> = counted.iter().map(|&(node, _)| node).collect();
        let counts: BTreeMap<NodeId, usize> = counted.into_iter().collect();
        let queue = sort(&members, counts.clone(), &users);
        let mut seen = BTreeSet::new();
        let outside = (members.iter().flat_map(|&member| operands(member)))
            .filter(|node| !counts.contains_key(node) && seen.insert(*node))
            .filter_map(|node| {
                let kept_out_by = users(node).into_iter().find(|user| !counts.contains_key(user))?;
                Some(Outside { node, kept_out_by })
            })
            .collect();
        let violated = violated_edges(&queue, &operands);
        Run { root, members, outside, counts, queue, violated }
    }

    /// The order of selection: users before their operands, unless the sort went wrong.
    pub fn order(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.queue.iter().rev().copied()
    }

    pub fn contains(&self, node: NodeId) -> bool {
        self.counts.contains_key(&node)
    }

    /// The members whose count never fell to zero, and which nothing selects. Only a cycle leaves any.
    pub fn unreached(&self) -> Vec<NodeId> {
        let queued: BTreeSet<NodeId> = self.order().collect();
        self.members.iter().copied().filter(|member| !queued.contains(member)).collect()
    }
}

fn find_then_count(
    root: NodeId,
    operands: &impl Fn(NodeId) -> Vec<NodeId>,
    users: &impl Fn(NodeId) -> Vec<NodeId>,
) -> Vec<(NodeId, usize)> {
    let mut sets = Sets { found: vec![root], is_dominated: BTreeMap::from([(root, true)]) };
    let (mut walk, mut walked) = (vec![root], BTreeSet::from([root]));
    let mut next = 0;
    while let Some(&node) = walk.get(next) {
        next += 1;
        walk.extend(
            operands(node).into_iter().filter(|&operand| sets.decide(operand, users) && walked.insert(operand)),
        );
    }
    // An operand used twice counts twice, since the sort meets its user twice in the use list.
    let count = |node| operands(node).iter().filter(|operand| walked.contains(operand)).count();
    sets.found.iter().map(|&node| (node, count(node))).collect()
}

/// The dominated and the non-dominated set, as far as they are known.
struct Sets {
    /// The dominated nodes, each after its users. This order breaks ties among the sort's first nodes.
    found: Vec<NodeId>,
    is_dominated: BTreeMap<NodeId, bool>,
}

impl Sets {
    /// A node is dominated if it has users and all of them are.
    fn decide(&mut self, start: NodeId, users: &impl Fn(NodeId) -> Vec<NodeId>) -> bool {
        let mut path = Vec::new();
        let mut asked = Some(start);
        loop {
            match asked.map(|node| (node, self.is_dominated.get(&node))) {
                Some((_, Some(true))) => {}
                // Every node on the path leads to this one, and is marked already.
                Some((_, Some(false))) => return false,
                Some((node, None)) => {
                    // Non-dominated until shown otherwise, which also ends a walk around a cycle.
                    self.is_dominated.insert(node, false);
                    let users = users(node);
                    if users.is_empty() {
                        return false;
                    }
                    path.push((node, users.into_iter()));
                }
                None => {
                    if let Some((node, _)) = path.pop() {
                        self.is_dominated.insert(node, true);
                        self.found.push(node);
                    }
                }
            }
            let Some((_, rest)) = path.last_mut() else { return true };
            asked = rest.next();
        }
    }
}

/// An operand counts only if all its users have been found by then, so a user found early misses a shared one.
fn count_while_finding(
    root: NodeId,
    operands: &impl Fn(NodeId) -> Vec<NodeId>,
    users: &impl Fn(NodeId) -> Vec<NodeId>,
) -> Vec<(NodeId, usize)> {
    let (mut counted, mut found) = (vec![(root, 0)], BTreeSet::from([root]));
    let mut next = 0;
    while let Some(&(node, _)) = counted.get(next) {
        for operand in operands(node) {
            if users(operand).iter().all(|user| found.contains(user)) {
                counted[next].1 += 1;
                if found.insert(operand) {
                    counted.push((operand, 0));
                }
            }
        }
        next += 1;
    }
    counted
}

/// Kahn's algorithm: a member joins the queue when its count falls to zero.
fn sort(
    members: &[NodeId],
    mut counts: BTreeMap<NodeId, usize>,
    users: &impl Fn(NodeId) -> Vec<NodeId>,
) -> Vec<NodeId> {
    let mut queue: Vec<NodeId> = members.iter().copied().filter(|member| counts[member] == 0).collect();
    let mut next = 0;
    while let Some(&node) = queue.get(next) {
        next += 1;
        for user in users(node) {
            if let Some(count) = counts.get_mut(&user).filter(|count| **count > 0) {
                *count -= 1;
                if *count == 0 {
                    queue.push(user);
                }
            }
        }
    }
    queue
}

fn violated_edges(queue: &[NodeId], operands: &impl Fn(NodeId) -> Vec<NodeId>) -> Vec<Edge> {
    let place: BTreeMap<NodeId, usize> = queue.iter().copied().zip(0..).collect();
    let edges = queue.iter().flat_map(|&user| operands(user).into_iter().map(move |operand| Edge { user, operand }));
    let violated: BTreeSet<Edge> = edges.filter(|edge| place.get(&edge.operand) > place.get(&edge.user)).collect();
    violated.into_iter().collect()
}

#[cfg(test)]
mod tests;
