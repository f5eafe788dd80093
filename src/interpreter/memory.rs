//! Memory, byte by byte. A byte of the input gets its value when it is first read.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::types::{Field, Provenance, Stop, address_of, is_defined, pointer, provenance_of};
use crate::eval::{Datum, Lane, Shape};

/// The one object that all the input's pointers point into, so that they may overlap.
pub const ARENA: Provenance = 1;
pub const ARENA_BYTES: u64 = (2 << 20) + (64 << 10);
const CHUNK: u64 = 64;
/// Where the interpreter keeps the stack. No machine does, so the addresses there count as undefined.
const STACK_START: u64 = 0xc000_0000;
const MAX_STACK_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Object {
    pub start: u64,
    pub size: u64,
    pub kind: ObjectKind,
}

#[derive(Clone)]
pub enum ObjectKind {
    /// Its contents are part of the input.
    Input,
    /// The arena, as a `noalias` parameter sees it.
    Unaliased,
    Constant(std::rc::Rc<[Byte]>),
    /// By its index among the module's definitions.
    Function(usize),
    Stack {
        is_live: bool,
    },
    /// Why it cannot be accessed.
    Unsupported(String),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Byte {
    pub bits: u8,
    pub free: u8,
    pub poison: bool,
    /// Of the pointer that it is a part of.
    pub provenance: Provenance,
}

/// What an access promises.
#[derive(Clone, Copy, Default)]
pub struct Promises {
    pub align: u64,
    /// Stands for its alias metadata. Accesses with different tags may be taken not to overlap.
    pub tag: u32,
    pub is_invariant: bool,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    /// `None` until it is read or written.
    now: Option<Byte>,
    /// `None` if it was not read before it was written.
    initial: Option<u8>,
    tag: u32,
    accessed_through: Provenance,
    is_written: bool,
    /// A write would break a promise.
    is_read_only: bool,
}

/// A run of bytes that a machine is given, and what they must be afterwards.
#[derive(Clone, Debug, Default)]
pub struct Span {
    pub address: u64,
    pub initial: Vec<u8>,
    pub expected: Vec<u8>,
    /// The bits of `expected` that are defined.
    pub defined: Vec<u8>,
    pub is_written: Vec<bool>,
}

pub struct Memory<'a> {
    /// Those of the module, and then those of this execution.
    shared: &'a [Object],
    own: Vec<Object>,
    chunks: FxHashMap<u64, Box<[Cell; CHUNK as usize]>>,
    stack_end: u64,
    pub big_endian: bool,
}

impl Object {
    pub fn function(&self) -> Option<usize> {
        if let ObjectKind::Function(index) = self.kind { Some(index) } else { None }
    }
}

impl Byte {
    pub const UNDEF: Byte = Byte { bits: 0, free: 0xff, poison: false, provenance: 0 };

    pub fn of(bits: u8) -> Byte {
        Byte { bits, ..Byte::default() }
    }
}

impl<'a> Memory<'a> {
    pub fn new(shared: &'a [Object], big_endian: bool) -> Memory<'a> {
        Memory { shared, own: Vec::new(), chunks: FxHashMap::default(), stack_end: STACK_START, big_endian }
    }

    pub fn object(&self, provenance: Provenance) -> &Object {
        let index = provenance as usize;
        self.shared.get(index).unwrap_or_else(|| &self.own[index - self.shared.len()])
    }

    fn add(&mut self, object: Object) -> Provenance {
        self.own.push(object);
        (self.shared.len() + self.own.len() - 1) as Provenance
    }

    /// The same address, with a provenance of its own.
    pub fn unaliased(&mut self, lane: &Lane) -> Lane {
        let object = Object { kind: ObjectKind::Unaliased, ..self.object(ARENA).clone() };
        if provenance_of(lane) == ARENA { pointer(self.add(object), address_of(lane)) } else { lane.clone() }
    }

    pub fn allocate(&mut self, size: u64, align: u64) -> Result<Lane, Stop> {
        let start = (self.stack_end + 1).next_multiple_of(align.clamp(1, MAX_STACK_BYTES));
        self.stack_end =
            start.checked_add(size).filter(|end| end - STACK_START <= MAX_STACK_BYTES).ok_or(Stop::TooLarge)?;
        Ok(pointer(self.add(Object { start, size, kind: ObjectKind::Stack { is_live: true } }), start))
    }

    /// For `lifetime.start` and `lifetime.end`. Returns the object's size.
    pub fn set_live(&mut self, lane: &Lane, is_live: bool) -> u64 {
        let index = (provenance_of(lane) as usize).checked_sub(self.shared.len());
        let Some(Object { start, size, kind: kind @ ObjectKind::Stack { .. } }) = index.map(|at| &mut self.own[at])
        else {
            return 0;
        };
        *kind = ObjectKind::Stack { is_live };
        let (start, size) = (*start, *size);
        (start..start + size).for_each(|address| *self.cell(address) = Cell::default());
        size
    }

    /// Ends the objects that were made since [`Memory::objects`] gave this count.
    pub fn end_stack_since(&mut self, count: usize) {
        for object in &mut self.own[count..] {
            if let ObjectKind::Stack { is_live } = &mut object.kind {
                *is_live = false;
            }
        }
    }

    pub fn objects(&self) -> usize {
        self.own.len()
    }

    pub fn is_on_stack(&self, provenance: Provenance) -> bool {
        matches!(self.object(provenance).kind, ObjectKind::Stack { .. })
    }

    pub fn is_input(&self, provenance: Provenance) -> bool {
        matches!(self.object(provenance).kind, ObjectKind::Input | ObjectKind::Unaliased)
    }

    /// A pointer that was made of an integer has that of the object that it points into.
    pub fn provenance(&self, lane: &Lane) -> Option<Provenance> {
        let address = address_of(lane);
        let holds = |object: &Object| address.wrapping_sub(object.start) < object.size;
        Some(provenance_of(lane))
            .filter(|&it| it != 0)
            .or_else(|| Some(self.shared.iter().position(holds)? as Provenance))
    }

    /// The object and the address of a valid access.
    pub fn locate(&self, lane: &Lane, size: u64, align: u64) -> Result<(Provenance, u64), Stop> {
        let provenance = self.provenance(lane).filter(|_| is_defined(lane));
        let provenance = provenance.ok_or(Stop::Undefined("accesses memory through an invalid pointer"))?;
        let (object, address) = (self.object(provenance), address_of(lane));
        match &object.kind {
            ObjectKind::Unsupported(what) => Err(Stop::Unsupported(what.clone())),
            ObjectKind::Stack { is_live: false } => Err(Stop::Undefined("accesses an object whose lifetime has ended")),
            _ if address.wrapping_sub(object.start).checked_add(size).is_none_or(|end| end > object.size) => {
                Err(Stop::Undefined("accesses memory out of bounds"))
            }
            _ if !address.is_multiple_of(align.max(1)) => Err(Stop::Undefined("makes a misaligned access")),
            _ => Ok((provenance, address)),
        }
    }

    fn cell(&mut self, address: u64) -> &mut Cell {
        let chunk = self.chunks.entry(address / CHUNK).or_insert_with(|| Box::new([Cell::default(); CHUNK as usize]));
        &mut chunk[(address % CHUNK) as usize]
    }

    /// Whether the input has yet to give some of these bytes.
    pub fn lacks(&mut self, provenance: Provenance, address: u64, size: u64) -> bool {
        self.is_input(provenance) && (address..address + size).any(|address| self.cell(address).now.is_none())
    }

    /// Gives the bytes that have no value yet. Returns them as they are with those of the input that had one.
    pub fn supply(&mut self, address: u64, bytes: &[Byte]) -> Vec<Byte> {
        let supply = |(address, &byte): (u64, &Byte)| {
            let (cell, byte) = (self.cell(address), Byte { free: 0, ..byte });
            if cell.now.is_none() {
                (cell.now, cell.initial) = (Some(byte), Some(byte.bits));
            }
            Byte { bits: cell.initial.unwrap_or(byte.bits), ..byte }
        };
        (address..).zip(bytes).map(supply).collect()
    }

    /// Has the bytes around an address compared.
    pub fn watch(&mut self, address: u64) {
        self.cell(address);
    }

    pub fn read(
        &mut self,
        provenance: Provenance,
        address: u64,
        size: u64,
        promises: Promises,
    ) -> Result<Vec<Byte>, Stop> {
        if let Object { start, kind: ObjectKind::Constant(bytes), .. } = self.object(provenance) {
            return Ok(bytes[(address - start) as usize..][..size as usize].to_vec());
        }
        (address..address + size)
            .map(|address| Ok(self.access(provenance, address, promises)?.now.unwrap_or(Byte::UNDEF)))
            .collect()
    }

    pub fn write(
        &mut self,
        provenance: Provenance,
        address: u64,
        bytes: &[Byte],
        promises: Promises,
    ) -> Result<(), Stop> {
        if matches!(self.object(provenance).kind, ObjectKind::Constant(_)) {
            return Err(Stop::Undefined("writes to a constant"));
        }
        for (address, &byte) in (address..).zip(bytes) {
            let cell = self.cell(address);
            (cell.now, cell.is_written) = (Some(byte), true);
            self.access(provenance, address, promises)?;
        }
        Ok(())
    }

    fn access(&mut self, provenance: Provenance, address: u64, promises: Promises) -> Result<&Cell, Stop> {
        let cell = self.cell(address);
        let differs = |known: u32, new: u32| known != 0 && new != 0 && known != new;
        cell.is_read_only |=
            promises.is_invariant || differs(cell.tag, promises.tag) || differs(cell.accessed_through, provenance);
        (cell.tag, cell.accessed_through) = (cell.tag.max(promises.tag), provenance);
        if cell.is_read_only && cell.is_written {
            Err(Stop::Undefined("breaks a promise about aliasing"))
        } else {
            Ok(cell)
        }
    }

    /// The bytes that a store writes. LLVM does not say what fills up the last.
    pub fn encode(field: &Field, datum: &Datum, big_endian: bool) -> Vec<Byte> {
        let (plain, bits) = (field.plain(datum), field.shape.bits());
        let whole = |padded: usize| {
            Shape { lanes: 1, width: padded }
                .filled(|_| plain.bitcast_to(bits, big_endian).lanes[0].any_resized(bits, padded))
        };
        let bytes = if bits.is_multiple_of(8) {
            plain.bitcast_to(8, big_endian)
        } else {
            whole(bits.next_multiple_of(8)).bitcast_to(8, big_endian)
        };
        let low = |number: &IBig| u8::try_from(number).unwrap_or_default();
        let byte = |(at, lane): (usize, &Lane)| {
            let provenance = if field.is_pointer() { provenance_of(&datum.lanes[8 * at / datum.width]) } else { 0 };
            Byte { bits: low(&lane.bits), free: low(&lane.free), poison: lane.poison, provenance }
        };
        bytes.lanes.iter().enumerate().map(byte).collect()
    }

    /// What a load gives.
    pub fn decode(&self, field: &Field, bytes: &[Byte]) -> Datum {
        let (Shape { width, .. }, bits) = (field.shape, field.shape.bits());
        let lane = |byte: &Byte| match byte {
            Byte { poison: true, .. } => Lane::POISON,
            _ if !field.is_pointer() && self.is_on_stack(byte.provenance) => Lane::undef(8),
            _ => Lane { bits: byte.bits.into(), free: byte.free.into(), poison: false },
        };
        let mut datum = Datum { width: 8, lanes: bytes.iter().map(lane).collect() };
        if !bits.is_multiple_of(8) {
            // Only a store of the same type is sure to have left the right filling.
            let whole = &datum.bitcast_to(8 * bytes.len(), self.big_endian).lanes[0];
            let lane = if (&whole.bits >> bits).is_zero() { whole.any_resized(bits, bits) } else { Lane::POISON };
            datum = Shape { lanes: 1, width: bits }.filled(|_| lane.clone());
        }
        let mut datum = datum.bitcast_to(width, self.big_endian);
        if field.is_pointer() {
            for (lane, bytes) in
                datum.lanes.iter_mut().zip(bytes.chunks(width / 8)).filter(|(lane, _)| is_defined(lane))
            {
                let is_whole = bytes.iter().all(|byte| byte.provenance == bytes[0].provenance);
                *lane = if is_whole { pointer(bytes[0].provenance, address_of(lane)) } else { Lane::undef(width) };
            }
        }
        datum
    }

    /// All of the input's memory that was touched, with a margin. What the input leaves open is noise.
    pub fn spans(&self) -> Vec<Span> {
        let mut near: Vec<u64> = self.chunks.keys().flat_map(|&chunk| chunk.saturating_sub(1)..=chunk + 1).collect();
        near.sort_unstable();
        near.dedup();
        let mut spans = Vec::new();
        for run in near.chunk_by(|one, next| one + 1 == *next).filter(|run| run[0] < STACK_START / CHUNK - 1) {
            for object in self.shared.iter().filter(|object| matches!(object.kind, ObjectKind::Input)) {
                let start = object.start.max(run[0] * CHUNK);
                let end = (object.start + object.size).min((run[run.len() - 1] + 1) * CHUNK);
                spans.extend((start < end).then(|| self.span(start, end)));
            }
        }
        spans
    }

    fn span(&self, start: u64, end: u64) -> Span {
        let mut span = Span { address: start, ..Span::default() };
        for chunk in start / CHUNK..end.div_ceil(CHUNK) {
            let cells = self.chunks.get(&chunk);
            for address in start.max(chunk * CHUNK)..end.min((chunk + 1) * CHUNK) {
                let cell = cells.map_or_else(Cell::default, |cells| cells[(address % CHUNK) as usize]);
                let initial = cell.initial.unwrap_or(((address as u32).wrapping_mul(0x9e37_79b1) >> 24) as u8);
                let now = cell.now.unwrap_or(Byte::of(initial));
                span.initial.push(initial);
                span.expected.push(now.bits);
                span.defined.push(if now.poison || self.is_on_stack(now.provenance) { 0 } else { !now.free });
                span.is_written.push(cell.is_written);
            }
        }
        span
    }
}
