//! `check --semantics` on a module, recording included, beside `check` alone and plain llc.
//!
//! `cargo bench --bench semantics -- MODULE.ll` measures that file instead of generated ones.

mod harness;

use std::path::Path;

fn main() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let mut files = harness::given_files();
    if files.is_empty() {
        for nodes in [500, 2_000] {
            let file = scratch.path().join(format!("wide-{nodes}.ll"));
            std::fs::write(&file, harness::wide_block(nodes)).expect("room for the input");
            files.push(file);
        }
    }
    files.iter().for_each(|file| measure(file, scratch.path()));
}

fn measure(file: &Path, scratch: &Path) {
    let (mut judge, mut check, mut llc) = (harness::dagscope(), harness::dagscope(), harness::llc(file, scratch));
    judge.args(["check", "--engine", "llvm", "--semantics"]).arg(file);
    check.args(["check", "--engine", "llvm"]).arg(file);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let [ours, _, baseline] =
        harness::compare(&name, [("--semantics", &mut judge), ("check", &mut check), ("plain llc", &mut llc)]);
    println!("{name:<24} checking takes {:.1} times llc's time", ours.seconds / baseline.seconds);
}
