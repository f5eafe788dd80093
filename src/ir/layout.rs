//! Sizes, alignments and field offsets, by a data layout string.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Module, NESTING_LIMIT, Type};

pub struct Layout<'a> {
    module: &'a Module,
    pointer: (u64, u64),
    /// Alignments in bytes, by kind (`i`, `f` or `v`) and width in bits.
    alignments: BTreeMap<(char, u64), u64>,
    /// Without it, a scalable vector has no size.
    pub vscale: Option<u32>,
    /// By the address of the field list. Without it, structs that hold a struct twice would take exponential time.
    structs: RefCell<FxHashMap<*const Type, Rc<StructLayout>>>,
}

struct StructLayout {
    /// Keeps the key's address from being reused.
    _of: Type,
    size: u64,
    align: u64,
    offsets: Vec<u64>,
}

/// What holds where the string is silent.
const DEFAULTS: &str = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128";
const TOO_LARGE: &str = "a type too large for the address space";

impl<'a> Layout<'a> {
    pub fn new(module: &'a Module, text: &str) -> Layout<'a> {
        let (alignments, structs) = Default::default();
        let mut layout = Layout { module, pointer: (8, 8), alignments, vscale: None, structs };
        for part in DEFAULTS.split('-').chain(text.split('-')) {
            let mut letters = part.chars();
            let kind = letters.next();
            let numbers: Vec<u64> = letters.as_str().split(':').map(|number| number.parse().unwrap_or(0)).collect();
            match (kind, &numbers[..]) {
                (Some('p'), &[0, size, align, ..]) => layout.pointer = (size / 8, (align / 8).max(1)),
                (Some(kind @ ('i' | 'f' | 'v')), &[bits, align, ..]) => {
                    layout.alignments.insert((kind, bits), (align / 8).max(1));
                }
                _ => {}
            }
        }
        layout
    }

    /// The distance between two array elements of the type, in bytes.
    pub fn size(&self, ty: &Type) -> Result<u64, String> {
        Ok(self.measure(ty, 0)?.0)
    }

    pub fn align(&self, ty: &Type) -> Result<u64, String> {
        Ok(self.measure(ty, 0)?.1)
    }

    /// The definition of a named type; any other type as it is.
    pub fn resolve<'t>(&'t self, ty: &'t Type) -> &'t Type {
        match ty {
            Type::Named(name) => self.module.types.get(name).unwrap_or(ty),
            _ => ty,
        }
    }

    /// The offset and the type of a struct's field.
    pub fn field(&self, ty: &Type, index: usize) -> Result<(u64, Type), String> {
        match self.resolve(ty) {
            whole @ Type::Struct { fields, packed } if index < fields.len() => {
                Ok((self.of_struct(whole, fields, *packed, 0)?.offsets[index], fields[index].clone()))
            }
            _ => Err(format!("field {index} of {ty}, which has no such field")),
        }
    }

    fn measure(&self, ty: &Type, depth: usize) -> Result<(u64, u64), String> {
        if depth > NESTING_LIMIT {
            return Err(format!("a type nested more than {NESTING_LIMIT} deep"));
        }
        let (bytes, align) = match self.resolve(ty) {
            Type::Pointer(0) => self.pointer,
            Type::Int(bits) => {
                let bits = u64::from(*bits);
                let wider = self.alignments.range(('i', bits)..('j', 0)).next();
                let widest = self.alignments.range(('i', 0)..('j', 0)).next_back();
                (bits.div_ceil(8), wider.or(widest).map_or(1, |(_, align)| *align))
            }
            Type::Float(name) => self.listed_or_natural('f', Type::float_bits(name).unwrap_or(0).into()),
            Type::Vector(lanes, element) => {
                let bits = match **element {
                    Type::Int(bits) => bits.into(),
                    _ => self.measure(element, depth + 1)?.0.saturating_mul(8),
                };
                self.listed_or_natural('v', bits.checked_mul((*lanes).into()).ok_or(TOO_LARGE)?)
            }
            Type::Scalable(lanes, element) if let Some(vscale) = self.vscale => {
                let (size, align) = self.measure(&Type::Vector(*lanes, element.clone()), depth + 1)?;
                (size.checked_mul(vscale.into()).ok_or(TOO_LARGE)?, align)
            }
            Type::Array(length, element) => {
                let (size, align) = self.measure(element, depth + 1)?;
                (size.checked_mul(*length).ok_or(TOO_LARGE)?, align)
            }
            whole @ Type::Struct { fields, packed } => {
                let layout = self.of_struct(whole, fields, *packed, depth)?;
                (layout.size, layout.align)
            }
            _ => return Err(format!("the size of {ty}")),
        };
        Ok((bytes.checked_next_multiple_of(align).ok_or(TOO_LARGE)?, align))
    }

    fn listed_or_natural(&self, kind: char, bits: u64) -> (u64, u64) {
        let bytes = bits.div_ceil(8);
        (bytes, self.alignments.get(&(kind, bits)).copied().unwrap_or(bytes.next_power_of_two()))
    }

    fn of_struct(&self, whole: &Type, fields: &[Type], packed: bool, depth: usize) -> Result<Rc<StructLayout>, String> {
        if let Some(known) = self.structs.borrow().get(&fields.as_ptr()) {
            return Ok(known.clone());
        }
        let mut layout = StructLayout { _of: whole.clone(), size: 0, align: 1, offsets: Vec::new() };
        for field in fields {
            let (size, align) = self.measure(field, depth + 1)?;
            let align = if packed { 1 } else { align };
            let offset = layout.size.checked_next_multiple_of(align).ok_or(TOO_LARGE)?;
            layout.offsets.push(offset);
            (layout.size, layout.align) = (offset.checked_add(size).ok_or(TOO_LARGE)?, layout.align.max(align));
        }
        Ok(self.structs.borrow_mut().entry(fields.as_ptr()).or_insert(Rc::new(layout)).clone())
    }
}
