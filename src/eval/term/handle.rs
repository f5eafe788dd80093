//! A term, and the ways to make one from others. The arithmetic operators wrap, and `>>` shifts zeros in.

use std::ops;

use dashu_int::IBig;

use super::arena::{Id, Role, Terms, Variable};
use super::op::{FloatOp, Op};
use crate::eval::format::FloatFormat;

#[derive(Clone, Copy)]
pub struct Term<'t> {
    pub terms: &'t Terms,
    pub(super) id: Id,
}

impl Terms {
    pub fn word(&self, bits: u128, width: usize) -> Term<'_> {
        Term { terms: self, id: self.0.borrow_mut().small_constant(bits, width) }
    }

    /// The low bits of a number, in two's complement.
    pub fn constant(&self, number: impl Into<IBig>, width: usize) -> Term<'_> {
        Term { terms: self, id: self.0.borrow_mut().constant(number.into(), width) }
    }

    pub fn truth(&self, holds: bool) -> Term<'_> {
        self.word(holds.into(), 1)
    }

    /// One of over 128 bits is made of several, with consecutive indices.
    pub fn variable(&self, role: Role, owner: u64, index: u32, width: usize) -> Term<'_> {
        let pieces = width.div_ceil(128);
        let piece = |at: usize| {
            let (index, width) = (index * pieces as u32 + at as u32, (width - 128 * at).min(128));
            Term { terms: self, id: self.0.borrow_mut().variable(Variable { role, owner, index, width }) }
        };
        if pieces == 1 { piece(0) } else { Term::joined(&(0..pieces).map(piece).collect::<Vec<_>>()) }
    }

    pub fn any<'t>(&'t self, conditions: impl IntoIterator<Item = Term<'t>>) -> Term<'t> {
        conditions.into_iter().reduce(ops::BitOr::bitor).unwrap_or_else(|| self.truth(false))
    }

    pub fn all<'t>(&'t self, conditions: impl IntoIterator<Item = Term<'t>>) -> Term<'t> {
        conditions.into_iter().reduce(ops::BitAnd::bitand).unwrap_or_else(|| self.truth(true))
    }
}

impl<'t> Term<'t> {
    fn make(self, op: Op, width: usize, operands: &[Id]) -> Term<'t> {
        Term { id: self.terms.0.borrow_mut().make(op, width, operands), ..self }
    }

    fn binary(self, op: Op, other: Term<'t>) -> Term<'t> {
        debug_assert_eq!(self.width(), other.width(), "{op:?}");
        let width = if matches!(op, Op::Eq | Op::Ult | Op::Slt) { 1 } else { self.width() };
        self.make(op, width, &[self.id, other.id])
    }

    pub fn width(self) -> usize {
        self.terms.0.borrow().width(self.id)
    }

    /// Its value, if it is a constant.
    pub fn number(self) -> Option<IBig> {
        self.terms.0.borrow().number(self.id)
    }

    pub fn index(self) -> Option<usize> {
        self.number()?.try_into().ok()
    }

    /// Whether it is the constant 0, which for a condition is false.
    pub fn is_never_set(self) -> bool {
        self.terms.0.borrow().is_zero(self.id)
    }

    /// A constant of the same width.
    pub fn like(self, number: i128) -> Term<'t> {
        match self.width() {
            width if width <= 128 || number >= 0 => self.terms.word(number.cast_unsigned(), width),
            width => self.terms.constant(number, width),
        }
    }

    /// The low bits first. There is at least one piece.
    pub fn joined(pieces: &[Term<'t>]) -> Term<'t> {
        match pieces.split_at(pieces.len() / 2) {
            ([], only) => only[0],
            (low, high) => Term::joined(high).above(Term::joined(low)),
        }
    }

    pub fn above(self, low: Term<'t>) -> Term<'t> {
        self.make(Op::Concat, self.width() + low.width(), &[self.id, low.id])
    }

    pub fn extract(self, low: usize, width: usize) -> Term<'t> {
        debug_assert!(width > 0 && low + width <= self.width());
        self.make(Op::Extract(low as u32), width, &[self.id])
    }

    pub fn bit(self, at: usize) -> Term<'t> {
        self.extract(at, 1)
    }

    pub fn sign(self) -> Term<'t> {
        self.bit(self.width() - 1)
    }

    /// Truncated, or extended with zeros.
    pub fn zext(self, width: usize) -> Term<'t> {
        match width.saturating_sub(self.width()) {
            0 => self.extract(0, width),
            more => self.terms.word(0, more).above(self),
        }
    }

    /// Truncated, or extended with its sign.
    pub fn sext(self, width: usize) -> Term<'t> {
        if width <= self.width() { self.extract(0, width) } else { self.make(Op::SignExtend, width, &[self.id]) }
    }

    pub fn extend(self, width: usize, is_signed: bool) -> Term<'t> {
        if is_signed { self.sext(width) } else { self.zext(width) }
    }

    /// Of a condition.
    pub fn ite(self, yes: Term<'t>, no: Term<'t>) -> Term<'t> {
        debug_assert_eq!((self.width(), yes.width()), (1, no.width()));
        self.make(Op::Ite, yes.width(), &[self.id, yes.id, no.id])
    }

    /// `value` where this condition holds, and otherwise zero.
    pub fn then(self, value: Term<'t>) -> Term<'t> {
        self.ite(value, value.like(0))
    }

    pub fn equals(self, other: Term<'t>) -> Term<'t> {
        self.binary(Op::Eq, other)
    }

    /// Whether it is this number, read as unsigned.
    pub fn is(self, number: u128) -> Term<'t> {
        if self.can_hold(number) { self.equals(self.terms.word(number, self.width())) } else { self.terms.truth(false) }
    }

    pub fn is_below(self, number: u128) -> Term<'t> {
        if self.can_hold(number) { self.ult(self.terms.word(number, self.width())) } else { self.terms.truth(true) }
    }

    fn can_hold(self, number: u128) -> bool {
        number.unbounded_shr(self.width() as u32) == 0
    }

    pub fn is_set(self) -> Term<'t> {
        !self.is(0)
    }

    pub fn ult(self, other: Term<'t>) -> Term<'t> {
        self.binary(Op::Ult, other)
    }

    pub fn slt(self, other: Term<'t>) -> Term<'t> {
        self.binary(Op::Slt, other)
    }

    pub fn less(self, other: Term<'t>, is_signed: bool) -> Term<'t> {
        if is_signed { self.slt(other) } else { self.ult(other) }
    }

    pub fn ashr(self, by: Term<'t>) -> Term<'t> {
        self.binary(Op::Ashr, by)
    }

    pub fn divided(self, by: Term<'t>, is_signed: bool) -> Term<'t> {
        self.binary(if is_signed { Op::Sdiv } else { Op::Udiv }, by)
    }

    pub fn remainder(self, by: Term<'t>, is_signed: bool) -> Term<'t> {
        self.binary(if is_signed { Op::Srem } else { Op::Urem }, by)
    }

    /// With a result in the format that the operation gives, or else an integer of this width.
    pub fn float(op: FloatOp, format: FloatFormat, operands: &[Term<'t>], width: usize) -> Term<'t> {
        let ids: smallvec::SmallVec<[Id; 3]> = operands.iter().map(|operand| operand.id).collect();
        operands[0].make(Op::Float(op, format), op.result(format).map_or(width, FloatFormat::width), &ids)
    }
}

/// The same term, which is more than the same value.
impl PartialEq for Term<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<'t> ops::$name for Term<'t> {
            type Output = Term<'t>;

            fn $method(self, other: Term<'t>) -> Term<'t> {
                self.binary(Op::$op, other)
            }
        }
    )*};
}

operators! { Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Lshr, }

impl<'t> ops::Not for Term<'t> {
    type Output = Term<'t>;

    fn not(self) -> Term<'t> {
        self.make(Op::Not, self.width(), &[self.id])
    }
}

impl<'t> ops::Neg for Term<'t> {
    type Output = Term<'t>;

    fn neg(self) -> Term<'t> {
        self.like(0) - self
    }
}
