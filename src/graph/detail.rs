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
    /// No store changes what it loads.
    pub is_invariant: bool,
    /// Volatile or atomic.
    pub is_ordered: bool,
    pub has_alias_metadata: bool,
    pub indexing: Option<Indexing>,
    pub claims: Claims,
}

/// How a load or a store updates its pointer.
#[derive(Clone, Copy)]
pub struct Indexing {
    pub comes_first: bool,
    pub increments: bool,
}

/// What a memory operand says of its address.
#[derive(Clone, Copy)]
pub struct Claims {
    pub alignment: u64,
    /// That of the address less `offset`.
    pub base_alignment: u64,
    pub offset: i64,
}

impl Default for Claims {
    fn default() -> Claims {
        Claims { alignment: 1, base_alignment: 1, offset: 0 }
    }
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
        let (kind, modes) =
            (operand.split(" (").next().unwrap_or_default(), ["<post-dec>", "<post-inc>", "<pre-dec>", "<pre-inc>"]);
        MemoryAccess {
            is_invariant: kind.contains("invariant")
                || ["constant-pool", "from got", "jump-table"].iter().any(|it| operand.contains(it)),
            is_ordered: ["volatile", "monotonic", "acquire", "release", "acq_rel", "seq_cst"]
                .iter()
                .any(|it| kind.contains(it)),
            has_alias_metadata: ["!tbaa", "!alias.scope", "!noalias"].iter().any(|it| operand.contains(it)),
            indexing: modes
                .iter()
                .position(|mode| suffix.contains(mode))
                .map(|at| Indexing { comes_first: at >= 2, increments: at % 2 == 1 }),
            claims: Claims::parse(operand).unwrap_or_default(),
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

impl Claims {
    /// From `<(load (s32) from %ir.p + 4, align 2, basealign 8`.
    fn parse(text: &str) -> Option<Claims> {
        let after = |word| text.rsplit_once(word)?.1.split(',').next();
        let alignment_after = |word| after(word)?.parse().ok().filter(|it: &u64| it.is_power_of_two());
        // The dump leaves out an alignment that is the size, which for a scalable vector is its least size.
        let size = || {
            let ty = text.split_once(" (")?.1.split([')', '>']).next()?.trim_start_matches('<');
            let mut factors =
                ty.split(" x ").filter(|&it| it != "vscale").map(|it| it.trim_start_matches('s').parse::<u64>().ok());
            Some(factors.try_fold(1u64, |bits, factor| bits.checked_mul(factor?))?.div_ceil(8))
                .filter(|it| it.is_power_of_two())
        };
        let offset = |sign| after(sign)?.parse::<i64>().ok();
        Some(Claims {
            alignment: alignment_after(", align ").or_else(size).filter(|_| !text.contains(") ("))?,
            base_alignment: alignment_after(", basealign ").unwrap_or(1),
            offset: offset(" + ").or(offset(" - ").and_then(i64::checked_neg)).unwrap_or(0),
        })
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
