//! Value types, as LLVM's dump spells them: `i32`, `v4f32`, `ch`.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    kind: Kind,
    /// `None` for a scalar.
    lanes: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Integer(u32),
    /// An index into [`NAMED`].
    Named(usize),
}

/// Those with a size are the floating-point types.
const NAMED: [(&str, u32); 10] = [
    ("ch", 0),
    ("glue", 0),
    ("Untyped", 0),
    ("f16", 16),
    ("bf16", 16),
    ("f32", 32),
    ("f64", 64),
    ("f80", 80),
    ("f128", 128),
    ("ppcf128", 128),
];

/// With these, a type's size fits 32 bits.
const MAX_LANES: u32 = 1 << 16;
const MAX_BITS: u32 = 1 << 15;

impl Type {
    pub const CHAIN: Type = Type { kind: Kind::Named(0), lanes: None };
    pub const GLUE: Type = Type { kind: Kind::Named(1), lanes: None };

    pub const fn int(bits: u32) -> Type {
        Type { kind: Kind::Integer(bits), lanes: None }
    }

    pub const fn vector(lanes: u32, element: Type) -> Type {
        Type { kind: element.kind, lanes: Some(lanes) }
    }

    /// The same shape with other elements.
    pub fn with_element(self, element: Type) -> Type {
        Type { kind: element.kind, ..self }
    }

    pub fn is_vector(self) -> bool {
        self.lanes.is_some()
    }

    /// 1 for a scalar.
    pub fn lanes(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub fn element(self) -> Type {
        Type { lanes: None, ..self }
    }

    /// 0 for what is no data.
    pub fn scalar_bits(self) -> u32 {
        match self.kind {
            Kind::Integer(bits) => bits,
            Kind::Named(index) => NAMED[index].1,
        }
    }

    pub fn bits(self) -> u32 {
        self.lanes() * self.scalar_bits()
    }

    /// Vectors of integers too.
    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Integer(_))
    }
}

/// Scalable vectors and the targets' own types are refused.
impl FromStr for Type {
    type Err = ();

    fn from_str(text: &str) -> Result<Type, ()> {
        let up_to = |digits: &str, limit| digits.parse().ok().filter(|number| (1..=limit).contains(number)).ok_or(());
        let (lanes, element) = match text.strip_prefix('v') {
            Some(rest) => {
                let (digits, element) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
                (Some(up_to(digits, MAX_LANES)?), element)
            }
            None => (None, text),
        };
        let kind = match element.strip_prefix('i') {
            Some(digits) => Kind::Integer(up_to(digits, MAX_BITS)?),
            None => Kind::Named(NAMED.iter().position(|(name, _)| *name == element).ok_or(())?),
        };
        Ok(Type { kind, lanes })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lanes) = self.lanes {
            write!(out, "v{lanes}")?;
        }
        match self.kind {
            Kind::Integer(bits) => write!(out, "i{bits}"),
            Kind::Named(index) => out.write_str(NAMED[index].0),
        }
    }
}
