//! The bar above the graph, which says what is compared and what is left out.

use eframe::egui::{Align, Label, Layout, Rect, RichText, Ui, UiBuilder, vec2};

use crate::gui::commands::{self, Command};
use crate::gui::step_context::StepContext;
use crate::gui::style::Colours;
use crate::gui::widgets::OnClick;
use crate::session::{Action, DiffRange, ScopeAction};
use crate::view::{Neighborhood, Scene, Side};

const ROW_HEIGHT: f32 = 24.0;

/// The bar's rows. They are filled after the graph is drawn, since they count what its scene leaves out.
pub struct ScopeBar {
    comparison: Option<Rect>,
    part: Option<Rect>,
}

impl ScopeBar {
    pub fn reserve(ui: &mut Ui, cx: StepContext<'_>) -> ScopeBar {
        let mut row = |is_needed: bool| is_needed.then(|| ui.allocate_space(vec2(ui.available_width(), ROW_HEIGHT)).1);
        ScopeBar {
            comparison: row(cx.document.diff_range() != DiffRange::Step),
            part: row(cx.view().near.is_some() || cx.document.is_whole_unreadable()),
        }
    }

    pub fn show(self, ui: &mut Ui, cx: StepContext<'_>, scene: Option<&Scene>, actions: &mut Vec<Action>) {
        if let Some(rect) = self.comparison {
            let button = match cx.document.diff_range() {
                DiffRange::Phase => ("One step", ScopeAction::TogglePhase),
                _ => ("Clear the anchor", ScopeAction::ToggleAnchor),
            };
            show_row(ui, rect, comparison(cx, Colours::of(ui)), &[button], actions);
        }
        let (Some(rect), Some(scene)) = (self.part, scene) else { return };
        let Some(near) = cx.view().near else {
            let text = format!("The whole block: {} nodes", cx.position.after.dag.len());
            return show_row(ui, rect, text.into(), &[("The step alone", ScopeAction::ToggleWhole)], actions);
        };
        let mut text = format!(
            "{}: {} nodes hidden",
            if near.is_step_alone { "The step alone" } else { "Neighbourhood" },
            scene.hidden.nodes
        );
        if scene.hidden.changes > 0 {
            text += &format!(", {} of them changed", scene.hidden.changes);
        }
        let mut buttons =
            vec![("+ Operands", ScopeAction::Expand(Side::Operands)), ("+ Users", ScopeAction::Expand(Side::Users))];
        buttons.extend(
            (near.of_step_alone(false) != Neighborhood::default()).then_some(("Collapse", ScopeAction::Collapse)),
        );
        buttons.push(("Whole block", ScopeAction::ToggleWhole));
        show_row(ui, rect, text.into(), &buttons, actions);
    }
}

fn comparison(cx: StepContext<'_>, colours: Colours) -> RichText {
    let (document, step) = (cx.document, cx.step);
    let text = match (document.diff_range(), document.compared_steps()) {
        _ if !cx.view().diff => format!("The diff is off: this is the graph after step {step}"),
        (DiffRange::Anchor(anchor), Some((first, last))) => {
            format!("Net change from after step {} to after step {last}; the anchor is step {anchor}", first - 1)
        }
        (DiffRange::Anchor(anchor), None) if anchor != step => {
            let text = format!("The anchor, step {anchor}, is in another block: showing step {step} alone");
            return RichText::new(text).color(colours.error);
        }
        (_, Some((first, last))) => {
            format!("Net change of {}, steps {first} to {last}", document.trace().place(step).phase.title())
        }
        (_, None) => format!("Anchored at step {step}: go to another step to compare"),
    };
    text.into()
}

fn show_row(ui: &mut Ui, rect: Rect, text: RichText, buttons: &[(&str, ScopeAction)], actions: &mut Vec<Action>) {
    ui.painter().rect_filled(rect.expand2(vec2(0.0, ui.spacing().item_spacing.y)), 0.0, ui.visuals().panel_fill);
    let row = UiBuilder::new().id_salt(buttons[0].0).max_rect(rect.shrink2(vec2(8.0, 0.0)));
    let mut ui = ui.new_child(row.layout(Layout::right_to_left(Align::Center)));
    for &(title, action) in buttons.iter().rev() {
        let hint = commands::for_action(&action.into()).map(Command::tooltip);
        ui.small_button(title).on_hover_text(hint.unwrap_or_default()).on_click(actions, action);
    }
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| ui.add(Label::new(text).truncate()));
}
