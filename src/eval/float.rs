//! Floating-point operations on the bits of their operands.

use dashu_int::IBig;

use super::context::NodeContext;
use super::format::FloatFormat;
use super::integer::{clamped, limit};
use super::run::Run;
use super::term::{FloatOp, Rounding, Term};
use crate::graph::CondCode;
use crate::graph::Opcode::{self, *};

pub enum Outcome<'t> {
    /// In a floating-point result, any NaN stands for all.
    Bits(Term<'t>),
    /// LLVM leaves it to the target which of these it is.
    Either(Term<'t>, Term<'t>),
    /// With the condition under which it is poison.
    Promised(Term<'t>, Term<'t>),
    /// With the condition under which it is undef.
    Open(Term<'t>, Term<'t>),
}

type Apply = dyn for<'t> Fn(&[Float<'t>], &Run<'t>) -> Outcome<'t> + Send + Sync;
type SameFormatOp = for<'t> fn(&[Float<'t>]) -> Outcome<'t>;

pub struct Operation {
    /// `None` is an integer.
    pub operands: Vec<Option<FloatFormat>>,
    pub result: Option<FloatFormat>,
    /// Whether some operands make poison.
    pub is_partial: bool,
    /// Whether it tells a signalling NaN from a quiet one, other than in a NaN that it gives.
    pub heeds_signalling: bool,
    pub apply: Box<Apply>,
}

/// The bits of a number. An integer operand has its result's format, which then means nothing.
#[derive(Clone, Copy)]
pub struct Float<'t> {
    pub bits: Term<'t>,
    pub format: FloatFormat,
}

impl Operation {
    fn new(
        operands: &[Option<FloatFormat>],
        result: Option<FloatFormat>,
        apply: impl for<'t> Fn(&[Float<'t>], &Run<'t>) -> Outcome<'t> + Send + Sync + 'static,
    ) -> Operation {
        Operation {
            operands: operands.into(),
            result,
            is_partial: false,
            heeds_signalling: false,
            apply: Box::new(apply),
        }
    }
}

/// An operation whose operands and result have one format.
pub fn arithmetic(opcode: Opcode, result: u16, format: FloatFormat) -> Option<Operation> {
    use Outcome::{Bits, Either};
    let (count, apply): (usize, SameFormatOp) = match (opcode, result) {
        (Fmodf, 0) => (1, |x| {
            let part = x[0].with(FloatOp::Add, &[x[0].integral(Rounding::TowardZero).negated()]);
            Bits(x[0].bits.sign().above((!x[0].is_infinite()).then(part.magnitude())))
        }),
        (Ftrunc, 0) | (Fmodf, 1) => (1, |x| Bits(x[0].integral(Rounding::TowardZero).bits)),
        (_, 1..) => return None,
        (Fadd, _) => (2, |x| Bits(x[0].with(FloatOp::Add, &x[1..]).bits)),
        (Fsub, _) => (2, |x| Bits(x[0].with(FloatOp::Add, &[x[1].negated()]).bits)),
        (Fmul, _) => (2, |x| Bits(x[0].with(FloatOp::Mul, &x[1..]).bits)),
        (Fdiv, _) => (2, |x| Bits(x[0].with(FloatOp::Div, &x[1..]).bits)),
        (Frem, _) => (2, |x| Bits(x[0].with(FloatOp::Rem, &x[1..]).bits)),
        (Fma, _) => (3, |x| Bits(x[0].with(FloatOp::Fma, &x[1..]).bits)),
        (Fmad, _) => (3, |x| Bits(unfused(x))),
        (Fmuladd, _) => (3, |x| Either(x[0].with(FloatOp::Fma, &x[1..]).bits, unfused(x))),
        (Fsqrt, _) => (1, |x| Bits(x[0].with(FloatOp::Sqrt, &[]).bits)),
        (Ffrexp, _) => (1, |x| Bits(x[0].with(FloatOp::Mantissa, &[]).bits)),
        (Ffloor, _) => (1, |x| Bits(x[0].integral(Rounding::TowardNegative).bits)),
        (Fceil, _) => (1, |x| Bits(x[0].integral(Rounding::TowardPositive).bits)),
        (Fround, _) => (1, |x| Bits(x[0].integral(Rounding::NearestAway).bits)),
        (Frint | Fnearbyint | Froundeven, _) => (1, |x| Bits(x[0].integral(Rounding::NearestEven).bits)),
        (Fcanonicalize, _) => (1, |x| Bits(x[0].bits)),
        (Fminimum, _) => (2, |x| Bits(extreme(x, true))),
        (Fmaximum, _) => (2, |x| Bits(extreme(x, false))),
        (Fminimumnum, _) => (2, |x| Bits(extreme_number(x, true))),
        (Fmaximumnum, _) => (2, |x| Bits(extreme_number(x, false))),
        (FminnumIeee, _) => (2, |x| Bits(ieee_extreme(x, true))),
        (FmaxnumIeee, _) => (2, |x| Bits(ieee_extreme(x, false))),
        (Fminnum, _) => (2, |x| loose_extreme(x, true)),
        (Fmaxnum, _) => (2, |x| loose_extreme(x, false)),
        _ => return None,
    };
    let operation = Operation::new(&[Some(format); 3][..count], Some(format), move |x, _| apply(x));
    Some(Operation { heeds_signalling: matches!(opcode, FminnumIeee | FmaxnumIeee | Fminnum | Fmaxnum), ..operation })
}

/// With `is_exact`, a number that has to be rounded gives poison.
pub fn between(from: FloatFormat, to: FloatFormat, rounding: Rounding, is_exact: bool) -> Operation {
    let operation = Operation::new(&[Some(from)], Some(to), move |x, _| {
        let converted = x[0].converted(to, rounding);
        match is_exact {
            true => Outcome::Promised(
                converted.bits,
                !x[0].is_nan() & !converted.converted(from, rounding).bits.equals(x[0].bits),
            ),
            false => Outcome::Bits(converted.bits),
        }
    });
    Operation { is_partial: is_exact, ..operation }
}

/// An operation between formats, or with an integer on one side.
pub fn conversion(cx: &NodeContext) -> Option<Operation> {
    let (opcode, width, from_width) = (cx.node.op(), cx.shape.width, cx.operands.first()?.width);
    let even = Rounding::NearestEven;
    Some(match (opcode, cx.operand_format(0), cx.format()) {
        (FpExtend, Some(from), Some(to)) => between(from, to, even, false),
        (FpRound, Some(from), Some(to)) => between(from, to, even, cx.immediate(1)? != 0),
        (FptruncRound, Some(from), Some(to)) => between(from, to, *Rounding::ALL.get(cx.immediate(1)?)?, false),
        (Fp16ToFp, None, Some(to)) if from_width >= 16 => between(FloatFormat::Half, to, even, false),
        (Bf16ToFp, None, Some(to)) if from_width >= 16 => between(FloatFormat::BFloat, to, even, false),
        (FpToFp16, Some(from), None) if width >= 16 => between(from, FloatFormat::Half, even, false),
        (FpToBf16, Some(from), None) if width >= 16 => between(from, FloatFormat::BFloat, even, false),
        (SintToFp | UintToFp, None, Some(to)) => {
            let nneg = opcode == UintToFp && cx.node.flags.parsed().nneg;
            let operation = Operation::new(&[None], Some(to), move |x, run| {
                let number = x[0].bits.extend(from_width + 1, opcode == SintToFp);
                Outcome::Promised(
                    Term::float(FloatOp::FromSigned, to, &[number], 0),
                    run.terms.truth(nneg) & x[0].bits.sign(),
                )
            });
            Operation { is_partial: nneg, ..operation }
        }
        (FpToSint | FpToUint | Lround | Llround | Lrint | Llrint, Some(from), None) => {
            let rounding = match opcode {
                Lround | Llround => Rounding::NearestAway,
                Lrint | Llrint => even,
                _ => Rounding::TowardZero,
            };
            let operation = Operation::new(&[Some(from)], None, move |x, run| {
                let (number, fits) = x[0].integer(rounding, width, opcode != FpToUint);
                // One machine saturates, and one gives the least signed number.
                let beyond = match run.machine() {
                    Some(0) => x[0].saturated(width, opcode != FpToUint),
                    _ => limit(run.terms.truth(true), width, true),
                };
                Outcome::Promised(fits.ite(number, beyond), !fits)
            });
            Operation { is_partial: true, ..operation }
        }
        (FpToSintSat | FpToUintSat, Some(from), None) => {
            let (narrow, is_signed) = (cx.named_width(1)?, opcode == FpToSintSat);
            Operation::new(&[Some(from)], None, move |x, _| {
                let (number, fits) = x[0].integer(Rounding::TowardZero, narrow, is_signed);
                Outcome::Bits(fits.ite(number, x[0].saturated(narrow, is_signed)).extend(width, is_signed))
            })
        }
        (Fldexp, Some(from), Some(to)) if from == to => Operation::new(&[Some(from), None], Some(to), move |x, _| {
            let exponent = clamped(x[1].bits.sext(x[1].bits.width().max(32)), 21, true).sext(32);
            Outcome::Bits(Term::float(FloatOp::Scale, to, &[x[0].bits, exponent], 0))
        }),
        (Ffrexp, Some(from), None) => Operation::new(&[Some(from)], None, move |x, _| {
            Outcome::Open(Term::float(FloatOp::Exponent, from, &[x[0].bits], width), !x[0].is_finite())
        }),
        _ => return None,
    })
}

/// A condition code, as one bit.
pub fn comparison(code: CondCode, format: FloatFormat) -> Operation {
    // The bits of a code's number say whether it holds for equal, greater, less and unordered operands.
    let code = code as usize;
    Operation::new(&[Some(format); 2], None, move |x, run| {
        let (is_unordered, [left, right]) = (x[0].is_nan() | x[1].is_nan(), [x[0].rank(), x[1].rank()]);
        let cases = [left.equals(right), right.slt(left), left.slt(right)].into_iter().enumerate();
        let holds = run.terms.any(cases.filter(|(bit, _)| code >> bit & 1 == 1).map(|(_, case)| case));
        match code {
            16.. => Outcome::Open(holds, is_unordered),
            8.. => Outcome::Bits(holds | is_unordered),
            _ => Outcome::Bits(holds & !is_unordered),
        }
    })
}

/// Whether a number is in one of the classes of LLVM's `FPClassTest`, as one bit.
pub fn class_test(classes: usize, format: FloatFormat) -> Operation {
    let operation = Operation::new(&[Some(format)], None, move |x, run| {
        let (x, is_negative) = (x[0], x[0].bits.sign());
        let is_normal = x.is_finite() & !x.is_zero() & !x.is_denormal();
        let sizes = [x.is_zero(), x.is_denormal(), is_normal, x.is_infinite()];
        let all = [x.is_signalling(), x.is_nan() & !x.is_signalling()].into_iter();
        let all =
            all.chain(sizes.into_iter().rev().map(|it| it & is_negative)).chain(sizes.map(|it| it & !is_negative));
        Outcome::Bits(run.terms.any(all.enumerate().filter(|(bit, _)| classes >> bit & 1 == 1).map(|(_, class)| class)))
    });
    Operation { heeds_signalling: true, ..operation }
}

impl<'t> Float<'t> {
    pub fn mask(self, bits: u128) -> Term<'t> {
        self.bits.terms.word(bits, self.format.width())
    }

    /// Without the sign.
    pub fn magnitude(self) -> Term<'t> {
        self.bits.extract(0, self.format.width() - 1)
    }

    pub fn is_zero(self) -> Term<'t> {
        self.magnitude().is(0)
    }

    pub fn is_denormal(self) -> Term<'t> {
        !self.is_zero() & self.magnitude().is_below(self.format.fraction() + 1)
    }

    pub fn is_finite(self) -> Term<'t> {
        self.magnitude().is_below(self.format.infinity())
    }

    pub fn is_infinite(self) -> Term<'t> {
        self.magnitude().is(self.format.infinity())
    }

    pub fn is_nan(self) -> Term<'t> {
        !self.magnitude().is_below(self.format.infinity() + 1)
    }

    pub fn is_signalling(self) -> Term<'t> {
        self.is_nan() & !self.bits.bit(self.format.precision() - 2)
    }

    /// The x87 stores the leading bit, and what it makes of a wrong one is not defined.
    pub fn is_invalid(self) -> Term<'t> {
        match self.format {
            FloatFormat::X87 => self.bits.bit(63) ^ self.bits.extract(64, 15).is_set(),
            _ => self.bits.terms.truth(false),
        }
    }

    fn negated(self) -> Float<'t> {
        Float { bits: (!self.bits.sign()).above(self.magnitude()), ..self }
    }

    /// A signed integer in the order of the numbers.
    fn rank(self) -> Term<'t> {
        let size = self.magnitude().zext(self.format.width());
        self.bits.sign().ite(-size, size)
    }

    fn with(self, op: FloatOp, others: &[Float<'t>]) -> Float<'t> {
        let operands: Vec<Term> = [self].iter().chain(others).map(|x| x.bits).collect();
        Float {
            bits: Term::float(op, self.format, &operands, 0),
            format: op.result(self.format).unwrap_or(self.format),
        }
    }

    fn integral(self, rounding: Rounding) -> Float<'t> {
        self.with(FloatOp::Integral(rounding), &[])
    }

    fn converted(self, to: FloatFormat, rounding: Rounding) -> Float<'t> {
        self.with(FloatOp::Convert(to, rounding), &[])
    }

    /// With whether it fits.
    fn integer(self, rounding: Rounding, width: usize, is_signed: bool) -> (Term<'t>, Term<'t>) {
        let whole = self.integral(rounding);
        let bound =
            Float { bits: self.mask(self.format.nearest(IBig::ONE << (width - usize::from(is_signed)))), ..self };
        let least = if is_signed { bound.negated().rank() } else { self.mask(0) };
        let fits = self.is_finite() & !whole.rank().slt(least) & whole.rank().slt(bound.rank());
        (Term::float(FloatOp::ToSigned, self.format, &[whole.bits], width + 1).zext(width), fits)
    }

    /// The integer for a number that does not fit.
    fn saturated(self, width: usize, is_signed: bool) -> Term<'t> {
        (!self.is_nan()).then(limit(self.bits.sign(), width, is_signed))
    }
}

fn unfused<'t>(x: &[Float<'t>]) -> Term<'t> {
    x[0].with(FloatOp::Mul, &x[1..2]).with(FloatOp::Add, &x[2..]).bits
}

/// A NaN wins, and -0 is less than +0.
fn extreme<'t>(x: &[Float<'t>], is_minimum: bool) -> Term<'t> {
    let is_less = x[0].rank().slt(x[1].rank()) | (x[0].bits.sign() & !x[1].bits.sign());
    let number = if is_minimum { is_less.ite(x[0].bits, x[1].bits) } else { is_less.ite(x[1].bits, x[0].bits) };
    x[0].is_nan().ite(x[0].bits, x[1].is_nan().ite(x[1].bits, number))
}

/// A NaN loses.
fn extreme_number<'t>(x: &[Float<'t>], is_minimum: bool) -> Term<'t> {
    x[0].is_nan().ite(x[1].bits, x[1].is_nan().ite(x[0].bits, extreme(x, is_minimum)))
}

/// A signalling NaN wins, and a quiet one loses.
fn ieee_extreme<'t>(x: &[Float<'t>], is_minimum: bool) -> Term<'t> {
    (x[0].is_signalling() | x[1].is_signalling()).ite(extreme(x, is_minimum), extreme_number(x, is_minimum))
}

/// LLVM's folds and its documents disagree on signalling NaNs and on the order of zeros, so both readings hold.
fn loose_extreme<'t>(x: &[Float<'t>], is_minimum: bool) -> Outcome<'t> {
    let other_zero = extreme(x, !is_minimum);
    Outcome::Either(
        extreme_number(x, is_minimum),
        (x[0].is_zero() & x[1].is_zero()).ite(other_zero, ieee_extreme(x, is_minimum)),
    )
}
