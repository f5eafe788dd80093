//! One node, and references to its results.

use std::fmt;
use std::str::FromStr;

use dashu_int::IBig;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};

use super::detail::{Detail, Flags, MemoryAccess};
use super::opcode::{CondCode, Opcode};
use super::parsed::{Parse, Parsed};
use super::ssa::{Role, Ssa};
use super::types::{Type, TypeList};

/// A node's number. It is never reused within a block, and prints as LLVM's `tN`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NodeId(pub u32);

/// A node as a user names it: `t8`, or in IR `%i.next`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeName {
    Number(NodeId),
    Value(String),
}

/// One result of a node: LLVM's `SDValue`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value {
    pub node: NodeId,
    pub result: u16,
}

/// A node with all that LLVM's dump shows of it. Each field is parsed once, and keeps the dump's spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub id: NodeId,
    #[serde(rename = "op")]
    pub opcode: Parsed<Opcode>,
    /// Result types, separated by commas: `i32,ch`.
    pub types: Parsed<TypeList>,
    #[serde(rename = "in", default, skip_serializing_if = "SmallVec::is_empty")]
    pub operands: SmallVec<[Value; 4]>,
    /// Separated by spaces: `nuw nsw`.
    #[serde(default, skip_serializing_if = "Parsed::is_empty")]
    pub flags: Parsed<Flags>,
    /// What follows the opcode and flags, with its punctuation: `<173>`, `<0,u,2,1>`, ` %0`.
    #[serde(default, skip_serializing_if = "Parsed::is_empty")]
    pub detail: Parsed<Detail>,
    /// A `float` or `double` constant in hexadecimal, `0x3f800001`, since the dump rounds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<Box<str>>,
    /// The names of the sub-register indices among its operands, separated by spaces: `sub_32`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subregisters: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "NodeClass::is_generic")]
    pub class: NodeClass,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub divergent: bool,
    /// The debug location: `a.c:3:7 @[ b.c:9:1 ]`.
    #[serde(rename = "loc", default, skip_serializing_if = "SmolStr::is_empty")]
    pub location: SmolStr,
    /// The line of the function's IR, from 0, that the node was made for.
    #[serde(rename = "ir", default, skip_serializing_if = "Option::is_none")]
    pub ir_line: Option<u32>,
    /// Only in a graph of IR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ssa: Option<Box<Ssa>>,
}

/// Whose opcode a node has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NodeClass {
    /// `ISD::*`.
    #[default]
    Generic,
    /// `ARMISD::*` and the like.
    Target,
    /// A selected instruction.
    Machine,
}

/// What a result carries to its users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EdgeKind {
    Value,
    Chain,
    Glue,
    /// A value that reaches a phi from the previous iteration of its loop.
    Back,
}

impl Node {
    pub fn role(&self) -> Option<Role> {
        self.ssa.as_ref().map(|ssa| ssa.role)
    }

    /// Its place in a function of IR.
    pub fn rank(&self) -> &[u32] {
        self.ssa.as_ref().map_or(&[], |ssa| &ssa.rank)
    }

    /// `%i.next` for a value of IR, and otherwise `t8`.
    pub fn name(&self) -> SmolStr {
        match &self.ssa {
            Some(ssa) if !ssa.name.is_empty() => ssa.name.clone(),
            _ => format_smolstr!("{}", self.id),
        }
    }

    /// `t8 or`, `%i phi`, or a constant of IR alone.
    pub fn title(&self) -> String {
        match self.role() {
            Some(Role::Constant) => self.name().into(),
            _ => format!("{} {}", self.name(), self.opcode),
        }
    }

    pub fn op(&self) -> Opcode {
        *self.opcode.parsed()
    }

    /// The dump names an intrinsic's node after the intrinsic.
    pub fn is_intrinsic(&self) -> bool {
        self.opcode.starts_with("llvm.")
    }

    /// The legalizers leave such a leaf alone.
    pub fn may_have_any_type(&self) -> bool {
        matches!(self.op(), Opcode::TargetConstant | Opcode::OpaqueTargetConstant | Opcode::Register)
    }

    pub fn condition(&self) -> Option<CondCode> {
        CondCode::from_name(&self.opcode)
    }

    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        self.types.parsed().iter().map(|(_, name)| name.as_str())
    }

    pub fn type_name(&self, result: u16) -> Option<&str> {
        self.type_names().nth(result.into())
    }

    pub fn value_types(&self) -> impl ExactSizeIterator<Item = Type> + '_ {
        self.types.parsed().iter().map(|(ty, _)| *ty)
    }

    /// `None` if there is no such result.
    pub fn value_type(&self, result: u16) -> Option<Type> {
        self.value_types().nth(result.into())
    }

    /// The number of a constant, an `AssertAlign` or a frame index.
    pub fn integer(&self) -> Option<&IBig> {
        if let Detail::Integer(number) = self.detail.parsed() { Some(number) } else { None }
    }

    /// The number of a `Constant` or `TargetConstant` that fits 128 bits. A negative one is in two's complement.
    pub fn constant(&self) -> Option<u128> {
        let number = self.integer().filter(|_| matches!(self.op(), Opcode::Constant | Opcode::TargetConstant))?;
        number.try_into().ok().or_else(|| number.try_into().ok().map(i128::cast_unsigned))
    }

    /// A `vector_shuffle`'s source for each lane; `None` for an undefined lane.
    pub fn mask(&self) -> Option<Vec<Option<usize>>> {
        match (self.op(), self.detail.parsed()) {
            (Opcode::VectorShuffle, Detail::Mask(lanes)) => Some(lanes.clone()),
            (Opcode::VectorShuffle, Detail::Integer(only)) => Some(vec![Some(only.try_into().ok()?)]),
            _ => None,
        }
    }

    /// A node in this one's place whose operands are its parts, each given with the result that it is a part of.
    pub fn as_parts(&self, parts: impl Iterator<Item = (u16, Value)>) -> Node {
        let (results, operands): (Vec<String>, _) = parts.map(|(result, part)| (result.to_string(), part)).unzip();
        // The trailing lane keeps a single number from reading as a constant.
        let (opcode, detail) = (Opcode::Parts.name().into(), format!("<{},u>", results.join(",")).as_str().into());
        Node { id: self.id, opcode, types: self.types.clone(), operands, detail, ..Node::default() }
    }

    /// Of such a node.
    pub fn parts_of(&self, result: u16) -> impl Iterator<Item = Value> + '_ {
        let results = match self.detail.parsed() {
            Detail::Mask(results) if self.op() == Opcode::Parts => &results[..],
            _ => &[],
        };
        self.operands.iter().zip(results).filter(move |(_, of)| **of == Some(result.into())).map(|(&part, _)| part)
    }

    /// The global whose address this is, and the offset into it: `<ptr @g> + 4`, `<ptr @g> -4` or `<ptr @g> 0`.
    pub fn global(&self) -> Option<(&str, i64)> {
        let is_global = matches!(self.op(), Opcode::GlobalAddress | Opcode::TargetGlobalAddress);
        let (name, offset) = self.detail.rsplit_once("> ").filter(|_| is_global)?;
        Some((name, offset.trim_start_matches("+ ").parse().ok()?))
    }

    /// The type that a `ValueType` node stands for.
    pub fn named_type(&self) -> Option<Type> {
        if let Detail::Type(ty) = self.detail.parsed() { Some(*ty) } else { None }
    }

    pub fn memory(&self) -> Option<&MemoryAccess> {
        if let Detail::Memory(access) = self.detail.parsed() { Some(access) } else { None }
    }

    pub fn edge_kind(&self, result: u16) -> EdgeKind {
        match self.value_type(result) {
            Some(Type::CHAIN) => EdgeKind::Chain,
            Some(Type::GLUE) => EdgeKind::Glue,
            _ => EdgeKind::Value,
        }
    }

    /// Whether LLVM's dump prints the node inside its users: constants, registers and the like.
    pub fn is_leaf(&self) -> bool {
        self.operands.is_empty() && self.op() != Opcode::EntryToken
    }
}

impl Parse for Opcode {
    fn parse(text: &str) -> Opcode {
        Opcode::from_name(text).unwrap_or(Opcode::Other)
    }
}

impl NodeClass {
    fn is_generic(&self) -> bool {
        *self == NodeClass::Generic
    }
}

impl From<NodeId> for Value {
    fn from(node: NodeId) -> Self {
        Value { node, result: 0 }
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "t{}", self.0)
    }
}

impl FromStr for NodeId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.strip_prefix('t').unwrap_or(text);
        digits.parse().map(NodeId).map_err(|_| format!("`{text}` is not a node number such as t8"))
    }
}

impl FromStr for NodeName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.starts_with('%') {
            true => Ok(NodeName::Value(text.to_owned())),
            false => text.parse().map(NodeName::Number).map_err(|error| format!("{error}, or a value such as %i")),
        }
    }
}

impl FromStr for Value {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (node, result) = text.split_once(':').unwrap_or((text, "0"));
        let value = node.parse().ok().zip(result.parse().ok()).map(|(node, result)| Value { node, result });
        value.ok_or_else(|| format!("`{text}` is not a value such as t8 or t8:1"))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.result {
            0 => write!(out, "{}", self.node),
            result => write!(out, "{}:{result}", self.node),
        }
    }
}

/// Most values are a first result, so those are stored as a bare number, others as a pair.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.result {
            0 => self.node.serialize(serializer),
            result => (self.node, result).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would buffer every operand, and operands are most of a trace.
        deserializer.deserialize_any(ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a node number, or a pair of node and result numbers")
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        Ok(NodeId(number.try_into().map_err(E::custom)?).into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, pair: A) -> Result<Value, A::Error> {
        let (node, result) = Deserialize::deserialize(de::value::SeqAccessDeserializer::new(pair))?;
        Ok(Value { node, result })
    }
}
