//! The inputs of a cone: which both sides share, what is known of each, and whether it may be anything else.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Window;
use super::obligations::Obligations;
use super::rewrite::{AFTER, BEFORE, Rewrite};
use super::verdict::Reason;
use crate::eval::symbolic::{Lane, Lanes, Role, Run, Terms};
use crate::eval::{self, Access, Program, Shape};
use crate::graph::{Dag, Node, NodeId, Opcode, Value};
use crate::trace::StepKind;

/// Addresses that are this far apart satisfy any usual alignment.
pub const PAGE_BITS: usize = 12;

pub struct Leaves {
    pub list: Vec<Leaf>,
    /// For each side, where its inputs are in the list.
    places: [FxHashMap<Value, usize>; 2],
}

pub struct Leaf {
    pub value: Value,
    /// The bits that are free to choose.
    pub source: Shape,
    pub form: Form,
    shape: Shape,
    pub kind: Kind,
    pub may_be_poison: bool,
    is_read: [bool; 2],
}

/// How a leaf's value follows from its source.
#[derive(Clone, Copy)]
pub enum Form {
    /// So many zeros below it, and zeros above.
    Shifted(usize),
    Signed,
    Loaded(Access),
    /// It is what an access of the step's window finds in memory.
    InMemory,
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
        let mut leaves = Leaves { list: Vec::new(), places: Default::default() };
        // By their names after the step.
        let mut shared: FxHashMap<Value, usize> = FxHashMap::default();
        for (side, dag) in rewrite.graphs().into_iter().enumerate() {
            let is_in_memory = |value| step.memory.as_ref().is_some_and(|window| window.load(side, value).is_some());
            for (value, shape) in programs[side].inputs().filter(|&(value, _)| !is_in_memory(value)) {
                let kept = Some(value).filter(|_| side == AFTER || rewrite.keeps(value.node));
                let name = if side == BEFORE { assumed_replacement(value).or(kept) } else { kept };
                let equal =
                    equal_values.get(&value).filter(|_| side == AFTER).and_then(|old| leaves.places[BEFORE].get(old));
                let known = equal.or_else(|| shared.get(&name?)).copied();
                let at = known.unwrap_or_else(|| {
                    leaves.list.push(Leaf::new(rewrite, dag, value, shape));
                    leaves.list.len() - 1
                });
                shared.extend(name.map(|name| (name, at)));
                leaves.places[side].insert(value, at);
                leaves.list[at].is_read[side] = true;
            }
        }
        leaves.apply_assertions(rewrite.before, opened);
        leaves.mark_private_leaves(rewrite, step);
        step.memory.iter().for_each(|window| leaves.add_memory(rewrite, window));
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
            // Other users of a computed value may see what breaks the assertion.
            if leaf.source != leaf.shape || leaf.may_be_poison {
                continue;
            }
            let named = node.operands.get(1).and_then(|it| Shape::fixed(dag.get(it.node)?.named_type()?));
            let alignment: Option<u64> = node.integer().and_then(|bytes| bytes.try_into().ok());
            let zeros = alignment.map(|bytes| bytes.trailing_zeros() as usize);
            match (node.op(), named.filter(|it| it.width < leaf.shape.width), zeros) {
                (Opcode::AssertZext, Some(named), _) => leaf.source.width = named.width,
                (Opcode::AssertSext, Some(named), _) => (leaf.source.width, leaf.form) = (named.width, Form::Signed),
                (Opcode::AssertAlign, _, Some(zeros)) if zeros < leaf.shape.width => {
                    (leaf.source.width, leaf.form) = (leaf.shape.width - zeros, Form::Shifted(zeros));
                }
                _ => {}
            }
        }
    }

    /// Marks the leaves that the step makes or replaces.
    fn mark_private_leaves(&mut self, rewrite: &Rewrite, step: &Obligations) {
        let is_private = |leaf: &Leaf, side: usize| {
            leaf.kind != Kind::Cut && leaf.is_read[side] && !leaf.is_read[1 - side] && !rewrite.keeps(leaf.value.node)
        };
        let mut has_new_leaves = false;
        for leaf in self.list.iter_mut().filter(|leaf| is_private(leaf, AFTER)) {
            let Some(node) = rewrite.after.get(leaf.value.node) else { continue };
            if node.op() == Opcode::FrameIndex && step.memory.is_some() && leaf.shape.width > PAGE_BITS + 1 {
                // A slot that the step makes is as aligned as it needs, and far from the end of memory.
                (leaf.source.width, leaf.form) = (leaf.shape.width - PAGE_BITS - 1, Form::Shifted(PAGE_BITS));
                leaf.kind = Kind::Free;
            } else {
                (leaf.kind, has_new_leaves) = (Kind::Opaque(Reason::unknown(node)), true);
            }
        }
        // A legalizer may find a node that it has legalized before, through memory or a call.
        let is_found = |leaf: &Leaf| leaf.kind == Kind::Free && !leaf.is_read[BEFORE] && rewrite.keeps(leaf.value.node);
        for leaf in self.list.iter_mut().filter(|leaf| rewrite.kind == StepKind::Legalize && is_found(leaf)) {
            leaf.kind =
                rewrite.after.get(leaf.value.node).map_or(Kind::Free, |node| Kind::Uncertain(Reason::unknown(node)));
        }
        for leaf in self.list.iter_mut().filter(|leaf| is_private(leaf, BEFORE)) {
            let Some(node) = rewrite.before.get(leaf.value.node) else { continue };
            if step.replacements.contains_key(&leaf.value) || rewrite.after.contains(node.id) {
                leaf.kind = Kind::Opaque(Reason::unknown(node));
            } else if has_new_leaves || !rewrite.kind.is_pop() {
                leaf.kind = Kind::Uncertain(Reason::unknown(node));
            }
        }
    }

    fn add_memory(&mut self, rewrite: &Rewrite, window: &Window) {
        for (side, dag) in rewrite.graphs().into_iter().enumerate() {
            for member in &window.sides[side] {
                let (Some(node), None) = (dag.get(member.id), self.in_memory(member.id)) else { continue };
                let has_counterpart = !member.is_changed
                    || window.sides[1 - side].iter().any(|other| other.writes() == member.writes() && other.is_changed);
                if member.writes() && !has_counterpart {
                    // An address that goes with its store has not been folded away for what LLVM knows of it.
                    self.list
                        .iter_mut()
                        .filter(|it| matches!(it.kind, Kind::Address(_)))
                        .for_each(|it| it.is_read = [true; 2]);
                }
                let is_explained = has_counterpart || window.stores_before(side, member).next().is_some();
                let may_be_known = window.has_hidden_neighbour
                    || !(member.writes() || is_explained && member.place.has_unknown_contents());
                let kind = match has_known_contents(node) {
                    true if side == AFTER && !has_counterpart => Kind::Opaque(Reason::unknown(node)),
                    false if side == AFTER && !is_explained && !member.writes() => Kind::Opaque(Reason::unknown(node)),
                    false if side == AFTER || has_counterpart || !may_be_known => Kind::Free,
                    _ => Kind::Uncertain(Reason::unknown(node)),
                };
                let (value, shape, form) = (member.id.into(), member.access.shape, Form::InMemory);
                self.list.push(Leaf {
                    value,
                    source: shape,
                    form,
                    shape,
                    kind,
                    may_be_poison: !member.writes(),
                    is_read: [true; 2],
                });
            }
        }
    }

    /// The leaf for what an access finds in memory.
    pub fn in_memory(&self, access: NodeId) -> Option<usize> {
        self.list.iter().position(|leaf| matches!(leaf.form, Form::InMemory) && leaf.value.node == access)
    }

    /// Why no larger cone can do better. What the step made says more than what it replaced.
    pub fn opaque(&self) -> Option<Reason> {
        self.list.iter().rev().find_map(|leaf| match &leaf.kind {
            Kind::Opaque(reason) => Some(reason.clone()),
            _ => None,
        })
    }

    /// An uncertain leaf that only one side reads. LLVM may have seen through it.
    pub fn one_sided(&self, has_read_memory: impl Fn(usize, NodeId) -> bool) -> Option<Reason> {
        let is_one_sided = |leaf: &&Leaf| match leaf.form {
            Form::InMemory => has_read_memory(BEFORE, leaf.value.node) != has_read_memory(AFTER, leaf.value.node),
            _ => leaf.is_read != [true; 2],
        };
        self.list.iter().filter(is_one_sided).find_map(Leaf::uncertainty)
    }

    pub fn has_cuts(&self) -> bool {
        self.list.iter().any(|leaf| leaf.kind == Kind::Cut)
    }

    /// Where an input of one side's program is in the list.
    pub fn place(&self, side: usize, value: Value) -> usize {
        self.places[side][&value]
    }

    /// The variables of a leaf.
    pub fn source<'t>(&self, terms: &'t Terms, at: usize, Shape { lanes, width }: Shape) -> Lanes<'t> {
        // LLVM merges and retypes accesses as if poison in memory did not spread, so memory is poison all over or nowhere.
        let is_in_memory = |leaf: &Leaf| matches!(leaf.form, Form::InMemory);
        let memory = self
            .list
            .iter()
            .position(|leaf| is_in_memory(leaf) && leaf.may_be_poison)
            .filter(|_| is_in_memory(&self.list[at]));
        let lane = |index: u32| {
            let (owner, place) = memory.map_or((at, index), |first| (first, 0));
            let poison = self.list[at].may_be_poison.then(|| terms.variable(Role::Poison, owner as u64, place, 1));
            Lane::exact(terms.variable(Role::Bits, at as u64, index, width)).poisoned(terms.any(poison))
        };
        (0..lanes as u32).map(lane).collect()
    }

    pub fn lanes<'t>(&self, run: &Run<'t>, at: usize) -> Lanes<'t> {
        let Leaf { value, source, form, shape, .. } = self.list[at];
        let lanes = self.source(run.terms, at, source);
        run.begin(value);
        match form {
            Form::Shifted(by) => {
                lanes.iter().map(|lane| lane.zext(shape.width).moved(|bits| bits << bits.like(by as i128))).collect()
            }
            Form::Signed => lanes.iter().map(|&lane| run.sext(lane, shape.width)).collect(),
            Form::Loaded(access) => access.extended(run, &lanes),
            Form::InMemory => lanes,
        }
    }
}

impl Leaf {
    fn new(rewrite: &Rewrite, dag: &Dag, value: Value, shape: Shape) -> Leaf {
        let node = dag.get(value.node).expect("a program's inputs are in its graph");
        let load = Access::of(dag, node, rewrite.target).filter(|it| it.stored.is_none() && value.result == 0);
        let is_object = node.op() == Opcode::FrameIndex || node.global().is_some_and(|(_, offset)| offset == 0);
        let kind = match load {
            _ if eval::knows(dag, value, rewrite.target) => Kind::Cut,
            Some(_) if !has_known_contents(node) => Kind::Free,
            _ if node.op() == Opcode::CopyFromReg => Kind::Free,
            _ if is_object => Kind::Address(Reason::Alignment(node.id, node.opcode.text())),
            _ => Kind::Uncertain(Reason::unknown(node)),
        };
        Leaf {
            value,
            source: load.map_or(shape, |load| load.shape),
            form: load.map_or(Form::Shifted(0), Form::Loaded),
            shape,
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
}

fn has_known_contents(node: &Node) -> bool {
    node.memory().is_some_and(|access| access.has_known_contents)
}
