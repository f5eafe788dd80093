//! What `check` and `profile` say of real LLVM. The inputs show faults of LLVM 22, which a later one may not have.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, json_lines, read, run};

const MISSING_FEATURE: &str = "assets/examples/x86-missing-feature.ll";
const PAIRS: &str = "assets/examples/shuffle-pairs.ll";

fn check(arguments: &[&str]) -> Value {
    json_lines(&dagscope([&["check", "--json"], arguments].concat()).expect(1)).remove(0)
}

#[track_caller]
fn assert_says(report: &Value, parts: &[&str]) {
    let text = report["diagnosis"].as_str().unwrap();
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is missing from:\n{text}"));
}

#[test]
fn a_loop_shows_one_iteration_and_its_folds() {
    let report = check(&["assets/examples/riscv-loop.ll"]);
    assert_says(&report, &["performSETCCCombine and DAGCombiner::visitSIGN_EXTEND_INREG", "= sign_extend_inreg t30"]);
    assert_eq!(report["rules"].as_array().unwrap().len(), 2);
}

#[test]
fn an_endless_step_shows_its_node_and_its_stack() {
    let report = check(&[crate::failures::HANG, "--timeout", "4"]);
    assert_says(
        &report,
        &["phase combine 2", "had not changed", "t62: v8i16,ch = X86ISD::VBROADCAST_LOAD", "DAGCombiner::combine"],
    );
}

#[test]
fn a_node_with_no_pattern_shows_its_ir_and_its_action() {
    let report = check(&["assets/examples/hvx-cannot-select.ll"]);
    assert_says(&report, &["t13: v32i1 = vselect", "IR: %m = select <32 x i1>", "Legal; the type is Legal"]);
}

#[test]
fn the_feature_that_a_predicate_wants_makes_plain_llc_select_the_node() {
    let report = check(&[MISSING_FEATURE]);
    let questions = report["stuck"]["questions"].as_array().unwrap();
    assert!(
        questions.iter().any(|asked| asked["answer"] == false && asked["true_with"] == json!(["+aes"])),
        "{report}"
    );
    assert!(run(Command::new("llc-22").args([MISSING_FEATURE, "-mattr=+aes", "-o", "-"])).expect(0).contains("aesenc"));
    let plain = run(Command::new("llc-22").args([MISSING_FEATURE, "-o", "-"])).stderr;
    assert_eq!(report["output"].as_str().unwrap().lines().next(), plain.lines().next());
}

#[test]
fn times_come_only_when_asked_for_and_every_grouping_adds_up() {
    let scratch = Scratch::new();
    let (plain, timed) = (scratch.path("plain.dagtrace"), scratch.path("timed.dagtrace"));
    dagscope(["record", PAIRS, "-o", &plain]).expect(0);
    dagscope(["record", PAIRS, "--times", "-o", &timed]).expect(0);
    let (plain_lines, mut timed_lines) = (json_lines(&read(&plain)), json_lines(&read(&timed)));
    let times = timed_lines.last_mut().unwrap()["end"].as_object_mut().unwrap().remove("times").unwrap();
    assert_eq!(plain_lines, timed_lines);
    assert!(dagscope(["profile", &plain]).expect(0).contains("time unknown"));

    let profile =
        |arguments: &[&str]| json_lines(&dagscope([&["profile", "--json"], arguments].concat()).expect(0)).remove(0);
    for by in ["rule", "opcode", "phase", "function"] {
        let Value::Object(profile) = profile(&[&timed, "--by", by]) else { panic!("no object") };
        assert_eq!(profile["total"]["pops"], 80);
        assert_eq!(profile["total"]["steps"], times["steps"].as_array().unwrap().len());
        for column in ["steps", "pops", "changes", "nanoseconds"] {
            let sum: u64 = profile["rows"].as_array().unwrap().iter().map(|row| row[column].as_u64().unwrap()).sum();
            assert!(sum > 0 && profile["total"][column] == sum, "{column} by {by}");
        }
    }
    let last = &profile(&[&timed, "--by", "function"])["rows"][1];
    let alone = profile(&[&timed, "-f", last["name"].as_str().unwrap()]);
    assert_eq!(alone["total"]["nanoseconds"], last["nanoseconds"]);
}
