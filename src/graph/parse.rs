//! Reads one whole graph, as `dagscope show` and LLVM's own dumps print it.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::line::{self, DumpLine, Name, Operand};
use super::{Node, NodeId, Type, Value};

#[derive(Debug)]
pub struct Dump {
    /// In line order, each leaf before its first user. Operands always come before their users.
    pub nodes: Vec<Node>,
    /// The last line's chain, or its first result if it has none.
    pub root: Value,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ParseError {
    /// From 1.
    pub line: u32,
    pub cause: String,
}

pub fn graph(text: &str) -> Result<Dump, ParseError> {
    let mut lines = Vec::new();
    let mut builder = Builder::default();
    let mut numbered = (1..).zip(text.lines()).peekable();
    while let Some((line, text)) = numbered.next() {
        let mut text = text.trim().to_owned();
        if text.is_empty() || text.starts_with(';') || HEADING.is_match(&text) {
            continue;
        }
        while line::is_unfinished(&text)
            && let Some((_, next)) = numbered.next_if(|(_, next)| !line::starts_node(next.trim()))
        {
            text.extend(["\n", next]);
        }
        let (node, operands) = node_line(&text).map_err(|cause| ParseError { line, cause })?;
        if !builder.taken.insert(node.id) {
            return Err(ParseError { line, cause: format!("{} is defined twice; a file holds one DAG", node.id) });
        }
        if operands.is_empty() {
            builder.leaves.entry(leaf_key(&node)).or_insert(node.id);
        }
        lines.push((line, node, operands));
    }
    let (_, last, _) = lines.last().ok_or_else(|| ParseError { line: 1, cause: "there are no nodes".into() })?;
    let chain = last.value_types().position(|ty| ty == Type::CHAIN).and_then(|result| result.try_into().ok());
    let root = Value { node: last.id, result: chain.unwrap_or(0) };
    for (line, mut node, operands) in lines {
        for operand in operands {
            node.operands.push(builder.resolve(operand).map_err(|cause| ParseError { line, cause })?);
        }
        builder.add(node);
    }
    Ok(Dump { nodes: builder.nodes, root })
}

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(SelectionDAG has [0-9]+ nodes:$|[A-Za-z/ -]+ selection DAG: |Selected DAG: )").expect("it is valid")
});

fn node_line(text: &str) -> Result<(Node, Vec<Operand>), String> {
    let DumpLine { name, node, operands } = line::read(text)?;
    Ok((Node { id: NodeId(name.number().ok_or(line::EXPECTED_NODE)?), ..node }, operands))
}

/// What tells one leaf from another.
pub type LeafKey = [SmolStr; 3];

pub fn leaf_key(node: &Node) -> LeafKey {
    [node.opcode.text(), node.types.text(), node.detail.text()]
}

#[derive(Default)]
struct Builder {
    nodes: Vec<Node>,
    /// The numbers that the file's lines use.
    taken: FxHashSet<NodeId>,
    next_free: u32,
    leaves: FxHashMap<LeafKey, NodeId>,
    result_counts: FxHashMap<NodeId, usize>,
}

impl Builder {
    fn resolve(&mut self, operand: Operand) -> Result<Value, String> {
        match operand {
            Operand::Reference(Name::Number(number), result) => {
                let node = NodeId(number);
                match self.result_counts.get(&node) {
                    Some(&count) if usize::from(result) < count => Ok(Value { node, result }),
                    Some(_) => Err(format!("{node} has no result {result}")),
                    None if self.taken.contains(&node) => Err(format!("{node} is used before its line")),
                    None => Err(format!("{node} is not defined")),
                }
            }
            Operand::Reference(address, _) => Err(format!("{address} is not defined")),
            Operand::Leaf(leaf) => {
                let id = *self.leaves.entry(leaf_key(&leaf)).or_insert_with(|| {
                    while !self.taken.insert(NodeId(self.next_free)) {
                        self.next_free += 1;
                    }
                    NodeId(self.next_free)
                });
                self.add(Node { id, ..*leaf });
                Ok(id.into())
            }
        }
    }

    fn add(&mut self, node: Node) {
        if self.result_counts.insert(node.id, node.value_types().len()).is_none() {
            self.nodes.push(node);
        }
    }
}
