//! The lines of a module's assembly: which are code, which are one function's, and which a reader can do without.

use std::ops::Range;

use rustc_hash::FxHashSet;

/// The directives that put bytes where code can read or run them.
const DATA: [&str; 28] = [
    "2byte", "4byte", "8byte", "ascii", "asciz", "byte", "comm", "double", "dword", "fill", "float", "half", "hword",
    "insn", "inst", "int8", "int16", "int32", "int64", "lcomm", "long", "octa", "quad", "short", "space", "string",
    "word", "xword",
];
/// Parts of the names of sections that only describe the code.
const DESCRIBING_SECTIONS: [&str; 10] =
    ["debug", "DWARF", "note", "except", "eh_frame", "llvm_", "AMDGPU.", "custom_section", "xdata", "stack_sizes"];

pub fn is_instruction(line: &str) -> bool {
    let text = line.trim();
    // NVPTX writes a predicate as `@%p1`, where ARM would start a comment.
    let is_predicated = text.starts_with("@%") || text.starts_with("@!");
    let is_other = text.is_empty() || text.starts_with(['.', '#', ';', '@', '!', '/', '{', '}', ')']);
    line.starts_with('\t') && (is_predicated || !is_other)
}

/// The label that a line defines.
pub fn label(line: &str) -> Option<&str> {
    let name = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once("\":")?.0,
        None => line.split([' ', '\t']).next()?.strip_suffix(':')?,
    };
    (!name.is_empty() && !name.starts_with(['#', ';', '/', '@'])).then_some(name)
}

/// The indices of the instructions, the data, and the labels that are declared or used.
pub fn essential(lines: &[&str]) -> Vec<usize> {
    let (mut kept, mut used, mut is_describing) = (Vec::new(), FxHashSet::default(), false);
    for (index, &line) in lines.iter().enumerate() {
        let mut words =
            line.split(|it: char| !(it.is_alphanumeric() || "_.$".contains(it))).filter(|it| !it.is_empty());
        let directive = line.trim_start().strip_prefix('.').filter(|_| label(line).is_none());
        match directive.and_then(|_| words.next()?.strip_prefix('.')) {
            Some("section") => is_describing = DESCRIBING_SECTIONS.iter().any(|part| line.contains(part)),
            Some("text" | "data" | "bss" | "rodata" | "csect") => is_describing = false,
            _ if is_describing => {}
            Some("globl" | "type" | "weak" | "def") => used.extend(words.next()),
            Some(name) if DATA.contains(&name) || name == "zero" => {
                used.extend(words);
                kept.push(index);
            }
            None if is_instruction(line) || line.trim_start().starts_with(['{', '}']) => {
                // x86 and Wasm write `$name` for a symbol's address.
                used.extend(words.flat_map(|word| [word, word.trim_start_matches('$')]));
                kept.push(index);
            }
            _ => kept.extend(label(line).map(|_| index)),
        }
    }
    kept.retain(|&index| label(lines[index]).is_none_or(|name| lines[index].starts_with('"') || used.contains(name)));
    kept
}

/// The line that starts a function's code. Some object formats put a character before every symbol.
pub fn label_line(lines: &[&str], symbol: &str) -> Option<usize> {
    let find =
        |prefix| lines.iter().position(|line| label(line).and_then(|it| it.strip_prefix(prefix)) == Some(symbol));
    let of_comment = || {
        lines
            .iter()
            .position(|line| line.trim_end().strip_suffix(symbol).is_some_and(|it| it.ends_with("-- Begin function ")))
    };
    ["", "_", "."].into_iter().find_map(find).or_else(of_comment)
}

/// A function's code, with its constant pool and jump tables where llc's comments mark their bounds.
pub fn function_lines(lines: &[&str], symbol: &str) -> Option<Range<usize>> {
    let at = label_line(lines, symbol)?;
    let start = lines[..=at].iter().rposition(|line| line.contains("-- Begin function"));
    let is_end = |line: &&str| match start {
        Some(_) => line.contains("-- End function"),
        None => label(line).is_some_and(|name| {
            name.contains("func_end") || name.starts_with('_') || !name.starts_with(['.', 'L', '$'])
        }),
    };
    let length = lines[at + 1..].iter().position(is_end);
    Some(start.unwrap_or(at)..length.map_or(lines.len(), |length| at + 1 + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_data_and_the_labels_that_they_name_are_essential() {
        let text = "\t.text\n.LCPI0_0:\n+\t.long\t7\n\t.globl\tf # -- Begin function f\n+f:\n.Lfunc_begin0:\n\t.cfi_startproc\n\
                    # %bb.0:\n+\tmovl\t$.Ltable, %eax\n+.LBB0_1:\n+\t@%p1 bra .LBB0_1\n.Ltmp0:\n\t@ a comment\n+.Ltable:\n\
                    +\t.quad\t.LBB0_2\n+.LBB0_2:\n\t.section\t.debug_info\n\t.long\t.Ltmp0";
        let lines: Vec<&str> = text.lines().map(|line| line.trim_start_matches('+')).collect();
        let marked = text.lines().enumerate().filter(|(_, line)| line.starts_with('+')).map(|(index, _)| index);
        assert_eq!(essential(&lines), marked.collect::<Vec<_>>());
    }
}
