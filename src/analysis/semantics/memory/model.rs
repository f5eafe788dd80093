//! The bytes of memory as terms: what each load of a window reads, and what its stores leave behind.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::place::{Base, Relation};
use super::window::{Member, Window};
use crate::analysis::semantics::rewrite::{AFTER, BEFORE};
use crate::eval::Shape;
use crate::eval::symbolic::{Evaluation, Lane, Lanes, Run, Term};
use crate::graph::{NodeId, Value};

pub struct Memory<'a, 't> {
    window: &'a Window,
    /// What memory holds before the first access, as far as anything has asked. Both sides share it.
    initial: RefCell<Initial<'t>>,
}

#[derive(Default)]
struct Initial<'t> {
    /// Each with the access whose input it is.
    bytes: FxHashMap<(Base, i128), (Lane<'t>, NodeId)>,
    /// The same in order, with their addresses.
    addressed: Vec<(Base, Term<'t>, Lane<'t>)>,
    /// For each side, the accesses whose inputs it has read.
    sources: [FxHashSet<NodeId>; 2],
}

/// One side of a step, with the inputs for the bytes that an access finds, by the access and its shape in memory.
pub struct Side<'a, 't> {
    pub index: usize,
    pub run: &'a Run<'t>,
    pub values: &'a Evaluation<'a, 't>,
    pub input: &'a dyn Fn(NodeId, Shape) -> Lanes<'t>,
}

/// Something that the accesses after the step have to keep to.
pub enum Effect<'t> {
    /// The bytes that this store writes to, before and after.
    Bytes {
        store: NodeId,
        value: Value,
        old: Lanes<'t>,
        new: Lanes<'t>,
    },
    Address {
        access: NodeId,
        pointer: Value,
        is_poison: Term<'t>,
    },
    /// `is_certain` is false where LLVM may know more of the address.
    Alignment {
        access: NodeId,
        pointer: Value,
        claimed: u64,
        is_broken: Term<'t>,
        is_certain: bool,
    },
    Order {
        accesses: [NodeId; 2],
        pointer: Value,
        conflicts: Term<'t>,
    },
}

/// A store's bytes with their address.
struct Written<'a, 't> {
    store: &'a Member,
    address: Term<'t>,
    bytes: Lanes<'t>,
}

impl<'t> Side<'_, 't> {
    fn address(&self, member: &Member) -> Lane<'t> {
        member.access.address(self.run, |value| self.values.get(value)[0])
    }

    fn written<'a>(&self, store: &'a Member) -> Option<Written<'a, 't>> {
        let lanes = self.values.get(store.access.stored?);
        self.run.begin(store.id.into());
        Some(Written { store, address: self.address(store).bits, bytes: store.access.stored_bytes(self.run, lanes) })
    }
}

impl<'a, 't> Memory<'a, 't> {
    pub fn new(window: &'a Window) -> Memory<'a, 't> {
        Memory { window, initial: RefCell::default() }
    }

    pub fn has_read(&self, side: usize, access: NodeId) -> bool {
        self.initial.borrow().sources[side].contains(&access)
    }

    pub fn load(&self, side: &Side<'_, 't>, load: &Member) -> Lanes<'t> {
        let lanes = load.access.lanes_in(&self.loaded_bytes(side, load));
        side.run.begin(load.id.into());
        load.access.extended(side.run, &lanes)
    }

    fn loaded_bytes(&self, side: &Side<'_, 't>, load: &Member) -> Lanes<'t> {
        let stores: Vec<Written> =
            self.window.stores_before(side.index, load).filter_map(|it| side.written(it)).collect();
        self.read(side, load, side.address(load).bits, &stores)
    }

    /// The bytes at an access's place after these stores.
    fn read(&self, side: &Side<'_, 't>, at: &Member, address: Term<'t>, stores: &[Written<'_, 't>]) -> Lanes<'t> {
        let stores: Vec<&Written> = stores.iter().filter(|it| self.window.may_overlap(it.store, at)).collect();
        let byte = |(index, offset): (i128, i128)| {
            let covers = |it: &&Written| it.store.place.base == at.place.base && it.store.place.bytes.contains(&offset);
            let last = stores.iter().rposition(covers);
            let known = match last.map(|last| stores[last]) {
                Some(Written { store, bytes, .. }) => bytes[(offset - store.place.bytes.start) as usize],
                None => self.initial_byte(side, at, offset, address),
            };
            let later =
                stores[last.map_or(0, |last| last + 1)..].iter().filter(|it| it.store.place.base != at.place.base);
            later.fold(known, |earlier, Written { address: start, bytes, .. }| {
                let distance = address.zext(start.width()) - *start + start.like(index);
                (0..).zip(bytes).fold(earlier, |rest, (at, &byte)| Lane::ite(distance.is(at), byte, rest))
            })
        };
        (0..).zip(at.place.bytes.clone()).map(byte).collect()
    }

    fn initial_byte(&self, side: &Side<'_, 't>, at: &Member, offset: i128, address: Term<'t>) -> Lane<'t> {
        let (initial, base) = (&mut *self.initial.borrow_mut(), &at.place.base);
        if !initial.bytes.contains_key(&(base.clone(), offset)) {
            let terms = side.run.terms;
            let fresh =
                at.access.to_bytes(&(side.input)(at.id, at.access.shape), |more| Lane::exact(terms.word(0, more)));
            for ((index, offset), mut byte) in (0..).zip(at.place.bytes.clone()).zip(fresh) {
                if initial.bytes.contains_key(&(base.clone(), offset)) {
                    continue;
                }
                let address = address + address.like(index);
                let others = initial.addressed.iter().filter(|other| self.window.has_new_base && other.0 != *base);
                byte = others.fold(byte, |rest, &(_, there, other)| {
                    Lane::ite(there.equals(address.zext(there.width())), other, rest)
                });
                initial.addressed.push((base.clone(), address, byte));
                initial.bytes.insert((base.clone(), offset), (byte, at.id));
            }
        }
        let (byte, source) = initial.bytes[&(base.clone(), offset)];
        initial.sources[side.index].insert(source);
        byte
    }

    /// When the accesses before the step are defined: their addresses are, and those in no order do not conflict.
    pub fn is_defined(&self, old: &Side<'_, 't>) -> Term<'t> {
        let (members, terms) = (&self.window.sides[BEFORE], old.run.terms);
        let is_valid = |member: &Member| {
            let address = old.address(member);
            !address.poison & address.free.is(0) & stays_in_memory(address.bits, member)
        };
        let are_unordered =
            |a: &Member, b: &Member| !self.window.precedes(BEFORE, a, b) && !self.window.precedes(BEFORE, b, a);
        let conflicts = pairs(members).filter(|(a, b)| (a.writes() || b.writes()) && are_unordered(a, b));
        terms.all(members.iter().map(is_valid).chain(conflicts.map(|(a, b)| !self.conflict(old, a, b))))
    }

    /// When the accesses that alias analysis may know to be apart are so, with a pair of them.
    pub fn are_apart(&self, old: &Side<'_, 't>) -> Option<(Term<'t>, [NodeId; 2])> {
        let unknown =
            || pairs(&self.window.sides[BEFORE]).filter(|(a, b)| a.place.relation(&b.place) == Relation::Unknown);
        let (first, second) = unknown().find(|(a, b)| a.writes() || b.writes())?;
        Some((!old.run.terms.any(unknown().map(|(a, b)| overlap(old, a, b))), [first.id, second.id]))
    }

    pub fn effects(&self, old: &Side<'_, 't>, new: &Side<'_, 't>) -> Vec<Effect<'t>> {
        let (sides, terms, mut effects) = ([old, new], new.run.terms, Vec::new());
        let stores = sides
            .map(|side| self.window.sides[side.index].iter().filter_map(|it| side.written(it)).collect::<Vec<_>>());
        for Written { store, address, .. } in stores[AFTER].iter().chain(&stores[BEFORE]) {
            if let Some(value) =
                store.access.stored.filter(|_| store.is_changed && !store.is_dead && !store.place.is_private)
            {
                let [old, new] = sides.map(|side| self.read(side, store, *address, &stores[side.index]));
                effects.push(Effect::Bytes { store: store.id, value, old, new });
            }
        }
        let claims_hold = terms.all(self.window.sides[BEFORE].iter().map(|member| {
            let (address, claims) = (old.address(member).bits, member.claims);
            is_aligned(address, claims.alignment)
                & is_aligned(address - address.like(claims.offset.into()), claims.base_alignment)
        }));
        for member in self.window.sides[AFTER].iter().filter(|it| it.is_changed) {
            let (access, pointer, address) = (member.id, member.access.pointer, new.address(member));
            if member.place.is_private {
                continue;
            }
            effects.push(Effect::Address { access, pointer, is_poison: address.poison });
            // LLVM lays out stack slots and globals itself, as aligned as it says.
            let (claimed, is_object) = (member.claims.alignment, !matches!(member.place.base, Base::Value(_)));
            if !is_object || member.place.bytes.start % i128::from(claimed) != 0 {
                let is_broken = claims_hold & !is_aligned(address.bits, claimed);
                effects.push(Effect::Alignment {
                    access,
                    pointer,
                    claimed,
                    is_broken,
                    is_certain: member.place.owner.is_none(),
                });
            }
        }
        for pair in &self.window.unordered {
            let [one, other] = pair.map(|at| &self.window.sides[AFTER][at]);
            let conflicts = claims_hold & self.conflict(new, one, other);
            effects.push(Effect::Order { accesses: [one.id, other.id], pointer: other.access.pointer, conflicts });
        }
        effects
    }

    /// When the order of two accesses matters.
    fn conflict(&self, side: &Side<'_, 't>, one: &Member, other: &Member) -> Term<'t> {
        let terms = side.run.terms;
        if !self.window.may_overlap(one, other) {
            return terms.truth(false);
        } else if one.place.base != other.place.base {
            return overlap(side, one, other);
        }
        let [own, theirs] =
            [one, other].map(|it| side.written(it).map_or_else(|| self.loaded_bytes(side, it), |it| it.bytes));
        let shared = one.place.bytes.clone().filter(|offset| other.place.bytes.contains(offset));
        let byte = |bytes: &[Lane<'t>], of: &Member, offset: i128| bytes[(offset - of.place.bytes.start) as usize];
        terms.any(shared.map(|offset| {
            let (own, theirs) = (byte(&own, one, offset), byte(&theirs, other, offset));
            own.has_other_bits_than(theirs) & theirs.has_other_bits_than(own)
        }))
    }
}

fn pairs(members: &[Member]) -> impl Iterator<Item = (&Member, &Member)> {
    members.iter().enumerate().flat_map(|(at, later)| members[..at].iter().map(move |earlier| (earlier, later)))
}

fn overlap<'t>(side: &Side<'_, 't>, one: &Member, other: &Member) -> Term<'t> {
    let own = side.address(one).bits;
    let theirs = side.address(other).bits.zext(own.width());
    (theirs - own).is_below(one.access.size() as u128) | (own - theirs).is_below(other.access.size() as u128)
}

/// No object wraps around the end of memory.
fn stays_in_memory<'t>(address: Term<'t>, member: &Member) -> Term<'t> {
    !(address + address.like(member.access.size() as i128)).ult(address)
}

fn is_aligned(address: Term<'_>, alignment: u64) -> Term<'_> {
    match (alignment.trailing_zeros() as usize).min(address.width()) {
        0 => address.terms.truth(true),
        zeros => address.zext(zeros).is(0),
    }
}
