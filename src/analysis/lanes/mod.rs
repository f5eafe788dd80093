//! Where each lane of a shuffle comes from, as a list of named stages.
//!
//! A fold is worked out from the graphs before and after its step, so it reads the same for any engine.

mod selection;

use crate::graph::{Dag, Node, NodeId, Value};
use crate::trace::{Step, StepKind};

#[derive(Debug, Default)]
pub struct LaneMap {
    /// The lanes of every input. A stage has as many as its mask.
    pub width: usize,
    pub inputs: Vec<Value>,
    /// A stage takes only from inputs and from stages before it.
    pub stages: Vec<Stage>,
    /// What the step did with its shuffle. `None` for the map of one node.
    pub outcome: Option<Outcome>,
}

#[derive(Debug)]
pub struct Stage {
    pub name: String,
    /// `None` for a stage that was worked out and is in no graph.
    pub node: Option<NodeId>,
    pub operands: Vec<Vector>,
    /// Indices into the operands laid end to end, as LLVM counts them.
    pub mask: Vec<Option<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vector {
    Input(usize),
    Stage(usize),
    Undefined,
}

/// A vector, and a lane of it.
pub type Lane = (Vector, usize);

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The last stage is this value, which replaced the outer shuffle.
    Folded(Value),
    /// Replaced by something other than one shuffle of the pair's inputs.
    Replaced(Value),
    /// With the engine's own sentence.
    Refused(String),
    /// The outer shuffle stays, with other operands.
    Rewired,
    Kept,
    Unknown,
    /// The first stage is the shuffle, and the others are its instructions. `wrong` are lanes of the last.
    Selected {
        result: Value,
        wrong: Vec<usize>,
    },
    /// A selection whose instructions could not be followed, and why.
    Unchecked(String),
}

impl LaneMap {
    /// `None` unless the node is a shuffle with a sound mask.
    pub fn of_node(dag: &Dag, node: &Node) -> Option<LaneMap> {
        let mut map = LaneMap { width: sound_mask(node)?.len(), ..LaneMap::default() };
        map.add_shuffle("shuffle", dag, node)?;
        Some(map)
    }

    /// `None` unless the step combines a shuffle that has a shuffle as an operand.
    pub fn of_fold(step: &Step, before: &Dag, after: &Dag) -> Option<LaneMap> {
        let outer = before.get(step.node?).filter(|_| step.kind == StepKind::Combine)?;
        let mut map = LaneMap { width: sound_mask(outer)?.len(), ..LaneMap::default() };
        let operands = outer.operands.iter().filter_map(|value| before.get(value.node));
        let mut inner: Vec<_> = operands.filter(|node| node.id != outer.id && sound_mask(node).is_some()).collect();
        inner.dedup_by_key(|node| node.id);
        let names: &[&str] = match inner.len() {
            0 => return None,
            1 => &["inner"],
            _ => &["left inner", "right inner"],
        };
        for (name, node) in names.iter().zip(inner) {
            map.add_shuffle(name, before, node)?;
        }
        map.add_shuffle("outer", before, outer)?;
        map.compose();

        let effects = step.effects();
        let replacement = effects.replaced.iter().rfind(|pair| pair.0.node == outer.id && pair.1.node != outer.id);
        let refusal = effects.note.as_ref().filter(|_| effects.isel().fold_refused);
        map.outcome = Some(match (replacement, refusal, after.get(outer.id)) {
            (Some(pair), ..) if map.add_result(after, pair.1).is_some() => Outcome::Folded(pair.1),
            (Some(pair), ..) => Outcome::Replaced(pair.1),
            (None, Some(note), _) => Outcome::Refused(note.clone()),
            (None, None, Some(node)) if node.operands != outer.operands => Outcome::Rewired,
            (None, None, Some(_)) if !effects.unfinished => Outcome::Kept,
            _ => Outcome::Unknown,
        });
        Some(map)
    }

    /// The lane that a stage's lane takes. `None` for an input, and where the mask is undefined.
    pub fn source(&self, (vector, lane): Lane) -> Option<Lane> {
        let Vector::Stage(stage) = vector else { return None };
        let mut index = self.stages[stage].mask[lane]?;
        for &operand in &self.stages[stage].operands {
            match index.checked_sub(self.width_of(operand)) {
                Some(rest) => index = rest,
                None => return Some((operand, index)),
            }
        }
        None
    }

    pub fn width_of(&self, vector: Vector) -> usize {
        match vector {
            Vector::Stage(stage) => self.stages[stage].mask.len(),
            _ => self.width,
        }
    }

    /// Whether the stages are a shuffle and its instructions.
    pub fn is_selection(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Selected { .. }))
    }

    /// The lanes of a selection's result that break its mask.
    pub fn wrong_lanes(&self) -> impl Iterator<Item = Lane> {
        let wrong = if let Some(Outcome::Selected { wrong, .. }) = &self.outcome { &wrong[..] } else { &[] };
        wrong.iter().map(|&lane| (Vector::Stage(self.stages.len() - 1), lane))
    }

    /// The lane itself, and then each lane that it came through.
    pub fn path(&self, lane: Lane) -> impl Iterator<Item = Lane> {
        std::iter::successors(Some(lane), |&lane| self.source(lane))
    }

    /// The input and its lane. `None` for an undefined lane.
    pub fn origin(&self, lane: Lane) -> Option<(usize, usize)> {
        match self.path(lane).last()? {
            (Vector::Input(input), lane) => Some((input, lane)),
            _ => None,
        }
    }

    /// The recorded value that a vector is, if it is one.
    pub fn value(&self, vector: Vector) -> Option<Value> {
        match vector {
            Vector::Input(input) => Some(self.inputs[input]),
            Vector::Stage(stage) => self.stages[stage].node.map(Value::from),
            Vector::Undefined => None,
        }
    }

    /// The defined lanes of the composed mask for which a fold's result takes another lane, or a selection's wrong ones.
    pub fn departures(&self) -> Vec<usize> {
        let Some(Outcome::Folded(_)) = self.outcome else { return self.wrong_lanes().map(|lane| lane.1).collect() };
        let from_end = |back: usize, lane| self.origin((Vector::Stage(self.stages.len() - back), lane));
        (0..self.width).filter(|&lane| from_end(2, lane).is_some() && from_end(2, lane) != from_end(1, lane)).collect()
    }

    fn add_shuffle(&mut self, name: &str, dag: &Dag, node: &Node) -> Option<()> {
        let mask = sound_mask(node).filter(|mask| mask.len() == self.width)?;
        let mut operands = Vec::new();
        for &value in &node.operands {
            operands.push(self.find(dag, value).unwrap_or_else(|| {
                self.inputs.push(value);
                Vector::Input(self.inputs.len() - 1)
            }));
        }
        self.stages.push(Stage { name: name.to_owned(), node: Some(node.id), operands, mask });
        Some(())
    }

    fn find(&self, dag: &Dag, value: Value) -> Option<Vector> {
        if dag.get(value.node).is_some_and(|node| node.op().is_undef()) {
            return Some(Vector::Undefined);
        }
        let stage = self.stages.iter().position(|stage| stage.node == Some(value.node)).map(Vector::Stage);
        stage.or_else(|| self.inputs.iter().position(|&input| input == value).map(Vector::Input))
    }

    /// Adds the one mask over the inputs that does the work of all the stages.
    fn compose(&mut self) {
        let last = Vector::Stage(self.stages.len() - 1);
        let origins = (0..self.width).map(|lane| self.origin((last, lane)));
        let mask = origins.map(|origin| origin.map(|(input, lane)| input * self.width + lane)).collect();
        let operands = (0..self.inputs.len()).map(Vector::Input).collect();
        self.stages.push(Stage { name: "composed".to_owned(), node: None, operands, mask });
    }

    fn add_result(&mut self, after: &Dag, result: Value) -> Option<()> {
        if let Some(input @ Vector::Input(_)) = self.find(after, result) {
            let mask = (0..self.width).map(Some).collect();
            self.stages.push(Stage { name: "identity".to_owned(), node: None, operands: vec![input], mask });
            return Some(());
        }
        let is_given = |&value: &Value| matches!(self.find(after, value), Some(Vector::Input(_) | Vector::Undefined));
        let node = after.get(result.node).filter(|node| node.operands.iter().all(is_given))?;
        self.add_shuffle("result", after, node)
    }
}

/// A trace or a `.dag` file may hold any text as a mask.
fn sound_mask(node: &Node) -> Option<Vec<Option<usize>>> {
    node.mask().filter(|mask| node.operands.len() == 2 && mask.iter().flatten().all(|&lane| lane < 2 * mask.len()))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::graph::syntax;
    use crate::trace::{Effects, Replacement};

    fn node(id: u32, opcode: &str, mask: &[Option<usize>], operands: &[u32]) -> Arc<Node> {
        let operands = operands.iter().map(|&id| NodeId(id).into()).collect();
        let detail = syntax::mask(mask).into();
        Arc::new(Node { id: NodeId(id), opcode: opcode.into(), detail, operands, ..Node::default() })
    }

    fn pop(id: u32, replacement: Option<u32>) -> Step {
        let replaced =
            replacement.iter().map(|&replacement| Replacement(NodeId(id).into(), NodeId(replacement).into())).collect();
        Step::new(StepKind::Combine, Some(NodeId(id)), None, Effects { replaced, ..Effects::default() })
    }

    fn inputs() -> Dag {
        [node(0, "undef", &[], &[]), node(1, "x", &[], &[]), node(2, "y", &[], &[])].into_iter().collect()
    }

    #[test]
    fn the_composed_mask_moves_data_as_the_shuffles_do_in_turn() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let (width, mut dag) = (1 << random.usize(..8), inputs());
            let mut data: Vec<Vec<Option<usize>>> =
                (0..3).map(|id| (0..width).map(|lane| (id > 0).then_some(id * 1000 + lane)).collect()).collect();
            let apply = |mask: &[Option<usize>], joined: Vec<Option<usize>>| -> Vec<_> {
                mask.iter().map(|&lane| joined[lane?]).collect()
            };
            for id in 3..6 {
                let mask: Vec<_> =
                    (0..width).map(|_| (random.u8(..8) > 0).then(|| random.usize(..2 * width))).collect();
                let operands = if id < 5 { [random.u32(..3), random.u32(..3)] } else { [3, random.u32(..5)] };
                data.push(apply(&mask, operands.map(|operand| data[operand as usize].clone()).concat()));
                dag.insert(node(id, "vector_shuffle", &mask, &operands));
            }
            let map = LaneMap::of_fold(&pop(5, None), &dag, &dag).unwrap();
            let joined = map.inputs.iter().flat_map(|input| data[input.node.0 as usize].clone()).collect();
            assert_eq!(apply(&map.stages.last().unwrap().mask, joined), data[5]);
            assert_eq!(map.outcome, Some(Outcome::Kept));
        }
    }

    #[test]
    fn a_result_that_takes_other_lanes_is_found_and_an_unsound_mask_has_no_map() {
        let mut dag = inputs();
        dag.insert(node(3, "vector_shuffle", &[Some(1), Some(2)], &[1, 2]));
        dag.insert(node(4, "vector_shuffle", &[None, Some(0)], &[3, 0]));
        let departures = |replacement| LaneMap::of_fold(&pop(4, Some(replacement)), &dag, &dag).unwrap().departures();
        assert_eq!((departures(1), departures(2)), (vec![], vec![1]));
        assert!(LaneMap::of_node(&dag, &node(5, "vector_shuffle", &[Some(4), None], &[1, 2])).is_none());
        assert!(LaneMap::of_node(&dag, &node(5, "vector_shuffle", &[Some(3), None], &[1])).is_none());
    }
}
