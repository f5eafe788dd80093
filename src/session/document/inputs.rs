//! The inputs that the user has typed, and the values that flow from them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;

use super::Document;
use crate::analysis::semantics::Counterexample;
use crate::analysis::step_values::{self, Inputs, Readings, StepValues};
use crate::eval::{Datum, TargetInfo, sample};
use crate::graph::{Dag, Value};
use crate::report::values::ValueSource;
use crate::session::ValueAction;
use crate::trace::StepId;
use crate::view::View;

#[derive(Default)]
pub(super) struct UserInputs {
    /// By block, since node numbers start again in each.
    by_block: BTreeMap<usize, BlockInputs>,
    /// Rises with every edit, and seeds the random inputs.
    edits: u64,
    cache: RefCell<Cache>,
}

#[derive(Default)]
struct BlockInputs {
    typed: BTreeMap<Value, TypedInput>,
    /// Those that could be read.
    inputs: Inputs,
}

pub struct TypedInput {
    pub text: String,
    pub error: Option<String>,
}

/// The count of edits, the block, and how many of its steps have changed the graph, and the next inner step.
type GraphKey = (u64, usize, (usize, Option<usize>));
/// Both sides, whether there is a counterexample, and whether that is what is shown.
type FlowKey = ([GraphKey; 2], bool, bool);

/// Most steps change nothing, and the graph after one step is the graph before the next.
#[derive(Default)]
struct Cache {
    sides: Vec<(GraphKey, Arc<Readings>)>,
    flow: Option<(FlowKey, Rc<StepValues>)>,
}

impl Document {
    /// The values to draw: those of the typed inputs if there are any, or else the step's counterexample.
    pub fn flow(&self, view: &View) -> Option<Rc<StepValues>> {
        (self.typed_count() > 0 || self.wrong_in_view(view).is_some()).then(|| self.flow_or_blank(view)).flatten()
    }

    /// The same, or else the values for no inputs at all, which show what can be typed.
    pub fn flow_or_blank(&self, view: &View) -> Option<Rc<StepValues>> {
        self.flow_of(view, self.typed_count() == 0)
    }

    fn flow_of(&self, view: &View, prefers_counterexample: bool) -> Option<Rc<StepValues>> {
        let (position, place, wrong) = (self.position()?, self.place()?, self.wrong_in_view(view));
        let shown = wrong.filter(|_| prefers_counterexample);
        let changes_before =
            |step: StepId| (self.trace.changes_in(place.block.steps.start.until(step.outer())).len(), step.inner());
        let keys = [view.from, view.step + 1].map(|at| (self.inputs.edits, place.phase.block, changes_before(at)));
        let (key, cache) = ((keys, wrong.is_some(), shown.is_some()), &mut *self.inputs.cache.borrow_mut());
        if let Some((_, flow)) = cache.flow.as_ref().filter(|(known, _)| *known == key) {
            return Some(flow.clone());
        }
        let replayed;
        let graphs: [&Dag; 2] = if (view.from, view.step) == (position.step, position.step) {
            [&position.before.dag, &position.after.dag]
        } else {
            replayed = [self.trace().state_before(view.from).dag, self.trace().state_after(view.step).dag];
            replayed.each_ref()
        };
        let flow = Rc::new(match shown {
            Some(wrong) => StepValues::of_counterexample(wrong, graphs),
            None => {
                let (target, none) = (TargetInfo::of(&place.function.function), Inputs::new());
                let inputs = self.block_inputs().map_or(&none, |block_inputs| &block_inputs.inputs);
                cache.sides.retain(|(known, _)| keys.contains(known));
                let [before, after] = [0, 1].map(|side| {
                    let at = cache.sides.iter().position(|(known, _)| *known == keys[side]).unwrap_or_else(|| {
                        cache.sides.push((keys[side], Readings::of(graphs[side], target, inputs).into()));
                        cache.sides.len() - 1
                    });
                    cache.sides[at].1.clone()
                });
                StepValues::new(before, after, wrong)
            }
        });
        cache.flow = Some((key, flow.clone()));
        Some(flow)
    }

    /// What a file needs to show the same values as the window.
    pub fn values_to_export(&self) -> ValueSource<'_> {
        let is_wrong = self.position().is_some_and(|position| self.verdicts.counterexample(position.step).is_some());
        match self.place().zip(self.block_inputs().filter(|block_inputs| !block_inputs.typed.is_empty())) {
            Some((place, block_inputs)) => ValueSource::Given(place.phase.block, &block_inputs.inputs),
            None if is_wrong => ValueSource::Counterexample,
            None => ValueSource::None,
        }
    }

    pub fn typed(&self, value: Value) -> Option<&TypedInput> {
        self.block_inputs()?.typed.get(&value)
    }

    pub fn typing_error(&self) -> Option<(Value, &str)> {
        self.block_inputs()?.typed.iter().find_map(|(&value, typed)| Some((value, typed.error.as_deref()?)))
    }

    /// In this block.
    pub fn typed_count(&self) -> usize {
        self.block_inputs().map_or(0, |block_inputs| block_inputs.typed.len())
    }

    fn block_inputs(&self) -> Option<&BlockInputs> {
        self.inputs.by_block.get(&self.place()?.phase.block)
    }

    fn wrong_in_view(&self, view: &View) -> Option<&Counterexample> {
        self.verdicts.counterexample(view.step).filter(|_| view.from == view.step)
    }

    /// In place of all that this block has.
    pub fn set_inputs(&mut self, inputs: Inputs) {
        let Some(block) = self.place().map(|place| place.phase.block) else { return };
        let typed = inputs.iter().map(|(value, datum)| (*value, TypedInput { text: datum.to_string(), error: None }));
        self.inputs.by_block.insert(block, BlockInputs { typed: typed.collect(), inputs });
        self.inputs.edits += 1;
    }

    /// An error says why nothing happened.
    pub fn edit_inputs(&mut self, action: ValueAction) -> Result<(), String> {
        let (position, place) = self.position().zip(self.place()).ok_or("There is no step")?;
        let wrong = self.verdicts.counterexample(position.step).map(|wrong| wrong.inputs.clone());
        let (block, target, mut edit) = (place.phase.block, TargetInfo::of(&place.function.function), None);
        let fresh: Option<Vec<(Value, Datum)>> = match action {
            ValueAction::Prove => None,
            ValueAction::Clear => Some(Vec::new()),
            ValueAction::TakeCounterexample => Some(wrong.ok_or("This step has no counterexample")?),
            ValueAction::Random => {
                let flow = self.flow_of(&View::of_step(position.step), false).ok_or("There is no step")?;
                let mut random = Rng::with_seed(self.inputs.edits);
                let shape_of =
                    |value: Value| step_values::results(position.node(value.node)?, target).find(|it| it.0 == value);
                let shapes = flow.inputs.iter().filter_map(|&value| shape_of(value));
                Some(shapes.map(|(value, shape)| (value, sample(shape, &mut random))).collect())
            }
            ValueAction::Type(value, text) => {
                let node = position.node(value.node).ok_or(format!("There is no {} at this step", value.node))?;
                edit = Some((value, step_values::parse_input(node, value, &text, target), text));
                // To edit one input of the counterexample on show is to keep the others.
                wrong.filter(|_| self.typed_count() == 0)
            }
        };
        match fresh {
            Some(fresh) => self.set_inputs(fresh.into_iter().collect()),
            None => self.inputs.edits += 1,
        }
        let block_inputs = self.inputs.by_block.entry(block).or_default();
        if let Some((value, datum, text)) = edit {
            block_inputs.inputs.remove(&value);
            let error = datum.as_ref().err().filter(|_| !text.trim().is_empty()).cloned();
            block_inputs.typed.insert(value, TypedInput { text, error });
            block_inputs.inputs.extend(datum.ok().map(|datum| (value, datum)));
        }
        Ok(())
    }
}
