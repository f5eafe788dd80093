//! The probe's records. The numbers follow `Tag` in `probe/channel.h` and `WorkSpan` in `probe/observer.h`.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::symbols::LoadedObject;
use crate::graph::{Node, NodeClass, NodeId, Value};
use crate::trace::{
    Block, BooleanContents, Function, HookQuery, MatcherQuery, MatcherQueryKind, Phase, SelectionFailure, UseList,
};

const NONE: u32 = u32::MAX;
/// The worklist index of a node that has been popped.
pub const COMBINED_MARK: i32 = -2;

pub enum Record {
    /// The probe has started, before llc reads its input.
    Loaded {
        process: u32,
    },
    /// An assumption of the probe that does not hold.
    Failure(String),
    Module {
        uses_global_isel: bool,
        functions: Vec<Symbol>,
    },
    Function(Box<Function>),
    SkippedFunction(String),
    FunctionEnd,
    Block(Block),
    Graph(GraphUpdate),
    /// The changes that follow were found by a periodic sweep, and may be older than the current span.
    Sweep,
    Scan(Scan),
    /// The worklist's new entries, bottom first.
    Worklist(Vec<NodeId>),
    Begin(WorkSpan, Option<NodeId>),
    CombineCall(CombineCall),
    NestedCombineCall(u64),
    UseLists(Vec<UseList>),
    Objects(Vec<LoadedObject>),
    /// A call stack, innermost first. They count from 0.
    Stack(Vec<u64>),
    RuleEvidence(RuleEvidence),
    /// LLVM's time since the last such record. `is_shared`: not all of it need be the ending span's.
    Elapsed {
        nanoseconds: u64,
        is_shared: bool,
    },
    SelectionFailure(Box<SelectionFailure>),
    HookQuery(HookQuery),
    Action(ActionEntry),
    Inner(InnerReport),
    /// LLVM stopped while it built the nodes of the function's Nth instruction.
    Instruction(u32),
    /// Those that the subtarget lacks, each with how many more it implies.
    Features(Vec<(String, u32)>),
    RunningPass(String),
    Printed(Printed),
    /// The assembler reads a file.
    Included,
}

/// The assembly of one machine instruction, or of one bundle.
pub struct Printed {
    pub bytes: Range<usize>,
    pub members: SmallVec<[Member; 1]>,
}

pub struct Member {
    /// Which of the reported blocks, and its node.
    pub node: Option<(usize, NodeId)>,
    pub inferred: bool,
    /// The pass that made it. Empty if none is known to have.
    pub pass: SmolStr,
    /// Only in a bundle: LLVM's name for it, and the numbers of its registers and immediates.
    pub opcode: SmolStr,
    pub numbers: Vec<u32>,
}

/// An entry of the target's tables.
pub enum ActionEntry {
    Type {
        name: SmolStr,
        action: SmolStr,
        becomes: SmolStr,
    },
    /// For the node's opcode and this type.
    Operation {
        node: NodeId,
        type_name: SmolStr,
        action: SmolStr,
    },
    /// For the node in the table of condition codes, extending loads or truncating stores.
    Special {
        node: NodeId,
        action: SmolStr,
    },
}

/// About a legalizer's work on one node.
pub enum InnerReport {
    Begin(NodeId),
    End,
    /// A result of the node, and what stands for it. The vector legalizer tells of later results after the end.
    Parts(Value, SmallVec<[Value; 2]>),
    /// The target was asked to lower the node, and gave a result or none.
    CustomLowered(bool),
    Libcall(SmolStr),
}

/// Tells which function is changing the graph.
#[derive(Clone, Copy)]
pub enum RuleEvidence {
    Made {
        node: NodeId,
        stack: usize,
    },
    /// A node was given the replacement of one of its operands.
    Rewired {
        stack: usize,
    },
    /// `PerformDAGCombine` is called on the popped node.
    TargetAsked,
    /// It has returned no value.
    TargetDeclined,
    /// The popped node has changed in place by the time that the target is asked.
    ChangedInPlace,
}

pub struct Symbol {
    pub name: String,
    pub is_defined: bool,
}

pub enum GraphUpdate {
    /// A new or changed node. Its `ir_line` still counts instructions. `replaced`: LLVM announced a replacement.
    Node {
        node: Node,
        replaced: bool,
    },
    Operands {
        id: NodeId,
        operands: SmallVec<[Value; 4]>,
        replaced: bool,
    },
    Deleted {
        id: NodeId,
        was_popped: bool,
    },
    /// The first node became equal to the second, and gives way to it.
    Merged(NodeId, NodeId),
    Root(Value),
}

pub struct Scan {
    pub root: Option<Value>,
    pub nodes: Vec<ScannedNode>,
}

pub struct ScannedNode {
    pub id: NodeId,
    pub worklist_index: i32,
    /// `None` for a node that the next step has changed already.
    pub digest: Option<u32>,
}

/// `DAGCombiner::combine` asked the debug counter, which is how a pop shows.
#[derive(Clone, Copy)]
pub struct CombineCall {
    pub node: NodeId,
    pub phase: Phase,
    pub counter: u64,
    pub executes: bool,
    pub nothing_pushed_since_pop: bool,
}

/// What LLVM does between two points that the probe can see. Most become one step each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WorkSpan {
    #[default]
    Outside,
    Build,
    CombineStart,
    Combine,
    Relegalize,
    CombineEnd,
    BetweenPhases,
    Legalize(Phase),
    Preprocess,
    Select,
    NestedSelect,
    SelectRest,
    BetweenSelections,
    Postprocess,
}

const SPANS: [WorkSpan; 17] = [
    WorkSpan::Outside,
    WorkSpan::Build,
    WorkSpan::CombineStart,
    WorkSpan::Combine,
    WorkSpan::Relegalize,
    WorkSpan::CombineEnd,
    WorkSpan::BetweenPhases,
    WorkSpan::Legalize(Phase::LegalizeTypes),
    WorkSpan::Legalize(Phase::LegalizeVectors),
    WorkSpan::Legalize(Phase::LegalizeTypes2),
    WorkSpan::Legalize(Phase::Legalize),
    WorkSpan::Preprocess,
    WorkSpan::Select,
    WorkSpan::NestedSelect,
    WorkSpan::SelectRest,
    WorkSpan::BetweenSelections,
    WorkSpan::Postprocess,
];

impl WorkSpan {
    /// As the probe knows it.
    pub fn number(self) -> usize {
        SPANS.iter().position(|&span| span == self).expect("every span is listed")
    }
}

/// `None` for a malformed record.
pub fn decode(bytes: &[u8]) -> Option<Record> {
    let mut fields = Fields(bytes);
    Some(match fields.word()? {
        0 => Record::Failure(fields.string()?),
        1 => Record::Module {
            uses_global_isel: fields.flag()?,
            functions: fields.rest(|fields| Some(Symbol { name: fields.string()?, is_defined: fields.flag()? }))?,
        },
        2 => Record::Function(Box::new(fields.function()?)),
        3 => Record::SkippedFunction(fields.string()?),
        4 => Record::FunctionEnd,
        5 => Record::Block(Block { name: fields.string()?, number: fields.optional()? }),
        6 => Record::Graph(fields.node()?),
        7 => Record::Graph(GraphUpdate::Operands {
            id: fields.id()?,
            replaced: fields.flag()?,
            operands: fields.rest(Fields::value)?,
        }),
        8 => Record::Graph(GraphUpdate::Deleted {
            id: fields.id()?,
            was_popped: fields.word()?.cast_signed() == COMBINED_MARK,
        }),
        9 => Record::Graph(GraphUpdate::Merged(fields.id()?, fields.id()?)),
        10 => Record::Graph(GraphUpdate::Root(fields.value()?)),
        11 => Record::Sweep,
        12 => Record::Scan(Scan {
            root: Some(fields.value()?).filter(|root| root.node.0 != NONE),
            nodes: fields.rest(Fields::scanned_node)?,
        }),
        13 => Record::Worklist(fields.rest(Fields::id)?),
        14 => Record::Begin(fields.one_of(&SPANS)?, fields.optional()?.map(NodeId)),
        15 => Record::CombineCall(CombineCall {
            node: fields.id()?,
            phase: fields.one_of(&[Phase::Combine1, Phase::CombineTypes, Phase::CombineVectors, Phase::Combine2])?,
            counter: fields.wide()?,
            executes: fields.flag()?,
            nothing_pushed_since_pop: fields.flag()?,
        }),
        16 => Record::NestedCombineCall(fields.wide()?),
        17 => Record::UseLists(fields.rest(Fields::use_list)?),
        18 => Record::Objects(fields.rest(Fields::loaded_object)?),
        19 => Record::Stack(fields.rest(Fields::wide)?),
        20 => Record::RuleEvidence(fields.evidence()?),
        21 => Record::Elapsed { nanoseconds: fields.wide()?, is_shared: fields.flag()? },
        22 => Record::SelectionFailure(Box::new(fields.selection_failure()?)),
        23 => Record::HookQuery(HookQuery {
            hook: fields.text()?.into(),
            arguments: fields.text()?.into(),
            answer: fields.flag()?,
            forced: fields.optional()?.map(|answer| answer != 0),
        }),
        24 => Record::Loaded { process: fields.word()? },
        25 => Record::Action(ActionEntry::Type {
            name: fields.text()?.into(),
            action: fields.text()?.trim_start_matches("Type").into(),
            becomes: fields.text()?.into(),
        }),
        26 => Record::Action(fields.operation_action()?),
        27 => Record::Inner(InnerReport::Begin(fields.id()?)),
        28 => Record::Inner(InnerReport::End),
        29 => Record::Inner(InnerReport::Parts(fields.value()?, fields.rest(Fields::value)?)),
        30 => Record::Inner(InnerReport::CustomLowered(fields.flag()?)),
        31 => Record::Inner(InnerReport::Libcall(fields.text()?.into())),
        32 => Record::Instruction(fields.word()?),
        33 => Record::Features(fields.rest(|fields| Some((fields.string()?, fields.word()?)))?),
        34 => Record::RunningPass(fields.string()?),
        41 => Record::Printed(fields.printed()?),
        42 => Record::Included,
        _ => return None,
    })
}

pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn function(&mut self) -> Option<Function> {
        Some(Function {
            name: self.string()?,
            triple: self.string()?,
            cpu: self.string()?,
            features: self.string()?,
            data_layout: self.string()?,
            boolean_contents: Some([self.boolean_contents()?, self.boolean_contents()?, self.boolean_contents()?]),
            ir: self.text()?.trim_start().to_owned(),
            fast_math: self.fast_math()?,
            refusal: None,
            subtarget: Some(self.word()? as usize),
        })
    }

    fn boolean_contents(&mut self) -> Option<BooleanContents> {
        match &*self.text()? {
            "UndefinedBooleanContent" => Some(BooleanContents::LowBitOnly),
            "ZeroOrOneBooleanContent" => Some(BooleanContents::ZeroOrOne),
            "ZeroOrNegativeOneBooleanContent" => Some(BooleanContents::ZeroOrAllOnes),
            _ => None,
        }
    }

    fn fast_math(&mut self) -> Option<String> {
        let mut words = Vec::new();
        for word in ["nnan", "ninf", "nsz", "contract", "flush"] {
            words.extend(self.flag()?.then_some(word));
        }
        Some(words.join(" "))
    }

    fn node(&mut self) -> Option<GraphUpdate> {
        let (id, replaced) = (self.id()?, self.flag()?);
        let class = self.one_of(&[NodeClass::Generic, NodeClass::Target, NodeClass::Machine])?;
        let (divergent, ir_line) = (self.flag()?, self.optional()?);
        let (opcode, types, details, location) = (self.text()?, self.text()?, self.text()?, self.text()?);
        let bits = Some(self.text()?).filter(|bits| !bits.is_empty()).map(Into::into);
        let subregisters = Some(self.text()?).filter(|names| !names.is_empty()).map(Into::into);
        let (flags, detail) = crate::graph::syntax::split_details(&details);
        let node = Node {
            id,
            opcode: opcode.into(),
            types: types.into(),
            operands: self.rest(Fields::value)?,
            flags: flags.into(),
            detail: detail.into(),
            bits,
            subregisters,
            class,
            divergent,
            location: location.into(),
            ir_line,
            ssa: None,
        };
        Some(GraphUpdate::Node { node, replaced })
    }

    fn printed(&mut self) -> Option<Printed> {
        let (start, length) = (self.wide()? as usize, self.word()? as usize);
        let member = |fields: &mut Self| {
            Some(Member {
                node: fields.optional()?.map(|block| block as usize).zip(fields.optional()?.map(NodeId)),
                inferred: fields.flag()?,
                pass: fields.text()?.into(),
                opcode: fields.text()?.into(),
                numbers: std::iter::from_fn(|| fields.optional()?).collect(),
            })
        };
        Some(Printed { bytes: start..start + length, members: self.rest(member)? })
    }

    fn loaded_object(&mut self) -> Option<LoadedObject> {
        let (path, bias) = (self.string()?.into(), self.wide()?);
        Some(LoadedObject { path, bias, bounds: self.wide()?..self.wide()?, is_probe: self.flag()? })
    }

    fn evidence(&mut self) -> Option<RuleEvidence> {
        let (kind, node, stack) = (self.word()? as usize, self.id()?, self.word()? as usize);
        [
            RuleEvidence::Made { node, stack },
            RuleEvidence::Rewired { stack },
            RuleEvidence::TargetAsked,
            RuleEvidence::TargetDeclined,
            RuleEvidence::ChangedInPlace,
        ]
        .get(kind)
        .copied()
    }

    fn scanned_node(&mut self) -> Option<ScannedNode> {
        let (id, worklist_index) = (self.id()?, self.word()?.cast_signed());
        Some(ScannedNode { id, worklist_index, digest: Some(self.word()?).filter(|&digest| digest != 0) })
    }

    fn selection_failure(&mut self) -> Option<SelectionFailure> {
        let (node, opcode, backend) = (self.id()?, self.text()?.into(), self.string()?);
        let questions = (0..self.word()?).map(|_| self.matcher_query()).collect::<Option<_>>()?;
        Some(SelectionFailure { node, opcode, backend, questions, actions: Vec::new(), candidates: Vec::new() })
    }

    fn matcher_query(&mut self) -> Option<MatcherQuery> {
        let (kind, index, node) = (self.one_of(&MatcherQueryKind::ALL)?, self.word()?, self.optional()?.map(NodeId));
        Some(MatcherQuery { kind, index, node, answer: self.flag()?, name: None, true_with: Vec::new() })
    }

    fn operation_action(&mut self) -> Option<ActionEntry> {
        let (node, type_name, action): (_, SmolStr, _) = (self.id()?, self.text()?.into(), self.text()?.into());
        Some(match type_name.is_empty() {
            true => ActionEntry::Special { node, action },
            false => ActionEntry::Operation { node, type_name, action },
        })
    }

    fn use_list(&mut self) -> Option<UseList> {
        Some(UseList(self.id()?, std::iter::from_fn(|| self.optional()?.map(NodeId)).collect()))
    }

    pub fn rest<T, C: FromIterator<T>>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<C> {
        std::iter::from_fn(|| (!self.0.is_empty()).then(|| item(self))).collect()
    }

    pub fn word(&mut self) -> Option<u32> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u32::from_ne_bytes(*word))
    }

    pub fn wide(&mut self) -> Option<u64> {
        Some(u64::from(self.word()?) | u64::from(self.word()?) << 32)
    }

    pub fn optional(&mut self) -> Option<Option<u32>> {
        self.word().map(|word| (word != NONE).then_some(word))
    }

    pub fn flag(&mut self) -> Option<bool> {
        self.word().map(|word| word != 0)
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.word()? as usize).copied()
    }

    fn id(&mut self) -> Option<NodeId> {
        self.word().map(NodeId)
    }

    pub fn value(&mut self) -> Option<Value> {
        Some(Value { node: self.id()?, result: self.word()?.try_into().ok()? })
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.word()? as usize;
        let (padded, rest) = self.0.split_at_checked(length.next_multiple_of(4))?;
        self.0 = rest;
        Some(&padded[..length])
    }

    pub fn text(&mut self) -> Option<Cow<'a, str>> {
        let bytes = self.bytes()?;
        // The strict check is several times faster.
        Some(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from))
    }

    pub fn string(&mut self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }
}
