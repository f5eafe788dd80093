//! Debug logs as people paste them: old and new, whole and in part.

use serde_json::Value;

use crate::common::{Scratch, dagscope, json_lines, read};
use crate::no_llvm::play_without_llvm;

/// LLVM 22's, without the matcher's failures.
const LOG: &str = "tests/fixtures/arm-shift.log";
/// In the format of LLVM 3.4, for a target that does not exist.
const OLD_LOG: &str = "tests/fixtures/addresses.log";

const CANNOT_SELECT: &str =
    "fatal error: error in backend: Cannot select: 0x55f0: v4i1 = vselect 0x55a0, 0x55b0, 0x55a0
  0x55a0: v4i1 = setcc 0x5510, 0x5520, seteq:ch, a.c:3:7 @[ b.c:9:1 ]
    0x5510: v4i32,ch = CopyFromReg 0x5000, Register:v4i32 %0
    0x5520: v4i32,ch = CopyFromReg 0x5000, Register:v4i32 %1
  0x55b0: v4i1 = setcc 0x5510, 0x5520, setgt:ch
    0x5510: v4i32,ch = CopyFromReg 0x5000, Register:v4i32 %0
In function: pick
PLEASE submit a bug report";

fn on_text(text: &str, arguments: &[&str]) -> crate::common::Run {
    let scratch = Scratch::new();
    dagscope([arguments, &[&scratch.write("pasted.txt", text)]].concat())
}

/// Each step with its graph.
fn steps_of(text: &str) -> Vec<Value> {
    let json = on_text(text, &["show", "--step", "0..last", "--format", "json"]).expect(0);
    serde_json::Deserializer::from_str(&json).into_iter().map(Result::unwrap).collect()
}

fn changes(steps: &[Value]) -> Vec<String> {
    let text = |step: &Value| format!("{} {}: {}", step["phase"], step["kind"], step["headline"]).replace('"', "");
    steps.iter().filter(|step| step["changed"] == true).map(text).collect()
}

fn lines(step: &Value) -> Vec<&str> {
    step["nodes"].as_array().unwrap().iter().map(|node| node["text"].as_str().unwrap()).collect()
}

/// From the line that holds `first` to just before the one that holds `last`.
fn excerpt(first: &str, last: &str) -> String {
    let log = read(LOG);
    let start = log.rfind(first).unwrap();
    log[start..start + log[start..].find(last).unwrap()].to_owned()
}

#[test]
fn a_whole_log_is_rebuilt_and_says_what_it_cannot_know() {
    let steps = steps_of(&read(LOG));
    let expected = [
        "build build: initial DAG, 13 nodes",
        "combine-2 combine: t8 or → t15 shl",
        "select select: t12 ARMISD::RET_GLUE → BX_RET",
        "select select: t9 add → ADDrsi",
        "select select: t14 or → ORRri",
    ];
    assert_eq!(changes(&steps), expected);
    let fold = &steps[18];
    assert!(lines(fold).contains(&"t9: i32 = add t15, t4") && fold["note"].as_str().unwrap().contains("inferred"));
    assert_eq!(fold["engine"], "debug log");
    assert!(["worklist", "combined", "rule", "counter"].iter().all(|field| fold[field].is_null()), "{fold}");

    let report = dagscope(["check", LOG, "--semantics"]).expect(0);
    assert!(
        report.contains("cannot show what LLVM did afterwards") && report.contains("1 no difference found"),
        "{report}"
    );
    dagscope(["steps", LOG, "--skip", "3"]).expect_error(&["debug log", "need IR"]);
    dagscope(["debug", LOG, "--step", "18"]).expect_error(&["debug log", "needs IR"]);
    dagscope(["steps", LOG, "--function", "other"]).expect_error(&["no function `other`", "offset"]);

    let trace = Scratch::new();
    dagscope(["record", LOG, "-o", &trace.path("a.dagtrace")]).expect(0);
    assert_eq!(steps_of(&read(trace.path("a.dagtrace"))), steps);
    dagscope(["debug", &trace.path("a.dagtrace"), "--step", "18"]).expect_error(&["debug log", "needs IR"]);
}

#[test]
fn quoting_padding_and_other_output_change_nothing() {
    let (log, clean) = (read(LOG), steps_of(&read(LOG)));
    let each = |decorate: &dyn Fn(&str) -> String| log.lines().map(decorate).collect::<String>();
    assert_eq!(clean.len(), 40);
    let noise = "LSR on loop %1:\n@s = constant [9 x i8] c\"x: Cannot select: t1\"\n".repeat(3000);
    for text in [
        each(&|line| format!("> > {line}  \r\n")),
        each(&|line| format!("; {}\n", line.replace("  ", "\t"))),
        each(&|line| format!("{line}\n\n")),
        each(&|line| format!("{}\n", line.replace(", t", ",\nt"))),
        format!("\u{feff}It goes wrong here:\n```text\n{log}```\nThanks"),
        noise + &log.replace("\nCombining", "\nSomeone's remark\nCombining"),
    ] {
        assert_eq!(steps_of(&text), clean, "{}", &text[..200]);
    }
}

#[test]
fn a_part_of_a_log_opens_and_gets_no_verdict() {
    let middle = excerpt("Combining: t9: i32 = add t8", "===== Instruction selection begins");
    let steps = steps_of(&middle);
    assert_eq!(changes(&steps)[0], "combine-2 build: first graph in the log, 7 nodes");
    assert!(lines(&steps[0]).contains(&"t8: i32 = or unknown:?<t6>, Constant:i32<1384>"), "{:?}", lines(&steps[0]));
    assert!(changes(&steps).contains(&"combine-2 combine: t8 or → t15 shl".to_owned()));
    assert_eq!(lines(steps.last().unwrap()).len(), 13);

    let fold = excerpt("Combining: t8", "Legalizing: t15");
    assert_eq!(changes(&steps_of(&fold))[1], "unknown combine: t8 or → t15 shl");

    let log = read(LOG);
    let without_a_dump = log.replace(&excerpt("Type-legalized selection", "Legalizing: t12"), "...\n");
    for part in [&middle, &fold, &without_a_dump, &log[..log.find("Total amount").unwrap()]] {
        on_text(part, &["check"]).expect_error(&["no verdict", "only a part"]);
    }
    let crash = format!("{middle}llc: A.cpp:3: void f(): Assertion `N' failed.\n");
    assert!(on_text(&crash, &["check", "--expect", "crash"]).expect(0).contains("Assertion `N' failed"));
}

#[test]
fn what_a_cut_hides_is_charged_to_no_pop() {
    let text = read(LOG).replace(&excerpt("Creating constant: t13", "Optimized legalized"), "[...]\n");
    let steps = steps_of(&text);
    assert_eq!(changes(&steps)[1], "combine-2 unattributed: unattributed: +3 -3 ~1");
}

#[test]
fn unprinted_replacements_and_result_numbers_are_inferred() {
    let log = "Combining: t9: i32 = add t7:1, t8
        Combining: t5: i32,i32 = uaddo t2, t3
        Combining: t8: i32 = and t5:1, Constant:i32<1>
         ... into: t5: i32,i32 = uaddo t2, t3
        Combining: t7: i32,i32 = merge_values t2, t3
        Combining: t9: i32 = add t3, t5:1";
    let steps = steps_of(log);
    assert!(steps.iter().all(|step| step["kind"] != "unattributed"), "{:?}", changes(&steps));
    assert_eq!(changes(&steps).len(), 3);
}

#[test]
fn an_address_that_is_used_again_is_another_node() {
    let steps = steps_of(&read(OLD_LOG));
    let expected = [
        "build build: initial DAG, 10 nodes",
        "combine-1 combine: t6 mul → t10 shl",
        "combine-1 combine: t10 shl → t12 add",
        "select select: t12 add → ADDrr",
    ];
    assert_eq!((changes(&steps), steps.len()), (expected.map(String::from).to_vec(), 4));
    assert!(lines(&steps[1]).contains(&"t10: i32 = shl t4, unknown:?<0x1a00>"));
    let load = "t4: i32,ch = load<LD4[FixedStack-1](align=8)> t0, FrameIndex:i32<-1>, undef:i32, twice.c:2:10";
    assert!(lines(&steps[3]).contains(&load), "{:?}", lines(&steps[3]));
}

#[test]
fn a_lone_dump_or_failure_opens_as_a_graph() {
    let report = &json_lines(&on_text(CANNOT_SELECT, &["check", "--json"]).expect(1))[0];
    assert_eq!(report["verdict"], "cannot-select");
    assert!(report["at"]["function"] == "pick" && report["at"]["opcode"] == "vselect", "{report}");
    assert_eq!(lines(&steps_of(CANNOT_SELECT)[0]).len(), 10);
    let scratch = Scratch::new();
    let node = report["at"]["node"].as_str().unwrap();
    let history = dagscope(["why", &scratch.write("pasted.txt", CANNOT_SELECT), "--step", "0", node]).expect(0);
    assert!(history.contains("origin: unknown") && !history.contains("initial DAG"), "{history}");
    on_text("LLVM ERROR: Cannot select: intrinsic %llvm.x", &["check", "--expect", "cannot-select"]).expect(0);

    let dump = excerpt("Optimized legalized", "=====");
    assert_eq!(changes(&steps_of(&dump)), ["combine-2 build: first graph in the log, 13 nodes"]);
    let cut = &dump[dump.find("  t15:").unwrap()..];
    assert!(lines(&steps_of(cut)[0]).contains(&"t9: i32 = add t15, t4"));
    let clean = &dump[dump.find("SelectionDAG has").unwrap()..];
    assert!(on_text(clean, &["steps"]).expect(0).starts_with("built-in engine"));
}

#[test]
fn ir_that_quotes_a_log_is_ir() {
    let comments: String = read(LOG).lines().map(|line| format!("; {line}\n")).collect();
    let text = format!("{comments}; LLVM ERROR: Cannot select: t1: i32 = x\n{}", read("assets/examples/arm-shift.ll"));
    assert!(on_text(&text, &["steps", "--engine", "builtin"]).expect(0).contains("pull_shift_outside"));
}

#[test]
fn an_endless_line_is_refused_and_deep_nesting_is_no_trouble() {
    let start = "Combining: t1: i32 = Constant";
    on_text(&(start.to_owned() + &"<".repeat(17 << 20)), &["steps"]).expect_error(&["16 MB", "a line of a log"]);
    let nested = format!("{start}{}{}", "<".repeat(50_000), ">".repeat(50_000));
    assert_eq!(steps_of(&nested).len(), 2);
    let chain: String = (1..10_000).rev().map(|at| format!("Combining: t{at}: i32 = abs t{}\n", at - 1)).collect();
    assert_eq!(on_text(&chain, &["steps", "--json"]).expect(0).lines().count(), 10_000);
}

/// Loading replays every step, so an unsound one would be an error.
#[test]
fn a_block_whose_numbers_would_wrap_ends_at_the_limit() {
    let report = |number: &str| {
        let text = read(LOG).replace("t15", number);
        json_lines(&on_text(&text, &["check", "--json"]).stdout).remove(0)
    };
    assert_eq!(report("t64999")["verdict"], "ok");
    let report = report("t65000");
    assert!(report["verdict"] == "limit" && report["message"].to_string().contains("t65000"), "{report}");
}

#[test]
fn mutated_logs_give_sound_traces() {
    let rounds = std::env::var("DAGSCOPE_FUZZ_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    let texts = [read(LOG), read(OLD_LOG)];
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text: String = (0..12).map(|_| mutated(&texts[random.usize(..2)], &mut random)).collect();
        text += &mutated(CANNOT_SELECT, &mut random);
        let scratch = Scratch::new();
        let log = scratch.write("mutated.log", format!("Combining: t0: ch = EntryToken\n{text}"));
        let steps = json_lines(&dagscope(["steps", &log, "--json"]).expect(0));
        let changing: Vec<&Value> = steps.iter().filter(|step| step["changed"] == true).collect();
        let step = changing[random.usize(..changing.len())]["step"].to_string();
        dagscope(["show", &log, "--step", &step, "--diff", "--format", "svg"]).expect(0);
    }
}

fn mutated(text: &str, random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 16] = [
        "Combining:",
        "Replacing.1",
        "Replacing.2",
        "With:",
        "... into:",
        "... replacing:",
        "Morphed node:",
        "=>",
        "Selecting:",
        "Creating new node:",
        ":1",
        "t8,",
        "0x1400",
        "<",
        "é",
        "load",
    ];
    let mut lines: Vec<String> = text.lines().filter(|line| !line.is_empty()).map(String::from).collect();
    for _ in 0..random.usize(..lines.len() / 3) {
        let [at, other] = [(); 2].map(|()| random.usize(..lines.len()));
        let piece = PIECES[random.usize(..PIECES.len())];
        let mut words: Vec<String> = lines[at].split(' ').map(String::from).collect();
        let word = random.usize(..words.len());
        match random.u8(..7) {
            0 => words.truncate(word),
            1 => words[word] = piece.into(),
            2 => words[word] = lines[other].split(' ').next_back().unwrap_or_default().into(),
            3 => words[word] = words[word].replace('1', &random.u8(..10).to_string()),
            4 => words = vec![lines[other].clone()],
            _ => {
                let node = lines[other].split_once(" = ").and_then(|(head, _)| head.rmatch_indices(' ').nth(1));
                words = vec![piece.into(), lines[other][node.map_or(0, |(at, _)| at)..].into()];
            }
        }
        lines[at] = words.join(" ");
    }
    lines.join("\n") + "\n"
}

#[test]
fn the_window_opens_what_is_pasted() {
    let scratch = Scratch::new();
    let script = format!(
        "expect text 'Ctrl+V opens' \n paste {LOG} \n wait \n key N \n expect step 18 \n expect mark t15 added
        expect text 'inferred from a debug log' \n expect text 'unknown: a debug log does not show it'
        expect mark t11 none \n key K \n expect text 'needs IR and the probe'
        paste {} \n wait \n expect text 'LLVM cannot select a node' \n expect text vselect
        paste assets/examples/arm-shift.ll \n wait \n expect text 'built-in engine'",
        scratch.write("failure", CANNOT_SELECT)
    );
    play_without_llvm(&[], &script);
}

#[test]
fn a_node_made_after_selection_is_not_the_last_selections_work() {
    let (log, end) = (read(LOG), "===== Instruction selection ends:\n");
    assert!(log.contains(end));
    let peephole = log.replace(end, &format!("{end}Creating new machine node: t40: i32 = MVNr t2\n"));
    assert_eq!(changes(&steps_of(&peephole)), changes(&steps_of(&log)));
}

/// The file has a node for each kind of detail that `SDNode::print` writes.
#[test]
fn every_form_of_a_nodes_line_is_read() {
    let log = "tests/fixtures/inputs/dumper-forms.log";
    let shown = dagscope(["show", log, "--step", "0", "--format", "json"]).expect(0);
    let shown: Value = serde_json::from_str(&shown).unwrap();
    let operands = |id: usize| {
        let node = shown["nodes"].as_array().unwrap().iter().find(|it| it["id"] == format!("t{id}"));
        node.unwrap_or_else(|| panic!("t{id} is missing"))["operands"].as_array().unwrap().len()
    };
    let expected = [2, 1, 1, 2, 2, 2, 2, 3, 6, 2, 2, 1, 1, 1, 1, 1, 1, 3, 2, 4, 1, 2, 3, 3, 1, 3, 4];
    assert_eq!(Vec::from_iter((2..=28).map(operands)), expected);
}
