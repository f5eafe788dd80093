//! Extensions, truncations and bitcasts.

use super::FoldContext;
use crate::graph::{Opcode, Type, Value};
use crate::record::builtin::integer::ones;

/// `cast c` → a constant
pub fn compute_cast(cx: &mut FoldContext) -> Option<Value> {
    let source = source(cx)?;
    cx.graph.constant_fold_cast(cx.op, cx.ty, source)
}

/// `zext (zext x)` → `zext x`; `trunc (ext x)` → `x` at the new width; and the like
pub fn merge_casts(cx: &mut FoldContext) -> Option<Value> {
    let source = source(cx)?;
    cx.graph.merged_casts(cx.op, cx.ty, source)
}

/// `zext (trunc x)` → `and x, mask`
pub fn mask_extended_truncation(cx: &mut FoldContext) -> Option<Value> {
    let (value, kept_bits) = extended_truncation(cx, Opcode::ZeroExtend)?;
    Some(cx.binary_with_constant(Opcode::And, value, ones(kept_bits)))
}

/// `sext (trunc x)` → `sign_extend_inreg x`
pub fn sign_extend_truncation(cx: &mut FoldContext) -> Option<Value> {
    let (value, kept_bits) = extended_truncation(cx, Opcode::SignExtend)?;
    Some(sign_extend_in_register(cx, value, kept_bits))
}

pub fn sign_extend_in_register(cx: &mut FoldContext, value: Value, kept_bits: u32) -> Value {
    let kept = cx.graph.value_type(cx.ty.with_element(Type::int(kept_bits)));
    cx.graph.make(Opcode::SignExtendInreg, &[cx.ty], &[value, kept])
}

fn source(cx: &FoldContext) -> Option<Value> {
    cx.graph.operands(cx.node, cx.op).filter(|_| cx.op.is_bitwise_cast()).map(|[source]| source)
}

/// `x` at the result's width, and how many of its bits the truncation keeps.
fn extended_truncation(cx: &mut FoldContext, extension: Opcode) -> Option<(Value, u32)> {
    let [narrow] = cx.graph.operands(cx.node, extension)?;
    let [value] = cx.graph.operands(narrow, Opcode::Truncate)?;
    Some((cx.graph.resize(Opcode::AnyExtend, cx.ty, value), cx.graph.type_of(narrow).scalar_bits()))
}
