//! How `--override` and `--skip` reach llc.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use crate::record::Request;
use crate::trace::WhatIf;

/// LLVM's counter is signed, and it looks one past the end of a range.
const LAST_COUNTER: u64 = i64::MAX as u64 - 1;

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

/// Lets every combine run but the skipped ones.
pub fn counter_flag(what_if: &WhatIf) -> String {
    let (mut ranges, mut first) = (Vec::new(), 0);
    for skipped in what_if.skips.iter().copied().chain([LAST_COUNTER + 1]) {
        match skipped - first {
            0 => {}
            // llc refuses `3-3`.
            1 => ranges.push(first.to_string()),
            _ => ranges.push(format!("{first}-{}", skipped - 1)),
        }
        first = skipped + 1;
    }
    format!("-debug-counter=dagcombine={}", ranges.join(":"))
}
