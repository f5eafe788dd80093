//! Recording on a machine that is short of something.

#[path = "../common/limits.rs"]
mod limits;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::common::{Scratch, command, dagscope, read, run};
use crate::failures::{is_running, signal, wait_until};
use limits::{MEGABYTE, limit};

const STEPS: [&str; 2] = ["steps", "assets/examples/arm-shift.ll"];

#[test]
fn an_unusable_cache_gives_way_to_a_private_temporary_one() {
    let steps =
        |temporary: &str| run(command().args(STEPS).env("DAGSCOPE_CACHE", "/dev/null/c").env("TMPDIR", temporary));
    // The folder is kept, so that only the first run of the tests compiles the probe there.
    let spared = steps(env!("CARGO_TARGET_TMPDIR"));
    assert!(
        spared.stderr.contains("/dev/null/c: Not a directory") && spared.stderr.contains("instead"),
        "{}",
        spared.stderr
    );
    assert_eq!(spared.expect(0), dagscope(STEPS).expect(0));

    let scratch = Scratch::new();
    // SAFETY: geteuid has no conditions.
    let shared = scratch.path(&format!("dagscope-{}", unsafe { libc::geteuid() }));
    std::fs::create_dir(&shared).unwrap();
    std::fs::set_permissions(&shared, Permissions::from_mode(0o777)).unwrap();
    steps(&scratch.path("")).expect_error(&["DAGSCOPE_CACHE", "others can write there"]);
}

#[test]
fn a_limit_on_address_space_costs_no_names() {
    let plain = dagscope(STEPS).expect(0);
    assert!(plain.contains("PerformSHLSimplify"));
    for megabytes in [1000, 1250] {
        assert_eq!(run(limit(&mut command(), libc::RLIMIT_AS, megabytes * MEGABYTE).args(STEPS)).expect(0), plain);
    }
}

#[test]
fn a_limit_on_file_size_is_named() {
    dagscope(STEPS).expect(0);
    run(limit(&mut command(), libc::RLIMIT_FSIZE, 1000).args(STEPS)).expect_error(&["ulimit -f"]);
}

#[test]
fn a_killed_recording_spares_the_older_file_and_leaves_its_steps_beside_it() {
    let scratch = Scratch::new();
    let old = scratch.write("old.dagtrace", "precious");
    let arguments = ["record", crate::failures::HANG, "-o", &old, "--timeout", "300"];
    let mut recording = command().args(arguments).stderr(Stdio::null()).spawn().unwrap();
    let draft = || {
        let mut paths = std::fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().path());
        paths.find(|path| read(path).contains("combine-1"))
    };
    wait_until(|| draft().is_some());
    let children = read(format!("/proc/{0}/task/{0}/children", recording.id()));
    assert!(children.split_whitespace().any(is_running));
    signal(&recording.id().to_string(), "KILL");
    recording.wait().unwrap();
    wait_until(|| !children.split_whitespace().any(is_running));
    assert_eq!(read(&old), "precious");
    assert!(dagscope(["steps", draft().unwrap().to_str().unwrap()]).expect(0).contains("combine-1"));
}

#[test]
fn the_probes_compiler_ends_with_dagscope() {
    let scratch = Scratch::new();
    let started = scratch.path("started");
    let text = format!(
        "#!/bin/sh\ncase \"$*\" in *probe.cpp*) sleep 600 & echo $! >{started}; wait;; *) exec g++ \"$@\";; esac\n"
    );
    let compiler = scratch.write("compiler", text);
    std::fs::set_permissions(&compiler, Permissions::from_mode(0o755)).unwrap();
    let mut recording = command();
    recording.env("CXX", compiler).env("DAGSCOPE_CACHE", scratch.path("cache")).stderr(Stdio::null());
    let mut recording = recording.args(["steps", "assets/examples/arm-shift.ll"]).spawn().unwrap();
    wait_until(|| std::fs::read_to_string(&started).is_ok_and(|text| text.ends_with('\n')));
    signal(&recording.id().to_string(), "KILL");
    recording.wait().unwrap();
    wait_until(|| !is_running(read(&started).trim()));
}

#[test]
fn the_index_of_names_is_as_readable_as_any_new_file() {
    dagscope(["steps", "assets/examples/arm-shift.ll"]).expect(0);
    let (scratch, cache) = (Scratch::new(), std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    let usual = std::fs::metadata(scratch.write("new", "")).unwrap().permissions();
    let mut files = std::fs::read_dir(cache).unwrap().map(Result::unwrap);
    let index = files.find(|file| file.file_name().to_string_lossy().starts_with("names-")).unwrap();
    assert_eq!(index.metadata().unwrap().permissions(), usual);
}
