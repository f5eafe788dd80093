//! Tries the probe on a function whose steps are known.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};

use crate::graph::Opcode;
use crate::record::input::{self, Module, Opened};
use crate::record::{EngineChoice, InputSource, Request};
use crate::trace::{EndReason, StepId, StepKind, Trace};

/// It names no target, so that it compiles on an LLVM built for any one.
const TEXT: &str = include_str!("../../../assets/doctor.ll");

pub(super) fn module() -> Result<Module> {
    match input::open(&source())? {
        Opened::Module(module) => Ok(module),
        _ => bail!("the known function is no IR"),
    }
}

fn source() -> InputSource {
    InputSource::Text { name: "doctor.ll".into(), text: TEXT.into() }
}

pub fn request(llc: &Path, llc_flags: Vec<String>) -> Request {
    Request {
        input: source(),
        engine: EngineChoice::Llvm,
        llc: Some(llc.into()),
        llc_flags,
        verify: true,
        ..Request::default()
    }
}

/// Says what was seen, if that is what LLVM is known to do.
pub fn check(trace: &Trace) -> Result<String> {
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
