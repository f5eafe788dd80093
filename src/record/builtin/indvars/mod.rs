//! The built-in IndVarSimplify. `docs/indvars.md` describes it.

mod dead;
mod eliminate;
mod function;
mod loops;
mod pass;
mod read;
mod recorder;
mod scev;
mod widen;
mod widen_user;

use anyhow::{Result, anyhow, ensure};

use super::units::{chosen, readable, refusal};
use super::{begin, ignored_flags};
use crate::ir;
use crate::record::Context;
use crate::record::input::Module;
use crate::record::watchdog::Watchdog;
use crate::trace::{self, Commit, End, EndReason, Event};
use function::Function;
use loops::Loops;
use read::Reader;
use recorder::Recorder;

const LIMITS: [&str; 2] = [
    "The built-in engine has its own scalar evolution and rewrites, so its steps are not LLVM's.",
    "It simplifies users and widens. It rewrites no exit tests or exit values and merges no phis. Real LLVM does.",
];

/// Each step that changes something looks at the whole function.
const INSTRUCTION_LIMIT: usize = 5000;

/// `reason` says why this engine runs, if the user did not ask for it.
pub fn record(module: &Module, reason: Option<String>, context: &mut Context) -> Result<()> {
    let (file, request) = (&module.name, context.request);
    let watchdog = Watchdog::with_timeout(context, request.budgets.timeout);
    // The result is pieced together from this text, so its line ends must be the printer's.
    let parsed = ir::parse(&module.text()?.replace("\r\n", "\n"))
        .map_err(|error| anyhow!("{file}:{}: {}", error.line, error.cause))?;
    let reader = Reader::new(&parsed);
    let units: Vec<_> = chosen(file, &parsed, request.function.as_deref())?
        .into_iter()
        .map(|it| (it, admit(file, &reader, it)))
        .collect();
    let refusals: Vec<&str> = units.iter().filter_map(|(_, unit)| Some(unit.as_ref().err()?.as_str())).collect();
    ensure!(refusals.len() < units.len(), "{}", refusals.join("\n"));

    let native = reader.native_widths();
    let narrow =
        native.is_empty().then(|| "The data layout has no native integer widths, so nothing is widened.".into());
    let remarks = ignored_flags(&request.llc_flags).into_iter().chain(narrow).collect();
    begin(module, reason, remarks, &refusals, LIMITS, context)?;
    let sink = &mut *context.sink;

    let options = pass::Options { native, defers_widening: request.what_if.has(Commit::DeferredWidening) };
    let (mut result, mut copied) = (String::new(), 0);
    for (definition, unit) in units {
        let described = trace::Function {
            name: definition.name.clone(),
            ir: format!("{}\n", &parsed.source[definition.span.clone()]),
            triple: parsed.triple.clone(),
            data_layout: parsed.data_layout.clone(),
            refusal: unit.as_ref().err().cloned(),
            ..trace::Function::default()
        };
        let Ok(function) = unit else {
            sink.event(Event::Function(Box::new(described)))?;
            continue;
        };
        let name = described.display_name();
        let recorder = Recorder::begin(sink, described, &function, &watchdog)?;
        match pass::run(function, &options, recorder) {
            Ok(function) => {
                result += &parsed.source[copied..definition.span.start];
                copied = definition.span.end;
                // A function starts a line, and its closing brace has one to itself.
                let before = if result.is_empty() || result.ends_with('\n') { "" } else { "\n" };
                let after = if parsed.source[copied..].starts_with('\n') { "" } else { "\n" };
                result += &format!("{before}{}{after}", function.print());
            }
            Err(stop) => return sink.event(stop.into_event(&name)?),
        }
        sink.idle()?;
    }
    sink.event(Event::Assembly(result + &parsed.source[copied..]))?;
    sink.event(Event::End(Box::new(End::new(EndReason::Finished, ""))))
}

/// The function, or why it is refused.
fn admit(file: &str, reader: &Reader, definition: &ir::Definition) -> Result<Function, String> {
    let function = reader.function(definition, readable(file, definition)?);
    let obstacle = if function.instructions().count() > INSTRUCTION_LIMIT {
        Some(format!("more than {INSTRUCTION_LIMIT} instructions"))
    } else if !function.predecessors(function.blocks[0]).is_empty() {
        Some("a branch to its entry block".into())
    } else {
        Loops::of(&function).all.iter().find_map(|it| loops::obstacle(&function, it))
    };
    match obstacle {
        None => Ok(function),
        Some(what) => Err(refusal(file, definition.line, &definition.name, &what)),
    }
}
