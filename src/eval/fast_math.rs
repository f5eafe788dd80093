//! What fast-math flags make of floating-point lanes.

use super::context::NodeContext;
use super::float::Float;
use super::format::FloatFormat;
use super::lane::Lane;
use super::run::Run;
use super::term::Term;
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
#[derive(Clone, Copy, Default)]
pub struct FastMathRules {
    own: FastMath,
    /// With the function's, which allow LLVM a fold and oblige it to none.
    allowed: FastMath,
    is_canonicalizing: bool,
}

impl FastMathRules {
    pub fn new(cx: &NodeContext) -> FastMathRules {
        let (own, all) = (FastMath::of(*cx.node.flags.parsed()), cx.target.fast_math);
        let allowed =
            FastMath { nnan: own.nnan || all.nnan, ninf: own.ninf || all.ninf, nsz: own.nsz || all.nsz, ..all };
        FastMathRules { own, allowed, is_canonicalizing: false }
    }

    /// For flags that may have been meant for other operands.
    pub fn only_covering(self) -> FastMathRules {
        FastMathRules { own: FastMath::default(), ..self }
    }

    /// For a result that is never a signalling NaN, and may be flushed to zero.
    pub fn canonicalizing(self) -> FastMathRules {
        FastMathRules { is_canonicalizing: true, ..self }
    }

    pub fn is_canonicalizing(self) -> bool {
        self.is_canonicalizing
    }

    pub fn flags(&self, run: &Run<'_>) -> FastMath {
        if run.keeps_free_bits() { self.allowed } else { self.own }
    }

    /// Whether the lane may be a value that the flags rule out.
    pub fn forbids<'t>(&self, run: &Run<'t>, lane: Lane<'t>, format: FloatFormat) -> Term<'t> {
        let FastMath { nnan, ninf, .. } = self.flags(run);
        let nan = nnan.then(|| Float { bits: lane.greatest(), format }.is_nan());
        let infinite = ninf.then(|| {
            let open = Float { bits: lane.free, format };
            let nearest = lane.least() | (lane.free & open.mask(format.infinity()));
            Float { bits: nearest, format }.is_infinite()
        });
        run.terms.any(nan.into_iter().chain(infinite))
    }

    pub fn operand<'t>(&self, run: &Run<'t>, lane: Lane<'t>, format: FloatFormat) -> Lane<'t> {
        let lane = lane.poisoned(self.forbids(run, lane, format));
        if run.keeps_free_bits() && self.allowed.nsz { with_open_zero(run, lane, format) } else { lane }
    }

    pub fn result<'t>(&self, run: &Run<'t>, lane: Lane<'t>, format: FloatFormat) -> Lane<'t> {
        let lane = lane.poisoned(self.forbids(run, lane, format));
        if self.flags(run).nsz && run.machine().is_none() { with_open_zero(run, lane, format) } else { lane }
    }
}

fn with_open_zero<'t>(run: &Run<'t>, lane: Lane<'t>, format: FloatFormat) -> Lane<'t> {
    let number = Float { bits: if run.covers() { lane.least() } else { lane.bits }, format };
    run.opened(lane, number.is_zero().then(number.mask(format.sign())))
}
