//! The examples of the start page and of `dagscope examples`, embedded so that they work from any folder.

use crate::trace::Pass;

pub struct Example {
    pub name: &'static str,
    pub text: &'static str,
    pub pass: Pass,
    pub failure: Option<Failure>,
}

/// What goes wrong when LLVM 22 compiles an example. The built-in engine has none of LLVM's bugs.
pub struct Failure {
    pub verb: &'static str,
    /// A trace of it, for machines without LLVM.
    pub recording: &'static str,
}

macro_rules! example {
    ($name:literal) => {
        Example {
            name: $name,
            text: include_str!(concat!("../assets/examples/", $name)),
            pass: Pass::Isel,
            failure: None,
        }
    };
    ($name:literal, $verb:literal) => {{
        let recording = include_str!(concat!("../assets/recordings/", $name, ".dagtrace"));
        Example { failure: Some(Failure { verb: $verb, recording }), ..example!($name) }
    }};
}

pub const EXAMPLES: &[Example] = &[
    example!("arm-shift.ll"),
    example!("aarch64-bitfield.ll"),
    example!("shuffle-pairs.ll"),
    example!("combined-set.ll"),
    example!("commute-hook.ll"),
    example!("legalize.ll"),
    example!("hvx-permute.ll"),
    example!("hvx-dominance.dag"),
    Example { pass: Pass::Indvars, ..example!("two-ivs.ll") },
    Example { pass: Pass::Indvars, ..example!("deferred-widening.ll") },
    example!("riscv-loop.ll", "loops"),
    example!("wasm-legalizer-hang.ll", "loops"),
    example!("hvx-cannot-select.ll", "aborts"),
    example!("x86-missing-feature.ll", "aborts"),
    example!("x86-miscompile.ll", "miscompiles"),
];

impl Example {
    /// The comment that the file starts with.
    pub fn description(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches([';', ' '])
    }
}
