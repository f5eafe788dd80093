//! `dagscope reduce`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context as _, Result, ensure};
use clap::ValueEnum;
use regex::Regex;

use super::checks::{Checks, Examination, Verdict};
use super::input::{Input, interruptibly};
use super::{Outcome, print, progress, tell};
use crate::files;
use crate::record::{Context, InputSource, Request, RunLineChoice};
use crate::report::diagnosis::Diagnosis;
use crate::text::printable;
use crate::tools::reduce::{reduce, run_line};
use crate::tools::rerun::{ProgressOnly, Rerun};
use crate::trace::{StepId, Trace};

/// A candidate gets so many times the inputs that it took to find the difference, and at least the second number.
const INPUTS: (u64, u64) = (20, 1000);

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write
    #[arg(short, long, value_name = "FILE.ll", required_unless_present = "fails_as")]
    output: Option<PathBuf>,
    #[command(flatten)]
    checks: Checks,
    /// As llvm-reduce's test: exit with 0 if this is how the input fails
    #[arg(long, hide = true, allow_hyphen_values = true)]
    fails_as: Option<String>,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { output, checks, fails_as, input } = arguments;
    let Some(output) = output else {
        let failures = failures(&checks.examine(&input.request(), false)?)?;
        return Ok(if fails_as.is_some_and(|failure| failures.contains(&failure)) {
            Outcome::Done
        } else {
            Outcome::Finding
        });
    };
    files::refuse_overwriting(&output, &input.path)?;
    let (request, mut file) = (input.request(), files::OutputFile::create(&output)?);
    let cancel = Default::default();
    let rerun = Rerun::open(&mut Context { request: &request, cancel: &cancel, sink: &mut ProgressOnly(&mut tell) })?;
    ensure!(rerun.request.what_if.is_empty(), "a reduced file is for plain llc, which has no what-if options");
    let as_text = |text: String| Request {
        input: InputSource::Text { name: "input.ll".into(), text },
        run_line: RunLineChoice::None,
        language: None,
        frontend_flags: Vec::new(),
        ..rerun.request.clone()
    };
    let text = rerun.module.text()?.into_owned();
    let examination = checks.examine(&as_text(text.clone()), true)?;
    let failure = failures(&examination)?
        .into_iter()
        .next()
        .context("there is no failure to keep: `dagscope check` finds none with these options")?;
    tell(&format!("keeping this failure: {failure}"));
    let before = test_command(&checks, &examination, &rerun, &failure)?;
    let after = [vec!["--".to_owned()], rerun.request.llc_flags.clone()].concat();
    let spinner = progress::spinner("reducing");
    let reduced = interruptibly(|cancel| {
        reduce(&rerun, [&before, &after], &Context { request: &request, cancel, sink: &mut Trace::default() })
    })?;
    drop(spinner);
    let head = format!(
        "{}\n; {}: {}\n",
        run_line(&rerun.request.llc_flags),
        examination.trace.engine(),
        printable(&failure).replace("RUN:", "RUN ")
    );
    file.write_all((head + &reduced).as_bytes()).with_context(|| files::cannot_write(&output))?;
    file.commit()?;
    print(&format!(
        "{}: {} lines, from {}\n",
        printable(&output.to_string_lossy()),
        reduced.lines().count(),
        text.lines().count()
    ))?;
    Ok(Outcome::Done)
}

/// This program with the same options, up to the input.
fn test_command(checks: &Checks, examination: &Examination, rerun: &Rerun, failure: &str) -> Result<Vec<String>> {
    let (request, outcome) = (&rerun.request, examination.run.as_ref().map(|run| &run.outcome));
    let wrong = outcome.and_then(|it| {
        it.compared
            .iter()
            .find(|compared| it.differences.first().is_some_and(|first| first.function == compared.function))
    });
    let inputs = wrong.map(|it| (INPUTS.0 * it.inputs).max(INPUTS.1)).or(checks.run.inputs);
    let options = [
        ("fails-as", Some(failure.to_owned())),
        ("llc", Some(rerun.toolchain.llc.path.display().to_string())),
        ("engine", Some("llvm".into())),
        ("run-line", Some("none".into())),
        ("function", request.function.clone()),
        ("max-steps", request.budgets.steps_per_block.map(|it| it.to_string())),
        ("timeout", request.budgets.timeout.map(|it| it.as_secs_f64().to_string())),
        ("max-memory", request.budgets.memory_megabytes.map(|it| it.to_string())),
        ("inputs", inputs.map(|it| it.to_string())),
        ("reference-llc", checks.run.reference_llc.as_ref().map(|it| it.display().to_string())),
    ];
    let switches = [("--run", checks.run.run), ("--strict", checks.strict)]
        .into_iter()
        .filter(|it| it.1)
        .map(|it| it.0.to_owned());
    let words = [std::env::current_exe()?.display().to_string(), "reduce".into()]
        .into_iter()
        .chain(switches)
        .chain(checks.semantics.words());
    Ok(words.chain(options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)))).collect())
}

/// The ways in which an input fails, each in words that a smaller input with the same fault would have too. The first is
/// the one to keep.
fn failures(examination: &Examination) -> Result<Vec<String>> {
    let (trace, end) = (&examination.trace, examination.end()?);
    let (diagnosis, findings) = (Diagnosis::of(trace, end), examination.findings());
    let by =
        |step: StepId| trace.step(step).effects().rule.as_ref().map(|rule| format!(", by {rule}")).unwrap_or_default();
    let mut failures = Vec::new();
    if let Some((run, difference)) =
        examination.run.as_ref().and_then(|run| Some((run, run.outcome.differences.first()?)))
    {
        let kind = format!("miscompile: a function {}", difference.symptom.predicate());
        failures.extend(
            run.suspects.iter().map(|suspect| format!("{kind}{}", by(suspect.step).replacen("by", "through", 1))),
        );
        failures.push(kind);
    }
    failures.extend(
        findings.iter().flat_map(|it| it.miscompiles()).map(|step| format!("miscompile: a wrong step{}", by(step))),
    );
    let ending = examination.ending(&diagnosis)?;
    let mut rules = diagnosis.rules.clone();
    rules.sort();
    let node = trace
        .failure_step()
        .filter(|_| ending != Verdict::Loop && ending != Verdict::Limit)
        .and_then(|step| trace.subject(step));
    let node =
        end.selection_failure.as_ref().map(|it| it.opcode.to_string()).or(node.map(|node| node.opcode.to_string()));
    let error = end
        .output
        .lines()
        .find(|line| line.contains("ERROR") || line.contains("Assertion") || line.contains("UNREACHABLE"));
    let frame = end.stack.iter().filter_map(|frame| frame.function.as_deref()).find(|name| name.contains("::"));
    let cause = match ending {
        Verdict::Ok => return Ok(failures),
        Verdict::Crash => error.map(without_numbers).or(frame.filter(|_| rules.is_empty()).map(str::to_owned)),
        _ => diagnosis.malformed.as_ref().map(|it| format!("malformed{}", by(it.step))),
    };
    let name = ending.to_possible_value().map(|it| it.get_name().to_owned());
    let parts = name.into_iter().chain(node).chain(Some(rules.join(" and ")).filter(|it| !it.is_empty())).chain(cause);
    failures.push(parts.collect::<Vec<_>>().join(": "));
    Ok(failures)
}

/// Those of nodes, types and addresses change as a module shrinks.
fn without_numbers(message: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"0x[0-9a-f]+|\d+").expect("it is valid"));
    NUMBER.replace_all(message.trim(), "N").into_owned()
}
