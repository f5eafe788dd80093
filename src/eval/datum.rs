//! Values: lanes of any width, each with its undefined bits or its poison.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use smallvec::SmallVec;

use crate::graph::Type;

/// Types of more bits than this have no values here, which bounds the cost of one node.
const MAX_BITS: usize = 1 << 16;

/// A scalar is one lane. Floating-point lanes are plain bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub lanes: usize,
    pub width: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datum {
    pub width: usize,
    pub lanes: SmallVec<[Lane; 1]>,
}

/// Neither number is negative, they have no bit in common, and both are zero in poison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    pub bits: IBig,
    /// The bits that may be either.
    pub free: IBig,
    pub poison: bool,
}

impl Shape {
    /// Chains and glue have none. A scalable vector has one only where `vscale` is given.
    pub fn of(ty: Type, vscale: Option<usize>) -> Option<Shape> {
        let lanes = (ty.lanes() as usize).checked_mul(if ty.is_scalable { vscale? } else { 1 })?;
        let width = ty.scalar_bits() as usize;
        (1..=MAX_BITS).contains(&lanes.checked_mul(width)?).then_some(Shape { lanes, width })
    }

    pub fn fixed(ty: Type) -> Option<Shape> {
        Shape::of(ty, None)
    }

    pub fn bits(self) -> usize {
        self.lanes * self.width
    }

    pub fn filled(self, mut lane: impl FnMut(usize) -> Lane) -> Datum {
        let lanes = if self.lanes == 1 { SmallVec::from_buf([lane(0)]) } else { (0..self.lanes).map(lane).collect() };
        Datum { width: self.width, lanes }
    }
}

impl Datum {
    pub fn shape(&self) -> Shape {
        Shape { lanes: self.lanes.len(), width: self.width }
    }

    /// Whether all that this may be, `original` may be too.
    pub fn refines(&self, original: &Datum) -> bool {
        self.shape() == original.shape() && self.lanes.iter().zip(&original.lanes).all(|(new, old)| new.refines(old))
    }

    /// The same bits in lanes of another width, which divides their number. Poison takes each lane that it touches.
    pub fn bitcast_to(&self, width: usize, big_endian: bool) -> Datum {
        if width == self.width {
            return self.clone();
        }
        let shape = Shape { lanes: self.shape().bits() / width, width };
        let from_low = |index: usize, count: usize| if big_endian { count - 1 - index } else { index };
        shape.filled(|index| {
            let start = from_low(index, shape.lanes) * width;
            let mut joined = Lane::default();
            for part in start / self.width..=(start + width - 1) / self.width {
                let lane = &self.lanes[from_low(part, self.lanes.len())];
                if lane.poison {
                    return Lane::POISON;
                }
                let at = part * self.width;
                let moved = |bits: &IBig| if at >= start { bits << (at - start) } else { bits >> (start - at) };
                joined.bits |= moved(&lane.bits);
                joined.free |= moved(&lane.free);
            }
            joined.any_resized(width, width)
        })
    }
}

impl Lane {
    pub const POISON: Lane = Lane { bits: IBig::ZERO, free: IBig::ZERO, poison: true };

    /// The low bits of a number, in two's complement.
    pub fn new(number: impl Into<IBig>, width: usize) -> Lane {
        Lane { bits: number.into() & ones(width), ..Lane::default() }
    }

    pub fn undef(width: usize) -> Lane {
        Lane { free: ones(width), ..Lane::default() }
    }

    pub fn with_free(self, free: IBig) -> Lane {
        if self.poison || free.is_zero() {
            self
        } else {
            Lane { bits: self.bits & !&free, free: self.free | free, poison: false }
        }
    }

    /// The one number that the lane is, if it is one and fits.
    pub fn index(&self) -> Option<usize> {
        usize::try_from(&self.bits).ok().filter(|_| !self.poison && self.free.is_zero())
    }

    /// The bits of a lane that is no wider than a floating-point number.
    pub fn low_bits(&self) -> u128 {
        (&self.bits).try_into().unwrap_or_default()
    }

    /// Truncated, or extended with free bits.
    pub fn any_resized(&self, from: usize, to: usize) -> Lane {
        let kept = ones(from.min(to));
        Lane { bits: &self.bits & &kept, free: &self.free & &kept, poison: self.poison }.with_free(ones(to) ^ kept)
    }

    /// The least lane that both refine.
    pub fn either(&self, other: &Lane) -> Lane {
        if other.poison { Lane::POISON } else { self.clone().with_free(&other.free | (&self.bits ^ &other.bits)) }
    }

    fn refines(&self, original: &Lane) -> bool {
        self == original || original.either(self) == *original
    }
}

pub fn ones(width: usize) -> IBig {
    if width <= 128 { IBig::from(u128::MAX.unbounded_shr(128 - width as u32)) } else { (IBig::ONE << width) - 1 }
}

/// Bits read as two's complement.
pub fn signed(bits: &IBig, width: usize) -> IBig {
    if bits.bit(width - 1) { !(bits ^ ones(width)) } else { bits.clone() }
}
