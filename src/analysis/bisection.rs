//! What a bisection found in a trace.

use std::ops::Range;

use serde::Serialize;

use super::run::Difference;
use super::semantics;
use super::suspects::Suspect;
use crate::trace::{StepId, Trace};

pub struct Bisection {
    pub trace: Trace,
    /// The counters among which the first bad one is. More than one only if candidates were skipped, and none if
    /// the test fails with no combine.
    pub counters: Range<u64>,
    /// The check of the meaning of the one step that was found. `None` if it changes nothing.
    pub verdict: Option<semantics::Verdict>,
    /// In that step's function, the likeliest first.
    pub suspects: Vec<Suspect>,
    /// What `--run` found, if that was the test.
    pub difference: Option<Difference>,
    /// The plain llc command that stops just before those counters. `None` if no candidate was good.
    pub good_command: Option<String>,
    /// The one that stops just after them.
    pub bad_command: String,
    pub trials: Vec<Trial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Good,
    Bad,
    Skipped,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// The counters below this one ran.
    pub allowed: u64,
    pub verdict: Verdict,
    pub reason: String,
    /// The end of what the test printed.
    #[serde(skip)]
    pub output: String,
}

/// A pop's own counter, and those of the `combine` calls that its fold made.
pub fn counters_of(trace: &Trace, step: StepId) -> impl Iterator<Item = u64> {
    let step = trace.step(step);
    step.counter.into_iter().chain(step.effects().isel().nested_counters.iter().copied())
}

impl Bisection {
    /// The first bad one, if a good and a bad candidate differ by nothing else.
    pub fn counter(&self) -> Option<u64> {
        (self.counters.end - self.counters.start == 1 && self.good_command.is_some()).then_some(self.counters.start)
    }

    pub fn step(&self) -> Option<StepId> {
        self.counter().and(self.steps().first().copied())
    }

    /// The step of the one counter, or those of a range that change the graph.
    pub fn steps(&self) -> Vec<StepId> {
        let is_suspect =
            |&step: &StepId| counters_of(&self.trace, step).any(|counter| self.counters.contains(&counter));
        let steps = self.trace.steps().iter().filter(is_suspect);
        steps.filter(|&step| self.counter().is_some() || self.trace.step(step).changed()).collect()
    }
}

impl Trial {
    pub fn account(&self) -> String {
        match self.output.trim_end() {
            "" => self.reason.clone(),
            output => format!("{}, and printed:\n{output}", self.reason),
        }
    }
}
