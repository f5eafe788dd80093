//! Recordings that LLVM does not finish. The inputs show faults of LLVM 22, which a later one may not have.

use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::common::{Scratch, command, dagscope, json_lines, read};

const LOOP: &str = "assets/examples/riscv-loop.ll";
pub const HANG: &str = "tests/fixtures/failures/x86-tokenfactor-cycle.ll";

/// Records to a file, and returns `check`'s report on that file.
fn report(arguments: &[&str]) -> Value {
    let scratch = Scratch::new();
    let trace = scratch.path("t.dagtrace");
    dagscope([&["record", "-o", &trace], arguments].concat()).expect(1);
    let report = json_lines(&dagscope(["check", &trace, "--json"]).expect(1)).remove(0);
    dagscope(["check", &trace, "--expect", report["verdict"].as_str().unwrap()]).expect(0);
    dagscope(["show", &trace, "--step", "last", "--diff"]).expect(0);
    report
}

#[test]
fn cannot_select_opens_on_the_unselected_node() {
    let report = report(&["assets/examples/hvx-cannot-select.ll"]);
    assert_eq!(report["verdict"], "cannot-select");
    assert_eq!((&report["at"]["kind"], &report["at"]["opcode"]), (&"select".into(), &"vselect".into()));
    assert!(report["output"].as_str().unwrap().contains("LLVM ERROR: Cannot select"));
}

#[test]
fn a_combine_loop_ends_by_itself() {
    let report = report(&[LOOP]);
    assert_eq!((&report["verdict"], &report["at"]["phase"]), (&"loop".into(), &"combine-2".into()));
}

#[track_caller]
fn assert_says(report: &Value, verdict: &str, parts: &[&str]) {
    let text = report["diagnosis"].as_str().unwrap();
    assert_eq!(report["verdict"], verdict, "{text}");
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is missing from: {text}"));
}

#[test]
fn a_legalizer_that_takes_the_same_node_again_is_a_loop() {
    let report = report(&["assets/examples/wasm-legalizer-hang.ll"]);
    assert_says(&report, "loop", &["again and again: t147 any_extend", "DAGTypeLegalizer::PromoteIntegerOperand"]);
    assert!(report["at"]["action"] == "promote" && report["inner"] == report["inner_turn"][0], "{report}");
}

#[test]
fn an_abort_names_the_node_and_the_feature_that_its_intrinsic_needs() {
    let report = report(&["tests/fixtures/failures/x86-split-avx-intrinsic.ll"]);
    assert_says(&report, "crash", &["The function lacks +avx,", "is in the initial DAG"]);
    assert!(report["at"]["opcode"] == "llvm.x86.avx.cmp.pd.256" && report["at"]["action"] == "split", "{report}");
    // The type is legal with +avx, and the instruction needs more.
    let text = "define <8 x i32> @f(<8 x i32> %a, <8 x i32> %b) {\n  \
                %r = call <8 x i32> @llvm.x86.avx2.psrlv.d.256(<8 x i32> %a, <8 x i32> %b)\n  ret <8 x i32> %r\n}\n";
    let report = self::report(&[&Scratch::new().write("f.ll", text), "--", "-mtriple=x86_64"]);
    assert_eq!(report["missing_feature"]["feature"], "+avx2");
}

#[test]
fn an_abort_before_the_first_dag_names_the_pass_and_the_function() {
    let text = "define <vscale x 1 x i128> @wide(<vscale x 1 x i128> %a) {\n  ret <vscale x 1 x i128> %a\n}\n";
    let checked = dagscope(["check", &Scratch::new().write("f.ll", text), "--json", "--", "-mtriple=aarch64"]);
    assert_says(
        &json_lines(&checked.expect(1))[0],
        "crash",
        &["outside SelectionDAG. Running pass 'AArch64 Instruction Selection' on function '@wide'"],
    );
}

#[test]
fn cannot_select_points_at_the_step_that_made_an_illegal_type() {
    let report = report(&["tests/fixtures/failures/aarch64-merged-store-i16.ll"]);
    assert_says(&report, "cannot-select", &["has the type i16 after type legalization", "No pattern is missing"]);
    assert!(!report["diagnosis"].as_str().unwrap().contains("a pattern or Select must"));
    assert!(report["malformed"]["counter"] == 56 && report["malformed"]["problem"] == "illegal-type", "{report}");
}

#[test]
fn recursion_shows_its_functions_once_with_the_fold_and_the_cycle() {
    let report = report(&[HANG, "--timeout", "4"]);
    assert_says(&report, "hang", &["Recursion without end", "started by combineBROADCAST_LOAD", "made a cycle"]);
    assert_eq!(report["diagnosis"].as_str().unwrap().matches("AddModifiedNodeToCSEMaps").count(), 1);
}

#[test]
fn a_hang_in_a_later_pass_is_named_with_the_default_budget() {
    let report = report(&["tests/fixtures/failures/hexagon-reloc-none-hang.ll"]);
    assert_says(&report, "hang", &["finished no pass in 15 s", "Post RA top-down list", "HexagonHazardRecognizer"]);
}

#[test]
fn each_budget_ends_a_run() {
    assert_eq!(report(&[LOOP, "--max-steps", "40"])["steps"], 40);
    assert_eq!(report(&[HANG, "--timeout", "3"])["verdict"], "hang");
    let memory = report(&[HANG, "--max-memory", "1"]);
    assert!(memory["verdict"] == "limit" && memory["message"].as_str().unwrap().contains("--max-memory"), "{memory}");
}

#[test]
fn an_abort_in_a_legalizer_is_not_blamed_on_the_last_pop() {
    let scratch = Scratch::new();
    let text = "define void @f(ptr %p, i32 %x) {\n  %v = call i64 @llvm.x86.bmi.pdep.64(i64 1, i64 2)\n  \
                store i64 %v, ptr %p\n  ret void\n}\n";
    let report = report(&[&scratch.write("f.ll", text), "--", "-mtriple=i686"]);
    assert_eq!((&report["verdict"], &report["at"]["phase"]), (&"crash".into(), &"legalize-types".into()), "{report}");
    assert!(report["output"].as_str().unwrap().contains("LLVM ERROR"), "{report}");
}

/// Starts to record a hang, and returns once its steps are in the file, with the processes that dagscope started.
fn hanging(trace: &str) -> (Child, Vec<String>) {
    let mut recording = command();
    let child =
        recording.args(["record", HANG, "-o", trace, "--timeout", "300"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| Path::new(trace).exists() && read(trace).contains("combine-1"));
    let children = read(format!("/proc/{0}/task/{0}/children", child.id()));
    (child, children.split_whitespace().map(String::from).collect())
}

pub fn wait_until(holds: impl Fn() -> bool) {
    let tries = std::iter::repeat_with(|| std::thread::sleep(Duration::from_millis(50)));
    assert!(tries.take(4000).any(|()| holds()), "waited in vain");
}

pub fn is_running(process: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn signal(process: &str, name: &str) {
    let kill = std::process::Command::new("sh").args(["-c", "kill -s $0 $1", name, process]).status();
    assert!(kill.unwrap().success());
}

#[test]
fn no_child_outlives_dagscope_and_the_steps_are_kept() {
    for (name, status, ending) in
        [("INT", Some(130), "cancelled"), ("TERM", Some(130), "cancelled"), ("KILL", None, "cut-off")]
    {
        let scratch = Scratch::new();
        let trace = scratch.path("t.dagtrace");
        let (mut recording, children) = hanging(&trace);
        assert!(children.iter().any(|child| is_running(child)));
        signal(&recording.id().to_string(), name);
        assert_eq!(recording.wait().unwrap().code(), status);
        wait_until(|| !children.iter().any(|child| is_running(child)));
        let listing = dagscope(["steps", &trace]);
        assert!(listing.stderr.contains(ending), "{}", listing.stderr);
        assert!(listing.expect(0).contains("combine-1"));
    }
}

#[test]
fn a_killed_llc_loses_no_step() {
    let scratch = Scratch::new();
    let trace = scratch.path("t.dagtrace");
    let (mut recording, children) = hanging(&trace);
    let llc = children.iter().find(|child| read(format!("/proc/{child}/comm")).starts_with("llc")).unwrap();
    let pops = |trace: &str| dagscope(["steps", trace, "--json"]).expect(0).matches(r#""kind":"combine""#).count();
    wait_until(|| pops(&trace) == 72);
    signal(llc, "KILL");
    assert_eq!(recording.wait().unwrap().code(), Some(1));
    assert!(dagscope(["check", &trace]).expect(1).contains("llc died of SIGKILL"));
    // The pop that llc never finished is kept too.
    assert_eq!(pops(&trace), 73);
}
