//! Where inputs come from: edge values, the function's constants, hints and chance, or an earlier input.

use dashu_int::IBig;
use fastrand::Rng;

use super::code::Code;
use super::constraints::Constraints;
use super::execute::Execution;
use super::memory::{ARENA, ARENA_BYTES};
use super::state::{Input, Place, Source};
use super::types::{Field, address_of, is_defined, pointer};
use crate::eval::{Datum, Lane, Shape, ones, random_bits, sample, sample_float, signed};

/// Buffers lie in the middle of the arena, so far apart.
const BUFFER_DISTANCE: u64 = 2048;
const BUFFERS: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Small numbers where they may be counts and indices, so that the function gets far.
    Tame,
    Edge,
    NearConstant,
    Random,
    Hint,
    /// Another of these for each value.
    Mixed,
}

#[derive(Clone, Copy)]
enum Placement {
    Apart,
    /// In steps of so many bytes.
    Overlapping(u64),
    /// This buffer ends where the arena does, so that reading past it faults.
    AtEnd(u64),
}

pub struct Generator {
    random: Rng,
    arena: u64,
    constants: Vec<(Field, Lane)>,
    hints: Vec<Datum>,
    makes_pointers: bool,
    may_overlap: bool,
    /// With the work that each has taken. They get equal shares, since some make endless loops.
    kinds: Vec<(Kind, u64)>,
    kind: usize,
    placement: Placement,
    /// How many bytes of each buffer were read or written lately.
    extents: [u64; BUFFERS as usize],
    /// Of the present input.
    buffers: u64,
    drawn: Vec<Datum>,
}

fn buffer(arena: u64, index: u64) -> u64 {
    arena + ARENA_BYTES / 2 + index % BUFFERS * BUFFER_DISTANCE
}

impl Generator {
    /// `hints` are values that are worth trying, such as those of a counterexample.
    pub fn new(code: &Code, function: usize, hints: &[Datum]) -> Generator {
        let reachable = code.reachable(function);
        let functions = || reachable.iter().filter_map(|&index| Some((index, code.functions[index].as_ref().ok()?)));
        let numbers = functions().flat_map(|(_, it)| &it.constants).filter(|(field, _)| !field.is_pointer());
        let lanes = numbers.flat_map(|(field, datum)| {
            datum.lanes.iter().filter(|lane| is_defined(lane)).map(|lane| (field.lane(), lane.clone()))
        });
        let mut constants: Vec<(Field, Lane)> = lanes.collect();
        constants.sort_by(|one, other| (one.0.shape.width, &one.1.bits).cmp(&(other.0.shape.width, &other.1.bits)));
        constants.dedup();
        let kinds = [Kind::Tame, Kind::Edge, Kind::NearConstant, Kind::Random, Kind::Mixed, Kind::Mixed];
        Generator {
            random: Rng::with_seed(1),
            arena: code.start_of(ARENA),
            constants,
            hints: hints.to_vec(),
            makes_pointers: functions().any(|(_, it)| it.makes_pointers),
            // A callee's `noalias` is not checked.
            may_overlap: functions()
                .all(|(index, it)| index == function || it.parameters.iter().all(|it| !it.is_noalias)),
            kinds: hints.first().map(|_| Kind::Hint).into_iter().chain(kinds).map(|kind| (kind, 0)).collect(),
            kind: 0,
            placement: Placement::Apart,
            extents: [0; _],
            buffers: 0,
            drawn: Vec::new(),
        }
    }

    /// Ends an input, which took so much work, and starts the next.
    pub fn advance(&mut self, execution: Option<&Execution>, work: u64) {
        self.kinds[self.kind].1 += work;
        if let (Some(execution), Placement::Apart) = (execution, self.placement) {
            self.measure_buffers(execution);
        }
        self.kind = (0..self.kinds.len()).min_by_key(|&at| self.kinds[at].1).unwrap_or(0);
        self.placement = match self.random.u8(..8) {
            0 | 1 if self.may_overlap => Placement::Overlapping(1 << self.random.u8(..6)),
            2 if self.buffers > 0 => Placement::AtEnd(self.random.u64(..self.buffers.min(BUFFERS))),
            _ => Placement::Apart,
        };
        (self.buffers, self.drawn) = (0, Vec::new());
    }

    fn measure_buffers(&mut self, execution: &Execution) {
        let read = execution.input.keys().filter_map(|place| match place {
            Place::Memory { object: ARENA, offset, size } => Some(self.arena + offset + size),
            _ => None,
        });
        let written = execution
            .memory
            .iter()
            .filter_map(|span| Some(span.address + span.is_written.iter().rposition(|&it| it)? as u64 + 1));
        self.extents.fill(0);
        for offset in read.chain(written).filter_map(|end| end.checked_sub(buffer(self.arena, 0) + 1)) {
            if let Some(extent) = self.extents.get_mut((offset / BUFFER_DISTANCE) as usize) {
                *extent = (offset % BUFFER_DISTANCE + 1).max(*extent);
            }
        }
    }

    fn address(&mut self, constraints: &Constraints) -> u64 {
        let (index, random) = (self.buffers % BUFFERS, &mut self.random);
        self.buffers += 1;
        let address = match self.placement {
            Placement::Overlapping(step) => buffer(self.arena, 0) + step * random.u64(..4),
            Placement::AtEnd(last) if last == index && self.extents[index as usize] > 0 => {
                (self.arena + ARENA_BYTES).saturating_sub(self.extents[index as usize].max(constraints.dereferenceable))
            }
            _ => buffer(self.arena, index),
        };
        address - address % constraints.align.max(1)
    }

    fn lane(&mut self, field: &Field, kind: Kind, is_count: bool) -> Lane {
        let (width, format, random) = (field.shape.width, field.format(), &mut self.random);
        let number = match (kind, format) {
            (Kind::Hint, _) if let Some(hint) = random.choice(&self.hints) => {
                let bits = &hint.lanes[random.usize(..hint.lanes.len())].bits;
                if random.bool() { signed(bits, hint.width) } else { bits.clone() }
            }
            (Kind::NearConstant, _) if let Some((from, Lane { bits, .. })) = random.choice(&self.constants) => {
                let constant = signed(bits, from.shape.width);
                match (format, from.format(), random.u8(..8)) {
                    (Some(to), None, _) => to.nearest(constant).into(),
                    (_, _, 0) => -constant,
                    (_, None, 1) => constant << random.usize(..width),
                    (_, None, 2) => (IBig::ONE << (bits % width)) - random.u8(..2),
                    (_, _, 3) => constant | random_bits(width, random) << random.usize(..width),
                    (_, _, 4) => constant * random.u8(2..9) + random.i8(-1..=1),
                    _ => constant + random.i8(-1..=1),
                }
            }
            (Kind::Tame, None) if is_count => {
                IBig::from([random.u8(..5), random.u8(..18), random.u8(..140)][random.usize(..3)])
            }
            (Kind::Tame, Some(format)) => {
                format.scaled(format.nearest(random.i8(..).into()), random.i32(-3..=0)).into()
            }
            (Kind::Tame | Kind::Random, _) => random_bits(width, random),
            (_, Some(format)) => sample_float(format, random).into(),
            (_, None) => sample(Shape { lanes: 1, width }, random).lanes.remove(0).bits,
        };
        let lane = Lane::new(number, width);
        format.map_or(lane.clone(), |format| Lane::new(format.canonical(lane.low_bits()), width))
    }

    fn number(&mut self, place: Place, field: &Field) -> Datum {
        let mut kind = self.kinds[self.kind].0;
        let is_count = field.shape.lanes == 1 && (matches!(place, Place::Argument { .. }) || self.random.u8(..4) == 0);
        if kind == Kind::Mixed || kind == Kind::Hint && self.random.u8(..4) == 0 {
            kind = [Kind::Tame, Kind::Tame, Kind::Edge, Kind::NearConstant, Kind::Random][self.random.usize(..5)];
        }
        // Comparisons need values that are equal, and a counterexample may need its lanes in their order.
        let pool = if kind == Kind::Hint { &self.hints } else { &self.drawn };
        let alike: Vec<&Datum> = pool.iter().rev().take(16).filter(|datum| datum.shape() == field.shape).collect();
        let model = self
            .random
            .choice(alike)
            .filter(|_| self.random.u8(..if kind == Kind::Hint { 2 } else { 8 }) == 0)
            .cloned();
        let (changes, is_splat) = (self.random.bool() && kind != Kind::Hint, self.random.u8(..16) == 0);
        let first = self.lane(field, kind, is_count);
        field.shape.filled(|at| match &model {
            Some(model) if !changes || self.random.u8(..4) > 0 => {
                let bits = Lane::new(model.lanes[at].bits.clone(), field.shape.width);
                field
                    .format()
                    .map_or(bits.clone(), |format| Lane::new(format.canonical(bits.low_bits()), field.shape.width))
            }
            _ if at == 0 || is_splat => first.clone(),
            _ => self.lane(field, kind, is_count),
        })
    }
}

impl Source for Generator {
    fn draw(&mut self, place: Place, field: &Field, constraints: &Constraints) -> Datum {
        let width = field.shape.width;
        if field.is_pointer() {
            // Null ends a list.
            let odds = if matches!(place, Place::Argument { .. }) { 64 } else { 8 };
            let may_be_null = constraints.dereferenceable == 0
                && constraints.allow(field, &Lane::default())
                && field.shape.lanes == 1;
            return field.shape.filled(|_| {
                if may_be_null && self.random.u8(..odds) == 0 {
                    Lane::default()
                } else {
                    pointer(ARENA, self.address(constraints))
                }
            });
        }
        if self.makes_pointers && width >= 32 && field.format().is_none() && self.random.u8(..3) == 0 {
            return field.shape.filled(|_| Lane::new(self.address(constraints), width));
        }
        let mut datum = self.number(place, field);
        for lane in datum.lanes.iter_mut().filter(|lane| !constraints.allow(field, lane)) {
            *lane = match self.random.choice(&constraints.ranges) {
                Some((low, high)) => Lane::new(low + &lane.bits % ((high - low) & ones(width)).max(IBig::ONE), width),
                None => self.lane(field, Kind::Tame, false),
            };
        }
        self.drawn.push(datum.clone());
        datum
    }
}

/// Gives an earlier input again. What that lacks is zero, or a buffer of its own.
pub struct Replay<'a> {
    input: &'a Input,
    arena: u64,
    buffers: u64,
}

impl<'a> Replay<'a> {
    pub fn new(code: &Code, input: &'a Input) -> Replay<'a> {
        Replay { input, arena: code.start_of(ARENA), buffers: 0 }
    }
}

impl Source for Replay<'_> {
    fn draw(&mut self, place: Place, field: &Field, _: &Constraints) -> Datum {
        let given = self
            .input
            .get(&place)
            .filter(|(known, _)| known.shape == field.shape && known.is_pointer() == field.is_pointer());
        let lane = |at: usize| {
            self.buffers += u64::from(field.is_pointer());
            match given.map(|(_, datum)| &datum.lanes[at]) {
                Some(lane) if field.is_pointer() && address_of(lane) == 0 => Lane::default(),
                Some(lane) if is_defined(lane) => lane.clone(),
                _ if field.is_pointer() => pointer(ARENA, buffer(self.arena, self.buffers - 1)),
                _ => Lane::default(),
            }
        };
        field.shape.filled(lane)
    }
}
