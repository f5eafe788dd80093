//! Comparisons and selects. With no type legalization, a truth value is always one bit.

use super::Site;
use crate::graph::Value;
use crate::record::builtin::integer::holds;
use crate::record::builtin::op::Op;

/// `setcc c1, c2` and `setcc x, x` → true or false
pub fn compute_comparison(site: &mut Site) -> Option<Value> {
    match site.graph.comparison(site.node)? {
        (left, right, code) if left == right => Some(site.graph.constant(site.ty, holds(code, 0, 0, 1).into())),
        (left, right, code) => site.graph.computed_setcc(site.ty, left, right, code),
    }
}

/// `setcc c, x, <` → `setcc x, c, >`
pub fn compare_constant_right(site: &mut Site) -> Option<Value> {
    let (left, right, code) = site.graph.comparison(site.node)?;
    site.graph.is_constant(left).then(|| site.graph.setcc(site.ty, right, left, code.swapped()))
}

/// `xor (setcc x, y, <), true` → `setcc x, y, >=`
pub fn invert_comparison(site: &mut Site) -> Option<Value> {
    let truth = negated(site, site.node).filter(|&truth| site.graph.has_one_use(truth))?;
    let (left, right, code) = site.graph.comparison(truth)?;
    Some(site.graph.setcc(site.ty, left, right, code.inverted()))
}

/// `select true, x, y` and `select c, x, x` → `x`
pub fn make_plain_choice(site: &mut Site) -> Option<Value> {
    let [condition, one, other] = choice(site)?;
    site.graph.plain_choice(condition, one, other)
}

/// `select (xor c, true), x, y` → `select c, y, x`
pub fn swap_negated_choice(site: &mut Site) -> Option<Value> {
    let [condition, one, other] = choice(site)?;
    let truth = negated(site, condition)?;
    Some(site.graph.select(truth, other, one))
}

fn choice(site: &Site) -> Option<[Value; 3]> {
    site.graph.operands(site.node, site.op).filter(|_| matches!(site.op, Op::Select | Op::VSelect))
}

fn negated(site: &Site, value: Value) -> Option<Value> {
    site.graph.with_constant(value, Op::Xor).filter(|&(_, number)| number == 1).map(|(truth, _)| truth)
}
