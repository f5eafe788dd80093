//! Whether an operation's types fit together, so that no reader of the model needs to ask.

use crate::ir::{Operation, Type};

/// Operations on types that are not modeled pass, and so do those on scalable vectors.
pub fn is_well_typed(op: &Operation) -> bool {
    let types: Vec<&Type> = op.operands.iter().map(|operand| &operand.ty).collect();
    if types.iter().chain([&&op.result]).any(|ty| matches!(ty, Type::Other(_) | Type::Scalable(..))) {
        return true;
    }
    let is_int = |ty: &Type| matches!(ty.scalar(), Type::Int(_));
    let is_float = |ty: &Type| matches!(ty.scalar(), Type::Float(_));
    let is_pointer = |ty: &Type| matches!(ty.scalar(), Type::Pointer(_));
    let is_index = |ty: &Type| matches!(ty, Type::Int(_));
    let widens = |from: &Type, to: &Type| matches!((from.scalar(), to.scalar()), (Type::Int(a), Type::Int(b)) if a < b);
    let result = &op.result;
    match (&*op.opcode, &types[..]) {
        ("add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem", [a, b]) => is_int(a) && a == b,
        ("and" | "or" | "xor" | "shl" | "lshr" | "ashr", [a, b]) => is_int(a) && a == b,
        ("fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fcmp", [a, b]) => is_float(a) && a == b,
        ("icmp", [a, b]) => (is_int(a) || is_pointer(a)) && a == b,
        ("zext" | "sext", [from]) => widens(from, result) && from.lanes() == result.lanes(),
        ("trunc", [from]) => widens(result, from) && from.lanes() == result.lanes(),
        ("ptrtoint" | "ptrtoaddr", [from]) => is_pointer(from) && is_int(result) && from.lanes() == result.lanes(),
        ("inttoptr", [from]) => is_int(from) && is_pointer(result) && from.lanes() == result.lanes(),
        ("select", [condition, a, b]) => a == b && [&Type::Int(1), &a.with_scalar(Type::Int(1))].contains(condition),
        ("extractelement", [vector, index]) => vector.lanes().is_some() && is_index(index),
        ("insertelement", [vector, lane, index]) => {
            vector.lanes().is_some() && vector.scalar() == *lane && is_index(index)
        }
        ("shufflevector", [a, b, mask]) => a == b && a.lanes().is_some() && mask.lanes().is_some() && is_int(mask),
        ("load", [address]) | ("store", [_, address]) => matches!(address, Type::Pointer(_)),
        ("getelementptr", [base, indices @ ..]) => is_pointer(base) && indices.iter().all(|index| is_int(index)),
        ("br", [_, ..]) => matches!(types[..], [Type::Label] | [Type::Int(1), Type::Label, Type::Label]),
        ("switch", [value, ..]) => is_index(value) && types.chunks(2).all(|case| case == [*value, &Type::Label]),
        _ => true,
    }
}
