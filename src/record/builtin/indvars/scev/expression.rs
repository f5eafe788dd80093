//! Affine expressions, modulo a power of two. Equal sums have equal forms.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::record::builtin::indvars::function::Id;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    One,
    /// A value that the analysis does not see through. It is at least as wide as the expression.
    Value(Id),
    /// The expression read as a signed or an unsigned number: an extension that could not be simplified.
    Extension(bool, Rc<Expression>),
}

/// An atom, perhaps times the number of backedges that a loop has taken.
pub type Term = (Option<usize>, Atom);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expression {
    pub bits: u32,
    /// With their factors, which are signed and not zero.
    pub terms: BTreeMap<Term, i128>,
}

/// `{start,+,step}` in a loop.
pub struct Recurrence {
    pub loop_id: usize,
    pub start: Expression,
    pub step: Expression,
}

/// The low bits, read as a signed or an unsigned number.
pub fn wrap(number: i128, bits: u32, signed: bool) -> i128 {
    if signed { number << (128 - bits) >> (128 - bits) } else { number & ((1 << bits) - 1) }
}

impl Expression {
    pub fn sum(bits: u32, parts: impl IntoIterator<Item = (Term, i128)>) -> Expression {
        let mut terms = BTreeMap::new();
        for (term, factor) in parts {
            let total: &mut i128 = terms.entry(term).or_default();
            *total = wrap(total.wrapping_add(factor), bits, true);
        }
        terms.retain(|_, factor| *factor != 0);
        Expression { bits, terms }
    }

    pub fn number(bits: u32, number: i128) -> Expression {
        Expression::sum(bits, [((None, Atom::One), number)])
    }

    pub fn atom(bits: u32, atom: Atom) -> Expression {
        Expression::sum(bits, [((None, atom), 1)])
    }

    pub fn constant(&self) -> Option<i128> {
        self.terms.iter().try_fold(0, |_, (term, &factor)| (*term == (None, Atom::One)).then_some(factor))
    }

    pub fn plus(&self, other: &Expression) -> Expression {
        Expression::sum(self.bits, self.terms.clone().into_iter().chain(other.terms.clone()))
    }

    pub fn minus(&self, other: &Expression) -> Expression {
        self.plus(&other.times(-1))
    }

    pub fn times(&self, by: i128) -> Expression {
        Expression::sum(self.bits, self.terms.iter().map(|(term, factor)| (term.clone(), factor.wrapping_mul(by))))
    }

    /// The constant by which it exceeds `other`.
    pub fn offset_from(&self, other: &Expression) -> Option<i128> {
        let varies = |(term, _): &(&Term, &i128)| **term != (None, Atom::One);
        let is_alike =
            self.bits == other.bits && self.terms.iter().filter(varies).eq(other.terms.iter().filter(varies));
        let constant = |it: &Expression| it.terms.get(&(None, Atom::One)).copied().unwrap_or(0);
        is_alike.then(|| wrap(constant(self) - constant(other), self.bits, true))
    }

    /// Nothing if the product is not affine.
    pub fn product(&self, other: &Expression) -> Option<Expression> {
        let mut parts = Vec::new();
        for ((left_loop, left), left_factor) in &self.terms {
            for ((right_loop, right), right_factor) in &other.terms {
                let ((&Atom::One, atom) | (atom, &Atom::One), None) = ((left, right), left_loop.and(*right_loop))
                else {
                    return None;
                };
                parts.push(((left_loop.or(*right_loop), atom.clone()), left_factor.wrapping_mul(*right_factor)));
            }
        }
        Some(Expression::sum(self.bits, parts))
    }

    /// `{self,+,step}`, if that is affine.
    pub fn add_recurrence(&self, step: &Expression, loop_id: usize) -> Option<Expression> {
        Some(self.plus(&step.product(&Expression::sum(self.bits, [((Some(loop_id), Atom::One), 1)]))?))
    }

    pub fn truncated(&self, bits: u32) -> Expression {
        self.terms.iter().fold(Expression::number(bits, 0), |sum, (term, &factor)| match term {
            (None, Atom::Extension(_, inner)) if inner.bits >= bits => sum.plus(&inner.truncated(bits).times(factor)),
            _ => sum.plus(&Expression::sum(bits, [(term.clone(), factor)])),
        })
    }

    /// `add`, `sub`, `mul` or `shl`.
    pub fn apply(&self, opcode: &str, right: &Expression) -> Option<Expression> {
        match opcode {
            "add" => Some(self.plus(right)),
            "sub" => Some(self.minus(right)),
            "mul" => self.product(right),
            "shl" => right.constant().filter(|by| (0..self.bits.into()).contains(by)).map(|by| self.times(1 << by)),
            _ => None,
        }
    }
}
