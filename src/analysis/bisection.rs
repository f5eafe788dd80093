//! What a bisection found in a trace.

use std::ops::Range;

use serde::Serialize;

use crate::trace::{StepId, Trace};

pub struct Bisection {
    pub trace: Trace,
    /// The counters among which the first bad one is. More than one only if candidates were skipped.
    pub suspects: Range<u64>,
    /// The plain llc command that stops just before the suspects. `None` if no candidate was good.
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
        (self.suspects.end - self.suspects.start == 1 && self.good_command.is_some()).then_some(self.suspects.start)
    }

    /// The step of the one suspect, or those of a range that change the graph.
    pub fn steps(&self) -> Vec<StepId> {
        let is_suspect =
            |&step: &StepId| counters_of(&self.trace, step).any(|counter| self.suspects.contains(&counter));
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
