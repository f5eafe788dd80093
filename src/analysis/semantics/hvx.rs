//! The verdict on the selection of an HVX shuffle, which takes in its nested steps.

use super::verdict::{Counterexample, MismatchKind, Proof, Reason, Subject, Verdict};
use crate::analysis::selected_shuffle::{SelectedShuffle, TRIALS, Trial, Unchecked};
use crate::eval::Undef;
use crate::graph::Dag;
use crate::trace::{StepId, Trace};

/// `None` for any other step. `before` is the graph before the step.
pub fn check_step(trace: &Trace, step: StepId, before: &Dag, proof: Proof) -> Option<Verdict> {
    Some(match SelectedShuffle::at(trace, step, before)? {
        Ok(selected) => match &selected.witness {
            Some(witness) => Verdict::Differs(Box::new(counterexample(&selected, witness))),
            None => Verdict::NoDifference { inputs: TRIALS, exhaustive: false, proof },
        },
        Err(Unchecked::Unfinished) => Verdict::NotChecked(Reason::Unfinished),
        Err(Unchecked::Unknown(value, opcode)) => Verdict::NotChecked(Reason::Unknown(value.node, opcode.into())),
        Err(Unchecked::Unreadable) => Verdict::NotChecked(Reason::Unreadable),
    })
}

fn counterexample(selected: &SelectedShuffle, witness: &Trial) -> Counterexample {
    let run = |side: usize, undef| selected.programs[side].run_all(undef, selected.feed(witness, side));
    let (before, mut after) = (run(0, Undef::Cover), run(1, witness.undef));
    // The selector gives its result any type of the right size, and a wrong lane must be named in the shuffle's.
    if let Some(((_, wanted), (_, found))) = before.last().zip(after.last_mut()) {
        *found = found.bitcast_to(wanted.width, false);
    }
    let is_input = |value| selected.inputs.iter().any(|input| input.before == value);
    let inputs = before.iter().filter(|(value, _)| is_input(*value)).cloned().collect();
    let (old, new) = (selected.shuffle, selected.result);
    let compared = before.last().zip(after.last()).map(|(old, new)| [old.1.clone(), new.1.clone()]);
    Counterexample {
        inputs,
        old,
        new,
        subject: Subject::Value,
        compared,
        on_machine: None,
        before,
        after,
        kind: MismatchKind::Value,
        is_warning: false,
        poison: None,
        observer: None,
        inner: None,
    }
}
