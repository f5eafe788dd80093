//! Dominators, natural loops, and the blocks that give each loop one way in and one way back.

use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashSet;

use super::function::{Function, Id, Value};
use crate::ir::Type;

pub struct Loop {
    pub header: Id,
    /// These two mean what they say once [`simplify`] has nothing left to do.
    pub preheader: Id,
    pub latch: Id,
    /// With those of the loops inside it.
    pub blocks: FxHashSet<Id>,
}

pub struct Loops {
    /// A loop comes before those around it.
    pub all: Vec<Loop>,
    dominators: Dominators<Id>,
}

impl Loops {
    pub fn of(function: &Function) -> Loops {
        let (entry, mut graph) = (function.blocks[0], DiGraphMap::<Id, ()>::new());
        graph.add_node(entry);
        for &block in &function.blocks {
            graph.extend(function.successors(block).map(|successor| (block, successor)));
        }
        let mut loops = Loops { all: Vec::new(), dominators: simple_fast(&graph, entry) };
        let mut order = DfsPostOrder::new(&graph, entry);
        while let Some(header) = order.next(&graph) {
            let (mut pending, entering): (Vec<Id>, Vec<Id>) =
                function.predecessors(header).into_iter().partition(|&block| loops.dominates(header, block));
            let (Some(&latch), Some(&preheader)) = (pending.first(), entering.first()) else { continue };
            let mut blocks = FxHashSet::from_iter([header]);
            while let Some(block) = pending.pop() {
                if loops.is_reachable(block) && blocks.insert(block) {
                    pending.extend(function.predecessors(block));
                }
            }
            loops.all.push(Loop { header, preheader, latch, blocks });
        }
        loops
    }

    pub fn is_reachable(&self, block: Id) -> bool {
        self.dominators.dominators(block).is_some()
    }

    pub fn dominates(&self, above: Id, below: Id) -> bool {
        self.dominators.dominators(below).is_some_and(|mut all| all.any(|block| block == above))
    }

    pub fn immediate_dominator(&self, block: Id) -> Option<Id> {
        self.dominators.immediate_dominator(block)
    }

    pub fn with_header(&self, block: Id) -> Option<usize> {
        self.all.iter().position(|it| it.header == block)
    }

    /// Whether the value is there before the loop starts.
    pub fn precedes(&self, value: &Value, index: usize) -> bool {
        value.block.is_none_or(|block| self.dominates(block, self.all[index].preheader))
    }
}

impl Loop {
    pub fn holds(&self, value: &Value) -> bool {
        value.block.is_some_and(|block| self.blocks.contains(&block))
    }
}

/// The construct that keeps a loop from getting a preheader and one latch.
pub fn obstacle(function: &Function, it: &Loop) -> Option<String> {
    let opcode = |id: Id| function[id].opcode.as_str();
    let edges = function.predecessors(it.header);
    let jumps = edges.iter().map(|&block| opcode(function.terminator(block)));
    let own = function[it.header].instructions.iter().map(|&id| opcode(id));
    let fixed = jumps.filter(|it| matches!(*it, "indirectbr" | "callbr"));
    let pads = own.filter(|it| matches!(*it, "landingpad" | "catchpad" | "cleanuppad" | "catchswitch"));
    let header = &function[it.header].name;
    if let Some(opcode) = fixed.chain(pads).next() {
        return Some(format!("`{opcode}` at the loop header {header}"));
    }
    let is_complete = |&phi: &Id| edges.iter().all(|&block| function[phi].incoming_from(block).is_some());
    let broken = function.phis(it.header).into_iter().find(|phi| !is_complete(phi))?;
    Some(format!("a phi, {}, that lacks a value for a predecessor of {header}", function[broken].name))
}

/// Gives the loop a preheader and a single latch, and returns the blocks that this took.
pub fn simplify(function: &mut Function, loops: &Loops, it: &Loop) -> Vec<Id> {
    // A block made for another loop is in no set yet, but leads only to that loop's header.
    let (back, entering): (Vec<Id>, Vec<Id>) =
        function.predecessors(it.header).into_iter().partition(|&block| loops.dominates(it.header, block));
    let mut made = Vec::new();
    if entering.len() > 1 || function[function.terminator(entering[0])].operands.len() > 1 {
        made.push(split_predecessors(function, it.header, &entering, ".preheader"));
    }
    if back.len() > 1 {
        made.push(split_predecessors(function, it.header, &back, ".backedge"));
    }
    made
}

/// Leads the edges from `sources` to `header` through a new block.
fn split_predecessors(function: &mut Function, header: Id, sources: &[Id], suffix: &str) -> Id {
    let name = function.fresh_name(&function[header].name, suffix);
    let block = function.add(Value { name, ty: Type::Label, ..Value::default() });
    let at = function.blocks.iter().position(|&other| other == header).unwrap_or(function.blocks.len());
    function.blocks.insert(at, block);
    for &source in sources {
        function.replace_operand(function.terminator(source), header, block);
    }
    let text = vec!["br label ".into(), String::new()];
    let jump = function.add(Value { opcode: "br".into(), text, block: Some(block), ..Value::default() });
    function.edit(block).instructions.push(jump);
    function.set_operands(jump, vec![header]);
    for phi in function.phis(header) {
        let (moved, kept): (Vec<_>, Vec<_>) = function[phi].incoming().partition(|(_, from)| sources.contains(from));
        let flat = |pairs: &[(Id, Id)]| pairs.iter().flat_map(|&(value, from)| [value, from]).collect::<Vec<_>>();
        let mut merged = moved[0].0;
        if moved.iter().any(|&(value, _)| function[value].name != function[merged].name) {
            let name = function.fresh_name(&function[phi].name, suffix);
            merged = function.insert(jump, name, function[phi].ty.clone(), "phi", &flat(&moved));
            let text = function[phi].text.clone();
            function.edit(merged).text = text;
        }
        function.set_operands(phi, [vec![merged, block], flat(&kept)].concat());
    }
    block
}
