//! Two bars to scrub: the current block by phase and, when there are other blocks, the whole trace by function.

use eframe::egui::{
    Align2, Color32, FontId, Rangef, Rect, Response, Sense, Stroke, Ui, WidgetInfo, WidgetType, pos2, vec2,
};

use crate::gui::step_context::StepContext;
use crate::gui::style::{self, Colours};
use crate::session::{Action, Motion};
use crate::trace::{StepId, StepRange};

/// Every phase is wide enough to click, even with one step.
const MIN_PHASE_WIDTH: f32 = 16.0;
/// Room for this many sets of marks is always kept, so that the graph does not move when one appears.
const LANES: usize = 2;
const LANE_HEIGHT: f32 = 6.0;

/// Steps to point out. Each set has a lane of its own under the block's bar, and shows on the trace's bar too.
pub struct TimelineMarks<'a> {
    /// What the marks mean, for the hover text and screen readers.
    pub label: String,
    /// In rising order. Drawing costs by the pixel, so there may be any number.
    pub steps: &'a [StepId],
    /// Drawn as a line through the marks.
    pub span: Option<StepRange>,
    pub colour: Color32,
}

/// A part of a bar, over which steps are spread evenly.
struct Segment {
    steps: StepRange,
    across: Rangef,
}

pub fn show(ui: &mut Ui, cx: StepContext<'_>, marks: &[TimelineMarks<'_>], actions: &mut Vec<Action>) {
    show_block(ui, cx, marks, actions);
    if cx.trace.blocks().len() > 1 {
        show_trace(ui, cx, marks, actions);
    }
}

fn show_block(ui: &mut Ui, cx: StepContext<'_>, marks: &[TimelineMarks<'_>], actions: &mut Vec<Action>) {
    let (trace, colours) = (cx.trace, Colours::of(ui));
    let block = cx.place().block;
    let phases = &trace.phases()[block.phases.clone()];
    let (bar, response) = allocate(ui, 28.0 + LANES as f32 * LANE_HEIGHT, "Block timeline");
    let (bar, lanes) = bar.split_top_bottom_at_y(bar.top() + 28.0);
    let min_width = MIN_PHASE_WIDTH.min(bar.width() / phases.len() as f32);
    let step_width = (bar.width() - min_width * phases.len() as f32) / block.steps.len() as f32;
    let mut segments: Vec<Segment> = Vec::new();
    for span in phases {
        let left = segments.last().map_or(bar.left(), |last| last.across.max);
        let across = Rangef::new(left, left + min_width + step_width * span.steps.len() as f32);
        let segment = Segment { steps: span.steps, across };
        let rect = Rect::from_x_y_ranges(across.shrink(1.0), bar.y_range());
        let is_current = span.steps.contains(cx.step);
        ui.painter().rect_filled(rect, 3.0, if is_current { ui.visuals().selection.bg_fill } else { colours.track });
        let title = ui.painter().layout_no_wrap(span.title().into(), FontId::proportional(11.5), colours.text);
        if title.size().x + 8.0 < rect.width() {
            ui.painter().galley(rect.min + vec2(5.0, 1.0), title, colours.text);
        }
        for x in segment.ticks(trace.changes_in(span.steps)) {
            ui.painter().vline(x, bar.bottom() - 10.0..=bar.bottom() - 2.0, Stroke::new(2.0, colours.changed));
        }
        segments.push(segment);
    }
    let height = lanes.height() / marks.len().max(LANES) as f32;
    for (index, marks) in marks.iter().enumerate() {
        let lane = Rect::from_min_size(lanes.min + vec2(0.0, index as f32 * height), vec2(lanes.width(), height));
        show_marks(ui, marks, &segments, lane.center().y + 1.0);
        let response = ui.interact(lane, response.id.with(index), Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, &marks.label));
    }
    finish(ui, cx, &segments, marks, response, actions);
}

fn show_marks(ui: &Ui, marks: &TimelineMarks<'_>, segments: &[Segment], y: f32) {
    for segment in segments {
        if let Some(span) =
            marks.span.as_ref().filter(|span| span.start < segment.steps.end && segment.steps.start < span.end)
        {
            let x_or = |step: StepId, edge: f32| if segment.steps.contains(step) { segment.x_of(step) } else { edge };
            let across = x_or(span.start, segment.across.min)..=x_or(span.last(), segment.across.max);
            ui.painter().hline(across, y, Stroke::new(1.5, marks.colour));
        }
        for x in segment.ticks(marks.steps) {
            ui.painter().circle_filled(pos2(x, y), 3.0, marks.colour);
        }
    }
}

fn show_trace(ui: &mut Ui, cx: StepContext<'_>, marks: &[TimelineMarks<'_>], actions: &mut Vec<Action>) {
    let (trace, colours) = (cx.trace, Colours::of(ui));
    let (bar, response) = allocate(ui, 14.0, "Trace timeline");
    let x_of = |step: StepId| bar.left() + bar.width() * step.number() as f32 / trace.len() as f32;
    let rect_of = |steps: StepRange| Rect::from_x_y_ranges(x_of(steps.start)..=x_of(steps.end), bar.y_range());
    let painter = ui.painter();
    painter.rect_filled(bar, 3.0, colours.track);
    painter.rect_filled(rect_of(cx.place().block.steps), 0.0, ui.visuals().selection.bg_fill);
    for (span, name) in trace.functions().iter().zip(cx.document.function_names()) {
        let rect = rect_of(span.steps);
        if rect.width() >= 4.0 {
            painter.vline(rect.right(), bar.y_range(), Stroke::new(2.0, ui.visuals().panel_fill));
        }
        if rect.width() >= 7.0 * name.len() as f32 + 8.0 {
            let at = rect.left_center() + vec2(5.0, 0.0);
            painter.text(at, Align2::LEFT_CENTER, name, FontId::proportional(11.0), colours.weak);
        }
    }
    let whole = [Segment { steps: trace.steps(), across: bar.x_range() }];
    for marks in marks {
        show_marks(ui, marks, &whole, bar.bottom());
    }
    finish(ui, cx, &whole, marks, response, actions);
}

fn allocate(ui: &mut Ui, height: f32, label: &str) -> (Rect, Response) {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), height), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Slider, true, label));
    (rect, response)
}

/// Draws the cursor, the failure and the wrong steps, and follows the pointer.
fn finish(
    ui: &Ui,
    cx: StepContext<'_>,
    segments: &[Segment],
    marks: &[TimelineMarks<'_>],
    response: Response,
    actions: &mut Vec<Action>,
) {
    let (colours, bar) = (Colours::of(ui), response.rect);
    let x_of = |step| segments.iter().find(|segment| segment.steps.contains(step)).map(|segment| segment.x_of(step));
    if let Some(x) = cx.document.failure_step().and_then(x_of) {
        ui.painter().vline(x, bar.y_range(), Stroke::new(6.0, colours.error));
    }
    let wrong = cx.document.verdicts().wrong();
    for x in segments.iter().flat_map(|segment| segment.ticks(wrong)) {
        ui.painter().vline(x, bar.y_range(), Stroke::new(4.0, colours.violated));
    }
    if let Some(x) = x_of(cx.step) {
        ui.painter().vline(x, bar.y_range(), Stroke::new(2.0, colours.text));
        ui.painter().circle_filled(pos2(x, bar.bottom() - 1.0), 3.5, colours.text);
    }
    // Over the cursor, which would hide the sign just when it matters.
    for x in segments.iter().flat_map(|segment| segment.ticks(wrong)) {
        let badge = Rect::from_center_size(pos2(x, bar.bottom() - 6.0), vec2(15.0, 13.0));
        ui.painter().rect_filled(badge, 3.0, colours.violated);
        ui.painter().text(badge.center(), Align2::CENTER_CENTER, "≠", FontId::monospace(13.0), style::canvas(ui));
    }
    let Some(pointer) = response.interact_pointer_pos().or(response.hover_pos()) else { return };
    let segment = &segments[segments.partition_point(|segment| segment.across.max < pointer.x).min(segments.len() - 1)];
    let step = segment.step_at(pointer.x);
    if response.interact_pointer_pos().is_some() && step != cx.step {
        actions.push(Motion::ToStep(step).into());
    }
    let place = cx.trace.place(step);
    let function = &cx.document.function_names()[place.block.function];
    let mut lines = vec![format!("step {step} · {} · {function}", place.phase.title())];
    let is_among = |steps: &[StepId]| !step.through(step).select(steps).is_empty();
    lines.extend(marks.iter().filter(|marks| is_among(marks.steps)).map(|marks| marks.label.clone()));
    lines.extend(is_among(wrong).then(|| "This step changes the meaning".to_owned()));
    response.on_hover_text_at_pointer(lines.join("\n"));
}

impl Segment {
    /// Where those of the sorted `steps` lie that are in the segment: one a pixel at most, however many share it.
    fn ticks(&self, steps: &[StepId]) -> impl Iterator<Item = f32> {
        let mut rest = self.steps.select(steps);
        std::iter::from_fn(move || {
            let x = self.x_of(*rest.first()?);
            rest = &rest[rest.partition_point(|&next| self.x_of(next) < x + 1.0).max(1)..];
            Some(x)
        })
    }

    fn x_of(&self, step: StepId) -> f32 {
        self.across.min + self.across.span() * ((step - self.steps.start) as f32 + 0.5) / self.steps.len() as f32
    }

    fn step_at(&self, x: f32) -> StepId {
        let offset = (x - self.across.min) / self.across.span() * self.steps.len() as f32;
        self.steps.start + (offset as usize).min(self.steps.len() - 1)
    }
}
