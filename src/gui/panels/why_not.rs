//! The patterns or folds that a step tried: the text of `dagscope why-not`.

use eframe::egui::Ui;

use crate::gui::cached::Cached;
use crate::gui::graph::Highlight;
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::gui::widgets::{self, OnClick};
use crate::report::why_not::LineKind;
use crate::session::{Action, Motion, NodeMotion, PaneAction};

#[derive(Default)]
pub struct WhyNotPanel {
    want: String,
    /// Each line by its index, wrapped. The key is the first line, their count and the columns.
    rows: Cached<(String, usize, usize), Vec<(usize, String)>>,
}

impl WhyNotPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) -> Highlight {
        let (answer, can_ask) = (cx.session.why_not(), cx.trace.can_stop_at(cx.step));
        ui.horizontal(|ui| {
            let ask = PaneAction::AskWhyNot(Some(self.want.trim().to_owned()).filter(|it| !it.is_empty()));
            ui.add_enabled(can_ask, eframe::egui::Button::new(format!("Ask about step {}", cx.step)))
                .on_click(actions, ask.clone());
            if let Some((.., shows_all)) = answer {
                ui.selectable_label(shows_all, "Show all").on_click(actions, PaneAction::ToggleWholeAnswer);
            }
            let field = widgets::query_field(
                ui,
                "Wanted",
                "a wanted instruction or fold, such as umaddl",
                &mut self.want,
                false,
            );
            actions.extend((can_ask && widgets::is_entered(ui, &field)).then(|| ask.into()));
        });
        let Some((asked, lines, _)) = answer.filter(|(_, lines, _)| !lines.is_empty()) else {
            let is_asking = cx.session.is_asking_why_not();
            ui.weak(if is_asking {
                "Running LLVM again…"
            } else {
                "Step into a selection or a pop, to see the patterns or folds that it tried."
            });
            return Highlight::default();
        };
        let (columns, colours) = (rows::columns(ui), Colours::of(ui));
        let wrapped = |index: usize| rows::wrap(&lines[index].text, columns).into_iter().map(move |row| (index, row));
        let key = (format!("{}{asked}{}", cx.document.serial, lines[0].text), lines.len(), columns);
        let rows = self.rows.get(key, || (0..lines.len()).flat_map(wrapped).collect());
        let pointed_at =
            Rows::new("why-not rows", rows.len()).follow(Some(0), (asked, lines.len())).show(ui, actions, |row| {
                let (index, ref text) = rows[row];
                let line = &lines[index];
                let colour = match line.kind {
                    LineKind::Headline | LineKind::Name => colours.accent,
                    LineKind::Plain => colours.text,
                    LineKind::Aside => colours.weak,
                };
                let row = Row::default().text(text, colour);
                match line.failed.or(line.nodes.first().copied()) {
                    Some(node) => row.on_click(Motion::Node(NodeMotion::To(line.step.unwrap_or(asked), node))),
                    None => row,
                }
            });
        let line = pointed_at.map(|row| &lines[rows[row].0]);
        // Node numbers start again in each block.
        let line = line.filter(|it| cx.place().block.steps.contains(it.step.unwrap_or(asked)));
        line.map(|it| Highlight { nodes: it.nodes.clone(), failed: it.failed, found: Vec::new() }).unwrap_or_default()
    }
}
