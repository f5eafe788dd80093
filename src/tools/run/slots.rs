//! How values pass between dagscope and a running program: as bytes in memory, which generated IR loads and stores.

use std::fmt::Write;

use dashu_int::{IBig, UBig};
use smol_str::SmolStr;

use crate::eval::{Datum, Lane, Shape, ones};
use crate::interpreter::{Field, Types, Value};
use crate::ir::{self, Attributes, Type};

/// The attributes that decide how an argument or a result is passed. The last two name a type.
const PASSING: [&str; 9] = ["zeroext", "signext", "inreg", "nest", "swiftself", "align", "alignstack", "byval", "sret"];

/// One field. Its lanes are widened to whole registers, so that no odd type is loaded.
#[derive(Clone)]
struct Slot {
    field: Field,
    width: usize,
    offset: usize,
}

/// An argument or a result.
#[derive(Clone)]
pub struct Passed {
    pub ty: Type,
    /// As IR text.
    pub attributes: String,
    slots: Vec<Slot>,
}

/// Where the arguments and the result of one call lie.
#[derive(Clone)]
pub struct Frame {
    pub arguments: Vec<Passed>,
    pub result: Passed,
    pub size: usize,
    big_endian: bool,
}

/// Those of its attributes that matter to a caller, as IR text.
pub fn passing(attributes: &Attributes, types: &Types, module: &ir::Module) -> String {
    let text = |(key, value): &(SmolStr, SmolStr)| match &**key {
        "align" => format!("align {value}"),
        "byval" | "sret" => format!("{key}({})", types.spelled_out(&ir::type_in(module, value).unwrap_or_default())),
        _ if value.is_empty() => key.to_string(),
        _ => format!("{key}({value})"),
    };
    attributes.0.iter().filter(|(key, _)| PASSING.contains(&&**key)).map(text).collect::<Vec<_>>().join(" ")
}

impl Frame {
    /// Each type comes with its attributes. The slots begin at `start`.
    pub fn new(
        types: &Types,
        arguments: Vec<(Type, String)>,
        result: (Type, String),
        start: usize,
    ) -> Result<Frame, String> {
        let mut size = start;
        let mut place = |(ty, attributes): (Type, String)| -> Result<Passed, String> {
            let slot = |field: Field| {
                let (Shape { lanes, width }, is_integer) = (field.shape, matches!(field.ty.element(), Type::Int(_)));
                let width = if is_integer {
                    width.next_power_of_two().max(if field.ty.is_any_vector() { 8 } else { 64 })
                } else {
                    width
                };
                let offset = size.next_multiple_of(alignment(lanes * width / 8));
                size = offset + (lanes * width / 8).next_multiple_of(8);
                Slot { field, width, offset }
            };
            Ok(Passed {
                slots: types.fields(&ty)?.into_iter().map(slot).collect(),
                ty: types.spelled_out(&ty),
                attributes,
            })
        };
        let arguments = arguments.into_iter().map(&mut place).collect::<Result<_, _>>()?;
        Ok(Frame { arguments, result: place(result)?, size, big_endian: types.big_endian })
    }

    /// The bits of a register beyond a narrow integer are noise, as they may be in any caller.
    pub fn write(&self, passed: &Passed, value: &[Datum], bytes: &mut [u8]) {
        for (slot, datum) in passed.slots.iter().zip(value) {
            for (lane, bytes) in datum.lanes.iter().zip(bytes[slot.offset..].chunks_mut(slot.width / 8)) {
                let noise = IBig::from(0xa5a5_a5a5_a5a5_a5a5u64) << datum.width;
                let number = UBig::try_from(&lane.bits & ones(datum.width) | &lane.free | noise)
                    .unwrap_or_default()
                    .to_le_bytes();
                bytes
                    .iter_mut()
                    .zip(number.iter().chain([&0].into_iter().cycle()))
                    .for_each(|(byte, new)| *byte = *new);
                if self.big_endian {
                    bytes.reverse();
                }
            }
        }
    }

    /// With `is_whole`, an integer keeps the bits that its attribute extends it with.
    pub fn read(&self, passed: &Passed, bytes: &[u8], is_whole: bool) -> Value {
        let datum = |slot: &Slot| {
            let width = if is_whole && passed.is_signed().is_some() { slot.width } else { slot.field.shape.width };
            Shape { width, ..slot.field.shape }.filled(|at| {
                let bytes = &bytes[slot.offset + at * slot.width / 8..][..slot.width / 8];
                Lane::new(if self.big_endian { UBig::from_be_bytes(bytes) } else { UBig::from_le_bytes(bytes) }, width)
            })
        };
        passed.slots.iter().map(datum).collect()
    }
}

fn alignment(size: usize) -> usize {
    size.next_power_of_two().clamp(8, 256)
}

impl Passed {
    /// `None` unless it is extended.
    pub fn is_signed(&self) -> Option<bool> {
        let word = self.attributes.split(' ').find(|word| matches!(*word, "signext" | "zeroext"));
        word.filter(|_| matches!(self.ty, Type::Int(_))).map(|word| word == "signext")
    }

    /// Appends IR that loads it from the variable `base`, and returns the name of the value.
    pub fn load(&self, name: &str, base: &str, text: &mut String) -> String {
        let mut whole = "undef".to_owned();
        for (at, slot) in self.slots.iter().enumerate() {
            let (ty, wide, mut part) = (&slot.field.ty, slot.ty(), format!("%{name}.{at}"));
            let _ = writeln!(text, "  {part} = load volatile {wide}, {}", slot.address(base));
            if wide != *ty {
                let _ = writeln!(text, "  {part}.narrow = trunc {wide} {part} to {ty}");
                part += ".narrow";
            }
            if !slot.field.indices.is_empty() {
                let _ =
                    writeln!(text, "  {part}.whole = insertvalue {} {whole}, {ty} {part}{}", self.ty, slot.indices());
                part += ".whole";
            }
            whole = part;
        }
        whole
    }

    /// Appends IR that stores the value `%name` into the variable `base`.
    pub fn store(&self, name: &str, base: &str, text: &mut String) {
        for (at, slot) in self.slots.iter().enumerate() {
            let (ty, wide, mut part) = (&slot.field.ty, slot.ty(), format!("%{name}"));
            if !slot.field.indices.is_empty() {
                let _ = writeln!(text, "  {part}.{at} = extractvalue {} {part}{}", self.ty, slot.indices());
                part = format!("{part}.{at}");
            }
            if wide != *ty {
                let extension = if self.is_signed() == Some(true) { "sext" } else { "zext" };
                let _ = writeln!(text, "  {part}.wide = {extension} {ty} {part} to {wide}");
                part += ".wide";
            }
            let _ = writeln!(text, "  store volatile {wide} {part}, {}", slot.address(base));
        }
    }
}

impl Slot {
    fn ty(&self) -> Type {
        if self.width == self.field.shape.width {
            self.field.ty.clone()
        } else {
            self.field.ty.with_scalar(Type::Int(self.width as u32))
        }
    }

    fn address(&self, base: &str) -> String {
        let align = alignment(self.field.shape.lanes * self.width / 8);
        format!("ptr getelementptr (i8, ptr {base}, i32 {}), align {align}", self.offset)
    }

    fn indices(&self) -> String {
        self.field.indices.iter().map(|index| format!(", {index}")).collect()
    }
}
