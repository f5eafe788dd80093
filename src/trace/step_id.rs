//! The numbers of steps.

use std::fmt;
use std::num::ParseIntError;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Steps count from 0 through the whole trace. Scripts and bug reports rely on these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StepId(pub usize);

/// From `start` up to, and not including, `end`. Stable Rust cannot iterate over a `Range<StepId>`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepRange {
    pub start: StepId,
    pub end: StepId,
}

impl StepId {
    pub const FIRST: StepId = StepId(0);
    /// Later than any step.
    pub const MAX: StepId = StepId(usize::MAX);

    /// The first step is its own previous one.
    pub fn previous(self) -> StepId {
        StepId(self.0.saturating_sub(1))
    }

    pub fn until(self, end: StepId) -> StepRange {
        StepRange { start: self, end }
    }

    pub fn through(self, last: StepId) -> StepRange {
        self.until(last + 1)
    }
}

impl StepRange {
    pub fn iter(self) -> impl DoubleEndedIterator<Item = StepId> + ExactSizeIterator + Clone {
        (self.start.0..self.end.0).map(StepId)
    }

    pub fn contains(self, step: StepId) -> bool {
        (self.start..self.end).contains(&step)
    }

    pub fn len(self) -> usize {
        self.iter().len()
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    /// Of a range that is not empty.
    pub fn last(self) -> StepId {
        self.end.previous()
    }

    /// The piece that holds `step`, when the range is cut into pieces of this length.
    pub fn chunk_around(self, step: StepId, length: usize) -> StepRange {
        let start = step - (step - self.start) % length;
        start.until(self.end.min(start + length))
    }
}

impl Add<usize> for StepId {
    type Output = StepId;

    fn add(self, steps: usize) -> StepId {
        StepId(self.0 + steps)
    }
}

impl Sub<usize> for StepId {
    type Output = StepId;

    fn sub(self, steps: usize) -> StepId {
        StepId(self.0 - steps)
    }
}

impl Sub for StepId {
    type Output = usize;

    fn sub(self, earlier: StepId) -> usize {
        self.0 - earlier.0
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl FromStr for StepId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<StepId, ParseIntError> {
        text.parse().map(StepId)
    }
}
