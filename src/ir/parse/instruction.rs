//! Instructions and constant expressions.

use std::sync::Arc;

use super::tokens::{Cursor, Kind};
use super::typing::is_well_typed;
use crate::ir::{Attributes, Error, Instruction, Operand, Operation, Type, Value};

/// How an opcode's operands are written.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Binary,
    Compare,
    Cast,
    /// So many typed operands.
    Plain(usize),
    Address,
    Aggregate,
    Load,
    /// So many typed operands, and then orderings.
    Atomic(usize),
    Alloca,
    Phi,
    Call,
    CallMarker,
    Return,
    Branch,
    Switch,
    /// Only its text and the values and blocks that it names are kept.
    Unparsed,
}

fn syntax(opcode: &str) -> Option<Syntax> {
    Some(match opcode {
        "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr" => Syntax::Binary,
        "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => Syntax::Binary,
        "icmp" | "fcmp" => Syntax::Compare,
        "trunc" | "zext" | "sext" | "bitcast" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "addrspacecast" => Syntax::Cast,
        "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp" => Syntax::Cast,
        "unreachable" => Syntax::Plain(0),
        "fneg" | "freeze" | "resume" => Syntax::Plain(1),
        "store" | "extractelement" => Syntax::Plain(2),
        "select" | "insertelement" | "shufflevector" => Syntax::Plain(3),
        "getelementptr" => Syntax::Address,
        "extractvalue" | "insertvalue" => Syntax::Aggregate,
        "load" => Syntax::Load,
        "atomicrmw" => Syntax::Atomic(2),
        "cmpxchg" => Syntax::Atomic(3),
        "alloca" => Syntax::Alloca,
        "phi" => Syntax::Phi,
        "call" | "invoke" | "callbr" => Syntax::Call,
        "tail" | "musttail" | "notail" => Syntax::CallMarker,
        "ret" => Syntax::Return,
        "br" => Syntax::Branch,
        "switch" => Syntax::Switch,
        "indirectbr" | "fence" | "va_arg" | "landingpad" | "uselistorder" => Syntax::Unparsed,
        "catchswitch" | "catchret" | "catchpad" | "cleanupret" | "cleanuppad" => Syntax::Unparsed,
        _ => return None,
    })
}

pub fn is_opcode(word: &str) -> bool {
    syntax(word).is_some()
}

impl Cursor<'_> {
    pub fn instruction(&mut self) -> Result<Instruction, Error> {
        let (line, mut name) = (self.peek().line, None);
        if self.at_assignment() {
            name = Some(self.take().name());
            self.take();
        }
        self.origin = self.peek().start;
        let operation = if self.peek().text.starts_with("#dbg_") {
            let opcode = self.take().text.into();
            self.skip().map(|()| Operation { opcode, ..Operation::default() })?
        } else {
            self.operation(false)?
        };
        let mut instruction = Instruction { line, name, operation, text: String::new(), attachments: Vec::new() };
        self.remainder(&mut instruction)?;
        instruction.text = self.text_from(self.origin).into();
        Ok(instruction)
    }

    fn at_assignment(&self) -> bool {
        self.peek().kind == Kind::Local && self.ahead(1).text == "="
    }

    /// A constant expression has its operands in parentheses, each with its type.
    pub fn operation(&mut self, is_constant: bool) -> Result<Operation, Error> {
        let mut op = Operation::default();
        if syntax(self.peek().text) == Some(Syntax::CallMarker) {
            op.flags.add(self.take().text);
        }
        let first = self.take();
        let syntax = syntax(first.text).ok_or_else(|| first.unexpected("an instruction"))?;
        op.opcode = first.text.into();
        if is_constant {
            while self.peek().kind == Kind::Word {
                let flag = self.take().text;
                op.flags.add(flag);
                if flag == "inrange" {
                    self.skip()?;
                }
            }
            self.expect("(")?;
        } else if !matches!(syntax, Syntax::Unparsed | Syntax::Plain(0)) {
            self.attributes_before_type(&mut op.flags)?;
        }
        op.result = self.operands(syntax, is_constant, &mut op)?;
        if is_constant {
            self.expect(")")?;
        }
        if is_well_typed(&op) { Ok(op) } else { Err(self.error(format!("the types do not fit `{}`", op.opcode))) }
    }

    /// Returns the result's type.
    fn operands(&mut self, syntax: Syntax, is_constant: bool, op: &mut Operation) -> Result<Type, Error> {
        match syntax {
            Syntax::Binary | Syntax::Compare => {
                let left = self.typed()?;
                let ty = left.ty.clone();
                self.expect(",")?;
                op.operands = vec![left, if is_constant { self.typed()? } else { self.operand(ty.clone())? }];
                Ok(if syntax == Syntax::Compare { ty.with_scalar(Type::Int(1)) } else { ty })
            }
            Syntax::Cast => {
                self.typed_operands(1, op)?;
                self.expect("to")?;
                self.ty()
            }
            Syntax::Plain(count) => self.typed_operands(count, op).map(|()| plain_result(op)),
            Syntax::Address => {
                op.element = self.ty()?;
                self.expect(",")?;
                self.typed_operands(1, op)?;
                self.further_operands(op)?;
                let pointer = op.operands[0].ty.element().clone();
                let vector = op.operands.iter().find(|operand| operand.ty.is_any_vector());
                Ok(vector.unwrap_or(&op.operands[0]).ty.with_scalar(pointer))
            }
            Syntax::Aggregate => self.aggregate(op),
            Syntax::Load => {
                let ty = self.ty()?;
                self.expect(",")?;
                self.typed_operands(1, op).map(|()| ty)
            }
            Syntax::Atomic(count) => {
                self.typed_operands(count, op)?;
                let (old, has_flag) = (op.operands[1].ty.clone(), count == 3);
                Ok(if has_flag { Type::Struct { fields: [old, Type::Int(1)].into(), packed: false } } else { old })
            }
            Syntax::Alloca => {
                op.element = self.ty()?;
                self.further_operands(op).map(|()| Type::Pointer(0))
            }
            Syntax::Phi => self.phi(op),
            Syntax::Call => self.call(op),
            Syntax::Return if self.peek().text == "void" && self.ahead(1).text != "(" => self.ty(),
            Syntax::Return => self.typed_operands(1, op).map(|()| Type::Void),
            Syntax::Branch => {
                self.typed_operands(if self.peek().text == "label" { 1 } else { 3 }, op).map(|()| Type::Void)
            }
            Syntax::Switch => {
                self.typed_operands(2, op)?;
                self.expect("[")?;
                while !self.eat("]") {
                    self.typed_operands(2, op)?;
                }
                Ok(Type::Void)
            }
            Syntax::CallMarker => Err(self.previous().unexpected("`call`")),
            Syntax::Unparsed => {
                let is_void =
                    op.is_terminator() && op.opcode != "catchswitch" || matches!(&*op.opcode, "fence" | "uselistorder");
                Ok(if is_void { Type::Void } else { Type::Unknown })
            }
        }
    }

    fn typed_operands(&mut self, count: usize, op: &mut Operation) -> Result<(), Error> {
        for index in 0..count {
            if index > 0 {
                self.expect(",")?;
            }
            op.operands.push(self.typed()?);
        }
        Ok(())
    }

    fn further_operands(&mut self, op: &mut Operation) -> Result<(), Error> {
        let is_option = |text: &str| text.starts_with('!') || matches!(text, "align" | "addrspace");
        while !is_option(self.ahead(1).text) && self.eat(",") {
            self.eat("inrange");
            op.operands.push(self.typed()?);
        }
        Ok(())
    }

    fn aggregate(&mut self, op: &mut Operation) -> Result<Type, Error> {
        self.typed_operands(if op.opcode == "insertvalue" { 2 } else { 1 }, op)?;
        let mut part = op.operands[0].ty.clone();
        while self.ahead(1).kind == Kind::Integer && self.eat(",") {
            let index = self.number()?;
            op.indices.push(index);
            let whole = if let Type::Named(name) = &part { self.types.get(name) } else { Some(&part) };
            part = match whole {
                Some(Type::Struct { fields, .. }) if (index as usize) < fields.len() => fields[index as usize].clone(),
                Some(Type::Array(length, element)) if u64::from(index) < *length => Type::clone(element),
                _ => return Err(self.error(format!("{part} has no field {index}"))),
            };
        }
        Ok(if op.opcode == "insertvalue" { op.operands[0].ty.clone() } else { part })
    }

    fn phi(&mut self, op: &mut Operation) -> Result<Type, Error> {
        let ty = self.ty()?;
        while self.eat("[") {
            op.operands.push(self.operand(ty.clone())?);
            self.expect(",")?;
            op.operands.push(self.operand(Type::Label)?);
            self.expect("]")?;
            if self.ahead(1).text != "[" || !self.eat(",") {
                break;
            }
        }
        Ok(ty)
    }

    fn call(&mut self, op: &mut Operation) -> Result<Type, Error> {
        let ty = self.ty()?;
        op.operands.push(self.operand(Type::Pointer(0))?);
        self.expect("(")?;
        let arguments =
            self.list(")", |cursor| if cursor.eat("...") { Ok(None) } else { cursor.argument().map(Some) })?;
        for (operand, attributes) in arguments.into_iter().flatten() {
            op.operands.push(operand);
            op.attributes.push(attributes);
        }
        Ok(if let Type::Function(result) = ty { Arc::unwrap_or_clone(result) } else { ty })
    }

    /// Reads up to the next instruction: alignment, metadata, and any value or block named on the way.
    fn remainder(&mut self, instruction: &mut Instruction) -> Result<(), Error> {
        let op = &mut instruction.operation;
        let syntax = syntax(&op.opcode);
        let is_free_form =
            matches!(syntax, Some(Syntax::Unparsed | Syntax::Call | Syntax::Atomic(_))) || op.flags.has("atomic");
        let mut open = 0usize;
        loop {
            let (before, token) = (self.previous(), self.peek());
            // In `catch ptr getelementptr (`, the last word is no new instruction.
            let is_next = is_opcode(token.text) && (syntax != Some(Syntax::Unparsed) || token.line > before.line);
            let is_record = token.text.starts_with("#dbg_");
            let is_end = matches!(token.kind, Kind::Label | Kind::Close | Kind::End);
            if self.at_assignment() || open == 0 && (is_next || is_record || is_end) {
                return Ok(());
            }
            if open == 0 && token.text == "," && self.ahead(1).kind == Kind::Metadata {
                self.take();
                let kind = self.take().name();
                let node = self.take();
                instruction.attachments.extend(node.name().parse().ok().map(|number| (kind, number)));
                if self.peek().kind == Kind::Open {
                    self.skip()?;
                }
                continue;
            }
            if open == 0 && token.text == "," && self.ahead(1).text == "align" {
                self.take();
                self.take();
                let align = self.number().ok().filter(|align: &u64| align.is_power_of_two());
                op.align = Some(align.ok_or_else(|| self.error("an alignment must be a power of two".into()))?);
                continue;
            }
            if token.text == "," && self.ahead(1).text == "addrspace" {
                self.take();
                self.attribute(&mut Attributes::default())?;
                op.result = Type::Unknown;
                continue;
            }
            match token.kind {
                _ if !is_free_form => return Err(token.unexpected("an instruction")),
                Kind::End | Kind::Invalid => return Err(token.unexpected("the rest of the instruction")),
                Kind::Open => open += 1,
                Kind::Close => open -= 1,
                Kind::Local if !self.types.contains_key(&token.name()) => {
                    let ty = if before.text == "label" { Type::Label } else { Type::Unknown };
                    let span = token.start - self.origin..token.end() - self.origin;
                    op.operands.push(Operand { ty, value: Value::Local(token.name()), span });
                }
                _ => {}
            }
            self.take();
        }
    }
}

fn plain_result(op: &Operation) -> Type {
    let ty = |index: usize| &op.operands[index].ty;
    match &*op.opcode {
        "unreachable" | "resume" | "store" => Type::Void,
        "select" => ty(1).clone(),
        "extractelement" | "shufflevector" if !ty(0).is_any_vector() => Type::Unknown,
        "extractelement" => ty(0).element().clone(),
        "shufflevector" => ty(2).with_scalar(ty(0).element().clone()),
        _ => ty(0).clone(),
    }
}
