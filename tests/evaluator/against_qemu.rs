//! Each instruction on seeded random operands, against `qemu-hexagon`, which has vectors of 128 bytes only.
//!
//! The program calls the intrinsic that has the node's name, so LLVM supplies the encoding and the operands' order.

use std::fmt::Write;
use std::process::Command;

use dagscope::internal::{Dag, Datum, Lane, Node, NodeId, Program, Shape, TargetInfo, Undef, Value};
use fastrand::Rng;

use super::shape_named;

const CASES: usize = 24;
/// Each operand and result has this many bytes of memory.
const SLOT: usize = 256;

/// The result and operands, then the instructions that have them. `V` is a vector, `W` a pair, `Q` a predicate,
/// `R` a word and `P` two words. A number is an immediate below it.
const INSTRUCTIONS: &str = "
V | V6_vd0
V V | V6_vassign V6_vdealb V6_vdealh V6_vshuffb V6_vshuffh
V V V | V6_vdelta V6_vrdelta V6_vor V6_vdealb4w V6_vpackeb V6_vpackeh V6_vpackob V6_vpackoh
V V V | V6_vshuffeb V6_vshuffob V6_vshufeh V6_vshufoh
V V R | V6_vror V6_vinsertwr
V V V R | V6_valignb V6_vlalignb
V V V 8 | V6_valignbi V6_vlalignbi
V Q V V | V6_vmux
V R | V6_lvsplatb V6_lvsplath V6_lvsplatw
W V | V6_vunpackub V6_vunpackuh
W V V | V6_vcombine V6_vshufoeb V6_vshufoeh
W V V R | V6_vshuffvdd V6_vdealvdd
Q V V | V6_veqb
Q R | V6_pred_scalar2
R V R | V6_extractw
R 30000 | A2_tfrsi
R R | A2_zxtb A2_zxth A2_aslh S2_vsplatrb
R R R | A2_add A2_sub A2_and A2_or A2_xor S2_asl_r_r S2_lsr_r_r
R R R | A2_combine_ll A2_combine_lh A2_combine_hl A2_combine_hh
R R 512 | A2_addi A2_andir A2_orir
R R 32 | S2_asl_i_r S2_lsr_i_r
R R R 32 | S2_asl_i_r_or S2_lsr_i_r_or
R R R 512 | S4_or_andix S4_or_andi
R R R R | M4_or_or M4_or_and
R R 32 32 | S2_extractu
R R P | S2_extractu_rp
P R R | A2_combinew";

struct Case {
    opcode: &'static str,
    result: &'static str,
    /// Each with its kind. A predicate is the low bit of each byte.
    operands: Vec<(&'static str, Vec<u8>)>,
}

#[test]
fn every_instruction_gives_what_qemu_gives() {
    let (mut random, mut cases) = (Rng::with_seed(7), Vec::new());
    for (kinds, opcodes) in INSTRUCTIONS.lines().filter_map(|line| line.split_once(" | ")) {
        let kinds: Vec<&str> = kinds.split(' ').collect();
        for opcode in opcodes.split(' ').flat_map(|opcode| [opcode; CASES]) {
            let operands = kinds[1..].iter().map(|&kind| (kind, operand(kind, opcode, &mut random))).collect();
            cases.push(Case { opcode, result: kinds[0], operands });
        }
    }
    let output = emulate(&module(&cases));
    assert_eq!(output.len(), cases.len() * SLOT);
    let mut wrong = Vec::new();
    for (case, slot) in cases.iter().zip(output.chunks(SLOT)) {
        let (ours, theirs) = (evaluate(case), datum(case.result, slot));
        if ours != theirs && !wrong.iter().any(|(opcode, _)| *opcode == case.opcode) {
            let operands: Vec<String> = case.operands.iter().map(|(kind, it)| datum(kind, it).to_string()).collect();
            wrong.push((case.opcode, format!("{} gives {theirs}, not {ours}", operands.join(", "))));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn operand(kind: &str, opcode: &str, random: &mut Rng) -> Vec<u8> {
    let largest = if opcode == "V6_veqb" { 2 } else { u8::MAX };
    let mut slot: Vec<u8> = (0..SLOT).map(|_| random.u8(..=largest)).collect();
    if let Ok(limit) = kind.parse::<u32>() {
        slot[..4].copy_from_slice(&random.u32(..limit).to_le_bytes());
    } else if kind == "R" && random.bool() {
        // Amounts at which a rotation or a shift wraps.
        slot[0] = random.choice([0, 1, 31, 32, 63, 64, 127, 128, 255]).unwrap();
    }
    slot
}

/// A kind's type in a graph and in IR.
fn types(kind: &str) -> (&'static str, &'static str) {
    match kind {
        "V" => ("v128i8", "<32 x i32>"),
        "W" => ("v256i8", "<64 x i32>"),
        "Q" => ("v128i1", "<128 x i1>"),
        "P" => ("i64", "i64"),
        _ => ("i32", "i32"),
    }
}

fn datum(kind: &str, slot: &[u8]) -> Datum {
    let shape = shape_named(types(kind).0);
    match kind {
        "Q" => shape.filled(|at| Lane::new(slot[at], 1)),
        _ => Shape { lanes: shape.bits() / 8, width: 8 }
            .filled(|at| Lane::new(slot[at], 8))
            .bitcast_to(shape.width, false),
    }
}

fn evaluate(case: &Case) -> Datum {
    let node = |id: usize, opcode: &str, kind: &str, operands: usize| {
        let operands = (0..operands).map(|id| Value::from(NodeId(id as u32))).collect();
        Node { id: NodeId(id as u32), opcode: opcode.into(), types: types(kind).0.into(), operands, ..Node::default() }
    };
    let count = case.operands.len();
    let inputs = case.operands.iter().enumerate().map(|(id, (kind, _))| node(id, "input", kind, 0));
    let dag: Dag = inputs.chain([node(count, case.opcode, case.result, count)]).map(Into::into).collect();
    let program = Program::new(&dag, &[NodeId(count as u32).into()], TargetInfo::default(), |_| false).unwrap();
    let input = |value: Value, _| {
        let operand = case.operands.get(value.node.0 as usize);
        let (kind, slot) = operand.unwrap_or_else(|| panic!("{} has no meaning", case.opcode));
        datum(kind, slot)
    };
    program.run(Undef::Cover, input).unwrap().remove(0)
}

/// A program without a C library that writes each case's result to standard output.
fn module(cases: &[Case]) -> String {
    let (mut text, mut calls, mut data) = (String::new(), String::new(), Vec::<u8>::new());
    let slot = |array: &str, offset: usize| format!("ptr getelementptr (i8, ptr @{array}, i32 {offset}), align 128");
    for (group, alike) in cases.chunks(CASES).enumerate() {
        writeln!(text, "define void @f{group}() {{").unwrap();
        writeln!(calls, "call void @f{group}()").unwrap();
        for (number, case) in (group * CASES..).zip(alike) {
            let mut arguments = Vec::new();
            for (kind, contents) in &case.operands {
                let (ty, name, place) = (types(kind).1, format!("%a{}", data.len()), slot("in", data.len()));
                if kind.parse::<u32>().is_ok() {
                    arguments.push(format!("i32 {}", u32::from_le_bytes(contents[..4].try_into().unwrap())));
                    continue;
                } else if *kind == "Q" {
                    writeln!(text, "{name}v = load volatile <32 x i32>, {place}").unwrap();
                    let call = "call <128 x i1> @llvm.hexagon.V6.vandvrt.128B";
                    writeln!(text, "{name} = {call}(<32 x i32> {name}v, i32 u0x01010101)").unwrap();
                } else {
                    writeln!(text, "{name} = load volatile {ty}, {place}").unwrap();
                }
                arguments.push(format!("{ty} {name}"));
                data.extend(contents);
            }
            let (mut ty, mut name) = (types(case.result).1, format!("%r{number}"));
            let intrinsic = case.opcode.replace('_', ".") + if case.opcode.starts_with("V6") { ".128B" } else { "" };
            writeln!(text, "{name} = call {ty} @llvm.hexagon.{intrinsic}({})", arguments.join(", ")).unwrap();
            if case.result == "Q" {
                let call = "call <32 x i32> @llvm.hexagon.V6.vandqrt.128B";
                writeln!(text, "{name}v = {call}({ty} {name}, i32 u0x01010101)").unwrap();
                (ty, name) = ("<32 x i32>", name + "v");
            }
            writeln!(text, "store volatile {ty} {name}, {}", slot("out", number * SLOT)).unwrap();
        }
        text += "ret void\n}\n";
    }
    let (given, size) = (data.len(), cases.len() * SLOT);
    let data: String = data.iter().map(|byte| format!("\\{byte:02X}")).collect();
    let system = r#"call i32 asm sideeffect "trap0(#1)", "={r0},{r6},0,{r1},{r2},~{memory}""#;
    format!(
        "@in = global [{given} x i8] c\"{data}\", align 128
         @out = global [{size} x i8] zeroinitializer, align 128
         {text}
         define void @_start() {{
         {calls}
         %write = {system}(i32 64, i32 1, ptr @out, i32 {size})
         %exit = {system}(i32 93, i32 0, ptr null, i32 0)
         unreachable
         }}"
    )
}

fn emulate(module: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.ll"), module).unwrap();
    let run = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        let output = Command::new(words[0]).args(&words[1..]).current_dir(folder.path()).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run {}, see tests/run.sh: {error}", words[0]));
        assert!(output.status.success(), "{line}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    run("llc-22 -O0 -mtriple=hexagon-linux -mcpu=hexagonv66 -mattr=+hvxv66,+hvx-length128b -filetype=obj a.ll -o a.o");
    run("ld.lld-22 -static a.o -o a.out");
    run("qemu-hexagon a.out")
}
