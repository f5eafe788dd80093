//! Integer operations on known numbers. Results are exact, and the caller keeps their low bits.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use super::datum::{ones, signed};
use crate::graph::CondCode;
use crate::graph::Opcode::{self, *};

/// An operand's bits and their number.
#[derive(Clone)]
pub struct Int {
    pub bits: IBig,
    pub width: usize,
}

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

/// Gives `None` for poison.
pub type Operation = fn(&[Int], Context) -> Option<IBig>;

/// The operation behind a result that is a number, and how many operands it takes. No divisor may be zero.
pub fn arithmetic(opcode: Opcode, result: u16) -> Option<(usize, Operation)> {
    Some(match (opcode, result) {
        (Add | Ptradd | Uaddo | Saddo | Addc, 0) => (2, |x, c| c.wrapping(x[0].u() + x[1].u(), x[0].s() + x[1].s())),
        (Sub | Usubo | Ssubo | Subc, 0) => (2, |x, c| c.wrapping(x[0].u() - x[1].u(), x[0].s() - x[1].s())),
        (Mul | Umulo | Smulo | UmulLohi | SmulLohi, 0) => {
            (2, |x, c| c.wrapping(x[0].u() * x[1].u(), x[0].s() * x[1].s()))
        }
        (UaddoCarry | SaddoCarry | Adde, 0) => (3, |x, _| Some(x[0].u() + x[1].u() + x[2].low())),
        (UsuboCarry | SsuboCarry | Sube, 0) => (3, |x, _| Some(x[0].u() - x[1].u() - x[2].low())),
        (Mulhu, 0) | (UmulLohi, 1) => (2, |x, c| Some((x[0].u() * x[1].u()) >> c.width)),
        (Mulhs, 0) | (SmulLohi, 1) => (2, |x, c| Some((x[0].s() * x[1].s()) >> c.width)),
        (Udiv | Udivrem, 0) => (2, |x, c| c.quotient(x[0].u(), x[1].u())),
        (Sdiv | Sdivrem, 0) => (2, |x, c| c.quotient(x[0].s(), x[1].s())),
        (Urem, 0) | (Udivrem, 1) => (2, |x, _| Some(x[0].u() % x[1].u())),
        (Srem, 0) | (Sdivrem, 1) => (2, |x, _| Some(x[0].s() % x[1].s())),
        (ShlParts, 0) => (3, |x, c| Some(x[1].above(&x[0]) << c.doubled().amount(&x[2])?)),
        (ShlParts, 1) => (3, |x, c| Some(x[1].above(&x[0]) << c.doubled().amount(&x[2])? >> c.width)),
        (SrlParts, 0) => (3, |x, c| Some(x[1].above(&x[0]) >> c.doubled().amount(&x[2])?)),
        (SrlParts, 1) => (3, |x, c| Some(x[1].u() >> c.doubled().amount(&x[2])?)),
        (SraParts, 0) => (3, |x, c| Some(signed(&x[1].above(&x[0]), 2 * c.width) >> c.doubled().amount(&x[2])?)),
        (SraParts, 1) => (3, |x, c| Some(x[1].s() >> c.doubled().amount(&x[2])?)),
        (_, 1..) => return None,
        (Clmul, _) => (2, |x, _| Some(x[0].carryless_product(&x[1]))),
        (Clmulr, _) => (2, |x, c| Some(x[0].carryless_product(&x[1]) >> (c.width - 1))),
        (Clmulh, _) => (2, |x, c| Some(x[0].carryless_product(&x[1]) >> c.width)),
        (And, _) => (2, |x, _| Some(x[0].u() & x[1].u())),
        (Or, _) => (2, |x, c| (!c.disjoint || (x[0].u() & x[1].u()).is_zero()).then(|| x[0].u() | x[1].u())),
        (Xor, _) => (2, |x, _| Some(x[0].u() ^ x[1].u())),
        (Shl, _) => (2, |x, c| c.amount(&x[1]).and_then(|by| c.wrapping(x[0].u() << by, x[0].s() << by))),
        (Srl, _) => (2, |x, c| c.shifted_right(x[0].u(), &x[1])),
        (Sra, _) => (2, |x, c| c.shifted_right(x[0].s(), &x[1])),
        (Rotl, _) => (2, |x, c| Some((x[0].above(&x[0]) << c.rotation(&x[1])?) >> c.width)),
        (Rotr, _) => (2, |x, c| Some(x[0].above(&x[0]) >> c.rotation(&x[1])?)),
        (Fshl, _) => (3, |x, c| Some((x[0].above(&x[1]) << c.rotation(&x[2])?) >> c.width)),
        (Fshr, _) => (3, |x, c| Some(x[0].above(&x[1]) >> c.rotation(&x[2])?)),
        (Umin, _) => (2, |x, _| Some(x[0].u().min(x[1].u()))),
        (Umax, _) => (2, |x, _| Some(x[0].u().max(x[1].u()))),
        (Smin, _) => (2, |x, _| Some(x[0].s().min(x[1].s()))),
        (Smax, _) => (2, |x, _| Some(x[0].s().max(x[1].s()))),
        (Ucmp, _) => (2, |x, _| Some((x[0].u() - x[1].u()).signum())),
        (Scmp, _) => (2, |x, _| Some((x[0].s() - x[1].s()).signum())),
        (Abs, _) => (1, |x, _| Some(x[0].s().unsigned_abs().into())),
        (AbsMinPoison, _) => {
            (1, |x, c| Some(x[0].s().unsigned_abs()).filter(|abs| !abs.bit(c.width - 1)).map(IBig::from))
        }
        (Abdu, _) => (2, |x, _| Some((x[0].u() - x[1].u()).unsigned_abs().into())),
        (Abds, _) => (2, |x, _| Some((x[0].s() - x[1].s()).unsigned_abs().into())),
        (Avgflooru, _) => (2, |x, _| Some((x[0].u() + x[1].u()) >> 1)),
        (Avgfloors, _) => (2, |x, _| Some((x[0].s() + x[1].s()) >> 1)),
        (Avgceilu, _) => (2, |x, _| Some((x[0].u() + x[1].u() + IBig::ONE) >> 1)),
        (Avgceils, _) => (2, |x, _| Some((x[0].s() + x[1].s() + IBig::ONE) >> 1)),
        (Uaddsat, _) => (2, |x, c| Some(clamp_unsigned(x[0].u() + x[1].u(), c.width))),
        (Usubsat, _) => (2, |x, c| Some(clamp_unsigned(x[0].u() - x[1].u(), c.width))),
        (Saddsat, _) => (2, |x, c| Some(clamp_signed(x[0].s() + x[1].s(), c.width))),
        (Ssubsat, _) => (2, |x, c| Some(clamp_signed(x[0].s() - x[1].s(), c.width))),
        (Ushlsat, _) => (2, |x, c| Some(clamp_unsigned(x[0].u() << c.amount(&x[1])?, c.width))),
        (Sshlsat, _) => (2, |x, c| Some(clamp_signed(x[0].s() << c.amount(&x[1])?, c.width))),
        (TruncateUsatU, _) => (1, |x, c| Some(clamp_unsigned(x[0].u(), c.width))),
        (TruncateSsatU, _) => (1, |x, c| Some(clamp_unsigned(x[0].s(), c.width))),
        (TruncateSsatS, _) => (1, |x, c| Some(clamp_signed(x[0].s(), c.width))),
        (Ctpop, _) => (1, |x, _| Some(x[0].set_bits().count().into())),
        (Parity, _) => (1, |x, _| Some((x[0].set_bits().count() % 2).into())),
        (Ctlz, _) => (1, |x, _| Some(x[0].leading_zeros().unwrap_or(x[0].width).into())),
        (Cttz, _) => (1, |x, _| Some(x[0].set_bits().next().unwrap_or(x[0].width).into())),
        (CtlzZeroUndef | CtlzZeroPoison, _) => (1, |x, _| x[0].leading_zeros().map(IBig::from)),
        (CttzZeroUndef | CttzZeroPoison, _) => (1, |x, _| x[0].set_bits().next().map(IBig::from)),
        (Ctls, _) => (1, |x, _| Some((x[0].width - 1 - x[0].s().max(!x[0].s()).bit_len()).into())),
        (Bswap, _) => (1, |x, _| Some(x[0].reversed(8))),
        (Bitreverse, _) => (1, |x, _| Some(x[0].reversed(1))),
        (ZeroExtend, _) => (1, |x, c| (!c.nneg || !x[0].is_negative()).then(|| x[0].u())),
        (SignExtend, _) => (1, |x, _| Some(x[0].s())),
        (Truncate, _) => (1, |x, c| c.wrapping(x[0].u(), x[0].s())),
        (SignExtendInreg, _) => (1, |x, c| Some(signed(&(x[0].u() & ones(c.width)), c.width))),
        (AssertZext, _) => (1, |x, c| fits_unsigned(x[0].u(), c.width).then(|| x[0].u())),
        (AssertSext, _) => (1, |x, c| fits_signed(x[0].s(), c.width).then(|| x[0].u())),
        _ => return None,
    })
}

/// The second result of an overflow node, as 0 or 1.
pub fn overflow(opcode: Opcode) -> Option<(usize, Operation)> {
    Some(match opcode {
        Uaddo | Addc => (2, |x, _| x[0].unsigned_overflow(x[0].u() + x[1].u())),
        Usubo | Subc => (2, |x, _| x[0].unsigned_overflow(x[0].u() - x[1].u())),
        Umulo => (2, |x, _| x[0].unsigned_overflow(x[0].u() * x[1].u())),
        Saddo => (2, |x, _| x[0].signed_overflow(x[0].s() + x[1].s())),
        Ssubo => (2, |x, _| x[0].signed_overflow(x[0].s() - x[1].s())),
        Smulo => (2, |x, _| x[0].signed_overflow(x[0].s() * x[1].s())),
        UaddoCarry | Adde => (3, |x, _| x[0].unsigned_overflow(x[0].u() + x[1].u() + x[2].low())),
        UsuboCarry | Sube => (3, |x, _| x[0].unsigned_overflow(x[0].u() - x[1].u() - x[2].low())),
        SaddoCarry => (3, |x, _| x[0].signed_overflow(x[0].s() + x[1].s() + x[2].low())),
        SsuboCarry => (3, |x, _| x[0].signed_overflow(x[0].s() - x[1].s() - x[2].low())),
        _ => return None,
    })
}

/// An integer condition code, as 0 or 1.
pub fn comparison(code: CondCode) -> Option<Operation> {
    Some(match code {
        CondCode::Eq => |x, c| c.compared(x, x[0].bits == x[1].bits),
        CondCode::Ne => |x, c| c.compared(x, x[0].bits != x[1].bits),
        CondCode::Ult => |x, c| c.compared(x, x[0].bits < x[1].bits),
        CondCode::Ule => |x, c| c.compared(x, x[0].bits <= x[1].bits),
        CondCode::Ugt => |x, c| c.compared(x, x[0].bits > x[1].bits),
        CondCode::Uge => |x, c| c.compared(x, x[0].bits >= x[1].bits),
        CondCode::Lt => |x, c| c.compared(x, x[0].s() < x[1].s()),
        CondCode::Le => |x, c| c.compared(x, x[0].s() <= x[1].s()),
        CondCode::Gt => |x, c| c.compared(x, x[0].s() > x[1].s()),
        CondCode::Ge => |x, c| c.compared(x, x[0].s() >= x[1].s()),
        _ => return None,
    })
}

/// A condition code of `setcccarry`. With the other codes the borrow does not tell the answer.
pub fn borrowing_comparison(code: CondCode) -> Option<Operation> {
    Some(match code {
        CondCode::Ult => |x, c| c.compared(x, x[0].u() < x[1].u() + x[2].low()),
        CondCode::Uge => |x, c| c.compared(x, x[0].u() >= x[1].u() + x[2].low()),
        CondCode::Lt => |x, c| c.compared(x, x[0].s() < x[1].s() + x[2].low()),
        CondCode::Ge => |x, c| c.compared(x, x[0].s() >= x[1].s() + x[2].low()),
        _ => return None,
    })
}

impl Int {
    /// Read as unsigned.
    fn u(&self) -> IBig {
        self.bits.clone()
    }

    /// Read as signed.
    fn s(&self) -> IBig {
        signed(&self.bits, self.width)
    }

    fn low(&self) -> IBig {
        &self.bits & IBig::ONE
    }

    fn is_negative(&self) -> bool {
        self.bits.bit(self.width - 1)
    }

    fn above(&self, low: &Int) -> IBig {
        (&self.bits << low.width) | &low.bits
    }

    fn set_bits(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.width).filter(|&at| self.bits.bit(at))
    }

    fn leading_zeros(&self) -> Option<usize> {
        self.set_bits().next_back().map(|top| self.width - 1 - top)
    }

    fn carryless_product(&self, other: &Int) -> IBig {
        other.set_bits().fold(IBig::ZERO, |product, at| product ^ (&self.bits << at))
    }

    fn reversed(&self, unit: usize) -> IBig {
        (0..self.width / unit).fold(IBig::ZERO, |done, at| (done << unit) | ((&self.bits >> (at * unit)) & ones(unit)))
    }

    fn unsigned_overflow(&self, exact: IBig) -> Option<IBig> {
        Some(u8::from(!fits_unsigned(exact, self.width)).into())
    }

    fn signed_overflow(&self, exact: IBig) -> Option<IBig> {
        Some(u8::from(!fits_signed(exact, self.width)).into())
    }
}

impl Context {
    fn wrapping(self, unsigned: IBig, signed: IBig) -> Option<IBig> {
        let broken = (self.nuw && !fits_unsigned(unsigned.clone(), self.width))
            || (self.nsw && !fits_signed(signed, self.width));
        (!broken).then_some(unsigned)
    }

    fn doubled(self) -> Context {
        Context { width: 2 * self.width, ..self }
    }

    fn quotient(self, dividend: IBig, divisor: IBig) -> Option<IBig> {
        (!self.exact || (&dividend % &divisor).is_zero()).then(|| dividend / divisor)
    }

    fn amount(self, amount: &Int) -> Option<usize> {
        usize::try_from(&amount.bits).ok().filter(|&by| by < self.width)
    }

    fn rotation(self, amount: &Int) -> Option<usize> {
        usize::try_from(&amount.bits % IBig::from(self.width)).ok()
    }

    fn shifted_right(self, number: IBig, amount: &Int) -> Option<IBig> {
        let by = self.amount(amount)?;
        (!self.exact || (&number & ones(by)).is_zero()).then(|| number >> by)
    }

    fn compared(self, operands: &[Int], holds: bool) -> Option<IBig> {
        (!self.samesign || operands[0].is_negative() == operands[1].is_negative()).then(|| u8::from(holds).into())
    }
}

pub fn clamp_unsigned(number: IBig, width: usize) -> IBig {
    number.clamp(IBig::ZERO, ones(width))
}

pub fn clamp_signed(number: IBig, width: usize) -> IBig {
    number.clamp(!ones(width - 1), ones(width - 1))
}

fn fits_unsigned(number: IBig, width: usize) -> bool {
    (number >> width).is_zero()
}

fn fits_signed(number: IBig, width: usize) -> bool {
    (!ones(width - 1)..=ones(width - 1)).contains(&number)
}
