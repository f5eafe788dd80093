//! Recording again when the input changes on disk.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use super::document::file_of;
use super::loading::Destination;
use super::{Session, Waker};
use crate::os;
use crate::record::Request;

const INTERVAL: Duration = Duration::from_millis(150);

/// A thread that looks at a path. Unlike inotify, that follows renames and links and works on network file systems.
pub(super) struct FileWatcher {
    path: PathBuf,
    changes: Receiver<()>,
    /// The thread ends when this is dropped.
    _alive: Sender<()>,
}

impl Session {
    /// Call it before the request's file is read, so that no edit falls between the two.
    pub(super) fn watch_input(&mut self, request: &Request) {
        let (open, new) = (self.document.as_ref().and_then(|open| file_of(&open.request)), file_of(request));
        self.watchers.retain(|watch| Some(&*watch.path) == open && open != new);
        self.watchers.extend(new.and_then(|path| FileWatcher::start(path.to_owned(), self.waker.clone())));
    }

    pub(super) fn reload_if_edited(&mut self) {
        // A dialog is about the trace on screen, so the edit waits for it.
        if self.view_state.ignore_edits || self.view_state.dialog.is_some() {
            return;
        }
        let open = self.document.as_ref().map(|open| &open.request);
        let candidates = match &self.loading {
            Some(loading) => [Some(&loading.request), None],
            None => [self.failed_request(), open],
        };
        let was_edited = |request: &&Request| {
            let watch = self.watchers.iter().find(|watch| Some(&*watch.path) == file_of(request));
            watch.is_some_and(|watch| watch.changes.try_iter().count() > 0)
        };
        let Some(request) = candidates.into_iter().flatten().find(was_edited) else { return };
        let is_on_screen = open.is_some_and(|open| open.input == request.input);
        self.load(request.clone(), if is_on_screen { Destination::SamePlace } else { Destination::OpeningStep });
    }

    /// How many recordings and files this session has begun to open.
    pub fn loads_started(&self) -> u64 {
        self.documents_opened
    }
}

impl FileWatcher {
    fn start(path: PathBuf, waker: Waker) -> Option<FileWatcher> {
        let mut reported = stamp(&path)?;
        let ((alive, dropped), (report, changes)) = (channel(), channel());
        let watched = path.clone();
        std::thread::spawn(move || {
            let mut previous = Some(reported);
            while dropped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let current = stamp(&watched);
                // A file that is missing or still changing is in the middle of being saved.
                if let Some(settled) = current.filter(|&settled| current == previous && settled != reported) {
                    reported = settled;
                    _ = report.send(());
                    waker();
                }
                previous = current;
            }
        });
        Some(FileWatcher { path, changes, _alive: alive })
    }
}

/// Differs after any write or replacement. `None` for anything but a regular file.
fn stamp(path: &Path) -> Option<(u64, [i64; 3])> {
    let file = std::fs::metadata(path).ok().filter(|file| file.is_file())?;
    Some((file.len(), os::file_version(&file)))
}
