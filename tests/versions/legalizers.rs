//! Every build's legalizers are followed node by node.

use regex::Regex;
use serde_json::{Value, json};

use crate::builds::{ALL, ASSERTIONS, Build, WITH_EVERY_TARGET};
use crate::common::json_lines;

const INPUT: &str = "assets/examples/legalize.ll";

fn inner_steps(build: Build, input: &str, flags: &[&str]) -> Vec<Value> {
    let steps =
        json_lines(&build.dagscope(&[&["steps", input, "--into", "all", "--json", "--"], flags].concat()).expect(0));
    steps.into_iter().filter(|step| step["inner"].is_number()).collect()
}

/// The action and the types of the parts, for each step on a result of such a node in this function.
fn story(steps: &[Value], function: &str, opcode: &str) -> Value {
    let is_wanted = |step: &&Value| step["function"] == function && step["opcode"] == opcode && step["result"] == 0;
    steps.iter().filter(is_wanted).map(|step| json!([step["action"], step["part_types"]])).collect()
}

#[test]
fn each_build_shows_halves_and_the_types_on_the_way() {
    for build in ALL {
        let steps = inner_steps(build, INPUT, &["-O2"]);
        assert_eq!(story(&steps, "mul128", "mul"), json!([["expand", ["i64", "i64"]]]), "{build:?}");
        let quarters =
            json!([["split", ["v8i32", "v8i32"]], ["split", ["v4i32", "v4i32"]], ["split", ["v4i32", "v4i32"]]]);
        assert_eq!(story(&steps, "quarters", "add"), quarters, "{build:?}");
        assert!(steps.iter().all(|step| step["kind"] != "unattributed"), "{build:?}");
        assert!(
            steps.iter().any(|step| step["phase"] == "legalize-vectors" && step["action"] == "custom"),
            "{build:?}"
        );
    }
    for build in WITH_EVERY_TARGET {
        let steps = inner_steps(build, INPUT, &["-mtriple=aarch64"]);
        assert_eq!(story(&steps, "odd", "uaddsat"), json!([["widen", ["v4i17"]], ["promote", ["v4i32"]]]), "{build:?}");
        let steps = inner_steps(build, INPUT, &["-mtriple=riscv64"]);
        assert!(steps.iter().any(|step| step["opcode"] == "mul" && step["libcall"] == "__multi3"), "{build:?}");
    }
}

/// Checks the type legalizer's steps, and the actions of the operation legalizer's, against the assertions build's log.
/// Returns how many there are of each, or `None` if that build cannot compile the input.
pub fn agree_with_own_log(input: &str, flags: &[&str]) -> Option<[usize; 2]> {
    let log = ASSERTIONS.compile(input, &[flags, &["-debug-only=legalize-types,legalizedag"]].concat())?.stderr;
    let steps = inner_steps(ASSERTIONS, input, flags);
    let handler =
        Regex::new(r"(?m)^(Soft promote|\w+) (?:integer|float|half|node) (result|operand)[ \d]*: (t\d+):").unwrap();
    let logged: Vec<_> =
        handler.captures_iter(&log).map(|it| json!([it[1].to_lowercase().replace(' ', "-"), it[2], it[3]])).collect();
    let of_types = steps.iter().filter(|it| it["phase"].as_str().unwrap().contains("types") && it["node"].is_string());
    let slot = |step: &Value| if step["result"].is_number() { "result" } else { "operand" };
    let recorded: Vec<_> = of_types.map(|step| json!([step["action"], slot(step), step["node"]])).collect();
    assert_eq!(recorded, logged, "{input}");

    // The log does not say where a phase ends, so each step must be the next of its node to have that action.
    let attempts = [
        ("Trying custom legalization", "custom"),
        ("Trying to expand node", "expand"),
        ("Trying to convert node to libcall", "libcall"),
        ("Trying to promote node", "promote"),
    ];
    let mut visits = log.split("\nLegalizing: ").skip(1).filter_map(|visit| {
        let action = attempts.iter().filter_map(|(line, action)| Some((visit.find(line)?, *action))).max()?.1;
        Some((visit.split(':').next()?, action))
    });
    let is_logged = |step: &&Value| {
        !["load", "store"].contains(&step["opcode"].as_str().unwrap_or("load")) && step["action"] != "legal"
    };
    let of_operations: Vec<_> = steps.iter().filter(|step| step["phase"] == "legalize").filter(is_logged).collect();
    for step in &of_operations {
        // An expansion may itself be a call, and a declined lowering with no expansion goes through the same function.
        let agrees = |action| step["action"] == action || step["libcall"].is_string() && action == "expand";
        let is_declined = |action| action == "libcall" && step["parts"] == json!([]);
        assert!(
            visits.any(|(node, action)| step["node"] == node && (agrees(action) || is_declined(action))),
            "{input}: {step}"
        );
    }
    Some([recorded.len(), of_operations.len()])
}

#[test]
fn inner_steps_are_those_of_the_assertions_builds_own_log() {
    for triple in ["-mtriple=x86_64", "-mtriple=i686", "-mtriple=aarch64", "-mtriple=thumbv6m"] {
        assert!(agree_with_own_log(INPUT, &[triple]).unwrap().iter().all(|&count| count > 0));
    }
}
