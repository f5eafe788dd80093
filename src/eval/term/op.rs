//! The operations on bit vectors, and what each gives for known operands.

use dashu_int::IBig;
use rustc_apfloat::Round;

use crate::eval::datum::{ones, signed};
use crate::eval::format::FloatFormat;

/// Division by zero and long shifts give what they do in SMT-LIB. A condition is one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Of up to 128 bits.
    Constant(u128),
    /// An index into the arena's wider constants.
    WideConstant(u32),
    Variable(u32),
    Not,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Udiv,
    Urem,
    Sdiv,
    Srem,
    Shl,
    Lshr,
    Ashr,
    /// From this bit upwards.
    Extract(u32),
    /// The high part first.
    Concat,
    SignExtend,
    Ite,
    Eq,
    Ult,
    Slt,
    /// On the bits of numbers of this format. Every NaN comes out as the default one.
    Float(FloatOp, FloatFormat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Mul,
    Div,
    Fma,
    Sqrt,
    Integral(Rounding),
    Convert(FloatFormat, Rounding),
    FromSigned,
    /// Towards zero, for a number that fits.
    ToSigned,
    /// These four are C's `fmod`, `ldexp` and `frexp`, which SMT-LIB lacks.
    Rem,
    Scale,
    Mantissa,
    Exponent,
}

/// In the order of LLVM's `RoundingMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    TowardZero,
    NearestEven,
    TowardPositive,
    TowardNegative,
    NearestAway,
}

impl Rounding {
    pub const ALL: [Rounding; 5] =
        [Self::TowardZero, Self::NearestEven, Self::TowardPositive, Self::TowardNegative, Self::NearestAway];

    fn for_apfloat(self) -> Round {
        use Round::*;
        [TowardZero, NearestTiesToEven, TowardPositive, TowardNegative, NearestTiesToAway][self as usize]
    }
}

pub fn low_ones(width: usize) -> u128 {
    u128::MAX.unbounded_shr(128 - width.min(128) as u32)
}

impl Op {
    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, And | Or | Xor | Add | Mul | Eq | Float(FloatOp::Add | FloatOp::Mul, _))
    }

    /// Where no width is over 128. `from` is that of the first operand.
    #[inline]
    pub fn on_words(self, [a, b, c]: [u128; 3], from: usize, width: usize) -> u128 {
        let signed = |x: u128| (x << (128 - from)).cast_signed() >> (128 - from);
        let amount = || b.min(128) as u32;
        let result = match self {
            Op::Constant(bits) => bits,
            Op::WideConstant(_) | Op::Variable(_) => unreachable!("the caller has its value"),
            Op::Not => !a,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::Udiv => a.checked_div(b).unwrap_or(u128::MAX),
            Op::Urem => a.checked_rem(b).unwrap_or(a),
            Op::Sdiv if b == 0 => (if signed(a) < 0 { 1 } else { -1i128 }).cast_unsigned(),
            Op::Sdiv => signed(a).wrapping_div(signed(b)).cast_unsigned(),
            Op::Srem if b == 0 => a,
            Op::Srem => signed(a).wrapping_rem(signed(b)).cast_unsigned(),
            Op::Shl => a.unbounded_shl(amount()),
            Op::Lshr => a.unbounded_shr(amount()),
            Op::Ashr => signed(a).unbounded_shr(amount()).cast_unsigned(),
            Op::Extract(low) => a >> low,
            Op::Concat => a << (width - from) | b,
            Op::SignExtend => signed(a).cast_unsigned(),
            Op::Ite => [c, b][a as usize],
            Op::Eq => (a == b).into(),
            Op::Ult => (a < b).into(),
            Op::Slt => (signed(a) < signed(b)).into(),
            Op::Float(op, format) => {
                let result = op.on_numbers(format, [a, b, c].map(IBig::from), from) & ones(width);
                result.try_into().unwrap_or_default()
            }
        };
        result & low_ones(width)
    }

    /// The same for any widths.
    pub fn on_numbers(self, [a, b, c]: [IBig; 3], from: usize, width: usize) -> IBig {
        let (left, right) = (|| signed(&a, from), || signed(&b, from));
        let amount = || usize::try_from(&b).map_or(width, |by| by.min(width));
        let result = match self {
            Op::Constant(_) | Op::WideConstant(_) | Op::Variable(_) => unreachable!("the caller has its value"),
            Op::Not => !a,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Mul => a * b,
            Op::Udiv if b.is_zero() => IBig::NEG_ONE,
            Op::Sdiv if b.is_zero() => IBig::from(if left() < IBig::ZERO { 1 } else { -1 }),
            Op::Urem | Op::Srem if b.is_zero() => a,
            Op::Udiv => a / b,
            Op::Urem => a % b,
            Op::Sdiv => left() / right(),
            Op::Srem => left() % right(),
            Op::Shl => &a << amount(),
            Op::Lshr => &a >> amount(),
            Op::Ashr => left() >> amount(),
            Op::Extract(low) => a >> low as usize,
            Op::Concat => a << (width - from) | b,
            Op::SignExtend => left(),
            Op::Ite if a.is_zero() => c,
            Op::Ite => b,
            Op::Eq => u8::from(a == b).into(),
            Op::Ult => u8::from(a < b).into(),
            Op::Slt => u8::from(left() < right()).into(),
            Op::Float(op, format) => op.on_numbers(format, [a, b, c], from),
        };
        result & ones(width)
    }
}

impl FloatOp {
    /// `None` if the result is an integer.
    pub fn result(self, format: FloatFormat) -> Option<FloatFormat> {
        match self {
            FloatOp::ToSigned | FloatOp::Exponent => None,
            FloatOp::Convert(to, _) => Some(to),
            _ => Some(format),
        }
    }

    fn on_numbers(self, format: FloatFormat, operands: [IBig; 3], from: usize) -> IBig {
        let [x, y, z] = operands.each_ref().map(|bits| format.canonical(bits.try_into().unwrap_or_default()));
        let result = match self {
            FloatOp::Add => format.add(x, y),
            FloatOp::Mul => format.multiply(x, y),
            FloatOp::Div => format.divide(x, y),
            FloatOp::Fma => format.fused(x, y, z),
            FloatOp::Sqrt => format.square_root(x),
            FloatOp::Integral(rounding) => format.integral(x, rounding.for_apfloat()),
            FloatOp::Convert(to, rounding) => format.convert(x, to, rounding.for_apfloat()),
            FloatOp::FromSigned => format.nearest(signed(&operands[0], from)),
            FloatOp::ToSigned => return format.integer(x).unwrap_or_default(),
            FloatOp::Rem => format.remainder(x, y),
            FloatOp::Scale => format.scaled(x, y as i32),
            FloatOp::Mantissa => format.split(x).0,
            FloatOp::Exponent => return format.split(x).1.into(),
        };
        self.result(format).filter(|to| to.is_nan(result)).map_or(result, FloatFormat::default_nan).into()
    }
}
