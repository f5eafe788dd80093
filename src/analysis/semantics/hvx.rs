//! The verdict on the selection of an HVX shuffle, which takes in its nested steps.

use super::{Counterexample, MismatchKind, Reason, Verdict};
use crate::analysis::selected_shuffle::{SelectedShuffle, TRIALS, Trial, Unchecked};
use crate::eval::Undef;
use crate::graph::Dag;
use crate::trace::{StepId, Trace};

/// `None` for any other step. `before` is the graph before the step.
pub fn check_step(trace: &Trace, step: StepId, before: &Dag) -> Option<Verdict> {
    Some(match SelectedShuffle::at(trace, step, before)? {
        Ok(selected) => match &selected.witness {
            Some(witness) => Verdict::Differs(Box::new(counterexample(&selected, witness))),
            None => Verdict::NoDifference { inputs: TRIALS, exhaustive: false },
        },
        Err(Unchecked::Unfinished) => Verdict::NotChecked(Reason::Unfinished),
        Err(Unchecked::Unknown(value, opcode)) => Verdict::NotChecked(Reason::Unknown(value.node, opcode.into())),
        Err(Unchecked::Unreadable) => Verdict::NotChecked(Reason::Unreadable),
    })
}

fn counterexample(selected: &SelectedShuffle, witness: &Trial) -> Counterexample {
    let run = |side: usize, undef| selected.programs[side].run_all(undef, selected.feed(witness, side)).0;
    let (before, mut after) = (run(0, Undef::Cover), run(1, witness.undef));
    // The selector gives its result any type of the right size, and a wrong lane must be named in the shuffle's.
    if let Some(((_, wanted), (_, found))) = before.last().zip(after.last_mut()) {
        *found = found.bitcast_to(wanted.width, false);
    }
    let is_input = |value| selected.inputs.iter().any(|input| input.before == value);
    let inputs = before.iter().filter(|(value, _)| is_input(*value)).cloned().collect();
    let (old, new) = (selected.shuffle, selected.result);
    Counterexample { inputs, old, new, before, after, kind: MismatchKind::Value, observer: None }
}
