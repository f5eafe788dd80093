//! The built-in engine's HVX selector, held against a recording of real LLVM where there is one.

use regex::Regex;
use serde_json::Value;

use crate::common::{Scratch, dagscope, json_lines};

const PERMUTE: &str = "assets/examples/hvx-permute.ll";
const RECORDED: &str = "tests/fixtures/hvx-permute.dagtrace";
const DOMINANCE: &str = "assets/examples/hvx-dominance.dag";
const BUILTIN: &[&str] = &["--engine", "builtin"];
const OLD: &[&str] = &["--without", "hvx-dominance"];

fn output(command: &[&str], options: &[&str]) -> String {
    dagscope(command.iter().chain(options)).expect(0)
}

fn final_graph(input: &str, options: &[&str]) -> String {
    output(&["show", input, "--step", "last"], options)
}

/// The select phase's steps, each as its kind and opcode.
fn selections(input: &str, options: &[&str]) -> Vec<String> {
    let steps = json_lines(&output(&["steps", input, "--json"], options));
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let selections = steps.iter().filter(|step| step["phase"] == "select");
    selections.map(|step| format!("{} {}", text(&step["kind"]), text(&step["opcode"]))).collect()
}

/// The notes of the select phase's steps, empty where a step has none.
fn notes(input: &str, options: &[&str]) -> Vec<String> {
    let scratch = Scratch::new();
    output(&["record", input, "-o", &scratch.path("out.dagtrace")], options);
    let lines = json_lines(&crate::common::read(scratch.path("out.dagtrace")));
    let steps = lines.iter().skip_while(|line| line["phase"] != "select").filter_map(|line| line.get("step"));
    steps.map(|step| step["effects"]["note"].as_str().unwrap_or_default().to_owned()).collect()
}

fn shuffle_file(scratch: &Scratch, length: usize, element: &str, mask: &[usize]) -> String {
    let lanes = mask.len();
    let (ty, mask) = (format!("<{lanes} x {element}>"), mask.iter().map(|lane| format!("i32 {lane}")));
    let mask = mask.collect::<Vec<_>>().join(", ");
    let text = format!(
        "target triple = \"hexagon\"\n\
         define {ty} @f({ty} %a, {ty} %b) #0 {{\n\
           %r = shufflevector {ty} %a, {ty} %b, <{lanes} x i32> <{mask}>\n  ret {ty} %r\n}}\n\
         attributes #0 = {{ \"target-cpu\"=\"hexagonv68\" \"target-features\"=\"+hvxv68,+hvx-length{length}b\" }}\n"
    );
    scratch.write("shuffle.ll", text)
}

/// The lines that define machine nodes, without node numbers.
fn instructions(graph: &str) -> Vec<String> {
    let number = Regex::new(r"\bt\d+").unwrap();
    let lines = graph.lines().filter(|line| ["= V6_", "= A2_", "= S2_"].iter().any(|prefix| line.contains(prefix)));
    lines.map(|line| number.replace_all(line.trim(), "t").into_owned()).collect()
}

#[test]
fn a_permutation_gets_llvms_instructions_control_vector_and_steps() {
    let ours = instructions(&final_graph(PERMUTE, BUILTIN));
    assert_eq!(ours.len(), 3);
    assert_eq!(ours, instructions(&final_graph(RECORDED, &[])));
    let (ours, llvms) = (selections(PERMUTE, BUILTIN), selections(RECORDED, &[]));
    assert_eq!(ours.len(), 4);
    assert!(llvms.windows(4).any(|steps| steps == ours), "{ours:?} is not in {llvms:?}");
}

#[test]
fn each_kind_of_mask_gets_its_instructions() {
    let scratch = Scratch::new();
    let cases: [(&str, Vec<usize>, &[&str]); 5] = [
        ("i8", (0..64).map(|lane| (lane + 20) % 64).collect(), &["V6_vror"]),
        ("i8", (3..67).collect(), &["V6_valignbi"]),
        ("float", (5..21).collect(), &["V6_valignb"]),
        ("i16", (0..32).map(|lane| lane + lane % 2 * 32).collect(), &["V6_vL32b_ai", "V6_veqb", "V6_vmux"]),
        ("i32", (0..16).rev().collect(), &["V6_vL32b_ai", "V6_vdelta"]),
    ];
    let vector_opcode = Regex::new(r"= (V6_\w+)").unwrap();
    for (element, mask, expected) in cases {
        let graph = final_graph(&shuffle_file(&scratch, 64, element, &mask), BUILTIN);
        let found: Vec<_> = vector_opcode.captures_iter(&graph).map(|found| found[1].to_owned()).collect();
        assert_eq!(found, expected, "{graph}");
    }
}

#[test]
fn a_shuffle_of_another_size_stays_and_the_note_names_it() {
    let scratch = Scratch::new();
    let input = shuffle_file(&scratch, 128, "i8", &(0..64).rev().collect::<Vec<_>>());
    assert!(final_graph(&input, BUILTIN).contains("v64i8 = vector_shuffle"));
    let note = &notes(&input, BUILTIN)[0];
    assert!(note.contains("128-byte") && note.contains("1 shuffle of another type"), "{note}");
}

#[test]
fn the_old_ordering_loses_an_immediate_and_names_the_edge() {
    let (new, old) = (final_graph(DOMINANCE, BUILTIN), final_graph(DOMINANCE, OLD));
    assert!(new.contains("t4: i32 = S2_asl_i_r t2, TargetConstant:i32<8>") && !new.contains("A2_tfrsi"), "{new}");
    assert!(old.contains("t4: i32 = S2_asl_r_r t2, t3") && old.contains("t3: i32 = A2_tfrsi"), "{old}");
    assert!(notes(DOMINANCE, OLD).iter().any(|note| note.contains("t3 before its user t4")));
    assert!(!notes(DOMINANCE, BUILTIN).iter().any(|note| note.contains("before its user")));
}

#[test]
fn nodes_deleted_meanwhile_get_no_step() {
    let steps = selections(DOMINANCE, BUILTIN);
    let popped: Vec<_> = steps.iter().filter_map(|step| step.strip_prefix("hvx-select ")).collect();
    assert_eq!(popped, ["splat_vector", "or", "and", "shl", "srl"]);
}

#[test]
fn a_shared_root_is_left_to_the_main_loop() {
    let scratch = Scratch::new();
    let text = crate::common::read(DOMINANCE).replace("Register:i32 $r0, t2,", "Register:v32i32 $v1, t9,");
    let input = scratch.write("shared.dag", text);
    assert_eq!(selections(&input, BUILTIN), ["select HexagonISD::ISEL", "select-rest -"]);
    assert!(notes(&input, BUILTIN)[1].contains("t14"));
    let graph = final_graph(&input, BUILTIN);
    assert!(graph.contains("= splat_vector") && !graph.contains("= HexagonISD::ISEL"), "{graph}");
}

#[test]
fn the_panel_predicts_every_run_from_the_trace() {
    let scratch = Scratch::new();
    let scattered: Vec<usize> = (0..64).map(|lane| (lane * lane * lane / 7 + lane / 3) % 61).collect();
    let scattered = shuffle_file(&scratch, 64, "i8", &scattered);
    assert!(final_graph(&scattered, BUILTIN).contains("V6_vinsertwr"));
    for input in [PERMUTE, DOMINANCE, &scattered] {
        for (options, algorithm) in [(BUILTIN, "dominance"), (OLD, "old")] {
            let step = output(&["show", input, "--step", "last", "--format", "json"], options);
            let run = &serde_json::from_str::<Value>(&step).unwrap()["hvx"];
            assert!(run["agrees"] == true && run["algorithm"] == algorithm, "{input}: {run}");
            let is_misordered = algorithm == "old" && input != PERMUTE;
            assert_eq!(run["violated"][0].is_object(), is_misordered, "{input}: {run}");
        }
    }
}
