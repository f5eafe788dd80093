//! One result of one node, with what is needed to look up its semantics.

use dashu_int::IBig;
use smallvec::SmallVec;

use super::TargetInfo;
use super::datum::{Datum, Shape};
use super::format::FloatFormat;
use super::lane::{Lane, Lanes};
use super::run::Run;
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

type Apply = dyn for<'t> Fn(&Run<'t>, &[&[Lane<'t>]]) -> Lanes<'t> + Send + Sync;

pub struct OpSemantics {
    pub operands: SmallVec<[Value; 4]>,
    pub apply: Box<Apply>,
}

impl OpSemantics {
    /// For an instruction. A register holds bits, never poison.
    pub fn on_registers(self) -> OpSemantics {
        let OpSemantics { operands, apply } = self;
        let frozen: Box<Apply> = Box::new(move |run, x| {
            let frozen: Vec<Lanes> =
                x.iter().map(|lanes| lanes.iter().map(|&lane| run.frozen(lane)).collect()).collect();
            apply(run, &frozen.iter().map(Vec::as_slice).collect::<Vec<_>>())
        });
        OpSemantics { operands, apply: frozen }
    }
}

impl<'a> NodeContext<'a> {
    pub fn new(dag: &'a Dag, value: Value, target: TargetInfo) -> Option<NodeContext<'a>> {
        let shape_of = |value: Value| shape_of(dag, value, target);
        let node = dag.get(value.node)?;
        let operands = node.operands.iter().map_while(|&operand| shape_of(operand)).collect();
        Some(NodeContext { dag, node, result: value.result, shape: shape_of(value)?, target, operands })
    }

    /// A function of the operands that have shapes.
    pub fn whole(
        &self,
        apply: impl for<'t> Fn(&Run<'t>, &[&[Lane<'t>]]) -> Lanes<'t> + Send + Sync + 'static,
    ) -> Option<OpSemantics> {
        Some(OpSemantics { operands: self.node.operands[..self.operands.len()].into(), apply: Box::new(apply) })
    }

    /// The same, one lane of the result at a time.
    pub fn by_lane(
        &self,
        lane: impl for<'t> Fn(&Run<'t>, &[&[Lane<'t>]], usize) -> Lane<'t> + Send + Sync + 'static,
    ) -> Option<OpSemantics> {
        let lanes = self.shape.lanes;
        self.whole(move |run, operands| (0..lanes).map(|at| lane(run, operands, at)).collect())
    }

    pub fn constant(&self, datum: Datum) -> Option<OpSemantics> {
        let semantics =
            self.whole(move |run, _| Lane::of_datum(run.terms, &datum).into_iter().map(|it| run.given(it)).collect());
        Some(OpSemantics { operands: SmallVec::new(), ..semantics? })
    }

    /// In each lane.
    pub fn number(&self, number: IBig) -> Option<OpSemantics> {
        let Shape { lanes, width } = self.shape;
        let semantics = self.whole(move |run, _| vec![Lane::exact(run.terms.constant(number.clone(), width)); lanes]);
        Some(OpSemantics { operands: SmallVec::new(), ..semantics? })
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
        self.target.booleans(self.operand_type(0))
    }
}

/// `None` for what is no data, such as a chain. The glue that is a carry is one bit.
pub fn shape_of(dag: &Dag, value: Value, target: TargetInfo) -> Option<Shape> {
    let node = dag.get(value.node)?;
    let is_carry = |node: &Node| node.op().carries_in_glue() || node.op() == Opcode::CarryFalse;
    let is_carry =
        is_carry(node) || node.parts_of(value.result).any(|part| dag.get(part.node).is_some_and(|it| is_carry(it)));
    match node.value_type(value.result)? {
        Type::GLUE if is_carry => Some(Shape { lanes: 1, width: 1 }),
        ty => target.shape(ty),
    }
}
