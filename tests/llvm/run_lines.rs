//! The `RUN:` lines of LLVM's tests.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, json_lines, read, run};
use crate::window::script::play;

const FUNCTION: &str = "define i32 @f(i32 %a, i32 %b) {\n  %p = mul i32 %a, %b\n  ret i32 %p\n}\n";
const THREE_LINES: &str = "; RUN: opt -S %s | FileCheck %s
; RUN: llc -mtriple=riscv32 -mattr=+m -O1 < %s | FileCheck %s
; RUN: llc -march=aarch64 %s -o - | FileCheck %s
";

/// The stored flags, the assembly, and what was said.
pub fn record(scratch: &Scratch, input: &str, options: &[&str]) -> (Value, String, String) {
    let (trace, assembly) = (scratch.path("t.dagtrace"), scratch.path("t.s"));
    let result = dagscope([&["record", input, "-o", &trace, "--asm", &assembly], options].concat());
    let said = result.stderr.clone();
    result.expect(0);
    (json_lines(&read(trace))[0]["flags"].take(), read(assembly), said)
}

#[test]
fn run_lines_are_chosen_and_overridden() {
    let scratch = Scratch::new();
    let input = scratch.write("test.ll", format!("{THREE_LINES}{FUNCTION}"));
    let cases: [(&[&str], &[&str]); 7] = [
        (&[], &["-mtriple=riscv32", "-mattr=+m", "-O1"]),
        (&["--run-line", "3"], &["-march=aarch64"]),
        (&["--run-line", "none"], &[]),
        (&["--", "-mtriple=armv7"], &["-mtriple=armv7"]),
        (&["--", "-O1"], &["-O1"]),
        (&["--run-line", "2", "--", "-O3", "-mattr=-m"], &["-mtriple=riscv32", "-mattr=+m", "-O3", "-mattr=-m"]),
        (&["--run-line", "3", "--", "-mtriple=armv7"], &["-mtriple=armv7"]),
    ];
    for (options, expected) in cases {
        let (flags, assembly, said) = record(&scratch, &input, options);
        assert_eq!(flags, json!(expected), "{options:?}");
        assert_eq!(assembly, run(Command::new("llc-22").args(expected).args([&input, "-o", "-"])).expect(0));
        assert_eq!(said.contains("--run-line 2 uses both"), options == ["--", "-O1"], "{said}");
    }
    dagscope(["steps", &input, "--run-line", "1"]).expect_error(&["2: -mtriple=riscv32", "3: -march=aarch64"]);
    dagscope(["steps", &scratch.path("t.dagtrace"), "--run-line", "2"]).expect_error(&["is a trace"]);
    // Both runs are for RISC-V.
    let report = dagscope(["compare", &input, "--directives", "--other-flags", "-mattr=-m"]).expect(1);
    assert!(
        report.contains("-mtriple=riscv32 -mattr=+m -O1 -mattr=-m") && report.contains("rv32i2p1_zmmul"),
        "{report}"
    );
}

#[test]
fn run_lines_are_read_as_lit_and_a_shell_would() {
    let cases = [
        ("llc < %s \\\r\n; RUN:   -mtriple armv7 \\\n;; RUN: -O1 2>&1 | FileCheck %s -O3", "-mtriple=armv7 -O1"),
        (
            "not --crash llc -mcpu='a b' \"-mattr=+x|y\" <%s >%t 2>/dev/null",
            "'-mcpu=a b' '-mattr=+x|y'; the test expects llc to fail",
        ),
        ("llvm-as < %s | llc-22 -march=x86 -o -", "-march=x86"),
        ("sed 's/a|llc/b/' %s | llc -O1", "-O1; sed before llc is not run, so llc reads the file as it is"),
        (
            "opt -O3 %s -o %t && llc %t -O1",
            "-O1; left out: %t; opt before llc is not run, so llc reads the file as it is",
        ),
        ("%if ptxas %{ llc < %s -march=nvptx %} %else %{ llc -O1 %}", "-march=nvptx"),
        ("llc %s %if asserts %{-O1%} %else %{ -O2 %} -mcpu=a", "-mcpu=a; left out: -O1 -O2"),
        ("env A=b llc %s -mcpu=%{cpu} -o %t.s; llc -O1", "no flags; left out: -o %t.s -mcpu=%{cpu}"),
    ];
    let scratch = Scratch::new();
    let lines: String = cases.iter().map(|(line, _)| format!("; RUN: {line}\n")).collect();
    let input = scratch.write("test.ll", format!("{lines}; CHECK: RUN: llc -O3\n; RUN: FileCheck llc\n{FUNCTION}"));
    let listed = dagscope(["steps", &input, "--run-line", "99"]).stderr;
    // lit finds `RUN:` anywhere in a line.
    let texts = cases.map(|(_, text)| text).into_iter().chain(["-O3"]);
    let expected: Vec<String> = (1..).zip(texts).map(|(number, text)| format!("  {number}: {text}")).collect();
    assert_eq!(listed.lines().skip(1).collect::<Vec<_>>(), expected);
}

#[test]
fn a_run_line_runs_loads_and_writes_nothing() {
    let scratch = Scratch::new();
    let made = scratch.path("made");
    let more = scratch.write("more", format!("-pass-remarks-output={made}"));
    let line = format!(
        "; RUN: touch {made} && llc -mtriple=armv7 -load={made}.so -x86-lvi-load-opt-plugin={made}.so @{more} \
         -pass-remarks-output={made} -o {made} $(touch {made}) > {made} | tee {made}\n"
    );
    let (flags, _, said) = record(&scratch, &scratch.write("test.ll", line + FUNCTION), &[]);
    assert_eq!(flags, json!(["-mtriple=armv7"]));
    assert!(said.contains("left out:") && said.contains("-load=") && said.contains("touch before llc"), "{said}");
    assert!(!Path::new(&made).exists());
}

#[test]
fn a_trace_repeats_its_own_flags_and_not_the_run_line() {
    let scratch = Scratch::new();
    record(&scratch, &scratch.write("test.ll", format!("{THREE_LINES}{FUNCTION}")), &["--run-line", "none"]);
    dagscope(["compare", &scratch.path("t.dagtrace"), "--other-engine", "llvm"]).expect(0);
}

#[test]
fn the_window_offers_each_run_line() {
    let scratch = Scratch::new();
    let script = "expect text 'RUN line 2, one of 2' \n expect text 'riscv32 · f'
        key Ctrl+R \n expect no-text 'only if you put' \n click 'Choose the RUN line' \n click '3: -march=aarch64'
        click Record \n wait \n expect text 'RUN line 3' \n expect text 'test.ll · aarch64'";
    play(&[&scratch.write("test.ll", format!("{THREE_LINES}{FUNCTION}"))], script);
}
