//! One link of a module: its functions are interpreted and run on the same input, and the outcomes compared.

use std::path::Path;
use std::time::Duration;

use super::harness::{Harness, Setting};
use super::process::{Failure, Process};
use crate::analysis::run::{Obstacle, Symptom};
use crate::eval::{Datum, Lane, signed};
use crate::interpreter::{Code, Execution, Input, Interpreter, Oracle, Replay, Source, Span, Stop, Value};

/// The most work that the interpreter spends on one input.
pub const MAX_WORK: u64 = 400_000;
/// The time that a call has: a start, and so much for each unit of the interpreter's work.
const BASE_TIMEOUT: Duration = Duration::from_secs(4);
const TIMEOUT_PER_WORK: Duration = Duration::from_micros(100);
/// So many bytes are shown on each side of a wrong one, at most.
const CONTEXT_BYTES: usize = 16;

pub struct Program<'a> {
    pub code: Code<'a>,
    machine: Runner<'a>,
}

struct Runner<'a> {
    harness: &'a Harness,
    process: Process,
    /// Why the oracle last failed.
    obstacle: Option<Obstacle>,
}

impl<'a> Program<'a> {
    pub fn start(setting: &Setting<'a, '_>, harness: &'a Harness, object: &Path) -> Result<Program<'a>, Obstacle> {
        let (subject, process) = (setting.subject, harness.start(setting, object)?);
        let code = Code::new(
            &subject.module,
            &subject.symbols,
            harness.machine,
            process.addresses.arena,
            &process.addresses.symbols,
        );
        Ok(Program { code, machine: Runner { harness, process, obstacle: None } })
    }

    /// Also returns the work that it took.
    pub fn interpret(
        &mut self,
        function: usize,
        source: &mut dyn Source,
        max_work: u64,
    ) -> (Result<Execution, Obstacle>, u64) {
        let (execution, work) = Interpreter::new(&self.code, source, &mut self.machine, max_work).run(function);
        let obstacle = |stop| match stop {
            Stop::Undefined(what) => Obstacle::Undefined(what),
            Stop::TooLarge => Obstacle::TooLarge,
            Stop::Unsupported(what) => self.machine.obstacle.take().unwrap_or(Obstacle::Unsupported(what)),
        };
        (execution.map_err(obstacle), work)
    }

    /// Interprets an input again and runs it, and looks for stray writes too.
    pub fn replay(&mut self, function: usize, input: &Input) -> Result<(Execution, Option<Symptom>), Obstacle> {
        let mut source = Replay::new(&self.code, input);
        let (execution, work) =
            Interpreter::new(&self.code, &mut source, &mut self.machine, MAX_WORK).keeping_registers().run(function);
        let execution = execution.map_err(|_| Obstacle::TooLarge)?;
        let symptom =
            self.run(function, &execution, work)?.map_or_else(|| self.stray_write(), |symptom| Ok(Some(symptom)))?;
        Ok((execution, symptom))
    }

    /// How the machine differs from the interpreter, if it does.
    pub fn run(&mut self, function: usize, execution: &Execution, work: u64) -> Result<Option<Symptom>, Obstacle> {
        let Runner { harness, process, .. } = &mut self.machine;
        let thunk = harness.functions[&function].clone()?;
        let (frame, timeout) = (&harness.thunks[thunk - 1].frame, BASE_TIMEOUT + TIMEOUT_PER_WORK * work as u32);
        let answer = match process.call(thunk, frame, &execution.arguments, &execution.memory, timeout) {
            Ok(answer) => answer,
            Err(failure) => return symptom_of(failure),
        };
        let (actual, fields) =
            (frame.read(&frame.result, &answer[0], true), self.code.signature(function).map_or(&[][..], |it| it.1));
        let wrong_result = execution.result.iter().zip(actual).zip(fields).find_map(|((expected, actual), field)| {
            let expected = extended(expected, actual.width, frame.result.is_signed() == Some(true));
            (!actual.refines(&expected)).then(|| {
                narrowed(Symptom::Result { field: field.indices.clone(), expected, actual }, field.shape.width)
            })
        });
        Ok(wrong_result
            .or_else(|| execution.memory.iter().zip(&answer[1..]).find_map(|(span, actual)| wrong_bytes(span, actual))))
    }

    pub fn stray_write(&mut self) -> Result<Option<Symptom>, Obstacle> {
        let symptom =
            |address| Symptom::Memory { address, place: String::new(), expected: Vec::new(), actual: Vec::new() };
        self.machine.process.stray_write().map_or_else(symptom_of, |address| Ok(address.map(symptom)))
    }

    pub fn restart(&mut self) {
        self.machine.process.stop();
    }
}

fn symptom_of(failure: Failure) -> Result<Option<Symptom>, Obstacle> {
    match failure {
        Failure::Wrong(symptom) => Ok(Some(*symptom)),
        Failure::Unknown(obstacle) => Err(obstacle),
    }
}

/// The upper bits are defined only if all the lower ones are.
fn extended(datum: &Datum, width: usize, is_signed: bool) -> Datum {
    let lane = |lane: &Lane| match lane {
        _ if lane.poison || !lane.free.is_zero() => lane.any_resized(datum.width, width),
        _ => Lane::new(if is_signed { signed(&lane.bits, datum.width) } else { lane.bits.clone() }, width),
    };
    if width == datum.width { datum.clone() } else { Datum { width, lanes: datum.lanes.iter().map(lane).collect() } }
}

/// Without the bits of an extension, unless only those are wrong.
fn narrowed(symptom: Symptom, width: usize) -> Symptom {
    let Symptom::Result { field, expected, actual } = &symptom else { return symptom };
    let [expected, actual] = [expected, actual]
        .map(|it| Datum { width, lanes: it.lanes.iter().map(|lane| lane.any_resized(width, width)).collect() });
    if actual.refines(&expected) { symptom } else { Symptom::Result { field: field.clone(), expected, actual } }
}

fn wrong_bytes(span: &Span, actual: &[u8]) -> Option<Symptom> {
    let is_wrong = |at: usize| (actual[at] ^ span.expected[at]) & span.defined[at] != 0;
    let first = (0..actual.len()).find(|&at| is_wrong(at))?;
    let belongs = |&at: &usize| span.is_written[at] || is_wrong(at);
    let start = (0..=first).rev().take(CONTEXT_BYTES).take_while(belongs).last()?;
    let end = (first..actual.len()).take(CONTEXT_BYTES).take_while(belongs).last()? + 1;
    let expected =
        (start..end).map(|at| Some(span.expected[at]).filter(|_| span.defined[at] == 0xff || is_wrong(at))).collect();
    Some(Symptom::Memory {
        address: span.address + start as u64,
        place: String::new(),
        expected,
        actual: actual[start..end].into(),
    })
}

impl Oracle for Runner<'_> {
    fn call(&mut self, call: usize, arguments: &[Value], memory: &mut [Span]) -> Result<Value, Stop> {
        let mut fail = |obstacle| {
            self.obstacle = Some(obstacle);
            Stop::Unsupported(String::new())
        };
        let thunk = self
            .harness
            .intrinsics
            .get(&call)
            .cloned()
            .unwrap_or(Err(Obstacle::Unsupported("an intrinsic that is reached through a pointer".into())));
        let thunk = thunk.map_err(&mut fail)?;
        let frame = &self.harness.thunks[thunk - 1].frame;
        let answer =
            self.process.call(thunk, frame, arguments, memory, BASE_TIMEOUT).map_err(|failure| match failure {
                Failure::Wrong(_) => Stop::Undefined("calls an intrinsic that faults"),
                Failure::Unknown(obstacle) => fail(obstacle),
            })?;
        memory.iter_mut().zip(&answer[1..]).for_each(|(span, bytes)| span.expected.clone_from(bytes));
        Ok(frame.read(&frame.result, &answer[0], false))
    }
}
