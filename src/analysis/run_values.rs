//! The values that a run's input gives the nodes of a DAG.
//!
//! They are inferred. The first graph gets them from the lines of IR that its nodes were made for, and each step
//! passes them on to what it puts in a value's place.

use std::sync::LazyLock;

use regex::Regex;

use super::run::Path;
use super::step_values::{Inputs, Reading, Readings, results};
use crate::eval::{Datum, Lane, TargetInfo, knows, shape_of, signed};
use crate::graph::{Dag, Opcode, Value};
use crate::trace::{StepId, Trace};

/// In a larger graph, values are not passed on from step to step.
const MAX_CARRIED_NODES: usize = 400;

/// For the graph before the step.
pub fn inputs_at(trace: &Trace, step: StepId, path: &Path) -> Inputs {
    let place = trace.place(step);
    let (target, first) = (TargetInfo::of(&place.function.function), place.block.steps.start);
    let mut dag = trace.state_after(first).dag;
    let mut inputs = from_ir(&dag, &place.function.function.ir, path, target);
    let earlier = trace.innermost((first + 1).through(step.outer())).take_while(|&it| it != step);
    for effects in earlier
        .map(|it| trace.step(it).effects())
        .filter(|it| it.change_the_graph() && trace.max_nodes(place.phase.block) <= MAX_CARRIED_NODES)
    {
        let before = Readings::of(&dag, target, &inputs);
        effects.apply_to(&mut dag);
        let kept = effects.updated.iter().flat_map(|node| results(node, target)).map(|(value, _)| (value, value));
        for (old, new) in kept
            .chain(effects.replaced.iter().map(|pair| (pair.0, pair.1)))
            .filter(|&(_, new)| !knows(&dag, new, target))
        {
            let datum = before
                .get(old)
                .and_then(Reading::datum)
                .filter(|datum| Some(datum.shape()) == shape_of(&dag, new, target));
            inputs.extend(datum.map(|datum| (new, datum.clone())));
        }
    }
    inputs.retain(|value, _| dag.contains(value.node));
    inputs
}

fn from_ir(dag: &Dag, ir: &str, path: &Path, target: TargetInfo) -> Inputs {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"%([-\w$.]+|"[^"]*")( =)?"#).expect("it is valid"));
    let (lines, mut inputs): (Vec<&str>, _) = (ir.lines().collect(), Inputs::new());
    let mut placed: Vec<&str> = Vec::new();
    let header = lines.iter().find(|line| line.starts_with("define ")).copied().unwrap_or_default();
    let arguments: Vec<_> =
        NAME.captures_iter(header).filter_map(|it| path.values.iter().find(|(name, _)| *name == it[1])).collect();
    let registers = argument_registers(dag);
    let shapes = || registers.iter().map(|&it| shape_of(dag, it, target)).zip(&arguments);
    if registers.len() == arguments.len() && shapes().all(|(shape, (_, datum))| shape == Some(datum.shape())) {
        inputs.extend(registers.iter().zip(&arguments).map(|(&register, (_, datum))| (register, datum.clone())));
    }
    // A name that has found its value leaves fewer to choose from in the second round.
    for node in dag.operands_first().into_iter().cycle().take(2 * dag.len()) {
        let Some(line) = node.ir_line.and_then(|line| lines.get(line as usize)) else { continue };
        let names = NAME
            .captures_iter(line)
            .filter_map(|it| Some((it.get(2).is_some(), path.values.iter().find(|(name, _)| *name == it[1])?)));
        let (defined, used): (Vec<_>, Vec<_>) = names.partition(|(is_defined, _)| *is_defined);
        let shape = |value: Value| shape_of(dag, value, target);
        if let Some((_, (_, datum))) = defined.first().filter(|_| node.op() != Opcode::CopyFromReg && !node.is_leaf()) {
            let result = Value::from(node.id);
            inputs.extend(
                (!knows(dag, result, target) && shape(result) == Some(datum.shape())).then(|| (result, datum.clone())),
            );
        }
        let is_variable = |value: &Value| dag.get(value.node).is_some_and(|it| !it.is_leaf());
        for &operand in node.operands.iter().filter(|it| is_variable(it)) {
            let alike: Vec<Value> =
                node.operands.iter().copied().filter(|it| is_variable(it) && shape(*it) == shape(operand)).collect();
            let mut candidates: Vec<_> = used
                .iter()
                .map(|(_, named)| named)
                .filter(|(_, datum)| Some(datum.shape()) == shape(operand))
                .collect();
            if candidates.len() != alike.len() {
                candidates.retain(|(name, _)| !placed.contains(&&**name));
            }
            let chosen = alike
                .iter()
                .position(|&it| it == operand)
                .filter(|_| candidates.len() == alike.len())
                .map(|at| candidates[at]);
            if let Some((name, _)) =
                chosen.filter(|(_, datum)| give_to_registers(dag, operand, datum, target, &mut inputs))
            {
                placed.push(name);
            }
        }
    }
    inputs
}

/// In the order of the arguments. They are copied before the first instruction, in the entry block alone.
fn argument_registers(dag: &Dag) -> Vec<Value> {
    let copies = dag.nodes().filter(|node| node.op() == Opcode::CopyFromReg && node.ir_line.is_none());
    copies.map(|node| node.id.into()).collect()
}

/// Goes down through the nodes that put a value together from registers. Returns whether it found any.
fn give_to_registers(dag: &Dag, value: Value, datum: &Datum, target: TargetInfo, inputs: &mut Inputs) -> bool {
    let (mut pending, mut has_found) = (vec![(value, datum.clone())], false);
    while let Some((value, datum)) = pending.pop() {
        let Some(node) = dag.get(value.node) else { continue };
        let first = node.operands.first().and_then(|&first| Some((first, shape_of(dag, first, target)?)));
        match (node.op(), first) {
            (Opcode::CopyFromReg | Opcode::Load, _) => {
                has_found |= *inputs.entry(value).or_insert(datum.clone()) == datum
            }
            (Opcode::AssertZext | Opcode::AssertSext | Opcode::AssertAlign, Some((first, _))) => {
                pending.push((first, datum))
            }
            (Opcode::Bitcast, Some((first, shape))) => {
                pending.push((first, datum.bitcast_to(shape.width, target.big_endian)))
            }
            // An instruction's truncation has lost the upper bits, and an argument's has not.
            (Opcode::Truncate, Some((first, shape)))
                if dag.get(first.node).is_some_and(|it| it.ir_line == node.ir_line) =>
            {
                let is_signed = dag.get(first.node).is_some_and(|it| it.op() == Opcode::AssertSext);
                let number = |lane: &Lane| if is_signed { signed(&lane.bits, datum.width) } else { lane.bits.clone() };
                pending.push((first, shape.filled(|at| Lane::new(number(&datum.lanes[at]), shape.width))));
            }
            (Opcode::BuildPair | Opcode::ConcatVectors, Some((_, shape))) => {
                let lanes = datum.bitcast_to(shape.width, false).lanes;
                let parts = lanes
                    .chunks(shape.lanes)
                    .map(|lanes| Datum { width: shape.width, lanes: lanes.iter().cloned().collect() });
                pending.extend(node.operands.iter().zip(parts).map(|(&operand, part)| (operand, part)));
            }
            _ => {}
        }
    }
    has_found
}
