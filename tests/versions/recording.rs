//! On every build, a recording shows what LLVM did, and does not change it.

use std::process::Command;

use regex::Regex;

use crate::assertions_log::{Counts, compare_with_log};
use crate::builds::{ALL, ASSERTIONS, Build, WITH_EVERY_TARGET};
use crate::common::{Scratch, dagscope, json_lines, read, run};

pub const X86: &str = "assets/examples/x86-miscompile.ll";

/// Records `input` with `--verify`, and returns the trace's path if its assembly is `plain`.
pub fn verified(build: Build, input: &str, flags: &[&str], plain: &str, scratch: &Scratch) -> Result<String, String> {
    let (trace, assembly) = (scratch.path("case.dagtrace"), scratch.path("case.s"));
    let result =
        build.dagscope(&[&["record", input, "--verify", "-o", &trace, "--asm", &assembly, "--"], flags].concat());
    match result.status {
        0 if read(assembly) == plain => Ok(trace),
        0 => Err(format!("{build:?}, {input}: the assembly differs from plain llc's")),
        _ => Err(format!("{build:?}, {input}: {}", result.stderr)),
    }
}

/// `None` if the assertions build cannot compile the input.
pub fn agrees_with_own_log(input: &str, flags: &[&str]) -> Option<Counts> {
    let log = ASSERTIONS.compile(input, &[flags, &["-debug-only=dagcombine,isel,isel-dump"]].concat())?.stderr;
    let steps = ASSERTIONS.dagscope(&[&["show", input, "--step", "0..last", "--format", "json", "--"], flags].concat());
    // Where LLVM prints an address, the probe prints a name.
    let leaves = Regex::new(r"(BasicBlock(?::ch)?<[^ %>]*)[^>]*>|((?:SrcValue|MDNode)(?::ch)?<)[^>]*>").unwrap();
    let [steps, log] = [steps.expect(0), log].map(|text| leaves.replace_all(&text, "$1$2>").into_owned());
    Some(compare_with_log(&steps, &log))
}

fn check(build: Build, input: &str, flags: &[&str]) {
    verified(build, input, flags, &build.compile(input, flags).unwrap().stdout, &Scratch::new()).unwrap();
}

#[test]
fn doctor_calls_every_build_usable_and_tells_them_apart() {
    let mut labels = std::collections::BTreeSet::new();
    for build in ALL {
        let report = build.dagscope(&["doctor"]).expect(0);
        assert!(report.contains("Probe: ok"), "{report}");
        assert_eq!(report.contains("with assertions\nCompiler"), build == ASSERTIONS, "{report}");
        assert!(labels.insert(report.lines().find(|line| line.starts_with("Build: ")).unwrap().to_owned()));
    }
}

#[test]
fn the_examples_verify_and_compile_as_in_plain_llc() {
    for build in ALL {
        check(build, X86, &["-O2"]);
        check(build, X86, &["-O0", "-fast-isel=0"]);
    }
    for build in WITH_EVERY_TARGET {
        for example in ["arm-shift", "aarch64-bitfield", "combined-set", "hvx-permute"] {
            check(build, &format!("assets/examples/{example}.ll"), &["-O2"]);
        }
    }
}

#[test]
fn the_new_pass_manager_and_a_disabled_combiner_are_recorded() {
    for build in &ALL[4..] {
        check(*build, X86, &["-enable-new-pm"]);
        check(*build, X86, &["-combiner-disabled"]);
    }
}

#[test]
fn pops_and_selections_are_those_of_the_assertions_builds_own_log() {
    let counts = agrees_with_own_log("assets/examples/arm-shift.ll", &["-O2"]).unwrap();
    assert_eq!(counts, Counts { pops: 28, selections: 10, nested_selections: 0 });
    assert_eq!(agrees_with_own_log(X86, &["-O2"]).unwrap().pops, 168);
}

#[test]
fn the_hvx_selector_is_followed_and_its_shuffle_is_judged() {
    for build in WITH_EVERY_TARGET {
        let steps = build.dagscope(&["steps", "assets/examples/hvx-permute.ll", "--semantics", "--json"]).expect(0);
        let steps = json_lines(&steps);
        assert!(steps.iter().any(|step| step["kind"] == "hvx-select"), "{build:?}");
        let shuffle = steps.iter().find(|step| step["phase"] == "select" && step["opcode"] == "vector_shuffle");
        assert_eq!(shuffle.unwrap()["semantics"]["verdict"], "no-difference", "{build:?}");
    }
}

#[test]
fn indvars_replays_to_the_ir_of_plain_opt() {
    let (input, scratch) = ("assets/examples/two-ivs.ll", Scratch::new());
    let trace = scratch.path("loop.dagtrace");
    for build in ALL {
        let plain = run(Command::new(build.tool("opt")).args(["-passes=indvars", "-S", input])).expect(0);
        build.dagscope(&["record", input, "--pass", "indvars", "-o", &trace]).expect(0);
        let shown = dagscope(["show", &trace, "--step", "last"]).expect(0);
        assert_eq!(shown.find("; ModuleID").map(|start| &shown[start..]), Some(plain.as_str()), "{build:?}");
    }
}
