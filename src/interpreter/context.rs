//! What turning an instruction into an action needs to know.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::memory::Object;
use super::oracle::Call;
use super::types::{Field, Provenance, Types};
use crate::eval::{FastMath, ScalarOp, ScalarOperand};
use crate::graph::{self, Opcode};
use crate::ir::{self, Operation};

/// What the IR leaves to the machine and to llc's options.
#[derive(Clone, Copy, Default)]
pub struct Machine {
    pub vscale: u32,
    /// It may turn a quiet NaN into a signalling one or back, as the x87 and older MIPS do.
    pub mixes_nans: bool,
    /// Its vector unit may take a denormal for zero.
    pub flushes_denormals: bool,
    pub fast_math: FastMath,
    /// Any arithmetic may be approximate.
    pub is_unsafe_math: bool,
}

/// The module's functions and variables that can be given an address.
pub struct Symbols {
    /// That at `n` has the provenance `n + Symbols::FIRST`.
    pub names: Vec<SmolStr>,
    pub provenances: FxHashMap<SmolStr, Provenance>,
}

type OpKey = (Opcode, String, Vec<ScalarOperand>, Vec<graph::Type>, bool);

pub struct Context<'a> {
    pub module: &'a ir::Module,
    pub types: &'a Types<'a>,
    pub symbols: &'a Symbols,
    pub objects: &'a [Object],
    /// With the attributes of the function at hand.
    pub machine: Machine,
    pub function: usize,
    pub calls: &'a RefCell<Vec<Call>>,
    pub ops: &'a RefCell<FxHashMap<OpKey, Option<Rc<ScalarOp>>>>,
}

impl Symbols {
    /// After none, and the arena.
    pub const FIRST: Provenance = 2;

    pub fn of(module: &ir::Module) -> Symbols {
        let is_plain = |name: &SmolStr| {
            !name.starts_with("llvm.")
                && !["thread_local", "addrspace"].iter().any(|word| module.globals[name].has(word))
        };
        let is_emitted = |definition: &&ir::Definition| {
            definition
                .function
                .as_ref()
                .is_ok_and(|it| !it.prefix.has("available_externally") && !it.attributes.has("addrspace"))
        };
        let functions = module.definitions.iter().filter(is_emitted).map(|definition| &definition.global);
        let names: Vec<SmolStr> = functions
            .chain(module.variables.iter().map(|it| &it.name))
            .filter(|name| is_plain(name))
            .cloned()
            .collect();
        Symbols { provenances: names.iter().cloned().zip(Symbols::FIRST..).collect(), names }
    }

    /// Its place in `names`.
    pub fn index(&self, name: &str) -> Option<usize> {
        Some((self.provenances.get(name)? - Symbols::FIRST) as usize)
    }
}

impl Context<'_> {
    /// The operands of an instruction or the arguments of a call, each a scalar or a vector.
    pub fn fields(&self, operands: &[ir::Operand]) -> Result<Vec<Field>, String> {
        operands.iter().map(|operand| self.types.field(&operand.ty)).collect()
    }

    /// The text of its flags, for a node.
    pub fn flags(op: &Operation) -> String {
        let all = op.flags.keys().map(|flag| if flag == "fast" { "nnan ninf nsz afn" } else { flag });
        all.collect::<Vec<_>>().join(" ")
    }
}
