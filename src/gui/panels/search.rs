//! The search field and its hits: nodes of the graph on show, or steps.

use eframe::egui::{Ui, WidgetInfo, WidgetType};

use super::outline::block_title;
use crate::analysis::search::Scan;
use crate::graph::{NodeId, syntax};
use crate::gui::rows::{Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::gui::widgets::{OnClick, is_entered, query_field, show_syntax};
use crate::session::{Action, Direction, SearchAction, SearchResults, SearchScope, ViewAction};

pub(super) const NO_RULES: &str = "No step here names its rule, so which rules ran is unknown.";

pub fn show(ui: &mut Ui, cx: StepContext<'_>, take_cursor: bool, actions: &mut Vec<Action>) {
    let search = cx.session.search();
    let mut text = search.text.clone();
    let field = query_field(ui, "Search query", "t12, an opcode, a type, /regex/", &mut text, take_cursor);
    if field.changed() {
        actions.push(SearchAction::Type(text).into());
    }
    if is_entered(ui, &field) {
        let direction = if ui.input(|input| input.modifiers.shift) { Direction::Back } else { Direction::Forward };
        actions.push(SearchAction::Walk(direction).into());
    }
    ui.horizontal_wrapped(|ui| {
        ui.weak("in this");
        for scope in SearchScope::ALL {
            let is_on = scope == search.scope;
            let button = ui.selectable_label(is_on, scope.name());
            let label = format!("Search this {}", scope.name());
            button.widget_info(|| WidgetInfo::selected(WidgetType::RadioButton, true, is_on, &label));
            button.on_click(actions, SearchAction::SetScope(scope));
        }
    });
    if let Some(message) = search.error() {
        ui.colored_label(Colours::of(ui).error, message);
    }
    match search.found(cx.document) {
        Some(SearchResults::Nodes { nodes, .. }) => show_nodes(ui, cx, nodes, actions),
        Some(SearchResults::Steps(scan)) => show_steps(ui, cx, scan, actions),
        None => show_syntax(ui, "Enter or F3 goes to the next hit, F4 searches further, and Escape leaves the field."),
    }
}

fn show_nodes(ui: &mut Ui, cx: StepContext<'_>, nodes: &[NodeId], actions: &mut Vec<Action>) {
    ui.weak(match nodes.len() {
        0 => "No node matches now. F4 searches through time.".into(),
        1 => "1 node matches".into(),
        count => format!("{count} nodes match"),
    });
    let (colours, position) = (Colours::of(ui), cx.position);
    let current = cx.document.selected().and_then(|id| nodes.binary_search(&id).ok());
    let rows = Rows::new("found nodes", nodes.len()).follow(current.or(Some(0)), &cx.session.search().text);
    rows.show(ui, actions, |index| {
        let id = nodes[index];
        let Some(node) = position.node(id) else { return Row::default() };
        let (colour, remark) =
            if position.after.dag.contains(id) { (colours.text, "") } else { (colours.removed, " (removed)") };
        let line = syntax::line(position.dag_with(id), node);
        let row = Row::default().text(&line, colour).label(format!("hit {line}{remark}"));
        let row = row.current(current == Some(index)).on_click(ViewAction::ZoomTo(id));
        if remark.is_empty() { row } else { row.tag("−", colour) }
    });
}

fn show_steps(ui: &mut Ui, cx: StepContext<'_>, scan: &Scan, actions: &mut Vec<Action>) {
    let (search, trace, steps) = (cx.session.search(), cx.trace, scan.steps());
    ui.weak(match (search.progress(cx.document), steps.len()) {
        (Some(percent), count) => format!("{count} so far, {percent}% searched"),
        (None, count) if cx.session.is_loading() => format!("{count} so far, still recording"),
        (None, _) if scan.lacks_rules() => NO_RULES.into(),
        (None, 0) if search.scope != SearchScope::Trace => "No step matches here. F4 searches further.".into(),
        (None, 0) => "No step matches".into(),
        (None, 1) => "1 step matches".into(),
        (None, count) => format!("{count} steps match"),
    });
    let (colours, here) = (Colours::of(ui), cx.step);
    let digits = steps.last().map_or(1, |step| step.to_string().len());
    let nearest = steps.partition_point(|&step| step < here).min(steps.len().saturating_sub(1));
    let rows = Rows::new("found steps", steps.len()).follow(Some(nearest), (&search.text, search.scope));
    rows.show(ui, actions, |index| {
        let step = steps[index];
        let Some(hit) = scan.hit_at(step) else { return Row::default() };
        let (description, place) = (hit.describe(trace.step(step).kind), trace.place(step));
        let (function, block) = (&cx.document.function_names()[place.block.function], &place.block.block);
        let row = Row::default()
            .text(format!("{step:>digits$} "), colours.weak)
            .text(&description, if place.block.steps.contains(here) { colours.text } else { colours.weak })
            .label(format!("hit {step}: {description}"))
            .on_hover(format!("{description}\n{function} · {} · {}", block_title(block), place.phase.title()))
            .current(step == here)
            .on_click(SearchAction::Choose(step));
        if trace.step(step).changed() { row.tag("●", colours.changed) } else { row }
    });
}
