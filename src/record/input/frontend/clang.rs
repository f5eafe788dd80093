//! C and C++.

use std::path::Path;
use std::process::Command;

use super::{Job, paths};
use crate::record::Language;

/// The architectures for which clang takes the CPU as `-march`.
const CPU_IS_ARCH: [&str; 11] =
    ["x86", "amd64", "i386", "i486", "i586", "i686", "mips", "s390x", "systemz", "loongarch", "nvptx"];

pub fn command(job: &Job<'_>, language: Language, clang: &Path) -> Command {
    let (mut command, target) = (Command::new(clang), &job.target);
    command.args(["-O2", "-gline-tables-only", "-fno-discard-value-names", "-fno-crash-diagnostics"]);
    command.arg("-fdebug-compilation-dir=.").args(paths::prefix_maps("-ffile-prefix-map=", job));
    if job.file.starts_with(job.scratch) {
        command.arg("-iquote").arg(Path::new(".").join(job.folder));
    }
    command.args(target.triple.iter().map(|triple| format!("--target={triple}")));
    if let Some(cpu) = &target.cpu {
        let option = match target.arch() {
            "avr" => "-mmcu",
            arch if CPU_IS_ARCH.iter().any(|known| arch.starts_with(known)) => "-march",
            _ => "-mcpu",
        };
        command.arg(format!("{option}={cpu}"));
    }
    // llc's `soft` is about arguments alone, and clang's would forbid the instructions too.
    let float_abi = target.has_hard_float_abi.filter(|_| target.is_arm());
    command.args(float_abi.map(|is_hard| if is_hard { "-mfloat-abi=hard" } else { "-mfloat-abi=softfp" }));
    let features = target.features.iter().map(|feature| ("-target-feature", feature));
    for (option, value) in features.chain(target.abi.iter().map(|abi| ("-target-abi", abi))) {
        command.args(["-Xclang", option, "-Xclang", value]);
    }
    command.args(matches!(target.arch(), "amdgcn" | "nvptx" | "nvptx64").then_some("-nogpulib"));
    if language == Language::C && !target.is_host() {
        // clang's own <stdint.h> then needs no C library for the target. -ffreestanding would lose the builtins too.
        command.args(["-Wno-builtin-macro-redefined", "-U__STDC_HOSTED__", "-D__STDC_HOSTED__=0"]);
    }
    if job.is_for_indvars {
        command.args(["-Xclang", "-disable-llvm-passes"]);
    }
    command.args(job.flags).args(["-S", "-emit-llvm", "-o", "-", "-x", language.name()]).arg(job.file);
    command
}
