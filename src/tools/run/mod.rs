//! Compiles a module with the user's llc, runs its functions, and compares what they do with what their IR means.
//!
//! This is the only place where input is executed. An input reaches the machine only after the interpreter has taken
//! the function through it, and found no assembly, no call out of the module and no undefined behaviour.

mod architecture;
mod comparison;
mod difference;
mod driver;
mod harness;
mod process;
mod program;
mod reproducer;
mod routines;
mod search;
mod slots;
mod subject;
mod target;

use anyhow::Result;

use super::counter::CombineCounter;
use super::rerun::Rerun;
use crate::analysis::run::{Difference, Obstacle, RunOutcome};
use crate::analysis::semantics::{CheckedStep, RefinementChecker};
use crate::analysis::suspects::{self, Suspect};
use crate::record::Context;
use crate::record::toolchain::FoundLlc;
use crate::trace::Trace;
pub use architecture::{ARCHITECTURES, Architecture};
pub use comparison::{Options, Progress};
pub use reproducer::Reproducer;

/// So many suspects are skipped in turn, to see whether the difference goes.
const MAX_SKIPS: usize = 12;

pub struct Run {
    pub outcome: RunOutcome,
    /// These two are for the first difference.
    pub suspects: Vec<Suspect>,
    pub reproducer: Option<Reproducer>,
}

/// `trace` is that of `rerun`. Without its verdicts, the blocks on the way to a difference are tested.
pub fn run(
    rerun: &Rerun,
    trace: &Trace,
    checked: Option<&[CheckedStep]>,
    options: &Options,
    progress: Progress,
    context: &mut Context,
) -> Result<Run> {
    let (mut outcome, reproducer) =
        comparison::compare(rerun, trace, checked.unwrap_or_default(), options, progress, context)?;
    let mut suspects = Vec::new();
    if let Some((difference, reproducer)) = outcome.differences.first_mut().zip(reproducer.as_ref()) {
        let checker = RefinementChecker::new(trace, None);
        let blocks =
            (0..trace.blocks().len()).filter(|&block| checked.is_none() && difference.clues().has_run(trace, block));
        let tested: Vec<CheckedStep> = blocks.flat_map(|block| checker.block(block)).collect();
        if options.locates {
            locate(reproducer, difference, rerun, trace, checked.unwrap_or(&tested), context)?;
        }
        suspects = suspects::rank(trace, checked.unwrap_or(&tested), difference.clues());
    }
    Ok(Run { outcome, suspects, reproducer })
}

/// Finds where in llc a difference comes in, and which of the likeliest suspects it needs.
fn locate(
    reproducer: &Reproducer,
    difference: &mut Difference,
    rerun: &Rerun,
    trace: &Trace,
    checked: &[CheckedStep],
    context: &mut Context,
) -> Result<()> {
    difference.origin = reproducer.origin(difference, context);
    let ranked = suspects::rank(trace, checked, difference.clues());
    let combines: Vec<_> = ranked
        .iter()
        .filter(|it| !it.evidence.is_finding())
        .filter_map(|it| Some((it.step, trace.step(it.step).counter?)))
        .take(MAX_SKIPS)
        .collect();
    let can_skip = reproducer.has_same_counters() && !rerun.request.sets_combine_counter();
    if combines.is_empty() || !can_skip {
        return Ok(());
    }
    let counter = CombineCounter::new(rerun, context)?;
    for (step, skipped) in combines {
        match reproducer.symptom(|llc| counter.skip(llc, skipped), context) {
            Ok(None) => difference.needed.push(step),
            Ok(Some(_)) => difference.not_needed.push(step),
            Err(_) => {}
        }
    }
    Ok(())
}

/// Debian's package of a program that is needed to run code for an architecture, and is not installed.
pub fn missing_package(architecture: &Architecture, llc: &FoundLlc) -> Option<&'static str> {
    let emulator = target::emulator(architecture).err().filter(|_| !architecture.is_host());
    if let Obstacle::Missing { package, .. } = target::linker(architecture, llc).err().or(emulator)? {
        Some(package)
    } else {
        None
    }
}
