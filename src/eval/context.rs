//! One result of one node, with what is needed to look up its semantics.

use smallvec::SmallVec;

use super::datum::{Datum, Lane, Shape};
use super::format::FloatFormat;
use super::{TargetInfo, Undef};
use crate::graph::{Dag, Node, Opcode, Type, Value};
use crate::trace::BooleanContents;

pub struct NodeContext<'a> {
    pub dag: &'a Dag,
    pub node: &'a Node,
    pub result: u16,
    pub shape: Shape,
    pub target: TargetInfo,
    /// The shapes of the operands, up to the first that has none.
    pub operands: SmallVec<[Shape; 4]>,
}

/// Gives `None` for undefined behaviour.
type Apply = dyn Fn(&[&Datum], Undef) -> Option<Datum> + Send + Sync;

pub struct OpSemantics {
    pub operands: SmallVec<[Value; 4]>,
    pub apply: Box<Apply>,
    pub freezes: bool,
}

impl<'a> NodeContext<'a> {
    pub fn new(dag: &'a Dag, value: Value, target: TargetInfo) -> Option<NodeContext<'a>> {
        let shape_of = |value: Value| shape_of(dag, value, target);
        let node = dag.get(value.node)?;
        let operands = node.operands.iter().map_while(|&operand| shape_of(operand)).collect();
        Some(NodeContext { dag, node, result: value.result, shape: shape_of(value)?, target, operands })
    }

    /// A function of the operands that have shapes, which is defined for all their values.
    pub fn total(&self, apply: impl Fn(&[&Datum]) -> Datum + Send + Sync + 'static) -> Option<OpSemantics> {
        self.partial(move |operands, _| Some(apply(operands)))
    }

    pub fn partial(
        &self,
        apply: impl Fn(&[&Datum], Undef) -> Option<Datum> + Send + Sync + 'static,
    ) -> Option<OpSemantics> {
        let operands = self.node.operands[..self.operands.len()].into();
        Some(OpSemantics { operands, apply: Box::new(apply), freezes: false })
    }

    /// A total function, one lane of the result at a time.
    pub fn by_lane(
        &self,
        lane: impl Fn(&[&Datum], usize, Undef) -> Lane + Send + Sync + 'static,
    ) -> Option<OpSemantics> {
        let shape = self.shape;
        self.partial(move |operands, undef| Some(shape.filled(|at| lane(operands, at, undef))))
    }

    pub fn constant(&self, datum: Datum) -> Option<OpSemantics> {
        Some(OpSemantics {
            operands: SmallVec::new(),
            apply: Box::new(move |_, _| Some(datum.clone())),
            freezes: false,
        })
    }

    pub fn operand_node(&self, index: usize) -> Option<&'a Node> {
        self.dag.get(self.node.operands.get(index)?.node).map(|node| &**node)
    }

    /// An operand that is a constant and not negative.
    pub fn immediate(&self, index: usize) -> Option<usize> {
        self.operand_node(index).filter(|node| node.op().is_constant())?.integer()?.try_into().ok()
    }

    /// Whether there are so many operands, each with the result's number of lanes.
    pub fn is_lanewise(&self, count: usize) -> bool {
        self.operands.len() == count && self.operands.iter().all(|operand| operand.lanes == self.shape.lanes)
    }

    pub fn result_type(&self) -> Option<Type> {
        self.node.value_type(self.result)
    }

    pub fn operand_type(&self, index: usize) -> Option<Type> {
        self.dag.type_of(*self.node.operands.get(index)?)
    }

    pub fn format(&self) -> Option<FloatFormat> {
        FloatFormat::of(self.result_type()?)
    }

    pub fn operand_format(&self, index: usize) -> Option<FloatFormat> {
        FloatFormat::of(self.operand_type(index)?)
    }

    /// The width of the lanes of a `ValueType` operand.
    pub fn named_width(&self, index: usize) -> Option<usize> {
        Some(self.target.shape(self.operand_node(index)?.named_type()?)?.width)
    }

    /// An operand that says where a subvector starts. That of a scalable one counts in units of `vscale`.
    pub fn lane_index(&self, index: usize, subvector: Type) -> Option<usize> {
        self.immediate(index)?.checked_mul(if subvector.is_scalable { self.target.vscale } else { 1 })
    }

    /// The target's booleans for values like this node's first operand.
    pub fn booleans(&self) -> BooleanContents {
        match self.operand_type(0) {
            Some(ty) if ty.is_vector() => self.target.vector_booleans,
            Some(ty) if ty.is_float() => self.target.float_booleans,
            _ => self.target.scalar_booleans,
        }
    }
}

/// `None` for what is no data, such as a chain. The glue that is a carry is one bit.
pub fn shape_of(dag: &Dag, value: Value, target: TargetInfo) -> Option<Shape> {
    let node = dag.get(value.node)?;
    let is_carry = node.op().carries_in_glue() || node.op() == Opcode::CarryFalse;
    match node.value_type(value.result)? {
        Type::GLUE if is_carry => Some(Shape { lanes: 1, width: 1 }),
        ty => target.shape(ty),
    }
}
