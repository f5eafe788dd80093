//! A trace of IndVarSimplify as text, as pictures and in the window.

use serde_json::Value;

use crate::common::{Scratch, dagscope, json_lines, read};
use crate::window::script::play;

/// LLVM 22.1.8 on `two-ivs.ll`.
const TRACE: &str = "tests/fixtures/two-ivs.dagtrace";

fn show(arguments: &[&str]) -> String {
    dagscope(["show", TRACE].iter().chain(arguments)).expect(0)
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is missing from:\n{text}"));
}

#[test]
fn values_go_by_their_names() {
    let diff = show(&["--step", "3", "--diff"]);
    let lines = ["; %neg icmp → false", "- %v = select i1 %neg, i32 1, i32 2", "+ %v = select i1 false, i32 1, i32 2"];
    assert_holds(&diff, &[&lines[..], &["loop %loop · step 3", "; %neg is replaced by false"]].concat());
    let around = show(&["--step", "0", "--around", "%neg"]);
    assert!(around.contains("  %v = select") && !around.contains("%j.wide"), "{around}");

    let why = dagscope(["why", TRACE, "--step", "last", "%i.wide"]).expect(0);
    assert_holds(&why, &["%i.wide sext replaced by %indvars.iv phi", "evolution before: {0,+,1}<nuw><nsw><%loop>"]);
    dagscope(["why", TRACE, "--step", "0", "%k"]).expect_error(&["no %k in two_ivs"]);
    let hits = json_lines(&dagscope(["steps", TRACE, "--find", "%neg on:remove", "--json"]).expect(0));
    assert_eq!(hits.len(), 1);
    assert_eq!([&hits[0]["name"], &hits[0]["kind"], &hits[0]["loop"]], ["%neg", "dead", "%loop"]);
}

#[test]
fn the_last_step_is_a_module_of_replayed_functions() {
    let stored = json_lines(&read(TRACE)).into_iter().find_map(|line| Some(line["assembly"].as_str()?.to_owned()));
    assert!(show(&["--step", "last"]).ends_with(&stored.unwrap()));
    // The steps decide what is printed, whatever the stored result says.
    let scratch = Scratch::new();
    let edited = scratch.write("a.dagtrace", read(TRACE).replace("\"select i1 \"", "\"select nnan i1 \""));
    assert_holds(&dagscope(["show", &edited, "--step", "last"]).expect(0), &["%v = select nnan i1 false"]);
}

#[test]
fn pictures_show_the_loop_with_its_back_edges_and_blocks() {
    let svg = show(&["--step", "2", "--format", "svg"]);
    assert_holds(&svg, &["%i.next is operand 0 of %i", ">back edge<", ">i32 in %loop<"]);
    assert!(!svg.contains("on a cycle") && !svg.contains("%go"));
    let dot = show(&["--step", "0", "--format", "dot"]);
    assert_eq!((dot.matches("dir=back").count(), dot.matches("subgraph cluster_").count()), (2, 3));
    assert_holds(&show(&["--step", "0..last", "--format", "html"]), &["%wide.trip.count = zext"]);

    let json: Value = serde_json::from_str(&show(&["--step", "0", "--format", "json"])).unwrap();
    let phi = json["nodes"].as_array().unwrap().iter().find(|node| node["name"] == "%j").unwrap();
    assert_eq!((&phi["block"], &phi["back_edges"]), (&"%loop".into(), &[2].into()));
    let evolutions = json["indvars"]["evolutions"].as_array().unwrap();
    assert!(evolutions.iter().any(|it| it["value"] == "%j" && it["before"] == "{4,+,2}<nuw><nsw><%loop>"));
}

#[test]
fn what_belongs_to_selection_is_refused() {
    let input = "assets/examples/two-ivs.ll";
    dagscope(["steps", input, "--pass", "indvars", "--skip", "1"]).expect_error(&["--skip", "no counter"]);
    dagscope(["steps", input, "--pass", "indvars", "--override", "a=true"]).expect_error(&["--override"]);
    dagscope(["steps", input, "--pass", "isel", "--without", "deferred-widening"]).expect_error(&["--pass indvars"]);
    dagscope(["bisect", TRACE, "--test", "true {}"]).expect_error(&["instruction selection"]);
    dagscope(["compare", TRACE, "tests/fixtures/arm-shift.dagtrace"]).expect_error(&["IndVars"]);
    assert_holds(&dagscope(["compare", TRACE, TRACE]).expect(0), &["the same rewrites in 1 function"]);
    assert_holds(&dagscope(["check", TRACE]).expect(0), &["ok"]);
}

#[test]
fn the_window_shows_ir_and_evolutions() {
    let script = "expect text '%neg icmp → false' \n expect text 'Legend: back edge' \n expect text 'phase loop %loop'
        expect text '%j before {4,+,2}<nuw><nsw><%loop>' \n key 5 \n click '%i in the line of %i.wide'
        key Ctrl+C \n expect copied '%i = phi i32' \n key B \n expect text 'Set the breakpoint on %i'
        key F5 \n expect step 9 \n key Ctrl+B \n expect text 'not on IndVars'";
    play(&[TRACE, "--step", "3"], script);
}

#[test]
fn the_window_chooses_the_pass_and_shows_the_built_in_lists() {
    let script = "click IndVarSimplify \n drop assets/examples/two-ivs.ll \n wait \n key Right 4
        expect text 'pending phis %i' \n expect text 'widening %j → sext to i64' \n click 'listed %j.next'
        expect text 'operand 0: %j = phi' \n click 'What if' \n expect no-text 'Without combined-set'
        click 'Without deferred-widening' \n wait \n expect text '(without deferred-widening)' \n key 9
        key Ctrl+R \n click 'Instruction selection' \n expect text 'Dropped with the change of engine or pass'
        click Back \n click File \n click 'Open an example' \n click arm-shift.ll \n wait \n expect text 'initial DAG, '
        key Ctrl+I \n wait \n expect text 'initial IR, 4 instructions'";
    play(&["--engine", "builtin"], script);
}
