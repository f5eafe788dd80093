//! All that the window shows, and the one place that changes it. Nothing here draws.

mod action;
mod baseline;
mod bisect;
mod breakpoints;
mod debug_command;
mod document;
mod history;
mod job;
mod judging;
mod opening;
mod pane;
mod record_form;
mod remembering;
mod same_place;
mod saving;
mod scope;
mod search;
mod settings;
mod stepping;
mod trouble;
mod values;
mod verdicts;
mod viewing;
mod watch;
mod what_if;

use std::sync::Arc;
use std::time::Duration;

pub use action::{Action, Direction, FileAction, Motion, Stride, ViewAction};
pub use baseline::{Baseline, CompareAction};
pub use bisect::BisectAction;
pub use breakpoints::{Breakpoint, BreakpointAction};
pub use document::{Document, Position};
pub use history::NodeMotion;
pub use pane::{Pane, PaneAction};
pub use record_form::{RecordForm, TARGETS};
pub use saving::PathPurpose;
pub use scope::{Comparison, ScopeAction};
pub use search::{Found, List, Scope, SearchAction};
pub use settings::{Settings, SettingsStore};
pub use stepping::PLAY_SPEEDS;
pub use values::ValueAction;
pub use viewing::{CameraMove, Dialog, Tab, Theme, Viewing, Way};

use crate::record::Request;
use crate::trace::StepId;
use opening::Destination;

/// Asks for a call of [`Session::poll`], from any thread.
pub type Waker = Arc<dyn Fn() + Send + Sync>;

pub struct Session {
    document: Option<Document>,
    loading: Option<opening::Loading>,
    playback: stepping::Playback,
    search: search::Search,
    breakpoints: breakpoints::Breakpoints,
    bisecting: bisect::Bisecting,
    viewing: Viewing,
    problem: Option<Problem>,
    /// A line that confirms the latest action.
    notice: Option<String>,
    /// The choice of LLVM and the budgets, which hold for every input opened later.
    defaults: Request,
    documents_opened: u64,
    waker: Waker,
    store: SettingsStore,
    /// On the file of the open trace, and on the file opened last.
    watches: Vec<watch::Watch>,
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
    pub store: SettingsStore,
}

impl Session {
    pub fn new(launch: Launch, waker: Waker) -> Session {
        let Launch { request, has_input, step, store } = launch;
        let defaults = match has_input {
            true => Request {
                function: None,
                llc_flags: Vec::new(),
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
            playback: Default::default(),
            search: Default::default(),
            breakpoints: Default::default(),
            bisecting: Default::default(),
            viewing: Viewing::default(),
            problem: None,
            notice: None,
            defaults,
            documents_opened: 0,
            waker,
            store,
            watches: Vec::new(),
            is_scripted: false,
        };
        if has_input {
            session.load(request, step.map_or(Destination::OpeningStep, Destination::Step));
        }
        session.restore_choices();
        session
    }

    pub fn apply(&mut self, action: Action) {
        let before = self.choices();
        self.carry_out(action);
        self.remember_choices_since(before);
    }

    fn carry_out(&mut self, action: Action) {
        self.notice = None;
        let outcome = match action {
            Action::Move(motion) => self.apply_motion(motion),
            Action::Search(action) => return self.apply_search_action(action),
            Action::File(action) => self.apply_file_action(action),
            Action::View(action) => return self.apply_view_action(action),
        };
        if let Err(error) = outcome {
            self.problem = Some(Problem { message: format!("{error:#}"), request: None });
        }
    }

    /// Takes in new events and plays on. `now` is any steady clock. Returns when to call again, unless woken.
    pub fn poll(&mut self, now: Duration) -> Option<Duration> {
        self.follow_edits();
        self.receive_events();
        self.follow_bisection();
        let next_step = self.play(now);
        self.follow_verdicts();
        if self.look_ahead() { Some(Duration::ZERO) } else { next_step }
    }

    pub fn document(&self) -> Option<&Document> {
        self.document.as_ref()
    }

    pub fn viewing(&self) -> &Viewing {
        &self.viewing
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.problem.as_ref()
    }

    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }
}
