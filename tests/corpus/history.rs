//! Selected instructions can be traced back to the initial DAG.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use serde_json::Value;

use crate::common::{Scratch, command, dagscope, json_lines, read, run};
use crate::manifest;

/// Each question starts a process that reads the trace, so a file is sampled evenly. The variable asks for more.
const SAMPLE: usize = 8;

#[test]
fn selected_instructions_reach_the_initial_dag_or_say_why_not() {
    let sample = std::env::var("HISTORY_SAMPLE").map_or(SAMPLE, |count| count.parse().unwrap());
    let tally = Mutex::new(BTreeMap::<&str, usize>::new());
    manifest::check_each(|case| {
        let scratch = Scratch::new();
        let trace = scratch.path("case.dagtrace");
        run(command().args(["record", &case.path, "--llc", "llc-22", "-o", &trace, "--"]).args(&case.llc_flags))
            .expect(0);
        let blocks = blocks(&read(&trace));
        let all: Vec<_> = blocks.iter().flat_map(|block| block.selected.iter().map(move |id| (block, id))).collect();
        for (block, id) in all.iter().step_by(all.len().div_ceil(sample).max(1)) {
            let (step, node) = (block.first_step.to_string(), format!("t{id}"));
            let history = json_lines(&dagscope(["why", &trace, "--step", &step, &node, "--json"]).expect(0)).remove(0);
            let kind = judge(block, &history).ok_or(format!("{node} at step {step}: {history}"))?;
            *tally.lock().unwrap().entry(kind).or_default() += 1;
        }
        Ok(())
    });
    let tally = tally.into_inner().unwrap();
    println!("{tally:?}");
    let (total, unknown) = (tally.values().sum::<usize>(), tally.get("unknown").copied().unwrap_or(0));
    assert!(total > 1000 && unknown * 100 < total, "{tally:?}");
}

fn judge(block: &Block, history: &Value) -> Option<&'static str> {
    let origin: u64 = history["origin"]["node"].as_str()?[1..].parse().ok()?;
    let is_initial = block.initial.contains(&origin);
    if history["origin"]["initial"] != is_initial || history["end"]["node"] != history["node"] {
        return None;
    }
    match (is_initial, history["origin"]["inferred"].as_bool()?) {
        (true, false) => Some("recorded"),
        (true, true) => Some("inferred"),
        (false, _) => history["entries"][0]["text"].as_str()?.contains("unknown").then_some("unknown"),
    }
}

#[derive(Default)]
struct Block {
    first_step: usize,
    initial: BTreeSet<u64>,
    /// The machine nodes that are left at the end.
    selected: BTreeSet<u64>,
}

/// Reads the trace's JSON itself, so as to share nothing with the history.
fn blocks(trace: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let records = json_lines(trace);
    for (index, step) in records.iter().filter_map(|record| record.get("step").or(record.get("pop"))).enumerate() {
        let list = |name: &str| step["effects"][name].as_array().cloned().unwrap_or_default();
        let id = |node: &Value| node["id"].as_u64().unwrap();
        if step["kind"] == "build" {
            blocks.push(Block {
                first_step: index,
                initial: list("added").iter().map(id).collect(),
                ..Block::default()
            });
        }
        let selected = &mut blocks.last_mut().unwrap().selected;
        selected.extend(list("added").iter().chain(&list("updated")).filter(|node| node["class"] == "machine").map(id));
        for removed in list("removed") {
            selected.remove(&removed.as_u64().unwrap());
        }
    }
    blocks
}
