//! What becomes of each user of a value that has been widened.

use super::function::Id;
use super::recorder::Outcome;
use super::scev::{Interval, Relation, Scev};
use super::widen::{WideValue, Widening, extension_opcode};
use crate::ir::Type;

/// A user, and what is known there of the narrow value that it uses.
struct Use {
    user: Id,
    narrow: Id,
    wide: WideValue,
    /// Then the wide value is both its sign and its zero extension.
    is_non_negative: bool,
}

impl Use {
    fn is_extension_for(&self, signed: bool) -> bool {
        self.wide.signed == signed || self.is_non_negative
    }
}

impl Widening {
    /// Rewrites one user. Nothing when all are done.
    pub fn next_user(&mut self, scev: &mut Scev) -> Option<(Id, Outcome)> {
        let (user, narrow) = std::iter::from_fn(|| self.users.pop()).find(|(user, narrow)| {
            scev.function[*narrow].users.contains(user) && !self.wide_values.contains_key(user)
        })?;
        let is_non_negative = scev.range_at(narrow, user).is_some_and(|range| range.is_non_negative());
        let at = Use { user, narrow, wide: self.wide_values[&narrow], is_non_negative };
        let is_inside = scev.loops.all[self.loop_id].holds(&scev.function[user]);
        let outcome = match scev.function[user].opcode.as_str() {
            "sext" | "zext" | "trunc" => self.cast(scev, &at),
            "icmp" if is_inside => self.comparison(scev, &at),
            "add" | "sub" | "mul" | "shl" | "and" | "or" | "xor" if is_inside => self.arithmetic(scev, &at),
            _ => None,
        };
        let outcome = outcome.unwrap_or_else(|| {
            let truncated = self.truncated(scev, narrow);
            scev.function.replace_operand(user, narrow, truncated);
            Outcome::changed("truncate", None, format!("It needs {} narrow.", scev.function[narrow].name))
        });
        Some((user, outcome))
    }

    /// `ext i` → `wide`, or a cast of `wide`
    fn cast(&mut self, scev: &mut Scev, at: &Use) -> Option<Outcome> {
        let cast = &scev.function[at.user];
        let (bits, is_extension) = (cast.bits()?, cast.is_extension());
        if is_extension && !at.is_extension_for(cast.opcode == "sext") && !cast.flags.has("nneg") {
            return None;
        }
        let new = match bits.cmp(&self.bits) {
            std::cmp::Ordering::Equal => at.wide.id,
            std::cmp::Ordering::Less => scev.function.cast(at.user, "trunc", at.wide.id, bits),
            std::cmp::Ordering::Greater => {
                scev.function.cast(at.user, extension_opcode(at.wide.signed), at.wide.id, bits)
            }
        };
        scev.function.replace(at.user, new);
        let rule = if is_extension { "remove-extension" } else { "truncate" };
        Some(Outcome::changed(rule, Some(new), format!("{} has the same bits.", scev.function[new].name)))
    }

    /// `icmp i, n` → `icmp wide, ext n`. Sign extension keeps both orders, and zero extension only the unsigned one.
    fn comparison(&mut self, scev: &mut Scev, at: &Use) -> Option<Outcome> {
        let relation = scev.comparison(at.user)?.relation;
        let signed = at.wide.signed || matches!(relation, Relation::Less { signed: true, .. });
        if !at.is_extension_for(signed) {
            return None;
        }
        let (old, operands) = (scev.function[at.user].clone(), self.operands(scev, at, signed));
        let pattern = format!("icmp {} i{} {{}}, {{}}", old.flags.keys().last()?, self.bits);
        let name = scev.function.fresh_name(&old.name, ".wide");
        let new = scev.function.insert(at.user, name, old.ty, &pattern, &operands);
        scev.function.replace(at.user, new);
        Some(Outcome::changed("widen-comparison", Some(new), "Extending both sides keeps the answer."))
    }

    /// `op i, x` gets the wide value `op wide, ext x`
    fn arithmetic(&mut self, scev: &mut Scev, at: &Use) -> Option<Outcome> {
        let old = scev.function[at.user].clone();
        let extension = old.users.iter().map(|&it| &scev.function[it]).find(|it| it.is_extension());
        let wanted = extension.map(|it| it.opcode == "sext");
        if wanted.is_none() && !scev.is_recurrence_of(at.user, self.loop_id) {
            return None;
        }
        let first = wanted.unwrap_or(at.wide.signed);
        let mut ways = [(first, first), (first, !first), (!first, !first), (!first, first)].into_iter();
        let (signed, other, flag) = ways.find_map(|(signed, other)| {
            let may_query = wanted == Some(signed);
            Some((
                signed,
                other,
                at.is_extension_for(signed).then(|| self.extension_commutes(scev, at, signed, other, may_query))??,
            ))
        })?;
        let operands = self.operands(scev, at, other);
        let [left, right] = [scev.evolution(operands[0])?, scev.evolution(operands[1])?];
        let wide = if at.user == self.next.0 && left.apply(&old.opcode, &right) == scev.evolution(self.next.1) {
            self.next.1
        } else {
            let name = scev.function.fresh_name(&old.name, ".wide");
            let pattern = format!("{}{flag} i{} {{}}, {{}}", old.opcode, self.bits);
            scev.function.insert(at.user, name, Type::Int(self.bits), &pattern, &operands)
        };
        self.record_wide_value(scev, at.user, WideValue { id: wide, signed });
        let note =
            format!("{} is its {}, so its users are queued.", scev.function[wide].name, extension_opcode(signed));
        Some(Outcome::changed("widen-arithmetic", Some(wide), note))
    }

    /// Whether extending the result is the same as extending the operands, and if so the wide instruction's flag.
    /// `other` is how the other operand is extended. Asking SCEV for an extension fixes its answer, hence `may_query`.
    fn extension_commutes(
        &self,
        scev: &mut Scev,
        at: &Use,
        signed: bool,
        other: bool,
        may_query: bool,
    ) -> Option<&'static str> {
        let old = scev.function[at.user].clone();
        let (bits, opcode) = (old.bits()?, old.opcode.as_str());
        let sides = [old.operands[0], old.operands[1]].map(|id| (id, if id == at.narrow { signed } else { other }));
        if matches!(opcode, "and" | "or" | "xor") {
            return (signed == other).then_some("");
        }
        let [left, right] = sides.map(|(id, signed)| Some(scev.range_at(id, at.user)?.view(signed)));
        let (left, right) = (left?, right?);
        let result = match opcode {
            "add" => left.plus(right),
            "sub" => left.plus(right.times(Interval::point(-1))),
            "mul" => left.times(right),
            _ if right.0 >= 0 && right.1 < bits.into() => left.times(Interval(1 << right.0, 1 << right.1)),
            _ => return None,
        };
        if result.fits(bits, signed) || signed == other && old.has_no_wrap(signed) {
            return Some(" nsw");
        }
        let mut extend = |(id, signed): (Id, bool)| scev.evolution(id).map(|it| scev.extend(&it, signed, self.bits));
        (may_query && extend(sides[0])?.apply(opcode, &extend(sides[1])?)? == extend((at.user, signed))?).then_some("")
    }

    fn operands(&mut self, scev: &mut Scev, at: &Use, signed: bool) -> Vec<Id> {
        let narrow = scev.function[at.user].operands.clone().into_iter();
        narrow.map(|id| if id == at.narrow { at.wide.id } else { self.extended(scev, id, signed, at.user) }).collect()
    }
}
