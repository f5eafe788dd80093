//! How two modules' assembly differs.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline, group_diff_ops};

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, but no longer the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// The lines of a unified diff. Each hunk is headed by the symbol that its first change follows.
pub fn diff(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| text.lines().map(without_file_name).collect::<Vec<_>>());
    let symbols: Vec<(usize, &str)> =
        old.iter().enumerate().filter_map(|(at, line)| Some((at, symbol(line)?))).collect();
    let edits = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + DIFF_TIMEOUT));
    let mut lines = Vec::new();
    for hunk in group_diff_ops(edits, CONTEXT_LINES) {
        let Some(change) = hunk.iter().find(|edit| edit.tag() != DiffTag::Equal) else { continue };
        let earlier = &symbols[..symbols.partition_point(|&(at, _)| at <= change.old_range().start)];
        let [left, right] = [hunk[0].old_range(), hunk[0].new_range()].map(|range| range.start + 1);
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
