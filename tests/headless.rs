//! The binary that `--no-default-features` builds.

#![cfg(not(feature = "gui"))]

pub mod common;

use common::{Scratch, dagscope};

const TRACE: &str = "tests/fixtures/arm-shift.dagtrace";

#[test]
fn the_window_and_screenshots_say_how_to_get_them() {
    let scratch = Scratch::new();
    for arguments in [&[][..], &[TRACE], &["screenshot", TRACE, "-o", &scratch.path("window.png")]] {
        dagscope(arguments).expect_error(&["window", "cargo install", "without `--no-default-features`"]);
    }
}

#[test]
fn every_other_command_is_there() {
    let scratch = Scratch::new();
    let (trace, picture) = (scratch.path("new.dagtrace"), scratch.path("step.png"));
    dagscope(["record", "assets/examples/arm-shift.ll", "--engine", "builtin", "-o", &trace]).expect(0);
    assert!(dagscope(["steps", &trace]).expect(0).contains("combine"));
    assert!(dagscope(["why", TRACE, "t15", "--step", "18"]).expect(0).contains("origin: t8 or"));
    assert!(dagscope(["check", TRACE, "--semantics"]).expect(0).starts_with("partly judged: no miscompile"));
    assert!(dagscope(["compare", TRACE, TRACE]).expect(0).contains("the same rewrites"));
    assert!(dagscope(["profile", &trace]).expect(0).contains("pull_shift_outside"));
    assert!(dagscope(["examples"]).expect(0).contains("arm-shift.ll"));
    assert!(dagscope(["completions", "bash"]).expect(0).contains("dagscope"));
    dagscope(["show", TRACE, "--step", "18", "--diff", "-o", &picture]).expect(0);
    assert!(std::fs::read(picture).unwrap().starts_with(b"\x89PNG"));
    // These need LLVM to do more.
    for command in ["bisect", "debug", "doctor"] {
        assert!(dagscope([command, "--help"]).expect(0).contains(&format!("dagscope {command}")));
    }
}
