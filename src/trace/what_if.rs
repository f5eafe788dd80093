//! The ways in which a recording was made to differ from what its engine would do.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{HookQuery, Pass};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WhatIf {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub without: BTreeSet<Commit>,
    /// Answers that replace the target's own, by the hook's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub overrides: BTreeMap<String, bool>,
    /// The counter indices of the combines that do not run.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skips: BTreeSet<u64>,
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
    /// IndVarSimplify simplifies the users of all header phis before it widens any
    DeferredWidening,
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
        let overrides = self.overrides.iter().map(|(hook, answer)| format!("{hook}={answer}"));
        without.chain(overrides).chain(self.skips.iter().map(|counter| format!("skip {counter}"))).collect()
    }

    /// Where both override a hook, `more` wins.
    pub fn and(&self, mut more: WhatIf) -> WhatIf {
        let mut both = self.clone();
        both.without.append(&mut more.without);
        both.overrides.append(&mut more.overrides);
        both.skips.append(&mut more.skips);
        both
    }

    /// With this answer to a hook, or with the target's own.
    pub fn answering(&self, hook: &str, answer: Option<bool>) -> WhatIf {
        let mut wanted = self.clone();
        wanted.overrides.remove(hook);
        wanted.overrides.extend(answer.map(|answer| (hook.to_owned(), answer)));
        wanted
    }

    /// With the other answer to a question. An override that changed the answer is taken back.
    pub fn flipping(&self, query: &HookQuery) -> WhatIf {
        self.answering(&query.hook, (query.effective_answer() == query.answer).then_some(!query.answer))
    }

    /// With a combine skipped, or run again if it was.
    pub fn toggling_skip(&self, counter: u64) -> WhatIf {
        WhatIf { skips: &self.skips ^ &BTreeSet::from([counter]), ..self.clone() }
    }
}

impl Commit {
    pub fn pass(self) -> Pass {
        if self == Commit::DeferredWidening { Pass::Indvars } else { Pass::Isel }
    }

    pub fn name(self) -> &'static str {
        match self {
            Commit::CombinedSet => "combined-set",
            Commit::CommuteHook => "commute-hook",
            Commit::ShufflePairs => "shuffle-pairs",
            Commit::HvxDominance => "hvx-dominance",
            Commit::DeferredWidening => "deferred-widening",
        }
    }
}
