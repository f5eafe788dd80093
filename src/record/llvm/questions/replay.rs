//! Goes through the table beside LLVM's own matcher, which pauses at each question that it puts to the target.
//!
//! So every answer is LLVM's own. And where dagscope reads the table wrongly, the questions differ and it says so.

use anyhow::{Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::conversation::{Conversation, CopyEnded, Ended, Pause};
use crate::analysis::patterns::{Oracle, Question, QuestionKind, Table, Walk};
use crate::graph::{Dag, NodeId};

const DISAGREEMENT: &str = "dagscope's reading of the matcher's table disagrees with LLVM's, so it shows no patterns";

#[derive(Default)]
pub struct Replay<'t> {
    /// `None` if `SelectCodeCommon` did without its table.
    pub walk: Option<Walk<'t>>,
    pub answers: FxHashMap<Question, bool>,
}

struct Follower<'c, 'a> {
    conversation: &'c mut Conversation<'a>,
    answers: FxHashMap<Question, bool>,
    has_no_table: bool,
}

/// From the matcher's start to its end. The second result is an error if LLVM then gave up, which ends its process.
pub fn replay<'t>(conversation: &mut Conversation, table: &'t Table, node: NodeId) -> Result<(Replay<'t>, Result<()>)> {
    let mut follower = Follower { conversation, answers: FxHashMap::default(), has_no_table: false };
    let walk = Walk::of(table, node, &mut follower);
    let Follower { conversation, answers, has_no_table } = follower;
    if has_no_table {
        return Ok((Replay::default(), Ok(())));
    }
    let walk = walk?;
    let made = walk.chosen.map(|output| table.instruction_names(output));
    let ending = match (conversation.watch(true), made) {
        (Ok(Pause::MatcherEnds { used_table: false }), _) => return Ok((Replay::default(), Ok(()))),
        (Ok(Pause::MatcherEnds { .. }), Some(made)) => {
            // A node that becomes equal to another gives way to it.
            let dag = &conversation.dag;
            let has_become = |name| {
                dag.get(node).map_or(dag.nodes().any(|it| it.opcode.as_str() == name), |it| it.opcode.as_str() == name)
            };
            ensure!(made.last().is_none_or(|name| has_become(name.as_str())), "{DISAGREEMENT}: it expected {made:?}");
            Ok(())
        }
        (Ok(pause), made) => bail!("{DISAGREEMENT}: it expected {made:?}, and LLVM went on to {pause:?}"),
        (Err(error), None) if error.is::<CopyEnded>() || error.is::<Ended>() => Err(error),
        (Err(error), _) => return Err(error),
    };
    Ok((Replay { walk: Some(walk), answers }, ending))
}

impl Oracle for Follower<'_, '_> {
    fn dag(&self) -> &Dag {
        &self.conversation.dag
    }

    fn ask(&mut self, question: &Question, _: bool) -> Result<Option<bool>> {
        // The others are no virtual functions, and change nothing, so they can be asked in LLVM's place.
        let answer = if question.kind as u32 <= QuestionKind::ComplexPattern as u32 {
            match self.conversation.watch(true)? {
                Pause::MatcherAsked { kind, index, answer }
                    if (kind, index.into()) == (question.kind as u32, question.index) =>
                {
                    Some(answer)
                }
                pause => {
                    self.has_no_table = pause == Pause::MatcherEnds { used_table: false };
                    bail!(
                        "{DISAGREEMENT}: it expected {:?} {}, and LLVM went on to {pause:?}",
                        question.kind,
                        question.index
                    );
                }
            }
        } else {
            self.conversation.ask(question, &[(0, 0)], false)?.answers.first().map(|it| it.0)
        };
        self.answers.extend(answer.map(|answer| (question.clone(), answer)));
        Ok(answer)
    }
}
