//! What attributes and metadata promise of a value.

use dashu_int::IBig;

use super::memory::Memory;
use super::types::{Field, Stop, Types, address_of, is_defined};
use crate::eval::{Datum, FloatFormat, Lane, ones};
use crate::ir::{self, Attributes, Instruction};

/// The names of `nofpclass`, each with its bits of LLVM's `FPClassTest`.
const CLASSES: [(&str, u32); 16] = [
    ("all", 0x3ff),
    ("nan", 0x3),
    ("snan", 0x1),
    ("qnan", 0x2),
    ("inf", 0x204),
    ("ninf", 0x4),
    ("pinf", 0x200),
    ("norm", 0x108),
    ("nnorm", 0x8),
    ("pnorm", 0x100),
    ("sub", 0x90),
    ("nsub", 0x10),
    ("psub", 0x80),
    ("zero", 0x60),
    ("nzero", 0x20),
    ("pzero", 0x40),
];

#[derive(Clone, Default, PartialEq)]
pub struct Constraints {
    /// Each from its first number up to its second, which may wrap around. The value is in one of them.
    pub ranges: Vec<(IBig, IBig)>,
    pub align: u64,
    pub dereferenceable: u64,
    is_nonnull: bool,
    is_noundef: bool,
    excluded_classes: u32,
}

impl Constraints {
    pub fn of_attributes(attributes: &Attributes, module: &ir::Module, types: &Types) -> Constraints {
        let number = |key| attributes.get(key).and_then(|text| text.parse().ok()).unwrap_or(0);
        let range = attributes.get("range").and_then(|text| {
            let (low, high) = text.split_once(' ')?.1.split_once(", ")?;
            low.parse().ok().zip(high.parse().ok())
        });
        let pointee = attributes.get("sret").or(attributes.get("byval")).and_then(|text| ir::type_in(module, text));
        let classes = attributes.get("nofpclass").unwrap_or_default();
        let named = CLASSES.iter().filter(|(name, _)| classes.split(' ').any(|word| word == *name));
        Constraints {
            ranges: range.into_iter().collect(),
            align: pointee
                .as_ref()
                .filter(|_| number("align") == 0)
                .and_then(|ty| types.layout.align(ty).ok())
                .unwrap_or(number("align")),
            dereferenceable: pointee
                .and_then(|ty| types.layout.size(&ty).ok())
                .unwrap_or(number("dereferenceable").max(number("dereferenceable_or_null"))),
            is_nonnull: attributes.has("nonnull"),
            is_noundef: attributes.has("noundef"),
            excluded_classes: named.fold(0, |all, (_, bits)| all | bits),
        }
    }

    pub fn of_metadata(instruction: &Instruction, module: &ir::Module) -> Constraints {
        let list = |kind| {
            instruction
                .attachment(kind)
                .and_then(|number| module.integer_lists.get(&number))
                .map_or(&[][..], Vec::as_slice)
        };
        let number = |kind| list(kind).first().map_or(0, |&number| number as u64);
        Constraints {
            ranges: list("range").chunks_exact(2).map(|pair| (pair[0].into(), pair[1].into())).collect(),
            align: number("align"),
            dereferenceable: number("dereferenceable").max(number("dereferenceable_or_null")),
            is_nonnull: instruction.attachment("nonnull").is_some(),
            is_noundef: instruction.attachment("noundef").is_some(),
            excluded_classes: number("nofpclass") as u32,
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Constraints::default()
    }

    pub fn allow(&self, field: &Field, lane: &Lane) -> bool {
        let wrapped = |number: IBig| number & ones(field.shape.width);
        let is_in = |(low, high): &(IBig, IBig)| wrapped(&lane.bits - low) < wrapped(high - low);
        match field.format() {
            _ if !is_defined(lane) => {
                self.ranges.is_empty() && self.align <= 1 && !self.is_nonnull && self.excluded_classes == 0
            }
            _ if field.is_pointer() => {
                address_of(lane).is_multiple_of(self.align.max(1)) && !(self.is_nonnull && address_of(lane) == 0)
            }
            Some(format) => self.excluded_classes & class_of(format, lane.low_bits()) == 0,
            None => self.ranges.is_empty() || self.ranges.iter().any(is_in),
        }
    }

    /// What may break a promise becomes poison.
    pub fn apply(&self, fields: &[Field], value: &mut [Datum], memory: &Memory) -> Result<(), Stop> {
        for (field, datum) in fields.iter().zip(value) {
            for lane in &mut datum.lanes {
                if !self.allow(field, lane) {
                    *lane = Lane::POISON;
                }
                // A NaN has open bits and is not undefined for that.
                if self.is_noundef && (lane.poison || field.format().is_none() && !is_defined(lane)) {
                    return Err(Stop::Undefined("breaks a promise of `noundef`"));
                }
                if self.dereferenceable > 0 && field.is_pointer() {
                    memory.locate(lane, self.dereferenceable, 1)?;
                }
            }
        }
        Ok(())
    }
}

fn class_of(format: FloatFormat, bits: u128) -> u32 {
    let size = match format.magnitude(bits) {
        _ if format.is_nan(bits) => return if format.is_signalling(bits) { 1 } else { 2 },
        0 => 0,
        _ if format.is_denormal(bits) => 1,
        _ if format.is_finite(bits) => 2,
        _ => 3,
    };
    if bits & format.sign() == 0 { 0x40 << size } else { 0x20 >> size }
}
