//! A cone as conditions on its inputs: when the graph before the step is defined, and when the one after it differs.

use super::cone::Cone;
use super::memory::{Effect, Memory, Side, Window};
use super::obligations::{Consequence, Obligation};
use super::rewrite::{AFTER, BEFORE};
use super::verdict::{MismatchKind, Reason, Subject};
use crate::eval::Shape;
use crate::eval::symbolic::{Evaluation, Lanes, Mode, Run, Term, Terms};
use crate::graph::{NodeId, Value};

pub struct Query<'a, 't> {
    pub cone: &'a Cone,
    pub terms: &'t Terms,
    window: Option<&'a Window>,
    memory: Option<Memory<'a, 't>>,
    pub old: Execution<'a, 't>,
    pub new: Execution<'a, 't>,
    pub checks: Vec<Check<'t>>,
    pub is_defined: Term<'t>,
}

pub struct Execution<'a, 't> {
    pub run: Run<'t>,
    pub values: Evaluation<'a, 't>,
}

/// One thing that may differ.
pub struct Check<'t> {
    /// It is a part of what the cone tests, and not of what comes of that.
    pub is_tested: bool,
    pub consequence: Consequence,
    /// The values that it is named by, before and after.
    pub values: [Value; 2],
    pub subject: Subject,
    /// Where it is no comparison of lanes.
    pub kind: Option<MismatchKind>,
    pub lanes: Option<[Lanes<'t>; 2]>,
    pub has_other_bits: Term<'t>,
    /// By its bits, or only by what LLVM may make of it.
    pub differs: Term<'t>,
}

/// The conditions for a verdict, each of which implies the one before it.
pub struct Conditions<'t> {
    /// A difference gets as far as a node that may see it.
    pub escapes: Term<'t>,
    /// A node certainly sees it.
    pub is_seen: Term<'t>,
    /// It is in the bits that either machine computes.
    pub is_wrong: Term<'t>,
    /// The checks on the first machine, where those are others.
    pub on_machine: Option<Vec<Check<'t>>>,
    /// What it may hang on when it escapes and no check says why it is not seen.
    pub alias: Option<Reason>,
}

impl<'a, 't> Query<'a, 't> {
    /// `mode` is for the graph before the step.
    pub fn new(terms: &'t Terms, cone: &'a Cone, window: Option<&'a Window>, mode: Mode) -> Query<'a, 't> {
        let memory = window.map(Memory::new);
        let execute = |side, mode| execute(cone, window.zip(memory.as_ref()), side, Run::new(terms, mode));
        let (old, new) = (execute(BEFORE, mode), execute(AFTER, Mode::Choose));
        // The graph before the step holds a division that it keeps too, if not in this cone.
        let kept = new.values.traps.iter().filter(|(value, _)| cone.unchanged.contains(&value.node));
        let is_defined = !terms.any(old.values.traps.iter().chain(kept).map(|trap| trap.1));
        let mut query = Query { cone, terms, window, memory, old, new, checks: Vec::new(), is_defined };
        query.is_defined =
            is_defined & terms.all(query.with_memory(&query.new, |memory, old, _| memory.is_defined(old)));
        query.checks = query.checks_of(&query.new);
        query
    }

    fn with_memory<T>(
        &self,
        new: &Execution<'_, 't>,
        work: impl FnOnce(&Memory<'a, 't>, &Side<'_, 't>, &Side<'_, 't>) -> T,
    ) -> Option<T> {
        let input = |access, shape| found_by(self.cone, self.terms, access, shape);
        let old = Side { index: BEFORE, run: &self.old.run, values: &self.old.values, input: &input };
        Some(work(
            self.memory.as_ref()?,
            &old,
            &Side { index: AFTER, run: &new.run, values: &new.values, input: &input },
        ))
    }

    fn checks_of(&self, new: &Execution<'_, 't>) -> Vec<Check<'t>> {
        let (cone, mut checks) = (self.cone, Vec::new());
        if cone.is_of_memory {
            let effects = self.with_memory(new, |memory, old, new| memory.effects(old, new));
            checks.extend(effects.into_iter().flatten().map(Check::of_effect));
        }
        for (at, Obligation { old, new: observation, consequence }) in cone.obligations.iter().enumerate() {
            let lanes = [old.read(&self.old.run, &self.old.values), observation.read(&new.run, &new.values)];
            let check = Check::of_lanes(lanes, [old.value, observation.value], consequence.clone());
            checks.push(Check { is_tested: at == 0 && !cone.is_of_memory, ..check });
        }
        for &(value, traps) in new.values.traps.iter().filter(|(value, _)| !cone.unchanged.contains(&value.node)) {
            let check = Check::of_condition(MismatchKind::Trap(value), value.node, value, traps);
            checks.push(Check { subject: Subject::Value, ..check });
        }
        checks
    }

    fn any(&self, checks: &[Check<'t>], term: impl Fn(&Check<'t>) -> Option<Term<'t>>) -> Term<'t> {
        self.terms.any(checks.iter().filter_map(term))
    }

    fn breaks_premise(&self) -> Term<'t> {
        self.any(&self.checks, |it| matches!(it.consequence, Consequence::Premise(_)).then_some(it.differs))
    }

    /// When what the cone tests differs at all.
    pub fn differs(&self) -> Term<'t> {
        self.is_defined & (self.breaks_premise() | self.any(&self.checks, |it| it.is_tested.then_some(it.differs)))
    }

    pub fn escapes(&self) -> Term<'t> {
        self.differs()
            & self.any(&self.checks, |it| (!matches!(it.consequence, Consequence::Open)).then_some(it.differs))
    }

    pub fn conditions(&self) -> Conditions<'t> {
        let (escapes, apart) =
            (self.escapes(), self.with_memory(&self.new, |memory, old, _| memory.are_apart(old)).flatten());
        let is_observed = self.any(&self.checks, |it| it.observer().map(|_| it.differs));
        let is_seen = escapes & is_observed & !self.breaks_premise() & self.terms.all(apart.map(|it| it.0));
        let has_other_bits = |checks: &[Check<'t>]| self.any(checks, |it| it.observer().map(|_| it.has_other_bits));
        let on = |machine| {
            let run = Run::new(self.terms, Mode::Machine(machine));
            self.checks_of(&execute(self.cone, self.window.zip(self.memory.as_ref()), AFTER, run))
        };
        let machines = (self.new.run.has_asked_machine() && !is_seen.is_never_set()).then(|| [0, 1].map(on));
        let is_wrong = match &machines {
            Some([first, second]) => is_seen & has_other_bits(first) & has_other_bits(second),
            None => is_seen & has_other_bits(&self.checks),
        };
        let (on_machine, alias) = (machines.map(|[first, _]| first), apart.map(|it| Reason::Alias(it.1)));
        Conditions { escapes, is_seen, is_wrong, on_machine, alias }
    }

    pub fn has_read_memory(&self, access: NodeId) -> bool {
        self.memory.as_ref().is_some_and(|memory| memory.has_read(BEFORE, access) || memory.has_read(AFTER, access))
    }

    /// An uncertain input that only one side reads.
    pub fn one_sided(&self) -> Option<Reason> {
        self.cone
            .leaves
            .one_sided(|side, access| self.memory.as_ref().is_some_and(|memory| memory.has_read(side, access)))
    }
}

fn found_by<'t>(cone: &Cone, terms: &'t Terms, access: NodeId, shape: Shape) -> Lanes<'t> {
    cone.leaves.source(terms, cone.leaves.in_memory(access).expect("each access of the window has a leaf"), shape)
}

fn execute<'a, 't>(
    cone: &'a Cone,
    memory: Option<(&Window, &Memory<'_, 't>)>,
    index: usize,
    run: Run<'t>,
) -> Execution<'a, 't> {
    let input = |access, shape| found_by(cone, run.terms, access, shape);
    let values = cone.programs[index].build(&run, |value, _, values| {
        match memory.and_then(|(window, memory)| Some((window.load(index, value)?, memory))) {
            Some((load, memory)) => memory.load(&Side { index, run: &run, values, input: &input }, load),
            None => cone.leaves.lanes(&run, cone.leaves.place(index, value)),
        }
    });
    Execution { run, values }
}

impl<'t> Check<'t> {
    fn of_lanes(lanes: [Lanes<'t>; 2], values: [Value; 2], consequence: Consequence) -> Check<'t> {
        let (terms, pairs) = (lanes[BEFORE][0].bits.terms, || lanes[BEFORE].iter().zip(&lanes[AFTER]));
        let has_other_bits = terms.any(pairs().map(|(&old, new)| new.has_other_bits_than(old)));
        let differs = has_other_bits | terms.any(pairs().map(|(old, new)| new.poison & !old.poison));
        Check {
            is_tested: true,
            consequence,
            values,
            subject: Subject::Value,
            kind: None,
            lanes: Some(lanes),
            has_other_bits,
            differs,
        }
    }

    fn of_condition(kind: MismatchKind, node: NodeId, value: Value, differs: Term<'t>) -> Check<'t> {
        let has_other_bits = if kind > MismatchKind::Poison { differs } else { differs.like(0) };
        let (consequence, subject) = (Consequence::Observed(node), Subject::Address(node));
        Check {
            is_tested: true,
            consequence,
            values: [value; 2],
            subject,
            kind: Some(kind),
            lanes: None,
            has_other_bits,
            differs,
        }
    }

    fn of_effect(effect: Effect<'t>) -> Check<'t> {
        match effect {
            Effect::Bytes { store, value, old, new } => Check {
                subject: Subject::Memory(store),
                ..Check::of_lanes([old, new], [value; 2], Consequence::Observed(store))
            },
            Effect::Address { access, pointer, is_poison } => {
                Check::of_condition(MismatchKind::Poison, access, pointer, is_poison)
            }
            Effect::Alignment { access, pointer, claimed, is_broken, is_certain } => {
                let check = Check::of_condition(MismatchKind::Alignment(claimed), access, pointer, is_broken);
                let hidden = Consequence::Hidden(Reason::Alignment(access, "access".into()));
                if is_certain { check } else { Check { consequence: hidden, ..check } }
            }
            Effect::Order { accesses, pointer, conflicts } => {
                Check::of_condition(MismatchKind::Order(accesses), accesses[1], pointer, conflicts)
            }
        }
    }

    pub fn observer(&self) -> Option<NodeId> {
        if let Consequence::Observed(node) = self.consequence { Some(node) } else { None }
    }
}
