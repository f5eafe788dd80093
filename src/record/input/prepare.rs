//! Makes what the user gave into what an engine takes: IR, and the flags for it.

use std::borrow::Cow;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context as _, Result};
use regex::Regex;

use super::{Module, flags, frontend, paste, run_line};
use crate::record::child::shell_line;
use crate::record::toolchain::Toolchain;
use crate::record::{Context, EngineChoice, Request, function_name};
use crate::text::without_colours;

/// Returns the request with all its llc flags.
pub fn prepare(module: &mut Module, context: &mut Context) -> Result<Request> {
    let mut request = context.request.clone();
    let language = frontend::language_of(module, &request);
    let is_text = language.is_none() && !module.is_bitcode();
    if is_text && !module.is_dag() {
        paste::mend(module).with_context(|| format!("cannot read {}", module.name))?;
    } else if is_text && let Cow::Owned(plain) = without_colours(&module.bytes) {
        module.bytes = plain;
    }
    // Before a front end runs, so that nothing in its output can pass for a RUN line.
    let note = run_line::apply(if is_text { &module.bytes } else { &[] }, &module.name, &mut request)?;
    module.notes.extend(note);
    module.notes.extend(drop_refused_flags(&mut request));
    if let Some(language) = language {
        frontend::compile(module, language, &mut context.with_request(&request))?;
    } else if module.is_bitcode() {
        frontend::disassemble(module, context)?;
    }
    if module.source.is_none() && !request.frontend_flags.is_empty() {
        module.notes.push(format!("The front-end flags were ignored, since {} needs no front end.", module.name));
    }
    if let Some(wanted) = &mut request.function {
        *wanted = function_name::resolve(wanted, &module.for_trace())?;
    }
    module.notes.iter().for_each(|note| context.sink.status(note));
    Ok(request)
}

/// A file may have been written for another version of LLVM. Returns a note on the flags that this llc does not take.
fn drop_refused_flags(request: &mut Request) -> Option<String> {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"Unknown command line argument '(-[^'=]*)|for the (-\S+) option").expect("it is valid")
    });
    let count = std::mem::take(&mut request.flags_from_file).min(request.llc_flags.len());
    let given = &request.llc_flags[..count];
    given.iter().find(|flag| !flags::is_in_every_llc(flag) && request.engine != EngineChoice::Builtin)?;
    let llc = match Toolchain::find(request.llc.as_deref()) {
        Ok(toolchain) => toolchain.llc.path,
        Err(problem) => problem.found()?.path.clone(),
    };
    // llc complains of each flag in turn, and stops at this one.
    let messages = Command::new(llc).args(given).arg("--version").stdin(Stdio::null()).output().ok()?.stderr;
    let messages = String::from_utf8_lossy(&messages);
    let refused: Vec<&str> = REFUSAL
        .captures_iter(&messages)
        .filter_map(|found| Some(flags::name(found.get(1).or(found.get(2))?.as_str())))
        .collect();
    let mut drops = false;
    // A word that is no flag is the value of the one before it.
    let is_refused = |flag: &mut String| {
        drops = if flag.starts_with('-') { refused.contains(&flags::name(flag)) } else { drops };
        drops
    };
    let dropped: Vec<String> = request.llc_flags.extract_if(..count, is_refused).collect();
    (!dropped.is_empty()).then(|| format!("Left out, since this llc refuses them: {}", shell_line(&dropped)))
}
