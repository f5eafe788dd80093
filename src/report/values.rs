//! The values that flow through a view, in words and as JSON.

use serde::Serialize;

use crate::analysis::semantics::{RefinementChecker, Verdict};
use crate::analysis::step_values::{Inputs, Reading, Readings, StepValues};
use crate::eval::{Datum, TargetInfo};
use crate::graph::{Type, Value};
use crate::trace::Trace;
use crate::view::{Subgraph, View, value_text};

/// Which values to add to a file.
#[derive(Clone, Copy)]
pub enum ValueSource<'a> {
    None,
    /// At a step that has one.
    Counterexample,
    /// In the block with this index, and elsewhere the counterexamples.
    Given(usize, &'a Inputs),
}

impl ValueSource<'_> {
    pub fn flow(self, trace: &Trace, view: &View) -> Option<StepValues> {
        if matches!(self, ValueSource::None) || !trace.has(view.step) {
            return None;
        }
        let wrong = match (!view.is_range()).then(|| RefinementChecker::new(trace, None).step(view.step)).flatten() {
            Some(Verdict::Differs(wrong)) if wrong.inner.is_none() => Some(wrong),
            _ => None,
        };
        let from = if view.diff { view.from.min(view.step) } else { view.step };
        let graphs = || [trace.state_before(from).dag, trace.state_after(view.step).dag];
        let place = trace.place(view.step);
        match self {
            ValueSource::Given(block, inputs) if block == place.phase.block => {
                let target = TargetInfo::of(&place.function.function);
                let [before, after] = graphs().map(|dag| Readings::of(&dag, target, inputs).into());
                Some(StepValues::new(before, after, wrong.as_deref()))
            }
            _ => wrong.map(|wrong| StepValues::of_counterexample(&wrong, graphs().each_ref())),
        }
    }
}

/// Where the values come from.
pub fn title(flow: &StepValues) -> &'static str {
    if flow.is_counterexample { "values of the counterexample" } else { "values for the given inputs" }
}

/// For a picture, which has no other words for its values.
pub fn caption(flow: &StepValues) -> String {
    let difference = flow.differing.map(|[old, new]| format!("; {old} before and {new} after the step differ"));
    format!("On the edges: {}{}", title(flow), difference.unwrap_or_default())
}

/// The values in view, each with its type.
fn listed<'a>(flow: &'a StepValues, subgraph: &'a Subgraph<'_>) -> impl Iterator<Item = (Value, Type)> {
    flow.values.iter().filter(|value| subgraph.shows(value.node)).filter_map(|&value| {
        let ty = subgraph.graphs().filter_map(|dag| dag.type_of(value)).last()?;
        Some((value, ty))
    })
}

pub fn lines(flow: &StepValues, subgraph: &Subgraph<'_>) -> Vec<String> {
    let lines =
        listed(flow, subgraph).filter_map(|(value, ty)| value_text::line(flow, value, ty, subgraph.before.is_some()));
    [format!("{}:", title(flow))].into_iter().chain(lines.map(|line| format!("  {line}"))).collect()
}

#[derive(Serialize)]
pub struct FlowRecord {
    source: &'static str,
    differing: Option<[String; 2]>,
    values: Vec<ValueRecord>,
}

#[derive(Serialize)]
struct ValueRecord {
    value: String,
    input: bool,
    before: Option<String>,
    after: Option<String>,
}

impl FlowRecord {
    pub fn of(flow: &StepValues, subgraph: &Subgraph<'_>) -> FlowRecord {
        let record = |(value, _)| {
            let [before, after] = flow.sides(value).map(|side| {
                side.map(|reading| match reading {
                    Reading::UndefinedBehaviour => "undefined-behaviour".to_owned(),
                    _ => reading.datum().map_or_else(|| "unknown".to_owned(), Datum::to_string),
                })
            });
            ValueRecord { value: value.to_string(), input: flow.inputs.binary_search(&value).is_ok(), before, after }
        };
        FlowRecord {
            source: if flow.is_counterexample { "counterexample" } else { "given" },
            differing: flow.differing.map(|pair| pair.map(|value| value.to_string())),
            values: listed(flow, subgraph).map(record).collect(),
        }
    }
}
