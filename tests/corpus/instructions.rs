//! Where the corpus's instructions come from, and whether the window shows its rewrites readably.

use std::sync::Mutex;

use dagscope::internal::{Reader, Trace};

use crate::common::{Scratch, dagscope, read};
use crate::manifest::{Case, check_each};

/// One rewrite in so many is shown in the window. `DAGSCOPE_SAMPLE` overrides it.
const SAMPLE: usize = 40;

fn recorded(case: &Case, file: &str) -> Trace {
    let flags = case.llc_flags.iter().map(String::as_str);
    dagscope(["record", &case.path, "-o", file, "--"].into_iter().chain(flags)).expect(0);
    let (text, mut trace) = (read(file), Trace::default());
    let mut reader = Reader::new(text.as_bytes());
    while let Some(event) = reader.next_event().unwrap() {
        trace.push(event).unwrap();
    }
    trace
}

#[test]
fn instructions_lead_to_a_node_or_name_their_pass() {
    let totals = Mutex::new([0; 4]);
    check_each(|case| {
        let scratch = Scratch::new();
        let trace = recorded(case, &scratch.path("t.dagtrace"));
        let is_code =
            |line: &str| line.starts_with('\t') && line.trim_start().starts_with(|it: char| it.is_ascii_alphabetic());
        let (mut counts, mut graph) = ([0; 4], None);
        for (line, _) in trace.assembly().unwrap().lines().enumerate().filter(|(_, line)| is_code(line)) {
            let known = trace.instructions().and_then(|all| all.at(line));
            if let Some((block, id)) = known.and_then(|it| it.node) {
                graph.take_if(|(old, _)| *old != block);
                let last = || (block, trace.state_after(trace.place(block).block.steps.last()).dag);
                if !graph.get_or_insert_with(last).1.contains(id) {
                    return Err(format!("line {} leads to {id}, which its block does not end with", line + 1));
                }
            }
            counts[known.map_or(3, |it| if it.node.is_none() { 2 } else { usize::from(it.inferred) })] += 1;
        }
        totals.lock().unwrap().iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        Ok(())
    });
    let [observed, inferred, of_pass, unknown] = totals.into_inner().unwrap();
    println!("{observed} lead to a node, {inferred} by inference, {of_pass} name a pass, {unknown} are unknown");
    assert!(observed + inferred + of_pass >= 9 * unknown && observed > of_pass);
}

#[cfg(feature = "gui")]
#[test]
fn small_rewrites_are_readable_with_no_key_pressed() {
    let sample = std::env::var("DAGSCOPE_SAMPLE").map_or(SAMPLE, |it| it.parse().unwrap());
    let lines = Mutex::new(Vec::new());
    check_each(|case| {
        let scratch = Scratch::new();
        let file = scratch.path("t.dagtrace");
        let trace = recorded(case, &file);
        let steps = trace.innermost(trace.steps()).filter(|&step| trace.step(step).is_rewrite());
        let small = steps.filter(|&step| trace.step(step).effects().touched().count() <= 12);
        let chosen = small.skip(trace.len() % sample).step_by(sample);
        let script: String = chosen.map(|step| format!("go {step}\ntry expect readable\n")).collect();
        if !script.is_empty() {
            let script = scratch.write("script", format!("resize 1280 800\n{script}"));
            let output = dagscope(["screenshot", &file, "--script", &script, "-o", &scratch.path("w.png")]).expect(0);
            lines.lock().unwrap().extend(output.lines().map(|line| format!("{}: {line}", case.path)));
        }
        Ok(())
    });
    let (readable, others): (Vec<String>, Vec<String>) =
        lines.into_inner().unwrap().into_iter().partition(|line| line.ends_with(": ok"));
    println!("{} of {} are readable. Not so:\n{}", readable.len(), readable.len() + others.len(), others.join("\n"));
    assert!(readable.len() > 500 && readable.len() >= 19 * others.len());
}
