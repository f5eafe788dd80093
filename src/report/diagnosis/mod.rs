//! Why a recording ended as it did, in a few lines for a bug report. `check` and the window show the same ones.

mod crash;
mod hang;
mod selection;

use rustc_hash::FxHashSet;

use super::describe::{attributed_headline, caption};
use crate::analysis::malformed::{self, Malformed};
use crate::analysis::repetition;
use crate::graph::NodeId;
use crate::text::printable;
use crate::trace::{End, EndReason, Samples, StepId, StepRange, Trace};

pub struct Diagnosis {
    pub lines: Vec<DiagnosisRow>,
    /// One iteration of a loop, or of the changes that were repeating when a budget ran out.
    pub iteration: Option<StepRange>,
    /// Those of the iteration, or else that of the failing step; each once.
    pub rules: Vec<String>,
    /// Those of them that no call stack showed.
    pub inferred_rules: Vec<String>,
    pub malformed: Option<Malformed>,
}

pub struct DiagnosisRow {
    pub text: String,
    /// What the line is about.
    pub step: Option<StepId>,
    pub node: Option<NodeId>,
}

impl Diagnosis {
    pub fn of(trace: &Trace, end: &End) -> Diagnosis {
        let is_stopped = matches!(end.reason, EndReason::Limit | EndReason::Hang) && end.step.is_some();
        // Earlier pops do not explain a step that has stalled.
        let has_stalled = end.unfinished_work.as_ref().is_some_and(|work| work.quiet);
        let repetition = (is_stopped && !has_stalled).then(|| repetition::at_end(trace)).flatten();
        let iteration = end.loop_steps().or(repetition.as_ref().map(|repetition| repetition.iteration));
        let malformed = malformed::find(trace);
        let step = trace.failure_step().or(malformed.as_ref().map(|it| it.step));
        let steps = iteration.or(step.map(|step| step.through(step))).unwrap_or_default();
        let effects = || steps.iter().map(|step| trace.step(step).effects());
        let rules = distinct(effects().filter_map(|effects| effects.rule.as_deref().map(str::to_owned)));
        let is_seen = |rule: &str| effects().any(|it| !it.rule_inferred && it.rule.as_deref() == Some(rule));
        let inferred_rules = rules.iter().filter(|rule| !is_seen(rule)).cloned().collect();
        let mut diagnosis = Diagnosis { lines: Vec::new(), iteration, rules, inferred_rules, malformed };

        diagnosis.introduce(trace, end);
        match (trace.failure_step(), end.loop_steps()) {
            (_, Some(iteration)) => diagnosis.explain_loop(trace, iteration, end.inferred),
            (Some(step), _) if end.reason == EndReason::CannotSelect => {
                diagnosis.explain_selection(trace, step, end);
            }
            (Some(step), _) => diagnosis.explain_step(trace, end, step),
            (None, None) => {}
        }
        if let Some(repetition) = &repetition {
            diagnosis.explain_repetition(trace, repetition);
        }
        if !end.stack.is_empty() && end.reason != EndReason::CannotSelect {
            diagnosis.show_stack(&end.stack);
        }
        if let Some(Samples { taken, functions }) = end.samples.as_deref() {
            diagnosis.section(format!("The functions that it kept calling, in {taken} samples of the stack:"));
            functions.iter().for_each(|(function, count)| diagnosis.say(format!("  {count:>3} {function}")));
        }
        if !end.output.is_empty() {
            diagnosis.section("LLVM said:");
            end.output.lines().for_each(|line| diagnosis.say(line.replace('\t', " ")));
        }
        diagnosis
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n")
    }

    fn introduce(&mut self, trace: &Trace, end: &End) {
        if end.reason == EndReason::Finished && self.malformed.is_some() {
            self.say(format!(
                "malformed: {} finished in {} steps, but one of them broke the DAG",
                trace.engine(),
                trace.len()
            ));
            return self.explain_malformed(trace);
        }
        if end.reason == EndReason::Finished {
            self.say(format!("ok: {} finished in {} steps", trace.engine(), trace.len()));
            if !trace.capabilities().observed_steps && !end.message.is_empty() {
                self.say(&end.message);
            }
            return;
        }
        self.say(format!("{}: {}", end.reason.name(), end.message));
        match trace.failure_step() {
            Some(step) => self.point(caption(trace, step), step, None),
            None => self.say(trace.engine()),
        }
        self.explain_malformed(trace);
    }

    fn explain_malformed(&mut self, trace: &Trace) {
        let Some(malformed) = self.malformed.clone() else { return };
        let Malformed { step, node, .. } = malformed;
        self.section(format!("Step {step} made the DAG malformed:"));
        self.point(caption(trace, step), step, Some(node));
        self.point(attributed_headline(trace, step), step, Some(node));
        malformed.lines(trace).into_iter().for_each(|line| self.point(line, step, Some(node)));
        if trace.failure_step().is_some() {
            self.section("Where LLVM then failed:");
        }
    }

    fn section(&mut self, title: impl AsRef<str>) {
        self.say("");
        self.say(title);
    }

    fn say(&mut self, text: impl AsRef<str>) {
        self.lines.push(DiagnosisRow { text: printable(text.as_ref()).into_owned(), step: None, node: None });
    }

    fn point(&mut self, text: impl AsRef<str>, step: StepId, node: Option<NodeId>) {
        self.lines.push(DiagnosisRow { text: printable(text.as_ref()).into_owned(), step: Some(step), node });
    }

    /// Ends a list of `count` items that shows no more than `most`.
    fn say_how_many_more(&mut self, count: usize, most: usize, indent: &str) {
        if count > most {
            self.say(format!("{indent}... {} more", count - most));
        }
    }
}

fn distinct(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = FxHashSet::default();
    items.filter(|item| seen.insert(item.clone())).collect()
}
