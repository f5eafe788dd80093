//! Checking steps on other threads: on a trace that has ended, or on a copy of a part of a growing one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::analysis::semantics::{CheckedStep, RefinementChecker, Verdict};
use crate::session::Waker;
use crate::trace::{End, EndReason, Event, StepId, StepRange, Trace};

/// So many blocks per core are checked between two looks at where the user is.
const BLOCKS_PER_CORE: usize = 32;
/// Progress alone wakes the window no more often.
const WAKE_INTERVAL: Duration = Duration::from_millis(200);

/// Dropping it ends the work.
pub struct BackgroundCheck {
    /// The steps of the trace, or of the copy.
    pub steps: StepRange,
    here: Arc<AtomicUsize>,
    reports: Receiver<CheckedSteps>,
    thread: Option<JoinHandle<()>>,
}

pub struct CheckedSteps {
    pub verdicts: Vec<(StepId, Verdict)>,
    pub steps_done: usize,
}

impl BackgroundCheck {
    /// The user's step, then its block, then the others from the step `from` on.
    pub fn whole(trace: Arc<Trace>, from: StepId, here: StepId, waker: &Waker) -> BackgroundCheck {
        BackgroundCheck::start(trace.steps(), here, waker, move |worker| worker.check_all(&trace, from))
    }

    /// The same for some blocks, which another block follows.
    pub fn blocks(trace: &Trace, steps: StepRange, here: StepId, waker: &Waker) -> BackgroundCheck {
        let mut events = trace.excerpt(steps);
        events.push(Event::End(Box::new(End::new(EndReason::Finished, ""))));
        BackgroundCheck::start(steps, here, waker, move |worker| worker.check_all(&replayed(events)?, StepId::FIRST))
    }

    pub fn step(trace: &Trace, step: StepId, waker: &Waker) -> BackgroundCheck {
        let first = trace.place(step).block.steps.start;
        let events = trace.excerpt(first.through(step));
        BackgroundCheck::start(first.through(step), step, waker, move |worker| {
            worker.report_step(&RefinementChecker::new(&replayed(events)?, None), StepId::new(step - first))
        })
    }

    fn start(
        steps: StepRange,
        step: StepId,
        waker: &Waker,
        work: impl FnOnce(&Worker) -> Option<()> + Send + 'static,
    ) -> BackgroundCheck {
        let (here, (sender, reports), waker) = (Arc::new(AtomicUsize::new(step.number())), channel(), waker.clone());
        let seen = AtomicUsize::new(usize::MAX);
        let worker = Worker { first: steps.start, here: here.clone(), seen, reports: sender, waker: waker.clone() };
        let thread = thread::spawn(move || {
            work(&worker);
            drop(worker);
            waker();
        });
        BackgroundCheck { steps, here, reports, thread: Some(thread) }
    }

    pub fn look_at(&self, step: StepId) {
        self.here.store(step.number(), Ordering::Relaxed);
    }

    /// What is new, and whether that is all.
    pub fn reports(&self) -> (Vec<CheckedSteps>, bool) {
        let mut arrived = Vec::new();
        loop {
            match self.reports.try_recv() {
                Ok(report) => arrived.push(report),
                Err(end) => return (arrived, end == TryRecvError::Disconnected),
            }
        }
    }

    pub fn wait(&mut self) {
        // A panic has printed itself, and leaves its steps without a verdict.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

pub fn replayed(events: Vec<Event>) -> Option<Trace> {
    let mut trace = Trace::default();
    events.into_iter().try_for_each(|event| trace.push(event)).ok()?;
    Some(trace)
}

/// Its methods return `None` when the window no longer listens.
struct Worker {
    /// The window's number for the first step of the trace that is checked.
    first: StepId,
    here: Arc<AtomicUsize>,
    /// The last step that was checked ahead of its block.
    seen: AtomicUsize,
    reports: Sender<CheckedSteps>,
    waker: Waker,
}

impl Worker {
    fn check_all(&self, trace: &Trace, from: StepId) -> Option<()> {
        let (checker, mut woken) = (&RefinementChecker::new(trace, None), Instant::now());
        let done = trace.blocks().partition_point(|block| block.steps.end <= from);
        let mut waiting: BTreeSet<usize> = (done..trace.blocks().len()).collect();
        while !waiting.is_empty() {
            let own_block = self.here(trace).map(|step| trace.place(step).phase.block);
            let own_block = own_block.filter(|block| waiting.contains(block));
            if own_block.is_some() {
                self.check_current_step(trace, checker)?;
            }
            let others = || waiting.iter().copied().take(BLOCKS_PER_CORE * rayon::current_num_threads()).collect();
            let blocks: Vec<usize> = own_block.map_or_else(others, |block| vec![block]);
            blocks.iter().for_each(|block| _ = waiting.remove(block));
            let unloaded = trace.unloaded();
            let checker = checker.on(&unloaded);
            blocks.par_iter().try_for_each(|&block| self.report_block(&unloaded, &checker, block))?;
            if own_block.is_some() || woken.elapsed() > WAKE_INTERVAL {
                woken = Instant::now();
                (self.waker)();
            }
        }
        Some(())
    }

    fn renumbered(&self, step: StepId) -> StepId {
        let outer = self.first + step.number();
        step.inner().map_or(outer, |inner| outer.with_inner(inner))
    }

    fn here(&self, trace: &Trace) -> Option<StepId> {
        self.here
            .load(Ordering::Relaxed)
            .checked_sub(self.first.number())
            .filter(|&step| step < trace.len())
            .map(StepId::new)
    }

    fn check_current_step(&self, trace: &Trace, checker: &RefinementChecker<'_>) -> Option<()> {
        let is_new = |&step: &StepId| self.seen.swap(step.number(), Ordering::Relaxed) != step.number();
        self.here(trace).filter(is_new).map_or(Some(()), |step| self.report_step(checker, step))
    }

    fn report_step(&self, checker: &RefinementChecker<'_>, step: StepId) -> Option<()> {
        self.send(checker.with_inner(step).into_iter().map(|it| (self.renumbered(it.step), it.verdict)).collect(), 0)?;
        (self.waker)();
        Some(())
    }

    /// A huge block is reported in parts, so that its marks appear as they are found and closing it ends the work.
    fn report_block(&self, trace: &Trace, checker: &RefinementChecker<'_>, block: usize) -> Option<()> {
        let (mut rest, mut verdicts, mut since) = (trace.blocks()[block].steps, Vec::new(), Instant::now());
        for CheckedStep { step, verdict, .. } in checker.block(block) {
            verdicts.push((self.renumbered(step), verdict));
            if since.elapsed() > WAKE_INTERVAL {
                self.send(std::mem::take(&mut verdicts), step.outer() - rest.start)?;
                (self.waker)();
                self.check_current_step(trace, checker)?;
                (rest.start, since) = (step.outer(), Instant::now());
            }
        }
        self.send(verdicts, rest.len())
    }

    fn send(&self, verdicts: Vec<(StepId, Verdict)>, steps_done: usize) -> Option<()> {
        self.reports.send(CheckedSteps { verdicts, steps_done }).ok()
    }
}
