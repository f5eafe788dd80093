//! Constants, as values and as the bytes of a variable.

use super::constraints::Constraints;
use super::context::Context;
use super::memory::{Byte, Memory};
use super::oracle::NoOracle;
use super::state::{Action, Place, Source, State};
use super::types::{Field, Value, pointer};
use super::{accesses, arithmetic, vectors};
use crate::eval::{Datum, FloatFormat, Lane};
use crate::ir::{self, Operand, Operation};

/// Of the instructions that a constant expression can be too.
pub fn expression(cx: &Context, op: &Operation) -> Result<Action, String> {
    if op.opcode == "getelementptr" {
        return accesses::address(cx, op);
    }
    let action = arithmetic::instruction(cx, op)?.map_or_else(|| vectors::instruction(cx, op), |it| Ok(Some(it)))?;
    action.ok_or_else(|| format!("the instruction `{}`", op.opcode))
}

/// The parser bounds how deep constants nest.
pub fn value(cx: &Context, operand: &Operand) -> Result<Value, String> {
    let fields = cx.types.fields(&operand.ty)?;
    let each = |lane: &dyn Fn(usize) -> Lane| {
        Ok(fields.iter().map(|field| field.shape.filled(|_| lane(field.shape.width))).collect())
    };
    match &operand.value {
        ir::Value::Int(number) => each(&|width| Lane::new(*number, width)),
        ir::Value::WideInt(number) => each(&|width| Lane::new(number.clone(), width)),
        ir::Value::Zero => each(&|_| Lane::default()),
        ir::Value::Undef => each(&Lane::undef),
        ir::Value::Poison => each(&|_| Lane::POISON),
        ir::Value::Float(text) => {
            let bits = fields[0]
                .format()
                .and_then(|format| float(text, format))
                .ok_or_else(|| format!("the {} constant {text}", operand.ty))?;
            each(&|width| Lane::new(bits, width))
        }
        ir::Value::Global(name) => {
            let is_local = || cx.module.globals.get(name).is_some_and(|keywords| keywords.has("thread_local"));
            let refusal = || {
                format!("the {} @{name}", if is_local() { "thread-local variable" } else { "address of the undefined" })
            };
            let provenance = *cx.symbols.provenances.get(name).ok_or_else(refusal)?;
            each(&|_| pointer(provenance, cx.objects[provenance as usize].start))
        }
        ir::Value::Splat(one) => {
            let one = value(cx, one)?;
            each(&|_| one[0].lanes[0].clone())
        }
        ir::Value::Bytes(bytes) => {
            Ok(fields.iter().zip(bytes).map(|(field, &byte)| field.shape.filled(|_| Lane::new(byte, 8))).collect())
        }
        ir::Value::Elements(all) => {
            let parts = all.iter().map(|one| value(cx, one)).collect::<Result<Vec<_>, _>>()?;
            let vector = || [fields[0].shape.filled(|at| parts[at][0].lanes[0].clone())].into();
            Ok(if operand.ty.is_any_vector() { vector() } else { parts.iter().flatten().cloned().collect() })
        }
        ir::Value::Expression(op) => {
            let operands = op.operands.iter().map(|operand| value(cx, operand)).collect::<Result<Vec<_>, _>>()?;
            let memory = Memory::new(cx.objects, cx.types.big_endian);
            let (source, oracle) = (&mut NoInput, &mut NoOracle);
            let result = expression(cx, op)?(
                &mut State::new(memory, source, oracle, u64::MAX),
                &operands.iter().collect::<Vec<_>>(),
            );
            result.map_err(|_| "a constant expression with undefined behaviour".into())
        }
        ir::Value::Other(kind) => Err(format!("a `{kind}` constant")),
        ir::Value::Local(name) => Err(format!("%{name} in a constant")),
    }
}

struct NoInput;

impl Source for NoInput {
    fn draw(&mut self, _: Place, field: &Field, _: &Constraints) -> Datum {
        field.shape.filled(|_| Lane::default())
    }
}

/// Writes a variable's initializer over `bytes`, which are undefined.
pub fn initialize(cx: &Context, operand: &Operand, bytes: &mut [Byte]) -> Result<(), String> {
    let size = (cx.types.layout.size(&operand.ty)? as usize).min(bytes.len());
    match &operand.value {
        ir::Value::Zero => bytes[..size].fill(Byte::default()),
        ir::Value::Undef | ir::Value::Poison => {}
        ir::Value::Bytes(given) => bytes.iter_mut().zip(given).for_each(|(byte, &bits)| *byte = Byte::of(bits)),
        ir::Value::Elements(all) if !operand.ty.is_any_vector() => {
            for (index, one) in (0..).zip(all) {
                let start = (cx.types.part(&operand.ty, index)?.0 as usize).min(size);
                initialize(cx, one, &mut bytes[start..size])?;
            }
        }
        _ => {
            let encoded = Memory::encode(&cx.types.field(&operand.ty)?, &value(cx, operand)?[0], cx.types.big_endian);
            bytes.iter_mut().zip(encoded).for_each(|(byte, new)| *byte = new);
        }
    }
    Ok(())
}

/// As any version of LLVM prints it.
fn float(text: &str, format: FloatFormat) -> Option<u128> {
    let hexadecimal = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let sign = if text.starts_with('-') { format.sign() } else { 0 };
    if let Some(digits) = text.strip_prefix("0xL") {
        return Some(hexadecimal(digits)?.rotate_left(64));
    } else if let Some(digits) = ["f0x", "0xH", "0xR", "0xK"].iter().find_map(|prefix| text.strip_prefix(prefix)) {
        return hexadecimal(digits);
    } else if let Some(digits) = text.strip_prefix("0x") {
        // The bits of a double. Converting a NaN would quiet it.
        let (bits, double) = (hexadecimal(digits)?, FloatFormat::Double);
        let payload = || (bits & double.fraction()) >> double.precision().saturating_sub(format.precision());
        let nan = || ((bits >> 63) * format.sign()) | format.infinity() | payload();
        return Some(if double.is_nan(bits) {
            nan()
        } else {
            double.convert(bits, format, rustc_apfloat::Round::NearestTiesToEven)
        });
    }
    let magnitude = match text.trim_start_matches(['+', '-']).trim_end_matches(')').split_once("(0x") {
        Some(("snan", payload)) => format.infinity() | hexadecimal(payload)?,
        Some((_, payload)) => format.default_nan() | hexadecimal(payload)?,
        None if text.ends_with("qnan") => format.default_nan(),
        None => return format.read(text.trim_start_matches('+')),
    };
    Some(sign | magnitude)
}
