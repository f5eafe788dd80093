//! The rewrites of one user of an induction variable.

use super::function::Id;
use super::recorder::Outcome;
use super::scev::{Predicate, Relation, Scev};
use crate::ir::Type;

/// `operand` is the induction variable, or a recurrence made from it.
pub fn user(scev: &mut Scev, user: Id, operand: Id) -> Option<Outcome> {
    let (rule, replacement, note) = match scev.function[user].opcode.as_str() {
        "icmp" => comparison(scev, user),
        "urem" | "srem" => remainder(scev, user, operand),
        "sdiv" => unsigned_form(scev, user, "udiv"),
        "add" | "sub" | "mul" | "shl" | "or" | "phi" => identity(scev, user, operand),
        _ => None,
    }?;
    scev.function.replace(user, replacement);
    Some(Outcome::changed(rule, Some(replacement), note))
}

/// The rule, what replaces the user, and why.
type Simplification = Option<(&'static str, Id, String)>;

/// `icmp a, b` → `true` or `false`
fn comparison(scev: &mut Scev, user: Id) -> Simplification {
    let (goal, place) = (scev.comparison(user)?, scev.place_of(user));
    let answer = [(true, goal.clone()), (false, goal.clone().negated())]
        .into_iter()
        .find_map(|(answer, goal)| scev.proves(&goal, place).then_some(answer))?;
    let note = format!(
        "Comparing {} with {} always gives {answer} here.",
        scev.describe(&goal.left),
        scev.describe(&goal.right)
    );
    Some(("eliminate-comparison", scev.function.constant(1, answer.into()), note))
}

/// `rem i, n` → `i` if 0 ≤ i < n, and `select (i == n), 0, i` if 0 ≤ i ≤ n
fn remainder(scev: &mut Scev, user: Id, operand: Id) -> Simplification {
    let value = scev.function[user].clone();
    let (dividend, divisor, signed) = (value.operands[0], value.operands[1], value.opcode == "srem");
    if signed && !scev.range_at(dividend, user)?.is_non_negative() {
        return None;
    }
    let (left, right, place) = (scev.evolution(dividend)?, scev.evolution(divisor)?, scev.place_of(user));
    let mut is_less = |strict| {
        let relation = Relation::Less { signed, strict };
        dividend == operand && scev.proves(&Predicate { left: left.clone(), relation, right: right.clone() }, place)
    };
    if is_less(true) {
        return Some(("eliminate-remainder", dividend, "The dividend is always less than the divisor.".into()));
    }
    if !is_less(false) {
        return if signed { unsigned_form(scev, user, "urem") } else { None };
    }
    let (function, ty) = (&mut scev.function, &value.ty);
    let [test, choice] = [".full", ".rest"].map(|suffix| function.fresh_name(&value.name, suffix));
    let test = function.insert(user, test, Type::Int(1), &format!("icmp eq {ty} {{}}, {{}}"), &[dividend, divisor]);
    let (pattern, zero) = (format!("select i1 {{}}, {ty} {{}}, {ty} {{}}"), function.constant(left.bits, 0));
    let choice = function.insert(user, choice, ty.clone(), &pattern, &[test, zero, dividend]);
    Some(("eliminate-remainder", choice, "The dividend is never more than the divisor.".into()))
}

/// `srem a, b` → `urem a, b` and `sdiv a, b` → `udiv a, b`, if neither is negative
fn unsigned_form(scev: &mut Scev, user: Id, opcode: &str) -> Simplification {
    let value = scev.function[user].clone();
    if !value.operands.iter().all(|&it| scev.range_at(it, user).is_some_and(|range| range.is_non_negative())) {
        return None;
    }
    let name = scev.function.fresh_name(&value.name, &format!(".{opcode}"));
    let pattern = format!("{opcode} {} {{}}, {{}}", value.ty);
    let replacement = scev.function.insert(user, name, value.ty, &pattern, &value.operands);
    Some(("make-unsigned", replacement, "Neither operand is ever negative.".into()))
}

/// A user with its operand's evolution → the operand
fn identity(scev: &mut Scev, user: Id, operand: Id) -> Simplification {
    let value = &scev.function[user];
    // Otherwise the operand might not dominate the user, or be poison where the user is not.
    let depends = match value.is_phi() {
        true => value.incoming().all(|(it, _)| it == operand),
        false => value.operands.contains(&operand),
    };
    let evolution = scev.evolution(user)?;
    (depends && scev.evolution(operand)? == evolution).then(|| {
        let note = format!("Like {}, it evolves as {}.", scev.function[operand].name, scev.describe(&evolution));
        ("eliminate-identity", operand, note)
    })
}
