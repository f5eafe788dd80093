//! Which steps can be at fault for a miscompile, the likeliest first.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::run::{Difference, Origin, Path, Symptom};
use super::semantics::{CheckedStep, Verdict, innermost};
use crate::graph::{Dag, EdgeKind, Node, NodeId, Opcode, Value};
use crate::trace::{StepId, StepKind, Trace};

/// In a larger graph, what a step feeds is not looked for.
const MAX_FOLLOWED_NODES: usize = 2000;

#[derive(Clone, Copy)]
pub struct Suspect {
    pub step: StepId,
    pub evidence: Evidence,
}

/// The strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Differs,
    Warning,
    /// Without it the difference goes.
    Needed,
    NotChecked,
    /// The difference stays without it.
    NotNeeded,
    /// Testing found it right, and it is not proved.
    Tested,
}

/// What is known besides the steps' verdicts.
#[derive(Clone, Copy, Default)]
pub struct Clues<'a> {
    /// The functions that ran. All are suspect if there are none.
    pub paths: &'a [Path],
    pub symptom: Option<&'a Symptom>,
    pub needed: &'a [StepId],
    pub not_needed: &'a [StepId],
    pub has_other_selector: bool,
}

impl Evidence {
    /// Whether the check of its meaning found something.
    pub fn is_finding(self) -> bool {
        self <= Evidence::Warning
    }
}

impl Difference {
    pub fn clues(&self) -> Clues<'_> {
        let has_other_selector = matches!(self.origin, Origin::OtherSelector(_));
        Clues {
            paths: &self.paths,
            symptom: Some(&self.symptom),
            needed: &self.needed,
            not_needed: &self.not_needed,
            has_other_selector,
        }
    }
}

impl Clues<'_> {
    /// Whether the block can have run. One that a pass made or left unnamed can.
    pub fn has_run(&self, trace: &Trace, block: usize) -> bool {
        let block = &trace.blocks()[block];
        let is_on = |path: &Path| {
            path.function == trace.functions()[block.function].function.name
                && !path.skipped_blocks.iter().any(|name| *name == block.block.name)
        };
        self.paths.is_empty() || self.paths.iter().any(is_on)
    }
}

/// Without the steps that are proved, and those of blocks that did not run.
pub fn rank(trace: &Trace, checked: &[CheckedStep], clues: Clues) -> Vec<Suspect> {
    let mut ranked = Vec::new();
    for CheckedStep { step, verdict, .. } in innermost(checked).filter(|_| !clues.has_other_selector) {
        let evidence = match verdict {
            _ if !verdict.counts() || verdict.is_proved() || !clues.has_run(trace, trace.place(*step).phase.block) => {
                continue;
            }
            Verdict::Differs(example) => {
                if example.is_warning {
                    Evidence::Warning
                } else {
                    Evidence::Differs
                }
            }
            Verdict::NoDifference { .. } => Evidence::Tested,
            _ if clues.needed.contains(step) => Evidence::Needed,
            _ if clues.not_needed.contains(step) => Evidence::NotNeeded,
            _ => Evidence::NotChecked,
        };
        let doubt = match evidence {
            Evidence::Differs | Evidence::Warning => 0,
            Evidence::Needed => innocence(trace, *step, clues.symptom) - 3,
            Evidence::NotChecked => innocence(trace, *step, clues.symptom),
            // A fold that is skipped often comes again on a later pop.
            Evidence::NotNeeded => innocence(trace, *step, clues.symptom) + 1,
            Evidence::Tested => innocence(trace, *step, clues.symptom) + 6,
        };
        ranked.push(((!evidence.is_finding(), doubt, evidence), Suspect { step: *step, evidence }));
    }
    ranked.sort_by_key(|&(key, _)| key);
    ranked.into_iter().map(|(_, suspect)| suspect).collect()
}

/// The less, the likelier it is at fault. Code written by hand has more faults than a pattern, and what every function
/// goes through has fewer than what few do.
fn innocence(trace: &Trace, step: StepId, symptom: Option<&Symptom>) -> i32 {
    let (record, subject) = (trace.step(step), trace.subject(step));
    let is_selection = matches!(record.kind, StepKind::Select | StepKind::NestedSelect);
    let is_pattern = is_selection && record.effects().rule.as_ref().is_none_or(|rule| rule.contains("SelectCode"));
    let is_routine = subject.map_or(0, |node| routine_rank(node));
    let size = record.effects().written().filter(|node| !node.is_leaf()).count();
    let is_off_the_way = symptom.zip(subject).is_some_and(|(symptom, node)| !feeds(trace, step, node.id, symptom));
    2 * i32::from(is_pattern) + is_routine + 4 * i32::from(is_off_the_way) + i32::from(size < 3)
}

/// Nodes that only carry values in and out rank highest.
fn routine_rank(node: &Node) -> i32 {
    use Opcode::*;
    let has_data = (0..node.value_types().len() as u16).any(|result| node.edge_kind(result) == EdgeKind::Value);
    match node.op() {
        CopyFromReg | CopyToReg | AssertZext | AssertSext | AssertAlign | Undef | Poison => 5,
        _ if !has_data && node.memory().is_none() => 5,
        _ if node.is_leaf() => 3,
        Load | Store | Bitcast => 2,
        _ => 0,
    }
}

/// Whether a node's value reaches the kind of thing that came out wrong: a store, or something else with a chain.
fn feeds(trace: &Trace, step: StepId, node: NodeId, symptom: &Symptom) -> bool {
    let wants_store = match symptom {
        _ if trace.max_nodes(trace.place(step).phase.block) > MAX_FOLLOWED_NODES => return true,
        Symptom::Result { .. } => false,
        Symptom::Memory { .. } => true,
        Symptom::Fault(_) | Symptom::Hang => return true,
    };
    let dag: Dag = trace.state_before(step).dag;
    let has_only_effects =
        |node: &Node| (0..node.value_types().len() as u16).all(|result| node.edge_kind(result) != EdgeKind::Value);
    let stores =
        |node: &Node| node.memory().and_then(|it| it.operand.as_ref()).is_some_and(|it| it.kind.contains("store"));
    // A copy to a virtual register, or a branch, may lead to either in a later block.
    let goes_on = trace.place(step).function.blocks.len() > 1;
    let is_sink = |node: &&Arc<Node>| {
        if stores(node) { wants_store } else { has_only_effects(node) && (goes_on || !wants_store) }
    };
    let mut pending: Vec<NodeId> = dag.nodes().filter(is_sink).map(|sink| sink.id).collect();
    let mut reached: FxHashSet<NodeId> = pending.iter().copied().collect();
    while let Some(user) = pending.pop().and_then(|id| dag.get(id)) {
        let is_data =
            |value: &&Value| dag.get(value.node).is_some_and(|it| it.edge_kind(value.result) != EdgeKind::Chain);
        pending.extend(user.operands.iter().filter(is_data).map(|value| value.node).filter(|&id| reached.insert(id)));
    }
    // The type legalizer's new nodes have no users yet.
    reached.contains(&node)
        || step.inner().is_some()
            && !dag.nodes().any(|user| user.operands.iter().any(|it| it.node == node))
            && !dag.get(node).is_some_and(|it| stores(it))
}
