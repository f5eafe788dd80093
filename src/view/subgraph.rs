//! The graphs before and after a view's steps, and which of their nodes it shows.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::analysis::hvx::HvxRun;
use crate::graph::{Dag, NodeId};
use crate::trace::State;

/// The graphs that a view shows.
pub struct Subgraph<'a> {
    /// Only for a diff.
    pub before: Option<Cow<'a, Dag>>,
    pub after: Cow<'a, State>,
    /// The run that the last step belongs to.
    pub hvx: Option<HvxRun>,
    /// The neighbourhood, with the leaves that its nodes use.
    pub(super) kept: Option<BTreeSet<NodeId>>,
}

impl Subgraph<'_> {
    /// Only the nodes of `core` and their operands, which is all that it takes to draw them.
    pub fn excerpt(before: Option<&Dag>, after: &Dag, core: &BTreeSet<NodeId>) -> Subgraph<'static> {
        let nodes = before.into_iter().chain([after]).flat_map(|dag| core.iter().filter_map(|&id| dag.get(id)));
        let operands = nodes.flat_map(|node| &node.operands).map(|operand| operand.node);
        let needed: BTreeSet<NodeId> = operands.chain(core.iter().copied()).collect();
        let cut = |dag: &Dag| -> Dag { needed.iter().filter_map(|&id| dag.get(id).cloned()).collect() };
        let after = Cow::Owned(State { dag: cut(after), ..State::default() });
        let mut excerpt = Subgraph { before: before.map(cut).map(Cow::Owned), after, hvx: None, kept: None };
        excerpt.keep(core);
        excerpt
    }

    /// Hides all but `core` and its leaves.
    pub fn keep(&mut self, core: &BTreeSet<NodeId>) {
        let mut kept = core.clone();
        for dag in self.graphs() {
            let operands = core.iter().filter_map(|&id| dag.get(id)).flat_map(|node| &node.operands);
            let operands = operands.filter_map(|operand| dag.get(operand.node));
            kept.extend(operands.filter(|node| node.operands.is_empty()).map(|leaf| leaf.id));
        }
        self.kept = Some(kept);
    }

    pub fn graphs(&self) -> impl Iterator<Item = &Dag> {
        self.before.as_deref().into_iter().chain([&self.after.dag])
    }

    pub fn kept(&self) -> Option<&BTreeSet<NodeId>> {
        self.kept.as_ref()
    }

    pub fn shows(&self, id: NodeId) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept.contains(&id))
    }
}
