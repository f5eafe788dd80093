//! Traces whose steps are read when they are needed, and compressed ones.

use crate::common::{Run, Scratch, command, dagscope, read, run};
use crate::window::script::attempt_with;

const TRACES: [&str; 3] = [
    "tests/fixtures/arm-shift.dagtrace",
    "assets/recordings/x86-miscompile.ll.dagtrace",
    "assets/recordings/riscv-loop.ll.dagtrace",
];

fn as_if_large() -> std::process::Command {
    let mut command = command();
    command.env("DAGSCOPE_INDEX_BYTES", "0");
    command
}

fn lazily(arguments: &[&str]) -> Run {
    run(as_if_large().args(arguments))
}

/// Three functions, each of one block.
fn three_functions(scratch: &Scratch) -> String {
    let function =
        |name: &str| format!("define i32 @{name}(i32 %x) {{\n%a = add i32 %x, 0\n%r = shl i32 %a, 2\nret i32 %r\n}}\n");
    let input = scratch.write("f.ll", ["f", "g", "h"].map(function).concat());
    let trace = scratch.path("three.dagtrace");
    dagscope(["record", &input, "--engine", "builtin", "-o", &trace, "--", "-mtriple=aarch64"]).expect(0);
    trace
}

#[test]
fn every_command_answers_as_if_the_trace_were_in_memory() {
    let scratch = Scratch::new();
    let three = three_functions(&scratch);
    for trace in TRACES.into_iter().chain([&*three]) {
        for arguments in [
            &["steps", "--json"][..],
            &["steps", "--changed", "--semantics"],
            &["steps", "--find", "op:shl on:make,remove"],
            &["show", "--step", "last", "--format", "json"],
            &["show", "--step", "0..last"],
            &["show", "--step", "3", "--diff", "--format", "svg"],
            &["why", "t0", "--step", "last"],
            &["check", "--semantics", "--json"],
            &["profile", "--json"],
            &["compare", TRACES[0], "--json"],
        ] {
            let arguments = [&arguments[..1], &[trace], &arguments[1..]].concat();
            let (whole, lazy) = (dagscope(&arguments), lazily(&arguments));
            assert!(whole.status < 2, "{arguments:?}: {}", whole.stderr);
            assert_eq!((lazy.status, lazy.stdout), (whole.status, whole.stdout), "{arguments:?}");
        }
    }
}

#[test]
fn the_window_steps_searches_and_saves_across_functions() {
    let scratch = Scratch::new();
    let script = "expect text '· f ·' \n key End \n expect text '· h ·' \n key Home \n key Shift+PageDown \n expect text '· g ·'
        key Shift+B \n type 'op:shl on:pop' \n key Enter \n key F5 \n expect text 'Breakpoint 1' \n key V \n expect idle";
    attempt_with(as_if_large(), &scratch, &[&three_functions(&scratch)], script).expect(0);
}

#[test]
fn damage_is_reported_with_its_line_by_whatever_reads_it() {
    let scratch = Scratch::new();
    let text = read(three_functions(&scratch));
    let mut lines: Vec<&str> = text.lines().collect();
    let second = lines.iter().position(|line| line.starts_with(r#"{"function":{"name":"g""#)).unwrap();
    let at = second + lines[second..].iter().position(|line| line.starts_with(r#"{"pop""#)).unwrap();
    for damaged in [r#"{"pop":[999,0]}"#, r#"{"pop":[1,"#] {
        lines[at] = damaged;
        let (file, line) = (scratch.write("damaged.dagtrace", lines.join("\n") + "\n"), format!("line {}", at + 1));
        lazily(&["show", &file, "--step", "last"]).expect(0);
        for command in ["check", "steps", "profile"] {
            lazily(&[command, &file]).expect_error(&[&line]);
        }
        lazily(&["show", &file, "--step", "0..last"]).expect_error(&[&line]);
        lazily(&["compare", &file, &file]).expect_error(&[&line]);
    }
}

#[test]
fn a_name_that_ends_in_zst_is_written_and_read_compressed() {
    let scratch = Scratch::new();
    let (packed, unpacked) = (scratch.path("t.dagtrace.zst"), scratch.path("t.dagtrace"));
    dagscope(["record", TRACES[0], "-o", &packed]).expect(0);
    let bytes = std::fs::read(&packed).unwrap();
    assert_eq!(zstd::decode_all(&bytes[..]).unwrap(), read(TRACES[0]).as_bytes());
    dagscope(["record", &packed, "-o", &unpacked]).expect(0);
    assert_eq!(read(unpacked), read(TRACES[0]));
    assert_eq!(lazily(&["steps", &packed]).expect(0), dagscope(["steps", TRACES[0]]).expect(0));

    let mut damaged = bytes.clone();
    damaged[bytes.len() / 2] ^= 0x55;
    dagscope(["check", &scratch.write("damaged.dagtrace.zst", damaged)]).expect_error(&["damaged.dagtrace.zst"]);
}

#[test]
fn a_read_only_output_is_not_replaced() {
    let scratch = Scratch::new();
    let file = scratch.write("kept.dagtrace", "kept");
    let mut permissions = std::fs::metadata(&file).unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(&file, permissions).unwrap();
    dagscope(["record", TRACES[0], "-o", &file]).expect_error(&["kept.dagtrace", "read-only"]);
    assert_eq!(read(file), "kept");
}
