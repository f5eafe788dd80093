//! Divides the times that the probe measures among the steps.

use crate::trace::{Event, StepId, StepKind, Times};

#[derive(Default)]
pub struct StepTimings {
    /// `None` until the probe reports a time.
    pub times: Option<Times>,
    block_start: usize,
    steps: usize,
    /// The time of the span that has just ended, until its step comes.
    waiting: u64,
    /// The times of its inner steps so far; then how many they were, and `waiting`, when the open one began.
    inner: Vec<u64>,
    inner_start: (usize, u64),
}

impl StepTimings {
    pub fn add(&mut self, nanoseconds: u64, is_shared: bool) {
        self.times.get_or_insert_default();
        if is_shared { self.charge_block(nanoseconds) } else { self.waiting += nanoseconds }
    }

    pub fn begin_inner_step(&mut self, steps: usize) {
        self.inner_start = (steps, self.waiting);
    }

    /// If `steps` has not grown, the node was legal.
    pub fn end_inner_step(&mut self, steps: usize) {
        if self.times.is_some() && steps > self.inner_start.0 {
            self.inner.resize(steps - 1, 0);
            self.inner.push(self.waiting - self.inner_start.1);
        }
    }

    pub fn follow(&mut self, event: &Event) {
        match event {
            Event::Block(_) => self.block_start = self.steps,
            Event::Step(step) => {
                self.steps += 1;
                if let Some(times) = self.times.as_mut().filter(|_| !step.effects().unfinished) {
                    let is_measured = !matches!(step.kind, StepKind::Dead | StepKind::Unattributed);
                    if !step.inner().is_empty() {
                        self.inner.resize(step.inner().len(), 0);
                        times.inner.push((StepId::new(self.steps - 1), std::mem::take(&mut self.inner)));
                    }
                    times.steps.push(if is_measured { std::mem::take(&mut self.waiting) } else { 0 });
                }
            }
            _ => {}
        }
    }

    /// All steps of the span have come, if it had any.
    pub fn end_span(&mut self) {
        let left = std::mem::take(&mut self.waiting);
        self.charge_block(left);
    }

    fn charge_block(&mut self, nanoseconds: u64) {
        let Some(times) = &mut self.times else { return };
        match times.between.last_mut() {
            Some((start, sum)) if start.number() == self.block_start => *sum += nanoseconds,
            _ => times.between.push((StepId::new(self.block_start), nanoseconds)),
        }
    }
}
