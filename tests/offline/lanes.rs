//! Lane maps and the text of the whole graph, in the window and in files.

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope};
use crate::window::script::play;

const PAIRS: &str = "assets/examples/shuffle-pairs.ll";

fn at<'a>(input: &'a str, step: &'a str) -> [&'a str; 5] {
    [input, "--engine", "builtin", "--step", step]
}

fn show(step: &str, more: &[&str]) -> String {
    dagscope([&["show"][..], &at(PAIRS, step), more].concat()).expect(0)
}

#[test]
fn a_diff_gives_the_masks_of_a_fold() {
    let masks = "\
; inner t5  <7,0,4,1> of t2, t4
; outer t7  <2,u,u,0> of t5, undef
; composed  <4,u,u,7> of t2, t4
; identity  <0,1,2,3> of t4
; Folded to the input t4 itself.
";
    let text = show("23", &["--diff"]);
    assert!(text.contains(masks), "{text}");
    assert!(!show("23", &[]).contains("composed") && !show("22..23", &["--diff"]).contains("composed"));

    let record: Value = serde_json::from_str(&show("63", &["--diff", "--format", "json"])).unwrap();
    let stages = json!([
        {"name": "inner", "node": "t5", "operands": ["t2", "t4"], "mask": [6, 2, 5, 1]},
        {"name": "outer", "node": "t7", "operands": ["t5", "undef"], "mask": [0, 2, 2, 0]},
        {"name": "composed", "node": null, "operands": ["t2", "t4"], "mask": [6, 5, 5, 6]},
        {"name": "result", "node": "t12", "operands": ["t4", "undef"], "mask": [2, 1, 1, 2]},
    ]);
    assert_eq!(
        record["diff"]["lanes"],
        json!({"stages": stages, "outcome": "folded", "result": "t12", "departures": []})
    );
}

#[test]
fn a_fold_invites_to_its_lanes_and_a_hover_follows_one() {
    let script = "click 'Show how the masks compose' \n expect text 'Folded to the input t2 itself'
        expect text 'outer t7 lane 0 ← t5 lane 2 ← t2 lane 0' \n expect text 'outer t7 lane 3: undefined'
        expect text 'identity lane 3 ← t2 lane 3'
        expect no-text 'mask[1]' \n hover 'inner t5 lane 1 ← t4 lane 1' \n expect text 'mask[1] = 5' \n expect idle
        click 'b = t4' \n expect selected t4
        key 6 \n expect no-text 'composed lane' \n key 6 \n expect text 'composed lane'
        key Escape \n key Home \n expect text 'Select a vector_shuffle'
        key F \n click node t5 \n expect text 'shuffle t5 lane 3 ← t2 lane 1' \n expect no-text composed";
    play(&at(PAIRS, "5"), script);
}

#[test]
fn a_refused_fold_shows_as_refused() {
    let script = "key 6 \n expect text 'Not folded: merge_shuffle_pair was refused' \n expect text 'composed lane 0'
        expect no-text identity";
    play(&[PAIRS, "--without", "shuffle-pairs", "--step", "5"], script);
}

#[test]
fn all_128_lanes_of_a_shuffle_are_on_screen() {
    let mask: Vec<String> =
        (0..128).map(|lane| if lane == 5 { "u".into() } else { (255 - 2 * lane).to_string() }).collect();
    let dag = format!(
        "t0: ch,glue = EntryToken
         t2: v128i8,ch = CopyFromReg t0, Register:v128i8 %0
         t4: v128i8,ch = CopyFromReg t0, Register:v128i8 %1
         t5: v128i8 = vector_shuffle<{}> t2, t4
         t7: ch = CopyToReg t0, Register:v128i8 %2, t5",
        mask.join(",")
    );
    let scratch = Scratch::new();
    let script = "click node t5 \n click 'Show the lanes of t5' \n expect text 'lane 0 ← t4 lane 127'
        expect text 'lane 5: undefined' \n hover 'lane 127 ← t2 lane 1' \n expect text 'mask[127] = 1' \n expect idle";
    play(&at(&scratch.write("wide.dag", dag), "0"), script);
}

#[test]
fn the_text_marks_the_step_selects_and_copies() {
    let script = "key 5 \n expect text 'line ▶- t7: v4i32 = vector_shuffle<0,0,3,2> t5, undef:v4i32'
        expect text 'line + t12: v4i32 = vector_shuffle<3,3,0,1> t2' \n expect text 'line ~ t10: ch,glue = CopyToReg'
        click 'line t0: ch' \n expect selected t0
        click 't12 in the line of t10' \n expect selected t12
        key Ctrl+C \n expect copied 't12: v4i32 = vector_shuffle<3,3,0,1> t2, undef:v4i32'
        key Shift+Down \n expect selected t10 \n key Shift+Up 2 \n expect selected t2
        key Shift+C \n expect copied 't0: ch,glue = EntryToken' \n expect copied 't12: v4i32'
        key D \n expect no-text 'line ▶-' \n expect text 'line t12: ' \n expect idle
        key 5 \n expect no-text 'line t12: '";
    play(&at(PAIRS, "41"), script);
}

#[test]
fn a_long_text_makes_only_the_lines_on_screen_and_follows_the_selection() {
    let mut dag = "t0: ch,glue = EntryToken\nt2: i32,ch = CopyFromReg t0, Register:i32 %0\n".to_owned();
    dag.extend((3..100).map(|id| format!("t{id}: i32 = mul t{}, t{}\n", id - 1, id - 1)));
    dag += "t101: ch = CopyToReg t0, Register:i32 %1, t99\n";
    let scratch = Scratch::new();
    let script = "key 5 \n expect text 'line t0: ' \n expect no-text 'line t101: '
        key Shift+Up \n expect selected t101 \n expect text 'line t101: ' \n expect no-text 'line t0: '
        click 't0 in the line of t101' \n expect text 'line t0: ' \n expect mark t0 none";
    play(&at(&scratch.write("long.dag", dag), "0"), script);
}

#[test]
fn the_text_follows_a_comparison_of_steps() {
    let script = "key 5 \n key A \n key Left \n expect text 'line + t12: ' \n key Shift+C \n expect copied 't12: v4i32'
        key A \n expect no-text 'line + t12: ' \n expect no-text 'line t12: ' \n key Shift+C \n expect copied 't7: v4i32'";
    play(&at(PAIRS, "41"), script);
}
