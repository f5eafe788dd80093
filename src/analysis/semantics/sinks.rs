//! The nodes that certainly observe their operands: stores, loads, copies to registers and branches.

use std::sync::Arc;

use super::{Rewrite, memory};
use crate::eval::{Datum, Lane, Program, Shape, TargetInfo, Undef, shape_of};
use crate::graph::{Dag, Node, NodeId, Opcode, Value};

/// As much of a value as someone sees.
#[derive(Clone)]
pub struct Observation {
    pub value: Value,
    part: Observed,
}

#[derive(Clone)]
enum Observed {
    Whole,
    /// The bytes in memory, when each lane is cut to this width.
    Stored(usize),
    /// Whether a branch is taken.
    Condition,
    /// The same, for one that compares the value with another.
    Comparison(Value, Arc<Program>),
}

struct Sink {
    kind: Kind,
    /// With the shape of what is seen.
    observations: Vec<(Observation, Shape)>,
}

#[derive(PartialEq)]
enum Kind {
    Store,
    Load(Shape),
    CopyTo(Value),
    BranchTo(Value),
}

const BIT: Shape = Shape { lanes: 1, width: 1 };

/// If both nodes are the same kind of sink, what each observes.
pub fn compare(rewrite: &Rewrite, old: &Node, new: &Node) -> Option<Vec<(Observation, Observation)>> {
    let (old, new) = (Sink::of(rewrite.before, old, rewrite.target)?, Sink::of(rewrite.after, new, rewrite.target)?);
    let pairs = (old.kind == new.kind).then(|| old.observations.into_iter().zip(new.observations))?;
    pairs.map(|((old, a), (new, b))| (a == b).then_some((old, new))).collect()
}

impl Sink {
    fn of(dag: &Dag, node: &Node, target: TargetInfo) -> Option<Sink> {
        let whole = |value| Some((Observation::whole(value), shape_of(dag, value, target)?));
        let (kind, observations) = match (node.op(), &node.operands[..]) {
            (Opcode::Store, &[_, value, address, _]) => {
                let stored = memory::stored_shape(dag, node)?;
                let observation = Observation { value, part: Observed::Stored(stored.width) };
                (Kind::Store, vec![(observation, Shape { lanes: 1, width: stored.bits() }), whole(address)?])
            }
            (Opcode::Load, &[_, address, _]) => (Kind::Load(memory::Load::of(node)?.shape), vec![whole(address)?]),
            (Opcode::CopyToReg, &[_, register, value, ..]) => (Kind::CopyTo(register), vec![whole(value)?]),
            (Opcode::Brcond, &[_, value, block]) => {
                shape_of(dag, value, target)?;
                (Kind::BranchTo(block), vec![(Observation { value, part: Observed::Condition }, BIT)])
            }
            (Opcode::BrCc, &[_, code, value, other, block]) => {
                let part = Observed::Comparison(other, Arc::new(comparison(dag, [value, other, code], target)?));
                (Kind::BranchTo(block), vec![(Observation { value, part }, BIT)])
            }
            _ => return None,
        };
        Some(Sink { kind, observations })
    }
}

/// The `setcc` that a `br_cc` holds.
fn comparison(dag: &Dag, operands: [Value; 3], target: TargetInfo) -> Option<Program> {
    let id = NodeId(u32::MAX);
    let node = Node {
        id,
        opcode: Opcode::Setcc.name().into(),
        types: "i1".into(),
        operands: operands[..].into(),
        ..Node::default()
    };
    let nodes = operands.iter().filter_map(|operand| dag.get(operand.node).cloned()).chain([Arc::new(node)]);
    let program = Program::new(&nodes.collect::<Dag>(), &[id.into()], target, |value| value.node != id).ok()?;
    let is_known = program.inputs().all(|(value, _)| value.node != id);
    is_known.then_some(program)
}

impl Observation {
    pub fn whole(value: Value) -> Observation {
        Observation { value, part: Observed::Whole }
    }

    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        let other = if let Observed::Comparison(other, _) = self.part { Some(other) } else { None };
        [self.value].into_iter().chain(other)
    }

    /// Takes a datum for each of [`Self::values`].
    pub fn read(&self, data: &mut impl Iterator<Item = Datum>, undef: Undef, big_endian: bool) -> Option<Datum> {
        let datum = data.next()?;
        // In a DAG, a branch on poison goes either way.
        let taken = |lane: &Lane, width| if lane.poison { Lane::undef(1) } else { lane.any_resized(width, 1) };
        Some(match &self.part {
            Observed::Whole => datum,
            &Observed::Stored(width) => {
                let stored = Shape { width, ..datum.shape() };
                let unit = if stored.bits().is_multiple_of(8) { 8 } else { 1 };
                stored.filled(|at| datum.lanes[at].any_resized(datum.width, width)).bitcast_to(unit, big_endian)
            }
            Observed::Condition => BIT.filled(|_| taken(&datum.lanes[0], datum.width)),
            Observed::Comparison(_, program) => {
                let other = data.next()?;
                let bit =
                    program.run(undef, |value, _| if value == self.value { datum.clone() } else { other.clone() });
                let bit = bit.ok()?.pop()?;
                BIT.filled(|_| taken(&bit.lanes[0], 1))
            }
        })
    }
}
