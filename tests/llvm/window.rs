//! Recording from the real window.

#[path = "../common/script.rs"]
pub mod script;

use crate::common::Scratch;
use script::play;

#[test]
fn an_example_records_and_records_again_for_another_target() {
    let script = "click arm-shift.ll \n wait \n key N \n expect step 18 \n expect mark t15 added
        key Ctrl+R \n click Target \n type riscv32 \n click Record \n wait
        key End \n expect text 'riscv32 · offset' \n expect text PseudoRET";
    play(&[], script);
}

#[test]
fn steps_show_while_llvm_runs_and_cancel_keeps_them() {
    let script = format!(
        "drop {} \n wait text 'steps so far' \n expect step 0
        click Cancel \n wait \n expect text 'The recording was cancelled' \n expect text refill_row \n expect idle",
        crate::failures::HANG
    );
    play(&["--timeout", "300"], &script);
}

#[test]
fn an_abort_opens_at_the_failure_with_llvms_message() {
    let script = "expect text 'LLVM cannot select a node' \n expect selected t13 \n expect text 'IR: %m = select'
        click 'Copy diagnosis' \n expect copied 'Legal; the type is Legal'
        click 'step 0, initial DAG: t13 vselect is in the initial DAG' \n expect step 0 \n key Escape
        key 7 \n expect text 'Cannot select' \n expect no-text '(unfinished)'
        key T \n expect text '(unfinished)' \n expect selected t13 \n click Explain \n expect text 'Where it came from'";
    play(&["assets/examples/hvx-cannot-select.ll"], script);
}

#[test]
fn bad_input_is_explained_and_the_open_trace_stays() {
    let scratch = Scratch::new();
    let invalid = scratch.write("invalid.ll", "define i32 @f() {\n  ret i32 %missing\n}\n");
    let script = format!(
        "drop {invalid} \n wait \n expect text 'invalid.ll:2:' \n expect text 'undefined value' \n expect step 18
        key Escape \n key Ctrl+R \n type nothing \n key Enter \n wait \n expect text nothing \n expect step 18
        click 'Change settings…' \n type offset \n key Enter \n wait \n expect no-text Error \n expect step 0"
    );
    play(&["assets/examples/arm-shift.ll", "--step", "18"], &script);
}

#[test]
fn a_bisection_can_be_cancelled_and_ends_at_its_step() {
    let script = "key Ctrl+B
        type 'sleep 600 # {}'
        key Enter
        wait text 'Bisecting: trying every combine'
        click Cancel
        expect text 'Cancelled the bisection'
        key Ctrl+B
        type 'true {}'
        key Enter
        wait
        expect text 'the test passes with every combine'
        type '! grep -q [#]173 {}'
        key Enter
        wait
        expect step 18
        expect text 'The test first fails with counter 16'
        click 'Copy the report'
        expect copied -debug-counter=dagcombine=0-15
        key Escape
        key Ctrl+D
        expect copied 'arm-shift.ll --step 18 --function=offset -- -O2'";
    play(&["assets/examples/arm-shift.ll", "-f", "offset", "--", "-O2"], script);
}

#[test]
fn the_profile_is_timed_on_request_and_leads_to_steps() {
    let script =
        "key 8 \n expect text 'time unknown' \n click 'unknown - 1 0 0 1 0 (building the DAG)' \n expect step 0
        click 'By phase' \n click 'Measure time' \n wait \n expect text 'processor time' \n expect text ' ms '
        click 'Copy profile' \n expect copied 'combine 2'";
    play(&["assets/examples/arm-shift.ll", "--step", "18"], script);
}

#[test]
fn a_small_graph_opens_whole_though_it_is_about_to_grow() {
    let text = "define i32 @f(i32 %a, i32 %b) {\n%m = srem i32 %a, 7\n%r = add i32 %m, %b\nret i32 %r\n}";
    let scratch = Scratch::new();
    for triple in ["x86_64", "armv7"] {
        let input = scratch.write("f.ll", format!("target triple = \"{triple}\"\n{text}"));
        play(&[&input], "expect step 0 \n expect no-text Minimap \n click node t6 \n expect selected t6");
    }
}
