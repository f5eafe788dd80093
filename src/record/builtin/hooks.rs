//! The `TargetLowering` hooks that folds query, for each target.

use super::build::follows;
use super::graph::Graph;
use super::target::{Arch, Target};
use crate::graph::{Opcode, Type, Value};
use crate::trace::{Commit, WhatIf};

pub const COMMUTE_WITH_SHIFT: &str = "isDesirableToCommuteWithShift";
pub const SHUFFLE_MASK_LEGAL: &str = "isShuffleMaskLegal";
pub const ALL: [&str; 2] = [COMMUTE_WITH_SHIFT, SHUFFLE_MASK_LEGAL];

/// `is_early`: types have not been legalized yet.
pub fn commutes_with_shift(graph: &Graph, shift: Value, is_early: bool, target: &Target, what_if: &WhatIf) -> bool {
    match target.arch {
        // Later, ARM's own fold moves left shifts the other way.
        Arch::Arm | Arch::Thumb2 => !what_if.has(Commit::CommuteHook) || is_early || graph.op(shift) != Opcode::Shl,
        Arch::AArch64 => !is_bit_field(graph, graph.node(shift.node).operands[0]),
        Arch::Thumb1 | Arch::X86_64 | Arch::Hexagon => true,
    }
}

/// `and (srl x, c), low bits`, which is one `ubfx`.
fn is_bit_field(graph: &Graph, value: Value) -> bool {
    let Some((inner, mask)) = graph.with_constant(value, Opcode::And) else { return false };
    [Type::int(32), Type::int(64)].contains(&graph.type_of(value))
        && mask != 0
        && (mask + 1).is_power_of_two()
        && graph.with_constant(inner, Opcode::Srl).is_some()
}

pub fn is_legal_mask(mask: &[Option<usize>], ty: Type, target: &Target) -> bool {
    match target.arch {
        Arch::Hexagon => true,
        Arch::X86_64 => ty.scalar_bits() >= 8 && x86_register_bits(target).contains(&ty.bits()),
        // Every four-lane shuffle is at most a few instructions.
        _ if mask.len() == 4 && matches!(ty.bits(), 64 | 128) => true,
        Arch::AArch64 => is_neon_pattern(mask, ty) || is_one_insertion(mask),
        Arch::Arm | Arch::Thumb2 | Arch::Thumb1 => {
            let is_table_lookup = ty == Type::vector(8, Type::int(8));
            let is_reversal = ty.bits() == 128 && follows(mask, |index| mask.len() - 1 - index);
            ty.scalar_bits() >= 32 || is_table_lookup || is_reversal || is_neon_pattern(mask, ty)
        }
    }
}

/// x86 lowers any mask on a type that fits a register. A CPU's name implies no feature here.
fn x86_register_bits(target: &Target) -> &'static [u32] {
    let has = |name| target.feature(name) == Some(true);
    match (has("avx512f"), has("avx") || has("avx2")) {
        (true, _) => &[128, 256, 512],
        (_, true) => &[128, 256],
        _ => &[128],
    }
}

/// One duplicate, reverse, extract, transpose, unzip or zip instruction.
fn is_neon_pattern(mask: &[Option<usize>], ty: Type) -> bool {
    let lanes = mask.len();
    let Some((first_index, first)) = mask.iter().enumerate().find_map(|(index, lane)| Some((index, (*lane)?))) else {
        return true;
    };
    let group_sizes = [16, 32, 64].map(|bits| (bits / ty.scalar_bits().max(1)) as usize);
    let reverses = group_sizes.iter().any(|&size| size > 1 && follows(mask, |index| index ^ (size - 1)));
    let extracts = follows(mask, |index| (first + 2 * lanes + index - first_index) % (2 * lanes));
    // Each of these takes two inputs, or the same one twice.
    let interleaves = [(0, 0), (1, 0), (0, lanes), (1, lanes)].into_iter().any(|(half, second)| {
        follows(mask, |index| (index & !1) + half + index % 2 * second)
            || follows(mask, |index| (2 * index + half) % (lanes + second))
            || follows(mask, |index| half * lanes / 2 + index / 2 + index % 2 * second)
    });
    follows(mask, |_| first) || reverses || extracts || (lanes.is_multiple_of(2) && interleaves)
}

fn is_one_insertion(mask: &[Option<usize>]) -> bool {
    let moved =
        |base| mask.iter().enumerate().filter(|(index, lane)| lane.is_some_and(|it| it != base + index)).count();
    moved(0) == 1 || moved(mask.len()) == 1
}
