//! The HVX selector's runs, as `show` and the window explain them.

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, read};
use crate::window::script::play;

const PERMUTE: &str = "tests/fixtures/hvx-permute.dagtrace";

fn run_at(trace: &str, step: &str) -> Value {
    let shown = dagscope(["show", trace, "--step", step, "--format", "json"]).expect(0);
    serde_json::from_str::<Value>(&shown).unwrap()["hvx"].take()
}

fn states(run: &Value) -> Vec<String> {
    let state = |turn: &Value| format!("{} {}", turn["node"].as_str().unwrap(), turn["state"].as_str().unwrap());
    run["order"].as_array().unwrap().iter().map(state).collect()
}

#[test]
fn a_run_lasts_from_its_markers_removal_to_its_last_selection() {
    assert_eq!([run_at(PERMUTE, "21"), run_at(PERMUTE, "25")], [Value::Null, Value::Null]);
    assert_eq!(states(&run_at(PERMUTE, "22")), ["t77 next", "t75 waiting", "t74 waiting", "t76 waiting"]);
    let run = run_at(PERMUTE, "23");
    assert_eq!(states(&run), ["t77 selected", "t75 dropped", "t74 next", "t76 dropped"]);
    assert_eq!((&run["marker"], &run["agrees"]), (&json!("t78"), &json!(true)));
    assert_eq!(run["outside"], json!([{"node": "t0", "kept_out_by": "t6"}]));
    let text = dagscope(["show", PERMUTE, "--step", "23"]).expect(0);
    assert!(text.contains("; HVX run: t78 ISEL dominates 4 nodes; computed order agrees with LLVM 22.1.8"), "{text}");
}

#[test]
fn another_order_or_a_missing_selection_is_reported() {
    let (scratch, last) = (Scratch::new(), r#"{"kind":"hvx-select","node":74}"#);
    let others = [
        (r#"{"kind":"hvx-select","node":80}"#, "it has t74 where LLVM 22.1.8 selected t80"),
        (r#"{"kind":"select","node":74}"#, "it has t74 where LLVM 22.1.8 selected nothing more"),
    ];
    for (other, verdict) in others {
        let trace = scratch.write("other.dagtrace", read(PERMUTE).replace(last, other));
        assert_eq!(run_at(&trace, "23")["agrees"], false);
        play(&[&trace, "--step", "23"], &format!("expect text '{verdict}'"));
    }
}

#[test]
fn the_panel_follows_a_run_and_the_graph_shades_it() {
    let script = "expect text Worklist \n key End \n expect no-text Worklist
        click 'run 1:' \n expect step 23 \n expect text 'agrees with LLVM 22.1.8'
        expect text 'selected t77 load, operand count 2' \n expect text 'dropped t75' \n expect text 'next t74'
        expect mark t77 dominated \n expect mark t74 dominated \n expect mark t79 none
        click 't0 EntryToken is outside' \n expect selected t6
        key Left \n expect text 'next t77' \n expect no-text dropped
        key Right 3 \n expect mark t77 none \n expect text 'no run at this step'";
    play(&[PERMUTE], script);
}

#[test]
fn a_picture_shades_the_set_only_during_the_run() {
    let has_shade = |step| dagscope(["show", PERMUTE, "--step", step, "--format", "svg"]).expect(0).contains("#d9cdf7");
    assert_eq!(["21", "22", "24", "25"].map(has_shade), [false, true, true, false]);
}
