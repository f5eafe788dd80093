//! Instructions that compute each lane from the same lane of their operands, and reductions.

use std::rc::Rc;

use smallvec::SmallVec;

use super::context::Context;
use super::state::Action;
use super::types::{Field, Stop, Value, address_of, is_defined, provenance_of, scalar};
use crate::eval::{Datum, FastMath, Lane, ScalarOp, ScalarOperand, TargetInfo, ones};
use crate::graph::Opcode::{self, *};
use crate::graph::{CondCode, Flags, Parse, Scalar, Type};
use crate::ir::{self, Operation};

/// A node's meaning for one lane.
#[derive(Clone)]
pub struct LaneOp {
    op: Rc<ScalarOp>,
    /// What the result is in place of a number, where LLVM may approximate it.
    approximation: Option<Lane>,
}

impl LaneOp {
    /// `more` follows the operands.
    pub fn new(
        cx: &Context,
        opcode: Opcode,
        flags: &str,
        operands: &[Field],
        more: &[ScalarOperand],
        results: &[Field],
    ) -> Result<LaneOp, String> {
        let inputs = operands.iter().map(|field| ScalarOperand::Input(field.element()));
        let all: Vec<ScalarOperand> = inputs.chain(more.iter().copied()).collect();
        let types: Vec<Type> = results.iter().map(Field::element).collect();
        let allowed = cx.machine.fast_math;
        let implied =
            [("nnan", allowed.nnan), ("ninf", allowed.ninf), ("nsz", allowed.nsz)].into_iter().filter(|it| it.1);
        let flags = implied.fold(flags.to_owned(), |all, (flag, _)| all + " " + flag);
        let flush = allowed.flush || cx.machine.flushes_denormals;
        let target = TargetInfo { fast_math: FastMath { flush, ..FastMath::default() }, ..TargetInfo::default() };
        let make = || ScalarOp::new(opcode, &flags, &all, &types, target).map(Rc::new);
        let op = cx
            .ops
            .borrow_mut()
            .entry((opcode, flags.clone(), all.clone(), types.clone(), flush))
            .or_insert_with(make)
            .clone();
        let op = op.ok_or_else(|| format!("{} on {}", opcode.name(), operands[0].ty))?;
        let parsed = Flags::parse(&flags);
        let may_approximate =
            parsed.approximate || cx.machine.is_unsafe_math || allowed.contract && matches!(opcode, Fadd | Fsub);
        let rounds = matches!(opcode, Fadd | Fsub | Fmul | Fdiv | Frem | Fma | Fmuladd | Fsqrt | FpRound);
        let unknown = if parsed.nnan || parsed.ninf { Lane::POISON } else { Lane::undef(results[0].shape.width) };
        Ok(LaneOp { op, approximation: (may_approximate && rounds).then_some(unknown) })
    }

    pub fn apply(&self, operands: &[&Lane]) -> Result<SmallVec<[Lane; 2]>, Stop> {
        let mut results = self.op.apply(operands).ok_or(Stop::Undefined("divides by zero, or overflows a division"))?;
        if let Some(unknown) = self.approximation.as_ref().filter(|_| !results[0].poison) {
            results[0] = unknown.clone();
        }
        Ok(results)
    }
}

pub fn instruction(cx: &Context, op: &Operation) -> Result<Option<Action>, String> {
    let flags = Context::flags(op);
    let (opcode, more) = match &*op.opcode {
        "icmp" | "fcmp" => {
            (Setcc, Some(ScalarOperand::Condition(predicate(op.flags.keys().last().unwrap_or_default())?)))
        }
        "select" => return select(cx, op, &flags).map(Some),
        "freeze" => return Ok(Some(Box::new(|_, x| Ok(x[0].iter().map(frozen).collect())))),
        "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" => return cast(cx, op).map(Some),
        "fptrunc" => (FpRound, Some(ScalarOperand::Constant(0))),
        name => match opcode_of(name) {
            Some(opcode) => (opcode, None),
            None => return Ok(None),
        },
    };
    let (operands, results) = (cx.fields(&op.operands)?, cx.types.fields(&op.result)?);
    let lane_op = LaneOp::new(cx, opcode, &flags, &operands, more.as_slice(), &results)?;
    Ok(Some(if operands[0].is_pointer() {
        compare_pointers(lane_op, results)
    } else {
        lanewise(lane_op, operands.len(), results)
    }))
}

/// Of the instructions that are one node with no other operands.
pub fn opcode_of(instruction: &str) -> Option<Opcode> {
    Some(match instruction {
        "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "and" | "or" | "xor" => {
            Opcode::from_name(instruction)?
        }
        "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fneg" => Opcode::from_name(instruction)?,
        "lshr" => Srl,
        "ashr" => Sra,
        "trunc" => Truncate,
        "zext" => ZeroExtend,
        "sext" => SignExtend,
        "fpext" => FpExtend,
        "fptoui" => FpToUint,
        "fptosi" => FpToSint,
        "uitofp" => UintToFp,
        "sitofp" => SintToFp,
        _ => return None,
    })
}

pub fn predicate(name: &str) -> Result<CondCode, String> {
    let code = match name {
        "ord" => "o",
        "uno" => "uo",
        _ => name.strip_prefix('s').unwrap_or(name),
    };
    CondCode::from_name(&format!("set{code}")).ok_or_else(|| format!("the predicate {name}"))
}

/// On the first `count` operands. A scalar operand stands for all lanes.
pub fn lanewise(op: LaneOp, count: usize, results: Vec<Field>) -> Action {
    Box::new(move |_, x| {
        let mut value: Value =
            results.iter().map(|field| Datum { width: field.shape.width, lanes: SmallVec::new() }).collect();
        for at in 0..results[0].shape.lanes {
            let lanes: SmallVec<[&Lane; 3]> = x[..count].iter().map(|x| &x[0].lanes[at % x[0].lanes.len()]).collect();
            value.iter_mut().zip(op.apply(&lanes)?).for_each(|(datum, lane)| datum.lanes.push(lane));
        }
        Ok(value)
    })
}

/// Joins the lanes of all operands, in order.
pub fn reduction(op: LaneOp) -> Action {
    Box::new(move |_, x| {
        let mut lanes = x.iter().flat_map(|x| &x[0].lanes);
        let first = lanes.next().cloned().unwrap_or_default();
        let all = lanes.try_fold(first, |all, lane| Ok(op.apply(&[&all, lane])?.remove(0)))?;
        Ok(scalar(all, x[0][0].width))
    })
}

fn compare_pointers(op: LaneOp, results: Vec<Field>) -> Action {
    Box::new(move |state, x| {
        let compare = |(left, right): (&Lane, &Lane)| {
            let [one, other] = [left, right].map(provenance_of);
            let is_null = left.bits.is_zero() || right.bits.is_zero();
            // Where the stack lies is not known.
            if one != other && !is_null && (state.memory.is_on_stack(one) || state.memory.is_on_stack(other)) {
                return Ok(Lane::undef(1));
            }
            let [left, right] = [left, right].map(|lane| Lane { bits: address_of(lane).into(), ..lane.clone() });
            Ok(op.apply(&[&left, &right])?.remove(0))
        };
        let lanes = x[0][0].lanes.iter().zip(&x[1][0].lanes).map(compare).collect::<Result<_, Stop>>()?;
        Ok([Datum { width: results[0].shape.width, lanes }].into())
    })
}

/// One lane of a select.
pub fn pick(bit: &Lane, yes: &Lane, no: &Lane, width: usize) -> Lane {
    match bit {
        Lane { poison: true, .. } => Lane::POISON,
        _ if is_defined(bit) || yes == no => if bit.bits.is_zero() { no } else { yes }.clone(),
        _ => yes.either(no).any_resized(width, width),
    }
}

fn select(cx: &Context, op: &Operation, flags: &str) -> Result<Action, String> {
    let results = cx.types.fields(&op.result)?;
    let has_flags = !flags.is_empty() || cx.machine.fast_math.nnan || cx.machine.fast_math.nsz;
    if has_flags && matches!(op.result.element(), ir::Type::Float(_)) {
        return Ok(lanewise(LaneOp::new(cx, Select, flags, &cx.fields(&op.operands)?, &[], &results)?, 3, results));
    }
    Ok(Box::new(|_, x| {
        let bits = &x[0][0].lanes;
        let datum = |(yes, no): (&Datum, &Datum)| {
            yes.shape().filled(|at| pick(&bits[at % bits.len()], &yes.lanes[at], &no.lanes[at], yes.width))
        };
        Ok(x[1].iter().zip(x[2]).map(datum).collect())
    }))
}

fn frozen(datum: &Datum) -> Datum {
    datum.shape().filled(|at| if datum.lanes[at].poison { Lane::undef(datum.width) } else { datum.lanes[at].clone() })
}

fn cast(cx: &Context, op: &Operation) -> Result<Action, String> {
    let (from, to) = (cx.types.field(&op.operands[0].ty)?, cx.types.field(&op.result)?);
    let (big_endian, width) = (cx.types.big_endian, to.shape.width);
    if op.opcode == "bitcast" {
        // The halves of this type do not swap with the byte order.
        if [&from, &to].iter().any(|field| field.element().scalar == Scalar::PpcF128)
            || from.shape.bits() != to.shape.bits()
        {
            return Err(format!("a bitcast from {} to {}", from.ty, to.ty));
        }
        return Ok(Box::new(move |_, x| Ok([x[0][0].bitcast_to(width, big_endian)].into())));
    }
    let kept = ones(width.min(from.shape.width));
    Ok(Box::new(move |state, x| {
        let lane = |at: usize| match &x[0][0].lanes[at] {
            lane if from.is_pointer() && state.memory.is_on_stack(provenance_of(lane)) => {
                Lane { free: kept.clone(), ..Lane::default() }
            }
            lane => Lane { bits: &lane.bits & &kept, free: &lane.free & &kept, poison: lane.poison },
        };
        Ok([to.shape.filled(lane)].into())
    }))
}
