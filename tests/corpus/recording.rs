//! A recording shows what LLVM did, and does not change it.

use std::process::Command;

use crate::assertions_log::{Counts, compare};
use crate::common::{Scratch, command, run};
use crate::manifest::{self, Case};

const LLC: &str = "llc-22";

#[test]
fn the_large_hvx_test_agrees_with_the_log() {
    // One fold, which fires eight times, makes an any_extend and a constant as the two arguments of an `and`.
    let swapped = [1404, 1421, 1438, 1455, 1472, 1489, 1506, 1523].map(|first| (first, first + 1));
    let counts = compare(&manifest::path("Hexagon/autohvx/isel-shuffle-isdisel.ll"), &swapped);
    assert_eq!(counts, Counts { pops: 1104, selections: 120, nested_selections: 19 });
}

#[test]
fn every_file_verifies_is_well_formed_and_compiles_as_in_plain_llc() {
    manifest::check_each(|case| {
        let (recorded, plain) = (verified_assembly(case)?, plain_assembly(case)?);
        if recorded == plain {
            return Ok(());
        }
        let agreeing = recorded.iter().zip(&plain).take_while(|(ours, theirs)| ours == theirs);
        let line = 1 + agreeing.filter(|(byte, _)| **byte == b'\n').count();
        Err(format!("the assembly differs from plain llc's at line {line}"))
    });
}

fn verified_assembly(case: &Case) -> Result<Vec<u8>, String> {
    let scratch = Scratch::new();
    let (trace, assembly) = (scratch.path("case.dagtrace"), scratch.path("case.s"));
    let arguments = ["record", &case.path, "--llc", LLC, "--verify", "-o", &trace, "--asm", &assembly, "--"];
    let result = run(command().args(arguments).args(&case.llc_flags));
    if result.status != 0 {
        return Err(result.stderr);
    }
    // Reading the trace checks that inner steps add up to their phase.
    let check = run(command().args(["check", &trace]));
    if check.status != 0 {
        return Err(check.stdout + &check.stderr);
    }
    std::fs::read(&assembly).map_err(|error| format!("no assembly was saved: {error}"))
}

fn plain_assembly(case: &Case) -> Result<Vec<u8>, String> {
    let output = Command::new(LLC).args(&case.llc_flags).args([&case.path, "-o", "-"]).output().unwrap();
    if output.status.success() && !output.stdout.is_empty() {
        Ok(output.stdout)
    } else {
        Err(format!("plain llc gave no assembly: {}", String::from_utf8_lossy(&output.stderr)))
    }
}
