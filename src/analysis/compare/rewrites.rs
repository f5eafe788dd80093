//! One phase of one block in both runs. Only rewrites count: a pop that changes nothing, or that only removes
//! unused nodes, may come in any order.

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{Names, Referents, hash, sum};
use crate::trace::{Phase, State, StepId, StepRange, Trace};

/// Replays one block, a phase at a time.
pub struct Walk<'a> {
    trace: &'a Trace,
    next: StepId,
    state: State,
    names: Names,
}

pub struct PhaseRun {
    pub steps: StepRange,
    /// The name of each step's node.
    subjects: Vec<Option<u64>>,
    rewrites: Vec<Rewrite>,
    graph: Option<u64>,
}

struct Rewrite {
    step: StepId,
    /// All that the step did.
    exact: u64,
    /// What it did to its own node, which does not depend on the order of its neighbours.
    outline: u64,
}

pub enum Agreement {
    Same,
    Reordered,
    /// `None` for a run with no step to set against the other's.
    Diverged([Option<StepId>; 2]),
}

impl<'a> Walk<'a> {
    pub fn new(trace: &'a Trace, start: StepId, referents: Referents) -> Self {
        let state = State::default();
        Walk { trace, next: start, names: Names::of_graph(&state.dag, referents), state }
    }

    pub fn until(&mut self, end: StepId) -> PhaseRun {
        let steps = self.next.until(end.max(self.next));
        let (mut subjects, mut rewrites) = (Vec::new(), Vec::new());
        for index in steps.iter() {
            self.trace.advance(&mut self.state, index);
            let (step, effects) = (self.trace.step(index), self.trace.step(index).effects());
            let subject = step.node.and_then(|id| self.names.of(id));
            subjects.push(subject);
            if !effects.added.is_empty() {
                self.names.add(&effects.added);
            }
            if effects.updated.is_empty() && effects.root.is_none() && !effects.unfinished {
                continue;
            }
            // New nodes count through their users, so that those left unused do not.
            let names = &self.names;
            let updates = sum(effects.updated.iter().map(|node| hash((names.of(node.id), names.as_it_is(node)))));
            let root = effects.root.map(|root| names.of_value(root));
            let own = effects.updated.iter().filter(|node| Some(node.id) == step.node);
            let made = sum(own.chain(&effects.added).filter(|node| !node.is_leaf()).map(|node| names.label(node)));
            rewrites.push(Rewrite {
                step: index,
                exact: hash((subject, updates, root, effects.unfinished)),
                outline: hash((subject, made, effects.unfinished)),
            });
        }
        self.next = steps.end;
        if !rewrites.is_empty() {
            self.names = Names::of_graph(&self.state.dag, self.names.referents);
        }
        PhaseRun { steps, subjects, rewrites, graph: self.graph() }
    }

    /// A hash of all that the root uses.
    pub fn graph(&self) -> Option<u64> {
        self.state.dag.root.map(|root| self.names.of_value(root))
    }
}

pub fn compare_phase(phase: Phase, runs: &[PhaseRun; 2]) -> Agreement {
    let lists = [&runs[0].rewrites[..], &runs[1].rewrites[..]];
    let agreed = lists[0].iter().zip(lists[1]).take_while(|(left, right)| left.exact == right.exact).count();
    if lists.iter().all(|list| list.len() == agreed) {
        return Agreement::Same;
    }
    let balanced = agreed + reordered_prefix(lists.map(|list| &list[agreed..]));
    let all_balance = lists.iter().all(|list| list.len() == balanced);
    if all_balance && runs[0].graph == runs[1].graph {
        return Agreement::Reordered;
    }
    let [left, right] = lists.map(|list| list.get(agreed).map(|rewrite| rewrite.outline));
    let at = if all_balance || left == right { agreed } else { balanced };
    let unmatched = (phase == Phase::Select && left != right).then(|| unmatched_selection(runs, at)).flatten();
    Agreement::Diverged(unmatched.unwrap_or_else(|| counterparts(runs, at)))
}

/// The length of the longest starts that hold the same rewrites.
fn reordered_prefix([left, right]: [&[Rewrite]; 2]) -> usize {
    let (mut surplus, mut longest) = (FxHashMap::<u64, isize>::default(), 0);
    for (index, (left, right)) in left.iter().zip(right).enumerate() {
        for (outline, change) in [(left.outline, 1), (right.outline, -1)] {
            let count = surplus.entry(outline).or_default();
            *count += change;
            if *count == 0 {
                surplus.remove(&outline);
            }
        }
        if surplus.is_empty() {
            longest = index + 1;
        }
    }
    longest
}

/// Each node is selected once, in an order that follows node creation. So the place to show is a node that both
/// runs select, and differently.
fn unmatched_selection([left, right]: &[PhaseRun; 2], from: usize) -> Option<[Option<StepId>; 2]> {
    let outlines: FxHashSet<u64> = right.rewrites.iter().map(|rewrite| rewrite.outline).collect();
    let step = left.rewrites[from..].iter().find(|rewrite| !outlines.contains(&rewrite.outline))?.step;
    Some([Some(step), Some(right.steps.iter().find(|&other| right.subject(other) == left.subject(step))?)])
}

/// Where one run rewrites a node that the other popped and left alone, those two pops. Else the two rewrites.
fn counterparts(runs: &[PhaseRun; 2], at: usize) -> [Option<StepId>; 2] {
    let mut steps = runs.each_ref().map(|run| run.rewrites.get(at).map(|rewrite| rewrite.step));
    for side in 0..2 {
        let Some(subject) = steps[side].map(|step| runs[side].subject(step)) else { continue };
        let [own, others] = [side, 1 - side].map(|side| runs[side].idle_before(at, subject));
        if let Some(&idle) = others.get(own.len()) {
            steps[1 - side] = Some(idle);
            break;
        }
    }
    steps
}

impl PhaseRun {
    fn subject(&self, step: StepId) -> Option<u64> {
        self.subjects[step - self.steps.start]
    }

    /// The steps on this node between a rewrite and the one before it.
    fn idle_before(&self, rewrite: usize, subject: Option<u64>) -> Vec<StepId> {
        let start = self.rewrites[..rewrite].last().map_or(self.steps.start, |earlier| earlier.step + 1);
        let end = self.rewrites.get(rewrite).map_or(self.steps.end, |rewrite| rewrite.step);
        start.until(end).iter().filter(|&step| self.subject(step) == subject).collect()
    }
}
