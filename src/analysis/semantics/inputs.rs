//! Inputs that are likely to show a difference.

use fastrand::Rng;

use crate::eval::symbolic::{Role, Variable, low_ones};
use crate::eval::{Shape, sample};

pub const CORNERS: usize = 5;
const STYLES: [Style; 7] =
    [Style::Bits, Style::Edges, Style::Edges, Style::Corners, Style::Small, Style::Constants, Style::Constants];

/// A value for each variable.
pub type Trial = Vec<u128>;

/// The variables of one leaf.
#[derive(Default)]
pub struct Input {
    pub leaf: usize,
    /// Each with its width.
    pub lanes: Vec<(usize, usize)>,
    pub poison: Vec<usize>,
}

pub struct Inputs {
    pub list: Vec<Input>,
    /// The variables for what an execution picks, with their widths.
    pub choices: Vec<(usize, usize)>,
    pub random: Rng,
    /// The numbers that occur in the cone, each read as unsigned and as signed.
    constants: Vec<u128>,
    variables: usize,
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
    /// Of the variables with these indices. `seen` are numbers with their widths.
    pub fn new(
        variables: &[Variable],
        used: impl Iterator<Item = usize>,
        seen: impl Iterator<Item = (u128, usize)>,
    ) -> Inputs {
        let (mut list, mut choices): (Vec<Input>, _) = (Vec::new(), Vec::new());
        for at in used {
            let Variable { role, owner, width, .. } = variables[at];
            if role == Role::Choice {
                choices.push((at, width));
                continue;
            }
            let leaf = owner as usize;
            list.extend((list.len()..=leaf).map(|leaf| Input { leaf, ..Input::default() }));
            if role == Role::Bits { list[leaf].lanes.push((at, width)) } else { list[leaf].poison.push(at) }
        }
        list.retain(|input| !input.lanes.is_empty() || !input.poison.is_empty());
        let signed = |bits: u128, width: usize| if bits >> (width - 1) == 1 { bits | !low_ones(width) } else { bits };
        let mut constants: Vec<u128> = seen.flat_map(|(bits, width)| [bits, signed(bits, width)]).chain([1]).collect();
        constants.sort_unstable();
        constants.dedup();
        Inputs { list, choices, random: Rng::with_seed(0), constants, variables: variables.len() }
    }

    pub fn bits(&self) -> usize {
        self.list.iter().flat_map(|input| &input.lanes).map(|lane| lane.1).sum()
    }

    /// With fresh choices, and each lane from its input's place in the list and its width.
    pub fn trial(&mut self, mut lane: impl FnMut(usize, usize) -> u128) -> Trial {
        let mut trial = vec![0; self.variables];
        for (place, input) in self.list.iter().enumerate() {
            input.lanes.iter().for_each(|&(at, width)| trial[at] = lane(place, width) & low_ones(width));
        }
        let common = self.random.u8(..8);
        for &(at, width) in &self.choices {
            let way = if common < 2 { common } else { self.random.u8(..4) };
            trial[at] = [0, u128::MAX, self.random.u128(..), self.random.u128(..)][usize::from(way)] & low_ones(width);
        }
        trial
    }

    /// As `round` counts up, each two neighbours in the list take each pair of corners.
    pub fn corners(&mut self, round: usize) -> Trial {
        self.trial(|place, width| corner([round, round / CORNERS][place % 2] % CORNERS, width))
    }

    pub fn all(&mut self) -> Trial {
        let (common, mut trial) = (self.random.bool().then(|| self.style()), self.trial(|_, _| 0));
        for place in 0..self.list.len() {
            if place > 0 && self.random.u8(..5) == 0 {
                self.relate(&mut trial, place);
            } else {
                let style = common.unwrap_or_else(|| self.style());
                self.fill(&mut trial, place, style);
            }
        }
        trial
    }

    pub fn renew(&mut self, trial: &mut Trial, place: usize) {
        let style = self.style();
        self.fill(trial, place, style);
    }

    fn style(&mut self) -> Style {
        STYLES[self.random.usize(..STYLES.len())]
    }

    fn fill(&mut self, trial: &mut Trial, place: usize, style: Style) {
        let (is_splat, mut number) = (self.random.u8(..4) == 0, 0);
        for index in 0..self.list[place].lanes.len() {
            let (at, width) = self.list[place].lanes[index];
            if index == 0 || !is_splat {
                number = self.lane(width, style);
            }
            trial[at] = number & low_ones(width);
        }
    }

    fn lane(&mut self, width: usize, style: Style) -> u128 {
        match style {
            Style::Bits => self.random.u128(..),
            Style::Edges => sample(Shape { lanes: 1, width }, &mut self.random).lanes[0].low_bits(),
            Style::Corners => corner(self.random.usize(..CORNERS), width),
            Style::Small => {
                let bits = self.random.u32(1..=6);
                self.random.u128(..1 << bits)
            }
            Style::Constants => self.near_a_constant(width),
        }
    }

    fn near_a_constant(&mut self, width: usize) -> u128 {
        let [first, second] = [(); 2].map(|()| self.constants[self.random.usize(..self.constants.len())]);
        let amount = usize::try_from(second).unwrap_or(0) % width;
        let number = match self.random.u8(..16) {
            0 => first.wrapping_neg(),
            1 => !first,
            2 => 1 << amount,
            3 => first << amount,
            4 => first >> amount,
            5 => first.wrapping_add(second),
            6 | 7 => first.wrapping_sub(second),
            8 => first ^ second,
            9 => first.wrapping_mul(second),
            10 => first ^ (1 << self.random.usize(..width)),
            _ => first,
        };
        number.wrapping_add_signed([0, 0, 1, -1][self.random.usize(..4)])
    }

    /// Equal to an earlier input, near it, or its opposite.
    fn relate(&mut self, trial: &mut Trial, place: usize) {
        let (relation, other) = (self.random.u8(..9), &self.list[self.random.usize(..place)].lanes);
        let distance = self.constants[self.random.usize(..self.constants.len())];
        for (&(at, width), &(theirs, _)) in self.list[place].lanes.iter().zip(other.iter().cycle()) {
            let bits = trial[theirs];
            let number = match relation {
                0 => bits.wrapping_add(1),
                1 => bits.wrapping_sub(1),
                2 => bits.wrapping_neg(),
                3 => !bits,
                4 => bits.wrapping_add(distance),
                5 => bits.wrapping_sub(distance),
                _ => bits,
            };
            trial[at] = number & low_ones(width);
        }
    }
}

/// 0, 1, -1, and the least and the greatest signed number.
fn corner(index: usize, width: usize) -> u128 {
    [0, 1, u128::MAX, 1 << (width - 1), low_ones(width - 1)][index]
}
