//! What the step did, in words and as a text diff.

use eframe::egui::Ui;

use super::verdicts;
use crate::eval::TargetInfo;
use crate::graph::{Change, Dag, Diff, NodeId, syntax};
use crate::gui::cached::Cached;
use crate::gui::commands;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::{self, Colours};
use crate::gui::widgets::OnClick;
use crate::report::describe::{diff_lines, headline, question, replacement};
use crate::report::{counterexample, legalization, stack, verdict};
use crate::session::{Action, FileAction, Motion, ViewAction};
use crate::trace::{StepId, StepKind, StepRange};
use crate::view::View;

/// A vector constant would push the rest of the diff out of sight. A click shows the node in full.
const MAX_ROWS_PER_NODE: usize = 3;
const FLIP: &str = "flip";

/// The document, the steps, the columns, the verdict with whether a proof is under way, and whether the stack is shown.
type RowsKey = (u64, StepRange, usize, (Option<String>, bool), bool);

#[derive(Default)]
pub struct StepPanel {
    /// By the document, the steps, the width, and whether there is a verdict and a call stack to show.
    rows: Cached<RowsKey, Vec<StepRow>>,
    shows_stack: bool,
}

struct StepRow {
    text: String,
    kind: RowKind,
    node: Option<NodeId>,
}

#[derive(Clone, Copy)]
enum RowKind {
    Plain,
    Aside,
    Rule,
    Added,
    Removed,
    Verdict,
    /// The first row of the step's hook query with this index.
    HookQuery(usize),
}

impl StepPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        ui.take_available_space();
        // Before the heading, whose buttons can make the panel seem wider than it is.
        let columns = rows::columns(ui);
        let (trace, View { from, step, .. }) = (cx.trace, cx.view());
        ui.horizontal_wrapped(|ui| {
            if from != step {
                style::heading(ui, format!("Steps {from} to {step}"));
                ui.weak("net change");
                return;
            }
            style::heading(ui, format!("Step {step}"));
            let counter = trace.step(step).counter.map(|counter| format!(" · counter {counter}"));
            ui.weak(format!("{}{}", trace.place(step).phase.title(), counter.unwrap_or_default()));
            if step.inner().is_some() {
                ui.button("Step out")
                    .on_hover_text(commands::keys_for(&Motion::Out.into()))
                    .on_click(actions, Motion::Out);
            } else if !trace.inner_steps(step).is_empty() || trace.can_stop_at(step) && !cx.document.is_builtin() {
                ui.button("Step into")
                    .on_hover_text(commands::keys_for(&Motion::Into.into()))
                    .on_click(actions, Motion::Into);
            }
            if stack::has_stack(trace, step) {
                ui.toggle_value(&mut self.shows_stack, "Call stack");
            }
            if let Some((counter, what_if)) = trace.step(step).counter.zip(cx.session.what_if()) {
                let title = if what_if.skips.contains(&counter) { "Run" } else { "Skip" };
                let hint = format!("Record again, and {} this combine", title.to_lowercase());
                ui.button(title).on_hover_text(hint).on_click(actions, FileAction::ToggleSkip);
            }
        });
        let verdict = cx.document.verdicts().at(step);
        let progress = (verdict.map(verdict::summary), cx.document.verdicts().is_being_proved(step));
        let serial = cx.document.serial;
        let rows = self.rows.get((serial, from.through(step), columns, progress, self.shows_stack), || {
            let lines = match (from, step) == (cx.step, cx.step) {
                true => lines(cx, self.shows_stack),
                false => net_lines(cx, from, step),
            };
            lines.into_iter().flat_map(|line| line.wrapped(columns)).collect()
        });
        let colours = Colours::of(ui);
        Rows::new("diff rows", rows.len()).follow(Some(0), (serial, from, step)).show(ui, actions, |index| {
            let StepRow { text, kind, node } = &rows[index];
            let colour = match kind {
                RowKind::Plain => colours.text,
                RowKind::Aside | RowKind::HookQuery(_) => colours.weak,
                RowKind::Rule => colours.nested,
                RowKind::Added => colours.added,
                RowKind::Removed => colours.removed,
                RowKind::Verdict => verdicts::mark(verdict, &colours).colour,
            };
            let row = Row::default().text(text, colour);
            if let (RowKind::HookQuery(asked), Some(what_if)) = (*kind, cx.session.what_if()) {
                let query = &trace.step(step).effects().isel().hooks[asked];
                let label = format!("Record again with {} answering {}", query.hook, !query.effective_answer());
                return row.tag(FLIP, colours.accent).on_tag_click(label, FileAction::WhatIf(what_if.flipping(query)));
            }
            match *node {
                Some(id) => row.current(cx.document.selected() == Some(id)).on_click(ViewAction::Reveal(id)),
                None => row,
            }
        });
    }
}

impl StepRow {
    fn wrapped(self, columns: usize) -> impl Iterator<Item = StepRow> {
        let is_query = matches!(self.kind, RowKind::HookQuery(_));
        let mut rows = rows::wrap(&self.text, columns.saturating_sub(if is_query { FLIP.len() + 1 } else { 0 }));
        if self.node.is_some() && rows.len() > MAX_ROWS_PER_NODE {
            rows.truncate(MAX_ROWS_PER_NODE);
            rows[MAX_ROWS_PER_NODE - 1] = "    … click for the rest".to_owned();
        }
        let kind = move |index| if is_query && index > 0 { RowKind::Aside } else { self.kind };
        rows.into_iter().enumerate().map(move |(index, text)| StepRow { text, kind: kind(index), ..self })
    }
}

fn lines(cx: StepContext<'_>, with_stack: bool) -> Vec<StepRow> {
    let (trace, position) = (cx.trace, cx.position);
    let step = trace.step(cx.step);
    let effects = step.effects();
    let words = |kind, text| StepRow { text, kind, node: None };
    let mut lines = vec![words(RowKind::Plain, headline(trace, cx.step))];
    lines.extend(stack::located_rule(trace, cx.step).map(|rule| words(RowKind::Rule, format!("by {rule}"))));
    lines.extend(legalization::lines(trace, cx.step).into_iter().map(|line| words(RowKind::Aside, line)));
    let verdicts = cx.document.verdicts();
    if verdicts.is_shown(trace, cx.step) {
        let sentence = if verdicts.is_being_proved(cx.step) {
            "● proving".to_owned()
        } else {
            verdicts::sentence(verdicts.at(cx.step))
        };
        lines.push(words(RowKind::Verdict, sentence));
    }
    let (wrong, target) = (verdicts.counterexample(cx.step), TargetInfo::of(&cx.place().function.function));
    let cause = wrong.and_then(|wrong| counterexample::why_poison(&position.after.dag, target, wrong));
    lines.extend(cause.map(|cause| words(RowKind::Verdict, cause)));
    if with_stack && stack::has_stack(trace, cx.step) {
        lines.extend(stack::lines(trace, cx.step).into_iter().map(|line| words(RowKind::Aside, line)));
    }
    lines.extend(stack::creator_lines(trace, cx.step, |_| true).into_iter().map(|line| words(RowKind::Rule, line)));
    lines.extend(effects.note.iter().map(|note| words(RowKind::Aside, note.clone())));
    if !step.changed() {
        let is_unsure = effects.unfinished || !trace.capabilities().observed_steps;
        lines.push(words(RowKind::Aside, if is_unsure { "no change was seen" } else { "no change" }.to_owned()));
    }
    if step.changed() {
        let is_initial = step.kind == StepKind::Build;
        let plain = |row: StepRow| {
            if is_initial { StepRow { text: row.text[2..].to_owned(), kind: RowKind::Plain, ..row } } else { row }
        };
        lines.extend(node_lines(&position.before.dag, &position.after.dag).map(plain));
    }
    lines.extend(effects.replaced.iter().map(|&pair| words(RowKind::Aside, replacement(trace, cx.step, pair))));
    lines.extend(effects.root.map(|root| words(RowKind::Aside, format!("the root is {root}"))));
    lines.extend(
        effects.isel().hooks.iter().enumerate().map(|(index, query)| words(RowKind::HookQuery(index), question(query))),
    );
    let explanation = wrong.map(|wrong| counterexample::explain(trace, cx.step, wrong));
    lines.extend(explanation.into_iter().flatten().map(|line| words(RowKind::Plain, line)));
    lines
}

fn net_lines(cx: StepContext<'_>, from: StepId, step: StepId) -> Vec<StepRow> {
    let trace = cx.trace;
    let (before, after) = (trace.state_before(from).dag, trace.state_after(step).dag);
    let diff = Diff::between(&before, &after);
    let [added, removed, changed] = [Change::Added, Change::Removed, Change::Changed]
        .map(|wanted| diff.iter().filter(|(_, change)| *change == wanted).count());
    let changing = from.through(step).iter().filter(|&step| trace.step(step).changed()).count();
    let words = |kind, text| StepRow { text, kind, node: None };
    let mut lines = vec![
        words(RowKind::Plain, format!("{added} added, {removed} removed, {changed} changed")),
        words(RowKind::Aside, format!("steps that change the graph: {changing} of {}", step + 1 - from)),
    ];
    lines.extend(node_lines(&before, &after));
    let root = after.root.filter(|_| before.root != after.root);
    lines.extend(root.map(|root| words(RowKind::Aside, format!("the root is {root}"))));
    lines
}

fn node_lines<'a>(before: &'a Dag, after: &'a Dag) -> impl Iterator<Item = StepRow> + 'a {
    diff_lines(before, after).into_iter().map(move |line| {
        let (dag, kind) = if line.sign == '+' { (after, RowKind::Added) } else { (before, RowKind::Removed) };
        let node = dag.get(line.node);
        let text = node.map_or(line.text, |node| syntax::brief_line(dag, node));
        let remark =
            node.and_then(|node| syntax::remark(node, |id| dag.get(id).map(|it| &**it))).map(|it| format!(" ; {it}"));
        StepRow { text: format!("{} {text}{}", line.sign, remark.unwrap_or_default()), kind, node: Some(line.node) }
    })
}
