//! Where each instruction of the assembly came from.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::StepId;
use crate::graph::NodeId;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instructions {
    pub passes: Vec<SmolStr>,
    /// By line.
    pub lines: Vec<Instruction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Instruction {
    /// In the module's assembly, from 0.
    pub line: usize,
    /// The first step of a block, and a node of its last graph.
    pub node: Option<(StepId, NodeId)>,
    /// The node is that of an instruction whose place this one took, or the line is one of a bundle.
    pub inferred: bool,
    /// The later pass that made it: an index into [`Instructions::passes`].
    pub pass: Option<u32>,
}

type Stored = (usize, Option<(StepId, NodeId)>, bool, Option<u32>);

impl Instructions {
    pub fn at(&self, line: usize) -> Option<&Instruction> {
        self.lines.binary_search_by_key(&line, |it| it.line).ok().map(|index| &self.lines[index])
    }

    pub fn pass_of(&self, instruction: &Instruction) -> Option<&SmolStr> {
        self.passes.get(instruction.pass? as usize)
    }

    /// For a trace of these steps alone, which are whole blocks and in order.
    pub fn keep_steps(&mut self, kept: &[StepId]) {
        for instruction in &mut self.lines {
            instruction.node =
                instruction.node.and_then(|(step, id)| Some((kept.binary_search(&step).ok()?.into(), id)));
        }
        self.lines.retain(|it| it.node.is_some() || it.pass.is_some());
    }
}

impl From<Stored> for Instruction {
    fn from((line, node, inferred, pass): Stored) -> Instruction {
        Instruction { line, node, inferred, pass }
    }
}

impl From<Instruction> for Stored {
    fn from(Instruction { line, node, inferred, pass }: Instruction) -> Stored {
        (line, node, inferred, pass)
    }
}
