//! Inputs that find faults.

use dashu_int::IBig;
use fastrand::Rng;

use super::datum::{Datum, Lane, Shape, ones};
use super::format::FloatFormat;

/// Each lane is an edge value or random bits. None is undefined or poison.
///
/// Lanes as wide as a floating-point type get its edge values too, since a bitcast can make one of any integer.
pub fn sample(shape: Shape, random: &mut Rng) -> Datum {
    let (width, format) = (shape.width, FloatFormat::of_width(shape.width));
    shape.filled(|_| {
        let number = match (random.u8(..if format.is_some() { 14 } else { 10 }), format) {
            (0 | 1, _) => random.i8(-2..=2).into(),
            (2, _) => (IBig::ONE << (width - 1)) + random.i8(-1..=1),
            (3, _) => (IBig::ONE << random.usize(..width)) - random.u8(..2),
            (4, _) => !ones(random.usize(..width)),
            (5, _) => random.usize(..=width).into(),
            (10, Some(FloatFormat::Half)) => sample_float(FloatFormat::BFloat, random).into(),
            (10.., Some(format)) => sample_float(format, random).into(),
            _ => random_bits(width, random),
        };
        Lane::new(number, width)
    })
}

/// A number where arithmetic, rounding or conversion changes its ways, or one of moderate size.
pub fn sample_float(format: FloatFormat, random: &mut Rng) -> u128 {
    let (infinity, fraction) = (format.infinity(), format.fraction());
    let one = format.nearest(IBig::ONE);
    // The lowest bit of the exponent.
    let unit = (fraction + 1) << u8::from(format == FloatFormat::X87);
    let magnitude = match random.u8(..12) {
        0 | 1 => 0,
        2 => infinity,
        3 => infinity | [format.quiet(), format.quiet(), 1, fraction][random.usize(..4)],
        // The least and greatest denormal and normal numbers.
        4 => format.canonical([1, fraction, unit, (infinity - unit) | fraction][random.usize(..4)]),
        5 => one,
        6 | 7 => format.scaled(format.nearest(random.u8(1..16).into()), random.i32(-2..=0)),
        // Around the ends of the integer types.
        8 => {
            let power = format.scaled(one, [7, 8, 15, 16, 31, 32, 63, 64, random.i32(-70..70)][random.usize(..9)]);
            format.canonical((power + 1).saturating_sub(random.u128(..3)))
        }
        _ => format.scaled(one | random.u128(..) & fraction, random.i32(-4..12)),
    };
    magnitude | if random.bool() { format.sign() } else { 0 }
}

pub fn random_bits(width: usize, random: &mut Rng) -> IBig {
    (0..width.div_ceil(64)).fold(IBig::ZERO, |bits, _| (bits << 64) | IBig::from(random.u64(..))) & ones(width)
}
