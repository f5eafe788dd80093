//! `--prove` with z3, and the queries and pairs of functions that `show` writes.

use std::process::Command;

use serde_json::Value;

use crate::common::{Scratch, command, dagscope, json_lines, run};
use crate::window::script::play;

const RARE: &str = "tests/fixtures/wrong-code/x86-odd-width-repeat.ll";
const SHIFT: &str = "assets/examples/arm-shift.ll";

fn rare(option: &str) -> Value {
    json_lines(&dagscope(["check", RARE, option, "--json", "--", "-mtriple=x86_64"]).stdout).remove(0)
}

#[test]
fn the_solver_finds_a_rare_input_and_proves_the_other_steps() {
    let report = rare("--prove");
    assert!(report["verdict"] == "miscompile" && report["counter"] == 4, "{report}");
    assert_eq!(report["suspects"][0]["rule"], "DAGCombiner::visitSETCC");
    assert_eq!(report["semantics"]["proved"], report["semantics"]["no_difference"]);
    assert_eq!(rare("--semantics")["semantics"]["proved"], 0);
    let steps = dagscope(["steps", SHIFT, "--prove", "--changed"]).expect(0);
    assert!(steps.lines().any(|line| line.contains("t8 or → t15 shl") && line.ends_with("· proved")), "{steps}");
}

#[test]
fn a_solver_that_is_missing_or_wrong_is_no_witness() {
    dagscope(["check", SHIFT, "--prove", "--solver", "no-such-solver"])
        .expect_error(&["apt-get install z3", "--solver"]);
    dagscope(["check", SHIFT, "--prove", "--solver", "true"]).expect_error(&["does not answer SMT-LIB"]);
    // It passes the first test, and then calls every step wrong.
    let scratch = Scratch::new();
    let liar = "answer=unsat\nwhile read -r line; do case $line in\n*check-sat*) echo $answer; answer=sat;;\n\
                *get-value*) echo \"$line\" | sed 's/v[0-9]*/#b0/2g';;\n*echo*) echo dagscope-end;;\nesac; done\n";
    let solver = format!("sh {}", scratch.write("liar.sh", liar));
    let report = json_lines(
        &run(command().args(["check", SHIFT, "--prove", "--json"]).env("DAGSCOPE_SOLVER", solver)).expect(0),
    );
    assert!(report[0]["semantics"]["undecided"].as_u64().unwrap() > 0, "{}", report[0]);
}

#[test]
fn the_same_rewrite_is_proved_once() {
    let (scratch, function) = (Scratch::new(), "(i32 %x) {\n  %m = mul i32 %x, 7\n  ret i32 %m\n}\n");
    let questions = |copies: usize| {
        let input =
            scratch.write("f.ll", (0..copies).map(|at| format!("define i32 @f{at}{function}")).collect::<String>());
        let log = scratch.write("log", "");
        let solver = format!("sh -c 'tee -a {log} | z3 -in'");
        dagscope(["check", &input, "--prove", "--solver", &solver, "--", "-mtriple=riscv32"]).expect(0);
        crate::common::read(log).matches("(check-sat)").count()
    };
    assert!(questions(1) > 1 && questions(1) == questions(9));
}

#[test]
fn a_key_proves_the_current_step() {
    play(
        &[SHIFT, "--step", "18"],
        "expect verdict no-difference \n key Shift+P \n wait text '≡ proved' \n expect idle",
    );
    let script = "key G \n type c4 \n key Enter \n expect verdict no-difference \n key Shift+P \n wait text 'This step changes the meaning'";
    play(&[RARE, "--", "-mtriple=x86_64"], script);
}

#[test]
fn z3_gives_a_written_query_the_answer_of_the_verdict() {
    let scratch = Scratch::new();
    for (input, step, answer) in [(SHIFT, "18", "unsat\n"), ("assets/examples/x86-miscompile.ll", "36", "sat\n")] {
        dagscope(["show", input, "--step", step, "-o", &scratch.path("step.smt2")]).expect(0);
        assert_eq!(run(Command::new("z3").arg(scratch.path("step.smt2"))).expect(0), answer);
    }
    dagscope(["show", SHIFT, "--step", "1", "--format", "smt2"]).expect_error(&["replaces nothing"]);
    dagscope(["show", SHIFT, "--step", "17..18", "--format", "alive2"]).expect_error(&["one step"]);
}

#[test]
fn opt_makes_one_function_of_a_written_pair() {
    let scratch = Scratch::new();
    let pair = scratch.write("pair.ll", dagscope(["show", SHIFT, "--step", "18", "--format", "alive2"]).expect(0));
    let optimized =
        run(Command::new("opt-22").args(["-S", "-passes=function(instcombine),mergefunc", &pair])).expect(0);
    assert!(optimized.contains("tail call i32 @src("), "{optimized}");
}
