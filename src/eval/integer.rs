//! Integer operations on the bits of their operands.

use super::run::Run;
use super::term::Term;
use crate::graph::CondCode;
use crate::graph::Opcode::{self, *};

/// What an operation knows besides its operands.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// The result's width, or the narrow one of a node that names a type.
    pub width: usize,
    pub nuw: bool,
    pub nsw: bool,
    pub exact: bool,
    pub disjoint: bool,
    pub nneg: bool,
    pub samesign: bool,
}

/// The bits that a machine computes, and when they are poison. The caller extends them with zeros or truncates them.
pub type Outcome<'t> = (Term<'t>, Option<Term<'t>>);

pub type Operation = for<'t> fn(&[Term<'t>], Context, &Run<'t>) -> Outcome<'t>;

const SIGNED: bool = true;
const UNSIGNED: bool = false;

/// The operation behind a result that is a number, and how many operands it takes.
pub fn arithmetic(opcode: Opcode, result: u16) -> Option<(usize, Operation)> {
    Some(match (opcode, result) {
        (Add | Ptradd | Uaddo | Saddo | Addc, 0) => (2, |x, c, _| c.wrapping(x[0] + x[1], |s| wraps(sum(x, s), x, s))),
        (Sub | Usubo | Ssubo | Subc, 0) => (2, |x, c, _| c.wrapping(x[0] - x[1], |s| wraps(difference(x, s), x, s))),
        (Mul | Umulo | Smulo | UmulLohi | SmulLohi, 0) => {
            (2, |x, c, _| c.wrapping(x[0] * x[1], |s| wraps(product(x, s), x, s)))
        }
        (UaddoCarry | SaddoCarry | Adde, 0) => (3, |x, c, _| (x[0] + x[1] + x[2].zext(c.width), None)),
        (UsuboCarry | SsuboCarry | Sube, 0) => (3, |x, c, _| (x[0] - x[1] - x[2].zext(c.width), None)),
        (Mulhu, 0) | (UmulLohi, 1) => (2, |x, c, _| (product(x, UNSIGNED).extract(c.width, c.width), None)),
        (Mulhs, 0) | (SmulLohi, 1) => (2, |x, c, _| (product(x, SIGNED).extract(c.width, c.width), None)),
        (Udiv | Udivrem, 0) => (2, |x, c, _| c.quotient(x, UNSIGNED)),
        (Sdiv | Sdivrem, 0) => (2, |x, c, _| c.quotient(x, SIGNED)),
        (Urem, 0) | (Udivrem, 1) => (2, |x, _, _| (x[0].remainder(x[1], UNSIGNED), None)),
        (Srem, 0) | (Sdivrem, 1) => (2, |x, _, _| (x[0].remainder(x[1], SIGNED), None)),
        (ShlParts, 0) => (3, |x, _, run| shift_parts(x, 0, run, |pair, by| pair << by)),
        (ShlParts, 1) => (3, |x, _, run| shift_parts(x, 1, run, |pair, by| pair << by)),
        (SrlParts, 0) => (3, |x, _, run| shift_parts(x, 0, run, |pair, by| pair >> by)),
        (SrlParts, 1) => (3, |x, _, run| shift_parts(x, 1, run, |pair, by| pair >> by)),
        (SraParts, 0) => (3, |x, _, run| shift_parts(x, 0, run, Term::ashr)),
        (SraParts, 1) => (3, |x, _, run| shift_parts(x, 1, run, Term::ashr)),
        (_, 1..) => return None,
        (Clmul, _) => (2, |x, _, _| (carryless_product(x), None)),
        (Clmulr, _) => (2, |x, c, _| (carryless_product(x).extract(c.width - 1, c.width), None)),
        (Clmulh, _) => (2, |x, c, _| (carryless_product(x).extract(c.width, c.width), None)),
        (And, _) => (2, |x, _, _| (x[0] & x[1], None)),
        (Or, _) => (2, |x, c, _| (x[0] | x[1], c.disjoint.then(|| (x[0] & x[1]).is_set()))),
        (Xor, _) => (2, |x, _, _| (x[0] ^ x[1], None)),
        (Shl, _) => (2, |x, c, run| {
            let (by, is_too_far) = amount(x[1], c.width, run);
            let (bits, loses) = c.wrapping(x[0] << by, |s| loses_bits(x[0], by, s));
            (bits, Some(run.terms.any(loses.into_iter().chain([is_too_far]))))
        }),
        (Srl, _) => (2, |x, c, run| c.shifted_right(x, run, |bits, by| bits >> by)),
        (Sra, _) => (2, |x, c, run| c.shifted_right(x, run, Term::ashr)),
        (Rotl, _) => (2, |x, c, _| (c.funnel_left(x[0], x[0], x[1]), None)),
        (Rotr, _) => (2, |x, c, _| (c.funnel_right(x[0], x[0], x[1]), None)),
        (Fshl, _) => (3, |x, c, _| (c.funnel_left(x[0], x[1], x[2]), None)),
        (Fshr, _) => (3, |x, c, _| (c.funnel_right(x[0], x[1], x[2]), None)),
        (Umin, _) => (2, |x, _, _| (x[0].ult(x[1]).ite(x[0], x[1]), None)),
        (Umax, _) => (2, |x, _, _| (x[0].ult(x[1]).ite(x[1], x[0]), None)),
        (Smin, _) => (2, |x, _, _| (x[0].slt(x[1]).ite(x[0], x[1]), None)),
        (Smax, _) => (2, |x, _, _| (x[0].slt(x[1]).ite(x[1], x[0]), None)),
        (Ucmp, _) => (2, |x, c, _| (x[1].ult(x[0]).zext(c.width) - x[0].ult(x[1]).zext(c.width), None)),
        (Scmp, _) => (2, |x, c, _| (x[1].slt(x[0]).zext(c.width) - x[0].slt(x[1]).zext(c.width), None)),
        (Abs, _) => (1, |x, _, _| (x[0].sign().ite(-x[0], x[0]), None)),
        (AbsMinPoison, _) => (1, |x, _, _| (x[0].sign().ite(-x[0], x[0]), Some((x[0] & -x[0]).sign()))),
        (Abdu, _) => (2, |x, _, _| (x[0].ult(x[1]).ite(x[1] - x[0], x[0] - x[1]), None)),
        (Abds, _) => (2, |x, _, _| (x[0].slt(x[1]).ite(x[1] - x[0], x[0] - x[1]), None)),
        (Avgflooru, _) => (2, |x, c, _| c.halved(sum(x, UNSIGNED), 0)),
        (Avgfloors, _) => (2, |x, c, _| c.halved(sum(x, SIGNED), 0)),
        (Avgceilu, _) => (2, |x, c, _| c.halved(sum(x, UNSIGNED), 1)),
        (Avgceils, _) => (2, |x, c, _| c.halved(sum(x, SIGNED), 1)),
        (Uaddsat, _) => (2, |x, c, _| (clamped(sum(x, UNSIGNED), c.width, UNSIGNED), None)),
        (Usubsat, _) => (2, |x, c, _| (clamped(difference(x, UNSIGNED), c.width, UNSIGNED), None)),
        (Saddsat, _) => (2, |x, c, _| (clamped(sum(x, SIGNED), c.width, SIGNED), None)),
        (Ssubsat, _) => (2, |x, c, _| (clamped(difference(x, SIGNED), c.width, SIGNED), None)),
        (Ushlsat, _) => (2, |x, c, run| c.saturating_shift(x, run, UNSIGNED)),
        (Sshlsat, _) => (2, |x, c, run| c.saturating_shift(x, run, SIGNED)),
        (TruncateUsatU, _) => (1, |x, c, _| (clamped(x[0].zext(x[0].width() + 1), c.width, UNSIGNED), None)),
        (TruncateSsatU, _) => (1, |x, c, _| (clamped(x[0].sext(x[0].width() + 1), c.width, UNSIGNED), None)),
        (TruncateSsatS, _) => (1, |x, c, _| (clamped(x[0], c.width, SIGNED), None)),
        (Ctpop, _) => (1, |x, _, _| (population(x[0]), None)),
        (Parity, _) => (1, |x, _, _| (population(x[0]).bit(0), None)),
        (Ctlz, _) => (1, |x, _, _| (zeros(x[0], true), None)),
        (Cttz, _) => (1, |x, _, _| (zeros(x[0], false), None)),
        (CtlzZeroUndef | CtlzZeroPoison, _) => (1, |x, c, run| c.unless_zero(x[0], zeros(x[0], true), run)),
        (CttzZeroUndef | CttzZeroPoison, _) => (1, |x, c, run| c.unless_zero(x[0], zeros(x[0], false), run)),
        (Ctls, _) => (1, |x, _, _| {
            let count = zeros(x[0].sign().ite(!x[0], x[0]), true);
            (count - count.like(1), None)
        }),
        (Bswap, _) => (1, |x, _, _| (reversed(x[0], 8), None)),
        (Bitreverse, _) => (1, |x, _, _| (reversed(x[0], 1), None)),
        (ZeroExtend, _) => (1, |x, c, _| (x[0], c.nneg.then(|| x[0].sign()))),
        (SignExtend, _) => (1, |x, c, _| (x[0].sext(c.width), None)),
        (Truncate, _) => (1, |x, c, _| c.wrapping(x[0], |s| !fits(x[0], c.width, s))),
        (SignExtendInreg, _) => (1, |x, c, _| (x[0].zext(c.width).sext(x[0].width()), None)),
        (AssertZext, _) => (1, |x, c, _| (x[0], Some(!fits(x[0], c.width, UNSIGNED)))),
        (AssertSext, _) => (1, |x, c, _| (x[0], Some(!fits(x[0], c.width, SIGNED)))),
        _ => return None,
    })
}

/// The second result of an overflow node, as one bit.
pub fn overflow(opcode: Opcode) -> Option<(usize, Operation)> {
    Some(match opcode {
        Uaddo | Addc => (2, |x, _, _| (wraps(sum(x, UNSIGNED), x, UNSIGNED), None)),
        Usubo | Subc => (2, |x, _, _| (x[0].ult(x[1]), None)),
        Umulo => (2, |x, _, _| (wraps(product(x, UNSIGNED), x, UNSIGNED), None)),
        Saddo => (2, |x, _, _| (wraps(sum(x, SIGNED), x, SIGNED), None)),
        Ssubo => (2, |x, _, _| (wraps(difference(x, SIGNED), x, SIGNED), None)),
        Smulo => (2, |x, _, _| (wraps(product(x, SIGNED), x, SIGNED), None)),
        UaddoCarry | Adde => (3, |x, _, _| (wraps(sum(x, UNSIGNED), x, UNSIGNED), None)),
        UsuboCarry | Sube => (3, |x, _, _| (wraps(difference(x, UNSIGNED), x, UNSIGNED), None)),
        SaddoCarry => (3, |x, _, _| (wraps(sum(x, SIGNED), x, SIGNED), None)),
        SsuboCarry => (3, |x, _, _| (wraps(difference(x, SIGNED), x, SIGNED), None)),
        _ => return None,
    })
}

/// An integer condition code, as one bit.
pub fn comparison(code: CondCode) -> Option<Operation> {
    Some(match code {
        CondCode::Eq => |x, c, _| c.compared(x, x[0].equals(x[1])),
        CondCode::Ne => |x, c, _| c.compared(x, !x[0].equals(x[1])),
        CondCode::Ult => |x, c, _| c.compared(x, x[0].ult(x[1])),
        CondCode::Ule => |x, c, _| c.compared(x, !x[1].ult(x[0])),
        CondCode::Ugt => |x, c, _| c.compared(x, x[1].ult(x[0])),
        CondCode::Uge => |x, c, _| c.compared(x, !x[0].ult(x[1])),
        CondCode::Lt => |x, c, _| c.compared(x, x[0].slt(x[1])),
        CondCode::Le => |x, c, _| c.compared(x, !x[1].slt(x[0])),
        CondCode::Gt => |x, c, _| c.compared(x, x[1].slt(x[0])),
        CondCode::Ge => |x, c, _| c.compared(x, !x[0].slt(x[1])),
        _ => return None,
    })
}

/// A condition code of `setcccarry`. With the other codes the borrow does not tell the answer.
pub fn borrowing_comparison(code: CondCode) -> Option<Operation> {
    Some(match code {
        CondCode::Ult => |x, _, _| (difference(x, UNSIGNED).sign(), None),
        CondCode::Uge => |x, _, _| (!difference(x, UNSIGNED).sign(), None),
        CondCode::Lt => |x, _, _| (difference(x, SIGNED).sign(), None),
        CondCode::Ge => |x, _, _| (!difference(x, SIGNED).sign(), None),
        _ => return None,
    })
}

impl Context {
    fn wrapping<'t>(self, bits: Term<'t>, wraps: impl Fn(bool) -> Term<'t>) -> Outcome<'t> {
        let promised = [(self.nuw, UNSIGNED), (self.nsw, SIGNED)].into_iter().filter(|promise| promise.0);
        (bits, promised.map(|(_, is_signed)| wraps(is_signed)).reduce(|one, other| one | other))
    }

    fn quotient<'t>(self, x: &[Term<'t>], is_signed: bool) -> Outcome<'t> {
        (x[0].divided(x[1], is_signed), self.exact.then(|| x[0].remainder(x[1], is_signed).is_set()))
    }

    fn halved(self, sum: Term<'_>, rounding: i128) -> Outcome<'_> {
        ((sum + sum.like(rounding)).extract(1, self.width), None)
    }

    fn shifted_right<'t>(self, x: &[Term<'t>], run: &Run<'t>, shift: Shift<'t>) -> Outcome<'t> {
        let (by, is_too_far) = amount(x[1], self.width, run);
        let bits = shift(x[0], by);
        (bits, Some(if self.exact { is_too_far | !(bits << by).equals(x[0]) } else { is_too_far }))
    }

    fn saturating_shift<'t>(self, x: &[Term<'t>], run: &Run<'t>, is_signed: bool) -> Outcome<'t> {
        let (by, is_too_far) = amount(x[1], self.width, run);
        let limit = limit(if is_signed { x[0].sign() } else { run.terms.truth(false) }, self.width, is_signed);
        (loses_bits(x[0], by, is_signed).ite(limit, x[0] << by), Some(is_too_far))
    }

    fn funnel_left<'t>(self, high: Term<'t>, low: Term<'t>, by: Term<'t>) -> Term<'t> {
        (high.above(low) << modulo(by, self.width).zext(2 * self.width)).extract(self.width, self.width)
    }

    fn funnel_right<'t>(self, high: Term<'t>, low: Term<'t>, by: Term<'t>) -> Term<'t> {
        high.above(low) >> modulo(by, self.width).zext(2 * self.width)
    }

    /// Machines have no common answer for zero.
    fn unless_zero<'t>(self, operand: Term<'t>, count: Term<'t>, run: &Run<'t>) -> Outcome<'t> {
        (operand.is(0).ite(run.choice(self.width), count.zext(self.width)), Some(operand.is(0)))
    }

    fn compared<'t>(self, operands: &[Term<'t>], holds: Term<'t>) -> Outcome<'t> {
        (holds, self.samesign.then(|| operands[0].sign() ^ operands[1].sign()))
    }
}

type Shift<'t> = fn(Term<'t>, Term<'t>) -> Term<'t>;

/// The exact sum, as a signed number. A third operand is a carry.
fn sum<'t>(x: &[Term<'t>], is_signed: bool) -> Term<'t> {
    let width = x[0].width() + 2;
    x[2..]
        .iter()
        .fold(x[0].extend(width, is_signed) + x[1].extend(width, is_signed), |sum, carry| sum + carry.zext(width))
}

fn difference<'t>(x: &[Term<'t>], is_signed: bool) -> Term<'t> {
    let width = x[0].width() + 2;
    x[2..]
        .iter()
        .fold(x[0].extend(width, is_signed) - x[1].extend(width, is_signed), |rest, borrow| rest - borrow.zext(width))
}

fn product<'t>(x: &[Term<'t>], is_signed: bool) -> Term<'t> {
    x[0].extend(2 * x[0].width(), is_signed) * x[1].extend(2 * x[0].width(), is_signed)
}

fn wraps<'t>(exact: Term<'t>, x: &[Term<'t>], is_signed: bool) -> Term<'t> {
    !fits(exact, x[0].width(), is_signed)
}

pub fn fits(number: Term<'_>, width: usize, is_signed: bool) -> Term<'_> {
    number.equals(number.zext(width).extend(number.width(), is_signed))
}

/// A signed number, or the nearest that fits.
pub fn clamped(number: Term<'_>, width: usize, is_signed: bool) -> Term<'_> {
    fits(number, width, is_signed).ite(number.zext(width), limit(number.sign(), width, is_signed))
}

/// The least number of a type, or else the greatest.
pub fn limit(is_least: Term<'_>, width: usize, is_signed: bool) -> Term<'_> {
    let ones = is_least.terms.constant(-1, width);
    let greatest = if is_signed { ones >> ones.like(1) } else { ones };
    is_least.ite(!greatest, greatest)
}

/// What a value of this width is shifted by, and whether that is too far. One machine then takes the amount modulo the
/// width, and one shifts all bits out.
fn amount<'t>(by: Term<'t>, width: usize, run: &Run<'t>) -> (Term<'t>, Term<'t>) {
    let (is_too_far, plain) = (!by.is_below(width as u128), by.zext(width));
    let by = match (!is_too_far.is_never_set()).then(|| run.machine()).flatten() {
        None => plain,
        Some(0) => modulo(by, width).zext(width),
        Some(_) => is_too_far.ite(plain.like(-1), plain),
    };
    (by, is_too_far)
}

fn modulo(by: Term<'_>, width: usize) -> Term<'_> {
    match width.ilog2() as usize {
        0 => by.like(0),
        bits if by.width() <= bits => by,
        bits if width.is_power_of_two() => by.zext(bits),
        _ => by.remainder(by.like(width as i128), UNSIGNED),
    }
}

fn loses_bits<'t>(bits: Term<'t>, by: Term<'t>, is_signed: bool) -> Term<'t> {
    !bits.equals(if is_signed { (bits << by).ashr(by) } else { bits << by >> by })
}

fn shift_parts<'t>(x: &[Term<'t>], half: usize, run: &Run<'t>, shift: Shift<'t>) -> Outcome<'t> {
    let width = x[0].width();
    let (by, is_too_far) = amount(x[2], 2 * width, run);
    (shift(x[1].above(x[0]), by).extract(half * width, width), Some(is_too_far))
}

fn carryless_product<'t>(x: &[Term<'t>]) -> Term<'t> {
    let wide = x[0].zext(2 * x[0].width());
    (0..x[1].width()).fold(wide.like(0), |all, at| all ^ x[1].bit(at).then(wide << wide.like(at as i128)))
}

/// With the width that a count of its bits needs.
fn halves(bits: Term<'_>) -> Option<(Term<'_>, Term<'_>, usize)> {
    let (width, low) = (bits.width(), bits.width() / 2);
    (low > 0).then(|| (bits.extract(0, low), bits.extract(low, width - low), width.ilog2() as usize + 1))
}

fn population(bits: Term<'_>) -> Term<'_> {
    halves(bits).map_or(bits, |(low, high, width)| population(low).zext(width) + population(high).zext(width))
}

fn zeros(bits: Term<'_>, are_leading: bool) -> Term<'_> {
    let Some((low, high, width)) = halves(bits) else { return !bits };
    let (near, far) = if are_leading { (high, low) } else { (low, high) };
    let [in_near, in_far] = [near, far].map(|half| zeros(half, are_leading).zext(width));
    near.is(0).ite(in_far + in_far.like(near.width() as i128), in_near)
}

fn reversed(bits: Term<'_>, unit: usize) -> Term<'_> {
    let pieces: Vec<Term> = (0..bits.width() / unit).rev().map(|at| bits.extract(at * unit, unit)).collect();
    if pieces.is_empty() { bits } else { Term::joined(&pieces) }
}
