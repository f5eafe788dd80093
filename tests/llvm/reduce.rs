//! `dagscope check --expect` as llvm-reduce's test.

use std::process::Command;

use crate::common::{Scratch, command, dagscope, read, run};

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

#[test]
fn llvm_reduce_keeps_the_loop_and_drops_the_rest() {
    let scratch = Scratch::new();
    let (reduced, ours) = (scratch.path("reduced.ll"), command());
    let mut reduce = Command::new("llvm-reduce-22");
    reduce.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
    reduce.arg("--test").arg(ours.get_program()).args(TEST.map(|word| format!("--test-arg={word}")));
    reduce.args(["--delta-passes=function-bodies", "--max-pass-iterations=1", "-o", &reduced]);
    run(reduce.arg(scratch.write("buried.ll", read(BURIED)))).expect(0);
    let text = read(&reduced);
    assert!(text.matches("define ").count() == 1 && text.contains("define i64 @lookup"), "{text}");
    dagscope(["check", &reduced, "--expect", "loop"]).expect(0);
}
