//! The verdict on one rewrite, from cones that grow for as long as a difference shows.

use rustc_hash::FxHashSet;

use super::cone::{Cone, Reach};
use super::findings::Findings;
use super::inputs::Trial;
use super::obligations::{Obligation, Obligations};
use super::prover::{Answer, Prover};
use super::query::Query;
use super::rewrite::Rewrite;
use super::search::{Hints, Search};
use super::users;
use super::verdict::{Proof, Reason, Verdict};
use crate::eval::symbolic::{Mode, Script, Term, Terms};

pub struct Judge<'a> {
    pub rewrite: &'a Rewrite<'a>,
    pub obligations: &'a Obligations,
    pub prover: Option<&'a Prover<'a>>,
}

/// A verdict on a part of a step, with the cone that gave it.
pub struct Judged {
    pub verdict: Verdict,
    pub cone: Option<Cone>,
    /// The cone takes in the users, so that only a difference that escapes it counts.
    pub has_users: bool,
}

impl<'a> Judge<'a> {
    pub fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::NotChecked(self.obligations.unchecked.clone().unwrap_or(Reason::NothingReplaced));
        for part in self.parts() {
            verdict = verdict.and(part.verdict);
            if verdict.counterexample().is_some_and(|example| !example.is_warning) {
                break;
            }
        }
        verdict
    }

    /// One for each obligation, and one for the effect on memory.
    pub fn parts(&self) -> impl Iterator<Item = Judged> {
        let all = self.obligations.list.iter().map(Some).chain(self.obligations.memory.as_ref().map(|_| None));
        let unchecked = |reason| Judged { verdict: Verdict::NotChecked(reason), cone: None, has_users: false };
        all.map(move |obligation| self.judge(obligation).unwrap_or_else(unchecked))
    }

    fn judge(&self, obligation: Option<&Obligation>) -> Result<Judged, Reason> {
        let Judge { rewrite, obligations, .. } = *self;
        let (mut hints, mut uncertainty) = (Hints::new(), None);
        let mut opened: FxHashSet<_> = obligations.memory.iter().flat_map(|window| window.additions()).collect();
        opened.extend(obligation.filter(|it| it.old.value == it.new.value).map(|it| it.old.value.node));
        for reach in [Reach::Step, Reach::Near, Reach::Leaves] {
            let cone = Cone::new(rewrite, obligations, obligation.into_iter().cloned().collect(), reach, &opened)?;
            match self.any_difference(&cone, &hints) {
                Ok((found, one_sided)) => (hints, uncertainty) = (found, one_sided),
                Err(verdict) => return Ok(Judged { verdict, cone: Some(cone), has_users: false }),
            }
            if let Some(reason) = cone.leaves.opaque().filter(|_| reach != Reach::Step || !cone.leaves.has_cuts()) {
                return Err(reason);
            }
            let is_whole = reach != Reach::Step && !cone.leaves.has_cuts();
            opened = cone.opened;
            if is_whole {
                break;
            }
        }
        let observers =
            obligation.map(|it| users::observers(rewrite, obligations, it, &mut opened)).unwrap_or_default();
        let cone = Cone::new(rewrite, obligations, observers, Reach::Leaves, &opened)?;
        let verdict = self.final_verdict(&cone, &hints, uncertainty.or(cone.fast_math_node(rewrite)));
        Ok(Judged { verdict, cone: Some(cone), has_users: true })
    }

    /// What a solver has to find unsatisfiable, in SMT-LIB.
    pub fn script(&self, cone: &Cone, has_users: bool) -> String {
        let terms = Terms::default();
        let query = self.query(&terms, cone, Mode::Witness);
        Script::of(if has_users { query.escapes() } else { query.differs() }).text
    }

    fn query<'c, 't>(&self, terms: &'t Terms, cone: &'c Cone, mode: Mode) -> Query<'c, 't>
    where
        'a: 'c,
    {
        Query::new(terms, cone, self.obligations.memory.as_ref(), mode)
    }

    /// Inputs on which the sides differ at all, and what makes that uncertain. Or else the verdict.
    fn any_difference(&self, cone: &Cone, hints: &Hints) -> Result<(Hints, Option<Reason>), Verdict> {
        let terms = Terms::default();
        let query = self.query(&terms, cone, Mode::Cover);
        let differs = query.differs();
        let prove = || self.prove(differs, || self.query(&terms, cone, Mode::Witness).differs());
        if differs.is_never_set() && !query.is_defined.is_never_set() {
            return Err(Verdict::NoDifference {
                inputs: 0,
                exhaustive: true,
                proof: prove().unwrap_or(Proof::Undecided),
            });
        }
        let mut search = Search::new(&query, differs, &[], hints);
        let trial = match search.first() {
            Some(trial) => trial,
            None => match prove() {
                Ok(proof) => return Err(clean_verdict(&search, proof)),
                Err(trial) if search.holds(&trial) => trial,
                Err(_) => return Err(clean_verdict(&search, Proof::Undecided)),
            },
        };
        Ok((search.hints(&trial), query.one_sided()))
    }

    fn final_verdict(&self, cone: &Cone, hints: &Hints, uncertainty: Option<Reason>) -> Verdict {
        let terms = Terms::default();
        let query = self.query(&terms, cone, Mode::Cover);
        let conditions = query.conditions();
        let (mut findings, mut search) = Findings::new(&query, &conditions, hints, uncertainty.or(query.one_sided()));
        search.explore(&mut |search, trial| findings.add(search, trial));
        let mut proof = Proof::Undecided;
        if findings.is_empty() {
            match self.prove(conditions.escapes, || self.query(&terms, cone, Mode::Witness).escapes()) {
                Ok(outcome) => proof = outcome,
                Err(trial) => findings.replay(&mut search, &trial),
            }
        }
        for condition in [conditions.is_wrong, conditions.is_seen] {
            let is_known = findings.is_final() || condition != conditions.is_wrong && findings.has_warning();
            let is_open = !findings.is_empty() && !is_known;
            if let Some(Answer::Sat(trial)) = self.prover.filter(|_| is_open).map(|prover| prover.ask(condition)) {
                findings.replay(&mut search, &trial);
            }
        }
        findings.verdict(&mut search, self.rewrite).unwrap_or_else(|| clean_verdict(&search, proof))
    }

    /// The error is a trial in which the solver finds that `covered` holds. `witnessed` is the same condition with only
    /// the old graph's certain executions, and a proof is that it never holds.
    fn prove<'t>(&self, covered: Term<'t>, witnessed: impl FnOnce() -> Term<'t>) -> Result<Proof, Trial> {
        let Some(prover) = self.prover else { return Ok(Proof::NotTried) };
        match prover.ask(witnessed()) {
            Answer::Unsat => Ok(Proof::Proved),
            Answer::Unknown => Ok(Proof::Undecided),
            Answer::Sat(_) => match prover.ask(covered) {
                Answer::Sat(trial) => Err(trial),
                _ => Ok(Proof::Undecided),
            },
        }
    }
}

fn clean_verdict(search: &Search, proof: Proof) -> Verdict {
    match search.tried {
        0 => Verdict::NotChecked(Reason::AlwaysUndefined),
        inputs => Verdict::NoDifference { inputs, exhaustive: search.is_exhaustive, proof },
    }
}
