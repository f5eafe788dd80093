//! Plays scripts against the real window.

use std::process::Command;

use crate::common::{Run, Scratch, command, run};

/// Leaves the picture in `scratch` as `window.png`.
pub fn attempt(scratch: &Scratch, arguments: &[&str], script: &str) -> Run {
    attempt_with(command(), scratch, arguments, script)
}

pub fn attempt_with(mut dagscope: Command, scratch: &Scratch, arguments: &[&str], script: &str) -> Run {
    let (script, picture) = (scratch.write("script", script), scratch.path("window.png"));
    run(dagscope.args(["screenshot", "--script", &script, "-o", &picture]).args(arguments))
}

/// Fails unless every line holds.
#[track_caller]
pub fn play(arguments: &[&str], script: &str) {
    attempt(&Scratch::new(), arguments, script).expect(0);
}
