//! What a load or a store does, as far as its line of the dump says.

use std::ops::Range;

use crate::eval::Shape;
use crate::graph::{Dag, Extension, Node, Opcode, Type, Value};

/// How many constant offsets are taken off an address.
const MAX_OFFSETS: usize = 8;

/// A load that leaves its address alone, and converts no floating-point number.
#[derive(Clone, Copy)]
pub struct Load {
    /// In memory.
    pub shape: Shape,
    pub extension: Extension,
}

/// Bytes at a fixed distance from a pointer, at one moment.
pub struct MemoryRange {
    chain: Value,
    base: Value,
    pub bytes: Range<i128>,
}

pub fn is_access(node: &Node) -> bool {
    matches!(node.op(), Opcode::Load | Opcode::Store) || node.memory().is_some()
}

impl Load {
    pub fn of(node: &Node) -> Option<Load> {
        let is_plain = node.op() == Opcode::Load && node.value_types().skip(1).eq([Type::CHAIN]);
        let loaded = Shape::fixed(node.value_type(0).filter(|_| is_plain)?)?;
        match node.memory().and_then(|access| access.extension) {
            Some((extension, ty)) => Some(Load { shape: narrowed(loaded, ty)?, extension }),
            None => Some(Load { shape: loaded, extension: Extension::Zero }),
        }
    }
}

/// `None` for a store that updates its address, or rounds.
pub fn stored_shape(dag: &Dag, store: &Node) -> Option<Shape> {
    let value =
        Shape::fixed(dag.type_of(*store.operands.get(1)?)?).filter(|_| store.value_types().eq([Type::CHAIN]))?;
    store.memory().and_then(|access| access.truncation).map_or(Some(value), |ty| narrowed(value, ty))
}

fn narrowed(wide: Shape, ty: Type) -> Option<Shape> {
    Shape::fixed(ty).filter(|narrow| ty.is_integer() && narrow.lanes == wide.lanes && narrow.width <= wide.width)
}

impl MemoryRange {
    pub fn of(dag: &Dag, node: &Node) -> Option<MemoryRange> {
        let shape = Load::of(node)?.shape;
        let &[chain, mut base, _] = &node.operands[..] else { return None };
        let mut start = 0;
        for _ in 0..MAX_OFFSETS {
            let Some((inner, offset)) = split_offset(dag, base) else { break };
            (base, start) = (inner, start + i128::from(offset));
        }
        shape.width.is_multiple_of(8).then(|| MemoryRange {
            chain,
            base,
            bytes: start..start + shape.bits() as i128 / 8,
        })
    }

    pub fn overlaps(&self, other: &MemoryRange) -> bool {
        (self.chain, self.base) == (other.chain, other.base)
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}

fn split_offset(dag: &Dag, address: Value) -> Option<(Value, i64)> {
    let node = dag.get(address.node)?;
    let adds =
        matches!(node.op(), Opcode::Add | Opcode::Ptradd) || (node.op() == Opcode::Or && node.flags.parsed().disjoint);
    let &[base, offset] = &node.operands[..] else { return None };
    Some((base, dag.get(offset.node).filter(|_| adds)?.constant()?.cast_signed().try_into().ok()?))
}
