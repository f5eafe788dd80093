//! Settings, recent files, following edits, the command palette and the help sheet, in the real window.

use std::path::Path;
use std::time::Duration;

use resvg::tiny_skia::Pixmap;
use serde_json::{Value, json};

use crate::common::{Scratch, command, dagscope, json_lines, read, run};
use crate::window::script::{attempt, play};

const ARM: &str = "tests/fixtures/arm-shift.dagtrace";

fn json_in(path: &str) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

fn picture(arguments: &[&str], script: &str) -> Pixmap {
    let scratch = Scratch::new();
    attempt(&scratch, arguments, script).expect(0);
    Pixmap::decode_png(&std::fs::read(scratch.path("window.png")).unwrap()).unwrap()
}

fn is_dark(picture: &Pixmap) -> bool {
    picture.pixels().iter().filter(|pixel| pixel.green() < 80).count() > picture.pixels().len() / 2
}

fn by_palette(query: &str) -> String {
    format!("key Ctrl+P \n type '{query}' \n key Enter \n wait")
}

#[test]
fn choices_come_back_and_unknown_fields_stay() {
    let scratch = Scratch::new();
    let file = scratch.write("s.json", "\u{feff}{\"later\": [1],\r\n\"switches\": {\"other\": true}}");
    let arguments = [ARM, "--settings", &file];
    play(
        &arguments,
        &format!("expect text 'step 3:' \n key Ctrl+T \n key H \n key L \n key Shift+R \n {}", by_palette("play 30")),
    );
    let stored = json_in(&file);
    assert_eq!(
        stored["switches"],
        json!({"box_leaves": true, "changes_only": true, "ignore_edits": true, "other": true})
    );
    assert_eq!(json!([stored["version"], stored["later"], stored["play_speed"]]), json!([1, [1], 30]));
    assert!(is_dark(&picture(&arguments, "expect no-text 'step 3:' \n expect idle")));
    assert!(!is_dark(&picture(&arguments, "key Ctrl+T")));
}

#[test]
fn panels_resize_and_keep_their_size() {
    let scratch = Scratch::new();
    let file = scratch.path("new/folder/s.json");
    let arguments = [ARM, "--settings", &file, "--step", "18"];
    let dividers = [
        ("Left", "left", "-30 0"),
        ("Right", "right", "30 0"),
        ("Upper left", "outline", "0 -30"),
        ("Upper right", "step", "0 -30"),
        ("Lower right", "worklist", "0 -30"),
        ("Bottom", "open pane", "0 30"),
    ];
    let drags = dividers.map(|(label, _, by)| format!("drag '{label} divider' {by}")).join("\n");
    let shrink = || {
        play(&arguments, &format!("key 2 \n {drags}"));
        dividers.map(|(_, name, _)| json_in(&file)["panels"][name].as_i64().expect(name))
    };
    let (first, second) = (shrink(), shrink());
    assert!(first.iter().zip(second).all(|(first, second)| (first - 30 - second).abs() <= 1), "{first:?} {second:?}");
}

#[test]
fn a_moved_panel_stays_where_it_is_put() {
    let scratch = Scratch::new();
    let file = scratch.path("s.json");
    let arguments = [ARM, "--settings", &file, "--step", "18"];
    play(&arguments, "drag 'grip of worklist' -900 300 \n expect text 'next on top' \n expect idle");
    let left = json_in(&file)["arrangement"]["rows"][0]["columns"][0].to_string();
    assert!(left.contains("outline") && left.contains("worklist"), "{left}");
    play(
        &arguments,
        "expect no-text 'Lower right divider' \n click View \n click 'Reset the panels' \n expect text 'Lower right divider'",
    );
    assert!(json_in(&file)["arrangement"].is_null());
}

#[test]
fn the_next_rewrite_passes_dead_nodes_and_chains_can_be_hidden() {
    play(
        &[ARM],
        "expect mark t8 none \n click 'Next rewrite' \n expect step 18 \n key Comma \n expect step 18 \n key Period \n expect no-text 'Step 19'",
    );
    let chains = |more: &[&str]| {
        let picture = dagscope([&["show", ARM, "--step", "0", "--format", "svg"], more].concat()).expect(0);
        picture.matches("t11 is operand 0").count()
    };
    assert_eq!([chains(&[]), chains(&["--no-chains"])], [1, 0]);
}

#[test]
fn recent_files_open_from_the_start_page_the_menu_and_the_palette() {
    let scratch = Scratch::new();
    let (file, mine) = (scratch.path("s.json"), scratch.write("mine.dagtrace", read(ARM)));
    let settings = ["--settings", &file];
    play(&settings, &format!("drop {mine} \n wait \n drop {ARM} \n wait \n drop missing.ll \n wait"));
    assert_eq!(json_in(&file)["recent"].as_array().unwrap().len(), 2);
    let opens = |how: &str| format!("{how} \n wait \n expect step 0 \n key Ctrl+W \n");
    let ways = ["click mine.dagtrace", &by_palette("recent mine")].map(opens).concat();
    let by_menu =
        format!("drop {ARM} \n wait \n key End \n click File \n click 'a recent file' \n click mine.dagtrace");
    play(&settings, &(ways + &opens(&by_menu)));
    assert_eq!(json_in(&file)["recent"][0], json!(Path::new(&mine).canonicalize().unwrap()));
    play(&settings, &format!("expect text 'Recent files' \n {} \n expect no-text mine", by_palette("forget")));
}

#[test]
fn damaged_or_newer_settings_are_reported_and_left_alone() {
    let scratch = Scratch::new();
    for (text, cause) in [("{\"theme\": \"dark\",", "line 1"), ("{\"version\": 2}", "newer dagscope")] {
        let file = scratch.write("s.json", text);
        attempt(&scratch, &[ARM, "--settings", &file], "").expect_error(&[&file, cause]);
        assert_eq!(read(file), text);
    }
}

#[test]
fn a_plain_screenshot_neither_reads_nor_writes_the_users_settings() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("dagscope")).unwrap();
    let text = r#"{"switches": {"changes_only": true}}"#;
    let file = scratch.write("dagscope/settings.json", text);
    let script = scratch.write("script", "expect text 'step 3:' \n key Ctrl+T");
    let arguments = ["screenshot", ARM, "--script", &script, "-o", &scratch.path("x.png")];
    run(command().env("XDG_CONFIG_HOME", scratch.path("")).args(arguments)).expect(0);
    assert_eq!(read(file), text);
}

#[test]
fn an_edit_is_recorded_in_the_same_place_and_a_broken_one_keeps_the_trace() {
    let scratch = Scratch::new();
    let original = read("assets/examples/arm-shift.ll");
    let longer = original
        .replace("define i32 @offset", "define i32 @first(i32 %x) {\n  ret i32 %x\n}\ndefine i32 @offset")
        .replace("  ret i32 %sum", "  %more = xor i32 %sum, %index\n  ret i32 %more");
    let fold_in = |text: &str| {
        let arguments = ["steps", &scratch.write("other.ll", text), "--engine", "builtin", "--changed", "--json"];
        let steps = json_lines(&dagscope(arguments).expect(0));
        steps.iter().find(|step| step["opcode"] == "or").expect("a fold of the or")["step"].to_string()
    };
    let (before, after) = (fold_in(&original), fold_in(&longer));
    assert_ne!(before, after);

    let input = scratch.write("f.ll", &original);
    let edits = [
        (longer.as_str(), format!("expect step {after} \n expect text 'f.ll changed on disk'")),
        ("define nonsense", format!("expect step {after} \n expect text Error")),
        (original.as_str(), format!("expect step {before} \n expect no-text Error")),
    ];
    // Each picture tells the editor below that the window is ready for the next edit.
    let signal = |turn: usize| scratch.path(&format!("{turn}.png"));
    let turns = edits.iter().enumerate();
    let script: String = turns
        .map(|(turn, (_, check))| format!("screenshot {} \n wait edit \n {check} \n expect idle \n", signal(turn)))
        .collect();
    std::thread::scope(|scope| {
        let window = scope.spawn(|| play(&[&input, "--engine", "builtin", "--step", &before], &script));
        for (turn, (text, _)) in edits.iter().enumerate() {
            while !Path::new(&signal(turn)).exists() && !window.is_finished() {
                std::thread::sleep(Duration::from_millis(10));
            }
            match turn {
                1 => std::fs::write(&input, text).unwrap(),
                _ => std::fs::rename(scratch.write("f.ll.new", text), &input).unwrap(),
            }
        }
    });
}

#[test]
fn the_palette_reaches_what_the_menus_have() {
    let script = [
        "key Ctrl+P \n type zebra \n expect text 'Nothing that can' \n key Enter \n key Escape \n expect no-text Nothing",
        &by_palette("example arm-shift"),
        "key Ctrl+P \n type ' step' \n key Escape \n expect step 0",
        "key Ctrl+P \n key Down 2 \n key Up 2 \n expect text '1 of' \n key Down \n expect text '2 of' \n key Up",
        "key Enter \n expect step 1",
        &by_palette("without combined-set"),
        "key Ctrl+P \n type 'what if' \n expect text 'With combined-set' \n expect text 'Take all back' \n key Escape",
        &by_palette("export diff dot"),
        "expect text 'Export the diff of step' \n key Escape",
        &by_palette("theme: dark"),
        "expect idle",
    ];
    assert!(is_dark(&picture(&["--engine", "builtin"], &script.join("\n"))));
}

#[test]
fn the_typed_extension_sets_the_format_of_an_export() {
    let scratch = Scratch::new();
    let names = ["x.svg", "x.DOT", "x.json"];
    let export = |name: &str| format!("key Ctrl+E \n type {} \n key Enter \n", scratch.path(name));
    let script = names.map(export).concat() + &export("x.dagtrace") + &export("x.jpg") + "expect text 'must end in'";
    play(&[ARM, "--step", "18"], &script);
    for name in names {
        let shown = scratch.path(&format!("shown-{name}"));
        dagscope(["show", ARM, "--step", "18", "--diff", "-o", &shown]).expect(0);
        assert_eq!(read(scratch.path(name)), read(shown));
    }
    assert_eq!(read(scratch.path("x.dagtrace")), read(ARM));
    assert!(!Path::new(&scratch.path("x.jpg")).exists());
}

#[test]
fn the_help_sheet_fits_the_window_and_scrolls_by_key_in_a_small_one() {
    let end = "'drag to pan'";
    let script = format!(
        "key F1 \n expect text 'Next step' \n expect text Ctrl+P \n expect text {end}
        resize 800 500 \n expect no-text {end} \n key PageDown 9 \n expect text {end} \n expect idle"
    );
    play(&[], &script);
}

#[test]
fn further_groups_are_submenus_and_the_palette_opens_while_typing() {
    let script = format!(
        "click View \n click 'In the graph' \n click \"Select the step's node\" \n expect selected t8
        click Go \n click \"A node's history\" \n click origin \n expect step 0
        key Slash \n type shl \n {} \n expect step 39",
        by_palette("last step")
    );
    play(&[ARM, "--step", "18"], &script);
}

#[test]
fn the_legend_is_under_the_graph_and_whole_on_the_help_sheet() {
    let script = "expect text 'Legend: added' \n expect text 'Legend: removed' \n expect no-text 'Legend: on a cycle'
        key F1 \n expect text 'Legend: on a cycle' \n expect text 'Legend: instruction'";
    play(&[ARM, "--step", "18"], script);
}

#[test]
fn a_web_page_comes_from_the_menu_the_palette_and_the_extension() {
    let scratch = Scratch::new();
    let ways = [
        ("click File \n click 'Export a web page' \n click 'This block…'".to_owned(), "0..39"),
        (by_palette("web page phase"), "15..29"),
        ("key Ctrl+E".to_owned(), "15..29"),
    ];
    for (index, (way, steps)) in ways.iter().enumerate() {
        let (exported, shown) = (scratch.path(&format!("{index}.html")), scratch.path("shown.html"));
        play(&[ARM, "--step", "18"], &format!("{way} \n type {exported} \n key Enter \n expect text Exported"));
        dagscope(["show", ARM, "--step", steps, "--diff", "-o", &shown]).expect(0);
        assert!(read(exported) == read(shown), "{way}");
    }
}

#[test]
fn a_typed_path_may_start_at_home_and_a_wrong_one_is_named() {
    let scratch = Scratch::new();
    scratch.write("my trace.dagtrace", read(ARM));
    let script = "key Ctrl+O \n type '~/my trace.dagtrace' \n key Enter \n wait \n key End \n expect step 39
        key Ctrl+O \n type ~/absent.ll \n key Enter \n wait \n expect text absent.ll \n expect step 39
        key Ctrl+E \n type ~/taken.svg \n expect text 'will be replaced' \n key Escape";
    let (script, taken) = (scratch.write("script", script), scratch.write("taken.svg", "mine"));
    let arguments = ["screenshot", "--script", &script, "-o", &scratch.path("x.png")];
    run(command().env("HOME", scratch.path("")).args(arguments)).expect(0);
    assert_eq!(read(taken), "mine");
}

#[test]
fn the_current_step_stays_listed_when_the_window_shrinks() {
    play(&[ARM, "--step", "18"], "resize 1000 600 \n expect text 'step 18: t8' \n expect idle");
}
