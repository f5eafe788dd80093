//! Turns a log's bytes into lines, and joins those that were broken in two.

use anyhow::Result;

use super::line_kind::{self, LineKind};
use crate::graph::line;
use crate::limits;
use crate::text::without_colours;

/// A quotation that is still open after so much was cut off.
const MAX_SYMBOL_BYTES: usize = 1 << 16;

#[derive(Default)]
pub struct LineJoiner {
    unended: Vec<u8>,
    /// A line that the next may continue.
    held: Option<String>,
}

impl LineJoiner {
    /// `piece` has no line end but at its own end. `accept` gets each line that it completes.
    pub fn add(&mut self, piece: &[u8], accept: &mut impl FnMut(&str) -> Result<()>) -> Result<()> {
        self.unended.extend_from_slice(piece);
        let length = self.unended.len() + self.held.as_ref().map_or(0, String::len);
        limits::check_size(length as u64, limits::LOG_LINE_BYTES, "a line of a log")?;
        if piece.ends_with(b"\n") {
            self.held = join(
                self.held.take(),
                String::from_utf8_lossy(&without_colours(&self.unended)).replace('\u{a0}', " ").trim_end(),
                accept,
            )?;
            self.unended.clear();
        }
        Ok(())
    }

    /// The last line, if it was still waiting for the next.
    pub fn finish(&mut self) -> Option<String> {
        self.held.take()
    }
}

/// Mail wraps a line after a comma. LLVM ends one inside inline assembly, inside a constant pool that holds a global,
/// and after the expression of a debug value.
/// Returns what to hold now.
fn join(held: Option<String>, line: &str, accept: &mut impl FnMut(&str) -> Result<()>) -> Result<Option<String>> {
    let may_go_on = line.ends_with(',')
        || line.contains("ConstantPool") && line.contains("<@")
        || line::is_unfinished(line)
        || ends_in_expression(line);
    let Some(mut held) = held else {
        return if may_go_on { Ok(Some(line.to_owned())) } else { accept(line).map(|()| None) };
    };
    let rest = line_kind::bare(line);
    if line::is_unfinished(&held)
        && !matches!(line_kind::classify(line), LineKind::Node(..) | LineKind::Title { .. })
        && held.len() < MAX_SYMBOL_BYTES
    {
        held.extend(["\n", line]);
        return if line::is_unfinished(&held) { Ok(Some(held)) } else { accept(&held).map(|()| None) };
    } else if ends_in_expression(&held) && line.starts_with([' ', ',']) && !line::starts_node(rest) {
        held.push_str(line);
    } else if held.ends_with(',') && line::starts_operand(rest) && !line::starts_node(rest) {
        held.extend([" ", rest]);
    } else if !held.ends_with(',') && line.starts_with('>') && rest.starts_with(|it: char| it.is_ascii_digit()) {
        held.push_str(line);
    } else {
        accept(&held)?;
        return join(None, line, accept);
    }
    if may_go_on { Ok(Some(held)) } else { accept(&held).map(|()| None) }
}

fn ends_in_expression(line: &str) -> bool {
    line.ends_with(')') && line.contains("\"!DIExpression(")
}
