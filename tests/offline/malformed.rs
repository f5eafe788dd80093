//! Malformed DAGs, planted in a real recording, and loops in pasted logs.

use serde_json::Value;

use crate::common::{Scratch, dagscope, json_lines, read};

/// The report on a recording in which `edit` has been applied to the effects of its first rewrite.
fn report_with(recording: &str, edit: impl Fn(&mut Value)) -> (Value, Value) {
    let mut lines = json_lines(&read(format!("assets/recordings/{recording}.ll.dagtrace")));
    let rewrites = |line: &&mut Value| {
        let effects = &line["step"]["effects"];
        line["step"]["kind"] == "combine" && effects["added"].is_array() && effects["updated"].is_array()
    };
    let step = &mut lines.iter_mut().find(rewrites).unwrap()["step"];
    edit(&mut step["effects"]);
    let (counter, scratch) = (step["counter"].clone(), Scratch::new());
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let trace = scratch.write("planted.dagtrace", text);
    (json_lines(&dagscope(["check", &trace, "--json"]).expect(1)).remove(0), counter)
}

#[test]
fn operands_of_the_wrong_type_are_found_at_their_step_though_llvm_finishes() {
    dagscope(["check", "assets/recordings/x86-miscompile.ll.dagtrace"]).expect(0);
    let (report, counter) = report_with("x86-miscompile", |effects| {
        let node = serde_json::json!({"id": 9000, "op": "add", "types": "v4i32", "in": [2, 2]});
        effects["added"].as_array_mut().unwrap().push(node);
    });
    assert_eq!(report["verdict"], "malformed");
    assert_eq!((&report["counter"], &report["malformed"]["problem"]), (&counter, &"operand-types".into()));
    assert!(report["diagnosis"].as_str().unwrap().contains("its operands must have the type of its result"));
}

#[test]
fn a_cycle_that_stays_is_found_at_the_step_that_closed_it() {
    let lines = [
        r#"{"dagtrace":1,"engine":{"kind":"llvm","version":"22"},"input":{"name":"f.ll","text":""}}"#,
        r#"{"function":{"name":"f"}}"#,
        r#"{"block":{"name":"entry"}}"#,
        r#"{"phase":"build"}"#,
        r#"{"step":{"kind":"build","effects":{"root":2,"added":[{"id":0,"op":"EntryToken","types":"ch"},
            {"id":1,"op":"TokenFactor","types":"ch","in":[0]},{"id":2,"op":"TokenFactor","types":"ch","in":[1]}]}}}"#,
        r#"{"phase":"combine-1"}"#,
        r#"{"step":{"kind":"combine","node":1,"effects":{"updated":[{"id":1,"op":"TokenFactor","types":"ch","in":[2]}]}}}"#,
        r#"{"step":{"kind":"combine","node":1,"effects":{"updated":[{"id":1,"op":"TokenFactor","types":"ch","in":[0]}]}}}"#,
        r#"{"step":{"kind":"combine","node":1,"effects":{"updated":[{"id":1,"op":"TokenFactor","types":"ch","in":[2]}]}}}"#,
        r#"{"step":{"kind":"combine","node":2,"effects":{"updated":[{"id":2,"op":"TokenFactor","types":"ch","in":[1,0]}]}}}"#,
        r#"{"end":{"reason":"crash","step":4}}"#,
    ];
    let (scratch, text) = (Scratch::new(), lines.map(|line| line.replace('\n', "") + "\n").concat());
    let report = &json_lines(&dagscope(["check", &scratch.write("t.dagtrace", text), "--json"]).expect(1))[0];
    assert!(report["malformed"]["step"] == 3 && report["malformed"]["problem"] == "cycle", "{report}");
}

#[test]
fn a_paste_that_shows_a_loop_is_called_one_by_inference() {
    let report = |name: &str| json_lines(&dagscope(["check", name, "--json"]).expect(1)).remove(0);
    let combines = report("tests/fixtures/pastes/combine-loop.txt");
    assert!(combines["verdict"] == "loop" && combines["inferred"] == true, "{combines}");
    assert_eq!(combines["turn"], serde_json::json!({"start": 1, "end": 3}));
    let types = report("tests/fixtures/pastes/type-legalizer-loop.txt");
    assert!(types["verdict"] == "loop" && types["inferred"] == true, "{types}");
    assert!(types["at"]["node"] == "t61" && types["at"]["action"] == "widen", "{types}");
}

#[test]
fn a_paste_that_goes_on_to_something_else_is_no_loop() {
    let scratch = Scratch::new();
    let onwards = read("tests/fixtures/pastes/combine-loop.txt").replace("t40216: i32 = shl", "t40216: i32 = srl");
    let once = read("tests/fixtures/pastes/type-legalizer-loop.txt").split("\n\n").next().unwrap().to_owned();
    for text in [onwards, once] {
        dagscope(["check", &scratch.write("paste.txt", text)]).expect_error(&["incomplete trace"]);
    }
}
