//! Why the recording ended as it did: the text of `dagscope check`, with links.

use eframe::egui::Ui;

use crate::export::diagnosis::Diagnosis;
use crate::gui::app::Shown;
use crate::gui::rows::{Row, Rows};
use crate::gui::style::Colours;
use crate::session::{Action, Motion, NodeMotion};
use crate::trace::EndReason;

#[derive(Default)]
pub struct DiagnosisPanel {
    /// With the serial number of its document.
    made: Option<(u64, Diagnosis)>,
}

impl DiagnosisPanel {
    pub fn show(&mut self, ui: &mut Ui, shown: Shown<'_>, actions: &mut Vec<Action>) {
        let (serial, trace, colours) = (shown.document.serial, shown.document.trace(), Colours::of(ui));
        let Some(end) = trace.end() else {
            ui.weak("The diagnosis comes when the recording ends.");
            return;
        };
        self.made.take_if(|(of, _)| *of != serial);
        let lines = &self.made.get_or_insert_with(|| (serial, Diagnosis::of(trace, end))).1.lines;
        let longest = lines.iter().map(|line| line.text.chars().count()).max().unwrap_or(0);
        Rows::new("diagnosis rows", lines.len()).scroll_sideways(longest).show(ui, actions, |index| {
            let line = &lines[index];
            let colour = match line.text.trim_start().split_once(' ') {
                _ if index == 0 && end.reason != EndReason::Finished => colours.trouble,
                Some(("+", _)) => colours.added,
                Some(("-", _)) => colours.removed,
                _ if line.step.is_some() => colours.accent,
                _ => colours.text,
            };
            let row = Row::default().text(&line.text, colour);
            match (line.step, line.node) {
                (Some(step), Some(node)) => row.on_click(Motion::Node(NodeMotion::To(step, node))),
                (Some(step), None) => row.on_click(Motion::ToStep(step)),
                (None, _) => row,
            }
        });
    }
}
