//! Instruction patterns for the nodes under a marker. A pattern folds an operand only while that is unselected,
//! which is why the order of selection shows in the result.

use std::ops::Range;

use super::emit::ALIGN_IMMEDIATES;
use super::nodes::{WORD, existing, immediate, machine};
use super::{Graph, MARKER};
use crate::graph::{Node, NodeClass, NodeId, Opcode, Type, Value};
use crate::record::builtin::build::new_node;

/// An instruction with an immediate, and the constants for which it needs no extender word.
type ImmediateForm = (&'static str, Range<i32>);

/// Scalar operations, each with its instruction for two registers.
const SCALARS: [(Opcode, &str, Option<ImmediateForm>); 8] = [
    (Opcode::Add, "A2_add", Some(("A2_addi", -32768..32768))),
    (Opcode::Sub, "A2_sub", None),
    (Opcode::And, "A2_and", Some(("A2_andir", -512..512))),
    (Opcode::Or, "A2_or", Some(("A2_orir", -512..512))),
    (Opcode::Xor, "A2_xor", None),
    (Opcode::Shl, "S2_asl_r_r", Some(("S2_asl_i_r", 0..32))),
    (Opcode::Srl, "S2_lsr_r_r", Some(("S2_lsr_i_r", 0..32))),
    (Opcode::Sra, "S2_asr_r_r", Some(("S2_asr_i_r", 0..32))),
];

/// Nodes that LLVM does not turn into instructions either.
const NEVER_SELECTED: [Opcode; 7] = {
    use Opcode::*;
    [EntryToken, TokenFactor, CopyFromReg, CopyToReg, Register, TargetConstant, TargetConstantPool]
};

/// Selects one node in place. The error is a note on why it stays as it is.
pub fn select(graph: &mut Graph, id: NodeId) -> Result<(), String> {
    let node = graph.node(id).clone();
    if node.class == NodeClass::Machine || NEVER_SELECTED.contains(&node.op()) {
        return Ok(());
    }
    if node.op() == Opcode::VectorShuffle || node.opcode == MARKER {
        return Err(format!("{id} is left to the main loop; LLVM would select it here."));
    }
    graph.set_origin(node.ir_line, node.location.clone());
    let selected = matching(graph, &node)
        .ok_or_else(|| format!("The built-in engine has no pattern for {id}, so it stays unselected."))?;
    match existing(graph, &selected) {
        Some(equal) => {
            for result in 0..node.value_types().len() as u16 {
                graph.replace_value(Value { node: id, result }, Value { node: equal, result });
            }
        }
        None => graph.morph(id, selected),
    }
    for old in node.operands.iter().map(|operand| operand.node).chain([id]) {
        graph.remove_if_dead(old);
    }
    Ok(())
}

fn matching(graph: &mut Graph, node: &Node) -> Option<Node> {
    let instruction = |opcode: &str, operands: &[Value]| Node {
        class: NodeClass::Machine,
        types: node.types.clone(),
        ..new_node(opcode, &[], operands)
    };
    let has_type = |ty| node.value_types().eq([ty]);
    let is_word_vector = [16, 32].into_iter().any(|lanes| has_type(Type::vector(lanes, WORD)));
    Some(match (node.op(), node.opcode.as_str(), node.operands.as_slice()) {
        (Opcode::Constant, _, []) => {
            let value = unselected_constant(graph, node.id.into())?;
            instruction("A2_tfrsi", &[immediate(graph, value)])
        }
        (_, "HexagonISD::CP", &[entry]) => instruction("A2_tfrsi", &[entry]),
        (Opcode::Load, _, &[chain, address, _]) if is_whole_pool_vector(node) => {
            let pool = Some(graph.node(address.node).clone()).filter(|address| address.opcode == "HexagonISD::CP");
            let base = pool.map_or(address, |pool| machine(graph, "A2_tfrsi", WORD, &pool.operands));
            let load = instruction("V6_vL32b_ai", &[base, immediate(graph, 0), chain]);
            Node { detail: node.detail.replacen('<', "<Mem:", 1).into(), ..load }
        }
        (Opcode::SplatVector, _, &[word]) if is_word_vector => instruction("V6_lvsplatw", &[word]),
        (_, "HexagonISD::VEXTRACTW", operands @ [_, _]) => instruction("V6_extractw", operands),
        (_, "HexagonISD::VINSERTW0", operands @ [_, _]) => instruction("V6_vinsertwr", operands),
        (_, "HexagonISD::VROR", &[vector, distance]) => match fold(graph, distance, 0..ALIGN_IMMEDIATES as i32) {
            Some(distance) => instruction("V6_valignbi", &[vector, vector, distance]),
            None => instruction("V6_vror", &[vector, distance]),
        },
        (_, "HexagonISD::EXTRACTU", &[word, width, offset]) if has_type(WORD) => {
            let bits = |value| unselected_constant(graph, value).filter(|bits| (0..32).contains(bits));
            match bits(width).zip(bits(offset)) {
                Some((width, offset)) => {
                    instruction("S2_extractu", &[word, immediate(graph, width), immediate(graph, offset)])
                }
                None => instruction(
                    "S2_extractu_rp",
                    &[word, machine(graph, "A2_combinew", Type::int(64), &[width, offset])],
                ),
            }
        }
        (op, _, &[left, right]) if has_type(WORD) => {
            let (_, in_registers, with_immediate) = SCALARS.into_iter().find(|scalar| scalar.0 == op)?;
            let folded = with_immediate.and_then(|(opcode, range)| Some((opcode, fold(graph, right, range)?)));
            let (opcode, right) = folded.unwrap_or((in_registers, right));
            instruction(opcode, &[left, right])
        }
        _ => return None,
    })
}

/// Pool entries are aligned, and a load that neither extends nor is indexed has nothing after its memory operand.
fn is_whole_pool_vector(load: &Node) -> bool {
    let sizes = ["<(load (s512) from constant-pool)>", "<(load (s1024) from constant-pool)>"];
    sizes.contains(&load.detail.as_str())
}

/// `value` as an immediate, if it is a constant in `range`.
fn fold(graph: &mut Graph, value: Value, range: Range<i32>) -> Option<Value> {
    let number = unselected_constant(graph, value).filter(|number| range.contains(number))?;
    Some(immediate(graph, number))
}

fn unselected_constant(graph: &Graph, value: Value) -> Option<i32> {
    Some(graph.splat(value).filter(|_| graph.type_of(value) == WORD)? as i32)
}
