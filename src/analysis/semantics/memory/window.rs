//! The accesses that a step changes, those that may touch the same bytes, and the orders that the step gives up.

use rustc_hash::{FxHashMap, FxHashSet};

use super::order::{MAX_PASSED, Order, depends, has_unknown_effect, is_access, is_chained_to_root};
use super::place::{Base, Place, Relation};
use crate::analysis::semantics::rewrite::{AFTER, BEFORE, Rewrite, forwarded};
use crate::analysis::semantics::verdict::Reason;
use crate::eval::Access;
use crate::graph::{Claims, Dag, Node, NodeId, Opcode, Value};
use crate::trace::Replacement;

/// How many nodes under a replaced value are searched for the loads that a new one stands for.
const MAX_SEARCHED: usize = 64;

pub struct Window {
    /// For each side, the accesses that are evaluated, none before one that precedes it.
    pub sides: [Vec<Member>; 2],
    /// The pairs after the step that are in no order, and so must not touch the same bytes.
    pub unordered: Vec<[usize; 2]>,
    /// A new access has a base that no old one has, so only its address tells which bytes it touches.
    pub has_new_base: bool,
    /// LLVM may know what memory holds before the first access, or that nothing reads what the last one stores.
    pub has_hidden_neighbour: bool,
    pub unchecked: Option<Reason>,
    order: Order,
}

#[derive(Clone)]
pub struct Member {
    pub id: NodeId,
    pub access: Access,
    pub place: Place,
    pub claims: Claims,
    pub is_changed: bool,
    /// It goes with its last user, and the root never followed it. So only the loads that go too could see it.
    pub is_dead: bool,
    is_volatile: bool,
    /// In the order.
    index: usize,
}

/// For each side and each member of the order: the access, if it is one there.
struct Accesses<'a> {
    rewrite: &'a Rewrite<'a>,
    order: &'a Order,
    sides: [Vec<Option<Member>>; 2],
}

impl Member {
    pub fn writes(&self) -> bool {
        self.access.stored.is_some()
    }

    pub fn has_base_of(&self, other: &Member) -> bool {
        self.place.base == other.place.base
    }

    /// From its base.
    pub fn offset(&self) -> i128 {
        self.place.bytes.start
    }
}

impl Window {
    pub fn of(
        rewrite: &Rewrite,
        rewritten: &[NodeId],
        replacements: &FxHashMap<Value, Value>,
    ) -> Result<Window, Reason> {
        let made = live_additions(rewrite);
        let mut touched =
            made.iter().chain(rewritten).flat_map(|&id| rewrite.graphs().map(|dag| dag.get(id))).flatten();
        if let Some(node) = touched.find(|node| has_unknown_effect(node)) {
            return Err(Reason::unknown(node));
        }
        let gone = rewrite.effects.removed.iter().filter(|&&id| rewrite.before.get(id).is_some_and(|it| is_access(it)));
        let mut changed: Vec<NodeId> = rewritten.iter().chain(&made).chain(gone).copied().collect();
        // A replacement may be an access that was there already, or be computed from one.
        let replacing: Vec<NodeId> = rewrite.effects.replaced.iter().map(|pair| pair.1.node).collect();
        let replaces_access = |pair: &&Replacement| {
            let ops =
                [rewrite.before.get(pair.0.node), rewrite.after.get(pair.1.node)].map(|node| node.map(|it| it.op()));
            ops[0] == ops[1]
                && rewrite.after.get(pair.1.node).is_some_and(|node| is_access(node) && is_merged(rewrite, pair))
        };
        changed.extend(rewrite.effects.replaced.iter().filter(replaces_access).map(|pair| pair.1.node));
        changed.extend(loads_under(rewrite, BEFORE, rewritten, &made));
        changed.extend(loads_under(rewrite, AFTER, &[&replacing[..], &made].concat(), rewritten));
        let has_chain = |node: &Node| node.type_names().any(|name| name == "ch") && node.op() != Opcode::CopyFromReg;
        changed.retain(|&id| rewrite.graphs().iter().any(|dag| dag.get(id).is_some_and(|node| has_chain(node))));
        changed.sort_unstable();
        changed.dedup();
        let order = Order::around(rewrite, &changed)?;
        let accesses = Accesses::of(rewrite, &order, &changed, replacements)?;

        let mut is_evaluated: Vec<bool> = (0..order.members.len()).map(|at| accesses.is_relevant(at)).collect();
        let mut has_hidden_neighbour = accesses.has_hidden_neighbour(&is_evaluated);
        for at in accesses.separated(&is_evaluated)? {
            (is_evaluated[at], has_hidden_neighbour) = (false, true);
        }
        let sides = [BEFORE, AFTER].map(|side| {
            let mut members: Vec<Member> = accesses.on(side).filter(|it| is_evaluated[it.index]).cloned().collect();
            members.sort_by_key(|it| (order.rank(side, it.index), it.id));
            members
        });
        let (mut unordered, mut unchecked) = (Vec::new(), None);
        for pair in accesses.lost_orders(&is_evaluated) {
            let ids = pair.map(|at| order.members[at]);
            let paths = [depends(rewrite.after, ids[0], ids[1]), depends(rewrite.after, ids[1], ids[0])];
            let places = ids.map(|id| sides[AFTER].iter().position(|it| it.id == id));
            let are_plain = pair.iter().all(|&at| accesses.sides[AFTER][at].as_ref().is_some_and(|it| !it.is_volatile));
            match places {
                _ if paths.contains(&Some(true)) => {}
                _ if paths.contains(&None) => _ = unchecked.get_or_insert(Reason::TooLarge),
                [Some(one), Some(other)] if sides[AFTER][one].writes() || sides[AFTER][other].writes() => {
                    unordered.push([one, other])
                }
                _ => _ = unchecked.get_or_insert(if are_plain { Reason::Alias(ids) } else { Reason::Order }),
            }
        }
        let is_volatile = |side: usize| sides[side].iter().any(|it| it.is_changed && it.is_volatile);
        unchecked = unchecked
            .or((is_volatile(BEFORE) && !is_volatile(AFTER) || loses_a_copy(rewrite, &changed))
                .then_some(Reason::Order));
        let has_new_base =
            sides[AFTER].iter().any(|new| sides[BEFORE].iter().all(|old| old.place.base != new.place.base));
        Ok(Window { sides, unordered, has_new_base, has_hidden_neighbour, unchecked, order })
    }

    pub fn precedes(&self, side: usize, first: &Member, second: &Member) -> bool {
        self.order.precedes(side, first.index, second.index)
    }

    /// The load that gives this value, if it is evaluated.
    pub fn load(&self, side: usize, value: Value) -> Option<&Member> {
        self.sides[side].iter().find(|it| Value::from(it.id) == value && !it.writes())
    }

    /// The stores that a load may read from.
    pub fn stores_before<'a>(&'a self, side: usize, load: &'a Member) -> impl Iterator<Item = &'a Member> {
        self.sides[side]
            .iter()
            .filter(move |it| it.writes() && self.precedes(side, it, load) && self.may_overlap(it, load))
    }

    pub fn may_overlap(&self, one: &Member, other: &Member) -> bool {
        one.place.relation(&other.place) != Relation::Apart
    }

    /// The values that have to be known before a load's.
    pub fn needs(&self, side: usize, value: Value) -> Vec<Value> {
        let load = self.load(side, value).into_iter();
        load.flat_map(|load| self.stores_before(side, load).chain([load])).flat_map(operands).collect()
    }

    /// All that the accesses of one side read and give.
    pub fn values(&self, side: usize) -> impl Iterator<Item = Value> {
        self.sides[side].iter().flat_map(|it| operands(it).chain((!it.writes()).then_some(it.id.into())))
    }

    /// The nodes that put constant offsets on the bases.
    pub fn additions(&self) -> impl Iterator<Item = NodeId> {
        self.sides.iter().flatten().flat_map(|it| it.place.additions.iter().copied())
    }
}

fn operands(member: &Member) -> impl Iterator<Item = Value> + use<> {
    member.access.address_operands().chain(member.access.stored)
}

impl<'a> Accesses<'a> {
    fn of(
        rewrite: &'a Rewrite,
        order: &'a Order,
        changed: &[NodeId],
        replacements: &FxHashMap<Value, Value>,
    ) -> Result<Accesses<'a>, Reason> {
        let mut sides: [Vec<Option<Member>>; 2] = Default::default();
        for (side, dag) in rewrite.graphs().into_iter().enumerate() {
            for (index, &id) in order.members.iter().enumerate() {
                let node = dag.get(id).filter(|node| is_access(node) && !order.boundary.contains(&id));
                let is_changed = changed.contains(&id);
                let member = node.and_then(|node| {
                    let access = Access::of(dag, node, rewrite.target)?;
                    let renamed = |value| replacements.get(&value).copied().filter(|_| side == BEFORE).unwrap_or(value);
                    let (place, memory) = (Place::of(rewrite, dag, node, &access, renamed), node.memory());
                    let claims = memory.map(|it| it.claims).unwrap_or_default();
                    Some(Member {
                        id,
                        access,
                        place,
                        claims,
                        is_changed,
                        is_dead: is_changed
                            && rewrite.kind.is_pop()
                            && !rewrite.after.contains(id)
                            && !replacements.keys().any(|value| value.node == id)
                            && is_chained_to_root(dag, id) == Some(false),
                        is_volatile: memory.is_some_and(|it| it.is_ordered),
                        index,
                    })
                });
                if let Some(node) = node.filter(|_| is_changed && member.is_none()) {
                    return Err(Reason::unknown(node));
                }
                sides[side].push(member);
            }
        }
        // A store that nothing follows never happens. A legalizer hooks up its new ones later, though.
        let [olds, news] = &mut sides;
        for (old, new) in olds.iter_mut().zip(news).filter_map(|(old, new)| Some((old.as_mut()?, new))) {
            let is_replaced = replacements.keys().any(|value| value.node == old.id);
            let is_cut_off = || {
                let is_chained = rewrite.graphs().map(|dag| is_chained_to_root(dag, old.id));
                rewrite.kind.is_pop() && is_chained == [Some(true), Some(false)]
            };
            if old.writes() && new.is_some() && !order.is_followed(AFTER, old.index) && (is_replaced || is_cut_off()) {
                (old.is_changed, *new) = (true, None);
            }
        }
        Ok(Accesses { rewrite, order, sides })
    }

    fn on(&self, side: usize) -> impl Iterator<Item = &Member> {
        self.sides[side].iter().flatten()
    }

    fn changed(&self) -> impl Iterator<Item = &Member> {
        self.on(BEFORE).chain(self.on(AFTER)).filter(|it| it.is_changed)
    }

    fn is_relevant(&self, at: usize) -> bool {
        let mut versions = self.sides.iter().filter_map(|side| side[at].as_ref());
        versions
            .any(|it| it.is_changed || self.changed().any(|other| other.place.relation(&it.place) == Relation::Related))
    }

    /// Whether a member is there on that side, with an effect that is not known.
    fn is_unknown(&self, side: usize, at: usize) -> bool {
        let node = self.rewrite.graphs()[side].get(self.order.members[at]);
        self.sides.iter().all(|side| side[at].is_none()) && node.is_some_and(|it| it.op() != Opcode::Parts)
    }

    /// Whether a member that is not evaluated may write an access's bytes, or with `or_read` touch them.
    fn may_touch(&self, side: usize, at: usize, access: &Member, or_read: bool) -> bool {
        match &self.sides[side][at] {
            Some(other) => (or_read || other.writes()) && other.place.relation(&access.place) != Relation::Apart,
            None => self.is_unknown(side, at) && !access.place.is_private,
        }
    }

    fn has_hidden_neighbour(&self, is_evaluated: &[bool]) -> bool {
        let others = || (0..is_evaluated.len()).filter(|&at| !is_evaluated[at]);
        let is_marker = |at: usize| {
            self.rewrite.before.get(self.order.members[at]).is_some_and(|it| it.op() == Opcode::LifetimeEnd)
        };
        // LLVM drops a store for another only if it sees one address in both. It may in two sums that differ here.
        let is_register = |member: &Member| match member.place.base {
            Base::Value(base) => self.rewrite.after.get(base.node).is_some_and(|it| it.op() == Opcode::CopyFromReg),
            _ => false,
        };
        self.on(BEFORE).filter(|it| it.is_changed).any(|old| {
            others().filter(|&at| self.may_touch(BEFORE, at, old, false)).any(|at| match old.writes() {
                true => {
                    let may_be_same =
                        |other: &Member| other.has_base_of(old) || !is_register(old) && !is_register(other);
                    self.sides[BEFORE][at].as_ref().is_some_and(may_be_same)
                        || is_marker(at)
                        || self.order.members.len() > MAX_PASSED
                }
                false => self.order.precedes(BEFORE, at, old.index),
            })
        })
    }

    /// The accesses that cannot be evaluated with a changed one, because another may touch their bytes in between.
    fn separated(&self, is_evaluated: &[bool]) -> Result<Vec<usize>, Reason> {
        let mut separated = Vec::new();
        for side in [BEFORE, AFTER] {
            let evaluated = || self.on(side).filter(|it| is_evaluated[it.index]);
            for (first, last) in evaluated().flat_map(|first| evaluated().map(move |last| (first, last))) {
                let matters =
                    (first.is_changed || last.is_changed) && first.place.relation(&last.place) != Relation::Apart;
                let is_between = |&at: &usize| {
                    self.order.precedes(side, first.index, at)
                        && self.order.precedes(side, at, last.index)
                        && !is_evaluated[at]
                        && self.may_touch(side, at, first, first.is_changed && first.writes() && last.writes())
                };
                match (0..is_evaluated.len()).filter(|_| matters).find(is_between) {
                    Some(at) if first.is_changed && last.is_changed => {
                        return Err(Reason::Alias([first.id, self.order.members[at]]));
                    }
                    Some(_) => separated.push(if first.is_changed { last.index } else { first.index }),
                    None => {}
                }
            }
        }
        Ok(separated)
    }

    /// The pairs that may need an order, and that no chain near the step gives one afterwards.
    fn lost_orders(&self, is_evaluated: &[bool]) -> Vec<[usize; 2]> {
        let present: Vec<usize> = (0..is_evaluated.len())
            .filter(|&at| self.sides[AFTER][at].is_some() || self.is_unknown(AFTER, at))
            .collect();
        // A new access has to keep the orders of the old ones of its kind.
        let ancestors = |at: usize| match &self.sides[AFTER][at] {
            Some(new) if self.sides[BEFORE][at].is_none() => self
                .on(BEFORE)
                .filter(|old| old.is_changed && old.writes() == new.writes())
                .map(|old| old.index)
                .collect(),
            _ => vec![at],
        };
        let ancestors: Vec<Vec<usize>> = (0..is_evaluated.len()).map(ancestors).collect();
        let is_lost = |&[one, other]: &[usize; 2]| {
            let was_ordered = || {
                ancestors[one].iter().any(|&a| ancestors[other].iter().any(|&b| self.order.are_ordered(BEFORE, a, b)))
            };
            match [one, other].map(|at| self.sides[AFTER][at].as_ref()) {
                _ if self.order.are_ordered(AFTER, one, other) => false,
                [Some(a), Some(b)] if a.is_volatile && b.is_volatile && !a.writes() && !b.writes() => was_ordered(),
                [Some(a), Some(b)] if !a.writes() && !b.writes() || a.place.relation(&b.place) == Relation::Apart => {
                    false
                }
                [Some(a), Some(b)] if is_evaluated[one] && is_evaluated[other] && (a.is_changed || b.is_changed) => {
                    true
                }
                [Some(access), None] | [None, Some(access)] if access.place.is_private || access.place.is_constant => {
                    false
                }
                _ => was_ordered(),
            }
        };
        let pairs =
            present.iter().enumerate().flat_map(|(at, &one)| present[..at].iter().map(move |&other| [other, one]));
        pairs.filter(is_lost).collect()
    }
}

/// Whether a copy to a register, which one of these nodes followed, is left out of the chain.
fn loses_a_copy(rewrite: &Rewrite, changed: &[NodeId]) -> bool {
    let operands = changed
        .iter()
        .filter_map(|&id| rewrite.before.get(id))
        .flat_map(|node| node.operands.iter().take(MAX_SEARCHED));
    let mut copies = operands
        .map(|it| it.node)
        .filter(|&id| rewrite.kind.is_pop() && rewrite.before.get(id).is_some_and(|it| it.op() == Opcode::CopyToReg));
    let is_replaced = |id: NodeId| rewrite.effects.replaced.iter().any(|pair| pair.0.node == id);
    copies.any(|id| {
        !is_replaced(id) && rewrite.graphs().map(|dag| is_chained_to_root(dag, id)) == [Some(true), Some(false)]
    })
}

/// The added nodes that something uses.
fn live_additions(rewrite: &Rewrite) -> Vec<NodeId> {
    let effects = rewrite.effects;
    let used =
        effects.updated.iter().flat_map(|node| &node.operands).chain(effects.replaced.iter().map(|pair| &pair.1));
    let mut pending: Vec<NodeId> = used.chain(&effects.root).map(|value| value.node).collect();
    let (mut seen, mut live) = (FxHashSet::default(), Vec::new());
    while let Some(id) = pending.pop() {
        if let Some(node) = rewrite.after.get(id).filter(|_| !rewrite.before.contains(id) && seen.insert(id)) {
            live.push(id);
            pending.extend(node.operands.iter().map(|operand| operand.node));
        }
    }
    live
}

/// Whether a node is replaced by another that stands beside it, and not by the one that it follows.
fn is_merged(rewrite: &Rewrite, Replacement(old, new): &Replacement) -> bool {
    rewrite.before.get(old.node).and_then(|node| node.operands.first()).is_some_and(|chain| chain != new)
}

/// The loads under some nodes of one side that have the chain of a load of the other side, which may read their bytes.
fn loads_under(rewrite: &Rewrite, side: usize, nodes: &[NodeId], others: &[NodeId]) -> Vec<NodeId> {
    let chain_of = |dag: &Dag, id: NodeId| {
        Some(forwarded(rewrite.after, *dag.get(id).filter(|node| node.op() == Opcode::Load)?.operands.first()?))
    };
    let (dag, other) = (rewrite.graphs()[side], rewrite.graphs()[1 - side]);
    let chains: Vec<Value> = others.iter().filter_map(|&id| chain_of(other, id)).collect();
    let mut found: Vec<NodeId> = nodes.iter().copied().filter(|_| !chains.is_empty()).collect();
    let is_computed =
        |it: &&Value| dag.get(it.node).is_some_and(|node| !node.is_leaf() && node.type_name(it.result) != Some("ch"));
    for at in 0..MAX_SEARCHED {
        let Some(node) = found.get(at).and_then(|&id| dag.get(id)) else { break };
        for operand in node.operands.iter().filter(|_| !is_access(node)).take(MAX_SEARCHED).filter(is_computed) {
            if !found.contains(&operand.node) {
                found.push(operand.node);
            }
        }
    }
    found.retain(|&id| chain_of(dag, id).is_some_and(|chain| chains.contains(&chain)));
    found
}
