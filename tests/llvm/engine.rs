//! The built-in engine against real LLVM.

use crate::common::{Scratch, dagscope, json_lines};
use crate::computation::{after, assert_engines_agree};

#[test]
fn the_examples_combine_to_what_llvm_leaves() {
    assert_engines_agree("combine-2", "assets/examples/arm-shift.ll", &[], 1);
    assert_engines_agree("combine-2", "assets/examples/aarch64-bitfield.ll", &[], 1);
    assert_engines_agree("combine-1", "assets/examples/shuffle-pairs.ll", &[], 4);
}

#[test]
fn arm_shift_pops_the_same_nodes_in_the_same_order() {
    let pops = |engine| -> Vec<String> {
        let steps =
            json_lines(&dagscope(["steps", "assets/examples/arm-shift.ll", "--json", "--engine", engine]).expect(0));
        let pops = steps.iter().filter(|step| step["kind"] == "combine");
        pops.map(|step| ["phase", "counter", "node", "opcode", "changed"].map(|it| step[it].to_string()).join(" "))
            .collect()
    };
    assert_eq!(pops("builtin").len(), 28);
    assert_eq!(pops("builtin"), pops("llvm"));
}

#[test]
fn arms_fold_fires_where_llvms_does() {
    let mut random = fastrand::Rng::with_seed(3);
    let functions = (0..120).map(|index| {
        let amount = random.u32(1..12);
        // The bits are spread so that LLVM's other folds find nothing to shrink.
        let number = (1 << random.u32(5..10) | 5) << (amount + random.u32(..3));
        let op = random.choice(["add", "or", "xor", "and"]).unwrap();
        // LLVM would reassociate a `sub` of an `add` before ARM saw it.
        let taker = if op == "add" { "xor" } else { "sub" };
        let (user, operand) = random.choice([(taker, "%b"), ("mul", "%b"), (taker, "9"), (taker, "%other")]).unwrap();
        format!(
            "define i32 @f{index}(i32 %a, i32 %b) {{\n  %s = shl i32 %a, {amount}\n  %c = {op} i32 %s, {number}\n  \
             %other = shl i32 %b, 13\n  %r = {user} i32 {operand}, %c\n  ret i32 %r\n}}\n"
        )
    });
    let scratch = Scratch::new();
    let input = scratch.write("random.ll", functions.collect::<String>());
    // On Thumb-1, another of LLVM's folds moves a shift outside an `and`.
    let all = ["add", "or", "xor", "and"];
    for (triple, ops, fires) in [("armv7", &all[..], true), ("thumbv7m", &all, true), ("thumbv6m", &all[..3], false)] {
        let [real, builtin] = ["llvm", "builtin"].map(|engine| {
            let mut left = after("combine-2", engine, &input, &[&format!("-mtriple={triple}")]);
            left.retain(|_, text| ops.iter().any(|op| text.contains(&format!("shl:i32.0({op}"))));
            left.into_keys().collect::<Vec<_>>()
        });
        assert_eq!(builtin, real, "{triple}");
        assert_eq!(real.len() > 10, fires, "{triple}");
    }
}
