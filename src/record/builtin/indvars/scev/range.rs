//! Intervals of integers, and what they say about a value of some width.

use super::expression::wrap;

/// Both ends belong to it. Ends that saturate make it wider than any type, which says nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval(pub i128, pub i128);

const HUGE: i128 = 1 << 120;

impl Interval {
    pub fn of_type(bits: u32, signed: bool) -> Interval {
        let low = if signed { -(1 << (bits - 1)) } else { 0 };
        Interval(low, low + (1 << bits) - 1)
    }

    pub fn point(number: i128) -> Interval {
        Interval(number, number)
    }

    fn checked(low: i128, high: i128) -> Interval {
        if low <= -HUGE || high >= HUGE { Interval(-HUGE, HUGE) } else { Interval(low, high) }
    }

    pub fn plus(self, other: Interval) -> Interval {
        Interval::checked(self.0 + other.0, self.1 + other.1)
    }

    pub fn times(self, other: Interval) -> Interval {
        let [a, b] = [other.0, other.1].map(|by| self.0.saturating_mul(by));
        let [c, d] = [other.0, other.1].map(|by| self.1.saturating_mul(by));
        Interval::checked(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval(self.0.min(other.0), self.1.max(other.1))
    }

    pub fn fits(self, bits: u32, signed: bool) -> bool {
        let all = Interval::of_type(bits, signed);
        all.0 <= self.0 && self.1 <= all.1
    }
}

/// Where a value lies, read either way.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    bits: u32,
    views: [Interval; 2],
}

impl Range {
    pub fn full(bits: u32) -> Range {
        Range { bits, views: [false, true].map(|signed| Interval::of_type(bits, signed)) }
    }

    pub fn view(&self, signed: bool) -> Interval {
        self.views[usize::from(signed)]
    }

    pub fn is_non_negative(&self) -> bool {
        self.view(true).0 >= 0
    }

    pub fn tightest(&self) -> Interval {
        let [unsigned, signed] = self.views;
        if unsigned.1 - unsigned.0 < signed.1 - signed.0 { unsigned } else { signed }
    }

    /// Learns that the value has the low bits of some number in `interval`.
    pub fn restrict(&mut self, interval: Interval) {
        self.intersect(interval);
        self.intersect(self.view(false));
        self.intersect(self.view(true));
    }

    /// A contradiction is ignored: the code that it is about never runs.
    fn intersect(&mut self, interval: Interval) {
        let (length, modulus) = (interval.1 - interval.0, 1i128 << self.bits);
        if !(0..modulus).contains(&length) {
            return;
        }
        for signed in [false, true] {
            let (low, view) = (wrap(interval.0, self.bits, signed), self.view(signed));
            let pieces = [low, low - modulus].map(|low| Interval(low.max(view.0), (low + length).min(view.1)));
            let left = pieces.into_iter().filter(|piece| piece.0 <= piece.1).reduce(Interval::hull);
            self.views[usize::from(signed)] = left.unwrap_or(view);
        }
    }

    /// Learns that the value lies in one of these.
    pub fn restrict_to_any(&mut self, ranges: &[Range]) {
        for signed in [false, true] {
            if let Some(hull) = ranges.iter().map(|range| range.view(signed)).reduce(Interval::hull) {
                self.restrict(hull);
            }
        }
    }
}
