//! What stands for the same thing in the source, the IR, the graph and the assembly.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::history::History;
use crate::graph::{Dag, Node, NodeClass, NodeId};
use crate::trace::{Input, StepId, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Lines count from 0. One of IR is in the current function.
    Source(usize),
    Ir(usize),
    Assembly(usize),
    /// Of the current block.
    Node(NodeId),
}

#[derive(Default)]
pub struct Linked {
    pub source: BTreeSet<usize>,
    /// The innermost of those, where the others are the calls that it was inlined at.
    pub first_source: Option<usize>,
    pub ir: BTreeSet<usize>,
    pub nodes: Vec<NodeId>,
    /// Each with whether the link is inferred.
    pub assembly: BTreeMap<usize, bool>,
}

/// An instruction that leads to a node.
pub struct Selected {
    pub line: usize,
    pub inferred: bool,
    /// As the block's last step leaves it.
    pub node: Arc<Node>,
    /// The step that made an instruction of it.
    pub step: StepId,
}

/// The links of one function.
pub struct Links {
    /// By line.
    pub instructions: Vec<Selected>,
    /// A node of an initial DAG for each line of IR that has a debug location.
    located: BTreeMap<u32, Arc<Node>>,
}

impl Links {
    pub fn of(trace: &Trace, function: usize) -> Links {
        let (span, mut located) = (&trace.functions()[function], BTreeMap::new());
        let mut selections = FxHashMap::default();
        for block in &trace.blocks()[span.blocks.clone()] {
            let built = trace.step(block.steps.start).effects().added.iter().filter(|node| !node.location.is_empty());
            located.extend(built.filter_map(|node| Some((node.ir_line?, node.clone()))));
            selections.insert(block.steps.start, selecting_steps(trace, block.steps.iter()));
        }
        let instructions = trace.instructions().into_iter().flat_map(|all| &all.lines).filter_map(|instruction| {
            let (block, id) = instruction.node.filter(|(block, _)| span.steps.contains(*block))?;
            let &(step, node) = selections.get(&block)?.get(&id)?;
            Some(Selected { line: instruction.line, inferred: instruction.inferred, node: Arc::clone(node), step })
        });
        Links { instructions: instructions.collect(), located }
    }

    pub fn at_line(&self, line: usize) -> Option<&Selected> {
        self.instructions.binary_search_by_key(&line, |it| it.line).ok().map(|index| &self.instructions[index])
    }

    /// `graphs` are those on show, and `history` is their block's.
    pub fn from(&self, place: Place, input: &Input, graphs: [&Dag; 2], history: &History) -> Linked {
        let [before, after] = graphs;
        let shown = || after.nodes().chain(before.nodes().filter(|node| !after.contains(node.id)));
        let mut linked = Linked::default();
        let is_at = |node: &Node| match place {
            Place::Source(line) => input.lines_in(&node.location).any(|number| number == line + 1),
            Place::Ir(line) => node.ir_line.is_some_and(|its| its as usize == line),
            Place::Assembly(_) | Place::Node(_) => false,
        };
        linked.nodes.extend(shown().filter(|node| !node.is_leaf() && is_at(node)).map(|node| node.id));
        linked.assembly.extend(self.instructions.iter().filter(|it| is_at(&it.node)).map(|it| (it.line, it.inferred)));
        match place {
            Place::Source(line) => {
                linked.source.insert(line);
                linked.ir.extend(self.located.iter().filter(|(_, node)| is_at(node)).map(|(&line, _)| line as usize));
            }
            Place::Ir(line) => {
                linked.ir.insert(line);
                self.located.get(&(line as u32)).into_iter().for_each(|node| linked.add_origin(node, input));
            }
            Place::Assembly(line) => {
                linked.assembly.insert(line, false);
                let Some(selected) = self.at_line(line) else { return linked };
                linked.add_origin(&selected.node, input);
                linked.assembly.insert(line, selected.inferred);
                let leads_there =
                    |node: &&Arc<Node>| history.ends(node.id).iter().any(|end| end.to == selected.node.id);
                let candidates = shown().filter(|node| history.steps.contains(selected.step) && !node.is_leaf());
                linked.nodes.extend(candidates.filter(leads_there).map(|node| node.id));
            }
            Place::Node(id) => {
                after.get(id).or(before.get(id)).into_iter().for_each(|node| linked.add_origin(node, input));
                for end in history.ends(id) {
                    let own =
                        self.instructions.iter().filter(|it| it.node.id == end.to && history.steps.contains(it.step));
                    linked.assembly.extend(own.map(|it| (it.line, it.inferred || end.inferred)));
                }
            }
        }
        linked
    }
}

impl Linked {
    fn add_origin(&mut self, node: &Node, input: &Input) {
        self.ir.extend(node.ir_line.map(|line| line as usize));
        self.source.extend(input.lines_in(&node.location).map(|number| number - 1));
        self.first_source = input.lines_in(&node.location).next().map(|number| number - 1);
    }
}

/// For each node, the step that first gave it a machine opcode. Failing that, its selection, and else its making.
fn selecting_steps(trace: &Trace, steps: impl Iterator<Item = StepId>) -> FxHashMap<NodeId, (StepId, &Arc<Node>)> {
    let mut found: FxHashMap<NodeId, (StepId, &Arc<Node>)> = FxHashMap::default();
    for step in steps {
        let record = trace.step(step);
        let subject = record.node.filter(|_| record.kind.is_selection()).and_then(|id| found.get_mut(&id));
        subject.filter(|known| known.1.class != NodeClass::Machine).into_iter().for_each(|known| known.0 = step);
        for node in record.effects().written() {
            let known = found.entry(node.id).or_insert((step, node));
            let is_selected = node.class == NodeClass::Machine && known.1.class != NodeClass::Machine;
            *known = (if is_selected { step } else { known.0 }, node);
        }
    }
    found
}

/// The nodes of a block's first graph.
pub fn initial_nodes(trace: &Trace, block: usize) -> &[Arc<Node>] {
    &trace.step(trace.blocks()[block].steps.start).effects().added
}
