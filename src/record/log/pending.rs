//! A block whose lines are being gathered.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::entries::{Entry, NodeRole, Replaced};
use crate::graph::Opcode;
use crate::graph::line::{DumpLine, Name};
use crate::limits;
use crate::trace::{Block, Phase, StepKind};

#[derive(Default)]
pub struct Pending {
    pub place: Option<Block>,
    pub is_unwanted: bool,
    pub entries: Vec<Entry>,
    pub last_dump: Option<Phase>,
    /// While a dump goes on, the nodes that it has listed.
    pub listed: Option<FxHashSet<Name>>,
    /// Whether a step has begun since the last dump.
    pub is_stepping: bool,
    /// Whether a legalizer has begun since the last dump or step.
    pub is_legalizing: bool,
    /// Of the type legalizer's node: how many results it has looked at, and the latest operand's line.
    pub analyzed: (u16, String),
    pub steps: usize,
    pub max_nodes: usize,
    pub selecting: Option<Name>,
    /// Of the popped nodes, while there is no dump. Empty for one that has been replaced.
    opcodes: FxHashMap<Name, SmolStr>,
    popped: Option<Name>,
    /// Just past the latest pop of the entry token, with which phases mostly end.
    phase_end: Option<usize>,
}

impl Pending {
    pub fn has_ended(&self) -> bool {
        self.last_dump == Some(Phase::Postprocess)
    }

    /// Gives the size to a dump that has only just begun. Returns false if there is none.
    pub fn take_size(&mut self, count: usize) -> bool {
        let Some(Entry::Dump { size: size @ None, .. }) = self.entries.last_mut() else { return false };
        *size = Some(count);
        self.max_nodes = self.max_nodes.max(count);
        true
    }

    pub fn list(&mut self, line: DumpLine) {
        if self.listed.as_mut().is_some_and(|listed| listed.insert(line.name)) {
            self.entries.push(Entry::Node(NodeRole::Listed, Box::new(line)));
        }
    }

    pub fn add(&mut self, entry: Entry) {
        self.listed = None;
        let is_repeat = matches!(
            (self.entries.last(), &entry),
            (Some(Entry::Gap), Entry::Gap) | (Some(Entry::Legalizing), Entry::Legalizing)
        );
        if !is_repeat && !self.is_unwanted && self.entries.len() < limits::LOG_BLOCK_LINES {
            self.entries.push(entry);
        }
    }

    /// In a log without dumps, only the pop of a number that is dead or means another node shows a new block.
    /// Returns that block's start.
    pub fn split_before(&mut self, role: NodeRole, line: &DumpLine) -> Option<Pending> {
        let number = line.name.number().filter(|_| self.last_dump.is_none())?;
        let replaced = match role {
            NodeRole::Into => self.popped,
            NodeRole::Old(Replaced::Value) if line.node.value_types().len() == 1 => Some(line.name),
            _ => None,
        };
        self.opcodes.extend(replaced.map(|name| (name, SmolStr::default())));
        if role != NodeRole::Visit(StepKind::Combine) {
            return None;
        }
        if self.popped.replace(line.name).is_none() {
            // The root is popped first, and was made last.
            self.max_nodes = self.max_nodes.max(number as usize);
        }
        if self.opcodes.insert(line.name, line.node.opcode.text()).is_some_and(|old| old != *line.node.opcode) {
            let entries = self.entries.split_off(self.phase_end.unwrap_or(usize::MAX).min(self.entries.len()));
            return Some(Pending { entries, is_stepping: true, ..Pending::default() });
        }
        if line.node.op() == Opcode::EntryToken {
            self.phase_end = Some(self.entries.len() + 1);
        }
        None
    }
}
