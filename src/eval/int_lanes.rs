//! Integer operations extended from numbers to lanes, with undefined bits and poison.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::context::NodeContext;
use super::datum::{Datum, Lane, ones};
use super::integer::{self, Context, Int, Operation};
use super::{Undef, word};
use crate::graph::Opcode::{self, *};
use crate::graph::{CondCode, Flags};

#[derive(Clone, Copy)]
pub struct IntLaneOp {
    operation: Operation,
    shortcut: Option<word::Shortcut>,
    context: Context,
    spread: Spread,
    width: usize,
    /// Whether operands between the least and the greatest can make poison when those two do not.
    hides_poison: bool,
    /// Whether LLVM calls the result undef, and not poison, where the operation is not defined.
    is_lenient: bool,
}

/// Which bits of a result its operands' free bits can reach.
#[derive(Clone, Copy)]
enum Spread {
    /// Setting a bit of the first so many operands clears none of the result.
    Monotone(usize),
    InPlace,
    Upwards,
    Everywhere,
}

impl IntLaneOp {
    /// With no flags.
    pub fn plain(operation: Operation, width: usize) -> IntLaneOp {
        let (context, spread) = (Context { width, ..Context::default() }, Spread::Everywhere);
        IntLaneOp { operation, shortcut: None, context, spread, width, hides_poison: false, is_lenient: false }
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
        lane_op.hides_poison =
            nsw || (nuw && opcode == Sub) || (exact && matches!(opcode, Udiv | Sdiv)) || opcode == AssertSext;
        Some((count, lane_op))
    }

    pub fn comparison(cx: &NodeContext, code: CondCode) -> Option<IntLaneOp> {
        let mut lane_op = IntLaneOp::plain(integer::comparison(code)?, 1);
        lane_op.context.samesign = cx.node.flags.parsed().samesign;
        Some(IntLaneOp { shortcut: word::comparison(code), hides_poison: lane_op.context.samesign, ..lane_op })
    }

    /// With no flags, and with the number of its operands.
    pub fn named(opcode: Opcode, result: u16, width: usize) -> Option<(usize, IntLaneOp)> {
        let (count, operation) = integer::arithmetic(opcode, result)?;
        let spread = match opcode {
            And | Or | Fshl | Fshr => Spread::Monotone(2),
            Shl | Srl | Sra | Rotl | Rotr | Bswap | Bitreverse => Spread::Monotone(1),
            ZeroExtend | SignExtend | Truncate | SignExtendInreg | AssertZext => Spread::Monotone(1),
            Xor => Spread::InPlace,
            Add | Ptradd | Sub | Mul => Spread::Upwards,
            _ => Spread::Everywhere,
        };
        let is_lenient = matches!(opcode, CtlzZeroUndef | CttzZeroUndef);
        let shortcut = word::shortcut(opcode).filter(|_| width <= 64);
        Some((count, IntLaneOp { shortcut, spread, is_lenient, ..IntLaneOp::plain(operation, width) }))
    }

    pub fn at(&self, operands: &[&Datum], at: usize, undef: Undef) -> Lane {
        let lane = |index: usize| (&operands[index].lanes[at], operands[index].width);
        match operands.len() {
            1 => self.apply(&[lane(0)], undef),
            2 => self.apply(&[lane(0), lane(1)], undef),
            _ => self.apply(&[lane(0), lane(1), lane(2)], undef),
        }
    }

    pub fn apply(&self, operands: &[(&Lane, usize)], undef: Undef) -> Lane {
        if let Some(lane) = self.shortcut.and_then(|shortcut| word::apply(shortcut, operands, self.context, self.width))
        {
            return lane;
        }
        if operands.iter().any(|(lane, _)| lane.poison) {
            return Lane::POISON;
        }
        let with = |bits: fn(&Lane) -> IBig| {
            let numbers: SmallVec<[Int; 3]> =
                operands.iter().map(|&(lane, width)| Int { bits: bits(lane), width }).collect();
            (self.operation)(&numbers, self.context).map_or(Lane::POISON, |exact| Lane::new(exact, self.width))
        };
        let least = with(|lane| lane.bits.clone());
        if least.poison && self.is_lenient {
            return undef.unspecified(self.width);
        }
        let free = operands.iter().fold(IBig::ZERO, |all, (lane, _)| all | &lane.free);
        let Some(lowest_free) = free.trailing_zeros() else { return least };
        let ends = least.either(&with(|lane| &lane.bits | &lane.free));
        match self.spread {
            _ if self.hides_poison => Lane::POISON,
            Spread::Monotone(count) if operands.iter().skip(count).all(|(lane, _)| lane.free.is_zero()) => ends,
            Spread::InPlace => ends.with_free(free & ones(self.width)),
            Spread::Upwards => ends.with_free(ones(self.width) & !ones(lowest_free)),
            _ => ends.with_free(ones(self.width)),
        }
    }
}
