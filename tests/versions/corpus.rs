//! Every build on a sample of the corpus. `DAGSCOPE_SAMPLE=1` takes all of it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rayon::prelude::*;

use crate::builds::{ALL, ASSERTIONS, Build, LLVM_19, LLVM_22, LLVM_23};
use crate::common::{Scratch, dagscope, json_lines};
use crate::legalizers::agree_with_own_log;
use crate::manifest::{self, Case};
use crate::matcher_runs::checked_runs;
use crate::recording::{agrees_with_own_log, verified};
use crate::rules::is_function;

fn sample() -> Vec<Case> {
    let every = std::env::var("DAGSCOPE_SAMPLE").map_or(6, |every| every.parse().unwrap());
    manifest::cases().into_iter().step_by(every).collect()
}

fn flags(case: &Case) -> Vec<&str> {
    case.llc_flags.iter().map(String::as_str).collect()
}

/// How many changing pops name a function that is no dispatcher, and how many there are.
fn named_pops(trace: &str) -> [usize; 2] {
    let steps = json_lines(&dagscope(["steps", trace, "--changed", "--json"]).expect(0));
    let pops: Vec<_> = steps.iter().filter(|step| step["kind"] == "combine" || step["kind"] == "relegalize").collect();
    [pops.iter().filter(|pop| pop["rule"].as_str().is_some_and(is_function)).count(), pops.len()]
}

#[test]
fn what_plain_llc_compiles_verifies_with_the_same_assembly_and_has_names() {
    let (cases, failures) = (sample(), Mutex::new(Vec::new()));
    let record = |build: Build| -> BTreeMap<&str, [usize; 2]> {
        let recorded = cases.par_iter().filter_map(|case| {
            let (plain, scratch) = (build.compile(&case.path, &flags(case))?, Scratch::new());
            let trace = verified(build, &case.path, &flags(case), &plain.stdout, &scratch);
            let trace = trace.map_err(|problem| failures.lock().unwrap().push(problem)).ok()?;
            Some((case.path.as_str(), named_pops(&trace)))
        });
        recorded.collect()
    };
    let results = ALL.map(|build| (build, record(build)));
    let of = |wanted| &results.iter().find(|(build, _)| *build == wanted).unwrap().1;
    let percent_named = |build, files: &BTreeMap<&str, _>| {
        let counts = of(build).iter().filter(|(path, _)| files.contains_key(**path));
        let [named, all] = counts.fold([0, 0], |sum, (_, counts)| [sum[0] + counts[0], sum[1] + counts[1]]);
        100.0 * named as f64 / all as f64
    };
    for (build, files) in &results {
        let (own, baseline) = (percent_named(*build, files), percent_named(LLVM_22, files));
        println!(
            "{}: {} of {} files; {own:.1}% of pops named, {baseline:.1}% on LLVM 22",
            build.0,
            files.len(),
            cases.len()
        );
    }
    assert_eq!(*failures.lock().unwrap(), Vec::<String>::new());
    assert!(results.iter().all(|(_, files)| !files.is_empty()));
    for build in [LLVM_19, LLVM_23] {
        assert!(percent_named(build, of(build)) >= percent_named(LLVM_22, of(build)) - 1.0, "{build:?}");
    }
}

#[test]
fn pops_and_selections_are_those_of_the_assertions_builds_own_log() {
    let counts: Vec<_> = sample().par_iter().filter_map(|case| agrees_with_own_log(&case.path, &flags(case))).collect();
    let (pops, selections) = counts.iter().fold((0, 0), |sum, it| (sum.0 + it.pops, sum.1 + it.selections));
    println!("{} files, {pops} pops and {selections} selections equal the log", counts.len());
    assert!(pops > 0 && selections > 0);
}

#[test]
fn inner_steps_are_those_of_the_assertions_builds_own_log() {
    let counts: Vec<_> = sample().par_iter().filter_map(|case| agree_with_own_log(&case.path, &flags(case))).collect();
    let [types, operations] = [0, 1].map(|at| counts.iter().map(|count| count[at]).sum::<usize>());
    println!("{} files: {types} steps of the type legalizer and {operations} of the operation legalizer", counts.len());
    assert!(types > 0 && operations > 0);
}

#[test]
fn the_pattern_that_is_found_gives_llvms_instruction() {
    for build in ALL {
        let runs = |case: &Case| {
            build.compile(&case.path, &flags(case))?;
            Some(
                checked_runs(&build.tool("llc"), &case.path, &case.llc_flags)
                    .map_err(|it| format!("{}: {it}", case.path)),
            )
        };
        let results: Vec<_> = sample().par_iter().filter_map(runs).collect();
        let count: usize = results.iter().flatten().map(Vec::len).sum();
        println!("{}: {count} runs of the matcher in {} files", build.0, results.len());
        assert_eq!(results.into_iter().filter_map(Result::err).collect::<Vec<_>>(), [""; 0], "{build:?}");
        assert!(count > 0);
    }
}

#[test]
fn failed_checks_are_those_of_the_assertions_builds_own_log() {
    let compare = |case: &Case| {
        let log = ASSERTIONS.compile(&case.path, &[&flags(case)[..], &["-debug-only=isel"]].concat())?.stderr;
        let failure = |line: &str| {
            let (words, rest) = line.split_once(" at index ")?;
            let index = rest.split(',').next()?.parse().ok()?;
            Some((index, words.contains("Skipped scope entry")))
        };
        let logged: Vec<Vec<(u32, bool)>> = log
            .split("ISEL: Starting pattern match")
            .skip(1)
            .map(|run| run.lines().filter_map(failure).collect())
            .collect();
        let runs = checked_runs(&ASSERTIONS.tool("llc"), &case.path, &case.llc_flags).unwrap();
        assert_eq!(runs.into_iter().map(|run| run.failures).collect::<Vec<_>>(), logged, "{}", case.path);
        Some(logged.iter().map(Vec::len).sum::<usize>())
    };
    let counts: Vec<usize> = sample().par_iter().filter_map(compare).collect();
    println!("{} failed checks in {} files equal the log", counts.iter().sum::<usize>(), counts.len());
    assert!(counts.iter().sum::<usize>() > 0);
}
