//! `dagscope debug`, with real gdb and lldb.

use crate::common::{Run, Scratch, command, dagscope, json_lines, read, run};

const SHIFT: &str = "assets/examples/arm-shift.ll";
/// `SDNode::NodeType` follows three pointers: those of its folding set and its list.
const OPCODE: &str = "*(int *)((char *)$node + 24)";

fn debug(arguments: &[&str]) -> Run {
    run(command().args(["debug", "--batch"]).args(arguments).env_remove("DEBUGINFOD_URLS"))
}

/// The number that LLVM's own header gives the opcode.
fn opcode(name: &str) -> String {
    let scratch = Scratch::new();
    let text = format!("#include <llvm/CodeGen/ISDOpcodes.h>\nint opcode = llvm::ISD::{name};\n");
    let script = "g++ $(llvm-config-22 --cxxflags) -S -o - \"$0\" | awk '/^opcode:/ { getline; print $2 }'";
    let mut shell = std::process::Command::new("sh");
    run(shell.args(["-c", script, &scratch.write("opcode.cpp", text)])).expect(0).trim().to_owned()
}

#[test]
fn gdb_and_lldb_stop_in_llvm_on_the_popped_node() {
    let or = opcode("OR");
    for (debugger, print) in [("gdb", "print"), ("lldb", "expression --")] {
        let print = format!("{print} {OPCODE}");
        let session = debug(&[SHIFT, "--step", "18", "--debugger", debugger, "--ex", "bt 1", "--ex", &print]);
        assert!((session.stdout.clone() + &session.stderr).contains("the or node is (llvm::SDNode *)0x"));
        let output = session.expect(0);
        assert!(output.trim_end().ends_with(&format!(" = {or}")), "{output}");
        assert!(output.lines().rfind(|line| line.contains("#0")).unwrap().contains("libLLVM"), "{output}");
    }
}

#[test]
fn a_nested_selection_of_a_trace_is_reached_and_llc_runs_on() {
    let scratch = Scratch::new();
    let trace = scratch.path("t.dagtrace");
    dagscope(["record", "assets/examples/hvx-permute.ll", "-o", &trace]).expect(0);
    let steps = json_lines(&dagscope(["steps", &trace, "--json"]).expect(0));
    let nested = steps.iter().find(|step| step["kind"] == "hvx-select").unwrap();
    let session = debug(&[&trace, "--step", &nested["step"].to_string(), "--ex", "continue"]);
    let expected = format!("the {} node is", nested["opcode"].as_str().unwrap());
    assert!(session.stderr.contains(&expected), "{}", session.stderr);
    assert!(session.expect(0).contains("exited normally"));
}

#[test]
fn only_a_traces_target_flags_are_repeated() {
    let scratch = Scratch::new();
    let (trace, written) = (scratch.path("t.dagtrace"), scratch.path("remarks"));
    let writes = format!("-pass-remarks-output={written}");
    dagscope(["record", SHIFT, "-o", &trace, "--", "-mtriple", "riscv32", &writes]).expect(0);
    std::fs::remove_file(&written).unwrap();
    let session = debug(&[&trace, "--step", "5", "--ex", "show args", "--ex", "continue"]);
    assert!(session.stderr.contains(&writes), "{}", session.stderr);
    let output = session.expect(0);
    assert!(output.contains("-mtriple=riscv32") && !output.contains("remarks"), "{output}");
    assert!(!std::path::Path::new(&written).exists());

    let other = scratch.write("other.dagtrace", read(&trace).replacen("\"riscv32\"", "\"x86_64\"", 1));
    debug(&[&other, "--step", "5"]).expect_error(&["does not repeat the trace"]);
}

#[test]
fn what_cannot_be_debugged_is_explained() {
    let miscompile = "assets/examples/x86-miscompile.ll";
    debug(&[miscompile, "--step", "29"])
        .expect_error(&["`legalize`", "step 28 before it and its inner step 29.1 and step 30 after it"]);
    debug(&[SHIFT, "--step", "9999"]).expect_error(&["no step 9999"]);
    debug(&[SHIFT, "--step", "18", "--debugger", "no-such-debugger"]).expect_error(&["no-such-debugger"]);
    debug(&[SHIFT, "--step", "18", "--engine", "builtin"]).expect_error(&["real LLVM"]);
}

#[test]
fn a_batch_fails_if_the_debugger_never_stopped() {
    debug(&[SHIFT, "--step", "18", "--debugger", "true"]).expect_error(&["never stopped at step 18"]);
    debug(&[SHIFT, "--step", "18", "--skip", "16"]).expect_error(&["step 18 is skipped"]);
}
