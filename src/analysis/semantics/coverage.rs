//! How much of a trace got a verdict.

use std::collections::BTreeMap;

use serde::Serialize;

use super::verdict::{Proof, Verdict};
use crate::trace::StepId;

pub struct CheckedStep {
    pub step: StepId,
    pub verdict: Verdict,
    /// Whether it replaces generic nodes with generic nodes. What the evaluator knows plays no part.
    pub is_generic: bool,
    pub is_hvx_shuffle: bool,
    /// It only sums up its inner steps.
    pub is_sum: bool,
}

/// A legalization phase counts by its inner steps.
#[derive(Clone, Default, Serialize)]
pub struct Coverage {
    /// Those that replace or rewrite a node.
    pub changing_steps: usize,
    /// Those that only build the graph, or make or remove unused nodes.
    pub nothing_to_check: usize,
    pub no_difference: usize,
    /// These two are among those with no difference.
    pub proved: usize,
    pub undecided: usize,
    pub differs: usize,
    pub not_checked: usize,
    pub generic: Fraction,
    pub hvx_shuffles: Fraction,
    /// The steps not checked, by the kind of reason.
    pub reasons: BTreeMap<&'static str, usize>,
}

#[derive(Clone, Default, Serialize)]
pub struct Fraction {
    pub steps: usize,
    pub judged: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub proved: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Without the steps that only sum up their inner steps.
pub fn innermost(all: &[CheckedStep]) -> impl Iterator<Item = &CheckedStep> {
    all.iter().filter(|checked| !checked.is_sum)
}

impl Coverage {
    pub fn of(all: &[CheckedStep]) -> Coverage {
        let mut coverage = Coverage::default();
        for CheckedStep { verdict, is_generic, is_hvx_shuffle, .. } in innermost(all) {
            match verdict {
                _ if !verdict.counts() => {
                    coverage.nothing_to_check += 1;
                    continue;
                }
                Verdict::NoDifference { proof, .. } => {
                    coverage.no_difference += 1;
                    coverage.proved += usize::from(*proof == Proof::Proved);
                    coverage.undecided += usize::from(*proof == Proof::Undecided);
                }
                Verdict::Differs(_) => coverage.differs += 1,
                Verdict::NotChecked(reason) => {
                    coverage.not_checked += 1;
                    *coverage.reasons.entry(reason.kind().0).or_default() += 1;
                }
            }
            coverage.changing_steps += 1;
            let shares = [(&mut coverage.generic, *is_generic), (&mut coverage.hvx_shuffles, *is_hvx_shuffle)];
            for (share, _) in shares.into_iter().filter(|(_, counts)| *counts) {
                share.steps += 1;
                share.judged += usize::from(!matches!(verdict, Verdict::NotChecked(_)));
                share.proved += usize::from(verdict.is_proved());
            }
        }
        coverage
    }

    pub fn all(&self) -> Fraction {
        Fraction { steps: self.changing_steps, judged: self.no_difference + self.differs, proved: self.proved }
    }
}
