//! What the dump prints after a node's opcode: its flags, and a constant, mask, type or memory operand.

use dashu_int::IBig;
use smol_str::SmolStr;

use super::Type;
use super::parsed::Parse;

/// LLVM's `SDNodeFlags`. Those that are not listed stay in the node's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub nuw: bool,
    pub nsw: bool,
    pub exact: bool,
    pub disjoint: bool,
    pub nneg: bool,
    pub samesign: bool,
    pub nnan: bool,
    pub ninf: bool,
    pub nsz: bool,
    pub contract: bool,
    /// Any of `reassoc`, `contract`, `arcp` and `afn`, which allow other results than the exact one.
    pub approximate: bool,
}

pub enum Detail {
    /// `<173>`: a constant, an alignment or a frame index.
    Integer(IBig),
    /// `<0,u,2,1>`.
    Mask(Vec<Option<usize>>),
    /// `:i8`.
    Type(Type),
    Memory(MemoryAccess),
    Other,
}

/// `<(load (s8) from %ir.p, !tbaa !5), zext from i8>`.
pub struct MemoryAccess {
    /// `None` if there are several, or if the syntax is that of an old LLVM.
    pub operand: Option<MemOperand>,
    /// What follows the operand: `zext from i8, <post-inc>`.
    pub suffix: SmolStr,
    /// How a load extends, and from which type in memory.
    pub extension: Option<(Extension, Type)>,
    /// The type in memory of a truncating store.
    pub truncation: Option<Type>,
    /// LLVM knows something of the value: it has a range, or lies in a constant pool, the GOT or a jump table.
    pub has_known_contents: bool,
}

/// LLVM's `MachineMemOperand`, in parts.
pub struct MemOperand {
    /// `volatile load`.
    pub kind: SmolStr,
    /// `s8`.
    pub size: SmolStr,
    /// `%ir.p + 4`.
    pub address: SmolStr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Zero,
    Sign,
    Any,
}

impl Parse for Flags {
    fn parse(text: &str) -> Flags {
        let has = |flag| text.split(' ').any(|word| word == flag);
        let [nuw, nsw, exact, disjoint, nneg] = ["nuw", "nsw", "exact", "disjoint", "nneg"].map(has);
        let [samesign, nnan, ninf, nsz, contract] = ["samesign", "nnan", "ninf", "nsz", "contract"].map(has);
        let approximate = ["reassoc", "contract", "arcp", "afn"].into_iter().any(has);
        Flags { nuw, nsw, exact, disjoint, nneg, samesign, nnan, ninf, nsz, contract, approximate }
    }
}

impl Parse for Detail {
    fn parse(text: &str) -> Detail {
        if let Some(name) = text.strip_prefix(':') {
            return Detail::Type(Type::parse(name));
        }
        if ["<(", "<Mem:", "<LD", "<ST", "<Volatile "].iter().any(|start| text.starts_with(start)) {
            return Detail::Memory(MemoryAccess::parse(text));
        }
        let Some(inside) = bracketed(text) else { return Detail::Other };
        let lane = |lane: &str| if lane == "u" { Some(None) } else { lane.parse().ok().map(Some) };
        let mask = || inside.split(',').map(lane).collect::<Option<_>>().map_or(Detail::Other, Detail::Mask);
        inside.parse().map_or_else(|_| mask(), Detail::Integer)
    }
}

impl MemoryAccess {
    fn parse(text: &str) -> MemoryAccess {
        // The operand holds the user's names, so types are looked for only behind it.
        let (operand, suffix) = text.rsplit_once(')').unwrap_or(("", text));
        let type_after = |words| suffix.split_once(words)?.1.split([',', '>']).next().map(Type::parse);
        let kinds =
            [("zext from ", Extension::Zero), ("sext from ", Extension::Sign), ("anyext from ", Extension::Any)];
        MemoryAccess {
            operand: MemOperand::parse(operand).filter(|_| suffix.ends_with('>')),
            suffix: suffix.strip_suffix('>').unwrap_or(suffix).trim_start_matches([',', ' ']).into(),
            extension: kinds.into_iter().find_map(|(words, kind)| Some((kind, type_after(words)?))),
            truncation: type_after("trunc to "),
            has_known_contents: ["!range", "constant-pool", "from got", "jump-table"]
                .iter()
                .any(|it| text.contains(it)),
        }
    }
}

impl MemOperand {
    fn parse(text: &str) -> Option<MemOperand> {
        let text = text.strip_prefix('<')?.trim_start_matches("Mem:").strip_prefix('(')?;
        let (access, rest) = text.split_once(") from ").or_else(|| text.split_once(") into "))?;
        let (kind, size) = access.split_once(" (").filter(|_| !rest.contains(") ("))?;
        let address = rest.split_once(", ").map_or(rest, |(address, _)| address);
        Some(MemOperand { kind: kind.into(), size: size.into(), address: address.into() })
    }
}

/// The text between `<` and `>`.
pub fn bracketed(text: &str) -> Option<&str> {
    text.strip_prefix('<')?.strip_suffix('>')
}
