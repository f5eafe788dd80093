//! Search and breakpoints, in the window and from `steps --find`.

use crate::common::{dagscope, json_lines};
use crate::window::script::play;

const ARM: &str = "tests/fixtures/arm-shift.dagtrace";
const BUILT_IN: &[&str] = &["assets/examples/arm-shift.ll", "--engine", "builtin"];

fn find(input: &[&str], query: &str) -> Vec<u64> {
    let listed = dagscope(["steps", "--json", "--find", query].iter().chain(input)).expect(0);
    json_lines(&listed).iter().map(|step| step["step"].as_u64().unwrap()).collect()
}

#[test]
fn each_kind_of_word_finds_its_steps() {
    let cases: [(&str, &[u64]); 9] = [
        ("t8", &[0, 5, 18]),
        ("t8 on:pop", &[5, 18]),
        ("op:SHL on:make", &[0, 18]),
        ("op:sh", &[]),
        ("orr", &[33]),
        ("op:or on:change", &[33]),
        ("armisd::ret type:ch", &[0, 1, 15, 30]),
        ("armisd::ret i32", &[]),
        ("/or t6, Constant:i32<1384>/ on:remove,make", &[0, 18]),
    ];
    for (query, steps) in cases {
        assert_eq!(find(&[ARM], query), steps, "{query}");
    }
    assert_eq!(find(BUILT_IN, "rule:shift_outside"), [18]);
}

#[test]
fn a_bad_query_names_its_fault() {
    let cases = [
        ("/shl(/", "unclosed group"),
        ("opcode:add", "`opcode:` is not one of"),
        ("on:birth", "`birth`"),
        ("rule:", "needs a value"),
        ("add|or", "/add|or/"),
        (" ", "empty"),
    ];
    for (query, cause) in cases {
        dagscope(["steps", ARM, "--find", query]).expect_error(&[cause]);
    }
}

#[test]
fn hits_in_the_graph_are_revealed_in_turn() {
    let script = "key Slash \n type shl \n expect text '2 nodes match' \n expect text '<3> (removed)'
        key Enter \n expect selected t6 \n key Enter \n expect selected t15 \n key F3 \n expect selected t6
        key Shift+F3 \n expect selected t15 \n click 'hit t6' \n expect selected t6 \n expect step 18
        key Right \n expect text '1 node matches' \n expect idle
        key Ctrl+F \n type '/(/' \n expect text 'bad regex /(/: unclosed group'";
    play(&[ARM, "--step", "18"], script);
}

#[test]
fn hits_through_time_are_walked_and_marked() {
    let script = "key Ctrl+F \n type t8 \n key F4 \n expect text '3 steps match' \n expect text 'Hits of t8'
        key Enter \n expect step 5 \n expect selected t8 \n key F3 \n expect step 18 \n expect text 'Hit 3 of 3'
        key F3 \n expect step 0 \n key Shift+F3 \n expect step 18 \n click 'hit 5: pops t8 or' \n expect step 5
        key Ctrl+F \n type rule:x \n expect text 'which rules ran is unknown'";
    play(&[ARM], script);
}

#[test]
fn running_stops_at_enabled_breakpoints_both_ways() {
    let script = "key F5 \n expect text 'No breakpoint is on'
        click node t9 \n key B \n key Shift+B \n type op:ORRri \n key Enter \n expect text 'Stops at op:ORRri'
        key F5 \n expect step 18 \n expect text 'Breakpoint 1 (t9 on:make,change,remove): step 18 changes t9 add'
        key F5 2 \n expect step 33 \n expect text 'Breakpoint 2 (op:ORRri)'
        key F5 \n expect step 33 \n expect text 'No breakpoint is hit after step 33'
        key Shift+F5 \n expect step 32 \n key F9 \n key Shift+F5 \n expect text 'No breakpoint is hit before step 32'
        click 'Enable breakpoint 1' \n key Shift+F5 \n expect step 18
        key B \n expect no-text 'Stops at t9' \n click 'Remove breakpoint 1' \n expect no-text op:ORRri \n expect idle";
    play(&[ARM], script);
}

#[test]
fn playing_stops_at_a_breakpoint() {
    let script = "key Shift+B \n type 'shl on:pop' \n key Enter \n key H \n key Space \n wait \n expect step 7";
    play(&[ARM], script);
    play(BUILT_IN, "key Shift+B \n type rule:pull_shift \n key Enter \n key Space \n wait \n expect step 18");
}
