//! Loads, stores and addresses.

use std::fmt::Write;

use super::{Builder, Lowered};
use crate::graph::{Flags, Opcode, Type, Value};
use crate::ir::{self, Instruction, Operand, Operation};
use crate::record::builtin::integer::signed;

impl Builder<'_, '_> {
    pub(super) fn load(&mut self, instruction: &Instruction) -> Lowered<Value> {
        let op = &instruction.operation;
        let (ty, detail) = self.access(instruction, &op.result, &op.operands[0])?;
        let address = self.value(&op.operands[0])?;
        let is_volatile = op.flags.has("volatile");
        let chain = if is_volatile { self.memory_root() } else { self.graph.root() };
        let operands = [chain, address, self.no_offset()];
        let load = self.graph.make_with_detail(Opcode::Load, &[ty, Type::CHAIN], &operands, &detail);
        let after = Value { result: 1, ..load };
        if is_volatile {
            self.graph.set_root(after);
        } else {
            self.pending_loads.push(after);
        }
        Ok(load)
    }

    pub(super) fn store(&mut self, instruction: &Instruction) -> Lowered<()> {
        let (stored, pointer) = (&instruction.operation.operands[0], &instruction.operation.operands[1]);
        let (_, detail) = self.access(instruction, &stored.ty, pointer)?;
        let (value, address) = (self.value(stored)?, self.value(pointer)?);
        let operands = [self.memory_root(), value, address, self.no_offset()];
        let store = self.graph.make_with_detail(Opcode::Store, &[Type::CHAIN], &operands, &detail);
        self.graph.set_root(store);
        Ok(())
    }

    /// The offset of an access that is not indexed. LLVM also leaves a zero behind, the offset of the first field.
    fn no_offset(&mut self) -> Value {
        self.graph.constant(self.context.target.pointer(), 0);
        self.graph.undef(self.context.target.pointer())
    }

    /// The type moved, and the memory operand: `<(load (s32) from %ir.p, align 1)>`.
    fn access(&self, instruction: &Instruction, moved: &ir::Type, pointer: &Operand) -> Lowered<(Type, String)> {
        let op = &instruction.operation;
        if op.flags.has("atomic") {
            return Err(format!("an atomic `{}`", op.opcode));
        }
        let ty = self.context.value_type(moved).map_err(|what| format!("a `{}` of {what}", op.opcode))?;
        let bytes = u64::from(ty.bits().div_ceil(8));
        let (place, is_object) = match &pointer.value {
            ir::Value::Local(name) => (format!("%ir.{name}"), self.info.frame.contains_key(name)),
            ir::Value::Global(name) => (format!("@{name}"), true),
            _ => (
                format!("`ptr {}`", self.text[pointer.span.clone()].split_whitespace().collect::<Vec<_>>().join(" ")),
                false,
            ),
        };
        let is_load = op.opcode == "load";
        let qualities = [
            (op.flags.has("volatile"), "volatile "),
            (instruction.attachment("nontemporal").is_some(), "non-temporal "),
            (is_load && is_object, "dereferenceable "),
            (instruction.attachment("invariant.load").is_some(), "invariant "),
        ];
        let qualities: String = qualities.iter().filter(|quality| quality.0).map(|quality| quality.1).collect();
        let direction = if is_load { "from" } else { "into" };
        let mut text = format!("<({qualities}{} (s{}) {direction} {place}", op.opcode, 8 * bytes);
        let align = op.align.map_or_else(|| self.context.layout.align(moved), Ok)?;
        if align != bytes {
            let _ = write!(text, ", align {align}");
        }
        for kind in ["tbaa", "alias.scope", "noalias", "range"] {
            if let Some(number) = instruction.attachment(kind) {
                let _ = write!(text, ", !{kind} !{number}");
            }
        }
        Ok((ty, text + ")>"))
    }

    /// `getelementptr`: one addition for each index that is not zero.
    pub(super) fn address(&mut self, op: &Operation) -> Lowered<Value> {
        if op.result.lanes().is_some() {
            return Err("a `getelementptr` of vectors".into());
        }
        let (layout, pointer) = (&self.context.layout, self.context.target.pointer());
        let wraps = Flags {
            nuw: op.flags.has("nuw"),
            nsw: op.flags.has("inbounds") || op.flags.has("nusw"),
            ..Flags::default()
        };
        let (mut address, mut ty) = (self.value(&op.operands[0])?, op.element.clone());
        for (position, index) in op.operands[1..].iter().enumerate() {
            let number = match index.value {
                ir::Value::Int(number) => {
                    Some(signed(number.cast_unsigned(), self.context.value_type(&index.ty)?.bits()))
                }
                ir::Value::Zero => Some(0),
                _ => None,
            };
            let (stride, count);
            (stride, count, ty) = match (layout.resolve(&ty), number) {
                _ if position == 0 => (layout.size(&ty)?, number, ty.clone()),
                (ir::Type::Array(_, element) | ir::Type::Vector(_, element), _) => {
                    (layout.size(element)?, number, ir::Type::clone(element))
                }
                (_, Some(field)) => layout.field(&ty, field as usize).map(|(offset, ty)| (offset, Some(1), ty))?,
                _ => return Err(format!("a variable index into `{ty}`")),
            };
            let (offset, nuw) = match count.map(|count| count.wrapping_mul(stride.into())) {
                Some(0) => continue,
                Some(bytes) => {
                    (self.graph.constant(pointer, bytes.cast_unsigned()), wraps.nuw || wraps.nsw && bytes > 0)
                }
                None => (self.scaled(index, stride, wraps)?, wraps.nuw),
            };
            address = self.graph.binary(Opcode::Add, address, offset, Flags { nuw, ..Flags::default() });
        }
        Ok(address)
    }

    fn scaled(&mut self, index: &Operand, stride: u64, flags: Flags) -> Lowered<Value> {
        let (pointer, index) = (self.context.target.pointer(), self.value(index)?);
        let index = self.graph.resize(Opcode::SignExtend, pointer, index);
        let (op, ty, number) = match stride {
            1 => return Ok(index),
            _ if stride.is_power_of_two() => {
                (Opcode::Shl, self.context.target.shift_amount(pointer), stride.ilog2().into())
            }
            _ => (Opcode::Mul, pointer, stride.into()),
        };
        let factor = self.graph.constant(ty, number);
        Ok(self.graph.binary(op, index, factor, flags))
    }
}
