//! What the step did, in words and as a text diff.

use eframe::egui::Ui;

use super::verdicts;
use crate::eval::TargetInfo;
use crate::graph::{Change, Dag, Diff, NodeId};
use crate::gui::cached::Cached;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::Shown;
use crate::gui::style::{self, Colours};
use crate::gui::widgets::OnClick;
use crate::report::describe::{diff_lines, headline, question, replacement};
use crate::report::{stack, verdict};
use crate::session::{Action, FileAction, ViewAction};
use crate::trace::{StepId, StepRange};
use crate::view::View;

/// A vector constant would push the rest of the diff out of sight. A click shows the node in full.
const MAX_ROWS_A_NODE: usize = 3;
const FLIP: &str = "flip";

#[derive(Default)]
pub struct StepPanel {
    /// By the document, the steps, the width, and whether there is a verdict and a call stack to show.
    rows: Cached<(u64, StepRange, usize, bool, bool), Vec<Line>>,
    shows_stack: bool,
}

struct Line {
    text: String,
    tone: Tone,
    node: Option<NodeId>,
}

#[derive(Clone, Copy)]
enum Tone {
    Plain,
    Aside,
    Rule,
    Added,
    Removed,
    Verdict,
    /// The first row of the step's question with this index.
    HookQuery(usize),
}

impl StepPanel {
    pub fn show(&mut self, ui: &mut Ui, shown: Shown<'_>, actions: &mut Vec<Action>) {
        ui.take_available_space();
        let (trace, View { from, step, .. }) = (shown.trace, shown.view());
        ui.horizontal(|ui| {
            if from != step {
                style::heading(ui, format!("Steps {from} to {step}"));
                ui.weak("net change");
                return;
            }
            style::heading(ui, format!("Step {step}"));
            let counter = trace.step(step).counter.map(|counter| format!(" · counter {counter}"));
            ui.weak(format!("{}{}", trace.place(step).phase.title(), counter.unwrap_or_default()));
            if stack::has_stack(trace, step) {
                ui.toggle_value(&mut self.shows_stack, "Call stack");
            }
            if let Some((counter, what_if)) = trace.step(step).counter.zip(shown.session.what_if()) {
                let title = if what_if.skips.contains(&counter) { "Run" } else { "Skip" };
                let hint = format!("Record again, and {} this combine", title.to_lowercase());
                ui.button(title).on_hover_text(hint).on_click(actions, FileAction::ToggleSkip);
            }
        });
        let verdict = shown.document.verdicts().at(step);
        let (serial, columns) = (shown.document.serial, rows::columns(ui));
        let rows = self.rows.get((serial, from.through(step), columns, verdict.is_some(), self.shows_stack), || {
            let lines = match (from, step) == (shown.step, shown.step) {
                true => lines(shown, self.shows_stack),
                false => net_lines(shown, from, step),
            };
            lines.into_iter().flat_map(|line| line.wrapped(columns)).collect()
        });
        let colours = Colours::of(ui);
        Rows::new("diff rows", rows.len()).follow(Some(0), (serial, from, step)).show(ui, actions, |index| {
            let Line { text, tone, node } = &rows[index];
            let colour = match tone {
                Tone::Plain => colours.text,
                Tone::Aside | Tone::HookQuery(_) => colours.weak,
                Tone::Rule => colours.nested,
                Tone::Added => colours.added,
                Tone::Removed => colours.removed,
                Tone::Verdict => verdicts::mark(verdict, &colours).colour,
            };
            let row = Row::default().text(text, colour);
            if let (Tone::HookQuery(asked), Some(what_if)) = (*tone, shown.session.what_if()) {
                let query = &trace.step(step).effects().isel().hooks[asked];
                let label = format!("Record again with {} answering {}", query.hook, !query.effective_answer());
                return row.tag(FLIP, colours.accent).on_tag_click(label, FileAction::WhatIf(what_if.flipping(query)));
            }
            match *node {
                Some(id) => row.current(shown.document.selected() == Some(id)).on_click(ViewAction::Reveal(id)),
                None => row,
            }
        });
    }
}

impl Line {
    fn wrapped(self, columns: usize) -> impl Iterator<Item = Line> {
        let is_question = matches!(self.tone, Tone::HookQuery(_));
        let mut rows = rows::wrap(&self.text, columns.saturating_sub(if is_question { FLIP.len() + 1 } else { 0 }));
        if self.node.is_some() && rows.len() > MAX_ROWS_A_NODE {
            rows.truncate(MAX_ROWS_A_NODE);
            rows[MAX_ROWS_A_NODE - 1] = "    … click for the rest".to_owned();
        }
        let tone = move |index| if is_question && index > 0 { Tone::Aside } else { self.tone };
        rows.into_iter().enumerate().map(move |(index, text)| Line { text, tone: tone(index), ..self })
    }
}

fn lines(shown: Shown<'_>, with_stack: bool) -> Vec<Line> {
    let (trace, position) = (shown.trace, shown.position);
    let step = trace.step(shown.step);
    let effects = step.effects();
    let words = |tone, text| Line { text, tone, node: None };
    let mut lines = vec![words(Tone::Plain, headline(trace, shown.step))];
    lines.extend(stack::located_rule(trace, shown.step).map(|rule| words(Tone::Rule, format!("by {rule}"))));
    let judged = shown.document.verdicts();
    if step.changed() && !trace.is_ir() {
        lines.push(words(Tone::Verdict, verdicts::sentence(judged.at(shown.step))));
    }
    let (wrong, machine) = (judged.counterexample(shown.step), TargetInfo::of(&shown.place().function.function));
    let cause = wrong.and_then(|wrong| verdict::why_poison(&position.after.dag, machine, wrong));
    lines.extend(cause.map(|cause| words(Tone::Verdict, cause)));
    if with_stack && stack::has_stack(trace, shown.step) {
        lines.extend(stack::lines(trace, shown.step).into_iter().map(|line| words(Tone::Aside, line)));
    }
    lines.extend(stack::creator_lines(trace, shown.step, |_| true).into_iter().map(|line| words(Tone::Rule, line)));
    lines.extend(effects.note.iter().map(|note| words(Tone::Aside, note.clone())));
    if !step.changed() {
        let is_unsure = effects.unfinished || !trace.capabilities().observed_steps;
        lines.push(words(Tone::Aside, if is_unsure { "no change was seen" } else { "no change" }.to_owned()));
    }
    if step.changed() {
        lines.extend(node_lines(&position.before.dag, &position.after.dag));
    }
    lines.extend(effects.replaced.iter().map(|&pair| words(Tone::Aside, replacement(trace, shown.step, pair))));
    lines.extend(effects.root.map(|root| words(Tone::Aside, format!("the root is {root}"))));
    lines.extend(
        effects.isel().hooks.iter().enumerate().map(|(index, query)| words(Tone::HookQuery(index), question(query))),
    );
    let explanation = wrong.map(|wrong| verdict::explain(trace, shown.step, wrong));
    lines.extend(explanation.into_iter().flatten().map(|line| words(Tone::Plain, line)));
    lines
}

fn net_lines(shown: Shown<'_>, from: StepId, step: StepId) -> Vec<Line> {
    let trace = shown.trace;
    let (before, after) = (trace.state_before(from).dag, trace.state_after(step).dag);
    let diff = Diff::between(&before, &after);
    let [added, removed, changed] = [Change::Added, Change::Removed, Change::Changed]
        .map(|wanted| diff.iter().filter(|(_, change)| *change == wanted).count());
    let changing = shown.document.changes_in(from.through(step)).len();
    let words = |tone, text| Line { text, tone, node: None };
    let mut lines = vec![
        words(Tone::Plain, format!("{added} added, {removed} removed, {changed} changed")),
        words(Tone::Aside, format!("steps that change the graph: {changing} of {}", step + 1 - from)),
    ];
    lines.extend(node_lines(&before, &after));
    let root = after.root.filter(|_| before.root != after.root);
    lines.extend(root.map(|root| words(Tone::Aside, format!("the root is {root}"))));
    lines
}

fn node_lines(before: &Dag, after: &Dag) -> impl Iterator<Item = Line> {
    diff_lines(before, after).into_iter().map(|line| Line {
        text: format!("{} {}", line.sign, line.text),
        tone: if line.sign == '+' { Tone::Added } else { Tone::Removed },
        node: Some(line.node),
    })
}
