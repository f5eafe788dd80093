//! Runs LLVM again, pauses it at a step, and asks it questions there. `probe/questions.h` answers them.

mod conversation;
mod generated;
pub mod pop;
mod replay;
pub mod selection;
mod step_address;
mod subtarget;
mod trials;

pub use conversation::{Conversation, Ended, Pause};
pub use replay::replay;
pub use step_address::StepAddress;
