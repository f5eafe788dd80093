//! What the outline calls each function.

use rustc_hash::FxHashMap;

use crate::analysis::source_functions::{SourceFunction, defined_in};
use crate::trace::{Function, Header};

#[derive(Default)]
pub struct FunctionNames {
    /// The module's functions that the trace has yet to come to, by symbol.
    awaited: FxHashMap<String, SourceFunction>,
    /// These two are in the trace's order.
    pub names: Vec<String>,
    pub are_own: Vec<bool>,
}

impl FunctionNames {
    pub(super) fn of(header: &Header) -> FunctionNames {
        let awaited = defined_in(&header.input).into_iter().map(|it| (it.symbol.clone(), it)).collect();
        FunctionNames { awaited, ..FunctionNames::default() }
    }

    pub(super) fn add(&mut self, function: &Function) {
        let known = self.awaited.remove(&function.name);
        self.are_own.push(known.as_ref().is_none_or(|it| it.is_own));
        self.names.push(known.map_or_else(|| function.display_name(), |it| it.name));
    }
}
