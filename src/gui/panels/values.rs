//! Inputs to type, and beside them every value in full.

use std::rc::Rc;

use eframe::egui::{
    Align, Color32, FontId, Id, Label, Layout, RichText, ScrollArea, TextEdit, Ui, WidgetInfo, WidgetType, vec2,
};

use crate::analysis::step_values::{self, Reading, StepValues};
use crate::eval::TargetInfo;
use crate::graph::{Node, Opcode, Type, Value};
use crate::gui::rows::{self, Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::report::values;
use crate::session::{Action, ValueAction, ViewAction};
use crate::view::value_text;

const FIELD_HEIGHT: f32 = 20.0;
const FONT: FontId = FontId::monospace(12.0);

#[derive(Default)]
pub struct ValuesPanel {
    /// What `rows` were made for: the values, whether as a diff, and the width.
    key: Option<(Rc<StepValues>, bool, usize)>,
    /// Each is a value, and which of the rows that it takes. Only those on screen are put into words.
    rows: Vec<(Value, usize)>,
}

impl ValuesPanel {
    pub fn show(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let flow = cx.document.flow_or_blank(&cx.view()).filter(|_| !cx.trace.is_ir());
        let Some(flow) = flow else {
            ui.weak("Values flow through DAGs only.");
            return;
        };
        ui.columns(2, |columns| {
            show_inputs(&mut columns[0], cx, &flow, actions);
            self.show_values(&mut columns[1], cx, &flow, actions);
        });
    }

    fn show_values(&mut self, ui: &mut Ui, cx: StepContext<'_>, flow: &Rc<StepValues>, actions: &mut Vec<Action>) {
        // On this side, so that the fields hold still under the cursor.
        match cx.document.typing_error() {
            Some((value, error)) => ui.colored_label(Colours::of(ui).error, format!("{value}: {error}")),
            None => ui.add(Label::new(RichText::new(values::title(flow)).weak()).truncate()),
        };
        let (diff, columns, colours) = (cx.view().diff, rows::columns(ui), Colours::of(ui));
        let type_of = |value: Value| cx.position.node(value.node).and_then(|node| node.value_type(value.result));
        let line = |value: Value| value_text::line(flow, value, type_of(value).unwrap_or(Type::UNKNOWN), diff);
        let wrapped = |value: Value| line(value).map_or(Vec::new(), |line| rows::wrap(&line, columns));
        if !self.key.as_ref().is_some_and(|old| Rc::ptr_eq(&old.0, flow) && (old.1, old.2) == (diff, columns)) {
            let height = |value: Value| match flow.sides(value) {
                [_, None] if !diff => 0,
                sides if sides.iter().flatten().filter_map(|it| it.datum()).any(|it| it.shape().bits() > 64) => {
                    wrapped(value).len()
                }
                _ if flow.differing.is_some_and(|pair| pair.contains(&value)) => wrapped(value).len(),
                _ => 1,
            };
            self.rows = flow.values.iter().flat_map(|&value| (0..height(value)).map(move |at| (value, at))).collect();
            self.key = Some((flow.clone(), diff, columns));
        }
        let aim = cx.document.selected().or(flow.differing.map(|[_, new]| new.node)).or(cx.document.inspected());
        let followed = self.rows.iter().position(|(value, _)| Some(value.node) == aim);
        Rows::new("value rows", self.rows.len()).follow(followed, (cx.step_key(), aim)).show(ui, actions, |index| {
            let (value, part) = self.rows[index];
            let is_whole = part == 0 && self.rows.get(index + 1).is_none_or(|next| next.0 != value);
            let text = match is_whole {
                true => line(value),
                false => wrapped(value).into_iter().nth(part),
            };
            let row = Row::default().text(text.unwrap_or_default(), colour(cx, flow, value, &colours));
            row.current(cx.document.selected() == Some(value.node)).on_click(ViewAction::Reveal(value.node))
        });
    }
}

fn colour(cx: StepContext<'_>, flow: &StepValues, value: Value, colours: &Colours) -> Color32 {
    let [old, new] = flow.sides(value);
    match new.or(old) {
        Some(reading) if reading.is_poison() => colours.violated,
        _ if !cx.position.after.dag.contains(value.node) => colours.removed,
        _ if !cx.position.before.dag.contains(value.node) => colours.added,
        Some(Reading::Wanted | Reading::Unknown) => colours.weak,
        _ => colours.text,
    }
}

fn show_inputs(ui: &mut Ui, cx: StepContext<'_>, flow: &StepValues, actions: &mut Vec<Action>) {
    // The selected node's results can be given too, in place of what it computes.
    let selected = cx.document.selected().and_then(|id| cx.position.node(id));
    let target = TargetInfo::of(&cx.place().function.function);
    let mut fields = flow.inputs.clone();
    let extra = selected.into_iter().flat_map(|node| step_values::results(node, target)).map(|(value, _)| value);
    fields.extend(extra.filter(|value| !flow.inputs.contains(value)));
    ui.add(Label::new(RichText::new("inputs, such as 5, -1, 0xff, 1.5, <1, 2>, undef, poison").weak()).truncate());
    let area = ScrollArea::vertical().id_salt("input fields").auto_shrink(false).min_scrolled_height(0.0);
    area.show_rows(ui, FIELD_HEIGHT, fields.len(), |ui, visible| {
        for &value in &fields[visible] {
            let Some(node) = cx.position.node(value.node) else { continue };
            let size = vec2(ui.available_width(), FIELD_HEIGHT);
            ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), |ui| {
                actions.extend(show_field(ui, cx, flow, value, node));
            });
        }
    });
}

fn show_field(ui: &mut Ui, cx: StepContext<'_>, flow: &StepValues, value: Value, node: &Node) -> Option<Action> {
    let register = node.operands.get(1).filter(|_| node.op() == Opcode::CopyFromReg);
    let name = register.and_then(|it| cx.position.node(it.node)).map_or(&*node.opcode, |it| it.detail.trim());
    let title = format!("{value}: {} {name}", node.type_name(value.result).unwrap_or_default());
    let width = (ui.available_width() * 0.42).min(220.0);
    ui.allocate_ui_with_layout(vec2(width, FIELD_HEIGHT), Layout::left_to_right(Align::Center), |ui| {
        ui.set_min_width(width);
        ui.add(Label::new(RichText::new(title).font(FONT)).truncate());
    });
    let typed = cx.document.typed(value);
    let given = flow.sides(value).into_iter().flatten().find(|it| it.is_input()).and_then(Reading::datum);
    let mut text = typed.map(|typed| typed.text.clone()).or(given.map(ToString::to_string)).unwrap_or_default();
    let hint = if flow.inputs.binary_search(&value).is_ok() { "unknown" } else { "as computed" };
    let colour = typed.and_then(|typed| typed.error.as_ref()).map(|_| Colours::of(ui).error);
    let label = format!("Input {value}");
    let edit = TextEdit::singleline(&mut text).id(Id::new(&label)).font(FONT).hint_text(hint).text_color_opt(colour);
    let field = ui.add(edit.desired_width(f32::INFINITY));
    field.widget_info(|| WidgetInfo::labeled(WidgetType::TextEdit, true, &label));
    field.changed().then(|| ValueAction::Type(value, text).into())
}
