//! The nodes with side effects near a step, and which of them come before which.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::semantics::rewrite::Rewrite;
use crate::analysis::semantics::verdict::Reason;
use crate::graph::{Dag, EdgeKind, Node, NodeId, Opcode, Value};

/// The chains are followed past so many accesses. Those beyond stand for all that is behind them.
pub const MAX_PASSED: usize = 32;
/// So that a set of them, with the block's end, is one word.
const MAX_MEMBERS: usize = 127;
/// How many nodes are looked at to find the members, or a path between two.
const MAX_VISITED: usize = 2048;

pub struct Order {
    /// Accesses, and unknown nodes with a chain.
    pub members: Vec<NodeId>,
    /// The accesses whose own chains are not followed.
    pub boundary: FxHashSet<NodeId>,
    /// For each side and each member, the members before it. The last item is for the graph's root.
    earlier: [Vec<u128>; 2],
}

/// Whether all that the node does with its chain is known.
pub fn is_understood(node: &Node) -> bool {
    is_access(node) || matches!(node.op(), Opcode::TokenFactor | Opcode::MergeValues | Opcode::Parts)
}

pub fn is_access(node: &Node) -> bool {
    matches!(node.op(), Opcode::Load | Opcode::Store)
}

/// Whether the node neither reads nor writes memory.
fn is_transparent(node: &Node) -> bool {
    use Opcode::*;
    matches!(node.op(), EntryToken | TokenFactor | MergeValues | Parts | CopyFromReg | CopyToReg)
}

pub fn has_unknown_effect(node: &Node) -> bool {
    !is_transparent(node) && !is_access(node) && chain_results(node).next().is_some()
}

fn chain_results(node: &Node) -> impl Iterator<Item = Value> {
    let results = 0..node.value_types().len() as u16;
    results.filter(|&result| node.edge_kind(result) == EdgeKind::Chain).map(|result| Value { node: node.id, result })
}

fn chain_operands(dag: &Dag, id: NodeId) -> impl Iterator<Item = NodeId> {
    let is_chain = |value: &&Value| dag.get(value.node).is_some_and(|it| it.edge_kind(value.result) == EdgeKind::Chain);
    dag.get(id).into_iter().flat_map(|node| &node.operands).filter(is_chain).map(|value| value.node)
}

impl Order {
    /// Goes up and down the chains from some nodes, as far as unknown ones.
    pub fn around(rewrite: &Rewrite, seeds: &[NodeId]) -> Result<Order, Reason> {
        let mut order = Order { members: Vec::new(), boundary: FxHashSet::default(), earlier: Default::default() };
        let mut queue: VecDeque<(NodeId, bool)> = seeds.iter().flat_map(|&id| [(id, true), (id, false)]).collect();
        let (mut seen, mut visited): (FxHashSet<_>, FxHashSet<NodeId>) =
            (queue.iter().copied().collect(), FxHashSet::default());
        while let Some((id, is_upwards)) = queue.pop_front() {
            let versions = || rewrite.graphs().into_iter().filter_map(|dag| dag.get(id));
            if visited.insert(id) && versions().any(|node| !is_transparent(node)) {
                order.members.push(id);
                if !seeds.contains(&id) && (order.members.len() > MAX_PASSED || !versions().all(|node| is_access(node)))
                {
                    order.boundary.insert(id);
                }
            }
            if order.members.len() > MAX_MEMBERS || seen.len() > MAX_VISITED {
                return Err(Reason::TooLarge);
            }
            if order.boundary.contains(&id) {
                continue;
            }
            let operands = rewrite.graphs().into_iter().filter(|_| is_upwards).flat_map(|dag| chain_operands(dag, id));
            let chains =
                rewrite.before.get(id).filter(|_| !is_upwards).into_iter().flat_map(|node| chain_results(node));
            let next = operands.chain(chains.flat_map(|chain| rewrite.users.of_value(chain))).take(MAX_VISITED + 1);
            queue.extend(next.map(|id| (id, is_upwards)).filter(|&next| seen.insert(next)));
        }
        order.earlier = rewrite.graphs().map(|dag| order.earlier_in(dag, &visited));
        Ok(order)
    }

    fn earlier_in(&self, dag: &Dag, visited: &FxHashSet<NodeId>) -> Vec<u128> {
        let bits: FxHashMap<NodeId, u128> = (0..).zip(&self.members).map(|(at, &id)| (id, 1 << at)).collect();
        let own = |id: NodeId| bits.get(&id).filter(|_| dag.get(id).is_some_and(|node| !is_transparent(node)));
        let root = dag.root.map(|root| root.node).filter(|id| visited.contains(id));
        let mut earlier: FxHashMap<NodeId, u128> = FxHashMap::default();
        let mut tasks: Vec<(NodeId, bool)> = self.members.iter().chain(&root).map(|&id| (id, false)).collect();
        let through = |earlier: &FxHashMap<NodeId, u128>, id| earlier.get(&id).unwrap_or(&0) | own(id).unwrap_or(&0);
        while let Some((id, is_ready)) = tasks.pop() {
            let operands = chain_operands(dag, id).take(MAX_VISITED).filter(|operand| visited.contains(operand));
            if is_ready {
                earlier.insert(id, operands.fold(0, |all, operand| all | through(&earlier, operand)));
            } else if let std::collections::hash_map::Entry::Vacant(entry) = earlier.entry(id) {
                entry.insert(0);
                tasks.extend([(id, true)].into_iter().chain(operands.map(|operand| (operand, false))));
            }
        }
        self.members.iter().map(|id| earlier[id]).chain([root.map_or(0, |root| through(&earlier, root))]).collect()
    }

    pub fn precedes(&self, side: usize, first: usize, second: usize) -> bool {
        self.earlier[side][second] >> first & 1 == 1
    }

    pub fn are_ordered(&self, side: usize, one: usize, other: usize) -> bool {
        self.precedes(side, one, other) || self.precedes(side, other, one)
    }

    /// Whether a member or the root comes after it.
    pub fn is_followed(&self, side: usize, member: usize) -> bool {
        (0..=self.members.len()).any(|later| self.precedes(side, member, later))
    }

    /// A key that sorts a member after those before it.
    pub fn rank(&self, side: usize, member: usize) -> u32 {
        self.earlier[side][member].count_ones()
    }
}

/// Whether one node needs the other, by any kind of operand. `None` if there is too much to look through.
pub fn depends(dag: &Dag, user: NodeId, used: NodeId) -> Option<bool> {
    reaches(user, used, |id| dag.get(id).into_iter().flat_map(|node| &node.operands).map(|operand| operand.node))
}

/// Whether a store has to happen, and is not only there for the loads that use it.
pub fn is_chained_to_root(dag: &Dag, store: NodeId) -> Option<bool> {
    reaches(dag.root?.node, store, |id| chain_operands(dag, id))
}

fn reaches<Next: Iterator<Item = NodeId>>(from: NodeId, to: NodeId, next: impl Fn(NodeId) -> Next) -> Option<bool> {
    let (mut seen, mut queue) = (FxHashSet::default(), VecDeque::from([from]));
    while let Some(id) = queue.pop_front().filter(|_| seen.len() <= MAX_VISITED) {
        if id == to {
            return Some(true);
        }
        queue.extend(next(id).take(MAX_VISITED + 1).filter(|&operand| seen.insert(operand)));
    }
    (seen.len() <= MAX_VISITED).then_some(false)
}
