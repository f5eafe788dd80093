//! The arithmetic of constant folding. A number is kept in its low bits, with zeros above.

use crate::graph::{CondCode, Opcode};

pub const MAX_BITS: u32 = 128;

pub fn ones(bits: u32) -> u128 {
    u128::MAX.unbounded_shr(MAX_BITS.saturating_sub(bits))
}

pub fn signed(number: u128, bits: u32) -> i128 {
    (number << (MAX_BITS - bits)).cast_signed() >> (MAX_BITS - bits)
}

/// `None` where the result is not defined.
pub fn binary(op: Opcode, left: u128, right: u128, bits: u32) -> Option<u128> {
    let (signed_left, signed_right) = (signed(left, bits), signed(right, bits));
    let result = match op {
        _ if op.is_shift() && right >= bits.into() => return None,
        Opcode::Sdiv | Opcode::Srem if left == 1 << (bits - 1) && signed_right == -1 => return None,
        Opcode::Add => left.wrapping_add(right),
        Opcode::Sub => left.wrapping_sub(right),
        Opcode::Mul => left.wrapping_mul(right),
        Opcode::Udiv => left.checked_div(right)?,
        Opcode::Urem => left.checked_rem(right)?,
        Opcode::Sdiv => signed_left.checked_div(signed_right)?.cast_unsigned(),
        Opcode::Srem => signed_left.checked_rem(signed_right)?.cast_unsigned(),
        Opcode::And => left & right,
        Opcode::Or => left | right,
        Opcode::Xor => left ^ right,
        Opcode::Shl => left << right,
        Opcode::Srl => left >> right,
        Opcode::Sra => (signed_left >> right).cast_unsigned(),
        Opcode::Smin => signed_left.min(signed_right).cast_unsigned(),
        Opcode::Smax => signed_left.max(signed_right).cast_unsigned(),
        Opcode::Umin => left.min(right),
        Opcode::Umax => left.max(right),
        _ => return None,
    };
    Some(result & ones(bits))
}

pub fn holds(condition: CondCode, left: u128, right: u128, bits: u32) -> bool {
    match condition {
        CondCode::Eq => left == right,
        CondCode::Lt => signed(left, bits) < signed(right, bits),
        CondCode::Gt => signed(left, bits) > signed(right, bits),
        CondCode::Ult => left < right,
        CondCode::Ugt => left > right,
        _ => !holds(condition.inverted(), left, right, bits),
    }
}
