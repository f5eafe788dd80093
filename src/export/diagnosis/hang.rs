//! Why LLVM does not finish: a loop, changes that keep repeating, or one endless step.

use std::ops::Range;

use super::{Diagnosis, distinct};
use crate::analysis::repetition::Repetition;
use crate::export::describe::{attributed_headline, diff_lines};
use crate::trace::{Churn, StepKind, Trace};

const MOST_CHANGES: usize = 12;
const MOST_LINES_A_CHANGE: usize = 8;

impl Diagnosis {
    pub(super) fn explain_loop(&mut self, trace: &Trace, turn: &Range<usize>) {
        match &folds(trace, turn)[..] {
            [] => self.say("No fold changes the graph, but the same nodes are queued again and again."),
            [fold] => self.say(format!("The fold that never settles: {fold}")),
            folds => self.say(format!("The folds that fight: {}", folds.join(" and "))),
        }
        self.show_turn(trace, turn);
    }

    pub(super) fn explain_repetition(&mut self, trace: &Trace, Repetition { turn, turns, since }: &Repetition) {
        let (then, now) = (trace.state_before(*since).dag.len(), trace.state_after(turn.end - 1).dag.len());
        self.section(format!("The folds that repeat: {}", folds(trace, turn).join(" and ")));
        self.point(format!("Since step {since} they ran {turns} turns, and {then} nodes became {now}."), *since, None);
        self.say("No loop is proven, so this may be long but finite work.");
        self.show_turn(trace, turn);
    }

    fn show_turn(&mut self, trace: &Trace, turn: &Range<usize>) {
        self.section(format!("One turn is steps {} to {}:", turn.start, turn.end - 1));
        let mut shown: Vec<usize> = turn.clone().filter(|&step| trace.step(step).changed()).collect();
        if shown.is_empty() {
            shown.extend(turn.clone());
        }
        for &step in shown.iter().take(MOST_CHANGES) {
            let record = trace.step(step);
            let remark = match (record.kind, record.counter) {
                (StepKind::Relegalize, _) => " (re-legalization)".to_owned(),
                (_, Some(counter)) => format!(" (counter {counter})"),
                _ => String::new(),
            };
            self.point(format!("  step {step}: {}{remark}", attributed_headline(trace, step)), step, None);
            let lines = diff_lines(&trace.state_before(step).dag, &trace.state_after(step).dag);
            for line in lines.iter().take(MOST_LINES_A_CHANGE) {
                self.point(format!("    {} {}", line.sign, line.text), step, Some(line.node));
            }
            self.say_how_many_more(lines.len(), MOST_LINES_A_CHANGE, "    ");
        }
        self.say_how_many_more(shown.len(), MOST_CHANGES, "  ");
    }

    pub(super) fn explain_churn(&mut self, churn: &Churn) {
        if churn.quiet {
            self.say("The graph had stood still for over a second: LLVM was not making new nodes.");
        }
        if churn.made == 0 {
            return self.say("The step made no node.");
        }
        self.section(format!("Nodes made in this step, which the graph does not show: {}", churn.made));
        for kind in &churn.kinds {
            self.say(format!("  {:>7} {} = {}", kind.count, kind.types, kind.opcode));
        }
        let listed = churn.kinds.iter().fold(0, |sum: usize, kind| sum.saturating_add(kind.count));
        self.say_how_many_more(churn.made, listed, "  ");
        if !churn.latest.is_empty() {
            self.say("The newest:");
            churn.latest.iter().for_each(|line| self.say(format!("  {line}")));
        }
    }
}

/// The turn's folds, each once. One that has no name goes by the opcode that it works on.
fn folds(trace: &Trace, turn: &Range<usize>) -> Vec<String> {
    let changes = turn.clone().filter(|&step| trace.step(step).kind.is_pop() && trace.step(step).changed());
    distinct(changes.map(|step| {
        let (record, opcode) = (trace.step(step), trace.subject(step).map_or("a node", |node| &node.opcode));
        match (record.kind, record.effects().marked_rule()) {
            (StepKind::Relegalize, Some(rule)) => format!("{rule} (re-legalizing {opcode})"),
            (StepKind::Relegalize, None) => format!("the re-legalization of {opcode}"),
            (_, Some(rule)) => rule,
            (_, None) => format!("an unknown combine of {opcode}"),
        }
    }))
}
