//! Finds the parts of a line that LLVM printed. It is no parser: whatever it does not know stays text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[%@!#$]?(?:"[^"]*"|[-+a-zA-Z$._0-9]+)|[^ \t\r\n]"#).expect("it is valid"));

const FLAGS: &str = "nuw nsw nusw exact disjoint nneg samesign inbounds volatile atomic tail musttail notail \
    fast nnan ninf nsz arcp contract afn reassoc";
/// A `%name` after one of these is a type.
const BEFORE_A_TYPE: &str = "getelementptr inbounds nuw nusw load volatile atomic alloca phi to x ( {";
const CONSTANTS: &str = "true false null undef poison zeroinitializer";

pub struct Tokens<'a> {
    text: &'a str,
    spans: Vec<Range<usize>>,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The name of the block that this line starts, without `%`. It is empty for an unnamed entry block.
pub fn label(line: &str) -> Option<&str> {
    let line = line.trim();
    let Some(first) = TOKEN.find(line).filter(|first| first.as_str() != ";") else { return Some("") };
    line[first.end()..].starts_with(':').then_some(first.as_str())
}

/// An instruction's result, if it has one, and the rest.
pub fn definition(line: &str) -> (&str, &str) {
    let name = TOKEN.find(line).map(|first| first.as_str()).filter(|first| first.starts_with('%'));
    name.and_then(|name| Some((name, line.strip_prefix(name)?.strip_prefix(" = ")?))).unwrap_or(("", line))
}

/// The text with each word replaced for which `rename` has another.
pub fn renamed(text: &str, rename: impl Fn(&str) -> Option<String>) -> String {
    TOKEN.replace_all(text, |word: &Captures| rename(&word[0]).unwrap_or_else(|| word[0].into())).into_owned()
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Tokens<'a> {
        Tokens { text, spans: TOKEN.find_iter(text).map(|token| token.range()).collect() }
    }

    /// Empty beyond both ends.
    fn at(&self, index: usize) -> &'a str {
        self.spans.get(index).map_or("", |span| &self.text[span.clone()])
    }

    fn words(&self) -> impl Iterator<Item = &'a str> + '_ {
        (0..self.spans.len()).map(|index| self.at(index))
    }

    /// The places of what may be local values and labels, and of globals and simple constants.
    pub fn operands(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let is_operand = |&index: &usize| {
            let (before, word, after) = (self.at(index.wrapping_sub(1)), self.at(index), self.at(index + 1));
            if word.starts_with('%') {
                return !is_in(BEFORE_A_TYPE, before) && !after.starts_with(['%', '@']);
            }
            let is_number = word.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit());
            let stands_alone = matches!(after, "" | "," | ")" | "]" | "to") && !matches!(before, "align" | "(");
            word.starts_with('@') || (stands_alone && (is_number || is_in(CONSTANTS, word)))
        };
        (0..self.spans.len()).filter(is_operand).map(|index| self.spans[index].clone())
    }

    /// The places of the names in a `define` line's list of arguments.
    pub fn arguments(&self) -> Vec<Range<usize>> {
        let name = self.words().position(|word| word.starts_with('@')).unwrap_or(0);
        let (mut depth, mut found) = (0, Vec::new());
        for index in name + 1..self.spans.len() {
            match self.at(index) {
                "(" | "{" | "[" | "<" => depth += 1,
                ")" | "}" | "]" | ">" => depth -= 1,
                word if depth == 1 && word.starts_with('%') && matches!(self.at(index + 1), "," | ")") => {
                    found.push(self.spans[index].clone());
                }
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
        found
    }

    pub fn opcode(&self) -> &'a str {
        self.words().find(|word| !is_in(FLAGS, word)).unwrap_or("")
    }

    pub fn flags(&self) -> String {
        let opcode = self.opcode();
        let start = self.words().take_while(|&word| word == opcode || is_in(FLAGS, word));
        start.filter(|&word| word != opcode).collect::<Vec<_>>().join(" ")
    }

    /// A comparison's predicate.
    pub fn predicate(&self) -> Option<&'a str> {
        self.words().filter(|word| !is_in(FLAGS, word)).nth(1).filter(|_| matches!(self.opcode(), "icmp" | "fcmp"))
    }

    /// The result's type where it is a scalar that the text shows, and otherwise `value`.
    pub fn result_type(&self) -> &'a str {
        let is_scalar = |word: &&str| {
            word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok())
                || is_in("ptr half bfloat float double fp128 x86_fp80", word)
        };
        let opcode = self.opcode();
        let first = || self.words().take_while(|word| !word.starts_with(['%', '@', '{', '['])).find(is_scalar);
        let found = match opcode {
            _ if self.words().any(|word| word == "<") => None,
            "icmp" | "fcmp" => Some("i1"),
            "getelementptr" | "alloca" => Some("ptr"),
            "select" => self.words().skip_while(|&word| word != ",").nth(1).filter(is_scalar),
            "call" | "invoke" | "callbr" | "phi" | "load" => first(),
            "extractvalue" | "atomicrmw" | "cmpxchg" | "va_arg" => None,
            _ => match self.words().position(|word| word == "to") {
                Some(to) => Some(self.at(to + 1)).filter(is_scalar),
                None => first(),
            },
        };
        found.unwrap_or("value")
    }
}
