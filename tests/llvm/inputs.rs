//! Bitcode, C, C++, Rust and standard input, also as people save them.

use std::fs::File;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::common::{Scratch, command, dagscope, json_lines, read, run};
use crate::failures::{is_running, signal, wait_until};
use crate::window::script::play;

const SHIFT: &str = "assets/examples/arm-shift.ll";
const C: &str = "#include <stdint.h>
#include \"scale.h\"
uint32_t offset(uint32_t a, uint32_t b) {
  uint32_t scaled = scale(a);
  return scaled ^ b;
}
const char *file(void) { return __FILE__; }
";
const HEADER: &str = "#ifndef BY\n#define BY 3\n#endif\nstatic unsigned scale(unsigned a) { return a << BY; }\n";
const RUST: &str = "pub fn offset(a: u32, b: u32) -> u32 {
    (a << 3) ^ b
}
pub fn generic<T>(a: T) -> T { a }
";

fn c_file(scratch: &Scratch) -> String {
    scratch.write("scale.h", HEADER);
    scratch.write("a.c", C)
}

fn script(scratch: &Scratch, name: &str, text: &str) -> String {
    let text = scratch.write("text", format!("#!/bin/sh\n{text}\n"));
    run(Command::new("install").args([&text, &scratch.path(name)])).expect(0);
    scratch.path(name)
}

/// `why` for the first node of the initial DAG that has this opcode.
fn why(input: &str, opcode: &str) -> (Value, String) {
    let graph = dagscope(["show", input, "--step", "0", "--format", "json"]).expect(0);
    let graph: Value = serde_json::from_str(&graph).unwrap();
    let node = graph["nodes"].as_array().unwrap().iter().find(|node| node["opcode"] == opcode).unwrap();
    let arguments = ["why", input, "--step", "0", node["id"].as_str().unwrap()];
    (json_lines(&dagscope([&arguments[..], &["--json"]].concat()).expect(0)).remove(0), dagscope(arguments).expect(0))
}

#[test]
fn bitcode_gives_the_steps_of_its_text() {
    let scratch = Scratch::new();
    let (plain, trace) = (scratch.path("plain.bc"), scratch.path("t.dagtrace"));
    run(Command::new("llvm-as-22").args([SHIFT, "-o", &plain])).expect(0);
    let bytes = std::fs::read(&plain).unwrap();
    let wrapper = [0x0B17_C0DE, 0, 20, bytes.len() as u32, 0].map(u32::to_le_bytes).concat();
    let wrapped = scratch.write("wrapped", [wrapper, bytes].concat());
    for engine in ["llvm", "builtin"] {
        let expected = dagscope(["steps", SHIFT, "--json", "--engine", engine]).expect(0);
        assert_eq!(dagscope(["steps", &plain, "--json", "--engine", engine]).expect(0), expected);
        let piped =
            run(command().args(["steps", "-", "--json", "--engine", engine]).stdin(File::open(&wrapped).unwrap()));
        assert_eq!(piped.expect(0), expected);
    }
    dagscope(["record", &wrapped, "-o", &trace]).expect(0);
    let found = dagscope(["bisect", &trace, "--test", "! grep -q '#173' {}"]).expect(0);
    assert!(found.contains("counter 16"), "{found}");
    dagscope(["steps", &scratch.write("cut.bc", b"BC\xC0\xDE\x35\x14")]).expect_error(&["bitcode in cut.bc"]);
}

#[test]
fn c_compiles_for_llcs_target_and_its_trace_stands_alone() {
    let scratch = Scratch::new();
    let (input, trace, assembly) = (c_file(&scratch), scratch.path("t.dagtrace"), scratch.path("t.s"));
    let (ir, folder) = (scratch.path("a.c.ll"), scratch.path(""));
    let files = ["record", &input, "-o", &trace, "--asm", &assembly, "--ir", &ir];
    let flags = ["--frontend-flags", "-DBY=5 -O1", "--", "-mtriple=aarch64", "-mcpu=cortex-a55"];
    dagscope(files.iter().chain(&flags)).expect(0);
    assert!(read(&assembly).contains("eor\tw0, w1, w0, lsl #5"), "{}", read(&assembly));
    assert_eq!(read(&assembly), run(Command::new("llc-22").args(&flags[3..]).args([&ir, "-o", "-"])).expect(0));
    let text = read(&trace);
    assert!(text.contains(r#""cpu":"cortex-a55""#));
    assert!(!text.contains(folder.trim_end_matches('/')) && !text.contains("/usr/") && !text.contains("-DBY"));

    std::fs::remove_file(&input).unwrap();
    let (json, text) = why(&trace, "xor");
    assert_eq!((&json["source"]["line"], &json["source"]["code"]), (&5.into(), &"return scaled ^ b;".into()));
    assert!(text.contains("source: a.c:5:17\ncode: 5 | return scaled ^ b;\n"), "{text}");
    // The header is not in the trace, so its call stands for it.
    assert!(why(&trace, "shl").1.contains("source: scale.h:4:46 @[ a.c:4:21 ]\ncode: 4 | uint32_t scaled"));
    let again = dagscope(["compare", &trace, "--other-engine", "llvm"]);
    assert!(!again.stderr.contains("clang"), "{}", again.stderr);
    again.expect(0);
}

#[test]
fn c_finds_its_headers_however_the_target_is_spelled() {
    let scratch = Scratch::new();
    let input = c_file(&scratch);
    for flag in ["-march=x86-64", "-mtriple=x86_64", "-mtriple=x86_64-unknown-unknown", "-mtriple=x86_64-linux"] {
        let history = dagscope(["why", &input, "--step", "0", "t0", "--", flag]).expect(0);
        assert!(history.contains("t0 EntryToken"), "{flag}: {history}");
    }
}

#[test]
fn cpp_comes_from_standard_input_and_by_its_demangled_name() {
    let scratch = Scratch::new();
    let source =
        scratch.write("text", "namespace n {\nint twice(int a) { return 2 * a; }\nint other() { return 1; }\n}");
    let arguments = ["steps", "-", "-x", "c++", "-f", "n::twice", "--json"];
    let steps = json_lines(&run(command().args(arguments).stdin(File::open(source).unwrap())).expect(0));
    assert!(steps.len() > 5 && steps.iter().all(|step| step["function"] == "_ZN1n5twiceEi"));
}

#[test]
fn a_front_ends_errors_are_shown_as_they_are() {
    let scratch = Scratch::new();
    dagscope(["steps", &scratch.write("bad.c", "int f() { return x; }")])
        .expect_error(&["bad.c:1:18: error: use of undeclared identifier 'x'"]);
    dagscope(["steps", &scratch.write("BAD.RS", "pub fn f() -> u8 { x }")]).expect_error(&["error[E0425]"]);
}

#[test]
fn renumbered_lines_are_not_quoted() {
    let scratch = Scratch::new();
    let (json, _) = why(&scratch.write("a.c", "int g;\n#line 1\nint f(int a, int b) { return a ^ b; }\n"), "xor");
    assert_eq!((&json["source"]["text"], &json["source"]["code"]), (&"a.c:1:32".into(), &Value::Null));
}

#[test]
fn rust_has_its_small_functions_and_names_those_without_code() {
    let scratch = Scratch::new();
    let (input, trace) = (scratch.write("my lib.rs", RUST), scratch.path("t.dagtrace"));
    let result = dagscope(["record", &input, "-o", &trace, "--frontend-flags=--edition 2024"]);
    assert!(result.stderr.contains("rustc emitted no code for `generic`."), "{}", result.stderr);
    result.expect(0);
    assert!(!read(&trace).contains(scratch.path("").trim_end_matches('/')));
    assert!(why(&trace, "xor").1.contains("code: 2 | (a << 3) ^ b"));
    dagscope(["steps", &input, "-f", "generic"]).expect_error(&["no code for `generic`"]);
}

#[test]
fn a_rustc_whose_llvm_is_too_new_is_named() {
    let scratch = Scratch::new();
    let rustc =
        script(&scratch, "rustc", "[ $1 = -vV ] && echo 'LLVM version: 99.1.0' || echo 'define future @f() {}'");
    run(command().args(["steps", &scratch.write("a.rs", RUST)]).env("RUSTC", rustc))
        .expect_error(&["rustc has LLVM 99, which is newer than llc's 22", "RUSTUP_TOOLCHAIN"]);
}

#[test]
fn a_front_end_that_hangs_is_timed_out_or_interrupted() {
    let scratch = Scratch::new();
    let (input, started) = (scratch.write("a.rs", RUST), scratch.path("started"));
    let rustc =
        script(&scratch, "rustc", &format!("echo $$ > {started}.part; mv {started}.part {started}; exec sleep 600"));
    let mut steps = command();
    let mut child = steps.args(["steps", &input]).env("RUSTC", &rustc).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| std::fs::exists(&started).unwrap());
    signal(&child.id().to_string(), "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    wait_until(|| !is_running(read(&started).trim()));
    run(steps.args(["--timeout", "0.2"]).stderr(Stdio::piped())).expect_error(&["had not finished after 0.2 s"]);
}

#[test]
fn source_code_can_be_bisected_debugged_and_given_to_indvars() {
    let scratch = Scratch::new();
    let input = scratch.write("a.c", "unsigned f(unsigned a, unsigned b) { return (a << 3 | 1384) + b; }");
    let target = ["--", "-mtriple=armv7-linux-gnueabihf"];
    let found = dagscope(["bisect", &input, "--test", "! grep -q '#173' {}"].iter().chain(&target)).expect(0);
    assert!(found.contains("a.c.ll -o bad.s") && found.contains(" or "), "{found}");
    let debugger = script(&scratch, "debugger", "for word; do case $word in /proc/*) cat $word;; esac; done");
    let given = dagscope(["debug", &input, "--step", "1", "--debugger", &debugger].iter().chain(&target)).expect(0);
    assert!(given.contains("target triple = \"armv7"), "{given}");

    let sum =
        scratch.write("sum.c", "int f(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }");
    let steps = dagscope(["steps", &sum, "--pass", "indvars", "--changed"]).expect(0);
    assert!(steps.contains("+%indvars.iv"), "{steps}");
}

#[test]
fn files_as_people_save_them_give_the_same_trace() {
    let ir = "; RUN: llc \\\n; RUN: -mtriple=armv7\nsource_filename = \"a\"\n\
        define i32 @\"a b\\22é\"(i32 %\"x y\") {\n  %r = mul i32 %\"x y\", 8\n  ret i32 %r\n}\n";
    let forms = [("ü b.ll", ir, "llvm"), ("ü b.ll", ir, "builtin"), ("ü b.c", C, "llvm"), ("ü b.rs", RUST, "llvm")];
    for (name, text, engine) in forms {
        let record = |folder: &str, bytes: &[u8]| {
            let scratch = Scratch::new();
            std::fs::create_dir(scratch.path(folder)).unwrap();
            scratch.write(&format!("{folder}/scale.h"), HEADER);
            let (input, trace) = (scratch.write(&format!("{folder}/{name}"), bytes), scratch.path("t.dagtrace"));
            let function = if text == ir { &["-f", "a b\"é"][..] } else { &[] };
            dagscope(["record", &input, "-o", &trace, "--engine", engine].iter().chain(function)).expect(0);
            assert!(text == ir || why(&trace, "xor").1.contains("\ncode: "), "{name}");
            let mut lines = json_lines(&read(trace));
            lines[0]["input"]["text"].take();
            lines
        };
        let (clean, windows) = (record("plain", text.as_bytes()), format!("\u{FEFF}{}", text.replace('\n', "\r\n")));
        assert!(record("my földer", windows.as_bytes()) == clean, "{name} by {engine}, with CRLF");
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(record("my földer", &wide) == clean, "{name} by {engine}, in UTF-16");
    }
}

#[test]
fn the_window_opens_c_with_front_end_flags_and_quotes_it() {
    let scratch = Scratch::new();
    scratch.write("scale.h", HEADER);
    let input = scratch.write("a.c", "#include \"scale.h\"\nunsigned f(unsigned a) {\n  return scale(a);\n}\n");
    let script = format!(
        "drop {input} \n wait \n click node t5 \n expect text '3 | return scale(a);'
        key Ctrl+R \n click 'Front-end flags' \n type -DBY=oops \n click Record \n wait \n expect text undeclared
        click 'Change settings…' \n click 'Front-end flags' \n key Ctrl+A \n type -DBY=9 \n click Record \n wait
        click node t5 \n expect text 'Constant:i8<9>' \n key Escape \n key Right 3
        key Ctrl+D \n expect copied --frontend-flags=-DBY=9"
    );
    play(&[], &script);
}
