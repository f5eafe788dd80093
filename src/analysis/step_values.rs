//! The values in a graph on both sides of a step: those of a counterexample, or those that follow from given inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::semantics::{Counterexample, MismatchKind, Subject};
use crate::eval::{Datum, Program, Shape, TargetInfo, Undef};
use crate::graph::{Dag, Node, Opcode, Value};

/// Any value may be given, whatever its node would compute.
pub type Inputs = BTreeMap<Value, Datum>;

pub struct StepValues {
    pub before: Arc<Readings>,
    pub after: Arc<Readings>,
    pub is_counterexample: bool,
    /// The old and the new value of a wrong step, where they differ.
    pub differing: Option<[Value; 2]>,
    /// The values of either side, in order.
    pub values: Vec<Value>,
    /// Those of them that are given or wanted.
    pub inputs: Vec<Value>,
}

/// The values of one graph, without its constants.
#[derive(Default)]
pub struct Readings(FxHashMap<Value, Reading>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    Given(Datum),
    Computed(Datum),
    /// Nothing says what it is: an argument, a load, a node of unknown meaning.
    Wanted,
    /// It depends on a value that is not known.
    Unknown,
    UndefinedBehaviour,
}

impl StepValues {
    /// `wrong` is the step's counterexample, whose pair of values is watched.
    pub fn new(before: Arc<Readings>, after: Arc<Readings>, wrong: Option<&Counterexample>) -> StepValues {
        let (mut values, mut inputs) = (Vec::new(), BTreeSet::new());
        for (&value, reading) in before.0.iter().chain(&after.0) {
            values.push(value);
            inputs.extend(reading.is_input().then_some(value));
        }
        values.sort_unstable();
        values.dedup();
        let differs = |[old, new]: &[Value; 2]| {
            let data = before.get(*old).and_then(Reading::datum).zip(after.get(*new).and_then(Reading::datum));
            data.is_some_and(|(old, new)| !new.refines(old))
        };
        let differing = wrong.map(|wrong| [wrong.old, wrong.new]).filter(differs);
        StepValues { before, after, is_counterexample: false, differing, values, inputs: inputs.into_iter().collect() }
    }

    /// Only the values that the counterexample names.
    pub fn of_counterexample(wrong: &Counterexample, graphs: [&Dag; 2]) -> StepValues {
        let side = |dag: &Dag, data: &[(Value, Datum)]| {
            let is_worked_out = |value: Value| dag.get(value.node).is_some_and(|node| !is_literal(node));
            let computed = data.iter().filter(|(value, _)| is_worked_out(*value));
            let mut readings: FxHashMap<Value, Reading> =
                computed.map(|(value, datum)| (*value, Reading::Computed(datum.clone()))).collect();
            for (value, datum) in wrong.inputs.iter().filter(|(value, _)| dag.contains(value.node)) {
                // A node that the step morphs may be an input on one side only.
                if readings.get(value).is_none_or(|reading| reading.datum() == Some(datum)) {
                    readings.insert(*value, Reading::Given(datum.clone()));
                }
            }
            Readings(readings)
        };
        let (before, mut after) = (side(graphs[0], &wrong.before), side(graphs[1], &wrong.after));
        let trap = if let MismatchKind::Trap(division) = wrong.kind { Some(division) } else { None };
        after.0.extend(trap.map(|division| (division, Reading::UndefinedBehaviour)));
        let differing = (trap.is_none() && wrong.subject == Subject::Value).then_some([wrong.old, wrong.new]);
        StepValues { is_counterexample: true, differing, ..StepValues::new(before.into(), after.into(), None) }
    }

    pub fn sides(&self, value: Value) -> [Option<&Reading>; 2] {
        [self.before.get(value), self.after.get(value)]
    }
}

impl Readings {
    /// Each node is run alone, so that what is unknown or undefined spoils only what depends on it.
    pub fn of(dag: &Dag, target: TargetInfo, inputs: &Inputs) -> Readings {
        let mut readings: FxHashMap<Value, Reading> = FxHashMap::default();
        let (mut read, mut leaves) = (FxHashSet::default(), Vec::new());
        for node in dag.operands_first() {
            for (value, shape) in results(node, target) {
                let reading = match inputs.get(&value).filter(|datum| datum.shape() == shape) {
                    Some(datum) => Reading::Given(datum.clone()),
                    None => run_alone(dag, value, target, &readings, &mut read),
                };
                readings.insert(value, reading);
                leaves.extend(node.is_leaf().then_some((value, is_literal(node))));
            }
        }
        // Most leaves that are no constants are no data either, but the names of registers.
        for (value, is_literal) in leaves {
            match readings[&value] {
                Reading::Computed(_) if is_literal => _ = readings.remove(&value),
                Reading::Wanted if !read.contains(&value) => _ = readings.remove(&value),
                _ => {}
            }
        }
        Readings(readings)
    }

    pub fn get(&self, value: Value) -> Option<&Reading> {
        self.0.get(&value)
    }
}

fn run_alone(
    dag: &Dag,
    value: Value,
    target: TargetInfo,
    known: &FxHashMap<Value, Reading>,
    read: &mut FxHashSet<Value>,
) -> Reading {
    let Ok(program) = Program::new(dag, &[value], target, |other| other != value) else { return Reading::Unknown };
    if program.inputs().any(|(input, _)| input == value) {
        return Reading::Wanted;
    }
    read.extend(program.inputs().map(|(input, _)| input));
    let datum_of = |input: Value| known.get(&input).and_then(Reading::datum);
    if program.inputs().any(|(input, _)| datum_of(input).is_none()) {
        return Reading::Unknown;
    }
    match program.run(Undef::Cover, |input, _| datum_of(input).expect("every input is known").clone()) {
        Ok(mut outputs) => Reading::Computed(outputs.remove(0)),
        Err(_) => Reading::UndefinedBehaviour,
    }
}

/// A leaf whose name is its value.
fn is_literal(node: &Node) -> bool {
    matches!(node.op(), Opcode::Constant | Opcode::TargetConstant | Opcode::ConstantFp | Opcode::TargetConstantFp)
        || node.op().is_undef()
}

/// The results that are data.
pub fn results(node: &Node, target: TargetInfo) -> impl Iterator<Item = (Value, Shape)> {
    let types = (0..=u16::MAX).zip(node.value_types());
    types.filter_map(move |(result, ty)| Some((Value { node: node.id, result }, target.shape(ty)?)))
}

/// What a user typed for `value`, which is a result of `node`.
pub fn parse_input(node: &Node, value: Value, text: &str, target: TargetInfo) -> Result<Datum, String> {
    let result = node.types.parsed().get(usize::from(value.result));
    let (ty, name) = result.ok_or_else(|| format!("{} has no result {}", node.id, value.result))?;
    let shape = target.shape(*ty).ok_or_else(|| format!("{value} has the type {name}, which holds no number"))?;
    Datum::parse_typed(text, shape, *ty)
}

impl Reading {
    pub fn datum(&self) -> Option<&Datum> {
        match self {
            Reading::Given(datum) | Reading::Computed(datum) => Some(datum),
            Reading::Wanted | Reading::Unknown | Reading::UndefinedBehaviour => None,
        }
    }

    pub fn is_input(&self) -> bool {
        matches!(self, Reading::Given(_) | Reading::Wanted)
    }

    /// In any lane.
    pub fn is_poison(&self) -> bool {
        self.datum().is_some_and(|datum| datum.lanes.iter().any(|lane| lane.poison))
    }
}
