//! The probe in LLVMs that differ from the packaged one, and the building of the probe itself.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::thread;

use crate::common::{Run, Scratch, command, dagscope, read, run};

const INPUT: &str = "assets/examples/arm-shift.ll";
const REAL_CONFIG: &str = r#"exec llvm-config-22 "$@""#;

#[test]
fn a_static_llc_without_rtti_records_what_the_packaged_one_does() {
    let scratch = Scratch::new();
    let llc = static_llc(&scratch, "-rdynamic");
    // So the probe is compiled with the assertions in LLVM's headers.
    script(&scratch, "llvm-config", r#"llvm-config-22 "$@" | sed 's/^OFF$/ON/'"#);
    let exports = output_of("nm", &["--dynamic", &llc]);
    assert!(exports.contains(" T _ZN4llvm12SelectionDAG7Combine"), "LLVM is not linked statically");
    assert!(!exports.contains("_ZTIN4llvm"), "the probe could reach LLVM's type information");

    let steps_with = |llc: &str| {
        let trace = scratch.path("trace.dagtrace");
        // A static llc holds only the parts of LLVM that it uses, and the probe may call no others.
        let result =
            run(command().args(["record", INPUT, "--llc", llc, "--verify", "-o", &trace]).env("LD_BIND_NOW", "1"));
        assert!(!result.stderr.contains("DebugCounter"), "the counter's lines got out: {}", result.stderr);
        assert!(result.stderr.contains("28 combiner pops, 10 selections"), "{}", result.stderr);
        result.expect(0);
        dagscope(["show", &trace, "--step", "0..last", "--format", "json"]).expect(0)
    };
    assert_eq!(steps_with(&llc), steps_with("llc-22"));
    let report = dagscope(["doctor", "--llc", &llc]).expect(0);
    assert!(report.contains("with assertions") && report.contains("Probe: ok"), "{report}");
}

#[test]
fn an_llc_that_cannot_load_plugins_is_told_what_it_lacks() {
    let scratch = Scratch::new();
    let llc = static_llc(&scratch, "-Wl,--no-export-dynamic");
    script(&scratch, "llvm-config", REAL_CONFIG);
    let result = dagscope(["steps", INPUT, "--llc", &llc]);
    assert!(!result.stderr.contains("DebugCounter"), "the counter's lines got out: {}", result.stderr);
    result.expect_error(&["cannot load the probe", "undefined symbol", "LLVM_ENABLE_PLUGINS"]);
}

#[test]
fn a_combiner_with_another_layout_is_named_and_stops_the_recording() {
    let scratch = Scratch::new();
    // Taking a field from the probe's copy of DAGCombiner is the same as adding one to LLVM's class.
    let compiler = script(&scratch, "c++", r#"sed -i '/bool Switches/d' combiner.h && exec g++ "$@" -O0"#);
    expect_broken_assumption("DAGCombiner's worklist follows its level and switches", |arguments| {
        run(command().args(arguments).env("CXX", &compiler).env("DAGSCOPE_CACHE", scratch.path("cache")))
    });
}

#[test]
fn a_silent_debug_counter_is_named_and_stops_the_recording() {
    let scratch = Scratch::new();
    script(&scratch, "llvm-config", REAL_CONFIG);
    let without_queries =
        r#"for word; do shift; [ "$word" = -print-debug-counter-queries ] || set -- "$@" "$word"; done"#;
    let llc = script(&scratch, "llc", &format!("{without_queries}\nexec llc-22 \"$@\""));
    expect_broken_assumption("the dagcombine debug counter prints each query through dbgs()", |arguments| {
        run(command().args(arguments).args(["--llc", &llc]))
    });
}

#[test]
fn two_first_runs_at_once_both_succeed_and_build_the_probe_once() {
    let scratch = Scratch::new();
    let compiler = script(&scratch, "c++", r#"echo built >>"$0.log" && exec g++ "$@""#);
    let record = |name: &str| {
        let mut command = command();
        command.env("CXX", &compiler).env("DAGSCOPE_CACHE", scratch.path("cache"));
        let result = run(command.args(["record", INPUT, "--verify", "-o", &scratch.path(name)]));
        let met_an_empty_cache = result.stderr.contains("Building the probe");
        result.expect(0);
        met_an_empty_cache
    };
    let both =
        thread::scope(|scope| ["a", "b"].map(|name| scope.spawn(move || record(name))).map(|run| run.join().unwrap()));
    assert_eq!(both, [true, true]);
    assert!(!record("later"));
    assert_eq!(read(scratch.path("c++.log")), "built\n");
    assert_eq!(read(scratch.path("a")), read(scratch.path("b")));
}

fn expect_broken_assumption(assumption: &str, dagscope: impl Fn(&[&str]) -> Run) {
    let scratch = Scratch::new();
    let trace = scratch.write("earlier.dagtrace", "an earlier trace");
    dagscope(&["record", INPUT, "-o", &trace]).expect_error(&[assumption]);
    assert_eq!(read(&trace), "an earlier trace");
    let report = dagscope(&["doctor"]).expect(2);
    assert!(report.contains("Probe: failed") && report.contains(assumption), "{report}");
}

/// The nearest to a developer's own llc that packaged libraries give: static, with no type information for a plugin
/// to link against, and with `dbgs()` wrapped. The libraries themselves still have no assertions.
fn static_llc(scratch: &Scratch, export_flag: &str) -> String {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/llvm/static_llc.cpp");
    let flags = output_of("llvm-config-22", &["--link-static", "--cxxflags", "--ldflags", "--libs", "arm", "irreader"]);
    let hidden = scratch.write("hidden", "{ local: _ZTIN4llvm*; _ZTSN4llvm*; };");
    let llc = scratch.path("llc");
    let mut compile = Command::new("g++");
    compile.arg(source).args(flags.split_whitespace()).args(["-fno-rtti", "-lz", "-lzstd", export_flag, "-o", &llc]);
    run(compile.arg(format!("-Wl,--version-script={hidden}")).arg("-Wl,--allow-multiple-definition")).expect(0);
    llc
}

fn script(scratch: &Scratch, name: &str, body: &str) -> String {
    let path = scratch.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    path
}

fn output_of(program: &str, arguments: &[&str]) -> String {
    run(Command::new(program).args(arguments)).expect(0)
}
