//! Extensions, truncations and bitcasts.

use super::Site;
use crate::graph::{Type, Value};
use crate::record::builtin::integer::ones;
use crate::record::builtin::op::Op;

/// `cast c` → a constant
pub fn compute_cast(site: &mut Site) -> Option<Value> {
    let source = source(site)?;
    site.graph.computed_cast(site.op, site.ty, source)
}

/// `zext (zext x)` → `zext x`; `trunc (ext x)` → `x` at the new width; and the like
pub fn merge_casts(site: &mut Site) -> Option<Value> {
    let source = source(site)?;
    site.graph.merged_casts(site.op, site.ty, source)
}

/// `zext (trunc x)` → `and x, mask`
pub fn mask_extended_truncation(site: &mut Site) -> Option<Value> {
    let (value, kept_bits) = extended_truncation(site, Op::ZeroExtend)?;
    Some(site.with_number(Op::And, value, ones(kept_bits)))
}

/// `sext (trunc x)` → `sign_extend_inreg x`
pub fn sign_extend_truncation(site: &mut Site) -> Option<Value> {
    let (value, kept_bits) = extended_truncation(site, Op::SignExtend)?;
    Some(sign_extend_in_register(site, value, kept_bits))
}

pub fn sign_extend_in_register(site: &mut Site, value: Value, kept_bits: u32) -> Value {
    let kept = site.graph.leaf("ValueType", Type::CHAIN, &format!(":{}", site.ty.with_element(Type::int(kept_bits))));
    site.graph.make("sign_extend_inreg", &[site.ty], &[value, kept])
}

fn source(site: &Site) -> Option<Value> {
    site.graph.operands(site.node, site.op).filter(|_| site.op.is_cast()).map(|[source]| source)
}

/// `x` at the result's width, and how many of its bits the truncation keeps.
fn extended_truncation(site: &mut Site, extension: Op) -> Option<(Value, u32)> {
    let [narrow] = site.graph.operands(site.node, extension)?;
    let [value] = site.graph.operands(narrow, Op::Truncate)?;
    Some((site.graph.resize(Op::AnyExtend, site.ty, value), site.graph.type_of(narrow).scalar_bits()))
}
