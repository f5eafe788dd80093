//! What fast-math flags make of floating-point lanes.

use fastrand::Rng;

use super::Undef;
use super::context::NodeContext;
use super::datum::Lane;
use super::format::FloatFormat;
use crate::graph::{Flags, Node, Opcode, Parse};

/// Whether a node may give results besides those evaluated, too many to list.
pub fn is_approximate(node: &Node) -> bool {
    matches!(node.op(), Opcode::VecreduceFadd | Opcode::VecreduceFmul) || node.flags.parsed().approximate
}

/// What the flags of a node, or the attributes of a whole function, allow.
#[derive(Clone, Copy, Debug, Default)]
pub struct FastMath {
    pub nnan: bool,
    pub ninf: bool,
    pub nsz: bool,
    pub contract: bool,
    /// Arithmetic may take a denormal for zero.
    pub flush: bool,
}

impl FastMath {
    pub fn parse(words: &str) -> FastMath {
        FastMath { flush: words.split(' ').any(|word| word == "flush"), ..FastMath::of(Flags::parse(words)) }
    }

    fn of(Flags { nnan, ninf, nsz, contract, .. }: Flags) -> FastMath {
        FastMath { nnan, ninf, nsz, contract, flush: false }
    }
}

/// Applies a node's flags to its operands and its result.
#[derive(Clone, Copy)]
pub struct FastMathRules {
    own: FastMath,
    /// With the function's, which allow LLVM a fold and oblige it to none.
    allowed: FastMath,
    salt: u64,
}

impl FastMathRules {
    pub fn new(cx: &NodeContext) -> FastMathRules {
        let (own, all) = (FastMath::of(*cx.node.flags.parsed()), cx.target.fast_math);
        let allowed =
            FastMath { nnan: own.nnan || all.nnan, ninf: own.ninf || all.ninf, nsz: own.nsz || all.nsz, ..all };
        FastMathRules { own, allowed, salt: cx.node.id.0.into() }
    }

    /// For flags that may have been meant for other operands.
    pub fn only_covering(self) -> FastMathRules {
        FastMathRules { own: FastMath::default(), ..self }
    }

    pub fn flags(&self, undef: Undef) -> FastMath {
        if undef.covers() { self.allowed } else { self.own }
    }

    /// An open choice of this node in one execution.
    pub fn coin(&self, seed: u64) -> bool {
        Rng::with_seed(seed ^ self.salt << 32).bool()
    }

    /// Whether the lane may be a value that the flags rule out.
    pub fn forbids(&self, lane: &Lane, format: FloatFormat, undef: Undef) -> bool {
        let FastMath { nnan, ninf, .. } = self.flags(undef);
        let (least, greatest) = (lane.low_bits(), lane.low_bits() | lane.low_free());
        greatest & format.infinity() == format.infinity()
            && (nnan && greatest & format.fraction() != 0 || ninf && least & format.fraction() == 0)
    }

    pub fn operand(&self, lane: Lane, format: FloatFormat, undef: Undef) -> Lane {
        if self.forbids(&lane, format, undef) {
            Lane::POISON
        } else if undef.covers() && self.allowed.nsz && format.magnitude(lane.low_bits()) == 0 {
            lane.with_free(format.sign().into())
        } else {
            lane
        }
    }

    pub fn result(&self, lane: Lane, format: FloatFormat, undef: Undef) -> Lane {
        let is_zero = !lane.poison && format.magnitude(lane.low_bits()) == 0;
        match undef {
            Undef::Choose(seed) if self.own.nsz && is_zero && self.coin(seed) => {
                Lane::new(lane.low_bits() ^ format.sign(), format.width())
            }
            _ => self.operand(lane, format, undef),
        }
    }
}
