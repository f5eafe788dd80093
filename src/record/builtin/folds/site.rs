//! What a fold works with: the popped node, its graph, and the target to ask.

use smol_str::SmolStr;

use crate::graph::{NodeId, Type, Value, syntax};
use crate::record::builtin::graph::Graph;
use crate::record::builtin::hooks;
use crate::record::builtin::op::{Flags, Op};
use crate::record::builtin::target::Target;
use crate::trace::{Effects, HookQuery, WhatIf};

/// LLVM has two more levels between these, and runs them only after a legalizer has changed something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    BeforeLegalizeTypes,
    AfterLegalizeDAG,
}

pub struct Site<'a> {
    pub graph: &'a mut Graph,
    pub node: Value,
    pub op: Op,
    pub ty: Type,
    pub bits: u32,
    pub level: Level,
    pub target: &'a Target,
    pub what_if: &'a WhatIf,
    /// Nodes that the fold pushes onto the worklist itself.
    pub queued: Vec<NodeId>,
    pub is_silent: bool,
    /// The questions put to the target, and any refusal.
    pub told: Effects,
}

impl<'a> Site<'a> {
    pub fn new(graph: &'a mut Graph, node: Value, level: Level, target: &'a Target, what_if: &'a WhatIf) -> Self {
        let (op, ty, (queued, is_silent, told)) = (graph.op(node), graph.type_of(node), Default::default());
        Site { graph, node, op, ty, bits: ty.scalar_bits(), level, target, what_if, queued, is_silent, told }
    }

    /// The operands, if the node is a binary operation.
    pub fn pair(&self) -> Option<[Value; 2]> {
        self.graph.operands(self.node, self.op).filter(|_| self.op.is_binary())
    }

    /// With no flags, since those of the old nodes need not hold for the new.
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.graph.binary(op, left, right, Flags::NONE)
    }

    pub fn with_number(&mut self, op: Op, left: Value, number: u128) -> Value {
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
        self.ask(hooks::COMMUTE_WITH_SHIFT, format!("{}, {:?}", self.node, self.level), answer)
    }

    pub fn is_legal_mask(&mut self, mask: &[Option<usize>]) -> bool {
        let answer = hooks::is_legal_mask(mask, self.ty, self.target);
        self.ask(hooks::SHUFFLE_MASK_LEGAL, format!("{}, {}", syntax::mask(mask), self.ty), answer)
    }

    fn ask(&mut self, hook: &'static str, arguments: String, answer: bool) -> bool {
        let forced = self.what_if.overrides.get(hook).copied();
        self.told.isel_mut().hooks.push(HookQuery {
            hook: SmolStr::new_static(hook),
            arguments: arguments.into(),
            answer,
            forced,
        });
        forced.unwrap_or(answer)
    }

    /// Says why a fold whose pattern matched does not apply.
    pub fn refuse(&mut self, rule: &str, reason: &str) -> Option<Value> {
        self.told.isel_mut().fold_refused = true;
        self.told.note = Some(format!("{rule} was refused: {reason}."));
        None
    }
}
