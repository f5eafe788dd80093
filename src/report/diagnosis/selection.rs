//! Why "Cannot select": where the node came from, what the legalizer was told, and what the matcher asked.

use super::Diagnosis;
use crate::analysis::history::{Event, History};
use crate::analysis::malformed::mismatch;
use crate::graph::NodeId;
use crate::report::candidate::failures;
use crate::report::legalization::legality_lines;
use crate::report::why::moment;
use crate::trace::{End, MatcherQuery, MatcherQueryKind, SelectionFailure, StepId, Trace};

/// A long history keeps its first entry and this many of its last.
const LAST_ENTRIES: usize = 8;
const MAX_QUESTIONS: usize = 40;

impl Diagnosis {
    pub(super) fn explain_selection(&mut self, trace: &Trace, step: StepId, end: &End) {
        let failure = end.selection_failure.as_deref();
        let history = History::of_block(trace, trace.place(step).phase.block);
        let (node, selected) = (trace.unselectable_node(), trace.step(step).node);
        if let Some(node) = node {
            self.point(history.line(node, step), step, Some(node));
        }
        if let Some(failure) = failure.filter(|failure| Some(failure.node) != selected) {
            let selected = selected.map_or("another node".to_owned(), |id| id.to_string());
            self.say(format!("Selecting {selected}, the target gave the matcher {} {}.", failure.node, failure.opcode));
        }
        node.into_iter().for_each(|node| self.tell_history(trace, &history, node));
        self.tell_missing_feature(end);
        let dag = trace.state_before(step).dag;
        let has_illegal_type =
            failure.iter().flat_map(|it| &it.actions).any(|it| it.type_action.as_ref().is_some_and(|it| it != "Legal"));
        let is_mistyped = node.and_then(|id| dag.get(id)).is_some_and(|node| mismatch(&dag, node).is_some());
        let cause = self.malformed.as_ref().filter(|_| has_illegal_type || is_mistyped).map(|it| it.step);
        match (failure, cause) {
            (_, Some(cause)) => {
                self.say("");
                self.point(
                    format!("No pattern is missing: such a node must not exist. The fault is in step {cause}."),
                    cause,
                    None,
                );
            }
            (Some(failure), _) => {
                self.tell_actions(failure);
                match failure.candidates.is_empty() {
                    true => self.tell_questions(&history, step, failure),
                    false => self.tell_patterns(step, failure),
                }
            }
            (None, _) => {
                self.section("The legalization actions and the matcher's questions are unknown in this trace.")
            }
        }
    }

    pub(super) fn tell_history(&mut self, trace: &Trace, history: &History, node: NodeId) {
        let Some(lineage) = history.lineage(node) else { return };
        self.section("Where it came from:");
        for (name, value) in
            history.summary(trace, &lineage).iter().filter(|(name, _)| matches!(*name, "IR" | "source"))
        {
            self.say(format!("  {name}: {value}"));
        }
        let entries: Vec<_> = lineage.entries.iter().filter(|entry| entry.event != Event::Visited).collect();
        for (index, &&entry) in entries.iter().enumerate() {
            if index == 0 || index + LAST_ENTRIES >= entries.len() {
                let text = format!("  {}: {}", moment(trace, entry.step), history.marked_sentence(trace, entry));
                self.point(text, entry.step, Some(entry.node));
            } else if index == 1 {
                self.say_how_many_more(entries.len(), LAST_ENTRIES + 1, "  ");
            }
        }
    }

    fn tell_actions(&mut self, failure: &SelectionFailure) {
        self.section(format!("The target's legalization actions for {}:", failure.opcode));
        legality_lines(&failure.actions).iter().for_each(|line| self.say(format!("  {line}")));
        // Which of the types counts depends on the opcode, so there is a conclusion only where all agree.
        let Some(first) = failure.actions.first() else { return };
        if failure.actions.iter().all(|entry| entry.action == first.action) {
            self.say(match first.action.as_deref() {
                None => "  The legalizer leaves a target's own opcode alone, so a pattern or Select must handle it.",
                Some("Legal") => "  The legalizer leaves a Legal node alone, so a pattern or Select must handle it.",
                Some("Custom") => "  A Custom node stays if the target's lowering returns it unchanged.",
                Some(_) => "  With this action the node should not have outlived legalization.",
            });
        }
    }

    fn tell_patterns(&mut self, step: StepId, failure: &SelectionFailure) {
        self.section("Patterns, the nearest miss first:");
        for candidate in &failure.candidates {
            let failed = candidate.failures.iter().find_map(|it| it.node).map(|it| it.node);
            self.say(format!("  {}  {}", candidate.name, candidate.pattern));
            self.point(format!("      {}", failures(candidate)), step, failed);
        }
        self.say(format!("  `dagscope why-not --step {step} --all` lists every pattern."));
    }

    /// For a trace that has no patterns.
    fn tell_questions(&mut self, history: &History, step: StepId, failure: &SelectionFailure) {
        if failure.questions.is_empty() {
            self.section("The matcher asked about no predicate and no complex pattern:");
            return self.say("  no pattern for this opcode, these types and these operands got that far.");
        }
        self.section("The matcher asked:");
        for question in failure.questions.iter().take(MAX_QUESTIONS) {
            let node = question.node.and_then(|id| history.node(id, step));
            let subject = match (node, question.node) {
                (Some(node), _) => format!(" on {} {}", node.id, node.opcode),
                (None, Some(id)) => format!(" on {id}"),
                (None, None) => String::new(),
            };
            let remedy = match &question.true_with[..] {
                [] => String::new(),
                features => format!("; true with the feature {}", features.join(" or ")),
            };
            let text = format!("  {}{subject}: {}{remedy}", title(question), question.answer);
            self.point(text, step, node.map(|node| node.id));
        }
        self.say_how_many_more(failure.questions.len(), MAX_QUESTIONS, "  ");
        if failure.questions.iter().any(|question| question.name.is_none()) {
            self.say(format!(
                "  An index is a case of that function in this LLVM's {}GenDAGISel.inc.",
                failure.backend
            ));
        }
    }
}

fn title(question: &MatcherQuery) -> String {
    let kind = match question.kind {
        MatcherQueryKind::PatternPredicate => "pattern predicate",
        MatcherQueryKind::NodePredicate | MatcherQueryKind::NodePredicateWithOperands => "node predicate",
        MatcherQueryKind::ComplexPattern => "complex pattern",
    };
    match &question.name {
        Some(name) => format!("{kind} {name}"),
        None => format!("{} index {}", question.kind.function(), question.index),
    }
}
