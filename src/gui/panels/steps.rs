//! The steps of the current block, under their phases.

use eframe::egui::Ui;

use super::verdicts;
use crate::gui::rows::{Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::report::describe;
use crate::session::{Action, Motion, ViewAction};
use crate::trace::{Pass, PhaseSpan, StepId, StepKind, StepRange};

/// A phase's heading and the rows under it.
struct Section<'a> {
    heading_row: usize,
    span: &'a PhaseSpan,
    /// The steps listed, when that is not all of them.
    only: Option<&'a [StepId]>,
    /// The inner steps that follow them, in the phase that has been stepped into.
    inner: StepRange,
}

pub fn show(ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
    let mut changes_only = cx.session.view_state().changes_only;
    if ui.checkbox(&mut changes_only, "changes only").changed() {
        actions.push(ViewAction::ToggleChangesOnly.into());
    }
    let (trace, step) = (cx.trace, cx.step);
    let (mut sections, mut count, mut current) = (Vec::new(), 0, 0);
    for span in &trace.phases()[trace.place(step).block.phases.clone()] {
        let only = changes_only.then(|| cx.document.changes_in(span.steps));
        let (listed, mut inner) = (only.map_or(span.steps.len(), <[StepId]>::len), StepRange::default());
        match step.inner() {
            _ if !span.steps.contains(step) => {}
            Some(position) => (inner, current) = (trace.siblings(step), count + listed + position),
            None => {
                current =
                    count + only.map_or(step + 1 - span.steps.start, |only| only.partition_point(|&at| at <= step));
            }
        }
        sections.push(Section { heading_row: count, span, only, inner });
        count += 1 + listed + inner.len();
    }
    let colours = Colours::of(ui);
    Rows::new("step rows", count).follow(Some(current), cx.step_key()).show(ui, actions, |index| {
        let Section { heading_row, span, only, inner } =
            sections[sections.partition_point(|s| s.heading_row <= index) - 1];
        let listed = only.map_or(span.steps.len(), <[StepId]>::len);
        match (index - heading_row).checked_sub(1) {
            Some(offset) if offset >= listed => row(cx, inner.start + (offset - listed), &colours),
            Some(offset) => row(cx, only.map_or(span.steps.start + offset, |only| only[offset]), &colours),
            None => Row::default().text(span.title(), colours.accent),
        }
    });
}

fn row(cx: StepContext<'_>, index: StepId, colours: &Colours) -> Row {
    let trace = cx.trace;
    let step = trace.step(index);
    let digits = trace.place(index).block.steps.end.number().ilog10() as usize + 1;
    let colour = if step.changed() { colours.text } else { colours.weak };
    // The heading above says what a phase's ordinary steps are.
    let kind = match (step.kind, step.node) {
        (StepKind::Combine | StepKind::Select | StepKind::Indvars, Some(_)) => String::new(),
        _ if let Some(legalization) = step.legalization() => format!("{} ", legalization.action.name()),
        (kind, _) => format!("{} ", kind.name()),
    };
    let subject = trace.subject(index).map(|node| node.title()).unwrap_or_default();
    let is_unnamed = step.node.is_none() && step.changed() && step.kind != StepKind::Build;
    let changes =
        if is_unnamed && trace.pass() == Pass::Indvars { describe::changes(trace, index) } else { String::new() };
    let mark = verdicts::mark(cx.document.verdicts().at(index), colours);
    let is_wrong = cx.document.verdicts().at(index).and_then(|it| it.counterexample()).is_some();
    let has_verdict = cx.document.verdicts().is_shown(trace, index);
    let verdict = if has_verdict { format!("; {}", mark.name) } else { String::new() };
    let (inner, indent) = (trace.inner_steps(index), if index.inner().is_some() { "  " } else { "" });
    let opens = !inner.is_empty() && cx.step == index;
    let changes = if inner.is_empty() { changes } else { format!("▸ {} inner", inner.len()) };
    let row = Row::default()
        .text(format!(" {indent}{index:>digits$} "), colours.weak)
        .text(&kind, if subject.is_empty() { colour } else { colours.nested })
        .text(&subject, colour)
        .text(changes, colours.weak)
        .label(format!("step {index}: {kind}{subject}").trim_end().to_owned() + &verdict)
        .current(index == cx.step)
        .on_click(if opens { Motion::Into } else { Motion::ToStep(index) });
    match (cx.document.failure_step() == Some(index), has_verdict || step.changed() && trace.is_ir()) {
        _ if is_wrong => row.tag(format!("{} {}", mark.name, mark.sign), mark.colour),
        (true, _) => row.tag("!", colours.error),
        (false, true) => row.tag(mark.sign, mark.colour),
        (false, false) => row,
    }
}
