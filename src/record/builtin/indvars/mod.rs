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

use std::time::Instant;

use anyhow::{Result, anyhow, ensure};

use super::ir;
use super::step_writer::Stop;
use super::units::{chosen, readable, refusal};
use crate::record::input::Module;
use crate::record::{Cancel, Request, Sink};
use crate::trace::{self, Commit, End, EndReason, Engine, EngineKind, Event, GraphKind, Header};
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
pub fn record(
    module: &Module,
    request: &Request,
    reason: Option<String>,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (file, started) = (&module.name, Instant::now());
    ensure!(!request.verify, "--verify compares with real LLVM, and this is the built-in engine");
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

    let (native, flags) = (reader.native_widths(), &request.llc_flags);
    let ignored = (!flags.is_empty()).then(|| format!("These flags were ignored: {}", flags.join(" ")));
    let narrow =
        native.is_empty().then(|| "The data layout has no native integer widths, so nothing is widened.".into());
    let remarks: Vec<String> = ignored.into_iter().chain(narrow).collect();
    remarks.iter().map(String::as_str).chain(refusals).for_each(|remark| sink.status(remark));
    sink.event(Event::Header(Box::new(Header {
        engine: Engine { kind: EngineKind::Builtin, version: env!("CARGO_PKG_VERSION").into() },
        graph: GraphKind::Ir,
        pass: crate::trace::Pass::Indvars,
        input: module.for_trace(),
        flags: flags.clone(),
        function: request.function.clone(),
        limits: reason.into_iter().chain(remarks).chain(LIMITS.map(String::from)).collect(),
        what_if: request.what_if.clone(),
        ..Header::default()
    })))?;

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
        let recorder = Recorder::begin(sink, described, &function, cancel, request.budgets, started)?;
        match pass::run(function, &options, recorder) {
            Ok(function) => {
                result += &parsed.source[copied..definition.span.start];
                copied = definition.span.end;
                // A function starts a line, and its closing brace has one to itself.
                let before = if result.is_empty() || result.ends_with('\n') { "" } else { "\n" };
                let after = if parsed.source[copied..].starts_with('\n') { "" } else { "\n" };
                result += &format!("{before}{}{after}", function.print());
            }
            Err(error) => {
                let Stop(stop) = error.downcast()?;
                return sink.event(Event::End(End { message: format!("{}, in `{name}`.", stop.message), ..stop }));
            }
        }
        sink.idle()?;
    }
    sink.event(Event::Assembly(result + &parsed.source[copied..]))?;
    sink.event(Event::End(End::new(EndReason::Finished, "")))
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
