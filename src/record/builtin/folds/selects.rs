//! Comparisons and selects. With no type legalization, a truth value is always one bit.

use super::FoldContext;
use crate::graph::{Opcode, Value};
use crate::record::builtin::integer::holds;

/// `setcc c1, c2` and `setcc x, x` → true or false
pub fn compute_comparison(cx: &mut FoldContext) -> Option<Value> {
    match cx.graph.comparison(cx.node)? {
        (left, right, code) if left == right => Some(cx.graph.constant(cx.ty, holds(code, 0, 0, 1).into())),
        (left, right, code) => cx.graph.constant_fold_setcc(cx.ty, left, right, code),
    }
}

/// `setcc c, x, <` → `setcc x, c, >`
pub fn compare_constant_right(cx: &mut FoldContext) -> Option<Value> {
    let (left, right, code) = cx.graph.comparison(cx.node)?;
    cx.graph.is_constant(left).then(|| cx.graph.setcc(cx.ty, right, left, code.swapped()))
}

/// `xor (setcc x, y, <), true` → `setcc x, y, >=`
pub fn invert_comparison(cx: &mut FoldContext) -> Option<Value> {
    let truth = negated(cx, cx.node).filter(|&truth| cx.graph.has_one_use(truth))?;
    let (left, right, code) = cx.graph.comparison(truth)?;
    Some(cx.graph.setcc(cx.ty, left, right, code.inverted()))
}

/// `select true, x, y` and `select c, x, x` → `x`
pub fn make_plain_choice(cx: &mut FoldContext) -> Option<Value> {
    let [condition, one, other] = select_operands(cx)?;
    cx.graph.simplify_select(condition, one, other)
}

/// `select (xor c, true), x, y` → `select c, y, x`
pub fn swap_negated_choice(cx: &mut FoldContext) -> Option<Value> {
    let [condition, one, other] = select_operands(cx)?;
    let truth = negated(cx, condition)?;
    Some(cx.graph.select(truth, other, one))
}

fn select_operands(cx: &FoldContext) -> Option<[Value; 3]> {
    cx.graph.operands(cx.node, cx.op).filter(|_| matches!(cx.op, Opcode::Select | Opcode::Vselect))
}

fn negated(cx: &FoldContext, value: Value) -> Option<Value> {
    cx.graph.with_constant(value, Opcode::Xor).filter(|&(_, number)| number == 1).map(|(truth, _)| truth)
}
