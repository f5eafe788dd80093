//! The map of an HVX shuffle's selection: its mask, and then each vector instruction. The lanes are bytes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{LaneMap, Outcome, Stage, Vector};
use crate::analysis::selected_shuffle::{SelectedShuffle, hvx_length};
use crate::eval::byte_sources;
use crate::graph::{Dag, Node, Value};
use crate::trace::{StepId, Trace};

/// They leave each byte where it is, and become no instruction.
const CASTS: [&str; 2] = ["bitcast", "HexagonISD::ISEL"];

impl LaneMap {
    /// `None` unless the step selects a shuffle of an HVX type. `before` is the graph before it.
    pub fn of_selection(trace: &Trace, step: StepId, before: &Dag) -> Option<LaneMap> {
        match SelectedShuffle::at(trace, step, before)? {
            Ok(selected) => LaneMap::of_instructions(&selected, before),
            Err(reason) => {
                let outcome = Some(Outcome::Unchecked(reason.to_string()));
                Some(LaneMap { outcome, ..LaneMap::of_node(before, trace.subject(step)?)? })
            }
        }
    }

    fn of_instructions(selected: &SelectedShuffle, before: &Dag) -> Option<LaneMap> {
        let (inputs, replacements): (Vec<Value>, Vec<Value>) =
            selected.inputs.iter().map(|it| (it.before, it.after)).unzip();
        let mask = byte_sources(before, &[selected.shuffle], &inputs).ok()?.pop()?;
        let (name, node) = ("shuffle".to_owned(), Some(selected.shuffle.node));
        let stages = vec![Stage { name, node, operands: (0..inputs.len()).map(Vector::Input).collect(), mask }];
        let outcome = Some(Outcome::Selected { result: selected.result, wrong: selected.wrong.clone() });
        let mut map = LaneMap { width: selected.length, inputs, stages, outcome };

        // For each value, the vectors whose bytes reach it through scalars and casts alone. A control vector has none.
        let mut feeds: FxHashMap<Value, Vec<(Value, Vector)>> = replacements
            .iter()
            .enumerate()
            .map(|(input, &replacement)| (replacement, vec![(replacement, Vector::Input(input))]))
            .collect();
        let mut instructions: Vec<(&Node, Vec<(Value, Vector)>)> = Vec::new();
        for node in selected.instructions.operands_first() {
            let (value, mut seen) = (Value::from(node.id), FxHashSet::default());
            let fed = node.operands.iter().filter_map(|operand| feeds.get(operand)).flatten();
            let mut fed: Vec<(Value, Vector)> = fed.copied().filter(|feed| seen.insert(feed.0)).collect();
            if fed.is_empty() || replacements.iter().any(|replacement| replacement.node == node.id) {
                continue;
            }
            if hvx_length(node, 0).is_some() && !CASTS.contains(&&*node.opcode) {
                let itself = vec![(value, Vector::Stage(1 + instructions.len()))];
                instructions.push((node, std::mem::replace(&mut fed, itself)));
            }
            feeds.insert(value, fed);
        }

        let values: Vec<Value> = instructions.iter().map(|(node, _)| node.id.into()).collect();
        let contents = byte_sources(&selected.instructions, &values, &replacements).ok()?;
        for ((node, fed), contents) in instructions.iter().zip(contents) {
            map.add_instruction(&selected.instructions, node, fed, &contents)?;
        }
        if instructions.is_empty() {
            let operands: Vec<Vector> = feeds.get(&selected.result).into_iter().flatten().map(|feed| feed.1).collect();
            let mask = (0..map.width).map(|lane| operands.first().map(|_| lane)).collect();
            let name = if operands.is_empty() { "constant" } else { "identity" }.to_owned();
            map.stages.push(Stage { name, node: None, operands, mask });
        }
        Some(map)
    }

    /// `contents` is the byte of the inputs that each of its bytes holds.
    fn add_instruction(
        &mut self,
        dag: &Dag,
        node: &Node,
        fed: &[(Value, Vector)],
        contents: &[Option<usize>],
    ) -> Option<()> {
        let (values, operands): (Vec<Value>, Vec<Vector>) = fed.iter().copied().unzip();
        let wires = byte_sources(dag, &[node.id.into()], &values).ok()?.pop()?;
        let lanes = operands.iter().flat_map(|&vector| (0..self.width_of(vector)).map(move |lane| (vector, lane)));
        let held: Vec<(usize, Option<usize>)> =
            lanes.map(|lane| (lane.1, self.origin(lane).map(|(input, at)| input * self.width + at))).collect();
        let wire = |at: usize| {
            let wire = wires[at].filter(|&from| held[from].1 == contents[at]);
            // `V6_vor` copies a byte only because the other operand has a zero there, which labels do not show.
            wire.or_else(|| held.iter().position(|&lane| lane == (at, contents[at]) && lane.1.is_some()))
        };
        let mask = (0..contents.len()).map(wire).collect();
        self.stages.push(Stage { name: node.opcode.to_string(), node: Some(node.id), operands, mask });
        Some(())
    }
}
