//! Calls. The integer intrinsics become LLVM's nodes; any other call is one opaque `call` node on the chain.

use smallvec::smallvec;

use super::{Builder, Fields, Lowered};
use crate::graph::{Type, Value};
use crate::record::builtin::ir::{self, Operand, Operation};
use crate::record::builtin::op::{Flags, Op};

/// Hints, which compute nothing.
const DROPPED: [&str; 6] = ["dbg", "assume", "lifetime", "experimental.noalias", "donothing", "sideeffect"];

/// The intrinsic, its node, and how many of its arguments are operands.
const MAPPED: [(&str, &str, usize); 22] = [
    ("smin", "smin", 2),
    ("smax", "smax", 2),
    ("umin", "umin", 2),
    ("umax", "umax", 2),
    ("abs", "abs", 1),
    ("ctpop", "ctpop", 1),
    ("ctlz", "ctlz", 1),
    ("cttz", "cttz", 1),
    ("bswap", "bswap", 1),
    ("bitreverse", "bitreverse", 1),
    ("fshl", "fshl", 3),
    ("fshr", "fshr", 3),
    ("sadd.sat", "saddsat", 2),
    ("uadd.sat", "uaddsat", 2),
    ("ssub.sat", "ssubsat", 2),
    ("usub.sat", "usubsat", 2),
    ("sadd.with.overflow", "saddo", 2),
    ("uadd.with.overflow", "uaddo", 2),
    ("ssub.with.overflow", "ssubo", 2),
    ("usub.with.overflow", "usubo", 2),
    ("smul.with.overflow", "smulo", 2),
    ("umul.with.overflow", "umulo", 2),
];

impl Builder<'_, '_> {
    pub(super) fn call(&mut self, op: &Operation) -> Lowered<Fields> {
        let (callee, arguments) = (&op.operands[0], &op.operands[1..]);
        let intrinsic = if let ir::Value::Global(name) = &callee.value { name.strip_prefix("llvm.") } else { None };
        let is = |family: &str| {
            intrinsic
                .and_then(|it| it.strip_prefix(family))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let mut types = self.context.field_types(&op.result)?;
        if types.is_empty() && DROPPED.into_iter().any(is) {
            return Ok(Fields::new());
        }
        if let Some(value) = arguments.first().filter(|value| is("expect") && value.ty == op.result) {
            return self.fields(value);
        }
        if let Some(&(_, opcode, count)) = MAPPED.iter().find(|(family, ..)| is(family)) {
            return self.intrinsic(opcode, &types, arguments, count);
        }
        let mut operands = vec![match intrinsic {
            // An intrinsic has no address, and needs no declaration.
            Some(name) => {
                self.graph.leaf("TargetExternalSymbol", self.context.target.pointer(), &format!("'llvm.{name}'"))
            }
            None => self.value(callee)?,
        }];
        for argument in arguments {
            if argument.ty != ir::Type::Unknown && !matches!(&argument.value, ir::Value::Other(it) if it == "metadata")
            {
                operands.extend(self.fields(argument)?);
            }
        }
        operands.insert(0, self.memory_root());
        let count = types.len() as u16;
        types.push(Type::CHAIN);
        let call = self.graph.make("call", &types, &operands);
        self.graph.set_root(Value { result: count, ..call });
        Ok((0..count).map(|result| Value { result, ..call }).collect())
    }

    fn intrinsic(&mut self, opcode: &str, types: &[Type], arguments: &[Operand], count: usize) -> Lowered<Fields> {
        let mut operands = arguments.iter().take(count).map(|it| self.value(it)).collect::<Lowered<Vec<_>>>()?;
        let fits = |value: &Value| types.first().is_some_and(|&ty| ty.is_integer() && ty == self.graph.type_of(*value));
        if operands.len() < count || !operands.iter().all(fits) {
            return Err(format!("a call of the intrinsic for `{opcode}` with the wrong types"));
        }
        let zero_is_poison = arguments.get(1).is_some_and(|flag| flag.value == ir::Value::Int(1));
        let opcode = match opcode {
            "ctlz" if zero_is_poison => "ctlz_zero_undef",
            "cttz" if zero_is_poison => "cttz_zero_undef",
            "fshl" | "fshr" if operands[0] == operands[1] => {
                operands.remove(0);
                if opcode == "fshl" { "rotl" } else { "rotr" }
            }
            _ => opcode,
        };
        if let (Some(op), &[left, right]) = (Op::from_name(opcode), &operands[..]) {
            return Ok(smallvec![self.graph.binary(op, left, right, Flags::NONE)]);
        }
        let node = self.graph.make(opcode, types, &operands);
        Ok((0..types.len() as u16).map(|result| Value { result, ..node }).collect())
    }
}
