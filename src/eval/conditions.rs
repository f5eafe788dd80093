//! Comparisons and selects, and the target's booleans that pass between them.

use super::context::{NodeContext, OpSemantics};
use super::datum::{Datum, Lane, ones};
use super::fast_math::FastMathRules;
use super::float_lanes::FloatLaneOp;
use super::format::FloatFormat;
use super::int_lanes::IntLaneOp;
use super::{Undef, float, integer};
use crate::graph::Opcode;
use crate::trace::BooleanContents;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (shape, booleans) = (cx.shape, cx.booleans());
    match (cx.node.op(), &cx.operands[..]) {
        (Opcode::Select | Opcode::Vselect, &[test, yes, no])
            if yes == shape && no == shape && [1, shape.lanes].contains(&test.lanes) =>
        {
            // A scalar condition does not say which kind of comparison made it.
            let is_scalar = cx.operand_type(0).is_some_and(|ty| !ty.is_vector());
            let others = Some(cx.target.float_booleans).filter(|&others| is_scalar && others != booleans);
            let (rules, format) = (FastMathRules::new(cx), cx.format());
            cx.by_lane(move |x, at, undef| {
                let lane = &x[0].lanes[at % test.lanes];
                let bit = match (decode(lane, test.width, booleans), others) {
                    (Lane { poison: true, .. }, Some(others)) => decode(lane, test.width, others),
                    (bit, _) => bit,
                };
                select(&bit, [&x[1].lanes[at], &x[2].lanes[at]], rules, format, undef)
            })
        }
        (Opcode::SelectCc, &[left, right, yes, no])
            if left == right && left.lanes == 1 && yes == shape && no == shape =>
        {
            // LLVM gives this node the flags of the comparison or those of the select.
            let (mut test, rules, format) = (Test::new(cx, 4)?, FastMathRules::new(cx).only_covering(), cx.format());
            if let Test::Float(test) = &mut test {
                test.rules = rules;
            }
            cx.partial(move |x, undef| {
                let bit = test.at(x, 0, undef);
                Some(shape.filled(|at| select(&bit, [&x[2].lanes[at], &x[3].lanes[at]], rules, format, undef)))
            })
        }
        (Opcode::Setcc, &[left, right]) if left == right && cx.is_lanewise(2) => {
            let test = Test::new(cx, 2)?;
            cx.by_lane(move |x, at, undef| encode(test.at(x, at, undef), shape.width, booleans))
        }
        (Opcode::Setcccarry, &[left, right, _]) if left == right && cx.is_lanewise(3) => {
            let test = IntLaneOp::plain(integer::borrowing_comparison(cx.operand_node(3)?.condition()?)?, 1);
            cx.by_lane(move |x, at, undef| encode(with_carry(&test, x, at, booleans, undef), shape.width, booleans))
        }
        (Opcode::IsFpclass, [_, _]) => {
            let test = FloatLaneOp::class_test(cx)?;
            cx.by_lane(move |x, at, undef| encode(test.at(x, at, undef), shape.width, booleans))
        }
        _ => None,
    }
}

enum Test {
    Integer(IntLaneOp),
    Float(FloatLaneOp),
}

impl Test {
    /// Of the first two operands, by the condition code in another.
    fn new(cx: &NodeContext, code: usize) -> Option<Test> {
        let code = cx.operand_node(code)?.condition()?;
        match cx.operand_format(0) {
            Some(format) => FloatLaneOp::new(cx, float::comparison(code, format), 1).map(Test::Float),
            None if cx.operand_type(0)?.is_float() => None,
            None => IntLaneOp::comparison(cx, code).map(Test::Integer),
        }
    }

    fn at(&self, operands: &[&Datum], at: usize, undef: Undef) -> Lane {
        match self {
            Test::Integer(test) => test.at(&operands[..2], at, undef),
            Test::Float(test) => test.at(operands, at, undef),
        }
    }
}

fn select(bit: &Lane, arms: [&Lane; 2], rules: FastMathRules, format: Option<FloatFormat>, undef: Undef) -> Lane {
    let picked = bit.pick(arms[0], arms[1]);
    match format {
        // Some folds read the flags as a promise about both arms.
        Some(format) if undef.covers() && arms.iter().any(|arm| rules.forbids(arm, format, undef)) => Lane::POISON,
        Some(format) => rules.result(picked, format, undef),
        None => picked,
    }
}

/// An operation whose third operand is a boolean. Targets read only its low bit, and folds may assume the rest.
pub fn with_carry(operation: &IntLaneOp, x: &[&Datum], at: usize, booleans: BooleanContents, undef: Undef) -> Lane {
    let carry =
        decode(&x[2].lanes[at], x[2].width, if undef.covers() { booleans } else { BooleanContents::LowBitOnly });
    operation.apply(&[(&x[0].lanes[at], x[0].width), (&x[1].lanes[at], x[1].width), (&carry, 1)], undef)
}

/// One bit as a boolean of the target.
pub fn encode(bit: Lane, width: usize, booleans: BooleanContents) -> Lane {
    match booleans {
        _ if width == 1 => bit,
        BooleanContents::LowBitOnly => bit.any_resized(1, width),
        BooleanContents::ZeroOrOne => bit,
        BooleanContents::ZeroOrAllOnes => Lane { bits: bit.bits * ones(width), free: bit.free * ones(width), ..bit },
    }
}

/// The reverse. What is no boolean of the target is poison.
pub fn decode(lane: &Lane, width: usize, booleans: BooleanContents) -> Lane {
    if width == 1 {
        return lane.clone();
    }
    let bit = lane.any_resized(width, 1);
    let conforms = match booleans {
        BooleanContents::LowBitOnly => true,
        BooleanContents::ZeroOrAllOnes if !lane.free.is_zero() => false,
        _ => encode(bit.clone(), width, booleans) == *lane,
    };
    if conforms { bit } else { Lane::POISON }
}
