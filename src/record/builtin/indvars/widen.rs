//! Widening of one phi. Each narrow value gets a wide one that equals its extension, unless it is poison.

use std::fmt;

use rustc_hash::FxHashMap;

use super::function::Id;
use super::recorder::Outcome;
use super::scev::{Induction, Scev, wrap};
use crate::ir::Type;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extension {
    pub bits: u32,
    pub signed: bool,
}

#[derive(Clone, Copy)]
pub struct WideValue {
    pub id: Id,
    pub signed: bool,
}

pub struct Widening {
    pub loop_id: usize,
    pub bits: u32,
    /// A stack of users, each with the narrow value that it uses.
    pub users: Vec<(Id, Id)>,
    pub wide_values: FxHashMap<Id, WideValue>,
    /// The narrow and the wide value on the backedge.
    pub next: (Id, Id),
    phi: Id,
    /// What has been made already, by narrow value.
    truncations: FxHashMap<Id, Id>,
    hoisted: FxHashMap<(Id, bool), Id>,
}

/// How the wide phi advances.
struct Increment {
    opcode: &'static str,
    amount: Id,
    is_amount_signed: bool,
    reason: String,
}

pub fn extension_opcode(signed: bool) -> &'static str {
    if signed { "sext" } else { "zext" }
}

impl fmt::Display for Extension {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} to i{}", extension_opcode(self.signed), self.bits)
    }
}

impl Widening {
    /// Makes the wide phi and its increment.
    pub fn begin(scev: &mut Scev, phi: Id, mut wanted: Extension) -> (Option<Widening>, Outcome) {
        let Some(induction) = scev.induction(phi).filter(|_| !scev.function[phi].is_removed) else {
            return (None, Outcome::unchanged("It is not widened: it is no affine recurrence."));
        };
        let mut found = increment(scev, phi, &induction, wanted);
        if found.is_none() && scev.range_at(phi, phi).is_some_and(|range| range.is_non_negative()) {
            wanted.signed = !wanted.signed;
            found = increment(scev, phi, &induction, wanted);
        }
        let Some(increment) = found else {
            return (None, Outcome::unchanged("It is not widened: as far as is known, it may wrap."));
        };
        let (Extension { bits, signed }, it) = (wanted, &scev.loops.all[induction.loop_id]);
        let mut widening = Widening {
            loop_id: induction.loop_id,
            bits,
            users: Vec::new(),
            wide_values: FxHashMap::default(),
            next: (induction.next, induction.next),
            phi,
            truncations: FxHashMap::default(),
            hoisted: FxHashMap::default(),
        };
        let start = widening.extended(scev, induction.start, signed, phi);
        let amount = widening.extended(scev, increment.amount, increment.is_amount_signed, phi);
        let function = &mut scev.function;
        let name = function.fresh_name("indvars.iv", "");
        let wide = function.insert(phi, name, Type::Int(bits), &format!("phi i{bits} [ {{}} ]"), &[]);
        // Two narrow numbers, of either sign, need at most two more bits.
        let flag = if function[phi].bits() <= Some(bits - 2) { " nsw" } else { "" };
        let name = function.fresh_name(&function[wide].name, ".next");
        let pattern = format!("{}{flag} i{bits} {{}}, {{}}", increment.opcode);
        let next = function.insert(induction.next, name, Type::Int(bits), &pattern, &[wide, amount]);
        function.set_operands(wide, vec![start, it.preheader, next, it.latch]);
        (widening.phi, widening.next.1) = (wide, next);
        widening.record_wide_value(scev, phi, WideValue { id: wide, signed });
        let note = format!("It is widened, by {wanted}, because {}.", increment.reason);
        (Some(widening), Outcome::changed("widen-phi", Some(wide), note))
    }

    pub fn phi(&self) -> Id {
        self.phi
    }

    pub fn record_wide_value(&mut self, scev: &Scev, narrow: Id, widened: WideValue) {
        self.wide_values.insert(narrow, widened);
        let users = scev.function[narrow].users.iter().rev();
        self.users.extend(users.filter(|user| !self.wide_values.contains_key(user)).map(|&user| (user, narrow)));
    }

    /// The value's extension, for use at `user`.
    pub fn extended(&mut self, scev: &mut Scev, value: Id, signed: bool, user: Id) -> Id {
        let (loops, opcode) = (scev.loops, extension_opcode(signed));
        if let (Some(number), Some(bits)) = (scev.function[value].constant, scev.function[value].bits()) {
            return scev.function.constant(self.bits, wrap(number, bits, signed));
        }
        match self.wide_values.get(&value) {
            Some(widened) if widened.signed == signed => widened.id,
            Some(_) => {
                let narrow = self.truncated(scev, value);
                scev.function.cast(user, opcode, narrow, self.bits)
            }
            None if loops.precedes(&scev.function[value], self.loop_id) => {
                let end = scev.function.terminator(loops.all[self.loop_id].preheader);
                *self
                    .hoisted
                    .entry((value, signed))
                    .or_insert_with(|| scev.function.cast(end, opcode, value, self.bits))
            }
            None => scev.function.cast(user, opcode, value, self.bits),
        }
    }

    /// The narrow value, made again from its wide value.
    pub fn truncated(&mut self, scev: &mut Scev, narrow: Id) -> Id {
        let (wide, function) = (self.wide_values[&narrow].id, &mut scev.function);
        let bits = function[narrow].bits().expect("only integers are widened");
        *self.truncations.entry(narrow).or_insert_with(|| function.cast(function.after(wide), "trunc", wide, bits))
    }
}

fn increment(scev: &mut Scev, phi: Id, induction: &Induction, wanted: Extension) -> Option<Increment> {
    let narrow = scev.evolution(phi)?;
    let wide = scev.extend(&narrow, wanted.signed, wanted.bits);
    let next = scev.function[induction.next].clone();
    let opcode = if next.opcode == "add" { "add" } else { "sub" };
    if scev.loop_of(&wide) == Some(induction.loop_id) {
        let constant = induction.step.constant().map(|step| scev.function.constant(narrow.bits, step));
        if let Some(amount) = constant.or(induction.stride.filter(|_| opcode == "add")) {
            let reason = format!("its extension is the recurrence {}", scev.describe(&wide));
            return Some(Increment { opcode: "add", amount, is_amount_signed: true, reason });
        }
    }
    // This holds of this phi alone: where the two differ, the narrow one is poison, which any value may replace.
    let amount = induction.stride.filter(|_| next.has_no_wrap(wanted.signed))?;
    let reason = format!("{} makes it poison if it wraps", next.name);
    Some(Increment { opcode, amount, is_amount_signed: wanted.signed, reason })
}
