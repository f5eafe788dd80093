//! Why LLVM does not finish: a loop, changes that keep repeating, or one endless step.

use super::{Diagnosis, distinct};
use crate::analysis::history::History;
use crate::analysis::repetition::Repetition;
use crate::graph::syntax;
use crate::report::describe::{attributed_headline, diff_lines, headline};
use crate::trace::{Step, StepId, StepKind, StepRange, Trace, UnfinishedWork};

const MAX_CHANGES: usize = 12;
const MAX_LINES_PER_CHANGE: usize = 8;

impl Diagnosis {
    pub(super) fn explain_loop(&mut self, trace: &Trace, iteration: StepRange, is_inferred: bool) {
        let rewrites = iteration.iter().filter(|&step| !trace.step(step).gave_up());
        match (&folds(trace, rewrites)[..], trace.subject(iteration.last())) {
            (functions, Some(node)) if iteration.start.inner().is_some() => {
                self.say(format!("The node that is legalized again and again: {}", node.title()));
                self.say(format!("The work that repeats: {}", functions.join(" and ")));
            }
            ([], _) => self.say("No fold changes the graph, but the same nodes are queued again and again."),
            ([fold], _) => self.say(format!("The fold that never settles: {fold}")),
            (folds, _) => self.say(format!("The folds that undo each other: {}", folds.join(" and "))),
        }
        if is_inferred {
            self.say("This is inferred from a part of a log, and not proven.");
        }
        self.show_iteration(trace, iteration);
        if let Some(node) = trace.step(iteration.last()).node.filter(|_| iteration.start.inner().is_some()) {
            let history = History::of_block(trace, trace.place(iteration.start).phase.block);
            self.tell_history(trace, &history, node);
        }
    }

    pub(super) fn explain_repetition(
        &mut self,
        trace: &Trace,
        Repetition { iteration, iterations, since }: &Repetition,
    ) {
        let (then, now) = (trace.state_before(*since).dag.len(), trace.state_after(iteration.last()).dag.len());
        self.section(format!("The folds that repeat: {}", folds(trace, iteration.iter()).join(" and ")));
        self.point(
            format!("Since step {since} they ran {iterations} times, and {then} nodes became {now}."),
            *since,
            None,
        );
        self.say("No loop is proven, so this may be long but finite work.");
        self.show_iteration(trace, *iteration);
    }

    fn show_iteration(&mut self, trace: &Trace, iteration: StepRange) {
        self.section(format!("One iteration is steps {} to {}:", iteration.start, iteration.last()));
        let mut shown: Vec<StepId> =
            iteration.iter().filter(|&step| trace.step(step).changed() || step.inner().is_some()).collect();
        if shown.is_empty() {
            shown.extend(iteration.iter());
        }
        for &step in shown.iter().take(MAX_CHANGES) {
            let record = trace.step(step);
            let remark = match (record.kind, record.counter) {
                (StepKind::Relegalize, _) => " (re-legalization)".to_owned(),
                (_, Some(counter)) => format!(" (counter {counter})"),
                _ => String::new(),
            };
            self.point(format!("  step {step}: {}{remark}", attributed_headline(trace, step)), step, None);
            let before = trace.state_before(step).dag;
            if let Some(node) = trace.subject(step).filter(|_| step.inner().is_some()) {
                self.point(format!("      {}", syntax::line(&before, node)), step, Some(node.id));
            }
            let lines = diff_lines(&before, &trace.state_after(step).dag);
            for line in lines.iter().take(MAX_LINES_PER_CHANGE) {
                self.point(format!("    {} {}", line.sign, line.text), step, Some(line.node));
            }
            self.say_how_many_more(lines.len(), MAX_LINES_PER_CHANGE, "    ");
        }
        self.say_how_many_more(shown.len(), MAX_CHANGES, "  ");
    }

    pub(super) fn explain_unfinished_work(&mut self, work: &UnfinishedWork) {
        if work.quiet {
            self.say("The graph had not changed for over a second: LLVM was not making new nodes.");
        }
        if work.made == 0 {
            return self.say("The step made no node.");
        }
        self.section(format!("Nodes made in this step, which the graph does not show: {}", work.made));
        for kind in &work.kinds {
            self.say(format!("  {:>7} {} = {}", kind.count, kind.types, kind.opcode));
        }
        let listed = work.kinds.iter().fold(0, |sum: usize, kind| sum.saturating_add(kind.count));
        self.say_how_many_more(work.made, listed, "  ");
        if !work.latest.is_empty() {
            self.say("The newest:");
            work.latest.iter().for_each(|line| self.say(format!("  {line}")));
        }
    }
}

/// The iteration's folds, each once. One that has no name goes by the opcode that it works on.
fn folds(trace: &Trace, steps: impl Iterator<Item = StepId>) -> Vec<String> {
    let is_work = |step: &Step| step.kind == StepKind::Legalize || step.kind.is_pop() && step.changed();
    let changes = steps.filter(|&step| is_work(trace.step(step)));
    distinct(changes.map(|step| {
        let (record, opcode) = (trace.step(step), trace.subject(step).map_or("a node", |node| &node.opcode));
        match (record.kind, record.effects().marked_rule()) {
            (StepKind::Relegalize, Some(rule)) => format!("{rule} (re-legalizing {opcode})"),
            (StepKind::Relegalize, None) => format!("the re-legalization of {opcode}"),
            (_, Some(rule)) => rule,
            (StepKind::Legalize, None) => headline(trace, step),
            (_, None) => format!("an unknown combine of {opcode}"),
        }
    }))
}
