//! Runs a cone on many inputs, and confirms and shrinks a difference.

use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::cone::Cone;
use super::inputs::{CORNERS, Inputs, corners};
use super::leaves::{AFTER, BEFORE, Kind};
use super::obligations::Consequence;
use super::{Counterexample, MismatchKind, Reason, Verdict};
use crate::eval::{Datum, Lane, Undef};
use crate::graph::{NodeId, Value};

/// A cone is run until it has computed this many lanes, within the limits below.
const LANES_PER_SEARCH: usize = 8192;
const MIN_RUNS: usize = 32;
const MAX_RUNS: usize = 256;
/// Inputs of so few bits in all are tried in every combination.
const MAX_EXHAUSTED_BITS: usize = 8;
/// A difference must survive this many values of the uncertain leaves.
const UNCERTAIN_VALUES: usize = 24;
const MAX_UNCERTAIN_TRIALS: usize = 12;
const MAX_SHRINKS: usize = 2000;
/// Addresses that are this far apart satisfy any usual alignment.
const PAGE: usize = 4096;

/// The inputs on which a smaller cone differed.
pub type Hints = Vec<(Value, Datum)>;

pub struct Search<'a> {
    cone: &'a Cone,
    hints: &'a [(Value, Datum)],
    inputs: Inputs,
    /// The inputs tried that had no undefined behaviour before the step.
    tried: u64,
    is_exhaustive: bool,
}

#[derive(Clone)]
struct Trial {
    sources: Vec<Datum>,
    /// Picks the execution after the step.
    seed: u64,
}

enum Outcome {
    Undefined,
    Same,
    /// The value being tested differs, and nothing in the cone sees that.
    Unseen,
    Hidden(Reason),
    Observed(MismatchKind, Option<NodeId>),
}

impl<'a> Search<'a> {
    pub fn new(cone: &'a Cone, hints: &'a [(Value, Datum)]) -> Search<'a> {
        let values = values(cone, &uniform(cone, 0)).concat();
        let inputs = Inputs::new(values.iter().chain(hints).map(|(_, datum)| datum));
        Search { cone, hints, inputs, tried: 0, is_exhaustive: false }
    }

    /// The first inputs on which the sides differ at all, or else the verdict.
    pub fn any_difference(mut self) -> Result<Hints, Verdict> {
        let (cone, mut found) = (self.cone, None);
        self.explore(&mut |trial, _| {
            found = Some(leaf_values(cone, trial));
            true
        });
        found.ok_or_else(|| self.clean_verdict())
    }

    /// With an `uncertainty`, no difference is certain.
    pub fn verdict(mut self, uncertainty: Option<Reason>) -> Verdict {
        let (cone, mut unconfirmed) = (self.cone, 0);
        let (mut hidden, mut worst): (Option<Reason>, Option<(MismatchKind, Trial)>) = (None, None);
        self.explore(&mut |trial, outcome| {
            match (outcome, &uncertainty) {
                (Outcome::Hidden(_) | Outcome::Observed(..), Some(uncertainty)) => {
                    hidden = Some(uncertainty.clone());
                    return true;
                }
                (Outcome::Hidden(reason), _) => drop(hidden.get_or_insert(reason)),
                (Outcome::Observed(kind, _), _) if worst.as_ref().is_none_or(|(known, _)| *known < kind) => {
                    match confirm(cone, trial) {
                        Ok((kind, trial)) => worst = Some((kind, trial)),
                        Err(reason) => (hidden, unconfirmed) = (Some(reason), unconfirmed + 1),
                    }
                }
                _ => {}
            }
            matches!(worst, Some((MismatchKind::Value, _))) || unconfirmed >= MAX_UNCERTAIN_TRIALS
        });
        match (worst, hidden) {
            (Some((kind, trial)), _) => Verdict::Differs(Box::new(counterexample(cone, &shrink(cone, trial, kind)))),
            (None, Some(reason)) => Verdict::NotChecked(reason),
            (None, None) => self.clean_verdict(),
        }
    }

    fn clean_verdict(&self) -> Verdict {
        match self.tried {
            0 => Verdict::NotChecked(Reason::AlwaysUndefined),
            inputs => Verdict::NoDifference { inputs, exhaustive: self.is_exhaustive },
        }
    }

    /// Tells `is_enough` of each difference, until it says yes.
    fn explore(&mut self, is_enough: &mut dyn FnMut(&Trial, Outcome) -> bool) -> Option<()> {
        let (cone, leaves) = (self.cone, &self.cone.leaves.list);
        let runs = (LANES_PER_SEARCH / cone.size.max(1)).clamp(MIN_RUNS, MAX_RUNS);
        let mut attempt = |search: &mut Self, sources: Vec<Datum>, is_new: bool| {
            let trial = Trial { sources, seed: search.inputs.random.u64(..) };
            let outcome = run(cone, &trial);
            search.tried += u64::from(is_new && !matches!(outcome, Outcome::Undefined));
            (matches!(outcome, Outcome::Undefined | Outcome::Same) || !is_enough(&trial, outcome)).then_some(trial)
        };

        let bits: usize = leaves.iter().filter(|leaf| !leaf.is_determined()).map(|leaf| leaf.source.bits()).sum();
        self.is_exhaustive = bits <= MAX_EXHAUSTED_BITS;
        if self.is_exhaustive {
            // Undefined bits give even one input several executions.
            for number in 0..(1 << bits).max(8) {
                attempt(self, numbered(cone, number), number < 1 << bits)?;
            }
        } else {
            for round in 0..CORNERS.pow(leaves.len().min(2) as u32) {
                attempt(self, corners(leaves, round), true)?;
            }
            for round in 0..runs {
                let sources = if round % 4 == 0 { self.hinted() } else { self.inputs.all(leaves) };
                attempt(self, sources, true)?;
            }
            // Values that were inputs of the smaller cone are computed here, so climb towards them.
            let mut best = Trial { sources: self.hinted(), seed: 0 };
            let mut gap = self.gap(&best);
            for _ in 0..runs / 2 {
                let Some((distance, wanted, got)) = &gap else { break };
                let sources = self.mutated(&best.sources, wanted, got);
                let trial = attempt(self, sources, true)?;
                let new_gap = self.gap(&trial);
                if new_gap.as_ref().is_none_or(|(new, ..)| new <= distance) {
                    (best, gap) = (trial, new_gap);
                }
            }
        }

        let poisonable: Vec<usize> = (0..leaves.len()).filter(|&at| leaves[at].may_be_poison).collect();
        for &at in poisonable.iter().cycle().take((8 * poisonable.len()).min(runs / 4)) {
            let mut sources = self.inputs.all(leaves);
            sources[at].lanes.fill(Lane::POISON);
            attempt(self, sources, !self.is_exhaustive)?;
        }
        Some(())
    }

    /// Fresh inputs, but for those that the hints give without poison.
    fn hinted(&mut self) -> Vec<Datum> {
        let leaves = &self.cone.leaves.list;
        let mut sources = self.inputs.all(leaves);
        for (value, datum) in self.hints.iter().filter(|(_, datum)| !datum.lanes[0].poison) {
            if let Some(at) = leaves.iter().position(|leaf| leaf.value == *value)
                && let Some(source) = leaves[at].source_of(datum)
            {
                sources[at] = source;
            }
        }
        sources
    }

    /// In how many bits a trial misses the hints, with one lane as it should be and as it is. `None` if in none.
    fn gap(&self, trial: &Trial) -> Option<(usize, IBig, IBig)> {
        if self.hints.is_empty() {
            return None;
        }
        let [before, after] = values(self.cone, trial);
        let (mut distance, mut example) = (0, None);
        for (value, wanted) in self.hints {
            let Some((_, got)) = before.iter().chain(&after).find(|(other, _)| other == value) else { continue };
            for (wanted, got) in wanted.lanes.iter().zip(&got.lanes).filter(|(a, b)| a.bits != b.bits || b.poison) {
                let wrong = &wanted.bits ^ &got.bits;
                distance += if got.poison { 1 << 16 } else { (0..wrong.bit_len()).filter(|&at| wrong.bit(at)).count() };
                example.get_or_insert((&wanted.bits, &got.bits));
            }
        }
        example.map(|(wanted, got)| (distance, wanted.clone(), got.clone()))
    }

    /// Changes one input, in a way that would turn `got` into `wanted` if that were a simple function of it.
    fn mutated(&mut self, sources: &[Datum], wanted: &IBig, got: &IBig) -> Vec<Datum> {
        let (mut sources, at) = (sources.to_vec(), self.inputs.random.usize(..sources.len()));
        let (fresh, random) = (self.inputs.one(&self.cone.leaves.list[at]), &mut self.inputs.random);
        let (width, index) = (fresh.width, random.usize(..fresh.lanes.len()));
        let bits = &sources[at].lanes[index].bits;
        let number = match random.u8(..7) {
            0 => bits ^ wanted ^ got,
            1 => bits + wanted - got,
            2 => bits - wanted + got,
            3 => bits ^ ((wanted ^ got) << random.usize(..width)),
            4 => bits ^ (IBig::ONE << random.usize(..width)),
            5 => fresh.lanes[index].bits.clone(),
            _ => {
                sources[at] = fresh;
                return sources;
            }
        };
        sources[at].lanes[index] = Lane::new(number, width);
        sources
    }
}

fn uniform(cone: &Cone, number: i8) -> Trial {
    let sources = cone.leaves.list.iter().map(|leaf| leaf.source.filled(|_| Lane::new(number, leaf.source.width)));
    Trial { sources: sources.collect(), seed: 0 }
}

/// Deals the bits of a number out to the inputs.
fn numbered(cone: &Cone, mut number: usize) -> Vec<Datum> {
    let mut take = |width: usize| {
        let lane = Lane::new(number, width);
        number >>= width;
        lane
    };
    let leaves = cone.leaves.list.iter();
    leaves
        .map(|leaf| {
            leaf.source.filled(|_| if leaf.is_determined() { Lane::default() } else { take(leaf.source.width) })
        })
        .collect()
}

fn leaf_values(cone: &Cone, trial: &Trial) -> Hints {
    let leaves = cone.leaves.list.iter().enumerate();
    leaves.map(|(at, leaf)| (leaf.value, cone.leaves.datum(at, &trial.sources, None))).collect()
}

/// Every value before the step, and every value after it.
fn values(cone: &Cone, Trial { sources, seed }: &Trial) -> [Vec<(Value, Datum)>; 2] {
    [
        cone.before.run_all(Undef::Cover, |value, _| cone.leaves.input(BEFORE, value, sources, None)).0,
        cone.after.run_all(Undef::Choose(*seed), |value, _| cone.leaves.input(AFTER, value, sources, Some(*seed))).0,
    ]
}

/// Compares one execution after the step with all those before it.
fn run(cone: &Cone, trial: &Trial) -> Outcome {
    match compare(cone, trial, None) {
        Outcome::Observed(MismatchKind::Poison, node) if is_padding(cone, trial) => {
            Outcome::Observed(MismatchKind::Padding, node)
        }
        outcome => outcome,
    }
}

/// Whether the poison comes from constants for which any number would have been right.
fn is_padding(cone: &Cone, trial: &Trial) -> bool {
    // Any number is right for frozen poison too, but all its users must see the same.
    if cone.after.freezes() < cone.before.freezes() {
        return false;
    }
    let is_right = |number| matches!(compare(cone, trial, Some(number)), Outcome::Same | Outcome::Unseen);
    // As the amount of a shift, all ones makes poison again.
    is_right(0) && is_right(1) && !matches!(compare(cone, trial, Some(-1)), Outcome::Observed(MismatchKind::Value, _))
}

fn compare(cone: &Cone, Trial { sources, seed }: &Trial, filling: Option<i8>) -> Outcome {
    let (leaves, choose) = (&cone.leaves, Undef::Choose(*seed));
    let Ok(olds) = cone.before.run(Undef::Cover, |value, _| leaves.input(BEFORE, value, sources, None)) else {
        return Outcome::Undefined;
    };
    let news = match cone.after.run_filled(choose, filling, |value, _| leaves.input(AFTER, value, sources, Some(*seed)))
    {
        Ok(news) => news,
        // The graph before the step holds that division too, if not in this cone.
        Err(trap) if cone.unchanged.contains(&trap.0.node) => return Outcome::Undefined,
        Err(trap) => return Outcome::Observed(MismatchKind::Trap(trap.0), None),
    };
    let (mut olds, mut news, mut outcome) = (olds.into_iter(), news.into_iter(), Outcome::Same);
    for (index, obligation) in cone.obligations.iter().enumerate() {
        let old = obligation.old.read(&mut olds, Undef::Cover, cone.big_endian);
        let Some((old, new)) = old.zip(obligation.new.read(&mut news, choose, cone.big_endian)) else {
            return Outcome::Undefined;
        };
        let Some(kind) = kind(&old, &new) else { continue };
        outcome = match (&obligation.consequence, outcome) {
            (Consequence::Premise(reason), _) => return Outcome::Hidden(reason.clone()),
            // Another obligation of the step is at fault, and is tested separately.
            (_, Outcome::Same) if index > 0 => Outcome::Same,
            (_, Outcome::Observed(worse, node)) if worse >= kind => Outcome::Observed(worse, node),
            (&Consequence::Observed(node), _) => Outcome::Observed(kind, Some(node)),
            (Consequence::Hidden(reason), Outcome::Same | Outcome::Unseen) => Outcome::Hidden(reason.clone()),
            (Consequence::Open, _) => Outcome::Unseen,
            (Consequence::Hidden(_), outcome) => outcome,
        };
    }
    outcome
}

fn kind(old: &Datum, new: &Datum) -> Option<MismatchKind> {
    let wrong = old.lanes.iter().zip(&new.lanes).filter(|(old, new)| old != new && old.either(new) != **old);
    wrong.map(|(_, new)| if new.poison { MismatchKind::Poison } else { MismatchKind::Value }).max()
}

/// A difference is certain if it is there with aligned addresses, and whatever the uncertain leaves are.
fn confirm(cone: &Cone, trial: &Trial) -> Result<(MismatchKind, Trial), Reason> {
    let (leaves, mut trial) = (&cone.leaves.list, trial.clone());
    let (addresses, uncertain): (Vec<usize>, Vec<usize>) = (0..leaves.len())
        .filter(|&at| leaves[at].kind != Kind::Free)
        .partition(|&at| matches!(leaves[at].kind, Kind::Address(_)));
    let blame =
        |suspects: &[usize]| suspects.iter().find_map(|&at| leaves[at].uncertainty()).unwrap_or(Reason::TooLarge);
    for (page, &at) in (1..).zip(&addresses) {
        trial.sources[at].lanes.fill(Lane::new(page * PAGE, leaves[at].source.width));
    }
    let Outcome::Observed(kind, _) = run(cone, &trial) else { return Err(blame(&addresses)) };
    if uncertain.is_empty() {
        return Ok((kind, trial));
    }
    let (mut inputs, mut other) = (Inputs::new(values(cone, &trial).iter().flatten().map(|it| &it.1)), trial.clone());
    for round in 0..UNCERTAIN_VALUES {
        let sources = if round < 3 { uniform(cone, round as i8 - 1).sources } else { inputs.all(leaves) };
        uncertain.iter().for_each(|&at| other.sources[at] = sources[at].clone());
        if !matches!(run(cone, &other), Outcome::Observed(..)) {
            return Err(blame(&uncertain));
        }
    }
    Ok((kind, trial))
}

/// Makes inputs zero, then lanes, and then what is left small, for as long as the mismatch stays.
fn shrink(cone: &Cone, mut trial: Trial, kind: MismatchKind) -> Trial {
    let mut budget = MAX_SHRINKS;
    let mut adopt = |trial: &mut Trial, at: usize, lanes: std::ops::Range<usize>, lane: Lane| {
        if budget == 0 || trial.sources[at].lanes[lanes.clone()].iter().all(|each| *each == lane) {
            return budget > 0;
        }
        budget -= 1;
        let mut smaller = trial.clone();
        smaller.sources[at].lanes[lanes].fill(lane);
        let stays = matches!(run(cone, &smaller), Outcome::Observed(still, _) if still >= kind)
            && confirm(cone, &smaller).is_ok();
        if stays {
            *trial = smaller;
        }
        stays
    };
    let leaves = || cone.leaves.list.iter().enumerate().filter(|(_, leaf)| !matches!(leaf.kind, Kind::Address(_)));
    for (at, leaf) in leaves() {
        adopt(&mut trial, at, 0..leaf.source.lanes, Lane::default());
    }
    for (at, leaf) in leaves() {
        let width = leaf.source.width;
        for index in 0..leaf.source.lanes {
            if (0..2).any(|small| adopt(&mut trial, at, index..index + 1, Lane::new(small, width))) {
                continue;
            }
            for bit in (0..width).rev() {
                let bits = trial.sources[at].lanes[index].bits.clone();
                if bits.bit(bit) {
                    adopt(&mut trial, at, index..index + 1, Lane::new(bits ^ (IBig::ONE << bit), width));
                }
            }
        }
    }
    trial
}

fn counterexample(cone: &Cone, trial: &Trial) -> Counterexample {
    let Outcome::Observed(kind, observer) = run(cone, trial) else { unreachable!("a run depends on its trial alone") };
    let (obligation, [before, after]) = (&cone.obligations[0], values(cone, trial));
    let mut inputs = leaf_values(cone, trial);
    inputs.sort_by_key(|(value, _)| *value);
    Counterexample { inputs, old: obligation.old.value, new: obligation.new.value, before, after, kind, observer }
}
