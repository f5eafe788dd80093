//! Arithmetic, casts, comparisons and selects. Floating-point nodes have LLVM's names, and no fold looks into them.

use super::{Builder, Fields, Lowered};
use crate::graph::{Type, Value};
use crate::record::builtin::ir::Operation;
use crate::record::builtin::op::{Condition, Flags, Op};

impl Builder<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: &Operation) -> Lowered<Value> {
        let name = match &*op.opcode {
            "lshr" => "srl",
            "ashr" => "sra",
            "zext" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "trunc" => "zero_extend",
            "sext" => "sign_extend",
            "fpext" => "fp_extend",
            "fptrunc" => "fp_round",
            "fptoui" => "fp_to_uint",
            "fptosi" => "fp_to_sint",
            "uitofp" => "uint_to_fp",
            "sitofp" => "sint_to_fp",
            same @ ("add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "and" | "or" | "xor" | "shl") => same,
            same @ ("bitcast" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fneg") => same,
            other => return Err(format!("the instruction `{other}`")),
        };
        let mut operands = self.operand_values(op)?;
        let ty = self.context.value_type(&op.result)?;
        Ok(match (Op::from_name(name), &operands[..]) {
            (Some(Op::Bitcast), &[value]) if self.graph.type_of(value).bits() != ty.bits() => {
                return Err("a `bitcast` that changes the size".into());
            }
            (Some(cast), &[value]) => self.graph.resize(cast, ty, value),
            (Some(binary), &[left, mut right]) => {
                if binary.is_shift() {
                    right = self.graph.resize(Op::ZeroExtend, self.context.target.shift_amount(ty), right);
                }
                let [nuw, nsw, exact, disjoint] = ["nuw", "nsw", "exact", "disjoint"].map(|flag| op.flags.has(flag));
                self.graph.binary(binary, left, right, Flags { nuw, nsw, exact, disjoint })
            }
            _ => {
                if name == "fp_round" {
                    operands.push(self.graph.leaf("TargetConstant", self.context.target.pointer(), "<0>"));
                }
                self.graph.make(name, &[ty], &operands)
            }
        })
    }

    pub(super) fn operand_values(&mut self, op: &Operation) -> Lowered<Vec<Value>> {
        op.operands.iter().map(|operand| self.value(operand)).collect()
    }

    pub(super) fn compare(&mut self, op: &Operation) -> Lowered<Value> {
        const FLOAT_PREDICATES: [&str; 16] = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
            "true",
        ];
        let (left, right) = (self.value(&op.operands[0])?, self.value(&op.operands[1])?);
        let (ty, predicate) = (self.context.value_type(&op.result)?, op.flags.keys().last().unwrap_or_default());
        let unknown = || format!("the comparison `{} {predicate}`", op.opcode);
        if op.opcode == "icmp" {
            let condition = Condition::from_name(&format!("set{}", predicate.trim_start_matches('s')));
            return Ok(self.graph.setcc(ty, left, right, condition.ok_or_else(unknown)?));
        }
        let code = match predicate {
            "true" | "false" => return Ok(self.graph.constant(ty, (predicate == "true").into())),
            "ord" => "o",
            "uno" => "uo",
            _ if FLOAT_PREDICATES.contains(&predicate) => predicate,
            _ => return Err(unknown()),
        };
        let code = self.graph.leaf(&format!("set{code}"), Type::CHAIN, "");
        Ok(self.graph.make(Op::SetCc.name(), &[ty], &[left, right, code]))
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
            if graph.is_constant(field) { field } else { graph.make("freeze", &[graph.type_of(field)], &[field]) }
        };
        Ok(fields.into_iter().map(frozen).collect())
    }
}
