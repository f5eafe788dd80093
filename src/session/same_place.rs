//! Finding a step again in the recording of an edited input, where step and node numbers have shifted.

use crate::trace::{BlockSpan, FunctionSpan, StepId, Trace};

/// The step of `new` that is most like `step` of `old`. `None` if its function is gone, or may still be growing.
pub(super) fn find(old: &Trace, step: StepId, new: &Trace) -> Option<StepId> {
    if let Some(inner) = step.inner() {
        let outer = find(old, step.outer(), new)?;
        return Some(new.inner_steps(outer).iter().take(inner).next_back().unwrap_or(outer));
    }
    let place = old.place(step);
    let index = new.functions().iter().position(|span| span.function.name == place.function.function.name)?;
    if index + 1 == new.functions().len() && new.end().is_none() {
        return None;
    }
    let function = &new.functions()[index];

    // Several blocks can have one name, so they count in order.
    let name = &place.block.block.name;
    let earlier = blocks_named(old, place.function, name).take_while(|span| span.steps.end <= step).count();
    let by_position = || blocks(new, function).take(place.phase.block - place.function.blocks.start + 1).last();
    let block = blocks_named(new, function, name).take(earlier + 1).last().or_else(by_position)?;

    let phases = new.phases()[block.phases.clone()].iter().filter(|span| !span.steps.is_empty());
    let Some(phase) = phases.filter(|span| span.phase <= place.phase.phase).max_by_key(|span| span.phase) else {
        return Some(block.steps.start);
    };
    if phase.phase != place.phase.phase {
        return Some(phase.steps.last());
    }

    let aim = phase.steps.start + (step - place.phase.steps.start);
    let (wanted, opcode) = (old.step(step), old.subject(step).map(|node| &node.opcode));
    phase.steps.iter().min_by_key(|&candidate| {
        let found = new.step(candidate);
        let is_alike = found.kind == wanted.kind && new.subject(candidate).map(|node| &node.opcode) == opcode;
        (!is_alike, is_alike && found.changed() != wanted.changed(), candidate.number().abs_diff(aim.number()))
    })
}

fn blocks<'a>(trace: &'a Trace, function: &FunctionSpan) -> impl Iterator<Item = &'a BlockSpan> {
    trace.blocks()[function.blocks.clone()].iter().filter(|span| !span.steps.is_empty())
}

fn blocks_named<'a>(trace: &'a Trace, function: &FunctionSpan, name: &str) -> impl Iterator<Item = &'a BlockSpan> {
    blocks(trace, function).filter(move |span| span.block.name == name)
}
