//! Shrinks a module with llvm-reduce.

use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, anyhow, ensure};

use super::rerun::Rerun;
use crate::limits::MODULE_BYTES;
use crate::os::memory_file;
use crate::record::Context;
use crate::record::child::{shell_line, temporary_folder, written_text};
use crate::record::toolchain::newest_on_path;
use crate::record::watchdog::Watchdog;
use crate::text::printable;

/// The test is the words of a command that exits with 0 if a module still fails: those before its path, and those after.
pub fn reduce(rerun: &Rerun, test: [&[String]; 2], context: &Context) -> Result<String> {
    let llc = &rerun.toolchain.llc;
    let program = llc.tool("llvm-reduce").or_else(|| newest_on_path("llvm-reduce"));
    let program = program.with_context(|| {
        format!("there is no llvm-reduce beside {}; it comes with LLVM's tools", llc.path.display())
    })?;
    // llvm-reduce knows no target, and would give a module without a data layout other alignments.
    let text = rerun.normalized(context)?.map_err(|messages| anyhow!("llc cannot read the module: {messages}"))?;
    let (folder, messages) = (temporary_folder()?, memory_file()?);
    let [input, output, script] = ["input.ll", "reduced.ll", "test.sh"].map(|name| folder.path().join(name));
    [&input, &output].into_iter().try_for_each(|path| std::fs::write(path, &text))?;
    std::fs::write(&script, format!("exec {} \"$1\" {}\n", shell_line(test[0]), shell_line(test[1])))?;
    let mut command = Command::new(&program);
    command.arg(format!("-j={}", std::thread::available_parallelism()?));
    command.arg("--test=/bin/sh").arg("--test-arg").arg(&script).arg(&input).arg("-o").arg(&output);
    command.env("TMPDIR", folder.path()).env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(Stdio::null());
    let ending = Watchdog::with_timeout(context, None).run(&mut command, &[&messages], MODULE_BYTES)?;
    let (status, reduced) =
        (ending.map_err(|overrun| anyhow!("llvm-reduce {overrun}"))?, std::fs::read_to_string(output)?);
    // It saves each module that is smaller, so its own crash loses nothing.
    ensure!(
        status.success() || reduced != text,
        "llvm-reduce failed ({status}):\n{}",
        written_text(&messages, 2000)?.trim_end()
    );
    let is_kept = |line: &&str| !line.starts_with("; ModuleID") && !line.starts_with("source_filename");
    Ok(reduced.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect())
}

/// For lit, which reads `%` as the start of a substitution.
pub fn run_line(llc_flags: &[String]) -> String {
    let words: Vec<&str> = ["llc"].into_iter().chain(llc_flags.iter().map(String::as_str)).collect();
    format!("; RUN: {} < %s", printable(&shell_line(&words)).replace('%', "%%"))
}
