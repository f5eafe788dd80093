//! Traces of one combine, written as a diff.
//!
//! Lines are parted by `;`. One that starts with `-` is there only before the step and one with `+` only after it,
//! and `t2 -> t3` moves the users of `t2`. A node is `t2 i32 add nsw t1 i32=5 | DETAIL`. Other operands are `entry`,
//! `undef`, `:i8`, `seteq`, `$r0` and `bb1`. `in` is a copy from a register, and `out` a copy to one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

const ENTRY: usize = 100;

pub fn trace(text: &str, data_layout: &str, booleans: &str) -> String {
    let (moves, lines): (Vec<&str>, Vec<&str>) = text.split(';').map(str::trim).partition(|line| line.contains("->"));
    let pairs = moves.iter().map(|line| line.split_once(" -> ").unwrap());
    let replaced: Vec<[Value; 2]> = pairs.map(|(old, new)| [reference(old), reference(new)]).collect();
    let mut leaves = vec![json!({"op": "EntryToken", "types": "ch"})];
    let (mut before, mut after) = (BTreeMap::new(), BTreeMap::new());
    for line in lines {
        let mut node = node(line.trim_start_matches(['-', '+']), &mut leaves);
        let id = node["id"].as_u64().unwrap();
        if !line.starts_with('+') {
            before.insert(id, node.clone());
            for operand in node["in"].as_array_mut().unwrap() {
                *operand = replaced.iter().find(|[old, _]| old == operand).map_or(&*operand, |[_, new]| new).clone();
            }
        }
        if !line.starts_with('-') {
            after.insert(id, node);
        }
    }
    leaves.iter_mut().enumerate().for_each(|(at, leaf)| leaf["id"] = json!(ENTRY + at));
    let changed = after.iter().filter(|(id, node)| before.get(id) != Some(node));
    let (updated, added): (BTreeMap<&u64, &Value>, BTreeMap<_, _>) =
        changed.partition(|(id, _)| before.contains_key(id));
    let effects = json!({
        "added": added.values().collect::<Vec<_>>(),
        "updated": updated.values().collect::<Vec<_>>(),
        "removed": before.keys().filter(|id| !after.contains_key(id)).collect::<Vec<_>>(),
        "replaced": replaced,
    });
    let initial: Vec<&Value> = leaves.iter().chain(before.values()).collect();
    let records = [
        json!({"function": {"name": "f", "data_layout": data_layout, "boolean_contents": [booleans, booleans, booleans]}}),
        json!({"block": {"name": "entry"}}),
        json!({"phase": "build"}),
        json!({"step": {"kind": "build", "effects": {"added": initial}}}),
        json!({"phase": "combine-1"}),
        json!({"step": {"kind": "combine", "node": before.keys().find(|id| !after.contains_key(id)).or(before.keys().next_back()), "counter": 0, "effects": effects}}),
        json!({"end": {"reason": "finished"}}),
    ];
    let header = r#"{"dagtrace":1,"engine":{"kind":"llvm","version":"22.1.8"},"input":{"name":"f.ll","text":""}}"#;
    records.iter().fold(format!("{header}\n"), |text, record| format!("{text}{record}\n"))
}

fn node(line: &str, leaves: &mut Vec<Value>) -> Value {
    let (line, detail) = line.split_once(" | ").unwrap_or((line, ""));
    let name = line.split_whitespace().next().unwrap();
    let line = match line.strip_suffix(" in") {
        Some(head) => format!("{head},ch CopyFromReg entry ${name}"),
        None => line.replace(" out ", &format!(" ch CopyToReg entry ${name} ")),
    };
    let words: Vec<&str> = line.split_whitespace().collect();
    let (mut operands, mut flags) = (Vec::new(), Vec::new());
    for &word in &words[3..] {
        let leaf = match word.split_once('=') {
            Some((types, number)) => json!({"op": "Constant", "types": types, "detail": format!("<{number}>")}),
            None if word == "entry" => json!({"op": "EntryToken", "types": "ch"}),
            None if word == "undef" => json!({"op": "undef", "types": "i32"}),
            None if word.starts_with(':') => json!({"op": "ValueType", "types": "ch", "detail": word}),
            None if word.starts_with("set") => json!({"op": word, "types": "ch"}),
            None if word.starts_with('$') => json!({"op": "Register", "types": "i32", "detail": format!(" {word}")}),
            None if word.starts_with("bb") => json!({"op": "BasicBlock", "types": "ch", "detail": format!("<{word}>")}),
            None if word.starts_with('t') => {
                operands.push(reference(word));
                continue;
            }
            None => {
                flags.push(word);
                continue;
            }
        };
        if !leaves.contains(&leaf) {
            leaves.push(leaf.clone());
        }
        operands.push(json!(ENTRY + leaves.iter().position(|each| *each == leaf).unwrap()));
    }
    let class = if words[2].contains("ISD::") { "target" } else { "generic" };
    json!({
        "id": reference(name), "types": words[1], "op": words[2], "in": operands, "flags": flags.join(" "),
        "detail": detail, "class": class,
    })
}

fn reference(text: &str) -> Value {
    let numbers: Vec<u64> = text[1..].split(':').map(|digits| digits.parse().unwrap()).collect();
    if let [node] = numbers[..] { json!(node) } else { json!(numbers) }
}
