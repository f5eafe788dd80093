//! The patterns of a target's instruction selector, read from the table that `SelectCodeCommon` interprets.

mod attempt;
mod checks;
mod decode;
pub mod sightings;
mod table;
mod text;
mod walk;

pub use attempt::Attempt;
pub use checks::{Oracle, Question, QuestionKind, opcode_name};
pub use decode::{Encoding, decode};
pub use table::{NameKind, Pattern, Table, Test};
pub use walk::Walk;
