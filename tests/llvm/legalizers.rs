//! Inner steps, in every command that takes a step.

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, json_lines, read};
use crate::window::script::play;

const INPUT: &str = "assets/examples/legalize.ll";

fn recorded(scratch: &Scratch, function: &str, triple: &str) -> String {
    let (trace, triple) = (scratch.path(&format!("{function}-{triple}.dagtrace")), format!("-mtriple={triple}"));
    dagscope(["record", INPUT, "-f", function, "--verify", "--times", "-o", &trace, "--", &triple]).expect(0);
    trace
}

fn found(trace: &str, query: &str) -> Vec<Value> {
    json_lines(&dagscope(["steps", trace, "--into", "all", "--find", query, "--json"]).expect(0))
}

fn name(step: &Value) -> String {
    format!("{}.{}", step["step"], step["inner"])
}

#[test]
fn a_wide_multiply_has_halves_that_history_follows() {
    let scratch = Scratch::new();
    let trace = recorded(&scratch, "mul128", "riscv64");
    let [step] = &found(&trace, "op:mul on:pop action:expand")[..] else { panic!() };
    assert_eq!((&step["libcall"], &step["part_types"]), (&json!("__multi3"), &json!(["i64", "i64"])));
    assert_eq!(step["rule"], "DAGTypeLegalizer::ExpandIntRes_MUL");
    assert_eq!(step["reason"], "the action for the type i128 is ExpandInteger");
    let why = dagscope(["why", &trace, "--step", &name(step), step["node"].as_str().unwrap(), "--json"]).expect(0);
    let why = &json_lines(&why)[0];
    let ends: Vec<_> =
        why["ends"].as_array().unwrap().iter().map(|it| json!([it["halves"], it["opcode"], it["inferred"]])).collect();
    assert_eq!(ends, [json!([["lo"], "CopyFromReg", false]), json!([["hi"], "CopyFromReg", false])]);
    assert_eq!(why["actions"][0]["type_action"], "ExpandInteger");

    let picture = dagscope(["show", &trace, "--step", &name(step), "--diff", "--format", "svg"]).expect(0);
    assert!(picture.contains(">lo of t11<") && picture.contains(">hi of t11<"));
    assert!(dagscope(["show", &trace, "--step", &name(step), "--format", "dot"]).expect(0).contains("lo of t11"));
    let range = format!("{0}.1..{0}.3", step["step"]);
    assert!(dagscope(["show", &trace, "--step", &range, "--format", "html"]).expect(0).contains(&name(step)));
    let profile = dagscope(["profile", &trace, "--json"]).expect(0);
    let rows = json_lines(&profile)[0]["rows"].as_array().unwrap().clone();
    let row = rows.iter().find(|row| row["name"] == step["rule"]).unwrap();
    assert!(row["inner_steps"] == 1 && row["inner"] == step["inner"] && row["nanoseconds"].as_u64() > Some(0), "{row}");
}

#[test]
fn a_step_that_is_not_there_is_refused() {
    let scratch = Scratch::new();
    let trace = recorded(&scratch, "mul128", "riscv64");
    let show = |step| dagscope(["show", &trace, "--step", step]);
    show("22.99").expect_error(&["the inner steps are 22.1 to 22.10"]);
    show("22.0").expect_error(&["the inner steps are 22.1 to 22.10"]);
    show("3.1").expect_error(&["step 3 has no inner steps"]);
    show("22.1..30").expect_error(&["inner steps of one step"]);
    let damaged = read(&trace).replacen(r#""inner":[{"#, r#""inner":[{"kind":"dead","effects":{"removed":[0]}},{"#, 1);
    dagscope(["steps", &scratch.write("damaged.dagtrace", damaged)]).expect_error(&["damaged at line"]);
}

#[test]
fn a_fold_that_gives_up_is_no_rewrite() {
    let count = |query, count| dagscope(["steps", INPUT, "-f", "wide", "--find", query, "--expect-count", count]);
    assert_eq!(count("rule:combineShuffleOfScalars", "4").expect(0).matches("gave up").count(), 4);
    count("rule:combineShuffleOfScalars is:gave-up", "2..4").expect(0);
    let unmet = count("rule:combineShuffleOfScalars is:rewrite", "1..");
    assert!(unmet.stderr.contains("expected 1.. steps, and found 0"), "{}", unmet.stderr);
    unmet.expect(1);
    count("is:rewrite", "3..2").expect_error(&["expected a count"]);
}

#[test]
fn two_runs_diverge_at_an_inner_step() {
    let report = dagscope(["compare", INPUT, "-f", "pop", "--other-flags=-mattr=+popcnt", "--json"]).expect(1);
    let divergence = &json_lines(&report)[0]["divergences"][0];
    let actions = ["a", "b"].map(|side| (divergence[side]["opcode"].clone(), divergence[side]["action"].clone()));
    assert_eq!(actions, [(json!("ctpop"), json!("expand")), (json!("ctpop"), json!("promote"))], "{divergence}");
}

#[test]
fn a_debugger_stops_in_each_legalizer() {
    let scratch = Scratch::new();
    let trace = recorded(&scratch, "odd", "x86_64");
    for (query, opcode) in [
        ("op:uaddsat on:pop action:promote", "uaddsat"),
        ("op:umin on:pop action:expand", "umin"),
        ("op:ConstantPool on:pop action:custom", "ConstantPool"),
    ] {
        let step = name(&found(&trace, query)[0]);
        let result = dagscope(["debug", INPUT, "-f", "odd", "--step", &step, "--batch"]);
        assert!(result.stderr.contains(&format!("the {opcode} node is")), "{}", result.stderr);
        result.expect(0);
    }
}

#[test]
fn the_window_steps_into_a_phase_and_out() {
    let scratch = Scratch::new();
    let trace = recorded(&scratch, "quarters", "x86_64");
    let script = "key I \n expect step 15.1 \n key Right \n key Right \n key Left \n expect step 15.2
        expect text 'the action for the type v8i32 is SplitVector' \n expect text 'legalization actions'
        key Shift+I \n expect step 15 \n click 'Step into' \n key Left \n expect step 15
        key G \n type 15.13 \n key Enter \n key Right \n expect step 16 \n key Home
        key Shift+B \n type 'op:add on:pop action:split' \n key Enter \n key Escape \n key F5 \n wait \n expect step 15.5
        key F5 \n wait \n expect step 15.7 \n key Y \n expect step 15.5";
    play(&[&trace, "--step", "15"], script);
}
