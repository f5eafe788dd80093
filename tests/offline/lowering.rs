//! What the built-in engine reads: IR and `.dag` files.

use crate::common::{Run, Scratch, dagscope, read};

const CONSTRUCTS: &str = "tests/fixtures/constructs.ll";
const GOOD: &str = "define i32 @good(i32 %x) {\n  ret i32 %x\n}\n";

fn builtin(name: &str, text: &str, arguments: &[&str]) -> Run {
    let scratch = Scratch::new();
    let path = scratch.write(name, text);
    dagscope([arguments[0], &path, "--engine", "builtin"].iter().chain(&arguments[1..]))
}

fn node_lines(shown: &str) -> Vec<&str> {
    shown.lines().filter(|line| !line.starts_with(';')).map(str::trim).collect()
}

/// The initial graphs of all blocks.
fn initial(name: &str, text: &str) -> String {
    let steps = builtin(name, text, &["steps"]).expect(0);
    let numbers =
        steps.lines().filter(|line| line.contains("initial DAG, ")).flat_map(|it| it.split_whitespace().next());
    let graphs = numbers.map(|step| node_lines(&builtin(name, text, &["show", "--step", step]).expect(0)).join("\n"));
    graphs.collect::<Vec<_>>().join("\n\n")
}

#[test]
fn the_examples_start_as_in_llvms_recorded_traces() {
    for name in ["arm-shift", "shuffle-pairs", "hvx-permute"] {
        let real = dagscope(["show", &format!("tests/fixtures/{name}.dagtrace"), "--step", "0"]).expect(0);
        let ours = builtin("a.ll", &read(format!("assets/examples/{name}.ll")), &["show", "--step", "0"]).expect(0);
        assert_eq!(node_lines(&ours), node_lines(&real), "{name}");
    }
}

#[test]
fn each_construct_becomes_its_nodes() {
    let graphs = initial("a.ll", &read(CONSTRUCTS));
    for expected in [
        "store<(volatile store (s32) into %ir.slot)> t0, t4, FrameIndex:i64<0>, undef:i64, a.c:9:1",
        "Constant:i8<-2>, seteq:ch",
        "BasicBlock:ch<the end %bb.2>",
        // %pair takes 28 bytes: 1, 3 of padding, 12, 9 and 3 of padding.
        "add nuw t2, Constant:i64<28>",
        "load<(load (s32) from %ir.at, align 2)>",
        "a.c:3:7 @[ a.c:9:1 ]",
        "i32,ch = call t0, GlobalAddress:i64<ptr @report> 0",
        "i32,i1 = uaddo",
        "v8i16 = vector_shuffle<9,0,u,1,2,3,u,u>",
        "ConstantFP:f32<1.000000e-01>, ConstantFP:f32<-2.500000e+00>, poison:f32",
        "v4i16 = vselect",
        "i128 = build_pair",
        "Register:v8i16 $xmm0, Register:i64 $rax, Register:i64 $rdx",
    ] {
        assert!(graphs.contains(expected), "`{expected}` is missing from:\n{graphs}");
    }
}

#[test]
fn a_file_saved_on_windows_gives_the_same_graphs() {
    for (name, path) in [("a.ll", CONSTRUCTS), ("a.dag", "tests/fixtures/verbose.dag")] {
        let clean = read(path);
        assert_eq!(initial(name, &format!("\u{feff}{}", clean.replace('\n', " \r\n"))), initial(name, &clean));
    }
}

#[test]
fn floats_that_llvm_prints_alike_stay_apart() {
    let text = "define <2 x double> @f() {\n ret <2 x double> <double 1.0, double 0x3FF0000000000001>\n}";
    let graph = initial("a.ll", text);
    assert!(graph.contains("ConstantFP:f64<1.000000e+00>, ConstantFP:f64<1.0000000000000002e+00>"), "{graph}");
}

#[test]
fn a_refusal_names_line_and_construct_and_spares_the_other_functions() {
    let deep = format!("%y = load {}i8{}, ptr %p", "[1 x ".repeat(50_000), "]".repeat(50_000));
    for (line, cause) in [
        ("%y = atomicrmw add ptr %p, i32 1 seq_cst", "`atomicrmw`"),
        ("%y = load atomic i32, ptr %p acquire, align 4", "an atomic `load`"),
        ("%y = load i256, ptr %p", "`i256`"),
        ("%y = load <vscale x 4 x i32>, ptr %p", "`<vscale x 4 x i32>`"),
        ("call void asm sideeffect \"nop\", \"\"()", "inline assembly"),
        ("%y = alloca i8, i32 %x", "variable size"),
        ("%y = frobnicate i32 %x", "`frobnicate`"),
        ("%y = add i32 %x, %nowhere", "%nowhere is not defined"),
        ("%y = add i64 %x, 1", "%x has type i32"),
        ("%y = zext i32 %x to i8", "do not fit `zext`"),
        ("%y = add i32 %y, 1", "%y before its definition"),
        ("%y = add i32 %x, \"", "expected a value"),
        (&deep, "nested more than 64 deep"),
    ] {
        let text = format!("define void @bad(i32 %x, ptr %p) {{\n  {line}\n  ret void\n}}\n{GOOD}");
        builtin("a.ll", &text, &["steps", "--function", "bad"]).expect_error(&["a.ll:2", cause]);
        assert!(builtin("a.ll", &text, &["show", "--step", "0"]).expect(0).contains("good"), "{cause}");
    }
}

#[test]
fn llvms_own_dump_is_read_with_its_annotations() {
    let expected = r#"t0: ch,glue = EntryToken
t2: i32,ch = CopyFromReg # D:1 t0, Register:i32 %0
t5: i32,ch = load<(load (s32) from %ir."a, >b", align 1)> t0, t2, undef:i32, a.c:3:7 @[ b.c:9:1 ]
t7: i32 = shl nuw nsw t5, Constant:i32<3>
t9: i32 = add t7, GlobalAddress:i32<ptr @g> + 8 [TF=1]
t11: i32 = sign_extend_inreg t9, ValueType:ch:i8
t12: i32 = or disjoint t11, Constant:i32<3>
t14: ch,glue = CopyToReg t5:1, Register:i32 $r0, t12
t15: ch = ARMISD::RET_GLUE t14, Register:i32 $r0, t14:1"#;
    let shown = builtin("a.dag", &read("tests/fixtures/verbose.dag"), &["show", "--step", "0"]).expect(0);
    assert_eq!(node_lines(&shown).join("\n"), expected);
    assert!(shown.contains("15 nodes"), "equal leaves are one node: {shown}");
}

#[test]
fn what_show_prints_is_read_back() {
    for (name, step) in [("arm-shift", "0"), ("arm-shift", "last"), ("hvx-permute", "21"), ("shuffle-pairs", "last")] {
        let shown = dagscope(["show", &format!("tests/fixtures/{name}.dagtrace"), "--step", step]).expect(0);
        let again = builtin("a.dag", &shown, &["show", "--step", "0"]).expect(0);
        let [mut before, mut after] = [node_lines(&shown), node_lines(&again)];
        before.sort_unstable();
        after.sort_unstable();
        assert_eq!(after, before);
    }
}

#[test]
fn a_bad_dump_gives_line_and_cause() {
    for (line, cause) in [
        ("t1: i32 = add t0, t7", "t7 is not defined"),
        ("t1: i32 = add t0, t1", "t1 is used before its line"),
        ("t1: i32 = add t0:2, t0", "t0 has no result 2"),
        ("t0: i32 = undef", "t0 is defined twice"),
        ("t1: i32 = add t0, 5", "`5` is not an operand"),
        ("t1: i32 = add t0, Constant:i32<5", "never closed"),
        ("add t0, t0", "expected a node"),
    ] {
        builtin("a.dag", &format!("t0: ch,glue = EntryToken\n{line}\n"), &["steps"]).expect_error(&["line 2", cause]);
    }
}
