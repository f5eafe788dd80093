//! What the window shows when it has no steps: a way to open a file, and the examples.

use eframe::egui::{Button, Grid, RichText, ScrollArea, Ui, WidgetInfo, WidgetType};

use super::dialogs::PASSES;
use super::recent;
use crate::examples::EXAMPLES;
use crate::gui::style::{self, Colours};
use crate::gui::widgets::OnClick;
use crate::session::{Action, Document, FileAction, PathPurpose, Session};

const PAGE_WIDTH: f32 = 840.0;
const MAX_REFUSALS: usize = 10;

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let without_steps = |document: &Document| {
        let refusals = document.refusals().take(MAX_REFUSALS);
        ["This trace has no steps."].into_iter().chain(refusals).collect::<Vec<_>>().join("\n")
    };
    let waiting = session.progress().or(session.document().map(without_steps));
    if let Some(text) = waiting {
        ui.centered_and_justified(|ui| ui.label(RichText::new(text).size(17.0)));
        return;
    }
    let height = 630.0 + 32.0 * session.settings().recent.len() as f32;
    let margin = ((ui.available_size() - [PAGE_WIDTH, height].into()) / 2.0).max([16.0, 16.0].into());
    ScrollArea::both().auto_shrink(false).show(ui, |ui| {
        ui.add_space(margin.y);
        ui.horizontal(|ui| {
            ui.add_space(margin.x);
            ui.vertical(|ui| show_page(ui, session, actions));
        });
    });
}

fn show_page(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let colours = Colours::of(ui);
    ui.label(RichText::new("dagscope").size(34.0));
    ui.label(
        RichText::new("Step LLVM's DAG combiner, instruction selector and IndVarSimplify, forwards and backwards.")
            .size(16.0),
    );
    ui.add_space(18.0);
    ui.horizontal(|ui| {
        ui.add(Button::new("Open a file…").min_size([130.0, 30.0].into()))
            .on_click(actions, FileAction::AskForPath(PathPurpose::Open));
        ui.weak("or drop one here: LLVM IR (.ll, .bc), C, C++, Rust, a DAG (.dag) or a saved trace (.dagtrace)");
    });
    ui.weak("Ctrl+V opens what you have copied: a debug log or a part of one, a DAG dump, \"Cannot select\", or IR");
    ui.horizontal(|ui| {
        ui.label("In IR, step");
        for (pass, title) in PASSES {
            ui.radio(session.default_pass() == pass, title).on_click(actions, FileAction::ChoosePass(pass));
        }
    });
    ui.add_space(22.0);
    show_recent(ui, session, actions);
    for (heading, failing) in
        [("Examples", false), ("Examples that make LLVM 22 fail (saved recordings, where it is not installed)", true)]
    {
        style::heading(ui, heading);
        Grid::new(heading).spacing([14.0, 6.0]).show(ui, |ui| {
            let listed = EXAMPLES.iter().enumerate().filter(|(_, example)| example.failure.is_some() == failing);
            for (index, example) in listed {
                let button = ui.add(Button::new(example.title).min_size([230.0, 26.0].into()));
                button.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, example.label()));
                button.on_hover_text(example.name).on_click(actions, FileAction::OpenExample(index));
                ui.horizontal(|ui| {
                    if let Some(failure) = &example.failure {
                        ui.colored_label(colours.error, failure.verb);
                    }
                    ui.label(example.description());
                });
                ui.end_row();
            }
        });
        ui.add_space(16.0);
    }
}

fn show_recent(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    if session.settings().recent.is_empty() {
        return;
    }
    style::heading(ui, "Recent files");
    Grid::new("recent files").spacing([14.0, 6.0]).show(ui, |ui| {
        for file in recent::files(session) {
            ui.add(file_button(&file.name)).on_click(actions, file.open);
            ui.weak(file.folder);
            ui.end_row();
        }
    });
    ui.add_space(16.0);
}

fn file_button(name: &str) -> Button<'static> {
    Button::new(RichText::new(name).monospace()).min_size([190.0, 26.0].into())
}
