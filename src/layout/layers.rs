//! Layers: every item sinks to just above its highest user, or to the layer of the item that it replaces.

use super::{Graph, Link};

/// Lifting an item to its replacement's layer lifts its operands, which may part another pair. Some pairs can never meet.
const LEVELLING_PASSES: usize = 8;

pub struct Layers {
    /// Each item's layer, from 0 at the top. Only a link that closes a cycle fails to run downwards.
    pub of: Vec<usize>,
    /// Each item's rank in a walk from the roots that takes operands from left to right.
    pub rank: Vec<usize>,
}

pub fn assign(graph: &Graph) -> Layers {
    let count = graph.items.len();
    let forward = graph.links.iter().enumerate().filter(|(index, _)| !graph.back_links.contains(index));
    let mut links: Vec<&Link> = forward.map(|(_, link)| link).collect();
    links.sort_by(|left, right| left.user_offset.total_cmp(&right.user_offset));
    let (mut operands, mut is_used) = (vec![Vec::new(); count], vec![false; count]);
    for link in links {
        operands[link.ends.user].push(link.ends.source);
        is_used[link.ends.source] = true;
    }

    // What no root reaches lies on or above a cycle; the newest such item is likeliest to be its lowest.
    let starts = (0..count).filter(|&item| !is_used[item]).chain((0..count).rev());
    let (rank, operands_first) = walk(&operands, starts);
    let mut finished = vec![0; count];
    for (index, &item) in operands_first.iter().enumerate() {
        finished[item] = index;
    }
    for (item, list) in operands.iter_mut().enumerate() {
        list.retain(|&operand| finished[operand] < finished[item]);
    }

    let mut is_replaced = vec![false; count];
    let first_choices = graph.successions.iter().filter(|pair| !std::mem::replace(&mut is_replaced[pair.0], true));
    let successions: Vec<(usize, usize)> = first_choices.copied().collect();
    let mut height = vec![0; count];
    for round in 0..=LEVELLING_PASSES {
        if round > 0 && !level(&mut height, &successions) {
            break;
        }
        for &item in operands_first.iter().rev() {
            for &operand in &operands[item] {
                height[operand] = height[operand].max(height[item] + 1);
            }
        }
    }
    let mut is_held = is_used;
    successions.iter().for_each(|&(item, replacement)| (is_held[item], is_held[replacement]) = (true, true));
    // Nothing pulls a dead node down, so it stays by its operands.
    for item in (0..count).filter(|&item| !is_held[item]) {
        height[item] = operands[item].iter().map(|&operand| height[operand] - 1).min().unwrap_or(0);
    }
    let top = height.iter().copied().max().unwrap_or(0);
    Layers { of: height.into_iter().map(|height: usize| top - height).collect(), rank }
}

/// Lifts the lower of each item and its replacement to the higher, and says whether any was lower.
fn level(height: &mut [usize], successions: &[(usize, usize)]) -> bool {
    let mut has_lifted = false;
    for &(item, replacement) in successions.iter().chain(successions.iter().rev()) {
        let higher = height[item].max(height[replacement]);
        has_lifted |= height[item] != height[replacement];
        (height[item], height[replacement]) = (higher, higher);
    }
    has_lifted
}

/// A depth-first walk: each item's rank, and the items in the order they were finished.
fn walk(operands: &[Vec<usize>], starts: impl Iterator<Item = usize>) -> (Vec<usize>, Vec<usize>) {
    const UNSEEN: usize = usize::MAX;
    let (mut rank, mut finished, mut path) = (vec![UNSEEN; operands.len()], Vec::new(), Vec::new());
    for start in starts {
        let mut next = Some(start).filter(|&item| rank[item] == UNSEEN);
        loop {
            if let Some(item) = next {
                rank[item] = finished.len() + path.len();
                path.push((item, operands[item].iter()));
            }
            let Some((item, rest)) = path.last_mut() else { break };
            next = rest.find(|&&operand| rank[operand] == UNSEEN).copied();
            if next.is_none() {
                finished.push(*item);
                path.pop();
            }
        }
    }
    (rank, finished)
}
