//! Node history, in `dagscope why` and in the window.

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, read};
use crate::window::script::play;

const ARM: &str = "tests/fixtures/arm-shift.dagtrace";

fn why(input: &str, step: &str, node: &str) -> String {
    dagscope(["why", input, "--step", step, node]).expect(0)
}

fn why_json(input: &str, step: &str, node: &str) -> Value {
    serde_json::from_str(&dagscope(["why", input, "--step", step, node, "--json"]).expect(0)).unwrap()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

#[test]
fn a_fold_is_followed_back_to_the_ir_and_on_to_the_instruction() {
    let parts = [
        "LLVM 22.1.8",
        "t15: i32 = shl t14, Constant:i32<3>\n",
        "step 18, combine 2, counter 16: t15 shl made, and replaced t8 or\n",
        "origin: t8 or of the initial DAG\n",
        " = or i32 ",
        "end: leads to the instruction t9 ADDrsi (inferred)\n",
    ];
    assert_holds(&why(ARM, "18", "t15"), &parts);
}

#[test]
fn a_node_that_replaced_nothing_has_an_inferred_origin() {
    let parts = [
        "t14 does not exist at this step: step 18 makes it.",
        "t14 or made while combining t8 or (inferred)\n",
        "origin: t8 or of the initial DAG (inferred)\n",
        "end: selected as t14 ORRri\n",
    ];
    assert_holds(&why(ARM, "0", "t14"), &parts);
    let made = &why_json(ARM, "last", "t14")["entries"][1];
    assert_eq!((&made["counter"], &made["other"], &made["inferred"]), (&json!(16), &json!("t8"), &json!(true)));
}

#[test]
fn changes_and_replacements_by_old_nodes_are_listed() {
    assert_holds(&why(ARM, "0", "t9"), &["t9 add changed: operand 0 t8 → t15\n", "t9 add selected as ADDrsi\n"]);
    let shuffles = "tests/fixtures/shuffle-pairs.dagtrace";
    assert_holds(&why(shuffles, "0", "t7"), &["t7 vector_shuffle replaced by t2 CopyFromReg\n"]);
    assert_holds(&why(shuffles, "29", "t4"), &["t4 CopyFromReg replaced t7 vector_shuffle\n"]);
}

#[test]
fn a_nested_selection_leads_back_to_the_shuffle() {
    let history = why_json("tests/fixtures/hvx-permute.dagtrace", "23", "t77");
    assert_eq!(history["origin"], json!({ "node": "t4", "initial": true, "inferred": true }));
    assert_eq!(history["end"]["opcode"], "V6_vL32b_ai");
}

#[test]
fn the_node_that_cannot_be_selected_leads_back_to_its_ir() {
    let text = why("assets/recordings/hvx-cannot-select.ll.dagtrace", "last", "t13");
    assert_holds(&text, &["t13 vselect: the engine stopped while selecting it", " = select <32 x i1> "]);
}

#[test]
fn the_miscompiling_fold_is_named_by_its_counter_and_followed_through_legalization() {
    let text = why("assets/recordings/x86-miscompile.ll.dagtrace", "36", "t32");
    assert_holds(
        &text,
        &["counter 33: t32 select made, and replaced t23 select", "legalize: t32 select replaced by t36 X86ISD::CMOV"],
    );
    assert_holds(&text, &["origin: t23 select of the initial DAG\n", "end: selected as t36 CMOV64rr\n"]);
}

#[test]
fn the_rule_and_the_source_line_are_given_where_the_trace_has_them() {
    let trace = read(ARM).replace(r#""replaced":[[8,15]]"#, r#""replaced":[[8,15]],"rule":"someFold""#);
    let trace = trace.replace(r#"{"id":8,"op":"or","#, r#"{"id":8,"loc":"a.c:3:7","op":"or","#);
    let scratch = Scratch::new();
    let path = scratch.write("named.dagtrace", trace);
    assert_holds(&why(&path, "18", "t15"), &["replaced t8 or, by someFold\n", "source: a.c:3:7 (inferred)\n"]);
    assert_holds(&why(&path, "18", "t8"), &["source: a.c:3:7\n"]);
}

#[test]
fn a_missing_link_is_called_unknown() {
    let spare = r#""kind":"legalize","effects":{"added":[{"id":99,"op":"undef","types":"i32"}],"replaced":[[77,99]]}}"#;
    let scratch = Scratch::new();
    let path = scratch.write("spare.dagtrace", read(ARM).replace(r#""kind":"legalize"}"#, spare));
    assert_holds(&why(&path, "14", "t99"), &["origin: unknown", "IR: unknown"]);
}

#[test]
fn a_node_or_step_that_does_not_exist_is_an_error() {
    dagscope(["why", ARM, "--step", "18", "t99"]).expect_error(&["no t99", "steps 0 to 39"]);
    dagscope(["show", ARM, "--step", "18", "--around", "t8"]).expect_error(&["removes it; --diff shows it"]);
    dagscope(["why", ARM, "--step", "40", "t8"]).expect_error(&["no step 40"]);
    dagscope(["why", ARM, "--step", "18", "or"]).expect_error(&["not a node number"]);
}

#[test]
fn keys_and_clicks_follow_a_node_through_time() {
    let script = "key 4 \n expect text 'history 18: t14 or made while combining t8 or (inferred)'
        key Y \n expect step 18 \n expect selected t14 \n expect text 'events of t14, which lives from step 18 to 39'
        key Y \n expect step 0 \n expect selected t8 \n expect text 'lives from step 0 to 18'
        key Y \n expect step 0 \n expect text 'no earlier origin of t8'
        key ] \n expect step 5 \n key ] \n expect step 18 \n expect selected t8
        key ] \n expect step 19 \n expect selected t15
        key [ 2 \n expect step 5 \n expect selected t8
        click 'history 32: t9 add selected as ADDrsi' \n expect step 32 \n expect selected t9
        key Escape \n expect no-text 'events of t' \n expect idle";
    play(&[ARM, "--step", "33"], script);
}

#[test]
fn worklist_entries_say_why_they_are_there() {
    let script = "expect text 'why t15: made by step 18' \n expect text 'why t9: user of t15'
        expect text 'initial order, since step 15'
        key Right \n expect text 'why t14: uncombined operand of t15, which step 19 popped (inferred)'
        click 'why t9:' \n expect step 18 \n expect selected t9
        key Right 3 \n key Shift+Y \n expect step 18";
    play(&[ARM, "--step", "18"], script);
}

/// ARM has no 64-bit add. The fixture is of C with line tables, whose line 2 is `long long s = a + b;`.
#[test]
fn both_halves_of_a_split_add_lead_back_to_its_source_line() {
    let split = "tests/fixtures/split-add.dagtrace";
    for (node, end) in [("t40", "end: selected as t40 ADDSrr\n"), ("t36", "end: selected as t36 ADCrr\n")] {
        let origin = ["made from t11 add, going by their IR line (inferred)", " = add nsw i64 ", "source: w.c:2:19\n"];
        assert_holds(&why(split, "last", node), &[&origin[..], &[end]].concat());
    }
    assert_holds(
        &why(split, "0", "t11"),
        &["t11 add removed; continues in ", "end: leads to the instruction t36 ADCrr"],
    );
}

#[test]
fn the_text_of_a_long_history_is_cut_and_its_json_is_not() {
    let pop = r#"{"pop":[9,3]}"#;
    let scratch = Scratch::new();
    let path = scratch.write("long.dagtrace", read(ARM).replace(pop, &[pop; 100].join("\n")));
    let (text, history) = (why(&path, "0", "t9"), why_json(&path, "0", "t9"));
    assert_eq!(history["entries"].as_array().unwrap().len(), 105);
    assert_holds(&text, &["... 89 more", "t9 add is in the initial DAG", "t9 add selected as ADDrsi"]);
}
