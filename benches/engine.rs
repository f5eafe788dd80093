//! The built-in engine's `record` on one wide block, beside plain llc.
//!
//! `cargo bench --bench engine -- SMALL.ll LARGE.ll` measures those files instead of generated ones.

mod harness;

use std::collections::VecDeque;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

fn main() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let mut files = harness::given_files();
    if files.is_empty() {
        for nodes in [2_000, 20_000] {
            let file = scratch.path().join(format!("wide-{nodes}.ll"));
            std::fs::write(&file, wide_block(nodes)).expect("room for the input");
            files.push(file);
        }
    }
    let costs: Vec<_> = files.iter().map(|file| measure(file, scratch.path())).collect();
    if let [first, .., last] = costs[..] {
        let (time, memory) = (last.seconds / first.seconds, last.megabytes / first.megabytes);
        println!("From the first to the last, time grows {time:.1} times and memory {memory:.1} times.");
    }
}

fn measure(file: &Path, scratch: &Path) -> harness::Cost {
    let (mut record, mut llc) = (harness::dagscope(), Command::new("llc-22"));
    record.args(["record", "--engine", "builtin", "-o"]).arg(scratch.join("out.dagtrace")).arg(file);
    llc.arg("-o").arg(scratch.join("out.s")).arg(file);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let [ours, baseline] = harness::compare(&name, [("built-in", &mut record), ("plain llc", &mut llc)]);
    println!("{name:<24} recording takes {:.3} of llc's time", ours.seconds / baseline.seconds);
    ours
}

/// Shifted sums, each mixed with a recent value, and a tree that keeps them all alive. A term is five nodes.
fn wide_block(nodes: usize) -> String {
    let mut random = Rng::with_seed(1);
    let mut values = VecDeque::from(["%x".to_owned(), "%y".to_owned()]);
    let mut text = "target triple = \"aarch64-unknown-linux-gnu\"\ndefine i64 @wide(i64 %x, i64 %y) {\n".to_owned();
    for term in 0..nodes / 5 {
        let [left, right] = [(); 2].map(|()| &values[random.usize(values.len().saturating_sub(64)..values.len())]);
        let mix = ["mul", "sub", "xor"][random.usize(..3)];
        text += &format!("  %sum{term} = add i64 {left}, {}\n", random.u32(1..1_000_000));
        text += &format!("  %shifted{term} = shl i64 %sum{term}, {}\n", random.u8(1..=8));
        text += &format!("  %term{term} = {mix} i64 %shifted{term}, {right}\n");
        values.push_back(format!("%term{term}"));
    }
    while values.len() > 1 {
        let (name, pair) = (format!("%all{}", values.len()), values.drain(..2).collect::<Vec<_>>());
        text += &format!("  {name} = xor i64 {}\n", pair.join(", "));
        values.push_back(name);
    }
    text + &format!("  ret i64 {}\n}}\n", values[0])
}
