//! Looks for an input on which a function is wrong, and shrinks it.

use std::collections::BTreeMap;
use std::mem::discriminant;

use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::program::{MAX_WORK, Program};
use crate::analysis::run::{Obstacle, Symptom};
use crate::eval::{Datum, Lane, ones};
use crate::interpreter::{Execution, Generator, Input};
use crate::record::Cancel;

/// The interpreter's work for each input that is wanted. A large function gets fewer inputs.
const WORK_PER_INPUT: u64 = 300;
/// What an input costs besides.
const BASE_WORK: u64 = 20;
/// The first inputs get little work, so that a difference is found on a small one.
const FIRST_WORK: u64 = 2000;
/// The search ends once the machine has failed to answer so often.
const MAX_FAILURES: u64 = 3;
/// If none of so many inputs can be compared, the search ends.
const MAX_FRUITLESS_INPUTS: u64 = 600;
/// The arena is searched for stray writes after so many inputs.
const BATCH: usize = 2048;
const MAX_SHRINKING_RUNS: usize = 400;
/// In all those runs together.
const MAX_SHRUNKEN_VALUES: usize = 200_000;

pub struct Found {
    pub inputs: u64,
    pub dropped: u64,
    pub has_asked_oracle: bool,
    pub wrong: Option<(Execution, Symptom)>,
}

pub fn search(
    program: &mut Program,
    function: usize,
    hints: &[Datum],
    wanted: u64,
    cancel: &Cancel,
) -> Result<Found, Obstacle> {
    let (mut generator, mut found) = (
        Generator::new(&program.code, function, hints),
        Found { inputs: 0, dropped: 0, has_asked_oracle: false, wrong: None },
    );
    let (budget, mut spent) = (wanted.saturating_mul(WORK_PER_INPUT).max(2 * MAX_WORK), 0);
    let (mut batch, mut obstacles) = (Vec::<Input>::new(), Vec::<(Obstacle, u64)>::new());
    let (mut is_over, mut max_work, mut failures) = (false, FIRST_WORK, 0);
    while !is_over && found.wrong.is_none() {
        let (execution, mut work) = program.interpret(function, &mut generator, max_work);
        // It grows quickly until an input ends, and then only while endless loops would not use up the budget.
        if matches!(execution, Err(Obstacle::TooLarge)) && (found.inputs == 0 || 8 * max_work < spent / 8) {
            max_work = (2 * max_work).min(MAX_WORK);
        }
        let outcome = execution.and_then(|execution| {
            defines_bits(&execution).then_some(()).ok_or(Obstacle::NoDefinedBits)?;
            Ok((program.run(function, &execution, work)?, execution))
        });
        failures += u64::from(outcome.as_ref().map_or_else(is_failure, |(symptom, _)| symptom.is_some()));
        work += BASE_WORK;
        spent += work;
        generator.advance(outcome.as_ref().ok().map(|(_, execution)| execution), work);
        match outcome {
            Ok((symptom, execution)) => {
                (found.inputs, is_over) = (found.inputs + 1, execution.input.is_empty());
                found.has_asked_oracle |= execution.has_asked_oracle;
                found.wrong = symptom.and_then(|_| confirm(program, function, &execution.input));
                batch.push(execution.input);
            }
            Err(obstacle) => {
                found.dropped += 1;
                match obstacles.iter_mut().find(|(known, _)| *known == obstacle) {
                    Some((_, count)) => *count += 1,
                    None => obstacles.push((obstacle, 1)),
                }
            }
        }
        is_over |= found.inputs >= wanted
            || spent >= budget
            || found.inputs == 0 && found.dropped >= MAX_FRUITLESS_INPUTS
            || failures >= MAX_FAILURES
            || cancel.is_requested();
        if found.wrong.is_none() && (is_over && !batch.is_empty() || batch.len() == BATCH) {
            if program.stray_write()?.is_some() {
                let stray = batch
                    .iter()
                    .find(|input| program.replay(function, input).is_ok_and(|(_, symptom)| symptom.is_some()));
                found.wrong = stray.and_then(|input| confirm(program, function, input));
            }
            batch.clear();
        }
    }
    // What kept the machine from an answer says more than the inputs that were never valid.
    let rank = |(obstacle, count): &(Obstacle, u64)| {
        (is_failure(obstacle), matches!(obstacle, Obstacle::Unsupported(_)), *count)
    };
    let worst = obstacles.into_iter().max_by_key(rank).map(|(obstacle, _)| obstacle);
    match worst {
        Some(obstacle) if found.inputs == 0 => Err(obstacle),
        // The paths that did run are then not the function's work.
        Some(obstacle) if is_failure(&obstacle) && found.wrong.is_none() => Err(obstacle),
        _ => Ok(found),
    }
}

fn is_failure(obstacle: &Obstacle) -> bool {
    matches!(obstacle, Obstacle::IllegalInstruction | Obstacle::Routine(_) | Obstacle::Emulator(_) | Obstacle::Build(_))
}

/// A function with no result and no effect is compared for faults and stray writes.
fn defines_bits(execution: &Execution) -> bool {
    let lanes = execution
        .result
        .iter()
        .flat_map(|datum| datum.lanes.iter().map(|lane| !lane.poison && lane.free != ones(datum.width)));
    let bytes = execution
        .memory
        .iter()
        .flat_map(|span| span.is_written.iter().zip(&span.defined))
        .filter(|it| *it.0)
        .map(|it| *it.1 != 0);
    let mut outputs = lanes.chain(bytes).peekable();
    outputs.peek().is_none() || outputs.any(|is_defined| is_defined)
}

/// A difference counts only if a new process shows it too.
fn confirm(program: &mut Program, function: usize, input: &Input) -> Option<(Execution, Symptom)> {
    program.restart();
    let (execution, symptom) = program.replay(function, input).ok()?;
    Some((execution, symptom?))
}

/// Makes each value zero, or one, or clears its bits, for as long as the same kind of thing goes wrong.
pub fn shrink(program: &mut Program, function: usize, mut best: (Execution, Symptom)) -> (Execution, Symptom) {
    let mut runs = match best.1 {
        Symptom::Hang => 0,
        Symptom::Fault(_) => MAX_SHRINKING_RUNS / 8,
        _ => MAX_SHRINKING_RUNS.min(MAX_SHRUNKEN_VALUES / best.0.input.len().max(1)),
    };
    let mut attempt = |best: &mut (Execution, Symptom), change: &dyn Fn(&mut Input)| {
        let mut input: Input = best.0.input.clone();
        change(&mut input);
        if runs == 0 || input == best.0.input {
            return;
        }
        runs -= 1;
        if let Ok((execution, Some(symptom))) = program.replay(function, &input)
            && discriminant(&symptom) == discriminant(&best.1)
        {
            *best = (execution, symptom);
        }
    };
    // A value that the input lacks is zero, and such a pointer has a buffer of its own.
    let shapes: BTreeMap<_, _> = best.0.input.iter().map(|(&place, (field, _))| (place, field.clone())).collect();
    shapes.keys().for_each(|place| attempt(&mut best, &|input| _ = input.remove(place)));
    let lanes = || {
        shapes
            .iter()
            .filter(|(_, field)| !field.is_pointer())
            .flat_map(|(place, field)| (0..field.shape.lanes).map(move |at| (place, at, field)))
    };
    let mut change = |place, at: usize, new: &dyn Fn(&IBig) -> IBig| {
        let edit = |lane: &mut Lane| lane.bits = new(&lane.bits).min(lane.bits.clone());
        attempt(&mut best, &|input| input.get_mut(place).into_iter().for_each(|(_, datum)| edit(&mut datum.lanes[at])));
    };
    for small in [IBig::ZERO, IBig::ONE] {
        lanes().for_each(|(place, at, field)| {
            change(place, at, &|_| field.format().map_or(small.clone(), |format| format.nearest(small.clone()).into()))
        });
    }
    for (place, at, field) in lanes().filter(|(_, _, field)| field.shape.width != 80) {
        for low in (0..field.shape.width).step_by(4).rev() {
            change(place, at, &|bits| bits & !(ones(4) << low));
            change(place, at, &|bits| {
                if bits.bit(low + 3) || bits.bit(low + 2) || bits.bit(low + 1) {
                    bits & !(ones(4) << low) | IBig::ONE << low
                } else {
                    bits.clone()
                }
            });
        }
    }
    best
}
