//! Which fold did this, on Debian's stripped LLVM.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::common::{Scratch, dagscope, json_lines, read};
use crate::window::script::play;

const ARM: &str = "assets/examples/arm-shift.ll";

fn step_at_counter(input: &str, counter: u64) -> Value {
    let steps = json_lines(&dagscope(["steps", input, "--json"]).expect(0));
    steps.into_iter().find(|step| step["counter"] == counter).unwrap()
}

/// The named functions of a step's only stack.
fn stack(arguments: &[&str]) -> Vec<String> {
    let text = dagscope([&["show", "--stack", "--format", "json"], arguments].concat()).expect(0);
    let view: Value = serde_json::from_str(&text).unwrap();
    let [stack] = &view["stacks"].as_array().unwrap()[..] else { panic!("{}", view["stacks"]) };
    stack["frames"].as_array().unwrap().iter().filter_map(|frame| Some(frame["function"].as_str()?.into())).collect()
}

#[test]
fn the_known_folds_are_named_from_their_stacks() {
    for (input, counter, rule) in
        [(ARM, 16, "PerformSHLSimplify"), ("assets/examples/x86-miscompile.ll", 33, "combineSelect")]
    {
        let step = step_at_counter(input, counter);
        assert_eq!((&step["rule"], &step["rule_inferred"]), (&rule.into(), &false.into()));
    }
    let report = json_lines(&dagscope(["check", "assets/examples/riscv-loop.ll", "--json"]).expect(1)).remove(0);
    let mut rules: Vec<&str> = report["rules"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    rules.sort_unstable();
    assert_eq!(rules, ["DAGCombiner::visitSIGN_EXTEND_INREG", "performSETCCCombine"]);
}

#[test]
fn a_saved_trace_has_each_stack_once_and_shows_it_on_request() {
    let scratch = Scratch::new();
    let trace = scratch.path("t.dagtrace");
    dagscope(["record", ARM, "-o", &trace, "--verify"]).expect(0);
    let expected =
        ["SelectionDAG::getNode", "PerformSHLSimplify", "PerformORCombine", "ARMTargetLowering::PerformDAGCombine"];
    assert_eq!(stack(&[&trace, "--step", "18", "--function", "offset"])[..4], expected);
    assert!(!dagscope(["show", &trace, "--step", "18"]).expect(0).contains("PerformORCombine"));
    assert!(dagscope(["show", &trace, "--step", "18", "--stack"]).expect(0).contains(";   #2 PerformORCombine\n"));
    assert!(dagscope(["show", &trace, "--step", "1", "--stack"]).expect(0).contains("no call stack for this step"));
    dagscope(["show", &trace, "--step", "18", "--stack", "--format", "svg"]).expect_error(&["--stack"]);

    let text = read(&trace);
    let (stacks, others): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| line.starts_with(r#"{"stack":"#));
    assert!(stacks.iter().all(|stack| text.matches(stack).count() == 1));
    let damaged = scratch.write("damaged.dagtrace", others.join("\n"));
    dagscope(["steps", &damaged]).expect_error(&["damaged at line", "call stack"]);

    let script = "expect text 'by PerformSHLSimplify' \n expect no-text PerformORCombine
        click 'Call stack' \n expect text '#2 PerformORCombine'";
    play(&[&trace, "--step", "18"], script);
}

#[test]
fn a_fold_that_makes_no_node_is_inferred_and_says_so() {
    let scratch = Scratch::new();
    let text = "define i32 @f(i32 %x, i32 %y) {\n  %s = add i32 %x, %y\n  %d = sub i32 %s, %y\n  ret i32 %d\n}\n";
    let input = scratch.write("f.ll", text);
    let listed = |format: &[&str]| {
        dagscope([&["steps", &input, "--find", "rule:visitSUB"], format, &["--", "-mtriple=riscv32"]].concat())
            .expect(0)
    };
    assert!(listed(&[]).contains("by DAGCombiner::visitSUB (inferred)"));
    assert_eq!(json_lines(&listed(&["--json"]))[0]["rule_inferred"], true);
}

#[test]
fn each_new_node_of_a_legalizer_names_its_maker() {
    let scratch = Scratch::new();
    let input = scratch.write("f.ll", "define i64 @f(i64 %x, i64 %y) {\n  %s = add i64 %x, %y\n  ret i64 %s\n}\n");
    let trace = scratch.path("t.dagtrace");
    dagscope(["record", &input, "-o", &trace, "--", "-mtriple=riscv32"]).expect(0);
    let step = json_lines(&dagscope(["steps", &trace, "--json", "--find", "rule:ADDSUB"]).expect(0)).remove(0);
    assert_eq!(step["phase"], "legalize-types");
    let step = step["step"].to_string();
    let diff = dagscope(["show", &trace, "--step", &step, "--diff"]).expect(0);
    let made =
        diff.lines().find_map(|line| line.strip_prefix("; DAGTypeLegalizer::ExpandIntRes_ADDSUB made ")).unwrap();
    let history = dagscope(["why", &trace, "--step", &step, made.split(' ').next().unwrap()]).expect(0);
    assert!(history.contains("by DAGTypeLegalizer::ExpandIntRes_ADDSUB"), "{history}");
}

#[test]
fn a_silent_change_by_a_legalizer_is_not_blamed_on_the_last_pop() {
    let scratch = Scratch::new();
    let text = "define <16 x i8> @f(i8 %x) {\n  %v = insertelement <16 x i8> poison, i8 %x, i32 0\n  \
                %s = shufflevector <16 x i8> %v, <16 x i8> poison, <16 x i32> zeroinitializer\n  ret <16 x i8> %s\n}\n";
    let (input, trace) = (scratch.write("f.ll", text), scratch.path("t.dagtrace"));
    dagscope(["record", &input, "-o", &trace, "--verify", "--", "-mtriple=wasm32", "-mattr=+simd128"]).expect(0);
    let steps = json_lines(&dagscope(["steps", &trace, "--changed", "--json"]).expect(0));
    assert!(!steps.iter().any(|step| step["kind"] == "unattributed"), "{steps:?}");
    assert!(!steps.iter().any(|step| step["opcode"] == "EntryToken" && step["kind"] == "combine"), "{steps:?}");
}

#[test]
fn a_hang_and_an_abort_leave_their_stacks() {
    let hang = stack(&[crate::failures::HANG, "--step", "last", "--timeout", "3"]);
    assert!(hang.contains(&"combineBROADCAST_LOAD".into()), "{hang:?}");
    let abort = stack(&["assets/examples/hvx-cannot-select.ll", "--step", "last"]).join(" ");
    assert!(abort.contains("report_fatal_error SelectionDAGISel::CannotYetSelect"), "{abort}");
    assert!(!abort.contains("RunSignalHandlers"), "{abort}");
}

#[test]
fn without_symbols_or_archives_it_says_what_is_certain_and_once_how_to_get_names() {
    let scratch = Scratch::new();
    // This llc loads the same library, but has no archives beside it.
    fs::create_dir(scratch.path("bin")).unwrap();
    let (llc, trace) = (scratch.path("bin/llc"), scratch.path("t.dagtrace"));
    fs::copy(which::which("llc-22").unwrap(), &llc).unwrap();
    symlink(which::which("llvm-config-22").unwrap(), scratch.path("bin/llvm-config")).unwrap();
    let mut command = crate::common::command();
    command.args(["record", ARM, "--llc", &llc, "-o", &trace]).env("DAGSCOPE_DEBUG_DIR", scratch.path("none"));
    let result = crate::common::run(&mut command);
    assert_eq!(result.stderr.matches("has no symbols").count(), 1, "{}", result.stderr);
    result.expect(0);
    assert_eq!(step_at_counter(&trace, 16)["rule"], "target combine");
    assert!(dagscope(["show", &trace, "--step", "18", "--stack"]).expect(0).contains("#1 unknown (libLLVM.so.22.1+0x"));
}
