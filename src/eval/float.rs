//! Floating-point operations on known numbers.

use std::cmp::Ordering;

use dashu_int::IBig;
use rustc_apfloat::Round;

use super::context::NodeContext;
use super::datum::{ones, signed};
use super::format::FloatFormat;
use super::integer::{clamp_signed, clamp_unsigned};
use crate::graph::CondCode;
use crate::graph::Opcode::{self, *};

pub enum Outcome {
    /// Any NaN stands for all.
    Float(u128),
    /// An execution here gives the first.
    Either(u128, u128),
    /// What a broken promise gives: this, or poison.
    Promised(u128),
    Integer(IBig),
    /// Some integer, the same for each use.
    Open,
    /// See [`super::Undef::unspecified`].
    Unspecified,
}

type Apply = dyn Fn(&[IBig]) -> Outcome + Send + Sync;
/// Operands that the operation lacks are zero.
type SameFormatOp = fn(FloatFormat, [u128; 3]) -> Outcome;

pub struct Operation {
    /// `None` is an integer.
    pub operands: Vec<Option<FloatFormat>>,
    pub result: Option<FloatFormat>,
    /// Whether some operands make poison.
    pub is_partial: bool,
    pub apply: Box<Apply>,
}

impl Operation {
    fn new(
        operands: &[Option<FloatFormat>],
        result: Option<FloatFormat>,
        apply: impl Fn(&[IBig]) -> Outcome + Send + Sync + 'static,
    ) -> Operation {
        Operation { operands: operands.into(), result, is_partial: false, apply: Box::new(apply) }
    }
}

/// An operation whose operands and result have one format.
pub fn arithmetic(opcode: Opcode, result: u16, format: FloatFormat) -> Option<Operation> {
    use Outcome::{Either, Float};
    let (count, apply): (usize, SameFormatOp) = match (opcode, result) {
        (Fmodf, 0) => (1, |f, [x, ..]| {
            let part =
                if f.magnitude(x) == f.infinity() { 0 } else { f.add(x, f.integral(x, Round::TowardZero) ^ f.sign()) };
            Float(f.magnitude(part) | x & f.sign())
        }),
        (Ftrunc, 0) | (Fmodf, 1) => (1, |f, [x, ..]| Float(f.integral(x, Round::TowardZero))),
        (_, 1..) => return None,
        (Fadd, _) => (2, |f, [x, y, _]| Float(f.add(x, y))),
        (Fsub, _) => (2, |f, [x, y, _]| Float(f.add(x, y ^ f.sign()))),
        (Fmul, _) => (2, |f, [x, y, _]| Float(f.multiply(x, y))),
        (Fdiv, _) => (2, |f, [x, y, _]| Float(f.divide(x, y))),
        (Frem, _) => (2, |f, [x, y, _]| Float(f.remainder(x, y))),
        (Fma, _) => (3, |f, [x, y, z]| Float(f.fused(x, y, z))),
        (Fmad, _) => (3, |f, [x, y, z]| Float(f.add(f.multiply(x, y), z))),
        (Fmuladd, _) => (3, |f, [x, y, z]| Either(f.fused(x, y, z), f.add(f.multiply(x, y), z))),
        (Fsqrt, _) => (1, |f, [x, ..]| Float(f.square_root(x))),
        (Ffrexp, _) => (1, |f, [x, ..]| Float(f.split(x).0)),
        (Ffloor, _) => (1, |f, [x, ..]| Float(f.integral(x, Round::TowardNegative))),
        (Fceil, _) => (1, |f, [x, ..]| Float(f.integral(x, Round::TowardPositive))),
        (Fround, _) => (1, |f, [x, ..]| Float(f.integral(x, Round::NearestTiesToAway))),
        (Frint | Fnearbyint | Froundeven, _) => (1, |f, [x, ..]| Float(f.integral(x, Round::NearestTiesToEven))),
        (Fcanonicalize, _) => (1, |f, [x, ..]| match x {
            _ if f.is_nan(x) => Float(x | f.quiet()),
            _ if f.is_denormal(x) => Either(x, x & f.sign()),
            _ => Float(x),
        }),
        (Fminimum, _) => (2, |f, [x, y, _]| Float(extreme(f, x, y, Ordering::Less))),
        (Fmaximum, _) => (2, |f, [x, y, _]| Float(extreme(f, x, y, Ordering::Greater))),
        (Fminimumnum, _) => (2, |f, [x, y, _]| Float(extreme_number(f, x, y, Ordering::Less))),
        (Fmaximumnum, _) => (2, |f, [x, y, _]| Float(extreme_number(f, x, y, Ordering::Greater))),
        (Fminnum | FminnumIeee, _) => (2, |f, [x, y, _]| loose_extreme(f, x, y, Ordering::Less)),
        (Fmaxnum | FmaxnumIeee, _) => (2, |f, [x, y, _]| loose_extreme(f, x, y, Ordering::Greater)),
        _ => return None,
    };
    let padded = |x: &[IBig]| std::array::from_fn(|at| x.get(at).map_or(0, bits));
    Some(Operation::new(&[Some(format); 3][..count], Some(format), move |x| apply(format, padded(x))))
}

/// An operation between formats, or with an integer on one side.
pub fn conversion(cx: &NodeContext) -> Option<Operation> {
    let (opcode, width, from_width) = (cx.node.op(), cx.shape.width, cx.operands.first()?.width);
    let between = |from: FloatFormat, to: FloatFormat, round: Round, is_exact: bool| {
        let converted = move |x: &[IBig]| match from.convert(bits(&x[0]), to, round) {
            y if is_exact && !to.is_nan(y) && to.convert(y, from, round) != bits(&x[0]) => Outcome::Promised(y),
            y => Outcome::Float(y),
        };
        Operation { is_partial: is_exact, ..Operation::new(&[Some(from)], Some(to), converted) }
    };
    let even = Round::NearestTiesToEven;
    Some(match (opcode, cx.operand_format(0), cx.format()) {
        (FpExtend, Some(from), Some(to)) => between(from, to, even, false),
        (FpRound, Some(from), Some(to)) => between(from, to, even, cx.immediate(1)? != 0),
        (FptruncRound, Some(from), Some(to)) => {
            let modes =
                [Round::TowardZero, even, Round::TowardPositive, Round::TowardNegative, Round::NearestTiesToAway];
            between(from, to, *modes.get(cx.immediate(1)?)?, false)
        }
        (Fp16ToFp, None, Some(to)) if from_width >= 16 => between(FloatFormat::Half, to, even, false),
        (Bf16ToFp, None, Some(to)) if from_width >= 16 => between(FloatFormat::BFloat, to, even, false),
        (FpToFp16, Some(from), None) if width >= 16 => between(from, FloatFormat::Half, even, false),
        (FpToBf16, Some(from), None) if width >= 16 => between(from, FloatFormat::BFloat, even, false),
        (SintToFp, None, Some(to)) => {
            Operation::new(&[None], Some(to), move |x| Outcome::Float(to.nearest(signed(&x[0], from_width))))
        }
        (UintToFp, None, Some(to)) => {
            let (nneg, greatest) = (cx.node.flags.parsed().nneg, ones(from_width - 1));
            let converted = move |x: &[IBig]| match nneg && x[0] > greatest {
                true => Outcome::Unspecified,
                false => Outcome::Float(to.nearest(x[0].clone())),
            };
            Operation { is_partial: nneg, ..Operation::new(&[None], Some(to), converted) }
        }
        (FpToSint | FpToUint | Lround | Llround | Lrint | Llrint, Some(from), None) => {
            let round = match opcode {
                Lround | Llround => Round::NearestTiesToAway,
                Lrint | Llrint => even,
                _ => Round::TowardZero,
            };
            let range = if opcode == FpToUint { IBig::ZERO..=ones(width) } else { !ones(width - 1)..=ones(width - 1) };
            let converted = move |x: &[IBig]| {
                let number = from.integer(from.integral(bits(&x[0]), round)).filter(|number| range.contains(number));
                number.map_or(Outcome::Unspecified, Outcome::Integer)
            };
            Operation { is_partial: true, ..Operation::new(&[Some(from)], None, converted) }
        }
        (FpToSintSat | FpToUintSat, Some(from), None) => {
            let clamp = if opcode == FpToSintSat { clamp_signed } else { clamp_unsigned };
            let narrow = cx.named_width(1)?;
            Operation::new(&[Some(from)], None, move |x| {
                let x = bits(&x[0]);
                let beyond = || IBig::from(from.compare(x, 0).map_or(0, |side| side as i8)) << narrow;
                Outcome::Integer(clamp(from.integer(x).unwrap_or_else(beyond), narrow))
            })
        }
        (Fldexp, Some(from), Some(to)) if from == to => {
            let (exponent_width, far) = (cx.operands.get(1)?.width, IBig::ONE << 20);
            Operation::new(&[Some(from), None], Some(to), move |x| {
                let exponent = signed(&x[1], exponent_width).clamp(-&far, far.clone());
                Outcome::Float(from.scaled(bits(&x[0]), exponent.try_into().unwrap_or_default()))
            })
        }
        (Ffrexp, Some(from), None) => Operation::new(&[Some(from)], None, move |x| match bits(&x[0]) {
            x if from.is_finite(x) => Outcome::Integer(from.split(x).1.into()),
            _ => Outcome::Open,
        }),
        _ => return None,
    })
}

/// A condition code, as 0 or 1.
pub fn comparison(code: CondCode, format: FloatFormat) -> Operation {
    // The bits of a code's number say whether it holds for equal, greater, less and unordered operands.
    let code = code as usize;
    Operation::new(&[Some(format); 2], None, move |x| {
        let bit = match format.compare(bits(&x[0]), bits(&x[1])) {
            Some(Ordering::Equal) => 0,
            Some(Ordering::Greater) => 1,
            Some(Ordering::Less) => 2,
            None if code >= 16 => return Outcome::Open,
            None => 3,
        };
        Outcome::Integer((code >> bit & 1).into())
    })
}

/// Whether a number is in one of some classes, as 0 or 1.
pub fn class_test(classes: usize, format: FloatFormat) -> Operation {
    Operation::new(&[Some(format)], None, move |x| {
        Outcome::Integer(u8::from(format.class(bits(&x[0])) & classes != 0).into())
    })
}

pub fn bits(number: &IBig) -> u128 {
    number.try_into().unwrap_or_default()
}

/// A NaN wins, and -0 is less than +0.
fn extreme(format: FloatFormat, x: u128, y: u128, side: Ordering) -> u128 {
    match format.compare(x, y) {
        None => format.quiet() | if format.is_nan(x) { x } else { y },
        Some(order) if order.then(y.cmp(&x)) == side => x,
        Some(_) => y,
    }
}

/// A NaN loses.
fn extreme_number(format: FloatFormat, x: u128, y: u128, side: Ordering) -> u128 {
    match (format.is_nan(x), format.is_nan(y)) {
        (true, false) => y,
        (false, true) => x,
        _ => extreme(format, x, y, side),
    }
}

/// LLVM's folds and its documents disagree on signalling NaNs and on the order of zeros, so both readings hold.
fn loose_extreme(format: FloatFormat, x: u128, y: u128, side: Ordering) -> Outcome {
    let number = extreme_number(format, x, y, side);
    if format.is_signalling(x) || format.is_signalling(y) {
        Outcome::Either(number, extreme(format, x, y, side))
    } else if format.compare(x, y) == Some(Ordering::Equal) {
        Outcome::Either(number, x ^ y ^ number)
    } else {
        Outcome::Float(number)
    }
}
