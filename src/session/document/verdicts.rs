//! The verdict on each changing step, and which steps are checked when.
//!
//! A growing trace is the window's alone, so the checker gets copies of a few blocks at a time. Once the trace has ended,
//! it is shared.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::background_check::BackgroundCheck;
use super::background_proof::BackgroundProof;
use super::{Document, file_of};
use crate::analysis::semantics::{Counterexample, RefinementChecker, Verdict, is_checked};
use crate::files;
use crate::session::Waker;
use crate::tools::solver::ChildSolver;
use crate::trace::{Phase, StepId, StepRange, Trace, file};

/// A copy ends with the block that brings it to so many steps.
const STEPS_PER_COPY: usize = 10_000;
/// A script waits for a whole trace, or else a whole block, only if it has at most so many changing steps.
const MAX_AWAITED_PER_TRACE: usize = 5000;
const MAX_AWAITED_PER_BLOCK: usize = 500;

#[derive(Default)]
pub struct Verdicts {
    by_step: BTreeMap<StepId, Verdict>,
    /// The steps that differ, in order.
    wrong: Vec<StepId>,
    /// The verdicts on whole phases, which the counts leave to their inner steps.
    sums: BTreeSet<StepId>,
    no_difference: usize,
    not_checked: usize,
    proofs: Vec<BackgroundProof>,
    stage: CheckStage,
    /// Goes through the trace from its start.
    sweep: Option<BackgroundCheck>,
    steps_done: usize,
    /// Of a growing trace: all steps before this one are checked.
    swept: StepId,
    /// Of a growing trace: at work on the user's block or step, and the steps that it was given last.
    nearby: Option<BackgroundCheck>,
    given_nearby: StepRange,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum CheckStage {
    #[default]
    Growing,
    Ended,
    /// The trace is too long for a script to wait for, so it is checked only where the script goes.
    OnDemand,
}

impl Verdicts {
    /// `None` for a step that changes nothing, or is not checked yet.
    pub fn at(&self, step: StepId) -> Option<&Verdict> {
        self.by_step.get(&step)
    }

    pub fn counterexample(&self, step: StepId) -> Option<&Counterexample> {
        self.at(step)?.counterexample().filter(|wrong| wrong.inner.is_none())
    }

    /// Whether the step has a verdict or will get one. One with nothing to check has none.
    pub fn is_shown(&self, trace: &Trace, step: StepId) -> bool {
        !trace.is_ir() && self.at(step).map_or_else(|| trace.step(step).is_rewrite(), Verdict::counts)
    }

    pub fn is_being_proved(&self, step: StepId) -> bool {
        self.proofs.iter().any(|proof| proof.step == step)
    }

    pub fn wrong(&self) -> &[StepId] {
        &self.wrong
    }

    pub fn wrong_in(&self, steps: StepRange) -> usize {
        steps.select(&self.wrong).len()
    }

    /// How many steps show no difference, differ, and are not checked.
    pub fn counts(&self) -> [usize; 3] {
        [self.no_difference, self.wrong.len(), self.not_checked]
    }

    /// The percentage of the steps so far that are dealt with, while more may come.
    pub fn progress(&self, trace: &Trace) -> Option<usize> {
        let is_early = self.stage == CheckStage::Growing && !trace.is_empty() && !trace.is_ir();
        (is_early || self.sweep.is_some()).then(|| (self.steps_done * 100 / trace.len()).min(99))
    }

    pub fn are_on_demand(&self) -> bool {
        self.stage == CheckStage::OnDemand
    }

    fn check_the_rest(&mut self, trace: Arc<Trace>, here: StepId, waker: &Waker) {
        (self.stage, self.steps_done, self.nearby) = (CheckStage::Ended, self.swept.number(), None);
        self.sweep = Some(BackgroundCheck::whole(trace, self.swept, here, waker));
    }

    /// Hands out the next blocks that are whole.
    fn continue_sweep(&mut self, trace: &Trace, here: StepId, waker: &Waker) {
        let growing = trace.place(trace.steps().last()).block.steps.start;
        if self.sweep.is_none() && self.swept < growing {
            let end = trace.place((self.swept + STEPS_PER_COPY).min(growing) - 1).block.steps.end;
            self.sweep = Some(BackgroundCheck::blocks(trace, self.swept.until(end), here, waker));
        }
    }

    fn check_nearby(&mut self, trace: &Trace, here: StepId, waker: &Waker) {
        let (place, here) = (trace.place(here), here.outer());
        let block = place.block.steps;
        if block.end < trace.steps().end {
            if self.swept < block.end && self.given_nearby != block {
                self.nearby = Some(BackgroundCheck::blocks(trace, block, here, waker));
                self.given_nearby = block;
            }
        } else if self.nearby.is_none() && !self.given_nearby.contains(here) && trace.step(here).changed() {
            // The verdict on a selection may hang on nested ones that are yet to come.
            self.nearby = (place.phase.phase < Phase::Select).then(|| BackgroundCheck::step(trace, here, waker));
            self.given_nearby = here.through(here);
        }
    }

    /// Collects what the checker has found.
    fn collect(&mut self) {
        let ended: Vec<BackgroundProof> = self.proofs.extract_if(.., |proof| proof.has_ended()).collect();
        for (step, verdict) in ended.into_iter().flat_map(BackgroundProof::verdicts) {
            if let Some(tested) = self.by_step.remove(&step) {
                self.count(step, &tested, false);
            }
            self.insert([(step, verdict)]);
        }
        if let Some((reports, is_over)) = self.nearby.as_ref().map(BackgroundCheck::reports) {
            self.insert(reports.into_iter().flat_map(|report| report.verdicts));
            self.nearby.take_if(|_| is_over);
        }
        if let Some((reports, is_over)) = self.sweep.as_ref().map(BackgroundCheck::reports) {
            self.steps_done += reports.iter().map(|report| report.steps_done).sum::<usize>();
            self.insert(reports.into_iter().flat_map(|report| report.verdicts));
            if let Some(finished) = self.sweep.take_if(|_| is_over) {
                self.swept = finished.steps.end;
            }
        }
    }

    fn finish(&mut self) {
        self.sweep.iter_mut().for_each(BackgroundCheck::wait);
        self.collect();
    }

    fn insert(&mut self, verdicts: impl IntoIterator<Item = (StepId, Verdict)>) {
        for (step, verdict) in verdicts {
            // A step that was checked ahead of its block comes again, with the same verdict.
            if !self.by_step.contains_key(&step) {
                self.count(step, &verdict, true);
                self.by_step.insert(step, verdict);
            }
            // A whole phase comes after its inner steps.
            self.sums.extend(step.inner().map(|_| step.outer()));
        }
    }

    fn count(&mut self, step: StepId, verdict: &Verdict, is_added: bool) {
        let tally = match verdict {
            _ if !verdict.counts() || self.sums.contains(&step) => return,
            Verdict::Differs(_) if is_added => {
                return self.wrong.insert(self.wrong.partition_point(|&at| at < step), step);
            }
            Verdict::Differs(_) => return self.wrong.retain(|&at| at != step),
            Verdict::NotChecked(_) => &mut self.not_checked,
            Verdict::NoDifference { .. } => &mut self.no_difference,
        };
        *tally = if is_added { *tally + 1 } else { *tally - 1 };
    }
}

impl Document {
    /// Collects new verdicts and hands out more work, for the baseline too.
    pub fn poll_verdicts(&mut self, is_scripted: bool, waker: &Waker) {
        self.baseline.iter_mut().for_each(|baseline| baseline.document.poll_verdicts(is_scripted, waker));
        self.verdicts.collect();
        let Some(step) = self.step().filter(|_| !self.trace().is_ir()) else {
            return;
        };
        self.verdicts.sweep.iter().chain(&self.verdicts.nearby).for_each(|check| check.look_at(step));
        if self.verdicts.stage != CheckStage::Growing {
            return;
        }
        let trace = self.trace.clone();
        if trace.end().is_none() {
            self.verdicts.check_nearby(&trace, step, waker);
            // A saved trace is soon read, and sooner with all cores.
            if file_of(&self.request)
                .is_none_or(|path| !files::has_extension(files::without_compression(path), file::EXTENSION))
            {
                self.verdicts.continue_sweep(&trace, step, waker);
            }
        } else if is_scripted
            && (trace.is_indexed()
                || trace.blocks().iter().map(|block| trace.changes_in(block.steps).len()).sum::<usize>()
                    > MAX_AWAITED_PER_TRACE)
        {
            // Which steps were checked early was a matter of timing.
            self.verdicts = Verdicts { stage: CheckStage::OnDemand, ..Verdicts::default() };
        } else {
            self.verdicts.check_the_rest(trace, step, waker);
        }
    }

    /// Checks the whole of a trace that a script has had checked only on demand.
    pub fn check_skipped_steps(&mut self, waker: &Waker) {
        if let Some(step) = self.step().filter(|_| self.verdicts.are_on_demand()) {
            self.verdicts.check_the_rest(self.trace.clone(), step, waker);
            self.verdicts.finish();
        }
    }

    /// Gives the current step to the solver, in the background.
    pub fn prove_step(&mut self, waker: &Waker) -> Result<()> {
        let step = self.step().filter(|&step| self.verdicts.is_shown(self.trace(), step));
        let step = step.context("This step has nothing to prove.")?;
        if !self.verdicts.is_being_proved(step) {
            let proof = BackgroundProof::start(self.trace(), step, ChildSolver::start(None)?, waker);
            self.verdicts.proofs.push(proof);
        }
        Ok(())
    }

    /// Returns whether there are new verdicts.
    pub fn wait_for_verdicts(&mut self) -> bool {
        if !self.verdicts.proofs.is_empty() {
            self.verdicts.proofs.iter_mut().for_each(BackgroundProof::wait);
            self.verdicts.collect();
            return true;
        }
        if self.verdicts.stage == CheckStage::Ended && self.verdicts.sweep.is_some() {
            self.verdicts.finish();
            return true;
        }
        let Some(step) = self.step().filter(|_| self.verdicts.are_on_demand()) else {
            return false;
        };
        let (trace, is_open) = (self.trace.clone(), |step: &StepId| self.verdicts.at(*step).is_none());
        let place = trace.place(step);
        let changes = trace.changes_in(place.block.steps);
        if changes.len() <= MAX_AWAITED_PER_BLOCK && changes.iter().any(is_open) {
            self.verdicts
                .insert(RefinementChecker::new(&trace, None).block(place.phase.block).map(|it| (it.step, it.verdict)));
        } else if is_checked(trace.step(step)) && is_open(&step) {
            self.verdicts.insert(
                RefinementChecker::new(&trace, None).with_inner(step).into_iter().map(|it| (it.step, it.verdict)),
            );
        } else {
            return false;
        }
        true
    }
}
