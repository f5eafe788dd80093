//! What one line of a log is.

use super::entries::{Handler, NodeRole, Replaced};
use crate::graph::line::starts_node;
use crate::trace::{Block, LegalizeAction, Phase, StepKind};

pub enum LineKind<'a> {
    /// Or a code fence.
    Blank,
    /// `...`, where someone left lines out.
    Cut,
    /// The line above a dump. A few have the size on the same line.
    Title {
        phase: Option<Phase>,
        place: Option<(&'a str, Block)>,
        size: Option<usize>,
    },
    Size(usize),
    Node(NodeRole, &'a str),
    /// A line of a dump that says nothing new.
    Repeat,
    /// The type legalizer looks at the next result of its node.
    ResultType,
    Action(LegalizeAction),
    SelectionEnd,
    Function(&'a str),
    FunctionEnd,
    /// With what could not be selected.
    CannotSelect(&'a str),
    Crash,
    Other,
}

/// Each dump, by the phase that it follows.
const TITLES: [(&str, Phase); 12] = [
    ("Initial", Phase::Build),
    ("Optimized lowered", Phase::Combine1),
    ("Type-legalized", Phase::LegalizeTypes),
    ("Optimized type-legalized", Phase::CombineTypes),
    ("Vector-legalized", Phase::LegalizeVectors),
    ("Vector/type-legalized", Phase::LegalizeTypes2),
    ("Optimized vector-legalized", Phase::CombineVectors),
    ("Legalized", Phase::Legalize),
    ("Optimized legalized", Phase::Combine2),
    ("Preprocessed (Hexagon)", Phase::Preprocess),
    ("Address tree balanced", Phase::Preprocess),
    ("Selected", Phase::Postprocess),
];

/// What stands before a node.
const NODE_PREFIXES: [(&str, NodeRole); 27] = [
    ("Legalizing:", NodeRole::Legalize(Phase::Legalize)),
    ("Legalizing vector op:", NodeRole::Legalize(Phase::LegalizeVectors)),
    ("Legalizing node:", NodeRole::Legalize(Phase::LegalizeTypes)),
    ("Analyzing operand:", NodeRole::Analyzed),
    ("Combining:", NodeRole::Visit(StepKind::Combine)),
    ("ISEL: Starting selection on root node:", NodeRole::Visit(StepKind::Select)),
    ("ISEL: Starting pattern match on root node:", NodeRole::Visit(StepKind::Select)),
    ("Selecting:", NodeRole::Visit(StepKind::Select)),
    ("HVX selecting:", NodeRole::Visit(StepKind::HvxSelect)),
    ("Creating new node:", NodeRole::Made),
    ("Creating constant:", NodeRole::Made),
    ("Creating fp constant:", NodeRole::Made),
    ("Creating new constant pool:", NodeRole::Made),
    ("Creating new machine node:", NodeRole::Made),
    ("Created node:", NodeRole::Made),
    ("... into:", NodeRole::Into),
    ("Replacing.1", NodeRole::Old(Replaced::Values)),
    ("Replacing.2", NodeRole::Old(Replaced::Value)),
    ("Replacing.6", NodeRole::Old(Replaced::Chain)),
    ("Promoting", NodeRole::Old(Replaced::Values)),
    ("... replacing:", NodeRole::Old(Replaced::Legalized)),
    ("With:", NodeRole::With),
    ("With chain:", NodeRole::With),
    ("with:", NodeRole::With),
    ("To:", NodeRole::With),
    ("Morphed node:", NodeRole::Morphed),
    ("=>", NodeRole::Morphed),
];

/// How the type legalizer's lines begin, before `result` or `operand`.
const HANDLERS: [(&str, &str); 9] = [
    ("Promote integer ", "PromoteInteger"),
    ("Expand integer ", "ExpandInteger"),
    ("Soften float ", "SoftenFloat"),
    ("Expand float ", "ExpandFloat"),
    ("Promote float ", "PromoteFloat"),
    ("Soft promote half ", "SoftPromoteHalf"),
    ("Scalarize node ", "ScalarizeVector"),
    ("Split node ", "SplitVector"),
    ("Widen node ", "WidenVector"),
];

const ACTIONS: [(&str, LegalizeAction); 7] = [
    ("Trying custom legalization", LegalizeAction::Custom),
    ("Trying custom lowering", LegalizeAction::Custom),
    ("Trying to expand node", LegalizeAction::Expand),
    ("Expanding", LegalizeAction::Expand),
    ("Trying to convert node to libcall", LegalizeAction::Libcall),
    ("Trying to promote node", LegalizeAction::Promote),
    ("Promoting", LegalizeAction::Promote),
];

const CRASHES: [&str; 6] = [
    "LLVM ERROR:",
    "UNREACHABLE executed",
    "Assertion failed:",
    "PLEASE submit a bug report",
    "Stack dump:",
    "Segmentation fault",
];

/// The line without the indent, the quoting and the padding that a paste brings.
pub fn bare(line: &str) -> &str {
    let is_padding = |character: char| character.is_whitespace() || character == '`';
    line.trim_start_matches(|it: char| is_padding(it) || ">;|#/*".contains(it)).trim_end_matches(is_padding)
}

pub fn classify(line: &str) -> LineKind<'_> {
    let text = bare(line);
    if let Some((role, node)) = split_prefix(text).filter(|(_, node)| starts_node(node)) {
        return LineKind::Node(role, node);
    }
    if text.is_empty() || line.contains("```") && !text.contains(' ') {
        return LineKind::Blank;
    }
    if matches!(text.trim_matches(['[', ']', '<', '>', '(', ')', ' ']), "..." | "...." | "…" | "snip") {
        return LineKind::Cut;
    }
    if text.ends_with(": <multiple use>") {
        return LineKind::Repeat;
    }
    if text.starts_with("Analyzing result type: ") {
        return LineKind::ResultType;
    }
    if let Some(&(_, action)) = ACTIONS.iter().find(|(line, _)| *line == text) {
        return LineKind::Action(action);
    }
    if text.starts_with("===== Instruction selection ends") {
        return LineKind::SelectionEnd;
    }
    if let Some(size) = size(text) {
        return LineKind::Size(size);
    }
    if let Some(name) = text.strip_prefix("=== ").or_else(|| text.strip_prefix("In function: ")) {
        return LineKind::Function(name);
    }
    if text.starts_with("MachineFunction at end of ISel") || text.starts_with("End machine code for function") {
        return LineKind::FunctionEnd;
    }
    // Other passes print IR, whose strings may say anything.
    let unquoted = text.split('"').next().unwrap_or_default();
    if let Some(at) = unquoted.find(" selection DAG:") {
        let rest = text[at + " selection DAG:".len()..].trim_start();
        let phase = TITLES.iter().find(|(title, _)| text[..at] == **title).map(|&(_, phase)| phase);
        return LineKind::Title { phase, place: place(rest), size: size(rest) };
    }
    let failure = ["Cannot select: ", "Cannot yet select: "].iter().find_map(|it| Some(unquoted.find(it)? + it.len()));
    match failure {
        Some(end) => LineKind::CannotSelect(&text[end..]),
        None if CRASHES.iter().any(|start| text.starts_with(start)) => LineKind::Crash,
        None if unquoted.contains(": Assertion `") || unquoted.contains("error in backend: ") => LineKind::Crash,
        None => LineKind::Other,
    }
}

fn split_prefix(text: &str) -> Option<(NodeRole, &str)> {
    let known = NODE_PREFIXES.iter().find_map(|&(prefix, role)| Some((role, text.strip_prefix(prefix)?)));
    let numbered = || Some((NodeRole::Old(Replaced::Node), text.strip_prefix("Replacing.")?.get(1..)?));
    let (role, node) = known.or_else(numbered).or_else(|| handler(text)).unwrap_or((NodeRole::Listed, text));
    Some((role, node.trim_start())).filter(|(_, node)| node.starts_with(['t', '0']))
}

/// `Widen node operand 0: t61: …`.
fn handler(text: &str) -> Option<(NodeRole, &str)> {
    let (action, rest) = HANDLERS.iter().find_map(|&(start, action)| Some((action, text.strip_prefix(start)?)))?;
    let (slot, node) = rest.split_once(':')?;
    let (kind, number) = slot.split_once(' ').unwrap_or((slot, ""));
    let is_operand = ["result", "operand"].iter().position(|it| *it == kind)? == 1;
    Some((NodeRole::Handled(Handler { action, is_operand, number: number.parse().ok() }), node))
}

fn size(text: &str) -> Option<usize> {
    text.strip_prefix("SelectionDAG has ")?.strip_suffix(" nodes:")?.parse().ok()
}

/// The function and the block of `%bb.0 'f:entry'`, or of `BB#0 'f:entry'`.
fn place(text: &str) -> Option<(&str, Block)> {
    let (number, names) = text.split_once(" '")?;
    let (function, name) = names.strip_suffix('\'')?.rsplit_once(':')?;
    let number = number.strip_prefix("%bb.").or_else(|| number.strip_prefix("BB#")).and_then(|it| it.parse().ok());
    Some((function, Block { name: name.to_owned(), number }))
}
