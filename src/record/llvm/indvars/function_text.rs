//! The function as the plugin last saw it, and what of that no step shows yet.

use rustc_hash::{FxHashMap, FxHashSet};

use super::wire::{PrintedLine, TextUpdate};
use crate::record::indvars::{self, Snapshot};

#[derive(Default)]
pub struct FunctionText {
    header: String,
    order: Vec<u64>,
    /// Deleted ones stay.
    lines: FxHashMap<u64, PrintedLine>,
    /// The order at the last step. The fields below are about what has happened since.
    shown: Vec<u64>,
    edited: FxHashSet<u64>,
    has_new_text: bool,
}

impl FunctionText {
    pub fn update(&mut self, update: TextUpdate) {
        self.header = update.header;
        if !update.order.is_empty() {
            self.order = update.order;
        }
        for line in update.lines {
            self.has_new_text = true;
            self.edited.extend(line.is_edited.then_some(line.key));
            self.lines.insert(line.key, line);
        }
    }

    pub fn mark_shown(&mut self) {
        self.shown.clone_from(&self.order);
        self.edited.clear();
        self.has_new_text = false;
    }

    pub fn is_shown(&self) -> bool {
        !self.has_new_text && self.order == self.shown
    }

    /// Whether an instruction was made, edited, moved or removed, apart from these.
    pub fn has_changed_besides(&self, known: &[u64]) -> bool {
        let is_other = |key: &&u64| !known.contains(key);
        self.edited.iter().any(|key| is_other(&key))
            || !self.order.iter().filter(is_other).eq(self.shown.iter().filter(is_other))
    }

    pub fn line(&self, key: u64) -> Option<&PrintedLine> {
        self.lines.get(&key)
    }

    /// The lines that no step shows yet, in order.
    pub fn new_lines(&self) -> impl Iterator<Item = &PrintedLine> {
        let shown: FxHashSet<u64> = self.shown.iter().copied().collect();
        self.in_order().filter(move |line| !shown.contains(&line.key))
    }

    /// The new instructions that `replacement` is computed from, itself included, and that serve nothing else.
    /// A new phi is never among them: it is a variable of its own, made before any of its users is looked at.
    pub fn made_for(&self, replacement: u64) -> Vec<u64> {
        let new: FxHashSet<u64> = self.new_lines().filter(|line| line.opcode != "phi").map(|line| line.key).collect();
        let reach = |mut pending: Vec<u64>| {
            let mut found = Vec::new();
            while let Some(key) = pending.pop() {
                if new.contains(&key) && !found.contains(&key) {
                    found.push(key);
                    pending.extend(&self.lines[&key].operands);
                }
            }
            found
        };
        let mut made = reach(vec![replacement]);
        let others = self.edited.iter().filter(|key| !made.contains(key));
        let shared = reach(others.flat_map(|key| self.lines[key].operands.clone()).collect());
        made.retain(|key| !shared.contains(key));
        made
    }

    pub fn snapshot(&self, without: &[u64]) -> Snapshot {
        let kept = self.in_order().filter(|line| !without.contains(&line.key));
        let lines = kept.map(|line| indvars::SnapshotLine { key: line.key, text: line.text.clone() }).collect();
        Snapshot { header: self.header.clone(), lines }
    }

    pub fn print(&self) -> String {
        let lines = self.in_order().map(|line| line.text.as_str()).filter(|text| !text.is_empty());
        format!("{}\n{}\n}}\n", self.header, lines.collect::<Vec<_>>().join("\n"))
    }

    fn in_order(&self) -> impl Iterator<Item = &PrintedLine> {
        self.order.iter().filter_map(|key| self.lines.get(key))
    }
}
