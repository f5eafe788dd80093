//! The built-in IndVarSimplify on the examples, and what it refuses.

use crate::common::{Run, Scratch, dagscope, json_lines, read};

const TWO_IVS: &str = "assets/examples/two-ivs.ll";
const DEFERRED: &str = "assets/examples/deferred-widening.ll";
const AT_ONCE: [&str; 2] = ["--without", "deferred-widening"];

fn builtin(arguments: &[&str], more: &[&str]) -> Run {
    dagscope([arguments, more, &["--pass", "indvars", "--engine", "builtin"]].concat())
}

/// The last step's text from the loop's header on.
fn final_loop(input: &str, options: &[&str]) -> String {
    builtin(&["show", input, "--step", "last"], options).expect(0).split_once("\nloop:").unwrap().1.to_owned()
}

#[test]
fn the_comparison_is_folded_and_then_both_variables_are_widened() {
    let steps = json_lines(&builtin(&["steps", TWO_IVS, "--json"], &[]).expect(0));
    let main = steps.iter().filter(|step| step["rule"] == "eliminate-comparison" || step["rule"] == "widen-phi");
    assert_eq!(main.map(|step| step["name"].as_str().unwrap()).collect::<Vec<_>>(), ["%neg", "%i", "%j"]);
    let body = final_loop(TWO_IVS, &[]);
    assert!(body.contains("select i1 false") && !body.contains("= sext") && !body.contains("phi i32"), "{body}");
    assert_eq!(body.matches("phi i64").count(), 2);
}

#[test]
fn a_file_saved_on_windows_gives_the_same_module() {
    let scratch = Scratch::new();
    let saved = scratch.write("é two.ll", format!("\u{feff}{}", read(TWO_IVS).replace('\n', "\r\n")));
    let last = |input| builtin(&["show", input, "--step", "last"], &[]).expect(0);
    assert_eq!(last(&saved), last(TWO_IVS));
}

#[test]
fn widening_at_once_asks_before_the_flag_is_learned() {
    assert!(!final_loop(DEFERRED, &[]).contains("sext"));
    assert!(final_loop(DEFERRED, &AT_ONCE).contains("%to.index = sext i32 %to to i64"));
    let shown = |step, options| builtin(&["show", DEFERRED, "--step", step, "--format", "json"], options).expect(0);
    let learned = "{0,+,1}<%loop> is nsw: if %from.next wrapped";
    assert!(shown("6", &[]).contains(learned), "{}", shown("6", &[]));
    assert!(shown("5", &AT_ONCE).contains("for want of nsw. This answer is final."));
    assert!(shown("7", &AT_ONCE).contains(learned));
}

#[test]
fn poison_that_nothing_uses_teaches_no_flag() {
    let scratch = Scratch::new();
    let harmless = read(DEFERRED).replace("ptr %source, i64 %from.index", "ptr %source, i64 %to.index");
    let body = final_loop(&scratch.write("harmless.ll", harmless), &[]);
    assert!(body.contains("%to.index = sext i32 %to to i64"), "{body}");
}

#[test]
fn a_refusal_names_the_construct_and_a_budget_ends_the_run() {
    let scratch = Scratch::new();
    let text = "define void @f(ptr %p) {\nentry:\n  br label %l\nl:\n  indirectbr ptr %p, [label %l]\n}\n";
    builtin(&["steps", &scratch.write("a.ll", text)], &[]).expect_error(&["`indirectbr` at the loop header %l"]);
    let stopped = builtin(&["steps", TWO_IVS, "--json"], &["--max-steps", "5"]);
    assert!(stopped.stderr.contains("after 5 steps (--max-steps)"), "{}", stopped.stderr);
}
