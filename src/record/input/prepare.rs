//! Makes what the user gave into what an engine takes: IR, and the flags for it.

use anyhow::Result;

use super::{Module, frontend, run_line};
use crate::record::{Context, Request, function_name};

/// Returns the request with all its llc flags.
pub fn prepare(module: &mut Module, context: &mut Context) -> Result<Request> {
    let mut request = context.request.clone();
    // Before a front end runs, so that nothing in its output can pass for a RUN line.
    let language = frontend::language_of(module, &request);
    let text: &[u8] = if language.is_some() || module.is_bitcode() { &[] } else { &module.bytes };
    let note = run_line::apply(text, &module.name, &mut request)?;
    module.notes.extend(note);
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
