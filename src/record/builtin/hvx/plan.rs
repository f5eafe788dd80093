//! Chooses the instructions for a byte mask. It knows nothing of the graph.

use super::network::{self, Control, Mask, defined};

/// How a vector is computed. At most five levels deep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// The shuffle's operand 0 or 1.
    Operand(usize),
    Rotate(Box<Plan>, usize),
    /// A vector's length of bytes from `start` on, out of operand `low` followed by the other operand.
    Align {
        low: usize,
        start: usize,
    },
    Delta(Box<Plan>, Control),
    ReverseDelta(Box<Plan>, Control),
    /// Each byte from the first vector where the flag is set, and else from the second.
    Mux(Box<[Plan; 2]>, Vec<bool>),
}

/// The cheapest plan that fits, or `None` if the bytes have to be moved one by one.
pub fn plan(mask: &Mask) -> Option<Plan> {
    let reads = |operand| defined(mask).any(|(_, source)| source / mask.len() == operand);
    if !(reads(0) && reads(1)) {
        return permute_operand(mask, reads(1).into());
    }
    let plans = [align_then_permute(mask), mux_then_permute(mask), permute_then_mux(mask)];
    plans.into_iter().flatten().min_by_key(Plan::cost)
}

/// Puts the bytes that come from `operand` in their places, and anything in the others.
fn permute_operand(mask: &Mask, operand: usize) -> Option<Plan> {
    let own = |source: &usize| source / mask.len() == operand;
    let mask: Vec<_> = mask.iter().map(|source| source.filter(own).map(|source| source % mask.len())).collect();
    permute(Plan::Operand(operand), &mask)
}

fn permute(input: Plan, mask: &Mask) -> Option<Plan> {
    let mut distances = defined(mask).map(|(lane, source)| (source + mask.len() - lane) % mask.len());
    let distance = distances.next().unwrap_or(0);
    if distances.all(|other| other == distance) {
        return Some(if distance == 0 { input } else { Plan::Rotate(input.into(), distance) });
    }
    if let Some(control) = network::delta(mask) {
        return Some(Plan::Delta(input.into(), control));
    }
    if let Some(control) = network::reverse_delta(mask) {
        return Some(Plan::ReverseDelta(input.into(), control));
    }
    if let Some((forward, reverse)) = network::benes(mask) {
        return Some(Plan::ReverseDelta(Plan::Delta(input.into(), forward).into(), reverse));
    }
    let (pack, spread) = network::pack_and_spread(mask)?;
    Some(Plan::Delta(Plan::ReverseDelta(input.into(), pack).into(), spread))
}

/// For masks whose bytes all lie in one window across the two operands, taken in either order.
fn align_then_permute(mask: &Mask) -> Option<Plan> {
    let length = mask.len();
    let from = |start: usize, source: usize| (source + 2 * length - start) % (2 * length);
    let holds_all = |start: &usize| defined(mask).all(|(_, source)| from(*start, source) < length);
    // Where undefined lanes leave a choice, the window that needs nothing after it comes first.
    let (first_lane, first_source) = defined(mask).next()?;
    let start = std::iter::once(from(first_lane, first_source)).chain(0..2 * length).find(holds_all)?;
    let rest: Vec<_> = mask.iter().map(|source| source.map(|source| from(start, source))).collect();
    permute(Plan::Align { low: start / length, start: start % length }, &rest)
}

/// For masks that never need the same byte position of both operands.
fn mux_then_permute(mask: &Mask) -> Option<Plan> {
    let length = mask.len();
    let mut owners = vec![None; length];
    for (_, source) in defined(mask) {
        if *owners[source % length].get_or_insert(source / length) != source / length {
            return None;
        }
    }
    let from_first = owners.iter().map(|owner| *owner == Some(0)).collect();
    let rest: Vec<_> = mask.iter().map(|source| source.map(|source| source % length)).collect();
    permute(Plan::Mux([Plan::Operand(0), Plan::Operand(1)].into(), from_first), &rest)
}

fn permute_then_mux(mask: &Mask) -> Option<Plan> {
    let from_first = mask.iter().map(|source| source.is_some_and(|source| source < mask.len())).collect();
    Some(Plan::Mux([permute_operand(mask, 0)?, permute_operand(mask, 1)?].into(), from_first))
}

impl Plan {
    /// Vector instructions, with the loads of control vectors and the making of a mux's predicate.
    fn cost(&self) -> usize {
        match self {
            Plan::Operand(_) => 0,
            Plan::Align { .. } => 1,
            Plan::Rotate(input, _) => 1 + input.cost(),
            Plan::Delta(input, _) | Plan::ReverseDelta(input, _) => 2 + input.cost(),
            Plan::Mux(inputs, _) => 4 + inputs[0].cost() + inputs[1].cost(),
        }
    }
}
