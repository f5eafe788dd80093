//! Value types, as LLVM's dump spells them: `i32`, `v4f32`, `nxv2i64`, `ch`.

use std::fmt;

use smol_str::SmolStr;

use super::parsed::Parse;

/// LLVM's `EVT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    /// `None` for a scalar. A scalable vector has `vscale` times as many.
    lanes: Option<u32>,
    pub is_scalable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Integer(u32),
    F16,
    Bf16,
    F32,
    F64,
    F80,
    F128,
    PpcF128,
    Chain,
    Glue,
    Untyped,
    /// A target's own type, or one past the limits.
    Unknown,
}

/// Those with a size are the floating-point types.
const NAMED: [(Scalar, &str, u32); 10] = [
    (Scalar::F16, "f16", 16),
    (Scalar::Bf16, "bf16", 16),
    (Scalar::F32, "f32", 32),
    (Scalar::F64, "f64", 64),
    (Scalar::F80, "f80", 80),
    (Scalar::F128, "f128", 128),
    (Scalar::PpcF128, "ppcf128", 128),
    (Scalar::Chain, "ch", 0),
    (Scalar::Glue, "glue", 0),
    (Scalar::Untyped, "Untyped", 0),
];

const MAX_LANES: u32 = 1 << 16;
const MAX_SCALAR_BITS: u32 = 1 << 16;

/// A node's result types, each with its name.
pub type TypeList = Vec<(Type, SmolStr)>;

impl Type {
    pub const CHAIN: Type = Type::of(Scalar::Chain);
    pub const UNKNOWN: Type = Type::of(Scalar::Unknown);
    pub const GLUE: Type = Type::of(Scalar::Glue);

    const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: None, is_scalable: false }
    }

    pub const fn int(bits: u32) -> Type {
        Type::of(Scalar::Integer(bits))
    }

    pub const fn vector(lanes: u32, element: Type) -> Type {
        Type { lanes: Some(lanes), ..Type::of(element.scalar) }
    }

    /// The same shape with other elements.
    pub fn with_element(self, element: Type) -> Type {
        Type { scalar: element.scalar, ..self }
    }

    pub fn is_vector(self) -> bool {
        self.lanes.is_some()
    }

    /// 1 for a scalar.
    pub fn lanes(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub fn element(self) -> Type {
        Type::of(self.scalar)
    }

    /// 0 for what is no data.
    pub fn scalar_bits(self) -> u32 {
        match self.scalar {
            Scalar::Integer(bits) => bits,
            scalar => NAMED.iter().find(|named| named.0 == scalar).map_or(0, |named| named.2),
        }
    }

    pub fn bits(self) -> u32 {
        self.lanes() * self.scalar_bits()
    }

    /// Vectors of integers too.
    pub fn is_integer(self) -> bool {
        matches!(self.scalar, Scalar::Integer(_))
    }

    /// Vectors of floating-point numbers too.
    pub fn is_float(self) -> bool {
        !self.is_integer() && self.scalar_bits() > 0
    }

    /// Whether its size is known without running the program.
    pub fn is_fixed(&self) -> bool {
        !self.is_scalable && self.scalar != Scalar::Unknown
    }

    pub fn parse(text: &str) -> Type {
        Type::parse_known(text).unwrap_or(Type::UNKNOWN)
    }

    fn parse_known(text: &str) -> Option<Type> {
        let up_to = |digits: &str, limit| digits.parse().ok().filter(|number| (1..=limit).contains(number));
        let (lanes, element) = match text.strip_prefix("nxv").or(text.strip_prefix('v')) {
            Some(rest) => {
                let (digits, element) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
                (Some(up_to(digits, MAX_LANES)?), element)
            }
            None => (None, text),
        };
        let scalar = match element.strip_prefix('i') {
            Some(digits) => Scalar::Integer(up_to(digits, MAX_SCALAR_BITS)?),
            None => NAMED.iter().find(|named| named.1 == element)?.0,
        };
        let ty = Type { scalar, lanes, is_scalable: text.starts_with("nxv") };
        ty.lanes().checked_mul(ty.scalar_bits()).map(|_| ty)
    }
}

impl Parse for TypeList {
    fn parse(text: &str) -> TypeList {
        text.split(',').filter(|name| !name.is_empty()).map(|name| (Type::parse(name), name.into())).collect()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(lanes) = self.lanes {
            write!(out, "{}v{lanes}", if self.is_scalable { "nx" } else { "" })?;
        }
        match self.scalar {
            Scalar::Integer(bits) => write!(out, "i{bits}"),
            scalar => out.write_str(NAMED.iter().find(|named| named.0 == scalar).map_or("?", |named| named.1)),
        }
    }
}
