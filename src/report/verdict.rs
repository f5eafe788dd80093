//! The verdict on a step's meaning, in words and as JSON.

use serde::Serialize;

use super::counterexample::{CounterexampleRecord, difference};
use crate::analysis::semantics::{CheckedStep, Proof, Verdict};
use crate::text::printable;

/// What the verdicts leave open.
pub fn caveat(has_solver: bool) -> &'static str {
    match has_solver {
        true => "A step that is not proved was only tested, and may differ on an input that was not tried.",
        false => "Testing is no proof: a step may differ on an input that was not tried.",
    }
}

/// `proved`, `no difference found in 259 inputs`, `differs: ...` or `not checked: ...`.
pub fn summary(verdict: &Verdict) -> String {
    let text = match verdict {
        Verdict::NoDifference { proof: Proof::Proved, .. } => "proved".to_owned(),
        Verdict::NoDifference { inputs, exhaustive, proof } => {
            let tried = match (inputs, exhaustive) {
                (0, _) => "no difference: both sides come to the same expression".to_owned(),
                (1, _) => "no difference found in the 1 input".to_owned(),
                (_, true) => format!("no difference found in all {inputs} inputs"),
                (_, false) => format!("no difference found in {inputs} inputs"),
            };
            if *proof == Proof::Undecided { format!("undecided; {tried}") } else { tried }
        }
        Verdict::Differs(example) => {
            let place = example.inner.map(|inner| format!(" in its inner step {inner}")).unwrap_or_default();
            format!("differs{place}{}: {}", if example.is_warning { " (a warning)" } else { "" }, difference(example))
        }
        Verdict::NotChecked(reason) if verdict.counts() => format!("not checked: {reason}"),
        Verdict::NotChecked(reason) => format!("nothing to check: {reason}"),
    };
    printable(&text).into_owned()
}

/// `semantics` in `steps --json`.
#[derive(Serialize)]
pub struct VerdictRecord {
    verdict: &'static str,
    generic: bool,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<&'static str>,
    #[serde(flatten)]
    details: Details,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details {
    NoDifference { inputs: u64, exhaustive: bool },
    Differs { counterexample: CounterexampleRecord },
    NotChecked { reason: &'static str },
}

impl VerdictRecord {
    pub fn of(CheckedStep { verdict, is_generic, .. }: &CheckedStep, has_solver: bool) -> VerdictRecord {
        let (details, proof) = match verdict {
            &Verdict::NoDifference { inputs, exhaustive, proof } => (
                Details::NoDifference { inputs, exhaustive },
                Some(if proof == Proof::Proved { "proved" } else { "undecided" }),
            ),
            Verdict::Differs(example) => {
                (Details::Differs { counterexample: CounterexampleRecord::of(example) }, Some("refuted"))
            }
            Verdict::NotChecked(reason) => (Details::NotChecked { reason: reason.kind().0 }, None),
        };
        let proof = proof.filter(|_| has_solver);
        VerdictRecord { verdict: verdict.name(), generic: *is_generic, text: summary(verdict), proof, details }
    }
}
