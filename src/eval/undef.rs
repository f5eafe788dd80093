//! The two ways to evaluate what LLVM leaves undefined.

use super::datum::Lane;

/// How a run treats what LLVM leaves open.
///
/// A rewrite is certainly wrong when a run of the new graph with `Choose` fails to refine a run of the old
/// one with `Cover`.
#[derive(Clone, Copy, Debug)]
pub enum Undef {
    /// Results cover all that any execution gives, and may cover more.
    Cover,
    /// One execution, picked by this seed.
    Choose(u64),
}

impl Undef {
    pub(super) fn covers(self) -> bool {
        matches!(self, Undef::Cover)
    }

    /// A lane that LLVM reads as poison in some places and as undef in others, such as `u` in a mask.
    ///
    /// Covering takes the wider reading and choosing the narrower, so that neither raises an alarm.
    pub(super) fn unspecified(self, width: usize) -> Lane {
        if self.covers() { Lane::POISON } else { Lane::undef(width) }
    }
}
