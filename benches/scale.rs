//! Recording large modules and blocks beside plain llc, and drawing them beside dot. `docs/performance.md` says what each row times.
//!
//! `cargo bench --bench scale -- MODULE.ll [SMALL.ll LARGE.ll] [--no-log]`. The two further files replace the generated
//! wide blocks, and `--no-log` leaves out the assertions build's log, which takes minutes.

mod harness;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use harness::{Table, llc, record};

fn main() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let (scratch, files, mut table) = (scratch.path(), harness::given_files(), Table::default());
    let [module, wide @ ..] = &files[..] else {
        return println!("This benchmark needs a large module: cargo bench --bench scale -- MODULE.ll");
    };
    let trace = scratch.join("large.dagtrace");
    // This also builds the probe and the index of names, which happens once.
    harness::run(&mut record(module, &trace));
    let recording = time_recording(module, &trace, scratch, &mut table);
    if !std::env::args().any(|argument| argument == "--no-log") {
        let log = time_log(module, scratch);
        table.row("The assertions build's log, over recording", log / recording, "at least 20", |it| it >= 20.0);
    }
    time_wide_blocks(wide, scratch, &mut table);
    time_many_stores(scratch, &mut table);
    time_pictures(scratch, &mut table);
    table.print();
}

/// Returns the seconds of a whole recording.
fn time_recording(module: &Path, trace: &Path, scratch: &Path, table: &mut Table) -> f64 {
    let first = lines(trace).find(|line| line.starts_with(r#"{"function""#)).expect("a function");
    let first: serde_json::Value = serde_json::from_str(&first).expect("JSON");
    let part = scratch.join("part.dagtrace");
    let (mut plain, mut whole, mut one) = (llc(module, scratch), record(module, trace), record(module, &part));
    one.args(["--function", first["function"]["name"].as_str().expect("a name")]);
    let [plain, whole, one] =
        harness::compare("module", [("plain llc", &mut plain), ("record", &mut whole), ("--function", &mut one)]);
    println!("The module has {} steps, and its first function {}.", steps_in(trace), steps_in(&part));
    table.at_most("Recording, over llc", whole.seconds / plain.seconds, 1.5);
    table.at_most("Recording one function, over llc", one.seconds / plain.seconds, 1.1);
    whole.seconds
}

fn time_log(module: &Path, scratch: &Path) -> f64 {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = std::env::var_os("DAGSCOPE_TEST_PYTHON").unwrap_or(project.join("target/venv/bin/python").into());
    let log = File::create(scratch.join("log")).expect("room for the log");
    let mut command = Command::new(python);
    command.arg(project.join("tests/llvm/assertions_log.py")).arg(module).stderr(log);
    let start = Instant::now();
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed; tests/run.sh installs it");
    let seconds = start.elapsed().as_secs_f64();
    println!("{:<24} {:<12} {seconds:>8.3} s", "module", "log");
    seconds
}

fn time_wide_blocks(given: &[PathBuf], scratch: &Path, table: &mut Table) {
    // The cost over llc is about as large as the spread of single runs.
    const WIDE_RUNS: usize = 31;
    let generated = [2_000, 20_000].map(|nodes| {
        let file = scratch.join(format!("wide-{nodes}.ll"));
        fs::write(&file, harness::wide_block(nodes)).expect("room for the input");
        file
    });
    let trace = scratch.join("wide.dagtrace");
    let [small, large] = given.first_chunk().unwrap_or(&generated).each_ref().map(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let (mut plain, mut ours) = (llc(file, scratch), record(file, &trace));
        let [plain, ours] = harness::compare_over(WIDE_RUNS, &name, [("plain llc", &mut plain), ("record", &mut ours)]);
        let steps = steps_in(&trace);
        let microseconds = (ours.seconds - plain.seconds) * 1e6 / steps as f64;
        println!("{name:<24} {steps} steps, {microseconds:.1} µs a step over llc");
        microseconds
    });
    // Linear is 1 and quadratic 10. Each cost is the difference of two noisy times, and one below zero tells nothing.
    let growth = if small > 0.0 && large > 0.0 { large / small } else { f64::NAN };
    table.at_most("A step's cost in the large block, over the small", growth, 2.0);
}

fn time_many_stores(scratch: &Path, table: &mut Table) {
    for count in [2_000, 4_000, 8_000] {
        let (file, name) = (workload("many-stores.py", count, scratch), format!("{count} stores"));
        let (mut plain, mut ours) = (llc(&file, scratch), record(&file, &scratch.join("stores.dagtrace")));
        let [plain, ours] = harness::compare(&name, [("plain llc", &mut plain), ("record", &mut ours)]);
        table.at_most(&format!("Recording {name}, over llc"), ours.seconds / plain.seconds, 3.0);
    }
}

fn time_pictures(scratch: &Path, table: &mut Table) {
    let trace = scratch.join("drawn.dagtrace");
    let show = |steps: &str, output: &str| {
        let mut command = harness::dagscope();
        command.arg("show").arg(&trace).args(["--step", steps, "-o"]).arg(scratch.join(output));
        command
    };
    harness::run(&mut record(&workload("wide-block.py", 600, scratch), &trace));
    harness::run(&mut show("0", "block.dot"));
    let mut dot = Command::new("dot");
    dot.arg("-Tsvg").arg(scratch.join("block.dot"));
    let [dot, ours] = harness::compare_over(21, "600 nodes", [("dot", &mut dot), ("SVG", &mut show("0", "block.svg"))]);
    table.row("An SVG by dot, over dagscope's", dot.seconds / ours.seconds, "at least 15", |it| it >= 15.0);

    harness::run(&mut record(&workload("wide-block.py", 2_000, scratch), &trace));
    let [page] = harness::compare("2000 nodes", [("web page", &mut show("0..299", "steps.html"))]);
    table.at_most("A web page of 300 steps, in seconds", page.seconds, 3.0);
}

fn workload(script: &str, size: usize, scratch: &Path) -> PathBuf {
    let (file, folder) = (scratch.join("workload.ll"), Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/workloads"));
    let output = Command::new("python3").arg(folder.join(script)).arg(size.to_string()).output().expect("python3");
    fs::write(&file, output.stdout).expect("room for the input");
    file
}

fn steps_in(trace: &Path) -> usize {
    lines(trace).filter(|line| is_step(line)).count()
}

fn is_step(line: &str) -> bool {
    line.starts_with(r#"{"pop""#) || line.starts_with(r#"{"step""#)
}

fn lines(trace: &Path) -> impl Iterator<Item = String> + use<> {
    BufReader::new(File::open(trace).expect("the trace was written")).lines().map(|line| line.expect("text"))
}
