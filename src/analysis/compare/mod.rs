//! Where two runs diverge. Nodes are known by structure, never by number. `docs/what-if.md` says what counts.

mod assembly;
mod functions;
mod names;
mod rewrites;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use names::{Referents, lowest_differences};

use crate::graph::Node;
use crate::trace::{BlockSpan, EndReason, FunctionSpan, Phase, StepId, StepRange, Trace};
use assembly::AssemblyDiff;
use rewrites::{Agreement, Walk};

/// Every pair in here is of run A and run B.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The first divergence of each block that has one, in A's order.
    pub divergences: Vec<Divergence>,
    /// How many blocks both runs have.
    pub blocks: usize,
    /// Phases that make the same rewrites in another order, and the same graph.
    pub reordered: usize,
    /// What only this run has: a function's index, and one of its blocks' unless the whole function is meant.
    pub unmatched: [Vec<(usize, Option<usize>)>; 2],
    pub ends_differ: bool,
    /// The built-in engine selects next to nothing, and a log does not tell selection from what the target does around
    /// it. So between different engines only the phases before selection count.
    pub before_selection: bool,
    /// One run's steps are inferred from a log and the other's are not, so a phase agrees if it ends in the same graph.
    pub by_graphs: bool,
    /// Unless a run has no assembly.
    pub assembly: Option<AssemblyDiff>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Divergence {
    pub phase: Phase,
    pub steps: [StepId; 2],
    /// The run that has no such step. Its step is then the last that it took before.
    pub lacking: Option<usize>,
    /// Whether the block ends as the same graph after all.
    pub rejoins: bool,
}

pub fn compare(traces: [&Trace; 2]) -> Comparison {
    let [engine, other_engine] = traces.map(|trace| trace.header().map(|header| header.engine.kind));
    let ends = traces.map(|trace| trace.end().map(|end| end.reason));
    let mut comparison = Comparison {
        ends_differ: ends[0] != ends[1],
        before_selection: engine != other_engine && !traces[0].is_ir(),
        by_graphs: traces[0].capabilities().observed_steps != traces[1].capabilities().observed_steps,
        assembly: AssemblyDiff::between(traces),
        ..Comparison::default()
    };
    let (functions, unmatched) =
        pair(traces.map(|trace| trace.functions().iter().map(|span| &*span.function.name).enumerate().collect()));
    // A run that stopped lacks whatever came later, which its end says already.
    let finished = ends.map(|end| end == Some(EndReason::Finished));
    for side in (0..2).filter(|&side| finished[1 - side]) {
        comparison.unmatched[side].extend(unmatched[side].iter().map(|&function| (function, None)));
    }
    let mut paired = Vec::new();
    for function in functions {
        let (blocks, unmatched) = pair_blocks(traces, [0, 1].map(|side| &traces[side].functions()[function[side]]));
        for side in (0..2).filter(|&side| finished[1 - side]) {
            comparison.unmatched[side].extend(unmatched[side].iter().map(|&block| (function[side], Some(block))));
        }
        paired.extend(blocks);
    }
    // Each run of pairs lies in one piece of A.
    let pieces = traces[0].pieces();
    let piece_of = |pair: &[usize; 2]| pieces.partition_point(|piece| piece.end <= pair[0]);
    let parts = paired.par_chunk_by(|one, other| piece_of(one) == piece_of(other)).map(|pairs| {
        let (unloaded, mut part) = (
            traces.map(Trace::unloaded),
            Comparison {
                before_selection: comparison.before_selection,
                by_graphs: comparison.by_graphs,
                ..Comparison::default()
            },
        );
        for block in pairs {
            part.add_block(unloaded.each_ref().map(|it| &**it), [0, 1].map(|side| &traces[side].blocks()[block[side]]));
        }
        part
    });
    for mut part in parts.collect::<Vec<_>>() {
        comparison.divergences.append(&mut part.divergences);
        (comparison.blocks, comparison.reordered) =
            (comparison.blocks + part.blocks, comparison.reordered + part.reordered);
    }
    comparison
}

impl Comparison {
    pub fn differs(&self) -> bool {
        !self.divergences.is_empty()
            || self.ends_differ
            || self.unmatched.iter().any(|list| !list.is_empty())
            || self.assembly.as_ref().is_some_and(|diff| !diff.whole.is_empty())
    }

    pub fn assembly_lines(&self, with_directives: bool) -> &[String] {
        self.assembly.as_ref().map_or(&[], |diff| if with_directives { &diff.whole } else { &diff.essential })
    }

    fn add_block(&mut self, traces: [&Trace; 2], blocks: [&BlockSpan; 2]) {
        self.blocks += 1;
        if traces.iter().any(|trace| trace.is_ir()) {
            return self.divergences.extend(functions::divergence(traces, blocks));
        }
        let spans = [0, 1].map(|side| &traces[side].phases()[blocks[side].phases.clone()]);
        let mut phases: BTreeSet<Phase> = spans.into_iter().flatten().map(|span| span.phase).collect();
        phases.retain(|&phase| !self.before_selection || phase < Phase::Preprocess);
        let referents = Referents::between(traces);
        let mut walks = [0, 1].map(|side| Walk::new(traces[side], blocks[side].steps.start, referents));
        let mut first = None;
        for phase in phases {
            let runs = [0, 1].map(|side| {
                let end = spans[side].iter().take_while(|span| span.phase <= phase).last().map(|span| span.steps.end);
                walks[side].until(end.unwrap_or_default())
            });
            if first.is_none() && !(self.by_graphs && walks[0].graph() == walks[1].graph()) {
                match rewrites::compare_phase(phase, &runs) {
                    Agreement::Same => {}
                    Agreement::Reordered => self.reordered += 1,
                    Agreement::Diverged(steps) => {
                        first = Some(Divergence::between(phase, steps, runs.map(|run| run.steps)).inside(traces))
                    }
                }
            }
        }
        let rejoins = walks[0].graph() == walks[1].graph();
        self.divergences.extend(first.map(|first| Divergence { rejoins, ..first }));
    }
}

impl Divergence {
    /// Between two legalization phases: at the first of their inner steps that differ.
    fn inside(self, traces: [&Trace; 2]) -> Divergence {
        let outline = |side: usize, step: StepId| {
            let (trace, shape) = (traces[side], |node: &Arc<Node>| (node.opcode.text(), node.types.text()));
            let made = trace.step(step).effects().added.iter().filter(|node| !node.is_leaf());
            let action = trace.step(step).legalization().map(|it| it.action);
            (trace.subject(step).map(shape), action, made.map(shape).collect::<Vec<_>>())
        };
        let are_observed = traces.iter().all(|trace| trace.capabilities().observed_steps) && self.lacking.is_none();
        let [left, right] = [0, 1].map(|side| traces[side].inner_steps(self.steps[side]).iter());
        let mut pairs = left.zip(right).filter(|_| are_observed);
        let differing = pairs.find(|&(left, right)| outline(0, left) != outline(1, right));
        Divergence { steps: differing.map_or(self.steps, Into::into), ..self }
    }

    fn between(phase: Phase, steps: [Option<StepId>; 2], spans: [StepRange; 2]) -> Divergence {
        Divergence {
            phase,
            steps: [0, 1].map(|side| steps[side].unwrap_or(spans[side].last())),
            lacking: steps.iter().position(Option::is_none),
            rejoins: false,
        }
    }
}

/// Pairs of indices, and each side's leftovers.
type Pairing = (Vec<[usize; 2]>, [Vec<usize>; 2]);

/// By label. Blocks that were renamed are paired in order.
fn pair_blocks(traces: [&Trace; 2], functions: [&FunctionSpan; 2]) -> Pairing {
    let (mut pairs, mut rest) = pair([0, 1].map(|side| {
        let label =
            |block: usize| Some(&*traces[side].blocks()[block].block.name).filter(|it| it.parse::<u64>().is_err());
        functions[side].blocks.clone().map(|block| (block, label(block).unwrap_or_default())).collect()
    }));
    if rest[0].len() == rest[1].len() {
        let [left, right] = std::mem::take(&mut rest);
        pairs.extend(left.into_iter().zip(right).map(<[usize; 2]>::from));
        pairs.sort_unstable();
    }
    (pairs, rest)
}

/// Items of one name are paired in order.
fn pair([left, right]: [Vec<(usize, &str)>; 2]) -> Pairing {
    let mut waiting: FxHashMap<&str, VecDeque<usize>> = FxHashMap::default();
    right.into_iter().for_each(|(index, name)| waiting.entry(name).or_default().push_back(index));
    let (mut pairs, mut only_left) = (Vec::new(), Vec::new());
    for (index, name) in left {
        match waiting.get_mut(name).and_then(VecDeque::pop_front) {
            Some(other) => pairs.push([index, other]),
            None => only_left.push(index),
        }
    }
    let mut only_right: Vec<usize> = waiting.into_values().flatten().collect();
    only_right.sort_unstable();
    (pairs, [only_left, only_right])
}
