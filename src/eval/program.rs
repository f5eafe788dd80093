//! A graph, read once and then turned into terms. With constants for inputs, the terms fold to its values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::context::{NodeContext, OpSemantics};
use super::datum::{Datum, Shape};
use super::lane::{Lane, Lanes, datum_of};
use super::run::{Mode, Run};
use super::term::{Model, Term, Terms};
use super::{TargetInfo, conditions, float_lanes, hexagon, hvx, lanewise, memory, structure, vector};
use crate::graph::{Dag, Value};

/// The values that some outputs depend on, operands first.
pub struct Program {
    instructions: Vec<Instruction>,
    places: FxHashMap<Value, usize>,
    outputs: Vec<usize>,
}

struct Instruction {
    value: Value,
    shape: Shape,
    /// `None` for an input.
    semantics: Option<OpSemantics>,
    operands: SmallVec<[usize; 4]>,
    uses: usize,
    /// The constant `poison` or `undef`, which may be something else for each use.
    is_undef_constant: bool,
}

/// How a run on data treats what LLVM leaves open. [`Mode`] says more.
#[derive(Clone, Copy, Debug)]
pub enum Undef {
    Cover,
    /// One execution, picked by this seed.
    Choose(u64),
}

/// The terms of a program's values, so far.
pub struct Evaluation<'p, 't> {
    program: &'p Program,
    values: Vec<Lanes<'t>>,
    /// When each value that can has undefined behaviour.
    pub traps: Vec<(Value, Term<'t>)>,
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
        Program::with_needs(dag, outputs, target, is_cut, |_| Vec::new())
    }

    /// `needs` gives the values that have to come before an input, such as a load's address.
    pub fn with_needs(
        dag: &Dag,
        outputs: &[Value],
        target: TargetInfo,
        is_cut: impl Fn(Value) -> bool,
        needs: impl Fn(Value) -> Vec<Value>,
    ) -> Result<Program, Unreadable> {
        enum Task {
            Read(Value),
            Place(Instruction),
        }
        const WAITING: usize = usize::MAX;
        let (mut instructions, mut places) = (Vec::<Instruction>::new(), FxHashMap::default());
        let mut tasks: Vec<Task> = outputs.iter().rev().copied().map(Task::Read).collect();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Read(value) => match places.get(&value) {
                    Some(&WAITING) => return Err(Unreadable::Cycle(value)),
                    Some(_) => {}
                    None => {
                        places.insert(value, WAITING);
                        let cx = NodeContext::new(dag, value, target).ok_or(Unreadable::NoShape(value))?;
                        let semantics = if is_cut(value) { None } else { semantics_of(&cx) };
                        let first = semantics.as_ref().map_or_else(|| needs(value).into(), |it| it.operands.clone());
                        let is_undef_constant = semantics.is_some() && cx.node.op().is_undef();
                        let (shape, operands) = (cx.shape, SmallVec::new());
                        tasks.push(Task::Place(Instruction {
                            value,
                            shape,
                            semantics,
                            operands,
                            uses: 0,
                            is_undef_constant,
                        }));
                        tasks.extend(first.into_iter().rev().map(Task::Read));
                    }
                },
                Task::Place(mut instruction) => {
                    let operands = instruction.semantics.iter().flat_map(|semantics| &semantics.operands);
                    instruction.operands = operands.map(|operand| places[operand]).collect();
                    instruction.operands.iter().for_each(|&at| instructions[at].uses += 1);
                    places.insert(instruction.value, instructions.len());
                    instructions.push(instruction);
                }
            }
        }
        Ok(Program { instructions, outputs: outputs.iter().map(|output| places[output]).collect(), places })
    }

    /// The cut values, and those whose nodes have no known meaning.
    pub fn inputs(&self) -> impl Iterator<Item = (Value, Shape)> + '_ {
        self.instructions.iter().filter(|each| each.semantics.is_none()).map(|each| (each.value, each.shape))
    }

    /// The values that one is computed from. `None` for an input, and for a value that the program lacks.
    pub fn operands(&self, value: Value) -> Option<&[Value]> {
        Some(&self.instructions[*self.places.get(&value)?].semantics.as_ref()?.operands)
    }

    /// Inputs too, operands first.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.instructions.iter().map(|each| each.value)
    }

    /// `input` is asked once for each input, and must answer in its shape.
    pub fn build<'p, 't>(
        &'p self,
        run: &Run<'t>,
        mut input: impl FnMut(Value, Shape, &Evaluation<'p, 't>) -> Lanes<'t>,
    ) -> Evaluation<'p, 't> {
        let mut evaluation = Evaluation { program: self, values: Vec::new(), traps: Vec::new() };
        for Instruction { value, shape, semantics, operands, uses, is_undef_constant } in &self.instructions {
            run.begin(*value);
            let mut lanes = match semantics {
                None => input(*value, *shape, &evaluation),
                Some(semantics) => {
                    let anew = |&at: &usize| {
                        let operand = &self.instructions[at];
                        Some((operand.semantics.as_ref().filter(|_| operand.is_undef_constant)?.apply)(run, &[]))
                    };
                    let fresh: SmallVec<[Option<Lanes>; 4]> = operands.iter().map(anew).collect();
                    let lanes = operands
                        .iter()
                        .zip(&fresh)
                        .map(|(&at, fresh)| fresh.as_ref().unwrap_or(&evaluation.values[at]));
                    (semantics.apply)(run, &lanes.map(Vec::as_slice).collect::<SmallVec<[_; 4]>>())
                }
            };
            // Its users all see the same bits.
            if run.mode == Mode::Witness && *uses > 1 && !is_undef_constant {
                lanes.iter_mut().for_each(|lane| lane.free = lane.free.like(0));
            }
            assert_eq!((lanes.len(), lanes[0].width()), (shape.lanes, shape.width), "the shape of {value}");
            evaluation.traps.extend(run.take_trap().map(|condition| (*value, condition)));
            evaluation.values.push(lanes);
        }
        evaluation
    }

    /// The outputs' values.
    pub fn run(
        &self,
        undef: Undef,
        input: impl FnMut(Value, Shape) -> Datum,
    ) -> Result<Vec<Datum>, UndefinedBehaviour> {
        let terms = Terms::default();
        let evaluation = self.on_data(&terms, undef, input);
        match evaluation.traps.first() {
            Some(&(value, _)) => Err(UndefinedBehaviour(value)),
            None => Ok(self.outputs.iter().map(|&at| datum_of(&evaluation.values[at])).collect()),
        }
    }

    /// Every value, inputs too, operands first.
    pub fn run_all(&self, undef: Undef, input: impl FnMut(Value, Shape) -> Datum) -> Vec<(Value, Datum)> {
        self.on_data(&Terms::default(), undef, input).all().map(|(value, lanes)| (value, datum_of(lanes))).collect()
    }

    fn on_data<'t>(
        &self,
        terms: &'t Terms,
        undef: Undef,
        mut input: impl FnMut(Value, Shape) -> Datum,
    ) -> Evaluation<'_, 't> {
        let run = match undef {
            Undef::Cover => Run::new(terms, Mode::Cover),
            Undef::Choose(seed) => Run::seeded(terms, seed),
        };
        self.build(&run, |value, shape, _| {
            Lane::of_datum(terms, &input(value, shape)).into_iter().map(|lane| run.given(lane)).collect()
        })
    }
}

impl<'t> Evaluation<'_, 't> {
    /// Of a value that the program has.
    pub fn get(&self, value: Value) -> &[Lane<'t>] {
        &self.values[self.program.places[&value]]
    }

    pub fn find(&self, value: Value) -> Option<&[Lane<'t>]> {
        Some(self.values.get(*self.program.places.get(&value)?)?)
    }

    pub fn all(&self) -> impl Iterator<Item = (Value, &[Lane<'t>])> {
        self.program.values().zip(self.values.iter().map(Vec::as_slice))
    }

    /// Follows the poison in one lane back to the value that makes it, past arms and lanes that play no part.
    pub fn path_of_poison(&self, model: &Model, value: Value, lane: usize) -> Vec<(Value, usize)> {
        let (mut at, mut lane, mut path) = (self.program.places[&value], lane, Vec::new());
        loop {
            let Instruction { value, semantics, operands, .. } = &self.program.instructions[at];
            path.push((*value, lane));
            let Some(semantics) = semantics else { return path };
            let known = |&at: &usize| self.values[at].iter().map(|lane| lane.in_model(model)).collect::<Lanes>();
            let given: Vec<Lanes> = operands.iter().map(known).collect();
            let terms = self.values[at][0].bits.terms;
            let is_poison_with = |only: Option<(usize, usize)>| {
                let clean =
                    |lanes: &Lanes<'t>| lanes.iter().map(|&it| Lane { poison: terms.truth(false), ..it }).collect();
                let mut cleaned: Vec<Lanes> = given.iter().map(clean).collect();
                only.into_iter().for_each(|(operand, lane)| cleaned[operand][lane] = given[operand][lane]);
                let operands: Vec<&[Lane]> = cleaned.iter().map(Vec::as_slice).collect();
                !(semantics.apply)(&Run::seeded(terms, 0), &operands)[lane].poison.is_never_set()
            };
            let places =
                given.iter().enumerate().flat_map(|(operand, lanes)| (0..lanes.len()).map(move |lane| (operand, lane)));
            let mut poisoned = places.filter(|&(operand, lane)| !given[operand][lane].poison.is_never_set());
            let source = if is_poison_with(None) { None } else { poisoned.find(|&place| is_poison_with(Some(place))) };
            let Some((operand, source)) = source else { return path };
            (at, lane) = (operands[operand], source);
        }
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
        .or_else(|| memory::semantics(cx))
        .or_else(|| hvx::semantics(cx))
        .or_else(|| hexagon::semantics(cx))
}
