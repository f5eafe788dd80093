//! The range of an expression at a place, and a loop's maximum backedge-taken count.

use super::expression::Atom;
use super::range::{Interval, Range};
use super::{Expression, Place, Predicate, Relation, Scev};
use crate::record::builtin::indvars::function::Id;

/// How many ranges deep the search for one goes.
const MAX_DEPTH: u32 = 4;

impl Scev<'_> {
    pub fn range(&mut self, expr: &Expression, place: Place) -> Range {
        self.range_within(expr, place, MAX_DEPTH)
    }

    /// Where the value lies at `user`, unless it is poison. So a phi's own `nsw` or `nuw` counts here.
    pub fn range_at(&mut self, id: Id, user: Id) -> Option<Range> {
        let expr = self.evolution(id)?;
        self.prove_flags(&expr);
        let mut range = self.range(&expr, self.place_of(user));
        if let Some(induction) = self.induction(id).filter(|it| it.stride.is_some()) {
            let (start, entry) = (self.evolution(induction.start)?, self.entry(induction.loop_id));
            let (start, stride) = (self.range(&start, entry), self.evolution(induction.stride?)?);
            let (stride, next) = (self.range(&stride, entry), &self.function[induction.next]);
            let sign = Interval::point(if next.opcode == "sub" { -1 } else { 1 });
            for signed in [false, true].into_iter().filter(|&signed| next.has_no_wrap(signed)) {
                range.restrict(no_wrap_range(start.view(signed), stride.view(signed).times(sign), expr.bits, signed));
            }
        }
        Some(range)
    }

    fn range_within(&mut self, expr: &Expression, place: Place, depth: u32) -> Range {
        let mut range = Range::full(expr.bits);
        if let Some(number) = expr.constant() {
            range.restrict(Interval::point(number));
            return range;
        }
        let Some(deeper) = depth.checked_sub(1) else { return range };
        let key = (expr.clone(), place, depth);
        if let Some(&known) = self.ranges.get(&key) {
            return known;
        }
        range.restrict(self.sum_of_terms(expr, place, deeper));
        if let Some(it) = self.recurrence(expr) {
            let start = self.range_within(&it.start, self.entry(it.loop_id), deeper);
            let step = self.range_within(&it.step, self.entry(it.loop_id), deeper).view(true);
            let again = self.range_within(&expr.plus(&it.step), self.backedge(it.loop_id), deeper);
            range.restrict_to_any(&[start, again]);
            if let Some(count) = self.max_backedge_count(it.loop_id) {
                range.restrict(start.tightest().plus(step.times(Interval(0, count))));
            }
            for signed in [false, true].into_iter().filter(|&signed| self.has_flag(expr, signed)) {
                range.restrict(no_wrap_range(start.view(signed), step, expr.bits, signed));
            }
        }
        for guards in self.guards(place).into_iter().rev() {
            for guard in guards.iter() {
                for (side, other, is_left) in guard.sides() {
                    let Some(offset) = expr.offset_from(side) else { continue };
                    let other = self.range_within(other, place, deeper);
                    range.restrict(allowed(guard.relation, is_left, other, expr.bits).plus(Interval::point(offset)));
                }
            }
        }
        self.ranges.insert(key, range);
        range
    }

    /// An interval with a number that has the expression's bits.
    pub(super) fn sum_of_terms(&mut self, expr: &Expression, place: Place, depth: u32) -> Interval {
        let mut sum = Interval::point(0);
        for ((counter, atom), &factor) in &expr.terms {
            let mut part = match atom {
                Atom::One => Interval::point(1),
                Atom::Extension(signed, inner) => self.range_within(inner, place, depth).view(*signed),
                Atom::Value(id) => {
                    let bits = self.function[*id].bits().unwrap_or(expr.bits);
                    match Expression::atom(bits, atom.clone()) {
                        alone if alone == *expr => self.range_of_opaque(*id, bits, depth).tightest(),
                        alone => self.range_within(&alone, place, depth).tightest(),
                    }
                }
            };
            if let Some(loop_id) = *counter {
                // With no count, any number of a type's width will do.
                part = part.times(Interval(0, self.max_backedge_count(loop_id).unwrap_or(1 << 64)));
            }
            sum = sum.plus(part.times(Interval::point(factor)));
        }
        sum
    }

    /// What the instruction itself says of a value that has no affine form.
    fn range_of_opaque(&mut self, id: Id, bits: u32, depth: u32) -> Range {
        let (value, mut range) = (self.function[id].clone(), Range::full(bits));
        let mut range_of = |operand: Id, place: Place| match self.evolution(operand) {
            Some(expr) => self.range_within(&expr, place, depth),
            None => Range::full(bits),
        };
        if let Some((first, end)) = value.range {
            let length = super::wrap(end.wrapping_sub(first), bits, false);
            let first = super::wrap(first, bits, true);
            range.restrict(Interval(first, first + length - 1));
        }
        match (&*value.opcode, &value.operands[..]) {
            ("phi", _) => {
                let edge = |from| value.block.map_or(Place::Anywhere, |to| Place::Edge(from, to));
                range.restrict_to_any(&value.incoming().map(|(it, from)| range_of(it, edge(from))).collect::<Vec<_>>());
            }
            ("select", &[_, yes, no]) => range.restrict_to_any(&[yes, no].map(|it| range_of(it, Place::Anywhere))),
            (opcode @ ("and" | "urem" | "udiv" | "lshr" | "ashr"), &[left, right]) => {
                let left = range_of(left, Place::Anywhere).view(opcode == "ashr");
                let right = range_of(right, Place::Anywhere).view(false);
                let shift = right.0.min(bits.into());
                range.restrict(match opcode {
                    "and" => Interval(0, left.1.min(right.1)),
                    "urem" => Interval(0, left.1.min(right.1 - 1)),
                    "udiv" => Interval(0, left.1 / right.0.max(1)),
                    _ => Interval((left.0 >> shift).min(0), (left.1 >> shift).max(0)),
                });
            }
            _ => {}
        }
        range
    }

    /// The trip count, less one, is at most this.
    pub fn max_backedge_count(&mut self, loop_id: usize) -> Option<i128> {
        if let Some(&known) = self.counts.get(&loop_id) {
            return known;
        }
        // Each loop's count may ask for that of the loop before it.
        if self.nesting >= super::NESTING_LIMIT {
            return None;
        }
        self.counts.insert(loop_id, None);
        self.nesting += 4;
        let guards = self.guards(self.backedge(loop_id));
        let count =
            guards.iter().flat_map(|guards| guards.iter()).filter_map(|guard| self.times_true(guard, loop_id)).min();
        self.nesting -= 4;
        self.counts.insert(loop_id, count);
        count
    }

    /// In how many iterations in a row, from the first, the guard can hold.
    fn times_true(&mut self, guard: &Predicate, loop_id: usize) -> Option<i128> {
        let (moving, limit, is_left) =
            guard.sides().into_iter().find(|(_, limit, _)| self.is_invariant(limit, loop_id))?;
        let it = self.recurrence(moving).filter(|it| it.loop_id == loop_id)?;
        let (step, entry) = (it.step.constant()?, self.entry(loop_id));
        match guard.relation {
            Relation::Equal => Some(1),
            Relation::Unequal => {
                let distance = self.range(&limit.minus(&it.start).times(step.signum()), entry).view(false);
                let lands = step.abs() == 1 || distance.0 == distance.1 && distance.0 % step == 0;
                lands.then_some(distance.1 / step.abs())
            }
            Relation::Less { signed, .. } => {
                let start = self.range(&it.start, entry).view(signed);
                let passing = allowed(guard.relation, is_left, self.range(limit, entry), moving.bits);
                let (last, distance) =
                    if step > 0 { (passing.1, passing.1 - start.0) } else { (passing.0, start.1 - passing.0) };
                let cannot_wrap =
                    Interval::point(last + step).fits(moving.bits, signed) || self.has_flag(moving, signed);
                cannot_wrap.then_some((distance.div_euclid(step.abs()) + 1).max(0))
            }
        }
    }
}

/// Where a recurrence that does not wrap can go.
fn no_wrap_range(start: Interval, step: Interval, bits: u32, signed: bool) -> Interval {
    let all = Interval::of_type(bits, signed);
    Interval(if step.0 >= 0 { start.0 } else { all.0 }, if step.1 <= 0 { start.1 } else { all.1 })
}

/// Where one side of a true comparison lies.
fn allowed(relation: Relation, is_left: bool, other: Range, bits: u32) -> Interval {
    match (relation, other.tightest()) {
        (Relation::Equal, same) => same,
        (Relation::Unequal, Interval(low, high)) if low == high => Interval(low + 1, low + (1 << bits) - 1),
        (Relation::Unequal, _) => Interval::of_type(bits, false),
        (Relation::Less { signed, strict }, _) => {
            let (all, other, gap) = (Interval::of_type(bits, signed), other.view(signed), i128::from(strict));
            if is_left { Interval(all.0, other.1 - gap) } else { Interval(other.0 + gap, all.1) }
        }
    }
}
