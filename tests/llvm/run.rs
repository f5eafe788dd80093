//! `check --run`. The miscompiles are LLVM 22's.

use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::common::{Scratch, command, dagscope, json_lines, read, run};
use crate::failures::wait_until;
use crate::python::python;
use crate::window::script::play;

const WRONG: &str = "tests/fixtures/wrong-code";
const TARGETS: [&str; 16] = [
    "x86_64",
    "i686 -mattr=+sse2",
    "aarch64",
    "aarch64_be",
    "armv7-linux-gnueabihf",
    "armebv7-linux-gnueabihf",
    "thumbv6m-none-eabi",
    "riscv32",
    "riscv64 -mattr=+m,+d,+v",
    "powerpc",
    "powerpc64le -mcpu=pwr9",
    "s390x -mcpu=z14",
    "mips",
    "loongarch64 -mattr=-lsx",
    "hexagon -mcpu=hexagonv66 -mattr=+hvxv66,+hvx-length128b",
    "wasm32 -mattr=+simd128",
];

fn report(input: &str, options: &[&str], flags: &str) -> Value {
    let flags: Vec<&str> = flags.split_whitespace().collect();
    let result = dagscope([&["check", input, "--run", "--json"], options, &["--"], &flags].concat());
    let report = json_lines(&result.stdout).pop().unwrap_or_else(|| panic!("{}", result.stderr));
    assert_eq!(result.status, i32::from(report["verdict"] == "miscompile"), "{report}");
    report
}

fn flags_of(path: &str) -> String {
    read(path).lines().next().unwrap().strip_prefix("; llc flags:").unwrap_or_default().to_owned()
}

fn of_case(name: &str, options: &[&str]) -> Value {
    let path = format!("{WRONG}/{name}.ll");
    report(&path, options, &flags_of(&path))
}

fn of_text(text: &str, flags: &str) -> Value {
    let scratch = Scratch::new();
    report(&scratch.write("f.ll", text), &["--inputs", "300"], flags)
}

#[track_caller]
fn assert_all_agree(report: &Value, target: &str) {
    assert!(
        report["verdict"] == "ok" && report["run"]["not_compared"] == json!([]),
        "{target}: {}",
        report["diagnosis"].as_str().unwrap()
    );
}

#[test]
fn every_target_runs_each_kind_of_value_and_its_routines() {
    for target in TARGETS {
        // SystemZ's backend ignores `byval`, so a callee writes to its caller's copy.
        let by_value = (!target.starts_with("s390x")).then_some("by-value");
        // With HVX, a mask of four lanes becomes a number with two bits for each lane.
        let masked = (!target.starts_with("hexagon")).then_some("masked");
        for name in ["kinds", "routines"].into_iter().chain(by_value).chain(masked) {
            let input = format!("tests/fixtures/run/{name}.ll");
            assert_all_agree(&report(&input, &["--inputs", "150"], &format!("-mtriple={target}")), target);
        }
    }
}

#[test]
fn correct_code_raises_no_alarm() {
    for entry in std::fs::read_dir("tests/fixtures/correct-code").unwrap() {
        let path = entry.unwrap().path().display().to_string();
        if path.ends_with(".ll") {
            let report = report(&path, &["--semantics", "--inputs", "1000"], &flags_of(&path));
            assert_ne!(report["verdict"], "miscompile", "{path}: {report}");
        }
    }
    let random = run(python().args(["tests/llvm/random_control_flow.py", "0", "12"])).expect(0);
    for target in [TARGETS[0], TARGETS[3], TARGETS[8]] {
        let report = of_text(&random, &format!("-mtriple={target}"));
        assert!(
            report["verdict"] == "ok" && report["run"]["compared"].as_array().unwrap().len() >= 22,
            "{target}: {report}"
        );
    }
}

#[test]
fn a_fault_in_a_target_node_is_found_and_its_step_is_a_suspect() {
    let report = of_case("aarch64-sve-cttz-elts", &["--prove"]);
    let example = &report["run"]["counterexample"];
    assert_eq!(
        (&example["kind"], &example["expected"], &example["actual"]),
        (&json!("result"), &json!("0x4"), &json!("0x10"))
    );
    assert_eq!(report["suspects"][0]["opcode"], "llvm.experimental.cttz.elts");
    let report = of_case("ppc32-preinc-store", &[]);
    assert_eq!(report["run"]["counterexample"]["place"], "%handle");
    assert!(
        report["suspects"].as_array().unwrap()[..3]
            .iter()
            .any(|it| it["rule"].as_str().unwrap().starts_with("BitPermutationSelector"))
    );
}

#[test]
fn a_counterexample_of_a_step_is_an_input_and_a_warning_that_does_harm_is_a_miscompile() {
    assert_eq!(of_case("x86-odd-width-repeat", &["--prove"])["run"]["counterexample"]["kind"], "result");
    let report = of_case("x86-lane-store-alignment", &["--semantics"]);
    assert_eq!(
        (&report["verdict"], &report["suspects"][0]["step"]),
        (&json!("miscompile"), &report["warnings"][0]["step"])
    );
}

#[test]
fn a_fault_in_another_selector_has_no_suspects() {
    let report = of_case("aarch64-gisel-half-sat", &[]);
    assert_eq!((&report["run"]["counterexample"]["pass"], &report["suspects"]), (&json!("GlobalISel"), &json!([])));
}

/// An llc that compiles `.o` files from assembly which `edit`, a script for sed, has changed.
fn faulty_llc(scratch: &Scratch, edit: &str, condition: &str) -> String {
    let script = format!(
        r#"#!/bin/sh
case "$*" in *module.ll*) ;; *) exec llc-22 "$@";; esac
for last; do :; done
llc-22 "$@" 2>"$last.log" || exit
cat "$last.log" >&2
{condition} || exit 0
llc-22 "$(dirname "$last")/module.ll" -o - | sed -E '{edit}' | llvm-mc-22 -filetype=obj -o "$last"
"#
    );
    let folder = run(Command::new("llvm-config-22").arg("--bindir")).expect(0);
    symlink(format!("{}/llvm-config", folder.trim()), scratch.path("llvm-config")).unwrap();
    run(Command::new("install").args([&scratch.write("text", script), &scratch.path("llc")])).expect(0);
    scratch.path("llc")
}

#[test]
fn each_kind_of_wrong_code_is_seen() {
    let function =
        "define zeroext i8 @f(ptr %p, i8 %x) {\n%old = load i8, ptr %p\nstore i8 %x, ptr %p\nret i8 %old\n}\n";
    for (edit, kind, place) in [
        ("s/movzbl/movb $1, %al #/", "result", Value::Null),
        ("s/retq/movb $1, 64(%rdi); retq/", "memory", json!("%p + 64")),
        ("s/retq/movb $1, -4096(%rdi); retq/", "memory", json!("%p - 4096")),
        ("s/retq/movq (%rdi), %rcx; retq/", "fault", Value::Null),
        ("s/retq/1: jmp 1b/", "hang", Value::Null),
    ] {
        let scratch = Scratch::new();
        let (input, llc) = (scratch.write("f.ll", function), faulty_llc(&scratch, edit, "true"));
        let example = &report(&input, &["--llc", &llc], "")["run"]["counterexample"];
        assert_eq!((&example["kind"], &example["place"]), (&json!(kind), &place), "{edit}");
    }
}

#[test]
fn a_pass_after_selection_is_named() {
    let scratch = Scratch::new();
    let has_run = r#"! grep -qiE 'NOT running pass .*(machine-cse|Machine Common)' "$last.log""#;
    let (input, llc) = (
        scratch.write("f.ll", "define i32 @f(i32 %x) {\n%r = mul i32 %x, 77\nret i32 %r\n}\n"),
        faulty_llc(&scratch, "s/77/78/", has_run),
    );
    let report = report(&input, &["--llc", &llc], "");
    let (example, text) = (&report["run"]["counterexample"], report["diagnosis"].as_str().unwrap());
    assert!(
        example["stage"] == "after-selection"
            && example["pass"].as_str().unwrap().contains("cse")
            && text.contains("lies after selection"),
        "{report}"
    );
    assert_eq!(
        (&example["inputs"][0]["value"], &example["expected"], &example["actual"]),
        (&json!("0x1"), &json!("0x4d"), &json!("0x4e"))
    );
}

#[test]
fn an_unknown_intrinsic_is_taken_from_llc_and_called_weaker() {
    let text = "define <16 x i8> @f(ptr %p, <16 x i8> %v) {\n%two = call { <16 x i8>, <16 x i8> } @llvm.aarch64.neon.ld2(ptr %p)
        %odd = extractvalue { <16 x i8>, <16 x i8> } %two, 1\n%r = call <16 x i8> @llvm.aarch64.neon.tbl1(<16 x i8> %odd, <16 x i8> %v)\nret <16 x i8> %r\n}";
    let report = of_text(text, "-mtriple=aarch64");
    assert_all_agree(&report, "aarch64");
    assert_eq!(
        report["run"]["compared"][0]["weaker"],
        json!(["llvm.aarch64.neon.ld2.v16i8.p0", "llvm.aarch64.neon.tbl1.v16i8"])
    );
    assert!(report["diagnosis"].as_str().unwrap().contains("at -O0, which is weaker"));
}

#[test]
fn what_cannot_be_run_is_not_compared_and_never_ok() {
    let assembly = "define void @f() {\ncall void asm sideeffect \"nop\", \"\"()\nret void\n}".to_owned();
    let body =
        |lines: &str| format!("declare i32 @puts(ptr)\ndefine i32 @f(i32 %x, ptr %p) {{\n{lines}\nret i32 %r\n}}");
    for (text, flags, reason) in [
        (assembly, "", "inline assembly"),
        (body("%r = call i32 @puts(ptr %p)"), "", "a call to @puts"),
        (body("%r = udiv i32 %x, 0"), "", "divides by zero"),
        (body("%r = freeze i32 poison"), "", "no bit"),
        (body("%r = call i32 @llvm.x86.rdpid()"), "-mattr=+rdpid", "effects besides"),
        (
            body("%f = bitcast i32 %x to float\n%s = call float @llvm.sin(float %f)\n%r = bitcast float %s to i32"),
            "",
            "calls sinf",
        ),
        (body("%r = add i32 %x, 1"), "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900", "no emulator for amdgcn"),
        (body("%r = add i32 %x, 1"), "-mtriple=arm64-apple-macos", "does not run on Linux"),
        (
            body("%r = call i32 @llvm.ctlz(i32 %x, i1 false)"),
            "-mtriple=riscv32 -mattr=+xtheadbb",
            "instruction that the machine lacks",
        ),
    ] {
        let report = of_text(&text, flags);
        let (said, text) =
            (report["run"]["not_compared"][0]["reason"].to_string(), report["diagnosis"].as_str().unwrap());
        assert!(
            report["verdict"] == "not-compared" && said.contains(reason) && text.starts_with("not compared: "),
            "{reason}: {report}"
        );
    }
    dagscope(["check", "assets/examples/arm-shift.ll", "--run", "--skip", "3"]).expect_error(&["what-if"]);
    dagscope(["check", "tests/fixtures/arm-shift.log", "--run"]).expect_error(&["debug log"]);
    assert!(dagscope(["check", "assets/examples/riscv-loop.ll", "--run"]).expect(1).starts_with("loop"));
}

#[test]
fn a_known_fault_of_the_emulator_is_not_blamed_on_llvm() {
    let text = "define double @f(double %a, double %b) {\n%is = fcmp ogt double %a, %b\n%r = select i1 %is, double %a, double %b\nret double %r\n}";
    let scratch = Scratch::new();
    let report = report(&scratch.write("f.ll", text), &[], "-mtriple=powerpc64le -mcpu=pwr9");
    assert!(report["run"]["not_compared"][0]["reason"].as_str().unwrap().contains("`xsmaxcdp` wrong"), "{report}");
}

#[test]
fn a_missing_emulator_is_named_by_check_and_by_doctor() {
    let scratch = Scratch::new();
    let with_little = |arguments: &[&str]| {
        run(command()
            .args(arguments)
            .args(["--llc", "/usr/bin/llc-22"])
            .env("PATH", scratch.path(""))
            .env("CXX", "/usr/bin/g++"))
        .expect(0)
    };
    // The probe is built first.
    assert!(dagscope(["doctor"]).expect(0).contains("--run can run: x86_64, i386, aarch64"));
    assert!(with_little(&["doctor"]).contains("--run needs `sudo apt-get install qemu-user` for: i386"));
    assert!(
        with_little(&["check", "assets/examples/arm-shift.ll", "--run"])
            .starts_with("not compared: qemu-arm is not installed")
    );
}

#[test]
fn the_running_program_has_a_filter_and_can_open_nothing() {
    let scratch = Scratch::new();
    let input = scratch.write("f.ll", "define i32 @f(i32 %x) {\nret i32 %x\n}\n");
    for flags in ["-mtriple=x86_64", "-mtriple=aarch64"] {
        let mut check = command();
        check.args(["check", &input, "--run", "--inputs", "100000000", "--", flags]).env("TMPDIR", scratch.path(""));
        let mut check = check.stdout(Stdio::null()).spawn().unwrap();
        let of_child = |name: &str| {
            let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", check.id())).unwrap();
            let of =
                |child: &str, name: &str| std::fs::read_to_string(format!("/proc/{child}/{name}")).unwrap_or_default();
            let program = children
                .split_whitespace()
                .find(|child| of(child, "cmdline").ends_with(".out\0") && !of(child, "cmdline").contains("lld"));
            program.map(|child| of(child, name).split_whitespace().collect::<Vec<_>>().join(" ")).unwrap_or_default()
        };
        wait_until(|| of_child("limits").contains("Max open files 0 0"));
        assert!(
            of_child("status").contains("NoNewPrivs: 1 Seccomp: 2")
                && of_child("limits").contains("Max data size 2147483648")
        );
        check.kill().unwrap();
        check.wait().unwrap();
    }
}

#[test]
fn the_window_opens_on_the_first_suspect_with_the_inputs_values() {
    let input = format!("{WRONG}/x86-lane-store-alignment.ll");
    let script = "expect text 'swap_lane' \n expect text 'Suspect 1 of' \n expect step 8 \n expect value t4 0x1 \n key Ctrl+Period \n expect text 'Suspect 2 of'";
    play(&[&input, "--run"], script);
    play(&["assets/examples/arm-shift.ll"], "key Ctrl+Enter \n wait \n expect text 'ok: no difference in 1 function'");
}
