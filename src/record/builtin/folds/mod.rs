//! The folds. Each is a function that returns what should replace the popped node, and has one row in [`FOLDS`].

mod arithmetic;
mod arm;
mod casts;
mod commute;
mod context;
mod selects;
mod shifts;
mod vectors;

pub use context::{FoldContext, Level};

use crate::graph::{Opcode, Value};

pub struct Rewrite {
    pub rule: &'static str,
    pub value: Value,
    /// The uses are replaced, but nothing is pushed onto the worklist.
    pub is_silent: bool,
}

type Fold = fn(&mut FoldContext) -> Option<Value>;

macro_rules! folds {
    ($($module:ident :: $name:ident),* $(,)?) => { &[$((stringify!($name), $module::$name)),*] };
}

/// The first that applies wins. As in LLVM, the target's come after the generic ones.
const FOLDS: &[(&str, Fold)] = folds![
    arithmetic::compute_constants,
    arithmetic::move_constant_right,
    arithmetic::drop_neutral_operand,
    arithmetic::absorb_into_constant,
    arithmetic::fold_equal_operands,
    arithmetic::cancel_inverse,
    arithmetic::subtract_constant_by_adding,
    arithmetic::multiply_by_shifting,
    arithmetic::multiply_by_negating,
    arithmetic::divide_by_shifting,
    arithmetic::remainder_by_masking,
    arithmetic::merge_constants,
    arithmetic::hoist_constant,
    shifts::overshift_is_poison,
    shifts::merge_shifts,
    shifts::mask_opposite_shifts,
    shifts::extend_in_register,
    shifts::merge_shift_and_multiply,
    shifts::drop_redundant_mask,
    commute::shift_through_add_or,
    commute::shift_through_logic,
    casts::compute_cast,
    casts::merge_casts,
    casts::mask_extended_truncation,
    casts::sign_extend_truncation,
    selects::compute_comparison,
    selects::compare_constant_right,
    selects::invert_comparison,
    selects::make_plain_choice,
    selects::swap_negated_choice,
    vectors::extract_known_lane,
    vectors::canonicalize_shuffle,
    vectors::merge_shuffle_pair,
    arm::pull_shift_outside,
];

pub fn try_all(cx: &mut FoldContext) -> Option<Rewrite> {
    if matches!(cx.op, Opcode::Other | Opcode::Constant | Opcode::CopyFromReg) {
        return None;
    }
    let node = cx.node;
    let (rule, value) = FOLDS.iter().find_map(|&(name, fold)| Some((name, fold(cx).filter(|&new| new != node)?)))?;
    Some(Rewrite { rule, value, is_silent: cx.is_silent })
}

#[cfg(test)]
pub fn names() -> impl Iterator<Item = &'static str> {
    FOLDS.iter().map(|&(name, _)| name)
}
