//! The inputs of a cone: which both sides share, what is known of each, and whether it may be anything else.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Load, MemoryRange};
use super::obligations::Obligations;
use super::{Reason, Rewrite};
use crate::eval::{self, Datum, Lane, Program, Shape, signed};
use crate::graph::{Dag, Extension, NodeId, Opcode, Value};

pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;

pub struct Leaves {
    pub list: Vec<FreeVariable>,
    /// For each side, where its inputs are in the list.
    places: [FxHashMap<Value, usize>; 2],
    big_endian: bool,
}

pub struct FreeVariable {
    pub value: Value,
    /// The bits that are free to choose. The value is these, shifted and extended.
    pub source: Shape,
    shift: usize,
    extension: Extension,
    shape: Shape,
    /// For a new load: its bytes that old loads read too, as the byte here, the other leaf and the byte there.
    shared_bytes: Vec<(usize, usize, usize)>,
    pub kind: Kind,
    pub may_be_poison: bool,
    is_read: [bool; 2],
}

#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    /// Each value of its source can occur.
    Free,
    /// That of an object, whose alignment LLVM knows and the trace does not say.
    Address(Reason),
    /// LLVM may know more about it.
    Uncertain(Reason),
    /// The step makes or replaces it, and nothing is known of how.
    Opaque(Reason),
    /// A node that a larger cone would evaluate.
    Cut,
}

impl Leaves {
    /// `equal_values` leads from new values to old ones that are the same, and `assumed_replacement` the other way.
    pub fn new(
        rewrite: &Rewrite,
        step: &Obligations,
        programs: [&Program; 2],
        opened: &FxHashSet<NodeId>,
        equal_values: &FxHashMap<Value, Value>,
        assumed_replacement: impl Fn(Value) -> Option<Value>,
    ) -> Leaves {
        let mut leaves = Leaves { list: Vec::new(), places: Default::default(), big_endian: rewrite.target.big_endian };
        // By their names after the step.
        let mut shared: FxHashMap<Value, usize> = FxHashMap::default();
        for (side, dag) in [(BEFORE, rewrite.before), (AFTER, rewrite.after)] {
            for (value, shape) in programs[side].inputs() {
                let kept = Some(value).filter(|_| side == AFTER || rewrite.keeps(value.node));
                let name = if side == BEFORE { assumed_replacement(value).or(kept) } else { kept };
                let equal =
                    equal_values.get(&value).filter(|_| side == AFTER).and_then(|old| leaves.places[BEFORE].get(old));
                let known = equal.or_else(|| shared.get(&name?)).copied();
                let at = known.unwrap_or_else(|| {
                    leaves.list.push(FreeVariable::new(rewrite, dag, value, shape));
                    leaves.list.len() - 1
                });
                shared.extend(name.map(|name| (name, at)));
                leaves.places[side].insert(value, at);
                leaves.list[at].is_read[side] = true;
            }
        }
        leaves.apply_assertions(rewrite.before, opened);
        leaves.relate_new_leaves(rewrite, step);
        leaves
    }

    /// Only inputs that keep the assertions made of them are worth trying.
    fn apply_assertions(&mut self, dag: &Dag, opened: &FxHashSet<NodeId>) {
        let nodes = opened
            .iter()
            .filter_map(|&id| dag.get(id))
            .filter(|node| matches!(node.op(), Opcode::AssertZext | Opcode::AssertSext | Opcode::AssertAlign));
        let mut assertions: Vec<_> = nodes.collect();
        assertions.sort_by_key(|node| node.id);
        for node in assertions {
            let Some(&at) = node.operands.first().and_then(|first| self.places[BEFORE].get(first)) else { continue };
            let leaf = &mut self.list[at];
            // A load's source has to stay what is in memory.
            if leaf.source != leaf.shape || dag.get(leaf.value.node).is_some_and(|it| it.op() == Opcode::Load) {
                continue;
            }
            let named = node.operands.get(1).and_then(|it| Shape::fixed(dag.get(it.node)?.named_type()?));
            let alignment: Option<u64> = node.integer().and_then(|bytes| bytes.try_into().ok());
            let zeros = alignment.map(|bytes| bytes.trailing_zeros() as usize);
            match (node.op(), named.filter(|it| it.width < leaf.shape.width), zeros) {
                (Opcode::AssertZext, Some(named), _) => leaf.source.width = named.width,
                (Opcode::AssertSext, Some(named), _) => {
                    (leaf.source.width, leaf.extension) = (named.width, Extension::Sign)
                }
                (Opcode::AssertAlign, _, Some(zeros)) if zeros < leaf.shape.width => {
                    (leaf.source.width, leaf.shift) = (leaf.shape.width - zeros, zeros);
                }
                _ => {}
            }
        }
    }

    /// Relates new loads to old ones, and marks the other leaves that the step makes or replaces.
    fn relate_new_leaves(&mut self, rewrite: &Rewrite, step: &Obligations) {
        let is_private = |leaf: &FreeVariable, side: usize| {
            leaf.kind != Kind::Cut && leaf.is_read[side] && !leaf.is_read[1 - side] && !rewrite.keeps(leaf.value.node)
        };
        let new_leaves: Vec<usize> = (0..self.list.len()).filter(|&at| is_private(&self.list[at], AFTER)).collect();
        let place = |dag: &Dag, leaf: &FreeVariable| MemoryRange::of(dag, dag.get(leaf.value.node)?);
        let olds = self.list.iter().enumerate().filter(|(_, leaf)| leaf.is_read[BEFORE] && !new_leaves.is_empty());
        let olds: Vec<(usize, MemoryRange)> =
            olds.filter_map(|(at, leaf)| Some((at, place(rewrite.before, leaf)?))).collect();
        for &at in &new_leaves {
            let Some(node) = rewrite.after.get(self.list[at].value.node) else { continue };
            let (mut shared_bytes, mut uncertain_sources) = (Vec::new(), 0);
            let own = place(rewrite.after, &self.list[at]);
            for (own, (old_load, other)) in own.iter().flat_map(|own| olds.iter().map(move |old| (own, old))) {
                if own.overlaps(other) {
                    let common = own.bytes.start.max(other.bytes.start)..own.bytes.end.min(other.bytes.end);
                    let index = |place: &MemoryRange, byte: i128| (byte - place.bytes.start) as usize;
                    shared_bytes.extend(common.map(|byte| (index(own, byte), *old_load, index(other, byte))));
                    self.list[*old_load].is_read[AFTER] = true;
                    uncertain_sources += usize::from(self.list[*old_load].kind != Kind::Free);
                }
            }
            let leaf = &mut self.list[at];
            shared_bytes.sort_unstable();
            let is_covered = shared_bytes.iter().map(|byte| byte.0).eq(0..leaf.source.bits() / 8);
            leaf.kind = match shared_bytes.is_empty() {
                true => Kind::Opaque(Reason::unknown(node)),
                false if is_covered && uncertain_sources == 0 => Kind::Free,
                false => Kind::Uncertain(Reason::unknown(node)),
            };
            leaf.shared_bytes = shared_bytes;
        }
        for leaf in self.list.iter_mut().filter(|leaf| is_private(leaf, BEFORE)) {
            let Some(node) = rewrite.before.get(leaf.value.node) else { continue };
            if step.replacements.contains_key(&leaf.value) || rewrite.after.contains(node.id) {
                leaf.kind = Kind::Opaque(Reason::unknown(node));
            } else if !new_leaves.is_empty() || !rewrite.step.kind.is_pop() {
                leaf.kind = Kind::Uncertain(Reason::unknown(node));
            }
        }
    }

    /// Why no larger cone can do better. What the step made says more than what it replaced.
    pub fn opaque(&self) -> Option<Reason> {
        self.list.iter().rev().find_map(|leaf| match &leaf.kind {
            Kind::Opaque(reason) => Some(reason.clone()),
            _ => None,
        })
    }

    /// An uncertain leaf that only one side reads. LLVM may have seen through it.
    pub fn one_sided(&self) -> Option<Reason> {
        self.list.iter().filter(|leaf| leaf.is_read != [true; 2]).find_map(FreeVariable::uncertainty)
    }

    pub fn has_cuts(&self) -> bool {
        self.list.iter().any(|leaf| leaf.kind == Kind::Cut)
    }

    pub fn lanes(&self) -> usize {
        self.list.iter().map(|leaf| leaf.shape.lanes).sum()
    }

    /// An input of one side's program.
    pub fn input(&self, side: usize, value: Value, sources: &[Datum], filler: Option<u64>) -> Datum {
        self.datum(self.places[side][&value], sources, filler)
    }

    /// A leaf's value. The bits that an extending load leaves open are taken from `filler`, if there is one.
    pub fn datum(&self, at: usize, sources: &[Datum], filler: Option<u64>) -> Datum {
        let (leaf, mut source) = (&self.list[at], sources[at].clone());
        if !leaf.shared_bytes.is_empty() {
            let mut bytes = source.bitcast_to(8, self.big_endian);
            for run in leaf.shared_bytes.chunk_by(|a, b| a.1 == b.1) {
                let theirs = sources[run[0].1].bitcast_to(8, self.big_endian);
                run.iter().for_each(|&(here, _, there)| bytes.lanes[here] = theirs.lanes[there].clone());
            }
            source = bytes.bitcast_to(leaf.source.width, self.big_endian);
        }
        let (from, to) = (leaf.source.width, leaf.shape.width);
        if from == to {
            return source;
        }
        leaf.shape.filled(|index| match (&source.lanes[index], leaf.extension, filler) {
            (lane, ..) if lane.poison => Lane::POISON,
            (lane, Extension::Zero, _) => Lane::new(&lane.bits << leaf.shift, to),
            (lane, Extension::Sign, _) => Lane::new(signed(&lane.bits, from), to),
            (lane, Extension::Any, None) => lane.any_resized(from, to),
            (lane, Extension::Any, Some(high)) => Lane::new(&lane.bits | (IBig::from(high.cast_signed()) << from), to),
        })
    }
}

impl FreeVariable {
    fn new(rewrite: &Rewrite, dag: &Dag, value: Value, shape: Shape) -> FreeVariable {
        let node = dag.get(value.node).expect("a program's inputs are in its graph");
        let load = Load::of(node);
        let is_object =
            node.op() == Opcode::FrameIndex || (node.op() == Opcode::GlobalAddress && node.detail.ends_with(" 0"));
        let kind = match load {
            _ if eval::knows(dag, value, rewrite.target) => Kind::Cut,
            Some(_) if !node.memory().is_some_and(|access| access.has_known_contents) => Kind::Free,
            _ if node.op() == Opcode::CopyFromReg => Kind::Free,
            _ if is_object => Kind::Address(Reason::Alignment(node.id, node.opcode.text())),
            _ => Kind::Uncertain(Reason::unknown(node)),
        };
        let Load { shape: source, extension } = load.unwrap_or(Load { shape, extension: Extension::Zero });
        FreeVariable {
            value,
            source,
            shift: 0,
            extension,
            shape,
            shared_bytes: Vec::new(),
            kind,
            // LLVM takes a register to hold bits, and never poison.
            may_be_poison: node.op() != Opcode::CopyFromReg && !node.is_leaf(),
            is_read: [false; 2],
        }
    }

    /// Why some of its values may never occur.
    pub fn uncertainty(&self) -> Option<Reason> {
        match &self.kind {
            Kind::Free => None,
            Kind::Address(reason) | Kind::Uncertain(reason) | Kind::Opaque(reason) => Some(reason.clone()),
            Kind::Cut => Some(Reason::TooLarge),
        }
    }

    /// The source that comes nearest to giving this value.
    pub fn source_of(&self, datum: &Datum) -> Option<Datum> {
        let lane = |lane: &Lane| {
            if lane.poison { Lane::POISON } else { Lane::new(&lane.bits >> self.shift, self.source.width) }
        };
        (datum.shape() == self.shape).then(|| self.source.filled(|at| lane(&datum.lanes[at])))
    }

    /// Whether other leaves give all its bits.
    pub fn is_determined(&self) -> bool {
        self.kind == Kind::Free && !self.shared_bytes.is_empty()
    }
}
