//! Floating-point formats: their fields, and correctly rounded arithmetic on their bits.

use dashu_int::ops::{BitTest, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};
use rustc_apfloat::{Float, FloatConvert, Round, ieee};

use crate::graph::{Scalar, Type};

/// `ppcf128` is none: LLVM does not fix how its operations round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
}

/// Evaluates an expression with `$float` naming the format's type.
macro_rules! in_format {
    ($format:expr, $float:ident => $body:expr) => {
        in_format!($format, $float, $body, Half Half, BFloat BFloat, Single Single, Double Double, X87 X87DoubleExtended, Quad Quad)
    };
    ($format:expr, $float:ident, $body:expr, $($ours:ident $theirs:ident),*) => {
        match $format {
            $(FloatFormat::$ours => {
                type $float = ieee::$theirs;
                $body
            })*
        }
    };
}

impl FloatFormat {
    /// Of a type's lanes.
    pub fn of(ty: Type) -> Option<FloatFormat> {
        Some(match ty.scalar {
            Scalar::F16 => FloatFormat::Half,
            Scalar::Bf16 => FloatFormat::BFloat,
            Scalar::F32 => FloatFormat::Single,
            Scalar::F64 => FloatFormat::Double,
            Scalar::F80 => FloatFormat::X87,
            Scalar::F128 => FloatFormat::Quad,
            _ => return None,
        })
    }

    pub fn of_width(width: usize) -> Option<FloatFormat> {
        [FloatFormat::Half, FloatFormat::Single, FloatFormat::Double, FloatFormat::X87, FloatFormat::Quad]
            .into_iter()
            .find(|x| x.width() == width)
    }

    pub fn width(self) -> usize {
        in_format!(self, F => F::BITS)
    }

    pub fn precision(self) -> usize {
        in_format!(self, F => F::PRECISION)
    }

    pub fn sign(self) -> u128 {
        1 << (self.width() - 1)
    }

    /// The bits below the leading one.
    pub fn fraction(self) -> u128 {
        (1 << (self.precision() - 1)) - 1
    }

    pub fn quiet(self) -> u128 {
        1 << (self.precision() - 2)
    }

    pub fn infinity(self) -> u128 {
        (self.sign() - 1) & !self.fraction()
    }

    pub fn default_nan(self) -> u128 {
        self.infinity() | self.quiet()
    }

    pub fn magnitude(self, x: u128) -> u128 {
        x & (self.sign() - 1)
    }

    pub fn is_nan(self, x: u128) -> bool {
        self.magnitude(x) > self.infinity()
    }

    pub fn is_signalling(self, x: u128) -> bool {
        self.is_nan(x) && x & self.quiet() == 0
    }

    pub fn is_finite(self, x: u128) -> bool {
        self.magnitude(x) < self.infinity()
    }

    pub fn is_denormal(self, x: u128) -> bool {
        (1..=self.fraction()).contains(&self.magnitude(x))
    }

    /// The x87 stores the leading bit, and what it makes of a wrong one is not defined.
    pub fn canonical(self, x: u128) -> u128 {
        if self == FloatFormat::X87 { x & !(1 << 63) | u128::from(self.magnitude(x) >> 64 != 0) << 63 } else { x }
    }

    pub fn add(self, x: u128, y: u128) -> u128 {
        in_format!(self, F => (F::from_bits(x) + F::from_bits(y)).value.to_bits())
    }

    pub fn multiply(self, x: u128, y: u128) -> u128 {
        in_format!(self, F => (F::from_bits(x) * F::from_bits(y)).value.to_bits())
    }

    pub fn divide(self, x: u128, y: u128) -> u128 {
        in_format!(self, F => (F::from_bits(x) / F::from_bits(y)).value.to_bits())
    }

    pub fn fused(self, x: u128, y: u128, z: u128) -> u128 {
        in_format!(self, F => F::from_bits(x).mul_add(F::from_bits(y), F::from_bits(z)).value.to_bits())
    }

    /// C's `fmod`. The library's takes an iteration for each power of two between the operands.
    pub fn remainder(self, x: u128, y: u128) -> u128 {
        if !self.is_finite(x) || self.is_nan(y) || self.magnitude(y) == 0 {
            return self.default_nan();
        }
        if self.magnitude(x) < self.magnitude(y) {
            return x;
        }
        let ((dividend, high), (divisor, low)) = (self.parts(x), self.parts(y));
        self.rounded((dividend << (high - low) as usize) % divisor, low) | x & self.sign()
    }

    pub fn square_root(self, x: u128) -> u128 {
        if self.magnitude(x) == 0 || x == self.infinity() {
            return x;
        }
        if x > self.infinity() {
            return self.default_nan();
        }
        let (digits, exponent) = self.parts(x);
        let extra = 2 * self.precision() + 4 + (exponent & 1) as usize;
        let square = digits << extra;
        let root = square.sqrt();
        let is_inexact = &root * &root != square;
        self.rounded(root | UBig::from(u8::from(is_inexact)), (exponent - extra as i32) / 2)
    }

    pub fn integral(self, x: u128, round: Round) -> u128 {
        in_format!(self, F => F::from_bits(x).round_to_integral(round).value.to_bits())
    }

    /// Times a power of two.
    pub fn scaled(self, x: u128, exponent: i32) -> u128 {
        in_format!(self, F => F::from_bits(x).scalbn(exponent).to_bits())
    }

    /// C's `frexp`.
    pub fn split(self, x: u128) -> (u128, i32) {
        let mut exponent = 0;
        (in_format!(self, F => F::from_bits(x).frexp(&mut exponent).to_bits()), exponent)
    }

    pub fn convert(self, x: u128, to: FloatFormat, round: Round) -> u128 {
        // Every format fits the widest, so this rounds once.
        let wide: ieee::Quad = in_format!(self, F => F::from_bits(x).convert(&mut false).value);
        in_format!(to, F => FloatConvert::<F>::convert_r(wide, round, &mut false).value.to_bits())
    }

    pub fn nearest(self, number: IBig) -> u128 {
        let sign = if number < IBig::ZERO { self.sign() } else { 0 };
        self.rounded(number.unsigned_abs(), 0) | sign
    }

    /// Towards zero. Only a finite number has one.
    pub fn integer(self, x: u128) -> Option<IBig> {
        let (digits, exponent) = self.is_finite(x).then(|| self.parts(x))?;
        let by = exponent.unsigned_abs() as usize;
        let size = IBig::from(if exponent < 0 { digits >> by } else { digits << by });
        Some(if x & self.sign() == 0 { size } else { -size })
    }

    /// From decimal, `inf` or `nan`.
    pub fn read(self, text: &str) -> Option<u128> {
        text.parse::<f64>().ok()?;
        in_format!(self, F => text.to_lowercase().parse::<F>().ok().map(Float::to_bits))
    }

    /// A finite magnitude as digits times a power of two.
    fn parts(self, x: u128) -> (UBig, i32) {
        let point = self.precision() - 1;
        let biased = (self.magnitude(x) >> (point + usize::from(self == FloatFormat::X87))) as i32;
        let digits = x & self.fraction() | u128::from(biased != 0) << point;
        (digits.into(), biased.max(1) - 1 + in_format!(self, F => F::MIN_EXP) - point as i32)
    }

    /// The reverse, for a number that is exact or no denormal.
    fn rounded(self, digits: UBig, exponent: i32) -> u128 {
        // Two more bits, the last standing for all that follow, round as the whole would.
        let dropped = digits.bit_len().saturating_sub(self.precision() + 2);
        let is_inexact = digits.trailing_zeros().is_some_and(|zeros| zeros < dropped);
        let kept = u128::try_from(digits >> dropped).unwrap_or_default() | u128::from(is_inexact);
        self.scaled(in_format!(self, F => F::from_u128(kept).value.to_bits()), exponent + dropped as i32)
    }
}
