//! What differs between two moments of one block.

use std::collections::BTreeMap;

use super::{Dag, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Added,
    Removed,
    /// The same node with other operands, opcode, flags or details.
    Changed,
}

impl Change {
    pub fn sign(self) -> char {
        match self {
            Change::Added => '+',
            Change::Removed => '-',
            Change::Changed => '~',
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    changes: BTreeMap<NodeId, Change>,
}

impl Diff {
    pub fn between(before: &Dag, after: &Dag) -> Diff {
        let removed = before.nodes().filter(|node| !after.contains(node.id)).map(|node| (node.id, Change::Removed));
        let others = after.nodes().filter_map(|node| match before.get(node.id) {
            None => Some((node.id, Change::Added)),
            Some(old) if old != node => Some((node.id, Change::Changed)),
            Some(_) => None,
        });
        Diff { changes: removed.chain(others).collect() }
    }

    pub fn of(&self, id: NodeId) -> Option<Change> {
        self.changes.get(&id).copied()
    }

    /// The changes, by rising node number.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, Change)> + '_ {
        self.changes.iter().map(|(&id, &change)| (id, change))
    }
}
