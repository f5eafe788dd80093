//! The examples of the start page and of `dagscope examples`, embedded so that they work from any folder.

use crate::trace::Pass;

pub struct Example {
    pub name: &'static str,
    /// What it shows.
    pub title: &'static str,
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
    ($name:literal, $title:literal) => {
        Example {
            name: $name,
            title: $title,
            text: include_str!(concat!("../assets/examples/", $name)),
            pass: Pass::Isel,
            failure: None,
        }
    };
    ($name:literal, $title:literal, $verb:literal) => {{
        let recording = include_str!(concat!("../assets/recordings/", $name, ".dagtrace"));
        Example { failure: Some(Failure { verb: $verb, recording }), ..example!($name, $title) }
    }};
}

pub const EXAMPLES: &[Example] = &[
    example!("arm-shift.ll", "A target fold moves a shift"),
    example!("aarch64-bitfield.ll", "A hook keeps a bit field whole"),
    example!("shuffle-pairs.ll", "Shuffles of shuffles fold"),
    example!("combined-set.ll", "A new node is visited, or not"),
    example!("commute-hook.ll", "A hook prevents a loop"),
    example!("legalize.ll", "Types and operations are legalized"),
    example!("hvx-permute.ll", "HVX selects a permutation"),
    example!("hvx-dominance.dag", "HVX orders a shared constant"),
    Example { pass: Pass::Indvars, ..example!("two-ivs.ll", "Induction variables are widened") },
    Example { pass: Pass::Indvars, ..example!("deferred-widening.ll", "Widening waits for the users") },
    example!("riscv-loop.ll", "Two folds undo each other", "loops"),
    example!("wasm-legalizer-hang.ll", "The type legalizer never ends", "loops"),
    example!("hvx-cannot-select.ll", "No pattern for a vselect", "aborts"),
    example!("x86-missing-feature.ll", "An intrinsic lacks its feature", "aborts"),
    example!("x86-miscompile.ll", "A combine changes the result", "miscompiles"),
];

impl Example {
    pub fn label(&self) -> String {
        format!("{} ({})", self.title, self.name)
    }

    /// The comment that the file starts with.
    pub fn description(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches([';', ' '])
    }
}
