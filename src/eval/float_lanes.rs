//! Floating-point nodes, with undefined bits, poison and the open bits of a NaN.

use smallvec::SmallVec;

use super::context::{NodeContext, OpSemantics};
use super::fast_math::FastMathRules;
use super::float::{self, Float, Operation, Outcome};
use super::format::FloatFormat;
use super::lane::Lane;
use super::run::Run;
use super::term::{Rounding, Term};
use crate::graph::{Node, Opcode, Scalar, bracketed};

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (opcode, shape, rules) = (cx.node.op(), cx.shape, FastMathRules::new(cx));
    match (opcode, &cx.operands[..]) {
        (Opcode::ConstantFp | Opcode::TargetConstantFp, []) => {
            // LLVM prints the high half of a `ppcf128` in the low bits.
            let is_swapped = cx.result_type()?.scalar == Scalar::PpcF128 && cx.target.big_endian;
            cx.number(constant(cx.node)?.rotate_left(if is_swapped { 64 } else { 0 }).into())
        }
        // These three change only the sign, even of a NaN.
        (Opcode::Fneg | Opcode::Fabs, &[from]) if from == shape => {
            let (format, negates) = (cx.format()?, opcode == Opcode::Fneg);
            cx.by_lane(move |run, x, at| {
                let sign = x[0][at].moved(Term::sign);
                let sign = if negates { Lane { bits: !sign.bits, ..sign } } else { Lane::exact(sign.bits.like(0)) };
                rules.result(run, with_sign(x[0][at], sign), format)
            })
        }
        (Opcode::Fcopysign, &[from, _]) if from == shape && cx.is_lanewise(2) => {
            let (format, other) = (cx.format()?, cx.operand_format(1)?);
            cx.by_lane(move |run, x, at| {
                rules.result(run, with_sign(x[0][at], rules.operand(run, x[1][at], other).moved(Term::sign)), format)
            })
        }
        (Opcode::Fgetsign, _) if cx.is_lanewise(1) && cx.operand_format(0).is_some() => {
            cx.by_lane(move |_, x, at| x[0][at].moved(Term::sign).zext(shape.width))
        }
        (Opcode::AssertNoFpClass, &[from, _]) if from == shape => {
            let test = FloatLaneOp::class_test(cx)?;
            cx.by_lane(move |run, x, at| x[0][at].poisoned(test.at(run, x, at).greatest()))
        }
        (_, [.., vector]) if let Some(base) = opcode.reduction_base().filter(|_| shape.lanes == 1) => {
            let count = if matches!(opcode, Opcode::VecreduceSeqFadd | Opcode::VecreduceSeqFmul) { 2 } else { 1 };
            let format = cx.format().filter(|_| cx.operands.len() == count && vector.width == shape.width)?;
            let operation = float::arithmetic(base, 0, format).filter(|operation| operation.operands.len() == 2)?;
            let join = FloatLaneOp { operation, rules, width: shape.width };
            cx.by_lane(move |run, x, _| {
                let lanes = x.concat();
                lanes[1..].iter().fold(rules.operand(run, lanes[0], format), |all, &lane| join.apply(run, &[all, lane]))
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
            let mut lane_op = FloatLaneOp::new(cx, arithmetic.or_else(|| float::conversion(cx))?, shape.width)?;
            if opcode == Opcode::Fcanonicalize {
                lane_op.rules = lane_op.rules.canonicalizing();
            }
            cx.by_lane(move |run, x, at| lane_op.at(run, x, at))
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

    /// With no flags.
    pub fn plain_conversion(from: FloatFormat, to: FloatFormat) -> FloatLaneOp {
        let operation = float::between(from, to, Rounding::NearestEven, false);
        FloatLaneOp { operation, rules: FastMathRules::default(), width: to.width() }
    }

    pub fn at<'t>(&self, run: &Run<'t>, operands: &[&[Lane<'t>]], at: usize) -> Lane<'t> {
        let lanes = operands[..self.operation.operands.len()].iter().map(|x| x[at]);
        self.apply(run, &lanes.collect::<SmallVec<[Lane; 3]>>())
    }

    pub fn apply<'t>(&self, run: &Run<'t>, given: &[Lane<'t>]) -> Lane<'t> {
        let Operation { operands: formats, result, is_partial, apply, .. } = &self.operation;
        // A half may arrive in the low bits of an integer.
        let read = |(&lane, format): (&Lane<'t>, &Option<FloatFormat>)| {
            format.map_or(lane, |format| self.rules.operand(run, lane.zext(format.width()), format))
        };
        let lanes: SmallVec<[Lane; 3]> = given.iter().zip(formats).map(read).collect();
        let number = |(lane, format): (&Lane<'t>, &Option<FloatFormat>)| Float {
            bits: lane.bits,
            format: format.or(*result).unwrap_or(FloatFormat::Single),
        };
        let numbers: SmallVec<[Float; 3]> = lanes.iter().zip(formats).map(number).collect();
        let floats: SmallVec<[(Float, Term); 3]> =
            (0..lanes.len()).filter(|&at| formats[at].is_some()).map(|at| (numbers[at], lanes[at].free)).collect();
        let finish = |bits: Term<'t>| match *result {
            Some(format) => self.float(run, Float { bits, format }, &floats),
            None => Lane::exact(bits),
        };
        let lane = match apply(&numbers, run) {
            Outcome::Bits(bits) => finish(bits),
            Outcome::Either(first, second) => run.either(finish(first), finish(second)),
            Outcome::Promised(bits, is_broken) => finish(bits).poisoned(is_broken),
            Outcome::Open(bits, is_open) => Lane::ite(is_open, run.undef(bits.width()), Lane::exact(bits)),
        };
        let mut lane = lane.poisoned(run.terms.any(lanes.iter().map(|lane| lane.poison)));
        if run.keeps_free_bits() {
            lane = lane.poisoned(run.terms.any(floats.iter().map(|(x, _)| x.is_invalid())));
        }
        if run.covers() {
            let flags = self.rules.flags(run);
            let integers =
                lanes.iter().zip(formats).filter(|(_, format)| format.is_none()).map(|(x, _)| x.free.is_set());
            let is_open = run.terms.any(floats.iter().map(|&(x, free)| self.is_open(run, x, free)).chain(integers));
            let may_be_poison = *is_partial || result.is_some() && (flags.nnan || flags.ninf);
            lane =
                run.opened(lane, is_open.then(lane.bits.like(-1))).poisoned(is_open & run.terms.truth(may_be_poison));
        }
        run.any_resized(lane, self.width)
    }

    /// Whether an operand may be several numbers, other than two zeros or several NaNs.
    fn is_open<'t>(&self, run: &Run<'t>, x: Float<'t>, free: Term<'t>) -> Term<'t> {
        let (format, heeds) = (x.format, self.operation.heeds_signalling);
        let of_nan = x.mask(format.sign() | if heeds { format.quiet() - 1 } else { format.fraction() });
        let of_zero = x.mask(if heeds && self.operation.result.is_none() { 0 } else { format.sign() });
        let is_open = (free & !x.is_nan().ite(of_nan, x.is_zero().then(of_zero))).is_set();
        if self.rules.flags(run).flush { is_open | x.is_denormal() } else { is_open }
    }

    /// `operands` have their free bits beside them.
    fn float<'t>(&self, run: &Run<'t>, result: Float<'t>, operands: &[(Float<'t>, Term<'t>)]) -> Lane<'t> {
        let (format, is_nan) = (result.format, result.is_nan());
        let default = result.mask(format.default_nan());
        let nan = match run.machine() {
            // One machine passes a NaN on as it is, and one has a single NaN.
            Some(0) => Lane::exact(
                operands.iter().rfold(default, |later, (x, _)| x.is_nan().ite(passed_on(*x, format), later)),
            ),
            Some(_) => Lane::exact(default),
            None => run.opened(Lane::exact(default), result.mask(format.sign() | (format.quiet() - 1))),
        };
        let mut lane = Lane::ite(is_nan, nan, Lane::exact(result.bits));
        if run.keeps_free_bits() && !self.rules.is_canonicalizing() {
            // Only a signalling operand can give a signalling result.
            let signals = |&(x, free): &(Float<'t>, Term<'t>)| {
                x.is_signalling() | x.is_nan() & free.bit(x.format.precision() - 2)
            };
            lane.free =
                lane.free | (is_nan & run.terms.any(operands.iter().map(signals))).then(result.mask(format.quiet()));
        }
        if run.covers() {
            // The sign of a zero can change no more than the sign of a zero or of an infinity.
            let has_open_zero = run.terms.any(operands.iter().map(|(x, free)| x.is_zero() & free.sign()));
            let sign = (has_open_zero & (result.is_zero() | result.is_infinite())).then(result.mask(format.sign()));
            let flushes = run.terms.truth(self.rules.flags(run).flush || self.rules.is_canonicalizing());
            lane.free = lane.free | sign | (flushes & result.is_denormal()).then(result.bits);
        }
        self.rules.result(run, lane, format)
    }
}

/// A NaN in another format, with its sign and the top of its fraction.
fn passed_on(nan: Float<'_>, to: FloatFormat) -> Term<'_> {
    let (from, length) = (nan.format.precision() - 1, to.precision() - 1);
    let fraction = match length.checked_sub(from) {
        Some(more) => nan.bits.zext(from).zext(length) << nan.bits.terms.word(more as u128, length),
        None => nan.bits.extract(from - length, length),
    };
    let fraction = fraction.is(0).ite(nan.bits.terms.word(to.quiet(), length), fraction);
    nan.bits.sign().above(nan.bits.terms.word(to.infinity() >> length, to.width() - 1 - length)).above(fraction)
}

fn with_sign<'t>(lane: Lane<'t>, sign: Lane<'t>) -> Lane<'t> {
    Lane::joined(&[lane.zext(lane.width() - 1), sign])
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
