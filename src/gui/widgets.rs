//! The small widgets that several panels and dialogs share.

use eframe::egui::text::{CCursor, CCursorRange};
use eframe::egui::{
    Button, Context, Grid, Id, Key, Label, Response, RichText, ScrollArea, TextEdit, TextStyle, Ui, WidgetInfo,
    WidgetType,
};

use super::commands;
use crate::analysis::search::SYNTAX;
use crate::session::{Action, ViewAction};

pub const FIELD_WIDTH: f32 = 440.0;

pub trait OnClick {
    fn on_click(&self, actions: &mut Vec<Action>, action: impl Into<Action>);
}

impl OnClick for Response {
    fn on_click(&self, actions: &mut Vec<Action>, action: impl Into<Action>) {
        actions.extend(self.clicked().then(|| action.into()));
    }
}

/// A button that also shows the keys of its action.
pub fn command_button(ui: &mut Ui, title: &str, action: impl Into<Action>, actions: &mut Vec<Action>) {
    let action = action.into();
    ui.add(Button::new(title).shortcut_text(commands::keys_for(&action))).on_click(actions, action);
}

pub fn dialog_field(ui: &mut Ui, label: &str, text: &mut String, hint: &str) -> Response {
    let edit = TextEdit::singleline(text).id(Id::new(label)).hint_text(hint).font(TextStyle::Monospace);
    let response = ui.add_sized([FIELD_WIDTH, 22.0], edit);
    ui.ctx().accesskit_node_builder(response.id, |node| node.set_label(label));
    response
}

/// Gives a field the keyboard when nothing has it, with its text selected so that typing replaces it.
pub fn focus_first(field: Response, text: &str) {
    let context = &field.ctx;
    if context.memory(|memory| memory.focused().is_some()) || context.any_popup_open() {
        return;
    }
    focus_and_select(context, field.id, text);
}

/// `confirm` is `None` while the dialog's contents are not valid.
pub fn dialog_buttons(ui: &mut Ui, verb: &str, confirm: Option<Action>) -> Option<Action> {
    let row = ui.horizontal(|ui| {
        let confirmed = ui.add_enabled(confirm.is_some(), Button::new(verb)).clicked();
        if ui.button("Back").clicked() {
            return Some(close_dialog());
        }
        confirm.filter(|_| confirmed || ui.input(|input| input.key_pressed(Key::Enter)))
    });
    row.inner
}

pub fn close_dialog() -> Action {
    ViewAction::SetDialog(None).into()
}

/// A field for a query. When it is told to take the cursor, it selects its text, so that typing replaces it.
pub fn query_field(ui: &mut Ui, label: &str, hint: &str, text: &mut String, take_cursor: bool) -> Response {
    let id = Id::new(label);
    if take_cursor {
        focus_and_select(ui.ctx(), id, text);
    }
    let edit = TextEdit::singleline(text).id(id).hint_text(hint).return_key(None).desired_width(f32::INFINITY);
    let field = ui.add(edit);
    field.widget_info(|| WidgetInfo::labeled(WidgetType::TextEdit, true, label));
    field
}

pub fn is_entered(ui: &Ui, field: &Response) -> bool {
    field.has_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}

pub fn show_syntax(ui: &mut Ui, keys: &str) {
    ScrollArea::vertical().id_salt("syntax").auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
        Grid::new("syntax").num_columns(2).show(ui, |ui| {
            for (example, meaning) in SYNTAX {
                ui.monospace(example);
                ui.add(Label::new(RichText::new(meaning).weak()).truncate());
                ui.end_row();
            }
        });
        ui.weak(format!("Every word must hold. {keys}"));
    });
}

fn focus_and_select(context: &Context, id: Id, text: &str) {
    let mut state = TextEdit::load_state(context, id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(text.chars().count()))));
    state.store(context, id);
    context.memory_mut(|memory| memory.request_focus(id));
}
