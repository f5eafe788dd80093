//! The options with which `check` and `reduce` examine an input, and the verdict that comes of them.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;

use super::input::{interruptibly, load};
use super::semantics::Semantics;
use super::{progress, tell};
use crate::analysis::semantics::CheckedStep;
use crate::record::{Context, Request};
use crate::report::diagnosis::Diagnosis;
use crate::report::findings::Findings;
use crate::text::printable;
use crate::tools::rerun::{ProgressOnly, Rerun};
use crate::tools::run::{self, Run};
use crate::trace::{End, EndReason, Trace};

#[derive(clap::Args)]
pub struct Checks {
    #[command(flatten)]
    pub semantics: Semantics,
    #[command(flatten)]
    pub run: RunOptions,
    /// Count a warning about a step as a miscompile
    #[arg(long)]
    pub strict: bool,
}

#[derive(clap::Args)]
pub struct RunOptions {
    /// Run the compiled functions on generated inputs, and compare with what their IR means
    #[arg(long)]
    pub run: bool,
    /// How many inputs each function gets, at most [default: 10000, and fewer in a large module]
    #[arg(long, value_name = "N", requires = "run", value_parser = clap::value_parser!(u64).range(1..))]
    pub inputs: Option<u64>,
    /// The llc whose code at -O0 gives the results of intrinsics of unknown meaning [default: the same llc]
    #[arg(long, value_name = "PATH", requires = "run")]
    pub reference_llc: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Ok,
    Loop,
    CannotSelect,
    Crash,
    Hang,
    Limit,
    Miscompile,
    Malformed,
    NotCompared,
}

pub struct Examination {
    pub trace: Trace,
    checked: Option<Vec<CheckedStep>>,
    is_strict: bool,
    /// Only if llc made code.
    pub run: Option<Run>,
}

impl RunOptions {
    pub fn options(&self) -> run::Options {
        run::Options { inputs: self.inputs, locates: true, reference: self.reference_llc.clone() }
    }
}

impl Checks {
    pub fn examine(&self, request: &Request, locates: bool) -> Result<Examination> {
        ensure!(self.semantics.is_asked_for() || !self.strict, "--strict needs --semantics or --prove");
        let (solver, is_strict) = (self.semantics.solver()?, self.strict);
        if !self.run.run {
            let trace = load(request)?;
            return Ok(Examination {
                checked: self.semantics.check(&trace, solver.as_ref()),
                trace,
                is_strict,
                run: None,
            });
        }
        interruptibly(|cancel| {
            let context = &mut Context { request, cancel, sink: &mut ProgressOnly(&mut tell) };
            let rerun = Rerun::open(context).context("cannot use --run")?;
            let trace = rerun.record_any_selector(context)?;
            let (checked, bar) = (
                self.semantics.check(&trace, solver.as_ref()),
                progress::bar("running function {pos} of {len} {wide_msg} {eta}", 0),
            );
            let progress = |done: usize, all: usize, name: &str| {
                bar.set_length(all as u64);
                bar.set_position(done as u64 + 1);
                bar.set_message(printable(name).into_owned());
            };
            let (options, has_code) = (
                run::Options { locates, ..self.run.options() },
                trace.end().is_some_and(|end| end.reason == EndReason::Finished),
            );
            let run = has_code
                .then(|| run::run(&rerun, &trace, checked.as_deref(), &options, &progress, context))
                .transpose()?;
            Ok(Examination { trace, checked, is_strict, run })
        })
    }
}

impl Examination {
    pub fn end(&self) -> Result<&End> {
        self.trace.end().context("the recording has no end")
    }

    pub fn findings(&self) -> Option<Findings<'_>> {
        self.checked.as_deref().map(|all| Findings::of(&self.trace, all, self.is_strict))
    }

    /// How the compilation ended, whether or not its code is right.
    pub fn ending(&self, diagnosis: &Diagnosis) -> Result<Verdict> {
        let end = self.end()?;
        // A paste of a log has no end, and its steps can still be judged.
        let findings = self.findings().filter(|_| !self.trace.capabilities().observed_steps);
        Ok(match (end.reason, findings) {
            (EndReason::CutOff, Some(findings)) if findings.coverage.all().judged > 0 => Verdict::Ok,
            (EndReason::CutOff, Some(_)) => bail!(
                "there is no verdict on an incomplete trace, and none of its steps can be judged. {}",
                end.message
            ),
            (EndReason::Cancelled | EndReason::CutOff, _) => {
                bail!("there is no verdict on an incomplete trace. {}", end.message)
            }
            (EndReason::Finished, _) if diagnosis.malformed.is_some() => Verdict::Malformed,
            (EndReason::Finished, _) => Verdict::Ok,
            (EndReason::Loop, _) => Verdict::Loop,
            (EndReason::CannotSelect, _) => Verdict::CannotSelect,
            (EndReason::Crash, _) => Verdict::Crash,
            (EndReason::Hang, _) => Verdict::Hang,
            (EndReason::Limit, _) => Verdict::Limit,
        })
    }
}
