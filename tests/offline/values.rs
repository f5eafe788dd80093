//! Verdicts in the window, and values on the graph.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{Scratch, command, dagscope, read};
use crate::window::script::play;

const WRONG: &str = "assets/recordings/x86-miscompile.ll.dagtrace";
/// Step 18 turns `t8 = (t2 << 3) | 1384` into `t15 = (t2 | 173) << 3`.
const ARM: &str = "tests/fixtures/arm-shift.dagtrace";
const SHUFFLES: &str = "tests/fixtures/shuffle-pairs.dagtrace";

fn show(input: &str, arguments: &str) -> String {
    dagscope(["show", input].into_iter().chain(arguments.split(' '))).expect(0)
}

#[test]
fn the_window_leads_to_a_wrong_step_and_draws_its_counterexample() {
    let script = "expect text 'Step 36 changes the meaning' \n expect text 'differs: 1' \n expect no-text judging
        expect text 'phase combine after types; wrong steps: 1' \n expect no-text 'combine 1; wrong'
        expect verdict not-checked \n expect no-text 'not judged yet' \n expect idle
        key V \n expect step 36 \n expect verdict differs \n expect text 'step 36: t23 select; differs'
        expect value t32 poison \n expect text 't32 select is poison because' \n expect text '(before the step)' \n expect value t15 none
        pin node t32 \n set t2 7 \n set t4 9 \n set t6 0x10 \n expect still
        expect value t11 0xfe \n expect value t13 0x1 \n expect value t23 0x7 \n expect value t32 poison
        set t6 0x11 \n expect value t23 0x9
        key Right \n expect verdict none \n expect value t11 0xff \n expect value t23 none
        key Shift+E \n expect value t11 none
        key E \n expect text 'This step has no counterexample'
        key Shift+V \n click 'Use its inputs' \n expect text 'values for the given inputs' \n expect value t32 poison
        key Shift+PageDown \n expect no-text 'Clear inputs' \n expect idle";
    play(&[WRONG], script);
}

#[test]
fn verdicts_come_while_the_trace_still_grows() {
    let saved = read(WRONG);
    let (header, function) = saved[..saved.find(r#"{"function":{"name":"main""#).unwrap()].split_once('\n').unwrap();
    let wrong = function.lines().position(|line| line.contains(r#""counter":33"#)).unwrap();
    let fifth: String = function.split_inclusive('\n').take(wrong + 5).collect();
    let whole = format!("{header}\n{}", function.repeat(4));
    // The window takes events 512 at a time.
    let padding = "{\"stack\":[]}\n".repeat(1024 - whole.lines().count() - fifth.lines().count());
    let start = whole + &padding + &fifth;
    let scratch = Scratch::new();
    let script = "drop /dev/stdin \n wait text '4 steps change the meaning'
        key End \n expect text 't23 select; not judged yet'
        key P \n wait text 'This step changes the meaning' \n expect verdict differs
        expect text 'steps so far' \n expect text judging";
    let arguments = ["screenshot", "--script", &scratch.write("script", script), "-o", &scratch.path("window.png")];
    let mut window = command().args(arguments).stdin(Stdio::piped()).spawn().unwrap();
    let mut pipe = window.stdin.take().unwrap();
    // The pipe stays open, and closes only to end a script that waits in vain.
    std::thread::spawn(move || {
        pipe.write_all(start.as_bytes()).unwrap();
        std::thread::sleep(Duration::from_secs(300));
    });
    assert!(window.wait().unwrap().success());
}

#[test]
fn a_script_waits_for_all_of_a_long_trace_only_when_it_asks_for_wrong_steps() {
    let saved = read(WRONG);
    let (header, function) = saved[..saved.find(r#"{"function":{"name":"main""#).unwrap()].split_once('\n').unwrap();
    // Blocks that only build a graph are checked at once, and each counts as a change.
    let filler = concat!(
        r#"{"block":{"name":"filler"}}"#,
        "\n{\"phase\":\"build\"}\n",
        r#"{"step":{"kind":"build","effects":{"added":[{"id":0,"op":"EntryToken","types":"ch"}]}}}"#,
        "\n"
    );
    let end = r#"{"end":{"reason":"finished"}}"#;
    let scratch = Scratch::new();
    let trace = scratch.write("long.dagtrace", format!("{header}\n{function}{}{function}{end}\n", filler.repeat(5000)));
    let script = "expect text 'judged in part' \n expect text 'Step 36 changes the meaning' \n expect idle
        key V \n expect verdict differs \n expect text 'Wrong step 1 of 2' \n expect no-text 'judged in part'";
    play(&[&trace], script);
}

#[test]
fn typed_inputs_flow_through_the_steps_of_a_block() {
    let script = "expect verdict no-difference \n expect text 'step 18: t8 or; no difference found' \n expect text proof
        key V \n expect step 18 \n expect text 'No step was found to differ'
        key 0 \n key F \n expect text 't15 = unknown' \n expect value t15 none
        click 'Input t2' \n type 2
        expect value t6 0x10 \n expect value t8 0x578 \n expect value t14 0xaf \n expect value t15 0x578
        type z \n expect text 't2: ' \n expect value t2 unknown \n expect value t15 none
        key Backspace \n key Escape
        key Left \n expect value t8 0x578 \n expect value t15 none
        key Right \n click node t14 \n click 'Input t14' \n type poison \n expect value t15 poison \n expect value t8 0x578
        key Escape \n click 'Clear inputs' \n expect value t8 none
        click 'Random inputs' \n expect no-text 't15 = unknown' \n expect text 'value t15 = 0x'";
    play(&[ARM, "--step", "18"], script);
}

#[test]
fn show_adds_values_in_every_format() {
    let text = show(ARM, "--step 18 --diff --set t2=2");
    assert!(text.contains(";   t2 = 0x2 (input)\n") && text.contains(";   t15 = 0x578 (1400)\n"), "{text}");
    assert!(show(ARM, "--step 18 --set t2=2 --format dot").contains(r#"label="0xaf""#));
    assert!(show(ARM, "--step 17..19 --set t2=2 --format html").contains(">0xaf</text>"));
    assert_eq!(show(ARM, "--step 18 --values"), show(ARM, "--step 18"));

    let flow = |arguments: &str| {
        let shown: Value =
            serde_json::from_str(&show(WRONG, &format!("--step 36 --diff --format json {arguments}"))).unwrap();
        shown["flow"].clone()
    };
    let row =
        |flow: &Value, name: &str| flow["values"].as_array().unwrap().iter().find(|it| it["value"] == name).cloned();
    let found = flow("--values");
    assert_eq!((&found["source"], &found["differing"]), (&json!("counterexample"), &json!(["t23", "t32"])));
    assert_eq!(row(&found, "t32"), Some(json!({"value": "t32", "input": false, "before": null, "after": "poison"})));
    let given = flow("--set t6=0x1234 --set t2=-1");
    assert_eq!(row(&given, "t7").unwrap()["after"], "0x34");
    assert_eq!(row(&given, "t23").unwrap()["before"], "unknown");
    assert_eq!(row(&given, "t4"), Some(json!({"value": "t4", "input": true, "before": "unknown", "after": "unknown"})));
    assert_eq!(row(&flow("--values --set t2=77"), "t32").unwrap()["after"], "poison");
}

#[test]
fn bad_settings_name_their_cause() {
    let attempt = |input, steps, setting| dagscope(["show", input, "--step", steps, "--set", setting]);
    attempt(ARM, "18", "t2").expect_error(&["such as t2=5"]);
    attempt(ARM, "18", "t99=1").expect_error(&["there is no t99 at step 18"]);
    attempt(ARM, "18", "t2=five").expect_error(&["--set t2", "five"]);
    attempt(ARM, "18", "t2:1=0").expect_error(&["type ch"]);
    attempt(ARM, "18", "t2:5=0").expect_error(&["no result 5"]);
    attempt(WRONG, "0..last", "t2=0").expect_error(&["one block"]);
    attempt("tests/fixtures/two-ivs.dagtrace", "0", "t2=0").expect_error(&["DAGs only"]);
}

#[test]
fn values_move_nothing_and_cover_no_text() {
    let texts = |svg: &str| -> Vec<(String, [f32; 4])> {
        let document = roxmltree::Document::parse(svg).unwrap();
        let in_node = |it: &roxmltree::Node| it.has_tag_name("text") && it.parent().unwrap().has_attribute("id");
        let place = |it: roxmltree::Node| {
            let [x, y, size] = ["x", "y", "font-size"].map(|name| it.attribute(name).unwrap().parse::<f32>().unwrap());
            let text = it.text().unwrap().to_owned();
            let width = text.chars().count() as f32 * size * 0.6;
            (text, [x, y - 0.8 * size, x + width, y + 0.1 * size])
        };
        document.descendants().filter(in_node).map(place).collect()
    };
    let cases = [
        (
            WRONG,
            "--step 36",
            "--set t2=0x123456789abcdef0 --set t4=0x123456789abcdef1 --set t6=-3 --set t9=0x123456789abcdef2",
        ),
        (SHUFFLES, "--step 0", "--set t2=<-1,-2,-3,poison> --set t4=<-5,6,7,8>"),
    ];
    for (input, step, settings) in cases {
        let plain = texts(&show(input, &format!("{step} --diff --format svg")));
        let (kept, tags): (Vec<_>, Vec<_>) = texts(&show(input, &format!("{step} --diff --format svg {settings}")))
            .into_iter()
            .partition(|it| plain.contains(it));
        assert_eq!(kept, plain);
        assert!(tags.len() >= 4, "{tags:?}");
        for (index, (text, own)) in tags.iter().enumerate() {
            let meets =
                |other: &[f32; 4]| own[0] < other[2] && other[0] < own[2] && own[1] < other[3] && other[1] < own[3];
            assert_eq!(plain.iter().chain(&tags[..index]).find(|(_, other)| meets(other)), None, "under {text}");
        }
    }
}
