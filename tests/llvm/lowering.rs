//! The built-in engine's initial graphs against real LLVM's, and its reading of what compilers write.

use std::process::Command;

use serde_json::Value;

use crate::common::{Scratch, dagscope, json_lines, read, run};

fn trace(path: &str, engine: &str, flags: &[&str]) -> Vec<Value> {
    let scratch = Scratch::new();
    let saved = scratch.path("a.dagtrace");
    dagscope(["record", path, "--engine", engine, "-o", &saved, "--"].iter().chain(flags)).expect(0);
    json_lines(&read(saved))
}

/// Each block's label, and then its nodes with their numbers, one a line.
fn initial_graphs(trace: &[Value]) -> Vec<String> {
    let mut lines = Vec::new();
    for event in trace {
        lines.extend(event.get("block").map(Value::to_string));
        if event["step"]["kind"] == "build" {
            let effects = &event["step"]["effects"];
            let fields =
                |node: &Value| ["id", "op", "types", "in", "flags", "detail"].map(|it| node[it].to_string()).join(" ");
            lines.extend(effects["added"].as_array().unwrap().iter().map(fields));
            lines.push(format!("root {}", effects["root"]));
        }
    }
    assert!(!lines.is_empty());
    lines
}

#[track_caller]
fn assert_same_start(path: &str, flags: &[&str]) {
    let [ours, real] = ["builtin", "llvm"].map(|engine| initial_graphs(&trace(path, engine, flags)));
    let first_difference = ours.iter().zip(&real).find(|(ours, real)| ours != real);
    assert_eq!(first_difference, None, "{path} {flags:?}");
    assert_eq!(ours.len(), real.len());
}

#[test]
fn the_examples_start_as_in_llvm_number_for_number() {
    for name in ["arm-shift", "aarch64-bitfield", "shuffle-pairs", "hvx-permute"] {
        assert_same_start(&format!("assets/examples/{name}.ll"), &[]);
    }
}

#[test]
fn memory_branches_and_phis_start_as_in_llvm() {
    let text = "
        define i32 @walk(ptr %p, i32 %n, i64 %seed) {
        entry:
          %first = load i32, ptr %p, align 1
          %next = getelementptr inbounds { i8, i32 }, ptr %p, i32 2, i32 1
          %second = load i32, ptr %next
          %narrow = trunc i64 %seed to i32
          store i32 %narrow, ptr %p, align 16
          %empty = icmp slt i32 %first, %second
          br i1 %empty, label %loop, label %done
        loop:
          %i = phi i32 [ %first, %entry ], [ %sum, %loop ]
          %at = getelementptr inbounds [3 x i32], ptr %p, i32 %i
          %item = load volatile i32, ptr %at
          %sum = add nsw i32 %i, %item
          %again = icmp ult i32 %sum, %n
          br i1 %again, label %loop, label %done
        done:
          %result = phi i32 [ 5, %entry ], [ %sum, %loop ]
          ret i32 %result
        }";
    let scratch = Scratch::new();
    let path = scratch.write("walk.ll", text);
    for triple in ["-mtriple=x86_64", "-mtriple=armv7", "-mtriple=thumbv7m", "-mtriple=thumbv6m", "-mtriple=aarch64"] {
        // Starting at selection leaves out the passes that would change the IR first.
        let pass = format!(
            "-start-before={}-isel",
            ["x86", "aarch64"].iter().find(|it| triple.contains(*it)).unwrap_or(&"arm")
        );
        assert_same_start(&path, &[triple, &pass]);
    }
}

#[track_caller]
fn assert_all_accepted(path: &str) {
    let trace = trace(path, "builtin", &[]);
    let functions: Vec<&Value> =
        trace.iter().filter_map(|event| event.get("function").filter(|it| it.is_object())).collect();
    assert_eq!(functions.len(), read(path).matches("\ndefine ").count());
    assert_eq!(functions.iter().find_map(|function| function.get("refusal")), None);
}

#[test]
fn clangs_ir_is_accepted_for_every_target() {
    let scratch = Scratch::new();
    let path = scratch.path("everyday.ll");
    for target in ["x86_64-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf", "thumbv6m-none-eabi", "hexagon"] {
        for options in [&["-O0"][..], &["-O2"], &["-O0", "-g"], &["-O2", "-g"]] {
            let arguments = ["-S", "-emit-llvm", "tests/fixtures/everyday.c", "-target", target, "-o", &path];
            run(Command::new("clang-22").args(arguments).args(options)).expect(0);
            assert_all_accepted(&path);
        }
    }
}

#[test]
fn rustcs_ir_is_accepted() {
    let scratch = Scratch::new();
    let path = scratch.path("everyday.ll");
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let arguments = ["--edition=2024", "--crate-type=lib", "--emit=llvm-ir", "-Cpanic=abort", "-g", level];
        run(Command::new("rustc").args(arguments).args(["tests/fixtures/everyday.rs", "-o", &path])).expect(0);
        assert_all_accepted(&path);
    }
}

#[test]
fn debug_locations_are_llvms() {
    let scratch = Scratch::new();
    let source =
        scratch.write("a.c", "static int twice(int x) { return x * 6; }\nint f(int x, int y) { return twice(x) ^ y; }");
    let path = scratch.path("a.ll");
    run(Command::new("clang-22").args(["-S", "-emit-llvm", "-O2", "-g", &source, "-o", &path])).expect(0);
    let [ours, real] = ["builtin", "llvm"].map(|engine| {
        let shown = dagscope(["show", &path, "--engine", engine, "--step", "0"]).expect(0);
        shown.lines().find(|line| line.contains("= mul")).unwrap().to_owned()
    });
    assert!(real.contains("@["), "{real}");
    assert_eq!(ours, real);
}
