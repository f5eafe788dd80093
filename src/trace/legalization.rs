//! What a legalizer did with one node, and the target's tables that told it to.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};

use crate::graph::{Extension, Node, NodeClass, NodeId, Opcode, Type, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Legalization {
    pub action: LegalizeAction,
    /// The result, or else the operand, whose type is illegal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operand: Option<u32>,
    /// The illegal type, or what the operation's entry is filed under: `i64`, `zextload i32 i8`.
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub key: SmolStr,
    /// What the target's table says of it: `ExpandInteger`, `Custom`. Empty if no entry is known to be the cause.
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub entry: SmolStr,
    /// The target's own lowering gave the result.
    #[serde(skip_serializing_if = "Not::not")]
    pub custom: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub libcall: Option<SmolStr>,
    /// By result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Parts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LegalizeAction {
    Promote,
    Expand,
    Soften,
    SoftPromote,
    Scalarize,
    Split,
    Widen,
    Custom,
    Libcall,
    /// The node stays what it is, and only gets other operands.
    Legal,
    /// The removal of nodes that have no users left.
    Delete,
    #[default]
    #[serde(other)]
    Unknown,
}

/// The values that stand for a value from now on: a low and a high half, or a single one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parts {
    pub of: Value,
    pub values: SmallVec<[Value; 2]>,
    /// Of each of them.
    #[serde(rename = "type")]
    pub value_type: SmolStr,
}

/// The entries of one subtarget's tables that bear on the nodes of a trace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ActionTable {
    /// A `LegalizeTypeAction`, and the type that it leads to.
    pub types: BTreeMap<SmolStr, (SmolStr, SmolStr)>,
    /// A `LegalizeAction`, by a key such as `mul i64`, `setolt f32`, `zextload i32 i8` or `truncstore i32 i8`.
    pub operations: BTreeMap<SmolStr, SmolStr>,
}

/// What the target's tables say of a node's opcode with one of its types.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Legality {
    /// `result 0`, `operand 1`, `extending load`.
    pub role: String,
    #[serde(rename = "type")]
    pub value_type: String,
    /// A `LegalizeAction`. The tables hold none for a target's own opcodes.
    pub action: Option<SmolStr>,
    /// A `LegalizeTypeAction`, for the type of a value.
    pub type_action: Option<SmolStr>,
}

/// Finds a node's operands.
pub type Lookup<'a, 'b> = &'b dyn Fn(NodeId) -> Option<&'a Node>;

impl LegalizeAction {
    pub const ALL: [LegalizeAction; 12] = {
        use LegalizeAction::*;
        [Promote, Expand, Soften, SoftPromote, Scalarize, Split, Widen, Custom, Libcall, Legal, Delete, Unknown]
    };

    /// From a `LegalizeTypeAction` without its prefix.
    pub fn of_type_action(name: &str) -> LegalizeAction {
        match name {
            "PromoteInteger" | "PromoteFloat" => LegalizeAction::Promote,
            "ExpandInteger" | "ExpandFloat" => LegalizeAction::Expand,
            "SoftenFloat" => LegalizeAction::Soften,
            "SoftPromoteHalf" => LegalizeAction::SoftPromote,
            "ScalarizeVector" | "ScalarizeScalableVector" => LegalizeAction::Scalarize,
            "SplitVector" => LegalizeAction::Split,
            "WidenVector" => LegalizeAction::Widen,
            _ => LegalizeAction::Unknown,
        }
    }

    /// As traces and JSON output spell it.
    pub fn name(self) -> &'static str {
        match self {
            LegalizeAction::Promote => "promote",
            LegalizeAction::Expand => "expand",
            LegalizeAction::Soften => "soften",
            LegalizeAction::SoftPromote => "soft-promote",
            LegalizeAction::Scalarize => "scalarize",
            LegalizeAction::Split => "split",
            LegalizeAction::Widen => "widen",
            LegalizeAction::Custom => "custom",
            LegalizeAction::Libcall => "libcall",
            LegalizeAction::Legal => "legal",
            LegalizeAction::Delete => "delete",
            LegalizeAction::Unknown => "unknown",
        }
    }
}

impl Legalization {
    pub fn is_of_type(&self) -> bool {
        self.result.is_some() || self.operand.is_some()
    }

    /// Those of the illegal result, or else of all results.
    pub fn own_parts(&self) -> impl Iterator<Item = &Parts> {
        self.parts.iter().filter(|parts| self.result.is_none_or(|result| parts.of.result == result))
    }
}

impl Parts {
    /// Each value, with `lo` or `hi` if it is a half.
    pub fn named(&self) -> impl Iterator<Item = (Option<&'static str>, Value)> + '_ {
        let halves = if self.values.len() == 2 { [Some("lo"), Some("hi")] } else { [None; 2] };
        halves.into_iter().zip(self.values.iter().copied())
    }
}

impl ActionTable {
    /// `None` for a type that is legal, or not in the table.
    pub fn illegal(&self, type_name: &str) -> Option<&SmolStr> {
        self.types.get(type_name).map(|(action, _)| action).filter(|action| *action != "Legal")
    }

    /// The key of the entry for a node's opcode with a type.
    pub fn operation_key(node: &Node, type_name: &str) -> SmolStr {
        let has_chain = || node.value_types().any(|ty| ty == Type::CHAIN);
        // The dump names these by an operand or a flag, and the table does not.
        let operation = match node.op() {
            Opcode::OpaqueConstant => Opcode::Constant.name(),
            Opcode::OpaqueTargetConstant => Opcode::TargetConstant.name(),
            _ if !node.is_intrinsic() => &node.opcode,
            _ if !has_chain() => "INTRINSIC_WO_CHAIN",
            _ if node.value_types().len() > 1 => "INTRINSIC_W_CHAIN",
            _ => "INTRINSIC_VOID",
        };
        format_smolstr!("{operation} {type_name}")
    }

    /// The key of an extending load, a truncating store or a comparison in the table of its own, with its role.
    pub fn special_key(node: &Node, lookup: Lookup<'_, '_>) -> Option<(&'static str, SmolStr, SmolStr)> {
        let type_of = |value: &Value| lookup(value.node)?.type_name(value.result);
        let key = |role, name, value: &str, memory: Type| {
            (role, format_smolstr!("{memory}"), format_smolstr!("{name} {value} {memory}"))
        };
        match node.op() {
            Opcode::Load => {
                let (extension, memory) = node.memory()?.extension?;
                let name = match extension {
                    Extension::Zero => "zextload",
                    Extension::Sign => "sextload",
                    Extension::Any => "extload",
                };
                Some(key("extending load", name, node.type_name(0)?, memory))
            }
            Opcode::Store => {
                Some(key("truncating store", "truncstore", type_of(node.operands.get(1)?)?, node.memory()?.truncation?))
            }
            _ => {
                let condition = node.operands.iter().take(5).find_map(|value| lookup(value.node)?.condition())?;
                let compared = node.operands.iter().filter_map(type_of).find(|name| *name != "ch")?;
                Some(("condition code", compared.into(), format_smolstr!("{} {compared}", condition.name())))
            }
        }
    }

    /// All that the tables say of a node. Which of the entries a legalizer reads depends on the opcode.
    pub fn legality(&self, node: &Node, lookup: Lookup<'_, '_>) -> Vec<Legality> {
        let mut rows = Vec::new();
        if node.class == NodeClass::Machine {
            return rows;
        }
        let row = |role: String, name: &str, is_value: bool| Legality {
            role,
            value_type: name.to_owned(),
            action: self.operations.get(&ActionTable::operation_key(node, name)).cloned(),
            type_action: self.types.get(name).filter(|_| is_value).map(|(action, _)| action.clone()),
        };
        let is_data = |name: &&str| !matches!(*name, "ch" | "glue");
        for (index, name) in node.type_names().enumerate().filter(|(_, name)| is_data(name)) {
            rows.push(row(format!("result {index}"), name, true));
        }
        for (index, value) in node.operands.iter().enumerate() {
            let Some(operand) = lookup(value.node) else { continue };
            let name = operand.type_name(value.result).filter(is_data);
            rows.extend(name.map(|name| row(format!("operand {index}"), name, true)));
            rows.extend(operand.named_type().map(|ty| row("type operand".into(), &ty.to_string(), false)));
        }
        if let Some((role, name, key)) = ActionTable::special_key(node, lookup) {
            rows.push(Legality { action: self.operations.get(&key).cloned(), ..row(role.into(), &name, false) });
        }
        if node.is_intrinsic() || node.value_types().any(|ty| ty == Type::CHAIN) {
            rows.push(row("MVT::Other".into(), "ch", false));
        }
        rows
    }
}
