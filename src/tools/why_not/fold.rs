//! Questions about folds: what one pop tried, and where its path parts from that of a pop at which a fold fires.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use super::Query;
use super::asker::Asker;
use super::instruction::UnknownInstruction;
use crate::analysis::fold_path::{CallTree, is_named};
use crate::analysis::why_not::{Answer, Folds, OtherPop, differences};
use crate::record::llvm::questions::pop;
use crate::record::{Context, Request};
use crate::tools::rerun::Rerun;
use crate::trace::{StepId, StepKind, Trace, demangled};

/// For stepping through pops in search of a function.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_COMPARED_POPS: usize = 200;

/// `unknown` says that the wanted name is no instruction's.
pub fn explain(
    asker: &mut Asker,
    query: &Query,
    step: Option<StepId>,
    unknown: Option<UnknownInstruction>,
    context: &mut Context,
) -> Result<Answer> {
    let (want, own) = (query.want.as_deref(), asker.trace);
    let fires_here = want.is_some_and(|want| firing_pops(own, want).next().is_some());
    let is_narrowed = want.is_some() && !fires_here && query.other_step.is_none() && context.request.function.is_some();
    let whole_module = is_narrowed
        .then(|| Request { function: None, ..context.request.clone() })
        .filter(|it| it.input.can_be_recorded_again());
    let other_run = query.other.as_ref().or(whole_module.as_ref()).map(|request| {
        let context = &mut context.with_request(request);
        Rerun::open(context).and_then(|rerun| Ok((rerun.record(&|_| false, context)?, rerun)))
    });
    let other_run = other_run.transpose()?;
    let other_trace = other_run.as_ref().map_or(own, |(trace, _)| trace);
    let other_step = match query.other_step {
        Some(other) => Some(other_trace.require(other)?),
        None => want.and_then(|want| {
            let opcode = |trace: &Trace, step: StepId| trace.subject(step).map(|it| it.opcode.text());
            firing_pops(other_trace, want)
                .find(|&it| step.is_none_or(|step| opcode(own, step) == opcode(other_trace, it)))
        }),
    };
    ensure!(
        other_step.is_some() || query.other.is_none(),
        "name the pop of the other run with --other-step, or its fold with --want"
    );
    let fired = other_step.map(|other| {
        let is_a_rewrite = other_trace.step(other).kind == StepKind::Combine && other_trace.step(other).is_rewrite();
        ensure!(is_a_rewrite, "no fold fires at step {other}, which --other-step names");
        Ok((other, other_trace.state_before(other).dag))
    });
    let fired = fired.transpose()?;
    let compare = |step: StepId| {
        let (other, other_dag) = fired.as_ref()?;
        Some(differences(
            [&own.state_before(step).dag, other_dag],
            [own.step(step).node?, other_trace.step(*other).node?],
        ))
    };
    let likest = other_step.and_then(|other| {
        let opcode = other_trace.subject(other).map(|it| it.opcode.text());
        let alike =
            idle_pops(own).filter(|&it| own.subject(it).map(|it| it.opcode.text()) == opcode).take(MAX_COMPARED_POPS);
        let is_in_other_phase = |it: StepId| own.place(it).phase.phase != other_trace.place(other).phase.phase;
        // A node with no difference may be the one that the fold rewrote, before its turn.
        alike.min_by_key(|&it| {
            (compare(it).map(|(found, alike)| (found.is_empty(), Reverse(alike))), is_in_other_phase(it))
        })
    });
    let (step, tree) = match (step.or(likest), want) {
        (Some(step), _) => (step, pop::single_step(asker.at(step)?)?),
        (None, Some(want)) => search(asker, want)?.with_context(|| {
            let unknown = unknown.map(|it| format!("{it}. And ")).unwrap_or_default();
            format!("{unknown}no pop that changes nothing was seen to run a function of that name; it may be inlined")
        })?,
        (None, None) => anyhow::bail!("no pop of such a node changes nothing; name one with --step"),
    };

    let mut folds = Folds { tree, other: None, source: Default::default() };
    if let Some(other) = other_step {
        let tree = match &other_run {
            Some((trace, rerun)) => pop::single_step(Asker::new(rerun, trace, context)?.at(other)?)?,
            None => pop::single_step(Asker::new(asker.rerun, own, context)?.at(other)?)?,
        };
        let names = want.into_iter().chain(other_trace.step(other).effects().rule.as_deref());
        let fold = names.filter_map(|name| tree.calls_of(name).next_back()).next();
        let build = |trace: &Trace| trace.header().and_then(|it| it.engine.build.clone());
        let parting = fold.and_then(|fold| folds.tree.parting(&tree, fold, build(own) == build(other_trace)));
        let function = demangled(&other_trace.place(other).function.function.name).to_string();
        folds.other =
            Some(OtherPop { step: other, function, parting, differences: compare(step).unwrap_or_default().0 });
    }
    let mut lines: Vec<_> = folds.tree.calls.iter().filter_map(|it| it.file.clone().zip(it.last_line())).collect();
    for parting in folds.other.iter().flat_map(|it| &it.parting) {
        lines.extend(parting.lines.iter().filter_map(|&line| folds.tree.calls[parting.call].file.clone().zip(line)));
    }
    folds.source = pop::source_lines(asker.at(step)?, lines);
    Ok(Answer { step: Some(step), folds: Some(folds), ..Answer::default() })
}

fn firing_pops<'a>(trace: &'a Trace, fold: &'a str) -> impl Iterator<Item = StepId> + 'a {
    trace.steps().iter().filter(move |&it| {
        let (step, effects) = (trace.step(it), trace.step(it).effects());
        let on_stack = effects.stack.iter().flat_map(|&it| trace.stack(it)).filter_map(|it| it.function.as_ref());
        step.kind == StepKind::Combine
            && step.is_rewrite()
            && on_stack.chain(&effects.rule).any(|it| is_named(it, fold))
    })
}

fn idle_pops(trace: &Trace) -> impl Iterator<Item = StepId> {
    let is_idle = |&it: &StepId| trace.step(it).kind == StepKind::Combine && !trace.step(it).is_rewrite();
    trace.steps().iter().filter(is_idle).filter(|&it| trace.subject(it).is_some_and(|node| !node.is_leaf()))
}

/// The pop in which the function came furthest, by its count of instructions.
fn search(asker: &mut Asker, function: &str) -> Result<Option<(StepId, CallTree)>> {
    let (deadline, mut best): (_, Option<(usize, StepId, CallTree)>) = (Instant::now() + SEARCH_TIMEOUT, None);
    for step in idle_pops(asker.trace).take_while(|_| Instant::now() < deadline) {
        let tree = pop::single_step(asker.at(step)?)?;
        let furthest = tree.calls_of(function).map(|it| tree.calls[it].instructions).max();
        if furthest > best.as_ref().map(|(count, ..)| *count) {
            best = furthest.map(|count| (count, step, tree));
        }
    }
    Ok(best.map(|(_, step, tree)| (step, tree)))
}
