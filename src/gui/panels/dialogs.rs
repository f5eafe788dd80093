//! The dialogs. What is typed into one goes back to the session as an action.

use std::path::PathBuf;

use eframe::egui::{Button, ComboBox, Grid, Id, Label, Modal, RichText, ScrollArea, Ui};

use super::{bisect, command_palette, help};
use crate::gui::style::Colours;
use crate::gui::widgets::{FIELD_WIDTH, close_dialog, dialog_buttons, dialog_field, focus_first};
use crate::record::{EngineChoice, RunLineChoice};
use crate::session::{
    Action, Dialog, FileAction, Motion, OtherRun, PathPurpose, RecordForm, Session, TARGETS, ViewAction,
};
use crate::trace::Pass;

pub(super) const PASSES: [(Pass, &str); 2] = [(Pass::Isel, "Instruction selection"), (Pass::Indvars, "IndVarSimplify")];

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let Some(dialog) = &session.view_state().dialog else { return };
    let mut draft = dialog.clone();
    let modal = Modal::new(Id::new(std::mem::discriminant(dialog))).show(ui.ctx(), |ui| {
        ui.spacing_mut().item_spacing.y = 8.0;
        match &mut draft {
            Dialog::Path(purpose, path) => ask_for_path(ui, session, *purpose, path),
            Dialog::Record(form) => ask_for_settings(ui, session, form),
            Dialog::Bisect(command) => bisect::show(ui, session, command),
            Dialog::OtherRun(other) => ask_for_other_run(ui, other),
            Dialog::GoTo(text) => ask_for_step(ui, text),
            Dialog::Palette { query, chosen } => command_palette::show(ui, session, query, chosen),
            Dialog::Help => {
                help::show(ui);
                ui.button("Close").clicked().then(close_dialog)
            }
        }
    });
    if modal.should_close() {
        actions.push(close_dialog());
    } else if let Some(action) = modal.inner {
        actions.extend(matches!(dialog, Dialog::Palette { .. }).then(close_dialog));
        actions.push(action);
    } else if draft != *dialog {
        actions.push(ViewAction::SetDialog(Some(draft)).into());
    }
}

fn ask_for_path(ui: &mut Ui, session: &Session, purpose: PathPurpose, text: &mut String) -> Option<Action> {
    ui.heading(purpose.title());
    focus_first(dialog_field(ui, "Path", text, "a file's path"), text);
    let path = typed_path(text);
    let mut is_valid = !text.trim().is_empty();
    if purpose == PathPurpose::ExportByExtension {
        let meant = session.purpose_by_extension(&path);
        is_valid = meant.is_ok();
        ui.weak(meant.map_or_else(
            |error| error.to_string(),
            |meant| format!("{}. The extension sets the format.", meant.title()),
        ));
    }
    let replaces = !matches!(purpose, PathPurpose::Open | PathPurpose::Compare) && path.is_file();
    if replaces {
        ui.colored_label(Colours::of(ui).error, "That file exists, and will be replaced.");
    }
    let verb = match purpose {
        PathPurpose::Open => "Open",
        PathPurpose::Compare => "Compare",
        _ if replaces => "Replace",
        _ => "Save",
    };
    dialog_buttons(ui, verb, is_valid.then(|| FileAction::UsePath(purpose, path).into()))
}

/// No shell has seen the text, so `~` is expanded here.
fn typed_path(text: &str) -> PathBuf {
    let text = text.trim();
    text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| text.into())
}

fn ask_for_other_run(ui: &mut Ui, other: &mut OtherRun) -> Option<Action> {
    ui.heading("Compare with another run of this input");
    Grid::new("other run").spacing([8.0, 8.0]).show(ui, |ui| {
        ui.label("More llc flags");
        focus_first(dialog_field(ui, "More llc flags", &mut other.flags, "-mcpu=… -mattr=… -O1"), &other.flags);
        ui.end_row();
        ui.label("Other llc");
        dialog_field(ui, "Other llc", &mut other.llc, "the same llc");
        ui.end_row();
    });
    let typed = OtherRun { flags: other.flags.trim().to_owned(), llc: typed_path(&other.llc).display().to_string() };
    dialog_buttons(ui, "Compare", (typed != OtherRun::default()).then(|| FileAction::CompareWith(typed).into()))
}

fn ask_for_step(ui: &mut Ui, text: &mut String) -> Option<Action> {
    ui.heading("Go to a step");
    focus_first(dialog_field(ui, "Step", text, "18, an inner step 9.2, or c16 for LLVM's dagcombine counter 16"), text);
    let motion = match text.trim().strip_prefix('c') {
        Some(counter) => counter.parse().map(Motion::ToCounter),
        None => text.trim().parse().map(Motion::ToStep),
    };
    dialog_buttons(ui, "Go there", motion.ok().map(Action::from))
}

fn ask_for_settings(ui: &mut Ui, session: &Session, form: &mut RecordForm) -> Option<Action> {
    ui.heading(format!("Record {} again", form.input_name));
    let document = session.document().filter(|document| document.input_name() == form.input_name);
    let functions = document.iter().flat_map(|document| document.trace().functions());
    let functions: Vec<&str> = functions.map(|span| span.function.name.as_str()).collect();
    Grid::new("settings").spacing([8.0, 8.0]).show(ui, |ui| {
        ui.label("Pass");
        ui.horizontal(|ui| {
            PASSES.into_iter().for_each(|(pass, title)| _ = ui.radio_value(&mut form.pass, pass, title))
        });
        ui.end_row();
        ui.label("Engine");
        ui.horizontal(|ui| {
            ui.radio_value(&mut form.engine, EngineChoice::Auto, "LLVM if usable");
            ui.radio_value(&mut form.engine, EngineChoice::Llvm, "Real LLVM");
            ui.radio_value(&mut form.engine, EngineChoice::Builtin, "Built-in");
        });
        ui.end_row();
        ui.label("Function");
        focus_first(dialog_field(ui, "Function", &mut form.function, "all of them"), &form.function);
        suggest(ui, "Functions ▾", &functions, &mut form.function);
        ui.end_row();
        ui.label("Target");
        dialog_field(ui, "Target", &mut form.target, "the triple in the input");
        suggest(ui, "Targets ▾", TARGETS, &mut form.target);
        ui.end_row();
        ui.label("llc flags");
        dialog_field(ui, "llc flags", &mut form.flags, "-mcpu=… -mattr=… -O1");
        ui.end_row();
        if !form.run_lines.is_empty() {
            ui.label("RUN line");
            choose_run_line(ui, form);
            ui.end_row();
        }
        if let Some(flags) = &mut form.frontend_flags {
            ui.label("Front-end flags");
            dialog_field(ui, "Front-end flags", flags, "for clang or rustc: -O1 -I… -D…");
            ui.end_row();
        }
    });
    if !form.what_if.is_empty() {
        let fate = if form.keeps_what_if() { "Kept" } else { "Dropped with the change of engine or pass" };
        ui.weak(format!("{fate}: {}", form.what_if.differences().join(", ")));
    }
    if !form.stored_flags.is_empty() {
        ui.weak("The trace was recorded with these flags. They reach llc only if you put them in the field.");
        ui.add(Label::new(RichText::new(&form.stored_flags).monospace()).wrap().selectable(true));
    }
    let flags = form.llc_flags().and(form.frontend_flags());
    if let Err(error) = &flags {
        ui.colored_label(Colours::of(ui).error, error.to_string());
    }
    dialog_buttons(ui, "Record", flags.ok().map(|_| FileAction::Record(form.clone().into()).into()))
}

fn choose_run_line(ui: &mut Ui, form: &mut RecordForm) {
    let lines =
        form.run_lines.iter().map(|line| (RunLineChoice::Number(line.number), format!("{}: {line}", line.number)));
    let choices: Vec<_> = std::iter::once((RunLineChoice::None, "No RUN line".to_owned())).chain(lines).collect();
    let chosen = choices.iter().find(|(choice, _)| *choice == form.run_line).map_or("Choose one", |(_, text)| text);
    let list =
        ComboBox::from_id_salt("RUN line").width(FIELD_WIDTH).truncate().selected_text(chosen).show_ui(ui, |ui| {
            for (choice, text) in &choices {
                ui.selectable_value(&mut form.run_line, *choice, text);
            }
        });
    ui.ctx().accesskit_node_builder(list.response.id, |node| node.set_label("Choose the RUN line"));
}

fn suggest(ui: &mut Ui, title: &str, choices: &[&str], text: &mut String) {
    if choices.is_empty() {
        return;
    }
    ui.menu_button(title, |ui| {
        let row_height = ui.spacing().interact_size.y;
        ScrollArea::vertical().max_height(320.0).show_rows(ui, row_height, choices.len(), |ui, rows| {
            ui.set_width(300.0);
            for &choice in &choices[rows] {
                if ui.add(Button::new(choice).truncate()).clicked() {
                    *text = choice.to_owned();
                }
            }
        });
    });
}
