//! One execution in progress: its memory, and the input as far as it has been asked for.

use std::collections::BTreeMap;

use super::constraints::Constraints;
use super::memory::{ARENA, Byte, Memory, ObjectKind, Promises};
use super::oracle::Oracle;
use super::types::{Field, Provenance, Stop, Value, address_of, provenance_of};
use crate::eval::{Datum, Lane, Shape};
use crate::ir::Type;

/// What an instruction does, given its operands.
pub type Action = Box<dyn Fn(&mut State, &[&Value]) -> Result<Value, Stop>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Argument {
        parameter: usize,
        field: usize,
    },
    /// By offset, since another link puts a variable elsewhere.
    Memory {
        object: Provenance,
        offset: u64,
        size: u64,
    },
}

/// All that one execution read.
pub type Input = BTreeMap<Place, (Field, Datum)>;

/// Gives each part of the input when it is first needed.
pub trait Source {
    fn draw(&mut self, place: Place, field: &Field, constraints: &Constraints) -> Datum;
}

pub struct State<'a> {
    pub memory: Memory<'a>,
    pub source: &'a mut dyn Source,
    pub oracle: &'a mut dyn Oracle,
    pub input: Input,
    /// In operations on lanes and bytes.
    pub work: u64,
    pub max_work: u64,
    pub has_asked_oracle: bool,
}

impl<'a> State<'a> {
    pub fn new(memory: Memory<'a>, source: &'a mut dyn Source, oracle: &'a mut dyn Oracle, max_work: u64) -> State<'a> {
        State { memory, source, oracle, input: Input::new(), work: 0, max_work, has_asked_oracle: false }
    }

    pub fn spend(&mut self, work: u64) -> Result<(), Stop> {
        self.work = self.work.saturating_add(work);
        if self.work > self.max_work { Err(Stop::TooLarge) } else { Ok(()) }
    }

    pub fn draw(&mut self, place: Place, field: &Field, constraints: &Constraints) -> Datum {
        let datum = self.source.draw(place, field, constraints);
        if field.is_pointer() {
            datum
                .lanes
                .iter()
                .filter(|lane| provenance_of(lane) == ARENA)
                .for_each(|lane| self.memory.watch(address_of(lane)));
        }
        self.input.entry(place).or_insert_with(|| (field.clone(), datum.clone()));
        datum
    }

    /// The bytes of a field, at its offset from the pointer.
    pub fn read(
        &mut self,
        pointer: &Lane,
        field: &Field,
        promises: Promises,
        constraints: &Constraints,
    ) -> Result<Vec<Byte>, Stop> {
        let (provenance, start) = self.memory.locate(pointer, field.offset + field.size(), promises.align)?;
        let (address, size) = (start + field.offset, field.size());
        self.spend(size / 4)?;
        if self.memory.lacks(provenance, address, size) {
            let object = self.memory.object(provenance);
            let owner = if matches!(object.kind, ObjectKind::Unaliased) { ARENA } else { provenance };
            let place = Place::Memory { object: owner, offset: address - object.start, size };
            let drawn = self.draw(place, field, constraints);
            let initial = self.memory.supply(address, &Memory::encode(field, &drawn, self.memory.big_endian));
            // An earlier load may have given some of the bytes.
            self.input.insert(place, (field.clone(), self.memory.decode(field, &initial)));
        }
        self.memory.read(provenance, address, size, promises)
    }

    pub fn load(
        &mut self,
        pointer: &Lane,
        field: &Field,
        promises: Promises,
        constraints: &Constraints,
    ) -> Result<Datum, Stop> {
        self.read(pointer, field, promises, constraints).map(|bytes| self.memory.decode(field, &bytes))
    }

    pub fn write(&mut self, pointer: &Lane, offset: u64, bytes: &[Byte], promises: Promises) -> Result<(), Stop> {
        let (provenance, start) = self.memory.locate(pointer, offset + bytes.len() as u64, promises.align)?;
        self.spend(bytes.len() as u64 / 4)?;
        self.memory.write(provenance, start + offset, bytes, promises)
    }

    pub fn store(&mut self, pointer: &Lane, field: &Field, datum: &Datum, promises: Promises) -> Result<(), Stop> {
        self.write(pointer, field.offset, &Memory::encode(field, datum, self.memory.big_endian), promises)
    }

    /// So many bytes, of no type.
    pub fn read_bytes(&mut self, pointer: &Lane, size: u64, align: u64) -> Result<Vec<Byte>, Stop> {
        const PIECE: u64 = 16;
        self.memory.locate(pointer, size, align)?;
        let mut bytes = Vec::new();
        for offset in (0..size).step_by(PIECE as usize) {
            let lanes = PIECE.min(size - offset) as usize;
            let ty = Type::Vector(lanes as u32, Type::Int(8).into());
            let field = Field { ty, shape: Shape { lanes, width: 8 }, offset, indices: Vec::new() };
            bytes.extend(self.read(pointer, &field, Promises::default(), &Constraints::default())?);
        }
        Ok(bytes)
    }
}
