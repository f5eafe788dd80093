//! `--semantics` on loads, stores and their order.

use crate::semantics::{expect, verdict, verdict_on};

const WORD: &str = "undef | <(store (s32))>";

#[test]
fn a_narrowed_load_reads_the_right_bytes_and_claims_no_more_alignment() {
    let step = "t1 i32 in; -t2 i32,ch load entry t1 undef | <(load (s32))>; -t3 i32 srl t2 i32=16; +t4 i32 add t1 i32=OFFSET; \
                +t5 i32,ch load entry t4 undef | <(load (s16)CLAIM), zext from i16>; t6 out t3; t3 -> t5";
    expect(&step.replace("CLAIM", "").replace("OFFSET", "@"), &[("2", "same"), ("0", "value"), ("4", "value")]);
    expect(
        &step.replace("CLAIM", "@").replace("OFFSET", "2"),
        &[(", align 1", "same"), (", align 4", "warning: alignment")],
    );
    assert_eq!(
        verdict_on("E", "zero-or-one", &step.replace("CLAIM", "").replace("OFFSET", "0"))["verdict"],
        "no-difference"
    );
}

#[test]
fn merged_stores_leave_the_same_bytes() {
    let step = "t1 i32 in; t2 i32 in; -t3 i32 srl t2 i32=@; t4 i32 add t1 i32=2; \
                -t5 ch store entry t2 t1 undef | <(store (s16)), trunc to i16>; \
                -t6 ch store t5 t3 t4 undef | <(store (s16)), trunc to i16>; \
                +t7 ch store entry t2 t1 undef | <(store (s32), align 2)>; t8 ch XISD::RET t6; t6 -> t7";
    expect(step, &[("16", "same"), ("15", "value")]);
    assert_eq!(verdict(&step.replace('@', "17"))["text"], "differs: byte 2 at the address of t7 was 0x0, and is 0x1");
}

#[test]
fn a_load_is_forwarded_only_from_a_store_of_its_bytes() {
    let step = format!(
        "t1 i32 in; t2 i32 in; t3 ch store entry t2 t1 {WORD}; t4 i32 add t1 i32=@; \
         -t5 i32,ch load t3 t4 undef | <(load (s32), align 1)>; t6 out t5; t5 -> t2; t5:1 -> t3"
    );
    expect(&step, &[("0", "same"), ("1", "value"), ("4", "memory")]);
}

#[test]
fn a_store_is_dead_only_if_all_of_it_is_overwritten() {
    let step = format!(
        "t1 i32 in; t2 i32 in; -t3 ch store entry t1 t1 {WORD}; t4 ch store t3 t2 t1 undef | <(store (s@)), trunc to i@>; \
         t5 ch XISD::RET t4; t3 -> t100"
    );
    expect(&step, &[("32", "same"), ("16", "value")]);
}

#[test]
fn an_order_is_lost_only_between_accesses_that_cannot_overlap() {
    let step = String::from(
        "t1 i32 in; t2 i32 in; t9 i32 in; t3 i32,ch load entry t1 undef | <(load (s32))>; t4 i32 add @; \
         -t5 ch store t3:1 t2 t4 undef | <(store (s32), align 1)>; +t6 ch store entry t2 t4 undef | <(store (s32), align 1)>; \
         +t7 ch TokenFactor t3:1 t6; t8 ch XISD::RET t5 t3; t5 -> t7",
    );
    expect(&step, &[("t1 i32=4", "same"), ("t1 i32=-4", "same"), ("t1 i32=3", "order"), ("t9 i32=0", "alias")]);
    let past_a_call = format!(
        "t1 i32 in; t2 ch XISD::CALL entry; -t3 ch store t2 t1 t1 {WORD}; +t4 ch store @ t1 t1 {WORD}; \
         +t5 ch TokenFactor t2 t4; t6 ch XISD::RET t3; t3 -> t5"
    );
    expect(&past_a_call, &[("t2", "same"), ("entry", "order-unknown")]);
}

#[test]
fn a_select_of_loads_needs_an_address_that_is_no_poison() {
    let step = "t1 i32 in; t2 i32 in; t3 i32 in; t4 i1 truncate nuw t3; -t5 i32,ch load entry t1 undef | <(load (s32))>; \
                -t6 i32,ch load entry t2 undef | <(load (s32))>; -t7 i32 select t4 t5 t6; +t8 i1 freeze t4; +t9 i32 select @; \
                +t10 i32,ch load entry t9 undef | <(load (s32))>; t11 out t7; t7 -> t10";
    expect(step, &[("t8 t1 t2", "same"), ("t4 t1 t2", "warning: poison"), ("t8 t2 t1", "value")]);
}

#[test]
fn a_return_observes_its_operands_and_a_masked_store_may_not() {
    let step = "t1 i32 in; -t2 i32 and t1 i32=31; t3 ch @; t2 -> t1";
    expect(step, &[("XISD::RET entry t2", "value"), ("masked_store entry t2 t1 | <(store (s32))>", "memory")]);
}
