//! A SelectionDAG, or a function of IR, as plain data: nodes, graphs, differences and LLVM's dump syntax. No I/O.

mod dag;
mod detail;
mod diff;
pub mod hvx_select_order;
pub mod line;
pub mod listing;
mod node;
mod opcode;
pub mod parse;
mod parsed;
mod source_place;
pub mod ssa;
pub mod syntax;
mod types;

pub use dag::Dag;
pub use detail::{Claims, Extension, Flags, Indexing, bracketed};
pub use diff::{Change, Diff};
pub use node::{EdgeKind, Node, NodeClass, NodeId, NodeName, Value};
pub use opcode::{CondCode, Opcode};
pub use parsed::Parse;
pub use source_place::SourcePlace;
pub use types::{Scalar, Type};
