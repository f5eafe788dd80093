//! Lane maps: for each stage, wires from its operands' lanes down to its own.
//!
//! A cell names the input lane that it holds in the end, as `a2`, so that a lane can be followed without its colour.

use eframe::egui::{
    Align2, Color32, FontId, Label, Rect, RichText, ScrollArea, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo,
    WidgetType, pos2, vec2,
};

use crate::analysis::lanes::{Lane, LaneMap, Outcome, Stage, Vector};
use crate::analysis::selected_shuffle::selection_around;
use crate::graph::{NodeId, syntax};
use crate::gui::step_context::{StepContext, StepKey};
use crate::gui::style::{self, Colours};
use crate::gui::widgets::OnClick;
use crate::report::lanes;
use crate::session::{Action, ViewAction};

const FONT: FontId = FontId::monospace(11.0);
const ROW: f32 = 17.0;
const WIRES: f32 = 44.0;
const STRIP: f32 = 7.0;
const GAP: f32 = 6.0;
const STAGE_GAP: f32 = 20.0;
const MIN_STAGE_WIDTH: f32 = 130.0;
/// For the number of a table row's first lane.
const MARGIN: f32 = 36.0;
/// Wires that lie closer would be one blot.
const MIN_PITCH: f32 = 1.0;
/// The width of a selection's stage, for each byte of the shuffle. It lets several stand side by side.
const BYTE_PITCH: f32 = 2.5;
const MAX_SELECTION_STAGE_WIDTH: f32 = 420.0;

#[derive(Default)]
pub struct LanesPanel {
    key: Option<(StepKey, Option<NodeId>)>,
    map: Option<LaneMap>,
    hovered: Option<Lane>,
    /// The stage of a selection whose table is open. The result, until another is clicked.
    table_stage: Option<usize>,
}

struct Drawing<'a> {
    map: &'a LaneMap,
    colours: Colours,
    /// Wide enough for the longest name of a lane.
    cell_width: f32,
    /// The path of the lane that was hovered in the frame before.
    highlighted: Vec<Lane>,
    wrong: Vec<Lane>,
    /// The path of the first wrong lane.
    wrong_path: Vec<Lane>,
    hovered: Option<Lane>,
    table_stage: usize,
}

impl LanesPanel {
    /// The step's fold or selection, unless a shuffle outside it is selected.
    pub fn follow(&mut self, cx: StepContext<'_>) {
        let key = (cx.step_key(), cx.document.inspected());
        if self.key.replace(key) == Some(key) {
            return;
        }
        let (before, after) = (&cx.position.before.dag, &cx.position.after.dag);
        let (trace, step) = (cx.trace, cx.step);
        let fold = match selection_around(trace, step) {
            Some(first) if first == step => LaneMap::of_selection(trace, step, before),
            Some(first) => LaneMap::of_selection(trace, first, &trace.state_before(first).dag),
            None => LaneMap::of_fold(trace.step(step), before, after),
        };
        let in_fold = |id| fold.iter().flat_map(|fold| &fold.stages).any(|stage| stage.node == Some(id));
        let map_of = |id| LaneMap::of_node(cx.position.dag_with(id), cx.position.node(id)?);
        let single = key.1.filter(|&id| !in_fold(id)).and_then(map_of);
        (self.map, self.hovered, self.table_stage) = (single.or(fold), None, None);
    }

    /// What there is to see, for when the tab is not open.
    pub fn button_title(&self) -> Option<String> {
        let map = self.map.as_ref()?;
        Some(match map.outcome {
            Some(Outcome::Selected { .. } | Outcome::Unchecked(_)) => "Show the selection's lanes".to_owned(),
            Some(_) => "Show how the masks compose".to_owned(),
            None => format!("Show the lanes of {}", map.stages.first()?.node?),
        })
    }

    pub fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let Some(map) = &self.map else {
            ui.weak("Select a vector_shuffle, or go to a step that combines or selects one, to follow its lanes.");
            return;
        };
        let digits = (map.width - 1).to_string().len();
        let highlighted = self.hovered.iter().flat_map(|&lane| map.path(lane)).collect();
        let cell_width = 7.0 * digits as f32 + 14.0;
        let wrong: Vec<Lane> = map.wrong_lanes().collect();
        let wrong_path = wrong.iter().take(1).flat_map(|&lane| map.path(lane)).collect();
        let (colours, table_stage) = (Colours::of(ui), self.table_stage.unwrap_or(map.stages.len() - 1));
        let mut drawing =
            Drawing { map, colours, cell_width, highlighted, wrong, wrong_path, hovered: None, table_stage };
        ScrollArea::vertical().id_salt("lanes").auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
            drawing.show_summary(ui, actions);
            // A wrong lane must not lie below a hundred stages.
            if !drawing.wrong.is_empty() {
                drawing.show_bytes(ui);
            }
            drawing.show_stages(ui);
            if map.is_selection() && drawing.wrong.is_empty() {
                drawing.show_bytes(ui);
            }
        });
        self.table_stage = Some(drawing.table_stage);
        if std::mem::replace(&mut self.hovered, drawing.hovered) != drawing.hovered {
            ui.ctx().request_repaint();
        }
    }
}

impl Drawing<'_> {
    fn show_summary(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.horizontal_wrapped(|ui| {
            for (input, value) in self.map.inputs.iter().enumerate() {
                let text = RichText::new(format!("{} = {value}", letter(input))).monospace().color(self.ink(input));
                ui.small_button(text).on_click(actions, ViewAction::Reveal(value.node));
            }
            ui.weak(if self.map.is_selection() { "· = no byte of an input" } else { "u = undefined" });
            if let Some(verdict) = lanes::verdict(self.map) {
                let is_error = matches!(self.map.outcome, Some(Outcome::Refused(_))) || !self.wrong.is_empty();
                ui.colored_label(if is_error { self.colours.error } else { self.colours.text }, verdict);
            }
        });
    }

    fn show_bytes(&mut self, ui: &mut Ui) {
        ui.add_space(GAP / 2.0);
        ui.strong(format!("The bytes of {}", lanes::title(&self.map.stages[self.table_stage])));
        self.show_table(ui, self.table_stage, ui.available_width() - GAP);
    }

    /// Side by side while they fit.
    fn show_stages(&mut self, ui: &mut Ui) {
        let (map, room) = (self.map, ui.available_width() - GAP);
        let (mut lines, mut used): (Vec<Vec<(usize, f32)>>, f32) = (Vec::new(), f32::INFINITY);
        for (index, stage) in map.stages.iter().enumerate() {
            let width = match map.is_selection() {
                true => (map.width as f32 * BYTE_PITCH).min(MAX_SELECTION_STAGE_WIDTH).max(self.span(stage, MIN_PITCH)),
                false => self.span(stage, self.cell_width),
            };
            let width = width.max(MIN_STAGE_WIDTH).min(room);
            if used + width > room {
                lines.push(Vec::new());
                used = 0.0;
            }
            used += width + STAGE_GAP;
            lines.last_mut().expect("the first stage starts a line").push((index, width));
        }
        for line in lines {
            ui.add_space(GAP / 2.0);
            ui.horizontal_top(|ui| {
                ui.spacing_mut().item_spacing = vec2(STAGE_GAP, 2.0);
                for (index, width) in line {
                    ui.vertical(|ui| self.show_stage(ui, index, width));
                }
            });
        }
    }

    /// The width of a stage's wires, when each lane is `pitch` wide.
    fn span(&self, stage: &Stage, pitch: f32) -> f32 {
        self.operands_span(stage, pitch).max(stage.mask.len() as f32 * pitch)
    }

    fn operands_span(&self, stage: &Stage, pitch: f32) -> f32 {
        let spans = drawn_operands(stage).into_iter().map(|vector| self.map.width_of(vector) as f32 * pitch + GAP);
        spans.sum::<f32>() - GAP
    }

    fn show_stage(&mut self, ui: &mut Ui, index: usize, width: f32) {
        let (map, stage) = (self.map, &self.map.stages[index]);
        ui.set_width(width);
        let gaps = self.span(stage, 0.0);
        let pitch = (width - gaps) / (self.span(stage, 1.0) - gaps);
        if map.is_selection() {
            if ui.selectable_label(self.table_stage == index, RichText::new(lanes::title(stage)).strong()).clicked() {
                self.table_stage = index;
            }
            return self.show_wires(ui, index, vec2(pitch, STRIP));
        }
        let origin = if stage.node.is_none() { " (worked out)" } else { "" };
        ui.add(Label::new(RichText::new(lanes::title(stage) + origin).strong()).truncate());
        if self.span(stage, self.cell_width) <= width {
            ui.add(Label::new(RichText::new(syntax::mask(&stage.mask)).font(FONT)).truncate());
            self.show_wires(ui, index, vec2(self.cell_width, ROW));
        } else {
            if pitch >= MIN_PITCH {
                self.show_wires(ui, index, vec2(pitch, STRIP));
            }
            self.show_table(ui, index, width);
        }
    }

    fn show_wires(&mut self, ui: &mut Ui, index: usize, cell: Vec2) {
        let (map, stage) = (self.map, &self.map.stages[index]);
        let width = self.span(stage, cell.x);
        let (_, area) = ui.allocate_space(vec2(width, ROW + 2.0 * cell.y + WIRES + GAP));
        if !ui.is_rect_visible(area) {
            return;
        }
        let at = |left: f32, down: f32, lane: usize| {
            Rect::from_min_size(area.min + vec2(left + lane as f32 * cell.x, ROW + down), cell)
        };
        let (mut operands, mut left) = (Vec::new(), (width - self.operands_span(stage, cell.x)) / 2.0);
        for vector in drawn_operands(stage) {
            let corner = at(left, -1.0, 0).min;
            ui.painter().text(corner, Align2::LEFT_BOTTOM, lanes::name(map, vector), FONT, self.colours.weak);
            (0..map.width_of(vector)).for_each(|lane| self.show_cell(ui, at(left, 0.0, lane), (vector, lane), false));
            operands.push((vector, left));
            left += map.width_of(vector) as f32 * cell.x + GAP;
        }
        let (indent, mut marked) = ((width - stage.mask.len() as f32 * cell.x) / 2.0, Vec::new());
        for number in 0..stage.mask.len() {
            let (lane, to) = ((Vector::Stage(index), number), at(indent, cell.y + WIRES, number));
            self.show_cell(ui, to, lane, cell.y == ROW);
            let Some((vector, source)) = map.source(lane) else { continue };
            let Some(&(_, left)) = operands.iter().find(|operand| operand.0 == vector) else { continue };
            let ends = [at(left, 0.0, source).center_bottom(), to.center_top()];
            let ink = map.origin(lane).map_or(self.colours.weak, |(input, _)| self.ink(input));
            if self.highlighted.contains(&lane) {
                marked.push((ends, self.colours.text));
            } else if self.wrong_path.contains(&lane) {
                marked.push((ends, self.colours.error));
            } else if map.is_selection() && map.origin(lane).is_none() {
                // Half of a pair is often padding, and its wires would hide the others.
                continue;
            } else if cell.y == ROW && self.highlighted.is_empty() {
                ui.painter().line_segment(ends, Stroke::new(1.3, ink));
            } else {
                ui.painter().line_segment(ends, Stroke::new(1.0, ink.gamma_multiply(0.45)));
            }
        }
        for (ends, colour) in marked {
            ui.painter().line_segment(ends, Stroke::new(2.5, colour));
        }
    }

    /// Rows of a power of two, so that a pattern in the mask shows as one in the columns.
    fn show_table(&mut self, ui: &mut Ui, index: usize, width: f32) {
        let count = self.map.stages[index].mask.len();
        let fitting = (((width - MARGIN) / self.cell_width) as usize).clamp(1, count);
        let columns = 1 << fitting.ilog2();
        let cell = vec2(((width - MARGIN) / columns as f32).min(1.5 * self.cell_width), ROW);
        let rows = count.div_ceil(columns);
        let (_, area) = ui.allocate_space(vec2(width, rows as f32 * ROW));
        for row in 0..rows {
            let corner = pos2(area.left() + MARGIN, area.top() + row as f32 * ROW);
            if !ui.is_rect_visible(Rect::from_min_size(corner, cell)) {
                continue;
            }
            let first = row * columns;
            ui.painter().text(corner + vec2(-GAP, ROW / 2.0), Align2::RIGHT_CENTER, first, FONT, self.colours.weak);
            for lane in first..count.min(first + columns) {
                let rect = Rect::from_min_size(corner + vec2((lane - first) as f32 * cell.x, 0.0), cell);
                self.show_cell(ui, rect, (Vector::Stage(index), lane), true);
            }
        }
    }

    /// A lane may be drawn several times, and is announced once.
    fn show_cell(&mut self, ui: &Ui, rect: Rect, lane: Lane, is_announced: bool) {
        let (map, painter, origin) = (self.map, ui.painter(), self.map.origin(lane));
        let ink = origin.map_or(self.colours.weak, |(input, _)| self.ink(input));
        let is_wrong = self.wrong.contains(&lane);
        if rect.height() < ROW && is_wrong {
            painter.rect_filled(rect.with_max_y(rect.bottom() + GAP), 0.0, self.colours.error);
        } else if rect.height() < ROW {
            // Paler towards the input's first lane, so that a strip shows the order of its lanes.
            let shade = |(_, lane): (usize, usize)| 0.35 + 0.65 * lane as f32 / map.width as f32;
            let fill = origin.map_or(self.colours.track, |it| style::canvas(ui).lerp_to_gamma(ink, shade(it)));
            painter.rect_filled(rect, 0.0, fill);
        } else {
            let fill = style::canvas(ui).lerp_to_gamma(ink, if origin.is_some() { 0.22 } else { 0.0 });
            painter.rect_filled(rect.shrink(0.5), 2.0, fill);
            let (text, colour) = match origin {
                Some((input, lane)) => (format!("{}{lane}", letter(input)), self.colours.text),
                None => (if map.is_selection() { "·" } else { "u" }.to_owned(), ink),
            };
            if is_wrong {
                painter.rect_stroke(rect, 2.0, Stroke::new(2.0, self.colours.error), StrokeKind::Inside);
            }
            painter.text(rect.center(), Align2::CENTER_CENTER, text, FONT, colour);
        }
        if self.highlighted.contains(&lane) {
            painter.rect_stroke(rect, 2.0, Stroke::new(1.5, self.colours.text), StrokeKind::Inside);
        }
        let response = ui.interact(rect, ui.id().with((rect.left().to_bits(), rect.top().to_bits())), Sense::hover());
        if is_announced {
            response.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, lanes::provenance(map, lane)));
        }
        if response.hovered() {
            self.hovered = Some(lane);
            response.on_hover_text(match lane {
                (Vector::Stage(stage), number) if !map.is_selection() => {
                    let entry = map.stages[stage].mask[number].map_or("u".to_owned(), |entry| entry.to_string());
                    format!("{}\nmask[{number}] = {entry}", lanes::provenance(map, lane))
                }
                _ => lanes::provenance(map, lane),
            });
        }
    }

    fn ink(&self, input: usize) -> Color32 {
        let Colours { added, changed, nested, weak, .. } = self.colours;
        [added, changed, nested, weak][input % 4]
    }
}

fn drawn_operands(stage: &Stage) -> Vec<Vector> {
    let mut operands: Vec<Vector> = stage.operands.iter().copied().filter(|&it| it != Vector::Undefined).collect();
    operands.dedup();
    operands
}

fn letter(input: usize) -> char {
    ('a'..='t').nth(input).unwrap_or('?')
}
