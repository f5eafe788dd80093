//! Calls. The integer intrinsics become LLVM's nodes; any other call is one opaque `call` node on the chain.

use smallvec::smallvec;

use super::{Builder, Fields, Lowered};
use crate::graph::{Flags, NodeClass, Opcode, Parse, Type, Value};
use crate::ir::{self, Operand, Operation};

/// Hints, which compute nothing.
const DROPPED: [&str; 6] = ["dbg", "assume", "lifetime", "experimental.noalias", "donothing", "sideeffect"];

/// The intrinsics that become one node, by how many of their arguments are operands.
/// Without its dot, each name is that of the opcode.
const MAPPED: [(usize, &[&str]); 3] = [
    (1, &["abs", "ctpop", "ctlz", "cttz", "bswap", "bitreverse"]),
    (2, &["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]),
    (3, &["fshl", "fshr"]),
];
/// `llvm.sadd.with.overflow` becomes `saddo`, and so on.
const WITH_OVERFLOW: [&str; 6] = ["sadd", "uadd", "ssub", "usub", "smul", "umul"];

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
        for (count, names) in MAPPED {
            if let Some(name) = names.iter().find(|name| is(name)) {
                return self.intrinsic(Opcode::parse(&name.replace('.', "")), &types, arguments, count);
            }
        }
        if let Some(name) = WITH_OVERFLOW.iter().find(|name| is(&format!("{name}.with.overflow"))) {
            return self.intrinsic(Opcode::parse(&format!("{name}o")), &types, arguments, 2);
        }
        let mut operands = vec![match intrinsic {
            // An intrinsic has no address, and needs no declaration.
            Some(name) => {
                self.graph.leaf(Opcode::TargetExternalSymbol, self.context.target.pointer(), &format!("'llvm.{name}'"))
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
        let call = self.graph.make_named(NodeClass::Generic, "call", &types, &operands);
        self.graph.set_root(Value { result: count, ..call });
        Ok((0..count).map(|result| Value { result, ..call }).collect())
    }

    fn intrinsic(&mut self, opcode: Opcode, types: &[Type], arguments: &[Operand], count: usize) -> Lowered<Fields> {
        let mut operands = arguments.iter().take(count).map(|it| self.value(it)).collect::<Lowered<Vec<_>>>()?;
        let fits = |value: &Value| types.first().is_some_and(|&ty| ty.is_integer() && ty == self.graph.type_of(*value));
        if operands.len() < count || !operands.iter().all(fits) {
            return Err(format!("a call of the intrinsic for `{}` with the wrong types", opcode.name()));
        }
        let zero_is_poison = arguments.get(1).is_some_and(|flag| flag.value == ir::Value::Int(1));
        let opcode = match opcode {
            Opcode::Ctlz if zero_is_poison => Opcode::CtlzZeroUndef,
            Opcode::Cttz if zero_is_poison => Opcode::CttzZeroUndef,
            Opcode::Fshl | Opcode::Fshr if operands[0] == operands[1] => {
                operands.remove(0);
                if opcode == Opcode::Fshl { Opcode::Rotl } else { Opcode::Rotr }
            }
            _ => opcode,
        };
        if opcode.is_integer_binary() {
            return Ok(smallvec![self.graph.binary(opcode, operands[0], operands[1], Flags::default())]);
        }
        let node = self.graph.make(opcode, types, &operands);
        Ok((0..types.len() as u16).map(|result| Value { result, ..node }).collect())
    }
}
