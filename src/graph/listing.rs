//! A graph of IR as LLVM's text.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::ssa::{self, Role};
use super::{Dag, Node, NodeId};

/// The `define` line, the labels and the instructions, in order.
pub fn listed_nodes(dag: &Dag) -> Vec<&Node> {
    let mut nodes = in_order(dag);
    nodes.retain(|node| node.role() != Some(Role::Argument));
    nodes
}

/// A node's text around its operands: one piece more than it has operands, each on one line.
pub fn pieces(node: &Node) -> Vec<String> {
    let flat = |piece: &str| {
        piece.split('\n').enumerate().fold(String::new(), |text, (index, part)| match index {
            0 => part.to_owned(),
            _ => format!("{text} {}", part.trim_start()),
        })
    };
    pieces_as(node, &node.name()).iter().map(|piece| flat(piece)).collect()
}

/// What stands before a node's line in its function.
pub fn indent(node: &Node) -> &'static str {
    match node.role() {
        Some(Role::Instruction) if node.opcode.starts_with('#') => "    ",
        Some(Role::Instruction) => "  ",
        _ => "",
    }
}

pub fn line(dag: &Dag, node: &Node) -> String {
    joined(pieces(node), node, |id| dag.get(id).map_or_else(|| id.to_string(), |operand| operand.name().into()))
}

/// The lines of the function as LLVM prints it, which numbers unnamed values from 0.
pub fn function(dag: &Dag) -> Vec<String> {
    print(dag, ssa::is_numbered)
}

/// The same for any two functions that differ only in names, in the numbers that belong to the module, and in
/// alignments, which LLVM fills in where the input has none.
pub fn canonical(dag: &Dag) -> String {
    static ALIGNMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(", align [0-9]+").expect("it is valid"));
    ssa::without_module_numbers(&ALIGNMENT.replace_all(&print(dag, |name| name.starts_with('%')).join("\n"), ""))
}

fn print(dag: &Dag, takes_a_number: impl Fn(&str) -> bool) -> Vec<String> {
    let nodes = in_order(dag);
    let numbered = nodes.iter().filter(|node| takes_a_number(&node.name()));
    let numbers: FxHashMap<NodeId, usize> = numbered.zip(0..).map(|(node, number)| (node.id, number)).collect();
    let name = |id| match numbers.get(&id) {
        Some(number) => format!("%{number}"),
        None => dag.get(id).map_or_else(|| id.to_string(), |node| node.name().into()),
    };
    let mut lines = Vec::new();
    for node in nodes {
        match node.role() {
            Some(Role::Argument) => continue,
            // An unnamed entry block has no label.
            Some(Role::Label) if lines.len() == 1 && numbers.contains_key(&node.id) => continue,
            Some(Role::Label) if lines.len() > 1 => lines.push(String::new()),
            _ => {}
        }
        let text = format!("{}{}", indent(node), joined(pieces_as(node, &name(node.id)), node, name));
        lines.extend(text.lines().map(str::to_owned));
    }
    lines.push("}".to_owned());
    lines
}

fn in_order(dag: &Dag) -> Vec<&Node> {
    let placed = dag.nodes().filter(|node| node.role().is_some_and(|role| role != Role::Constant));
    let mut nodes: Vec<&Node> = placed.map(|node| &**node).collect();
    nodes.sort_by(|left, right| left.rank().cmp(right.rank()));
    nodes
}

fn pieces_as(node: &Node, name: &str) -> Vec<String> {
    let Some(ssa) = &node.ssa else { return vec![name.to_owned()] };
    let mut pieces: Vec<String> = ssa.text.iter().map(ToString::to_string).collect();
    // A trace may hold anything.
    pieces.resize(node.operands.len() + 1, String::new());
    match ssa.role {
        Role::Header => pieces[node.operands.len()].push_str(" {"),
        Role::Label => pieces[0] = format!("{}:", name.trim_start_matches('%')),
        Role::Argument | Role::Constant => pieces[0] = name.to_owned(),
        Role::Instruction if ssa.name.is_empty() => {}
        Role::Instruction => pieces[0].insert_str(0, &format!("{name} = ")),
    }
    pieces
}

fn joined(pieces: Vec<String>, node: &Node, name: impl Fn(NodeId) -> String) -> String {
    let operands = node.operands.iter().map(|operand| name(operand.node)).chain([String::new()]);
    pieces.into_iter().zip(operands).flat_map(<[String; 2]>::from).collect()
}
