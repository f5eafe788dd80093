//! Integer operations extended from bits to lanes, with undefined bits and poison.

use smallvec::SmallVec;

use super::context::NodeContext;
use super::integer::{self, Context, Operation};
use super::lane::Lane;
use super::run::Run;
use super::term::Term;
use crate::graph::Opcode::{self, *};
use crate::graph::{CondCode, Flags};

#[derive(Clone, Copy)]
pub struct IntLaneOp {
    operation: Operation,
    context: Context,
    spread: Spread,
    width: usize,
    /// Whether operands between the least and the greatest can make poison when those two do not.
    hides_poison: bool,
}

/// Which bits of a result its operands' free bits can reach.
#[derive(Clone, Copy)]
enum Spread {
    /// The bits of the first so many operands are moved about.
    Moved(usize),
    /// The same for one operand, whose sign is copied.
    MovedWithSign,
    And,
    Or,
    Xor,
    Sum,
    Product,
    Everywhere,
}

impl IntLaneOp {
    /// With no flags.
    pub fn plain(operation: Operation, width: usize) -> IntLaneOp {
        let (context, spread) = (Context { width, ..Context::default() }, Spread::Everywhere);
        IntLaneOp { operation, context, spread, width, hides_poison: false }
    }

    /// With the number of its operands.
    pub fn arithmetic(cx: &NodeContext, opcode: Opcode) -> Option<(usize, IntLaneOp)> {
        let (count, mut lane_op) = IntLaneOp::named(opcode, cx.result, cx.shape.width)?;
        // LLVM copies a node's flags to whatever replaces it, where they may mean nothing.
        let wraps = matches!(opcode, Add | Ptradd | Sub | Mul | Shl | Truncate);
        let Flags { nuw, nsw, exact, disjoint, nneg, .. } = *cx.node.flags.parsed();
        let (nuw, nsw) = (wraps && nuw, wraps && nsw);
        let exact = matches!(opcode, Udiv | Sdiv | Srl | Sra) && exact;
        let names_type = matches!(opcode, SignExtendInreg | AssertZext | AssertSext);
        let width =
            if names_type { cx.named_width(1).filter(|&narrow| narrow <= lane_op.width)? } else { lane_op.width };
        lane_op.context = Context { width, nuw, nsw, exact, disjoint, nneg, samesign: false };
        lane_op.hides_poison = nsw
            || (nuw && opcode == Sub)
            || (exact && matches!(opcode, Udiv | Sdiv))
            || matches!(opcode, AssertSext | AbsMinPoison);
        Some((count, lane_op))
    }

    pub fn comparison(cx: &NodeContext, code: CondCode) -> Option<IntLaneOp> {
        let mut lane_op = IntLaneOp::plain(integer::comparison(code)?, 1);
        lane_op.context.samesign = cx.node.flags.parsed().samesign;
        Some(IntLaneOp { hides_poison: lane_op.context.samesign, ..lane_op })
    }

    /// With no flags, and with the number of its operands.
    pub fn named(opcode: Opcode, result: u16, width: usize) -> Option<(usize, IntLaneOp)> {
        let (count, operation) = integer::arithmetic(opcode, result)?;
        let spread = match opcode {
            Fshl | Fshr => Spread::Moved(2),
            Shl | Srl | Rotl | Rotr | Bswap | Bitreverse | ZeroExtend | Truncate | AssertZext => Spread::Moved(1),
            Sra | SignExtend | SignExtendInreg => Spread::MovedWithSign,
            And => Spread::And,
            Or => Spread::Or,
            Xor => Spread::Xor,
            Add | Ptradd | Sub => Spread::Sum,
            Mul => Spread::Product,
            _ => Spread::Everywhere,
        };
        Some((count, IntLaneOp { spread, ..IntLaneOp::plain(operation, width) }))
    }

    pub fn at<'t>(&self, run: &Run<'t>, operands: &[&[Lane<'t>]], at: usize) -> Lane<'t> {
        self.apply(run, &operands.iter().map(|lanes| lanes[at]).collect::<SmallVec<[Lane; 3]>>())
    }

    pub fn apply<'t>(&self, run: &Run<'t>, operands: &[Lane<'t>]) -> Lane<'t> {
        let with = |bits: &dyn Fn(usize, Lane<'t>) -> Term<'t>| {
            let numbers: SmallVec<[Term; 3]> = operands.iter().enumerate().map(|(at, &lane)| bits(at, lane)).collect();
            let (bits, poison) = (self.operation)(&numbers, self.context, run);
            (bits.zext(self.width), poison)
        };
        let (bits, broken) = with(&|_, lane| lane.bits);
        let poison = run.terms.any(operands.iter().map(|lane| lane.poison).chain(broken));
        if operands.iter().all(|lane| lane.free.is_never_set()) {
            return Lane { bits, free: bits.like(0), poison };
        }
        let are_free = |operands: &[Lane<'t>]| run.terms.any(operands.iter().map(|lane| lane.free.is_set()));
        // Where the free bits cannot be told, covering takes all and a witness none.
        let unknown = bits.like(-i128::from(run.covers()));
        let moved = |count: usize| {
            let free = with(&|at, lane| if at < count { lane.free } else { lane.bits }).0;
            are_free(&operands[count..]).ite(unknown, free)
        };
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        let upwards = || (x.free | y.free) | -(x.free | y.free);
        let free = match self.spread {
            Spread::Moved(count) => moved(count),
            Spread::MovedWithSign if run.covers() => moved(1),
            Spread::MovedWithSign => (!x.free.bit(self.context.width.min(x.width()) - 1)).then(moved(1)),
            Spread::And => (x.free & y.greatest()) | (y.free & x.greatest()),
            Spread::Or => (x.free & !y.least()) | (y.free & !x.least()),
            Spread::Xor => x.free | y.free,
            Spread::Sum | Spread::Product if run.covers() => upwards(),
            Spread::Sum => upwards().equals(x.free | y.free).then(upwards()),
            Spread::Product | Spread::Everywhere => are_free(operands).then(unknown),
        };
        let at_ends =
            broken.into_iter().flat_map(|_| [with(&|_, lane| lane.least()).1, with(&|_, lane| lane.greatest()).1]);
        let between = (self.hides_poison && run.covers()).then(|| are_free(operands));
        Lane { bits, free, poison: poison | run.terms.any(at_ends.chain([between]).flatten()) }
    }
}
