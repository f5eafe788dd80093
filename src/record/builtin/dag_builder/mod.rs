//! From a function's IR to one DAG for each block, built in the order that `SelectionDAGBuilder` builds it.
//!
//! The order matters: it gives the nodes LLVM's numbers, and the combiner LLVM's worklist.

mod arithmetic;
mod calls;
mod chains;
mod control;
mod convention;
mod function_info;
mod memory;
mod registers;
#[cfg(test)]
mod tests;
mod values;
mod vectors;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use smol_str::SmolStr;

use self::function_info::FunctionInfo;
use super::graph::Graph;
use super::target::{Arch, Target};
use crate::graph::Value;
use crate::ir::{self, Instruction, Layout, Module, Operation};
use crate::trace::Block;

/// The reachable blocks, in the order in which LLVM selects them. `Node::ir_line` counts from the `define`.
///
/// An error's cause is the name of a construct outside the subset: "the instruction `invoke`".
pub fn function(module: &Module, function: &ir::Function, target: &Target) -> Result<Vec<(Block, Graph)>, ir::Error> {
    let layout = Layout::new(module, data_layout(module, target));
    let context = Context { module, function, target, layout };
    let mut info = FunctionInfo::new(&context)?;
    let order = info.order.clone();
    order.into_iter().map(|index| Builder::new(&context, &mut info, index).build()).collect()
}

/// The module's, unless it has none or `-mtriple` has changed the size of a pointer.
pub fn data_layout<'a>(module: &'a Module, target: &Target) -> &'a str {
    let pointer_bytes = Layout::new(module, &module.data_layout).size(&ir::Type::Pointer(0));
    match target.arch {
        _ if !module.data_layout.is_empty() && pointer_bytes == Ok(u64::from(target.pointer().bits() / 8)) => {
            &module.data_layout
        }
        Arch::Arm | Arch::Thumb2 | Arch::Thumb1 => "e-p:32:32-i64:64-v128:64:128",
        Arch::AArch64 => "e-i64:64-i128:128",
        Arch::X86_64 => "e-i64:64-i128:128-f80:128",
        Arch::Hexagon => "e-p:32:32-i64:64",
    }
}

/// The error names a construct outside the subset.
type Lowered<T> = Result<T, String>;

/// An IR value: one DAG value, or one for each field of an aggregate.
type Fields = SmallVec<[Value; 1]>;

struct Context<'a> {
    module: &'a Module,
    function: &'a ir::Function,
    target: &'a Target,
    layout: Layout<'a>,
}

/// Builds one block's DAG.
struct Builder<'a, 'p> {
    context: &'a Context<'a>,
    info: &'p mut FunctionInfo<'a>,
    block: usize,
    graph: Graph,
    /// The current instruction's text, into which its operands point.
    text: &'a str,
    values: FxHashMap<SmolStr, Fields>,
    pending_loads: Vec<Value>,
    pending_exports: Vec<Value>,
}

impl<'a, 'p> Builder<'a, 'p> {
    fn new(context: &'a Context<'a>, info: &'p mut FunctionInfo<'a>, block: usize) -> Self {
        let (graph, text, values, pending_loads, pending_exports) = Default::default();
        Builder { context, info, block, graph, text, values, pending_loads, pending_exports }
    }

    fn build(mut self) -> Result<(Block, Graph), ir::Error> {
        let function = self.context.function;
        if self.block == 0 {
            self.lower_arguments().map_err(|cause| ir::Error { line: function.line, cause })?;
        }
        for instruction in &function.blocks[self.block].instructions {
            self.instruction(instruction).map_err(|cause| ir::Error { line: instruction.line, cause })?;
        }
        let root = self.control_root();
        self.graph.set_root(root);
        self.graph.set_origin(None, SmolStr::default());
        let block = Block { name: self.block_name(self.block).into(), number: self.info.numbers[self.block] };
        Ok((block, self.graph))
    }

    fn instruction(&mut self, instruction: &'a Instruction) -> Lowered<()> {
        let (op, line) = (&instruction.operation, instruction.line - self.context.function.line);
        if op.opcode == "phi" || op.opcode.starts_with("#dbg_") {
            return Ok(());
        }
        self.graph.set_origin(Some(line), self.context.module.location(instruction).into());
        self.text = &instruction.text;
        let fields = match &*op.opcode {
            "ret" | "br" | "switch" | "unreachable" => return self.terminator(op),
            "store" => return self.store(instruction),
            "alloca" if instruction.name.as_ref().is_some_and(|name| self.info.frame.contains_key(name)) => {
                return Ok(());
            }
            "alloca" => return Err("an `alloca` outside the entry block, or of a variable size".into()),
            "load" => smallvec![self.load(instruction)?],
            "call" => self.call(op)?,
            _ => self.operation(op)?,
        };
        if let Some(name) = &instruction.name {
            if let Some(&register) = self.info.registers.get(name) {
                self.export(&fields, register);
            }
            self.values.insert(name.clone(), fields);
        }
        Ok(())
    }

    /// An instruction without side effects, or a constant expression.
    fn operation(&mut self, op: &Operation) -> Lowered<Fields> {
        Ok(smallvec![match &*op.opcode {
            "extractvalue" | "insertvalue" => return self.aggregate(op),
            "select" => return self.select(op),
            "freeze" => return self.freeze(op),
            "getelementptr" => self.address(op)?,
            "shufflevector" => self.shuffle(op)?,
            "insertelement" | "extractelement" => self.element(op)?,
            "icmp" | "fcmp" => self.compare(op)?,
            _ => self.arithmetic(op)?,
        }])
    }

    /// Empty for a block that has only a number.
    fn block_name(&self, index: usize) -> &'a str {
        let name = &self.context.function.blocks[index].name;
        if name.parse::<u64>().is_ok() { "" } else { name.trim_matches('"') }
    }
}
