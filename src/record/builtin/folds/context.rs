//! What a fold works with: the popped node, its graph, and the target.

use crate::graph::{Flags, NodeId, Opcode, Type, Value, syntax};
use crate::record::builtin::graph::Graph;
use crate::record::builtin::hooks;
use crate::record::builtin::target::Target;
use crate::trace::{Effects, HookQuery, WhatIf};

/// LLVM has two more levels between these, and runs them only after a legalizer has changed something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    BeforeLegalizeTypes,
    AfterLegalizeDAG,
}

pub struct FoldContext<'a> {
    pub graph: &'a mut Graph,
    pub node: Value,
    pub op: Opcode,
    pub ty: Type,
    pub bits: u32,
    pub level: Level,
    pub target: &'a Target,
    pub what_if: &'a WhatIf,
    /// Nodes that the fold pushes onto the worklist itself.
    pub queued: Vec<NodeId>,
    /// Whether the fold replaces the uses without pushing anything.
    pub is_silent: bool,
    /// What the step records beside the changes to the graph: hook queries, and any refusal.
    pub effects: Effects,
}

impl<'a> FoldContext<'a> {
    pub fn new(graph: &'a mut Graph, node: Value, level: Level, target: &'a Target, what_if: &'a WhatIf) -> Self {
        let (op, ty, (queued, is_silent, effects)) = (graph.op(node), graph.type_of(node), Default::default());
        FoldContext { graph, node, op, ty, bits: ty.scalar_bits(), level, target, what_if, queued, is_silent, effects }
    }

    /// The operands, if the node is a binary operation.
    pub fn binary_operands(&self) -> Option<[Value; 2]> {
        self.graph.operands(self.node, self.op).filter(|_| self.op.is_integer_binary())
    }

    /// With no flags, since those of the old nodes need not hold for the new.
    pub fn binary(&mut self, op: Opcode, left: Value, right: Value) -> Value {
        self.graph.binary(op, left, right, Flags::default())
    }

    pub fn binary_with_constant(&mut self, op: Opcode, left: Value, number: u128) -> Value {
        let ty = if op.is_shift() { self.target.shift_amount(self.ty) } else { self.ty };
        let right = self.graph.constant(ty, number);
        self.binary(op, left, right)
    }

    pub fn queue(&mut self, value: Value) -> Value {
        self.queued.push(value.node);
        value
    }

    /// Asks about the popped node, which is a shift.
    pub fn may_commute_with_shift(&mut self) -> bool {
        let is_early = self.level == Level::BeforeLegalizeTypes;
        let answer = hooks::commutes_with_shift(self.graph, self.node, is_early, self.target, self.what_if);
        self.query_hook(hooks::COMMUTE_WITH_SHIFT, format!("{}, {:?}", self.node, self.level), answer)
    }

    pub fn is_legal_mask(&mut self, mask: &[Option<usize>]) -> bool {
        let answer = hooks::is_legal_mask(mask, self.ty, self.target);
        self.query_hook(hooks::SHUFFLE_MASK_LEGAL, format!("{}, {}", syntax::mask(mask), self.ty), answer)
    }

    fn query_hook(&mut self, hook: &str, arguments: String, answer: bool) -> bool {
        let forced = self.what_if.overrides.get(hook).copied();
        let query = HookQuery { hook: hook.into(), arguments: arguments.into(), answer, forced };
        self.effects.isel_mut().hooks.push(query);
        forced.unwrap_or(answer)
    }

    /// Says why a fold whose pattern matched does not apply.
    pub fn refuse(&mut self, rule: &str, reason: &str) -> Option<Value> {
        self.effects.isel_mut().fold_refused = true;
        self.effects.note = Some(format!("{rule} was refused: {reason}."));
        None
    }
}
