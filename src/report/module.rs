//! The whole module after a pass over IR: the replayed functions, among the rest of the text that the pass left.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::graph::{listing, ssa};
use crate::text::printable;
use crate::trace::Trace;

/// `None` if the recording has no resulting module.
pub fn text(trace: &Trace) -> Result<Option<String>> {
    let Some(stored) = trace.assembly() else { return Ok(None) };
    let replay = |step| listing::function(&trace.state_after(step).dag);
    let functions = trace.blocks().iter().map(|block| replay(block.steps.last()));
    let mut replayed: FxHashMap<String, Vec<String>> =
        functions.map(|lines| (symbol(&lines[0]).unwrap_or_default().to_owned(), lines)).collect();
    let (mut lines, mut rest) = (Vec::new(), stored.lines());
    while let Some(line) = rest.next() {
        match symbol(line).and_then(|symbol| replayed.remove(symbol)) {
            Some(function) => {
                let body = rest.by_ref().take_while(|line| line.trim_end() != "}");
                lines.extend(annotated(function, [line].into_iter().chain(body).collect()));
            }
            None => lines.push(line.to_owned()),
        }
    }
    ensure!(
        replayed.is_empty(),
        "the trace's resulting module lacks {}",
        replayed.keys().min().map_or("", |name| name)
    );
    let safe = |line: &String| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n";
    Ok(Some(lines.iter().map(safe).collect()))
}

/// The function that a line defines, with its `@`.
pub fn symbol(line: &str) -> Option<&str> {
    static DEFINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^define [^@]*(@(?:"[^"]*"|[^(]+))\("#).expect("it is valid"));
    Some(DEFINE.captures(line)?.get(1)?.as_str())
}

/// Only the finished module knows its metadata numbers and `; preds` comments. A replayed line takes them from its
/// stored counterpart where the two are otherwise equal, and any other line stays as it was replayed.
fn annotated(replayed: Vec<String>, stored: Vec<&str>) -> impl Iterator<Item = String> {
    let plain = |line: &str| {
        let end = line.rfind("; preds = ").or(line.rfind("; No predecessors!")).unwrap_or(line.len());
        ssa::without_module_numbers(line[..end].trim_end())
    };
    replayed.into_iter().enumerate().map(move |(index, line)| match stored.get(index) {
        Some(&other) if plain(other) == plain(&line) => other.to_owned(),
        _ => line,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrongly_replayed_line_is_not_mended() {
        let replayed = ["a:", "  br label %a, !llvm.loop !0", "  %x = add i32 %y, 1"].map(String::from).to_vec();
        let stored = vec!["a:    ; preds = %a", "  br label %a, !llvm.loop !12", "  %x = add nsw i32 %y, 1"];
        let lines: Vec<String> = annotated(replayed, stored.clone()).collect();
        assert_eq!(lines, [stored[0], stored[1], "  %x = add i32 %y, 1"]);
    }
}
