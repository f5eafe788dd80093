//! Remembers the size of each panel that the user drags. The others keep their share of the window.

use eframe::egui::containers::panel::PanelState;
use eframe::egui::{Context, Id, Pos2, Rect, Vec2};

use crate::session::{Session, Settings};

const WIDTH: usize = 0;
const HEIGHT: usize = 1;

/// Each panel's id, what dragging changes, and what a screen reader calls its edge.
const PANELS: [(&str, usize, &str); 6] = [
    ("left", WIDTH, "Left divider"),
    ("right", WIDTH, "Right divider"),
    ("outline", HEIGHT, "Upper left divider"),
    ("step", HEIGHT, "Upper right divider"),
    ("worklist", HEIGHT, "Lower right divider"),
    ("open pane", HEIGHT, "Bottom divider"),
];

pub fn restore(context: &Context, settings: &Settings) {
    for (name, ..) in PANELS {
        let Some(&size) = settings.panels.get(name) else { continue };
        let state = PanelState { outer_rect: Rect::from_min_size(Pos2::ZERO, Vec2::splat(size.into())) };
        context.data_mut(|data| data.insert_persisted(Id::new(name), state));
    }
}

/// Call it after the panels are drawn.
pub fn follow(context: &Context, session: &mut Session) {
    for (name, axis, label) in PANELS {
        // egui has no public name for a panel's edge.
        let edge = Id::new(name).with("__resize");
        if context.viewport(|viewport| viewport.this_pass.widgets.contains(edge)) {
            context.accesskit_node_builder(edge, |node| node.set_label(label));
        }
        if context.drag_stopped_id() == Some(edge)
            && let Some(state) = PanelState::load(context, Id::new(name))
        {
            let size = state.size()[axis].round() as u16;
            session.update_settings(|settings| _ = settings.panels.insert(name.to_owned(), size));
        }
    }
}
