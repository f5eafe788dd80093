//! One pass over a graph, and how it treats what LLVM leaves open.

use std::cell::{Cell, RefCell};

use dashu_int::IBig;
use fastrand::Rng;

use super::lane::Lane;
use super::sample::random_bits;
use super::term::{Role, Term, Terms};
use crate::graph::Value;

/// A rewrite is certainly wrong if `Choose` on the new graph gives what `Cover` on the old one does not. It is
/// certainly right if `Choose` gives only what `Witness` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// All that any execution gives, and perhaps more.
    Cover,
    /// Only what some execution gives.
    Witness,
    /// One execution, with a variable for each choice.
    Choose,
    /// The same, with the bits that a machine computes where LLVM says poison or leaves a result to the target.
    /// Machines differ, so there are two.
    Machine(usize),
}

pub struct Run<'t> {
    pub terms: &'t Terms,
    pub mode: Mode,
    /// Makes the choices at once, in place of variables.
    random: Option<RefCell<Rng>>,
    /// The value being computed, and how many choices it has made.
    place: Cell<(u64, u32)>,
    trap: Cell<Option<Term<'t>>>,
    asks_machine: Cell<bool>,
}

impl<'t> Run<'t> {
    pub fn new(terms: &'t Terms, mode: Mode) -> Run<'t> {
        Run { terms, mode, random: None, place: Cell::default(), trap: Cell::new(None), asks_machine: Cell::new(false) }
    }

    pub fn seeded(terms: &'t Terms, seed: u64) -> Run<'t> {
        Run { random: Some(Rng::with_seed(seed).into()), ..Run::new(terms, Mode::Choose) }
    }

    /// Choices belong to a value, so that a node makes the same ones in both graphs.
    pub fn begin(&self, value: Value) {
        self.place.set((u64::from(value.node.0) << 16 | u64::from(value.result), 0));
    }

    /// Whether lanes say which of their bits are free.
    pub fn keeps_free_bits(&self) -> bool {
        matches!(self.mode, Mode::Cover | Mode::Witness)
    }

    pub fn covers(&self) -> bool {
        self.mode == Mode::Cover
    }

    /// Which machine's bits are wanted, if any. Asking notes that it matters.
    pub fn machine(&self) -> Option<usize> {
        self.asks_machine.set(true);
        if let Mode::Machine(machine) = self.mode { Some(machine) } else { None }
    }

    pub fn has_asked_machine(&self) -> bool {
        self.asks_machine.get()
    }

    /// Notes undefined behaviour.
    pub fn trap(&self, condition: Term<'t>) {
        self.trap.set(Some(self.trap.get().map_or(condition, |earlier| earlier | condition)));
    }

    pub fn take_trap(&self) -> Option<Term<'t>> {
        self.trap.take().filter(|condition| !condition.is_never_set())
    }

    pub fn choice(&self, width: usize) -> Term<'t> {
        let (owner, index) = self.place.get();
        self.place.set((owner, index + 1));
        match self.random.as_ref().map(RefCell::borrow_mut) {
            _ if self.covers() => self.terms.word(0, width),
            None => self.terms.variable(Role::Choice, owner, index, width),
            Some(mut random) => match random.u8(..4) {
                0 => self.terms.word(0, width),
                1 => self.terms.constant(IBig::NEG_ONE, width),
                _ => self.terms.constant(random_bits(width, &mut random), width),
            },
        }
    }

    pub fn undef(&self, width: usize) -> Lane<'t> {
        let bits = self.choice(width);
        Lane { free: bits.like(-i128::from(self.keeps_free_bits())), ..Lane::exact(bits) }
    }

    pub fn poison(&self, width: usize) -> Lane<'t> {
        Lane::exact(self.choice(width)).poisoned(self.terms.truth(true))
    }

    /// With these bits undefined.
    pub fn opened(&self, lane: Lane<'t>, mask: Term<'t>) -> Lane<'t> {
        if mask.is_never_set() {
            return lane;
        }
        let bits = if self.covers() { lane.bits } else { (lane.bits & !mask) | (self.choice(lane.width()) & mask) };
        Lane { bits, free: if self.keeps_free_bits() { lane.free | mask } else { lane.free }, ..lane }
    }

    /// A lane of constants, whose free bits are chosen if this run makes choices.
    pub fn given(&self, lane: Lane<'t>) -> Lane<'t> {
        self.opened(Lane { free: lane.free.like(0), ..lane }, lane.free)
    }

    /// Truncated, or extended with undefined bits.
    pub fn any_resized(&self, lane: Lane<'t>, width: usize) -> Lane<'t> {
        match width.saturating_sub(lane.width()) {
            0 => lane.zext(width),
            more => Lane::joined(&[lane, self.undef(more)]),
        }
    }

    pub fn sext(&self, lane: Lane<'t>, width: usize) -> Lane<'t> {
        // The copies of a free sign are all the same.
        let free = if self.covers() { lane.free.sext(width) } else { (!lane.free.sign()).then(lane.free).zext(width) };
        Lane { bits: lane.bits.sext(width), free, ..lane }
    }

    /// For a result that depends on an operand in a way that is not followed bit by bit.
    pub fn depending_on(&self, operand: Lane<'t>, result: Lane<'t>) -> Lane<'t> {
        let free =
            if self.covers() { operand.free.is_set().ite(result.free.like(-1), result.free) } else { result.free };
        Lane { free, ..result }.poisoned(operand.poison)
    }

    /// What a select on this bit gives.
    pub fn pick(&self, bit: Lane<'t>, yes: Lane<'t>, no: Lane<'t>) -> Lane<'t> {
        let picked = Lane::ite(bit.bits, yes, no).poisoned(bit.poison);
        if bit.free.is_never_set() {
            return picked;
        }
        let either = if self.covers() { yes.free | no.free | (yes.bits ^ no.bits) } else { picked.free };
        Lane { free: bit.free.ite(either, picked.free), ..picked }.poisoned(bit.free & (yes.poison | no.poison))
    }

    /// A result that LLVM leaves to the target. The first machine gives the first.
    pub fn either(&self, first: Lane<'t>, second: Lane<'t>) -> Lane<'t> {
        // Where they differ in one bit, that bit is free.
        let differing = first.bits ^ second.bits;
        let is_one_bit = (differing & (differing - differing.like(1))).is(0);
        match self.machine() {
            Some(machine) => [first, second][machine],
            None => {
                let picked = self.pick(self.undef(1), second, first);
                let exact = if self.mode == Mode::Witness { is_one_bit.then(differing) } else { differing.like(0) };
                Lane { free: picked.free | exact, ..picked }
            }
        }
    }

    /// The lane with this index, or `beyond` if there is none.
    pub fn indexed(
        &self,
        index: Lane<'t>,
        count: usize,
        lane: impl Fn(usize) -> Lane<'t>,
        beyond: Lane<'t>,
    ) -> Lane<'t> {
        let found = match index.bits.index() {
            Some(at) if at < count => lane(at),
            _ => (0..count).fold(beyond, |rest, at| Lane::ite(index.bits.is(at as u128), lane(at), rest)),
        };
        // Another choice of the index may find poison.
        let may_differ = if self.covers() { index.free.is_set() } else { self.terms.truth(false) };
        found.poisoned(index.poison | may_differ)
    }

    /// A machine's register keeps the bits that it has.
    pub fn frozen(&self, lane: Lane<'t>) -> Lane<'t> {
        let plain = Lane { poison: self.terms.truth(false), ..lane };
        match lane.poison.is_never_set() || self.machine().is_some() {
            true => plain,
            false => Lane::ite(lane.poison, self.undef(lane.width()), plain),
        }
    }
}
