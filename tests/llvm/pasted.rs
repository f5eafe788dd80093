//! Input as people bring it from bug reports, terminals and LLVM's tests.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, read, run};
use crate::python::python;
use crate::run_lines::record;

const CLEAN: &str = "define i32 @f(i32 %a, i32 %b) {\n  %s = shl i32 %a, 3\n  %o = or i32 %s, 1384\n  %r = add i32 %o, %b\n  ret i32 %r\n}\n";

fn steps(input: &str) -> String {
    dagscope(["steps", input, "--json"]).expect(0)
}

fn with_lines(lines: &str, options: &[&str]) -> (Value, String, String) {
    let scratch = Scratch::new();
    record(&scratch, &scratch.write("f.ll", format!("{lines}\n{CLEAN}")), options)
}

#[test]
fn pasted_ir_gives_the_steps_of_the_clean_file() {
    let scratch = Scratch::new();
    let clean = steps(&scratch.write("clean.ll", CLEAN));
    for name in ["fenced", "no-break-spaces"] {
        assert_eq!(steps(&format!("tests/fixtures/pastes/{name}.ll")), clean, "{name}");
    }
    for text in [
        format!("This crashes:\n\n```llvm\n{CLEAN}```\n\nwith\n```\nllc f.ll\n```\n"),
        CLEAN.lines().map(|line| format!("> {line}\n")).collect(),
        CLEAN.replace("i32", "\x1b[36mi32\x1b[0m"),
        CLEAN
            .replace("1384", "1384, !dbg !7")
            .replace("  ret", "    #dbg_value(i32 %r, !8, !DIExpression(), !7)\n  ret"),
    ] {
        assert_eq!(steps(&scratch.write("pasted.ll", &text)), clean, "{text}");
    }
}

#[test]
fn what_a_paste_lacks_is_named() {
    let (_, assembly, said) =
        record(&Scratch::new(), "tests/fixtures/pastes/no-metadata.ll", &["--", "-mtriple=aarch64"]);
    assert!(said.contains("left out (!tbaa)") && assembly.contains("ldr\tw0, [x0]"), "{said}{assembly}");
    dagscope(["steps", "tests/fixtures/pastes/demangled.ll"]).expect_error(&["line 1", "`square(int)`", "Demangle"]);
}

#[test]
fn run_lines_are_read_as_lit_reads_them() {
    let flags = |name: &str| record(&Scratch::new(), &format!("tests/fixtures/inputs/{name}.ll"), &[]).0;
    assert_eq!(flags("run-define"), json!(["-mtriple=riscv64", "-mattr=+m"]));
    assert_eq!(flags("run-midline"), json!(["-mtriple=riscv64"]));
    assert_eq!(flags("run-end"), json!([]));
    let redefined = "; DEFINE: %{t} = riscv64\n; DEFINE: %{llc} = llc \\\n; DEFINE: -mtriple=%{t}\n; RUN: %{llc} < %s
        ; REDEFINE: %{t} = aarch64\n; RUN: %{llc} < %s";
    assert_eq!(with_lines(redefined, &[]).0, json!(["-mtriple=riscv64"]));
    assert_eq!(with_lines(redefined, &["--run-line", "2"]).0, json!(["-mtriple=aarch64"]));
}

#[test]
fn a_run_line_that_is_not_understood_never_means_the_host_in_silence() {
    for line in ["; RUN: %llc_dwarf %{flags} < %s", "; RUN: llc -mtriple=%triple < %s", "; RUN: opt -S %s"] {
        let said = with_lines(line, &[]).2;
        assert!(said.contains("default target"), "{line}: {said}");
    }
}

#[test]
fn a_trusted_file_gives_any_flag_that_llc_takes() {
    let line = "; RUN: llc -mtriple=x86_64 -x86-experimental-pref-innermost-loop-alignment=5 -no-such-flag < %s";
    let (flags, _, said) = with_lines(line, &[]);
    assert!(flags == json!(["-mtriple=x86_64"]) && said.contains("--trust-flags"), "{flags} {said}");
    let (flags, _, said) = with_lines(line, &["--trust-flags"]);
    assert_eq!(flags, json!(["-mtriple=x86_64", "-x86-experimental-pref-innermost-loop-alignment=5"]));
    assert!(said.contains("refuses them: -no-such-flag"), "{said}");
    // It is on the list, and LLVM 22 no longer has it.
    let (flags, _, said) = with_lines("; RUN: llc -mtriple=x86_64 -enable-unsafe-fp-math < %s", &[]);
    assert!(flags == json!(["-mtriple=x86_64"]) && said.contains("refuses"), "{flags} {said}");
}

#[test]
fn the_float_abi_reaches_clang() {
    let flags = ["--", "-mtriple=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-float-abi=hard"];
    let assembly = record(&Scratch::new(), "tests/fixtures/inputs/hard-float.c", &flags).1;
    assert!(assembly.contains("vmul.f32") && !assembly.contains("__aeabi_fmul"), "{assembly}");
}

#[test]
fn logs_with_an_address_space_cast_or_two_lines_of_assembly_open_whole() {
    let scratch = Scratch::new();
    for (name, triple, node) in
        [("addrspacecast", "amdgcn-amd-amdhsa", "addrspacecast[3 -> 0]"), ("two-line-asm", "x86_64", "addl $$2, $0")]
    {
        let text = format!("target triple = \"{triple}\"\n{}", read(format!("tests/fixtures/inputs/{name}.ll")));
        let logging = ["tests/llvm/logging_llc.py", "22", "-debug-only=dagcombine,isel", &scratch.write("f.ll", text)];
        let log = run(python().args(logging)).stderr;
        for log in [log.replace(" = ", "\x1b[1m = \x1b[0m"), log] {
            let file = scratch.write("f.log", log);
            assert!(dagscope(["check", &file]).expect(0).starts_with("ok"), "{name}");
            let first = dagscope(["show", &file, "--step", "0"]).expect(0);
            assert!(first.contains(node) && !first.contains("unknown"), "{first}");
        }
    }
    let dump = dagscope(["show", "tests/fixtures/inputs/addrspacecast.dag", "--step", "0"]).expect(0);
    assert!(dump.contains("t3: i64 = addrspacecast[3 -> 0] t2"), "{dump}");
}

#[test]
fn the_saved_assembly_is_llcs_bytes() {
    let (scratch, input) = (Scratch::new(), "tests/fixtures/inputs/asm-bytes.ll");
    let [trace, ours, again, plain] = ["t.dagtrace", "ours.s", "again.s", "plain.s"].map(|name| scratch.path(name));
    run(Command::new("llc-22").args([input, "-o", &plain])).expect(0);
    dagscope(["record", input, "-o", &trace, "--asm", &ours]).expect(0);
    dagscope(["record", &trace, "-o", &scratch.path("copy.dagtrace"), "--asm", &again]).expect(0);
    let [ours, again, plain] = [ours, again, plain].map(|file| std::fs::read(file).unwrap());
    assert!(plain.contains(&0xff) && ours == plain && again == plain);
}

#[test]
fn a_trace_that_holds_another_file_is_saved_with_a_warning() {
    let scratch = Scratch::new();
    let included = scratch.write("notes.txt", "some notes");
    for directive in [".incbin", ".include"] {
        let text = if directive == ".include" { scratch.write("more.s", "nop\n") } else { included.clone() };
        let said = with_lines(&format!("module asm \"{directive} \\22{text}\\22\""), &[]).2;
        assert!(said.contains("warning: ") && said.contains("before you share"), "{said}");
    }
    assert!(!with_lines("module asm \"nop\"", &[]).2.contains("warning"));
}
