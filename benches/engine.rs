//! The built-in engine's `record` on one wide block, beside plain llc.
//!
//! `cargo bench --bench engine -- SMALL.ll LARGE.ll` measures those files instead of generated ones.

mod harness;

use std::path::Path;

fn main() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let mut files = harness::given_files();
    if files.is_empty() {
        for nodes in [2_000, 20_000] {
            let file = scratch.path().join(format!("wide-{nodes}.ll"));
            std::fs::write(&file, harness::wide_block(nodes)).expect("room for the input");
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
    let (mut record, mut llc) = (harness::dagscope(), harness::llc(file, scratch));
    record.args(["record", "--engine", "builtin", "-o"]).arg(scratch.join("out.dagtrace")).arg(file);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let [ours, baseline] = harness::compare(&name, [("built-in", &mut record), ("plain llc", &mut llc)]);
    println!("{name:<24} recording takes {:.3} of llc's time", ours.seconds / baseline.seconds);
    ours
}
