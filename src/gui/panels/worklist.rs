//! The combiner's worklist after the step, the next to be popped first.

use eframe::egui::Ui;

use crate::graph::{NodeId, syntax};
use crate::gui::rows::{Row, Rows};
use crate::gui::step_context::StepContext;
use crate::gui::style::{self, Colours};
use crate::session::{Action, Motion, NodeMotion, ViewAction};

pub fn show(ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
    ui.take_available_space();
    let (trace, position) = (cx.trace, cx.position);
    let queued: Vec<NodeId> = position.after.worklist.iter().collect();
    let is_combining = cx.place().phase.phase.is_combine();
    ui.horizontal(|ui| {
        style::heading(ui, "Worklist");
        ui.weak(match queued.len() {
            0 if !trace.capabilities().worklist => "unknown: a debug log does not show it".to_owned(),
            0 if is_combining => "empty after this step".to_owned(),
            0 => "only the combine phases have one".to_owned(),
            count => format!("{count} after this step, next on top"),
        });
    });
    let colours = Colours::of(ui);
    Rows::new("worklist rows", queued.len()).follow(Some(0), cx.step_key()).show(ui, actions, |index| {
        let id = queued[index];
        let line = position.node(id).map_or(id.to_string(), |node| syntax::brief_line(&position.after.dag, node));
        let row = Row::default().text(&line, colours.text).current(cx.document.selected() == Some(id));
        let row = row.on_click(ViewAction::Reveal(id));
        let history = cx.document.history(cx.step);
        let Some(push) = history.lifetime(id).and_then(|lifetime| lifetime.push_before(cx.step)) else {
            return row;
        };
        let is_new = push.step == cx.step && !push.is_initial();
        let (state, colour) = if is_new { ("pushed", colours.added) } else { ("queued", colours.weak) };
        row.label(format!("{state} {line}"))
            .tag(format!("{}{} · {}", push.brief(), if push.is_inferred() { "?" } else { "" }, push.step), colour)
            .on_tag_click(format!("why {id}: {}", push.sentence()), Motion::Node(NodeMotion::To(push.step, id)))
    });
}
