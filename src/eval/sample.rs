//! Inputs that find faults.

use dashu_int::IBig;
use fastrand::Rng;

use super::datum::{Datum, Lane, Shape, ones};

/// Each lane is an edge value or random bits. None is undefined or poison.
pub fn sample(shape: Shape, random: &mut Rng) -> Datum {
    let width = shape.width;
    shape.filled(|_| {
        let number = match random.u8(..10) {
            0 | 1 => random.i8(-2..=2).into(),
            2 => (IBig::ONE << (width - 1)) + random.i8(-1..=1),
            3 => (IBig::ONE << random.usize(..width)) - random.u8(..2),
            4 => !ones(random.usize(..width)),
            5 => random.usize(..=width).into(),
            _ => random_bits(width, random),
        };
        Lane::new(number, width)
    })
}

pub fn random_bits(width: usize, random: &mut Rng) -> IBig {
    (0..width.div_ceil(64)).fold(IBig::ZERO, |bits, _| (bits << 64) | IBig::from(random.u64(..))) & ones(width)
}
