//! What the blocks must agree on: their order, the stack slots, and the registers that carry values between them.
//! LLVM's `FunctionLoweringInfo`.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::Context;
use crate::ir::{self, Function, Instruction, Operand};

#[derive(Default)]
pub struct FunctionInfo<'a> {
    pub indices: FxHashMap<&'a SmolStr, usize>,
    /// The reachable blocks, in reverse post-order.
    pub order: Vec<usize>,
    /// For each reachable block, the N of `%bb.N`.
    pub numbers: Vec<Option<u32>>,
    /// The frame index of each `alloca` that has one.
    pub frame: FxHashMap<&'a SmolStr, usize>,
    pub used: FxHashSet<&'a SmolStr>,
    /// Those that a phi or another block uses.
    pub escaping: FxHashSet<&'a SmolStr>,
    /// The first virtual register of each value that has any.
    pub registers: FxHashMap<&'a SmolStr, u32>,
    /// For an edge between two blocks, what the phis at its end take from it.
    pub incoming: FxHashMap<(usize, usize), Vec<(&'a Instruction, &'a Operand)>>,
    next_register: u32,
}

impl<'a> FunctionInfo<'a> {
    pub fn new(context: &Context<'a>) -> Result<FunctionInfo<'a>, ir::Error> {
        let function = context.function;
        let indices = function.blocks.iter().enumerate().map(|(index, block)| (&block.name, index)).collect();
        let mut info = FunctionInfo { indices, ..FunctionInfo::default() };
        info.order_blocks(function);
        let reachable = function.blocks.iter().enumerate().filter(|(index, _)| info.numbers[*index].is_some());
        let instructions: Vec<(usize, &Instruction)> =
            reachable.flat_map(|(index, block)| block.instructions.iter().map(move |it| (index, it))).collect();
        info.find_uses(&instructions);
        for (block, instruction) in instructions {
            let (Some(name), op) = (&instruction.name, &instruction.operation) else { continue };
            let is_fixed = || op.operands.iter().all(|count| matches!(count.value, ir::Value::Int(_)));
            if op.opcode == "alloca" && block == 0 && is_fixed() {
                info.frame.insert(name, info.frame.len());
            } else if op.opcode == "phi" && info.used.contains(name) || info.escaping.contains(name) {
                // An instruction that the parser does not model is refused by name when it is lowered.
                let types =
                    if op.result == ir::Type::Unknown { Ok(Vec::new()) } else { context.field_types(&op.result) };
                let types = types.map_err(|cause| ir::Error { line: instruction.line, cause })?;
                let first = info.new_registers(context.register_count(&types));
                info.registers.insert(name, first);
                info.note_incoming(block, instruction);
            }
        }
        Ok(info)
    }

    /// Returns the first.
    pub fn new_registers(&mut self, count: u32) -> u32 {
        self.next_register += count;
        self.next_register - count
    }

    fn order_blocks(&mut self, function: &Function) {
        let successors = |index: usize| {
            let terminator = function.blocks[index].instructions.last();
            terminator.into_iter().flat_map(|last| last.operation.labels()).filter_map(|name| self.indices.get(name))
        };
        let mut seen = vec![false; function.blocks.len()];
        seen[0] = true;
        let mut path = vec![(0, successors(0))];
        while let Some((block, rest)) = path.last_mut() {
            if let Some(&next) = rest.find(|&&next| !std::mem::replace(&mut seen[next], true)) {
                path.push((next, successors(next)));
            } else {
                self.order.push(*block);
                path.pop();
            }
        }
        self.order.reverse();
        let mut numbers = 0..;
        self.numbers = seen.into_iter().map(|is_reached| if is_reached { numbers.next() } else { None }).collect();
    }

    fn find_uses(&mut self, instructions: &[(usize, &'a Instruction)]) {
        let defining_blocks: FxHashMap<&SmolStr, usize> =
            instructions.iter().filter_map(|(block, instruction)| Some((instruction.name.as_ref()?, *block))).collect();
        for &(block, instruction) in instructions {
            for name in instruction.operation.operands.iter().filter_map(Operand::local) {
                self.used.insert(name);
                // Arguments are defined in the entry block.
                if instruction.operation.opcode == "phi" || defining_blocks.get(name).copied().unwrap_or(0) != block {
                    self.escaping.insert(name);
                }
            }
        }
    }

    fn note_incoming(&mut self, block: usize, instruction: &'a Instruction) {
        if instruction.operation.opcode == "phi" {
            for [value, label] in instruction.operation.operands.as_chunks().0 {
                if let Some(&from) = label.local().and_then(|name| self.indices.get(name)) {
                    self.incoming.entry((from, block)).or_default().push((instruction, value));
                }
            }
        }
    }
}
