//! The window on a real display, and the system's file dialogs.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use eframe::egui::{self, Context, Ui, Vec2, ViewportBuilder, ViewportCommand};

use super::WINDOW_SIZE;
use super::app::App;
use crate::record::Language;
use crate::session::{Action, Dialog, FileAction, Launch, PathPurpose, ViewAction};
use crate::trace::file::EXTENSION;

const WITHOUT_A_WINDOW: &str =
    "These commands need no display: record, steps, show, screenshot, check and doctor. See `dagscope --help`.";

const MIN_WINDOW_SIZE: Vec2 = Vec2::new(800.0, 500.0);
const MAX_WINDOW_SIZE: Vec2 = Vec2::splat(8000.0);

/// rfd reports a missing dialog service as a cancelled dialog. No person cancels this fast.
const MIN_CANCEL_TIME: Duration = Duration::from_millis(500);

/// Shows the window until it is closed.
pub fn open(launch: Launch) -> Result<()> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    ensure!(
        is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"),
        "there is no display to open a window on: neither DISPLAY nor WAYLAND_DISPLAY is set.\n{WITHOUT_A_WINDOW}"
    );
    let size = launch.store.settings().window.map_or(WINDOW_SIZE, |size| size.map(f32::from));
    let size = Vec2::from(size).clamp(MIN_WINDOW_SIZE, MAX_WINDOW_SIZE);
    let options = eframe::NativeOptions {
        viewport: ViewportBuilder::default().with_min_inner_size(MIN_WINDOW_SIZE).with_app_id("dagscope"),
        // This runs last, so it wins over a size that eframe has stored by itself.
        window_builder: Some(Box::new(move |viewport| viewport.with_inner_size(size))),
        persist_window: false,
        ..Default::default()
    };
    let create = |creation: &eframe::CreationContext<'_>| -> Box<dyn eframe::App> {
        Box::new(Desktop { app: App::new(&creation.egui_ctx, launch), title: String::new(), picker: None, size })
    };
    eframe::run_native("dagscope", options, Box::new(|creation| Ok(create(creation))))
        .map_err(|error| anyhow!("cannot open a window: {error}\n{WITHOUT_A_WINDOW}"))
}

struct Desktop {
    app: App,
    title: String,
    size: Vec2,
    /// The system's dialog for the path that the session is asking for. Our own prompt waits behind it.
    picker: Option<Receiver<Action>>,
}

impl eframe::App for Desktop {
    fn ui(&mut self, ui: &mut Ui, _frame: &mut eframe::Frame) {
        self.app.frame(ui);
        self.size = ui.ctx().content_rect().size() * ui.ctx().zoom_factor();
        self.follow_path_prompt(ui.ctx());
        let name = self.app.session.document().map(|document| document.input_name());
        let title = name.map_or("dagscope".to_owned(), |name| format!("{name} - dagscope"));
        if title != self.title {
            ui.ctx().send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }

    fn on_exit(&mut self, _gl: Option<&eframe::glow::Context>) {
        let size = [self.size.x, self.size.y].map(|side| side.round() as u16);
        self.app.session.update_settings(|settings| settings.window = Some(size));
        self.app.session.apply(FileAction::Close.into());
    }

    /// egui's memory holds scroll positions in traces that the next run will not have open.
    fn persist_egui_memory(&self) -> bool {
        false
    }
}

impl Desktop {
    fn follow_path_prompt(&mut self, context: &Context) {
        let Some(Dialog::Path(purpose, suggestion)) = &self.app.session.view_state().dialog else {
            self.picker = None;
            return;
        };
        let picker = self.picker.get_or_insert_with(|| start_picker(*purpose, suggestion.into(), context.clone()));
        match picker.try_recv() {
            Ok(action) => self.app.session.apply(action),
            Err(TryRecvError::Empty | TryRecvError::Disconnected) => return,
        }
        context.request_repaint();
    }
}

/// On a thread of its own, so that the window and a recording go on meanwhile.
fn start_picker(purpose: PathPurpose, suggestion: PathBuf, context: egui::Context) -> Receiver<Action> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let started = Instant::now();
        let action = match pick(purpose, &suggestion) {
            Some(path) => FileAction::UsePath(purpose, path).into(),
            None if started.elapsed() < MIN_CANCEL_TIME => return,
            None => ViewAction::SetDialog(None).into(),
        };
        if sender.send(action).is_ok() {
            context.request_repaint();
        }
    });
    receiver
}

fn pick(purpose: PathPurpose, suggestion: &Path) -> Option<PathBuf> {
    let dialog = rfd::FileDialog::new().set_title(purpose.title());
    let dialog = dialog.set_directory(std::env::current_dir().unwrap_or_default());
    let inputs =
        [&["ll", "bc", "dag", EXTENSION, "zst"][..], &Language::EXTENSIONS.map(|(extension, _)| extension)[..]]
            .concat();
    match purpose {
        PathPurpose::Open | PathPurpose::Compare => {
            dialog.add_filter("LLVM IR, source code and traces", &inputs).add_filter("All files", &["*"]).pick_file()
        }
        _ => dialog.set_file_name(suggestion.to_string_lossy()).save_file(),
    }
}
