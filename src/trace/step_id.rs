//! The numbers of steps.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const WHOLE: u32 = u32::MAX;

/// Steps count from 0 through the whole trace. Scripts and bug reports rely on these numbers.
///
/// The inner steps of step N are N.1, N.2 and so on. They sort by when they end, so before N itself. Arithmetic stays
/// on one level: among whole steps, or among the inner steps of one. JSON holds N alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "usize", into = "usize")]
pub struct StepId {
    number: usize,
    inner: u32,
}

/// From `start` up to, and not including, `end`, on one level. Stable Rust cannot iterate over a `Range<StepId>`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepRange {
    pub start: StepId,
    pub end: StepId,
}

impl StepId {
    pub const FIRST: StepId = StepId::new(0);
    /// Later than any step.
    pub const MAX: StepId = StepId::new(usize::MAX);

    pub const fn new(number: usize) -> StepId {
        StepId { number, inner: WHOLE }
    }

    /// The N of N.k.
    pub fn number(self) -> usize {
        self.number
    }

    /// The k of N.k.
    pub fn inner(self) -> Option<usize> {
        (self.inner != WHOLE).then_some(self.inner as usize)
    }

    pub fn with_inner(self, inner: usize) -> StepId {
        StepId { inner: u32::try_from(inner).unwrap_or(WHOLE).min(WHOLE - 1), ..self }
    }

    /// The whole step that this is, or lies in.
    pub fn outer(self) -> StepId {
        StepId::new(self.number)
    }

    /// What counts on its level: k, or else N.
    pub fn position(self) -> usize {
        self.inner().unwrap_or(self.number)
    }

    fn at(self, position: usize) -> StepId {
        if self.inner == WHOLE { StepId::new(position) } else { self.with_inner(position) }
    }

    /// The step after which this one starts. The first step is its own previous one.
    pub fn previous(self) -> StepId {
        match self.inner() {
            Some(2..) => self - 1,
            _ => StepId::new(self.number.saturating_sub(1)),
        }
    }

    /// Whether both can be in one range.
    pub fn is_level_with(self, other: StepId) -> bool {
        self.at(0) == other.at(0)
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
        let end = if self.start.inner == WHOLE { self.end.outer() } else { self.end };
        (self.start.position()..end.position()).map(move |position| self.start.at(position))
    }

    /// A range of whole steps holds their inner steps too.
    pub fn contains(self, step: StepId) -> bool {
        (self.start..self.end).contains(&if self.start.inner == WHOLE { step.outer() } else { step })
    }

    /// Those of the sorted `steps` that it contains.
    pub fn select(self, steps: &[StepId]) -> &[StepId] {
        let rest = &steps[steps.partition_point(|&step| step < self.start && !self.contains(step))..];
        &rest[..rest.partition_point(|&step| self.contains(step))]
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

impl Default for StepId {
    fn default() -> StepId {
        StepId::FIRST
    }
}

impl From<usize> for StepId {
    fn from(number: usize) -> StepId {
        StepId::new(number)
    }
}

impl From<StepId> for usize {
    fn from(step: StepId) -> usize {
        step.number
    }
}

impl Add<usize> for StepId {
    type Output = StepId;

    fn add(self, steps: usize) -> StepId {
        self.at(self.position() + steps)
    }
}

impl Sub<usize> for StepId {
    type Output = StepId;

    fn sub(self, steps: usize) -> StepId {
        self.at(self.position() - steps)
    }
}

impl Sub for StepId {
    type Output = usize;

    fn sub(self, earlier: StepId) -> usize {
        if self.is_level_with(earlier) { self.position() - earlier.position() } else { self.number - earlier.number }
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.inner() {
            Some(inner) => out.pad(&format!("{}.{inner}", self.number)),
            None => self.number.fmt(out),
        }
    }
}

impl FromStr for StepId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<StepId, Self::Err> {
        Ok(match text.split_once('.') {
            Some((number, inner)) => StepId::new(number.parse()?).with_inner(inner.parse()?),
            None => StepId::new(text.parse()?),
        })
    }
}
