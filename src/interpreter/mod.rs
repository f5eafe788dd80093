//! What a function of IR means, for given inputs: the reference that `--run` compares a machine with.
//!
//! Arithmetic is the evaluator's. A result covers all that any execution may give, so a bit is defined only if it is
//! certain. An input that may have undefined behaviour gives no result.

mod accesses;
mod arithmetic;
mod code;
mod constants;
mod constraints;
mod context;
mod execute;
mod generate;
mod intrinsics;
mod lower;
mod memory;
mod oracle;
mod state;
mod types;
mod unknown_intrinsics;
mod vectors;

pub use code::Code;
pub use context::{Machine, Symbols};
pub use execute::{Execution, Interpreter};
pub use generate::{Generator, Replay};
pub use lower::{convention, has_assembly};
pub use memory::{ARENA, ARENA_BYTES, Span};
pub use oracle::{Call, NoOracle, Oracle};
pub use state::{Input, Place, Source};
pub use types::{Field, Stop, Types, Value, address_of};
