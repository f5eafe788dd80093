//! `check --semantics` raises no false alarm, and judges most of what it is meant to.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;

use crate::common::{Scratch, command, dagscope, json_lines, run};
use crate::manifest;

/// The steps at which LLVM 22 is wrong, as file, step and harm. `docs/semantics.md` explains them.
const FAULTS: [(&str, u64, &str); 1] = [("AArch64/trunc-v1i64.ll", 13, "padding")];

#[test]
fn the_corpus_raises_no_false_alarm_and_is_mostly_judged() {
    let totals = Mutex::new(BTreeMap::<&str, u64>::new());
    manifest::check_each(|case| {
        let arguments = ["check", &case.path, "--semantics", "--json", "--llc", "llc-22", "--"];
        let output = run(command().args(arguments).args(&case.llc_flags));
        let report = json_lines(&output.stdout).pop().ok_or(output.stderr)?;
        let counts = ["/changing_steps", "/not_checked", "/generic/steps", "/generic/judged"];
        for name in counts.into_iter().chain(["/hvx_shuffles/steps", "/hvx_shuffles/judged"]) {
            *totals.lock().unwrap().entry(name).or_default() +=
                report["semantics"].pointer(name).unwrap().as_u64().unwrap();
        }
        let expected = FAULTS.iter().filter(|fault| case.path.ends_with(fault.0)).map(|fault| (fault.1, fault.2));
        let findings = report["semantics"]["findings"].as_array().unwrap();
        let is_as_expected = findings.iter().map(step_and_harm).eq(expected);
        is_as_expected.then_some(()).ok_or(report["diagnosis"].as_str().unwrap().to_owned())
    });
    let totals = totals.into_inner().unwrap();
    println!("{totals:?}");
    for (kind, least, percent) in [("generic", 4000, 85), ("hvx_shuffles", 50, 98)] {
        let [steps, judged] = ["steps", "judged"].map(|count| totals[&*format!("/{kind}/{count}")]);
        assert!(steps >= least && judged * 100 >= steps * percent, "{totals:?}");
    }
}

fn step_and_harm(finding: &Value) -> (u64, &str) {
    (finding["step"].as_u64().unwrap(), finding["counterexample"]["harm"].as_str().unwrap())
}

#[test]
fn a_large_module_raises_no_false_alarm() {
    let scratch = Scratch::new();
    let (source, module) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/benches/workloads/large-module.cpp"), scratch.path("large.ll"));
    run(Command::new("clang++-22").args(["-O2", "-S", "-emit-llvm", source, "-o", &module])).expect(0);
    let report = json_lines(&dagscope(["check", &module, "--semantics", "--json", "--llc", "llc-22"]).expect(0));
    assert!(report[0]["semantics"]["no_difference"].as_u64().unwrap() > 4000, "{}", report[0]);
}
