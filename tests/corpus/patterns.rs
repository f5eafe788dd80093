//! Every selection that goes through the matcher.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::manifest;
use crate::matcher_runs::checked_runs;

#[test]
fn the_pattern_that_is_found_gives_llvms_instruction() {
    let count = AtomicUsize::new(0);
    manifest::check_each(|case| {
        count.fetch_add(checked_runs("llc-22", &case.path, &case.llc_flags)?.len(), Ordering::Relaxed);
        Ok(())
    });
    println!("{count:?} runs of the matcher");
    assert!(count.into_inner() > 10_000);
}
