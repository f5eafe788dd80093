//! The order of side effects. Loads and copies to registers wait, unordered, until something must come after them.

use super::Builder;
use crate::graph::{NodeId, Opcode, Type, Value};

pub const ENTRY: Value = Value { node: NodeId(0), result: 0 };

impl Builder<'_, '_> {
    /// The chain for what must follow every load so far.
    pub(super) fn memory_root(&mut self) -> Value {
        let pending = std::mem::take(&mut self.pending_loads);
        self.join(pending)
    }

    /// The chain for what leaves the block.
    pub(super) fn control_root(&mut self) -> Value {
        let pending = std::mem::take(&mut self.pending_exports);
        self.join(pending)
    }

    fn join(&mut self, mut chains: Vec<Value>) -> Value {
        let root = self.graph.root();
        let follows_root = |chain: &Value| self.graph.node(chain.node).operands.first() == Some(&root);
        if chains.is_empty() || root != ENTRY && !chains.iter().any(follows_root) {
            chains.push(root);
        }
        let joined = self.token_factor(&chains);
        self.graph.set_root(joined);
        joined
    }

    pub(super) fn token_factor(&mut self, chains: &[Value]) -> Value {
        match *chains {
            [only] => only,
            [one, other] if one == other => one,
            _ => self.graph.make(Opcode::TokenFactor, &[Type::CHAIN], chains),
        }
    }
}
