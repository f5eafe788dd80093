//! The corpus's list of code generation tests.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::common::read;

const CASES: usize = 298;

pub struct Case {
    /// Absolute.
    pub path: String,
    pub llc_flags: Vec<String>,
}

/// The absolute path of a file in the corpus.
pub fn path(name: &str) -> String {
    let usual = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/corpus");
    format!("{}/{name}", std::env::var("DAGSCOPE_CORPUS").as_deref().unwrap_or(usual))
}

pub fn cases() -> Vec<Case> {
    let case = |row: &str| {
        let (name, flags) = row.split_once('\t').unwrap_or((row, ""));
        // Any flag keeps the RUN line out, and this one is llc's default.
        let flags = if flags.is_empty() { "-O2" } else { flags };
        Case { path: path(name), llc_flags: flags.split_whitespace().map(str::to_owned).collect() }
    };
    let cases: Vec<Case> = read(path("manifest.tsv")).lines().skip(1).map(case).collect();
    assert_eq!(cases.len(), CASES);
    cases
}

/// Runs `check` on every case, a thread for each core, and fails with a list of all that did not pass.
pub fn check_each(check: impl Fn(&Case) -> Result<(), String> + Sync) {
    let (cases, next) = (cases(), AtomicUsize::new(0));
    let work = || -> Vec<String> {
        let share = std::iter::from_fn(|| cases.get(next.fetch_add(1, Ordering::Relaxed)));
        share.filter_map(|case| check(case).err().map(|problem| format!("{}: {problem}", case.path))).collect()
    };
    let mut failures: Vec<String> = thread::scope(|scope| {
        let workers: Vec<_> = (0..thread::available_parallelism().unwrap().get()).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    failures.sort();
    assert!(failures.is_empty(), "{} of {CASES} files failed:\n{}", failures.len(), failures.join("\n"));
}
