//! Reading the trace of a whole program, beside plain llc. `docs/performance.md` says what each row times.
//!
//! `cargo bench --bench large_trace -- MODULE.ll`

mod harness;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use harness::{Cost, RUNS, Table, llc, median, record};

/// The first line prints once the first step is drawn.
const OPEN: &str = "time frames 1\n";
const STEP: &str = "key End\ntime key Left 200\ntime key Shift+PageUp 100\nkey Home\ntime key Right 200\n";

fn main() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let (scratch, files, mut table) = (scratch.path(), harness::given_files(), Table::default());
    let [module] = &files[..] else {
        return println!("This benchmark needs a whole program: cargo bench --bench large_trace -- MODULE.ll");
    };
    let [trace, packed] = ["large.dagtrace", "large.dagtrace.zst"].map(|name| scratch.join(name));
    let ask = |command: &str, arguments: &[&str]| {
        let mut dagscope = harness::dagscope();
        dagscope.arg(command).arg(&trace).args(arguments);
        dagscope
    };
    let (mut plain, mut whole, mut compressed) =
        (llc(module, scratch), record(module, &trace), record(module, &packed));
    let once = [("plain llc", &mut plain), ("record", &mut whole), ("record .zst", &mut compressed)];
    let [plain, ..] = harness::compare_over(1, "module", once);
    let [size, packed_size] = [&trace, &packed].map(|file| fs::metadata(file).expect("it was written").len() as f64);
    println!("The trace has {:.0} MB, and compressed {:.1} MB.", size / 1e6, packed_size / 1e6);
    table.at_most("The compressed size, over the plain", packed_size / size, 0.1);

    let (mut show, mut why) = (ask("show", &["--step", "last"]), ask("why", &["t0", "--step", "last"]));
    let [show, why] = harness::compare("trace", [("show", &mut show), ("why", &mut why)]);
    let seconds = median((0..RUNS).map(|_| play(&trace, OPEN, scratch).0.seconds));
    let (Cost { megabytes, .. }, frames) = play(&trace, STEP, scratch);
    println!("{:<24} {:<12} {seconds:>8.3} s {megabytes:>8.1} MB\n{}", "trace", "window", frames.join("\n"));
    for (name, cost) in [("show", show), ("why", why), ("The window", Cost { seconds, megabytes })] {
        table.at_most(&format!("{name}, over llc"), cost.seconds / plain.seconds, 0.1);
        table.at_most(&format!("{name}, in MB"), cost.megabytes, 300.0);
    }

    let (mut search, mut check) = (ask("steps", &["--find", "op:ctpop"]), ask("check", &["--semantics"]));
    let mut compare: Command = ask("compare", &[]);
    compare.arg(&packed);
    let all = [("search", &mut search), ("--semantics", &mut check), ("compare", &mut compare)];
    let [_, check, compare] = harness::compare_over(1, "trace", all);
    table.at_most("check --semantics, in MB", check.megabytes, 600.0);
    table.at_most("compare, in MB", compare.megabytes, 600.0);
    table.print();
}

/// The time until the script's first line of output, the peak memory, and all the lines.
fn play(trace: &Path, script: &str, scratch: &Path) -> (Cost, Vec<String>) {
    let mut command = harness::screenshot(trace, script, scratch);
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().expect("the binary runs");
    let mut output = BufReader::new(child.stdout.take().expect("a pipe")).lines().map(|line| line.expect("text"));
    let (first, seconds) = (output.next(), start.elapsed().as_secs_f64());
    let lines = first.into_iter().chain(output).collect();
    (Cost { seconds, megabytes: harness::wait(child, &command) }, lines)
}
