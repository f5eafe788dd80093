//! The examples, held against LLVM's own log and against counts that were measured without dagscope.

use crate::assertions_log::{Counts, compare};
use crate::common::{dagscope, json_lines};

#[test]
fn arm_shift_agrees_with_the_log() {
    assert_eq!(compare("assets/examples/arm-shift.ll", &[]), Counts { pops: 28, selections: 10, nested_selections: 0 });
}

#[test]
fn aarch64_bitfield_agrees_with_the_log() {
    let counts = compare("assets/examples/aarch64-bitfield.ll", &[]);
    assert_eq!(counts, Counts { pops: 36, selections: 10, nested_selections: 0 });
}

#[test]
fn shuffle_pairs_agrees_with_the_log() {
    assert_eq!(
        compare("assets/examples/shuffle-pairs.ll", &[]),
        Counts { pops: 80, selections: 32, nested_selections: 0 }
    );
}

#[test]
fn hvx_permute_agrees_with_the_log() {
    assert_eq!(
        compare("assets/examples/hvx-permute.ll", &[]),
        Counts { pops: 16, selections: 7, nested_selections: 2 }
    );
}

#[test]
fn the_arm_fold_is_charged_to_the_pop_that_made_it() {
    let input = "assets/examples/arm-shift.ll";
    let steps = json_lines(&dagscope(["steps", input, "--json"]).expect(0));
    let pop = steps.iter().find(|step| step["counter"] == 16).unwrap();
    assert_eq!((pop["node"].as_str(), pop["opcode"].as_str()), (Some("t8"), Some("or")));

    let shown = dagscope(["show", input, "--step", &pop["step"].to_string(), "--diff", "--format", "json"]).expect(0);
    let shown: serde_json::Value = serde_json::from_str(&shown).unwrap();
    let added = shown["diff"]["added"].as_array().unwrap();
    let [or, shl] = ["or", "shl"].map(|opcode| added.iter().find(|node| node["opcode"] == opcode).unwrap());
    assert!(or["text"].as_str().unwrap().ends_with(" t2, Constant:i32<173>"), "{or}");
    assert!(shl["text"].as_str().unwrap().ends_with(", Constant:i32<3>"), "{shl}");
    assert_eq!(shl["operands"][0], or["id"]);
    assert_eq!(shown["diff"]["replaced"], serde_json::json!([{ "before": "t8", "after": shl["id"] }]));
}
