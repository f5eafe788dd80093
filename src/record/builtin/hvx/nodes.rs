//! Makes Hexagon's nodes, spelled as in LLVM's dump.

use super::Graph;
use crate::graph::{Node, NodeClass, NodeId, Value};

pub const WORD: &str = "i32";

pub fn spell(class: NodeClass, opcode: &str, types: &str, operands: &[Value]) -> Node {
    Node { opcode: opcode.into(), types: types.into(), operands: operands.into(), class, ..Node::default() }
}

/// The node of the graph that is like `node`, which has operands.
pub fn existing(graph: &Graph, node: &Node) -> Option<NodeId> {
    let mut fewest_users = node.operands.iter().map(|operand| graph.users(operand.node)).min_by_key(|all| all.len())?;
    fewest_users.find(|&user| {
        let user = graph.node(user);
        (&user.opcode, &user.types, &user.operands, &user.detail)
            == (&node.opcode, &node.types, &node.operands, &node.detail)
    })
}

pub fn generic(graph: &mut Graph, opcode: &str, types: &str, operands: &[Value]) -> Value {
    graph.intern(spell(NodeClass::Generic, opcode, types, operands)).into()
}

pub fn target(graph: &mut Graph, opcode: &str, types: &str, operands: &[Value]) -> Value {
    graph.intern(spell(NodeClass::Target, opcode, types, operands)).into()
}

pub fn machine(graph: &mut Graph, opcode: &str, types: &str, operands: &[Value]) -> Value {
    graph.intern(spell(NodeClass::Machine, opcode, types, operands)).into()
}

pub fn constant(graph: &mut Graph, value: usize) -> Value {
    word_leaf(graph, "Constant", format!("<{value}>"))
}

pub fn immediate(graph: &mut Graph, value: i32) -> Value {
    word_leaf(graph, "TargetConstant", format!("<{value}>"))
}

/// A number in a scalar register.
pub fn register(graph: &mut Graph, value: usize) -> Value {
    let value = immediate(graph, value as i32);
    machine(graph, "A2_tfrsi", WORD, &[value])
}

/// An unselected load of `bytes` from the constant pool.
pub fn pool_load(graph: &mut Graph, chain: Value, bytes: &[u8]) -> Value {
    let length = bytes.len();
    let elements: Vec<String> = bytes.iter().map(|byte| format!("i8 {}", byte.cast_signed())).collect();
    let entry = word_leaf(graph, "TargetConstantPool", format!("<<{length} x i8> <{}>> 0", elements.join(", ")));
    let address = target(graph, "HexagonISD::CP", WORD, &[entry]);
    let operands = [chain, address, generic(graph, "undef", WORD, &[])];
    let load = spell(NodeClass::Generic, "load", &format!("v{length}i8,ch"), &operands);
    graph.intern(Node { detail: format!("<(load (s{}) from constant-pool)>", 8 * length).into(), ..load }).into()
}

fn word_leaf(graph: &mut Graph, opcode: &str, detail: String) -> Value {
    graph.intern(Node { detail: detail.into(), ..spell(NodeClass::Generic, opcode, WORD, &[]) }).into()
}
