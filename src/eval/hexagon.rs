//! Hexagon's scalar instructions, and the moves of words into and out of HVX vectors.

use super::context::{NodeContext, OpSemantics};
use super::datum::Shape;
use super::lane::{Lane, bitcast};
use super::term::Term;

const WORD: Shape = Shape { lanes: 1, width: 32 };
const PAIR: Shape = Shape { lanes: 1, width: 64 };

/// On operands that are extended to 64 bits. The result is the low 32.
type Instruction = for<'t> fn(&[Term<'t>]) -> Term<'t>;

pub fn semantics(cx: &NodeContext) -> Option<OpSemantics> {
    let shape = cx.shape;
    let is_register = |shape: Shape| matches!(shape.bits(), 512 | 1024);
    let semantics = match (cx.node.opcode.as_str(), &cx.operands[..]) {
        ("V6_extractw" | "HexagonISD::VEXTRACTW", &[vector, WORD]) if is_register(vector) && shape == WORD => cx
            .by_lane(move |run, x, _| {
                let words = bitcast(x[0], 32, false);
                let index = x[1][0].moved(|byte| byte.extract(2, words.len().ilog2() as usize));
                run.indexed(index, words.len(), |at| words[at], words[0])
            }),
        ("V6_vinsertwr" | "HexagonISD::VINSERTW0", &[vector, word])
            if word.bits() == 32 && is_register(vector) && vector.bits() == shape.bits() =>
        {
            cx.whole(move |_, x| {
                let mut words = bitcast(x[0], 32, false);
                words[0] = Lane::joined(x[1]);
                bitcast(&words, shape.width, false)
            })
        }
        ("A2_combinew", [WORD, WORD]) if shape == PAIR => cx.by_lane(|_, x, _| Lane::joined(&[x[1][0], x[0][0]])),
        (opcode, operands) if shape.bits() == 32 && operands.iter().all(|&each| each.bits() == 32 || each == PAIR) => {
            let instruction = scalar(opcode, operands.len())?;
            cx.whole(move |run, x| {
                let operands: Vec<Lane> = x.iter().map(|lanes| Lane::joined(lanes).zext(64)).collect();
                let result = instruction(&operands.iter().map(|lane| lane.bits).collect::<Vec<_>>()).zext(32);
                bitcast(&[run.depending_on(Lane::joined(&operands), Lane::exact(result))], shape.width, false)
            })
        }
        _ => None,
    };
    Some(semantics?.on_registers())
}

fn scalar(opcode: &str, operands: usize) -> Option<Instruction> {
    Some(match (opcode, operands) {
        ("A2_zxtb", 1) => |x| x[0].zext(8),
        ("A2_zxth", 1) => |x| x[0].zext(16),
        ("A2_aslh", 1) => |x| x[0] << x[0].like(16),
        ("S2_vsplatrb", 1) => |x| Term::joined(&[x[0].zext(8); 4]),
        ("A2_add" | "A2_addi", 2) => |x| x[0] + x[1],
        ("A2_sub", 2) => |x| x[0] - x[1],
        ("A2_xor", 2) => |x| x[0] ^ x[1],
        ("A2_or" | "A2_orir", 2) => |x| x[0] | x[1],
        ("A2_and" | "A2_andir", 2) => |x| x[0] & x[1],
        ("A2_combine_ll", 2) => |x| x[0].zext(16).above(x[1].zext(16)),
        ("A2_combine_lh", 2) => |x| x[0].zext(16).above(x[1].extract(16, 16)),
        ("A2_combine_hl", 2) => |x| x[0].extract(16, 16).above(x[1].zext(16)),
        ("A2_combine_hh", 2) => |x| x[0].extract(16, 16).above(x[1].extract(16, 16)),
        ("S2_asl_r_r", 2) => {
            |x| amount(x[1]).sign().ite(x[0].zext(32).sext(64).ashr(-amount(x[1])), x[0] << amount(x[1]))
        }
        ("S2_asl_i_r", 2) => |x| shift_left(x[0], amount(x[1])),
        ("S2_lsr_i_r" | "S2_lsr_r_r", 2) => |x| shift_left(x[0], -amount(x[1])),
        ("S2_asl_i_r_or", 3) => |x| x[0] | shift_left(x[1], amount(x[2])),
        ("S2_lsr_i_r_or", 3) => |x| x[0] | shift_left(x[1], -amount(x[2])),
        ("S4_or_andix" | "S4_or_andi" | "M4_or_and", 3) => |x| x[0] | x[1] & x[2],
        ("M4_or_or", 3) => |x| x[0] | x[1] | x[2],
        ("S2_extractu" | "HexagonISD::EXTRACTU", 3) => |x| field(x[0], x[1], x[2]),
        ("S2_extractu_rp", 2) => |x| field(x[0], x[1].extract(32, 32), x[1]),
        _ => return None,
    })
}

/// A shift amount is seven bits with a sign.
fn amount(operand: Term<'_>) -> Term<'_> {
    operand.zext(7).sext(64)
}

fn shift_left<'t>(word: Term<'t>, by: Term<'t>) -> Term<'t> {
    by.sign().ite(word >> -by, word << by)
}

fn field<'t>(word: Term<'t>, width: Term<'t>, offset: Term<'t>) -> Term<'t> {
    shift_left(word, -amount(offset)) & !(word.like(-1) << width.zext(6).zext(64))
}
