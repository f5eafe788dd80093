//! Hooks, overrides and skips in real LLVM, and comparing its runs.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, json_lines, read, run};
use crate::window::script::play;

const ARM: &str = "assets/examples/arm-shift.ll";
const BIT_FIELD: &str = "assets/examples/aarch64-bitfield.ll";
const COMMUTE: &str = "--override=isDesirableToCommuteWithShift=true";

fn object(arguments: &[&str], status: i32) -> Value {
    json_lines(&dagscope([&arguments[..1], &["--json"], &arguments[1..]].concat()).expect(status)).remove(0)
}

fn assembly(arguments: &[&str]) -> String {
    let scratch = Scratch::new();
    let (trace, file) = (scratch.path("run.dagtrace"), scratch.path("run.s"));
    dagscope([&["record", "-o", &trace, "--asm", &file], arguments].concat()).expect(0);
    read(file)
}

#[test]
fn a_step_shows_the_questions_that_it_asked() {
    let text = dagscope(["show", ARM, "--step", "19", "--diff"]).expect(0);
    assert!(text.contains("; asked isDesirableToCommuteWithShift(t15, AfterLegalizeDAG): false\n"), "{text}");
    let scratch = Scratch::new();
    let trace = scratch.path("arm.dagtrace");
    dagscope(["record", ARM, "-o", &trace]).expect(0);
    let lines = json_lines(&read(&trace));
    let queries = lines.iter().filter_map(|line| line["step"]["effects"]["hooks"].as_array()).flatten();
    let mut answers: Vec<(&str, &Value)> = queries
        .filter(|query| query["hook"] == "isDesirableToCommuteWithShift")
        .map(|query| (query["arguments"].as_str().unwrap().split_once(", ").unwrap().1, &query["answer"]))
        .collect();
    answers.dedup();
    assert_eq!(answers, [("BeforeLegalizeTypes", &json!(true)), ("AfterLegalizeDAG", &json!(false))]);
}

#[test]
fn arm_loops_with_the_hook_forced() {
    let report = object(&["check", ARM, COMMUTE], 1);
    assert_eq!(report["verdict"], "loop");
    assert!(report["engine"].as_str().unwrap().starts_with("LLVM 22"));
    let rules = report["rules"].to_string();
    assert!(rules.contains("PerformSHLSimplify") && rules.contains("visitSHL"), "{rules}");
}

#[test]
fn aarch64_loses_its_ubfx_even_in_a_function_that_is_not_recorded() {
    let report = object(&["compare", BIT_FIELD, COMMUTE], 1);
    let Value::Object(first) = &report["divergences"][0] else { panic!("{report}") };
    assert_eq!([&first["a"]["opcode"], &first["b"]["opcode"]], ["shl", "shl"]);
    assert_eq!([&first["a"]["changed"], &first["b"]["changed"]], [false, true]);
    assert!(report["assembly"].as_array().unwrap().iter().any(|line| line.as_str().unwrap().starts_with("-\tubfx")));

    let scratch = Scratch::new();
    let two = scratch.write("two.ll", read(BIT_FIELD) + "define void @other() {\n  ret void\n}\n");
    assert!(assembly(&[&two, "-f", "other"]).contains("ubfx"));
    assert!(!assembly(&[&two, "-f", "other", COMMUTE]).contains("ubfx"));
}

#[test]
fn skips_give_what_plain_llc_gives() {
    let plain = run(Command::new("llc-22").args([ARM, "-o", "-", "-debug-counter=dagcombine=1:3-15:18-999"])).expect(0);
    assert_eq!(assembly(&[ARM, "--skip", "17", "--skip", "0,2,16"]), plain);
    assert_ne!(assembly(&[ARM]), plain);
    assert!(dagscope(["compare", ARM, "--skip", "999"]).expect(0).contains("No recorded step of B has counter 999"));
}

#[test]
fn what_cannot_be_done_is_refused() {
    dagscope(["steps", ARM, "--override", "isFast=true"]).expect_error(&["no hook `isFast`", "isZExtFree"]);
    dagscope(["steps", ARM, "--skip", "1", "--", "-debug-counter=dagcombine=0-5"]).expect_error(&["--skip"]);
    dagscope(["steps", ARM, "--skip", &u64::MAX.to_string()]).expect_error(&["never reaches"]);
}

#[test]
fn a_trace_is_run_again_with_only_its_harmless_flags() {
    let scratch = Scratch::new();
    let trace = scratch.path("run.dagtrace");
    dagscope(["record", ARM, "-o", &trace, "--", "-mcpu", "cortex-a9", "-disable-copyprop"]).expect(0);
    let outcome = dagscope(["compare", &trace, "--skip", "16"]);
    assert!(outcome.stderr.contains("give them again, or --trust-flags: -disable-copyprop"), "{}", outcome.stderr);
    assert!(outcome.expect(1).contains("(skip 16) · arm-shift.ll -mcpu=cortex-a9\n"));
}

#[test]
fn the_engines_agree_on_the_examples() {
    let report = object(&["compare", ARM, "--other-engine", "builtin"], 0);
    assert!(report["b"]["engine"].as_str().unwrap().starts_with("built-in") && report["blocks"] == 1);
}

#[test]
fn the_window_flips_a_question_and_skips_a_combine() {
    let step = &object(&["compare", BIT_FIELD, COMMUTE], 1)["divergences"][0]["a"]["step"].to_string();
    let script = format!(
        "click 'Record again with isDesirableToCommuteWithShift answering true' \n wait
        expect text 'They diverge at steps {step} and {step}' \n expect text 'overridden to true' \n expect text '- ubfx'
        key Right \n expect no-text 'overridden to true' \n key J \n expect step {step}
        key X \n key Enter \n wait \n expect no-text 'They diverge' \n expect no-text =true
        key X \n key Enter \n wait \n expect text 'They diverge'
        key K \n wait \n expect text '=true, skip ' \n expect no-text 'A: LLVM 22.1.8 ('
        key 9 \n expect no-text 'They diverge' \n expect text Worklist"
    );
    play(&[BIT_FIELD, "--step", step], &script);
}
