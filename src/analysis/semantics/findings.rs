//! The verdict on the largest cone: confirms a difference, shrinks it, and makes a counterexample of it.

use super::inputs::Trial;
use super::leaves::{Form, Kind, PAGE_BITS};
use super::obligations::Consequence;
use super::query::{Check, Conditions, Query};
use super::rewrite::{AFTER, BEFORE, Rewrite};
use super::search::{Hints, Search};
use super::verdict::{Counterexample, MismatchKind, PoisonPath, Reason, Subject, Verdict};
use crate::eval::symbolic::{Evaluation, Lane, Lanes, Model, Term, datum_of, low_ones};
use crate::graph::{Opcode, Value};

/// A difference must survive this many values of the uncertain leaves.
const UNCERTAIN_VALUES: usize = 24;
const MAX_UNCERTAIN_TRIALS: usize = 12;
const MAX_SHRINKS: usize = 2000;

/// What the trials so far have shown.
pub struct Findings<'a, 't> {
    conditions: &'a Conditions<'t>,
    /// With this, no difference is certain.
    uncertainty: Option<Reason>,
    hidden: Option<Reason>,
    warning: Option<Trial>,
    wrong: Option<Trial>,
    unconfirmed: usize,
}

impl<'a, 't> Findings<'a, 't> {
    pub fn new(
        query: &'a Query<'a, 't>,
        conditions: &'a Conditions<'t>,
        hints: &Hints,
        uncertainty: Option<Reason>,
    ) -> (Findings<'a, 't>, Search<'a, 't>) {
        let terms: Vec<Term> =
            query.checks.iter().map(|it| it.differs).chain([conditions.is_seen, conditions.is_wrong]).collect();
        let findings = Findings { conditions, uncertainty, hidden: None, warning: None, wrong: None, unconfirmed: 0 };
        (findings, Search::new(query, conditions.escapes, &terms, hints))
    }

    pub fn is_empty(&self) -> bool {
        self.hidden.is_none() && self.warning.is_none() && self.wrong.is_none()
    }

    /// Whether no other trial can change the verdict.
    pub fn is_final(&self) -> bool {
        self.wrong.is_some() || self.uncertainty.is_some() && self.hidden.is_some()
    }

    pub fn has_warning(&self) -> bool {
        self.warning.is_some()
    }

    /// A solver's counterexample counts only if the evaluator finds it to be one.
    pub fn replay(&mut self, search: &mut Search<'_, 't>, trial: &Trial) {
        if search.holds(trial) {
            self.add(search, trial);
        }
    }

    /// Takes a trial in which a difference escapes, and says whether to stop.
    pub fn add(&mut self, search: &mut Search<'_, 't>, trial: &Trial) -> bool {
        let Conditions { is_seen, is_wrong, alias, .. } = self.conditions;
        search.model.run(trial);
        let is_wrong_here = search.model.holds(*is_wrong);
        if self.uncertainty.is_some() {
            self.hidden.clone_from(&self.uncertainty);
        } else if !search.model.holds(*is_seen) {
            let reason = |check: &Check| match &check.consequence {
                Consequence::Hidden(reason) | Consequence::Premise(reason) if search.model.holds(check.differs) => {
                    Some(reason.clone())
                }
                _ => None,
            };
            self.hidden = self.hidden.take().or_else(|| search.query.checks.iter().find_map(reason)).or(alias.clone());
        } else if is_wrong_here || self.warning.is_none() {
            match confirm(search, trial, if is_wrong_here { *is_wrong } else { *is_seen }) {
                Ok(trial) if is_wrong_here => self.wrong = Some(trial),
                Ok(trial) => self.warning = Some(trial),
                Err(reason) => (self.hidden, self.unconfirmed) = (Some(reason), self.unconfirmed + 1),
            }
        }
        self.is_final() || self.unconfirmed >= MAX_UNCERTAIN_TRIALS
    }

    /// `None` if there is no difference.
    pub fn verdict(self, search: &mut Search<'_, 't>, rewrite: &Rewrite) -> Option<Verdict> {
        let is_warning = self.wrong.is_none();
        let Some(trial) = self.wrong.or(self.warning) else { return self.hidden.map(Verdict::NotChecked) };
        let trial = shrink(search, trial, if is_warning { self.conditions.is_seen } else { self.conditions.is_wrong });
        Some(Verdict::Differs(Box::new(counterexample(search.query, self.conditions, &trial, rewrite, is_warning)?)))
    }
}

/// A difference is certain if it is there with aligned addresses, and whatever the uncertain leaves are.
fn confirm(search: &mut Search, trial: &Trial, condition: Term) -> Result<Trial, Reason> {
    let (leaves, mut trial) = (&search.query.cone.leaves.list, trial.clone());
    let leaf = |search: &Search, place: usize| &leaves[search.inputs.list[place].leaf];
    let (addresses, uncertain): (Vec<usize>, Vec<usize>) = (0..search.inputs.list.len())
        .filter(|&place| leaf(search, place).kind != Kind::Free)
        .partition(|&place| matches!(leaf(search, place).kind, Kind::Address(_)));
    let fails = |search: &mut Search, trial: &Trial, suspects: &[usize]| {
        search.model.run(trial);
        let blamed = suspects.iter().find_map(|&place| leaf(search, place).uncertainty());
        if search.model.holds(condition) { Ok(()) } else { Err(blamed.unwrap_or(Reason::TooLarge)) }
    };
    for (page, &place) in (1..).zip(&addresses) {
        search.inputs.list[place].lanes.iter().for_each(|&(at, width)| trial[at] = page << PAGE_BITS & low_ones(width));
    }
    fails(search, &trial, &addresses)?;
    let mut other = trial.clone();
    for round in (0..UNCERTAIN_VALUES).filter(|_| !uncertain.is_empty()) {
        let fresh =
            if round < 3 { search.inputs.trial(|_, _| (round as u128).wrapping_sub(1)) } else { search.inputs.all() };
        for input in uncertain.iter().map(|&place| &search.inputs.list[place]) {
            input
                .lanes
                .iter()
                .map(|lane| lane.0)
                .chain(input.poison.iter().copied())
                .for_each(|at| other[at] = fresh[at]);
        }
        fails(search, &other, &uncertain)?;
    }
    Ok(trial)
}

/// Makes inputs zero, then lanes, and then what is left small, for as long as the condition holds.
fn shrink(search: &mut Search, mut trial: Trial, condition: Term) -> Trial {
    let leaves = &search.query.cone.leaves.list;
    let inputs = search.inputs.list.iter().filter(|input| !matches!(leaves[input.leaf].kind, Kind::Address(_)));
    let groups = inputs.flat_map(|input| [input.poison.clone(), input.lanes.iter().map(|lane| lane.0).collect()]);
    let groups: Vec<Vec<usize>> =
        groups.chain([search.inputs.choices.iter().map(|choice| choice.0).collect()]).collect();
    let mut budget = MAX_SHRINKS.min((1 << 24) / search.model.cost().max(1));
    let mut adopt = |trial: &mut Trial, variables: &[usize], number: u128| {
        if budget == 0 || variables.iter().all(|&at| trial[at] <= number) {
            return budget > 0;
        }
        budget -= 1;
        let mut smaller = trial.clone();
        variables.iter().for_each(|&at| smaller[at] = number);
        confirm(search, &smaller, condition).map(|smaller| *trial = smaller).is_ok()
    };
    groups.iter().for_each(|group| _ = adopt(&mut trial, group, 0));
    for &at in groups.iter().flatten() {
        if !(0..2).any(|small| adopt(&mut trial, &[at], small)) {
            for bit in (0..128).rev() {
                let smaller = trial[at] & !(1 << bit);
                adopt(&mut trial, &[at], smaller);
            }
        }
    }
    trial
}

fn counterexample(
    query: &Query,
    conditions: &Conditions,
    trial: &Trial,
    rewrite: &Rewrite,
    is_warning: bool,
) -> Option<Counterexample> {
    let (leaves, machine) = (&query.cone.leaves, conditions.on_machine.as_ref().unwrap_or(&query.checks));
    let inputs: Vec<(Value, Lanes)> =
        (0..leaves.list.len()).map(|at| (leaves.list[at].value, leaves.lanes(&query.old.run, at))).collect();
    let checks = || query.checks.iter().chain(machine);
    let lanes = query
        .old
        .values
        .all()
        .chain(query.new.values.all())
        .flat_map(|it| it.1)
        .chain(inputs.iter().flat_map(|it| &it.1));
    let lanes = lanes.chain(checks().flat_map(|check| check.lanes.iter().flatten().flatten()));
    let mut model = Model::of(
        query.terms,
        lanes.flat_map(|lane| lane.terms()).chain(checks().flat_map(|it| [it.differs, it.has_other_bits])),
    );
    let mut trial = trial.clone();
    trial.resize(query.terms.variables().len(), 0);
    model.run(&trial);
    let datum = |lanes: &[Lane]| datum_of(&lanes.iter().map(|lane| lane.in_model(&model)).collect::<Lanes>());

    let differing = || (0..query.checks.len()).filter(|&at| model.holds(query.checks[at].differs));
    let is_wrong = |&at: &usize| machine.get(at).is_some_and(|check| model.holds(check.has_other_bits));
    let seen = differing().filter(|&at| query.checks[at].observer().is_some()).min_by_key(|at| !is_wrong(at))?;
    let tested =
        if query.checks[seen].is_tested { seen } else { differing().find(|&at| query.checks[at].is_tested)? };
    let (seen, on_machine, tested) = (&query.checks[seen], machine.get(tested), &query.checks[tested]);
    let kind = seen.kind.unwrap_or(match new_poison(&model, seen) {
        Some(_) => MismatchKind::Poison,
        None if is_warning => MismatchKind::Unspecified,
        None => MismatchKind::Value,
    });
    let [old, new] = tested.values;
    let is_of_parts = rewrite.after.get(new.node).is_some_and(|node| node.op() == Opcode::Parts);
    let plain = |lanes: &Lanes| datum(&lanes.iter().map(|lane| Lane::exact(lane.bits)).collect::<Lanes>());
    let is_found =
        |at: usize| !matches!(leaves.list[at].form, Form::InMemory) || query.has_read_memory(inputs[at].0.node);
    let mut shown: Vec<_> =
        (0..inputs.len()).filter(|&at| is_found(at)).map(|at| (inputs[at].0, datum(&inputs[at].1))).collect();
    shown.sort_by_key(|(value, _)| *value);
    let all = |values: &Evaluation| values.all().map(|(value, lanes)| (value, datum(lanes))).collect();
    Some(Counterexample {
        inputs: shown,
        old,
        new,
        subject: if is_of_parts && tested.subject == Subject::Value { Subject::Parts } else { tested.subject },
        compared: tested.lanes.as_ref().map(|sides| sides.each_ref().map(|lanes| datum(lanes))),
        on_machine: new_poison(&model, tested).and_then(|_| Some(plain(&on_machine?.lanes.as_ref()?[AFTER]))),
        before: all(&query.old.values),
        after: all(&query.new.values),
        kind,
        is_warning,
        poison: [tested, seen]
            .into_iter()
            .filter(|_| kind == MismatchKind::Poison)
            .find_map(|it| poison_path(query, &model, rewrite, it)),
        observer: seen.observer().filter(|_| seen.kind.is_none() && seen.subject == Subject::Value),
        inner: None,
    })
}

/// The first lane of a check that is poison and was not.
fn new_poison(model: &Model, check: &Check) -> Option<usize> {
    let sides = check.lanes.as_ref()?;
    sides[BEFORE].iter().zip(&sides[AFTER]).position(|(old, new)| model.holds(new.poison) && !model.holds(old.poison))
}

fn poison_path(query: &Query, model: &Model, rewrite: &Rewrite, check: &Check) -> Option<PoisonPath> {
    let (value, lanes) = (check.values[AFTER], query.new.values.find(check.values[AFTER])?);
    // The check's lanes are the value's, or else its bytes.
    let wrong =
        new_poison(model, check).zip(check.lanes.as_ref()).map(|(at, sides)| at * lanes.len() / sides[AFTER].len());
    let lane = wrong.into_iter().chain(0..lanes.len()).find(|&at| model.holds(lanes[at].poison))?;
    let mut path = query.new.values.path_of_poison(model, value, lane);
    path.retain(|(value, _)| rewrite.after.get(value.node).is_some_and(|node| node.op() != Opcode::Parts));
    let was_poison = |&(value, lane): &(Value, usize)| {
        let lanes = query.old.values.find(value).filter(|_| rewrite.keeps(value.node));
        lanes.and_then(|lanes| lanes.get(lane)).is_some_and(|lane| model.holds(lane.poison))
    };
    // Nodes that only move the poison about may lie before the one that spreads it to other bits.
    let width = |value: Value| query.new.values.find(value).map(|lanes| lanes[0].width());
    let spreads = |pair: &&[(Value, usize)]| {
        rewrite.after.get(pair[0].0.node).is_some_and(|it| it.op() == Opcode::Bitcast)
            && width(pair[0].0) > width(pair[1].0)
    };
    let new_nodes = path.iter().skip(1).position(was_poison).map(|last| path[..last + 2].windows(2));
    let passage = new_nodes.and_then(|mut pairs| pairs.clone().rfind(spreads).or(pairs.next_back()));
    let passage = passage.map(|pair| (pair[0].0.node, pair[1].0));
    Some(PoisonPath { source: path.last()?.0, passage })
}
