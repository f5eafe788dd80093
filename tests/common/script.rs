//! Plays scripts against the real window.

use crate::common::{Run, Scratch, dagscope};

/// Leaves the picture in `scratch` as `window.png`.
pub fn attempt(scratch: &Scratch, arguments: &[&str], script: &str) -> Run {
    let (script, picture) = (scratch.write("script", script), scratch.path("window.png"));
    dagscope(["screenshot", "--script", &script, "-o", &picture].iter().chain(arguments))
}

/// Fails unless every line holds.
#[track_caller]
pub fn play(arguments: &[&str], script: &str) {
    attempt(&Scratch::new(), arguments, script).expect(0);
}
