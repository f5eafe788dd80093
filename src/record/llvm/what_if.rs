//! How `--override` and `--skip` reach llc.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use crate::record::Request;
use crate::trace::WhatIf;

/// LLVM's counter is signed, and it looks one past the end of a range.
const LAST_COUNTER: u64 = i64::MAX as u64 - 1;
/// Tells the probe which combines run. With no channel, that is all that it does.
pub const COMBINES_VARIABLE: &str = "DAGSCOPE_COMBINES";

static COUNTER_RANGES: LazyLock<Regex> = LazyLock::new(|| Regex::new("dagcombine=([^,]*)").expect("it is valid"));

pub fn check(request: &Request) -> Result<()> {
    let (WhatIf { overrides, skips, .. }, known) = (&request.what_if, hooks());
    if let Some(hook) = overrides.keys().find(|hook| !known.contains(hook.as_str())) {
        bail!("the probe watches no hook `{hook}`; it watches {}", Vec::from_iter(known).join(", "));
    }
    if let Some(counter) = skips.last() {
        ensure!(*counter < LAST_COUNTER, "LLVM's counter never reaches {counter}");
        ensure!(
            !request.sets_combine_counter(),
            "--skip sets llc's dagcombine counter, so it cannot go with a -debug-counter flag that does too"
        );
    }
    let ranges = allowed_combines(request);
    let numbers =
        ranges.split(':').map(|range| range.split('-').map(|it| it.parse().ok()).collect::<Option<Vec<u64>>>());
    let numbers = numbers.map(|range| range.filter(|ends| ends.len() <= 2)).collect::<Option<Vec<_>>>();
    let is_rising = |numbers: &Vec<Vec<u64>>| numbers.concat().is_sorted_by(|one, next| one < next);
    numbers.filter(is_rising).with_context(|| format!("dagcombine={ranges} must be rising ranges, such as 0-15:17"))?;
    Ok(())
}

fn hooks() -> BTreeSet<&'static str> {
    include_str!("probe/hooks.def")
        .lines()
        .filter_map(|row| row.strip_prefix("HOOK(")?.split([',', ')']).next())
        .collect()
}

/// As `probe/hooks.h` reads them.
pub fn overrides(what_if: &WhatIf) -> String {
    what_if.overrides.iter().map(|(hook, answer)| format!(" {hook}={answer}")).collect()
}

/// The user's flags, with LLVM's own counter set to skip nothing. The probe skips in its place, in every version.
pub fn flags_without_skips(request: &Request) -> impl Iterator<Item = String> {
    request.llc_flags.iter().map(|flag| COUNTER_RANGES.replace(flag, format!("dagcombine=0-{LAST_COUNTER}")).into())
}

/// The combines that run, in the syntax of `-debug-counter`.
pub fn allowed_combines(request: &Request) -> String {
    if let Some(given) = request.llc_flags.iter().rev().find_map(|flag| COUNTER_RANGES.captures(flag)) {
        return given[1].to_owned();
    }
    let (mut ranges, mut first) = (Vec::new(), 0);
    for skipped in request.what_if.skips.iter().copied().chain([LAST_COUNTER + 1]) {
        match skipped - first {
            0 => {}
            // llc refuses `3-3`.
            1 => ranges.push(first.to_string()),
            _ => ranges.push(format!("{first}-{}", skipped - 1)),
        }
        first = skipped + 1;
    }
    ranges.join(":")
}
