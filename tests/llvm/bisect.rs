//! `dagscope bisect`. The miscompile is LLVM 22's, and its program runs only on x86-64.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::common::{Scratch, command, dagscope, json_lines, read, run};
use crate::failures::{is_running, signal, wait_until};

const MISCOMPILE: &str = "assets/examples/x86-miscompile.ll";
const RUNS: &str = "g++ -no-pie {} -o {}.out && {}.out";
/// Counter 16 of this turns the constant 1384 into 173.
const SHIFT: &str = "assets/examples/arm-shift.ll";
const NO_173: &str = "! grep -q '#173' {}";

fn report(arguments: &[&str], status: i32) -> Value {
    json_lines(&dagscope([&["bisect", "--json"], arguments].concat()).expect(status)).remove(0)
}

/// An llc that runs `script` first, with the real one's llvm-config beside it.
fn llc_that(scratch: &Scratch, script: &str) -> String {
    let config = run(Command::new("llvm-config-22").arg("--bindir")).expect(0);
    std::os::unix::fs::symlink(format!("{}/llvm-config", config.trim()), scratch.path("llvm-config")).unwrap();
    let text = scratch.write("text", format!("#!/bin/sh\n{script}\nexec llc-22 \"$@\"\n"));
    run(Command::new("install").args([&text, &scratch.path("llc")])).expect(0);
    scratch.path("llc")
}

#[test]
fn the_miscompile_is_counter_33_and_plain_llc_agrees() {
    let scratch = Scratch::new();
    let (input, temporary) = (scratch.write("it's $odd.ll", read(MISCOMPILE)), scratch.path("a b;'c"));
    std::fs::create_dir(&temporary).unwrap();
    // The probe is built first, with an ordinary temporary folder.
    dagscope(["check", &input]).expect(0);
    let output = run(command().args(["bisect", &input, "--json", "--test", RUNS]).env("TMPDIR", &temporary));
    let found = json_lines(&output.expect(0)).remove(0);
    assert_eq!((&found["counter"], &found["step"]), (&json!(33), &json!(36)));
    assert!(found["text"].as_str().unwrap().contains("+ t32: i64 = select"), "{found}");
    assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
    for (field, file, status) in [("good_command", "./good.s", 0), ("bad_command", "./bad.s", 1)] {
        let script = format!("{} && {}", found[field].as_str().unwrap(), RUNS.replace("{}", file));
        run(Command::new("sh").args(["-c", &script]).current_dir(scratch.path(""))).expect(status);
    }
    assert_eq!(found["rule"], "combineSelect");
}

#[test]
fn a_trace_and_one_function_can_be_bisected() {
    let trace = "assets/recordings/x86-miscompile.ll.dagtrace";
    assert_eq!(report(&[trace, "-f", "pick_by_parity", "--test", RUNS], 0)["counter"], 33);
    dagscope(["bisect", MISCOMPILE, "-f", "main", "--test", RUNS]).expect_error(&["before that function"]);
}

#[test]
fn ends_that_do_not_hold_are_explained() {
    let attempt = |test: &str| dagscope(["bisect", SHIFT, "--test", test, "--test-timeout", "2"]);
    attempt("true").expect_error(&["{}"]);
    attempt("true {}").expect_error(&["passes with every combine"]);
    attempt("no-such-test {}").expect_error(&["fails even with no combine", "127", "no-such-test"]);
    attempt("exit 125 # {}").expect_error(&["cannot be judged", "125"]);
    attempt("sleep 600 # {}").expect_error(&["cannot be judged", "--test-timeout"]);
    dagscope(["bisect", "assets/examples/riscv-loop.ll", "--test", NO_173]).expect_error(&["no assembly", "loop"]);
    dagscope(["bisect", SHIFT, "--test", NO_173, "--engine", "builtin"]).expect_error(&["real LLVM"]);
}

#[test]
fn a_candidate_that_llc_fails_on_is_skipped() {
    let scratch = Scratch::new();
    let script = "case \"$*\" in *'=0-15 '*) exec sleep 600;; *'=0-16 '*) exit 1;; esac";
    let found = report(&[SHIFT, "--test", NO_173, "--llc", &llc_that(&scratch, script), "--timeout", "4"], 1);
    assert_eq!((&found["counter"], &found["range"][0]), (&Value::Null, &json!(15)), "{found}");
    assert_eq!(found["suspects"][0]["counter"], 16);
    let trials = found["trials"].to_string();
    assert!(trials.contains("llc had not finished") && trials.contains("llc exited with 1"), "{trials}");
    assert!(found["text"].as_str().unwrap().contains("one of counters 15 to"));
}

#[test]
fn without_a_good_candidate_no_combine_is_blamed() {
    let found = report(&[SHIFT, "--test", "grep -q '#173' {} && exit 1; exit 125"], 1);
    assert_eq!((&found["range"], &found["good_command"]), (&json!([0, 16]), &Value::Null));
    assert!(found["text"].as_str().unwrap().contains("No candidate was good"));
}

#[test]
fn no_child_of_the_test_outlives_dagscope() {
    for (name, status) in [("INT", Some(130)), ("KILL", None)] {
        let scratch = Scratch::new();
        let note = scratch.write("child", "");
        let test = format!("sleep 600 & echo $! >{note}; wait # {{}}");
        let mut bisect = command();
        bisect.args(["bisect", SHIFT, "--test", &test]).env("TMPDIR", scratch.path("")).stderr(Stdio::null());
        let mut bisect = bisect.spawn().unwrap();
        wait_until(|| read(&note).ends_with('\n'));
        assert!(is_running(read(&note).trim()));
        signal(&bisect.id().to_string(), name);
        assert_eq!(bisect.wait().unwrap().code(), status);
        wait_until(|| !is_running(read(&note).trim()));
    }
}

#[test]
fn a_run_is_the_test_and_a_right_step_is_not_blamed() {
    let found = report(&[MISCOMPILE, "--run", "-f", "pick_by_parity"], 0);
    assert_eq!(
        (&found["counter"], &found["judgement"], &found["suspects"][0]["counter"]),
        (&json!(33), &json!("wrong"), &json!(33))
    );
    let found =
        report(&["tests/fixtures/wrong-code/ppc32-preinc-store.ll", "--run", "--", "-mtriple=powerpc-linux-gnu"], 0);
    assert!(
        found["judgement"] == "right" && found["text"].as_str().unwrap().contains("only exposes the fault"),
        "{found}"
    );
    assert!(
        found["suspects"].as_array().unwrap()[..3]
            .iter()
            .any(|it| it["rule"].as_str().unwrap().starts_with("BitPermutationSelector"))
    );
    let found = report(&["tests/fixtures/wrong-code/x86-lane-store-alignment.ll", "--run"], 0);
    assert_eq!(found["suspects"][0]["counter"], 5, "{found}");
    let found = report(
        &["tests/fixtures/wrong-code/aarch64-sve-cttz-elts.ll", "--run", "--", "-mtriple=aarch64", "-mattr=+sve"],
        1,
    );
    assert!(found["counter"].is_null() && found["suspects"][0]["opcode"] == "llvm.experimental.cttz.elts", "{found}");
    dagscope(["bisect", SHIFT, "--run"]).expect_error(&["nothing to bisect", "no difference"]);
}
