//! Recorded combines with one mistake put in. The z3 oracle in `mutants/` says which mistakes change the meaning.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::common::{Scratch, command, dagscope, json_lines, run};
use crate::manifest;
use crate::python::python;

const KINDS: [&str; 5] = ["constant", "opcode", "swap", "flag", "mask"];
const MUTANTS_OF_EACH_KIND: usize = 120;
/// `DAGSCOPE_MUTANT_SEED` draws another sample.
const SEED: &str = "3";

/// A mutant, or a rewrite as it was recorded.
struct Case {
    question: Value,
    /// dagscope's, on what the oracle could answer.
    verdict: Option<Value>,
}

impl Case {
    fn is(&self, kind: &str, answer: &str) -> bool {
        self.question["kind"] == kind && self.question["answer"] == answer
    }

    fn is_judged(&self, verdict: &str) -> bool {
        self.verdict.as_ref().is_some_and(|given| given["verdict"] == verdict)
    }
}

#[test]
fn nearly_all_mutants_that_change_the_meaning_are_caught_and_no_other_is() {
    let scratch = Scratch::new();
    let seed = std::env::var("DAGSCOPE_MUTANT_SEED").unwrap_or(SEED.into());
    let cases = examine(&record_corpus(&scratch), &["--seed", &seed], MUTANTS_OF_EACH_KIND);
    let count = |wanted: &dyn Fn(&Case) -> bool| cases.iter().filter(|case| wanted(case)).count();

    println!("kind       undecided  harmless  harmful  caught  not checked");
    let (mut all_harmful, mut all_caught) = (0, 0);
    for kind in KINDS.into_iter().chain(["unmutated"]) {
        let undecided = count(&|case| case.question["kind"] == kind && case.verdict.is_none());
        let [harmless, harmful] = ["refines", "differs"].map(|answer| count(&|case| case.is(kind, answer)));
        let [caught, unchecked] = ["differs", "not-checked"]
            .map(|verdict| count(&|case| case.is(kind, "differs") && case.is_judged(verdict)));
        println!("{kind:<10} {undecided:>9} {harmless:>9} {harmful:>8} {caught:>7} {unchecked:>12}");
        if kind != "unmutated" {
            assert!(harmful >= 30, "too few mutants of the kind `{kind}` change the meaning");
            (all_harmful, all_caught) = (all_harmful + harmful, all_caught + caught);
        }
    }
    let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
    for case in cases.iter().filter(|case| case.verdict.is_none()) {
        *reasons.entry(case.question["answer"].as_str().unwrap()).or_default() += 1;
    }
    println!("caught {all_caught} of {all_harmful}; undecided: {reasons:?}");

    let list = |title: &str, wanted: &dyn Fn(&Case) -> bool| {
        cases.iter().filter(|case| wanted(case)).inspect(|case| println!("{title}: {}", case.question)).count()
    };
    list("missed", &|case| case.question["answer"] == "differs" && !case.is_judged("differs"));
    list("LLVM's rewrite is refuted", &|case| case.is("unmutated", "differs"));
    assert_eq!(list("false alarm", &|case| case.question["answer"] == "refines" && case.is_judged("differs")), 0);
    assert!(100 * all_caught >= 98 * all_harmful);
}

/// The corpus has few accesses that overlap, so random programs add to it. Running a block cannot show a mutant harmless.
#[test]
fn harmful_mutants_of_loads_stores_and_chains_are_mostly_caught_and_never_pass() {
    let scratch = Scratch::new();
    let mut traces = record_corpus(&scratch);
    for seed in 0..20 {
        let programs = run(python().args(["tests/llvm/random_programs.py", &(20 * seed).to_string(), "20"])).expect(0);
        let (input, trace) = (scratch.write("random.ll", programs), scratch.path(&format!("random-{seed}.dagtrace")));
        dagscope([
            "record",
            &input,
            "--llc",
            "llc-22",
            "-o",
            &trace,
            "--",
            ["-mtriple=x86_64", "-mtriple=mips"][seed % 2],
        ])
        .expect(0);
        traces.push(trace);
    }
    let seed = std::env::var("DAGSCOPE_MUTANT_SEED").unwrap_or(SEED.into());
    let cases = examine(&traces, &["--memory", "--seed", &seed], MUTANTS_OF_EACH_KIND);
    for (kind, percent) in [("offset", 98), ("width", 98), ("chain", 75)] {
        let (caught, missed): (Vec<&Case>, Vec<_>) =
            cases.iter().filter(|it| it.is(kind, "differs")).partition(|it| it.is_judged("differs"));
        println!("{kind}: caught {} of {}", caught.len(), caught.len() + missed.len());
        missed.iter().for_each(|case| println!("missed: {} {}", case.question, case.verdict.as_ref().unwrap()));
        assert!(caught.len() >= 15, "too few mutants of the kind `{kind}` change the meaning");
        assert!(100 * caught.len() >= percent * (caught.len() + missed.len()), "{kind}");
        assert!(missed.iter().all(|case| case.is_judged("not-checked")), "a harmful mutant passed as right");
    }
}

#[test]
fn the_oracle_refutes_the_known_miscompile_and_no_other_step_of_its_function() {
    let trace = "assets/recordings/x86-miscompile.ll.dagtrace";
    let steps = json_lines(&dagscope(["steps", trace, "--json"]).expect(0));
    let wrong = &steps.iter().find(|step| step["counter"] == 33).unwrap()["step"];
    let cases = examine(&[trace.into()], &["--seed", SEED], MUTANTS_OF_EACH_KIND);
    let refuted = cases.iter().filter(|case| case.is("unmutated", "differs"));
    let sources: Vec<&str> = refuted.map(|case| case.question["source"].as_str().unwrap()).collect();
    assert_eq!(sources, [format!("x86-miscompile.ll, step {wrong}")]);
}

fn record_corpus(scratch: &Scratch) -> Vec<String> {
    let trace_of = |case: &manifest::Case| {
        let name = case.path.strip_prefix(&manifest::path("")).unwrap();
        scratch.path(&format!("{}.dagtrace", name.replace('/', "-")))
    };
    manifest::check_each(|case| {
        let arguments = ["record", &case.path, "--llc", "llc-22", "-o", &trace_of(case), "--"];
        run(command().args(arguments).args(&case.llc_flags)).expect(0);
        Ok(())
    });
    manifest::cases().iter().map(trace_of).collect()
}

/// Has the oracle draw its sample, and only then asks dagscope.
fn examine(traces: &[String], options: &[&str], each: usize) -> Vec<Case> {
    let scratch = Scratch::new();
    let mutants = scratch.path("mutants.dagtrace");
    let arguments = ["-m", "mutants", "--each", &each.to_string(), "--output", &mutants];
    let questions = json_lines(
        &run(python().env("PYTHONPATH", "tests/corpus").args(arguments).args(options).args(traces)).expect(0),
    );
    let steps = json_lines(&dagscope(["steps", &mutants, "--semantics", "--json"]).expect(0));
    let verdict = |step: u64| steps[step as usize]["semantics"].clone();
    questions.into_iter().map(|question| Case { verdict: question["step"].as_u64().map(verdict), question }).collect()
}
