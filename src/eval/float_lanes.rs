//! Floating-point nodes, with undefined bits, poison and the open bits of a NaN.

use dashu_int::IBig;
use smallvec::{SmallVec, smallvec};

use super::Undef;
use super::context::{NodeContext, OpSemantics};
use super::datum::{Datum, Lane, ones};
use super::fast_math::FastMathRules;
use super::float::{self, Operation, Outcome, bits};
use super::format::FloatFormat;
use crate::graph::{Node, Opcode, bracketed};

/// An operand with more free bits than this is not tried value by value.
const MAX_FREE_BITS: usize = 2;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (opcode, shape, rules) = (cx.node.op(), cx.shape, FastMathRules::new(cx));
    match (opcode, &cx.operands[..]) {
        (Opcode::ConstantFp | Opcode::TargetConstantFp, []) => {
            let number = constant(cx.node)?;
            cx.constant(shape.filled(|_| Lane::new(number, shape.width)))
        }
        // These three change only the sign, even of a NaN.
        (Opcode::Fneg | Opcode::Fabs, &[from]) if from == shape => {
            let (format, negates) = (cx.format()?, opcode == Opcode::Fneg);
            cx.by_lane(move |x, at, undef| {
                let lane = &x[0].lanes[at];
                let sign = if negates { sign_of(lane, format, 1) } else { Lane::default() };
                rules.result(with_sign(lane, &sign, format), format, undef)
            })
        }
        (Opcode::Fcopysign, &[from, _]) if from == shape && cx.is_lanewise(2) => {
            let (format, other) = (cx.format()?, cx.operand_format(1)?);
            cx.by_lane(move |x, at, undef| {
                let sign = sign_of(&rules.operand(x[1].lanes[at].clone(), other, undef), other, 0);
                rules.result(with_sign(&x[0].lanes[at], &sign, format), format, undef)
            })
        }
        (Opcode::Fgetsign, _) if cx.is_lanewise(1) => {
            let format = cx.operand_format(0)?;
            cx.by_lane(move |x, at, _| sign_of(&x[0].lanes[at], format, 0))
        }
        (Opcode::AssertNoFpClass, &[from, _]) if from == shape => {
            let test = FloatLaneOp::class_test(cx)?;
            cx.by_lane(move |x, at, undef| match test.at(x, at, undef).index() {
                Some(0) => x[0].lanes[at].clone(),
                _ => Lane::POISON,
            })
        }
        (_, [.., vector]) if let Some(base) = opcode.reduction_base().filter(|_| shape.lanes == 1) => {
            let count = if matches!(opcode, Opcode::VecreduceSeqFadd | Opcode::VecreduceSeqFmul) { 2 } else { 1 };
            let format = cx.format().filter(|_| cx.operands.len() == count && vector.width == shape.width)?;
            let operation = float::arithmetic(base, 0, format).filter(|operation| operation.operands.len() == 2)?;
            let join = FloatLaneOp { operation, rules, width: shape.width };
            cx.by_lane(move |x, _, undef| {
                let mut lanes = x.iter().flat_map(|datum| &datum.lanes);
                let first = rules.operand(lanes.next().cloned().unwrap_or_default(), format, undef);
                lanes.fold(first, |all, lane| join.apply([&all, lane].into_iter(), undef))
            })
            .filter(|_| (0..count).all(|index| cx.operand_format(index) == Some(format)))
        }
        // Where the whole function may contract, this node may stand for two roundings.
        (Opcode::Fma, _) if cx.target.fast_math.contract => None,
        _ => {
            let uniform = cx
                .format()
                .filter(|&format| (0..cx.operands.len()).all(|index| cx.operand_format(index) == Some(format)));
            let arithmetic = uniform.and_then(|format| float::arithmetic(opcode, cx.result, format));
            let lane_op = FloatLaneOp::new(cx, arithmetic.or_else(|| float::conversion(cx))?, shape.width)?;
            cx.by_lane(move |x, at, undef| lane_op.at(x, at, undef))
        }
    }
}

/// An operation on numbers, extended to lanes.
pub struct FloatLaneOp {
    operation: Operation,
    pub rules: FastMathRules,
    width: usize,
}

impl FloatLaneOp {
    pub fn new(cx: &NodeContext, operation: Operation, width: usize) -> Option<FloatLaneOp> {
        let operands = cx.operands.get(..operation.operands.len())?;
        let fits = operands.iter().all(|x| x.lanes == cx.shape.lanes || cx.node.op() == Opcode::SelectCc);
        fits.then(|| FloatLaneOp { operation, rules: FastMathRules::new(cx), width })
    }

    /// Of the first operand, for the classes in the second.
    pub fn class_test(cx: &NodeContext) -> Option<FloatLaneOp> {
        let test = FloatLaneOp::new(cx, float::class_test(cx.immediate(1)?, cx.operand_format(0)?), 1)?;
        Some(FloatLaneOp { rules: test.rules.only_covering(), ..test })
    }

    pub fn at(&self, operands: &[&Datum], at: usize, undef: Undef) -> Lane {
        self.apply(operands[..self.operation.operands.len()].iter().map(|x| &x.lanes[at]), undef)
    }

    fn apply<'a>(&self, operands: impl Iterator<Item = &'a Lane>, undef: Undef) -> Lane {
        let flags = self.rules.flags(undef);
        let mut choices: SmallVec<[Option<SmallVec<[IBig; 2]>>; 3]> = SmallVec::new();
        for (lane, &format) in operands.zip(&self.operation.operands) {
            let lane = match format {
                // A half may arrive in the low bits of an integer.
                Some(format) => self.rules.operand(lane.any_resized(format.width(), format.width()), format, undef),
                None => lane.clone(),
            };
            if lane.poison {
                return Lane::POISON;
            }
            choices.push(if undef.covers() {
                candidates(lane, format, flags.flush)
            } else {
                Some(smallvec![lane.bits])
            });
        }
        let Some(count) = choices.iter().map(|choice| choice.as_ref().map(SmallVec::len)).product::<Option<usize>>()
        else {
            let may_be_forbidden = self.operation.result.is_some() && (flags.nnan || flags.ninf);
            return if self.operation.is_partial || may_be_forbidden { Lane::POISON } else { Lane::undef(self.width) };
        };
        let results = (0..count).map(|mut combination| {
            let numbers = choices.iter().flatten().map(|choice| {
                let at = combination % choice.len();
                combination /= choice.len();
                choice[at].clone()
            });
            self.on_numbers(&numbers.collect::<SmallVec<[IBig; 3]>>(), undef)
        });
        results.reduce(|all, result| all.either(&result)).unwrap_or(Lane::POISON)
    }

    fn on_numbers(&self, numbers: &[IBig], undef: Undef) -> Lane {
        let float = |result: u128| match self.operation.result {
            Some(format) => self.float(result, format, numbers, undef),
            None => Lane::POISON,
        };
        match ((self.operation.apply)(numbers), undef) {
            (Outcome::Either(first, second), Undef::Cover) => float(first).either(&float(second)),
            (Outcome::Promised(_), Undef::Cover) => Lane::POISON,
            (Outcome::Float(result) | Outcome::Either(result, _) | Outcome::Promised(result), _) => float(result),
            (Outcome::Integer(number), _) => Lane::new(number, self.width),
            (Outcome::Open, Undef::Cover) => Lane::undef(self.width),
            (Outcome::Open, Undef::Choose(seed)) => Lane::new(u8::from(self.rules.coin(seed)), self.width),
            (Outcome::Unspecified, _) => undef.unspecified(self.width),
        }
    }

    fn float(&self, result: u128, format: FloatFormat, operands: &[IBig], undef: Undef) -> Lane {
        let lane = self.rules.result(Lane::new(result, format.width()), format, undef);
        if !undef.covers() {
            return lane;
        }
        let free = if format.is_nan(result) {
            // Only a signalling operand can give a signalling result.
            let mut operands = operands.iter().zip(&self.operation.operands);
            let signals = operands.any(|(x, format)| format.is_some_and(|format| format.is_signalling(bits(x))));
            format.sign() | if signals { format.fraction() } else { format.quiet() - 1 }
        } else if format.is_denormal(result) && self.rules.flags(undef).flush {
            result
        } else {
            0
        };
        lane.with_free(IBig::from(free) | (ones(self.width) ^ ones(format.width())))
    }
}

/// Numbers that stand for all that a lane may be, if they are few.
fn candidates(lane: Lane, format: Option<FloatFormat>, flush: bool) -> Option<SmallVec<[IBig; 2]>> {
    let least = lane.low_bits();
    let mut free = match format {
        Some(format) if format.is_nan(least) => lane.free & IBig::from(format.sign() | format.quiet()),
        _ => lane.free,
    };
    let mut all: SmallVec<[IBig; 2]> = smallvec![lane.bits];
    while let Some(at) = free.trailing_zeros() {
        if all.len() == 1 << MAX_FREE_BITS {
            return None;
        }
        let bit = IBig::ONE << at;
        all = all.into_iter().flat_map(|number| [&number | &bit, number]).collect();
        free ^= bit;
    }
    let Some(format) = format else { return Some(all) };
    if flush && all.iter().any(|x| format.is_denormal(bits(x))) {
        all.extend([IBig::ZERO, format.sign().into()]);
    }
    all.iter().all(|x| format.canonical(bits(x)) == bits(x)).then_some(all)
}

/// The sign as one bit, xored with `flip`.
fn sign_of(lane: &Lane, format: FloatFormat, flip: u128) -> Lane {
    let at = format.width() - 1;
    if lane.poison { Lane::POISON } else { Lane::new(lane.low_bits() >> at ^ flip, 1).with_free(&lane.free >> at) }
}

fn with_sign(lane: &Lane, sign: &Lane, format: FloatFormat) -> Lane {
    let at = format.width() - 1;
    let joined = |rest: &IBig, sign: &IBig| rest & ones(at) | sign << at;
    match lane.poison || sign.poison {
        true => Lane::POISON,
        false => Lane { bits: joined(&lane.bits, &sign.bits), free: joined(&lane.free, &sign.free), poison: false },
    }
}

/// LLVM's dump rounds a float or a double to seven digits, so its text counts only where one number alone has it.
fn constant(node: &Node) -> Option<u128> {
    if let Some(exact) = &node.bits {
        return u128::from_str_radix(exact.strip_prefix("0x")?, 16).ok();
    }
    let text = bracketed(&node.detail)?;
    if let Some(digits) = text.strip_prefix("APFloat(") {
        return digits.strip_suffix(')')?.parse().ok();
    }
    let format = FloatFormat::of(node.value_type(0)?)
        .filter(|format| matches!(format, FloatFormat::Single | FloatFormat::Double))?;
    let number = format.read(text).filter(|&number| !format.is_nan(number))?;
    let printed = |x: u128| {
        let double = format.convert(x, FloatFormat::Double, rustc_apfloat::Round::NearestTiesToEven);
        format!("{:.6e}", f64::from_bits(double as u64))
    };
    let neighbours = [number + 1, number.saturating_sub(1)];
    neighbours.into_iter().all(|other| other == number || printed(other) != printed(number)).then_some(number)
}
