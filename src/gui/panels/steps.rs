//! The steps of the current block, under their phases. Runs of pops that change nothing are folded.

use eframe::egui::Ui;

use super::verdicts;
use crate::gui::cached::Cached;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::report::describe;
use crate::session::{Action, Motion, ViewAction};
use crate::text::printable;
use crate::trace::{StepId, StepKind, StepRange, Trace};

/// A shorter run is not worth folding.
const MIN_FOLDED: usize = 3;

/// The document, the block's steps, whether only changes are listed, and the run or the phase that is open.
type EntriesKey = (u64, StepRange, bool, StepRange);

#[derive(Default)]
pub struct StepList {
    entries: Cached<EntriesKey, Vec<Entry>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    /// By its first step.
    Phase(StepId),
    Step(StepId),
    Rule(StepId),
    Folded(StepRange),
}

impl StepList {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let mut changes_only = cx.session.view_state().changes_only;
        if ui.checkbox(&mut changes_only, "changes only").changed() {
            actions.push(ViewAction::ToggleChangesOnly.into());
        }
        let (trace, step, block) = (cx.trace, cx.step, cx.place().block.steps);
        let open =
            if step.inner().is_some() { trace.siblings(step) } else { idle_run(trace, step).unwrap_or_default() };
        let entries =
            self.entries.get((cx.document.serial, block, changes_only, open), || entries(cx, changes_only, open));
        let is_reached = |entry: &Entry| match *entry {
            Entry::Phase(first) => first <= step.outer(),
            Entry::Step(at) | Entry::Rule(at) | Entry::Folded(StepRange { start: at, .. }) => {
                at <= step || at == step.outer()
            }
        };
        let current = entries.partition_point(is_reached).saturating_sub(1);
        let (colours, columns) = (Colours::of(ui), rows::columns(ui));
        let digits = block.end.number().ilog10() as usize + 1;
        Rows::new("step rows", entries.len()).follow(Some(current), cx.step_key()).show(ui, actions, |index| {
            match entries[index] {
                Entry::Phase(first) => Row::default().text(trace.place(first).phase.title(), colours.accent),
                Entry::Step(at) => row(cx, at, digits, columns, &colours),
                Entry::Rule(at) => {
                    let rule = trace.step(at).effects().marked_rule().unwrap_or_default();
                    let short = rule.rsplit("::").next().filter(|_| rule.len() + digits + 5 > columns).unwrap_or(&rule);
                    let row = Row::default().text(format!("{:digits$} by {short}", ""), colours.nested);
                    row.label(format!("rule of {at}: {rule}"))
                        .on_hover(&rule)
                        .current(at == step)
                        .on_click(Motion::ToStep(at))
                }
                Entry::Folded(run) => folded_row(trace, run, digits, columns, &colours),
            }
        });
    }
}

fn is_idle(trace: &Trace, step: StepId) -> bool {
    trace.step(step).kind.is_pop() && !trace.step(step).changed() && trace.failure_step() != Some(step)
}

/// The pops around a whole step that change nothing, if it is one.
fn idle_run(trace: &Trace, step: StepId) -> Option<StepRange> {
    let (phase, is_idle) = (trace.place(step).phase.steps, |step: &StepId| is_idle(trace, *step));
    let first = phase.start.through(step).iter().rev().take_while(is_idle).last()?;
    Some(first.through(step.until(phase.end).iter().take_while(is_idle).last()?))
}

fn entries(cx: StepContext<'_>, changes_only: bool, open: StepRange) -> Vec<Entry> {
    let (trace, mut entries) = (cx.trace, Vec::new());
    for span in &trace.phases()[cx.place().block.phases.clone()] {
        entries.push(Entry::Phase(span.steps.start));
        let mut step = span.steps.start;
        while step < span.steps.end {
            let run = idle_run(trace, step).unwrap_or(step.through(step));
            let inner = Some(open).filter(|it| it.start == step.with_inner(1)).unwrap_or_default();
            match run.len() {
                _ if changes_only && !trace.step(step).changed() && inner.is_empty() => {}
                MIN_FOLDED.. if run != open => entries.push(Entry::Folded(run)),
                _ => {
                    for step in run.iter().chain(inner.iter()) {
                        let has_rule = trace.step(step).changed() && trace.step(step).effects().rule.is_some();
                        entries.push(Entry::Step(step));
                        entries
                            .extend((has_rule && !trace.step(step).kind.is_selection()).then_some(Entry::Rule(step)));
                    }
                }
            }
            step = run.end;
        }
    }
    entries
}

/// A dot for each of the first pops leads to that pop.
fn folded_row(trace: &Trace, run: StepRange, digits: usize, columns: usize, colours: &Colours) -> Row {
    let mut row = Row::default().text(format!("{:>digits$} ▸ {} pops ", run.start, run.len()), colours.weak);
    for step in run.iter().take(columns.saturating_sub(row.columns() + 1)) {
        row = row.link("·", colours.weak, label(trace, step), false, Motion::ToStep(step));
    }
    let text = format!("pops {} to {} change nothing", run.start, run.last());
    row.label(&text).on_hover(text).on_click(Motion::ToStep(run.start))
}

/// The heading above says what a phase's ordinary steps are, so only other kinds are named.
fn kind(trace: &Trace, index: StepId) -> String {
    let step = trace.step(index);
    match (step.kind, step.node) {
        (StepKind::Combine | StepKind::Select | StepKind::Indvars, Some(_)) => String::new(),
        _ if let Some(legalization) = step.legalization() => format!("{} ", legalization.action.name()),
        (kind, _) => format!("{} ", kind.name()),
    }
}

fn label(trace: &Trace, step: StepId) -> String {
    let subject = trace.subject(step).map(|node| node.title()).unwrap_or_default();
    format!("step {step}: {}{subject}", kind(trace, step)).trim_end().to_owned()
}

fn row(cx: StepContext<'_>, index: StepId, digits: usize, columns: usize, colours: &Colours) -> Row {
    let (trace, step) = (cx.trace, cx.trace.step(index));
    let colour = if step.is_rewrite() || step.kind == StepKind::Build { colours.text } else { colours.weak };
    let is_named = matches!(step.kind, StepKind::Relegalize | StepKind::HvxSelect | StepKind::NestedSelect);
    let mark = verdicts::mark(cx.document.verdicts().at(index), colours);
    let is_wrong = cx.document.verdicts().at(index).and_then(|it| it.counterexample()).is_some();
    let has_verdict = cx.document.verdicts().is_shown(trace, index);
    let verdict = if has_verdict { format!("; {}", mark.name) } else { String::new() };
    let (inner, indent) = (trace.inner_steps(index), if index.inner().is_some() { " " } else { "" });
    let headline =
        if inner.is_empty() { describe::headline(trace, index) } else { format!("▸ {} inner steps", inner.len()) };
    // The result's opcode says more than its number.
    let parts = headline.split_once(" → t").filter(|_| headline.chars().count() + digits + 3 > columns);
    let fitted = parts.and_then(|(old, new)| Some(format!("{old} → {}", new.split_once(' ')?.1)));
    let row = Row::default()
        .text(format!("{indent}{index:>digits$} "), colours.weak)
        .text(if is_named { kind(trace, index) } else { String::new() }, colours.nested)
        .text(printable(fitted.as_deref().unwrap_or(&headline)), colour)
        .on_hover(describe::attributed_headline(trace, index))
        .label(label(trace, index) + &verdict)
        .current(index == cx.step)
        .on_click(if !inner.is_empty() && cx.step == index { Motion::Into } else { Motion::ToStep(index) });
    match (cx.document.failure_step() == Some(index), has_verdict || step.changed() && trace.is_ir()) {
        _ if is_wrong => row.tag(format!("{} {}", mark.name, mark.sign), mark.colour),
        (true, _) => row.tag("!", colours.error),
        (false, true) => row.tag(mark.sign, mark.colour),
        (false, false) => row,
    }
}
