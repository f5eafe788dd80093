//! `why-not`.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, json_lines, read, run};
use crate::window::script::play;

const ANDN: &str = "tests/fixtures/missed/andn.ll";
const UMADDL: &str = "tests/fixtures/missed/umaddl.ll";
const NARROW: &str = "tests/fixtures/missed/narrow-store.ll";

fn ask(arguments: &[&str]) -> Value {
    json_lines(&dagscope([&["why-not", "--json"], arguments].concat()).expect(0)).remove(0)
}

fn nearest(text: &str, want: &str) -> Value {
    let scratch = Scratch::new();
    ask(&[&scratch.write("f.ll", text), "--want", want])["candidates"][0].clone()
}

#[track_caller]
fn assert_reason(candidate: &Value, name: &str, parts: &[&str]) {
    let reason = candidate["reason"].as_str().unwrap();
    assert!(candidate["name"] == name && candidate["matched"] == false, "{candidate}");
    assert!(parts.iter().all(|part| reason.contains(part)), "{reason}");
}

#[test]
fn a_false_predicate_names_the_feature_that_makes_plain_llc_use_the_pattern() {
    for query in [["--want", "andn"], ["--want", "ANDN32rr"], ["--step", "28"]] {
        let first = &ask(&[&[ANDN], &query[..]].concat())["candidates"][0];
        assert_reason(first, "ANDN32rr", &["it fits", "+bmi"]);
        assert_eq!(first["pattern"], "(i32 (and (xor node:$a, -1), node:$b))");
    }
    assert!(run(Command::new("llc-22").args([ANDN, "-mattr=+bmi", "-o", "-"])).expect(0).contains("andnl"));
    let with_bmi = ask(&[ANDN, "--want", "andn", "--", "-mattr=+bmi"]);
    assert_eq!(with_bmi["candidates"][0]["matched"], true, "{with_bmi}");
}

#[test]
fn features_that_help_only_together_are_named_together() {
    let product = "target triple = \"x86_64\"\ndefine <2 x i64> @f(<2 x i64> %a, <2 x i64> %b) {\n%r = mul <2 x i64> %a, %b\nret <2 x i64> %r\n}";
    let features = nearest(product, "VPMULLQZ128rr")["failures"][0]["true_with"][0].as_str().unwrap().to_owned();
    let mut each: Vec<&str> = features.split(',').collect();
    each.sort_unstable();
    assert_eq!(each, ["+avx512dq", "+avx512vl"]);
}

#[test]
fn lost_known_bits_are_traced_to_the_step_that_lost_them() {
    let answer = ask(&[UMADDL, "--want", "umaddl"]);
    let first = &answer["candidates"][0];
    assert_reason(first, "UMADDLrrr", &["the upper 32 bits of t28 are not known to be zero", "urem"]);
    assert_eq!((&first["function"], &first["fitted_until"]["rule"]), (&json!("cell"), &json!("DAGCombiner::visitREM")));
    let before = ask(&[UMADDL, "--step", &first["fitted_until"]["step"].to_string()]);
    assert_eq!(
        (&before["known"][0]["zero"], &before["known"][0]["sign_bits"]),
        (&json!("fffffffffffffc00"), &json!(54))
    );
}

#[test]
fn nine_of_ten_near_misses_get_the_right_reason_first() {
    let mut missed = Vec::new();
    for entry in std::fs::read_dir("tests/fixtures/missed/near").unwrap() {
        let (path, text) = entry.map(|it| (it.file_name(), read(it.path()))).unwrap();
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        let reason = nearest(&text, field("; want: "))["reason"].to_string();
        missed.extend((!reason.contains(field("; reason: "))).then_some(path));
    }
    // No node is ever an fma, so the patterns cannot tell that a flag is missing.
    assert_eq!(missed, ["aarch64-no-contract.ll"]);
}

#[test]
fn a_pattern_that_never_had_its_turn_says_who_came_first() {
    let function = |triple: &str, body: &str| {
        format!("target triple = \"{triple}\"\ndefine i64 @f(i64 %x) {{\n{body}\nret i64 %r\n}}")
    };
    let field = function("aarch64", "%s = lshr i64 %x, 3\n%r = and i64 %s, 255");
    assert_reason(&nearest(&field, "ANDXri"), "ANDXri", &["the target's own Select took the node first"]);
    let product = function("aarch64", "%r = mul i64 %x, 8");
    assert_reason(&nearest(&product, "MADDXrrr"), "MADDXrrr", &["fitted until step", "visitMUL"]);
}

#[test]
fn a_selection_lists_what_was_tried_before_the_winner() {
    let answer = ask(&[ANDN, "--step", "28"]);
    let (winner, tried) = answer["candidates"].as_array().unwrap().split_last().unwrap();
    assert_eq!(
        (&winner["name"], &winner["matched"], &answer["selector"]),
        (&json!("AND32rr"), &json!(true), &json!("matcher"))
    );
    assert!(
        tried.len() > 50
            && tried.iter().all(|it| it["outcome"] == "failed" && it["index"].as_u64() < winner["index"].as_u64())
    );
}

#[test]
fn a_fold_is_followed_to_where_it_parts_from_a_pop_that_fires() {
    let fold = "ShrinkLoadReplaceStoreWithStore";
    for more in [&["-f", "set_flags"][..], &[]] {
        let answer = ask(&[&[NARROW, "--want", fold], more].concat());
        assert_eq!(answer["at"]["function"], "set_flags");
        assert_reason(
            &answer["candidates"][0],
            "CheckForMaskedLoad",
            &[&format!("so {fold} never runs"), "<-128>", "<-256>"],
        );
    }
    assert_eq!(ask(&[NARROW, "--step", "41", "--other-step", "4"])["parting"]["function"], "CheckForMaskedLoad");
    let alone = dagscope(["why-not", NARROW, "-f", "set_flags", "--want", "CheckForMaskedLoad"]).expect(0);
    assert!(
        alone.contains("CheckForMaskedLoad ran and changed nothing") && alone.contains("no line tables"),
        "{alone}"
    );
}

#[test]
fn the_hooks_in_a_tree_are_those_that_were_recorded() {
    let input = "assets/examples/arm-shift.ll";
    let asked = |arguments: &[&str]| -> Vec<String> {
        dagscope(arguments).expect(0).lines().filter_map(|line| Some(line.split_once("asked ")?.1.to_owned())).collect()
    };
    let recorded = asked(&["show", input, "--step", "18", "--diff"]);
    assert!(!recorded.is_empty());
    assert_eq!(asked(&["why-not", input, "--step", "18", "--all"]), recorded);
    assert_eq!(ask(&[input, "--step", "18"])["answer"], "PerformSHLSimplify rewrites t8 or.");
}

#[test]
fn a_saved_trace_gives_the_same_answer_and_bad_questions_are_errors() {
    let scratch = Scratch::new();
    let trace = scratch.path("andn.dagtrace");
    dagscope(["record", ANDN, "-o", &trace]).expect(0);
    assert_eq!(ask(&[&trace, "--want", "andn"]), ask(&[ANDN, "--want", "andn"]));
    dagscope(["why-not", ANDN, "--want", "ANDN32"]).expect_error(&["no pattern of this target", "ANDN32rr", "no pop"]);
    dagscope(["why-not", ANDN, "--step", "0"]).expect_error(&["`build` step", "Nearest"]);
    dagscope(["why-not", ANDN, "--step", "28", "--node", "t99"]).expect_error(&["no node t99"]);
    dagscope(["why-not", NARROW, "--step", "41", "--other-step", "5"]).expect_error(&["no fold fires at step 5"]);
    dagscope(["why-not", "tests/fixtures/arm-shift.log", "--step", "3"]).expect_error(&["debug log"]);
}

#[test]
fn cannot_select_has_the_same_list() {
    let input = "assets/examples/x86-missing-feature.ll";
    let report = json_lines(&dagscope(["check", input, "--json"]).expect(1)).remove(0);
    assert_reason(&ask(&[input, "--step", "last"])["candidates"][0], "AESENCrr", &["+aes"]);
    assert_eq!(report["stuck"]["candidates"][0]["name"], "AESENCrr");
    assert!(report["diagnosis"].as_str().unwrap().contains("int_x86_aesni_aesenc"), "{report}");
}

#[test]
fn in_the_window_a_pattern_lights_its_nodes() {
    let script =
        "key I \n wait \n expect text 'The matcher chose ADDXrr' \n click Wanted \n type umaddl \n key Enter \n wait
        hover 'UMADDLrrr (i64 (add (mul node' \n expect text 'lit t10' \n expect text 'failed at t28'";
    play(&[UMADDL, "--step", "58"], script);
    play(&[NARROW, "--step", "41"], "click 'Step into' \n wait \n expect text 'No fold rewrites t13 store'");
}
