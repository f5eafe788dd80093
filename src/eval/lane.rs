//! A lane as terms: its bits, those that are undefined, and whether it is poison.

use super::datum::{self, Datum};
use super::term::{Model, Term, Terms};

#[derive(Clone, Copy, PartialEq)]
pub struct Lane<'t> {
    /// Those of one execution. Poison has bits too: the ones that a machine computes.
    pub bits: Term<'t>,
    /// The bits that may be otherwise.
    pub free: Term<'t>,
    pub poison: Term<'t>,
}

/// A value. A scalar has one lane.
pub type Lanes<'t> = Vec<Lane<'t>>;

impl<'t> Lane<'t> {
    pub fn exact(bits: Term<'t>) -> Lane<'t> {
        Lane { bits, free: bits.like(0), poison: bits.terms.truth(false) }
    }

    pub fn width(self) -> usize {
        self.bits.width()
    }

    pub fn least(self) -> Term<'t> {
        self.bits & !self.free
    }

    pub fn greatest(self) -> Term<'t> {
        self.bits | self.free
    }

    pub fn poisoned(self, condition: Term<'t>) -> Lane<'t> {
        Lane { poison: self.poison | condition, ..self }
    }

    /// With its bits moved by a function that copies each at most once, or puts zeros in.
    pub fn moved(self, function: impl Fn(Term<'t>) -> Term<'t>) -> Lane<'t> {
        Lane { bits: function(self.bits), free: function(self.free), poison: self.poison }
    }

    pub fn zext(self, width: usize) -> Lane<'t> {
        self.moved(|bits| bits.zext(width))
    }

    /// The low bits first. Poison in one piece takes the whole.
    pub fn joined(pieces: &[Lane<'t>]) -> Lane<'t> {
        let all = |field: fn(&Lane<'t>) -> Term<'t>| Term::joined(&pieces.iter().map(field).collect::<Vec<_>>());
        let mut poison: Vec<Term> = pieces.iter().map(|piece| piece.poison).collect();
        poison.dedup();
        Lane { bits: all(|it| it.bits), free: all(|it| it.free), poison: pieces[0].bits.terms.any(poison) }
    }

    pub fn ite(test: Term<'t>, yes: Lane<'t>, no: Lane<'t>) -> Lane<'t> {
        let poison = test.ite(yes.poison, no.poison);
        Lane { bits: test.ite(yes.bits, no.bits), free: test.ite(yes.free, no.free), poison }
    }

    /// Whether these bits are none that `old` may have. Poison may have any.
    pub fn has_other_bits_than(self, old: Lane<'t>) -> Term<'t> {
        let differs = if old.free.is_never_set() {
            !self.bits.equals(old.bits)
        } else {
            ((self.bits ^ old.bits) & !old.free).is_set()
        };
        !old.poison & differs
    }

    /// The constants that a datum's lanes are.
    pub fn of_datum(terms: &'t Terms, datum: &Datum) -> Lanes<'t> {
        let constant = |bits: &dashu_int::IBig| terms.constant(bits.clone(), datum.width);
        let lane = |it: &datum::Lane| Lane {
            bits: constant(&it.bits),
            free: constant(&it.free),
            poison: terms.truth(it.poison),
        };
        datum.lanes.iter().map(lane).collect()
    }

    /// The constants that it is in a model.
    pub fn in_model(self, model: &Model) -> Lane<'t> {
        let constant = |term: Term<'t>| term.terms.constant(model.number(term), term.width());
        Lane { bits: constant(self.bits), free: constant(self.free), poison: constant(self.poison) }
    }

    pub fn terms(self) -> [Term<'t>; 3] {
        [self.bits, self.free, self.poison]
    }
}

/// Of lanes that are constants.
pub fn datum_of(lanes: &[Lane<'_>]) -> Datum {
    let number = |term: Term<'_>| term.number().expect("constants fold to a constant");
    let lane = |lane: &Lane<'_>| match lane.poison.is_never_set() {
        true => datum::Lane { bits: number(lane.bits), ..Default::default() }.with_free(number(lane.free)),
        false => datum::Lane::POISON,
    };
    Datum { width: lanes[0].width(), lanes: lanes.iter().map(lane).collect() }
}

/// The same bits in lanes of another width, which divides their number. Poison takes each lane that it touches.
pub fn bitcast<'t>(lanes: &[Lane<'t>], width: usize, big_endian: bool) -> Lanes<'t> {
    let from = lanes[0].width();
    if width == from {
        return lanes.to_vec();
    }
    let count = lanes.len() * from / width;
    let from_low = |index: usize, count: usize| if big_endian { count - 1 - index } else { index };
    let lane = |index: usize| {
        let (start, end) = (from_low(index, count) * width, (from_low(index, count) + 1) * width);
        let piece = |part: usize| {
            let (low, high) = (start.max(part * from), end.min((part + 1) * from));
            lanes[from_low(part, lanes.len())].moved(|bits| bits.extract(low - part * from, high - low))
        };
        Lane::joined(&(start / from..=(end - 1) / from).map(piece).collect::<Vec<_>>())
    };
    (0..count).map(lane).collect()
}
