//! Which nodes the folds may look into. A `.dag` file can hold anything, and this check spares each fold its own.

use super::integer::MAX_BITS;
use crate::graph::{Node, NodeClass, Opcode, Type, Value};

/// The node's opcode if the engine knows it and the node is well typed, and otherwise `Other`.
pub fn checked_opcode(node: &Node, type_of: impl Fn(Value) -> Option<Type>) -> Opcode {
    let operands: Option<Vec<Type>> =
        node.operands.iter().map(|&value| type_of(value).filter(Type::is_fixed)).collect();
    let types = node.value_type(0).filter(Type::is_fixed).zip(operands);
    let has_its_results = node.op() == Opcode::CopyFromReg || node.value_types().len() == 1;
    let fits = types.is_some_and(|(ty, operands)| is_well_typed(node, ty, &operands));
    if node.class == NodeClass::Generic && has_its_results && fits { node.op() } else { Opcode::Other }
}

fn is_well_typed(node: &Node, ty: Type, operands: &[Type]) -> bool {
    let is_number = |ty: Type| ty.is_integer() && ty.scalar_bits() <= MAX_BITS;
    let has_same_lanes = |other: Type| is_number(ty) && is_number(other) && other.with_element(ty) == ty;
    let is_index = |index: Type| is_number(index) && !index.is_vector();
    let op = node.op();
    match (op, operands) {
        (Opcode::Constant, []) => is_index(ty) && node.constant().is_some(),
        (Opcode::Undef | Opcode::Poison, []) | (Opcode::CopyFromReg, _) => true,
        (_, &[value, amount]) if op.is_shift() => value == ty && has_same_lanes(amount),
        (_, &[left, right]) if op.is_integer_binary() => is_number(ty) && left == ty && right == ty,
        (_, &[from]) if op.is_extension() => has_same_lanes(from) && from.bits() < ty.bits(),
        (Opcode::Truncate, &[from]) => has_same_lanes(from) && from.bits() > ty.bits(),
        (Opcode::Bitcast, &[from]) => from.bits() == ty.bits(),
        (Opcode::Setcc, &[left, right, Type::CHAIN]) => ty.scalar_bits() == 1 && has_same_lanes(left) && left == right,
        (Opcode::Select, &[condition, one, other]) => condition == Type::int(1) && one == ty && other == ty,
        (Opcode::Vselect, &[condition, one, other]) => {
            condition == ty.with_element(Type::int(1)) && [one, other] == [ty; 2]
        }
        (Opcode::BuildVector, lanes) => {
            ty.is_vector() && lanes.len() == ty.lanes() as usize && lanes.iter().all(|&lane| lane == ty.element())
        }
        (Opcode::VectorShuffle, &[left, right]) => {
            let lanes = ty.lanes() as usize;
            let fits =
                |mask: Vec<Option<usize>>| mask.len() == lanes && mask.iter().all(|&lane| lane < Some(2 * lanes));
            ty.is_vector() && [left, right] == [ty; 2] && node.mask().is_some_and(fits)
        }
        (Opcode::InsertVectorElt, &[vector, lane, index]) => vector == ty && lane == ty.element() && is_index(index),
        (Opcode::ExtractVectorElt, &[vector, index]) => vector.is_vector() && vector.element() == ty && is_index(index),
        _ => false,
    }
}
