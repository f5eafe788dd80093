//! What a recording holds.

use std::process::Command;

use crate::common::{Scratch, command, dagscope, json_lines, read, run};

const ARM_SHIFT: &str = "assets/examples/arm-shift.ll";

const TWO_FUNCTIONS: &str = r#"
target triple = "aarch64-unknown-linux-gnu"
declare i32 @elsewhere(i32)
define i32 @_Z5firsti(i32 %x) {
  %y = mul i32 %x, 8
  ret i32 %y
}
define i32 @"sécond one"(i32 %x) {
  %y = call i32 @elsewhere(i32 %x)
  ret i32 %y
}
"#;

#[test]
fn the_arm_fold_shows_as_a_diff_at_counter_16() {
    let steps = json_lines(&dagscope(["steps", ARM_SHIFT, "--changed", "--json"]).expect(0));
    let pops: Vec<_> = steps.iter().filter(|step| step["kind"] == "combine").collect();
    assert_eq!(pops.len(), 1);
    assert_eq!((&pops[0]["counter"], &pops[0]["node"], &pops[0]["opcode"]), (&16.into(), &"t8".into(), &"or".into()));

    let diff = dagscope(["show", ARM_SHIFT, "--step", &pops[0]["step"].to_string(), "--diff"]).expect(0);
    for line in [
        "- t8: i32 = or t6, Constant:i32<1384>",
        "+ t14: i32 = or t2, Constant:i32<173>",
        "+ t15: i32 = shl t14, Constant:i32<3>",
        "+ t9: i32 = add t15, t4",
    ] {
        assert!(diff.lines().any(|shown| shown.split_whitespace().eq(line.split_whitespace())), "{line} in\n{diff}");
    }
}

#[test]
fn a_saved_trace_shows_what_the_live_run_does() {
    let scratch = Scratch::new();
    let (trace, assembly) = (scratch.path("t.dagtrace"), scratch.path("t.s"));
    let input = "assets/examples/x86-miscompile.ll";
    dagscope(["record", input, "-o", &trace, "--asm", &assembly, "--verify"]).expect(0);
    let all = |input: &str| dagscope(["show", input, "--step", "0..last", "--format", "json"]).expect(0);
    assert_eq!(all(&trace), all(input));
    assert_eq!(read(assembly), run(Command::new("llc-22").args([input, "-o", "-"])).expect(0));
}

#[test]
fn removals_between_pops_are_steps_of_their_own() {
    // Lowering the unused argument and the folded address leaves nodes that nothing uses.
    let scratch = Scratch::new();
    let text = "define i64 @f(i64 %unused, i64 %x) {\n  %y = sdiv i64 %x, 7\n  ret i64 %y\n}\n";
    let input = scratch.write("f.ll", text);
    let steps = json_lines(&dagscope(["steps", &input, "--json", "--", "-mtriple=x86_64"]).expect(0));
    let first_pop = steps.iter().position(|step| step["kind"] == "combine").unwrap();
    let removed: Vec<_> = steps[1..first_pop].iter().map(|step| (&step["kind"], &step["opcode"])).collect();
    assert!(removed.contains(&(&"dead".into(), &"CopyFromReg".into())), "{removed:?}");
    assert_eq!(steps[first_pop]["changed"], false);
}

#[test]
fn hvx_selections_nest_inside_one_that_counts_once() {
    let input = "assets/examples/hvx-permute.ll";
    let steps = json_lines(&dagscope(["steps", input, "--json"]).expect(0));
    let shuffle = steps.iter().position(|step| step["kind"] == "select" && step["opcode"] == "vector_shuffle").unwrap();
    let kinds: Vec<_> = steps[shuffle..][..4].iter().map(|step| step["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["select", "select-rest", "hvx-select", "hvx-select"]);
    let graph = dagscope(["show", input, "--step", &shuffle.to_string()]).expect(0);
    assert!(graph.contains("t78: v128i8 = HexagonISD::ISEL t77"), "{graph}");
}

#[test]
fn the_search_near_changes_finds_what_a_full_scan_does() {
    for name in ["x86-miscompile", "shuffle-pairs", "hvx-permute", "aarch64-bitfield"] {
        let input = format!("assets/examples/{name}.ll");
        let record =
            |limit| run(command().env("DAGSCOPE_FULL_SCAN", limit).args(["record", &input, "-o", "/dev/stdout"]));
        let graphs = |limit| {
            let trace = Scratch::new();
            let path = trace.write("t.dagtrace", record(limit).expect(0));
            dagscope(["show", &path, "--step", "0..last"]).expect(0)
        };
        assert_eq!(graphs("0"), graphs("1000000"), "{name}");
    }
}

#[test]
fn one_function_keeps_the_whole_modules_counters() {
    let scratch = Scratch::new();
    let input = scratch.write("two.ll", TWO_FUNCTIONS);
    let counters = |arguments: &[&str], function: &str| -> Vec<u64> {
        let steps = json_lines(&dagscope([&["steps", &input, "--json"], arguments].concat()).expect(0));
        assert!(arguments.is_empty() || steps.iter().all(|step| step["function"] == function));
        steps.iter().filter(|step| step["function"] == function).filter_map(|step| step["counter"].as_u64()).collect()
    };
    assert!(counters(&[], "sécond one")[0] > 0);
    assert_eq!(counters(&["-f", "sécond one"], "sécond one"), counters(&[], "sécond one"));
    assert_eq!(counters(&["-f", "first"], "_Z5firsti"), counters(&[], "_Z5firsti"));
}

#[test]
fn the_users_own_counter_range_is_obeyed_and_shown() {
    let flag = "-debug-counter=dagcombine=0-15";
    let steps = json_lines(&dagscope(["steps", ARM_SHIFT, "--json", "--", flag]).expect(0));
    let skipped = steps.iter().find(|step| step["counter"] == 16).unwrap();
    assert_eq!((&skipped["node"], &skipped["changed"]), (&"t8".into(), &false.into()));
}

#[test]
fn files_as_people_save_them_give_the_same_steps() {
    let scratch = Scratch::new();
    let clean = read(ARM_SHIFT);
    let expected = dagscope(["steps", ARM_SHIFT]).expect(0);
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("crlf.ll", clean.replace('\n', "\r\n").into_bytes()),
        ("mark.ll", format!("\u{feff}{clean}").into_bytes()),
        ("powershell.ll", utf16),
        ("with space, ü.ll", clean.clone().into_bytes()),
    ] {
        assert_eq!(dagscope(["steps", &scratch.write(name, bytes)]).expect(0), expected, "{name}");
    }
    let piped = std::fs::File::open(scratch.path("crlf.ll")).unwrap();
    assert_eq!(run(command().args(["steps", "-"]).stdin(piped)).expect(0), expected);
}

#[test]
fn doctor_tests_the_probe() {
    let report = dagscope(["doctor"]).expect(0);
    assert!(report.contains("is LLVM 22.") && report.contains("Probe: ok"), "{report}");
}

#[test]
fn invalid_ir_shows_llvms_diagnostic_and_spares_the_old_output() {
    let scratch = Scratch::new();
    let input = scratch.write("bad.ll", "define i32 @f() {\n  ret i32 %missing\n}\n");
    let output = scratch.write("old.dagtrace", "precious");
    dagscope(["record", &input, "-o", &output]).expect_error(&["bad.ll:2:", "use of undefined value '%missing'"]);
    assert_eq!(read(&output), "precious");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 2, "a draft was left behind");
}

#[test]
fn a_function_without_a_dag_says_why() {
    let scratch = Scratch::new();
    let input = scratch.write("two.ll", TWO_FUNCTIONS);
    let steps = |arguments: &[&str]| dagscope([&["steps", &input], arguments].concat());
    steps(&["-f", "third"]).expect_error(&["no function `third`", "_Z5firsti  first(int)", "sécond one"]);
    steps(&["-f", "elsewhere"]).expect_error(&["only a declaration"]);
    steps(&["--", "-global-isel"]).expect_error(&["GlobalISel", "`-global-isel=0 -fast-isel=0`, after `--`"]);
    let test = scratch.write("test.ll", format!("; RUN: llc -global-isel < %s\n{TWO_FUNCTIONS}"));
    dagscope(["steps", &test]).expect_error(&["`-global-isel=0 -fast-isel=0`, after `--run-line 1 --`"]);
    dagscope(["steps", &test, "--run-line", "1", "--", "-global-isel=0", "-fast-isel=0"]).expect(0);
    steps(&["-f", "first", "--", "-O0", "-global-isel=0", "-fast-isel"]).expect_error(&["FastISel"]);
    steps(&["--", "-O0", "-global-isel=0", "-fast-isel=0"]).expect(0);
    steps(&["--", "-no-such-flag"]).expect_error(&["Unknown command line argument"]);
    steps(&["--", "-o", "x.s"]).expect_error(&["--asm"]);
    dagscope(["steps", &scratch.write("empty.ll", "")]).expect_error(&["defines no function"]);
}

#[test]
fn floating_point_constants_are_exact_and_a_functions_liberties_are_kept() {
    const NUMBERS: &str = r#"
target triple = "aarch64-unknown-linux-gnu"
define void @f(ptr %p) "no-signed-zeros-fp-math"="true" "denormal-fp-math"="preserve-sign" {
  store volatile float 0x3FF0000020000000, ptr %p
  store volatile float 0xFFF0000020000000, ptr %p
  store volatile double 0xBFF0000000000001, ptr %p
  ret void
}"#;
    let scratch = Scratch::new();
    let (input, trace) = (scratch.write("numbers.ll", NUMBERS), scratch.path("numbers.dagtrace"));
    for engine in ["builtin", "llvm"] {
        dagscope(["record", &input, "--engine", engine, "-o", &trace]).expect(0);
        for bits in ["0x3f800001", "0xff800001", "0xbff0000000000001"] {
            assert!(read(&trace).contains(&format!(r#""bits":"{bits}""#)), "{engine} lacks {bits}");
        }
    }
    assert!(read(&trace).contains(r#""fast_math":"nsz flush""#));
}

#[test]
fn a_node_with_very_many_operands_is_followed_exactly() {
    let scratch = Scratch::new();
    let stores = run(Command::new("python3").args(["benches/workloads/many-stores.py", "400"])).expect(0);
    let (input, trace) = (scratch.write("stores.ll", stores), scratch.path("t.dagtrace"));
    dagscope(["record", &input, "-o", &trace, "--verify"]).expect(0);
    let near = dagscope(["steps", &input, "--json"]).expect(0);
    let in_full = run(command().env("DAGSCOPE_FULL_SCAN", "100000").args(["steps", &input, "--json"]));
    assert!(near == in_full.expect(0));
}
