//! Hexagon's scalar instructions, and the moves of words into and out of HVX vectors.

use super::context::{NodeContext, OpSemantics};
use super::datum::{Datum, Lane, Shape};

const WORD: Shape = Shape { lanes: 1, width: 32 };
const PAIR: Shape = Shape { lanes: 1, width: 64 };

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let shape = cx.shape;
    let is_register = |shape: Shape| matches!(shape.bits(), 512 | 1024);
    let semantics = match (cx.node.opcode.as_str(), &cx.operands[..]) {
        ("V6_extractw" | "HexagonISD::VEXTRACTW", &[vector, WORD]) if is_register(vector) && shape == WORD => {
            cx.total(move |x| {
                let (words, byte) = (x[0].bitcast_to(32, false), x[1].lanes[0].index());
                shape.filled(|_| byte.map_or(Lane::undef(32), |byte| words.lanes[byte / 4 % words.lanes.len()].clone()))
            })
        }
        ("V6_vinsertwr" | "HexagonISD::VINSERTW0", &[vector, word])
            if word.bits() == 32 && is_register(vector) && vector.bits() == shape.bits() =>
        {
            cx.total(move |x| {
                let mut words = x[0].bitcast_to(32, false);
                words.lanes[0] = x[1].bitcast_to(32, false).lanes[0].clone();
                words.bitcast_to(shape.width, false)
            })
        }
        ("A2_combinew", [WORD, WORD]) if shape == PAIR => cx.total(move |x| {
            Shape { lanes: 2, width: 32 }.filled(|at| x[1 - at].lanes[0].clone()).bitcast_to(shape.width, false)
        }),
        (opcode, operands) if shape.bits() == 32 && operands.iter().all(|&each| each.bits() == 32 || each == PAIR) => {
            scalar(opcode, &vec![0; operands.len()])?;
            let opcode = opcode.to_owned();
            cx.total(move |x| on_numbers(&opcode, x).bitcast_to(shape.width, false))
        }
        _ => None,
    };
    // A register holds bits, never poison.
    Some(OpSemantics { freezes: true, ..semantics? })
}

fn on_numbers(opcode: &str, operands: &[&Datum]) -> Datum {
    let number = |operand: &&Datum| Some(operand.bitcast_to(operand.shape().bits(), false).lanes[0].index()? as u64);
    let numbers: Option<Vec<u64>> = operands.iter().map(number).collect();
    let result = numbers.and_then(|numbers| scalar(opcode, &numbers));
    WORD.filled(|_| result.map_or(Lane::undef(32), |result| Lane::new(result, 32)))
}

/// The result is the low 32 bits.
fn scalar(opcode: &str, operands: &[u64]) -> Option<u64> {
    let field = |word: u64, width: u64, offset: i32| shift_left(word, -offset) & ((1 << (width % 64)) - 1);
    Some(match (opcode, operands) {
        ("A2_zxtb", &[a]) => a & 0xff,
        ("A2_zxth", &[a]) => a & 0xffff,
        ("A2_aslh", &[a]) => a << 16,
        ("S2_vsplatrb", &[a]) => (a & 0xff) * 0x0101_0101,
        ("A2_add" | "A2_addi", &[a, b]) => a.wrapping_add(b),
        ("A2_sub", &[a, b]) => a.wrapping_sub(b),
        ("A2_xor", &[a, b]) => a ^ b,
        ("A2_or" | "A2_orir", &[a, b]) => a | b,
        ("A2_and" | "A2_andir", &[a, b]) => a & b,
        ("A2_combine_ll", &[high, low]) => high << 16 | low & 0xffff,
        ("A2_combine_lh", &[high, low]) => high << 16 | low >> 16,
        ("A2_combine_hl", &[high, low]) => high & !0xffff | low & 0xffff,
        ("A2_combine_hh", &[high, low]) => high & !0xffff | low >> 16,
        ("S2_asl_r_r", &[a, by]) if amount(by) < 0 => (a as i32).unbounded_shr(amount(by).unsigned_abs()) as u64,
        ("S2_asl_i_r" | "S2_asl_r_r", &[a, by]) => shift_left(a, amount(by)),
        ("S2_lsr_i_r" | "S2_lsr_r_r", &[a, by]) => shift_left(a, -amount(by)),
        ("S2_asl_i_r_or", &[into, a, by]) => into | shift_left(a, amount(by)),
        ("S2_lsr_i_r_or", &[into, a, by]) => into | shift_left(a, -amount(by)),
        ("S4_or_andix" | "S4_or_andi" | "M4_or_and", &[into, a, mask]) => into | a & mask,
        ("M4_or_or", &[a, b, c]) => a | b | c,
        ("S2_extractu" | "HexagonISD::EXTRACTU", &[word, width, offset]) => field(word, width, amount(offset)),
        ("S2_extractu_rp", &[word, pair]) => field(word, pair >> 32, amount(pair)),
        _ => return None,
    })
}

/// A shift amount is seven bits with a sign.
fn amount(operand: u64) -> i32 {
    (operand as i32) << 25 >> 25
}

fn shift_left(word: u64, by: i32) -> u64 {
    if by < 0 { word.unbounded_shr(by.unsigned_abs()) } else { word.unbounded_shl(by.unsigned_abs()) }
}
