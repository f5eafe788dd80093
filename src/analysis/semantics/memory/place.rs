//! Where an access goes, as far as the graph's shape says, and whether two may overlap.

use std::ops::Range;

use smol_str::SmolStr;

use crate::analysis::semantics::objects::Object;
use crate::analysis::semantics::rewrite::{Rewrite, forwarded};
use crate::eval::Access;
use crate::graph::{Dag, Node, NodeId, Opcode, Value};

/// How many additions are looked through.
const MAX_DEPTH: usize = 8;

#[derive(Clone)]
pub struct Place {
    pub base: Base,
    /// From the base.
    pub bytes: Range<i128>,
    /// The stack slot or global that the address is computed from.
    pub owner: Option<Base>,
    /// The nodes between the address and its base.
    pub additions: Vec<NodeId>,
    /// A stack slot that the step makes.
    pub is_private: bool,
    pub is_constant: bool,
    /// It has metadata from which alias analysis may learn more.
    has_alias_metadata: bool,
    in_ir: Option<Object>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Base {
    /// With a negative index for a fixed object, such as an argument. Those may overlap each other.
    Stack(i64),
    Global(SmolStr),
    /// By its name after the step.
    Value(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Apart,
    /// They overlap, or do for some inputs.
    Related,
    /// LLVM's alias analysis may know more than the graph shows.
    Unknown,
}

impl Place {
    /// `renamed` gives a value's name after the step.
    pub fn of(rewrite: &Rewrite, dag: &Dag, node: &Node, access: &Access, renamed: impl Fn(Value) -> Value) -> Place {
        let (mut pointer, mut start, mut additions) = (forwarded(dag, access.pointer), 0, Vec::new());
        let step = access.step.map(|(step, increments)| Some(constant(dag, step)? * if increments { 1 } else { -1 }));
        while let Some((inner, offset)) = split_offset(dag, pointer).filter(|_| additions.len() < MAX_DEPTH) {
            additions.push(pointer.node);
            (pointer, start) = (forwarded(dag, inner), start + offset);
        }
        let (base, offset) = match step {
            // The address is no value of the graph.
            Some(None) => (Base::Value(Value { node: node.id, result: u16::MAX }), 0),
            _ => object(dag, pointer).unwrap_or_else(|| (Base::Value(forwarded(rewrite.after, renamed(pointer))), 0)),
        };
        let (start, owner) = (start + offset + step.flatten().unwrap_or(0), owner(dag, pointer, 3));
        let is_new = |value: Value| !rewrite.before.contains(value.node);
        Place {
            base,
            bytes: start..start + access.size() as i128,
            is_private: matches!(owner, Some((Base::Stack(0..), slot)) if is_new(slot)),
            owner: owner.map(|(base, _)| base),
            additions,
            is_constant: node.memory().is_some_and(|it| it.is_invariant),
            has_alias_metadata: node.memory().is_some_and(|it| it.has_alias_metadata),
            in_ir: rewrite.objects().accessed_by(node),
        }
    }

    /// It is no global, which may be a constant, and no argument on the stack.
    pub fn has_unknown_contents(&self) -> bool {
        matches!(self.owner, None | Some(Base::Stack(0..))) && !self.is_constant
    }

    pub fn overlaps(&self, other: &Place) -> bool {
        self.base == other.base && self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end
    }

    pub fn relation(&self, other: &Place) -> Relation {
        use Relation::*;
        let is_local = |place: &Place| {
            matches!(place.owner, Some(Base::Stack(0..))) || matches!(place.in_ir, Some(Object::Local(_)))
        };
        match ((&self.owner, &other.owner), (self.in_ir, other.in_ir)) {
            _ if self.base == other.base => [Apart, Related][usize::from(self.overlaps(other))],
            ((Some(own), Some(theirs)), _) if own == theirs => {
                [Unknown, Related][usize::from(matches!(own, Base::Stack(_)))]
            }
            _ if self.is_private || other.is_private || self.is_constant || other.is_constant => Apart,
            ((Some(Base::Stack(..0)), Some(Base::Stack(..0))), _) => Unknown,
            ((Some(_), Some(_)), _) => Apart,
            (_, (Some(own), Some(theirs))) if own == theirs => Unknown,
            (_, (Some(_), Some(_))) if is_local(self) || is_local(other) => Apart,
            (_, (Some(_), Some(_))) if !self.has_alias_metadata && !other.has_alias_metadata => Related,
            _ if self.is_beside(other) || other.is_beside(self) => Apart,
            _ => Unknown,
        }
    }

    /// A stack slot is no argument's memory, and a global is not what an argument owns.
    fn is_beside(&self, other: &Place) -> bool {
        matches!(
            (&self.owner, other.in_ir),
            (Some(Base::Stack(0..)), Some(Object::Argument(_))) | (Some(Base::Global(_)), Some(Object::Local(_)))
        )
    }
}

fn constant(dag: &Dag, value: Value) -> Option<i128> {
    Some(i64::try_from(dag.get(value.node)?.constant()?.cast_signed()).ok()?.into())
}

fn split_offset(dag: &Dag, address: Value) -> Option<(Value, i128)> {
    let node = dag.get(address.node)?;
    let sign = node.memory().and_then(|it| it.indexing).map(|it| if it.increments { 1 } else { -1 });
    match (node.op(), address.result, &node.operands[..]) {
        (Opcode::Load, 1, &[_, base, step]) | (Opcode::Store, 0, &[_, _, base, step]) => {
            Some((base, sign? * constant(dag, step)?))
        }
        (_, _, &[base, offset]) if adds(dag, node) => Some((base, constant(dag, offset)?)),
        _ => None,
    }
}

fn adds(dag: &Dag, node: &Node) -> bool {
    // LLVM turns an addition to an aligned stack slot into an `or`.
    let is_slot =
        || node.operands.first().and_then(|it| dag.get(it.node)).is_some_and(|it| it.op() == Opcode::FrameIndex);
    matches!(node.op(), Opcode::Add | Opcode::Ptradd)
        || node.op() == Opcode::Or && (node.flags.parsed().disjoint || is_slot())
}

/// With the offset into it.
fn object(dag: &Dag, pointer: Value) -> Option<(Base, i128)> {
    let mut node = dag.get(pointer.node)?;
    if let (true, &[wrapped]) = (node.opcode.contains("::Wrapper"), &node.operands[..]) {
        node = dag.get(wrapped.node)?;
    }
    match node.op() {
        Opcode::FrameIndex => Some((Base::Stack(node.integer()?.try_into().ok()?), 0)),
        _ => node.global().map(|(name, offset)| (Base::Global(name.into()), offset.into())),
    }
}

/// With the value that is its address.
fn owner(dag: &Dag, pointer: Value, depth: usize) -> Option<(Base, Value)> {
    let sum = dag.get(pointer.node).filter(|node| depth > 0 && adds(dag, node));
    let mut operands = sum.into_iter().flat_map(|node| &node.operands);
    let own = object(dag, pointer).map(|(base, _)| (base, pointer));
    own.or_else(|| operands.find_map(|&operand| owner(dag, forwarded(dag, operand), depth - 1)))
}
