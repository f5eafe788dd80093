//! `why-not`: records the input, and then runs LLVM again to ask about its steps.

mod asker;
mod fold;
mod instruction;

use anyhow::{Result, ensure};

use super::rerun::Rerun;
use crate::analysis::why_not::Answer;
use crate::graph::{Dag, NodeId, Value};
use crate::record::llvm::questions::{Pause, replay};
use crate::record::{Cancel, Context, Request};
use crate::trace::{StepId, StepKind, Trace};
use asker::Asker;
use smol_str::SmolStr;

/// LLVM is asked about the step's node and so many levels of its operands.
const KNOWN_LEVELS: usize = 3;
const MAX_KNOWN_VALUES: usize = 24;

#[derive(Clone, Default)]
pub struct Query {
    pub step: Option<StepId>,
    /// An instruction, a mnemonic or a function of the combiner.
    pub want: Option<String>,
    /// More nodes to ask LLVM about.
    pub nodes: Vec<NodeId>,
    /// A pop at which the fold fires, in the other run if there is one.
    pub other_step: Option<StepId>,
    pub other: Option<Request>,
}

pub fn ask(query: &Query, context: &mut Context) -> Result<(Trace, Answer)> {
    let rerun = Rerun::open(context)?;
    let is_one_step = query.other_step.is_none() && query.want.is_none();
    let trace = match is_one_step {
        true => rerun.record_until_stop(query.step, context)?.0,
        false => rerun
            .record(&|_| false, context)
            .and_then(|trace| rerun.check_against_saved(&trace, None).map(|()| trace))?,
    };
    let step =
        (is_one_step || query.step.is_some()).then(|| super::rerun::stoppable_step(&trace, query.step)).transpose()?;
    let mut asker = Asker::new(&rerun, &trace, context)?;
    let wanted = query.want.as_deref().map(|name| instruction::resolve(&mut asker, name)).transpose()?;
    let is_pop = step.is_some_and(|it| trace.step(it).kind == StepKind::Combine);
    let mut answer = match (wanted, step) {
        (Some(Ok(instructions)), _) => instruction::nearest_misses(&mut asker, &instructions, step)?,
        (Some(Err(unknown)), Some(_)) if !is_pop => return Err(unknown.into()),
        (None, Some(step)) if !is_pop => instruction::tried(&mut asker, step)?,
        (wanted, _) => fold::explain(&mut asker, query, step, wanted.and_then(Result::err), context)?,
    };
    ensure!(
        answer.folds.is_some() || query.other_step.is_none(),
        "--other-step compares two pops, and this is about patterns"
    );
    answer.want.clone_from(&query.want);
    if let Some(step) = answer.step {
        let root = answer.patterns.first().filter(|it| it.step == step).map(|it| it.candidate.nodes[0]);
        let conversation = asker.at(step)?;
        if let Some(missing) = query.nodes.iter().find(|&&it| !conversation.dag.contains(it)) {
            anyhow::bail!("there is no node {missing} before step {step}");
        }
        let root = root.filter(|&it| conversation.dag.contains(it)).unwrap_or(conversation.subject);
        let values = values_near(&conversation.dag, &query.nodes, root);
        answer.known = conversation.known_bits(&values)?;
    }
    drop(asker);
    Ok((trace, answer))
}

/// The results of the `named` nodes and the root, and then its operands that are no leaves.
fn values_near(dag: &Dag, named: &[NodeId], root: NodeId) -> Vec<Value> {
    let results = |id: NodeId| {
        (0..dag.get(id).map_or(0, |it| it.value_types().len() as u16)).map(move |result| Value { node: id, result })
    };
    let mut values: Vec<Value> =
        named.iter().copied().filter(|&it| it != root).chain([root]).flat_map(results).collect();
    let (most, mut level) = (values.len() + MAX_KNOWN_VALUES, vec![root]);
    for _ in 0..KNOWN_LEVELS {
        let start = values.len();
        for &operand in level.iter().filter_map(|&it| dag.get(it)).flat_map(|it| &it.operands) {
            let is_computed =
                dag.get(operand.node).is_some_and(|it| !it.is_leaf() && it.type_name(operand.result) != Some("ch"));
            values.extend((is_computed && values.len() < most && !values.contains(&operand)).then_some(operand));
        }
        level = values[start..].iter().map(|it| it.node).collect();
    }
    values
}

/// One run of the matcher, as dagscope reads it from the table.
pub struct MatcherRun {
    pub step: StepId,
    pub node: NodeId,
    pub instructions: Vec<SmolStr>,
    /// The index of each failed check, and whether it was a skipped scope entry.
    pub failures: Vec<(u32, bool)>,
}

/// For every selection, so that the tests can compare the reading with LLVM's result and its log.
pub fn matcher_runs(request: &Request) -> Result<(Trace, Vec<MatcherRun>)> {
    let context = &mut Context { request, cancel: &Cancel::default(), sink: &mut Trace::default() };
    let rerun = Rerun::open(context)?;
    let (trace, mut runs) = (rerun.record(&|_| false, context)?, Vec::new());
    let mut asker = Asker::new(&rerun, &trace, context)?;
    let selections: Vec<StepId> = trace.steps().iter().filter(|&it| trace.step(it).kind.is_selection()).collect();
    for (at, &step) in selections.iter().enumerate() {
        // Watching a selection to its end would pass those within it.
        let is_outer = selections.get(at + 1).is_some_and(|&next| trace.step(next).kind != StepKind::Select);
        let conversation = asker.at(step)?;
        let table = conversation.table()?;
        let mut watch = |conversation: &mut crate::record::llvm::questions::Conversation| {
            while let Pause::MatcherStarts(node) = conversation.watch(false)? {
                let (replayed, ending) =
                    replay(conversation, &table, node).map_err(|error| error.context(format!("step {step}")))?;
                ending?;
                runs.extend(replayed.walk.map(|walk| {
                    let instructions = walk.chosen.map(|it| table.instruction_names(it)).unwrap_or_default();
                    MatcherRun { step, node, instructions, failures: walk.failures }
                }));
            }
            Ok(())
        };
        if is_outer { conversation.in_copy(watch).map(drop)? } else { watch(conversation)? }
    }
    drop(asker);
    Ok((trace, runs))
}
