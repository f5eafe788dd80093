//! A function's IR as a graph: each argument, label, instruction and constant is a node.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// What a node of an IR graph has beyond a DAG's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ssa {
    #[serde(skip_serializing_if = "Role::is_instruction")]
    pub role: Role,
    /// As its users spell it: `%i.next`, `%3`, `true`. Empty without a result.
    /// An unnamed value keeps one number for life, so that renumbering is no change.
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub name: SmolStr,
    /// The name of its block.
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub block: SmolStr,
    /// Lines stand in the order of their ranks. There is always room between two, so an insertion moves no other.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rank: Vec<u32>,
    /// The text before, between and after the operands, without `%name = `.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub text: Vec<SmolStr>,
    /// The operands of a phi that arrive along a back edge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub back: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Debug records too.
    #[default]
    Instruction,
    /// The `define` line, whose operands are the arguments.
    Header,
    Argument,
    Label,
    /// Globals too.
    Constant,
}

impl Role {
    fn is_instruction(&self) -> bool {
        *self == Role::Instruction
    }
}

/// Whether this is `%3`, and not `%x`.
pub fn is_numbered(name: &str) -> bool {
    name.strip_prefix('%').is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

/// The text without the numbers of metadata and attribute groups, which belong to the whole module.
pub fn without_module_numbers(text: &str) -> String {
    let (mut in_number, mut in_string) = (false, false);
    let keep = |&character: &char| {
        let is_dropped = in_number && character.is_ascii_digit();
        in_string ^= character == '"';
        in_number = is_dropped || (!in_string && matches!(character, '!' | '#'));
        !is_dropped
    };
    text.chars().filter(keep).collect()
}
