//! The functions, with the current one opened into its blocks and the current block into its phases.

use eframe::egui::{TextEdit, Ui, WidgetInfo, WidgetType};

use crate::gui::rows::{Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::{self, Colours};
use crate::session::{Action, Motion, ViewAction};
use crate::trace::Block;

/// With fewer functions than this, a filter would only take up room.
const MIN_FUNCTIONS_TO_FILTER: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum OutlineEntry {
    Function(usize),
    Block(usize),
    Phase(usize),
}

pub fn show(ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
    let (trace, step) = (cx.trace, cx.step);
    let filter = &cx.session.view_state().function_filter;
    ui.horizontal(|ui| {
        style::heading(ui, "Functions");
        if trace.functions().len() >= MIN_FUNCTIONS_TO_FILTER {
            let mut typed = filter.clone();
            let field = ui.add(TextEdit::singleline(&mut typed).hint_text("filter").desired_width(f32::INFINITY));
            field.widget_info(|| WidgetInfo::labeled(WidgetType::TextEdit, true, "Filter functions"));
            if field.changed() {
                actions.push(ViewAction::FilterFunctions(typed).into());
            }
        }
    });
    let entries = entries(cx, filter);
    let is_current =
        |entry: &OutlineEntry| matches!(*entry, OutlineEntry::Phase(at) if trace.phases()[at].steps.contains(step));
    let current = entries.iter().position(is_current);
    let colours = Colours::of(ui);
    Rows::new("outline rows", entries.len())
        .follow(current.or(Some(0)), (cx.document.serial, current.map(|row| entries[row]), filter))
        .show(ui, actions, |index| row(cx, entries[index], &colours).current(current == Some(index)));
}

fn entries(cx: StepContext<'_>, filter: &str) -> Vec<OutlineEntry> {
    let (trace, place) = (cx.trace, cx.place());
    let mut entries = Vec::new();
    let own_first = [true, false]
        .into_iter()
        .flat_map(|is_own| (0..trace.functions().len()).filter(move |&it| cx.document.is_own(it) == is_own));
    for index in own_first {
        let (span, name) = (&trace.functions()[index], &cx.document.function_names()[index]);
        if !name.contains(filter) && !span.function.name.contains(filter) {
            continue;
        }
        entries.push(OutlineEntry::Function(index));
        for block in span.blocks.clone().filter(|_| index == place.block.function) {
            entries.extend((!trace.is_ir()).then_some(OutlineEntry::Block(block)));
            if block == place.phase.block {
                entries.extend(place.block.phases.clone().map(OutlineEntry::Phase));
            }
        }
    }
    entries
}

fn row(cx: StepContext<'_>, entry: OutlineEntry, colours: &Colours) -> Row {
    let trace = cx.trace;
    let (indent, name, steps) = match entry {
        OutlineEntry::Function(at) => ("", cx.document.function_names()[at].clone(), trace.functions()[at].steps),
        OutlineEntry::Block(at) => (" ", block_title(&trace.blocks()[at].block), trace.blocks()[at].steps),
        OutlineEntry::Phase(at) => ("  ", trace.phases()[at].title().to_owned(), trace.phases()[at].steps),
    };
    if let OutlineEntry::Function(at) = entry
        && let Some(refusal) = &trace.functions()[at].function.refusal
    {
        let row = Row::default().text(format!("  {name}"), colours.weak).tag("refused", colours.error);
        return row.label(format!("function {name} refused: {refusal}")).on_hover(refusal);
    }
    if steps.is_empty() {
        return Row::default()
            .text(format!("  {name}"), colours.weak)
            .tag(if trace.is_ir() { "no steps" } else { "no DAG" }, colours.weak);
    }
    let (arrow, kind) = match (entry, steps.contains(cx.step)) {
        (OutlineEntry::Phase(_), _) => ("  ", "phase"),
        (OutlineEntry::Block(_), is_open) => (if is_open { "▾ " } else { "▸ " }, "block"),
        (OutlineEntry::Function(_), is_open) => (if is_open { "▾ " } else { "▸ " }, "function"),
    };
    let has_failure = cx.document.failure_step().is_some_and(|step| steps.contains(step));
    let wrong = cx.document.verdicts().wrong_in(steps);
    let (mark, colour) = if has_failure { ("! ", colours.error) } else { ("", colours.weak) };
    let finding = if wrong > 0 { format!("; wrong steps: {wrong}") } else { String::new() };
    Row::default()
        .text(format!("{indent}{arrow}"), colours.weak)
        .text(if wrong > 0 { "≠ " } else { "" }, colours.violated)
        .text(
            &name,
            match entry {
                _ if wrong > 0 => colours.violated,
                OutlineEntry::Function(at) if !cx.document.is_own(at) => colours.weak,
                _ => colours.text,
            },
        )
        .tag(format!("{mark}{}", steps.len()), colour)
        .label(format!("{kind} {name}{finding}"))
        .on_click(Motion::ToStep(steps.start))
}

pub fn block_title(block: &Block) -> String {
    match (block.number, &*block.name) {
        (Some(number), "") => format!("bb.{number}"),
        (Some(number), name) => format!("bb.{number}.{name}"),
        (None, "") => "unnamed block".to_owned(),
        (None, name) => name.to_owned(),
    }
}
