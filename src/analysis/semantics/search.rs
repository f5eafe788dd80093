//! Tries a condition on many inputs.

use super::inputs::{CORNERS, Inputs, Trial};
use super::leaves::Form;
use super::query::Query;
use crate::eval::symbolic::{Model, Term, low_ones};
use crate::graph::Value;

/// A condition is tried until so many operations are done, within the limits below.
const OPERATIONS_PER_SEARCH: usize = 1 << 16;
const MIN_RUNS: usize = 32;
const MAX_RUNS: usize = 256;
/// Inputs of so few bits in all are tried in every combination.
const MAX_EXHAUSTED_BITS: usize = 8;

/// The inputs on which a smaller cone differed, lane by lane.
pub type Hints = Vec<(Value, Vec<u128>)>;

pub struct Search<'a, 't> {
    pub query: &'a Query<'a, 't>,
    pub model: Model,
    pub inputs: Inputs,
    condition: Term<'t>,
    /// The variables that hints give values.
    hinted: Vec<(usize, u128)>,
    /// The terms that hints give values, with their poison.
    goals: Vec<(Term<'t>, Term<'t>, u128)>,
    /// The inputs tried that had no undefined behaviour before the step.
    pub tried: u64,
    pub is_exhaustive: bool,
}

impl<'a, 't> Search<'a, 't> {
    /// The model computes `others` too.
    pub fn new(query: &'a Query<'a, 't>, condition: Term<'t>, others: &[Term<'t>], hints: &Hints) -> Search<'a, 't> {
        let (terms, leaves) = (query.terms, &query.cone.leaves.list);
        let find = |value: Value| query.old.values.find(value).or(query.new.values.find(value));
        let computed = hints.iter().filter(|(value, _)| leaves.iter().all(|leaf| leaf.value != *value));
        let goals = computed.filter_map(|(value, wanted)| Some(find(*value)?.iter().zip(wanted))).flatten();
        let goals: Vec<_> =
            goals.filter(|(lane, _)| lane.width() <= 128).map(|(lane, &it)| (lane.bits, lane.poison, it)).collect();
        let roots = goals.iter().flat_map(|goal| [goal.0, goal.1]).chain([condition, query.is_defined]);
        let model = Model::of(terms, roots.chain(others.iter().copied()));

        let variables = terms.variables();
        let lanes =
            || query.old.values.all().chain(query.new.values.all()).flat_map(|(_, lanes)| lanes).map(|lane| lane.bits);
        let mut at_zero = Model::of(terms, lanes());
        at_zero.run(&vec![0; variables.len()]);
        let seen = lanes().filter(|bits| bits.width() <= 128).map(|bits| (at_zero.word(bits), bits.width()));
        let inputs =
            Inputs::new(&variables, model.variables(), seen.chain(goals.iter().map(|it| (it.2, it.0.width()))));

        let mut hinted = Vec::new();
        for input in &inputs.list {
            let leaf = &leaves[input.leaf];
            let Some((_, lanes)) = hints.iter().find(|(value, _)| *value == leaf.value) else { continue };
            let shift = if let Form::Shifted(by) = leaf.form { by } else { 0 };
            let source = |&(at, width): &(usize, usize)| {
                Some((at, lanes.get(variables[at].index as usize)? >> shift & low_ones(width)))
            };
            hinted.extend(input.lanes.iter().filter_map(source));
        }
        Search { query, model, inputs, condition, hinted, goals, tried: 0, is_exhaustive: false }
    }

    /// The first trial in which the condition holds.
    pub fn first(&mut self) -> Option<Trial> {
        let mut found = None;
        self.explore(&mut |_, trial| found.replace(trial.clone()).is_none());
        found
    }

    pub fn holds(&mut self, trial: &Trial) -> bool {
        self.model.run(trial);
        self.model.holds(self.condition)
    }

    /// Tells `is_enough` of each trial in which the condition holds, until it says yes.
    pub fn explore(&mut self, is_enough: &mut dyn FnMut(&mut Self, &Trial) -> bool) -> Option<()> {
        let runs = (OPERATIONS_PER_SEARCH / self.model.cost().max(1)).clamp(MIN_RUNS, MAX_RUNS);
        let mut attempt = |search: &mut Self, trial: Trial, is_new: bool| {
            let holds = search.holds(&trial);
            search.tried += u64::from(is_new && search.model.holds(search.query.is_defined));
            (!holds || !is_enough(search, &trial)).then_some(trial)
        };

        let bits = self.inputs.bits();
        self.is_exhaustive = bits <= MAX_EXHAUSTED_BITS;
        if self.is_exhaustive {
            // Undefined bits give even one input several executions.
            for number in 0..(1 << bits).max(if self.inputs.choices.is_empty() { 1 } else { MIN_RUNS }) {
                let mut rest = number as u128;
                let trial = self.inputs.trial(|_, width| {
                    let lane = rest;
                    rest >>= width;
                    lane
                });
                attempt(self, trial, number < 1 << bits)?;
            }
        } else {
            for round in 0..CORNERS.pow(self.inputs.list.len().min(2) as u32) {
                let trial = self.inputs.corners(round);
                attempt(self, trial, true)?;
            }
            for round in 0..runs {
                let trial = if round % 4 == 0 { self.hinted() } else { self.inputs.all() };
                attempt(self, trial, true)?;
            }
            // Values that were inputs of the smaller cone are computed here, so climb towards them.
            let mut best = self.hinted();
            let mut gap = self.gap(&best);
            for _ in 0..runs {
                let Some((distance, wanted, got)) = gap else { break };
                let trial = self.mutated(&best, wanted, got);
                let trial = attempt(self, trial, true)?;
                let new_gap = self.gap(&trial);
                if new_gap.is_none_or(|(new, ..)| new <= distance) {
                    (best, gap) = (trial, new_gap);
                }
            }
        }

        let poisonable: Vec<usize> =
            (0..self.inputs.list.len()).filter(|&at| !self.inputs.list[at].poison.is_empty()).collect();
        for &place in poisonable.iter().cycle().take((8 * poisonable.len()).min(runs / 4)) {
            let (mut trial, is_whole) = (self.inputs.all(), self.inputs.random.bool());
            for &at in &self.inputs.list[place].poison {
                trial[at] = (is_whole || self.inputs.random.bool()).into();
            }
            attempt(self, trial, !self.is_exhaustive)?;
        }
        Some(())
    }

    /// The leaves' values in a trial.
    pub fn hints(&self, trial: &Trial) -> Hints {
        let query = self.query;
        let find = |value: Value| Some((value, query.old.values.find(value).or(query.new.values.find(value))?));
        let leaves = || query.cone.leaves.list.iter().filter_map(|leaf| find(leaf.value));
        let mut model = Model::of(query.terms, leaves().flat_map(|(_, lanes)| lanes).map(|lane| lane.bits));
        model.run(trial);
        leaves().map(|(value, lanes)| (value, lanes.iter().map(|lane| model.word(lane.bits)).collect())).collect()
    }

    /// Fresh inputs, but for those that the hints give.
    fn hinted(&mut self) -> Trial {
        let mut trial = self.inputs.all();
        self.hinted.iter().for_each(|&(at, number)| trial[at] = number);
        trial
    }

    /// In how many bits a trial misses the hints, with one lane as it should be and as it is. `None` if in none.
    fn gap(&mut self, trial: &Trial) -> Option<(u32, u128, u128)> {
        self.goals.first()?;
        self.model.run(trial);
        let (mut distance, mut example) = (0, None);
        for &(bits, poison, wanted) in &self.goals {
            let got = self.model.word(bits);
            let wrong = if self.model.holds(poison) { 1 << 12 } else { (got ^ wanted).count_ones() };
            distance += wrong;
            example = example.or((wrong > 0).then_some((wanted, got)));
        }
        example.map(|(wanted, got)| (distance, wanted, got))
    }

    /// Changes one input, in a way that would turn `got` into `wanted` if that were a simple function of it.
    fn mutated(&mut self, trial: &Trial, wanted: u128, got: u128) -> Trial {
        let (mut trial, place) = (trial.clone(), self.inputs.random.usize(..self.inputs.list.len()));
        let mut fresh = trial.clone();
        self.inputs.renew(&mut fresh, place);
        let random = &mut self.inputs.random;
        let Some(&(at, width)) = random.choice(&self.inputs.list[place].lanes) else { return fresh };
        let number = match random.u8(..7) {
            0 => trial[at] ^ wanted ^ got,
            1 => trial[at].wrapping_add(wanted).wrapping_sub(got),
            2 => trial[at].wrapping_sub(wanted).wrapping_add(got),
            3 => trial[at] ^ ((wanted ^ got) << random.usize(..width)),
            4 => trial[at] ^ (1 << random.usize(..width)),
            5 => fresh[at],
            _ => return fresh,
        };
        trial[at] = number & low_ones(width);
        trial
    }
}
