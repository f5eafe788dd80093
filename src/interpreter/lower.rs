//! A function with its names resolved and each instruction turned into an action.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::constraints::Constraints;
use super::context::Context;
use super::state::Action;
use super::types::{Field, Stop, Value};
use super::{accesses, constants, intrinsics};
use crate::eval::Datum;
use crate::ir::{self, Attributes, Operation, Type};

pub struct Function {
    pub parameters: Vec<Parameter>,
    pub result: Parameter,
    pub blocks: Vec<Block>,
    /// The parameters come first.
    pub registers: usize,
    /// The definitions that it calls by name.
    pub callees: Vec<usize>,
    /// Its numbers, and the objects that it names.
    pub constants: Vec<(Field, Datum)>,
    pub makes_pointers: bool,
}

/// Or a result, or an argument of a call.
pub struct Parameter {
    pub fields: Vec<Field>,
    pub constraints: Constraints,
    pub is_noalias: bool,
    pub is_byval: bool,
}

pub enum Operand {
    Register(usize),
    Constant(Value),
}

pub struct Block {
    /// Each with its register, and its value from each predecessor.
    pub phis: Vec<(usize, Vec<(usize, Operand)>)>,
    pub instructions: Vec<Instruction>,
}

pub struct Instruction {
    pub register: Option<usize>,
    pub operands: Vec<Operand>,
    pub kind: Kind,
    /// The fields of its result, where the machine may change a NaN.
    pub floats: Vec<Field>,
}

pub enum Kind {
    Action(Action),
    /// The first operand is the callee.
    Call {
        arguments: Vec<Parameter>,
        result: Parameter,
        convention: String,
    },
    Return,
    /// To the block for the operand's value, or else to `default`. A jump has no operand.
    Branch {
        cases: Vec<(IBig, usize)>,
        default: usize,
    },
}

/// An error completes "it has".
pub fn function(cx: &Context, function: &ir::Function) -> Result<Function, String> {
    let instructions = || function.blocks.iter().flat_map(|block| &block.instructions);
    let names = function.parameters.iter().map(|it| &it.name).chain(instructions().filter_map(|it| it.name.as_ref()));
    let mut lowering = Lowering {
        cx,
        registers: names.map(|name| name.as_str()).zip(0..).collect(),
        blocks: function.blocks.iter().map(|block| block.name.as_str()).zip(0..).collect(),
        callees: Vec::new(),
        constants: Vec::new(),
    };
    let blocks = function.blocks.iter().map(|block| lowering.block(block)).collect::<Result<_, _>>()?;
    Ok(Function {
        parameters: function
            .parameters
            .iter()
            .map(|it| parameter(cx, &it.ty, &it.attributes))
            .collect::<Result<_, _>>()?,
        result: parameter(cx, &function.result, &function.prefix)?,
        blocks,
        registers: lowering.registers.len(),
        callees: lowering.callees,
        constants: lowering.constants,
        makes_pointers: instructions().any(|it| it.operation.opcode == "inttoptr"),
    })
}

pub fn has_assembly(function: &ir::Function) -> bool {
    let is_assembly = |operand: &ir::Operand| matches!(&operand.value, ir::Value::Other(kind) if kind == "asm");
    let mut operands =
        function.blocks.iter().flat_map(|block| &block.instructions).flat_map(|it| &it.operation.operands);
    operands.any(is_assembly)
}

/// Empty for C's.
pub fn convention(attributes: &Attributes) -> String {
    match attributes.0.iter().find(|(key, _)| key.ends_with("cc") && key != "ccc" || key.ends_with("_pcs")) {
        Some((key, value)) if key == "cc" => format!("cc {value}"),
        Some((key, _)) => key.to_string(),
        None => String::new(),
    }
}

fn parameter(cx: &Context, ty: &Type, attributes: &Attributes) -> Result<Parameter, String> {
    if let Some(key) =
        ["inalloca", "preallocated", "swifterror", "swiftasync", "byref"].into_iter().find(|key| attributes.has(key))
    {
        return Err(format!("the attribute {key}"));
    }
    Ok(Parameter {
        fields: cx.types.fields(ty)?,
        constraints: Constraints::of_attributes(attributes, cx.module, cx.types),
        is_noalias: attributes.has("noalias") || attributes.has("sret"),
        is_byval: attributes.has("byval"),
    })
}

struct Lowering<'a> {
    cx: &'a Context<'a>,
    registers: FxHashMap<&'a str, usize>,
    blocks: FxHashMap<&'a str, usize>,
    callees: Vec<usize>,
    constants: Vec<(Field, Datum)>,
}

impl Lowering<'_> {
    fn block(&mut self, block: &ir::Block) -> Result<Block, String> {
        let mut lowered = Block { phis: Vec::new(), instructions: Vec::new() };
        let never_leaves = block.instructions.last().is_some_and(|last| last.operation.opcode == "unreachable");
        for instruction in block.instructions.iter().filter(|it| !it.operation.opcode.starts_with("#dbg_")) {
            let (op, register) =
                (&instruction.operation, instruction.name.as_ref().map(|name| self.registers[&**name]));
            if let (Some(register), "phi") = (register, &*op.opcode) {
                let incoming = op.operands.chunks(2).map(|pair| Ok((self.label(&pair[1]), self.operand(&pair[0])?)));
                lowered.phis.push((register, incoming.collect::<Result<_, String>>()?));
                continue;
            }
            let (kind, operands) = match self.instruction(instruction) {
                // Such a block reports an error, and the inputs that reach it are dropped.
                Err(what) if never_leaves => (stop(Stop::Unsupported(what)), Vec::new()),
                other => other?,
            };
            let fields = self.cx.types.fields(&op.result).unwrap_or_default();
            let is_open = self.cx.machine.mixes_nans && fields.iter().any(|field| field.format().is_some());
            lowered.instructions.push(Instruction {
                register,
                operands,
                kind,
                floats: if is_open { fields } else { Vec::new() },
            });
        }
        Ok(lowered)
    }

    fn instruction(&mut self, instruction: &ir::Instruction) -> Result<(Kind, Vec<Operand>), String> {
        let (cx, op) = (self.cx, &instruction.operation);
        let mut operands = &op.operands[..];
        let kind = match &*op.opcode {
            "ret" => Kind::Return,
            "unreachable" => stop(Stop::Undefined("reaches `unreachable`")),
            "br" | "switch" => {
                operands = &operands[..usize::from(operands.len() > 1)];
                self.branch(op)?
            }
            "call" => match &op.operands[0].value {
                ir::Value::Global(name) if name.starts_with("llvm.") => {
                    operands = &operands[1..];
                    Kind::Action(intrinsics::call(cx, name, instruction)?)
                }
                _ => self.call(op)?,
            },
            _ => {
                Kind::Action(accesses::instruction(cx, instruction)?.map_or_else(|| constants::expression(cx, op), Ok)?)
            }
        };
        Ok((kind, operands.iter().map(|operand| self.operand(operand)).collect::<Result<_, _>>()?))
    }

    fn branch(&mut self, op: &Operation) -> Result<Kind, String> {
        Ok(match &op.operands[..] {
            [only] => Kind::Branch { cases: Vec::new(), default: self.label(only) },
            [_, yes, no] if op.opcode == "br" => {
                Kind::Branch { cases: vec![(IBig::ONE, self.label(yes))], default: self.label(no) }
            }
            all => {
                let case = |pair: &[ir::Operand]| {
                    Ok((self.constant(&pair[0])?.remove(0).lanes.remove(0).bits, self.label(&pair[1])))
                };
                let mut cases = all[2..].chunks(2).map(case).collect::<Result<Vec<_>, String>>()?;
                cases.sort();
                Kind::Branch { cases, default: self.label(&all[1]) }
            }
        })
    }

    fn call(&mut self, op: &Operation) -> Result<Kind, String> {
        if let ir::Value::Global(name) = &op.operands[0].value {
            let object = self.cx.symbols.provenances.get(name).map(|&provenance| &self.cx.objects[provenance as usize]);
            let callee = object.and_then(|object| object.function());
            self.callees.push(callee.ok_or_else(|| format!("a call to @{name}, which the module does not define"))?);
        }
        let arguments =
            op.operands[1..].iter().zip(&op.attributes).map(|(it, attributes)| parameter(self.cx, &it.ty, attributes));
        let (arguments, result) = (arguments.collect::<Result<_, _>>()?, parameter(self.cx, &op.result, &op.flags)?);
        Ok(Kind::Call { arguments, result, convention: convention(&op.flags) })
    }

    fn label(&self, operand: &ir::Operand) -> usize {
        operand.local().and_then(|name| self.blocks.get(&**name)).copied().unwrap_or_default()
    }

    fn operand(&mut self, operand: &ir::Operand) -> Result<Operand, String> {
        match operand.local() {
            Some(name) => self
                .registers
                .get(&**name)
                .map(|&register| Operand::Register(register))
                .ok_or_else(|| "a label as a value".into()),
            None if matches!(&operand.value, ir::Value::Other(kind) if kind == "metadata") => {
                Ok(Operand::Constant(Value::new()))
            }
            None => self.constant(operand).map(Operand::Constant),
        }
    }

    fn constant(&mut self, operand: &ir::Operand) -> Result<Value, String> {
        let value = constants::value(self.cx, operand)?;
        self.constants.extend(self.cx.types.fields(&operand.ty)?.into_iter().zip(value.clone()));
        Ok(value)
    }
}

fn stop(stop: Stop) -> Kind {
    Kind::Action(Box::new(move |_, _| Err(stop.clone())))
}
