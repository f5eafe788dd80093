//! Inputs that are likely to show a difference.

use dashu_int::IBig;
use fastrand::Rng;

use super::leaves::FreeVariable;
use crate::eval::{Datum, Lane, Shape, random_bits, sample, signed};

pub const CORNERS: usize = 5;
const STYLES: [Style; 7] =
    [Style::Bits, Style::Edges, Style::Edges, Style::Corners, Style::Small, Style::Constants, Style::Constants];

pub struct Inputs {
    pub random: Rng,
    /// The numbers that occur in the cone, each read as unsigned and as signed.
    constants: Vec<IBig>,
}

/// What the lanes of one input have in common.
#[derive(Clone, Copy)]
enum Style {
    Bits,
    Edges,
    Corners,
    /// They keep shifts short and sums from wrapping, where others make poison.
    Small,
    Constants,
}

impl Inputs {
    pub fn new<'a>(seen: impl Iterator<Item = &'a Datum>) -> Inputs {
        let lanes = seen.flat_map(|datum| datum.lanes.iter().map(|lane| (&lane.bits, datum.width)));
        let mut constants: Vec<IBig> = lanes.flat_map(|(bits, width)| [bits.clone(), signed(bits, width)]).collect();
        constants.push(IBig::ONE);
        constants.sort_unstable();
        constants.dedup();
        Inputs { random: Rng::with_seed(0), constants }
    }

    /// A source for each leaf.
    pub fn all(&mut self, leaves: &[FreeVariable]) -> Vec<Datum> {
        let common = self.random.bool().then(|| self.style());
        let mut sources: Vec<Datum> = Vec::with_capacity(leaves.len());
        for leaf in leaves {
            let is_related = !sources.is_empty() && self.random.u8(..5) == 0;
            let source = if is_related {
                let other = self.random.usize(..sources.len());
                self.related(leaf.source, &sources[other])
            } else {
                let style = common.unwrap_or_else(|| self.style());
                self.styled(leaf, style)
            };
            sources.push(source);
        }
        sources
    }

    pub fn one(&mut self, leaf: &FreeVariable) -> Datum {
        let style = self.style();
        self.styled(leaf, style)
    }

    fn style(&mut self) -> Style {
        STYLES[self.random.usize(..STYLES.len())]
    }

    fn styled(&mut self, leaf: &FreeVariable, style: Style) -> Datum {
        if leaf.source.lanes > 1 && self.random.u8(..4) == 0 {
            let lane = self.lane(leaf, style);
            return leaf.source.filled(|_| lane.clone());
        }
        leaf.source.filled(|_| self.lane(leaf, style))
    }

    fn lane(&mut self, leaf: &FreeVariable, style: Style) -> Lane {
        let width = leaf.source.width;
        let number = match style {
            Style::Bits => random_bits(width, &mut self.random),
            Style::Edges => return sample(Shape { lanes: 1, width }, &mut self.random).lanes[0].clone(),
            Style::Corners => corner(self.random.usize(..CORNERS), width),
            Style::Small => {
                let bits = self.random.u32(1..=6);
                self.random.u8(..1 << bits).into()
            }
            Style::Constants => self.near_a_constant(width),
        };
        Lane::new(number, width)
    }

    fn near_a_constant(&mut self, width: usize) -> IBig {
        let [first, second] = [(); 2].map(|()| self.constants[self.random.usize(..self.constants.len())].clone());
        let amount = usize::try_from(&second).unwrap_or(0) % width;
        let number = match self.random.u8(..16) {
            0 => -first,
            1 => !first,
            2 => IBig::ONE << amount,
            3 => first << amount,
            4 => first >> amount,
            5 => first + second,
            6 | 7 => first - second,
            8 => first ^ second,
            9 => first * second,
            10 => first ^ (IBig::ONE << self.random.usize(..width)),
            _ => first,
        };
        number + IBig::from([0, 0, 1, -1][self.random.usize(..4)])
    }

    /// Equal to another input, next to it, or its opposite.
    fn related(&mut self, shape: Shape, other: &Datum) -> Datum {
        let relation = self.random.u8(..7);
        shape.filled(|at| {
            let bits = &other.lanes[at % other.lanes.len()].bits;
            let number = match relation {
                0 => bits + IBig::ONE,
                1 => bits - IBig::ONE,
                2 => -bits,
                3 => !bits,
                _ => bits.clone(),
            };
            Lane::new(number, shape.width)
        })
    }
}

/// As `round` counts up, each two neighbours in the list take each pair of corners.
pub fn corners(leaves: &[FreeVariable], round: usize) -> Vec<Datum> {
    let source = |(at, leaf): (usize, &FreeVariable)| {
        let number = corner([round, round / CORNERS][at % 2] % CORNERS, leaf.source.width);
        leaf.source.filled(|_| Lane::new(number.clone(), leaf.source.width))
    };
    leaves.iter().enumerate().map(source).collect()
}

/// 0, 1, -1, and the least and the greatest signed number.
fn corner(index: usize, width: usize) -> IBig {
    match index {
        3 | 4 => (IBig::ONE << (width - 1)) - (index - 3),
        _ => [0, 1, -1][index].into(),
    }
}
