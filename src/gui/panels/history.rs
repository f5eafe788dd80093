//! The history of the selected node, or else of the step's.

use std::iter::{once, repeat};

use eframe::egui::Ui;

use super::timeline::TimelineMarks;
use crate::analysis::history::{Entry, Event, History, Lineage};
use crate::graph::NodeId;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::report::why::moment;
use crate::session::{Action, Motion, NodeMotion};
use crate::trace::{StepId, Trace};

#[derive(Default)]
pub struct HistoryPanel {
    cached: Option<NodeHistory>,
}

struct NodeHistory {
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
    pub fn marks(&mut self, ui: &Ui, cx: StepContext<'_>) -> Option<TimelineMarks<'_>> {
        let id = cx.document.selected()?;
        let history = cx.document.history(cx.step);
        let (lifetime, cached) = (history.lifetime(id)?, self.load(cx)?);
        let last = lifetime.removed.unwrap_or(cached.key.1 - 1);
        let label = format!("events of {}, which lives from step {} to {last}", cx.document.name_of(id), lifetime.made);
        Some(TimelineMarks {
            label,
            steps: &cached.steps,
            span: Some(lifetime.made.outer().through(last.outer())),
            colour: Colours::of(ui).accent,
        })
    }

    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let Some(cached) = self.load(cx) else { return };
        let (trace, here) = (cx.trace, cx.step);
        let (history, colours) = (cx.document.history(here), Colours::of(ui));
        cached.wrap(trace, &history, rows::columns(ui));
        let reached = cached.rows.partition_point(|(entry, _)| entry.is_some_and(|entry| entry.step <= here));
        let list = Rows::new("history rows", cached.rows.len());
        list.follow(reached.checked_sub(1), (cached.key.0, cached.lineage.node, here)).show(ui, actions, |index| {
            let (entry, text) = &cached.rows[index];
            let Some(entry) = *entry else { return Row::default().text(text, colours.text) };
            let colour = match entry.event {
                _ if entry.node != cached.lineage.node => colours.weak,
                Event::Made | Event::TookOver(_) => colours.added,
                Event::Changed => colours.changed,
                Event::Replaced(_) | Event::Legalized | Event::Removed => colours.removed,
                Event::Visited => colours.text,
            };
            let row = Row::default()
                .text(text, colour)
                .current(entry.step == here)
                .on_hover(format!("{}\n{}", moment(trace, entry.step), history.line(entry.node, entry.step)))
                .on_click(Motion::Node(NodeMotion::To(entry.step, entry.node)));
            match index > 0 && cached.rows[index - 1].0 == Some(entry) {
                true => row,
                false => row.label(format!("history {}: {}", entry.step, history.marked_sentence(trace, entry))),
            }
        });
    }

    fn load(&mut self, cx: StepContext<'_>) -> Option<&mut NodeHistory> {
        let (trace, step) = (cx.trace, cx.step);
        let key = (cx.document.serial, trace.place(step).block.steps.end, cx.document.inspected()?);
        if self.cached.as_ref().is_none_or(|cached| cached.key != key) {
            let history = cx.document.history(step);
            let lineage = history.lineage(key.2)?;
            let steps = history.lifetime(key.2)?.events.iter().map(|(step, _)| *step).collect();
            self.cached = Some(NodeHistory { key, lineage, steps, rows: Vec::new(), columns: None });
        }
        self.cached.as_mut()
    }
}

impl NodeHistory {
    fn wrap(&mut self, trace: &Trace, history: &History, columns: usize) {
        if self.columns.replace(columns) == Some(columns) {
            return;
        }
        let numbers = self.lineage.entries.iter().map(|entry| entry.step).chain([self.key.1]);
        let width = numbers.map(|step| step.to_string().len()).max().unwrap_or(0);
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
