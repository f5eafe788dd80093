//! One result of one node, as the tables of meanings see it.

use smallvec::SmallVec;

use super::datum::{Datum, Shape};
use super::{Machine, Undef};
use crate::dag::{Dag, Node, Value};
use crate::trace::BooleanContents;

pub struct Site<'a> {
    pub dag: &'a Dag,
    pub node: &'a Node,
    pub result: u16,
    pub shape: Shape,
    pub machine: Machine,
    /// The shapes of the operands, up to the first that has none.
    pub operands: SmallVec<[Shape; 4]>,
}

/// Gives `None` for undefined behaviour.
type Apply = dyn Fn(&[&Datum], Undef) -> Option<Datum> + Send + Sync;

pub struct Meaning {
    pub operands: SmallVec<[Value; 4]>,
    pub apply: Box<Apply>,
    pub freezes: bool,
}

impl<'a> Site<'a> {
    pub fn new(dag: &'a Dag, value: Value, machine: Machine) -> Option<Site<'a>> {
        let shape_of = |value: Value| Shape::parse(dag.get(value.node)?.result_type(value.result)?);
        let node = dag.get(value.node)?;
        let operands = node.operands.iter().map_while(|&operand| shape_of(operand)).collect();
        Some(Site { dag, node, result: value.result, shape: shape_of(value)?, machine, operands })
    }

    /// A function of the operands that have shapes, which is defined for all their values.
    pub fn total(&self, apply: impl Fn(&[&Datum]) -> Datum + Send + Sync + 'static) -> Option<Meaning> {
        self.partial(move |operands, _| Some(apply(operands)))
    }

    pub fn partial(
        &self,
        apply: impl Fn(&[&Datum], Undef) -> Option<Datum> + Send + Sync + 'static,
    ) -> Option<Meaning> {
        let operands = self.node.operands[..self.operands.len()].into();
        Some(Meaning { operands, apply: Box::new(apply), freezes: false })
    }

    pub fn constant(&self, datum: Datum) -> Option<Meaning> {
        Some(Meaning { operands: SmallVec::new(), apply: Box::new(move |_, _| Some(datum.clone())), freezes: false })
    }

    pub fn operand_node(&self, index: usize) -> Option<&'a Node> {
        self.dag.get(self.node.operands.get(index)?.node).map(|node| &**node)
    }

    /// An operand that is a constant and not negative.
    pub fn immediate(&self, index: usize) -> Option<usize> {
        bracketed(&self.operand_node(index).filter(|node| node.opcode.ends_with("Constant"))?.detail)?.parse().ok()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.node.flags.split(' ').any(|each| each == flag)
    }

    /// The target's booleans for values like this node's first operand.
    pub fn booleans(&self) -> BooleanContents {
        let first = self.node.operands.first().and_then(|first| self.dag.get(first.node)?.result_type(first.result));
        let is_vector = first.is_some_and(|name| name.starts_with('v'));
        if is_vector { self.machine.vector_booleans } else { self.machine.scalar_booleans }
    }
}

pub fn bracketed(text: &str) -> Option<&str> {
    text.strip_prefix('<')?.strip_suffix('>')
}
