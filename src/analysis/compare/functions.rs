//! One function of IR in both runs. They agree for as long as each change leaves the same text, whatever the names.

use super::Divergence;
use super::names::hash;
use crate::graph::listing;
use crate::trace::{BlockSpan, State, StepId, Trace};

pub fn divergence(traces: [&Trace; 2], blocks: [&BlockSpan; 2]) -> Option<Divergence> {
    let runs = [0, 1].map(|side| versions(traces[side], blocks[side]));
    let agreed = runs[0].iter().zip(&runs[1]).take_while(|(left, right)| left.1 == right.1).count();
    let steps = runs.each_ref().map(|run| run.get(agreed).map(|&(step, _)| step));
    let phase = (0..2).find_map(|side| Some(traces[side].place(steps[side]?).phase.phase))?;
    let [left, right] = runs.each_ref().map(|run| run.last().map(|&(_, text)| text));
    Some(Divergence { rejoins: left == right, ..Divergence::between(phase, steps, blocks.map(|block| block.steps)) })
}

/// Each step that changes the function's text, with a hash of the result.
fn versions(trace: &Trace, block: &BlockSpan) -> Vec<(StepId, u64)> {
    let (mut state, mut versions) = (State::default(), Vec::new());
    for step in block.steps.iter() {
        trace.advance(&mut state, step);
        versions.extend(trace.step(step).changed().then(|| (step, hash(listing::canonical(&state.dag)))));
    }
    versions.dedup_by_key(|&mut (_, text)| text);
    versions
}
