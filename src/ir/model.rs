//! Modules, functions and instructions.
//!
//! Nothing of the text is lost: a module keeps its source, and an instruction its text and where each operand stands
//! in it. Names carry no `%` or `@`, and are spelled as LLVM prints them, in quotes only where they need them.

use std::fmt::Write;
use std::ops::Range;

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{NESTING_LIMIT, Type};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Error {
    /// In the file, from 1, as are all lines here.
    pub line: u32,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct Module {
    pub source: String,
    pub triple: String,
    pub data_layout: String,
    pub types: FxHashMap<SmolStr, Type>,
    /// Variables, aliases and functions, each with the keywords that qualify it: `thread_local`, `constant`.
    pub globals: FxHashMap<SmolStr, Attributes>,
    /// The attributes of each function that is only declared.
    pub declarations: FxHashMap<SmolStr, Attributes>,
    /// Those that parse.
    pub variables: Vec<Variable>,
    pub definitions: Vec<Definition>,
    /// Where each `module asm` stands in `source`.
    pub assembly: Vec<Range<usize>>,
    /// The numbered metadata that is a list of integers.
    pub integer_lists: FxHashMap<u32, Vec<i128>>,
    pub(super) scopes: FxHashMap<u32, Scope>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: SmolStr,
    pub ty: Type,
    pub initializer: Option<Operand>,
    pub align: Option<u64>,
}

/// A `define`. One that does not parse leaves the others usable.
#[derive(Debug)]
pub struct Definition {
    /// The symbol, without quotes or escapes.
    pub name: String,
    /// The same as a key of `Module::globals`.
    pub global: SmolStr,
    pub line: u32,
    /// In `Module::source`.
    pub span: Range<usize>,
    pub function: Result<Function, Error>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub line: u32,
    /// All that stands before the result type: linkage, calling convention and the result's attributes.
    pub prefix: Attributes,
    pub result: Type,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    /// With those of its attribute groups.
    pub attributes: Attributes,
    /// Where its opening brace ends in `Module::source`.
    pub body: usize,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: SmolStr,
    pub ty: Type,
    pub attributes: Attributes,
}

/// Keywords, and `"key"="value"` pairs. The value of a keyword is what it has in parentheses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes(pub Vec<(SmolStr, SmolStr)>);

#[derive(Clone, Debug)]
pub struct Block {
    /// Its number, if it has no label.
    pub name: SmolStr,
    /// Ends with its only terminator. Debug records are instructions too, with opcodes such as `#dbg_value`.
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub line: u32,
    /// Its number, if it has a result and no name.
    pub name: Option<SmolStr>,
    pub operation: Operation,
    /// All that follows `%name =`.
    pub text: String,
    /// Numbered metadata: `("dbg", 12)`.
    pub attachments: Vec<(SmolStr, u32)>,
}

/// What an instruction or a constant expression computes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operation {
    pub opcode: SmolStr,
    /// `nuw`, `inbounds`, `volatile`, `tail`, a comparison's predicate.
    pub flags: Attributes,
    pub result: Type,
    /// In the order of the text, blocks included: a phi has value, block, value, block; a call starts with its callee.
    pub operands: Vec<Operand>,
    /// Of each argument of a call.
    pub attributes: Vec<Attributes>,
    /// What an `alloca` allocates or a `getelementptr` steps over.
    pub element: Type,
    pub align: Option<u64>,
    /// Of `extractvalue` and `insertvalue`.
    pub indices: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub ty: Type,
    pub value: Value,
    /// Where the value stands in `Instruction::text`.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A parameter, an instruction or, with `Type::Label`, a block.
    Local(SmolStr),
    Global(SmolStr),
    /// In two's complement.
    Int(i128),
    /// One that does not fit that.
    WideInt(IBig),
    /// `c"text"`.
    Bytes(Vec<u8>),
    /// As written.
    Float(SmolStr),
    /// `zeroinitializer` or `null`.
    Zero,
    Undef,
    Poison,
    /// A vector, an array or a struct.
    Elements(Vec<Operand>),
    Splat(Box<Operand>),
    Expression(Box<Operation>),
    /// Any other, by its kind: `asm`, `metadata`, `blockaddress`.
    Other(SmolStr),
}

/// What a debug location needs of a metadata node.
#[derive(Debug, Default)]
pub(super) struct Scope {
    pub line: u32,
    pub column: u32,
    pub parent: Option<u32>,
    pub file: Option<u32>,
    pub inlined_at: Option<u32>,
    pub filename: String,
}

impl Module {
    /// The instruction's debug location as LLVM prints it, `a.c:3:7 @[ b.c:9:1 ]`, or nothing.
    pub fn location(&self, instruction: &Instruction) -> String {
        let scope = |number: Option<u32>| self.scopes.get(&number?);
        let places = std::iter::successors(scope(instruction.attachment("dbg")), |place| scope(place.inlined_at));
        let (mut text, mut closing) = (String::new(), String::new());
        for (depth, place) in places.take(NESTING_LIMIT).enumerate() {
            if depth > 0 {
                text.push_str(" @[ ");
                closing.push_str(" ]");
            }
            let file = scope(place.parent).and_then(|parent| scope(parent.file));
            let _ = write!(text, "{}:{}", file.map_or("", |file| &file.filename), place.line);
            if place.column != 0 {
                let _ = write!(text, ":{}", place.column);
            }
        }
        text + &closing
    }
}

impl Attributes {
    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn add(&mut self, key: &str) {
        self.0.push((key.into(), SmolStr::default()));
    }
}

impl Instruction {
    pub fn attachment(&self, kind: &str) -> Option<u32> {
        self.attachments.iter().find(|(name, _)| name == kind).map(|&(_, number)| number)
    }
}

impl Operation {
    pub fn is_terminator(&self) -> bool {
        matches!(&*self.opcode, "ret" | "br" | "switch" | "indirectbr" | "invoke" | "callbr" | "resume" | "unreachable")
            || matches!(&*self.opcode, "catchswitch" | "catchret" | "cleanupret")
    }

    /// The blocks that it names.
    pub fn labels(&self) -> impl Iterator<Item = &SmolStr> {
        self.operands.iter().filter(|operand| operand.ty == Type::Label).filter_map(Operand::local)
    }
}

impl Operand {
    pub fn local(&self) -> Option<&SmolStr> {
        match &self.value {
            Value::Local(name) => Some(name),
            _ => None,
        }
    }
}
