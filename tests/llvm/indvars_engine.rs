//! The built-in IndVarSimplify, judged by plain `opt` and `lli`.

use std::process::Command;

use crate::common::{Scratch, dagscope, json_lines, read, run};
use crate::random_loops::{RandomLoop, runtime};

const BUILT_IN: [&str; 4] = ["--pass", "indvars", "--engine", "builtin"];

#[test]
fn real_opt_leaves_no_extension_in_the_examples() {
    for name in ["two-ivs", "deferred-widening"] {
        let input = format!("{}/assets/examples/{name}.ll", env!("CARGO_MANIFEST_DIR"));
        let result = run(Command::new("opt-22").args(["-S", "-passes=indvars", &input])).expect(0);
        let body = result.split_once("\nloop:").unwrap().1;
        assert!(body.contains("phi i64") && !body.contains("phi i32") && !body.contains("sext"), "{result}");
    }
}

#[test]
fn awkward_loops_stay_valid() {
    let scratch = Scratch::new();
    let input = "tests/fixtures/awkward-loops.ll";
    let result = dagscope([&["show", input, "--step", "last"], &BUILT_IN[..]].concat()).expect(0);
    let checked = run(Command::new("opt-22").args(["-S", "-passes=verify", &scratch.write("result.ll", &result)]));
    assert_eq!(checked.stderr, "");
    assert!(checked.expect(0).contains("#dbg_value(i32 poison"));
    assert_eq!(result.matches("phi i64").count(), read(input).matches("define ").count(), "{result}");
}

#[test]
fn random_loops_compute_what_they_did() {
    let rules = [("widen-phi", 100), ("eliminate-comparison", 100), ("widen-arithmetic", 100), ("truncate", 30)];
    let rarer = [("widen-comparison", 50), ("eliminate-remainder", 1), ("eliminate-identity", 3)];
    let seed = std::env::var("DAGSCOPE_SEED").map_or(6, |seed| seed.parse().unwrap());
    let (mut rng, scratch) = (fastrand::Rng::with_seed(seed), Scratch::new());
    let (mut module, mut main, mut loops) = (runtime(), String::new(), Vec::new());
    while loops.len() < 250 {
        let (it, number) = (RandomLoop::new(&mut rng), loops.len());
        let calls = it.calls(&mut rng, 24);
        if !calls.is_empty() {
            loops.push(it.definition(&format!("f{number}")));
            let calls: String = calls.iter().map(|it| format!("  call void @f{number}({it})\n")).collect();
            module += &format!("{}define void @try{number}() {{\n{calls}  ret void\n}}\n", loops[number]);
            main += &format!("  call void @try{number}()\n  call void @report(i32 {number})\n");
        }
    }
    let input = scratch.write("input.ll", format!("{module}define i32 @main() {{\n{main}  ret i32 0\n}}\n"));
    let execute = |path: &str| run(Command::new("lli-22").args(["-O0", path])).expect(0);
    let expected = execute(&input);
    assert_eq!(expected.lines().count(), loops.len());

    for order in [&[][..], &["--without", "deferred-widening"]] {
        let trace = scratch.path("loops.dagtrace");
        dagscope([&["record", &input, "-o", &trace], &BUILT_IN[..], order].concat()).expect(0);
        let steps = json_lines(&dagscope(["steps", &trace, "--json"]).expect(0));
        for (rule, least) in rules.into_iter().chain(rarer) {
            let count = steps.iter().filter(|step| step["rule"] == rule).count();
            println!("{rule}: {count}");
            assert!(count >= least, "only {count} steps of {rule}");
        }
        let result = dagscope(["show", &trace, "--step", "last"]).expect(0);
        assert!(result.matches("phi i64").count() >= 100);
        let found = execute(&scratch.write("result.ll", &result));
        if let Some(number) = expected.lines().zip(found.lines()).position(|(expected, found)| expected != found) {
            let after = result.split("define ").find(|it| it.starts_with(&format!("void @f{number}("))).unwrap();
            panic!("this:\n{}\ncomputes something else than:\n{after}", loops[number]);
        }
        assert_eq!(found, expected);
    }
}
