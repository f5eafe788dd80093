//! Makes Hexagon's nodes as LLVM's dump shows them.

use super::Graph;
use crate::graph::{Node, NodeClass, NodeId, Opcode, Type, Value};
use crate::record::tracked_graph::cse_key;

pub const WORD: Type = Type::int(32);

/// A user of `node`'s operands that equals it. Unlike the CSE map, this also finds duplicates that a dump brought.
pub fn existing(graph: &Graph, node: &Node) -> Option<NodeId> {
    let mut fewest_users = node.operands.iter().map(|operand| graph.users(operand.node)).min_by_key(|all| all.len())?;
    fewest_users.find(|&user| cse_key(graph.node(user)) == cse_key(node))
}

pub fn target(graph: &mut Graph, opcode: &str, ty: Type, operands: &[Value]) -> Value {
    graph.make_named(NodeClass::Target, opcode, &[ty], operands)
}

pub fn machine(graph: &mut Graph, opcode: &str, ty: Type, operands: &[Value]) -> Value {
    graph.make_named(NodeClass::Machine, opcode, &[ty], operands)
}

pub fn constant(graph: &mut Graph, value: usize) -> Value {
    graph.constant(WORD, value as u128)
}

pub fn immediate(graph: &mut Graph, value: i32) -> Value {
    graph.leaf(Opcode::TargetConstant, WORD, &format!("<{value}>"))
}

/// An unselected load of `bytes` from the constant pool.
pub fn pool_load(graph: &mut Graph, chain: Value, bytes: &[u8]) -> Value {
    let length = bytes.len();
    let elements: Vec<String> = bytes.iter().map(|byte| format!("i8 {}", byte.cast_signed())).collect();
    let entry = graph.leaf(Opcode::TargetConstantPool, WORD, &format!("<<{length} x i8> <{}>> 0", elements.join(", ")));
    let operands = [chain, target(graph, "HexagonISD::CP", WORD, &[entry]), graph.undef(WORD)];
    let types = [Type::vector(length as u32, Type::int(8)), Type::CHAIN];
    graph.make_with_detail(Opcode::Load, &types, &operands, &format!("<(load (s{}) from constant-pool)>", 8 * length))
}
