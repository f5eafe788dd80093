//! The steps that can be at fault, in words.

use super::describe::attributed_headline;
use crate::analysis::suspects::{Evidence, Suspect};
use crate::trace::Trace;

const MAX_LISTED: usize = 6;

impl Evidence {
    pub fn text(self) -> &'static str {
        match self {
            Evidence::Differs => "it changes the meaning",
            Evidence::Warning => "it has a warning",
            Evidence::Needed => "not checked, and the difference goes without it",
            Evidence::NotChecked => "not checked",
            Evidence::NotNeeded => "not checked, but the difference stays without it",
            Evidence::Tested => "tested and not proved",
        }
    }
}

/// Nothing if there are none.
pub fn lines(trace: &Trace, suspects: &[Suspect]) -> Vec<String> {
    let line = |&Suspect { step, evidence }: &Suspect| {
        format!("  step {step}: {} ({})", attributed_headline(trace, step), evidence.text())
    };
    let title = suspects.first().map(|_| "Suspects, the likeliest first:".to_owned());
    let more =
        suspects.len().checked_sub(MAX_LISTED + 1).map(|more| format!("  and {} more, which --json lists", more + 1));
    title.into_iter().chain(suspects.iter().take(MAX_LISTED).map(line)).chain(more).collect()
}
