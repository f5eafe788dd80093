//! Widening of one phi. Each narrow value gets a wide twin that equals its extension, unless the narrow one is poison.

use std::fmt;

use rustc_hash::FxHashMap;

use super::function::Id;
use super::recorder::Outcome;
use super::scev::{Induction, Scev, wrap};
use crate::record::builtin::ir::Type;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extension {
    pub bits: u32,
    pub signed: bool,
}

#[derive(Clone, Copy)]
pub struct Twin {
    pub wide: Id,
    pub signed: bool,
}

pub struct Widening {
    pub of: usize,
    pub bits: u32,
    /// A stack of users, each with the narrow value that it uses.
    pub users: Vec<(Id, Id)>,
    pub twins: FxHashMap<Id, Twin>,
    /// What comes round the backedge: narrow, and wide.
    pub next: (Id, Id),
    phi: Id,
    /// What has been made already, by narrow value.
    truncations: FxHashMap<Id, Id>,
    hoisted: FxHashMap<(Id, bool), Id>,
}

/// How the wide phi advances.
struct Advance {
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
        let mut found = advance(scev, phi, &induction, wanted);
        if found.is_none() && scev.range_at(phi, phi).is_some_and(|range| range.is_non_negative()) {
            wanted.signed = !wanted.signed;
            found = advance(scev, phi, &induction, wanted);
        }
        let Some(advance) = found else {
            return (None, Outcome::unchanged("It is not widened: as far as is known, it may wrap."));
        };
        let (Extension { bits, signed }, it) = (wanted, &scev.loops.all[induction.of]);
        let mut widening = Widening {
            of: induction.of,
            bits,
            users: Vec::new(),
            twins: FxHashMap::default(),
            next: (induction.next, induction.next),
            phi,
            truncations: FxHashMap::default(),
            hoisted: FxHashMap::default(),
        };
        let start = widening.extended(scev, induction.start, signed, phi);
        let amount = widening.extended(scev, advance.amount, advance.is_amount_signed, phi);
        let function = &mut scev.function;
        let name = function.fresh_name("indvars.iv", "");
        let wide = function.insert(phi, name, Type::Int(bits), &format!("phi i{bits} [ {{}} ]"), &[]);
        // Two narrow numbers, of either sign, need at most two more bits.
        let flag = if function[phi].bits() <= Some(bits - 2) { " nsw" } else { "" };
        let name = function.fresh_name(&function[wide].name, ".next");
        let pattern = format!("{}{flag} i{bits} {{}}, {{}}", advance.opcode);
        let next = function.insert(induction.next, name, Type::Int(bits), &pattern, &[wide, amount]);
        function.set_operands(wide, vec![start, it.preheader, next, it.latch]);
        (widening.phi, widening.next.1) = (wide, next);
        widening.pair(scev, phi, Twin { wide, signed });
        let note = format!("It is widened, by {wanted}, because {}.", advance.reason);
        (Some(widening), Outcome::changed("widen-phi", Some(wide), note))
    }

    pub fn phi(&self) -> Id {
        self.phi
    }

    pub fn pair(&mut self, scev: &Scev, narrow: Id, twin: Twin) {
        self.twins.insert(narrow, twin);
        let users = scev.function[narrow].users.iter().rev();
        self.users.extend(users.filter(|user| !self.twins.contains_key(user)).map(|&user| (user, narrow)));
    }

    /// The value's extension, for use at `user`.
    pub fn extended(&mut self, scev: &mut Scev, value: Id, signed: bool, user: Id) -> Id {
        let (loops, opcode) = (scev.loops, extension_opcode(signed));
        if let (Some(number), Some(bits)) = (scev.function[value].constant, scev.function[value].bits()) {
            return scev.function.constant(self.bits, wrap(number, bits, signed));
        }
        match self.twins.get(&value) {
            Some(twin) if twin.signed == signed => twin.wide,
            Some(_) => {
                let narrow = self.truncated(scev, value);
                scev.function.cast(user, opcode, narrow, self.bits)
            }
            None if loops.precedes(&scev.function[value], self.of) => {
                let end = scev.function.terminator(loops.all[self.of].preheader);
                *self
                    .hoisted
                    .entry((value, signed))
                    .or_insert_with(|| scev.function.cast(end, opcode, value, self.bits))
            }
            None => scev.function.cast(user, opcode, value, self.bits),
        }
    }

    /// The narrow value, made again from its twin.
    pub fn truncated(&mut self, scev: &mut Scev, narrow: Id) -> Id {
        let (wide, function) = (self.twins[&narrow].wide, &mut scev.function);
        let bits = function[narrow].bits().expect("only integers have twins");
        *self.truncations.entry(narrow).or_insert_with(|| function.cast(function.after(wide), "trunc", wide, bits))
    }
}

fn advance(scev: &mut Scev, phi: Id, induction: &Induction, wanted: Extension) -> Option<Advance> {
    let narrow = scev.evolution(phi)?;
    let wide = scev.extend(&narrow, wanted.signed, wanted.bits);
    let next = scev.function[induction.next].clone();
    let opcode = if next.opcode == "add" { "add" } else { "sub" };
    if scev.loop_of(&wide) == Some(induction.of) {
        let constant = induction.step.constant().map(|step| scev.function.constant(narrow.bits, step));
        if let Some(amount) = constant.or(induction.stride.filter(|_| opcode == "add")) {
            let reason = format!("its extension is the recurrence {}", scev.describe(&wide));
            return Some(Advance { opcode: "add", amount, is_amount_signed: true, reason });
        }
    }
    // This holds of this phi alone: where the two differ, the narrow one is poison, which any value may replace.
    let amount = induction.stride.filter(|_| next.has_no_wrap(wanted.signed))?;
    let reason = format!("{} makes it poison if it wraps", next.name);
    Some(Advance { opcode, amount, is_amount_signed: wanted.signed, reason })
}
