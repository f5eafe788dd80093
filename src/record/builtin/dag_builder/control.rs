//! Terminators, and the copies that the phis of their successors need.

use rustc_hash::FxHashSet;

use super::{Builder, Lowered};
use crate::graph::{CondCode, Flags, Opcode, Type, Value};
use crate::ir::{Operand, Operation};

impl Builder<'_, '_> {
    pub(super) fn terminator(&mut self, op: &Operation) -> Lowered<()> {
        self.export_phi_operands(op)?;
        match (&*op.opcode, &op.operands[..]) {
            ("ret", result) => return self.lower_return(result.first()),
            ("br", [only]) if !self.falls_through_to(only)? => self.jump(None, only)?,
            ("br", [condition, taken, other]) => {
                let (mut condition, mut taken, mut other) = (self.value(condition)?, taken, other);
                if self.falls_through_to(taken)? {
                    let truth = self.graph.constant(Type::int(1), 1);
                    (condition, taken, other) =
                        (self.graph.binary(Opcode::Xor, condition, truth, Flags::default()), other, taken);
                }
                self.jump(Some(condition), taken)?;
                self.jump(None, other)?;
            }
            // LLVM makes tables and trees of new blocks. Here the cases are tried in turn.
            ("switch", [subject, default, cases @ ..]) => {
                let subject = self.value(subject)?;
                for [number, label] in cases.as_chunks().0 {
                    let number = self.value(number)?;
                    let is_equal = self.graph.setcc(Type::int(1), subject, number, CondCode::Eq);
                    self.jump(Some(is_equal), label)?;
                }
                self.jump(None, default)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// A phi takes registers. Values that have none, such as constants, are copied to new ones.
    fn export_phi_operands(&mut self, op: &Operation) -> Lowered<()> {
        let (text, mut copied) = (self.text, FxHashSet::default());
        for label in op.labels() {
            let Some(&successor) = self.info.indices.get(label) else { continue };
            for (phi, operand) in self.info.incoming.remove(&(self.block, successor)).unwrap_or_default() {
                if operand.local().is_none_or(|name| self.info.frame.contains_key(name)) {
                    self.text = &phi.text;
                    let fields = self.fields(operand)?;
                    if copied.insert(fields.clone()) {
                        self.export_to_new_registers(&fields);
                    }
                }
            }
        }
        self.text = text;
        Ok(())
    }

    fn jump(&mut self, condition: Option<Value>, label: &Operand) -> Lowered<()> {
        let (chain, index) = (self.control_root(), self.block_index(label)?);
        let (name, number) = (self.block_name(index), self.info.numbers[index].unwrap_or(0));
        let gap = if name.is_empty() { "" } else { " " };
        let block = self.graph.leaf(Opcode::BasicBlock, Type::CHAIN, &format!("<{name}{gap}%bb.{number}>"));
        let root = match condition {
            Some(condition) => self.graph.make(Opcode::Brcond, &[Type::CHAIN], &[chain, condition, block]),
            None => self.graph.make(Opcode::Br, &[Type::CHAIN], &[chain, block]),
        };
        self.graph.set_root(root);
        Ok(())
    }

    fn falls_through_to(&self, label: &Operand) -> Lowered<bool> {
        Ok(self.info.numbers[self.block_index(label)?] == self.info.numbers[self.block].map(|number| number + 1))
    }

    fn block_index(&self, label: &Operand) -> Lowered<usize> {
        let index = label.local().and_then(|name| self.info.indices.get(name));
        index.copied().ok_or_else(|| "a branch to what is no block".into())
    }
}
