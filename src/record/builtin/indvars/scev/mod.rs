//! Affine scalar evolution.
//!
//! A value is poison or equals its evolution. A no-wrap flag belongs to the expression, and so to every value that has
//! it: it says that in no iteration that begins has the recurrence left the signed, or the unsigned, range.
//! Everything is worked out when first asked for, so answers depend on the order of the questions.

mod bounds;
mod describe;
mod expression;
mod extend;
mod guards;
mod poison;
mod range;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::function::{Function, Id};
use super::loops::Loops;
use expression::{Atom, Recurrence};
pub use expression::{Expression, wrap};
pub use guards::{Place, Predicate, Relation};
pub use range::Interval;
use range::Range;

/// Beyond these, a value is its own evolution.
const NESTING_LIMIT: usize = 48;
const TERM_LIMIT: usize = 16;

/// The function, and what has been found out about it.
pub struct Scev<'a> {
    pub function: Function,
    pub loops: &'a Loops,
    /// What was proved or decided since this was last emptied, as sentences.
    pub findings: Vec<String>,
    evolutions: FxHashMap<Id, Expression>,
    /// With whether the flag is the signed one.
    flags: FxHashSet<(Expression, bool)>,
    /// By operand, signedness and width. The first answer is final.
    extensions: FxHashMap<(Expression, bool, u32), Expression>,
    edges: FxHashMap<(Id, Id), Rc<[Predicate]>>,
    /// These two are forgotten whenever a flag is learned.
    counts: FxHashMap<usize, Option<i128>>,
    ranges: FxHashMap<(Expression, Place, u32), Range>,
    nesting: usize,
}

/// A header phi that adds the same amount in every iteration.
pub struct Induction {
    pub loop_id: usize,
    pub start: Id,
    /// The value on the backedge.
    pub next: Id,
    pub step: Expression,
    /// The other operand, if `next` is the phi plus or minus something.
    pub stride: Option<Id>,
}

impl<'a> Scev<'a> {
    pub fn new(function: Function, loops: &'a Loops) -> Self {
        Scev {
            function,
            loops,
            findings: Vec::new(),
            evolutions: FxHashMap::default(),
            flags: FxHashSet::default(),
            extensions: FxHashMap::default(),
            edges: FxHashMap::default(),
            counts: FxHashMap::default(),
            ranges: FxHashMap::default(),
            nesting: 0,
        }
    }

    /// Nothing unless the value is an integer of a width that is analysed.
    pub fn evolution(&mut self, id: Id) -> Option<Expression> {
        let bits = self.function[id].bits()?;
        if let Some(number) = self.function[id].constant {
            return Some(Expression::number(bits, number));
        }
        if let Some(known) = self.evolutions.get(&id) {
            return Some(known.clone());
        }
        let itself = Expression::atom(bits, Atom::Value(id));
        if self.nesting >= NESTING_LIMIT {
            return Some(itself);
        }
        // A question that leads back here gets this answer, which is always true.
        self.evolutions.insert(id, itself.clone());
        self.nesting += 1;
        let found = self.derive(id, bits).filter(|it| it.terms.len() <= TERM_LIMIT).unwrap_or(itself);
        self.evolutions.insert(id, found.clone());
        self.learn_from_poison(id);
        self.nesting -= 1;
        Some(found)
    }

    fn derive(&mut self, id: Id, bits: u32) -> Option<Expression> {
        let (opcode, operands) = (self.function[id].opcode.clone(), self.function[id].operands.clone());
        match (&*opcode, &operands[..]) {
            ("add" | "sub" | "mul" | "shl", &[left, right]) => {
                self.evolution(left)?.apply(&opcode, &self.evolution(right)?)
            }
            ("or", &[left, right]) => {
                let (left, right) = (self.evolution(left)?, self.evolution(right)?);
                let zeros = left.terms.values().map(|factor| factor.trailing_zeros()).min().unwrap_or(bits);
                let is_below = right.constant().is_some_and(|number| number >> zeros == 0);
                (is_below || self.function[id].flags.has("disjoint")).then(|| left.plus(&right))
            }
            ("trunc", &[value]) => Some(self.evolution(value)?.truncated(bits)),
            ("sext" | "zext", &[value]) => {
                let narrow = self.evolution(value)?;
                Some(self.extend(&narrow, opcode == "sext", bits))
            }
            ("phi", &[first, ..]) if self.function[id].incoming().all(|(value, _)| value == first) => {
                self.evolution(first)
            }
            ("phi", _) => {
                let induction = self.induction(id)?;
                self.evolution(induction.start)?.add_recurrence(&induction.step, induction.loop_id)
            }
            _ => None,
        }
    }

    pub fn induction(&mut self, phi: Id) -> Option<Induction> {
        let value = Some(&self.function[phi]).filter(|it| it.is_phi())?;
        let loop_id = self.loops.with_header(value.block?)?;
        let it = &self.loops.all[loop_id];
        let (start, next) = (value.incoming_from(it.preheader)?, value.incoming_from(it.latch)?);
        let (mut step, mut link) = (Expression::number(value.bits()?, 0), next);
        for length in 0..TERM_LIMIT {
            let value = &self.function[link];
            let is_invariant = |id: Id| self.loops.precedes(&self.function[id], loop_id);
            let (rest, amount, sign) = match (&*value.opcode, &value.operands[..]) {
                ("add", &[rest, amount]) if is_invariant(amount) => (rest, amount, 1),
                ("add", &[amount, rest]) if is_invariant(amount) => (rest, amount, 1),
                ("sub", &[rest, amount]) if is_invariant(amount) => (rest, amount, -1),
                _ => return None,
            };
            step = step.plus(&self.evolution(amount)?.times(sign));
            if rest == phi {
                return Some(Induction { loop_id, start, next, step, stride: (length == 0).then_some(amount) });
            }
            link = rest;
        }
        None
    }

    pub fn is_recurrence_of(&mut self, id: Id, loop_id: usize) -> bool {
        self.evolution(id).is_some_and(|it| self.loop_of(&it) == Some(loop_id))
    }

    /// The loop that it is a recurrence of.
    pub fn loop_of(&self, expr: &Expression) -> Option<usize> {
        self.recurrence(expr).map(|it| it.loop_id)
    }

    /// Extensions come last, when the most flags are known.
    pub fn evaluate_all(&mut self) {
        let mut all: Vec<Id> = self.function.instructions().collect();
        all.sort_by_key(|&id| !self.function[id].is_phi());
        let increments: Vec<Id> = all.iter().filter_map(|&id| Some(self.induction(id)?.next)).collect();
        for id in increments.into_iter().chain(all) {
            if let Some(expr) = self.evolution(id) {
                self.prove_flags(&expr);
            }
        }
    }

    /// The expression as a recurrence of the last loop in it.
    fn recurrence(&self, expr: &Expression) -> Option<Recurrence> {
        expr.terms.keys().filter_map(|term| term.0).find_map(|loop_id| {
            let (moving, fixed): (Vec<_>, Vec<_>) =
                expr.terms.clone().into_iter().partition(|(term, _)| term.0 == Some(loop_id));
            let step = Expression::sum(expr.bits, moving.into_iter().map(|((_, atom), by)| ((None, atom), by)));
            let start = Expression::sum(expr.bits, fixed);
            (self.is_invariant(&start, loop_id) && self.is_invariant(&step, loop_id)).then_some(Recurrence {
                loop_id,
                start,
                step,
            })
        })
    }

    /// Whether it has its value before the loop starts.
    fn is_invariant(&self, expr: &Expression, loop_id: usize) -> bool {
        let loops = self.loops;
        expr.terms.keys().all(|(counter, atom)| {
            counter.is_none_or(|other| loops.dominates(loops.all[other].header, loops.all[loop_id].preheader))
                && match atom {
                    Atom::One => true,
                    Atom::Value(id) => loops.precedes(&self.function[*id], loop_id),
                    Atom::Extension(_, inner) => self.is_invariant(inner, loop_id),
                }
        })
    }

    fn has_flag(&self, expr: &Expression, signed: bool) -> bool {
        self.flags.contains(&(expr.clone(), signed))
    }

    fn learn(&mut self, expr: &Expression, signed: bool, reason: &str) {
        if self.has_flag(expr, signed) {
            return;
        }
        self.findings.push(format!("{} is {}: {reason}.", self.describe(expr), self.flag_name(expr, signed)));
        self.flags.insert((expr.clone(), signed));
        self.counts.clear();
        self.ranges.clear();
    }
}
