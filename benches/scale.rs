//! Recording and opening a large module, beside plain llc. `docs/performance.md` says what each row times.
//!
//! `cargo bench --bench scale -- MODULE.ll [SMALL.ll LARGE.ll] [--no-log]`. The two further files replace the generated
//! wide blocks, and `--no-log` leaves out the assertions build's log, which takes minutes.

mod harness;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use harness::{Cost, RUNS, median};

const LONG_TRACE_STEPS: usize = 3_000_000;
/// The first line prints once the whole trace is loaded and drawn.
const OPEN: &str = "time frames 1\n";
/// V waits for every verdict, so that the peak memory includes them.
const STEP: &str = "key End\ntime key Left 200\ntime key Shift+PageUp 100\nkey Home\ntime key Right 200\nkey V\n";

struct Table(Vec<String>);

fn main() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let (scratch, files, mut table) = (scratch.path(), harness::given_files(), Table(Vec::new()));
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
    time_opening(module, &trace, scratch, &mut table);
    time_wide_blocks(wide, scratch, &mut table);
    println!("\n{}", table.0.join("\n"));
}

impl Table {
    fn row(&mut self, what: &str, figure: f64, goal: &str, holds: impl Fn(f64) -> bool) {
        self.0.push(format!("{what:<52} {figure:>8.2}  {goal:<14} {}", if holds(figure) { "holds" } else { "MISSED" }));
    }

    fn at_most(&mut self, what: &str, figure: f64, limit: f64) {
        self.row(what, figure, &format!("at most {limit}"), |figure| figure <= limit);
    }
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

fn time_opening(module: &Path, trace: &Path, scratch: &Path, table: &mut Table) {
    let long = scratch.join("long.dagtrace");
    let steps = repeat_functions(trace, &long);
    let rounds: Vec<[f64; 3]> = (0..RUNS)
        .map(|_| {
            let plain = harness::run(&mut llc(module, scratch));
            [plain, play(trace, OPEN, scratch).0, play(&long, OPEN, scratch).0].map(|cost| cost.seconds)
        })
        .collect();
    let [plain, opening, long_opening] = [0, 1, 2].map(|column| median(rounds.iter().map(|round| round[column])));
    println!("{:<24} {:<12} {plain:>8.3} s", "module", "plain llc");
    let both = [("module".to_owned(), trace, opening), (format!("{steps} steps"), long.as_path(), long_opening)];
    let [memory, long_memory] = both.map(|(name, trace, seconds)| {
        let (Cost { megabytes, .. }, frames) = play(trace, STEP, scratch);
        println!("{name:<24} {:<12} {seconds:>8.3} s {megabytes:>8.1} MB", "window");
        frames.iter().for_each(|line| println!("{name:<24} {line}"));
        megabytes
    });
    table.at_most("Opening, over llc", opening / plain, 0.5);
    table.at_most("The window's memory, in MB", memory, 300.0);
    table.at_most("Opening 3 million steps, over the module's", long_opening / opening, 12.0);
    table.at_most("Their memory, over the module's", long_memory / memory, 12.0);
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

fn llc(module: &Path, scratch: &Path) -> Command {
    let mut command = Command::new("llc-22");
    command.arg(module).arg("-o").arg(scratch.join("out.s"));
    command
}

fn record(module: &Path, trace: &Path) -> Command {
    let mut command = harness::dagscope();
    command.args(["record", "--engine", "llvm", "--llc", "llc-22"]).arg(module).arg("-o").arg(trace);
    command
}

/// The time until the script's first line of output, the peak memory, and all the lines.
fn play(trace: &Path, script: &str, scratch: &Path) -> (Cost, Vec<String>) {
    let file = scratch.join("script");
    fs::write(&file, script).expect("room for the script");
    let mut command = harness::dagscope();
    command.arg("screenshot").arg(trace).arg("--script").arg(file).arg("-o").arg(scratch.join("window.png"));
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().expect("the binary runs");
    let mut output = BufReader::new(child.stdout.take().expect("a pipe")).lines().map(|line| line.expect("text"));
    let (first, seconds) = (output.next(), start.elapsed().as_secs_f64());
    let lines = first.into_iter().chain(output).collect();
    (Cost { seconds, megabytes: harness::wait(child, &command) }, lines)
}

/// Writes the trace's functions again and again, up to the one that reaches the wanted steps. Returns their number.
fn repeat_functions(trace: &Path, long: &Path) -> usize {
    let mut out = BufWriter::new(File::create(long).expect("room for the trace"));
    let mut write = |line: &str| writeln!(out, "{line}").expect("room for the trace");
    let starts = |line: &str, keys: &[&str]| keys.iter().any(|key| line[2..].starts_with(key));
    let (once, ending) = (["dagtrace", "stack"], ["assembly", "end"]);
    lines(trace).filter(|line| starts(line, &once)).for_each(|line| write(&line));
    let mut steps = 0;
    let repeated = std::iter::repeat_with(|| lines(trace)).flatten();
    for line in repeated.filter(|line| !starts(line, &once) && !starts(line, &ending)) {
        if steps >= LONG_TRACE_STEPS && starts(&line, &["function"]) {
            break;
        }
        steps += usize::from(is_step(&line));
        write(&line);
    }
    lines(trace).filter(|line| starts(line, &ending)).for_each(|line| write(&line));
    out.flush().expect("room for the trace");
    steps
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
