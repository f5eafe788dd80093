//! Proving one step on another thread, in a copy of its block.

use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use super::background_check::replayed;
use crate::analysis::semantics::{Prover, RefinementChecker, Verdict};
use crate::session::Waker;
use crate::tools::solver::ChildSolver;
use crate::trace::{StepId, Trace};

type Verdicts = Vec<(StepId, Verdict)>;

pub struct BackgroundProof {
    pub step: StepId,
    thread: Option<JoinHandle<Option<Verdicts>>>,
    verdicts: Verdicts,
    /// The thread drops its end before it wakes the window.
    running: Weak<()>,
}

impl BackgroundProof {
    pub fn start(trace: &Trace, step: StepId, solver: ChildSolver, waker: &Waker) -> BackgroundProof {
        let block = trace.place(step).block.steps;
        let (events, waker, token) = (trace.excerpt(block), waker.clone(), Arc::new(()));
        let running = Arc::downgrade(&token);
        let moved = move |to: StepId, step: StepId| step.inner().map_or(to, |inner| to.with_inner(inner));
        let thread = thread::spawn(move || {
            let verdicts = replayed(events).map(|copy| {
                let (prover, there) = (Prover::new(&solver), moved(StepId::new(step.outer() - block.start), step));
                let checked = RefinementChecker::new(&copy, Some(&prover)).with_inner(there);
                checked.into_iter().map(|it| (moved(step.outer(), it.step), it.verdict)).collect()
            });
            drop(token);
            waker();
            verdicts
        });
        BackgroundProof { step, thread: Some(thread), verdicts: Vec::new(), running }
    }

    pub fn has_ended(&self) -> bool {
        self.running.strong_count() == 0
    }

    pub fn wait(&mut self) {
        // A panic has printed itself, and leaves the step with the verdict that it had.
        self.verdicts.extend(self.thread.take().and_then(|thread| thread.join().ok()?).into_iter().flatten());
    }

    pub fn verdicts(mut self) -> Verdicts {
        self.wait();
        self.verdicts
    }
}
