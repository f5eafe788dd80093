//! The builds under test.

use std::process::Command;

use crate::common::{Run, command, run};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build(pub &'static str);

pub const LLVM_18: Build = Build("conda-18");
pub const LLVM_19: Build = Build("debian-19");
pub const LLVM_22: Build = Build("debian-22");
pub const ASSERTIONS: Build = Build("assertions-22");
pub const LLVM_23: Build = Build("lto-23");
pub const WITH_EVERY_TARGET: [Build; 5] = [LLVM_18, LLVM_19, Build("conda-20"), Build("conda-21"), LLVM_22];
pub const ALL: [Build; 7] = [LLVM_18, LLVM_19, Build("conda-20"), Build("conda-21"), LLVM_22, ASSERTIONS, LLVM_23];

impl Build {
    pub fn tool(self, name: &str) -> String {
        let folder = std::env::var("DAGSCOPE_LLVM_BUILDS").expect("tests/versions.sh runs these tests");
        format!("{folder}/{}/bin/{name}", self.0)
    }

    pub fn dagscope(self, arguments: &[&str]) -> Run {
        run(command().args(arguments).env("DAGSCOPE_LLC", self.tool("llc")).env_remove("DEBUGINFOD_URLS"))
    }

    /// Plain llc, within limits, since an old one may loop on a newer test. `None` if it fails.
    pub fn compile(self, input: &str, flags: &[&str]) -> Option<Run> {
        let mut shell = Command::new("sh");
        shell.args(["-c", "ulimit -v 4000000; timeout 120 \"$@\"; exit $?", "sh", &self.tool("llc"), input, "-o", "-"]);
        Some(run(shell.args(flags).env("LLVM_DISABLE_SYMBOLIZATION", "1"))).filter(|result| result.status == 0)
    }
}
