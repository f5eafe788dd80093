//! The matcher's table as a tree of checks, and the patterns that its paths are.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub struct Table {
    pub(super) start: Sequence,
    /// For each operand, its user and which of that user's operands it is.
    pub(super) operands: Vec<(Operand, u8)>,
    pub(super) lists: Vec<Vec<Operand>>,
    /// For each number in the table. They are empty until LLVM has been asked.
    pub names: FxHashMap<(NameKind, u32), SmolStr>,
    /// Instructions up to this one belong to no target.
    pub(super) last_generic: u32,
}

/// As `NameKind` in `probe/questions.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NameKind {
    Opcode,
    Type,
    TypeByHwMode,
    CondCode,
    Intrinsic,
    Instruction,
    Mnemonics,
}

/// A place in a pattern: the root, or an operand of another place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand(pub(super) u32);

pub(super) const ROOT: Operand = Operand(0);

pub(super) struct Sequence {
    pub index: u32,
    pub checks: Vec<Check>,
    pub end: End,
}

pub(super) enum End {
    /// Each child is tried in turn.
    Scope(u32, Vec<Sequence>),
    /// The first check of each child is its case.
    Switch(u32, Vec<Sequence>),
    Output(Output),
}

pub struct Output {
    pub index: u32,
    pub instructions: Vec<u32>,
    /// The pattern's number, in a table that was made with `-instrument-coverage`.
    pub coverage: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Check {
    pub index: u32,
    pub(super) of: Operand,
    pub test: Test,
}

/// A type's kind of name, and its number.
pub type TypeName = (NameKind, u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Exists,
    Opcode(u32),
    /// Of the value, or of this result of its node.
    Type(TypeName, Option<u8>),
    Integer(i64),
    CondCode(u32),
    ValueType(TypeName),
    Same(Operand),
    AndMask(u64),
    OrMask(u64),
    AllOnes,
    AllZeros,
    PatternPredicate(u32),
    NodePredicate(u32),
    /// The second number is in `lists`, as is that of `MergeChains`.
    OperandsPredicate(u32, u32),
    ComplexPattern(u32),
    Foldable,
    MergeChains(u32),
}

pub struct Pattern<'t> {
    pub checks: Vec<Check>,
    pub output: &'t Output,
}

impl Table {
    pub fn name(&self, kind: NameKind, number: u32) -> &str {
        self.names.get(&(kind, number)).map_or("", SmolStr::as_str)
    }

    /// In the order in which they are tried. None is listed that has a check for which `excludes` holds.
    pub fn patterns(&self, excludes: impl Fn(&Check) -> bool, keeps: impl Fn(&Output) -> bool) -> Vec<Pattern<'_>> {
        let (mut found, mut checks, mut pending) = (Vec::new(), Vec::new(), vec![(&self.start, 0)]);
        while let Some((sequence, shared)) = pending.pop() {
            if sequence.checks.iter().any(&excludes) {
                continue;
            }
            checks.truncate(shared);
            checks.extend_from_slice(&sequence.checks);
            match &sequence.end {
                End::Scope(_, children) | End::Switch(_, children) => {
                    pending.extend(children.iter().rev().map(|child| (child, checks.len())));
                }
                End::Output(output) if keeps(output) => found.push(Pattern { checks: checks.clone(), output }),
                End::Output(_) => {}
            }
        }
        found
    }

    /// The last instruction that is the target's own, since a pattern often ends in a subregister's copy.
    pub fn title(&self, output: &Output) -> &str {
        let own = output.instructions.iter().rfind(|&&it| it > self.last_generic).or(output.instructions.last());
        own.map_or("(no instruction)", |&it| self.name(NameKind::Instruction, it))
    }

    pub fn instruction_names(&self, output: &Output) -> Vec<SmolStr> {
        output.instructions.iter().map(|&it| self.name(NameKind::Instruction, it).into()).collect()
    }

    /// Empty for a pattern that takes any opcode.
    pub fn root_opcode(&self, pattern: &Pattern) -> &str {
        self.opcode_at(pattern, ROOT)
    }

    pub(super) fn opcode_at(&self, pattern: &Pattern, at: Operand) -> &str {
        let opcode = |check: &Check| match check.test {
            Test::Opcode(opcode) if check.of == at => Some(self.name(NameKind::Opcode, opcode)),
            Test::AndMask(_) if check.of == at => Some("and"),
            Test::OrMask(_) if check.of == at => Some("or"),
            _ => None,
        };
        pattern.checks.iter().find_map(opcode).unwrap_or_default()
    }

    pub(super) fn user(&self, operand: Operand) -> Option<(Operand, u8)> {
        (operand != ROOT).then(|| self.operands[operand.0 as usize])
    }

    /// The operand, its user, and so on up to the root.
    pub(super) fn upwards(&self, operand: Operand) -> impl Iterator<Item = Operand> {
        std::iter::successors(Some(operand), |&it| Some(self.user(it)?.0))
    }
}

/// Which operand holds the number of the intrinsic, in a node of this opcode.
pub(super) fn intrinsic_operand(opcode: &str) -> Option<u8> {
    opcode.starts_with("intrinsic_").then(|| (opcode != "intrinsic_wo_chain").into())
}
