//! `check --prove` raises no false alarm and proves most of what it is meant to, and each step can be written as IR.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::BufReader;
use std::process::Command;
use std::sync::Mutex;

use dagscope::internal::{Format, Reader, Trace, ValueSource, View, render};

use crate::common::{Scratch, command, dagscope, json_lines, run};
use crate::manifest;

/// The files that LLVM 22 miscompiles, with the rule at fault. `docs/semantics.md` explains them.
const FAULTS: [(&str, &str); 1] = [("AMDGPU/amdpal-msgpack-ps.ll", "DAGTypeLegalizer::PromoteFloatOperand")];

#[test]
fn the_corpus_raises_no_false_alarm_and_is_mostly_proved() {
    let totals = Mutex::new(BTreeMap::<&str, u64>::new());
    manifest::check_each(|case| {
        let arguments = ["check", &case.path, "--prove", "--json", "--llc", "llc-22", "--"];
        let output = run(command().args(arguments).args(&case.llc_flags));
        let report = json_lines(&output.stdout).pop().ok_or(output.stderr)?;
        let counts = ["/changing_steps", "/not_checked", "/proved", "/differs", "/generic/steps", "/generic/judged"];
        for name in counts.into_iter().chain(["/generic/proved", "/hvx_shuffles/steps", "/hvx_shuffles/judged"]) {
            *totals.lock().unwrap().entry(name).or_default() +=
                report["semantics"].pointer(name).map_or(0, |count| count.as_u64().unwrap());
        }
        let expected = FAULTS.iter().filter(|fault| case.path.ends_with(fault.0)).map(|fault| fault.1);
        let is_as_expected = report["suspects"].as_array().into_iter().flatten().map(|step| &step["rule"]).eq(expected);
        is_as_expected.then_some(()).ok_or(report["diagnosis"].as_str().unwrap().to_owned())
    });
    let totals = totals.into_inner().unwrap();
    println!("{totals:?}");
    for (kind, count, least, percent) in
        [("generic", "judged", 15_000, 90), ("generic", "proved", 15_000, 70), ("hvx_shuffles", "judged", 50, 98)]
    {
        let [steps, reached] = ["steps", count].map(|count| totals[&*format!("/{kind}/{count}")]);
        assert!(steps >= least && reached * 100 >= steps * percent, "{totals:?}");
    }
}

#[test]
fn each_pair_for_alive2_passes_the_verifier() {
    let totals = Mutex::new(BTreeMap::<&str, u64>::new());
    manifest::check_each(|case| {
        let scratch = Scratch::new();
        let arguments = ["record", &case.path, "--llc", "llc-22", "-o", &scratch.path("t.dagtrace"), "--"];
        run(command().args(arguments).args(&case.llc_flags)).expect(0);
        let (mut reader, mut trace) =
            (Reader::new(BufReader::new(File::open(scratch.path("t.dagtrace")).unwrap())), Trace::default());
        while let Some(event) = reader.next_event().unwrap() {
            trace.push(event).unwrap();
        }
        let (mut functions, mut declarations) = (String::new(), BTreeSet::new());
        for step in trace.innermost(trace.steps()).filter(|&step| trace.step(step).is_rewrite()) {
            let written = render(&trace, &View::of_step(step), Format::Alive2, ValueSource::None);
            let outcome = match &written {
                Ok(_) => "written",
                Err(error) if error.to_string().contains("no counterpart") => "no counterpart",
                Err(_) => "not judged",
            };
            *totals.lock().unwrap().entry(outcome).or_default() += 1;
            for line in String::from_utf8(written.unwrap_or_default()).unwrap().lines() {
                match line.split(' ').next() {
                    Some("declare" | "target") => _ = declarations.insert(line.to_owned()),
                    Some("define") => functions += &(line.replacen('@', &format!("@step{step}."), 1) + "\n"),
                    _ => functions += &format!("{line}\n"),
                }
            }
        }
        let module = declarations.iter().rev().fold(String::new(), |all, line| all + line + "\n") + &functions;
        let verified =
            run(Command::new("opt-22").args(["-passes=verify", "-disable-output", &scratch.write("pairs.ll", module)]));
        (verified.status == 0).then_some(()).ok_or(verified.stderr)
    });
    let totals = totals.into_inner().unwrap();
    println!("{totals:?}");
    assert!(totals["written"] > 15_000 && totals["written"] > 20 * totals["no counterpart"], "{totals:?}");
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
