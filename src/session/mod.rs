//! All that the window shows, and the one place that changes it. Nothing here draws.

mod action;
mod baseline;
mod bisect;
mod breakpoints;
mod debug_command;
mod document;
mod job;
mod loading;
mod pane;
mod persistence;
mod record_again;
mod record_form;
mod rerun;
mod run;
mod same_place;
mod saving;
mod search;
mod settings;
mod stepping;
mod view_state;
mod watch;
mod why_not;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

pub use action::{
    Action, BisectAction, BreakpointAction, CameraMove, CompareAction, DetailTab, Dialog, Direction, FileAction,
    Granularity, ListTab, Motion, NodeMotion, OtherRun, Pane, PaneAction, PathPurpose, RunAction, ScopeAction,
    ScreenDirection, SearchAction, SearchScope, Theme, ValueAction, ViewAction,
};
pub use breakpoints::Breakpoint;
pub use document::{Baseline, DiffRange, Document, Position};
pub use record_form::{RecordForm, TARGETS};
pub use search::SearchResults;
pub use settings::{Arrangement, Panel, Settings, SettingsStore};
pub use stepping::PLAY_SPEEDS;

use crate::record::Request;
use crate::trace::StepId;
use loading::Destination;
use view_state::ViewState;

/// Asks for a call of [`Session::poll`], from any thread.
pub type Waker = Arc<dyn Fn() + Send + Sync>;

pub struct Session {
    document: Option<Document>,
    loading: Option<loading::Loading>,
    comparing: Option<baseline::Comparing>,
    playback: stepping::Playback,
    search: search::Search,
    breakpoints: breakpoints::Breakpoints,
    bisecting: bisect::BisectState,
    run: run::RunState,
    why_not: why_not::WhyNotState,
    view_state: ViewState,
    problem: Option<Problem>,
    /// A line that confirms the latest action.
    notice: Option<String>,
    /// The choice of LLVM and the budgets, which hold for every input opened later.
    defaults: Request,
    documents_opened: u64,
    waker: Waker,
    store: SettingsStore,
    /// On the file of the open trace, and on the file opened last.
    watchers: Vec<watch::FileWatcher>,
    is_scripted: bool,
}

/// An action that failed. It leaves the open trace alone.
pub struct Problem {
    pub message: String,
    /// The recording that failed, so that its settings can be corrected.
    pub request: Option<Request>,
}

/// What the command line asked for.
pub struct Launch {
    pub request: Request,
    /// Without an input the session starts empty, and takes only the request's settings.
    pub has_input: bool,
    pub step: Option<StepId>,
    /// Whether to run the functions once the input is recorded.
    pub runs: bool,
    pub store: SettingsStore,
}

impl Session {
    pub fn new(launch: Launch, waker: Waker) -> Session {
        let Launch { request, has_input, step, runs, store } = launch;
        let defaults = match has_input {
            true => Request {
                function: None,
                llc_flags: Vec::new(),
                trusts_flags: false,
                run_line: Default::default(),
                language: None,
                frontend_flags: Vec::new(),
                what_if: Default::default(),
                ..request.clone()
            },
            false => request.clone(),
        };
        let mut session = Session {
            document: None,
            loading: None,
            comparing: None,
            playback: Default::default(),
            search: Default::default(),
            breakpoints: Default::default(),
            bisecting: Default::default(),
            run: Default::default(),
            why_not: Default::default(),
            view_state: ViewState::default(),
            problem: None,
            notice: None,
            defaults,
            documents_opened: 0,
            waker,
            store,
            watchers: Vec::new(),
            is_scripted: false,
        };
        if has_input {
            session.load(request, step.map_or(Destination::OpeningStep, Destination::Step));
        }
        session.run.is_wanted = runs;
        session.restore_preferences();
        session
    }

    pub fn apply(&mut self, action: Action) {
        let before = self.preferences();
        self.notice = None;
        if let Err(error) = self.dispatch(action) {
            self.fail(&error);
        }
        self.save_changed_preferences(before);
    }

    fn fail(&mut self, error: &anyhow::Error) {
        self.problem = Some(Problem { message: format!("{error:#}"), request: None });
    }

    fn dispatch(&mut self, action: Action) -> anyhow::Result<()> {
        match action {
            Action::Move(motion) => self.apply_motion(motion)?,
            Action::File(action) => self.apply_file_action(action)?,
            Action::Bisect(action) => self.apply_bisect_action(action)?,
            Action::Run(action) => self.apply_run_action(action)?,
            Action::View(action) => self.apply_view_action(action),
            Action::Camera(movement) => self.move_camera(movement),
            Action::Pane(PaneAction::AskWhyNot(want)) => self.ask_why_not(want)?,
            Action::Pane(action) => self.apply_pane_action(action),
            Action::Scope(action) => self.apply_scope_action(action),
            Action::Compare(action) => self.apply_compare_action(action),
            Action::Values(ValueAction::Prove) => {
                let waker = self.waker.clone();
                self.document.as_mut().context("Nothing is open.")?.prove_step(&waker)?;
            }
            Action::Values(action) => self.apply_value_action(action),
            Action::Search(action) => self.apply_search_action(action),
            Action::Breakpoint(action) => self.apply_breakpoint_action(action),
        }
        Ok(())
    }

    /// Receives new events and plays on. `now` is any steady clock. Returns when to call again, unless woken.
    pub fn poll(&mut self, now: Duration) -> Option<Duration> {
        self.reload_if_edited();
        self.receive_events();
        self.poll_comparison();
        self.poll_bisection();
        self.poll_run();
        self.poll_why_not();
        self.follow_stored_steps();
        let next_step = self.play(now);
        self.document.iter_mut().for_each(|document| document.poll_verdicts(self.is_scripted, &self.waker));
        if self.scan_ahead() { Some(Duration::ZERO) } else { next_step }
    }

    /// A script waits for verdicts, so from now on a long trace is checked whole only on request.
    pub fn run_by_script(&mut self) {
        self.is_scripted = true;
    }

    /// For scripts, whose pictures must not depend on how far checking has come. Returns whether it had to wait.
    pub fn wait_for_verdicts(&mut self) -> bool {
        let Some(document) = &mut self.document else { return false };
        document.wait_for_verdicts() | document.baseline.as_mut().is_some_and(|it| it.document.wait_for_verdicts())
    }

    pub fn document(&self) -> Option<&Document> {
        self.document.as_ref()
    }

    fn require_document(&self) -> anyhow::Result<&Document> {
        self.document().context("Open an input first.")
    }

    pub fn view_state(&self) -> &ViewState {
        &self.view_state
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.problem.as_ref()
    }

    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }
}
