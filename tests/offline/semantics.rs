//! `--semantics`. Most rewrites stand twice: in a context that makes them right, and in one that does not.

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, json_lines};
use crate::one_step;

const MISCOMPILE: &str = "assets/recordings/x86-miscompile.ll.dagtrace";

pub fn verdict_on(layout: &str, booleans: &str, step: &str) -> Value {
    let scratch = Scratch::new();
    let trace = scratch.write("step.dagtrace", one_step::trace(step, layout, booleans));
    json_lines(&dagscope(["steps", &trace, "--semantics", "--json"]).expect(0))[1]["semantics"].clone()
}

pub fn verdict(step: &str) -> Value {
    verdict_on("e", "zero-or-one", step)
}

/// Puts each text in place of the `@`, and expects `same`, the harm, `warning: ` and the harm, or the reason for not checking.
#[track_caller]
pub fn expect(step: &str, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let found = verdict(&step.replace('@', text));
        let example = &found["counterexample"];
        let word = match (found["reason"].as_str(), example["harm"].as_str()) {
            (Some("order"), _) => "order-unknown".to_owned(),
            (_, Some(harm)) if example["warning"] == true => format!("warning: {harm}"),
            (reason, harm) => reason.or(harm).unwrap_or("same").to_owned(),
        };
        assert_eq!(word, *expected, "with `{text}`: {found}");
    }
}

#[test]
fn the_x86_miscompile_is_found_and_explained() {
    let text = dagscope(["check", MISCOMPILE, "--semantics"]).expect(1);
    assert!(text.starts_with("miscompile: a step makes poison of a value\nLLVM 22.1.8 · pick_by_parity"), "{text}");
    for part in [
        "counter 33",
        "t32 select is poison because its condition t11 is 0xfe, and this target's booleans are 0 or 1.",
        "The difference reaches t26 CopyToReg.",
        "      1 differ\n",
        "Testing is no proof",
    ] {
        assert!(text.contains(part), "`{part}` is missing from: {text}");
    }
    let json = dagscope(["check", MISCOMPILE, "--semantics", "--json", "--expect", "miscompile"]).expect(0);
    let report = json_lines(&json).remove(0);
    assert_eq!(
        [&report["verdict"], &report["step"], &report["counter"]],
        [&json!("miscompile"), &json!(36), &json!(33)]
    );
    assert_eq!(report["diagnosis"], text.trim_end());
    let tally = &report["semantics"];
    assert_eq!(tally["findings"][0]["counterexample"]["inputs"], json!({"t2": "0x0", "t4": "0x1", "t6": "0x0"}));
    let count = |name: &str| tally[name].as_u64().unwrap();
    assert_eq!(count("no_difference") + count("differs") + count("not_checked"), count("changing_steps"));
}

#[test]
fn nothing_is_judged_unless_asked() {
    assert!(!dagscope(["check", MISCOMPILE, "--json"]).expect(0).contains("semantics"));
    assert!(!dagscope(["steps", MISCOMPILE, "--json"]).expect(0).contains("semantics"));
    dagscope(["check", MISCOMPILE, "--expect", "miscompile"]).expect_error(&["--semantics"]);
}

#[test]
fn right_steps_pass_and_other_endings_keep_their_verdicts() {
    let text = dagscope(["check", "tests/fixtures/arm-shift.dagtrace", "--semantics"]).expect(0);
    assert!(text.starts_with("partly judged: no miscompile in ") && text.contains("Testing is no proof"), "{text}");
    let table = dagscope(["steps", "tests/fixtures/arm-shift.dagtrace", "--semantics", "--changed"]).expect(0);
    assert!(table.lines().any(|line| line.contains("t8 or → t15 shl") && line.contains("no difference")), "{table}");
    assert!(table.contains("Testing is no proof"), "{table}");
    dagscope(["check", "assets/recordings/riscv-loop.ll.dagtrace", "--semantics", "--expect", "loop"]).expect(0);
    let ir = json_lines(&dagscope(["check", "tests/fixtures/two-ivs.dagtrace", "--semantics", "--json"]).expect(0));
    assert_eq!(ir[0]["semantics"]["reasons"], json!({"ir": ir[0]["semantics"]["changing_steps"]}));
}

#[test]
fn few_bits_are_exhausted_and_counterexamples_are_small() {
    let step = "t1 i8 in; -t2 i8 mul t1 i8=8; +t3 i8 shl t1 i8=@; t4 out t2; t2 -> t3";
    assert_eq!(verdict(&step.replace('@', "3"))["text"], "no difference found in all 256 inputs");
    let wrong = verdict(&step.replace('@', "2").replace("i8", "i128"));
    assert_eq!(wrong["text"], "differs: t2 was 0x8, and t3 is 0x4");
    assert_eq!(wrong["counterexample"]["inputs"], json!({"t1": "0x1"}));
    let lanes = "t1 v4i32 in; -t2 v4i32 vector_shuffle t1 t1 | <0,1,3,u>; t4 out t2; t2 -> t1";
    assert_eq!(verdict(lanes)["text"], "differs: lane 2 of t2 was 0x1, and of t1 is 0x0");
}

#[test]
fn one_wrong_input_in_billions_is_found_from_the_constants() {
    let compared = "t1 i32 in; -t2 i1 setcc t1 i32=91827364 setule; +t3 i1 setcc t1 i32=@ setult; t4 out t2; t2 -> t3";
    expect(compared, &[("91827365", "same"), ("91827364", "value")]);
    let buried = format!(
        "t5 i32 in; t6 i32 xor t5 i32=123456789; t7 i32 add t6 i32=55555555; t1 i32 xor t7 i32=-7777777{}",
        &compared[9..]
    );
    expect(&buried, &[("91827364", "value")]);
}

#[test]
fn known_bits_and_assertions_count() {
    let step = "t1 i32 in; t2 i32 @; -t3 i32 and t2 i32=255; t4 out t3; t3 -> t2";
    expect(step, &[("srl t1 i32=24", "same"), ("srl t1 i32=23", "value")]);
    expect(step, &[("AssertZext t1 :i8", "same"), ("AssertZext t1 :i9", "value"), ("AssertSext t1 :i8", "value")]);
    let loaded = "t1 i32 in; t2 i32,ch load entry t1 undef | <(load (s8)), @ from i8>; -t3 i32 and t2 i32=255; \
                  t4 out t3; t3 -> t2";
    expect(loaded, &[("zext", "same"), ("sext", "value"), ("anyext", "value")]);
}

#[test]
fn only_demanded_bits_and_lanes_count() {
    let bits = "t1 i32 in; -t2 i32 or t1 i32=256; t3 i32 add t2 t2; @; t2 -> t1";
    expect(bits, &[("t4 i32 and t3 i32=511; t5 out t4", "same"), ("t4 i32 and t3 i32=1023; t5 out t4", "value")]);
    let stored = bits.replace('@', "t4 ch store entry t3 t1 undef | <(store (s@)), trunc to i@>");
    expect(&stored, &[("8", "same"), ("16", "value")]);
    expect(bits, &[("t4 v1i8 BUILD_VECTOR t3; t5 out t4", "same"), ("t4 v1i16 BUILD_VECTOR t3; t5 out t4", "value")]);
    expect(bits, &[("t4 ch br_cc entry seteq t3 i32=0 bb1", "value")]);
    let lanes = "t1 v4i32 in; -t2 v4i32 insert_vector_elt t1 i32=7 i32=2; t3 i32 extract_vector_elt t2 i32=@; \
                 t4 out t3; t2 -> t1";
    expect(lanes, &[("1", "same"), ("2", "value")]);
}

#[test]
fn the_after_may_refine_the_before_and_no_more() {
    let step = |old: &str| format!("t1 i8 in; -t2 i32 {old}; +t3 i32 @; t4 out t2; t2 -> t3");
    expect(&step("any_extend t1"), &[("zero_extend t1", "same"), ("zero_extend nneg t1", "warning: poison")]);
    expect(&step("zero_extend t1"), &[("any_extend t1", "value")]);
    let flags = "t1 i32 in; -t2 i32 add nsw t1 i32=1; +t2 i32 add @ t1 i32=1; t3 out t2";
    expect(flags, &[("", "same"), ("nuw nsw", "warning: poison")]);
    expect(
        "t1 i32 in; t2 i32 add @ t1 t1; -t3 i32 freeze t2; t4 out t3; t3 -> t2",
        &[("", "same"), ("nsw", "warning: poison")],
    );
    let divided = "t1 i32 in; -t2 i32 and t1 i32=0; +t3 i32 urem t1 @; t4 out t2; t2 -> t3";
    expect(divided, &[("i32=1", "same"), ("t1", "undefined-behaviour")]);
}

#[test]
fn poison_is_a_warning_only_where_the_machine_computes_the_same_bits() {
    let step = "t1 i32 in; t5 i32 undef; t6 i32 poison; t7 i32 @; -t2 v2i32 BUILD_VECTOR t1 t7; \
                +t3 v2i32 BUILD_VECTOR t1 t6; t4 out t2; t2 -> t3";
    let cases = [
        ("xor t5 t1", "warning: poison"),
        ("freeze t6", "warning: poison"),
        ("and t1 i32=0", "poison"),
        ("and t5 i32=1", "poison"),
    ];
    expect(step, &cases);
    let shift = "t1 i32 in; t2 i32 in; -t3 i32 and t2 i32=@; -t4 i32 shl t1 t3; +t5 i32 shl t1 t2; t6 out t4; t4 -> t5";
    expect(shift, &[("31", "warning: poison"), ("15", "value")]);
    let quieted = "t1 f32 in; -t2 f32 bitcast t1; +t3 f64 fp_extend t1; +t4 f32 fp_round t3 i32=0; t5 out t2; t2 -> t4";
    expect(quieted, &[("", "warning: unspecified")]);
}

#[test]
fn a_selected_freeze_still_freezes() {
    let step = "t1 i32 in; t2 i32,ch load entry t1 undef | <(load (s32))>; -t3 i32 freeze t2; +t3 i32 @ t2; t4 out t3";
    expect(step, &[("COPY", "same"), ("bitcast", "warning: poison")]);
}

#[test]
fn booleans_are_the_targets() {
    let step = "t1 i32 in; t2 i32 setcc t1 i32=5 seteq; -t3 i32 and t2 i32=1; t4 out t3; t3 -> t2";
    for (booleans, expected) in [("zero-or-one", "no-difference"), ("zero-or-all-ones", "differs")] {
        assert_eq!(verdict_on("e", booleans, step)["verdict"], expected);
    }
}

#[test]
fn a_verdict_that_hangs_on_an_unknown_node_is_not_given() {
    let below = "t1 i32 in; t2 i32 XISD::BITS t1; -t3 i32 and t2 i32=255; t4 out t3; t3 -> t2";
    assert_eq!(verdict(below)["text"], "not checked: the meaning of t2 XISD::BITS is unknown");
    let above = "t1 i32 in; -t2 i32 and t1 i32=31; t3 i32 XISD::SHIFT t1 t2; t4 out t3; t2 -> t1";
    assert_eq!(verdict(above)["text"], "not checked: the meaning of t3 XISD::SHIFT is unknown");
    let beside = "t1 i32 in; t2 i32 XISD::BITS t1; -t3 i32 sub t2 i32=1; +t4 i32 add t2 i32=@; t5 out t3; t3 -> t4";
    expect(beside, &[("-1", "same"), ("1", "value")]);
    let rebuilt = "t1 i32 in; -t2 i32 add t1 t1; -t3 i32 XISD::BITS t2; +t4 i32 shl t1 i32=@; +t5 i32 XISD::BITS t4; \
                   t6 out t3; t3 -> t5";
    expect(rebuilt, &[("1", "same"), ("2", "unknown-node")]);
    let address = "t1 i32 FrameIndex | <0>; -t2 i32 add t1 i32=4; +t3 i32 or t1 i32=@; t4 out t2; t2 -> t3";
    expect(address, &[("4", "alignment"), ("8", "value")]);
    let loose = "t1 f32 in; t2 f32 in; t3 f32 fadd @ t1 t2; -t4 f32 fsub @ t3 t2; t5 out t4; t4 -> t1";
    expect(loose, &[("reassoc", "fast-math"), ("", "value")]);
}

#[test]
fn stores_and_branches_are_compared_by_what_they_touch() {
    let stored = "t1 i32 in; -t2 i8 truncate t1; -t3 ch store entry t2 t1 undef | <(store (s8))>; \
                  +t4 i32 or t1 i32=@; +t5 ch store entry t4 t1 undef | <(store (s8)), trunc to i8>; t3 -> t5";
    expect(stored, &[("256", "same"), ("128", "value")]);
    let branch = "t1 i32 in; -t2 i1 setcc t1 i32=9 setlt; -t3 ch brcond entry t2 bb1; \
                  +t4 ch br_cc entry @ t1 i32=9 bb1; t3 -> t4";
    expect(branch, &[("setlt", "same"), ("setult", "value")]);
}

#[test]
fn a_difference_that_outruns_the_limits_is_not_checked() {
    let chain = |length: usize| {
        let links = (200..200 + length).map(|id| format!("t{} i32 xor t{id} t1", id + 1)).collect::<Vec<_>>();
        format!("{}; t9 out t{}", links.join("; "), 200 + length)
    };
    let step = "t1 i32 in; -t200 i32 or t1 i32=1; +t2 i32 or t1 i32=2; @; t200 -> t2";
    expect(step, &[(&chain(50), "value"), (&chain(1000), "too-large")]);
}

#[test]
fn a_step_from_a_log_is_judged_where_its_nodes_are_known() {
    let text = dagscope(["check", "tests/fixtures/pastes/select-to-and.txt", "--semantics"]).expect(0);
    assert!(text.contains("t15 and lets the poison of t8 through"), "{text}");
    dagscope(["check", "tests/fixtures/pastes/select-to-and.txt", "--semantics", "--strict"]).expect(1);
}
