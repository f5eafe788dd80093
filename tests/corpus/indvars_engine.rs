//! The built-in IndVarSimplify on LLVM's own tests of that pass. With `--nocapture` it prints the figures.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use regex::Regex;

use crate::common::{Run, Scratch, dagscope, json_lines, read, run};
use crate::manifest;

/// For each function, its integer phis: block, name and width.
type Phis = BTreeMap<String, BTreeSet<(String, String, u32)>>;

fn opt(passes: &str, input: &str) -> Run {
    run(Command::new("opt-22").args(["-S", &format!("-passes={passes}"), input]))
}

/// Of a module as `opt` prints it.
fn phis(module: &str) -> Phis {
    let line = Regex::new(r#"(?m)^define [^@]*@"?([^("]+)|^([^\s:]+):|^  (%\S+) = phi i(\d+) "#).unwrap();
    let (mut all, mut function, mut block) = (Phis::new(), String::new(), String::new());
    for found in line.captures_iter(module) {
        match (found.get(1), found.get(2)) {
            (Some(name), _) => function = name.as_str().into(),
            (_, Some(label)) => block = label.as_str().into(),
            _ => {
                let phi = (block.clone(), found[3].into(), found[4].parse().unwrap());
                all.entry(function.clone()).or_default().insert(phi);
            }
        }
    }
    all
}

/// The phis that are gone, and whose block has a new and wider `%indvars.iv`.
fn widened<'a>(function: &str, before: &'a Phis, after: &'a Phis) -> Vec<&'a str> {
    let (Some(before), Some(after)) = (before.get(function), after.get(function)) else { return Vec::new() };
    let new = || after.difference(before).filter(|(_, name, _)| name.starts_with("%indvars.iv"));
    let gone = before.difference(after).filter(|(block, _, bits)| new().any(|it| it.0 == *block && it.2 > *bits));
    gone.map(|(_, name, _)| name.as_str()).collect()
}

#[test]
fn results_are_valid_and_most_widen_what_llvm_widens() {
    let (scratch, mut files) = (Scratch::new(), 0);
    let (mut with_loops, mut accepted, mut widened_by_llvm, mut same) = (0, 0, 0, 0);
    for entry in std::fs::read_dir(manifest::path("IndVarSimplify")).unwrap() {
        let input = entry.unwrap().path().into_os_string().into_string().unwrap();
        let trace = scratch.path("a.dagtrace");
        dagscope(["record", &input, "--pass", "indvars", "--engine", "builtin", "-o", &trace]).expect(0);
        let shown = dagscope(["show", &trace, "--step", "last"]).expect(0);
        let verified = opt("verify", &scratch.write("result.ll", shown));
        assert_eq!(verified.status, 0, "{input}: {}", verified.stderr);
        let steps = json_lines(&dagscope(["steps", &trace, "--json"]).expect(0));
        assert!(read(&trace).contains("\"finished\""), "{input}");

        let loops = opt("print<loops>", &input);
        let [before, theirs, ours] =
            [&loops.stdout, &opt("indvars", &input).expect(0), &verified.stdout].map(|it| phis(it));
        for report in loops.stderr.split("Loop info for function '").filter(|it| it.contains("Loop at depth")) {
            let function = report.split_once("':").unwrap().0;
            let is_accepted = steps.iter().any(|step| step["function"] == function && step["phase"] == "loop");
            let [theirs, ours] = [&theirs, &ours].map(|after| widened(function, &before, after));
            with_loops += 1;
            accepted += usize::from(is_accepted);
            widened_by_llvm += usize::from(!theirs.is_empty());
            same += usize::from(!theirs.is_empty() && theirs == ours);
            if !is_accepted || theirs != ours {
                println!("{input} {function}: accepted {is_accepted}, LLVM widens {theirs:?}, we widen {ours:?}");
            }
        }
        files += 1;
    }
    println!("accepted {accepted} of {with_loops}; the same widenings in {same} of {widened_by_llvm}");
    assert_eq!(files, 43);
    assert!(with_loops > 150 && accepted * 100 >= with_loops * 99);
    assert!(widened_by_llvm > 50 && same * 100 >= widened_by_llvm * 95);
}
