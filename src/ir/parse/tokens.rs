//! The lexer, and a cursor over the tokens of one top-level statement.

use std::fmt::Write;

use logos::{Lexer, Logos};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::ir::{Error, NESTING_LIMIT, Type};

/// An unoptimized logos recurses for each token that it skips, and for each iteration of a pattern that is more than
/// a class of ASCII. So [`lex`] drops the blanks, and functions find the ends of comments and quotations.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    #[regex(r"[ \t\r\n\f]+|\u{feff}")]
    #[token(";", line_comment)]
    #[token("/*", block_comment)]
    Blank,
    #[regex(r"%[-a-zA-Z$._0-9]+")]
    #[token("%\"", quoted)]
    Local,
    #[regex(r"@[-a-zA-Z$._0-9]+")]
    #[token("@\"", quoted)]
    Global,
    #[regex(r"![-a-zA-Z$._0-9\\]+")]
    Metadata,
    /// An attribute group or a debug record.
    #[regex(r"#[a-z_0-9]+")]
    Hash,
    /// A comdat or a summary entry.
    #[regex(r"\$[-a-zA-Z$._0-9]+|\^[0-9]+")]
    #[token("$\"", quoted)]
    Sigil,
    /// A block's label, or a metadata field's name.
    #[regex(r"[-a-zA-Z$._0-9]+:")]
    Label,
    #[regex(r"[a-zA-Z_][a-zA-Z_0-9]*")]
    Word,
    #[regex(r"-?[0-9]+")]
    Integer,
    #[regex(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?|0x[KLMHR]?[0-9a-fA-F]+")]
    // LLVM 23 writes these.
    #[regex(r"f0x[0-9a-fA-F]+|[-+](inf|qnan|s?nan\(0x[0-9a-fA-F]+\))", priority = 9)]
    Float,
    #[token("\"", string_or_label)]
    String,
    #[regex(r"[(\[{<]")]
    Open,
    #[regex(r"[)\]}>]")]
    Close,
    #[regex(r"[,=*!|:]|\.\.\.")]
    Punctuation,
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    pub line: u32,
}

/// The lexer looks for a label's colon at the end of a run such as `1-1-1-…` anew for each token in it.
/// No IR has this many in one run.
const MAX_TOKENS_PER_RUN: usize = 8;

pub fn lex(source: &str) -> Vec<Token<'_>> {
    let is_in_labels = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._$".contains(byte);
    let (mut lexer, mut tokens) = (Kind::lexer(source), Vec::<Token>::new());
    let (mut line, mut counted, mut in_run) = (1u32, 0, 0);
    while let Some(kind) = lexer.next() {
        let (mut kind, start) = (kind.unwrap_or(Kind::Invalid), lexer.span().start);
        if kind == Kind::Blank {
            continue;
        }
        let touching = tokens.last_mut().filter(|last| last.end() == start);
        in_run = if touching.is_some() && lexer.slice().as_bytes().iter().all(is_in_labels) { in_run + 1 } else { 0 };
        if in_run > MAX_TOKENS_PER_RUN {
            lexer.bump(lexer.remainder().bytes().take_while(is_in_labels).count());
            kind = Kind::Invalid;
        }
        // A binary file is then a few tokens, and not one for each byte.
        if let Some(last) = touching.filter(|last| last.kind == Kind::Invalid && kind == Kind::Invalid) {
            last.text = &source[last.start..lexer.span().end];
            continue;
        }
        let breaks = source.as_bytes()[counted..start].iter().filter(|&&byte| byte == b'\n').count();
        (line, counted) = (line.saturating_add(breaks as u32), start);
        tokens.push(Token { kind, start, text: &source[lexer.span()], line });
    }
    tokens
}

/// Takes the rest of a quotation, and says whether it is closed within its line.
fn quoted(lexer: &mut Lexer<Kind>) -> bool {
    let rest = lexer.remainder();
    let end = rest.find(['"', '\n']).unwrap_or(rest.len());
    let is_closed = rest[end..].starts_with('"');
    lexer.bump(end + usize::from(is_closed));
    is_closed
}

fn string_or_label(lexer: &mut Lexer<Kind>) -> Kind {
    match quoted(lexer) {
        true if lexer.remainder().starts_with(':') => {
            lexer.bump(1);
            Kind::Label
        }
        true => Kind::String,
        false => Kind::Invalid,
    }
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    lexer.bump(lexer.remainder().find('\n').unwrap_or(lexer.remainder().len()));
}

/// One that is never closed is one invalid token.
fn block_comment(lexer: &mut Lexer<Kind>) -> bool {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    end.is_some()
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        let shown: String = self.text.chars().take(40).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
        let found = if self.kind == Kind::End { "nothing".into() } else { format!("`{shown}`") };
        Error { line: self.line, cause: format!("expected {wanted}, found {found}") }
    }

    /// The name or the string, without its sigil, quotes and escapes.
    pub fn unquoted(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }

    /// The name as LLVM would print it, so that `%"x"` and `%x` are the same.
    pub fn name(&self) -> SmolStr {
        if !self.bare().starts_with('"') {
            return self.bare().into();
        }
        let bytes = self.bytes();
        let is_plain = bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._$".contains(byte));
        if is_plain && bytes.first().is_some_and(|first| !first.is_ascii_digit()) {
            return self.unquoted().into();
        }
        let mut quoted = String::from('"');
        for byte in bytes {
            let _ = match byte {
                b'\\' => quoted.write_str("\\\\"),
                b' ' | b'!' | b'#'..=b'~' => quoted.write_char(byte.into()),
                _ => write!(quoted, "\\{byte:02X}"),
            };
        }
        (quoted + "\"").into()
    }

    fn bare(&self) -> &str {
        match self.kind {
            Kind::Local | Kind::Global | Kind::Metadata | Kind::Hash => &self.text[1..],
            Kind::Label => &self.text[..self.text.len() - 1],
            _ => self.text,
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (mut rest, mut bytes) = (self.bare().trim_matches('"').as_bytes(), Vec::new());
        let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
        loop {
            let (byte, length) = match *rest {
                [] => return bytes,
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                    (digit(high) * 16 + digit(low), 3)
                }
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }
}

pub struct Cursor<'a> {
    source: &'a str,
    tokens: &'a [Token<'a>],
    at: usize,
    depth: usize,
    pub types: &'a FxHashMap<SmolStr, Type>,
    /// Where the current instruction's text starts.
    pub origin: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a str, tokens: &'a [Token<'a>], types: &'a FxHashMap<SmolStr, Type>) -> Cursor<'a> {
        Cursor { source, tokens, at: 0, depth: 0, types, origin: 0 }
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens.get(self.at + distance).copied().unwrap_or_else(|| {
            let (start, line) = self.tokens.last().map_or((0, 1), |last| (last.end(), last.line));
            Token { kind: Kind::End, text: "", start, line }
        })
    }

    pub fn previous(&self) -> Token<'a> {
        self.tokens.get(self.at.wrapping_sub(1)).copied().unwrap_or_else(|| self.peek())
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at = (self.at + 1).min(self.tokens.len());
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Error> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'a>, Error> {
        if self.peek().kind == kind { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    pub fn number<N: std::str::FromStr>(&mut self) -> Result<N, Error> {
        let number = self.peek().text.parse().map_err(|_| self.expected("a number in range"))?;
        self.take();
        Ok(number)
    }

    /// Passes one token, or a whole bracketed group.
    pub fn skip(&mut self) -> Result<(), Error> {
        let mut open = 0usize;
        loop {
            match self.peek().kind {
                Kind::End | Kind::Invalid if open > 0 => return Err(self.expected("a closing bracket")),
                Kind::End | Kind::Invalid => return Err(self.expected("more IR")),
                Kind::Open => open += 1,
                Kind::Close => open = open.checked_sub(1).ok_or_else(|| self.expected("more IR"))?,
                _ => {}
            }
            self.take();
            if open == 0 {
                return Ok(());
            }
        }
    }

    /// Items separated by commas, and then `close`.
    pub fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Every recursion of the parser goes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth >= NESTING_LIMIT {
            return Err(self.error(format!("a type or constant is nested more than {NESTING_LIMIT} deep")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// The source from `start` to the end of the last token taken.
    pub fn text_from(&self, start: usize) -> &'a str {
        &self.source[start..self.previous().end().max(start)]
    }

    /// An error about what was just read.
    pub fn error(&self, cause: String) -> Error {
        Error { line: self.previous().line, cause }
    }

    pub fn expected(&self, what: &str) -> Error {
        self.peek().unexpected(what)
    }
}
