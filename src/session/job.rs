//! A source running on its own thread.

use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::Waker;
use crate::record::{self, Cancel, Request, Sink};
use crate::trace::{Event, Trace};

const BATCH_EVENTS: usize = 512;
/// A source that outruns the window waits, so that events are not held in memory twice.
const QUEUED_BATCHES: usize = 256;
/// A cancelled source stops at once, unless it is blocked reading a pipe, and then it has no child.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Job {
    cancel: Cancel,
    messages: Option<Receiver<Message>>,
    thread: Option<JoinHandle<()>>,
}

pub enum Message {
    Status(String),
    Events(Vec<Event>),
    /// In place of all events.
    Indexed(Box<Trace>),
    /// Always the last.
    Done(Result<()>),
}

impl Job {
    pub fn start(request: Request, waker: Waker) -> Job {
        Job::with_batcher(waker, move |cancel, sink| match record::saved::open_indexed(&request, cancel)? {
            Some(trace) => sink.send(Message::Indexed(Box::new(trace))),
            None => record::run(&request, cancel, sink),
        })
    }

    pub fn spawn(waker: Waker, work: impl FnOnce(&Cancel, &mut dyn Sink) -> Result<()> + Send + 'static) -> Job {
        Job::with_batcher(waker, |cancel, sink| work(cancel, sink))
    }

    fn with_batcher(waker: Waker, work: impl FnOnce(&Cancel, &mut Batcher) -> Result<()> + Send + 'static) -> Job {
        let cancel = Cancel::default();
        let (sender, messages) = sync_channel(QUEUED_BATCHES);
        let mut sink = Batcher { batch: Vec::new(), sender, waker };
        let thread = thread::spawn({
            let cancel = cancel.clone();
            move || {
                let outcome = work(&cancel, &mut sink).and_then(|()| sink.idle());
                // Sending fails only when the job was dropped, and then nobody wants the outcome.
                let _ = sink.send(Message::Done(outcome));
            }
        });
        Job { cancel, messages: Some(messages), thread: Some(thread) }
    }

    pub fn next_message(&self) -> Option<Message> {
        match self.messages.as_ref()?.try_recv() {
            Ok(message) => Some(message),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => Some(Message::Done(Err(anyhow!("the recorder stopped unexpectedly")))),
        }
    }

    pub fn cancel(&self) {
        self.cancel.request();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_requested()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
        // Frees a source that waits for room in the queue.
        self.messages = None;
        let Some(thread) = self.thread.take() else { return };
        let asked = Instant::now();
        while !thread.is_finished() && asked.elapsed() < CANCEL_TIMEOUT {
            thread::sleep(Duration::from_millis(1));
        }
        if thread.is_finished() {
            // A panic has printed itself already.
            let _ = thread.join();
        }
    }
}

struct Batcher {
    batch: Vec<Event>,
    sender: SyncSender<Message>,
    waker: Waker,
}

impl Batcher {
    fn send(&self, message: Message) -> Result<()> {
        self.sender.send(message).map_err(|_| anyhow!("the window no longer wants this recording"))?;
        (self.waker)();
        Ok(())
    }
}

impl Sink for Batcher {
    fn event(&mut self, event: Event) -> Result<()> {
        self.batch.push(event);
        if self.batch.len() < BATCH_EVENTS { Ok(()) } else { self.idle() }
    }

    fn status(&mut self, message: &str) {
        // If the job was dropped, the source learns it from its `Cancel`.
        let _ = self.send(Message::Status(message.to_owned()));
    }

    fn idle(&mut self) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        let next = Vec::with_capacity(self.batch.len());
        let batch = std::mem::replace(&mut self.batch, next);
        self.send(Message::Events(batch))
    }
}

impl Drop for Batcher {
    /// Lets the window notice a source that panicked.
    fn drop(&mut self) {
        (self.waker)();
    }
}
