//! Finds the first combine with which a test fails. Candidates come from plain llc wherever its debug counter works.
//!
//! A candidate is known by how many counters it allows: with 33, the combines 0 to 32 run and the rest do not.

mod search;
mod trial;

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};

use super::rerun::{ProgressOnly, Rerun};
use super::run::{self, Run};
use super::solver::ChildSolver;
use crate::analysis::bisection::{Bisection, Verdict};
use crate::analysis::semantics::{CheckedStep, Prover, RefinementChecker};
use crate::analysis::suspects::{self, Clues};
use crate::record::child::path_argument;
use crate::record::{Cancel, Context, InputSource, Request};
use crate::trace::{EndReason, Trace};
use search::Search;
use trial::TrialRunner;

pub const TEST_SECONDS: u64 = 120;
/// Unless `--timeout` says otherwise, llc may take ten times as long as the recording did, and at least this.
const MIN_LLC_TIME: Duration = Duration::from_secs(15);

pub enum Test {
    /// For `sh -c`, with `{}` for the assembly file, and its time.
    Command(String, Duration),
    /// The first input on which `--run` finds a function wrong.
    Run(run::Options),
}

pub fn bisect(request: &Request, test: &Test, cancel: &Cancel, progress: &mut dyn FnMut(&str)) -> Result<Bisection> {
    let has_place = !matches!(test, Test::Command(command, _) if !command.contains("{}"));
    ensure!(has_place, "the test must have `{{}}` where the assembly file goes");
    let context = &mut Context { request, cancel, sink: &mut ProgressOnly(progress) };
    let mut rerun = Rerun::open(context)?;
    ensure!(rerun.request.what_if.is_empty(), "bisection runs plain llc, which has no what-if options");
    ensure!(
        !rerun.request.sets_combine_counter(),
        "bisection sets the dagcombine counter itself, so leave it out of llc's flags"
    );
    // Every run then reads a copy, which an edit cannot change meanwhile.
    let path = rerun.module.path.take();
    let input = match (&rerun.request.input, path) {
        (InputSource::File(_), Some(path)) => path,
        _ if rerun.module.source.is_some() => format!("{}.ll", rerun.module.name).into(),
        _ => rerun.module.name.clone().into(),
    };
    let input = path_argument(&input);
    if rerun.module.source.is_some() {
        context
            .sink
            .status(&format!("the llc commands read {}, which `dagscope record` saves with --ir", input.display()));
    }

    let started = Instant::now();
    let trace = rerun.record(&|_| false, context)?;
    let end = trace.end().context("the recording has no end")?;
    ensure!(
        end.reason == EndReason::Finished,
        "llc makes no assembly to test ({}): {} `dagscope check` says more",
        end.reason.name(),
        end.message
    );
    let llc_time = request.budgets.timeout.unwrap_or(MIN_LLC_TIME.max(started.elapsed() * 10));

    // A solver sharpens the judgement of the step that is found, and is not needed for it.
    let solver = ChildSolver::start(None).ok();
    let prover = solver.as_ref().map(|solver| Prover::new(solver));
    let (ran, checked);
    let (test, difference) = match test {
        Test::Command(command, timeout) => (trial::Test::Command(command, *timeout), None),
        Test::Run(options) => {
            context.sink.status("looking for an input on which a function is wrong");
            checked = RefinementChecker::new(&trace, prover.as_ref()).all(|_| {});
            let Run { mut outcome, reproducer, .. } =
                run::run(&rerun, &trace, Some(&checked), options, &|_, _, _| {}, context)?;
            ran = reproducer.with_context(|| {
                format!("there is nothing to bisect: {}", outcome.headline().trim_start_matches("ok: "))
            })?;
            ensure!(
                ran.has_same_counters(),
                "the module that is run differs from the one that is given; `dagscope reduce --run` makes one that can be bisected"
            );
            (trial::Test::Run(&ran), Some(outcome.differences.remove(0)))
        }
    };
    let mut search = Search::of(&trace).context("the combiner never ran")?;
    let mut runner = TrialRunner::new(&rerun, test, llc_time, context)?;
    let lower = check_ends(&search, &mut runner, rerun.request.function.as_deref(), difference.is_some(), context)?;
    let mut any_is_good = lower == Verdict::Good;
    if lower == Verdict::Bad {
        search.suspects.end = search.suspects.start;
    }
    while let Some(allowed) = search.next() {
        let std::ops::Range { start, end } = search.suspects;
        context.sink.status(&format!("counters {start} to {} are left; trying {}", end - 1, counters(allowed)));
        let verdict = runner.try_candidate(allowed, context)?.verdict;
        any_is_good |= verdict == Verdict::Good;
        search.learn(allowed, verdict);
    }

    let command = |allowed: u64, output: &str| runner.command_line(allowed, &input, output);
    let (good_command, bad_command) =
        (any_is_good.then(|| command(search.suspects.start, "good.s")), command(search.suspects.end, "bad.s"));
    let trials = runner.trials;
    let mut found = Bisection {
        good_command,
        bad_command,
        counters: search.suspects,
        trials,
        trace,
        difference,
        verdict: None,
        suspects: Vec::new(),
    };
    judge(&mut found, prover.as_ref());
    Ok(found)
}

/// A combine that the test depends on can be right, and only expose a fault. That lies in the same function.
fn judge(found: &mut Bisection, prover: Option<&Prover>) {
    let (trace, landed): (&Trace, _) = (&found.trace, found.step());
    let clues =
        Clues { needed: landed.as_slice(), ..found.difference.as_ref().map(|it| it.clues()).unwrap_or_default() };
    let blocks = match landed {
        Some(step) => trace.place(step).function.blocks.clone(),
        None if found.counters.is_empty() => 0..trace.blocks().len(),
        None => return,
    };
    let checker = RefinementChecker::new(trace, prover);
    let checked: Vec<CheckedStep> =
        blocks.filter(|&block| clues.has_run(trace, block)).flat_map(|block| checker.block(block)).collect();
    let (verdict, mut ranked) = (landed.and_then(|step| checker.step(step)), suspects::rank(trace, &checked, clues));
    ranked.sort_by_key(|it| !(Some(it.step) == landed && it.evidence.is_finding()));
    (found.verdict, found.suspects) = (verdict, ranked);
}

/// The verdict on the lower end. It may be skipped, since many targets cannot select what was never combined.
fn check_ends(
    search: &Search,
    runner: &mut TrialRunner,
    function: Option<&str>,
    is_test_sure: bool,
    context: &mut Context,
) -> Result<Verdict> {
    let (all, none, elsewhere) = match function {
        None => ("every combine".to_owned(), "no combine".to_owned(), "the fault lies outside the combiner"),
        Some(name) => (
            format!("every combine up to the end of `{name}`"),
            format!("no combine from `{name}` on"),
            "the fault lies before that function or outside the combiner",
        ),
    };
    context.sink.status(&format!("trying {all}"));
    let upper = runner.try_candidate(search.suspects.end, context)?;
    match upper.verdict {
        Verdict::Bad => {}
        Verdict::Good => bail!("the test passes with {all}, so there is nothing to find. It must exit with 1 when bad"),
        Verdict::Skipped => bail!("the candidate with {all} cannot be judged: {}", upper.account()),
    }
    context.sink.status(&format!("trying {none}"));
    let lower = runner.try_candidate(search.suspects.start, context)?;
    ensure!(
        is_test_sure || lower.verdict != Verdict::Bad,
        "the test fails even with {none}, so the test is wrong or {elsewhere}: {}",
        lower.account()
    );
    Ok(lower.verdict)
}

fn counters(allowed: u64) -> String {
    allowed.checked_sub(1).map_or("no counter".to_owned(), |last| format!("counters 0 to {last}"))
}
