//! One frame: keys and new events go into the session, the panels draw it, and their actions follow.

use std::sync::Arc;
use std::time::Duration;

use eframe::egui::{self, CentralPanel, Context, Frame, Margin, Ui, vec2};

use super::dock::{Dock, DockEdit, Need};
use super::graph::{GraphPanel, Highlight, Readability};
use super::panels::side_by_side::SideBySide;
use super::panels::{
    banners, dialogs, history, hvx, indvars, lists, menu, node, outline, pane, scope, start, step, step_controls,
    steps, timeline, worklist,
};
use super::step_context::StepContext;
use super::widgets::OnClick;
use super::{commands, style};
use crate::analysis::links::Place;
use crate::session::{
    Action, DetailTab, FileAction, Launch, Pane, Panel, PathPurpose, SearchResults, Session, ViewAction,
};
use crate::trace::Pass;
use crate::view::LegendFor;

/// The graph's usual share of the window's width, and what the bars above and below it take.
const GRAPH_SHARE: f32 = 0.53;
const BARS_HEIGHT: f32 = 170.0;

pub struct App {
    pub session: Session,
    dock: Dock,
    readability: Readability,
    panels: Panels,
}

/// What the panels remember between frames: caches and the camera, never a fact about the trace.
#[derive(Default)]
struct Panels {
    graph: GraphPanel,
    step: step::StepPanel,
    steps: steps::StepList,
    history: history::HistoryPanel,
    hvx: hvx::HvxPanel,
    indvars: indvars::IndvarsPanel,
    pane: pane::PanePanel,
    side_by_side: SideBySide,
    /// What the tab under the graph points at.
    highlight: Highlight,
}

impl App {
    pub fn new(context: &Context, launch: Launch) -> App {
        style::install(context);
        let context = context.clone();
        let session = Session::new(launch, Arc::new(move || context.request_repaint_after(Duration::from_millis(1))));
        App { session, dock: Dock::default(), readability: Readability::default(), panels: Panels::default() }
    }

    pub fn graph(&self) -> &GraphPanel {
        &self.panels.graph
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
        // Not the room that is left now, or opening a tab would change what the graph shows.
        let usual = ui.ctx().content_rect().size() * vec2(GRAPH_SHARE, 1.0) - vec2(0.0, BARS_HEIGHT);
        let room = usual.max(self.panels.graph.size());
        self.session.note_readability(|document, view| self.readability.fits(document, view, room));
        match is_side_by_side(&self.session) {
            true => self.panels.side_by_side.queue(self.session.take_camera_moves()),
            false => self.panels.graph.queue(self.session.take_camera_moves()),
        }
        if let Some(text) = self.session.take_copied_text() {
            ui.ctx().copy_text(text);
        }
        let mut actions = Vec::new();
        if let Some(edit) = self.panels.show(ui, &self.session, &mut self.dock, &mut actions) {
            self.session.update_settings(|settings| match &edit {
                DockEdit::Resized(name, size) => _ = settings.panels.insert(name.clone(), *size),
                // A width would be taken for a height.
                DockEdit::Moved(arrangement) => {
                    (settings.arrangement, settings.panels) = (Some(arrangement.clone()), Default::default())
                }
            });
            ui.ctx().request_repaint();
        }
        for action in actions {
            self.session.apply(action);
            ui.ctx().request_repaint();
        }
    }
}

impl Panels {
    fn show(&mut self, ui: &mut Ui, session: &Session, dock: &mut Dock, actions: &mut Vec<Action>) -> Option<DockEdit> {
        egui::Panel::top("menu").show(ui, |ui| menu::show(ui, session, actions));
        let cx = session.document().and_then(|document| StepContext::new(session, document));
        egui::Panel::bottom("step_controls").frame(style::bar_frame(ui)).show(ui, |ui| {
            if let Some(cx) = cx {
                let mut marks = lists::marks(cx, &style::Colours::of(ui));
                marks.extend(self.history.marks(ui, cx));
                timeline::show(ui, cx, &marks, actions);
            }
            step_controls::show(ui, session, actions);
        });
        let mut edit = None;
        match cx {
            _ if is_side_by_side(session) => {
                banners::show_failed_action(ui, session, actions);
                self.side_by_side.show(ui, session, cx.map_or(LegendFor::Combiner, |cx| self.legend(cx)), actions);
            }
            Some(cx) => {
                self.hvx.follow(cx);
                self.pane.follow(ui, cx);
                let shows_queue = self.hvx.applies();
                let draw = |ui: &mut Ui, panel| self.show_panel(ui, panel, cx, actions);
                edit = dock.show(ui, session.settings(), |panel| need(panel, cx, shows_queue), draw);
            }
            None => {
                CentralPanel::no_frame().frame(Frame::new().fill(style::canvas(ui))).show(ui, |ui| {
                    banners::show(ui, session, actions);
                    start::show(ui, session, actions);
                });
            }
        }
        dialogs::show(ui, session, actions);
        edit
    }

    fn show_panel(&mut self, ui: &mut Ui, panel: Panel, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        match panel {
            Panel::Outline => outline::show(ui, cx, actions),
            Panel::Lists => lists::show(ui, cx, &mut self.steps, actions),
            Panel::Graph => self.show_graph(ui, cx, actions),
            Panel::Pane => {
                let highlight = self.pane.show(ui, cx, actions);
                if std::mem::replace(&mut self.highlight, highlight) != self.highlight {
                    ui.ctx().request_repaint();
                }
            }
            Panel::Step => self.step.show(ui, cx, actions),
            Panel::Worklist if cx.trace.pass() == Pass::Indvars => self.indvars.show(ui, cx, actions),
            Panel::Worklist if self.hvx.applies() => self.hvx.show(ui, cx, actions),
            Panel::Worklist => worklist::show(ui, cx, actions),
            Panel::Details => self.show_details(ui, cx, actions),
            Panel::Source => self.pane.code.show_with_heading(ui, Pane::Source, cx, actions),
            Panel::Ir => self.pane.code.show_with_heading(ui, Pane::Ir, cx, actions),
            Panel::Assembly => self.pane.code.show_with_heading(ui, Pane::Assembly, cx, actions),
        }
    }

    fn show_graph(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        if cx.session.view_state().pane.is_none() {
            self.highlight = Highlight::default();
            let bar = egui::Panel::bottom("closed pane").resizable(false).frame(style::section_frame(ui));
            bar.show(ui, |ui| self.pane.show(ui, cx, actions));
        }
        self.graph.highlight = self.highlight.clone();
        self.graph.highlight.nodes.extend(self.pane.code.lit_nodes());
        if let Some(SearchResults::Nodes { nodes, .. }) = cx.session.search().found(cx.document) {
            self.graph.highlight.found.clone_from(nodes);
        }
        // Without the margin the graph would take the drags that are meant for the dividers beside it.
        let margin = Margin::symmetric(ui.style().interaction.resize_grab_radius_side.ceil() as i8, 0);
        CentralPanel::no_frame().frame(Frame::new().inner_margin(margin)).show(ui, |ui| {
            banners::show(ui, cx.session, actions);
            let bar = scope::ScopeBar::reserve(ui, cx);
            self.graph.show(ui, cx, self.legend(cx), actions);
            bar.show(ui, cx, self.graph.scene(), actions);
        });
        self.pane.code.point_at(ui, self.graph.pointed_at.map(Place::Node));
    }

    fn legend(&self, cx: StepContext<'_>) -> LegendFor {
        match cx.step.inner() {
            _ if cx.trace.is_ir() => LegendFor::Ir,
            Some(_) => LegendFor::Legalizer,
            None => self.hvx.legend(),
        }
    }

    fn show_details(&mut self, ui: &mut Ui, cx: StepContext<'_>, actions: &mut Vec<Action>) {
        let (current, is_empty) = (cx.session.view_state().tab, cx.document.inspected().is_none());
        ui.horizontal(|ui| {
            for (tab, title) in [(DetailTab::Node, "Node"), (DetailTab::History, "History")] {
                ui.selectable_label(tab == current, title).on_click(actions, ViewAction::ShowTab(tab));
            }
            if is_empty {
                ui.weak(format!(
                    "Click a node to see its {}.",
                    if current == DetailTab::Node { "details" } else { "history" }
                ));
            }
        });
        match current {
            _ if is_empty => {}
            DetailTab::History => self.history.show(ui, cx, actions),
            DetailTab::Node => node::show(ui, cx, actions),
        }
    }
}

fn need(panel: Panel, cx: StepContext<'_>, shows_queue: bool) -> Need {
    let (view_state, is_indvars) = (cx.session.view_state(), cx.trace.pass() == Pass::Indvars);
    match panel {
        Panel::Pane if view_state.pane.is_none() => Need::Nothing,
        Panel::Source | Panel::Ir | Panel::Assembly if !view_state.show_code => Need::Nothing,
        Panel::Source if cx.source().is_none() => Need::Nothing,
        Panel::Step if is_indvars => Need::Share(0.3),
        Panel::Worklist if is_indvars => Need::Share(0.34),
        Panel::Worklist if !shows_queue && cx.position.after.worklist.iter().len() == 0 => Need::Heading,
        Panel::Details if cx.document.inspected().is_none() => Need::Heading,
        _ => Need::Usual,
    }
}

fn is_side_by_side(session: &Session) -> bool {
    session.baseline().is_some_and(|baseline| baseline.is_shown)
}
