//! The breakpoints, and a field to add one.

use eframe::egui::{Align, Button, Layout, RichText, ScrollArea, Ui, WidgetInfo, WidgetType};

use super::outline::block_title;
use super::search::NO_RULES;
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::gui::widgets::{OnClick, is_entered, query_field, show_syntax};
use crate::session::{Action, Breakpoint, BreakpointAction, Direction};

pub fn show(ui: &mut Ui, cx: StepContext<'_>, take_cursor: bool, actions: &mut Vec<Action>) {
    let breakpoints = cx.session.breakpoints();
    let mut text = breakpoints.draft.clone();
    let field = query_field(ui, "New breakpoint", "op:shl on:make, then Enter", &mut text, take_cursor);
    if field.changed() {
        actions.push(BreakpointAction::Type(text).into());
    }
    if is_entered(ui, &field) {
        field.surrender_focus();
        actions.push(BreakpointAction::Add.into());
    }
    if let Some(message) = &breakpoints.error {
        ui.colored_label(Colours::of(ui).error, message);
    }
    if breakpoints.list.is_empty() {
        return show_syntax(ui, "B sets a breakpoint on the selected node. F5 runs to the next, and Shift+F5 back.");
    }
    ui.horizontal_wrapped(|ui| {
        for (title, key, direction) in
            [("◂ Run back", "Shift+F5", Direction::Back), ("Run ▸", "F5", Direction::Forward)]
        {
            ui.button(title).on_hover_text(key).on_click(actions, BreakpointAction::Run(direction));
        }
    });
    ScrollArea::vertical().id_salt("breakpoints").auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
        for (index, breakpoint) in breakpoints.list.iter().enumerate() {
            ui.horizontal(|ui| show_controls(ui, index, breakpoint, index == breakpoints.chosen, actions));
            ui.weak(summary(cx, breakpoint));
        }
    });
}

fn show_controls(ui: &mut Ui, index: usize, breakpoint: &Breakpoint, is_chosen: bool, actions: &mut Vec<Action>) {
    let (number, mut enabled) = (index + 1, breakpoint.enabled);
    let choose = Action::from(BreakpointAction::Choose(index));
    let tick = ui.checkbox(&mut enabled, "");
    tick.widget_info(|| {
        WidgetInfo::selected(WidgetType::Checkbox, true, enabled, format!("Enable breakpoint {number}"))
    });
    if tick.changed() {
        actions.extend([choose.clone(), BreakpointAction::ToggleChosen.into()]);
    }
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        let cross = ui.small_button("×");
        cross.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, format!("Remove breakpoint {number}")));
        if cross.clicked() {
            actions.extend([choose.clone(), BreakpointAction::RemoveChosen.into()]);
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            let text = RichText::new(format!("{number}. {}", breakpoint.text)).monospace();
            ui.add(Button::selectable(is_chosen, text).truncate()).on_click(actions, choose);
        });
    });
}

fn summary(cx: StepContext<'_>, breakpoint: &Breakpoint) -> String {
    let trace = cx.trace;
    let stops = match breakpoint.scan.steps().len() {
        _ if !breakpoint.enabled => "Off".into(),
        count if breakpoint.is_behind(trace) || cx.session.is_loading() => format!("{count} so far"),
        _ if breakpoint.scan.lacks_rules() => NO_RULES.into(),
        1 => "1 stop".into(),
        count => format!("{count} stops"),
    };
    match breakpoint.block.and_then(|block| trace.blocks().get(block)) {
        Some(span) => {
            format!("{stops} in {} of {}", block_title(&span.block), cx.document.function_names()[span.function])
        }
        None => stops,
    }
}
