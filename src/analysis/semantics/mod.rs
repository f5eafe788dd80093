//! Whether a step keeps the meaning of its graph, by running both graphs on the same inputs.
//!
//! Each replacement gives one of the step's `obligations`: the new value must refine the old one. It is tested in a
//! `cone` of nodes, which grows for as long as a difference shows: down to the `leaves`, whose values are unknown, and
//! up to the `sinks` that observe the value. If a small cone shows no difference, a larger one has none either. Only
//! a difference in the largest cone is reported.

mod cone;
mod coverage;
mod hvx;
mod inputs;
mod leaves;
mod memory;
mod obligations;
mod search;
mod sinks;
mod users;
mod verdict;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::eval::TargetInfo;
use crate::graph::{Dag, NodeId, Value};
use crate::trace::{Step, StepId, StepKind, Trace};
use cone::{Cone, Reach};
pub use coverage::{Coverage, Fraction};
use obligations::{Obligation, Obligations};
use search::Search;
use users::Users;
pub use verdict::{Counterexample, MismatchKind, Reason, Verdict};

/// A step with the graphs around it.
pub struct Rewrite<'a> {
    pub before: &'a Dag,
    pub after: &'a Dag,
    pub step: &'a Step,
    pub target: TargetInfo,
    /// In `before`.
    users: &'a Users,
    /// An option or an attribute may have let LLVM use fast math, with no flag on a node.
    has_fast_math_option: bool,
}

pub struct CheckedStep {
    pub step: StepId,
    pub verdict: Verdict,
    /// Whether it is a combine that replaces generic nodes that touch no memory with generic nodes.
    pub is_generic: bool,
}

/// `None` for a step that changes nothing.
pub fn check_step(trace: &Trace, step: StepId) -> Option<Verdict> {
    RefinementChecker::of(trace).step(step)
}

/// For checking many steps of one trace. Making one reads the whole input.
#[derive(Clone, Copy)]
pub struct RefinementChecker<'a> {
    trace: &'a Trace,
    has_fast_math_option: bool,
}

impl<'a> RefinementChecker<'a> {
    pub fn of(trace: &'a Trace) -> RefinementChecker<'a> {
        RefinementChecker { trace, has_fast_math_option: has_fast_math_option(trace) }
    }

    /// `None` for a step that changes nothing.
    pub fn step(self, step: StepId) -> Option<Verdict> {
        let start = || Replay::new(self.trace, self.trace.state_before(step).dag, self.has_fast_math_option);
        self.trace.step(step).changed().then(|| start().check_step(step).verdict)
    }

    /// The verdict on each changing step of a block.
    pub fn block(self, block: usize) -> impl Iterator<Item = (StepId, Verdict)> {
        checked_steps(self.trace, block, self.has_fast_math_option).map(|checked| (checked.step, checked.verdict))
    }
}

/// Every changing step, on all cores. `tick` is called after each.
pub fn check_trace(trace: &Trace, tick: impl Fn() + Sync) -> Vec<CheckedStep> {
    let has_fast_math_option = has_fast_math_option(trace);
    let blocks = (0..trace.blocks().len()).into_par_iter();
    blocks.flat_map_iter(|block| checked_steps(trace, block, has_fast_math_option).inspect(|_| tick())).collect()
}

fn checked_steps(trace: &Trace, block: usize, has_fast_math_option: bool) -> impl Iterator<Item = CheckedStep> {
    let mut replay = Replay::new(trace, Dag::default(), has_fast_math_option);
    let steps = trace.blocks()[block].steps.iter();
    steps.filter(|&step| trace.step(step).changed()).map(move |step| replay.check_step(step))
}

/// A trace holds no function's attributes, so any in the module counts.
fn has_fast_math_option(trace: &Trace) -> bool {
    trace.header().is_some_and(|header| {
        let mut texts = header.flags.iter().chain([&header.input.text]);
        texts.any(|text| text.contains("-fp-math") || text.contains("fp-contract"))
    })
}

/// Two copies of the graph, one a step behind the other, so that no step costs a copy.
struct Replay<'a> {
    trace: &'a Trace,
    before: Dag,
    after: Dag,
    users: Users,
    has_fast_math_option: bool,
}

impl<'a> Replay<'a> {
    fn new(trace: &'a Trace, dag: Dag, has_fast_math_option: bool) -> Replay<'a> {
        Replay { trace, users: Users::of(&dag), before: dag.clone(), after: dag, has_fast_math_option }
    }

    fn check_step(&mut self, index: StepId) -> CheckedStep {
        let (trace, step) = (self.trace, self.trace.step(index));
        if trace.is_ir() {
            return CheckedStep { step: index, verdict: Verdict::NotChecked(Reason::Ir), is_generic: false };
        }
        if !trace.capabilities().observed_steps {
            return CheckedStep { step: index, verdict: Verdict::NotChecked(Reason::Log), is_generic: false };
        }
        step.effects().apply_to(&mut self.after);
        let rewrite = Rewrite {
            before: &self.before,
            after: &self.after,
            step,
            target: TargetInfo::of(&trace.place(index).function.function),
            users: &self.users,
            has_fast_math_option: self.has_fast_math_option,
        };
        let verdict = hvx::check_step(trace, index, &self.before).unwrap_or_else(|| rewrite.check_step());
        let checked = CheckedStep { step: index, verdict, is_generic: coverage::is_generic(&rewrite) };
        self.users.apply(&self.before, step.effects());
        step.effects().apply_to(&mut self.before);
        checked
    }
}

impl Rewrite<'_> {
    fn check_step(&self) -> Verdict {
        if self.step.kind == StepKind::Build {
            return Verdict::NotChecked(Reason::NothingReplaced);
        }
        if self.step.effects().unfinished {
            return Verdict::NotChecked(Reason::Unfinished);
        }
        let obligations = Obligations::of(self);
        let (mut unchecked, mut all_inputs, mut all_exhaustive) = (obligations.unchecked.clone(), 0, true);
        for obligation in &obligations.list {
            match self.try_obligation(&obligations, obligation) {
                Ok(Verdict::NoDifference { inputs, exhaustive }) => {
                    all_inputs += inputs;
                    all_exhaustive &= exhaustive;
                }
                Ok(Verdict::NotChecked(reason)) | Err(reason) => unchecked = unchecked.or(Some(reason)),
                Ok(differs) => return differs,
            }
        }
        unchecked.map_or(Verdict::NoDifference { inputs: all_inputs, exhaustive: all_exhaustive }, Verdict::NotChecked)
    }

    fn try_obligation(&self, obligations: &Obligations, obligation: &Obligation) -> Result<Verdict, Reason> {
        let (mut hints, mut opened, mut uncertainty) = (Vec::new(), FxHashSet::default(), None);
        if obligation.old.value == obligation.new.value {
            opened.insert(obligation.old.value.node);
        }
        for reach in [Reach::Step, Reach::Near, Reach::Leaves] {
            let cone = Cone::new(self, obligations, vec![obligation.clone()], reach, &opened)?;
            match Search::new(&cone, &hints).any_difference() {
                Ok(found) => hints = found,
                Err(verdict) => return Ok(verdict),
            }
            if let Some(reason) = cone.leaves.opaque() {
                return Err(reason);
            }
            let is_whole = reach != Reach::Step && !cone.leaves.has_cuts();
            (uncertainty, opened) = (cone.leaves.one_sided(), cone.opened);
            if is_whole {
                break;
            }
        }
        let observers = users::observers(self, obligations, obligation, &mut opened);
        let cone = Cone::new(self, obligations, observers, Reach::Leaves, &opened)?;
        let uncertainty = uncertainty.or(cone.leaves.one_sided()).or(cone.fast_math_node(self));
        Ok(Search::new(&cone, &hints).verdict(uncertainty))
    }

    /// Whether the node is the same operation on both sides, whatever became of its operands and flags.
    fn keeps(&self, id: NodeId) -> bool {
        let versions = self.before.get(id).zip(self.after.get(id));
        versions.is_some_and(|(old, new)| old.opcode == new.opcode && old.types == new.types)
    }
}

fn type_of(dag: &Dag, value: Value) -> Option<&str> {
    dag.get(value.node)?.type_name(value.result)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::file::Reader;

    #[test]
    fn a_verdict_is_the_same_however_it_is_reached() {
        let text = include_str!("../../../assets/recordings/x86-miscompile.ll.dagtrace");
        let (mut reader, mut trace) = (Reader::new(text.as_bytes()), Trace::default());
        while let Some(event) = reader.next_event().unwrap() {
            trace.push(event).unwrap();
        }
        let together: Vec<_> = check_trace(&trace, || {}).into_iter().map(|it| (it.step, it.verdict)).collect();
        let alone: Vec<_> = trace.steps().iter().filter_map(|step| Some((step, check_step(&trace, step)?))).collect();
        assert_eq!(together, alone);
        assert!(alone.iter().any(|(_, verdict)| matches!(verdict, Verdict::Differs(_))));
    }
}
