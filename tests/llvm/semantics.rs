//! `check --semantics` on live recordings. The miscompile is LLVM 22's.

use serde_json::Value;

use crate::common::{Scratch, dagscope, json_lines, read, run};
use crate::python::python;
use crate::window::script::play;

const MISCOMPILE: &str = "assets/examples/x86-miscompile.ll";
const CORRECT: &str = "tests/fixtures/correct-code";

/// Expects no miscompile.
fn report(input: &str, flags: &str) -> Value {
    let arguments = ["check", input, "--semantics", "--json", "--"].into_iter().chain(flags.split_whitespace());
    let output = dagscope(arguments);
    let report = json_lines(&output.stdout).pop().expect(&output.stderr);
    assert!(
        report["verdict"] == "ok" && output.status == 0,
        "{input} {flags}: {}",
        report["diagnosis"].as_str().unwrap()
    );
    report
}

#[test]
fn the_miscompile_is_found_at_counter_33_and_goes_with_it() {
    let report = json_lines(&dagscope(["check", MISCOMPILE, "--semantics", "--json"]).expect(1)).remove(0);
    assert!(report["verdict"] == "miscompile" && report["counter"] == 33, "{report}");
    assert_eq!(report["semantics"]["differs"], 1);
    dagscope(["check", MISCOMPILE, "--semantics", "--skip", "33"]).expect(0);
}

#[test]
fn poison_that_a_bitcast_spreads_is_a_warning_and_hides_no_miscompile() {
    let (scratch, harmless) = (Scratch::new(), read(format!("{CORRECT}/short-store.ll")));
    let function = &harmless[harmless.find("define").unwrap()..];
    let input = scratch.write("both.ll", read(MISCOMPILE).replacen("define ", &format!("{function}define "), 1));
    let text = dagscope(["check", &input, "--semantics", "-f", "inc"]).expect(0);
    assert!(
        text.contains("\nwarning: a step makes poison of a value\n") && text.contains("bitcast spreads the poison"),
        "{text}"
    );
    assert!(dagscope(["check", &input, "--semantics", "--strict", "-f", "inc"]).expect(1).starts_with("miscompile"));
    let report = json_lines(&dagscope(["check", &input, "--semantics", "--json"]).expect(1)).remove(0);
    assert_eq!(
        (&report["at"]["function"], &report["warnings"][0]["function"]),
        (&"pick_by_parity".into(), &"inc".into())
    );
    play(
        &[&input],
        "key V \n expect text 'A warning: this step' \n key V \n expect text 'This step changes the meaning'",
    );
}

#[test]
fn correct_code_is_no_miscompile() {
    let files = std::fs::read_dir(CORRECT).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let files: Vec<String> = files.filter(|path| path.ends_with(".ll")).collect();
    assert_eq!(files.len(), 16);
    for path in &files {
        report(path, read(path).lines().next().unwrap().strip_prefix("; llc flags:").unwrap_or_default());
    }
    let explained =
        |name: &str, flags| report(&format!("{CORRECT}/{name}"), flags)["warnings"][0]["explanation"].to_string();
    let shift = explained("shl64.ll", "-mtriple=mips");
    assert!(shift.contains("t35 select is poison because its condition t33 is 0x20"), "{shift}");
    assert!(explained("select-and.ll", "").contains("and lets the poison of"));
}

#[test]
fn everyday_c_is_no_miscompile_on_any_target() {
    for target in
        "x86_64 i686 aarch64 aarch64_be armv7a riscv64 powerpc64le mips s390x wasm32 hexagon loongarch64".split(' ')
    {
        let (input, triple) = (format!("{CORRECT}/everyday.c"), format!("-mtriple={target}"));
        let text =
            dagscope(["check", &input, "--semantics", "--frontend-flags=-ffreestanding", "--", &triple]).expect(0);
        assert!(text.lines().next().unwrap().contains("no miscompile"), "{target}: {text}");
    }
}

/// `DAGSCOPE_RANDOM_PROGRAMS` asks for more of them.
#[test]
fn random_programs_are_no_miscompile() {
    let (scratch, count) = (Scratch::new(), std::env::var("DAGSCOPE_RANDOM_PROGRAMS").unwrap_or("40".into()));
    let input =
        scratch.write("random.ll", run(python().args(["tests/llvm/random_programs.py", "0", &count])).expect(0));
    for target in [
        "x86_64 -mcpu=x86-64-v3",
        "aarch64",
        "riscv64 -mattr=+m,+d,+v",
        "armv7-linux-gnueabihf",
        "powerpc64 -mcpu=pwr8",
    ] {
        let generic = &report(&input, &format!("-mtriple={target}"))["semantics"]["generic"];
        assert!(
            generic["judged"].as_u64().unwrap() * 10 > generic["steps"].as_u64().unwrap() * 9,
            "{target}: {generic}"
        );
    }
}

#[test]
fn a_legalized_node_is_judged_by_its_parts() {
    let input = "tests/fixtures/wrong-code/aarch64-last-active-mask.ll";
    let report =
        json_lines(&dagscope(["check", input, "--semantics", "--json", "--", "-mtriple=aarch64"]).expect(1)).remove(0);
    assert!(report["at"]["phase"] == "legalize-types" && report["at"]["opcode"] == "find_last_active", "{report}");
    let arguments = ["steps", "assets/examples/legalize.ll", "-f", "mul128", "--semantics", "--into", "all", "--json"];
    let steps = json_lines(&dagscope(arguments).expect(0));
    let product = steps.iter().find(|step| step["opcode"] == "mul" && step["action"] == "expand").unwrap();
    assert_eq!(product["semantics"]["verdict"], "no-difference");
}

#[test]
fn the_fault_in_the_manual_is_found() {
    let (scratch, manual) = (Scratch::new(), read("docs/semantics.md"));
    let input = scratch.write("f.ll", manual.split("```llvm\n").nth(1).unwrap().split("```").next().unwrap());
    let text = dagscope(["check", &input, "--semantics"]).expect(1);
    assert!(text.starts_with("miscompile: a step changes a value") && text.contains("PromoteFloat"), "{text}");
}
