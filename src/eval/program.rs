//! A graph, read once and then run on many inputs.

use dashu_int::IBig;
use fastrand::Rng;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::context::{NodeContext, OpSemantics};
use super::datum::{Datum, Lane, Shape, ones};
use super::sample::random_bits;
use super::{TargetInfo, Undef, conditions, float_lanes, hexagon, hvx, lanewise, structure, vector};
use crate::graph::{Dag, Value};

/// The values that some outputs depend on, operands first.
pub struct Program {
    instructions: Vec<Instruction>,
    outputs: Vec<usize>,
}

struct Instruction {
    value: Value,
    shape: Shape,
    /// `None` for an input.
    semantics: Option<OpSemantics>,
    operands: SmallVec<[usize; 4]>,
    /// The constant `poison` or `undef`.
    is_undef_constant: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("{0} has no type of a fixed size")]
    NoShape(Value),
    #[error("{0} depends on itself")]
    Cycle(Value),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} has undefined behaviour")]
pub struct UndefinedBehaviour(pub Value);

impl Program {
    /// The values that `is_cut` picks are inputs, whatever their nodes are.
    pub fn new(
        dag: &Dag,
        outputs: &[Value],
        target: TargetInfo,
        is_cut: impl Fn(Value) -> bool,
    ) -> Result<Program, Unreadable> {
        enum Task {
            Read(Value),
            Place(Instruction),
        }
        let mut instructions = Vec::new();
        // `None` while a value waits for its operands.
        let mut places: FxHashMap<Value, Option<usize>> = FxHashMap::default();
        let mut tasks: Vec<Task> = outputs.iter().rev().copied().map(Task::Read).collect();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Read(value) => match places.get(&value) {
                    Some(Some(_)) => {}
                    Some(None) => return Err(Unreadable::Cycle(value)),
                    None => {
                        places.insert(value, None);
                        let cx = NodeContext::new(dag, value, target).ok_or(Unreadable::NoShape(value))?;
                        let semantics = if is_cut(value) { None } else { semantics_of(&cx) };
                        let operands =
                            semantics.as_ref().map(|semantics| semantics.operands.clone()).unwrap_or_default();
                        let is_undef_constant = dag.get(value.node).is_some_and(|it| it.op().is_undef());
                        let (shape, unplaced) = (cx.shape, SmallVec::new());
                        tasks.push(Task::Place(Instruction {
                            value,
                            shape,
                            semantics,
                            operands: unplaced,
                            is_undef_constant,
                        }));
                        tasks.extend(operands.into_iter().rev().map(Task::Read));
                    }
                },
                Task::Place(mut instruction) => {
                    let operands = instruction.semantics.iter().flat_map(|semantics| &semantics.operands);
                    instruction.operands = operands.filter_map(|operand| places[operand]).collect();
                    places.insert(instruction.value, Some(instructions.len()));
                    instructions.push(instruction);
                }
            }
        }
        Ok(Program { instructions, outputs: outputs.iter().filter_map(|output| places[output]).collect() })
    }

    /// The cut values, and those whose nodes have no known meaning.
    pub fn inputs(&self) -> impl Iterator<Item = (Value, Shape)> + '_ {
        self.instructions.iter().filter(|each| each.semantics.is_none()).map(|each| (each.value, each.shape))
    }

    pub fn freezes(&self) -> usize {
        self.instructions
            .iter()
            .filter(|each| each.semantics.as_ref().is_some_and(|semantics| semantics.freezes))
            .count()
    }

    /// The outputs' values. `input` is asked once for each input, and must answer in its shape.
    pub fn run(
        &self,
        undef: Undef,
        input: impl FnMut(Value, Shape) -> Datum,
    ) -> Result<Vec<Datum>, UndefinedBehaviour> {
        self.run_filled(undef, None, input)
    }

    /// The same, with `filling` in each lane of the constants `poison` and `undef`.
    pub fn run_filled(
        &self,
        undef: Undef,
        filling: Option<i8>,
        input: impl FnMut(Value, Shape) -> Datum,
    ) -> Result<Vec<Datum>, UndefinedBehaviour> {
        let mut values = Vec::with_capacity(self.instructions.len());
        self.compute(undef, filling, input, &mut values)?;
        match self.outputs[..] {
            [only] => {
                values.swap(0, only);
                values.truncate(1);
                Ok(values)
            }
            _ => Ok(self.outputs.iter().map(|&at| values[at].clone()).collect()),
        }
    }

    /// Every value, inputs too, operands first, up to the first with undefined behaviour.
    pub fn run_all(
        &self,
        undef: Undef,
        input: impl FnMut(Value, Shape) -> Datum,
    ) -> (Vec<(Value, Datum)>, Option<UndefinedBehaviour>) {
        let mut values = Vec::with_capacity(self.instructions.len());
        let stop = self.compute(undef, None, input, &mut values).err();
        (self.instructions.iter().map(|each| each.value).zip(values).collect(), stop)
    }

    fn compute(
        &self,
        undef: Undef,
        filling: Option<i8>,
        mut input: impl FnMut(Value, Shape) -> Datum,
        values: &mut Vec<Datum>,
    ) -> Result<(), UndefinedBehaviour> {
        let mut random = match undef {
            Undef::Cover => None,
            Undef::Choose(seed) => Some(Rng::with_seed(seed)),
        };
        for &Instruction { value, shape, ref semantics, ref operands, is_undef_constant } in &self.instructions {
            let datum = match (semantics, filling) {
                (None, _) => input(value, shape),
                (_, Some(number)) if is_undef_constant => shape.filled(|_| Lane::new(number, shape.width)),
                (Some(semantics), _) => {
                    let operands: SmallVec<[&Datum; 4]> = operands.iter().map(|&at| &values[at]).collect();
                    apply(semantics, &operands, undef, random.as_mut()).ok_or(UndefinedBehaviour(value))?
                }
            };
            assert_eq!(datum.shape(), shape, "the shape of {value}");
            values.push(datum);
        }
        Ok(())
    }
}

/// Whether a value has a meaning here, as a function of its node's operands.
pub fn knows(dag: &Dag, value: Value, target: TargetInfo) -> bool {
    NodeContext::new(dag, value, target).is_some_and(|cx| semantics_of(&cx).is_some())
}

fn semantics_of(cx: &NodeContext) -> Option<OpSemantics> {
    structure::semantics(cx)
        .or_else(|| conditions::semantics(cx))
        .or_else(|| lanewise::semantics(cx))
        .or_else(|| float_lanes::semantics(cx))
        .or_else(|| vector::semantics(cx))
        .or_else(|| hvx::semantics(cx))
        .or_else(|| hexagon::semantics(cx))
}

fn apply(semantics: &OpSemantics, operands: &[&Datum], undef: Undef, random: Option<&mut Rng>) -> Option<Datum> {
    let is_open = |datum: &&Datum| datum.lanes.iter().any(|lane| lane.poison || !lane.free.is_zero());
    let Some(random) = random.filter(|_| operands.iter().any(is_open)) else {
        return (semantics.apply)(operands, undef);
    };
    // Each use of an undefined bit may see another value.
    let chosen: SmallVec<[Option<Datum>; 3]> = operands.iter().map(|x| choose(x, semantics.freezes, random)).collect();
    let operands: SmallVec<[&Datum; 4]> =
        operands.iter().zip(&chosen).map(|(&old, new)| new.as_ref().unwrap_or(old)).collect();
    (semantics.apply)(&operands, undef)
}

/// Gives the free bits values, and poison too for a freeze. `None` when there is nothing to choose.
fn choose(datum: &Datum, poison_too: bool, random: &mut Rng) -> Option<Datum> {
    let is_open = |lane: &Lane| !lane.free.is_zero() || (lane.poison && poison_too);
    datum.lanes.iter().any(is_open).then(|| {
        datum.shape().filled(|index| match &datum.lanes[index] {
            lane if is_open(lane) => {
                let choice = match random.u8(..4) {
                    0 => IBig::ZERO,
                    1 => ones(datum.width),
                    _ => random_bits(datum.width, random),
                };
                Lane::new(if lane.poison { choice } else { &lane.bits | (choice & &lane.free) }, datum.width)
            }
            lane => lane.clone(),
        })
    })
}
