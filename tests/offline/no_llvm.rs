//! dagscope as on a machine where no LLVM can be recorded, whether or not one is installed.

use std::process::Command;

use crate::common::{Scratch, command};
use crate::window::script::attempt_with;

pub fn without_llvm() -> Command {
    let mut command = command();
    command.env("CXX", "no-such-compiler").env_remove("DAGSCOPE_LLC");
    command
}

#[track_caller]
pub fn play_without_llvm(arguments: &[&str], script: &str) {
    attempt_with(without_llvm(), &Scratch::new(), arguments, script).expect(0);
}
