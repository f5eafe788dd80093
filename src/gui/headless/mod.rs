//! The real window with no display: egui_kittest feeds it input, and the CPU paints it.

mod player;
mod raster;
mod script;
mod timing;

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use eframe::egui::{Context, Id, OutputCommand, Pos2, Theme, UiBuilder, ViewportId};
use egui_kittest::Harness;

pub use player::ScriptOutcome;
pub use script::Script;

use super::WINDOW_SIZE;
use super::app::App;
use crate::graph::NodeId;
use crate::session::{Launch, Session};
use raster::Rasterizer;

/// Each frame moves the window's clock on by this much, however long it takes.
const SECONDS_PER_FRAME: f32 = 0.05;
/// Enough for a tooltip to appear and for egui to size a new dialog.
const MAX_FRAMES_TO_SETTLE: usize = 40;
/// No display paces the frames, and unpaced they would take a core from the job that they wait for.
const WAITING_FRAME_INTERVAL: Duration = Duration::from_millis(16);
const CLIPBOARD: &str = "clipboard";

/// Opens the input, waits for its recording and its verdicts, and plays the script.
pub fn screenshot(launch: Launch, script: &Script) -> Result<ScriptOutcome> {
    let mut window = Window::open(launch);
    window.wait_until(|window| !window.is_busy());
    if let Some(problem) = window.app().session.problem() {
        bail!("{}", problem.message);
    }
    window.play(script)
}

/// Stands in for the desktop's clipboard.
fn keep_copied_text(context: &Context) {
    for command in context.output(|output| output.commands.clone()) {
        if let OutputCommand::CopyText(text) = command {
            context.data_mut(|data| data.insert_temp(Id::new(CLIPBOARD), text));
        }
    }
}

struct Window {
    harness: Harness<'static, Option<App>>,
    rasterizer: Rasterizer,
    /// Present while a `time` command runs.
    frame_costs: Option<Vec<Duration>>,
    pinned: Option<(NodeId, Pos2)>,
}

impl Window {
    fn open(launch: Launch) -> Window {
        let mut launch = Some(launch);
        let rasterizer = Rasterizer::default();
        let harness = Harness::builder()
            .with_size(WINDOW_SIZE)
            .with_theme(Theme::Light)
            .with_step_dt(SECONDS_PER_FRAME)
            .renderer(rasterizer.clone())
            .build_ui_state(
                move |ui, app: &mut Option<App>| {
                    // New fonts take effect in the frame after the one that sets them.
                    let Some(app) = app else {
                        *app = launch.take().map(|launch| App::new(ui.ctx(), launch));
                        app.iter_mut().for_each(|app| app.session.run_by_script());
                        return;
                    };
                    // The harness leaves a margin that the real window does not have.
                    let screen = ui.ctx().content_rect();
                    let mut ui = ui.new_child(UiBuilder::new().max_rect(screen));
                    ui.set_clip_rect(screen);
                    app.frame(&mut ui);
                    keep_copied_text(ui.ctx());
                },
                None,
            );
        Window { harness, rasterizer, frame_costs: None, pinned: None }
    }

    fn app(&self) -> &App {
        self.harness.state().as_ref().expect("building the harness runs the first frame")
    }

    fn session_mut(&mut self) -> &mut Session {
        &mut self.harness.state_mut().as_mut().expect("building the harness runs the first frame").session
    }

    fn clipboard(&self) -> String {
        self.harness.ctx.data(|data| data.get_temp(Id::new(CLIPBOARD))).unwrap_or_default()
    }

    fn is_busy(&self) -> bool {
        self.has_job() || self.app().session.is_playing()
    }

    fn has_job(&self) -> bool {
        let session = &self.app().session;
        session.is_loading()
            || session.is_asking_why_not()
            || session.bisection_progress().or(session.run_progress()).is_some()
    }

    /// How long the window would sleep before its next frame.
    fn repaint_delay(&self) -> Duration {
        self.harness.output().viewport_output[&ViewportId::ROOT].repaint_delay
    }

    /// Runs frames until the window has dealt with all input, and shows the verdicts of a trace that has ended.
    fn settle(&mut self) {
        for _ in 0..MAX_FRAMES_TO_SETTLE {
            self.step();
            if self.session_mut().wait_for_verdicts() {
                continue;
            }
            let delay = self.repaint_delay();
            if delay == Duration::MAX || (self.is_busy() && !delay.is_zero()) {
                break;
            }
        }
    }

    fn wait_until(&mut self, done: impl Fn(&Window) -> bool) {
        let mut next_frame = Instant::now();
        while !done(self) {
            if self.has_job() {
                std::thread::sleep(next_frame.saturating_duration_since(Instant::now()));
            }
            next_frame = Instant::now() + WAITING_FRAME_INTERVAL;
            self.step();
        }
        self.settle();
    }

    fn png(&self) -> Result<Vec<u8>> {
        self.rasterizer.png(&self.harness.ctx, self.harness.output().shapes.clone())
    }
}
