//! The HVX selector's run at this step: its queue, and what lies just outside its set.

use eframe::egui::Ui;

use crate::analysis::hvx::{self, HvxRun, Predicted, SelectionState};
use crate::gui::rows::{Row, Rows};
use crate::gui::step_context::{StepContext, StepKey};
use crate::gui::style::{self, Colours};
use crate::report::describe::headline;
use crate::report::hvx as words;
use crate::session::{Action, Motion, ViewAction};
use crate::trace::{Phase, StepId};
use crate::view::LegendFor;

#[derive(Default)]
pub struct HvxPanel {
    /// The step, and the end of its block, which moves while the block is being recorded.
    key: Option<(StepKey, StepId)>,
    run: Option<HvxRun>,
    first_selections: Vec<StepId>,
}

impl HvxPanel {
    pub fn follow(&mut self, cx: StepContext<'_>) {
        let (trace, step) = (cx.trace, cx.step);
        let place = trace.place(step);
        let key = Some((cx.step_key(), place.block.steps.end));
        if self.key != key {
            let is_selecting = place.phase.phase == Phase::Select;
            let first_selections = if is_selecting { hvx::first_selections(trace, step) } else { Vec::new() };
            *self = HvxPanel { key, run: hvx::run_at(trace, step), first_selections };
        }
    }

    /// Whether this is the selection of a block that has runs.
    pub fn applies(&self) -> bool {
        !self.first_selections.is_empty()
    }

    pub fn legend(&self) -> LegendFor {
        let violations = self.run.as_ref().is_some_and(|run| !run.predicted.violated.is_empty());
        if self.applies() { LegendFor::HvxSelector { violations } } else { LegendFor::Combiner }
    }

    pub fn show(&self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        ui.take_available_space();
        ui.horizontal(|ui| {
            style::heading(ui, "HVX");
            ui.weak(self.run.as_ref().map_or("no run at this step; the block has these".to_owned(), words::summary));
        });
        match &self.run {
            Some(run) => show_run(ui, cx, run, actions),
            None => self.show_list(ui, cx, actions),
        }
    }

    fn show_list(&self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let (colours, steps) = (Colours::of(ui), &self.first_selections);
        let coming = steps.iter().position(|&step| step > cx.step);
        Rows::new("HVX runs", steps.len()).follow(coming, cx.step_key()).show(ui, actions, |index| {
            let text = format!("run {}: {}", index + 1, headline(cx.trace, steps[index]));
            let row = Row::default().text(text, colours.text).tag(format!("step {}", steps[index]), colours.weak);
            row.on_click(Motion::ToStep(steps[index]))
        });
    }
}

fn show_run(ui: &mut Ui, cx: StepContext<'_>, run: &HvxRun, actions: &mut Vec<Action>) {
    let (colours, step, predicted) = (Colours::of(ui), cx.step, &run.predicted);
    let verdict = words::verdict(cx.trace, run);
    ui.colored_label(if run.disagreement.is_some() { colours.error } else { colours.weak }, verdict);
    for &edge in predicted.violated.iter().take(1) {
        ui.colored_label(colours.violated, words::violation(run, edge));
    }
    let violations = predicted.violated.iter().skip(1).map(|&edge| (words::violation(run, edge), edge.operand));
    let unreached = predicted.unreached().into_iter().map(|node| (words::unreached(run, node), node));
    let faults = violations.chain(unreached).map(|(text, node)| (text, node, colours.violated));
    let outside = predicted.outside.iter().map(|&it| (words::outside(run, it), it.kept_out_by, colours.weak));
    let remarks: Vec<_> = faults.chain(outside).collect();

    let next = run.next_after(step);
    let queue_row = |Predicted { node, state }| {
        let (ink, tag_ink) = match state.as_of(step) {
            SelectionState::Selected(_) => (colours.weak, colours.nested),
            SelectionState::Dropped(_) => (colours.weak, colours.removed),
            SelectionState::Waiting => (colours.text, if next == Some(node) { colours.accent } else { colours.weak }),
        };
        let (count, name) = (predicted.counts[&node], words::named(run, node));
        let state_name = words::state_name(state, next == Some(node), step);
        let row = Row::default().text(format!("{count:>5}  "), colours.weak).text(&name, ink).tag(state_name, tag_ink);
        let row = row
            .label(format!("{state_name} {name}, operand count {count}"))
            .current(state == SelectionState::Selected(step));
        row.on_click(ViewAction::Reveal(node))
    };
    let current =
        run.order.iter().position(|entry| entry.state == SelectionState::Selected(step)).map_or(0, |entry| entry + 1);
    let rows = Rows::new("HVX rows", 1 + run.order.len() + remarks.len()).follow(Some(current), cx.step_key());
    rows.show(ui, actions, |index| match index.checked_sub(1) {
        None => Row::default().text("count  Kahn's queue, taken from its end", colours.weak),
        Some(entry) if entry < run.order.len() => queue_row(run.order[entry]),
        Some(entry) => {
            let (text, node, colour) = &remarks[entry - run.order.len()];
            Row::default().text(text, *colour).on_click(ViewAction::Reveal(*node))
        }
    });
}
