//! `dagscope doctor`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::input::{load, was_interrupted};
use super::{Outcome, inert, print};
use crate::graph::Opcode;
use crate::record::llvm::probe_cache::cache_folder;
use crate::record::toolchain::{Toolchain, installed};
use crate::record::{EngineChoice, InputSource, Request};
use crate::trace::{EndReason, StepId, StepKind};

/// It names no target, so that it compiles on an LLVM built for any one.
const KNOWN_FUNCTION: &str = include_str!("../../assets/doctor.ll");

#[derive(clap::Args)]
pub struct Arguments {
    /// The llc to test [default: the one that recording would use]
    #[arg(long, value_name = "PATH", env = "DAGSCOPE_LLC")]
    llc: Option<PathBuf>,
    /// Passed to llc: -mtriple for an LLVM that has no default target
    #[arg(last = true, value_name = "LLC FLAGS")]
    llc_flags: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let say = |line: String| print(&(line + "\n"));
    let found = installed();
    say(format!("LLVMs found:{}", if found.is_empty() { " none" } else { "" }))?;
    for llc in found {
        match Toolchain::inspect(&llc) {
            Ok(toolchain) => say(format!("  usable: {}", summary(&toolchain)))?,
            Err(problem) => say(format!("  not usable: {problem}"))?,
        }
    }
    let toolchain = match Toolchain::find(arguments.llc.as_deref()) {
        Ok(toolchain) => toolchain,
        Err(problem) => {
            say(format!(
                "Real LLVM cannot be recorded: {problem}.\nTo install what is missing:\n  {}",
                problem.remedy()
            ))?;
            problem.alternative().map(&say).transpose()?;
            return Ok(Outcome::Unusable);
        }
    };
    say(format!("Using: {}", summary(&toolchain)))?;
    say(format!("Compiler: {}\nCache: {}", toolchain.compiler.display(), cache_folder()?.display()))?;
    match test_probe(toolchain.llc, arguments.llc_flags) {
        Ok(result) => say(format!("Probe: ok, {result}"))?,
        Err(error) if was_interrupted() => return Err(error),
        Err(error) => {
            say(format!("Probe: failed: {}", inert(&format!("{error:#}"))))?;
            return Ok(Outcome::Unusable);
        }
    }
    Ok(Outcome::Done)
}

fn summary(toolchain: &Toolchain) -> String {
    let assertions = if toolchain.has_assertions { "with" } else { "without" };
    format!("{} is LLVM {}, {assertions} assertions", toolchain.llc.display(), toolchain.version)
}

fn test_probe(llc: PathBuf, llc_flags: Vec<String>) -> Result<String> {
    let input = InputSource::Text { name: "doctor.ll".into(), text: KNOWN_FUNCTION.into() };
    let trace = load(&Request {
        input,
        engine: EngineChoice::Llvm,
        llc: Some(llc),
        llc_flags,
        verify: true,
        ..Request::default()
    })?;
    let end = trace.end().context("the recording has no end")?;
    ensure!(end.reason == EndReason::Finished, "{}\n{}", end.message, end.output);
    let of_kind = |kind| trace.steps().iter().filter(|&step| trace.step(step).kind == kind).collect::<Vec<_>>();
    let (pops, selections) = (of_kind(StepKind::Combine), of_kind(StepKind::Select));
    let folds_multiply = |&step: &StepId| {
        trace.subject(step).is_some_and(|node| node.op() == Opcode::Mul)
            && trace.step(step).effects().added.iter().any(|node| node.op() == Opcode::Shl)
    };
    ensure!(pops.iter().any(folds_multiply), "the combiner was not seen to turn a multiplication by 8 into a shift");
    ensure!(!selections.is_empty(), "no selection was seen");
    Ok(format!("{} pops and {} selections of a known function, each verified", pops.len(), selections.len()))
}
