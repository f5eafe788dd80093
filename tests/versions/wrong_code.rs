//! Real miscompiles are found in the versions that have them, and in no other.

use crate::builds::{Build, LLVM_18, LLVM_19, LLVM_22};
use crate::common::{json_lines, read};

const LLVM_20: Build = Build("conda-20");

/// The file; a build that gets it wrong, with a part of the rule's name there and whether `--prove` alone names it;
/// and a build that gets it right.
type Case = (&'static str, Build, &'static str, bool, Option<Build>);

const CASES: [Case; 18] = [
    ("aarch64be-lane0-bitcast", LLVM_22, "visitBITCAST", true, Some(LLVM_19)),
    ("x86-odd-width-repeat", LLVM_18, "visitSETCC", true, None),
    ("wasm-wide-bitmask", LLVM_22, "WebAssembly", true, Some(LLVM_18)),
    ("aarch64-last-active-mask", LLVM_22, "PromoteInt", true, None),
    ("x86-lane-store-alignment", LLVM_22, "visitSTORE", true, Some(LLVM_19)),
    ("x86-select-of-loads-poison", LLVM_20, "SimplifySelectOps", true, Some(LLVM_22)),
    ("aarch64-merged-shifted-stores", LLVM_18, "mergeTruncStores", true, Some(LLVM_22)),
    ("riscv-memset-alias", LLVM_18, "visitSTORE", true, Some(LLVM_22)),
    ("riscv-cse-keeps-nuw", LLVM_18, "visitSUB", true, Some(LLVM_22)),
    ("wasm-half-excess-precision", LLVM_18, "PromoteFloatRes_BinOp", true, Some(LLVM_22)),
    ("aarch64-i64-to-float-twice", LLVM_18, "LowerVectorINT_TO_FP", true, Some(LLVM_22)),
    ("loongarch-fptoui-sat-nan", LLVM_22, "expandFP_TO_INT_SAT", true, Some(LLVM_20)),
    ("aarch64be-even-lanes", LLVM_20, "performUzpCombine", false, Some(LLVM_22)),
    ("armeb-vmov-imm", LLVM_19, "LowerBUILD_VECTOR", false, Some(LLVM_22)),
    ("aarch64-sve-cttz-elts", LLVM_22, "LowerINTRINSIC_WO_CHAIN", false, Some(LLVM_18)),
    ("ppc64-splat-with-holes", LLVM_20, "LowerVECTOR_SHUFFLE", false, Some(LLVM_22)),
    ("ppc32-preinc-store", LLVM_22, "BitPermutationSelector", false, None),
    ("systemz-permute-of-widened", LLVM_18, "SimplifyDemandedBits", false, Some(LLVM_22)),
];

#[test]
fn the_step_at_fault_is_named_where_llvm_is_wrong() {
    for (name, wrong, rule, is_refuted, right) in CASES {
        let path = format!("tests/fixtures/wrong-code/{name}.ll");
        let text = read(&path);
        let flags = text.lines().next().unwrap().strip_prefix("; llc flags:").unwrap().split_whitespace();
        let arguments: Vec<&str> =
            ["check", &path, "--prove", "--run", "--json", "--"].into_iter().chain(flags).collect();
        let found = json_lines(&wrong.dagscope(&arguments).expect(1)).remove(0);
        let is_at_fault = |step: &serde_json::Value| step["rule"].as_str().is_some_and(|found| found.contains(rule));
        assert!(found["run"]["counterexample"].is_object(), "{name}: {found}");
        assert!(found["suspects"].as_array().unwrap().iter().take(3).any(is_at_fault), "{name}: {}", found["suspects"]);
        assert_eq!(is_at_fault(&found["semantics"]["findings"][0]), is_refuted, "{name}");
        if let Some(build) = right {
            assert_eq!(json_lines(&build.dagscope(&arguments).expect(0))[0]["verdict"], "ok", "{name}");
        }
    }
}
