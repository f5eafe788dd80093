//! A lane map in words and as JSON.

use serde::Serialize;

use crate::analysis::lanes::{Lane, LaneMap, Outcome, Stage, Vector};
use crate::graph::{Value, syntax};
use crate::trace::Trace;
use crate::view::{Subgraph, View};

/// The fold or selection in a diff of one step.
pub fn fold(trace: &Trace, view: &View, subgraph: &Subgraph) -> Option<LaneMap> {
    let (step, before) = (trace.step(view.step), subgraph.before.as_ref().filter(|_| !view.is_range())?);
    LaneMap::of_fold(step, before, &subgraph.after.dag).or_else(|| LaneMap::of_selection(trace, view.step, before))
}

/// The comments that follow a text diff.
pub fn comments(map: LaneMap) -> Vec<String> {
    let line = |stage: &Stage| {
        format!("; {:<9} {} of {}", title(stage), syntax::mask(&stage.mask), operands(&map, stage).join(", "))
    };
    map.stages.iter().map(line).chain(verdict(&map).map(|verdict| format!("; {verdict}"))).collect()
}

/// `inner t5`.
pub fn title(stage: &Stage) -> String {
    stage.node.map_or(stage.name.clone(), |node| format!("{} {node}", stage.name))
}

pub fn operands(map: &LaneMap, stage: &Stage) -> Vec<String> {
    stage.operands.iter().map(|&vector| name(map, vector)).collect()
}

pub fn name(map: &LaneMap, vector: Vector) -> String {
    match (map.value(vector), vector) {
        (Some(value), _) => value.to_string(),
        (None, Vector::Stage(stage)) => map.stages[stage].name.clone(),
        (None, _) => "undef".to_owned(),
    }
}

/// `outer t7 lane 0 ← t5 lane 2 ← t2 lane 0`.
pub fn provenance(map: &LaneMap, lane: Lane) -> String {
    let place = |(hop, (vector, index)): (usize, Lane)| match vector {
        Vector::Stage(stage) if hop == 0 => format!("{} lane {index}", title(&map.stages[stage])),
        _ => format!("{} lane {index}", name(map, vector)),
    };
    let places: Vec<String> = map.path(lane).enumerate().map(place).collect();
    let path = places.join(" ← ");
    match map.origin(lane) {
        _ if map.wrong_lanes().any(|wrong| wrong == lane) => {
            format!("{path}: wrong, the mask asks for {}", content(map, (Vector::Stage(0), lane.1)))
        }
        Some(_) => path,
        None if map.is_selection() => path + ": no byte of an input",
        None => path + ": undefined",
    }
}

/// What a lane of a selection holds.
fn content(map: &LaneMap, lane: Lane) -> String {
    map.origin(lane).map_or("no byte of an input".to_owned(), |(input, at)| format!("{} lane {at}", map.inputs[input]))
}

fn selection_verdict(map: &LaneMap, result: Value) -> String {
    let Some(first) = map.wrong_lanes().next() else {
        return format!("Selected as {result}. No difference from the mask was found in any byte that it defines.");
    };
    let (count, found, wanted) =
        (map.wrong_lanes().count(), content(map, first), content(map, (Vector::Stage(0), first.1)));
    format!(
        "Selected as {result}, which is wrong in {count} of {} bytes. \
         Lane {} holds {found}, where the mask asks for {wanted}.",
        map.width, first.1
    )
}

/// What became of the shuffle, as a sentence.
pub fn verdict(map: &LaneMap) -> Option<String> {
    let text = match map.outcome.as_ref()? {
        Outcome::Folded(value) if map.inputs.contains(value) => format!("Folded to the input {value} itself."),
        Outcome::Folded(value) => format!("Folded to one shuffle, {value}."),
        Outcome::Replaced(value) => format!("Replaced by {value}, which is not one shuffle of these inputs."),
        Outcome::Refused(reason) => format!("Not folded: {reason}"),
        Outcome::Rewired => "Not folded in this step, which gave the outer shuffle another operand.".to_owned(),
        Outcome::Kept => "Not folded. The engine gave no reason.".to_owned(),
        Outcome::Unknown => "What became of the outer shuffle is unknown.".to_owned(),
        Outcome::Selected { result, .. } => return Some(selection_verdict(map, *result)),
        Outcome::Unchecked(reason) => format!("The selection was not checked: {reason}."),
    };
    // No fault by itself: the lanes of a splat, say, hold one value.
    Some(match map.departures()[..] {
        [] => text,
        ref lanes @ [first, ..] => {
            format!("{text} It departs from the composed mask in {} of its lanes, first in lane {first}.", lanes.len())
        }
    })
}

#[derive(Serialize)]
pub struct FoldRecord {
    stages: Vec<StageRecord>,
    outcome: &'static str,
    result: Option<String>,
    departures: Vec<usize>,
}

#[derive(Serialize)]
struct StageRecord {
    name: String,
    node: Option<String>,
    operands: Vec<String>,
    mask: Vec<Option<usize>>,
}

impl FoldRecord {
    pub fn of(map: LaneMap) -> FoldRecord {
        let (outcome, result) = match map.outcome {
            Some(Outcome::Folded(value)) => ("folded", Some(value)),
            Some(Outcome::Replaced(value)) => ("replaced", Some(value)),
            Some(Outcome::Refused(_)) => ("refused", None),
            Some(Outcome::Rewired) => ("rewired", None),
            Some(Outcome::Kept) => ("kept", None),
            Some(Outcome::Selected { result, .. }) => ("selected", Some(result)),
            Some(Outcome::Unknown | Outcome::Unchecked(_)) | None => ("unknown", None),
        };
        let record = |stage: &Stage| StageRecord {
            name: stage.name.clone(),
            node: stage.node.map(|node| node.to_string()),
            operands: operands(&map, stage),
            mask: stage.mask.clone(),
        };
        let (stages, result) = (map.stages.iter().map(record).collect(), result.map(|value| value.to_string()));
        FoldRecord { stages, outcome, result, departures: map.departures() }
    }
}
