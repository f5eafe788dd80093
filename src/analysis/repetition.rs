//! The changes that the combiner or a legalizer keeps making when a budget, and not a proof, has stopped it.

use crate::trace::{StepId, StepRange, Trace};

/// How many of the latest changes are looked at, and how often an iteration must have come in a row.
const LOOKED_AT: usize = 4096;
const MIN_ITERATIONS: usize = 8;

/// The same rules on the same opcodes, again and again. Finite work can look like this too.
pub struct Repetition {
    /// The last iteration.
    pub iteration: StepRange,
    pub iterations: usize,
    /// The first step of the first of those iterations.
    pub since: StepId,
}

/// The repetition that the trace ends in, if it does.
pub fn at_end(trace: &Trace) -> Option<Repetition> {
    let phase = trace.phases().last()?.steps;
    let phase = Some(trace.inner_steps(phase.last())).filter(|inner| !inner.is_empty()).unwrap_or(phase);
    let is_fold = |&step: &StepId| match step.inner() {
        Some(_) => trace.step(step).node.is_some() && !trace.step(step).effects().unfinished,
        None => trace.step(step).kind.is_pop() && trace.step(step).changed(),
    };
    let newest_first: Vec<StepId> = phase.iter().rev().filter(is_fold).take(LOOKED_AT).collect();
    let signature = |&step: &StepId| {
        (trace.step(step).kind, &trace.step(step).effects().rule, trace.subject(step).map(|node| &node.opcode))
    };
    let (period, iterations) = periodic_start(&newest_first.iter().map(signature).collect::<Vec<_>>())?;
    Some(Repetition {
        iteration: newest_first[period - 1].through(newest_first[0]),
        iterations,
        since: newest_first[period * iterations - 1],
    })
}

/// The shortest period of the longest start that repeats often enough, and how many whole iterations that has.
fn periodic_start<T: PartialEq>(items: &[T]) -> Option<(usize, usize)> {
    // Knuth, Morris and Pratt's table: the longest proper start of each start that also ends it.
    let mut borders = vec![0; items.len()];
    for end in 1..items.len() {
        let mut border = borders[end - 1];
        while border > 0 && items[border] != items[end] {
            border = borders[border - 1];
        }
        borders[end] = border + usize::from(items[border] == items[end]);
    }
    let periods = borders.iter().enumerate().map(|(end, border)| (end + 1 - border, (end + 1) / (end + 1 - border)));
    periods.rev().find(|&(_, iterations)| iterations >= MIN_ITERATIONS)
}

#[cfg(test)]
mod tests {
    use super::periodic_start;

    #[test]
    fn the_period_is_the_shortest_and_a_few_turns_are_none() {
        let period = |text: String| periodic_start(text.as_bytes());
        assert_eq!(period("aab".repeat(9) + "axyz"), Some((3, 9)));
        assert_eq!(period(("a".repeat(9) + "b").repeat(8)), Some((10, 8)));
        assert_eq!(period("ab".repeat(7) + "xyz"), None);
        assert_eq!(period(String::new()), None);
    }
}
