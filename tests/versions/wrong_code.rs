//! Real miscompiles are found in the versions that have them, and in no other.

use crate::builds::{Build, LLVM_18, LLVM_22};
use crate::common::{json_lines, read};

/// The file, a build that gets it wrong with a part of the rule's name there, and one that gets it right.
type Case = (&'static str, Option<(Build, &'static str)>, Option<Build>);

const CASES: [Case; 12] = [
    ("aarch64be-lane0-bitcast", Some((LLVM_22, "visitBITCAST")), None),
    ("x86-odd-width-repeat", Some((LLVM_18, "visitSETCC")), None),
    ("wasm-wide-bitmask", Some((LLVM_22, "WebAssembly")), Some(LLVM_18)),
    ("aarch64-last-active-mask", Some((LLVM_22, "PromoteInt")), None),
    ("x86-lane-store-alignment", Some((LLVM_22, "visitSTORE")), None),
    ("x86-select-of-loads-poison", Some((LLVM_18, "SimplifySelectOps")), Some(LLVM_22)),
    ("aarch64-merged-shifted-stores", Some((LLVM_18, "mergeTruncStores")), Some(LLVM_22)),
    ("riscv-memset-alias", Some((LLVM_18, "visitSTORE")), Some(LLVM_22)),
    ("riscv-cse-keeps-nuw", Some((LLVM_18, "visitSUB")), Some(LLVM_22)),
    ("wasm-half-excess-precision", Some((LLVM_18, "PromoteFloatRes_BinOp")), Some(LLVM_22)),
    ("aarch64-i64-to-float-twice", Some((LLVM_18, "LowerVectorINT_TO_FP")), Some(LLVM_22)),
    ("loongarch-fptoui-sat-nan", Some((LLVM_22, "expandFP_TO_INT_SAT")), None),
];

#[test]
fn the_step_at_fault_is_named_where_llvm_is_wrong() {
    for (name, wrong, right) in CASES {
        let path = format!("tests/fixtures/wrong-code/{name}.ll");
        let text = read(&path);
        let flags = text.lines().next().unwrap().strip_prefix("; llc flags:").unwrap().split_whitespace();
        let arguments: Vec<&str> = ["check", &path, "--prove", "--json", "--"].into_iter().chain(flags).collect();
        let report = |build: Build| json_lines(&build.dagscope(&arguments).stdout).remove(0);
        if let Some((build, rule)) = wrong {
            let first = &report(build)["semantics"]["findings"][0];
            assert!(first["rule"].as_str().is_some_and(|found| found.contains(rule)), "{name}: {first}");
        }
        if let Some(build) = right {
            assert_eq!(report(build)["verdict"], "ok", "{name}");
        }
    }
}
