//! The lines of one block that matter, and an index that finds the later lines about each node.

use rustc_hash::FxHashMap;

use crate::graph::Node;
use crate::graph::line::{DumpLine, Name};
use crate::graph::parse::{LeafKey, leaf_key};
use crate::trace::{LegalizeAction, Phase, StepKind};

pub enum Entry {
    Node(NodeRole, Box<DumpLine>),
    /// The nodes that follow as [`NodeRole::Listed`] are the graph after this phase.
    Dump {
        phase: Option<Phase>,
        size: Option<usize>,
    },
    /// Those that follow are a node that could not be selected, and its operands.
    SelectionFailure,
    /// The legalizer takes a node between two pops of the last combine phase.
    Legalizing,
    /// What the vector or the operation legalizer tries on its node. It may go on to try another.
    Action(LegalizeAction),
    /// Lines are missing here.
    Gap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeRole {
    Listed,
    Visit(StepKind),
    Made,
    /// What replaces the popped node.
    Into,
    /// A node that the next entry replaces.
    Old(Replaced),
    With,
    /// What the node being selected has become.
    Morphed,
    /// A legalizer looks at it.
    Legalize(Phase),
    /// The type legalizer looks at it as an operand.
    Analyzed,
    /// The type legalizer hands it to the function for an illegal type.
    Handled(Handler),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handler {
    /// A `LegalizeTypeAction`.
    pub action: &'static str,
    pub is_operand: bool,
    /// Of the result or operand, if the line gives it.
    pub number: Option<u16>,
}

/// Which results of a node a replacement covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Replaced {
    /// Every result, by those of one node.
    Node,
    /// Every result, of which the log shows the first.
    Values,
    Value,
    Chain,
    /// As `Node`, by the legalizer.
    Legalized,
}

impl Entry {
    pub fn line(&self) -> Option<&DumpLine> {
        match self {
            Entry::Node(_, line) => Some(line),
            _ => None,
        }
    }

    pub fn role(&self) -> Option<NodeRole> {
        match self {
            Entry::Node(role, _) => Some(*role),
            _ => None,
        }
    }
}

impl NodeRole {
    /// Old versions announce no pop, so a replacement is the only sign of one.
    pub fn shows_a_step(self) -> bool {
        matches!(self, NodeRole::Visit(_) | NodeRole::Old(_)) && self != NodeRole::Old(Replaced::Legalized)
    }
}

/// Positions are indices into the entries.
#[derive(Default)]
pub struct LineIndex<'a> {
    lines: FxHashMap<Name, Vec<(usize, &'a DumpLine)>>,
    leaves: FxHashMap<LeafKey, Vec<(usize, &'a DumpLine)>>,
    last_mentions: FxHashMap<Name, usize>,
}

impl<'a> LineIndex<'a> {
    pub fn of(entries: &'a [Entry]) -> LineIndex<'a> {
        let mut index = LineIndex::default();
        for (at, line) in entries.iter().enumerate().filter_map(|(at, entry)| Some((at, entry.line()?))) {
            index.lines.entry(line.name).or_default().push((at, line));
            if line.operands.is_empty() {
                index.leaves.entry(leaf_key(&line.node)).or_default().push((at, line));
            }
            index.last_mentions.extend(line.references().chain([line.name]).map(|name| (name, at)));
        }
        index
    }

    pub fn largest_number(&self) -> Option<u32> {
        self.last_mentions.keys().filter_map(|name| name.number()).max()
    }

    pub fn next_line(&self, name: Name, from: usize) -> Option<&'a DumpLine> {
        first_from(self.lines.get(&name)?, from)
    }

    /// The next line that such a leaf has to itself, which gives its name.
    pub fn next_leaf(&self, leaf: &Node, from: usize) -> Option<&'a DumpLine> {
        first_from(self.leaves.get(&leaf_key(leaf))?, from)
    }

    /// A number is never reused, so a later mention proves that the node lives on. An address proves nothing.
    pub fn proves_alive(&self, name: Name, from: usize) -> bool {
        name.number().is_some() && self.last_mentions.get(&name).is_some_and(|&at| at >= from)
    }
}

fn first_from<'a>(lines: &[(usize, &'a DumpLine)], from: usize) -> Option<&'a DumpLine> {
    lines.get(lines.partition_point(|&(at, _)| at < from)).map(|&(_, line)| line)
}
