//! The programs that make IR text of other inputs: clang, rustc and llvm-dis. `docs/inputs.md` has their flags.

mod clang;
mod paths;
mod rustc;
mod target;
mod tool;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context as _, Result};
use regex::Regex;

use super::Module;
use crate::record::child::{path_argument, temporary_folder};
use crate::record::llvm_tools::LlvmTools;
use crate::record::{Context, EngineChoice, InputSource, Language, Request};
use crate::trace::Pass;
use target::Target;

/// An optimizing front end has run IndVarSimplify already. These passes leave loops much as it would find them.
const BEFORE_INDVARS: &str = "-passes=cgscc(inline,function(sroa,early-cse,instcombine<no-verify-fixpoint>,\
    simplifycfg,jump-threading)),globaldce,\
    function(loop-mssa(loop-rotate,licm),simplifycfg,instcombine<no-verify-fixpoint>)";

/// What a front end is asked to do.
struct Job<'a> {
    /// The file to compile: the user's, or a copy of the same name.
    file: &'a Path,
    /// Where the files that it names are.
    folder: &'a Path,
    scratch: &'a Path,
    target: Target,
    flags: &'a [String],
    is_for_indvars: bool,
}

/// `None` for anything but source code. An example, or what a trace holds, is IR, whatever its name.
pub(super) fn language_of(module: &Module, request: &Request) -> Option<Language> {
    let is_ir = module.is_bitcode() || !matches!(request.input, InputSource::File(_) | InputSource::StandardInput);
    request.language.or_else(|| Language::of_file(module.name.as_ref())).filter(|_| !is_ir)
}

/// Replaces the module's source code with its IR.
pub(super) fn compile(module: &mut Module, language: Language, context: &mut Context) -> Result<()> {
    let request = context.request;
    let scratch = temporary_folder().context("cannot make a temporary folder")?;
    let original = if let InputSource::File(path) = &request.input { Some(path.as_path()) } else { None };
    // rustc skips a UTF-8 byte-order mark itself, and finds modules only beside the file that it is given.
    let is_fit = |path: &&Path| language == Language::Rust && path.is_file() && std::fs::read_to_string(path).is_ok();
    let file = match module.path.as_deref().or_else(|| original.filter(is_fit)) {
        Some(path) => path_argument(path),
        None => {
            let copy = scratch.path().join(&module.name);
            std::fs::write(&copy, &module.bytes).context("cannot write a temporary copy of the input")?;
            copy
        }
    };
    let job = Job {
        file: &file,
        folder: original.and_then(Path::parent).unwrap_or(Path::new("")),
        scratch: scratch.path(),
        target: Target::of(&request.llc_flags),
        flags: &request.frontend_flags,
        is_for_indvars: request.pass == Pass::Indvars,
    };
    let llvm = LlvmTools::of(request.llc.as_deref());
    let (tool, mut command) = match language {
        Language::Rust => ("rustc", rustc::command(&job)?),
        Language::C | Language::Cpp => ("clang", clang::command(&job, language, &llvm.find("clang")?)),
    };
    context.sink.status(&format!("compiling {} with {tool}", module.name));
    let output = tool::run(&mut command, &[], context)?;
    let messages = output.messages.replace(&format!("{}/", scratch.path().display()), "");
    anyhow::ensure!(output.status.success(), "{tool} cannot compile {} ({}):\n{messages}", module.name, output.status);
    if !messages.is_empty() {
        context.sink.status(&format!("{tool} said:\n{messages}"));
    }

    let (source, mut ir) = (String::from_utf8_lossy(&module.bytes).replace("\r\n", "\n"), output.text);
    if language == Language::Rust {
        if request.engine != EngineChoice::Builtin {
            module.notes.extend(rustc::check_version(command.get_program().as_ref(), &ir, &llvm, context)?);
        }
        module.notes.extend(rustc::check_functions(&source, &ir, request.function.as_deref())?);
    }
    if job.is_for_indvars {
        ir = tool::filter(Command::new(llvm.find("opt")?).args(["-S", BEFORE_INDVARS]), ir.as_bytes(), context)?;
    }
    (module.bytes, module.path) = (paths::without_folders(&ir, &file, &module.name).into_bytes(), None);
    module.source = Some(if renumbers_lines(&source) { String::new() } else { source });
    Ok(())
}

/// After `#line`, a debug location no longer counts the file's own lines.
fn renumbers_lines(source: &str) -> bool {
    static DIRECTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^[ \t]*#[ \t]*(line[ \t]|[0-9])").expect("it is valid"));
    DIRECTIVE.is_match(source)
}

/// Gives bitcode its text, for the trace and the built-in engine. llc still reads the bitcode itself.
pub(super) fn disassemble(module: &mut Module, context: &Context) -> Result<()> {
    let text = LlvmTools::of(context.request.llc.as_deref()).find("llvm-dis").and_then(|program| {
        // The order of a value's uses steers some passes, so the text needs it to compile to the same code.
        let mut command = Command::new(program);
        tool::filter(command.arg("-preserve-ll-uselistorder"), &module.bytes, context)
            .with_context(|| format!("llvm-dis cannot read the bitcode in {}", module.name))
    });
    match text {
        Ok(text) => module.disassembly = Some(text),
        Err(error) if context.cancel.is_requested() => return Err(error),
        // llc may read it all the same, and otherwise says why not.
        Err(problem) => module.notes.push(format!("The trace will not hold its input, because {problem}")),
    }
    Ok(())
}
