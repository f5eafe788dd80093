//! What a source reports, in order: a header, functions of blocks of phases of steps, and an end.

use serde::{Deserialize, Serialize};

use super::{
    ActionTable, Evolutions, Frame, Header, Instructions, MissingFeature, Phase, Samples, SelectionFailure, Step,
    StepId, StepRange, Times, UnfinishedWork,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Header(Box<Header>),
    Function(Box<Function>),
    /// A new, empty graph.
    Block(Block),
    Phase(Phase),
    Step(Step),
    /// The next call stack, innermost frame first. It comes before the steps that refer to it.
    Stack(Vec<Frame>),
    /// Of the current block, which has a step.
    Evolutions(Evolutions),
    /// The whole module's assembly, or its IR after a pass over IR.
    Assembly(String),
    End(Box<End>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// The symbol, mangled if it is.
    pub name: String,
    #[serde(default)]
    pub triple: String,
    #[serde(default)]
    pub cpu: String,
    #[serde(default)]
    pub features: String,
    #[serde(default)]
    pub data_layout: String,
    /// What true looks like in scalar, floating-point and vector comparisons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boolean_contents: Option<[BooleanContents; 3]>,
    /// What the function's attributes and llc's options allow everywhere, separated by spaces: `nnan`, `ninf`,
    /// `nsz`, `contract`, and `flush` for denormals.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fast_math: String,
    /// The IR as instruction selection receives it. `Node::ir_line` points into it.
    #[serde(default)]
    pub ir: String,
    /// Why the engine left the function alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// An index into [`End::actions`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subtarget: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BooleanContents {
    LowBitOnly,
    ZeroOrOne,
    ZeroOrAllOnes,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// The IR block's label. Switch lowering makes several graphs under one label.
    pub name: String,
    /// The N of LLVM's `%bb.N`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    pub reason: EndReason,
    /// Our account of what happened. Empty when all went well.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// What LLVM itself printed, warnings included.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// The step at which the failure shows, if it is in a recorded step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepId>,
    /// For a loop: the steps of one iteration.
    #[serde(rename = "turn", default, skip_serializing_if = "Option::is_none")]
    pub iteration: Option<StepRange>,
    /// For a loop within `step`: the first and the last inner step of one iteration.
    #[serde(rename = "inner_turn", default, skip_serializing_if = "Option::is_none")]
    pub inner_iteration: Option<(usize, usize)>,
    /// The reason was not observed: it is what a part of a log suggests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    /// The line of the function's IR, from 0, whose nodes were being built.
    #[serde(rename = "ir", default, skip_serializing_if = "Option::is_none")]
    pub ir_line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_feature: Option<Box<MissingFeature>>,
    /// The nodes of a cycle that the unfinished step had made, in LLVM's dump syntax.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cycle: Vec<String>,
    /// The legalization actions of each subtarget.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<ActionTable>,
    /// Where LLVM was when it hung or died, innermost frame first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Frame>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<Box<Samples>>,
    #[serde(rename = "stuck", default, skip_serializing_if = "Option::is_none")]
    pub selection_failure: Option<Box<SelectionFailure>>,
    #[serde(rename = "churn", default, skip_serializing_if = "Option::is_none")]
    pub unfinished_work: Option<Box<UnfinishedWork>>,
    /// Only where they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<Box<Times>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Box<Instructions>>,
    /// What llc wrote where the assembly has U+FFFD, by that character's offset.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assembly_bytes: Vec<(usize, Vec<u8>)>,
    /// The module's own assembly code made llc read another file, as `.incbin` does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub includes_files: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EndReason {
    Finished,
    Loop,
    CannotSelect,
    Crash,
    Hang,
    /// The step or memory budget ran out.
    Limit,
    Cancelled,
    /// The file stops short of its end record.
    CutOff,
}

impl Function {
    /// The name as its author wrote it.
    pub fn display_name(&self) -> String {
        demangled(&self.name)
    }
}

/// A C++ or Rust symbol as its author wrote it; any other as it is.
pub fn demangled(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

fn demangle(symbol: &str) -> Option<String> {
    // Rust's older mangling is valid C++ mangling too; its hash tells them apart.
    match rustc_demangle::try_demangle(symbol) {
        Ok(name) => Some(format!("{name:#}")),
        Err(_) if symbol.starts_with("_Z") => {
            cpp_demangle::Symbol::new(symbol).ok()?.demangle(&Default::default()).ok()
        }
        Err(_) => None,
    }
}

impl End {
    pub fn new(reason: EndReason, message: impl Into<String>) -> End {
        End {
            reason,
            message: message.into(),
            output: String::new(),
            step: None,
            iteration: None,
            inner_iteration: None,
            inferred: false,
            ir_line: None,
            missing_feature: None,
            cycle: Vec::new(),
            actions: Vec::new(),
            stack: Vec::new(),
            samples: None,
            selection_failure: None,
            unfinished_work: None,
            times: None,
            instructions: None,
            assembly_bytes: Vec::new(),
            includes_files: false,
        }
    }

    /// llc's output as text. What is not UTF-8 in it is kept here.
    pub fn decode_assembly(&mut self, bytes: &[u8]) -> String {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            if !chunk.invalid().is_empty() {
                self.assembly_bytes.push((text.len(), chunk.invalid().to_vec()));
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        text
    }

    /// The reverse of [`Self::decode_assembly`].
    pub fn encode_assembly(&self, text: &str) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(text.len());
        for (offset, character) in text.char_indices() {
            let stored = (character == char::REPLACEMENT_CHARACTER)
                .then(|| self.assembly_bytes.binary_search_by_key(&offset, |it| it.0).ok());
            match stored.flatten() {
                Some(index) => bytes.extend(&self.assembly_bytes[index].1),
                None => bytes.extend(&text.as_bytes()[offset..offset + character.len_utf8()]),
            }
        }
        bytes
    }

    /// For whoever saves the trace.
    pub fn warning(&self) -> Option<&'static str> {
        self.includes_files.then_some("the module's assembly code reads a file of this machine, with .incbin or .include, and the trace holds what it read. Look at the assembly before you share the trace")
    }

    /// The steps of one iteration of a loop, which may be inner ones.
    pub fn loop_steps(&self) -> Option<StepRange> {
        let inner = self.step.zip(self.inner_iteration);
        inner.map(|(step, (first, last))| step.with_inner(first).through(step.with_inner(last))).or(self.iteration)
    }
}

impl EndReason {
    pub fn name(self) -> &'static str {
        match self {
            EndReason::Finished => "finished",
            EndReason::Loop => "loop",
            EndReason::CannotSelect => "cannot-select",
            EndReason::Crash => "crash",
            EndReason::Hang => "hang",
            EndReason::Limit => "limit",
            EndReason::Cancelled => "cancelled",
            EndReason::CutOff => "cut-off",
        }
    }
}
