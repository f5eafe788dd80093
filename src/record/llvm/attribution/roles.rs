//! What LLVM's functions are to a reader who asks which fold did something.

use smol_str::{SmolStr, format_smolstr};

use crate::graph::Opcode;
use crate::trace::{Legalization, LegalizeAction, Phase};

/// These decide nothing: they build or replace what their caller asks for, or they drive a whole phase.
const PLUMBING_SCOPES: [&str; 9] = [
    "SelectionDAG::",
    "SelectionDAGISel::",
    "TargetLowering::DAGCombinerInfo::",
    "TargetLowering::TargetLoweringOpt::",
    "EmptyMatchContext::",
    "VPMatchContext::",
    "function_ref::",
    "std::",
    "__gnu_cxx::",
];
const PLUMBING: [&str; 25] = [
    "AnalyzeNewNode",
    "AnalyzeNewValue",
    "CombineTo",
    "CommitTargetLoweringOpt",
    "ReplaceNode",
    "ReplaceNodeWithValue",
    "ReplaceUses",
    "ReplaceValueWith",
    "SplitOpsAndApply",
    "collectConcatOps",
    "concatSubVectors",
    "convertFromScalableVector",
    "convertToScalableVector",
    "deleteAndRecombine",
    "extract128BitVector",
    "extract256BitVector",
    "extractSubVector",
    "insert128BitVector",
    "insertSubVector",
    "operator()",
    "recursivelyDeleteUnusedNodes",
    "runOnMachineFunction",
    "splitVector",
    "widenSubVector",
    "zeroExtendToMatch",
];

/// The table-driven instruction matcher.
pub const MATCHER: &str = "SelectionDAGISel::SelectCodeCommon";

pub fn is_plumbing(function: &str) -> bool {
    let name = unqualified(function);
    let is_builder = name.strip_prefix("get").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let in_scope = PLUMBING_SCOPES.iter().any(|scope| function.starts_with(scope));
    function != MATCHER && (is_builder || in_scope || PLUMBING.contains(&name))
}

/// Whether the function only passes a popped node on. Folds are often inlined into one.
pub fn is_dispatcher(function: &str) -> bool {
    matches!(unqualified(function), "Run" | "combine" | "visit" | "PerformDAGCombine")
}

/// Whether the function only passes on a node that is to be legalized. Its handlers are often inlined into one.
pub fn is_legalizer_driver(function: &str) -> bool {
    let name = unqualified(function);
    let is_handler = name.strip_suffix("Result").or(name.strip_suffix("Operand")).is_some_and(|action| {
        function.starts_with("DAGTypeLegalizer::") && LegalizeAction::of_type_action(action) != LegalizeAction::Unknown
    });
    is_handler
        || matches!(name, "LowerOperation" | "LowerOperationWrapper" | "ReplaceNodeResults" | "LegalizeOp")
        || matches!(name, "CustomLowerNode" | "CustomWidenLowerNode" | "ExpandNode" | "RecursivelyLegalizeResults")
        || matches!(function, "DAGTypeLegalizer::run" | "VectorLegalizer::Run" | "VectorLegalizer::Expand")
}

/// The function that was seen to be called on the node, for a step with no stack.
pub fn legalizer_driver(phase: Phase, legalization: &Legalization) -> SmolStr {
    match (phase, legalization.result) {
        (Phase::LegalizeVectors, _) => "VectorLegalizer::LegalizeOp".into(),
        (Phase::Legalize, _) => "SelectionDAGLegalize::LegalizeOp".into(),
        (_, Some(_)) => format_smolstr!("DAGTypeLegalizer::{}Result", legalization.entry),
        (_, None) => format_smolstr!("DAGTypeLegalizer::{}Operand", legalization.entry),
    }
}

fn unqualified(function: &str) -> &str {
    function.rsplit("::").next().unwrap_or(function)
}

/// Opcodes, as the dump spells them, whose `visit` function is named after them in capitals.
const VISITED_BY_NAME: &str = "abs add addc adde and any_extend bf16_to_fp bitcast bitreverse br_cc brcond \
    bswap build_pair BUILD_VECTOR concat_vectors ctlz ctlz_zero_undef ctpop cttz cttz_zero_undef extract_subvector \
    abs_min_poison ctlz_zero_poison cttz_zero_poison \
    extract_vector_elt fabs fadd fcanonicalize fceil fcopysign fdiv ffloor ffrexp fma fmad fmul fmuladd fneg \
    fp16_to_fp fp_extend fp_round fp_to_bf16 fp_to_fp16 fp_to_sint fp_to_uint fpow freeze frem fsqrt fsub ftrunc \
    get_fpenv_mem insert_subvector insert_vector_elt load merge_values mul mulhs mulhu or ptradd saddo_carry \
    scalar_to_vector sdiv select select_cc set_fpenv_mem setcc setcccarry shl sign_extend sign_extend_inreg \
    sint_to_fp smul_lohi sra srl ssubo_carry store strict_fadd sub subc sube truncate truncate_usat_u uaddo_carry \
    udiv uint_to_fp umul_lohi usubo_carry vector_compress vector_interleave vector_shuffle vselect xor zero_extend";

/// The function to which `DAGCombiner::visit` passes a node of this opcode.
pub fn visitor(opcode: &str) -> Option<String> {
    let suffix = match opcode {
        "TokenFactor" | "AssertAlign" => opcode,
        "AssertSext" | "AssertZext" => "AssertExt",
        "AtomicStore" => "ATOMIC_STORE",
        "abds" | "abdu" => "ABD",
        "any_extend_vector_inreg" | "sign_extend_vector_inreg" | "zero_extend_vector_inreg" => "EXTEND_VECTOR_INREG",
        "avgceils" | "avgceilu" | "avgfloors" | "avgflooru" => "AVG",
        "fmaximum" | "fmaximumnum" | "fmaxnum" | "fminimum" | "fminimumnum" | "fminnum" => "FMinMax",
        "fshl" | "fshr" => "FunnelShift",
        "histogram" => "MHISTOGRAM",
        "lifetime.end" => "LIFETIME_END",
        "llrint" | "llround" | "lrint" | "lround" => "XROUND",
        "masked_gather" => "MGATHER",
        "masked_load" => "MLOAD",
        "masked_scatter" => "MSCATTER",
        "masked_store" => "MSTORE",
        "rotl" | "rotr" => "Rotate",
        "saddo" | "uaddo" => "ADDO",
        "saddsat" | "uaddsat" => "ADDSAT",
        "smax" | "smin" | "umax" | "umin" => "IMINMAX",
        "smulfix" | "smulfixsat" | "umulfix" | "umulfixsat" => "MULFIX",
        "smulo" | "umulo" => "MULO",
        "srem" | "urem" => "REM",
        "sshlsat" | "ushlsat" => "SHLSAT",
        "ssubo" | "usubo" => "SUBO",
        "ssubsat" | "usubsat" => "SUBSAT",
        _ if opcode.starts_with("partial_reduce_") => "PARTIAL_REDUCE_MLA",
        _ if opcode.starts_with("vecreduce_") && !opcode.contains("_seq_") => "VECREDUCE",
        _ if opcode.starts_with("vp_") || opcode.starts_with("experimental_vp_") => "VPOp",
        _ => &VISITED_BY_NAME.split(' ').find(|&name| name == opcode)?.to_uppercase(),
    };
    Some(format!("DAGCombiner::visit{suffix}"))
}

/// The function that widens a node of this opcode, after the generic and the target's folds have declined it.
pub fn promoter(opcode: Opcode) -> Option<&'static str> {
    Some(match opcode {
        Opcode::Add | Opcode::And | Opcode::Mul | Opcode::Or | Opcode::Sub | Opcode::Xor => {
            "DAGCombiner::PromoteIntBinOp"
        }
        Opcode::Shl | Opcode::Sra | Opcode::Srl => "DAGCombiner::PromoteIntShiftOp",
        Opcode::AnyExtend | Opcode::SignExtend | Opcode::ZeroExtend => "DAGCombiner::PromoteExtend",
        Opcode::Load => "DAGCombiner::PromoteLoad",
        _ => return None,
    })
}
