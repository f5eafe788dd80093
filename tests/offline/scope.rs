//! Neighbourhoods of huge blocks, diffs of any two steps, and where leaves are drawn.

use std::fmt::Write;

use crate::common::{Scratch, dagscope, read};
use crate::window::script::play;

const ARM: &str = "tests/fixtures/arm-shift.dagtrace";

/// A chain of products `t3` to `t{last}` that no fold touches. Each also uses the hub `t2`.
fn chain(scratch: &Scratch, last: usize) -> String {
    let mut text = "t0: ch,glue = EntryToken\nt2: i32,ch = CopyFromReg t0, Register:i32 %0\n".to_owned();
    (3..=last).for_each(|id| writeln!(text, "t{id}: i32 = mul t{}, t2", id - 1).unwrap());
    writeln!(text, "t{}: ch = CopyToReg t0, Register:i32 %1, t{last}", last + 1).unwrap();
    scratch.write("chain.dag", text)
}

#[test]
fn a_huge_block_opens_on_a_neighbourhood_that_can_be_widened() {
    // Of 603 nodes, the first steps show t564 to t601, t2 and three leaves.
    let script = "expect text '561 nodes hidden' \n expect no-text 'node t563 '
        click node t564 \n key O \n expect text '560 nodes hidden' \n expect text 'node t563 '
        click 'operand 1: t2' \n key U \n expect text '548 nodes hidden'
        key U \n expect text '536 nodes hidden'
        click Collapse \n expect text '561 nodes hidden'
        key W \n expect text 'The whole block: 603 nodes' \n expect no-text hidden
        key O \n expect text 'The whole block is shown already'
        key W \n expect text '561 nodes hidden'";
    play(&[&chain(&Scratch::new(), 600), "--step", "37"], script);
    play(
        &[&chain(&Scratch::new(), 400)],
        "expect text 'The step alone' \n key W \n expect no-text hidden \n key W \n key Shift+A \n expect text '361 nodes hidden'",
    );
}

#[test]
fn a_hidden_node_is_brought_in_when_it_is_revealed() {
    let script = "click node t564 \n expect no-text 'node t563 ' \n click 'operand 0: t563'
        expect selected t563 \n expect text 'node t563 ' \n expect text 'node t562 '
        key Escape \n expect text '561 nodes hidden'";
    play(&[&chain(&Scratch::new(), 600), "--step", "37"], script);
}

#[test]
fn an_exported_neighbourhood_counts_what_it_hides() {
    let scratch = Scratch::new();
    let path = scratch.path("near.svg");
    play(
        &[&chain(&scratch, 600)],
        &format!("click File \n click 'Export the graph' \n click SVG… \n type {path} \n key Enter"),
    );
    let picture = read(path);
    for part in ["neighbourhood only", "↑1<", "↓561<"] {
        assert!(picture.contains(part), "no {part}");
    }
    assert!(!picture.contains("t300"));
}

#[test]
fn every_step_has_a_neighbourhood_from_either_side() {
    for name in ["arm-shift", "shuffle-pairs", "hvx-permute"] {
        let path = format!("tests/fixtures/{name}.dagtrace");
        let there_and_back = "key Right \n expect text hidden \n".repeat(25) + &"key Left \n".repeat(25);
        // Five changes stay in the first block, and another block would open whole.
        let script = format!("key W \n {there_and_back} key L \n key N 5 \n key D \n key P 5 \n expect text hidden");
        play(&[&path, "--step", "0"], &script);
    }
}

#[test]
fn an_anchor_compares_two_steps_in_either_order() {
    let net = "expect text 'Steps 18 to 33' \n expect mark t8 removed \n expect mark t14 added
        expect mark t9 changed \n expect text '+ t14: i32 = ORRri' \n expect no-text 'node t15 '";
    let there = |step| format!("key A \n expect text 'Anchored at' \n key G \n type {step} \n key Enter \n {net}");
    play(&[ARM, "--step", "17"], &format!("{} \n key A \n expect mark t14 changed", there(33)));

    let scratch = Scratch::new();
    let path = scratch.path("net.txt");
    let export = format!("click File \n click 'Export the diff' \n click Text… \n type {path} \n key Enter");
    play(&[ARM, "--step", "33"], &format!("{} \n {export}", there(17)));
    assert_eq!(read(path), dagscope(["show", ARM, "--step", "18..33", "--diff"]).expect(0));
}

#[test]
fn an_anchor_in_another_block_is_said_to_be_there() {
    let scratch = Scratch::new();
    let function = |name| format!("define i32 @{name}(i32 %x) {{\n  %y = mul i32 %x, %x\n  ret i32 %y\n}}\n");
    let input = scratch.write("two.ll", function("f") + &function("g"));
    let script = "key A \n key Shift+PageDown \n expect text 'The anchor, step 0, is in another block'
        expect no-text 'net change' \n key Shift+PageUp \n key Right 2 \n expect text 'Steps 1 to 2'";
    play(&[&input, "--engine", "builtin"], script);
}

#[test]
fn the_diff_of_a_phase_follows_the_position() {
    let script = "key Shift+D \n expect text 'Net change of combine 2, steps 15 to 29'
        expect mark t8 removed \n expect mark t15 added
        key PageDown \n expect text 'Steps 30 to 39' \n expect mark t15 removed
        key Shift+D \n expect no-text 'Net change'";
    play(&[ARM, "--step", "25"], script);
}

#[test]
fn leaves_get_boxes_in_the_window_as_in_show() {
    let scratch = Scratch::new();
    let path = scratch.path("leaves.dot");
    let script = format!("key L \n click File \n click 'Export the diff' \n click DOT… \n type {path} \n key Enter");
    play(&[ARM, "--step", "18"], &script);
    let show = ["show", ARM, "--step", "18", "--diff", "--format", "dot"];
    assert!(!dagscope(show).expect(0).contains("  t13 ["));
    let boxed = dagscope(show.iter().chain(&["--leaves"])).expect(0);
    assert!(boxed.contains("  t13 ["));
    assert_eq!(read(path), boxed);
}
