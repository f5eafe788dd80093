//! `dagscope reduce`, and `check --expect` as a test.

use serde_json::Value;

use crate::common::{Scratch, dagscope, json_lines, read};

const BURIED: &str = "tests/fixtures/buried-loop.ll";
const TEST: [&str; 3] = ["check", "--engine=llvm", "--expect=loop"];

#[test]
fn only_the_expected_verdict_is_interesting() {
    let scratch = Scratch::new();
    let status = |input: &str| dagscope([&TEST[..], &[input]].concat()).status;
    assert_eq!(status(BURIED), 0);
    assert_eq!(status("assets/examples/arm-shift.ll"), 1);
    assert_eq!(status("assets/examples/hvx-cannot-select.ll"), 1);
    assert_eq!(status(&scratch.write("invalid.ll", read(BURIED).replace("%big = ", "%other = "))), 2);
    assert_eq!(status(&scratch.write("empty.ll", "declare void @f()\n")), 2);
}

/// The reduced file, which gives the same verdict by its own RUN line.
fn reduce(scratch: &Scratch, input: &str, options: &[&str], flags: &[&str], verdict: &str) -> (String, Value) {
    let reduced = scratch.path("it's reduced.ll");
    dagscope([&["reduce", input, "-o", &reduced], options, &["--"], flags].concat()).expect(0);
    let report = dagscope([&["check", &reduced, "--json", "--expect", verdict], options].concat()).expect(0);
    (read(&reduced), json_lines(&report).remove(0))
}

#[test]
fn a_loop_is_kept_and_the_rest_is_dropped() {
    let (text, report) = reduce(&Scratch::new(), BURIED, &[], &[], "loop");
    assert!(
        text.starts_with("; RUN: llc < %s\n") && text.matches("define ").count() == 1 && text.lines().count() < 20,
        "{text}"
    );
    assert!(report["rules"].to_string().contains("performSETCCCombine"), "{report}");
}

#[test]
fn a_miscompile_stays_the_same_one() {
    let scratch = Scratch::new();
    let both = read("tests/fixtures/wrong-code/aarch64-sve-cttz-elts.ll")
        + &read("tests/fixtures/wrong-code/aarch64-last-active-mask.ll");
    let (text, report) = reduce(
        &scratch,
        &scratch.write("both.ll", both),
        &["--run"],
        &["-mtriple=aarch64", "-mattr=+sve"],
        "miscompile",
    );
    assert!(
        text.starts_with("; RUN: llc -mtriple=aarch64 -mattr=+sve < %s\n")
            && text.contains("cttz.elts")
            && !text.contains("last.active"),
        "{text}"
    );
    assert_eq!(report["run"]["counterexample"]["kind"], "result");
}

#[test]
fn without_a_failure_nothing_is_written() {
    let scratch = Scratch::new();
    let output = scratch.write("old.ll", "old");
    dagscope(["reduce", "assets/examples/arm-shift.ll", "-o", &output]).expect_error(&["no failure to keep"]);
    assert_eq!(read(&output), "old");
}
