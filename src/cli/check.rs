//! `dagscope check`.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::input::Input;
use super::semantics::Semantics;
use super::{Outcome, print};
use crate::report::describe::StepRecord;
use crate::report::diagnosis::Diagnosis;
use crate::report::findings::{FindingRecord, Findings, ReportRecord};
use crate::report::malformed::MalformedRecord;
use crate::trace::{EndReason, Frame, MissingFeature, SelectionFailure, StepId, StepRange, UnfinishedWork};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    semantics: Semantics,
    /// Count a warning about a step as a miscompile
    #[arg(long)]
    strict: bool,
    /// Exit with 0 if this is the verdict, and with 1 if it is not
    #[arg(long, value_enum, value_name = "VERDICT")]
    expect: Option<Verdict>,
    /// One JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Ok,
    Loop,
    CannotSelect,
    Crash,
    Hang,
    Limit,
    Miscompile,
    Malformed,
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suspects: Vec<StepRecord>,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    ensure!(arguments.semantics.is_asked_for() || !arguments.strict, "--strict needs --semantics or --prove");
    let can_be_met = arguments.semantics.is_asked_for() || arguments.expect != Some(Verdict::Miscompile);
    ensure!(can_be_met, "only --semantics finds a miscompile, so --expect miscompile needs it");
    let solver = arguments.semantics.solver()?;
    let trace = arguments.input.load()?;
    let end = trace.end().context("the recording has no end")?;
    let mut diagnosis = Diagnosis::of(&trace, end);
    // A paste of a log has no end, and its steps can still be judged.
    let is_excerpt = !trace.capabilities().observed_steps && arguments.semantics.is_asked_for();
    let ending = match end.reason {
        EndReason::CutOff if is_excerpt => Verdict::Ok,
        EndReason::Finished if diagnosis.malformed.is_some() => Verdict::Malformed,
        EndReason::Finished => Verdict::Ok,
        EndReason::Loop => Verdict::Loop,
        EndReason::CannotSelect => Verdict::CannotSelect,
        EndReason::Crash => Verdict::Crash,
        EndReason::Hang => Verdict::Hang,
        EndReason::Limit => Verdict::Limit,
        EndReason::Cancelled | EndReason::CutOff => {
            bail!("there is no verdict on an incomplete trace. {}", end.message)
        }
    };
    let checked = arguments.semantics.check(&trace, solver.as_ref());
    let findings = checked.as_deref().map(|all| Findings::of(&trace, all, arguments.strict));
    let wrong_step = findings.as_ref().and_then(|findings| findings.miscompiles().next());
    let mut paragraphs = findings.as_ref().map(Findings::paragraphs).unwrap_or_default();
    if end.reason == EndReason::CutOff && findings.as_ref().is_some_and(|findings| findings.coverage.all().judged == 0)
    {
        bail!("there is no verdict on an incomplete trace, and none of its steps can be judged. {}", end.message);
    }
    // The text begins with the verdict.
    match (wrong_step, ending) {
        (None, Verdict::Ok) if let Some(findings) = &findings => {
            let ending = if end.reason == EndReason::CutOff { end.message.clone() } else { diagnosis.text() };
            paragraphs.insert(0, format!("{}\n{}", findings.headline(), ending.trim_start_matches("ok: ")));
        }
        (None, _) => paragraphs.insert(0, diagnosis.text()),
        (Some(_), Verdict::Ok) => {}
        (Some(_), _) => paragraphs.push(diagnosis.text()),
    }
    if let Some(effects) = wrong_step.map(|step| trace.step(step).effects()) {
        diagnosis.rules = effects.rule.iter().map(ToString::to_string).collect();
        diagnosis.inferred_rules = if effects.rule_inferred { diagnosis.rules.clone() } else { Vec::new() };
    }
    let verdict = if wrong_step.is_some() { Verdict::Miscompile } else { ending };
    let text = if arguments.json {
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
            at: step.map(|step| StepRecord::of(&trace, step)),
            message: &end.message,
            output: &end.output,
            diagnosis: paragraphs.join("\n\n"),
            turn: diagnosis.iteration.map(|steps| steps.start.outer().through(steps.last().outer())),
            inner_turn: diagnosis.iteration.and_then(|steps| steps.start.inner().zip(steps.last().inner())),
            malformed: diagnosis.malformed.as_ref().map(|it| it.record(&trace)),
            missing_feature: end.missing_feature.as_deref(),
            stuck: end.selection_failure.as_deref(),
            churn: end.unfinished_work.as_deref(),
            stack: &end.stack,
            semantics: findings.as_ref().map(Findings::record),
            warnings: findings.as_ref().map(Findings::warning_records),
            suspects: findings
                .iter()
                .flat_map(Findings::miscompiles)
                .map(|step| StepRecord::of(&trace, step))
                .collect(),
        })?
    } else {
        paragraphs.join("\n\n")
    };
    print(&(text + "\n"))?;
    Ok(if verdict == arguments.expect.unwrap_or(Verdict::Ok) { Outcome::Done } else { Outcome::Finding })
}
