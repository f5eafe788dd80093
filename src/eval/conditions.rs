//! Comparisons and selects, and the target's booleans that pass between them.

use super::context::{NodeContext, OpSemantics};
use super::fast_math::FastMathRules;
use super::float_lanes::FloatLaneOp;
use super::format::FloatFormat;
use super::int_lanes::IntLaneOp;
use super::lane::Lane;
use super::run::Run;
use super::term::Term;
use super::{float, integer};
use crate::graph::Opcode;
use crate::trace::BooleanContents;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let (shape, booleans, target) = (cx.shape, cx.booleans(), cx.target);
    match (cx.node.op(), &cx.operands[..]) {
        (Opcode::Select | Opcode::Vselect, &[test, yes, no])
            if yes == shape && no == shape && [1, shape.lanes].contains(&test.lanes) =>
        {
            let is_scalar = cx.operand_type(0).is_some_and(|ty| !ty.is_vector());
            let (rules, format) = (FastMathRules::new(cx), cx.format());
            cx.by_lane(move |run, x, at| {
                let lane = x[0][at % test.lanes];
                let bit = if is_scalar { target.condition(run, lane) } else { mask_lane(run, lane, booleans) };
                select(run, bit, [x[1][at], x[2][at]], rules, format)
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
            cx.whole(move |run, x| {
                let bit = test.at(run, x, 0);
                (0..shape.lanes).map(|at| select(run, bit, [x[2][at], x[3][at]], rules, format)).collect()
            })
        }
        (Opcode::Setcc, &[left, right]) if left == right && cx.is_lanewise(2) => {
            let test = Test::new(cx, 2)?;
            cx.by_lane(move |run, x, at| encode(run, test.at(run, x, at), shape.width, booleans))
        }
        (Opcode::Setcccarry, &[left, right, _]) if left == right && cx.is_lanewise(3) => {
            let test = IntLaneOp::plain(integer::borrowing_comparison(cx.operand_node(3)?.condition()?)?, 1);
            cx.by_lane(move |run, x, at| encode(run, with_carry(run, &test, x, at, booleans), shape.width, booleans))
        }
        (Opcode::IsFpclass, [_, _]) => {
            let test = FloatLaneOp::class_test(cx)?;
            cx.by_lane(move |run, x, at| encode(run, test.at(run, x, at), shape.width, booleans))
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

    fn at<'t>(&self, run: &Run<'t>, operands: &[&[Lane<'t>]], at: usize) -> Lane<'t> {
        match self {
            Test::Integer(test) => test.at(run, &operands[..2], at),
            Test::Float(test) => test.at(run, operands, at),
        }
    }
}

fn select<'t>(
    run: &Run<'t>,
    bit: Lane<'t>,
    arms: [Lane<'t>; 2],
    rules: FastMathRules,
    format: Option<FloatFormat>,
) -> Lane<'t> {
    let picked = run.pick(bit, arms[0], arms[1]);
    let Some(format) = format else { return picked };
    // Some folds read the flags as a promise about both arms.
    let broken = arms.into_iter().filter(|_| run.keeps_free_bits()).map(|arm| rules.forbids(run, arm, format));
    rules.result(run, picked, format).poisoned(run.terms.any(broken))
}

/// An operation whose third operand is a boolean, of which machines read the low bit.
pub fn with_carry<'t>(
    run: &Run<'t>,
    operation: &IntLaneOp,
    x: &[&[Lane<'t>]],
    at: usize,
    booleans: BooleanContents,
) -> Lane<'t> {
    operation.apply(run, &[x[0][at], x[1][at], x[2][at].zext(1).poisoned(!conforms(x[2][at], booleans))])
}

/// One bit as a boolean of the target.
pub fn encode<'t>(run: &Run<'t>, bit: Lane<'t>, width: usize, booleans: BooleanContents) -> Lane<'t> {
    match booleans {
        BooleanContents::LowBitOnly => run.any_resized(bit, width),
        BooleanContents::ZeroOrOne => bit.zext(width),
        BooleanContents::ZeroOrAllOnes => run.sext(bit, width),
    }
}

/// The reverse, for a lane of a vector. Of what is no boolean, one machine reads the sign and one tests for zero.
pub fn mask_lane<'t>(run: &Run<'t>, lane: Lane<'t>, booleans: BooleanContents) -> Lane<'t> {
    decode(run, lane, conforms(lane, booleans), |machine| [lane.bits.sign(), lane.bits.is_set()][machine])
}

impl super::TargetInfo {
    /// The bit that a scalar condition stands for. Of what is no boolean, machines test whether it is zero.
    pub fn condition<'t>(self, run: &Run<'t>, lane: Lane<'t>) -> Lane<'t> {
        // It does not say which kind of comparison made it.
        let conforms = conforms(lane, self.scalar_booleans) | conforms(lane, self.float_booleans);
        decode(run, lane, conforms, |_| lane.bits.is_set())
    }
}

/// What is no boolean of the target is poison.
fn decode<'t>(run: &Run<'t>, lane: Lane<'t>, conforms: Term<'t>, on_machine: impl Fn(usize) -> Term<'t>) -> Lane<'t> {
    let bit = lane.zext(1).poisoned(!conforms);
    match (!(!conforms).is_never_set()).then(|| run.machine()).flatten() {
        Some(machine) => Lane { bits: conforms.ite(bit.bits, on_machine(machine)), ..bit },
        None => bit,
    }
}

fn conforms(lane: Lane<'_>, booleans: BooleanContents) -> Term<'_> {
    let width = lane.width();
    match booleans {
        BooleanContents::ZeroOrOne if width > 1 => lane.greatest().extract(1, width - 1).is(0),
        BooleanContents::ZeroOrAllOnes if width > 1 => lane.bits.equals(lane.bits.bit(0).sext(width)) & lane.free.is(0),
        _ => lane.bits.terms.truth(true),
    }
}
