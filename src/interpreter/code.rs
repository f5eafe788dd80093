//! A module made ready to interpret, for one machine and one link.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::constants;
use super::context::{Context, Machine, Symbols};
use super::lower::{self, Function};
use super::memory::{ARENA_BYTES, Byte, Object, ObjectKind};
use super::oracle::Call;
use super::types::{Field, Types};
use crate::eval::FastMath;
use crate::ir;

const MAX_CONSTANT_BYTES: u64 = 4 << 20;

pub struct Code<'a> {
    pub module: &'a ir::Module,
    pub types: Types<'a>,
    /// By provenance.
    pub(super) objects: Vec<Object>,
    /// By definition. An error completes "it has".
    pub(super) functions: Vec<Result<Function, String>>,
    pub(super) mixes_nans: bool,
    /// What the oracle may be asked.
    pub calls: Vec<Call>,
}

impl<'a> Code<'a> {
    /// `addresses` are those of `symbols`, as far as they are known.
    pub fn new(module: &'a ir::Module, symbols: &Symbols, machine: Machine, arena: u64, addresses: &[u64]) -> Code<'a> {
        let types = Types::new(module, machine.vscale);
        let object = |start, size, kind| Object { start, size, kind };
        let mut objects =
            vec![object(0, 0, ObjectKind::Unsupported(String::new())), object(arena, ARENA_BYTES, ObjectKind::Input)];
        objects.extend(
            (0..symbols.names.len()).map(|at| object(addresses.get(at).copied().unwrap_or(0), 0, ObjectKind::Input)),
        );
        let provenance = |name| symbols.provenances.get(name).map(|&it| it as usize);
        for (index, definition) in module.definitions.iter().enumerate() {
            provenance(&definition.global).into_iter().for_each(|at| objects[at].kind = ObjectKind::Function(index));
        }
        let variables = || module.variables.iter().filter_map(|variable| Some((provenance(&variable.name)?, variable)));
        variables().for_each(|(at, variable)| objects[at].size = Code::size_of(&types, variable));
        let (calls, ops, sized) = (RefCell::default(), RefCell::default(), objects.clone());
        let context = |function, machine| Context {
            module,
            types: &types,
            symbols,
            objects: &sized,
            machine,
            function,
            calls: &calls,
            ops: &ops,
        };
        for (at, variable) in variables() {
            // A variable that can change may hold anything when a function is called.
            if let Some(initializer) =
                variable.initializer.as_ref().filter(|_| module.globals[&variable.name].has("constant"))
            {
                let contents = constant_bytes(&context(0, machine), initializer, objects[at].size);
                objects[at].kind =
                    contents.map_or_else(ObjectKind::Unsupported, |bytes| ObjectKind::Constant(bytes.into()));
            }
        }
        let lower = |(index, definition): (usize, &ir::Definition)| match &definition.function {
            Err(error) => Err(format!("IR that dagscope cannot read ({})", error.cause)),
            Ok(function) if lower::has_assembly(function) => Err("inline assembly".into()),
            Ok(function) => match unsupported_attribute(function) {
                Some(key) => Err(format!("the attribute {key}")),
                None => lower::function(&context(index, with_attributes(machine, &function.attributes)), function),
            },
        };
        let functions = module.definitions.iter().enumerate().map(lower).collect();
        let mut code =
            Code { module, objects, functions, mixes_nans: machine.mixes_nans, calls: calls.into_inner(), types };
        code.refuse_callers();
        code
    }

    /// The bytes that a variable is given. A declaration often leaves the length of an array out.
    pub fn size_of(types: &Types, variable: &ir::Variable) -> u64 {
        let size = types.layout.size(&variable.ty).unwrap_or(0);
        if size == 0 && variable.initializer.is_none() { 4096 } else { size }
    }

    fn refuse_callers(&mut self) {
        let mut callers = vec![Vec::new(); self.functions.len()];
        for (caller, function) in self.functions.iter().enumerate() {
            function.iter().flat_map(|it| &it.callees).for_each(|&callee| callers[callee].push(caller));
        }
        let mut refused: Vec<usize> = (0..callers.len()).filter(|&at| self.functions[at].is_err()).collect();
        while let Some(callee) = refused.pop() {
            for &caller in &callers[callee] {
                if let (Ok(_), Err(what)) = (&self.functions[caller], &self.functions[callee]) {
                    self.functions[caller] = Err(what.clone());
                    refused.push(caller);
                }
            }
        }
    }

    /// What a function or one that it calls has, that keeps it from being interpreted.
    pub fn refusal(&self, function: usize) -> Option<&str> {
        self.functions[function].as_ref().err().map(String::as_str)
    }

    /// The function, and all that it may call by name.
    pub fn reachable(&self, function: usize) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::from([function]), vec![function]);
        while let Some(next) = pending.pop() {
            pending
                .extend(self.functions[next].iter().flat_map(|it| &it.callees).filter(|&&callee| found.insert(callee)));
        }
        found
    }

    /// The fields of each parameter, and those of the result.
    pub fn signature(&self, function: usize) -> Option<(Vec<&[Field]>, &[Field])> {
        let function = self.functions[function].as_ref().ok()?;
        Some((function.parameters.iter().map(|it| &it.fields[..]).collect(), &function.result.fields))
    }

    /// The object that holds an address, and the offset into it.
    pub fn object_at(&self, address: u64) -> Option<(u32, u64)> {
        let offsets =
            (0..).zip(&self.objects).map(|(index, object)| (index, address.wrapping_sub(object.start), object.size));
        offsets.filter(|(_, offset, size)| offset < size).map(|(index, offset, _)| (index, offset)).next()
    }

    pub fn start_of(&self, object: u32) -> u64 {
        self.objects[object as usize].start
    }
}

fn constant_bytes(cx: &Context, initializer: &ir::Operand, size: u64) -> Result<Vec<Byte>, String> {
    if size > MAX_CONSTANT_BYTES {
        return Err(format!("a constant of over {} MB", MAX_CONSTANT_BYTES >> 20));
    }
    let mut bytes = vec![Byte::UNDEF; size as usize];
    constants::initialize(cx, initializer, &mut bytes).map(|()| bytes)
}

/// These make a function need more than a stack, or do more than its instructions say.
fn unsupported_attribute(function: &ir::Function) -> Option<&str> {
    const KEYS: [&str; 12] = [
        "naked",
        "prefix",
        "prologue",
        "interrupt",
        "split-stack",
        "safestack",
        "shadowcallstack",
        "sspreq",
        "gc",
        "cmse_nonsecure_entry",
        "fentry-call",
        "instrument-function-entry-inlined",
    ];
    let has_alloca =
        || function.blocks.iter().flat_map(|block| &block.instructions).any(|it| it.operation.opcode == "alloca");
    let is_unsupported =
        |key: &&str| KEYS.contains(key) || key.starts_with("aarch64_") || key.starts_with("ssp") && has_alloca();
    function.attributes.keys().find(is_unsupported)
}

fn with_attributes(machine: Machine, attributes: &ir::Attributes) -> Machine {
    let is_on = |key| attributes.get(key) == Some("true");
    let (all, is_unsafe_math) = (machine.fast_math, machine.is_unsafe_math || is_on("unsafe-fp-math"));
    let fast_math = FastMath {
        nnan: all.nnan || is_on("no-nans-fp-math"),
        ninf: all.ninf || is_on("no-infs-fp-math"),
        nsz: all.nsz || is_on("no-signed-zeros-fp-math") || is_unsafe_math,
        flush: all.flush
            || attributes
                .0
                .iter()
                .any(|(key, modes)| key.starts_with("denormal") && modes.split(',').any(|it| it != "ieee")),
        ..all
    };
    Machine { fast_math, is_unsafe_math, ..machine }
}
