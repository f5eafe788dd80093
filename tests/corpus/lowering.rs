//! The built-in engine parses every file, and gives every function graphs or a refusal that names a construct.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::common::{Scratch, dagscope, json_lines, read};
use crate::manifest::{self, Case};

/// Only a refusal of valid IR gives this advice.
const ADVICE: &str = "--engine llvm";

#[derive(Default)]
struct Tally {
    accepted: AtomicUsize,
    outside_subset: AtomicUsize,
    for_other_targets: AtomicUsize,
}

impl Tally {
    fn add(&self, case: &Case) -> Result<(), String> {
        let scratch = Scratch::new();
        let trace = scratch.path("case.dagtrace");
        let arguments = ["record", &case.path, "--engine", "builtin", "-o", &trace, "--"];
        let result = dagscope(arguments.into_iter().chain(case.llc_flags.iter().map(String::as_str)));
        let defined = read(&case.path).lines().filter(|line| line.trim_start().starts_with("define ")).count();
        let refusals: Vec<String> = match result.status {
            0 => json_lines(&read(trace))
                .iter()
                .filter_map(|it| it["function"]["refusal"].as_str().map(Into::into))
                .collect(),
            2 if result.stderr.lines().count() == defined => result.stderr.lines().map(Into::into).collect(),
            _ => return Err(result.stderr),
        };
        self.accepted.fetch_add(defined - refusals.len(), Ordering::Relaxed);
        for refusal in refusals {
            match refusal {
                _ if !refusal.contains(ADVICE) => return Err(refusal),
                _ if refusal.contains("the target `") => self.for_other_targets.fetch_add(1, Ordering::Relaxed),
                _ => self.outside_subset.fetch_add(1, Ordering::Relaxed),
            };
        }
        Ok(())
    }

    fn check(self, name: &str) {
        let [accepted, outside, other] =
            [self.accepted, self.outside_subset, self.for_other_targets].map(AtomicUsize::into_inner);
        println!("{name}: {accepted} functions accepted, {outside} outside the subset, {other} for other targets");
        assert!(accepted > 4 * outside);
    }
}

#[test]
fn the_code_generation_tests_are_read() {
    let tally = Tally::default();
    manifest::check_each(|case| tally.add(case));
    tally.check("code generation");
}

#[test]
fn the_induction_variable_tests_are_read() {
    let (tally, mut files) = (Tally::default(), 0);
    for entry in std::fs::read_dir(manifest::path("IndVarSimplify")).unwrap() {
        let path = entry.unwrap().path().into_os_string().into_string().unwrap();
        if path.ends_with(".ll") {
            tally.add(&Case { path, llc_flags: vec!["-mtriple=x86_64".into()] }).unwrap();
            files += 1;
        }
    }
    assert_eq!(files, 43);
    tally.check("IndVarSimplify");
}
