//! A function that can be rewritten: values with use lists, and the text of each instruction around its operands.

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use crate::ir::{Attributes, Type};

/// Wider integers pass through unanalysed, so that all arithmetic here fits an `i128`.
pub const MAX_BITS: u32 = 64;

/// A parameter, a constant, a block or an instruction. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

#[derive(Clone, Debug, Default)]
pub struct Value {
    /// As an operand: `%i`, `7`. Empty for an instruction with no result.
    pub name: String,
    pub ty: Type,
    pub constant: Option<i128>,
    /// Empty unless it is an instruction.
    pub opcode: SmolStr,
    pub flags: Attributes,
    /// A phi has value, block, value, block.
    pub operands: Vec<Id>,
    /// What stands before, between and after the operands. A phi keeps only the first and the last.
    pub text: Vec<String>,
    /// Once for each use.
    pub users: Vec<Id>,
    pub block: Option<Id>,
    /// Of a block.
    pub instructions: Vec<Id>,
    /// From `!range`: the first value, and the one after the last.
    pub range: Option<(i128, i128)>,
    /// Debug information is in no use list, so that it changes nothing.
    pub is_debug: bool,
    pub is_removed: bool,
    pub replacement: Option<Id>,
}

#[derive(Clone, Default)]
pub struct Function {
    /// The `define` line.
    pub header: String,
    pub blocks: Vec<Id>,
    /// Counts the changes.
    pub revision: u64,
    values: Vec<Value>,
    names: FxHashSet<String>,
}

impl std::ops::Index<Id> for Function {
    type Output = Value;

    fn index(&self, id: Id) -> &Value {
        &self.values[id.0 as usize]
    }
}

impl Value {
    pub fn bits(&self) -> Option<u32> {
        match self.ty {
            Type::Int(bits) if bits <= MAX_BITS => Some(bits),
            _ => None,
        }
    }

    pub fn is_phi(&self) -> bool {
        self.opcode == "phi"
    }

    pub fn is_extension(&self) -> bool {
        matches!(&*self.opcode, "sext" | "zext")
    }

    /// Whether it is known to be poison when any operand is, and never to be undefined behaviour.
    pub fn propagates_poison(&self) -> bool {
        matches!(&*self.opcode, "add" | "sub" | "mul" | "shl" | "lshr" | "ashr" | "and" | "or" | "xor" | "icmp")
            || matches!(&*self.opcode, "sext" | "zext" | "trunc" | "bitcast" | "getelementptr")
    }

    /// Whether overflow makes it poison.
    pub fn has_no_wrap(&self, signed: bool) -> bool {
        self.flags.has(if signed { "nsw" } else { "nuw" })
    }

    /// A phi's values, each with its block.
    pub fn incoming(&self) -> impl Iterator<Item = (Id, Id)> {
        self.operands.chunks_exact(2).map(|pair| (pair[0], pair[1]))
    }

    pub fn incoming_from(&self, block: Id) -> Option<Id> {
        self.incoming().find(|&(_, from)| from == block).map(|(value, _)| value)
    }
}

impl Function {
    pub fn add(&mut self, value: Value) -> Id {
        self.names.insert(value.name.clone());
        self.values.push(value);
        Id(self.values.len() as u32 - 1)
    }

    pub fn edit(&mut self, id: Id) -> &mut Value {
        self.revision += 1;
        &mut self.values[id.0 as usize]
    }

    pub fn instructions(&self) -> impl Iterator<Item = Id> {
        self.blocks.iter().flat_map(|&block| self[block].instructions.iter().copied())
    }

    pub fn phis(&self, block: Id) -> Vec<Id> {
        self[block].instructions.iter().copied().take_while(|&id| self[id].is_phi()).collect()
    }

    pub fn terminator(&self, block: Id) -> Id {
        *self[block].instructions.last().expect("the parser ends every block with a terminator")
    }

    pub fn successors(&self, block: Id) -> impl Iterator<Item = Id> {
        self[self.terminator(block)].operands.iter().copied().filter(|&id| self[id].ty == Type::Label)
    }

    /// Once for each edge.
    pub fn predecessors(&self, block: Id) -> Vec<Id> {
        self[block].users.iter().filter(|&&user| !self[user].is_phi()).filter_map(|&user| self[user].block).collect()
    }

    /// The first instruction after `id` that is no phi. `id` must not be a terminator.
    pub fn after(&self, id: Id) -> Id {
        let all = &self[self[id].block.expect("an instruction")].instructions;
        let mut later = all.iter().copied().skip_while(|&other| other != id).skip(1);
        later.find(|&other| !self[other].is_phi()).expect("a terminator follows")
    }

    /// An unused name, made of another and a suffix.
    pub fn fresh_name(&self, from: &str, suffix: &str) -> String {
        let plain: String = from.chars().filter(|&it| it.is_ascii_alphanumeric() || "._".contains(it)).collect();
        let lead = if plain.starts_with(|it: char| it.is_ascii_digit()) { "v" } else { "" };
        let first = format!("%{lead}{plain}{suffix}");
        let numbered = (1..=self.names.len()).map(|number| format!("{first}{number}"));
        std::iter::once(first.clone()).chain(numbered).find(|name| !self.names.contains(name)).unwrap_or_default()
    }

    pub fn constant(&mut self, bits: u32, number: i128) -> Id {
        let name = if bits == 1 { (number != 0).to_string() } else { number.to_string() };
        self.add(Value { name, ty: Type::Int(bits), constant: Some(number), ..Value::default() })
    }

    /// A new instruction. `pattern` is its text, with `{}` for each operand.
    pub fn insert(&mut self, before: Id, name: String, ty: Type, pattern: &str, operands: &[Id]) -> Id {
        let mut words = pattern.split(' ');
        let (opcode, block) = (words.next().unwrap_or_default().into(), self[before].block);
        let mut flags = Attributes::default();
        words.take_while(|word| word.chars().all(|it| it.is_ascii_lowercase())).for_each(|word| flags.add(word));
        let text = pattern.split("{}").map(String::from).collect();
        let id = self.add(Value { name, ty, opcode, flags, text, block, ..Value::default() });
        self.set_operands(id, operands.to_vec());
        let all = &mut self.edit(block.expect("an instruction")).instructions;
        all.insert(all.iter().position(|&other| other == before).expect("it is in its block"), id);
        id
    }

    /// `sext`, `zext` or `trunc`.
    pub fn cast(&mut self, before: Id, opcode: &str, value: Id, bits: u32) -> Id {
        let name = self.fresh_name(&self[value].name, &format!(".{opcode}"));
        self.insert(before, name, Type::Int(bits), &format!("{opcode} {} {{}} to i{bits}", self[value].ty), &[value])
    }

    pub fn set_operands(&mut self, id: Id, operands: Vec<Id>) {
        self.unlink(id);
        if !self[id].is_debug {
            operands.iter().for_each(|&operand| self.edit(operand).users.push(id));
        }
        self.edit(id).operands = operands;
    }

    pub fn replace_operand(&mut self, user: Id, old: Id, new: Id) {
        let operands = self[user].operands.iter().map(|&it| if it == old { new } else { it }).collect();
        self.set_operands(user, operands);
    }

    /// Moves every use to `new`, and removes `old`.
    pub fn replace(&mut self, old: Id, new: Id) {
        for user in self[old].users.clone() {
            self.replace_operand(user, old, new);
        }
        self.edit(old).replacement = Some(new);
        self.remove(old);
    }

    /// It keeps its operands, because evolutions may still refer to it.
    pub fn remove(&mut self, id: Id) {
        self.unlink(id);
        self.edit(id).is_removed = true;
        if let Some(block) = self[id].block {
            self.edit(block).instructions.retain(|&other| other != id);
        }
    }

    fn unlink(&mut self, id: Id) {
        for operand in self[id].operands.clone() {
            self.edit(operand).users.retain(|&user| user != id);
        }
    }

    /// A block's label or an instruction, with no indentation.
    pub fn line(&self, id: Id) -> String {
        let value = &self[id];
        if value.ty == Type::Label {
            return format!("{}:", &value.name[1..]);
        }
        let mut line = if value.name.is_empty() { String::new() } else { format!("{} = ", value.name) };
        for (index, &operand) in value.operands.iter().enumerate() {
            line += match index {
                _ if index == 0 || !value.is_phi() => value.text[index].as_str(),
                _ if index % 2 == 1 => ", ",
                _ => " ], [ ",
            };
            // Only debug information can name what was removed.
            let mut replacements = std::iter::successors(Some(operand), |&it| self[it].replacement);
            line += replacements.find(|&it| !self[it].is_removed).map_or("poison", |it| &self[it].name);
        }
        line + value.text.last().map_or("", String::as_str)
    }

    pub fn print(&self) -> String {
        let block = |&block: &Id| {
            let lines = self[block].instructions.iter().map(|&id| format!("  {}\n", self.line(id)));
            format!("{}\n{}", self.line(block), lines.collect::<String>())
        };
        format!("{}\n{}}}", self.header, self.blocks.iter().map(block).collect::<Vec<_>>().join("\n"))
    }
}
