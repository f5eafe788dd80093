//! The intrinsics whose meaning is not known here. A machine is asked for their results.

use super::memory::Span;
use super::types::{Stop, Value};
use crate::ir::Type;

/// One call of such an intrinsic.
#[derive(Clone, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    pub result: Type,
    /// With the text of those that have to stay constants. The others are given anew each time.
    pub arguments: Vec<(Type, Option<String>)>,
    /// The index of the definition that makes the call. Its subtarget has the instruction.
    pub caller: usize,
}

pub trait Oracle {
    /// `call` is an index into [`super::Code::calls`]. The `initial` bytes of `memory` are what the call finds, and it
    /// leaves what it makes of them in `expected`.
    fn call(&mut self, call: usize, arguments: &[Value], memory: &mut [Span]) -> Result<Value, Stop>;
}

pub struct NoOracle;

impl Oracle for NoOracle {
    fn call(&mut self, _: usize, _: &[Value], _: &mut [Span]) -> Result<Value, Stop> {
        Err(Stop::Unsupported("an intrinsic of unknown meaning".into()))
    }
}
