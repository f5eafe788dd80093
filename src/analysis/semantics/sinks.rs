//! The nodes that certainly observe their operands: stores, loads, copies to registers and branches.

use std::sync::Arc;

use super::rewrite::Rewrite;
use crate::eval::symbolic::{Evaluation, Lane, Lanes, Run};
use crate::eval::{Access, Program, Shape, TargetInfo, shape_of};
use crate::graph::{Dag, Node, NodeId, Opcode, Value};

/// As much of a value as someone sees.
#[derive(Clone)]
pub struct Observation {
    pub value: Value,
    pub part: Observed,
}

#[derive(Clone)]
pub enum Observed {
    Whole,
    /// The bytes in memory.
    Stored(Access),
    /// Whether a branch is taken.
    Condition(TargetInfo),
    /// The same, for one that compares the value with another.
    Comparison(Value, NodeId, Arc<Program>),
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
            (Opcode::Load | Opcode::Store, _) if node.memory().is_none_or(|it| it.indexing.is_none()) => {
                let access = Access::of(dag, node, target)?;
                let stored = access.stored.map(|value| {
                    (Observation { value, part: Observed::Stored(access) }, Shape { lanes: access.size(), width: 8 })
                });
                let kind = if stored.is_some() { Kind::Store } else { Kind::Load(access.shape) };
                (kind, stored.into_iter().chain([whole(access.pointer)?]).collect())
            }
            (Opcode::CopyToReg, &[_, register, value, ..]) => (Kind::CopyTo(register), vec![whole(value)?]),
            (Opcode::Brcond, &[_, value, block]) => {
                shape_of(dag, value, target)?;
                (Kind::BranchTo(block), vec![(Observation { value, part: Observed::Condition(target) }, BIT)])
            }
            (Opcode::BrCc, &[_, code, value, other, block]) => {
                let part =
                    Observed::Comparison(other, node.id, Arc::new(comparison(dag, [value, other, code], target)?));
                (Kind::BranchTo(block), vec![(Observation { value, part }, BIT)])
            }
            _ => return None,
        };
        Some(Sink { kind, observations })
    }
}

const COMPARISON: NodeId = NodeId(u32::MAX);

/// The `setcc` that a `br_cc` holds.
fn comparison(dag: &Dag, operands: [Value; 3], target: TargetInfo) -> Option<Program> {
    let (id, opcode) = (COMPARISON, Opcode::Setcc.name().into());
    let node = Node { id, opcode, types: "i1".into(), operands: operands[..].into(), ..Node::default() };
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
        let other = if let Observed::Comparison(other, ..) = self.part { Some(other) } else { None };
        [self.value].into_iter().chain(other)
    }

    pub fn read<'t>(&self, run: &Run<'t>, values: &Evaluation<'_, 't>) -> Lanes<'t> {
        let lanes = values.get(self.value);
        // A branch on an undefined bit goes either way, as one on poison does.
        let taken = |bit: Lane<'t>| vec![bit.poisoned(bit.free)];
        match &self.part {
            Observed::Whole => lanes.to_vec(),
            Observed::Stored(access) => access.stored_bytes(run, lanes),
            Observed::Condition(target) => taken(target.condition(run, lanes[0])),
            Observed::Comparison(.., program) => {
                taken(program.build(run, |value, _, _| values.get(value).to_vec()).get(COMPARISON.into())[0])
            }
        }
    }
}
