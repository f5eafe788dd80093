//! Rewrites between nodes of any opcode, with operands of any type, for the evaluator.

use std::collections::BTreeSet;

use fastrand::Rng;
use regex::Regex;
use serde_json::{Value, json};

use super::{Case, pick, seeds};
use crate::common::{json_lines, read};

const GENERIC_FILES: [&str; 1] = ["graph/opcode"];
const GENERIC_TYPES: [&str; 16] = [
    "i1", "i7", "i32", "i64", "i128", "f16", "f32", "f80", "ppcf128", "v1i32", "v3i8", "v4i1", "v4i32", "v4f32",
    "v2i64", "nxv2i32",
];
const HVX_FILES: [&str; 3] = ["eval/hvx/mod", "eval/hvx/routes", "eval/hexagon"];
const HVX_TYPES: [&str; 12] =
    ["i32", "i32", "i64", "v4i8", "v64i1", "v128i1", "v512i1", "v64i8", "v128i8", "v32i32", "v256i8", "i1024"];

/// An operand has the result's type, a second type or any, or it is a constant, a type or a condition.
const SIGNATURES: [&str; 22] = [
    "", "r", "r", "s", "s", "k", "rr", "rr", "ss", "ra", "rk", "sk", "rt", "rrr", "arr", "rrk", "ssk", "rsk", "ssc",
    "ssrrc", "ksksk", "ssss",
];

/// Every word in quotes, so that a new opcode is tried without being listed here.
fn opcodes(files: &[&str]) -> Vec<String> {
    let text: String = files.iter().map(|name| read(format!("src/{name}.rs"))).collect();
    let quoted = Regex::new(r#""([\w:]+)""#).unwrap();
    quoted.captures_iter(&text).map(|found| found[1].to_owned()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A block in which a node of a random opcode is replaced by `undef`.
fn block(random: &mut Rng, opcodes: &[String], types: &[&str]) -> [Value; 4] {
    let (result, second) = (*pick(random, types), *pick(random, types));
    let input = |id: u32, ty: &str| json!({"id": id, "op": "CopyFromReg", "types": format!("{ty},ch"), "in": [0]});
    let mut nodes =
        vec![json!({"id": 0, "op": "EntryToken", "types": "ch"}), json!({"id": 1, "op": "undef", "types": result})];
    let signature = *pick(random, &SIGNATURES);
    let operands: Vec<u32> = (10..).take(signature.len()).collect();
    for (&id, letter) in operands.iter().zip(signature.chars()) {
        let any = *pick(random, types);
        let leaf = |op: &str, ty: &str, detail: String| json!({"id": id, "op": op, "types": ty, "detail": detail});
        nodes.push(match letter {
            _ if random.u8(..12) == 0 => leaf("undef", any, String::new()),
            'r' => input(id, result),
            's' => input(id, second),
            'k' => leaf("Constant", "i32", format!("<{}>", pick(random, &[0, 1, 5, 6, 64, 255, -1, i64::MAX]))),
            't' => leaf("ValueType", "ch", format!(":{any}")),
            'c' => leaf(pick::<&str>(random, &["seteq", "setult", "setoge"]), "ch", String::new()),
            _ => input(id, any),
        });
    }
    nodes.push(json!({"id": 4, "op": "Register", "types": result, "detail": " %9"}));
    let detail = pick(random, &["", "", "<0>", "<0,u,7,99>", "<1.5>"]);
    let types = if random.u8(..4) == 0 { format!("{result},{second}") } else { result.to_owned() };
    nodes.push(json!({"id": 2, "op": pick(random, opcodes), "types": types, "in": operands, "detail": detail}));
    let user = |value: u32| json!({"id": 3, "op": "CopyToReg", "types": "ch", "in": [0, 4, value]});
    nodes.push(user(2));
    [
        json!({"block": {"name": "entry"}}),
        json!({"phase": "combine-1"}),
        json!({"step": {"kind": "build", "effects": {"added": nodes, "root": 3}}}),
        json!({"step": {"kind": "combine", "node": 2, "counter": 0, "effects":
            {"updated": [user(1)], "removed": [2], "replaced": [[2, 1]]}}}),
    ]
}

fn judge_random_nodes(files: &[&str], types: &[&str]) {
    let opcodes = opcodes(files);
    for (seed, mut random) in seeds(1) {
        let mut lines = vec![
            json!({"dagtrace": 1, "engine": {"kind": "llvm", "version": "22"}, "input": {"name": "f.ll", "text": ""}}),
            json!({"function": {"name": "f"}}),
        ];
        lines.extend((0..1500).flat_map(|_| block(&mut random, &opcodes, types)));
        lines.push(json!({"end": {"reason": "finished"}}));
        let case = Case::new(seed, "nodes.dagtrace", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        let steps = json_lines(&case.run("steps", &["--semantics", "--json"]).expect(0));
        let evaluated = steps.iter().filter(|step| step["semantics"]["verdict"] == "differs").count();
        case.check(evaluated >= 10, &format!("only {evaluated} nodes were evaluated"));
    }
}

#[test]
fn ill_typed_generic_nodes_do_not_upset_the_evaluator() {
    judge_random_nodes(&GENERIC_FILES, &GENERIC_TYPES);
}

#[test]
fn ill_typed_hvx_nodes_do_not_upset_the_evaluator() {
    judge_random_nodes(&HVX_FILES, &HVX_TYPES);
}
