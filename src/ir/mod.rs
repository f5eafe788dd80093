//! LLVM IR as plain data, and a parser of its text. No I/O.

mod layout;
mod model;
mod parse;
mod types;

pub use layout::Layout;
pub use model::{
    Attributes, Block, Definition, Error, Function, Instruction, Module, Operand, Operation, Value, Variable,
};
pub use parse::{module as parse, type_in};
pub use types::Type;

use crate::limits::NESTING_LIMIT;
