//! Types, operands, constants and aggregates.

use smallvec::smallvec;

use super::{Builder, Context, Fields, Lowered};
use crate::graph::{Node, Opcode, Type, Value};
use crate::ir::{self, Operand, Operation};
use crate::record::builtin::build::new_node;
use crate::record::builtin::integer::MAX_BITS;

const MAX_LANES: u32 = 4096;
/// Of an aggregate that is held in registers, counting the structs and arrays within it.
const MAX_FIELDS: usize = 256;

impl Context<'_> {
    pub(super) fn value_type(&self, ty: &ir::Type) -> Lowered<Type> {
        let element = match ty.scalar() {
            ir::Type::Int(bits) if *bits <= MAX_BITS => Some(Type::int(*bits)),
            ir::Type::Pointer(0) => Some(self.target.pointer()),
            ir::Type::Float(name) if name == "bfloat" => Some(Type::parse("bf16")),
            ir::Type::Float(name) if name != "ppc_fp128" => {
                ir::Type::float_bits(name).map(|bits| Type::parse(&format!("f{bits}")))
            }
            _ => None,
        };
        match (element, ty.lanes()) {
            (Some(element), None) => Ok(element),
            (Some(element), Some(lanes @ ..=MAX_LANES)) => Ok(Type::vector(lanes, element)),
            _ => Err(format!("the type `{ty}`")),
        }
    }

    /// An aggregate's scalars and vectors in order, or the type alone.
    pub(super) fn field_types(&self, whole: &ir::Type) -> Lowered<Vec<Type>> {
        let (mut pending, mut types) = (vec![whole], Vec::new());
        for _ in 0..=MAX_FIELDS {
            match pending.pop().map(|ty| self.layout.resolve(ty)) {
                None => return Ok(types),
                Some(ir::Type::Void) => {}
                Some(ir::Type::Struct { fields, .. }) => pending.extend(fields.iter().rev().take(MAX_FIELDS)),
                Some(ir::Type::Array(length, element)) => {
                    pending.extend((0..*length).take(MAX_FIELDS).map(|_| &**element))
                }
                Some(ty) => types.push(self.value_type(ty)?),
            }
        }
        Err(format!("an aggregate value of {MAX_FIELDS} fields or more"))
    }
}

impl Builder<'_, '_> {
    /// An operand that must be no aggregate.
    pub(super) fn value(&mut self, operand: &Operand) -> Lowered<Value> {
        // A type that passes this has one field, and `fields` checks the value against it.
        self.context.value_type(&operand.ty)?;
        Ok(self.fields(operand)?[0])
    }

    pub(super) fn fields(&mut self, operand: &Operand) -> Lowered<Fields> {
        let types = self.context.field_types(&operand.ty)?;
        let fields: Fields = match &operand.value {
            ir::Value::Local(name) => self.local(name, &types)?,
            ir::Value::Expression(op) => self.operation(op)?,
            ir::Value::Undef => types.iter().map(|&ty| self.graph.undef(ty)).collect(),
            ir::Value::Poison => types.iter().map(|&ty| self.graph.poison(ty)).collect(),
            ir::Value::Zero => types.iter().map(|&ty| self.zero(ty)).collect(),
            ir::Value::Elements(parts) if operand.ty.lanes().is_none() => {
                parts.iter().map(|part| self.fields(part)).collect::<Lowered<Vec<_>>>()?.into_iter().flatten().collect()
            }
            constant => smallvec![self.constant(constant, self.context.value_type(&operand.ty)?)?],
        };
        let has_its_types = fields.iter().map(|&field| self.graph.type_of(field)).eq(types);
        if has_its_types {
            Ok(fields)
        } else {
            Err(format!("a value that does not have its stated type, `{}`", operand.ty))
        }
    }

    fn local(&mut self, name: &smol_str::SmolStr, types: &[Type]) -> Lowered<Fields> {
        if let Some(fields) = self.values.get(name) {
            Ok(fields.clone())
        } else if let Some(index) = self.info.frame.get(name) {
            Ok(smallvec![self.graph.leaf(Opcode::FrameIndex, self.context.target.pointer(), &format!("<{index}>"))])
        } else if let Some(&register) = self.info.registers.get(name) {
            Ok(self.import(types, register))
        } else {
            Err(format!("a use of %{name} before its definition"))
        }
    }

    fn constant(&mut self, constant: &ir::Value, ty: Type) -> Lowered<Value> {
        Ok(match constant {
            ir::Value::Int(number) => self.graph.constant(ty, number.cast_unsigned()),
            ir::Value::Float(text) => self.float(text, ty),
            ir::Value::Global(name) => match self.context.module.globals.get(name) {
                None => return Err(format!("the undeclared global @{name}")),
                Some(keywords) if keywords.has("thread_local") => return Err(format!("the thread-local @{name}")),
                Some(_) => self.graph.leaf(Opcode::GlobalAddress, ty, &format!("<ptr @{name}> 0")),
            },
            ir::Value::Elements(lanes) => {
                let lanes = lanes.iter().map(|lane| self.value(lane)).collect::<Lowered<Vec<_>>>()?;
                self.graph.build_vector(ty, &lanes)
            }
            ir::Value::Splat(lane) => {
                let lane = self.value(lane)?;
                self.graph.broadcast(ty, lane)
            }
            ir::Value::Other(kind) if kind == "asm" => return Err("inline assembly".into()),
            ir::Value::Other(kind) => return Err(format!("a `{kind}` constant")),
            _ => return Err("a constant of this kind".into()),
        })
    }

    fn zero(&mut self, ty: Type) -> Value {
        if ty.is_integer() {
            return self.graph.constant(ty, 0);
        }
        let zero = if matches!(ty.scalar_bits(), 32 | 64) { "0.0" } else { "0xH0" };
        let lane = self.float(zero, ty.element());
        self.graph.broadcast(ty, lane)
    }

    fn float(&mut self, text: &str, ty: Type) -> Value {
        let bits = double(text).map(|number| match ty.bits() {
            // Converting would make a signalling NaN quiet.
            32 if number.is_nan() => number.to_bits() >> 63 << 31 | number.to_bits() >> 29 & 0x7fff_ffff,
            32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        });
        let bits = bits.filter(|_| matches!(ty.bits(), 32 | 64)).map(|bits| format!("{bits:#x}").into());
        let detail = float_detail(text, ty).into();
        self.graph.intern(Node { detail, bits, ..new_node(Opcode::ConstantFp.name(), &[ty], &[]) })
    }

    /// `extractvalue` and `insertvalue` make no nodes: they pick among fields.
    pub(super) fn aggregate(&mut self, op: &Operation) -> Lowered<Fields> {
        let context = self.context;
        let mut fields = self.fields(&op.operands[0])?;
        let (mut start, mut part) = (0, &op.operands[0].ty);
        for &index in &op.indices {
            let count = |ty| context.field_types(ty).map(|types| types.len());
            match context.layout.resolve(part) {
                ir::Type::Struct { fields, .. } => {
                    start += fields[..index as usize].iter().map(count).sum::<Lowered<usize>>()?;
                    part = &fields[index as usize];
                }
                ir::Type::Array(_, element) => (start, part) = (start + index as usize * count(element)?, element),
                _ => {}
            }
        }
        let range = start..start + context.field_types(part)?.len();
        match op.operands.get(1) {
            None => Ok(fields[range].into()),
            Some(new) if new.ty == *part => {
                fields[range].copy_from_slice(&self.fields(new)?);
                Ok(fields)
            }
            Some(new) => Err(format!("an `insertvalue` of `{}` where `{part}` belongs", new.ty)),
        }
    }
}

/// IR spells a `float` as a `double` too.
fn double(text: &str) -> Option<f64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(f64::from_bits),
        None => text.parse().ok(),
    }
}

/// As LLVM prints it, but with more digits where its six would make two numbers look alike, and so one node.
fn float_detail(text: &str, ty: Type) -> String {
    if let Some(digits) = text.strip_prefix("0xH").or(text.strip_prefix("0xR")) {
        return format!("<APFloat({})>", u64::from_str_radix(digits, 16).unwrap_or(0));
    }
    let Some(number) = double(text).filter(|number| number.is_finite()) else { return format!("<{text}>") };
    let short = format!("{number:.6e}");
    let is_same = |read: f64| read == number || ty.bits() == 32 && read as f32 == number as f32;
    let digits = if short.parse().is_ok_and(is_same) { short } else { format!("{number:e}") };
    let (mantissa, exponent) = digits.split_once('e').unwrap_or((&digits, "0"));
    format!("<{mantissa}e{:+03}>", exponent.parse::<i32>().unwrap_or(0))
}
