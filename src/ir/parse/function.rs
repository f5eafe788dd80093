//! A function's header and blocks, the numbers of what has no name, and the check that every name is defined.

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, ToSmolStr};

use super::tokens::{Cursor, Kind};
use crate::ir::model::Parameter;
use crate::ir::{Attributes, Block, Error, Function, Type};

/// The attributes that a function takes over from its groups. Copying all would cost functions times attributes.
const GROUP_LIMIT: usize = 256;

pub fn definition(cursor: &mut Cursor, groups: &FxHashMap<&str, Attributes>) -> Result<Function, Error> {
    let mut function = Function { line: cursor.take().line, ..Function::default() };
    let mut names = Names::default();
    cursor.attributes_before_type(&mut function.prefix)?;
    function.result = cursor.ty()?;
    cursor.expect_kind(Kind::Global, "the function's name")?;
    cursor.expect("(")?;
    let parameters = cursor.list(")", parameter)?;
    function.is_variadic = parameters.iter().any(Option::is_none);
    for (name, ty, attributes) in parameters.into_iter().flatten() {
        let name = names.define(name, &ty, function.line)?;
        function.parameters.push(Parameter { name, ty, attributes });
    }
    while !cursor.eat("{") {
        if let Some(group) = groups.get(cursor.peek().text) {
            inherit(&mut function.attributes, group);
            cursor.take();
        } else if matches!(cursor.peek().text, "personality" | "prefix" | "prologue") {
            function.attributes.add(cursor.take().text);
            cursor.typed()?;
        } else {
            cursor.attribute(&mut function.attributes).map_err(|_| cursor.expected("`{`"))?;
        }
    }
    function.body = cursor.previous().end();
    while function.blocks.is_empty() || !cursor.eat("}") {
        if cursor.peek().text == "uselistorder" {
            cursor.instruction()?;
        } else {
            function.blocks.push(block(cursor, &mut names)?);
        }
    }
    if cursor.peek().kind != Kind::End && !cursor.peek().text.starts_with("uselistorder") {
        return Err(cursor.expected("the next definition"));
    }
    names.check_uses(&function)?;
    Ok(function)
}

pub fn inherit(attributes: &mut Attributes, group: &Attributes) {
    let room = GROUP_LIMIT.saturating_sub(attributes.0.len());
    attributes.0.extend(group.0.iter().take(room).cloned());
}

/// Nothing for `...`.
fn parameter(cursor: &mut Cursor) -> Result<Option<(Option<SmolStr>, Type, Attributes)>, Error> {
    if cursor.eat("...") {
        return Ok(None);
    }
    let (ty, mut attributes) = (cursor.ty()?, Attributes::default());
    cursor.attributes_before_type(&mut attributes)?;
    let name = (cursor.peek().kind == Kind::Local).then(|| cursor.take().name());
    Ok(Some((name, ty, attributes)))
}

fn block(cursor: &mut Cursor, names: &mut Names) -> Result<Block, Error> {
    let line = cursor.peek().line;
    let label = (cursor.peek().kind == Kind::Label).then(|| cursor.take().name());
    let mut block = Block { name: names.define(label, &Type::Label, line)?, instructions: Vec::new() };
    while !block.instructions.last().is_some_and(|last| last.operation.is_terminator()) {
        if !block.instructions.is_empty() && matches!(cursor.peek().kind, Kind::Label | Kind::Close) {
            return Err(cursor.error(format!("block %{} does not end with a terminator, such as `ret`", block.name)));
        }
        let mut instruction = cursor.instruction()?;
        let result = &instruction.operation.result;
        if *result != Type::Void {
            instruction.name = Some(names.define(instruction.name, result, instruction.line)?);
        } else if let Some(name) = instruction.name {
            return Err(Error {
                line: instruction.line,
                cause: format!("%{name} names an instruction with no result"),
            });
        }
        block.instructions.push(instruction);
    }
    Ok(block)
}

#[derive(Default)]
struct Names {
    types: FxHashMap<SmolStr, Type>,
    next_number: u64,
}

impl Names {
    fn define(&mut self, name: Option<SmolStr>, ty: &Type, line: u32) -> Result<SmolStr, Error> {
        let name = name.unwrap_or_else(|| self.next_number.to_smolstr());
        if let Ok(number) = name.parse::<u32>() {
            self.next_number = u64::from(number) + 1;
        }
        match self.types.insert(name.clone(), ty.clone()) {
            None => Ok(name),
            Some(_) => Err(Error { line, cause: format!("%{name} is defined twice") }),
        }
    }

    fn check_uses(&self, function: &Function) -> Result<(), Error> {
        let is_modeled = |ty: &Type| !matches!(ty, Type::Unknown | Type::Other(_));
        let mut compared = FxHashMap::default();
        for instruction in function.blocks.iter().flat_map(|block| &block.instructions) {
            for operand in &instruction.operation.operands {
                let Some(name) = operand.local() else { continue };
                let cause = match self.types.get(name) {
                    None => format!("%{name} is not defined"),
                    Some(ty)
                        if !are_same(ty, &operand.ty, &mut compared) && is_modeled(ty) && is_modeled(&operand.ty) =>
                    {
                        format!("%{name} has type {ty}, but is used as {}", operand.ty)
                    }
                    Some(_) => continue,
                };
                return Err(Error { line: instruction.line, cause });
            }
        }
        Ok(())
    }
}

/// A phi states its type once for all its operands, so each pair of field lists is compared only once.
fn are_same(left: &Type, right: &Type, compared: &mut FxHashMap<[*const Type; 2], bool>) -> bool {
    match (left, right) {
        (Type::Struct { fields: a, packed }, Type::Struct { fields: b, packed: other }) => {
            packed == other && *compared.entry([a.as_ptr(), b.as_ptr()]).or_insert_with(|| a == b)
        }
        (Type::Array(length, a), Type::Array(other, b)) => length == other && are_same(a, b, compared),
        _ => left == right,
    }
}
