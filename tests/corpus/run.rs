//! `check --run` compares most functions that can run, and differs only where LLVM is wrong.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::common::{command, json_lines, run};
use crate::manifest;

/// The functions that LLVM 22 gets wrong. `docs/run.md` explains them.
const FAULTS: [(&str, &str); 2] =
    [("AArch64/arm64-fmax-safe.ll", "test_cross_fail_nan"), ("Hexagon/autohvx/vector-align-basic.ll", "f0")];

#[test]
fn the_corpus_raises_no_false_alarm_and_is_mostly_compared() {
    let (totals, inputs) = (
        Mutex::new(BTreeMap::<String, BTreeMap<String, usize>>::new()),
        std::env::var("DAGSCOPE_INPUTS").unwrap_or("300".into()),
    );
    manifest::check_each(|case| {
        let arguments = ["check", &case.path, "--run", "--inputs", &inputs, "--json", "--llc", "llc-22", "--"];
        let output = run(command().args(arguments).args(&case.llc_flags));
        let report = json_lines(&output.stdout).pop().ok_or(output.stderr)?;
        let (name, list) = (case.path.strip_prefix(&manifest::path("")).unwrap(), |field: &str| {
            report["run"][field].as_array().unwrap()
        });
        // No code at all can run in these cases.
        let cannot_run =
            |it: &serde_json::Value| it["kind"] == "target" || it["reason"].as_str().unwrap().contains("did not start");
        let kinds = list("not_compared")
            .iter()
            .map(|it| if cannot_run(it) { "cannot run" } else { it["kind"].as_str().unwrap() });
        for kind in kinds.chain(list("compared").iter().map(|_| "compared")) {
            *totals
                .lock()
                .unwrap()
                .entry(name.split('/').next().unwrap().into())
                .or_default()
                .entry(kind.into())
                .or_default() += 1;
        }
        let is_known = |it: &serde_json::Value| FAULTS.contains(&(name, it["function"].as_str().unwrap()));
        list("counterexamples")
            .iter()
            .all(is_known)
            .then_some(())
            .ok_or(report["diagnosis"].as_str().unwrap().to_owned())
    });
    let totals = totals.into_inner().unwrap();
    totals.iter().for_each(|(target, counts)| println!("{target}: {counts:?}"));
    let count = |is_wanted: fn(&str) -> bool| {
        totals.values().flatten().filter(|(kind, _)| is_wanted(kind)).map(|(_, count)| count).sum::<usize>()
    };
    let (compared, runnable) = (count(|kind| kind == "compared"), count(|kind| kind != "cannot run"));
    assert!(compared >= 1000 && 100 * compared >= 70 * runnable, "{compared} of {runnable}");
}
