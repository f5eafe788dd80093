//! The part of both graphs in which obligations are tried.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::leaves::Leaves;
use super::obligations::{Consequence, Obligation, Obligations};
use super::rewrite::{AFTER, BEFORE, Rewrite};
use super::verdict::{Reason, touches_memory};
use crate::eval::{self, Program};
use crate::graph::{Dag, Node, NodeId, Opcode, Type, Value};

/// How many nodes a cone takes in at a time. So the cost of a step does not grow with its graph.
const MAX_NODES: usize = 384;
/// How many unknown nodes, one above the other, are matched with their copies after the step.
const MAX_ROUNDS: usize = 4;

/// How far down a cone goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The nodes that the step removes or adds. Its other obligations are assumed to hold.
    Step,
    /// A few levels of those that it keeps.
    Near,
    /// All that the evaluator knows.
    Leaves,
}

pub struct Cone {
    /// Whether what is tested is the step's effect on memory. Otherwise it is the first obligation.
    pub is_of_memory: bool,
    pub obligations: Vec<Obligation>,
    /// Before the step and after it.
    pub programs: [Program; 2],
    pub leaves: Leaves,
    /// The nodes that are evaluated.
    pub opened: FxHashSet<NodeId>,
    /// Those of them that are there on both sides, and were only taken in for their values.
    pub unchanged: FxHashSet<NodeId>,
}

impl Cone {
    /// With no obligations, it is for the step's effect on memory. The nodes in `given` are evaluated whatever the reach.
    pub fn new(
        rewrite: &Rewrite,
        step: &Obligations,
        mut obligations: Vec<Obligation>,
        reach: Reach,
        given: &FxHashSet<NodeId>,
    ) -> Result<Cone, Reason> {
        // An unknown value after the step, with the one before it that it is a copy of.
        let mut equal_values: FxHashMap<Value, Value> = FxHashMap::default();
        let (mut round, is_of_memory) = (0, obligations.is_empty());
        let in_memory = |side| step.memory.iter().flat_map(move |window| window.values(side));
        loop {
            let olds: Vec<Value> =
                obligations.iter().flat_map(|obligation| obligation.old.values()).chain(in_memory(BEFORE)).collect();
            let news: Vec<Value> =
                obligations.iter().flat_map(|obligation| obligation.new.values()).chain(in_memory(AFTER)).collect();
            let is_own = |value: Value| olds.contains(&value) || news.contains(&value);
            let assumed_replacement = |value: Value| {
                let replacement = step.replacements.get(&value).filter(|_| reach == Reach::Step && !is_own(value))?;
                Some(*replacement).filter(|replacement| !is_leaf(rewrite.after, replacement.node))
            };
            let is_assumed = |value: Value| {
                assumed_replacement(value).is_some()
                    || (reach == Reach::Step && step.replacing.contains(&value) && !is_own(value))
            };
            let opened = open(rewrite, olds.iter().chain(&news), reach, given, is_assumed);
            let program = |side: usize, outputs: &[Value]| {
                let dag = rewrite.graphs()[side];
                let is_cut =
                    |value: Value| !is_leaf(dag, value.node) && (!opened.contains(&value.node) || is_assumed(value));
                let needs = |value| step.memory.as_ref().map(|window| window.needs(side, value)).unwrap_or_default();
                Program::with_needs(dag, outputs, rewrite.target, is_cut, needs).map_err(|_| Reason::Cycle)
            };
            let (before, after) = (program(BEFORE, &olds)?, program(AFTER, &news)?);
            round += 1;
            let premises = if round <= MAX_ROUNDS {
                match_unknown_nodes(rewrite, step, [&before, &after], &mut equal_values)
            } else {
                Vec::new()
            };
            if premises.is_empty() {
                let leaves = Leaves::new(rewrite, step, [&before, &after], &opened, &equal_values, assumed_replacement);
                let unchanged =
                    opened.iter().copied().filter(|&id| rewrite.keeps(id) && !given.contains(&id)).collect();
                return Ok(Cone { is_of_memory, obligations, programs: [before, after], leaves, opened, unchanged });
            }
            obligations.extend(premises);
        }
    }

    /// A node on which LLVM may depart from IEEE arithmetic.
    pub fn fast_math_node(&self, rewrite: &Rewrite) -> Option<Reason> {
        let dag = rewrite.before;
        let allows_fast_math = |node: &Node| {
            let mut values = node.operands.iter().copied().chain([node.id.into()]);
            eval::is_approximate(node)
                || (rewrite.has_fast_math_option
                    && node.op().heeds_fast_math()
                    && values.any(|value| dag.type_of(value).is_some_and(Type::is_float)))
        };
        let nodes = self.opened.iter().filter_map(|&id| dag.get(id)).filter(|node| allows_fast_math(node));
        nodes.min_by_key(|node| node.id).map(|node| Reason::FastMath(node.id, node.opcode.text()))
    }
}

/// The nodes to evaluate, nearest first.
fn open<'a>(
    rewrite: &Rewrite,
    outputs: impl Iterator<Item = &'a Value>,
    reach: Reach,
    given: &FxHashSet<NodeId>,
    is_assumed: impl Fn(Value) -> bool,
) -> FxHashSet<NodeId> {
    let levels = match reach {
        Reach::Step => 0,
        Reach::Near => 3,
        Reach::Leaves => usize::MAX,
    };
    let mut queue: VecDeque<(Value, usize)> = outputs.map(|&value| (value, 0)).collect();
    let (mut seen, mut opened, mut taken) = (FxHashSet::default(), FxHashSet::default(), 0);
    while let Some((value, level)) = queue.pop_front() {
        let (id, is_given) = (value.node, given.contains(&value.node));
        let is_free = is_given
            || !rewrite.keeps(id)
            || is_constant(rewrite.before, id)
            || rewrite.before.get(id).is_some_and(|node| node.op() == Opcode::Parts);
        let is_beyond = (!is_free && level >= levels) || (!is_given && taken >= MAX_NODES);
        if is_beyond || is_assumed(value) || !seen.insert(value) {
            continue;
        }
        let is_unchanged = rewrite.before.get(id) == rewrite.after.get(id);
        for dag in [rewrite.before, rewrite.after].into_iter().skip(is_unchanged.into()) {
            let Some(node) = dag.get(id).filter(|node| !node.is_leaf()) else { continue };
            if !eval::knows(dag, value, rewrite.target) {
                continue;
            }
            taken += usize::from(opened.insert(id) && !is_given);
            let is_data = |it: &&Value| !is_leaf(dag, it.node) && dag.type_of(**it) != Some(Type::CHAIN);
            for &operand in node.operands.iter().filter(is_data) {
                if is_free { queue.push_front((operand, level)) } else { queue.push_back((operand, level + 1)) }
            }
        }
    }
    opened
}

fn is_leaf(dag: &Dag, id: NodeId) -> bool {
    dag.get(id).is_none_or(|node| node.operands.is_empty())
}

/// A vector of constants, perhaps cast.
fn is_constant(dag: &Dag, id: NodeId) -> bool {
    let cast = dag.get(id).filter(|node| node.op() == Opcode::Bitcast).and_then(|node| node.operands.first());
    dag.get(cast.map_or(id, |source| source.node)).is_some_and(|node| {
        matches!(node.op(), Opcode::BuildVector | Opcode::SplatVector)
            && node.operands.iter().all(|it| is_leaf(dag, it.node))
    })
}

/// Matches the unknown nodes that only the new side reads with ones that only the old side does.
/// Returns what has to hold for the matches to.
fn match_unknown_nodes(
    rewrite: &Rewrite,
    step: &Obligations,
    [before, after]: [&Program; 2],
    equal_values: &mut FxHashMap<Value, Value>,
) -> Vec<Obligation> {
    let [olds, news] = [before, after].map(|program| program.inputs().map(|(value, _)| value).collect::<Vec<_>>());
    let mut premises = Vec::new();
    for &new in news.iter().filter(|new| !rewrite.keeps(new.node) || step.replacing.contains(new)) {
        let Some(node) = rewrite.after.get(new.node) else { continue };
        let is_in_memory = step.memory.as_ref().is_some_and(|window| window.load(AFTER, new).is_some());
        if is_in_memory
            || equal_values.contains_key(&new)
            || olds.contains(&new)
            || eval::knows(rewrite.after, new, rewrite.target)
        {
            continue;
        }
        let candidates = olds.iter().filter(|old| old.result == new.result && !rewrite.keeps(old.node));
        let candidates = candidates
            .filter(|old| !equal_values.values().any(|taken| taken == *old))
            .filter_map(|&old| Some((old, step.differing_operands(rewrite, rewrite.before.get(old.node)?, node)?)));
        let best = candidates.min_by_key(|(old, operands)| (step.replacements.get(old) != Some(&new), operands.len()));
        // Loads of one kind are many, and their places tell them apart.
        let is_sure = |(old, _): &(Value, _)| !touches_memory(node) || step.replacements.get(old) == Some(&new);
        if let Some((old, operands)) = best.filter(is_sure) {
            equal_values.insert(new, old);
            premises.extend(
                operands.into_iter().map(|(a, b)| Obligation::whole(a, b, Consequence::Premise(Reason::unknown(node)))),
            );
        }
    }
    premises
}
