//! Reads one line of LLVM's dump syntax, from any version of LLVM. The reverse of [`super::syntax::line`].

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::syntax::split_details;
use super::{Node, NodeClass};

/// Leaves room above a text's numbers for the nodes that are made afterwards.
const MAX_NUMBER: u32 = 1 << 24;
/// An operand that is not set.
const NULL: &str = "<null>";
pub(super) const EXPECTED_NODE: &str = "expected a node, such as `t3: i32 = add t1, Constant:i32<2>`";

/// What a dump calls a node. Old versions of LLVM print addresses, and so do builds without assertions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Number(u32),
    Address(u64),
}

pub struct DumpLine {
    pub name: Name,
    /// Without its number and its operands.
    pub node: Node,
    pub operands: Vec<Operand>,
}

pub enum Operand {
    /// A node and one of its results.
    Reference(Name, u16),
    Leaf(Box<Node>),
}

pub fn read(text: &str) -> Result<DumpLine, String> {
    let (text, old_location) = text.rsplit_once(" dbg:").unwrap_or((text, ""));
    // What -dag-dump-verbose adds says nothing about the node's value.
    static REMARK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#" \[NoOfDbgValues>0\]| \[(pcsections|mmra) [^\]]*\]| DbgVal\(Order=\d+\)(\([^()]*\))*:"[^"]*"(!DIExpression\([^()]*\))?"#,
        )
    });
    let text = if text.contains(" [") { REMARK.replace_all(text, "") } else { text.into() };
    let (name, types, opcode, rest) = head(&text).ok_or(EXPECTED_NODE)?;
    let (rest, spaces, commas) = separators(rest)?;
    let mut ends = commas.iter().copied().chain([rest.len()]);
    let mut end = ends.next().unwrap_or(rest.len());
    let first = spaces.iter().copied().take_while(|&at| at < end).find(|&at| starts_operand(&rest[at + 1..end]));
    let mut details = rest[..first.unwrap_or(end)].to_owned();
    let mut parts: Vec<&str> = first.map(|first| rest[first..end].trim()).into_iter().collect();
    let mut location = old_location;
    for next in ends {
        let part = rest[end + 1..next].trim();
        if !starts_operand(part) {
            location = Some(rest[end + 1..].trim()).filter(|it| is_location(it)).ok_or_else(|| not_an_operand(part))?;
            break;
        }
        parts.push(part);
        end = next;
    }
    let operands = parts.into_iter().map(|part| operand(part, &mut details)).collect::<Result<_, _>>()?;
    let node = Node { location: location.into(), ..described(opcode, types, &details) };
    Ok(DumpLine { name: parse_name(name)?, node, operands })
}

/// Whether the text starts as a node's line does.
pub fn starts_node(text: &str) -> bool {
    head(text).is_some()
}

pub fn starts_operand(text: &str) -> bool {
    split_name(text).is_some() || split_leaf(text).is_some() || text.starts_with(NULL)
}

/// The name, the types, the opcode and the rest.
fn head(text: &str) -> Option<(&str, &str, &str, &str)> {
    let (name, rest) = split_name(text)?;
    let (types, rest) = rest.strip_prefix(':')?.split_once('=')?;
    let types = Some(types.trim()).filter(|types| !types.is_empty() && !types.contains(' '))?;
    let (opcode, rest) = split_opcode(rest.trim_start())?;
    Some((name, types, opcode, rest))
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.bytes().take_while(|&byte| is_word(byte) || byte == b'.').count());
    let has_digits = |prefix: &str, is_digit: fn(&u8) -> bool| {
        name.strip_prefix(prefix).is_some_and(|digits| !digits.is_empty() && digits.as_bytes().iter().all(is_digit))
    };
    (has_digits("t", u8::is_ascii_digit) || has_digits("0x", u8::is_ascii_hexdigit)).then_some((name, rest))
}

fn parse_name(name: &str) -> Result<Name, String> {
    match name.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).map(Name::Address).map_err(|_| format!("{name} is no address")),
        None => (name[1..].parse::<u32>().ok().filter(|&number| number <= MAX_NUMBER).map(Name::Number))
            .ok_or_else(|| format!("{name} is above the largest node number, t{MAX_NUMBER}")),
    }
}

fn split_opcode(text: &str) -> Option<(&str, &str)> {
    if text.starts_with("<<") {
        return Some(text.split_at(text.as_bytes().windows(2).take(40).position(|pair| pair == b">>")? + 2));
    }
    let (bytes, mut end) = (text.as_bytes(), 0);
    bytes.first().filter(|&&byte| byte.is_ascii_alphabetic() || byte == b'_')?;
    loop {
        match bytes[end..] {
            [b':', b':', ..] => end += 2,
            [byte, ..] if is_word(byte) || byte == b'.' => end += 1,
            _ => return Some(text.split_at(end)),
        }
    }
}

/// The opcode, the types and the rest of `Constant:i32<2>`.
fn split_leaf(text: &str) -> Option<(&str, &str, &str)> {
    let (opcode, rest) = split_opcode(text)?;
    let rest = rest.strip_prefix(':').filter(|rest| rest.starts_with(|first: char| first.is_ascii_alphabetic()))?;
    let (types, rest) = rest.split_at(rest.bytes().take_while(|&byte| is_word(byte) || byte == b',').count());
    Some((opcode, types, rest))
}

/// The text before any comment, and where it has spaces and commas outside brackets and quotes.
fn separators(text: &str) -> Result<(&str, Vec<usize>, Vec<usize>), String> {
    let (mut spaces, mut commas, mut depth, mut quote) = (Vec::new(), Vec::new(), 0usize, None);

    let mut skip_to = 0;
    for (at, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            _ if at < skip_to => {}
            (Some(open), _) if open == byte => quote = None,
            (Some(_), _) => {}
            (None, b'"') => quote = Some(byte),
            (None, b'\'') if depth == 0 => {
                skip_to = at + symbol_length(&text[at..]).ok_or("a quotation is never closed")?
            }
            // A block's name is printed as it is.
            (None, b'<') if text[..at].ends_with("BasicBlock:ch") || at == 0 => {
                skip_to = at
                    + block_length(&text[at..]).unwrap_or_else(|| {
                        depth += 1;
                        0
                    })
            }
            (None, b'<') => depth += 1,
            (None, b'>') if text[..at].ends_with(" -") && depth == 0 => {}
            (None, b'>') => depth = depth.checked_sub(1).ok_or("a `>` closes nothing")?,
            _ if depth > 0 => {}
            (None, b';') => return Ok((text[..at].trim_end(), trimmed(spaces, text[..at].trim_end().len()), commas)),
            (None, b' ') => spaces.push(at),
            (None, b',') => {
                let next = &text[at + 1..];
                match starts_operand(next.trim_start()) {
                    true => commas.push(at),
                    false if next.starts_with(|first: char| first.is_ascii_alphabetic()) => {}
                    // The location takes the rest, and a file's name may hold any character.
                    false => {
                        commas.push(at);
                        return Ok((text[..at + 1 + next.find(" ;").unwrap_or(next.len())].trim_end(), spaces, commas));
                    }
                }
            }
            _ => {}
        }
    }
    match (depth, quote) {
        (0, None) => Ok((text, spaces, commas)),
        (_, None) => Err("a `<` is never closed".into()),
        _ => Err("a quotation is never closed".into()),
    }
}

/// Of `'name'`. The name is printed as it is, and for inline assembly it is all of its code.
fn symbol_length(text: &str) -> Option<usize> {
    let is_end = |rest: &str| {
        let next = rest.strip_prefix(", ").map(str::trim_start);
        rest.trim_end().is_empty()
            || [" [", " # D:", " ;"].iter().any(|it| rest.starts_with(it))
            || next.is_some_and(|next| starts_operand(next) || is_location(next))
    };
    text.match_indices('\'').skip(1).map(|(at, _)| at + 1).find(|&end| is_end(&text[end..]))
}

/// Of `<name 0x55d0c8>`.
fn block_length(text: &str) -> Option<usize> {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<[^(].*? 0x[0-9a-f]+>"));
    let found = BLOCK.find(text).filter(|found| !found.as_str().contains(">, ") && !found.as_str().contains("> t"))?;
    Some(found.end())
}

/// Whether a node's line goes on in the next: LLVM prints the line ends of inline assembly.
pub fn is_unfinished(text: &str) -> bool {
    let symbol = text.rfind("ExternalSymbol").and_then(|at| Some(&text[at + text[at..].find('\'')?..]));
    symbol.is_some_and(|symbol| symbol_length(symbol).is_none())
}

fn trimmed(mut places: Vec<usize>, length: usize) -> Vec<usize> {
    places.retain(|&at| at < length);
    places
}

/// `a.c:3:7`, or `a.c:3:7 @[ b.c:9:1 ]`.
fn is_location(text: &str) -> bool {
    let number = text.trim_end_matches(" ]").rsplit_once(':').map_or("", |(_, number)| number);
    !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
}

/// Old versions print a node's details after its last operand. Those are added to `details`.
fn operand(text: &str, details: &mut String) -> Result<Operand, String> {
    if let Some((opcode, types, rest)) = split_leaf(text).or((text == NULL).then_some(("unknown", "Untyped", ""))) {
        return Ok(Operand::Leaf(Box::new(described(opcode, types, rest))));
    }
    let (name, rest) = split_name(text).ok_or_else(|| not_an_operand(text))?;
    let (result, rest) = match rest.strip_prefix(':') {
        Some(rest) => rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count()),
        None => ("0", rest),
    };
    let result = result.parse().map_err(|_| format!("{name} has no result {result}"))?;
    let name = parse_name(name)?;
    if matches!(name, Name::Number(_)) && !rest.is_empty() {
        return Err(not_an_operand(text));
    }
    details.push_str(rest.rfind('>').map_or("", |end| &rest[..=end]));
    Ok(Operand::Reference(name, result))
}

fn not_an_operand(text: &str) -> String {
    format!("`{text}` is not an operand, such as `t3`, `t3:1` or `Constant:i32<2>`")
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

fn described(opcode: &str, types: &str, details: &str) -> Node {
    static ANNOTATION: LazyLock<Regex> = LazyLock::new(|| pattern(r" *(\[(ORD|ID|NoOfDbgValues)=-?[0-9]+\]|# D:[01])"));
    let divergent = details.contains("# D:1");
    let details = ANNOTATION.replace_all(details, "");
    let (flags, detail) = split_details(details.trim_end());
    let (flags, detail) = (flags.into(), detail.into());
    Node {
        opcode: opcode.into(),
        types: types.into(),
        flags,
        detail,
        class: class(opcode),
        divergent,
        ..Node::default()
    }
}

/// A dump does not give the class, so it is inferred from the name.
fn class(opcode: &str) -> NodeClass {
    static GENERIC: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^([a-z_0-9.]+$|(Opaque)?(Target|Constant)|Assert|Copy(To|From)Reg|EntryToken|TokenFactor|Register|",
            r"Global|FrameIndex|JumpTable|ExternalSymbol|MCSymbol|Basic|BlockAddress|ValueType|SrcValue|MDNode|",
            r"Atomic|Prefetch|BUILD_VECTOR|RETURNADDR|FRAMEADDR)"
        ))
    });
    let is_thumb_instruction = opcode.starts_with("t2");
    match opcode {
        _ if opcode.contains("ISD::") || opcode.starts_with("<<Unknown Target") => NodeClass::Target,
        _ if GENERIC.is_match(opcode) && !is_thumb_instruction => NodeClass::Generic,
        _ => NodeClass::Machine,
    }
}

impl Name {
    pub fn number(self) -> Option<u32> {
        match self {
            Name::Number(number) => Some(number),
            Name::Address(_) => None,
        }
    }
}

impl DumpLine {
    /// The operands that have lines of their own.
    pub fn references(&self) -> impl Iterator<Item = Name> + '_ {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Reference(name, _) => Some(*name),
            Operand::Leaf(_) => None,
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Number(number) => write!(out, "t{number}"),
            Name::Address(address) => write!(out, "{address:#x}"),
        }
    }
}
