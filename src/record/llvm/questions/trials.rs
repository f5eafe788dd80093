//! Finds what a predicate wants of a node, by asking it again about nodes that differ in one respect.

use anyhow::Result;

use super::conversation::Conversation;
use crate::analysis::patterns::Question;
use crate::graph::{Node, Opcode, syntax};
use crate::trace::{FailedCheck, Variation};

/// As `Variation` in `probe/trials.h`.
const NOTHING: u32 = 0;
const CONSTANT: u32 = 1;
const FLAG: u32 = 2;
const ONE_USE: u32 = 3;
const ALIGNMENT: u32 = 4;
const EXTENSION: u32 = 5;
const TRUNCATION: u32 = 6;
const MEMORY_BITS: u32 = 7;

/// As `ISD::LoadExtType`.
const EXTENSIONS: [&str; 4] = ["none", "anyext", "sext", "zext"];
const FLAG_BITS: i64 = 16;
const NEAREST_NUMBERS: usize = 4;

/// Adds to a failed predicate or complex pattern what it asked LLVM, and what would satisfy it.
pub fn explain(conversation: &mut Conversation, question: &Question, failure: &mut FailedCheck) -> Result<()> {
    let value = question.values[0];
    let Some(node) = conversation.dag.get(value.node).cloned() else { return Ok(()) };
    let uses = conversation.dag.nodes().flat_map(|it| &it.operands).filter(|it| **it == value).count();
    let variations = variations(&node, uses);
    conversation.in_copy(|copy| {
        failure.asked = copy.ask(question, &[(NOTHING, 0)], true)?.analyses();
        failure.asked.dedup();
        let answers = copy.ask(question, &variations, false)?.answers;
        let (mut numbers, mut variants) = (Vec::new(), Vec::new());
        for (&(kind, number), (passes, details)) in variations.iter().zip(&answers) {
            match kind {
                CONSTANT => numbers.push((number, *passes)),
                _ if !passes => {}
                FLAG => {
                    let flags = syntax::split_details(details).0.split(' ');
                    variants.extend(flags.filter(|it| !node.flags.contains(it)).map(|it| Variation::Flag(it.into())));
                }
                ONE_USE => variants.push(Variation::OneUse(uses)),
                ALIGNMENT if variants.iter().any(|it| matches!(it, Variation::Alignment(_))) => {}
                ALIGNMENT => variants.push(Variation::Alignment(number as u64)),
                EXTENSION => variants.push(Variation::Extension(EXTENSIONS[number as usize].into())),
                TRUNCATION => variants.push(Variation::Truncating(number != 0)),
                _ => variants.push(Variation::MemoryBits(number as u32)),
            }
        }
        variants.extend(summarize(&numbers, node.integer().and_then(|it| it.try_into().ok()).unwrap_or_default()));
        failure.true_if = variants;
        Ok(())
    })?;
    Ok(())
}

fn variations(node: &Node, uses: usize) -> Vec<(u32, i64)> {
    let of = |kind: u32, numbers: &[i64]| numbers.iter().map(|&number| (kind, number)).collect::<Vec<_>>();
    let alignments = of(ALIGNMENT, &[2, 4, 8, 16, 32, 64, 128]);
    let mut variations = match node.op() {
        Opcode::Constant | Opcode::TargetConstant => {
            return of(CONSTANT, &numbers(node.value_type(0).map_or(64, |it| it.bits())));
        }
        Opcode::Load => [alignments, of(EXTENSION, &[0, 1, 2, 3]), of(MEMORY_BITS, &[8, 16, 32, 64])].concat(),
        Opcode::Store => [alignments, of(TRUNCATION, &[0, 1]), of(MEMORY_BITS, &[8, 16, 32, 64])].concat(),
        _ => (0..FLAG_BITS).map(|bit| (FLAG, bit)).collect(),
    };
    // Last, since a complex pattern that adds a use meanwhile leaves the list of uses broken.
    variations.extend((uses > 1).then_some((ONE_USE, 0)));
    variations
}

/// The small ones, and those at which the range of an immediate with a few scaled bits would end.
fn numbers(width: u32) -> Vec<i64> {
    let width = width.clamp(1, 64);
    let ends = (8..width).flat_map(|bit| [-16, -8, -4, -2, -1, 0, 1, 2, 4, 8, 16].map(|near| (1i128 << bit) + near));
    let fits = |number: &i128| (-(1 << (width - 1))..1 << (width - 1)).contains(number);
    let mut numbers: Vec<i64> =
        (0..=260).chain(ends).flat_map(|it| [it, -it]).filter(fits).map(|it| it as i64).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// `tried` is in rising order.
fn summarize(tried: &[(i64, bool)], actual: i64) -> Option<Variation> {
    let mut passing: Vec<i64> = tried.iter().filter(|it| it.1).map(|it| it.0).collect();
    let (least, greatest) = (*passing.first()?, *passing.last()?);
    let multiple = 1u64 << passing.iter().map(|it| it.trailing_zeros()).min()?.min(62);
    let is_in_range =
        |number: i64| (least..=greatest).contains(&number) && number.unsigned_abs().is_multiple_of(multiple);
    if passing.len() > NEAREST_NUMBERS
        && !is_in_range(actual)
        && tried.iter().all(|&(number, passes)| passes == is_in_range(number))
    {
        return Some(Variation::Range { least, greatest, multiple });
    }
    passing.sort_by_key(|it| it.abs_diff(actual));
    passing.truncate(NEAREST_NUMBERS);
    passing.sort_unstable();
    Some(Variation::Numbers(passing))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_claimed_only_if_every_trial_agrees() {
        let of = |passes: fn(i64) -> bool, actual| {
            summarize(&Vec::from_iter(numbers(32).into_iter().map(|it| (it, passes(it)))), actual)
        };
        let range = |least, greatest, multiple| Some(Variation::Range { least, greatest, multiple });
        assert_eq!(of(|it| (-2048..2048).contains(&it), 3000), range(-2048, 2047, 1));
        assert_eq!(of(|it| (0..1024).contains(&it) && it % 4 == 0, 3), range(0, 1020, 4));
        assert_eq!(of(|it| it > 0 && it & (it - 1) == 0, 5), Some(Variation::Numbers(vec![1, 2, 4, 8])));
        assert_eq!(of(|_| false, 5), None);
    }
}
