//! What is left of a function after a phase, as one expression with no node numbers.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::common::dagscope;

/// For each function, its last block's root after the last step of `phase`.
pub fn after(phase: &str, engine: &str, input: &str, flags: &[&str]) -> BTreeMap<String, String> {
    let arguments = ["show", input, "--engine", engine, "--step", "0..last", "--format", "json", "--"];
    let text = dagscope([&arguments, flags].concat()).expect(0);
    let steps = serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
    let last: BTreeMap<_, _> =
        steps.filter(|it| it["phase"] == phase).map(|it| (it["function"].to_string(), it)).collect();
    assert!(!last.is_empty(), "{engine} has no {phase}");
    last.into_iter().map(|(name, step)| (name, expression(&step, step["root"].as_str().unwrap()))).collect()
}

fn expression(step: &Value, value: &str) -> String {
    let (id, result) = value.split_once(':').unwrap_or((value, "0"));
    let node = step["nodes"].as_array().unwrap().iter().find(|node| node["id"] == id).unwrap();
    let words =
        |field: &str| node[field].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect::<Vec<_>>();
    let operands: Vec<String> = words("operands").into_iter().map(|operand| expression(step, operand)).collect();
    let [opcode, detail] = ["opcode", "detail"].map(|field| node[field].as_str().unwrap());
    match (opcode, &operands[..]) {
        // ARM's legalizer spells `a > b` as a choice of 0 or 1 on `CMP b, a` with condition code 11, "less than".
        ("ARMISD::CMP", [left, right]) => format!("{right}, {left}"),
        ("ARMISD::CMOV", [zero, one, code, swapped])
            if [zero, one, code] == ["Constant<0>:i32.0()", "Constant<1>:i32.0()", "Constant<11>:i32.0()"] =>
        {
            format!("zero_extend:i32.0(setcc:i1.0({swapped}, setgt:ch.0()))")
        }
        _ => format!(
            "{opcode}{}{detail}:{}.{result}({})",
            words("flags").concat(),
            words("types").join(","),
            operands.join(", ")
        ),
    }
}

pub fn assert_engines_agree(phase: &str, input: &str, flags: &[&str], functions: usize) {
    let [real, builtin] = ["llvm", "builtin"].map(|engine| after(phase, engine, input, flags));
    assert_eq!((real.len(), builtin.len()), (functions, functions));
    for (name, expression) in &real {
        assert_eq!(&builtin[name], expression, "{name}");
    }
}
