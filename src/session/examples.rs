//! The examples of the start page, embedded so that they work from any folder.

pub struct Example {
    pub name: &'static str,
    pub text: &'static str,
    /// What goes wrong when LLVM 22 compiles it.
    pub failure: Option<&'static str>,
}

macro_rules! example {
    ($name:literal, $failure:expr) => {
        Example { name: $name, text: include_str!(concat!("../../assets/examples/", $name)), failure: $failure }
    };
}

pub const EXAMPLES: &[Example] = &[
    example!("arm-shift.ll", None),
    example!("aarch64-bitfield.ll", None),
    example!("shuffle-pairs.ll", None),
    example!("hvx-permute.ll", None),
    example!("hvx-dominance.dag", None),
    example!("riscv-loop.ll", Some("loops")),
    example!("wasm-legalizer-hang.ll", Some("hangs")),
    example!("hvx-cannot-select.ll", Some("aborts")),
    example!("x86-miscompile.ll", Some("miscompiles")),
];

impl Example {
    /// The comment that the file starts with.
    pub fn description(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default().trim_start_matches([';', ' '])
    }
}
