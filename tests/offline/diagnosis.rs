//! Diagnoses of saved traces.

use serde_json::json;

use crate::common::{Scratch, dagscope, json_lines, read};

#[test]
fn a_loop_whose_graph_grows_names_the_rules_that_repeat() {
    let node = |id: u32, op: &str, operands: &[u32]| json!({"id": id, "op": op, "types": "i32", "in": operands});
    let mut lines = vec![
        read("tests/fixtures/arm-shift.dagtrace").lines().next().unwrap().to_owned(),
        r#"{"function":{"name":"f"}}"#.into(),
        r#"{"block":{"name":"entry"}}"#.into(),
        r#"{"phase":"combine-2"}"#.into(),
        json!({"step": {"kind": "build", "effects": {"added": [node(0, "or", &[])]}}}).to_string(),
    ];
    for id in 1..=40 {
        let (kind, rule, op) = [("relegalize", "expandROT", "or"), ("combine", "MatchRotate", "rotl")][id as usize % 2];
        let effects = json!({"added": [node(id, op, &[id - 1])], "rule": rule});
        lines.push(json!({"step": {"kind": kind, "node": id - 1, "effects": effects}}).to_string());
    }
    lines.push(r#"{"end":{"reason":"limit","step":40}}"#.into());
    let scratch = Scratch::new();
    let trace = scratch.write("grows.dagtrace", lines.join("\n") + "\n");

    let text = dagscope(["check", &trace]).expect(1);
    assert!(text.contains("The folds that repeat: MatchRotate and expandROT (re-legalizing rotl)"), "{text}");
    assert!(text.contains("20 times, and 1 nodes became 41") && text.contains("No loop is proven"), "{text}");
    let report = json_lines(&dagscope(["check", &trace, "--json"]).expect(1)).remove(0);
    assert_eq!((&report["verdict"], &report["rules"]), (&json!("limit"), &json!(["MatchRotate", "expandROT"])));
    assert_eq!(report["diagnosis"], text.trim_end());
}

#[test]
fn an_inferred_name_is_marked_in_the_profile_and_the_verdict() {
    let (scratch, seen) = (Scratch::new(), read("assets/recordings/riscv-loop.ll.dagtrace"));
    let rule = r#""rule":"performSETCCCombine""#;
    let inferred = seen.replace(rule, &format!(r#"{rule},"rule_inferred":true"#));
    for (text, is_inferred) in [(seen, false), (inferred, true)] {
        let trace = scratch.write("loop.dagtrace", text);
        let profile = dagscope(["profile", &trace, "--by", "rule"]).expect(0);
        assert_eq!(profile.contains("performSETCCCombine (inferred)"), is_inferred, "{profile}");
        let report = json_lines(&dagscope(["check", &trace, "--json"]).expect(1)).remove(0);
        assert_eq!(report["inferred_rules"].to_string().contains("performSETCCCombine"), is_inferred, "{report}");
    }
}
