//! Arithmetic, casts, comparisons and selects. Floating-point nodes have LLVM's names, and no fold looks into them.

use super::{Builder, Fields, Lowered};
use crate::graph::{CondCode, Flags, Opcode, Parse, Value};
use crate::ir::Operation;

impl Builder<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: &Operation) -> Lowered<Value> {
        let opcode = match &*op.opcode {
            "lshr" => Opcode::Srl,
            "ashr" => Opcode::Sra,
            "zext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "trunc" => Opcode::ZeroExtend,
            "sext" => Opcode::SignExtend,
            "fpext" => Opcode::FpExtend,
            "fptrunc" => Opcode::FpRound,
            "fptoui" => Opcode::FpToUint,
            "fptosi" => Opcode::FpToSint,
            "uitofp" => Opcode::UintToFp,
            "sitofp" => Opcode::SintToFp,
            same @ ("add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "and" | "or" | "xor" | "shl"
            | "bitcast" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fneg") => Opcode::parse(same),
            other => return Err(format!("the instruction `{other}`")),
        };
        let mut operands = self.operand_values(op)?;
        let ty = self.context.value_type(&op.result)?;
        Ok(match operands[..] {
            [value] if opcode == Opcode::Bitcast && self.graph.type_of(value).bits() != ty.bits() => {
                return Err("a `bitcast` that changes the size".into());
            }
            [value] if opcode.is_bitwise_cast() => self.graph.resize(opcode, ty, value),
            [left, mut right] if opcode.is_integer_binary() => {
                if opcode.is_shift() {
                    right = self.graph.resize(Opcode::ZeroExtend, self.context.target.shift_amount(ty), right);
                }
                let [nuw, nsw, exact, disjoint] = ["nuw", "nsw", "exact", "disjoint"].map(|flag| op.flags.has(flag));
                self.graph.binary(opcode, left, right, Flags { nuw, nsw, exact, disjoint, ..Flags::default() })
            }
            _ => {
                if opcode == Opcode::FpRound {
                    operands.push(self.graph.leaf(Opcode::TargetConstant, self.context.target.pointer(), "<0>"));
                }
                self.graph.make(opcode, &[ty], &operands)
            }
        })
    }

    pub(super) fn operand_values(&mut self, op: &Operation) -> Lowered<Vec<Value>> {
        op.operands.iter().map(|operand| self.value(operand)).collect()
    }

    pub(super) fn compare(&mut self, op: &Operation) -> Lowered<Value> {
        let (left, right) = (self.value(&op.operands[0])?, self.value(&op.operands[1])?);
        let (ty, predicate) = (self.context.value_type(&op.result)?, op.flags.keys().last().unwrap_or_default());
        let unknown = || format!("the comparison `{} {predicate}`", op.opcode);
        if op.opcode == "icmp" {
            let condition = CondCode::from_name(&format!("set{}", predicate.trim_start_matches('s')));
            return Ok(self.graph.setcc(ty, left, right, condition.filter(CondCode::is_integer).ok_or_else(unknown)?));
        }
        let code = match predicate {
            "true" | "false" => return Ok(self.graph.constant(ty, (predicate == "true").into())),
            "ord" => CondCode::O,
            "uno" => CondCode::Uo,
            // The others have `o` or `u` before the two letters of a relation.
            _ => {
                CondCode::from_name(&format!("set{predicate}")).filter(|_| predicate.len() == 3).ok_or_else(unknown)?
            }
        };
        let code = self.graph.cond_code(code);
        Ok(self.graph.make(Opcode::Setcc, &[ty], &[left, right, code]))
    }

    pub(super) fn select(&mut self, op: &Operation) -> Lowered<Fields> {
        let condition = self.value(&op.operands[0])?;
        let pairs = self.fields(&op.operands[1])?.into_iter().zip(self.fields(&op.operands[2])?);
        Ok(pairs.map(|(one, other)| self.graph.select(condition, one, other)).collect())
    }

    pub(super) fn freeze(&mut self, op: &Operation) -> Lowered<Fields> {
        let fields = self.fields(&op.operands[0])?;
        let graph = &mut self.graph;
        let frozen = |field| {
            if graph.is_constant(field) { field } else { graph.make(Opcode::Freeze, &[graph.type_of(field)], &[field]) }
        };
        Ok(fields.into_iter().map(frozen).collect())
    }
}
