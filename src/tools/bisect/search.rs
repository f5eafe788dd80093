//! Which candidate to try next.
//!
//! Few pops change the graph, so the candidates that end on one come first. The others can still matter, through the
//! worklist and the use lists, so the search ends only on neighbours.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::analysis::bisection::{Verdict, counters_of};
use crate::trace::Trace;

/// After this many, a range that is skipped at both ends is not searched for a candidate that works.
const MAX_SKIPS: usize = 48;

pub struct Search {
    /// The candidate `start` is not known to be bad, and `end` is.
    pub suspects: Range<u64>,
    /// The candidates that end on a change.
    likely: BTreeSet<u64>,
    skipped: BTreeSet<u64>,
}

impl Search {
    pub fn of(trace: &Trace) -> Option<Search> {
        let counters = || trace.steps().iter().flat_map(|step| counters_of(trace, step));
        let changes = trace.steps().iter().filter(|&step| trace.step(step).changed());
        Some(Search {
            suspects: counters().min()?..counters().max()? + 1,
            likely: changes.filter_map(|step| Some(counters_of(trace, step).max()? + 1)).collect(),
            skipped: BTreeSet::new(),
        })
    }

    pub fn next(&self) -> Option<u64> {
        let Range { start, end } = self.suspects;
        let likely: Vec<u64> = self.likely.range((start + 1).min(end)..end).copied().collect();
        self.choose(&likely).or_else(|| {
            // What is left is the pops without a change that follow the last good candidate.
            let change = likely.first().copied().unwrap_or(end);
            let quiet: Vec<u64> = (start + 1..change).collect();
            let last = quiet.last().filter(|last| self.likely.contains(&change) && !self.skipped.contains(last));
            last.copied().or_else(|| self.choose(&quiet))
        })
    }

    /// Skipped candidates come in runs, so this finds the run's two ends by halving before it looks inside.
    fn choose(&self, candidates: &[u64]) -> Option<u64> {
        let gaps: Vec<&[u64]> = candidates.split(|candidate| self.skipped.contains(candidate)).collect();
        let ends = [gaps[0], gaps[gaps.len() - 1]];
        let is_looking_inside = ends.iter().all(|gap| gap.is_empty()) && self.skipped.len() < MAX_SKIPS;
        let widest = if is_looking_inside { &gaps[..] } else { &ends[..] }.iter().max_by_key(|gap| gap.len())?;
        widest.get(widest.len() / 2).copied()
    }

    pub fn learn(&mut self, allowed: u64, verdict: Verdict) {
        match verdict {
            Verdict::Good => self.suspects.start = allowed,
            Verdict::Bad => self.suspects.end = allowed,
            Verdict::Skipped => _ = self.skipped.insert(allowed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is left of 10,000 counters, every 50th a change, and how many candidates that took.
    fn run(culprit: u64, is_skipped: impl Fn(u64) -> bool) -> (Range<u64>, usize) {
        let likely = (50..10_000).step_by(50).collect();
        let mut search = Search { suspects: 0..10_000, likely, skipped: BTreeSet::new() };
        let mut tried = BTreeSet::new();
        while let Some(allowed) = search.next() {
            assert!(tried.insert(allowed), "{allowed} is tried twice");
            let verdict = if allowed > culprit { Verdict::Bad } else { Verdict::Good };
            search.learn(allowed, if is_skipped(allowed) { Verdict::Skipped } else { verdict });
        }
        (search.suspects, tried.len())
    }

    #[test]
    fn any_counter_is_found_and_a_change_sooner() {
        for culprit in (0..10_000).step_by(7).chain([9_999]) {
            let (suspects, tries) = run(culprit, |_| false);
            assert_eq!(suspects, culprit..culprit + 1);
            assert!(tries <= if culprit % 50 == 49 && culprit < 9_999 { 9 } else { 15 }, "{culprit}: {tries}");
        }
    }

    #[test]
    fn skips_leave_a_range_only_when_they_touch_the_culprit() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let mut change = || random.u64(1..200) * 50;
            let (culprit, one, other) = (change() - 1, change(), change());
            let skipped = one.min(other)..one.max(other);
            let (suspects, tries) = run(culprit, |allowed| skipped.contains(&allowed));
            let touches = skipped.contains(&culprit) || skipped.contains(&(culprit + 1));
            assert_eq!(suspects, if touches { skipped.start - 1..skipped.end } else { culprit..culprit + 1 });
            assert!(tries < 80, "{tries}");
        }
    }

    #[test]
    fn it_ends_when_everything_is_skipped() {
        let (suspects, tries) = run(5_000, |_| true);
        assert!(suspects == (0..10_000) && tries < 80, "{suspects:?} {tries}");
    }
}
