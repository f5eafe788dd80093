//! A pattern that was held against a node, and the checks that it failed.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::graph::{NodeId, Value};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    /// The instruction that it is known by.
    pub name: SmolStr,
    /// All that it makes, in order.
    pub instructions: Vec<SmolStr>,
    /// What it matches, in TableGen's syntax.
    pub pattern: String,
    /// Where its output begins in the matcher's table. Patterns are tried in this order.
    pub index: u32,
    /// In a `.td` file, if the generated selector says.
    pub place: Option<String>,
    pub outcome: MatchOutcome,
    /// The node that it was held against, and then the others that it matched.
    pub nodes: Vec<NodeId>,
    /// The first is where the matcher gave up, or would have.
    pub failures: Vec<FailedCheck>,
    /// Lower for a nearer miss.
    pub distance: i32,
}

impl Candidate {
    /// How many features the first remedies name. Of two misses that are equally near, the smaller change comes first.
    pub fn features_needed(&self) -> usize {
        self.failures.iter().filter_map(|it| it.true_with.first()).map(|it| it.split(',').count()).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MatchOutcome {
    Chosen,
    Failed,
    /// It passes every check, and the matcher never came to it.
    Fits,
    /// No check is known to fail, and LLVM could not answer one.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedCheck {
    pub check: CheckKind,
    /// In the matcher's table, as in LLVM's `Match failed at index`.
    pub index: u32,
    /// Where an operand is missing, its user.
    pub node: Option<Value>,
    /// An opcode, a type or a number. For a predicate, its name if that is known, and else its index.
    pub wanted: String,
    pub found: String,
    /// Changes of the subtarget, such as `+bmi`, each of which was seen to make a pattern predicate true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub true_with: Vec<String>,
    /// Changes of the node, each of which was seen to make the check pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub true_if: Vec<Variation>,
    /// What the check asked LLVM about the bits of values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asked: Vec<KnownBits>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckKind {
    Operand,
    Opcode,
    Type,
    /// A number, a condition code, a named type, or a vector of all ones or zeros.
    Constant,
    Same,
    Mask,
    PatternPredicate,
    NodePredicate,
    ComplexPattern,
    /// These four keep a node with a chain from being folded.
    OneUse,
    Profitable,
    Legal,
    Chains,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variation {
    /// In place of so many.
    OneUse(usize),
    Flag(String),
    Alignment(u64),
    /// `zext`, or `none`.
    Extension(String),
    Truncating(bool),
    MemoryBits(u32),
    /// Every number that was tried in this range, and none outside it.
    Range {
        least: i64,
        greatest: i64,
        multiple: u64,
    },
    /// The nearest of the numbers that pass, where they make no range.
    Numbers(Vec<i64>),
}

/// LLVM's own answers about one value. Of a vector, they hold for every lane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownBits {
    pub value: Value,
    /// The function of `SelectionDAG` that a predicate or a fold called.
    #[serde(default, skip_serializing_if = "SmolStr::is_empty")]
    pub function: SmolStr,
    pub width: u32,
    /// In hexadecimal: the bits that `MaskedValueIsZero` was asked about, and those known to be zero and one.
    pub mask: String,
    pub zero: String,
    pub one: String,
    pub sign_bits: u32,
    pub never_poison: bool,
    pub never_undef_or_poison: bool,
}
