//! From the source to the instructions and back, on the command line and in the window.

use dagscope::internal::Trace;

use crate::common::{Scratch, dagscope, json_lines, read};
use crate::window::script::play;

const SHA: &str = "tests/fixtures/sha-rounds.c";
const ON_AARCH64: [&str; 3] = [SHA, "--", "-mtriple=aarch64"];
const GENERICS: &str = "tests/fixtures/inputs/generics.rs";
const GRAY: [&str; 6] = [
    "tests/fixtures/hvx-gray.c",
    "--frontend-flags=-mhvx -fvectorize",
    "--",
    "-mtriple=hexagon",
    "-mcpu=hexagonv68",
    "-mattr=+hvxv68,+hvx-length128b",
];

fn why(subject: &str) -> serde_json::Value {
    json_lines(&dagscope(["why", SHA, subject, "--json", "--", "-mtriple=aarch64"]).expect(0)).remove(0)
}

fn recorded(arguments: &[&str]) -> Trace {
    let scratch = Scratch::new();
    let file = scratch.path("t.dagtrace");
    dagscope([&["record", "-o", &file], arguments].concat()).expect(0);
    let (text, mut trace) = (read(&file), Trace::default());
    let mut reader = dagscope::internal::Reader::new(text.as_bytes());
    while let Some(event) = reader.next_event().unwrap() {
        trace.push(event).unwrap();
    }
    trace
}

#[test]
fn why_takes_an_instruction_its_line_or_a_source_place() {
    let by_text = why("eor");
    let (instruction, line) = (&by_text["instruction"], by_text["source"]["line"].as_u64().unwrap());
    assert!(by_text["line"].as_str().unwrap().contains("= EORW") && (6..=7).contains(&line), "{by_text}");
    assert_eq!(why(&format!("asm:{}", instruction["line"])), by_text);
    let of_line = why(&format!("sha-rounds.c:{line}"));
    assert!(
        of_line["instructions"].as_array().unwrap().iter().any(|it| it["line"] == instruction["line"]),
        "{of_line}"
    );
    let pair = why("ldp");
    assert!(pair["instruction"]["pass"].as_str().unwrap().contains("load / store"), "{pair}");
    dagscope(["why", SHA, "sha-rounds.c:2"]).expect_error(&["no node was made for sha-rounds.c:2"]);
    dagscope(["why", SHA, "asm:1"]).expect_error(&["is no instruction"]);
    dagscope(["why", SHA, "t5"]).expect_error(&["needs --step"]);
    let found =
        dagscope(["steps", SHA, "--find", "sha-rounds.c:7 op:EORWrs on:change", "--", "-mtriple=aarch64"]).expect(0);
    assert!(found.contains("xor → EORWrs"), "{found}");
}

#[test]
fn an_instruction_leads_to_its_source_line_and_its_selection() {
    let answer = why("eor");
    let (text, step) = (answer["instruction"]["text"].as_str().unwrap(), &answer["instruction"]["selected"]);
    let (line, code) = (&answer["source"]["line"], answer["source"]["code"].as_str().unwrap());
    let node = answer["node"].as_str().unwrap();
    let script = format!(
        "key Z \n click '{text}' \n expect text 'source line {line}: {code}; lit'
        key Shift+G \n expect step {step} \n expect selected {node} \n expect readable \n expect idle"
    );
    play(&ON_AARCH64, &script);
}

#[test]
fn a_source_line_leads_to_its_instructions() {
    let first = &why("sha-rounds.c:7")["instructions"][0];
    let lit = format!("'{}; lit'", first["text"].as_str().unwrap());
    let script = format!(
        "key Z \n expect no-text {lit} \n click 'source line 7' \n expect text {lit} \n expect text 'lit t'
        click 'source line 2' \n expect no-text {lit} \n hover 'source line 7' \n expect text {lit} \n expect idle"
    );
    play(&ON_AARCH64, &script);
}

#[test]
fn the_window_compares_two_cpus_and_warns_of_an_attribute() {
    let script = "key Shift+K \n type -mcpu=znver3 \n key Enter \n wait \n expect text 'B: LLVM' \n";
    play(&[SHA], &format!("{script} expect text 'The assembly differs' \n expect text roll \n expect no-text .cfi"));
    play(&["tests/fixtures/inputs/own-cpu.ll"], &format!("{script} expect text 'overrides -mcpu=znver3 with x86-64'"));
}

#[test]
fn a_comparison_keeps_to_its_function_and_leaves_out_directives() {
    let scratch = Scratch::new();
    let text = read("tests/fixtures/inputs/own-cpu.ll").replace(" \"target-cpu\"=\"x86-64\" {", " {");
    let file = scratch.write("f.ll", text);
    let compare = |more: &[&str]| dagscope([&["compare", &file, "--other-flags=-mattr=+tbm"], more].concat());
    assert!(compare(&["-f", "twice"]).expect(0).contains("The assembly is the same."));
    let (plain, whole) = (compare(&[]).expect(1), compare(&["--directives"]).expect(1));
    assert!(plain.contains("+\tbextrl") && !plain.contains(".cfi") && whole.contains(".cfi"), "{plain}\n{whole}");
    let warned = dagscope(["compare", "tests/fixtures/inputs/own-cpu.ll", "--other-flags=-mcpu=znver3"]).stdout;
    assert!(warned.contains("\"target-cpu\" of `field` overrides -mcpu=znver3"), "{warned}");
}

/// A `.loc` line is LLVM's own word on the instruction after it. It also seems to cover the next ones, of which a few
/// were hoisted there and have no line, or fill a delay slot.
#[test]
fn nodes_and_instructions_agree_on_the_line() {
    let targets = ["x86_64-linux-gnu", "aarch64", "riscv64", "thumbv7m", "powerpc64le", "s390x", "wasm32", "mips"];
    let (mut located, mut differing) = (0, Vec::new());
    for (file, target) in [SHA, "tests/fixtures/everyday.c"].into_iter().flat_map(|file| targets.map(|it| (file, it))) {
        let trace = recorded(&[file, "--", &format!("-mtriple={target}")]);
        let (mut line, lines) = (0, Vec::from_iter(trace.assembly().unwrap().lines()));
        let directives = lines.iter().map(|text| {
            line = text.strip_prefix("\t.loc\t").map_or(line, |rest| rest.split(' ').nth(1).unwrap().parse().unwrap());
            line
        });
        let of_directives: Vec<usize> = directives.collect();
        for instruction in &trace.instructions().unwrap().lines {
            let Some((block, id)) = instruction.node else { continue };
            let last = trace.state_after(trace.place(block).block.steps.last()).dag;
            let own = last
                .get(id)
                .unwrap()
                .location
                .split(':')
                .nth(1)
                .map_or(0, |it| it.split(' ').next().unwrap().parse().unwrap());
            // A pass that merges or hoists an instruction gives it line 0.
            if own != 0 && of_directives[instruction.line] != 0 {
                located += 1;
                if own != of_directives[instruction.line] {
                    let place = format!("{file} {target}: {}", instruction.line + 1);
                    assert!(!lines[instruction.line - 1].starts_with("\t.loc"), "{place}");
                    differing.push(place);
                }
            }
        }
    }
    println!("{} of {located} differ", differing.len());
    assert!(located > 1500 && differing.len() * 100 < located, "{} of {located}: {differing:#?}", differing.len());
}

#[test]
fn rust_opens_on_its_own_functions_and_takes_a_part_of_a_name() {
    play(
        &[GENERICS],
        "expect text 'function generics::dot<i16>' \n expect text 'function generics::dot<u8>' \n expect text '· generics::'",
    );
    play(&[GENERICS, "-f", "newline_mask"], "resize 3000 900 \n expect text 'seteq:ch, avx2.rs:'");
    let functions = |name| {
        let mut all: Vec<String> = json_lines(&dagscope(["steps", GENERICS, "-f", name, "--json"]).expect(0))
            .iter()
            .map(|it| it["function"].to_string())
            .collect();
        all.dedup();
        all
    };
    assert_eq!(functions("newline_mask"), functions("line_ma"));
    assert_eq!(["newline_mask", "dot", "dot<u8>"].map(|name| functions(name).len()), [1, 2, 1]);
    dagscope(["steps", GENERICS, "-f", "dot_"]).expect_error(&["generics::dot_i16", "generics::dot_u8"]);
}

#[test]
fn headlines_say_what_happened() {
    let scratch = Scratch::new();
    let file = scratch.write("f.ll", "define i8 @f(ptr %p, i32 %x) {\n %v = load i32, ptr %p\n %a = and i32 %v, 0\n store i32 %a, ptr %p\n \
        %n = call i32 @llvm.ctpop.i32(i32 %x)\n %t = trunc i32 %n to i8\n ret i8 %t\n}\ndefine i64 @g(i64 %x) {\n %r = and i64 %x, 65535\n ret i64 %r\n}\n");
    let steps = dagscope(["steps", &file, "--changed", "--", "-mtriple=x86_64"]).expect(0);
    assert!(
        steps.contains("load: dead load removed") && steps.contains(" MOVZX32rr16") && !steps.contains("SUBREG_TO_REG"),
        "{steps}"
    );
    let picture =
        dagscope(["show", &file, "--step", "last", "--format", "svg", "--", "-mtriple=x86_64", "-mcpu=znver3"])
            .expect(0);
    assert!(picture.contains(">sub_16bit<") && picture.contains("x86_64, znver3"), "{picture}");
    let picture = dagscope(["show", &file, "-f", "g", "--step", "0", "--diff", "--format", "svg"]).expect(0);
    assert!(picture.contains(">mask 0xffff<") && !picture.contains(">added<"), "{picture}");
    let steps = dagscope([&["steps"], &GRAY[..]].concat()).expect(0);
    assert!(steps.contains("* selecting t") && !steps.contains("select-rest: "), "{steps}");
}

#[test]
fn the_node_that_a_headline_names_is_on_screen() {
    let steps = dagscope([&["steps", "--changed"], &GRAY[..]].concat()).expect(0);
    let named =
        steps.lines().filter(|line| line.contains("vector_shuffle → t") && line.contains(" select ")).map(|line| {
            let (step, node) = (
                line.split_whitespace().next().unwrap(),
                line.split("→ ").nth(1).unwrap().split([' ', ',']).next().unwrap(),
            );
            format!("go {step} \n expect text 'node {node} ' \n expect text 'lanes>' \n")
        });
    let script: String = named.collect();
    assert!(!script.is_empty(), "{steps}");
    play(&GRAY, &script);
}

#[test]
fn a_large_block_shows_the_step_alone_and_one_key_the_whole() {
    let script = "resize 1280 800 \n expect text 'The step alone: ' \n key Period 3 \n expect readable \n expect text 'change nothing'
        key W \n expect text 'The whole block' \n key F \n key Slash \n type op:CopyFromReg
        expect text 'found t' \n key Enter \n expect text '= CopyFromReg' \n expect text 'node t' \n key Escape \n key Escape
        key W \n expect text 'The step alone: '";
    play(&ON_AARCH64, script);
}
