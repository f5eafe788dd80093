//! Says which action a legalizer took on a node, from the target's tables and from what was seen of it.

use smol_str::SmolStr;

use crate::graph::{Node, Opcode, Value};
use crate::trace::{ActionTable, Legalization, LegalizeAction, Lookup, Phase};

/// The cause of the legalizer's work, which must be looked up before the work changes the node's operands.
pub fn cause(phase: Phase, node: &Node, table: &ActionTable, lookup: Lookup<'_, '_>) -> Legalization {
    let found = match phase {
        Phase::LegalizeTypes | Phase::LegalizeTypes2 => illegal_type(node, table, lookup),
        _ => operation_entry(phase, node, table, lookup).map(|(key, entry)| Legalization {
            key,
            entry,
            ..Legalization::default()
        }),
    };
    found.unwrap_or_default()
}

/// The type legalizer takes the first illegal result, or else the first illegal operand.
fn illegal_type(node: &Node, table: &ActionTable, lookup: Lookup<'_, '_>) -> Option<Legalization> {
    let of = |name: &str| {
        let entry = table.illegal(name)?.clone();
        let action = LegalizeAction::of_type_action(&entry);
        Some(Legalization { action, key: name.into(), entry, ..Legalization::default() })
    };
    let result =
        (0..).zip(node.type_names()).find_map(|(at, name)| Some(Legalization { result: Some(at), ..of(name)? }));
    result.or_else(|| {
        (0..).zip(&node.operands).find_map(|(at, value)| {
            let operand = lookup(value.node).filter(|operand| !operand.may_have_any_type())?;
            Some(Legalization { operand: Some(at), ..of(operand.type_name(value.result)?)? })
        })
    })
}

/// The first entry that is not `Legal`, of those that the legalizer reads for this opcode.
fn operation_entry(
    phase: Phase,
    node: &Node,
    table: &ActionTable,
    lookup: Lookup<'_, '_>,
) -> Option<(SmolStr, SmolStr)> {
    let special = ActionTable::special_key(node, lookup).map(|(_, _, key)| key);
    let by_opcode = match (&special, node.op()) {
        (Some(_), Opcode::Load | Opcode::Store) => None,
        _ => keyed_type(phase, node, lookup).map(|name| ActionTable::operation_key(node, &name)),
    };
    let entry = |key: SmolStr| Some((key.clone(), table.operations.get(&key)?.clone())).filter(|it| it.1 != "Legal");
    special.into_iter().chain(by_opcode).find_map(entry)
}

/// Most entries are filed under the first result's type.
fn keyed_type(phase: Phase, node: &Node, lookup: Lookup<'_, '_>) -> Option<SmolStr> {
    let type_of = |value: &Value| lookup(value.node)?.type_name(value.result);
    let data = |index: usize| node.operands.iter().filter_map(type_of).filter(|name| *name != "ch").nth(index);
    let opcode = node.opcode.trim_start_matches("strict_");
    let name = match opcode {
        "sign_extend_inreg" if phase == Phase::Legalize => {
            return Some(lookup(node.operands.get(1)?.node)?.named_type()?.to_string().into());
        }
        _ if node.is_intrinsic() => Some("ch"),
        "stacksave" | "vaarg" => Some("ch"),
        "ReadCycleCounter" | "ReadSteadyCounter" => Some("i64"),
        "vecreduce_seq_fadd" | "vecreduce_seq_fmul" => data(1),
        _ if opcode.starts_with("vp_reduce_") || opcode.starts_with("partial_reduce_") => data(1),
        _ if opcode.starts_with("vecreduce_") || BY_OPERAND.contains(&opcode) => data(0),
        "lrint" | "llrint" | "lround" | "llround" => data(0),
        _ => node.type_name(0),
    };
    name.map(Into::into)
}

const BY_OPERAND: [&str; 20] = [
    "sint_to_fp",
    "uint_to_fp",
    "fp_to_fp16",
    "fp_to_bf16",
    "extract_vector_elt",
    "setcc",
    "fsetcc",
    "fsetccs",
    "setcccarry",
    "vp_setcc",
    "br_cc",
    "is_fpclass",
    "find_last_active",
    "store",
    "AtomicStore",
    "masked_store",
    "masked_scatter",
    "vp_store",
    "vp_scatter",
    "experimental_vp_strided_store",
];

/// For the vector and the operation legalizer. A `Custom` that the target declines is expanded, and an `Expand` for
/// which there is no expansion becomes a call.
pub fn action_taken(phase: Phase, legalization: &Legalization, is_replaced: bool) -> LegalizeAction {
    match &*legalization.entry {
        _ if legalization.custom => LegalizeAction::Custom,
        _ if phase == Phase::LegalizeVectors && !is_replaced => LegalizeAction::Legal,
        "Promote" => LegalizeAction::Promote,
        _ if legalization.libcall.is_some() => LegalizeAction::Libcall,
        "" if !is_replaced => LegalizeAction::Legal,
        _ => LegalizeAction::Expand,
    }
}
