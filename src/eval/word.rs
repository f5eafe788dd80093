//! The commonest integer operations on machine words, for speed. All else is left to `integer`, poison too.

use super::datum::Lane;
use super::integer::Context;
use crate::graph::CondCode;
use crate::graph::Opcode::{self, *};

/// An operand of up to 64 bits, read as unsigned and as signed.
#[derive(Clone, Copy)]
pub struct Word {
    u: i128,
    s: i128,
}

/// An operation of one operand gets it twice.
pub type Shortcut = fn(Word, Word, Context) -> Option<i128>;

pub fn shortcut(opcode: Opcode) -> Option<Shortcut> {
    Some(match opcode {
        Add | Ptradd => |x, y, c| wrapping(x.u + y.u, x.s + y.s, c),
        Sub => |x, y, c| wrapping(x.u - y.u, x.s - y.s, c),
        Mul => |x, y, c| wrapping(x.u.checked_mul(y.u)?, x.s * y.s, c),
        And => |x, y, _| Some(x.u & y.u),
        Or => |x, y, c| (!c.disjoint || x.u & y.u == 0).then_some(x.u | y.u),
        Xor => |x, y, _| Some(x.u ^ y.u),
        Shl => |x, y, c| amount(y, c).and_then(|by| wrapping(x.u << by, x.s << by, c)),
        Srl => |x, y, c| shifted_right(x.u, y, c),
        Sra => |x, y, c| shifted_right(x.s, y, c),
        ZeroExtend => |x, _, c| (!c.nneg || x.s >= 0).then_some(x.u),
        SignExtend => |x, _, _| Some(x.s),
        Truncate => |x, _, c| wrapping(x.u, x.s, c),
        AssertZext => |x, _, c| (x.u >> c.width == 0).then_some(x.u),
        _ => return None,
    })
}

pub fn comparison(code: CondCode) -> Option<Shortcut> {
    Some(match code {
        CondCode::Eq => |x, y, c| compared(x, y, c, x.u == y.u),
        CondCode::Ne => |x, y, c| compared(x, y, c, x.u != y.u),
        CondCode::Ult => |x, y, c| compared(x, y, c, x.u < y.u),
        CondCode::Ule => |x, y, c| compared(x, y, c, x.u <= y.u),
        CondCode::Ugt => |x, y, c| compared(x, y, c, x.u > y.u),
        CondCode::Uge => |x, y, c| compared(x, y, c, x.u >= y.u),
        CondCode::Lt => |x, y, c| compared(x, y, c, x.s < y.s),
        CondCode::Le => |x, y, c| compared(x, y, c, x.s <= y.s),
        CondCode::Gt => |x, y, c| compared(x, y, c, x.s > y.s),
        CondCode::Ge => |x, y, c| compared(x, y, c, x.s >= y.s),
        _ => return None,
    })
}

/// `width` is the result's, and at most 64.
pub fn apply(shortcut: Shortcut, operands: &[(&Lane, usize)], context: Context, width: usize) -> Option<Lane> {
    let word = |&(lane, width): &(&Lane, usize)| {
        let bits = u64::try_from(&lane.bits).ok().filter(|_| width <= 64 && !lane.poison && lane.free.is_zero())?;
        Some(Word { u: bits.into(), s: ((bits << (64 - width)).cast_signed() >> (64 - width)).into() })
    };
    let exact = shortcut(word(operands.first()?)?, word(operands.last()?)?, context)?;
    Some(Lane { bits: (exact as u64 & u64::MAX >> (64 - width)).into(), ..Lane::default() })
}

fn wrapping(unsigned: i128, signed: i128, context: Context) -> Option<i128> {
    let Context { width, nuw, nsw, .. } = context;
    ((!nuw || unsigned >> width == 0) && (!nsw || matches!(signed >> (width - 1), 0 | -1))).then_some(unsigned)
}

fn amount(amount: Word, context: Context) -> Option<i128> {
    (amount.u < context.width as i128).then_some(amount.u)
}

fn shifted_right(number: i128, by: Word, context: Context) -> Option<i128> {
    amount(by, context).filter(|&by| !context.exact || number >> by << by == number).map(|by| number >> by)
}

fn compared(x: Word, y: Word, context: Context, holds: bool) -> Option<i128> {
    (!context.samesign || (x.s < 0) == (y.s < 0)).then_some(holds.into())
}
