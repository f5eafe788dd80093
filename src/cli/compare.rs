//! `dagscope compare`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::input::{Options, load, source_at};
use super::{Outcome, inert, print, tell};
use crate::analysis::compare::compare;
use crate::record::{EngineChoice, InputSource, Request};
use crate::report;
use crate::trace::{EngineKind, Trace, WhatIf};

#[derive(clap::Args)]
pub struct Arguments {
    /// One JSON object
    #[arg(long)]
    json: bool,
    /// Keep directives, comments and unused labels in the diff of the assembly
    #[arg(long)]
    directives: bool,
    /// The second run's llc
    #[arg(long, value_name = "PATH")]
    other_llc: Option<PathBuf>,
    /// The second run's engine
    #[arg(long, value_enum, value_name = "ENGINE")]
    other_engine: Option<EngineChoice>,
    /// More llc flags for the second run
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    other_flags: Option<String>,
    /// The first run: LLVM IR, a .dag file, a trace, or - for standard input
    #[arg(value_name = "INPUT")]
    path: PathBuf,
    /// The second run's input or trace [default: INPUT again]. What-if options hold for the second run only
    #[arg(value_name = "OTHER")]
    other: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { json, directives, other_llc, other_engine, other_flags, path, other, options } = arguments;
    let mut second = options.request(path);
    let mut first = Request { what_if: WhatIf::default(), ..second.clone() };
    if !second.what_if.without.is_empty() && first.engine == EngineChoice::Auto && other_engine.is_none() {
        first.engine = EngineChoice::Builtin;
    }
    ensure!(
        other.is_some()
            || other_llc.is_some()
            || other_engine.is_some()
            || other_flags.is_some()
            || !second.what_if.is_empty(),
        "there is nothing to compare with: give a second input, --override, --skip, --without or an --other option"
    );
    let more_flags = shlex::split(&other_flags.unwrap_or_default()).context("--other-flags has an unclosed quote")?;
    let is_piped = first.input == InputSource::StandardInput;
    ensure!(!is_piped || other.as_ref().is_none_or(|path| path != "-"), "only one input can be standard input");

    let baseline = load(&first)?;
    match (other, baseline.header()) {
        (Some(path), _) => second.input = source_at(path),
        (None, Some(header)) if !first.input.can_be_recorded_again() => {
            second.take_input_from(header)?.inspect(|remark| tell(remark));
            second.what_if = header.what_if.and(second.what_if);
            if header.engine.kind == EngineKind::Builtin && second.engine == EngineChoice::Auto {
                second.engine = EngineChoice::Builtin;
            }
        }
        (None, _) => {}
    }
    second.pass = baseline.pass();
    // The built-in engine in the place of a named llc would compare something that nobody asked about.
    let named_llvm = (other_llc.is_some() && second.what_if.without.is_empty()).then_some(EngineChoice::Llvm);
    second.engine = other_engine.or(named_llvm).unwrap_or(second.engine);
    second.llc = other_llc.or(second.llc);
    second.add_llc_flags(more_flags);
    let traces = [&baseline, &load(&second)?];

    ensure!(traces[0].pass() == traces[1].pass(), "one run is of instruction selection, and the other of IndVars");
    let comparison = compare(traces);
    let text = match json {
        true => report::compare::json(traces, &comparison).to_string(),
        false => inert(&report::compare::report(traces, &comparison, directives)),
    };
    traces.into_iter().try_for_each(Trace::require_intact)?;
    print(&(text + "\n"))?;
    Ok(if comparison.differs() { Outcome::Finding } else { Outcome::Done })
}
