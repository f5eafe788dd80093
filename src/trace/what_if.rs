//! The ways in which a recording was made to differ from what its engine would do.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WhatIf {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub without: BTreeSet<Commit>,
    /// Answers that replace the target's own, by the hook's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub overrides: BTreeMap<String, bool>,
}

/// A change to LLVM that the built-in engine can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Commit {
    /// A popped node's uncombined operands are queued
    CombinedSet,
    /// Moving a shift through its operand asks the target first
    CommuteHook,
    /// A shuffle of a shuffle of two vectors folds
    ShufflePairs,
    /// The HVX selector orders all that an ISEL node dominates
    HvxDominance,
}

impl WhatIf {
    pub fn is_empty(&self) -> bool {
        *self == WhatIf::default()
    }

    pub fn has(&self, commit: Commit) -> bool {
        !self.without.contains(&commit)
    }

    /// Each difference in a few words.
    pub fn differences(&self) -> Vec<String> {
        let without = self.without.iter().map(|commit| format!("without {}", commit.name()));
        without.chain(self.overrides.iter().map(|(hook, answer)| format!("{hook}={answer}"))).collect()
    }
}

impl Commit {
    pub fn name(self) -> &'static str {
        match self {
            Commit::CombinedSet => "combined-set",
            Commit::CommuteHook => "commute-hook",
            Commit::ShufflePairs => "shuffle-pairs",
            Commit::HvxDominance => "hvx-dominance",
        }
    }
}
