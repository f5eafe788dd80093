//! What a node is, read once from its text, and the patterns that folds match with.

use super::graph::Graph;
use super::integer::{MAX_BITS, ones};
use super::op::{Condition, Op};
use crate::graph::{Node, NodeClass, Type, Value};

pub struct Facts {
    op: Op,
    /// Of the first result.
    ty: Type,
    constant: u128,
}

impl Facts {
    pub const OPAQUE: Facts = Facts { op: Op::Other, ty: Type::CHAIN, constant: 0 };

    /// A `.dag` file can hold anything. What is not well typed is opaque, so no fold needs to check.
    pub fn of(node: &Node, type_of: impl Fn(Value) -> Option<Type>) -> Facts {
        let Some(ty) = node.value_type(0).filter(Type::is_fixed) else { return Facts::OPAQUE };
        let operands: Option<Vec<Type>> = node.operands.iter().map(|&operand| type_of(operand)).collect();
        let op = Op::from_name(&node.opcode).filter(|&op| {
            let has_its_results = op == Op::CopyFromReg || !node.types.contains(',');
            let fits = operands.as_ref().is_some_and(|operands| is_well_typed(op, node, ty, operands));
            node.class == NodeClass::Generic && has_its_results && fits
        });
        let constant = if op == Some(Op::Constant) { node.constant().unwrap_or(0) & ones(ty.bits()) } else { 0 };
        Facts { op: op.unwrap_or(Op::Other), ty, constant }
    }
}

fn is_well_typed(op: Op, node: &Node, ty: Type, operands: &[Type]) -> bool {
    let is_number = |ty: Type| ty.is_integer() && ty.scalar_bits() <= MAX_BITS;
    let is_peer = |other: Type| is_number(ty) && is_number(other) && other.with_element(ty) == ty;
    let is_index = |index: Type| is_number(index) && !index.is_vector();
    match (op, operands) {
        (Op::Constant, []) => is_index(ty) && node.constant().is_some(),
        (Op::Undef | Op::Poison, []) | (Op::CopyFromReg, _) => true,
        (_, &[value, amount]) if op.is_shift() => value == ty && is_peer(amount),
        (_, &[left, right]) if op.is_binary() => is_number(ty) && left == ty && right == ty,
        (_, &[from]) if op.is_extension() => is_peer(from) && from.bits() < ty.bits(),
        (Op::Truncate, &[from]) => is_peer(from) && from.bits() > ty.bits(),
        (Op::Bitcast, &[from]) => from.bits() == ty.bits(),
        (Op::SetCc, &[left, right, Type::CHAIN]) => ty.scalar_bits() == 1 && is_peer(left) && left == right,
        (Op::Select, &[condition, one, other]) => condition == Type::int(1) && one == ty && other == ty,
        (Op::VSelect, &[condition, one, other]) => {
            condition == ty.with_element(Type::int(1)) && [one, other] == [ty; 2]
        }
        (Op::BuildVector, lanes) => {
            ty.is_vector() && lanes.len() == ty.lanes() as usize && lanes.iter().all(|&lane| lane == ty.element())
        }
        (Op::Shuffle, &[left, right]) => {
            let lanes = ty.lanes() as usize;
            let fits =
                |mask: Vec<Option<usize>>| mask.len() == lanes && mask.iter().all(|&lane| lane < Some(2 * lanes));
            ty.is_vector() && [left, right] == [ty; 2] && node.mask().is_some_and(fits)
        }
        (Op::InsertElement, &[vector, lane, index]) => vector == ty && lane == ty.element() && is_index(index),
        (Op::ExtractElement, &[vector, index]) => vector.is_vector() && vector.element() == ty && is_index(index),
        _ => false,
    }
}

impl Graph {
    pub fn op(&self, value: Value) -> Op {
        self.facts(value.node).op
    }

    /// A type that the engine does not know reads as a chain.
    pub fn type_of(&self, value: Value) -> Type {
        match value.result {
            0 => self.facts(value.node).ty,
            result => self.node(value.node).value_type(result).filter(Type::is_fixed).unwrap_or(Type::CHAIN),
        }
    }

    /// The operands of a node with this opcode.
    pub fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        (self.op(value) == op).then(|| self.node(value.node).operands.as_slice().try_into().ok()).flatten()
    }

    /// `op x, c`, as `x` and `c`.
    pub fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u128)> {
        let [left, right] = self.operands(value, op)?;
        Some((left, self.splat(right)?))
    }

    /// A shift by a constant that is less than the width.
    pub fn shifted(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let (operand, amount) = self.with_constant(value, op).filter(|_| op.is_shift())?;
        (amount < self.type_of(value).scalar_bits().into()).then_some((operand, amount as u32))
    }

    /// Each lane of a constant scalar or vector.
    pub fn constant_lanes(&self, value: Value) -> Option<Vec<u128>> {
        let scalar = |value: &Value| (self.op(*value) == Op::Constant).then(|| self.facts(value.node).constant);
        match self.op(value) {
            Op::BuildVector => self.node(value.node).operands.iter().map(scalar).collect(),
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
        matches!(self.op(value), Op::Undef | Op::Poison)
    }

    pub fn has_one_use(&self, value: Value) -> bool {
        self.users(value.node).len() == 1
    }

    pub fn comparison(&self, value: Value) -> Option<(Value, Value, Condition)> {
        let [left, right, code] = self.operands(value, Op::SetCc)?;
        Some((left, right, Condition::from_name(&self.node(code.node).opcode)?))
    }

    pub fn shuffle_parts(&self, value: Value) -> Option<(Value, Value, Vec<Option<usize>>)> {
        let [left, right] = self.operands(value, Op::Shuffle)?;
        Some((left, right, self.node(value.node).mask()?))
    }
}
