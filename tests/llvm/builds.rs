//! The probe in LLVMs that differ from the packaged one, and the building of the probe itself.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::thread;

use crate::common::{Run, Scratch, command, dagscope, read, run};

const INPUT: &str = "assets/examples/arm-shift.ll";
const REAL_CONFIG: &str = r#"exec llvm-config-22 "$@""#;

#[test]
fn a_static_llc_without_rtti_records_what_the_packaged_one_does() {
    let scratch = Scratch::new();
    let llc = static_llc(&scratch, &["-rdynamic"]);
    script(&scratch, "llvm-config", REAL_CONFIG);
    let exports = output_of("nm", &["--dynamic", &llc]);
    assert!(exports.contains(" T _ZN4llvm12SelectionDAG7Combine"), "LLVM is not linked statically");
    assert!(!exports.contains("_ZTIN4llvm"), "the probe could reach LLVM's type information");

    let steps_with = |llc: &str| {
        let trace = scratch.path("trace.dagtrace");
        // A static llc holds only the parts of LLVM that it uses, and the probe may call no others.
        let result =
            run(command().args(["record", INPUT, "--llc", llc, "--verify", "-o", &trace]).env("LD_BIND_NOW", "1"));
        assert!(result.stderr.contains("28 combiner pops, 10 selections"), "{}", result.stderr);
        result.expect(0);
        dagscope(["show", &trace, "--step", "0..last", "--format", "json"]).expect(0)
    };
    assert_eq!(steps_with(&llc), steps_with("llc-22"));
    let report = dagscope(["doctor", "--llc", &llc]).expect(0);
    assert!(report.contains("Probe: ok"), "{report}");
}

#[test]
fn an_llc_that_cannot_load_plugins_is_told_what_it_lacks() {
    let scratch = Scratch::new();
    let llc = static_llc(&scratch, &["-Wl,--no-export-dynamic"]);
    script(&scratch, "llvm-config", REAL_CONFIG);
    let result = dagscope(["steps", INPUT, "--llc", &llc]);
    result.expect_error(&["cannot load the probe", "undefined symbol", "LLVM_ENABLE_PLUGINS"]);
}

#[test]
fn a_combiner_with_another_layout_is_named_and_stops_the_recording() {
    let scratch = Scratch::new();
    // Taking a field from the probe's copy of DAGCombiner is the same as adding one to LLVM's class.
    let compiler = script(&scratch, "c++", r#"sed -i '/bool Switches/d' versions.h && exec g++ "$@" -O0"#);
    expect_broken_assumption("DAGCombiner's worklist follows its level and switches", |arguments| {
        run(command().args(arguments).env("CXX", &compiler).env("DAGSCOPE_CACHE", scratch.path("cache")))
    });
}

#[test]
fn an_llc_with_address_sanitizer_is_recorded() {
    let scratch = Scratch::new();
    let llc = static_llc(&scratch, &["-rdynamic", "-fsanitize=address"]);
    script(&scratch, "llvm-config", REAL_CONFIG);
    // This llc frees nothing.
    let result = run(command().args(["doctor", "--llc", &llc]).env("ASAN_OPTIONS", "detect_leaks=0"));
    assert!(result.expect(0).contains("Probe: ok"));
}

#[test]
fn a_wrapper_script_is_recorded_and_stopped_like_the_llc_in_it() {
    let scratch = Scratch::new();
    let llc = script(&scratch, "my llc", "llc-22 \"$@\"\nexit $?");
    let steps = |llc: &str| dagscope(["steps", INPUT, "--llc", llc]).expect(0);
    assert_eq!(steps(&llc), steps("llc-22"));
    let report = dagscope(["check", crate::failures::HANG, "--llc", &llc, "--timeout", "1"]).expect(1);
    assert!(report.starts_with("hang: ") && report.contains("DAGCombiner::combine"), "{report}");
    dagscope(["debug", INPUT, "--step", "18", "--batch", "--llc", &llc]).expect_error(&["is a script", "Give --llc"]);
}

#[test]
fn what_a_wrapper_prints_stays_out_of_the_assembly() {
    let scratch = Scratch::new();
    let llc = script(&scratch, "llc", "echo before\nllc-22 \"$@\"\nstatus=$?\necho after\nexit $status");
    let assembly = scratch.path("t.s");
    dagscope(["record", INPUT, "--llc", &llc, "-o", &scratch.path("t.dagtrace"), "--asm", &assembly]).expect(0);
    assert_eq!(fs::read_to_string(assembly).unwrap(), output_of("llc-22", &[INPUT, "-o", "-"]));
}

#[test]
fn a_build_tree_with_a_space_and_a_missing_or_stale_llvm_config_is_recorded() {
    let scratch = Scratch::new();
    let (tree, sources) = (scratch.path("my -Dbuild"), scratch.path("my llvm"));
    for folder in ["my -Dbuild/bin", "my llvm", "old/include/llvm/Config", "old/include/llvm/CodeGen"] {
        fs::create_dir_all(scratch.path(folder)).unwrap();
    }
    let llc = format!("{tree}/bin/llc");
    fs::copy("/usr/lib/llvm-22/bin/llc", &llc).unwrap();
    symlink("/usr/lib/llvm-22/include", format!("{sources}/include")).unwrap();
    let doctor = |status| dagscope(["doctor", "--llc", &llc]).expect(status);
    let config = |prefix: &str| {
        let lines = format!(
            "{prefix}/include\n{tree}\n-I{prefix}/include -I{tree}/include -std=c++17 -D_GNU_SOURCE -fno-exceptions"
        );
        script(&scratch, "my -Dbuild/bin/llvm-config", &format!("echo '{lines}'"))
    };
    assert!(doctor(2).contains("build the target `llvm-config`"));
    config(&sources);
    assert!(doctor(0).contains("Probe: ok"));

    scratch.write("old/include/llvm/CodeGen/SelectionDAG.h", "");
    scratch.write("old/include/llvm/Config/llvm-config.h", "#define LLVM_VERSION_STRING \"21.0.0git\"");
    let stale = config(&scratch.path("old"));
    assert!(doctor(2).contains("is LLVM 22.1.8, and its headers are those of LLVM 21.0.0git"));
    scratch.write("my -Dbuild/CMakeCache.txt", format!("LLVM_SOURCE_DIR:STATIC={sources}\n"));
    assert!(doctor(0).contains("Probe: ok"));
    fs::remove_file(stale).unwrap();
    assert!(doctor(0).contains("Probe: ok"));
}

#[test]
fn an_llvm_between_releases_is_checked_on_the_known_function_first() {
    let scratch = Scratch::new();
    let llc_that = |body: &str| {
        let version = r#"[ "$1" = --version ] && echo 'LLVM version 22.1.8git' && exit"#;
        script(&scratch, "llc", &format!("{version}\n{body}\nexec llc-22 \"$@\""))
    };
    let trace = scratch.path("a.dagtrace");
    dagscope(["record", INPUT, "--llc", &llc_that(""), "-o", &trace]).expect(0);
    assert!(read(&trace).contains("not tested with LLVM 22.1.8git, but it recorded a known function correctly"));
    dagscope(["steps", INPUT, "--llc", &llc_that("export DAGSCOPE_COMBINES=999")])
        .expect_error(&["fails on a known function", "multiplication by 8"]);
}

#[test]
fn a_probe_that_does_not_load_is_not_blamed_on_the_input() {
    let scratch = Scratch::new();
    let llc = script(&scratch, "llc", "case $1 in --load=*) kill -BUS $$;; esac\nexec llc-22 \"$@\"");
    let result = dagscope(["check", INPUT, "--llc", &llc]);
    assert!(!result.stderr.contains("refused"), "{}", result.stderr);
    result.expect_error(&["cannot load the probe", "SIGBUS"]);
}

#[test]
fn two_first_runs_at_once_both_succeed_and_the_cache_is_built_once_or_when_damaged() {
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

    let listed = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let kept = listed(scratch.path("cache").into()).flat_map(|path: PathBuf| match path.is_dir() {
        true => listed(path).filter(|file| file.extension().is_some_and(|it| it == "so")).collect(),
        false => vec![path],
    });
    let damaged = kept.map(|path| fs::write(&path, &fs::read(&path).unwrap()[..5000]).unwrap()).count();
    assert_eq!(damaged, 2, "the probe and the index of names");
    assert!(record("mended"));
    assert_eq!(read(scratch.path("a")), read(scratch.path("mended")));
}

fn expect_broken_assumption(assumption: &str, dagscope: impl Fn(&[&str]) -> Run) {
    let scratch = Scratch::new();
    let trace = scratch.write("earlier.dagtrace", "an earlier trace");
    dagscope(&["record", INPUT, "-o", &trace]).expect_error(&[assumption]);
    assert_eq!(read(&trace), "an earlier trace");
    let report = dagscope(&["doctor"]).expect(2);
    assert!(report.contains("Probe: failed") && report.contains(assumption), "{report}");
}

/// The nearest to a developer's own llc that packaged libraries give: static, and with no type information for a
/// plugin to link against.
fn static_llc(scratch: &Scratch, own_flags: &[&str]) -> String {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/llvm/static_llc.cpp");
    let flags = output_of("llvm-config-22", &["--link-static", "--cxxflags", "--ldflags", "--libs", "arm", "irreader"]);
    let hidden = scratch.write("hidden", "{ local: _ZTIN4llvm*; _ZTSN4llvm*; };");
    let llc = scratch.path("llc");
    let mut compile = Command::new("g++");
    compile.arg(source).args(flags.split_whitespace()).args(["-fno-rtti", "-lz", "-lzstd", "-o", &llc]).args(own_flags);
    run(compile.arg(format!("-Wl,--version-script={hidden}"))).expect(0);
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
