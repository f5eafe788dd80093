//! A function as nodes, brought up to date with each snapshot.

use std::ops::Range;
use std::sync::Arc;

use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp};
use smol_str::{SmolStr, format_smolstr};

use super::text::{self, Tokens};
use crate::graph::ssa::{self, Role, Ssa};
use crate::graph::{Dag, Node, NodeId};
use crate::trace::Effects;

/// A function at one moment, as LLVM prints it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// The `define` line, with or without its `{`.
    pub header: String,
    /// Every label and instruction, in order.
    pub lines: Vec<SnapshotLine>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SnapshotLine {
    /// Stands for this block or instruction in every snapshot, and never for another.
    pub key: u64,
    /// `loop:`, nothing for an unnamed entry block, or an instruction, which may follow its debug records' lines.
    pub text: String,
}

#[derive(Default)]
pub struct FunctionGraph {
    dag: Dag,
    /// Removed nodes stay, since a step may still speak of them.
    ids: FxHashMap<Key, NodeId>,
    /// The lines of the latest snapshot, and what its names stand for.
    order: Vec<NodeId>,
    locals: FxHashMap<SmolStr, NodeId>,
    next_number: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Header,
    Argument(usize),
    Line(u64),
    /// A debug record, by its place before an instruction.
    Record(u64, usize),
    Constant(SmolStr),
}

struct Entry<'a> {
    id: NodeId,
    role: Role,
    /// In this snapshot.
    name: SmolStr,
    text: &'a str,
}

impl FunctionGraph {
    pub fn id(&self, key: u64) -> Option<NodeId> {
        self.ids.get(&Key::Line(key)).copied()
    }

    pub fn holds(&self, id: NodeId) -> bool {
        self.dag.contains(id)
    }

    pub fn name(&self, key: u64) -> Option<SmolStr> {
        Some(self.part(self.id(key)?)?.name.clone())
    }

    /// Text in the latest snapshot's names, with the numbers that unnamed values keep.
    pub fn with_stable_names(&self, text: &str) -> String {
        text::renamed(text, |name| Some(self.part(*self.locals.get(name)?)?.name.to_string()))
    }

    /// The node for an operand's text. A new constant is added to `effects`, and then stays for good.
    pub fn operand(&mut self, text: &str, effects: &mut Effects) -> NodeId {
        if let Some(&id) = self.locals.get(text) {
            return id;
        }
        let id = self.intern(Key::Constant(text.into()));
        if !self.holds(id) {
            let ssa = Some(Box::new(Ssa { role: Role::Constant, name: text.into(), ..Ssa::default() }));
            let detail = format_smolstr!("<{text}>");
            let node = Arc::new(Node {
                id,
                opcode: "Constant".into(),
                types: "value".into(),
                detail: detail.into(),
                ssa,
                ..Node::default()
            });
            self.dag.insert(node.clone());
            effects.added.push(node);
        }
        id
    }

    /// What changed since the last snapshot.
    pub fn update(&mut self, snapshot: &Snapshot) -> Effects {
        let entries = self.entries(snapshot);
        let named = entries.iter().filter(|entry| !entry.name.is_empty());
        self.locals = named.map(|entry| (entry.name.clone(), entry.id)).collect();
        let order: Vec<NodeId> = entries.iter().map(|entry| entry.id).collect();
        let (mut effects, mut nodes, mut block) = (Effects::default(), Vec::new(), SmolStr::default());
        for (entry, rank) in entries.iter().zip(self.ranks(&order)) {
            let name = self.stable_name(entry);
            if entry.role == Role::Label {
                block = name.clone();
            }
            let ssa = Ssa { role: entry.role, name, block: block.clone(), rank, ..Ssa::default() };
            nodes.push(self.node(entry, ssa, &mut effects));
        }
        mark_back_edges(&mut nodes);

        let present: FxHashSet<NodeId> = order.iter().copied().collect();
        effects.removed = std::mem::replace(&mut self.order, order);
        effects.removed.retain(|id| !present.contains(id) && self.dag.remove(*id).is_some());
        for node in nodes {
            let list = match self.dag.get(node.id) {
                None => &mut effects.added,
                Some(old) if is_same(old, &node) => continue,
                Some(_) => &mut effects.updated,
            };
            let node = Arc::new(node);
            list.push(node.clone());
            self.dag.insert(node);
        }
        effects
    }

    fn intern(&mut self, key: Key) -> NodeId {
        let next = NodeId(self.ids.len() as u32);
        *self.ids.entry(key).or_insert(next)
    }

    fn part(&self, id: NodeId) -> Option<&Ssa> {
        self.dag.get(id)?.ssa.as_deref()
    }

    fn entries<'a>(&mut self, snapshot: &'a Snapshot) -> Vec<Entry<'a>> {
        let header = snapshot.header.trim_end().lines().last().unwrap_or("").trim_end_matches(['{', ' ']);
        let mut entries = Vec::new();
        let mut add =
            |key, role, name: &str, text| entries.push(Entry { id: self.intern(key), role, name: name.into(), text });
        add(Key::Header, Role::Header, "", header);
        let arguments: Vec<&str> = Tokens::of(header).arguments().into_iter().map(|span| &header[span]).collect();
        for (index, name) in arguments.iter().enumerate() {
            add(Key::Argument(index), Role::Argument, name, "");
        }
        let entry_number = arguments.iter().filter(|name| ssa::is_numbered(name)).count().to_string();
        for line in &snapshot.lines {
            if let Some(label) = text::label(&line.text) {
                let label = if label.is_empty() { &entry_number } else { label };
                add(Key::Line(line.key), Role::Label, &format!("%{label}"), "");
                continue;
            }
            let (mut rest, mut records) = (line.text.trim(), 0);
            while let Some((record, after)) = rest.split_once('\n').filter(|_| rest.starts_with("#dbg_")) {
                add(Key::Record(line.key, records), Role::Instruction, "", record);
                (rest, records) = (after.trim_start(), records + 1);
            }
            let (name, text) = text::definition(rest);
            add(Key::Line(line.key), Role::Instruction, name, text);
        }
        entries
    }

    /// An unnamed value keeps its first number, and a new one takes a number that none has had.
    fn stable_name(&mut self, entry: &Entry) -> SmolStr {
        if !ssa::is_numbered(&entry.name) {
            return entry.name.clone();
        }
        if let Some(old) = self.part(entry.id).filter(|old| ssa::is_numbered(&old.name)) {
            return old.name.clone();
        }
        let number = self.next_number.max(entry.name[1..].parse::<u32>().map_or(0, u64::from));
        self.next_number = number + 1;
        format_smolstr!("%{number}")
    }

    /// As many lines as possible keep their ranks.
    fn ranks(&self, order: &[NodeId]) -> Vec<Vec<u32>> {
        let mut ranks = vec![Vec::new(); order.len()];
        for operation in similar::capture_diff_slices(Algorithm::Myers, &self.order, order) {
            if let DiffOp::Equal { new_index, len, .. } = operation {
                for index in new_index..new_index + len {
                    ranks[index] = self.part(order[index]).map(|old| old.rank.clone()).unwrap_or_default();
                }
            }
        }
        let mut next_kept = 0;
        for index in 0..ranks.len() {
            if ranks[index].is_empty() {
                next_kept =
                    (next_kept.max(index)..ranks.len()).find(|&at| !ranks[at].is_empty()).unwrap_or(ranks.len());
                let low = index.checked_sub(1).map_or(&[][..], |before| &ranks[before]);
                ranks[index] = rank_between(low, ranks.get(next_kept).map(Vec::as_slice));
            }
        }
        ranks
    }

    fn node(&mut self, entry: &Entry, mut ssa: Ssa, effects: &mut Effects) -> Node {
        let (tokens, text) = (Tokens::of(entry.text), entry.text);
        let is_known =
            |span: &Range<usize>| !text[span.clone()].starts_with('%') || self.locals.contains_key(&text[span.clone()]);
        let spans =
            if entry.role == Role::Header { tokens.arguments() } else { tokens.operands().filter(is_known).collect() };
        let (opcode, types) = match entry.role {
            Role::Label => ("label", "label"),
            Role::Argument => ("argument", "value"),
            _ => (tokens.opcode(), if entry.name.is_empty() { "" } else { tokens.result_type() }),
        };
        let (flags, detail) =
            (tokens.flags().into(), tokens.predicate().map(|word| format_smolstr!(" {word}")).unwrap_or_default());
        let mut node = Node {
            id: entry.id,
            opcode: opcode.into(),
            types: types.into(),
            flags,
            detail: detail.into(),
            ..Node::default()
        };
        let mut done = 0;
        for span in spans {
            ssa.text.push(text[done..span.start].into());
            done = span.end;
            node.operands.push(self.operand(&text[span], effects).into());
        }
        ssa.text.extend((!text.is_empty()).then(|| text[done..].into()));
        Node { ssa: Some(Box::new(ssa)), ..node }
    }
}

/// No rank ends in 0, so there is always one between two others.
fn rank_between(low: &[u32], mut high: Option<&[u32]>) -> Vec<u32> {
    const STRIDE: u32 = 64;
    let mut rank = Vec::new();
    loop {
        let floor = low.get(rank.len()).copied().unwrap_or(0);
        let room = high.map_or(u32::MAX, |high| high[rank.len()]) - floor;
        rank.push(floor + (room / 2).min(STRIDE));
        match room {
            0 => {}
            1 => high = None,
            _ => return rank,
        }
    }
}

/// LLVM numbers metadata and attribute groups afresh whenever it prints.
fn is_same(old: &Node, new: &Node) -> bool {
    let plain = |node: &Node| {
        let mut node = node.clone();
        let pieces = node.ssa.iter_mut().flat_map(|ssa| &mut ssa.text);
        pieces.for_each(|piece| *piece = ssa::without_module_numbers(piece).into());
        node
    };
    old == new || plain(old) == plain(new)
}

/// A phi's operand comes along a back edge if the phi's block dominates the block that it comes from.
fn mark_back_edges(nodes: &mut [Node]) {
    let labels: FxHashSet<NodeId> =
        nodes.iter().filter(|node| node.role() == Some(Role::Label)).map(|node| node.id).collect();
    let (mut flow, mut phis, mut current) = (DiGraphMap::<NodeId, ()>::new(), Vec::new(), None);
    for node in nodes {
        match current {
            _ if labels.contains(&node.id) => current = Some(flow.add_node(node.id)),
            Some(block) if node.opcode == "phi" => phis.push((block, node)),
            Some(block) => {
                for target in node.operands.iter().filter(|operand| labels.contains(&operand.node)) {
                    flow.add_edge(block, target.node, ());
                }
            }
            None => {}
        }
    }
    let Some(entry) = flow.nodes().next() else { return };
    let tree = dominators::simple_fast(&flow, entry);
    for (block, phi) in phis {
        let is_latch = |from| tree.dominators(from).is_some_and(|mut above| above.any(|other| other == block));
        let pairs = phi.operands.windows(2).enumerate();
        let back = pairs.filter(|(_, pair)| !labels.contains(&pair[0].node) && is_latch(pair[1].node));
        if let Some(ssa) = &mut phi.ssa {
            ssa.back = back.map(|(index, _)| index).collect();
        }
    }
}
