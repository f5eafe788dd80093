//! Calls of intrinsics: those that are one node for each lane, and those that compute nothing.

use std::sync::LazyLock;

use regex::Regex;

use super::arithmetic::{self, LaneOp, lanewise, reduction};
use super::context::Context;
use super::state::{Action, State};
use super::types::{Field, Stop, Value};
use super::{accesses, unknown_intrinsics, vectors};
use crate::eval::{Datum, Lane, ScalarOperand};
use crate::graph;
use crate::graph::Opcode::{self, *};
use crate::ir::{self, Instruction, Operation};

/// The types at the end of a name.
static OVERLOADS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\.((nx)?v\d+)?(i|f|p|bf|ppcf)\d+)+$").expect("it is valid"));

pub fn call(cx: &Context, symbol: &str, instruction: &Instruction) -> Result<Action, String> {
    let name = OVERLOADS.replace(&symbol["llvm.".len()..], "").replace("experimental.", "");
    let (op, arguments) = (&instruction.operation, &instruction.operation.operands[1..]);
    match &*name {
        "assume" => {
            let has_bundles = arguments.len() > 1 || instruction.text.contains("[ \"");
            return (!has_bundles)
                .then(|| Box::new(assume) as Action)
                .ok_or_else(|| "an assumption with an operand bundle".into());
        }
        "trap" | "ubsantrap" | "debugtrap" => return Ok(Box::new(|_, _| Err(Stop::Undefined("traps")))),
        "donothing" | "sideeffect" | "prefetch" | "noalias.scope.decl" | "stackrestore" | "pseudoprobe"
        | "fake.use" => {
            return Ok(Box::new(|_, _| Ok(Value::new())));
        }
        _ if name.starts_with("dbg.") => return Ok(Box::new(|_, _| Ok(Value::new()))),
        "expect"
        | "expect.with.probability"
        | "ssa.copy"
        | "arithmetic.fence"
        | "launder.invariant.group"
        | "strip.invariant.group" => {
            return Ok(Box::new(|_, x| Ok(x[0].clone())));
        }
        _ => {}
    }
    let results = cx.types.fields(&op.result)?;
    if name == "stacksave" {
        return Ok(Box::new(move |_, _| Ok([results[0].shape.filled(|_| Lane::POISON)].into())));
    }
    let known = vectors::intrinsic(cx, &name, arguments, &results);
    match known.map_or_else(|| accesses::intrinsic(cx, &name, instruction), |known| Ok(Some(known)))? {
        Some(action) => Ok(action),
        None => computation(cx, &name, op, &results)?
            .map_or_else(|| unknown_intrinsics::call(cx, symbol, instruction, results), Ok),
    }
}

fn assume(_: &mut State, x: &[&Value]) -> Result<Value, Stop> {
    if vectors::index(x[0]) == Some(1) { Ok(Value::new()) } else { Err(Stop::Undefined("breaks an assumption")) }
}

/// Those that are one node for each lane, in their plain, constrained and predicated forms.
fn computation(cx: &Context, name: &str, op: &Operation, results: &[Field]) -> Result<Option<Action>, String> {
    let (flags, is_predicated) = (Context::flags(op), name.starts_with("vp."));
    let name = name.trim_start_matches("vp.").trim_start_matches("constrained.");
    let arguments = &op.operands[1..op.operands.len().saturating_sub(if is_predicated { 2 } else { 0 }).max(1)];
    let is_text = |argument: &ir::Operand| matches!(&argument.value, ir::Value::Other(kind) if kind == "metadata");
    let texts: Vec<&str> =
        arguments.iter().zip(&op.attributes).filter(|it| is_text(it.0)).filter_map(|it| it.1.keys().last()).collect();
    let values = &arguments[..arguments.iter().take_while(|argument| !is_text(argument)).count()];
    let Ok(fields) = cx.fields(values) else { return Ok(None) };
    let last =
        values.last().and_then(|last| if let ir::Value::Int(number) = last.value { Some(number as u32) } else { None });
    let is_set = last.is_some_and(|number| number != 0);
    if results.is_empty()
        || fields.is_empty()
        || texts.iter().any(|it| it.starts_with("round.") && !matches!(*it, "round.dynamic" | "round.tonearest"))
    {
        return Ok(None);
    }
    if let Some(base) = name.strip_prefix("vector.reduce.").or(name.strip_prefix("reduce.")) {
        let Some(opcode) = Opcode::from_name(&format!("vecreduce_{base}")).and_then(Opcode::reduction_base) else {
            return Ok(None);
        };
        let join = reduction(LaneOp::new(cx, opcode, &flags, &[results[0].clone(), results[0].clone()], &[], results)?);
        return Ok(Some(if is_predicated { predicated_reduction(join) } else { join }));
    }
    let (count, mut more) = (fields.len(), None);
    let (opcode, count) = match name {
        "abs" => (if is_set { AbsMinPoison } else { Abs }, 1),
        "ctlz" => (if is_set { CtlzZeroPoison } else { Ctlz }, 1),
        "cttz" => (if is_set { CttzZeroPoison } else { Cttz }, 1),
        "icmp" | "fcmp" | "fcmps" => {
            more = Some(ScalarOperand::Condition(arithmetic::predicate(texts.first().unwrap_or(&""))?));
            (Setcc, 2)
        }
        "fptrunc" => {
            more = Some(ScalarOperand::Constant(0));
            (FpRound, 1)
        }
        "fptosi.sat" | "fptoui.sat" => {
            more = Some(ScalarOperand::Type(graph::Type::int(results[0].shape.width as u32)));
            (if name == "fptosi.sat" { FpToSintSat } else { FpToUintSat }, 1)
        }
        _ if name == "is.fpclass" || name.contains(".fix") => {
            more = last.map(ScalarOperand::Constant);
            let Some(opcode) = Opcode::from_name(&name.replace("is.", "is_").replace('.', "")) else { return Ok(None) };
            (opcode, count - 1)
        }
        "convert.from.fp16" => (Fp16ToFp, 1),
        "convert.to.fp16" => (FpToFp16, 1),
        // `llvm.trunc` rounds, and `llvm.vp.trunc` is the instruction.
        "trunc" if fields[0].format().is_some() => (Ftrunc, 1),
        _ => {
            let joined = name.replace(".with.overflow", "o").replace('.', "");
            let spelled = Opcode::from_name(&format!("f{joined}")).filter(|_| fields[0].format().is_some());
            let Some(opcode) = arithmetic::opcode_of(name).or(spelled).or(Opcode::from_name(&joined)) else {
                return Ok(None);
            };
            (opcode, count)
        }
    };
    let action =
        lanewise(LaneOp::new(cx, opcode, &flags, &fields[..count], more.as_slice(), results)?, count, results.into());
    Ok(Some(if is_predicated { predicated(action) } else { action }))
}

/// The lanes that the last two operands, a mask and a length, leave on.
fn enabled(x: &[&Value]) -> Result<Vec<usize>, Stop> {
    let (mask, length) = (&x[x.len() - 2][0].lanes, vectors::index(x[x.len() - 1]));
    let lanes = length
        .and_then(|length| mask.get(..length))
        .map(|lanes| Datum { width: 1, lanes: lanes.iter().cloned().collect() });
    lanes.and_then(|mask| vectors::active(&mask)).ok_or(Stop::Undefined("has an invalid mask or vector length"))
}

/// The lanes that are off are poison, and divide by nothing.
fn predicated(action: Action) -> Action {
    Box::new(move |state, x| {
        let enabled = enabled(x)?;
        let harmless = |value: &&Value| -> Value {
            let lane = |datum: &Datum, at| {
                if enabled.binary_search(&at).is_ok() { datum.lanes[at].clone() } else { Lane::new(1, datum.width) }
            };
            value.iter().map(|datum| datum.shape().filled(|at| lane(datum, at))).collect()
        };
        let operands: Vec<Value> = x.iter().map(harmless).collect();
        let all = action(state, &operands.iter().collect::<Vec<_>>())?.remove(0);
        Ok([all
            .shape()
            .filled(|at| if enabled.binary_search(&at).is_ok() { all.lanes[at].clone() } else { Lane::POISON })]
        .into())
    })
}

fn predicated_reduction(join: Action) -> Action {
    Box::new(move |state, x| {
        let lanes = enabled(x)?.into_iter().map(|at| x[1][0].lanes[at].clone()).collect();
        join(state, &[x[0], &[Datum { width: x[1][0].width, lanes }].into()])
    })
}
