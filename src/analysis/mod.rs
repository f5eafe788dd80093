//! What can be worked out from a trace, whichever engine made it.

pub mod hvx;
pub mod search;
