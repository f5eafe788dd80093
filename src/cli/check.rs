//! `dagscope check`.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::checks::{Checks, Verdict};
use super::input::Input;
use super::{Outcome, print};
use crate::report::describe::StepRecord;
use crate::report::diagnosis::Diagnosis;
use crate::report::findings::{FindingRecord, Findings, ReportRecord};
use crate::report::malformed::MalformedRecord;
use crate::tools::run::Run;
use crate::trace::{EndReason, Frame, MissingFeature, SelectionFailure, StepId, StepRange, Trace, UnfinishedWork};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    checks: Checks,
    /// Exit with 0 if this is the verdict, and with 1 if it is not
    #[arg(long, value_enum, value_name = "VERDICT")]
    expect: Option<Verdict>,
    /// One JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Report<'a> {
    verdict: Verdict,
    engine: String,
    steps: usize,
    step: Option<StepId>,
    inner: Option<usize>,
    inferred: bool,
    counter: Option<u64>,
    rules: &'a [String],
    inferred_rules: &'a [String],
    at: Option<StepRecord>,
    message: &'a str,
    output: &'a str,
    diagnosis: String,
    turn: Option<StepRange>,
    inner_turn: Option<(usize, usize)>,
    malformed: Option<MalformedRecord>,
    missing_feature: Option<&'a MissingFeature>,
    stuck: Option<&'a SelectionFailure>,
    churn: Option<&'a UnfinishedWork>,
    stack: &'a [Frame],
    #[serde(skip_serializing_if = "Option::is_none")]
    semantics: Option<ReportRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<Vec<FindingRecord>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suspects: Option<Vec<StepRecord>>,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { checks, expect, json, input } = arguments;
    let can_be_met = checks.semantics.is_asked_for() || checks.run.run || expect != Some(Verdict::Miscompile);
    ensure!(
        can_be_met,
        "only --semantics, --prove and --run find a miscompile, so --expect miscompile needs one of them"
    );
    let examination = checks.examine(&input.request(), true)?;
    let (trace, end, run, findings) =
        (&examination.trace, examination.end()?, examination.run.as_ref(), examination.findings());
    let mut diagnosis = Diagnosis::of(trace, end);
    trace.read_all()?;
    let ending = examination.ending(&diagnosis)?;
    let mut suspects: Vec<StepId> = findings.iter().flat_map(Findings::miscompiles).collect();
    let wrong_step = suspects.first().copied();
    let verdict = match run.map(|run| &run.outcome) {
        outcome if wrong_step.is_some() || outcome.is_some_and(|it| !it.differences.is_empty()) => Verdict::Miscompile,
        Some(outcome) if ending == Verdict::Ok && outcome.compared.is_empty() => Verdict::NotCompared,
        _ => ending,
    };
    let account = if end.reason == EndReason::CutOff { end.message.clone() } else { diagnosis.text() };
    let paragraphs = paragraphs(trace, (verdict, ending), account, findings.as_ref(), run);
    let of_run: Vec<StepId> =
        run.iter().flat_map(|run| &run.suspects).map(|it| it.step).filter(|step| !suspects.contains(step)).collect();
    suspects.extend(of_run);
    if let Some(effects) = wrong_step.map(|step| trace.step(step).effects()) {
        diagnosis.rules = effects.rule.iter().map(ToString::to_string).collect();
        diagnosis.inferred_rules = if effects.rule_inferred { diagnosis.rules.clone() } else { Vec::new() };
    }
    let text = if json {
        let step = wrong_step.or(trace.failure_step()).or(diagnosis.malformed.as_ref().map(|it| it.step));
        serde_json::to_string(&Report {
            verdict,
            engine: trace.engine(),
            steps: trace.len(),
            step,
            inner: step.and_then(StepId::inner),
            inferred: end.inferred && wrong_step.is_none(),
            counter: step.and_then(|step| trace.step(step).counter),
            rules: &diagnosis.rules,
            inferred_rules: &diagnosis.inferred_rules,
            at: step.map(|step| StepRecord::of(trace, step)),
            message: &end.message,
            output: &end.output,
            diagnosis: paragraphs.join("\n\n"),
            turn: diagnosis.iteration.map(|steps| steps.start.outer().through(steps.last().outer())),
            inner_turn: diagnosis.iteration.and_then(|steps| steps.start.inner().zip(steps.last().inner())),
            malformed: diagnosis.malformed.as_ref().map(|it| it.record(trace)),
            missing_feature: end.missing_feature.as_deref(),
            stuck: end.selection_failure.as_deref(),
            churn: end.unfinished_work.as_deref(),
            stack: &end.stack,
            semantics: findings.as_ref().map(Findings::record),
            warnings: findings.as_ref().map(Findings::warning_records),
            run: run.map(|run| run.outcome.record()),
            suspects: (verdict == Verdict::Miscompile)
                .then(|| suspects.iter().map(|&step| StepRecord::of(trace, step)).collect()),
        })?
    } else {
        paragraphs.join("\n\n")
    };
    print(&(text + "\n"))?;
    let is_expected =
        expect.map_or(matches!(verdict, Verdict::Ok | Verdict::NotCompared), |expected| verdict == expected);
    Ok(if is_expected { Outcome::Done } else { Outcome::Finding })
}

/// The text begins with the verdict. `account` says how the compilation ended.
fn paragraphs(
    trace: &Trace,
    (verdict, ending): (Verdict, Verdict),
    account: String,
    findings: Option<&Findings>,
    run: Option<&Run>,
) -> Vec<String> {
    let mut paragraphs = run.map(|run| run.outcome.difference_paragraphs(trace, &run.suspects)).unwrap_or_default();
    paragraphs.extend(findings.map(Findings::paragraphs).unwrap_or_default());
    paragraphs.extend(run.map(|run| run.outcome.tally()));
    let headlines: Vec<String> =
        run.map(|run| run.outcome.headline()).into_iter().chain(findings.map(Findings::headline)).collect();
    match (verdict, ending) {
        (Verdict::Miscompile, Verdict::Ok) => {}
        (Verdict::Miscompile, _) => paragraphs.push(account),
        (_, Verdict::Ok) if !headlines.is_empty() => {
            paragraphs.insert(0, format!("{}\n{}", headlines.join("\n"), account.trim_start_matches("ok: ")))
        }
        _ => paragraphs.insert(0, account),
    }
    paragraphs
}
