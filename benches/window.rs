//! What the window's frames cost the CPU, timed by the binary's own script player, beside those of a small graph.
//!
//! `cargo bench --bench window -- TRACE…` times steps and jumps in those traces instead.

mod harness;

use std::path::Path;

/// Presses of `-` from full size, and the zoom that they give. 0.41 is the last at which nodes have text.
const ZOOMS: [(usize, &str); 7] =
    [(0, "1"), (2, "0.64"), (4, "0.41"), (5, "0.33"), (8, "0.17"), (12, "0.07"), (16, "0.03")];

fn main() {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let traces = harness::given_files();
    if traces.is_empty() {
        for nodes in [200, 2_000, 20_000] {
            time_frames(nodes, scratch.path());
        }
    }
    for trace in traces {
        time_steps(&trace, scratch.path());
    }
}

fn time_frames(nodes: usize, scratch: &Path) {
    let (input, trace) = (scratch.join("wide.ll"), scratch.join("wide.dagtrace"));
    std::fs::write(&input, harness::wide_block(nodes)).expect("room for the input");
    output(harness::dagscope().args(["record", "--engine", "builtin", "-o"]).arg(&trace).arg(&input));
    // The camera centres on a node half way through the first combine, since the middle of the picture may be empty.
    let mut script = format!("resize 1920 1080\nkey W\ngo {}\n", nodes / 2);
    let zooms = ZOOMS.map(|(presses, zoom)| (format!("key C\nkey Minus {presses}"), zoom));
    for (keys, zoom) in zooms.into_iter().chain([("key F".to_owned(), "fit")]) {
        script += &format!("{keys}\nhover Graph\n");
        script += &format!("time frames 40 # zoom {zoom}\ntime frames 40 moving # zoom {zoom}\n");
    }
    for line in play(&trace, &(script + "expect idle\n"), scratch).lines() {
        println!("{nodes:>6} nodes  {line}");
    }
}

fn time_steps(trace: &Path, scratch: &Path) {
    let name = trace.file_name().unwrap_or_default().to_string_lossy();
    let mut script = "resize 1920 1080\ntime frames 40\n".to_owned();
    for (keys, times) in [("Right", 500), ("N", 200), ("PageDown", 200), ("Shift+PageDown", 200), ("End", 1)] {
        script += &format!("time key {keys} {times}\n");
    }
    script += "time key Left 500\ntime key Shift+PageUp 200\ntime key Home\n";
    for line in play(trace, &script, scratch).lines() {
        println!("{name}  {line}");
    }
    println!("{name}  {}", time_jumps(trace, scratch));
}

/// The slowest frame of each jump to a random step.
fn time_jumps(trace: &Path, scratch: &Path) -> String {
    const JUMPS: usize = 300;
    let verdict = output(harness::dagscope().args(["check", "--json"]).arg(trace));
    let steps = serde_json::from_str::<serde_json::Value>(&verdict).expect("JSON")["steps"].as_u64().expect("a count");
    let mut random = fastrand::Rng::with_seed(1);
    let jumps = (0..JUMPS).map(|_| format!("key G\ntype {}\ntime key Enter\n", random.u64(..steps)));
    let report = play(trace, &jumps.fold("resize 1920 1080\n".to_owned(), |script, jump| script + &jump), scratch);
    let slowest = |line: &str| line.rsplit(' ').nth(1).and_then(|word| word.parse::<f64>().ok()).expect("a time");
    let mut times: Vec<f64> = report.lines().map(slowest).collect();
    times.sort_by(f64::total_cmp);
    let [median, high, worst] = [JUMPS / 2, JUMPS * 99 / 100, JUMPS - 1].map(|rank| times[rank]);
    format!("{JUMPS} random jumps: median {median:.2} ms, 99th percentile {high:.2} ms, worst {worst:.2} ms")
}

fn play(trace: &Path, script: &str, scratch: &Path) -> String {
    output(&mut harness::screenshot(trace, script, scratch))
}

fn output(command: &mut std::process::Command) -> String {
    let output = command.output().expect("the binary runs");
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
