//! Runs a function on one input.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::code::Code;
use super::lower::{self, Function, Kind, Operand, Parameter};
use super::memory::{ARENA, Memory, Promises, Span};
use super::oracle::Oracle;
use super::state::{Input, Place, Source, State};
use super::types::{Field, Stop, Value, address_of, is_defined, provenance_of};
use crate::eval::{Datum, Lane};

const MAX_CALL_DEPTH: usize = 64;
/// A variable of up to so many bytes is compared if the function names it, whether or not it is accessed.
const MAX_WATCHED_BYTES: u64 = 64;

pub struct Interpreter<'a> {
    code: &'a Code<'a>,
    state: State<'a>,
    blocks: BTreeSet<(usize, usize)>,
    /// Kept only on request.
    registers: Option<BTreeMap<usize, Vec<Value>>>,
}

/// What a function means for one input.
pub struct Execution {
    pub input: Input,
    /// These two are without provenance.
    pub arguments: Vec<Value>,
    pub result: Value,
    pub memory: Vec<Span>,
    /// Each by its definition and its place there.
    pub blocks: BTreeSet<(usize, usize)>,
    /// By definition: the last value of each parameter and of each instruction that has a result.
    pub registers: BTreeMap<usize, Vec<Value>>,
    pub has_asked_oracle: bool,
}

impl<'a> Interpreter<'a> {
    pub fn new(code: &'a Code<'a>, source: &'a mut dyn Source, oracle: &'a mut dyn Oracle, max_work: u64) -> Self {
        let state = State::new(Memory::new(&code.objects, code.types.big_endian), source, oracle, max_work);
        Interpreter { code, state, blocks: BTreeSet::new(), registers: None }
    }

    pub fn keeping_registers(self) -> Self {
        Interpreter { registers: Some(BTreeMap::new()), ..self }
    }

    /// Also returns the work that it took.
    pub fn run(mut self, function: usize) -> (Result<Execution, Stop>, u64) {
        let ending = self.enter(function);
        let Interpreter { state: State { memory, input, work, has_asked_oracle, .. }, blocks, registers, .. } = self;
        let registers = registers.unwrap_or_default();
        (
            ending.map(|(arguments, result)| Execution {
                input,
                arguments,
                result,
                memory: memory.spans(),
                blocks,
                registers,
                has_asked_oracle,
            }),
            work,
        )
    }

    fn function(&self, index: usize) -> Result<&'a Function, Stop> {
        self.code.functions[index].as_ref().map_err(|what| Stop::Unsupported(what.clone()))
    }

    fn enter(&mut self, index: usize) -> Result<(Vec<Value>, Value), Stop> {
        let (function, mut given, mut arguments) = (self.function(index)?, Vec::new(), Vec::new());
        for (_, constant) in function.constants.iter().filter(|(field, _)| field.is_pointer()) {
            let object = self.state.memory.object(provenance_of(&constant.lanes[0]));
            if provenance_of(&constant.lanes[0]) > ARENA && object.size <= MAX_WATCHED_BYTES {
                self.state.memory.watch(object.start);
            }
        }
        for (parameter, Parameter { fields, constraints, is_noalias, .. }) in function.parameters.iter().enumerate() {
            let draw =
                |(field, it): (usize, &Field)| self.state.draw(Place::Argument { parameter, field }, it, constraints);
            let mut value: Value = fields.iter().enumerate().map(draw).collect();
            if !fields
                .iter()
                .zip(&value)
                .all(|(field, datum)| datum.lanes.iter().all(|lane| constraints.allow(field, lane)))
            {
                return Err(Stop::Undefined("is given an argument that its attributes rule out"));
            }
            given.push(self.visible(fields, &value));
            if *is_noalias {
                value[0].lanes[0] = self.state.memory.unaliased(&value[0].lanes[0]);
            }
            arguments.push(value);
        }
        let result = self.call(index, arguments, 0)?;
        Ok((given, self.visible(&function.result.fields, &result)))
    }

    /// As a machine has it.
    fn visible(&self, fields: &[Field], value: &Value) -> Value {
        let is_on_stack =
            |field: &Field, lane: &Lane| field.is_pointer() && self.state.memory.is_on_stack(provenance_of(lane));
        let datum = |(field, datum): (&Field, &Datum)| {
            let plain = field.plain(datum);
            field.shape.filled(|at| {
                if is_on_stack(field, &datum.lanes[at]) { Lane::undef(datum.width) } else { plain.lanes[at].clone() }
            })
        };
        fields.iter().zip(value).map(datum).collect()
    }

    fn call(&mut self, index: usize, mut registers: Vec<Value>, depth: usize) -> Result<Value, Stop> {
        let (function, objects) = (self.function(index)?, self.state.memory.objects());
        if depth > MAX_CALL_DEPTH {
            return Err(Stop::TooLarge);
        }
        self.state.spend(function.registers as u64 / 8)?;
        for (parameter, value) in function.parameters.iter().zip(&mut registers) {
            self.pass(parameter, value)?;
            if parameter.is_byval {
                let (size, align) = (parameter.constraints.dereferenceable, parameter.constraints.align);
                let (bytes, copy) =
                    (self.state.read_bytes(&value[0].lanes[0], size, align)?, self.state.memory.allocate(size, align)?);
                self.state.write(&copy, 0, &bytes, Promises::default())?;
                value[0].lanes[0] = copy;
            }
            if self.code.mixes_nans {
                open_nans(&parameter.fields, value);
            }
        }
        registers.truncate(function.parameters.len());
        registers.resize(function.registers, Value::new());
        let mut result = self.body(index, function, &mut registers, depth)?;
        self.pass(&function.result, &mut result)?;
        if self.code.mixes_nans {
            open_nans(&function.result.fields, &mut result);
        }
        self.state.memory.end_stack_since(objects);
        self.registers.iter_mut().for_each(|kept| _ = kept.insert(index, registers.clone()));
        Ok(result)
    }

    fn pass(&self, parameter: &Parameter, value: &mut Value) -> Result<(), Stop> {
        if parameter.constraints.is_empty() {
            Ok(())
        } else {
            parameter.constraints.apply(&parameter.fields, value, &self.state.memory)
        }
    }

    fn body(
        &mut self,
        index: usize,
        function: &Function,
        registers: &mut [Value],
        depth: usize,
    ) -> Result<Value, Stop> {
        let (mut from, mut here) = (0, 0);
        loop {
            let block = &function.blocks[here];
            self.blocks.insert((index, here));
            let incoming = |(_, all): &(usize, Vec<(usize, Operand)>)| {
                all.iter().find(|it| it.0 == from).map(|it| read(&it.1, registers).clone())
            };
            let values: SmallVec<[Option<Value>; 4]> = block.phis.iter().map(incoming).collect();
            block
                .phis
                .iter()
                .zip(values)
                .for_each(|((register, _), value)| registers[*register] = value.unwrap_or_default());
            for instruction in &block.instructions {
                let operands: SmallVec<[&Value; 4]> =
                    instruction.operands.iter().map(|operand| read(operand, registers)).collect();
                let mut value = match &instruction.kind {
                    Kind::Action(action) => action(&mut self.state, &operands)?,
                    Kind::Return => return Ok(operands.first().map_or_else(Value::new, |&value| value.clone())),
                    Kind::Call { arguments, result, convention } => {
                        let callee = self.callee(&operands[0][0].lanes[0], arguments, result, convention)?;
                        let mut given: Vec<Value> = operands[1..].iter().map(|&value| value.clone()).collect();
                        arguments
                            .iter()
                            .zip(&mut given)
                            .try_for_each(|(argument, value)| self.pass(argument, value))?;
                        let mut value = self.call(callee, given, depth + 1)?;
                        self.pass(result, &mut value).map(|()| value)?
                    }
                    Kind::Branch { cases, default } => {
                        let lane = operands.first().map(|value| &value[0].lanes[0]);
                        if lane.is_some_and(|lane| !is_defined(lane)) {
                            return Err(Stop::Undefined("branches on an undefined value"));
                        }
                        let case = lane.and_then(|lane| cases.binary_search_by(|case| case.0.cmp(&lane.bits)).ok());
                        (from, here) = (here, case.map_or(*default, |at| cases[at].1));
                        Value::new()
                    }
                };
                drop(operands);
                self.state.spend(value.iter().map(|datum| datum.lanes.len() as u64).sum::<u64>().max(1))?;
                open_nans(&instruction.floats, &mut value);
                if let Some(register) = instruction.register {
                    registers[register] = value;
                }
            }
        }
    }

    fn callee(
        &self,
        lane: &Lane,
        arguments: &[Parameter],
        result: &Parameter,
        convention: &str,
    ) -> Result<usize, Stop> {
        let object = self.state.memory.object(provenance_of(lane));
        let index = object.function().filter(|_| is_defined(lane) && address_of(lane) == object.start);
        let index = index.ok_or(Stop::Undefined("calls a pointer that is no function of the module"))?;
        let (callee, text) = (self.function(index)?, self.code.module.definitions[index].function.as_ref());
        let is_alike =
            |(one, other): (&Parameter, &Parameter)| one.fields == other.fields && one.is_byval == other.is_byval;
        let fits = text.is_ok_and(|text| {
            lower::convention(&text.prefix) == convention
                && (arguments.len() == text.parameters.len()
                    || text.is_variadic && arguments.len() > text.parameters.len())
        });
        let fits = fits && arguments.iter().zip(&callee.parameters).chain([(result, &callee.result)]).all(is_alike);
        if fits { Ok(index) } else { Err(Stop::Undefined("calls a function as one of another type")) }
    }
}

fn read<'v>(operand: &'v Operand, registers: &'v [Value]) -> &'v Value {
    match operand {
        Operand::Register(register) => &registers[*register],
        Operand::Constant(value) => value,
    }
}

/// Leaves open whether a NaN is quiet, and so what its payload is.
fn open_nans(fields: &[Field], value: &mut Value) {
    for (format, datum) in fields.iter().zip(value).filter_map(|(field, datum)| Some((field.format()?, datum))) {
        for lane in datum.lanes.iter_mut().filter(|lane| format.is_nan(lane.low_bits())) {
            *lane = lane.clone().with_free(format.fraction().into());
        }
    }
}
