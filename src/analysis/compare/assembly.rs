//! How two modules' assembly differs.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use crate::analysis::assembly::{essential, function_lines};
use crate::trace::Trace;

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, but no longer the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub struct AssemblyDiff {
    /// Unified diffs: of all lines, and without directives, comments and unused labels.
    pub whole: Vec<String>,
    pub essential: Vec<String>,
}

impl AssemblyDiff {
    /// `None` unless both runs have assembly. Runs that are limited to a function are compared in that alone.
    pub fn between(traces: [&Trace; 2]) -> Option<AssemblyDiff> {
        let [old, new] = traces.map(|trace| Some(trace.assembly()?.lines().map(without_file_name).collect::<Vec<_>>()));
        let texts = [old?, new?];
        let is_limited =
            traces.iter().all(|trace| !trace.is_ir() && trace.header().is_some_and(|it| it.function.is_some()));
        let whole = [0, 1].map(|side| {
            let ranges = traces[side]
                .functions()
                .iter()
                .take_while(|_| is_limited)
                .map(|span| function_lines(&texts[side], &span.function.name));
            let ranges: Option<Vec<_>> = ranges.collect::<Option<_>>().filter(|_| is_limited);
            ranges.map_or_else(
                || (0..texts[side].len()).collect(),
                |ranges| ranges.into_iter().flatten().collect::<Vec<usize>>(),
            )
        });
        let whole_diff = diff(&texts, &whole);
        if traces[0].is_ir() || whole_diff.is_empty() {
            return Some(AssemblyDiff { essential: whole_diff.clone(), whole: whole_diff });
        }
        let kept = [0, 1].map(|side| {
            let mut kept = essential(&texts[side]);
            kept.retain(|line| whole[side].binary_search(line).is_ok());
            kept
        });
        Some(AssemblyDiff { whole: whole_diff, essential: diff(&texts, &kept) })
    }
}

/// Of the `kept` lines. Each hunk is headed by the symbol that its first change follows.
fn diff(texts: &[Vec<&str>; 2], kept: &[Vec<usize>; 2]) -> Vec<String> {
    let [old, new] = [0, 1].map(|side| kept[side].iter().map(|&line| texts[side][line]).collect::<Vec<_>>());
    let symbols: Vec<(usize, &str)> =
        old.iter().enumerate().filter_map(|(at, line)| Some((at, symbol(line)?))).collect();
    let edits = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + DIFF_TIMEOUT));
    let mut lines = Vec::new();
    for hunk in group_diff_ops(edits, CONTEXT_LINES) {
        let Some(change) = hunk.iter().find(|edit| edit.tag() != DiffTag::Equal) else { continue };
        let earlier = &symbols[..symbols.partition_point(|&(at, _)| at <= change.old_range().start)];
        let [left, right] = [(0, hunk[0].old_range()), (1, hunk[0].new_range())]
            .map(|(side, range)| kept[side].get(range.start).unwrap_or(&range.start) + 1);
        lines.push(format!("@@ -{left} +{right} @@ {}", earlier.last().map_or("", |&(_, name)| name)));
        for edit in &hunk {
            let (removed, added) = (old[edit.old_range()].iter(), new[edit.new_range()].iter());
            match edit.tag() {
                DiffTag::Equal => lines.extend(removed.map(|line| format!(" {line}"))),
                _ => lines.extend(removed.map(|line| format!("-{line}")).chain(added.map(|line| format!("+{line}")))),
            }
        }
    }
    lines
}

fn without_file_name(line: &str) -> &str {
    ["\t.file\t", "; ModuleID =", "source_filename ="]
        .into_iter()
        .find(|start| line.starts_with(start))
        .map_or(line, str::trim_end)
}

fn symbol(line: &str) -> Option<&str> {
    let name = line.split_whitespace().next()?.strip_suffix(':')?;
    line.starts_with(|first: char| first.is_alphabetic() || first == '_').then_some(name)
}
