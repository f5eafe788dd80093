//! dagscope's reading of the matcher's table, held against the instructions in a recording.

use std::sync::Once;

use dagscope::internal::{InputSource, MatcherRun, Request, matcher_runs};

/// Fails unless the instructions of each pattern are in the recorded graph after its step.
pub fn checked_runs(llc: &str, input: &str, flags: &[String]) -> Result<Vec<MatcherRun>, String> {
    static CACHE: Once = Once::new();
    // SAFETY: only Rust's own functions read the environment in these tests, and they take a lock.
    CACHE.call_once(|| unsafe { std::env::set_var("DAGSCOPE_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache")) });
    let (input, llc) = (InputSource::File(input.into()), Some(llc.into()));
    let request = Request { input, llc, llc_flags: flags.to_vec(), ..Request::default() };
    let (trace, runs) = matcher_runs(&request).map_err(|error| format!("{error:#}"))?;
    for run in &runs {
        let Some(last) = run.instructions.last() else { continue };
        let is_written = trace.step(run.step).effects().written().any(|node| node.opcode.as_str() == last.as_str());
        // It may be there already, or come with the rest of a selection that has others within it.
        let is_there = || {
            [run.step, (run.step + 1).min(trace.steps().last())]
                .iter()
                .any(|&step| trace.state_after(step).dag.nodes().any(|node| node.opcode.as_str() == last.as_str()))
        };
        if !is_written && !is_there() {
            return Err(format!("step {}: no {last} comes of {}", run.step, run.node));
        }
    }
    Ok(runs)
}
