//! The combiner: pops a node, tries the folds on it, and queues what the change may have enabled.

use rustc_hash::FxHashSet;

use super::folds::{self, FoldContext, Level, Rewrite};
use super::graph::Graph;
use super::step_writer::{StepWriter, Stop};
use super::target::Target;
use super::worklist::Worklist;
use crate::graph::NodeId;
use crate::trace::{Commit, Effects, StepKind, WhatIf};

pub struct Combiner<'a> {
    pub graph: &'a mut Graph,
    pub target: &'a Target,
    pub what_if: &'a WhatIf,
    /// Counts pops through the whole module, as LLVM's debug counter does.
    pub counter: &'a mut u64,
}

#[derive(Default)]
struct Run {
    worklist: Worklist,
    /// The nodes that have been through the folds at least once in this phase.
    combined: FxHashSet<NodeId>,
}

impl Combiner<'_> {
    /// One phase. The last of `nodes` is popped first.
    pub fn run(&mut self, level: Level, nodes: Vec<NodeId>, writer: &mut StepWriter) -> Result<(), Stop> {
        let mut run = Run::default();
        run.worklist.extend(nodes.iter().copied());
        run.worklist.take_pushes(self.graph);
        let mut initial = Some(nodes);
        while let Some(id) = run.worklist.pop(self.graph) {
            let (kind, counter, details) = if self.graph.is_dead(id) {
                run.worklist.extend(self.graph.remove_if_dead(id));
                (StepKind::Dead, None, Effects::default())
            } else {
                *self.counter += 1;
                (StepKind::Combine, Some(*self.counter - 1), self.visit(id, level, &mut run))
            };
            let (worklist, pushed) = (initial.take(), run.worklist.take_pushes(self.graph));
            let mut effects =
                Effects { rule: details.rule, note: details.note, pass: details.pass, ..self.graph.take_effects() };
            (effects.isel_mut().worklist, effects.isel_mut().pushed) = (worklist, pushed);
            writer.step(kind, Some(id), counter, effects)?;
        }
        // Only a rewrite behind the worklist's back leaves any.
        for id in self.graph.ids().into_iter().rev() {
            if self.graph.contains(id) && self.graph.is_dead(id) {
                self.graph.remove_if_dead(id);
                writer.step(StepKind::Dead, Some(id), None, self.graph.take_effects())?;
            }
        }
        Ok(())
    }

    /// Returns what there is to tell beside the changes to the graph.
    fn visit(&mut self, id: NodeId, level: Level, run: &mut Run) -> Effects {
        run.combined.insert(id);
        if self.what_if.has(Commit::CombinedSet) {
            let operands = self.graph.node(id).operands.iter().map(|operand| operand.node);
            run.worklist.extend(operands.filter(|operand| !run.combined.contains(operand)));
        }
        if self.what_if.skips.contains(&(*self.counter - 1)) {
            return Effects { note: Some("--skip made the engine skip this combine.".into()), ..Effects::default() };
        }
        let (ir_line, location) = (self.graph.node(id).ir_line, self.graph.node(id).location.clone());
        self.graph.set_origin(ir_line, location);
        let mut cx = FoldContext::new(self.graph, id.into(), level, self.target, self.what_if);
        let rewrite = folds::try_all(&mut cx);
        let FoldContext { effects: mut details, queued, .. } = cx;
        run.worklist.extend(queued);
        if let Some(Rewrite { rule, value, is_silent }) = rewrite {
            details.rule = Some(rule.into());
            self.graph.replace_value(id.into(), value);
            if !is_silent {
                run.worklist.extend(self.graph.users(value.node).chain([value.node]));
                run.worklist.extend(self.graph.remove_if_dead(id));
            }
        }
        self.graph.remove_dead_new_nodes();
        details
    }
}
