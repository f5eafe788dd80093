//! Why the recording ended as it did: the text of `dagscope check`, with links.

use eframe::egui::Ui;

use crate::gui::cached::Cached;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::report::diagnosis::Diagnosis;
use crate::session::{Action, Motion, NodeMotion};
use crate::trace::EndReason;

#[derive(Default)]
pub struct DiagnosisPanel {
    /// By the document's serial.
    diagnosis: Cached<u64, Diagnosis>,
    /// Its lines by index, wrapped to so many columns.
    rows: Cached<(u64, usize), Vec<(usize, String)>>,
}

impl DiagnosisPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let (serial, trace, colours) = (cx.document.serial, cx.trace, Colours::of(ui));
        let Some(end) = trace.end() else {
            ui.weak("The diagnosis comes when the recording ends.");
            return;
        };
        let (lines, columns) = (&self.diagnosis.get(serial, || Diagnosis::of(trace, end)).lines, rows::columns(ui));
        let wrapped = |index: usize| rows::wrap(&lines[index].text, columns).into_iter().map(move |row| (index, row));
        let rows = self.rows.get((serial, columns), || (0..lines.len()).flat_map(wrapped).collect());
        Rows::new("diagnosis rows", rows.len()).show(ui, actions, |row| {
            let (index, ref text) = rows[row];
            let line = &lines[index];
            let colour = match line.text.trim_start().split_once(' ') {
                _ if index == 0 && end.reason != EndReason::Finished => colours.error,
                Some(("+", _)) => colours.added,
                Some(("-", _)) => colours.removed,
                _ if line.step.is_some() => colours.accent,
                _ => colours.text,
            };
            let row = Row::default().text(text, colour);
            match (line.step, line.node) {
                (Some(step), Some(node)) => row.on_click(Motion::Node(NodeMotion::To(step, node))),
                (Some(step), None) => row.on_click(Motion::ToStep(step)),
                (None, _) => row,
            }
        });
    }
}
