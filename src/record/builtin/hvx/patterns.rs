//! Instruction patterns for the nodes under a marker. A pattern folds an operand only while that is unselected,
//! which is why the order of selection shows in the result.

use std::ops::Range;

use super::emit::ALIGN_IMMEDIATES;
use super::nodes::{WORD, existing, immediate, machine, spell};
use super::{Graph, MARKER, SHUFFLE};
use crate::graph::{Node, NodeClass, NodeId, Type, Value};

/// Scalar operations: the register form, and the immediate form with the constants that need no extender word.
type Scalar = (&'static str, &'static str, Option<(&'static str, Range<i32>)>);
const SCALARS: [Scalar; 8] = [
    ("add", "A2_add", Some(("A2_addi", -32768..32768))),
    ("sub", "A2_sub", None),
    ("and", "A2_and", Some(("A2_andir", -512..512))),
    ("or", "A2_or", Some(("A2_orir", -512..512))),
    ("xor", "A2_xor", None),
    ("shl", "S2_asl_r_r", Some(("S2_asl_i_r", 0..32))),
    ("srl", "S2_lsr_r_r", Some(("S2_lsr_i_r", 0..32))),
    ("sra", "S2_asr_r_r", Some(("S2_asr_i_r", 0..32))),
];

/// Nodes that LLVM does not turn into instructions either.
const STAYING: [&str; 7] =
    ["EntryToken", "TokenFactor", "CopyFromReg", "CopyToReg", "Register", "TargetConstant", "TargetConstantPool"];

/// Selects one node in place. The error is a note on why it stays as it is.
pub fn select(graph: &mut Graph, id: NodeId) -> Result<(), String> {
    let node = graph.node(id).clone();
    if node.class == NodeClass::Machine || STAYING.contains(&node.opcode.as_str()) {
        return Ok(());
    }
    if node.opcode == SHUFFLE || node.opcode == MARKER {
        return Err(format!("{id} is left to the main loop; LLVM would select it here."));
    }
    graph.set_origin(node.ir_line, node.location.clone());
    let selected = matching(graph, &node)
        .ok_or_else(|| format!("The built-in engine has no pattern for {id}, so it stays unselected."))?;
    match existing(graph, &selected) {
        Some(twin) => {
            for result in 0..node.value_types().len() as u16 {
                graph.replace_value(Value { node: id, result }, Value { node: twin, result });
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
    let instruction = |opcode: &str, operands: &[Value]| spell(NodeClass::Machine, opcode, &node.types, operands);
    Some(match (node.opcode.as_str(), node.operands.as_slice()) {
        ("Constant", []) => {
            let value = unselected_constant(graph, node.id.into())?;
            instruction("A2_tfrsi", &[immediate(graph, value)])
        }
        ("HexagonISD::CP", &[entry]) => instruction("A2_tfrsi", &[entry]),
        ("load", &[chain, address, _]) if is_whole_pool_vector(node) => {
            let base = match &**graph.node(address.node) {
                Node { opcode, operands, .. } if *opcode == "HexagonISD::CP" => {
                    let entry = operands.clone();
                    machine(graph, "A2_tfrsi", WORD, &entry)
                }
                _ => address,
            };
            let load = instruction("V6_vL32b_ai", &[base, immediate(graph, 0), chain]);
            Node { detail: node.detail.replacen('<', "<Mem:", 1).into(), ..load }
        }
        ("splat_vector", &[word]) if matches!(&*node.types, "v16i32" | "v32i32") => instruction("V6_lvsplatw", &[word]),
        ("HexagonISD::VEXTRACTW", operands @ [_, _]) => instruction("V6_extractw", operands),
        ("HexagonISD::VINSERTW0", operands @ [_, _]) => instruction("V6_vinsertwr", operands),
        ("HexagonISD::VROR", &[vector, distance]) => match fold(graph, distance, 0..ALIGN_IMMEDIATES as i32) {
            Some(distance) => instruction("V6_valignbi", &[vector, vector, distance]),
            None => instruction("V6_vror", &[vector, distance]),
        },
        ("HexagonISD::EXTRACTU", &[word, width, offset]) if node.types == WORD => {
            let bits = |value| unselected_constant(graph, value).filter(|bits| (0..32).contains(bits));
            match bits(width).zip(bits(offset)) {
                Some((width, offset)) => {
                    instruction("S2_extractu", &[word, immediate(graph, width), immediate(graph, offset)])
                }
                None => instruction("S2_extractu_rp", &[word, machine(graph, "A2_combinew", "i64", &[width, offset])]),
            }
        }
        (opcode, &[left, right]) if node.types == WORD => {
            let (_, in_registers, with_immediate) = SCALARS.into_iter().find(|(name, ..)| *name == opcode)?;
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
    Some(graph.splat(value).filter(|_| graph.type_of(value) == Type::int(32))? as i32)
}
