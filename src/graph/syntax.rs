//! LLVM's dump syntax: `t8: i32 = or disjoint t6, Constant:i32<1384>`. Nodes of IR print as IR.

use std::fmt::Write;

use dashu_int::{IBig, UBig};

use super::{Dag, Node, NodeId, Opcode, Value, listing, source_place};

/// A mask or a list of operands that is longer than this is shortened, to so many entries.
const LONG_LIST: usize = 16;
const SHOWN_ENTRIES: usize = 4;

/// The nodes that get a line of their own, operands first. A leaf gets one only when no user shows it.
pub fn listed_nodes(dag: &Dag) -> Vec<&Node> {
    if dag.is_ir() {
        return listing::listed_nodes(dag);
    }
    let used: rustc_hash::FxHashSet<NodeId> =
        dag.nodes().flat_map(|node| &node.operands).map(|operand| operand.node).collect();
    let order = dag.operands_first().into_iter().map(|node| &**node);
    order.filter(|node| !node.is_leaf() || !used.contains(&node.id)).collect()
}

/// One node, with its leaf operands looked up in `dag`.
pub fn line(dag: &Dag, node: &Node) -> String {
    if node.ssa.is_some() {
        return listing::line(dag, node);
    }
    let mut text = head(node);
    for (index, &value) in node.operands.iter().enumerate() {
        text.push_str(if index == 0 { " " } else { ", " });
        text.push_str(&operand(dag, value));
    }
    if !node.location.is_empty() {
        let _ = write!(text, ", {}", node.location);
    }
    text
}

/// The line of a node with a long mask or very many operands, with only the first of them.
pub fn short_line(dag: &Dag, node: &Node) -> Option<String> {
    if let Some(lanes) = node.mask().filter(|lanes| lanes.len() > LONG_LIST) {
        let detail = mask(&lanes[..SHOWN_ENTRIES]).replace('>', &format!(",… {} lanes>", lanes.len()));
        return Some(line(dag, &Node { detail: detail.as_str().into(), location: "".into(), ..node.clone() }));
    }
    let first = node.operands.first().filter(|_| node.operands.len() > LONG_LIST && node.ssa.is_none())?;
    Some(format!("{} {}, … {} operands", head(node), operand(dag, *first), node.operands.len()))
}

/// A line for a narrow list: short, and with its source files named without their folders.
pub fn brief_line(dag: &Dag, node: &Node) -> String {
    let node = Node { location: source_place::without_folders(&node.location).into(), ..node.clone() };
    short_line(dag, &node).unwrap_or_else(|| line(dag, &node))
}

/// What the dump leaves its reader to work out: a mask in hexadecimal, or the names of sub-register indices.
pub fn remark<'a>(node: &Node, lookup: impl Fn(NodeId) -> Option<&'a Node>) -> Option<String> {
    if !matches!(node.op(), Opcode::And | Opcode::Or | Opcode::Xor) {
        return node.subregisters.as_deref().map(str::to_owned);
    }
    let mut constants =
        node.operands.iter().filter_map(|value| lookup(value.node)).filter(|it| it.op() == Opcode::Constant);
    constants.next().and_then(hexadecimal).map(|mask| format!("mask {mask}"))
}

/// The bits of an integer constant, unless it reads the same in decimal or is all ones.
pub fn hexadecimal(constant: &Node) -> Option<String> {
    let number = constant.integer().filter(|&number| !(IBig::NEG_ONE..IBig::from(10)).contains(number))?;
    let width: u8 = constant.type_name(0)?.strip_prefix('i')?.parse().ok()?;
    Some(format!("{:#x}", number & IBig::from((UBig::ONE << usize::from(width)) - UBig::ONE)))
}

/// A node's line around its operands: one piece more than it has operands, without the location.
pub fn pieces(node: &Node) -> Vec<String> {
    if node.ssa.is_some() {
        return listing::pieces(node);
    }
    let mut pieces = vec![", ".to_owned(); node.operands.len()];
    pieces.push(String::new());
    pieces[0] = head(node) + if node.operands.is_empty() { "" } else { " " };
    pieces
}

/// A node's line up to its operands.
pub fn head(node: &Node) -> String {
    let divergence = if node.divergent { " # D:1" } else { "" };
    format!("{}: {} = {}{}{divergence}", node.id, node.types, node.opcode, details(node))
}

/// `t6`, `t2:1`, or a leaf in full.
pub fn operand(dag: &Dag, value: Value) -> String {
    match dag.get(value.node) {
        Some(node) if node.is_leaf() || node.ssa.is_some() => leaf(node),
        _ => value.to_string(),
    }
}

/// A leaf as its users show it: `Constant:i32<173>`.
pub fn leaf(node: &Node) -> String {
    match node.ssa {
        Some(_) => node.name().into(),
        None => format!("{}:{}{}", node.opcode, node.types, details(node)),
    }
}

/// The flags and the detail, as they follow the opcode.
pub fn details(node: &Node) -> String {
    let gap = if node.flags.is_empty() { "" } else { " " };
    format!("{gap}{}{}", node.flags, node.detail)
}

/// The reverse of [`details`]: the flags are the lower-case words at the start.
pub fn split_details(text: &str) -> (&str, &str) {
    let mut rest = text;
    while let Some(word) = rest.strip_prefix(' ').filter(|word| word.starts_with(|c: char| c.is_ascii_lowercase())) {
        rest = word.trim_start_matches(|c: char| c.is_ascii_lowercase());
    }
    (text[..text.len() - rest.len()].trim_start(), rest)
}

/// A shuffle's mask: `<2,u,0,1>`.
pub fn mask(lanes: &[Option<usize>]) -> String {
    let lanes: Vec<String> = lanes.iter().map(|lane| lane.map_or("u".into(), |lane| lane.to_string())).collect();
    format!("<{}>", lanes.join(","))
}
