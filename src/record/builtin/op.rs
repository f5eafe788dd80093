//! The opcodes, flags and conditions that the engine understands.

use smol_str::SmolStr;

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            /// As LLVM's dump spells it.
            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text),* }
            }

            pub fn from_name(name: &str) -> Option<$name> {
                match name { $($text => Some($name::$variant),)* _ => None }
            }
        }
    };
}

named! {
    /// `Other` is any node that no fold looks into, a malformed one included.
    Op {
        Other "", Constant "Constant", Undef "undef", Poison "poison", CopyFromReg "CopyFromReg",
        Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem",
        And "and", Or "or", Xor "xor", Shl "shl", Srl "srl", Sra "sra",
        SMin "smin", SMax "smax", UMin "umin", UMax "umax",
        ZeroExtend "zero_extend", SignExtend "sign_extend", AnyExtend "any_extend", Truncate "truncate",
        Bitcast "bitcast", SetCc "setcc", Select "select", VSelect "vselect",
        BuildVector "BUILD_VECTOR", Shuffle "vector_shuffle",
        InsertElement "insert_vector_elt", ExtractElement "extract_vector_elt",
    }
}

named! {
    Condition {
        Eq "seteq", Ne "setne", Lt "setlt", Le "setle", Gt "setgt", Ge "setge",
        Ult "setult", Ule "setule", Ugt "setugt", Uge "setuge",
    }
}

/// The promises whose breach makes a result poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub nuw: bool,
    pub nsw: bool,
    pub exact: bool,
    pub disjoint: bool,
}

impl Op {
    /// Those that are commutative are associative too.
    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Op::Shl | Op::Srl | Op::Sra)
    }

    pub fn is_binary(self) -> bool {
        self.is_commutative() || self.is_shift() || matches!(self, Op::Sub | Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
    }

    pub fn is_extension(self) -> bool {
        matches!(self, Op::ZeroExtend | Op::SignExtend | Op::AnyExtend)
    }

    pub fn is_cast(self) -> bool {
        self.is_extension() || matches!(self, Op::Truncate | Op::Bitcast)
    }
}

impl Condition {
    /// The condition that gives the same answer for swapped operands.
    pub fn swapped(self) -> Condition {
        use Condition::*;
        self.partner([(Eq, Eq), (Ne, Ne), (Lt, Gt), (Le, Ge), (Ult, Ugt), (Ule, Uge)])
    }

    pub fn inverted(self) -> Condition {
        use Condition::*;
        self.partner([(Eq, Ne), (Lt, Ge), (Le, Gt), (Ult, Uge), (Ule, Ugt)])
    }

    fn partner(self, pairs: impl IntoIterator<Item = (Condition, Condition)>) -> Condition {
        let mut both_ways = pairs.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
        both_ways.find(|pair| pair.0 == self).map_or(self, |pair| pair.1)
    }
}

impl Flags {
    pub const NONE: Flags = Flags { nuw: false, nsw: false, exact: false, disjoint: false };

    pub fn text(self) -> SmolStr {
        let all = [(self.nuw, "nuw"), (self.nsw, "nsw"), (self.exact, "exact"), (self.disjoint, "disjoint")];
        all.iter().filter(|flag| flag.0).map(|flag| flag.1).collect::<Vec<_>>().join(" ").into()
    }
}
