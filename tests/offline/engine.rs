//! The built-in engine's combiner, and what each commit fixed.

use serde_json::{Value, json};

use crate::common::{Scratch, command, dagscope, json_lines, run};
use crate::no_llvm::without_llvm;

fn example(name: &str) -> String {
    format!("assets/examples/{name}.ll")
}

fn builtin(arguments: &[&str], status: i32) -> String {
    dagscope([&[arguments[0], "--engine", "builtin"], &arguments[1..]].concat()).expect(status)
}

fn rules(arguments: &[&str]) -> Vec<String> {
    let steps = json_lines(&builtin(&[&["steps", "--json"], arguments].concat(), 0));
    steps.iter().filter_map(|step| step["rule"].as_str().map(String::from)).collect()
}

fn last_graph(arguments: &[&str]) -> String {
    builtin(&[&["show", "--step", "last"], arguments].concat(), 0)
}

fn verdict(arguments: &[&str]) -> Value {
    json_lines(&builtin(&[&["check", "--json"], arguments].concat(), 1)).remove(0)
}

#[test]
fn with_no_llvm_the_builtin_engine_runs_and_says_why() {
    let result = run(without_llvm().args(["steps", &example("arm-shift")]));
    assert!(result.stderr.contains("The built-in engine runs, because"), "{}", result.stderr);
    let listing = result.expect(0);
    assert!(listing.starts_with("built-in engine") && listing.contains("t8 or → t15 shl, by pull_shift_outside"));
}

#[test]
fn no_other_engine_answers_for_an_llc_that_was_named() {
    let input = example("arm-shift");
    dagscope(["check", &input, "--llc", "/no/such/llc"]).expect_error(&["cannot run /no/such/llc"]);
    run(command().args(["check", &input]).env("DAGSCOPE_LLC", "/no/such/llc")).expect_error(&["/no/such/llc"]);
    run(without_llvm().args(["compare", &input, "--other-llc", "/no/other/llc"]))
        .expect_error(&["error: cannot run /no/other/llc", "Check the path"]);
}

#[test]
fn without_the_combined_set_a_new_operand_is_never_visited() {
    let input = example("combined-set");
    assert_eq!(rules(&[&input]), ["pull_shift_outside", "merge_constants"]);
    assert!(last_graph(&[&input]).contains("= or t2, Constant:i32<175>"));
    assert_eq!(rules(&[&input, "--without", "combined-set"]), ["pull_shift_outside"]);
    assert!(last_graph(&[&input, "--without", "combined-set"]).contains("= or t8, Constant:i32<173>"));
}

#[test]
fn without_the_hook_two_folds_undo_each_other() {
    let input = example("commute-hook");
    builtin(&["check", &input], 0);
    let forced = [&*example("arm-shift"), "--override", "isDesirableToCommuteWithShift=true"].map(String::from);
    for report in [verdict(&[&input, "--without", "commute-hook"]), verdict(&forced.each_ref().map(String::as_str))] {
        let mut rules = report["rules"].as_array().unwrap().clone();
        rules.sort_by_key(Value::to_string);
        assert_eq!(
            (&report["verdict"], json!(rules)),
            (&json!("loop"), json!(["pull_shift_outside", "shift_through_add_or"]))
        );
    }
}

#[test]
fn aarch64_keeps_its_bit_field_with_or_without_the_commit() {
    let input = example("aarch64-bitfield");
    for options in [&[][..], &["--without", "commute-hook"]] {
        assert!(last_graph(&[&[&*input], options].concat()).contains("and t6, Constant:i64<511>"));
    }
    let forced = last_graph(&[&input, "--override", "isDesirableToCommuteWithShift=true"]);
    assert!(forced.contains("srl t4, Constant:i64<18>") && forced.contains("Constant:i64<4088>"), "{forced}");
}

#[test]
fn shuffle_pairs_fold_by_all_four_rules_and_only_with_the_commit() {
    let input = example("shuffle-pairs");
    for (function, left) in [
        ("to_x", "$xmm0, t2"),
        ("to_y", "$xmm0, t4"),
        ("to_shuffle_of_x", "vector_shuffle<3,3,0,1> t2, undef"),
        ("to_shuffle_of_y", "vector_shuffle<2,1,1,2> t4, undef"),
    ] {
        assert!(last_graph(&[&input, "-f", function]).contains(left), "{function}");
        let without = last_graph(&[&input, "-f", function, "--without", "shuffle-pairs"]);
        assert_eq!(without.matches("vector_shuffle").count(), 2, "{without}");
    }
}

#[test]
fn an_illegal_mask_is_shown_as_a_refusal() {
    let scratch = Scratch::new();
    let input = scratch.write(
        "pair.dag",
        "t0: ch,glue = EntryToken
         t2: v8i16,ch = CopyFromReg t0, Register:v8i16 %0
         t3: v8i16 = vector_shuffle<3,1,2,0,7,5,6,4> t2, undef:v8i16
         t4: v8i16 = vector_shuffle<1,0,2,3,7,5,6,4> t3, undef:v8i16
         t5: ch = CopyToReg t0, Register:v8i16 %1, t4",
    );
    assert_eq!(rules(&[&input, "--", "-mtriple=x86_64"]), ["merge_shuffle_pair"]);
    for triple in ["-mtriple=aarch64", "-mtriple=armv7"] {
        let all = builtin(&["show", &input, "--step", "0..last", "--", triple], 0);
        assert!(all.contains("refused: the target has no instruction for the mask <1,3,2,0,4,5,6,7>"), "{all}");
        assert!(all.contains("refused: after legalization"), "{all}");
        assert_eq!(rules(&[&input, "--override", "isShuffleMaskLegal=true", "--", triple]), ["merge_shuffle_pair"]);
    }
}

#[test]
fn a_user_that_becomes_like_another_gives_way_to_it() {
    let scratch = Scratch::new();
    let input = scratch.write(
        "twins.dag",
        "t0: ch,glue = EntryToken
         t2: i32,ch = CopyFromReg t0, Register:i32 %0
         t3: i32 = add t2, Constant:i32<0>
         t4: i32 = mul nuw nsw t3, t3
         t5: i32 = mul nsw t2, t2
         t6: i32 = udiv t4, t5
         t7: ch = CopyToReg t0, Register:i32 %1, t6",
    );
    let graph = last_graph(&[&input]);
    assert!(graph.contains("t5: i32 = mul nsw t2, t2") && graph.contains("udiv t5, t5"), "{graph}");
}

#[test]
fn what_the_engine_cannot_do_is_refused_by_name() {
    let input = example("arm-shift");
    let steps = |options: &[&str]| dagscope([&["steps", &input], options].concat());
    steps(&["--engine", "llvm", "--without", "combined-set"]).expect_error(&["--without needs the built-in engine"]);
    steps(&["--engine", "builtin", "--override", "isFast=true"])
        .expect_error(&["no hook `isFast`", "isShuffleMaskLegal"]);
    steps(&["--engine", "builtin", "--", "-mtriple=riscv64"]).expect_error(&["riscv64"]);
    steps(&["--override", "isShuffleMaskLegal"]).expect_error(&["HOOK=true"]);
}

#[test]
fn the_case_of_a_dumps_extension_does_not_matter() {
    let (scratch, dump) = (Scratch::new(), crate::common::read("assets/examples/hvx-dominance.dag"));
    let [lower, upper] = ["a.dag", "a.DAG"].map(|name| last_graph(&[&scratch.write(name, &dump)]));
    assert!(lower == upper && upper.contains(" · a · "), "{upper}");
}
