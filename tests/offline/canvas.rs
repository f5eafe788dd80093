//! The graph's camera, minimap, animation and keyboard, in the real window.

use crate::common::Scratch;
use crate::window::script::{attempt, play};

const AT_THE_FOLD: &[&str] = &["tests/fixtures/arm-shift.dagtrace", "--step", "18"];

#[test]
fn keys_walk_to_operands_users_and_siblings() {
    // t9 is `add t15, t4`, and t15 is `shl t14, 3`.
    let script = "key Enter \n expect selected t8 \n expect step 18
        click node t9 \n key Alt+Up \n expect selected t15
        key Alt+Right \n expect selected t4 \n key Alt+Right \n expect selected t15
        key Alt+Left \n expect selected t4 \n key Alt+Down \n expect selected t9
        key Alt+Up \n expect selected t4 \n key Alt+Left \n key Alt+Up 2 \n expect selected t2
        key Alt+Down \n expect selected t14
        click node t12 \n key Alt+Down \n expect selected t12 \n expect step 18
        key Escape \n key Alt+Up \n expect selected t8";
    play(AT_THE_FOLD, script);
}

#[test]
fn walking_brings_the_node_into_view() {
    let script = "click node t2 \n key Plus 6 \n key Alt+Down \n expect no-text 'node t12 '
        key Alt+Down 8 \n expect selected t12 \n expect text 'node t12 '";
    play(AT_THE_FOLD, script);
}

#[test]
fn keys_pan() {
    let script = "pin node t15 \n key Ctrl+Left \n expect moved \n key Ctrl+Right \n expect still
        key Ctrl+Down 3 \n expect no-text 'node t2 ' \n key Ctrl+Up 3 \n expect still \n expect step 18";
    play(AT_THE_FOLD, script);
}

#[test]
fn the_wheel_and_a_pinch_zoom_about_the_pointer() {
    for zoom in ["scroll 200", "pinch 220"] {
        let script = format!("pin node t9 \n hover node t9 \n {zoom} \n expect still \n expect no-text 'node t2 '");
        play(AT_THE_FOLD, &script);
    }
}

#[test]
fn the_minimap_comes_when_needed_and_moves_the_camera() {
    let script = "expect no-text Minimap \n key M \n expect text Minimap \n key M \n expect no-text Minimap
        key Plus 5 \n drag Minimap 0 75 \n expect text 'node t12 ' \n expect no-text 'node t2 '
        drag Minimap 0 -75 \n expect text 'node t2 ' \n expect no-text 'node t12 '
        click Minimap \n expect no-text 'node t2 ' \n expect selected none \n expect idle
        key M \n expect no-text Minimap \n key M \n key F \n expect no-text Minimap";
    play(AT_THE_FOLD, script);
}

#[test]
fn the_selected_node_stays_put_when_the_layout_changes() {
    // Without the diff's ghosts the graph is laid out afresh.
    for (selected, other) in [("t2", "t9"), ("t9", "t2")] {
        play(AT_THE_FOLD, &format!("click node {selected} \n pin node {selected} \n key D \n expect still"));
        play(AT_THE_FOLD, &format!("click node {selected} \n pin node {other} \n key D \n expect moved"));
    }
}

#[test]
fn a_step_animates_briefly() {
    let output = attempt(&Scratch::new(), AT_THE_FOLD, "time key H \n time key Right \n expect idle").expect(0);
    let count = |line: &str| line.split(' ').nth(3).unwrap().parse().unwrap();
    let frames: Vec<usize> = output.lines().filter(|line| line.starts_with("time")).map(count).collect();
    // A frame of a script is 50 ms.
    assert!(frames[1] > frames[0] && frames[1] <= 6, "{output}");
}

#[test]
fn a_screen_reader_selects_nodes_and_finds_the_step_at_any_zoom() {
    let script = "activate node t14 \n expect selected t14 \n key Minus 8
        expect mark t8 popped \n expect mark t14 added \n expect no-text 'node t9 '";
    play(AT_THE_FOLD, script);
}

#[test]
fn hovering_shows_a_shortened_mask_whole() {
    let scratch = Scratch::new();
    let lanes: Vec<String> = (0..16).map(|lane| (lane * 7 % 32).to_string()).collect();
    let ir = format!(
        "target triple = \"aarch64\"\ndefine <16 x i8> @mix(<16 x i8> %a, <16 x i8> %b) {{
          %r = shufflevector <16 x i8> %a, <16 x i8> %b, <16 x i32> <i32 {}>
          ret <16 x i8> %r\n}}\n",
        lanes.join(", i32 ")
    );
    let mask = lanes.join(",");
    let script = format!("expect no-text {mask} \n hover ' vector_shuffle;' \n expect text {mask} \n expect idle");
    attempt(&scratch, &[&scratch.write("mix.ll", ir), "--engine", "builtin", "--step", "6"], &script).expect(0);
}
