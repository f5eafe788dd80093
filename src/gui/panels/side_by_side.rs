//! Two runs next to each other, each with its step's text and graph, over the diff of their assembly.

use eframe::egui::{Align, CentralPanel, Frame, Label, Layout, Panel, RichText, Ui};

use crate::gui::cached::Cached;
use crate::gui::graph::{GraphPanel, legend};
use crate::gui::rows::{self, Row, Rows, wrap};
use crate::gui::step_context::StepContext;
use crate::gui::style::{self, Colours};
use crate::gui::widgets::command_button;
use crate::report::compare::{RUNS, place, sides, step_lines, summary, title};
use crate::session::{Action, Baseline, CameraMove, CompareAction, Direction, Document, Session, ViewAction};
use crate::trace::StepId;
use crate::view::LegendFor;

pub struct SideBySide {
    graphs: [GraphPanel; 2],
    /// For the documents with these serials.
    summary: Cached<([u64; 2], bool), String>,
    /// For these serials, steps and columns.
    key: Option<([u64; 2], [Option<StepId>; 2], usize)>,
    rows: [Vec<(char, String)>; 2],
}

impl Default for SideBySide {
    fn default() -> Self {
        SideBySide {
            graphs: RUNS.map(GraphPanel::named),
            summary: Cached::default(),
            key: None,
            rows: Default::default(),
        }
    }
}

impl SideBySide {
    /// Moves that select a node are for run B alone.
    pub fn queue(&mut self, moves: Vec<CameraMove>) {
        let selects = |it: &CameraMove| {
            matches!(it, CameraMove::Reveal(_) | CameraMove::ZoomTo(_) | CameraMove::Walk(_) | CameraMove::SelectOwn)
        };
        self.graphs[0].queue(moves.iter().copied().filter(|it| !selects(it)).collect());
        self.graphs[1].queue(moves);
    }

    pub fn show(&mut self, ui: &mut Ui, session: &Session, marks: LegendFor, actions: &mut Vec<Action>) {
        let Some((baseline, other)) = session.baseline().zip(session.document()) else { return };
        let (documents, room, frame) = ([&baseline.document, other], ui.available_size(), style::section_frame(ui));
        let (traces, directives) = (documents.map(Document::trace), session.view_state().show_directives);
        Panel::top("comparison")
            .frame(frame)
            .show(ui, |ui| self.show_summary(ui, baseline, documents, directives, actions));
        if baseline.comparison.assembly.as_ref().is_some_and(|diff| !diff.whole.is_empty()) {
            let diff = baseline.comparison.assembly_lines(directives);
            let panel = Panel::right("assembly diff").default_size(room.x * 0.22).size_range(100.0..=room.x * 0.6);
            panel.resizable(true).frame(frame).show(ui, |ui| show_assembly(ui, diff, actions));
        }
        let strip = style::bar_frame(ui).fill(style::canvas(ui)).inner_margin(2);
        Panel::bottom("shared legend").frame(strip).show(ui, |ui| legend::show_strip(ui, marks));
        let texts = Panel::top("both steps").default_size(room.y * 0.27).size_range(60.0..=(room.y * 0.6).max(60.0));
        texts.resizable(true).frame(frame).show(ui, |ui| {
            ui.take_available_space();
            ui.columns(2, |columns| {
                self.follow(baseline, documents, rows::columns(&columns[0]));
                for (side, ui) in columns.iter_mut().enumerate() {
                    ui.add(Label::new(RichText::new(title(traces, side)).strong()).truncate());
                    let (lines, colours) = (&self.rows[side], Colours::of(ui));
                    let rows = Rows::new(&format!("step of {}", RUNS[side]), lines.len()).follow(Some(0), self.key);
                    rows.show(ui, actions, |index| row(lines[index].0, &lines[index].1, &colours));
                }
            });
        });
        CentralPanel::no_frame().frame(Frame::new().fill(style::canvas(ui)).inner_margin(4)).show(ui, |ui| {
            let whole = ui.available_rect_before_wrap();
            ui.painter().vline(whole.center().x, whole.y_range(), ui.visuals().widgets.noninteractive.bg_stroke);
            ui.columns(2, |columns| {
                for (side, ui) in columns.iter_mut().enumerate() {
                    let Some(cx) = StepContext::new(session, documents[side]) else { continue };
                    let mut asked = Vec::new();
                    self.graphs[side].show_graph(ui, cx, &mut asked);
                    actions.extend(asked.into_iter().filter(|_| side == 1));
                }
            });
        });
    }

    fn show_summary(
        &mut self,
        ui: &mut Ui,
        baseline: &Baseline,
        documents: [&Document; 2],
        directives: bool,
        actions: &mut Vec<Action>,
    ) {
        let (traces, serials) = (documents.map(Document::trace), documents.map(|document| document.serial));
        let divergences = &baseline.comparison.divergences;
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                command_button(ui, "Run B alone", CompareAction::ToggleSideBySide, actions);
                command_button(ui, "Copy as text", CompareAction::CopyReport, actions);
                let is_there = baseline.divergence_at(documents[1]).is_some();
                if divergences.len() > usize::from(is_there) {
                    let title = if is_there { "Next" } else { "Back to the divergence" };
                    command_button(ui, title, CompareAction::Divergence(Direction::Forward), actions);
                    ui.weak(format!("{} of {}", baseline.chosen + 1, divergences.len()));
                }
                let heading =
                    divergences.get(baseline.chosen).map_or("No step diverges".to_owned(), |it| place(traces, it));
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.add(Label::new(RichText::new(heading).size(14.5).strong()).truncate());
                });
            });
        });
        let text =
            self.summary.get((serials, directives), || summary(traces, &baseline.comparison, directives).join(" "));
        ui.add(Label::new(text.as_str()).wrap());
    }

    fn follow(&mut self, baseline: &Baseline, documents: [&Document; 2], columns: usize) {
        let (traces, steps) = (documents.map(Document::trace), documents.map(|it| it.step()));
        let key = (documents.map(|document| document.serial), steps, columns);
        if self.key.replace(key) == Some(key) {
            return;
        }
        let own_step = |side: usize| steps[side].map(|step| step_lines(traces[side], side, step)).unwrap_or_default();
        let texts = baseline.divergence_at(documents[1]).map_or_else(|| [0, 1].map(own_step), |it| sides(traces, it));
        let wrapped = |line: &String| {
            let sign = sign(line);
            wrap(line, columns).into_iter().map(move |text| (sign, text))
        };
        self.rows = texts.map(|lines| lines.iter().flat_map(wrapped).collect());
    }
}

fn show_assembly(ui: &mut Ui, diff: &[String], actions: &mut Vec<Action>) {
    ui.take_available_space();
    ui.horizontal_wrapped(|ui| {
        style::heading(ui, "Assembly, from A to B");
        command_button(ui, "Directives", ViewAction::ToggleDirectives, actions);
    });
    let colours = Colours::of(ui);
    Rows::new("assembly diff rows", diff.len())
        .show(ui, &mut Vec::new(), |index| row(sign(&diff[index]), &diff[index].replace('\t', " "), &colours));
}

fn sign(line: &str) -> char {
    line.chars().next().unwrap_or(' ')
}

fn row(sign: char, text: &str, colours: &Colours) -> Row {
    let colour = match sign {
        '+' => colours.added,
        '-' => colours.removed,
        '!' => colours.changed,
        ';' | '@' => colours.weak,
        _ => colours.text,
    };
    Row::default().text(text, colour)
}
