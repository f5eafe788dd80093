//! The built-in engine against real LLVM, on LLVM's own tests of the commits that it implements.

use crate::computation::assert_engines_agree;
use crate::manifest;

#[test]
fn unfolded_shifts_are_llvms() {
    assert_engines_agree("combine-2", &manifest::path("ARM/unfold-shifts.ll"), &["-mtriple=armv6t2"], 11);
}

#[test]
fn swizzles_are_llvms() {
    let flags = ["-mtriple=x86_64-unknown-linux-gnu", "-mcpu=corei7"];
    assert_engines_agree("combine-1", &manifest::path("X86/swizzle-2.ll"), &flags, 42);
}
