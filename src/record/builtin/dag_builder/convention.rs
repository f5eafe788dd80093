//! Arguments and results. Every argument arrives in a virtual register; a result leaves in the target's own.

use super::chains::ENTRY;
use super::registers::Parts;
use super::{Builder, Context, Fields, Lowered};
use crate::graph::{NodeClass, Opcode, Type, Value};
use crate::ir::{Attributes, Operand};
use crate::record::builtin::target::Arch;

impl Builder<'_, '_> {
    pub(super) fn lower_arguments(&mut self) -> Lowered<()> {
        let context = self.context;
        let mut arguments = Vec::new();
        for parameter in &context.function.parameters {
            let (first, mut fields) = (self.info.new_registers(0), Vec::new());
            for ty in context.field_types(&parameter.ty)? {
                let parts = context.passed_parts(ty);
                let copies = (0..parts.count).map(|_| self.receive_part(parts.ty, assertion(&parameter.attributes)));
                fields.push((ty, copies.collect::<Vec<_>>()));
            }
            arguments.push((parameter, first, fields));
        }
        arguments.retain(|(parameter, ..)| self.info.used.contains(&parameter.name));
        let mut exports = Vec::new();
        for (parameter, first, parts) in arguments {
            let known = assertion(&parameter.attributes);
            let fields: Fields = parts.iter().map(|(ty, parts)| self.join_parts(parts, *ty, known)).collect();
            if matches!(fields[..], [only] if self.graph.op(only) == Opcode::CopyFromReg) {
                self.info.registers.insert(&parameter.name, first);
            } else if self.info.escaping.contains(&parameter.name) {
                exports.push((&parameter.name, fields.clone()));
            }
            self.values.insert(parameter.name.clone(), fields);
        }
        for (name, fields) in exports {
            let first = self.export_to_new_registers(&fields);
            self.info.registers.insert(name, first);
        }
        Ok(())
    }

    /// x86 passes its narrow integers in 32 bits.
    fn receive_part(&mut self, ty: Type, assertion: Option<Opcode>) -> Value {
        let is_narrow = ty == Type::int(8) || ty == Type::int(16);
        let number = self.info.new_registers(1);
        let copy = self.copy_from(ENTRY, if is_narrow { Type::int(32) } else { ty }, number);
        self.join_parts(&[copy], ty, assertion)
    }

    /// Returns the first of the registers that it takes.
    pub(super) fn export_to_new_registers(&mut self, fields: &[Value]) -> u32 {
        let types: Vec<Type> = fields.iter().map(|&field| self.graph.type_of(field)).collect();
        let first = self.info.new_registers(self.context.register_count(&types));
        self.export(fields, first);
        first
    }

    pub(super) fn lower_return(&mut self, result: Option<&Operand>) -> Lowered<()> {
        let context = self.context;
        let mut chain = self.control_root();
        let extension = match assertion(&context.function.prefix) {
            Some(Opcode::AssertZext) => Opcode::ZeroExtend,
            Some(_) => Opcode::SignExtend,
            None => Opcode::AnyExtend,
        };
        let mut parts = Vec::new();
        for field in result.map(|result| self.fields(result)).transpose()?.unwrap_or_default() {
            parts.extend(self.split_into_parts(field, context.passed_parts(self.graph.type_of(field)), extension));
        }
        let (mut operands, mut glue, mut taken) = (Vec::new(), None, [0; 2]);
        if context.target.arch == Arch::X86_64 {
            operands.push(self.graph.leaf(Opcode::TargetConstant, Type::int(32), "<0>"));
        }
        for part in parts {
            let ty = self.graph.type_of(part);
            let index = &mut taken[usize::from(ty.is_vector() || !ty.is_integer())];
            let name = context.result_register(ty, *index);
            *index += 1;
            let name = name.map_or_else(|| format!(" %{}", self.info.new_registers(1)), |name| format!(" ${name}"));
            let register = self.graph.leaf(Opcode::Register, ty, &name);
            let inputs: Vec<Value> = [chain, register, part].into_iter().chain(glue).collect();
            chain = self.graph.make(Opcode::CopyToReg, &[Type::CHAIN, Type::GLUE], &inputs);
            glue = Some(Value { result: 1, ..chain });
            operands.push(register);
        }
        let opcode = match context.target.arch {
            Arch::Arm | Arch::Thumb2 | Arch::Thumb1 => "ARMISD::RET_GLUE",
            Arch::AArch64 => "AArch64ISD::RET_GLUE",
            Arch::X86_64 => "X86ISD::RET_GLUE",
            Arch::Hexagon => "HexagonISD::RET_GLUE",
        };
        let operands: Vec<Value> = [chain].into_iter().chain(operands).chain(glue).collect();
        let root = self.graph.make_named(NodeClass::Target, opcode, &[Type::CHAIN], &operands);
        self.graph.set_root(root);
        Ok(())
    }
}

impl Context<'_> {
    fn passed_parts(&self, ty: Type) -> Parts {
        let is_in_integers = self.is_soft_float() && !ty.is_vector();
        self.parts(if is_in_integers { Type::int(ty.bits()) } else { ty })
    }

    fn is_soft_float(&self) -> bool {
        let is_hard = self.target.triple.ends_with("hf") || self.function.prefix.has("arm_aapcs_vfpcc");
        matches!(self.target.arch, Arch::Arm | Arch::Thumb2) && !is_hard || self.target.arch == Arch::Thumb1
    }

    /// For the `index`th part among the integers, or among the rest. Nothing where the engine knows no register.
    fn result_register(&self, ty: Type, index: usize) -> Option<String> {
        let is_integer = ty.is_integer() && !ty.is_vector();
        let hvx_bits = self.target.hvx_bytes().map(|bytes| 8 * bytes);
        let (family, count) = match (self.target.arch, ty.bits()) {
            (Arch::X86_64, bits) if is_integer => {
                let letter = ["a", "d", "c"].get(index)?;
                let (prefix, suffix) = [("", "l"), ("", "x"), ("e", "x"), ("r", "x")][bits.ilog2() as usize - 3];
                return Some(format!("{prefix}{letter}{suffix}"));
            }
            (Arch::X86_64, 80) => return None,
            (Arch::X86_64, ..=128) => ("xmm", 4),
            (Arch::X86_64, 256) => ("ymm", 4),
            (Arch::X86_64, 512) => ("zmm", 4),
            (Arch::AArch64, bits) if is_integer => (if bits == 32 { "w" } else { "x" }, 8),
            (Arch::Hexagon, ..=32) => ("r", 2),
            (Arch::Hexagon, 64) => ("d", 1),
            (Arch::Hexagon, bits) if Some(bits) == hvx_bits => ("v", 1),
            (Arch::Hexagon, bits) if Some(bits / 2) == hvx_bits => ("w", 1),
            (Arch::X86_64 | Arch::Hexagon, _) => return None,
            _ if is_integer => ("r", 4),
            _ if self.is_soft_float() => return None,
            (Arch::AArch64, 16) if !ty.is_vector() => ("h", 8),
            (_, ..=32) if !ty.is_vector() => ("s", 8),
            (_, ..=64) => ("d", 8),
            (_, ..=128) => ("q", 4),
            _ => return None,
        };
        (index < count).then(|| format!("{family}{index}"))
    }
}

fn assertion(attributes: &Attributes) -> Option<Opcode> {
    let all = [("zeroext", Opcode::AssertZext), ("signext", Opcode::AssertSext)];
    all.into_iter().find(|(attribute, _)| attributes.has(attribute)).map(|(_, opcode)| opcode)
}
