//! Sign and zero extensions of expressions, and the proofs that a recurrence does not wrap.

use std::rc::Rc;

use super::expression::{Atom, wrap};
use super::{Expression, Interval, Place, Scev};

impl Scev<'_> {
    /// The first answer is final, as LLVM's is: other expressions are built from it and compared by their form.
    pub fn extend(&mut self, narrow: &Expression, signed: bool, bits: u32) -> Expression {
        if let Some(number) = narrow.constant() {
            return Expression::number(bits, wrap(number, narrow.bits, signed));
        }
        let key = (narrow.clone(), signed, bits);
        if let Some(known) = self.extensions.get(&key) {
            return known.clone();
        }
        let opaque = Expression::atom(bits, Atom::Extension(signed, Rc::new(narrow.clone())));
        self.extensions.insert(key.clone(), opaque.clone());
        let wide = self.distribute(narrow, signed, bits);
        if wide.is_none() && self.recurrence(narrow).is_some() {
            let (asked, flag) = (self.describe(&opaque), self.flag_name(narrow, signed));
            self.findings.push(format!("{asked} is no recurrence, for want of {flag}. This answer is final."));
        }
        let wide = wide.unwrap_or(opaque);
        self.extensions.insert(key, wide.clone());
        wide
    }

    fn distribute(&mut self, narrow: &Expression, signed: bool, bits: u32) -> Option<Expression> {
        if let Some(it) = self.recurrence(narrow) {
            self.prove_flags(narrow);
            if !self.has_flag(narrow, signed) {
                return None;
            }
            return self.extend(&it.start, signed, bits).add_recurrence(&self.extend(&it.step, true, bits), it.loop_id);
        }
        let is_of_numbers = narrow.terms.keys().all(|term| matches!(term, (None, Atom::One | Atom::Extension(..))));
        (is_of_numbers && self.sum_of_terms(narrow, Place::Anywhere, 2).fits(narrow.bits, signed))
            .then(|| Expression::sum(bits, narrow.terms.clone()))
    }

    /// Tries the trip count and the loop's guards.
    pub(super) fn prove_flags(&mut self, expr: &Expression) {
        let Some(it) = self.recurrence(expr) else { return };
        // Either flag can help to prove the other.
        for signed in [true, false, true] {
            if self.has_flag(expr, signed) {
                continue;
            }
            let step = self.range(&it.step, self.entry(it.loop_id)).view(true);
            let start = self.range(&it.start, self.entry(it.loop_id)).view(signed);
            let fits = |count: &i128| start.plus(step.times(Interval(0, *count))).fits(expr.bits, signed);
            if let Some(count) = self.max_backedge_count(it.loop_id).filter(fits) {
                self.learn(expr, signed, &format!("the loop runs at most {} times", count + 1));
            } else if self.range(expr, self.backedge(it.loop_id)).view(signed).plus(step).fits(expr.bits, signed) {
                self.learn(expr, signed, "the loop's guards leave room for every step");
            }
        }
    }
}
