//! What `check --semantics` says of a whole trace: the steps that differ, and how much was judged.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::counterexample::{CounterexampleRecord, explain};
use super::describe::{StepRecord, attributed_headline, caption};
use super::verdict::caveat;
use crate::analysis::semantics::{CheckedStep, Counterexample, Coverage, Fraction, MismatchKind, Verdict, innermost};
use crate::trace::{StepId, Trace};

/// How many the text explains.
const MAX_MISCOMPILES: usize = 10;
const MAX_WARNINGS: usize = 3;

pub struct Findings<'a> {
    trace: &'a Trace,
    all: &'a [CheckedStep],
    pub coverage: Coverage,
    /// The worst kind first, and each kind by step.
    miscompiles: Vec<(StepId, &'a Counterexample)>,
    warnings: Vec<(StepId, &'a Counterexample)>,
}

/// `semantics` in `check --json`.
#[derive(Serialize)]
pub struct ReportRecord {
    #[serde(flatten)]
    coverage: Coverage,
    findings: Vec<FindingRecord>,
    note: &'static str,
}

#[derive(Serialize)]
pub struct FindingRecord {
    #[serde(flatten)]
    step: StepRecord,
    counterexample: CounterexampleRecord,
    explanation: String,
}

impl<'a> Findings<'a> {
    /// With `is_strict`, a warning counts as a miscompile.
    pub fn of(trace: &'a Trace, all: &'a [CheckedStep], is_strict: bool) -> Findings<'a> {
        let mut found: Vec<_> = innermost(all).filter_map(|it| Some((it.step, it.verdict.counterexample()?))).collect();
        found.sort_by_key(|(_, example)| {
            let kind = match example.kind {
                MismatchKind::Value => 0,
                MismatchKind::Order(_) | MismatchKind::Trap(_) => 1,
                MismatchKind::Alignment(_) => 2,
                MismatchKind::Poison | MismatchKind::Unspecified => 3,
            };
            (example.is_warning, kind)
        });
        let (warnings, miscompiles) = found.into_iter().partition(|(_, example)| example.is_warning && !is_strict);
        Findings { trace, all, coverage: Coverage::of(all), miscompiles, warnings }
    }

    pub fn miscompiles(&self) -> impl Iterator<Item = StepId> {
        self.miscompiles.iter().map(|&(step, _)| step)
    }

    fn has_solver(&self) -> bool {
        self.coverage.proved + self.coverage.undecided > 0
    }

    /// The first line, where no step is a miscompile. It says `ok` only of what was judged.
    pub fn headline(&self) -> String {
        let Fraction { steps, judged, proved } = self.coverage.all();
        let proved = if self.has_solver() { format!(", {proved} proved") } else { String::new() };
        let warnings = match self.warnings.len() {
            0 => String::new(),
            1 => ", 1 warning".to_owned(),
            count => format!(", {count} warnings"),
        };
        match judged {
            0 => format!("not judged: none of the {steps} rewrites could be checked"),
            _ if 2 * judged < steps => format!(
                "partly judged: no miscompile in {judged} of {steps} rewrites{proved}{warnings}; the rest are not checked"
            ),
            _ => format!("ok: no miscompile in the {judged} of {steps} rewrites that were judged{proved}{warnings}"),
        }
    }

    pub fn paragraphs(&self) -> Vec<String> {
        let (trace, mut paragraphs) = (self.trace, Vec::new());
        for (word, found, most) in
            [("miscompile", &self.miscompiles, MAX_MISCOMPILES), ("warning", &self.warnings, MAX_WARNINGS)]
        {
            for &(step, example) in found.iter().take(most) {
                let head = [
                    format!("{word}: a step {}", example.kind.names().1),
                    caption(trace, step),
                    attributed_headline(trace, step),
                ];
                paragraphs.push([&head[..], &explain(trace, step, example)].concat().join("\n"));
            }
            let more = found.len().saturating_sub(most);
            paragraphs
                .extend((more > 0).then(|| format!("... {more} more, which `steps --semantics --into all` lists")));
        }
        paragraphs.push(self.tally().join("\n"));
        paragraphs
    }

    fn tally(&self) -> Vec<String> {
        let coverage = &self.coverage;
        let mut lines = vec![format!("Steps that rewrite the graph: {}", coverage.changing_steps)];
        match self.has_solver() {
            true => lines.extend([
                format!("{:>7} proved", coverage.proved),
                format!("{:>7} undecided, and no difference found", coverage.undecided),
            ]),
            false => lines.push(format!("{:>7} no difference found", coverage.no_difference)),
        }
        lines.extend([format!("{:>7} differ", coverage.differs), format!("{:>7} not checked", coverage.not_checked)]);
        let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
        for checked in innermost(self.all).filter(|checked| checked.verdict.counts()) {
            if let Verdict::NotChecked(reason) = &checked.verdict {
                *reasons.entry(reason.kind().1).or_default() += 1;
            }
        }
        let mut reasons: Vec<_> = reasons.into_iter().collect();
        reasons.sort_by_key(|&(_, count)| Reverse(count));
        lines.extend(reasons.iter().map(|(reason, count)| format!("{count:>15} {reason}")));
        let shares = [
            (&coverage.generic, "rewrites of generic nodes"),
            (&coverage.hvx_shuffles, "HVX shuffle selections"),
            (&coverage.all(), "rewrites in all"),
        ];
        for (Fraction { steps, judged, .. }, name) in shares.into_iter().filter(|(share, _)| share.steps > 0) {
            lines.push(format!("Judged {judged} of {steps} {name} ({}%).", 100 * judged / steps));
        }
        lines.push(caveat(self.has_solver()).to_owned());
        lines
    }

    pub fn record(&self) -> ReportRecord {
        let findings = self.miscompiles.iter().chain(&self.warnings).map(|found| self.record_of(found)).collect();
        ReportRecord { coverage: self.coverage.clone(), findings, note: caveat(self.has_solver()) }
    }

    pub fn warning_records(&self) -> Vec<FindingRecord> {
        self.warnings.iter().map(|found| self.record_of(found)).collect()
    }

    fn record_of(&self, &(step, example): &(StepId, &Counterexample)) -> FindingRecord {
        let explanation = explain(self.trace, step, example).join("\n");
        FindingRecord {
            step: StepRecord::of(self.trace, step),
            counterexample: CounterexampleRecord::of(example),
            explanation,
        }
    }
}
