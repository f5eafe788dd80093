//! Runs commands as child processes, and reports their median wall time and peak memory.

#![allow(dead_code, unused_imports, reason = "each benchmark uses a part")]

mod table;
mod wide;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

pub use table::Table;
pub use wide::wide_block;

pub const RUNS: usize = 5;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

pub fn dagscope() -> Command {
    Command::new(env!("CARGO_BIN_EXE_dagscope"))
}

pub fn llc(module: &Path, scratch: &Path) -> Command {
    let mut command = Command::new("llc-22");
    command.arg(module).arg("-o").arg(scratch.join("out.s"));
    command
}

pub fn record(module: &Path, trace: &Path) -> Command {
    let mut command = dagscope();
    command.args(["record", "--engine", "llvm", "--llc", "llc-22"]).arg(module).arg("-o").arg(trace);
    command
}

pub fn screenshot(trace: &Path, script: &str, scratch: &Path) -> Command {
    let file = scratch.join("script");
    std::fs::write(&file, script).expect("room for the script");
    let mut command = dagscope();
    command.arg("screenshot").arg(trace).arg("--script").arg(file).arg("-o").arg(scratch.join("window.png"));
    command
}

/// The files named after `cargo bench --`.
pub fn given_files() -> Vec<PathBuf> {
    std::env::args_os()
        .skip(1)
        .filter(|argument| !argument.as_encoded_bytes().starts_with(b"--"))
        .map(PathBuf::from)
        .collect()
}

/// Measures the commands in turns, so that other load on the machine falls on all alike, and prints a line for each.
pub fn compare<const N: usize>(input: &str, commands: [(&str, &mut Command); N]) -> [Cost; N] {
    compare_over(RUNS, input, commands)
}

pub fn compare_over<const N: usize>(runs: usize, input: &str, mut commands: [(&str, &mut Command); N]) -> [Cost; N] {
    let rounds: Vec<[Cost; N]> = (0..runs).map(|_| commands.each_mut().map(|(_, command)| run(command))).collect();
    std::array::from_fn(|index| {
        let seconds = median(rounds.iter().map(|round| round[index].seconds));
        let megabytes = median(rounds.iter().map(|round| round[index].megabytes));
        println!("{input:<24} {:<12} {seconds:>8.3} s {megabytes:>8.1} MB", commands[index].0);
        Cost { seconds, megabytes }
    })
}

pub fn run(command: &mut Command) -> Cost {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let megabytes = wait(child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")), command);
    Cost { seconds: start.elapsed().as_secs_f64(), megabytes }
}

/// The child's peak memory, in megabytes.
pub fn wait(child: Child, command: &Command) -> f64 {
    let process = child.id() as libc::pid_t;
    // SAFETY: rusage is plain numbers, for which zero is a value.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to live locals. Unlike `Child::wait`, this gives the one child's peak memory.
    let waited = unsafe { libc::wait4(process, &mut status, 0, &mut usage) };
    assert!(waited == process && status == 0, "{command:?} failed; run it by hand to see why");
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    usage.ru_maxrss as f64 * unit / 1e6
}

pub fn median(numbers: impl Iterator<Item = f64>) -> f64 {
    let mut numbers: Vec<f64> = numbers.collect();
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() / 2]
}
