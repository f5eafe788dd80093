//! The arithmetic of constant folding. A number is kept in its low bits, with zeros above.

use super::op::{Condition, Op};

pub const MAX_BITS: u32 = 128;

pub fn ones(bits: u32) -> u128 {
    u128::MAX.unbounded_shr(MAX_BITS.saturating_sub(bits))
}

pub fn signed(number: u128, bits: u32) -> i128 {
    (number << (MAX_BITS - bits)).cast_signed() >> (MAX_BITS - bits)
}

/// `None` where the result is not defined.
pub fn binary(op: Op, left: u128, right: u128, bits: u32) -> Option<u128> {
    let (signed_left, signed_right) = (signed(left, bits), signed(right, bits));
    let result = match op {
        _ if op.is_shift() && right >= bits.into() => return None,
        Op::SDiv | Op::SRem if left == 1 << (bits - 1) && signed_right == -1 => return None,
        Op::Add => left.wrapping_add(right),
        Op::Sub => left.wrapping_sub(right),
        Op::Mul => left.wrapping_mul(right),
        Op::UDiv => left.checked_div(right)?,
        Op::URem => left.checked_rem(right)?,
        Op::SDiv => signed_left.checked_div(signed_right)?.cast_unsigned(),
        Op::SRem => signed_left.checked_rem(signed_right)?.cast_unsigned(),
        Op::And => left & right,
        Op::Or => left | right,
        Op::Xor => left ^ right,
        Op::Shl => left << right,
        Op::Srl => left >> right,
        Op::Sra => (signed_left >> right).cast_unsigned(),
        Op::SMin => signed_left.min(signed_right).cast_unsigned(),
        Op::SMax => signed_left.max(signed_right).cast_unsigned(),
        Op::UMin => left.min(right),
        Op::UMax => left.max(right),
        _ => return None,
    };
    Some(result & ones(bits))
}

pub fn holds(condition: Condition, left: u128, right: u128, bits: u32) -> bool {
    match condition {
        Condition::Eq => left == right,
        Condition::Lt => signed(left, bits) < signed(right, bits),
        Condition::Gt => signed(left, bits) > signed(right, bits),
        Condition::Ult => left < right,
        Condition::Ugt => left > right,
        _ => !holds(condition.inverted(), left, right, bits),
    }
}
