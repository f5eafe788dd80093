//! The instructions that an HVX shuffle became, run beside its mask.
//!
//! The selection may go on over nested steps, so the instructions are read where the last of those leaves them.

use std::cell::Cell;
use std::sync::Arc;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::eval::{Datum, Lane, Program, Shape, TargetInfo, Undef};
use crate::graph::{Dag, Node, NodeId, Opcode, Value};
use crate::trace::{StepId, StepKind, Trace};

/// Two inputs spell each byte's number, which settles any pure permute. The rest are random, for scalar code.
pub const TRIALS: u64 = 8;
/// How many values are read to learn whether an operand is a constant, or made of the other operand.
const MAX_READ: usize = 64;

pub struct SelectedShuffle {
    pub shuffle: Value,
    /// Its size in bytes, which is each input's too.
    pub length: usize,
    pub result: Value,
    /// The nodes from `result` back to the inputs, when the selection has finished.
    pub instructions: Dag,
    pub inputs: Vec<Input>,
    /// The bytes of the result that the mask defines otherwise.
    pub wrong: Vec<usize>,
    /// Inputs that show the first wrong byte.
    pub witness: Option<Trial>,
    /// The shuffle and the result, as functions of the inputs.
    pub programs: [Program; 2],
}

/// An operand without its casts. A nested step may select it too, and so give it another name.
#[derive(Clone, Copy)]
pub struct Input {
    pub before: Value,
    pub after: Value,
}

#[derive(Clone)]
pub struct Trial {
    /// The inputs, laid end to end.
    bytes: Vec<u8>,
    pub undef: Undef,
}

#[derive(Debug, thiserror::Error)]
pub enum Unchecked {
    #[error("the selection of the shuffle did not finish")]
    Unfinished,
    #[error("the meaning of {1} is unknown")]
    Unknown(Value, String),
    #[error("the selected instructions cannot be evaluated")]
    Unreadable,
}

/// Whether the step selects a `vector_shuffle` of an HVX vector or pair.
pub fn is_selection(trace: &Trace, step: StepId) -> bool {
    matches!(trace.step(step).kind, StepKind::Select | StepKind::HvxSelect)
        && trace.subject(step).is_some_and(|node| node.op() == Opcode::VectorShuffle && hvx_length(node, 0).is_some())
        && trace.place(step).function.function.triple.starts_with("hexagon")
}

/// The latest selection of a shuffle that the step is, or is nested in.
pub fn selection_around(trace: &Trace, step: StepId) -> Option<StepId> {
    let start = trace.place(step).phase.steps.start;
    let stop = start.through(step).iter().rfind(|&step| is_selection(trace, step) || !is_nested(trace, step))?;
    is_selection(trace, stop).then_some(stop)
}

/// Where a shuffle's selection has finished. Any other step is its own last.
pub fn last_step(trace: &Trace, step: StepId) -> StepId {
    let end = if is_selection(trace, step) { trace.place(step).phase.steps.end } else { step };
    (step + 1).until(end).iter().take_while(|&step| is_nested(trace, step)).last().unwrap_or(step)
}

/// The bytes of a result that has the size of an HVX vector or pair.
pub fn hvx_length(node: &Node, result: u16) -> Option<usize> {
    let bits = Shape::fixed(node.value_type(result)?)?.bits();
    matches!(bits, 512 | 1024 | 2048).then_some(bits / 8)
}

fn is_nested(trace: &Trace, step: StepId) -> bool {
    matches!(trace.step(step).kind, StepKind::HvxSelect | StepKind::NestedSelect | StepKind::SelectRest)
}

impl SelectedShuffle {
    /// `None` unless the step [`is_selection`]. `before` is the graph before it.
    pub fn at(trace: &Trace, step: StepId, before: &Dag) -> Option<Result<SelectedShuffle, Unchecked>> {
        let shuffle = trace.subject(step).filter(|_| is_selection(trace, step))?;
        let mut operands: Vec<Value> = shuffle.operands.iter().filter_map(|&it| without_casts(before, it)).collect();
        operands.dedup();
        let first = SelectedShuffle::read(trace, step, before, shuffle, &operands);
        if first.as_ref().is_ok_and(|it| it.wrong.is_empty()) {
            return Some(first);
        }
        // The selector shares equal nodes. So an operand that is a constant may serve as a control vector too, and
        // one that is made of the other as a stage. Then it cannot take any value.
        let mut free = operands.clone();
        for operand in &operands {
            let others: Vec<Value> = free.iter().copied().filter(|other| other != operand).collect();
            if follows_from(before, *operand, &others) {
                free = others;
            }
        }
        Some(if free == operands { first } else { SelectedShuffle::read(trace, step, before, shuffle, &free) })
    }

    fn read(trace: &Trace, step: StepId, before: &Dag, node: &Node, free: &[Value]) -> Result<Self, Unchecked> {
        let (shuffle, length) = (Value::from(node.id), hvx_length(node, 0).ok_or(Unchecked::Unreadable)?);
        let mut inputs: Vec<Input> = free.iter().map(|&value| Input { before: value, after: value }).collect();
        let (mut result, mut made) = (shuffle, FxHashMap::<NodeId, &Arc<Node>>::default());
        for effects in step.through(last_step(trace, step)).iter().map(|step| trace.step(step).effects()) {
            if effects.unfinished {
                return Err(Unchecked::Unfinished);
            }
            made.extend(effects.written().map(|node| (node.id, node)));
            for pair in &effects.replaced {
                let followed = inputs.iter_mut().map(|input| &mut input.after).chain([&mut result]);
                followed.filter(|value| **value == pair.0).for_each(|value| *value = pair.1);
            }
        }
        if result == shuffle {
            return Err(Unchecked::Unfinished);
        }

        let (mut instructions, mut waiting) = (Dag::default(), vec![result.node]);
        waiting.extend(inputs.iter().map(|input| input.after.node));
        while let Some(id) = waiting.pop() {
            let node = made.get(&id).copied().or(before.get(id)).ok_or(Unchecked::Unreadable)?;
            if instructions.insert(node.clone()).is_none() && inputs.iter().all(|input| input.after.node != id) {
                waiting.extend(node.operands.iter().map(|operand| operand.node));
            }
        }
        let replacements: Vec<Value> = inputs.iter().map(|input| input.after).collect();
        if matches!(replacements[..], [first, second] if first == second) {
            return Err(Unchecked::Unreadable);
        }
        let programs =
            [program(before, shuffle, free, length)?, program(&instructions, result, &replacements, length)?];
        let (wrong, witness) = (Vec::new(), None);
        let mut selected = SelectedShuffle { shuffle, length, result, instructions, inputs, wrong, witness, programs };
        selected.compare()?;
        Ok(selected)
    }

    fn compare(&mut self) -> Result<(), Unchecked> {
        let (mut random, mut failures) = (Rng::with_seed(0), Vec::new());
        for number in 0..TRIALS {
            let byte = |at: usize| if number < 2 { (at >> (8 * number)) as u8 } else { random.u8(..) };
            let bytes = (0..self.inputs.len() * self.length).map(byte).collect();
            let trial = Trial { bytes, undef: Undef::Choose(number) };
            let wrong = self.wrong_bytes(&trial)?;
            failures.extend(wrong.first().map(|&first| (first, trial)));
            self.wrong.extend(wrong);
        }
        self.wrong.sort_unstable();
        self.wrong.dedup();
        if let Some((first, trial)) = failures.into_iter().min_by_key(|failure| failure.0) {
            self.witness = Some(self.shrink(trial, first)?);
        }
        Ok(())
    }

    /// Clears as much of the inputs as it can, by halves, while byte `at` of the result stays wrong.
    fn shrink(&self, mut trial: Trial, at: usize) -> Result<Trial, Unchecked> {
        let mut ranges = vec![(0, trial.bytes.len())];
        while let Some((start, end)) = ranges.pop() {
            let mut smaller = trial.clone();
            smaller.bytes[start..end].fill(0);
            if self.wrong_bytes(&smaller)?.contains(&at) {
                trial = smaller;
            } else if end - start > 1 {
                ranges.extend([(start, start.midpoint(end)), (start.midpoint(end), end)]);
            }
        }
        Ok(trial)
    }

    fn wrong_bytes(&self, trial: &Trial) -> Result<Vec<usize>, Unchecked> {
        let run = |side: usize, undef| match self.programs[side].run(undef, self.feed(trial, side)) {
            Ok(outputs) => Ok(outputs[0].bitcast_to(8, false)),
            Err(_) => Err(Unchecked::Unreadable),
        };
        let (wanted, found) = (run(0, Undef::Cover)?, run(1, trial.undef)?);
        let is_wrong = |&at: &usize| wanted.lanes[at].index().is_some_and(|it| found.lanes[at].index() != Some(it));
        Ok((0..self.length).filter(is_wrong).collect())
    }

    /// Gives one of `programs` its inputs.
    pub fn feed<'a>(&'a self, trial: &'a Trial, side: usize) -> impl Fn(Value, Shape) -> Datum + 'a {
        move |value, shape| {
            let earlier = self.inputs.iter().take_while(|input| [input.before, input.after][side] != value).count();
            let bytes = &trial.bytes[earlier * self.length..];
            Shape { lanes: self.length, width: 8 }.filled(|at| Lane::new(bytes[at], 8)).bitcast_to(shape.width, false)
        }
    }
}

/// `None` for an undefined operand.
fn without_casts(dag: &Dag, operand: Value) -> Option<Value> {
    let cast_from =
        |value: &Value| dag.get(value.node).filter(|it| it.op() == Opcode::Bitcast)?.operands.first().copied();
    let value = std::iter::successors(Some(operand), cast_from).take(MAX_READ).last()?;
    (!matches!(dag.get(value.node)?.op(), Opcode::Undef | Opcode::Poison | Opcode::ImplicitDef)).then_some(value)
}

fn follows_from(dag: &Dag, value: Value, others: &[Value]) -> bool {
    let read = Cell::new(0);
    let is_cut = |value| others.contains(&value) || read.replace(read.get() + 1) >= MAX_READ;
    Program::new(dag, &[value], TargetInfo::default(), is_cut)
        .is_ok_and(|program| program.inputs().all(|(input, _)| others.contains(&input)))
}

/// It needs nothing but `inputs`, and they and the output have `length` bytes.
fn program(dag: &Dag, output: Value, inputs: &[Value], length: usize) -> Result<Program, Unchecked> {
    let fits = |value: &Value| dag.get(value.node).and_then(|node| hvx_length(node, value.result)) == Some(length);
    let program = Program::new(dag, &[output], TargetInfo::default(), |value| inputs.contains(&value)).ok();
    let program = program.filter(|_| inputs.iter().chain([&output]).all(fits)).ok_or(Unchecked::Unreadable)?;
    let unknown = program.inputs().find(|(value, _)| !inputs.contains(value));
    match unknown.and_then(|(value, _)| Some((value, dag.get(value.node)?))) {
        Some((value, node)) => Err(Unchecked::Unknown(value, node.opcode.to_string())),
        None => Ok(program),
    }
}
