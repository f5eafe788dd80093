//! Goes through a trace's steps, and has each judged.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::coverage::CheckedStep;
use super::hvx;
use super::judge::Judge;
use super::objects::Objects;
use super::obligations::Obligations;
use super::prover::Prover;
use super::replay::Replay;
use super::rewrite::Rewrite;
use super::verdict::{Counterexample, Proof, Reason, Verdict};
use crate::analysis::selected_shuffle::is_selection;
use crate::eval::TargetInfo;
use crate::graph::{Dag, NodeClass, Opcode};
use crate::trace::{BooleanContents, Effects, Phase, Step, StepId, StepKind, Trace};

/// For checking many steps of one trace. Making one reads the whole input.
pub struct RefinementChecker<'a> {
    trace: &'a Trace,
    prover: Option<&'a Prover<'a>>,
    has_fast_math_option: bool,
    /// By function.
    objects: Vec<OnceLock<Objects>>,
}

/// Whether a step gets a verdict.
pub fn is_checked(step: &Step) -> bool {
    step.changed() || step.is_rewrite()
}

impl<'a> RefinementChecker<'a> {
    pub fn new(trace: &'a Trace, prover: Option<&'a Prover<'a>>) -> RefinementChecker<'a> {
        let objects = trace.functions().iter().map(|_| OnceLock::new()).collect();
        RefinementChecker { trace, prover, has_fast_math_option: has_fast_math_option(trace), objects }
    }

    /// For [`Trace::unloaded`] of the same trace.
    pub fn on<'b>(&'b self, trace: &'b Trace) -> RefinementChecker<'b> {
        RefinementChecker { trace, objects: self.objects.iter().map(|_| OnceLock::new()).collect(), ..*self }
    }

    /// `None` for a step that changes nothing.
    pub fn step(&self, step: StepId) -> Option<Verdict> {
        self.with_inner(step).pop().map(|checked| checked.verdict)
    }

    /// The step's inner steps, and then the step.
    pub fn with_inner(&self, step: StepId) -> Vec<CheckedStep> {
        if is_checked(self.trace.step(step)) {
            self.with_inner_steps(&mut self.replay_to(step), step)
        } else {
            Vec::new()
        }
    }

    /// Those of a block, in order.
    pub fn block(&self, block: usize) -> impl Iterator<Item = CheckedStep> {
        let (mut replay, steps) = (Replay::new(Dag::default()), self.trace.blocks()[block].steps.iter());
        steps
            .filter(|&step| self.trace.step(step).changed())
            .flat_map(move |step| self.with_inner_steps(&mut replay, step))
    }

    /// All, on all cores. `advance` is told how many more whole steps are done.
    pub fn all(&self, advance: impl Fn(usize) + Sync) -> Vec<CheckedStep> {
        let pieces = self.trace.map_pieces(|trace, blocks| {
            let (checker, advance) = (self.on(trace), &advance);
            let of_block = |block: usize| {
                let mut rest = trace.blocks()[block].steps;
                let tick =
                    |it: &CheckedStep| advance(it.step.outer() - std::mem::replace(&mut rest.start, it.step.outer()));
                let checked: Vec<CheckedStep> = checker.block(block).inspect(tick).collect();
                advance(rest.len());
                checked
            };
            blocks.into_par_iter().flat_map_iter(of_block).collect::<Vec<_>>()
        });
        let mut all = Vec::with_capacity(pieces.iter().map(Vec::len).sum());
        all.extend(pieces.into_iter().flatten());
        all
    }

    /// Lets `work` look at one step that has no inner steps.
    pub fn inspect<T>(&self, step: StepId, work: impl FnOnce(&Judge) -> T) -> T {
        let mut replay = self.replay_to(step);
        let effects = replay.start(self.trace.step(step), self.joins_parts(step));
        let rewrite = self.rewrite(&replay, step, &effects);
        work(&Judge { rewrite: &rewrite, obligations: &Obligations::of(&rewrite), prover: self.prover })
    }

    fn replay_to(&self, step: StepId) -> Replay {
        let first = if step.inner().is_some() { step.with_inner(1) } else { step };
        let mut replay = Replay::new(self.trace.state_before(first).dag);
        for earlier in first.until(step).iter() {
            let effects = replay.start(self.trace.step(earlier), self.joins_parts(earlier));
            replay.finish(&effects);
        }
        replay
    }

    fn joins_parts(&self, step: StepId) -> bool {
        step.inner().is_some() && self.trace.place(step).phase.phase != Phase::Legalize
    }

    /// A step that has inner steps gets the verdict of them all.
    fn with_inner_steps(&self, replay: &mut Replay, step: StepId) -> Vec<CheckedStep> {
        let inner = self.trace.inner_steps(step);
        if self.trace.step(step).inner().is_empty() {
            return vec![self.check(replay, step)];
        }
        let inner = inner.iter().filter(|&inner| is_checked(self.trace.step(inner)));
        let mut all: Vec<CheckedStep> = inner.map(|inner| self.check(replay, inner)).collect();
        replay.end_phase();
        let verdict = all.iter().fold(Verdict::NotChecked(Reason::NothingReplaced), |verdict, it| {
            verdict.and(match &it.verdict {
                Verdict::Differs(example) => {
                    Verdict::Differs(Box::new(Counterexample { inner: it.step.inner(), ..(**example).clone() }))
                }
                other => other.clone(),
            })
        });
        all.push(CheckedStep { step, verdict, is_generic: false, is_hvx_shuffle: false, is_sum: true });
        all
    }

    fn rewrite<'r>(&'r self, replay: &'r Replay, step: StepId, effects: &'r Effects) -> Rewrite<'r> {
        let place = self.trace.place(step);
        Rewrite {
            before: &replay.before,
            after: &replay.after,
            effects,
            kind: self.trace.step(step).kind,
            subject: self.trace.step(step).node,
            target: TargetInfo::of(&place.function.function),
            users: &replay.users,
            function: &place.function.function,
            objects: &self.objects[place.block.function],
            has_fast_math_option: self.has_fast_math_option,
            is_inferred: !self.trace.capabilities().observed_steps,
        }
    }

    fn check(&self, replay: &mut Replay, step: StepId) -> CheckedStep {
        let (trace, record) = (self.trace, self.trace.step(step));
        if trace.is_ir() {
            return CheckedStep {
                step,
                verdict: Verdict::NotChecked(Reason::Ir),
                is_generic: false,
                is_hvx_shuffle: false,
                is_sum: false,
            };
        }
        let effects = replay.start(record, self.joins_parts(step));
        let (rewrite, mut is_generic) = (self.rewrite(replay, step, &effects), false);
        let proof = if self.prover.is_some() { Proof::Undecided } else { Proof::NotTried };
        let verdict = match record.kind {
            _ if !rewrite.is_inferred
                && let Some(verdict) = hvx::check_step(trace, step, &replay.before, proof) =>
            {
                verdict
            }
            _ if effects.unfinished => Verdict::NotChecked(Reason::Unfinished),
            _ if !record.is_rewrite() => Verdict::NotChecked(Reason::NothingReplaced),
            kind if rewrite.is_inferred && kind != StepKind::Combine => Verdict::NotChecked(Reason::Log),
            _ if rewrite.is_inferred => self.on_any_target(&rewrite),
            _ => {
                let obligations = Obligations::of(&rewrite);
                is_generic = replaces_generic_nodes(&rewrite, &obligations);
                Judge { rewrite: &rewrite, obligations: &obligations, prover: self.prover }.verdict()
            }
        };
        replay.finish(&effects);
        CheckedStep { step, verdict, is_generic, is_hvx_shuffle: is_selection(trace, step), is_sum: false }
    }

    /// A log does not name its target. So a step differs only if it does for each byte order and each kind of boolean.
    fn on_any_target(&self, rewrite: &Rewrite) -> Verdict {
        use BooleanContents::*;
        let booleans = [
            (ZeroOrOne, ZeroOrAllOnes),
            (ZeroOrOne, ZeroOrOne),
            (ZeroOrAllOnes, ZeroOrAllOnes),
            (LowBitOnly, LowBitOnly),
        ];
        let mut examples = Vec::new();
        for (big_endian, (scalar_booleans, vector_booleans)) in
            [false, true].into_iter().flat_map(|it| booleans.map(|kinds| (it, kinds)))
        {
            let target = TargetInfo {
                big_endian,
                scalar_booleans,
                float_booleans: scalar_booleans,
                vector_booleans,
                ..rewrite.target
            };
            let rewrite = Rewrite { target, has_fast_math_option: true, ..*rewrite };
            match (Judge { rewrite: &rewrite, obligations: &Obligations::of(&rewrite), prover: self.prover }).verdict()
            {
                Verdict::Differs(example) => examples.push(example),
                Verdict::NotChecked(Reason::NothingReplaced) => break,
                other => return other,
            }
        }
        examples
            .into_iter()
            .min_by_key(|example| !example.is_warning)
            .map_or(Verdict::NotChecked(Reason::Log), Verdict::Differs)
    }
}

fn replaces_generic_nodes(rewrite: &Rewrite, obligations: &Obligations) -> bool {
    let (effects, rewritten) = (rewrite.effects, || obligations.rewritten.iter());
    let joins = rewritten().filter_map(|&id| rewrite.after.get(id)).filter(|node| node.op() == Opcode::Parts);
    let replacing = effects.replaced.iter().map(|pair| &pair.1).chain(joins.flat_map(|node| &node.operands));
    let news = replacing.map(|value| &value.node).chain(rewritten()).filter_map(|&id| rewrite.after.get(id));
    let mut nodes = rewritten().filter_map(|&id| rewrite.before.get(id)).chain(news).chain(&effects.added);
    matches!(rewrite.kind, StepKind::Combine | StepKind::Relegalize | StepKind::Legalize)
        && rewritten().next().is_some()
        && nodes.all(|node| node.class == NodeClass::Generic)
}

/// A trace holds no function's attributes, so any in the module counts.
fn has_fast_math_option(trace: &Trace) -> bool {
    trace.header().is_some_and(|header| {
        let mut texts = header.flags.iter().chain([&header.input.text]);
        texts.any(|text| ["-fp-math", "fp-contract", "-fma-level"].iter().any(|option| text.contains(option)))
    })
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
        let checker = RefinementChecker::new(&trace, None);
        let all = checker.all(|_| {});
        all.iter().for_each(|checked| assert_eq!(checker.step(checked.step).as_ref(), Some(&checked.verdict)));
        assert!(all.iter().any(|checked| checked.verdict.counterexample().is_some()));
        assert!(all.iter().any(|checked| checked.step.inner().is_some()));
    }
}
