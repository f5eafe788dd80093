//! Calls of the intrinsics that the oracle answers.

use std::sync::LazyLock;

use dashu_int::IBig;
use regex::Regex;

use super::context::Context;
use super::memory::{Byte, Promises, Span};
use super::oracle::Call;
use super::state::{Action, State};
use super::types::{Field, Stop, Value, is_defined};
use crate::eval::{Lane, ones};
use crate::graph::{Flags, Parse};
use crate::ir::{self, Instruction};

/// These leave lanes or roundings open, so two right answers may differ.
static OPEN_RESULTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.vp\.|partial\.reduce|pred\.typecast|^llvm\.powi\.|\.sve\..*\.u\.|^llvm\.riscv\.(.*\.mask\.|vm[a-z]+\.nxv\d+i1|vm[sf]|vmadc|vlm)").expect("it is valid")
});
/// These access no more bytes from their pointer on than their vectors have.
static CONTIGUOUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"^llvm\.(aarch64\.neon\.(ld|st)|aarch64\.sve\.(ld|st)(nt)?[1-4](rq|\.sret)?\.nx|arm\.neon\.v(ld|st)|",
        r"arm\.mve\.v(ld|st)[24]q|riscv\.v[ls]e\.|x86\..*(maskload|maskstore|ldu\.dq)|ppc\.vsx\.(l|st)x|s390\.v(l|st)r?l$)"
    ))
    .expect("it is valid")
});

pub fn call(cx: &Context, symbol: &str, instruction: &Instruction, results: Vec<Field>) -> Result<Action, String> {
    let (op, arguments) = (&instruction.operation, &instruction.operation.operands[1..]);
    let is_pure = cx.module.declarations.get(symbol).is_some_and(|attributes| attributes.get("memory") == Some("none"));
    let is_approximate = Flags::parse(&Context::flags(op)) != Flags::default();
    if !(is_pure || CONTIGUOUS.is_match(symbol)) {
        return Err(format!("{symbol}, which has effects besides its result"));
    } else if OPEN_RESULTS.is_match(symbol) || is_approximate || results.iter().any(Field::is_pointer) {
        return Err(format!("{symbol}, whose result is not fixed by its operands"));
    }
    // A splat may have to be a constant, as a shift amount. Other vectors are hidden from LLVM's folds.
    let text = |argument: &ir::Operand| {
        let is_splat = matches!(&argument.value, ir::Value::Elements(all) if all.iter().all(|one| one.value == all[0].value && is_number(&one.value)));
        let is_constant = is_splat
            || is_number(&argument.value)
            || matches!(&argument.value, ir::Value::Splat(one) if is_number(&one.value));
        is_constant.then(|| instruction.text[argument.span.clone()].to_owned())
    };
    let call = Call {
        name: symbol.into(),
        result: cx.types.spelled_out(&op.result),
        arguments: arguments.iter().map(|argument| (argument.ty.clone(), text(argument))).collect(),
        caller: cx.function,
    };
    let fields = cx.fields(arguments)?;
    let pointer = fields.iter().position(Field::is_pointer).filter(|_| !is_pure);
    let reach = fields.iter().chain(&results).filter(|field| field.ty.is_any_vector()).map(Field::size).sum::<u64>();
    let given: Vec<usize> = (0..fields.len()).filter(|&at| call.arguments[at].1.is_none()).collect();
    let mut calls = cx.calls.borrow_mut();
    let index = calls.iter().position(|known| *known == call).unwrap_or(calls.len());
    if index == calls.len() {
        calls.push(call);
    }
    Ok(Box::new(move |state, x| {
        let arguments: Vec<&Value> = given.iter().map(|&at| x[at]).collect();
        consult(state, index, &arguments, pointer.map(|at| (&x[at][0].lanes[0], reach)), &results)
    }))
}

fn is_number(value: &ir::Value) -> bool {
    matches!(value, ir::Value::Int(_) | ir::Value::Float(_) | ir::Value::Zero)
}

/// A lane of the result is defined if it is the same for several choices of the operands' undefined bits.
fn consult(
    state: &mut State,
    call: usize,
    arguments: &[&Value],
    memory: Option<(&Lane, u64)>,
    results: &[Field],
) -> Result<Value, Stop> {
    state.spend(100)?;
    state.has_asked_oracle = true;
    let (mut bytes, mut address) = (Vec::new(), 0);
    if let Some((pointer, size)) = memory {
        let provenance;
        (provenance, address) = state.memory.locate(pointer, size, size.next_power_of_two().min(64))?;
        if !state.memory.is_input(provenance) {
            return Err(Stop::Unsupported("an intrinsic of unknown meaning on the stack or on a constant".into()));
        }
        bytes = state.read_bytes(pointer, size, 1)?;
    }
    let is_open = arguments.iter().flat_map(|value| &value[0].lanes).any(|lane| !is_defined(lane))
        || bytes.iter().any(|byte| byte.poison || byte.free != 0);
    let mut answers = Vec::new();
    for &filling in if is_open { &[0, 0xff, 0x5a, 0x81][..] } else { &[0u8] } {
        let chosen = |lane: &Lane, width: usize| {
            let noise = (0..width.div_ceil(8)).fold(IBig::ZERO, |all, _| all << 8 | IBig::from(filling));
            Lane {
                bits: &lane.bits | noise & if lane.poison { ones(width) } else { lane.free.clone() },
                ..Lane::default()
            }
        };
        let arguments: Vec<Value> =
            arguments.iter().map(|x| [x[0].shape().filled(|at| chosen(&x[0].lanes[at], x[0].width))].into()).collect();
        let initial: Vec<u8> =
            bytes.iter().map(|byte| byte.bits | filling & if byte.poison { 0xff } else { byte.free }).collect();
        let mut spans: Vec<Span> =
            memory.iter().map(|_| Span { address, initial: initial.clone(), ..Span::default() }).collect();
        answers.push((state.oracle.call(call, &arguments, &mut spans)?, spans.pop().unwrap_or_default()));
    }
    for (at, byte) in bytes
        .iter()
        .enumerate()
        .filter(|&(at, _)| answers.iter().any(|(_, span)| span.expected[at] != span.initial[at]))
    {
        let first = answers[0].1.expected[at];
        let new = Byte { poison: answers.iter().any(|(_, span)| span.expected[at] != first), ..Byte::of(first) };
        memory
            .filter(|_| new != *byte)
            .map(|(pointer, _)| state.write(pointer, at as u64, &[new], Promises::default()))
            .transpose()?;
    }
    let datum = |(part, field): (usize, &Field)| {
        field.shape.filled(|at| {
            let first = &answers[0].0[part].lanes[at];
            let is_nan = field.format().is_some_and(|format| format.is_nan(first.low_bits()));
            let open = field.format().filter(|_| is_nan).map_or(0, |format| format.sign() | format.fraction());
            if answers.iter().all(|(value, _)| value[part].lanes[at] == *first) {
                first.clone().with_free(open.into())
            } else {
                Lane::POISON
            }
        })
    };
    Ok(results.iter().enumerate().map(datum).collect())
}
