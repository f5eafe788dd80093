//! The real window, on saved traces.

#[path = "../common/script.rs"]
pub mod script;

use resvg::tiny_skia::Pixmap;

use crate::common::{Scratch, dagscope, read};
use script::{attempt, play};

const ARM: &str = "tests/fixtures/arm-shift.dagtrace";
const AT_THE_FOLD: &[&str] = &[ARM, "--step", "18"];

#[test]
fn keys_move_by_step_change_and_phase() {
    let script = "expect step 0
        key Left \n expect step 0
        key Right 3 \n expect step 3
        key Left \n expect step 2
        key Shift+Right \n expect step 18
        key PageDown \n expect step 30
        key PageUp \n expect step 15
        key End \n key Right \n expect step 39
        key P \n expect step 33
        key Home \n expect step 0
        key G \n type c16 \n key Enter \n expect step 18";
    play(&[ARM], script);
}

#[test]
fn a_fold_shows_as_a_diff_forwards_and_backwards() {
    let script = "expect text 'LLVM 22.1.8' \n expect text 'counter 16' \n expect text 't8 or → t15 shl'
        expect text '+ t15: i32 = shl t14, Constant:i32<3>' \n expect text 'pushed t15'
        expect mark t8 removed \n expect mark t8 popped \n expect mark t15 added \n expect mark t9 changed
        key Right \n expect no-text 'node t8 ' \n expect mark t15 popped
        key Left 2 \n expect no-text 'node t15 ' \n expect mark t8 queued
        key Right \n key D \n expect no-text 'node t8 ' \n expect text 'node t15 '";
    play(AT_THE_FOLD, script);
}

#[test]
fn clicks_select_nodes_and_leaves_and_reach_steps() {
    let script = "click node t15 \n expect selected t15 \n expect text 'added by this step'
        click 'operand 0' \n expect selected t14
        click node t13 \n expect selected t13
        key Escape \n expect selected none
        click 'step 20:' \n expect step 20
        click 'Next step' \n expect step 21
        click 'phase select' \n expect step 30
        click IR \n expect text 'define i32 @offset'
        click Assembly \n expect text 'offset:'";
    play(AT_THE_FOLD, script);
}

#[test]
fn the_camera_pans_zooms_and_comes_back() {
    let script = "drag node t15 900 0 \n expect no-text 'node t15 ' \n expect selected none
        key F \n hover node t15 \n scroll Ctrl 400 \n expect no-text 'node t12 ' \n expect text 'node t15 '
        key F \n hover node t15 \n scroll 400 \n expect no-text 'node t12 '
        key PageDown \n expect mark t12 popped
        key F \n resize 900 600 \n click node t2 \n expect selected t2 \n expect text Assembly";
    play(AT_THE_FOLD, script);
}

#[test]
fn an_idle_window_does_not_repaint() {
    play(&[], "expect idle");
    play(
        AT_THE_FOLD,
        "expect idle \n key Right \n expect idle \n hover node t15 \n expect idle \n key F1 \n expect idle",
    );
}

#[test]
fn playing_runs_to_the_end() {
    play(&[ARM, "--step", "35"], "key Space \n wait \n expect step 39 \n expect idle");
}

#[test]
fn a_dropped_trace_opens_and_a_bad_one_leaves_it_open() {
    let scratch = Scratch::new();
    let damaged = scratch.write("bad.dagtrace", read(ARM).replace(r#"{"pop":[9,3]}"#, "oops"));
    let script = format!(
        "expect text arm-shift.ll
        drop tests/fixtures/shuffle-pairs.dagtrace \n wait \n click 'function to_y' \n expect text '· to_y ·'
        drop {damaged} \n wait \n expect text 'damaged at line 10' \n expect text '· to_y ·'
        click Dismiss \n expect no-text damaged"
    );
    play(&[], &script);
}

#[test]
fn exports_equal_those_of_show_and_a_saved_trace_reopens() {
    let scratch = Scratch::new();
    for name in ["SVG", "PNG", "DOT", "JSON", "Text"] {
        let (exported, shown) = (scratch.path("exported"), scratch.path("shown"));
        let script = format!("click File \n click 'Export the diff' \n click {name}… \n type {exported} \n key Enter");
        play(AT_THE_FOLD, &script);
        dagscope(["show", ARM, "--step", "18", "--diff", "--format", &name.to_lowercase(), "-o", &shown]).expect(0);
        assert!(std::fs::read(exported).unwrap() == std::fs::read(shown).unwrap(), "{name} differs");
    }
    let saved = scratch.path("saved.dagtrace");
    let reopen = format!("key Ctrl+W \n expect text Examples \n key Ctrl+O \n type {saved} \n key Enter \n wait");
    play(AT_THE_FOLD, &format!("key Ctrl+S \n type {saved} \n key Enter \n {reopen} \n expect step 0"));
    assert_eq!(read(&saved), read(ARM));
    play(&[&saved], &format!("key Ctrl+S \n type {saved} \n key Enter \n expect text 'is the input'"));
}

#[test]
fn the_picture_shows_the_step_in_either_theme() {
    let scratch = Scratch::new();
    let pixels_of = |script: &str, [red, green, blue]: [u8; 3]| {
        attempt(&scratch, AT_THE_FOLD, script).expect(0);
        let picture = Pixmap::decode_png(&std::fs::read(scratch.path("window.png")).unwrap()).unwrap();
        assert_eq!((picture.width(), picture.height()), (1440, 900));
        picture.data().chunks(4).filter(|pixel| *pixel == [red, green, blue, 255]).count()
    };
    let (inside_of_an_added_node, dark_canvas) = ([222, 235, 245], [0x16, 0x19, 0x1e]);
    assert!(pixels_of("", inside_of_an_added_node) > 3000);
    assert!(pixels_of("key Left", inside_of_an_added_node) < 1000);
    assert!(pixels_of("click View \n click Dark", dark_canvas) > 300_000);
}

#[test]
fn a_line_that_does_not_hold_fails_and_keeps_the_old_picture() {
    let scratch = Scratch::new();
    let picture = scratch.write("window.png", "old");
    let wrong =
        ["expect step 3", "expect mark t15 removed", "expect selected t8", "expect text zebra", "expect no-text shl"];
    for line in wrong.into_iter().chain(["click node t99"]) {
        let run = attempt(&scratch, AT_THE_FOLD, &format!("# a comment\n{line}"));
        assert!(run.stderr.contains(&format!("line 2 failed: {line}")), "{}", run.stderr);
        run.expect(1);
    }
    attempt(&scratch, &[ARM], "jump").expect_error(&["line 1: jump"]);
    attempt(&scratch, &[ARM, "--step", "40"], "").expect_error(&["no step 40", "0 to 39"]);
    assert_eq!(read(picture), "old");
}

#[test]
fn without_a_display_the_headless_commands_are_named() {
    dagscope([ARM]).expect_error(&["no display", "record, steps, show, screenshot, check and doctor"]);
}
