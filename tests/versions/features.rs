//! What-if, `bisect`, `debug`, `compare` and the evaluator, on builds with and without a working debug counter.

use std::process::Command;

use serde_json::Value;

use crate::builds::{ALL, ASSERTIONS, Build, LLVM_18, LLVM_22, LLVM_23};
use crate::common::{Scratch, json_lines, read, run};
use crate::recording::X86;

/// The combiner turns the multiplication into a shift, and moves that inside the `or` if the target agrees.
const SCALE: &str = "target triple = \"x86_64-unknown-linux-gnu\"
define i32 @scale(i32 %x) {
  %odd = or i32 %x, 1
  %scaled = mul i32 %odd, 64
  ret i32 %scaled
}
";

fn multiplication(build: Build, input: &str) -> Value {
    let steps = json_lines(&build.dagscope(&["steps", input, "--json"]).expect(0));
    steps.into_iter().find(|step| step["opcode"] == "mul").unwrap()
}

fn assembly(build: Build, arguments: &[&str]) -> String {
    let scratch = Scratch::new();
    let (trace, file) = (scratch.path("run.dagtrace"), scratch.path("run.s"));
    build.dagscope(&[&["record", "-o", &trace, "--asm", &file], arguments].concat()).expect(0);
    read(file)
}

#[test]
fn a_pop_has_its_name_and_a_skip_and_an_override_change_the_output() {
    let scratch = Scratch::new();
    let input = scratch.write("scale.ll", SCALE);
    for build in ALL {
        let pop = multiplication(build, &input);
        assert!(pop["rule"].as_str().unwrap().contains("visitMUL"), "{build:?}: {pop}");
        assert!(assembly(build, &[&input]).contains("$64"), "{build:?}");
        let forced = assembly(build, &[&input, "--override", "isDesirableToCommuteWithShift=false"]);
        assert!(forced.contains("orl\t$1,") && !forced.contains("$64"), "{build:?}: {forced}");
        let report = build.dagscope(&["compare", &input, "--json", "--skip", &pop["counter"].to_string()]).expect(1);
        assert_eq!(json_lines(&report)[0]["divergences"][0]["b"]["changed"], false, "{build:?}");
        assert!(assembly(build, &[&input, "--", "-debug-counter=dagcombine=999"]).contains("imul"), "{build:?}");
    }
}

#[test]
fn bisect_finds_a_combine_and_prints_commands_that_work() {
    let scratch = Scratch::new();
    let input = scratch.write("scale.ll", SCALE);
    for build in ALL {
        let report = build.dagscope(&["bisect", &input, "--json", "--test", "grep -q imul {}"]).expect(0);
        let found = json_lines(&report).remove(0);
        assert_eq!(found["counter"], multiplication(build, &input)["counter"], "{build:?}");
        for (field, file, status) in [("good_command", "good.s", 0), ("bad_command", "bad.s", 1)] {
            let script = format!("rm -f {file}; {} || exit 9; grep -q imul {file}", found[field].as_str().unwrap());
            run(Command::new("sh").args(["-c", &script]).current_dir(scratch.path(""))).expect(status);
        }
    }
}

#[test]
fn gdb_stops_in_combine_on_the_popped_node() {
    let scratch = Scratch::new();
    let input = scratch.write("scale.ll", SCALE);
    for build in [LLVM_18, ASSERTIONS, LLVM_23] {
        let step = multiplication(build, &input)["step"].to_string();
        let session = build.dagscope(&["debug", &input, "--batch", "--step", &step, "--ex", "bt 1"]);
        assert!(session.stderr.contains("the mul node is"), "{}", session.stderr);
        let output = session.expect(0);
        assert!(output.lines().rfind(|line| line.contains("#0")).unwrap().contains("DAGCombiner::combine"), "{output}");
    }
}

#[test]
fn two_versions_diverge_at_the_combine_that_the_later_one_mended() {
    let report = LLVM_22.dagscope(&["compare", X86, "--json", "--other-llc", &LLVM_23.tool("llc")]).expect(1);
    let first = &json_lines(&report)[0]["divergences"][0];
    assert_eq!((&first["a"]["rule"], &first["b"]["changed"]), (&"combineSelect".into(), &false.into()));
}

#[test]
fn two_builds_of_one_version_have_different_labels() {
    let report = LLVM_22.dagscope(&["compare", X86, "--other-llc", &ASSERTIONS.tool("llc")]).expect(0);
    let titles: Vec<&str> = report.lines().take(2).collect();
    assert!(titles.iter().all(|title| title.contains("LLVM 22.1.8 (build ")), "{report}");
    assert!(titles[1].contains(", with assertions)") && !titles[0].contains("assertions"), "{report}");
}

#[test]
fn the_opcodes_that_llvm_23_renamed_are_evaluated() {
    let scratch = Scratch::new();
    for (intrinsic, opcode, input, value, undefined) in [
        ("ctlz", "ctlz_zero_poison", "0x10", "0x1b", "0"),
        ("cttz", "cttz_zero_poison", "0x10", "0x4", "0"),
        ("abs", "abs_min_poison", "-5", "0x5", "0x80000000"),
    ] {
        let text = format!(
            "define i32 @f(i32 %x) {{\n  %r = call i32 @llvm.{intrinsic}.i32(i32 %x, i1 true)\n  ret i32 %r\n}}\n"
        );
        let file = scratch.write("f.ll", text);
        for (given, expected) in [(input, value), (undefined, "poison")] {
            let shown = LLVM_23.dagscope(&["show", &file, "--step", "0", "--set", &format!("t2={given}")]).expect(0);
            assert!(
                shown.contains(&format!("t3: i32 = {opcode} t2")) && shown.contains(&format!("t3 = {expected}")),
                "{shown}"
            );
        }
    }
}
