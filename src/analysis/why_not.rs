//! What LLVM said when it was asked why a pattern did not match, or why a fold did not fire.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::fold_path::{CallTree, Parting};
use crate::graph::{Dag, Node, NodeId, syntax};
use crate::trace::{Candidate, KnownBits, StepId};

const MAX_COMPARED_NODES: usize = 40;

#[derive(Default)]
pub struct Answer {
    /// The step that was asked about, or that of the nearest miss.
    pub step: Option<StepId>,
    pub want: Option<String>,
    /// The nearest miss first.
    pub patterns: Vec<TriedPattern>,
    /// Of a selection.
    pub selector: Option<Selector>,
    /// What the wanted patterns start with, if no node ever had such an opcode.
    pub absent_opcodes: Vec<String>,
    pub folds: Option<Folds>,
    /// For the step's node and the values near it.
    pub known: Vec<KnownBits>,
}

/// Who decided what a node becomes.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Selector {
    Matcher,
    /// The target's `Select` never gave it to the matcher.
    Target,
    /// `SelectCodeCommon` has code for its opcode, and needs no table.
    Generic,
}

pub struct TriedPattern {
    pub candidate: Candidate,
    /// It was held against the graph before this step.
    pub step: StepId,
    /// `None` if the step is no selection of its root, but ends its shape.
    pub selector: Option<Selector>,
    /// The pattern that the matcher chose there.
    pub chosen: Option<SmolStr>,
    /// The earlier step until which it fitted the nodes.
    pub fitted_until: Option<StepId>,
}

pub struct Folds {
    pub tree: CallTree,
    pub other: Option<OtherPop>,
    /// The lines of LLVM's source that are on this machine, by file and line.
    pub source: BTreeMap<(SmolStr, u32), String>,
}

/// A pop at which a fold fires.
pub struct OtherPop {
    pub step: StepId,
    pub function: String,
    pub parting: Option<Parting>,
    pub differences: Vec<Difference>,
}

/// A node here, and what the other pop has in its place.
pub struct Difference {
    pub node: NodeId,
    pub here: String,
    pub there: String,
}

/// Between two nodes and their operands, the nearest first, and how many nodes are alike. Chains are not followed.
pub fn differences(dags: [&Dag; 2], roots: [NodeId; 2]) -> (Vec<Difference>, usize) {
    let (mut pending, mut seen, mut found) = (VecDeque::from([roots]), FxHashSet::default(), Vec::new());
    while let Some(pair) = pending.pop_front().filter(|_| seen.len() < MAX_COMPARED_NODES) {
        let [Some(here), Some(there)] = [0, 1].map(|side| dags[side].get(pair[side])) else { continue };
        let text = |node: &Node| match node.integer() {
            Some(_) => syntax::leaf(node),
            None => format!("{}:{} {}", node.opcode, node.types, node.flags).trim_end().to_owned(),
        };
        if !seen.insert(here.id) {
            continue;
        }
        if text(here) != text(there) {
            found.push(Difference { node: here.id, here: text(here), there: text(there) });
        }
        let operands = here.operands.iter().zip(&there.operands).filter(|_| here.opcode == there.opcode);
        let values =
            operands.filter(|(it, _)| dags[0].get(it.node).is_some_and(|node| node.type_name(it.result) != Some("ch")));
        pending.extend(values.map(|(here, there)| [here.node, there.node]));
    }
    let alike = seen.len() - found.len();
    (found, alike)
}
