//! The patterns that folds match nodes with, like LLVM's `SDPatternMatch`.

use super::graph::Graph;
use super::integer::ones;
use crate::graph::{CondCode, Opcode, Value};

impl Graph {
    /// The operands of a node with this opcode.
    pub fn operands<const N: usize>(&self, value: Value, op: Opcode) -> Option<[Value; N]> {
        (self.op(value) == op).then(|| self.node(value.node).operands.as_slice().try_into().ok()).flatten()
    }

    /// `op x, c`, as `x` and `c`.
    pub fn with_constant(&self, value: Value, op: Opcode) -> Option<(Value, u128)> {
        let [left, right] = self.operands(value, op)?;
        Some((left, self.splat(right)?))
    }

    /// A shift by a constant that is less than the width.
    pub fn shifted(&self, value: Value, op: Opcode) -> Option<(Value, u32)> {
        let (operand, amount) = self.with_constant(value, op).filter(|_| op.is_shift())?;
        (amount < self.type_of(value).scalar_bits().into()).then_some((operand, amount as u32))
    }

    /// Each lane of a constant scalar or vector.
    pub fn constant_lanes(&self, value: Value) -> Option<Vec<u128>> {
        let scalar = |&value: &Value| match self.op(value) {
            Opcode::Constant => Some(self.node(value.node).constant()? & ones(self.type_of(value).bits())),
            _ => None,
        };
        match self.op(value) {
            Opcode::BuildVector => self.node(value.node).operands.iter().map(scalar).collect(),
            _ => Some(vec![scalar(&value)?]),
        }
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.constant_lanes(value).is_some()
    }

    /// A constant, or a vector with the same one in every lane.
    pub fn splat(&self, value: Value) -> Option<u128> {
        let lanes = self.constant_lanes(value)?;
        lanes.iter().all(|&lane| lane == lanes[0]).then(|| lanes[0])
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        self.op(value).is_undef()
    }

    pub fn has_one_use(&self, value: Value) -> bool {
        self.users(value.node).len() == 1
    }

    pub fn comparison(&self, value: Value) -> Option<(Value, Value, CondCode)> {
        let [left, right, code] = self.operands(value, Opcode::Setcc)?;
        Some((left, right, self.node(code.node).condition().filter(CondCode::is_integer)?))
    }

    pub fn shuffle_parts(&self, value: Value) -> Option<(Value, Value, Vec<Option<usize>>)> {
        let [left, right] = self.operands(value, Opcode::VectorShuffle)?;
        Some((left, right, self.node(value.node).mask()?))
    }
}
