//! Values, and how the types of IR map to them.

use dashu_int::IBig;
use smallvec::SmallVec;

use crate::eval::{Datum, FloatFormat, Lane, Shape, ones};
use crate::graph;
use crate::ir::{self, Layout, Type};

const MAX_FIELDS: usize = 256;

/// A datum for each field. The lane of a pointer has its provenance above the low 64 bits.
pub type Value = SmallVec<[Datum; 1]>;

/// Why an input gives no result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// What the function may do that is undefined: `divides by zero`.
    Undefined(&'static str),
    /// It takes too many steps, calls or bytes of stack.
    TooLarge,
    Unsupported(String),
}

/// A scalar or a vector within a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub ty: Type,
    pub shape: Shape,
    /// In memory.
    pub offset: u64,
    /// For `extractvalue`.
    pub indices: Vec<u32>,
}

pub struct Types<'a> {
    pub layout: Layout<'a>,
    pub pointer_width: usize,
    pub big_endian: bool,
    pub vscale: u32,
}

/// An object of memory, by its index. The pointers that are made of integers have none.
pub type Provenance = u32;

pub fn pointer(provenance: Provenance, address: u64) -> Lane {
    Lane { bits: IBig::from(u128::from(provenance) << 64 | u128::from(address)), ..Lane::default() }
}

pub fn address_of(pointer: &Lane) -> u64 {
    pointer.low_bits() as u64
}

pub fn provenance_of(pointer: &Lane) -> Provenance {
    (pointer.low_bits() >> 64) as Provenance
}

pub fn is_defined(lane: &Lane) -> bool {
    !lane.poison && lane.free.is_zero()
}

pub fn scalar(lane: Lane, width: usize) -> Value {
    SmallVec::from_buf([Datum { width, lanes: SmallVec::from_buf([lane]) }])
}

impl Field {
    pub fn is_pointer(&self) -> bool {
        matches!(self.ty.element(), Type::Pointer(_))
    }

    pub fn format(&self) -> Option<FloatFormat> {
        FloatFormat::of(self.element())
    }

    /// The type of a lane in a DAG.
    pub fn element(&self) -> graph::Type {
        match self.ty.element() {
            Type::Float(name) if name == "bfloat" => graph::Type::parse("bf16"),
            Type::Float(name) if name == "ppc_fp128" => graph::Type::parse("ppcf128"),
            Type::Float(_) => graph::Type::parse(&format!("f{}", self.shape.width)),
            _ => graph::Type::int(self.shape.width as u32),
        }
    }

    /// How many bytes a store writes.
    pub fn size(&self) -> u64 {
        self.shape.bits().div_ceil(8) as u64
    }

    /// One lane of it.
    pub fn lane(&self) -> Field {
        Field { ty: self.ty.element().clone(), shape: Shape { lanes: 1, ..self.shape }, offset: 0, indices: Vec::new() }
    }

    /// Without provenance.
    pub fn plain(&self, datum: &Datum) -> Datum {
        let lane = |at: usize| Lane { bits: &datum.lanes[at].bits & ones(datum.width), ..datum.lanes[at].clone() };
        if self.is_pointer() { self.shape.filled(lane) } else { datum.clone() }
    }
}

impl<'a> Types<'a> {
    pub fn new(module: &'a ir::Module, vscale: u32) -> Types<'a> {
        let mut layout = Layout::new(module, &module.data_layout);
        layout.vscale = Some(vscale);
        let pointer_width = 8 * layout.size(&Type::Pointer(0)).unwrap_or(8).clamp(1, 8) as usize;
        Types { layout, pointer_width, big_endian: module.data_layout.split('-').any(|part| part == "E"), vscale }
    }

    /// In the order of the type's text. `void` has none.
    pub fn fields(&self, ty: &Type) -> Result<Vec<Field>, String> {
        let (mut fields, mut pending, mut visited) = (Vec::new(), vec![(ty.clone(), 0, Vec::new())], 0);
        while let Some((ty, offset, indices)) = pending.pop() {
            let ty = self.layout.resolve(&ty);
            let count = match ty {
                Type::Void => 0,
                Type::Struct { fields, .. } => fields.len() as u64,
                Type::Array(length, _) => *length,
                _ => {
                    fields.push(Field { shape: self.shape(ty)?, ty: ty.clone(), offset, indices });
                    continue;
                }
            };
            visited += count;
            if visited > 2 * MAX_FIELDS as u64 {
                return Err(format!("a value of over {MAX_FIELDS} fields"));
            }
            for index in (0..count).rev() {
                let (start, part) = self.part(ty, index)?;
                pending.push((part, offset + start, [&indices[..], &[index as u32]].concat()));
            }
        }
        Ok(fields)
    }

    /// The only field of a scalar or a vector.
    pub fn field(&self, ty: &Type) -> Result<Field, String> {
        Ok(Field { shape: self.shape(ty)?, ty: ty.clone(), offset: 0, indices: Vec::new() })
    }

    /// The offset and the type of a struct's field or an array's element.
    pub fn part(&self, ty: &Type, index: u64) -> Result<(u64, Type), String> {
        match self.layout.resolve(ty) {
            Type::Array(_, element) => Ok((index.saturating_mul(self.layout.size(element)?), Type::clone(element))),
            _ => self.layout.field(ty, index as usize),
        }
    }

    fn shape(&self, ty: &Type) -> Result<Shape, String> {
        let width = match ty.element() {
            Type::Int(bits) => Some(*bits),
            Type::Float(name) => Type::float_bits(name),
            Type::Pointer(0) => Some(self.pointer_width as u32),
            _ => None,
        };
        let lanes = match ty {
            Type::Scalable(lanes, _) => lanes.checked_mul(self.vscale),
            _ => Some(ty.lanes().unwrap_or(1)),
        };
        let shape = lanes
            .zip(width)
            .and_then(|(lanes, width)| Shape::fixed(graph::Type::vector(lanes, graph::Type::int(width))));
        shape.ok_or_else(|| format!("the type {ty}"))
    }

    /// The type without the names of structs, for another module.
    pub fn spelled_out(&self, ty: &Type) -> Type {
        match self.layout.resolve(ty) {
            Type::Array(length, element) => Type::Array(*length, self.spelled_out(element).into()),
            Type::Struct { fields, packed } => {
                Type::Struct { fields: fields.iter().map(|field| self.spelled_out(field)).collect(), packed: *packed }
            }
            other => other.clone(),
        }
    }
}
