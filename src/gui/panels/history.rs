//! The history of the selected node, or else of the step's.

use std::iter::{once, repeat};

use eframe::egui::Ui;

use super::timeline::Marks;
use crate::analysis::history::{Entry, Event, History, Lineage};
use crate::graph::NodeId;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::Shown;
use crate::gui::style::Colours;
use crate::report::why::moment;
use crate::session::{Action, Motion, NodeMotion};
use crate::trace::{StepId, Trace};

#[derive(Default)]
pub struct HistoryPanel {
    told: Option<Told>,
}

struct Told {
    /// The document, the end of the block, which may still grow, and the node.
    key: (u64, StepId, NodeId),
    lineage: Lineage,
    /// The entries and then the summary, wrapped to `columns`.
    rows: Vec<(Option<Entry>, String)>,
    columns: Option<usize>,
    /// The steps of the node's own events.
    steps: Vec<StepId>,
}

impl HistoryPanel {
    /// The selected node's life and events.
    pub fn marks(&mut self, ui: &Ui, shown: Shown<'_>) -> Option<Marks<'_>> {
        let id = shown.document.selected()?;
        let history = shown.document.history(shown.step);
        let (lifetime, told) = (history.lifetime(id)?, self.tell(shown)?);
        let last = lifetime.removed.unwrap_or(told.key.1 - 1);
        let label =
            format!("events of {}, which lives from step {} to {last}", shown.document.name_of(id), lifetime.made);
        Some(Marks {
            label,
            steps: &told.steps,
            span: Some(lifetime.made.through(last)),
            colour: Colours::of(ui).accent,
        })
    }

    pub fn show(&mut self, ui: &mut Ui, shown: Shown<'_>, actions: &mut Vec<Action>) {
        let Some(told) = self.tell(shown) else {
            ui.weak("Click a node to see its history.");
            return;
        };
        let (trace, here) = (shown.trace, shown.step);
        let (history, colours) = (shown.document.history(here), Colours::of(ui));
        told.wrap(trace, &history, rows::columns(ui));
        let reached = told.rows.partition_point(|(entry, _)| entry.is_some_and(|entry| entry.step <= here));
        let list = Rows::new("history rows", told.rows.len());
        list.follow(reached.checked_sub(1), (told.key.0, told.lineage.node, here)).show(ui, actions, |index| {
            let (entry, text) = &told.rows[index];
            let Some(entry) = *entry else { return Row::default().text(text, colours.text) };
            let colour = match entry.event {
                _ if entry.node != told.lineage.node => colours.weak,
                Event::Made | Event::TookOver(_) => colours.added,
                Event::Changed => colours.changed,
                Event::Replaced(_) | Event::Removed => colours.removed,
                Event::Visited => colours.text,
            };
            let row = Row::default()
                .text(text, colour)
                .current(entry.step == here)
                .on_hover(format!("{}\n{}", moment(trace, entry.step), history.line(entry.node, entry.step)))
                .on_click(Motion::Node(NodeMotion::To(entry.step, entry.node)));
            match index > 0 && told.rows[index - 1].0 == Some(entry) {
                true => row,
                false => row.label(format!("history {}: {}", entry.step, history.marked_sentence(trace, entry))),
            }
        });
    }

    fn tell(&mut self, shown: Shown<'_>) -> Option<&mut Told> {
        let (trace, step) = (shown.trace, shown.step);
        let key = (shown.document.serial, trace.place(step).block.steps.end, shown.document.inspected()?);
        if self.told.as_ref().is_none_or(|told| told.key != key) {
            let history = shown.document.history(step);
            let lineage = history.lineage(key.2)?;
            let steps = history.lifetime(key.2)?.events.iter().map(|(step, _)| *step).collect();
            self.told = Some(Told { key, lineage, steps, rows: Vec::new(), columns: None });
        }
        self.told.as_mut()
    }
}

impl Told {
    fn wrap(&mut self, trace: &Trace, history: &History, columns: usize) {
        if self.columns.replace(columns) == Some(columns) {
            return;
        }
        let width = self.key.1.to_string().len();
        self.rows.clear();
        for &entry in &self.lineage.entries {
            let rows = rows::wrap(&history.marked_sentence(trace, entry), columns.saturating_sub(width + 1));
            let numbers = once(entry.step.to_string()).chain(repeat(String::new()));
            self.rows.extend(numbers.zip(rows).map(|(number, row)| (Some(entry), format!("{number:>width$} {row}"))));
        }
        self.rows.push((None, String::new()));
        for (name, value) in history.summary(trace, &self.lineage) {
            self.rows.extend(rows::wrap(&format!("{name:<7}{value}"), columns).into_iter().map(|row| (None, row)));
        }
    }
}
