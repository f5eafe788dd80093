//! Comparing saved traces, and runs of the built-in engine.

use serde_json::{Value, json};

use crate::common::{Scratch, dagscope, json_lines, read};
use crate::window::script::play;

const ARM: &str = "tests/fixtures/arm-shift.dagtrace";

fn compare(arguments: &[&str], status: i32) -> Value {
    json_lines(&dagscope([&["compare", "--json"], arguments].concat()).expect(status)).remove(0)
}

fn save(scratch: &Scratch, lines: &[Value]) -> String {
    scratch.write("other.dagtrace", lines.iter().map(|line| format!("{line}\n")).collect::<String>())
}

/// Reverses the order of all numbers in a field that holds nodes or values.
fn renumber(field: &mut Value, depth: usize) {
    match field {
        Value::Number(number) => *field = json!(9999 - number.as_u64().unwrap()),
        Value::Array(value) if depth == 0 => renumber(&mut value[0], 0),
        Value::Array(items) => items.iter_mut().for_each(|item| renumber(item, depth - 1)),
        _ => {}
    }
}

#[test]
fn other_numbers_and_swapped_idle_pops_are_no_divergence() {
    for fixture in [ARM, "tests/fixtures/split-add.dagtrace", "tests/fixtures/shuffle-pairs.dagtrace"] {
        let mut lines = json_lines(&read(fixture));
        for line in &mut lines {
            for (path, depth) in [("pop", 0), ("step/node", 0), ("step/effects/root", 0), ("step/effects/replaced", 2)]
            {
                line.pointer_mut(&format!("/{path}")).into_iter().for_each(|field| renumber(field, depth));
            }
            for list in ["worklist", "removed", "pushed"] {
                line.pointer_mut(&format!("/step/effects/{list}")).into_iter().for_each(|field| renumber(field, 1));
            }
            for list in ["added", "updated"] {
                for node in line
                    .pointer_mut(&format!("/step/effects/{list}"))
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .flatten()
                {
                    renumber(&mut node["id"], 0);
                    node.get_mut("in").into_iter().for_each(|operands| renumber(operands, 1));
                }
            }
        }
        let idle = lines.windows(2).position(|pair| pair.iter().all(|line| line.get("pop").is_some())).unwrap();
        lines.swap(idle, idle + 1);
        let report = compare(&[fixture, &save(&Scratch::new(), &lines)], 0);
        assert!(report["same"] == true && report["reordered"] == 0 && report["blocks"] != 0, "{report}");
    }
}

#[test]
fn one_changed_constant_is_found_at_its_step() {
    let scratch = Scratch::new();
    let other = scratch.write("other.dagtrace", read(ARM).replace("<173>", "<174>"));
    let found = &compare(&[ARM, &other], 1)["divergences"][0];
    assert_eq!([&found["a"]["counter"], &found["b"]["counter"]], [16, 16]);
    let text = dagscope(["compare", ARM, &other]).expect(1);
    assert!(
        text.lines()
            .any(|line| line.split_once(" | ").is_some_and(|(a, b)| a.contains("<173>") && b.contains("<174>"))),
        "{text}"
    );

    let script = format!(
        "key Ctrl+K \n type '{other}' \n key Enter \n wait \n expect step 18 \n expect text 'A: step 18'
        key Left \n expect text 'A: step 17' \n expect text 'B: step 17' \n click 'Copy as text' \n expect text Copied
        key Ctrl+K \n type /no/such/file \n key Enter \n wait \n expect text 'cannot read' \n expect text 'A: step 17'"
    );
    play(&[ARM], &script);
}

#[test]
fn a_run_that_stops_short_or_lacks_a_function_differs() {
    let scratch = Scratch::new();
    let cut = scratch.write("cut.dagtrace", read(ARM).split_inclusive('\n').take(12).collect::<String>());
    let report = compare(&[ARM, &cut], 1);
    assert_eq!([&report["b"]["end"], &report["divergences"][0]["b"]], [&json!("cut-off"), &Value::Null]);
    let report = compare(&[ARM, "tests/fixtures/split-add.dagtrace"], 1);
    assert_eq!(report["a"]["only"], json!(["offset"]));
    dagscope(["compare", ARM]).expect_error(&["nothing to compare with"]);
}

#[test]
fn a_skipped_combine_is_set_against_the_same_pop() {
    let found = &compare(&["assets/examples/arm-shift.ll", "--engine", "builtin", "--skip", "16"], 1)["divergences"][0];
    assert_eq!([&found["a"]["counter"], &found["b"]["counter"]], [16, 16]);
    assert_eq!([&found["a"]["changed"], &found["b"]["changed"]], [true, false]);
}
