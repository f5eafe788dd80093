//! The user's module, made ready to run, and the commands that compile and link for it.

use std::cell::Cell;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::target::Target;
use crate::analysis::run::Obstacle;
use crate::interpreter::{Symbols, has_assembly};
use crate::ir;
use crate::record::Context;
use crate::record::child::temporary_folder;
use crate::record::input::flags;
use crate::record::toolchain::FoundLlc;
use crate::tools::rerun::{Rerun, run_to_end};

/// The options that decide how functions call each other.
const ABI_OPTIONS: [&str; 11] = [
    "mtriple",
    "march",
    "mcpu",
    "mattr",
    "target-abi",
    "float-abi",
    "meabi",
    "riscv-v-vector-bits-min",
    "aarch64-sve-vector-bits-min",
    "hexagon-small-data-threshold",
    "hexagon-hvx-widen",
];
/// With these, llc prints what no assembler takes.
const PRINTING_OPTIONS: [&str; 2] = ["wasm-disable-explicit-locals", "wasm-keep-registers"];

pub struct Subject {
    /// As llc reads it.
    pub module: ir::Module,
    pub symbols: Symbols,
    pub llc: FoundLlc,
    pub flags: Vec<String>,
    /// The module without assembly, and with a table of its symbols.
    pub source: PathBuf,
    folder: TempDir,
    files: Cell<u32>,
}

impl Subject {
    pub fn new(rerun: &Rerun, context: &Context) -> anyhow::Result<Result<Subject, Obstacle>> {
        let unreadable =
            |error: ir::Error| Obstacle::Unsupported(format!("IR that dagscope cannot read ({})", error.cause));
        let module = match rerun
            .normalized(context)?
            .map_err(|messages| failure(&messages))
            .and_then(|text| ir::parse(&text).map_err(unreadable))
        {
            Ok(module) => module,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let flags = rerun
            .request
            .llc_flags
            .iter()
            .filter(|flag| !PRINTING_OPTIONS.contains(&flags::name(flag)))
            .cloned()
            .collect();
        let (folder, llc) = (temporary_folder()?, rerun.toolchain.llc.clone());
        let source = folder.path().join("module.ll");
        let symbols = Symbols::of(&module);
        std::fs::write(&source, runnable_text(&module, &symbols))?;
        Ok(Ok(Subject { module, symbols, llc, flags, source, folder, files: Cell::new(0) }))
    }

    /// Whether the code that runs is that of the whole module.
    pub fn is_whole(&self) -> bool {
        !self.module.definitions.iter().any(|it| it.function.as_ref().map_or(true, has_assembly))
    }

    pub fn new_file(&self, extension: &str) -> PathBuf {
        self.files.set(self.files.get() + 1);
        self.folder.path().join(format!("{}.{extension}", self.files.get()))
    }

    /// The module's object file, and what llc printed. `adjust` may add to the command.
    pub fn compile(
        &self,
        target: &Target,
        adjust: impl FnOnce(&mut Command),
        context: &Context,
    ) -> Result<(PathBuf, String), Obstacle> {
        let mut command = Command::new(&self.llc.path);
        adjust(command.args(&self.flags).args(target.added_flags()));
        self.emit(command, &self.source, context)
    }

    /// IR of dagscope's own, for the same target.
    pub fn compile_beside(
        &self,
        text: &str,
        llc: &Path,
        level: &str,
        target: &Target,
        context: &Context,
    ) -> Result<PathBuf, Obstacle> {
        let source = self.new_file("ll");
        let abi =
            self.module.source.lines().find_map(|line| line.split_once("!\"target-abi\", ")).map(|(_, rest)| rest);
        let abi = abi
            .map(|rest| format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"target-abi\", {rest}\n"))
            .unwrap_or_default();
        let triple = self.module.source.lines().find(|line| line.starts_with("target triple")).unwrap_or_default();
        std::fs::write(&source, format!("{triple}\n{text}{abi}"))
            .map_err(|error| Obstacle::Build(error.to_string()))?;
        let mut command = Command::new(llc);
        command.args(flags::harmless(&self.flags).0.iter().filter(|flag| ABI_OPTIONS.contains(&flags::name(flag))));
        command.args(target.added_flags()).args([level, "-relocation-model=static", "-global-isel=0", "-fast-isel=0"]);
        Ok(self.emit(command, &source, context)?.0)
    }

    fn emit(&self, mut llc: Command, source: &Path, context: &Context) -> Result<(PathBuf, String), Obstacle> {
        let object = self.new_file("o");
        let messages = run_to_end(llc.arg("-filetype=obj").arg(source).arg("-o").arg(&object), context);
        messages.map(|messages| (object, messages)).map_err(|messages| failure(&messages))
    }
}

/// By the first error among the messages, without the folders of temporary files.
pub fn failure(messages: &str) -> Obstacle {
    let line = messages.lines().find(|line| line.to_lowercase().contains("error")).unwrap_or(messages.trim());
    Obstacle::Build(line.split(' ').map(|word| word.rsplit('/').next().unwrap_or(word)).collect::<Vec<_>>().join(" "))
}

/// Assembly is never assembled, since its directives can read files.
fn runnable_text(module: &ir::Module, symbols: &Symbols) -> String {
    let bodies =
        module.definitions.iter().filter(|it| it.function.as_ref().map_or(true, has_assembly)).filter_map(|it| {
            let start = it.span.start + module.source[it.span.clone()].find("{\n")?;
            Some((start..it.span.end, "{\n  unreachable\n}"))
        });
    let mut cuts: Vec<_> = bodies.chain(module.assembly.iter().map(|span| (span.clone(), ""))).collect();
    cuts.sort_by_key(|(span, _)| span.start);
    let (mut text, mut copied) = (String::new(), 0);
    for (span, replacement) in cuts {
        text += &module.source[copied..span.start];
        text += replacement;
        copied = span.end;
    }
    let entries: Vec<String> = symbols.names.iter().map(|name| format!("ptr @{name}")).collect();
    let _ = writeln!(
        text,
        "{}@dagscope.symbols = constant [{} x ptr] [{}]",
        &module.source[copied..],
        entries.len(),
        entries.join(", ")
    );
    text
}
