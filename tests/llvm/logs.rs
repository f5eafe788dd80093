//! Whole logs of LLVM 22 and 14, held against the probe, and an llc whose log dagscope takes by itself.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::common::{Scratch, command, dagscope, json_lines, read, run};
use crate::python::python;

const TYPES: &str = "-debug-only=dagcombine,isel,selectiondag,legalize-types,legalizevectorops,legalizedag";
const ARM: &str = "assets/examples/arm-shift.ll";

fn log_of(scratch: &Scratch, major: &str, flag: &str, input: &str) -> String {
    scratch.write("llc.log", run(python().args(["tests/llvm/logging_llc.py", major, flag, input])).stderr)
}

/// Each step with its graph, and the values that it replaced.
fn steps_of(input: &str) -> Vec<Value> {
    let scratch = Scratch::new();
    let trace = scratch.path("a.dagtrace");
    dagscope(["record", input, "-o", &trace]);
    let json = dagscope(["show", &trace, "--step", "0..last", "--format", "json"]).expect(0);
    let mut steps: Vec<Value> = serde_json::Deserializer::from_str(&json).into_iter().map(Result::unwrap).collect();
    let lines = json_lines(&read(trace)).into_iter().filter(|line| line["step"].is_object() || line["pop"].is_array());
    for (step, line) in steps.iter_mut().zip(lines) {
        step["replaced"] = line["step"]["effects"]["replaced"].clone();
    }
    steps
}

/// Each pop and selection, with what replaced a popped node.
fn visits(steps: &[Value]) -> Vec<String> {
    let visit = |step: &Value| {
        let replaced = step["replaced"].as_array().filter(|_| step["kind"] == "combine");
        format!("{} {} {} {replaced:?}", step["phase"], step["node"], step["opcode"])
    };
    let is_visit = |step: &&Value| ["combine", "select", "hvx-select"].iter().any(|kind| step["kind"] == *kind);
    steps.iter().filter(is_visit).map(visit).collect()
}

/// The nodes that have operands. Those show the leaves, some of whose numbers a log never gives.
fn graph(step: &Value) -> Vec<&str> {
    let nodes = step["nodes"].as_array().unwrap().iter().filter(|node| node["operands"][0].is_string());
    let mut lines: Vec<&str> = nodes.map(|node| node["text"].as_str().unwrap()).collect();
    lines.sort_unstable();
    lines
}

fn graphs_by_phase(steps: &[Value]) -> BTreeMap<(&str, &str), Vec<&str>> {
    let mut graphs = BTreeMap::new();
    for step in steps {
        // A log has one dump for both.
        let phase = step["phase"].as_str().map(|phase| if phase == "postprocess" { "select" } else { phase });
        graphs.insert((step["function"].as_str().unwrap(), phase.unwrap()), graph(step));
    }
    graphs
}

fn corrections(steps: &[Value]) -> usize {
    steps.iter().filter(|step| step["kind"] == "unattributed" && step["phase"] != "select").count()
}

#[test]
fn a_log_gives_the_steps_that_the_probe_records() {
    let mut replacements = 0;
    for name in ["arm-shift", "aarch64-bitfield", "shuffle-pairs", "hvx-permute", "x86-miscompile"] {
        let (scratch, input) = (Scratch::new(), format!("assets/examples/{name}.ll"));
        let (logged, recorded) = (steps_of(&log_of(&scratch, "22", TYPES, &input)), steps_of(&input));
        assert!(recorded[0]["engine"].as_str().unwrap().starts_with("LLVM 22"));
        replacements += recorded.iter().filter(|step| step["kind"] == "combine" && step["replaced"].is_array()).count();
        assert_eq!(visits(&logged), visits(&recorded), "{name}");
        assert_eq!(graphs_by_phase(&logged), graphs_by_phase(&recorded), "{name}");
        assert_eq!(corrections(&logged), 0, "{name}");
    }
    assert!(replacements >= 10, "{replacements}");
}

#[test]
fn more_or_fewer_debug_types_give_the_same_pops_in_both_versions() {
    let pops = |steps: &[Value]| -> Vec<String> {
        let pops = steps.iter().filter(|step| step["kind"] == "combine");
        // Without a dump, the nodes that a fold deletes may never have been printed, so their count is left out.
        pops.map(|step| step["headline"].as_str().unwrap().split(": ").next().unwrap().to_owned()).collect()
    };
    for major in ["14", "22"] {
        let (scratch, input) = (Scratch::new(), "assets/examples/shuffle-pairs.ll");
        let log = log_of(&scratch, major, TYPES, input);
        let usual = steps_of(&log);
        assert_eq!((pops(&usual).len(), corrections(&usual)), (read(&log).matches("\nCombining: ").count(), 0));
        dagscope(["check", &log]).expect(0);
        for flag in ["-debug", "-debug-only=dagcombine,isel", "-debug-only=dagcombine"] {
            let steps = steps_of(&log_of(&scratch, major, flag, input));
            assert_eq!(pops(&steps), pops(&usual), "LLVM {major}, {flag}");
            assert_eq!(steps.iter().filter(|step| step["kind"] == "build").count(), 4, "LLVM {major}, {flag}");
        }
    }
}

#[test]
fn a_failed_selection_is_found_in_a_log_and_in_a_plain_llcs_message() {
    let (scratch, input) = (Scratch::new(), "assets/examples/hvx-cannot-select.ll");
    let message = scratch.write("message", run(std::process::Command::new("llc-22").args([input, "-o", "-"])).stderr);
    for log in [log_of(&scratch, "22", TYPES, input), message] {
        let report = &json_lines(&dagscope(["check", &log, "--json"]).expect(1))[0];
        assert_eq!(report["verdict"], "cannot-select");
        assert!(report["at"]["opcode"] == "vselect" && report["at"]["function"] == "pick_mask", "{report}");
    }
}

#[test]
fn a_log_is_compared_with_another_and_with_the_probe() {
    let branching = "target triple = \"x86_64-unknown-linux-gnu\"
declare void @llvm.va_start(ptr)
define i32 @f(i32 %a, ptr %p, ...) {
  call void @llvm.va_start(ptr %p)
  %small = icmp ult i32 %a, 7
  br i1 %small, label %scale, label %1
scale:
  %product = mul i32 %a, 16
  ret i32 %product
1:
  ret i32 0
}";
    let scratches = [Scratch::new(), Scratch::new(), Scratch::new()];
    let input = scratches[0].write("f.ll", branching);
    let other = scratches[2].write("f.ll", branching.replace("%a, 16", "%a, 32"));
    let [log, again, changed] = [0, 1, 2].map(|at| log_of(&scratches[at], "22", TYPES, [&input, &input, &other][at]));
    // Addresses differ from run to run only where the system randomizes them.
    fs::write(&again, read(&again).replace(" 0x", " 0x1").replace("<0x", "<0x1")).unwrap();
    assert!(read(&log).contains("BasicBlock:ch<scale 0x") && read(&log).contains("SrcValue:ch<0x"));

    let report = dagscope(["compare", &log, &again]).expect(0);
    assert!(report.contains("same rewrites in 3 blocks") && report.contains("targets are not compared"), "{report}");
    let report = dagscope(["compare", &input, &log]).expect(0);
    assert!(report.contains("the same graph in 3 blocks") && !report.contains("built-in"), "{report}");
    for first in [&log, &input] {
        let report = dagscope(["compare", first, &changed]).expect(1);
        assert!(report.contains("diverge in 1 of 3 blocks") && report.contains("f · scale · initial DAG"), "{report}");
    }
}

fn mock(scratch: &Scratch, name: &str, body: &str) -> String {
    let path = scratch.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    path
}

fn logging_llc(major: &str) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/llvm/logging_llc.py");
    format!("exec '{}' '{script}' {major} \"$@\"", python().get_program().display())
}

#[test]
fn an_llc_of_another_version_is_read_through_its_log() {
    let scratch = Scratch::new();
    let llc = mock(&scratch, "llc", &logging_llc("14"));
    let input = scratch.write("two.ll", read(ARM) + "define i32 @other(i32 %a) {\n  ret i32 %a\n}\n");
    let (trace, assembly) = (scratch.path("a.dagtrace"), scratch.path("a.s"));
    let result = dagscope(["record", &input, "--llc", &llc, "--function", "offset", "-o", &trace, "--asm", &assembly]);
    for part in ["is LLVM 14.0.6, and there is no llvm-config", "debug log of LLVM 14.0.6: "] {
        assert!(result.stderr.contains(part), "{}", result.stderr);
    }
    result.expect(0);
    let listing = dagscope(["steps", &trace]).expect(0);
    assert!(listing.contains("t8 or → t15 shl") && !listing.contains("other"), "{listing}");
    assert!(read(assembly).contains("orr"));

    dagscope(["steps", &input, "--llc", &llc, "--engine", "llvm", "--skip", "1"]).expect_error(&[
        "LLVM 14.0.6",
        "need the probe",
        "apt-get install",
    ]);
    dagscope(["steps", &scratch.write("bad.ll", "define"), "--llc", &llc]).expect_error(&["llc refused the input"]);
}

#[test]
fn an_llc_without_assertions_is_named_with_the_ways_forward() {
    let scratch = Scratch::new();
    let llc = mock(&scratch, "llc", "echo 'LLVM version 17.0.6\n  Optimized build.'");
    let parts = ["is LLVM 17.0.6", "no assertions", "-debug-only=dagcombine", "apt-get install llvm-22"];
    dagscope(["steps", ARM, "--llc", &llc, "--engine", "llvm"]).expect_error(&parts);
    dagscope(["check", ARM, "--llc", &llc]).expect_error(&parts);
    let result = run(command().args(["steps", ARM]).env("DAGSCOPE_LLC", &llc));
    assert!(parts.iter().all(|part| result.stderr.contains(part)), "{}", result.stderr);
    assert_eq!(result.expect(2), "", "another engine answered for this llc");
}

#[test]
fn the_log_is_taken_whatever_keeps_the_probe_out() {
    let scratch = Scratch::new();
    let refusal = "case $1 in --load=*) echo 'undefined symbol\n  -load request ignored.' >&2; exit;; esac";
    let version = r#"[ "$1" = --version ] && llc-22 --version && echo with assertions && exit"#;
    let llc = mock(&scratch, "llc", &format!("{version}\n{refusal}\n{}", logging_llc("22")));
    let expect = |cause: &str, variables: &[(&str, &str)]| {
        let result = run(command().args(["steps", ARM, "--llc", &llc]).envs(variables.iter().copied()));
        assert!(result.stderr.contains(cause), "{}", result.stderr);
        assert!(result.expect(0).starts_with("debug log of LLVM 22."));
    };
    expect("no llvm-config", &[]);
    mock(&scratch, "llvm-config", r#"llvm-config-22 "$@" | sed 's,^/usr,/nowhere,'"#);
    expect("headers are missing", &[]);
    mock(&scratch, "llvm-config", r#"exec llvm-config-22 "$@""#);
    expect("no C++ compiler", &[("CXX", "no-such-compiler")]);
    expect("does not compile", &[("CXX", "false"), ("DAGSCOPE_CACHE", &scratch.path("cache"))]);
    expect("cannot load the probe", &[]);
}

#[test]
fn a_logging_llc_that_never_ends_is_stopped() {
    let scratch = Scratch::new();
    let llc = mock(&scratch, "llc", &logging_llc("22"));
    let check = |input: &str, more: &[&str]| dagscope([&["check", input, "--llc", &llc], more].concat()).expect(1);
    let report = check("assets/examples/riscv-loop.ll", &["--max-steps", "600"]);
    assert!(report.starts_with("limit: ") && report.contains("repeat"), "{report}");
    let report = check("tests/fixtures/buried-loop.ll", &["--max-steps", "600", "--function", "hash"]);
    assert!(report.contains("`lookup`, which was not being recorded"), "{report}");
    let report = check("assets/examples/wasm-legalizer-hang.ll", &["--timeout", "1"]);
    assert!(report.starts_with("loop: ") && report.contains("inferred"), "{report}");
}
