//! One frame: keys and new events go into the session, the panels draw it, and their actions follow.

use std::sync::Arc;
use std::time::Duration;

use eframe::egui::{CentralPanel, Context, Frame, Margin, Panel, Ui};

use super::graph::GraphPanel;
use super::panels::side_by_side::SideBySide;
use super::panels::{
    banners, dialogs, history, hvx, indvars, lists, menu, node, outline, pane, scope, start, step, step_controls,
    timeline, worklist,
};
use super::step_context::StepContext;
use super::widgets::OnClick;
use super::{commands, sizes, style};
use crate::session::{Action, DetailTab, FileAction, Launch, PathPurpose, Session, ViewAction};
use crate::trace::Pass;
use crate::view::LegendFor;

/// How far a panel may outgrow its share of the window. Even then the graph and the tabs have room.
const MAX_GROWTH: f32 = 1.3;

pub struct App {
    pub session: Session,
    panels: Panels,
}

/// What the panels remember between frames: caches and the camera, never a fact about the trace.
#[derive(Default)]
struct Panels {
    graph: GraphPanel,
    step: step::StepPanel,
    history: history::HistoryPanel,
    hvx: hvx::HvxPanel,
    indvars: indvars::IndvarsPanel,
    pane: pane::PanePanel,
    side_by_side: SideBySide,
}

impl App {
    pub fn new(context: &Context, launch: Launch) -> App {
        style::install(context);
        sizes::restore(context, launch.store.settings());
        let context = context.clone();
        let session = Session::new(launch, Arc::new(move || context.request_repaint_after(Duration::from_millis(1))));
        App { session, panels: Panels::default() }
    }

    pub fn frame(&mut self, ui: &mut Ui) {
        self.session.note_system_theme(style::system_is_dark(ui));
        let dropped = ui.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()));
        let dropped = dropped.map(|path| FileAction::UsePath(PathPurpose::Open, path).into());
        for action in commands::take_keys(ui.ctx(), &self.session).into_iter().chain(dropped) {
            self.session.apply(action);
        }
        if let Some(delay) = self.session.poll(Duration::from_secs_f64(ui.input(|input| input.time))) {
            ui.ctx().request_repaint_after(delay);
        }
        style::follow_theme(ui, self.session.view_state().theme);
        match is_side_by_side(&self.session) {
            true => self.panels.side_by_side.queue(self.session.take_camera_moves()),
            false => self.panels.graph.queue(self.session.take_camera_moves()),
        }

        if let Some(text) = self.session.take_copied_text() {
            ui.ctx().copy_text(text);
        }

        let mut actions = Vec::new();
        self.panels.show(ui, &self.session, &mut actions);
        sizes::follow(ui.ctx(), &mut self.session);
        for action in actions {
            self.session.apply(action);
            ui.ctx().request_repaint();
        }
    }
}

impl Panels {
    fn show(&mut self, ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
        Panel::top("menu").show(ui, |ui| menu::show(ui, session, actions));
        let cx = session.document().and_then(|document| StepContext::new(session, document));
        Panel::bottom("step_controls").frame(style::bar_frame(ui)).show(ui, |ui| {
            if let Some(cx) = cx {
                let mut marks = lists::marks(cx, &style::Colours::of(ui));
                marks.extend(self.history.marks(ui, cx));
                timeline::show(ui, cx, &marks, actions);
            }
            step_controls::show(ui, session, actions);
        });
        let is_ir = cx.is_some_and(|cx| cx.trace.is_ir());
        if is_side_by_side(session) {
            banners::show_failed_action(ui, session, actions);
            self.side_by_side.show(ui, session, self.legend(session, is_ir), actions);
            return dialogs::show(ui, session, actions);
        }
        if let Some(cx) = cx {
            self.hvx.follow(cx);
            self.show_sides(ui, cx, actions);
            self.graph.highlight = self.pane.show(ui, cx, actions);
        }
        // Without the margin the graph would take the drags that are meant for the dividers beside it.
        let margin = Margin::symmetric(ui.style().interaction.resize_grab_radius_side.ceil() as i8, 0);
        CentralPanel::no_frame().frame(Frame::new().fill(style::canvas(ui)).inner_margin(margin)).show(ui, |ui| {
            banners::show(ui, session, actions);
            match cx {
                Some(cx) => {
                    let bar = scope::ScopeBar::reserve(ui, cx);
                    self.graph.show(ui, cx, self.legend(session, is_ir), actions);
                    bar.show(ui, cx, self.graph.scene(), actions);
                }
                None => start::show(ui, session, actions),
            }
        });
        dialogs::show(ui, session, actions);
    }

    fn legend(&self, session: &Session, is_ir: bool) -> LegendFor {
        match session.document().and_then(|document| document.step()?.inner()) {
            _ if is_ir => LegendFor::Ir,
            Some(_) => LegendFor::Legalizer,
            None => self.hvx.legend(),
        }
    }

    fn show_sides(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let room = ui.available_size();
        let side = |panel: Panel, share: f32| {
            panel
                .default_size(room.x * share)
                .size_range(150.0..=(room.x * share * MAX_GROWTH).max(150.0))
                .resizable(true)
        };
        let upper = |name: &'static str, share: f32| {
            let heights = 60.0..=(room.y * share * MAX_GROWTH).max(60.0);
            Panel::top(name).default_size(room.y * share).size_range(heights).resizable(true)
        };
        let (outer, inner) = (Frame::new().fill(ui.visuals().panel_fill), style::section_frame(ui));
        side(Panel::left("left"), 0.19).frame(outer).show(ui, |ui| {
            upper("outline", 0.32).frame(inner).show(ui, |ui| outline::show(ui, cx, actions));
            CentralPanel::no_frame().frame(inner).show(ui, |ui| lists::show(ui, cx, actions));
        });
        side(Panel::right("right"), 0.28).frame(outer).show(ui, |ui| {
            let is_indvars = cx.trace.pass() == Pass::Indvars;
            let [step, worklist] = match is_indvars {
                true => [upper("step", 0.3), upper("worklist", 0.34)],
                false => [upper("step", 0.38), upper("worklist", 0.24)],
            };
            step.frame(inner).show(ui, |ui| self.step.show(ui, cx, actions));
            worklist.frame(inner).show(ui, |ui| match self.hvx.applies() {
                _ if is_indvars => self.indvars.show(ui, cx, actions),
                true => self.hvx.show(ui, cx, actions),
                false => worklist::show(ui, cx, actions),
            });
            CentralPanel::no_frame().frame(inner).show(ui, |ui| self.show_tabs(ui, cx, actions));
        });
    }

    fn show_tabs(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let current = cx.session.view_state().tab;
        ui.horizontal(|ui| {
            for (tab, title) in [(DetailTab::Node, "Node"), (DetailTab::History, "History")] {
                ui.selectable_label(tab == current, title).on_click(actions, ViewAction::ShowTab(tab));
            }
        });
        match current {
            DetailTab::History => self.history.show(ui, cx, actions),
            DetailTab::Node => node::show(ui, cx, actions),
        }
    }
}

fn is_side_by_side(session: &Session) -> bool {
    session.baseline().is_some_and(|baseline| baseline.is_shown)
}
