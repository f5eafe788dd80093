//! The tabs of the left panel, and what the search and the breakpoints share.

use eframe::egui::text::{CCursor, CCursorRange};
use eframe::egui::{Grid, Id, Key, Label, Response, RichText, ScrollArea, TextEdit, Ui, WidgetInfo, WidgetType};

use super::timeline::Marks;
use super::{breakpoints, search, steps};
use crate::analysis::search::SYNTAX;
use crate::gui::app::Shown;
use crate::gui::style::Colours;
use crate::session::{Action, List, SearchAction};

pub fn show(ui: &mut Ui, shown: Shown<'_>, actions: &mut Vec<Action>) {
    let current = shown.session.search().list;
    let breakpoints = match shown.session.breakpoints().enabled().count() {
        0 => "Breakpoints".to_owned(),
        count => format!("Breakpoints {count}"),
    };
    ui.horizontal_wrapped(|ui| {
        for (list, title) in [(List::Steps, "Steps"), (List::Search, "Search"), (List::Breakpoints, &breakpoints)] {
            if ui.selectable_label(list == current, title).clicked() {
                actions.push(SearchAction::Show(list).into());
            }
        }
    });
    let requests = shown.session.search().focus_requests;
    let seen = ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(Id::new("list focus")), requests));
    match current {
        List::Steps => steps::show(ui, shown, actions),
        List::Search => search::show(ui, shown, seen != requests, actions),
        List::Breakpoints => breakpoints::show(ui, shown, seen != requests, actions),
    }
}

/// The timeline's marks for the search's hits and the breakpoints'.
pub fn marks<'a>(shown: Shown<'a>, colours: &Colours) -> Vec<Marks<'a>> {
    let (search, breakpoints) = (shown.session.search(), shown.session.breakpoints());
    let hits = search.scan(shown.document).map(|scan| Marks {
        label: format!("Hits of {}", search.text),
        steps: scan.steps(),
        span: None,
        colour: colours.nested,
    });
    let stops = breakpoints.enabled().map(|breakpoint| Marks {
        label: format!("Stops at {}", breakpoint.text),
        steps: breakpoint.scan.steps(),
        span: None,
        colour: colours.trouble,
    });
    hits.into_iter().chain(stops).collect()
}

/// A field for a query. When it is told to take the cursor, it selects its text, so that typing replaces it.
pub(super) fn query_field(ui: &mut Ui, label: &str, hint: &str, text: &mut String, take_cursor: bool) -> Response {
    let id = Id::new(label);
    if take_cursor {
        let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
        state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(text.chars().count()))));
        state.store(ui.ctx(), id);
        ui.memory_mut(|memory| memory.request_focus(id));
    }
    let edit = TextEdit::singleline(text).id(id).hint_text(hint).return_key(None).desired_width(f32::INFINITY);
    let field = ui.add(edit);
    field.widget_info(|| WidgetInfo::labeled(WidgetType::TextEdit, true, label));
    field
}

pub(super) fn is_entered(ui: &Ui, field: &Response) -> bool {
    field.has_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}

pub(super) fn show_syntax(ui: &mut Ui, keys: &str) {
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
