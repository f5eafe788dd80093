//! Progress bars. They show only where standard error is a terminal, and leave nothing behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use super::tell;
use crate::record::Sink;
use crate::trace::{Event, Header};

const TICK: Duration = Duration::from_millis(200);
const STEPS_PER_UPDATE: u64 = 1000;

pub fn bar(template: &str, length: usize) -> ProgressBar {
    ProgressBar::new(length as u64).with_style(style(template)).with_finish(ProgressFinish::AndClear)
}

pub fn spinner(activity: &str) -> ProgressBar {
    let spinner = bar(&format!("{{spinner}} {activity} {{elapsed}}"), 0);
    spinner.enable_steady_tick(TICK);
    spinner
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(&format!("dagscope: {template}")).expect("the template is well formed")
}

/// Passes a source's events on, and shows its status messages and how far it has come.
pub struct ProgressSink<'a> {
    sink: &'a mut dyn Sink,
    bar: ProgressBar,
    /// Cleared by the first event.
    is_waiting: Arc<AtomicBool>,
    steps: u64,
}

impl<'a> ProgressSink<'a> {
    pub fn new(sink: &'a mut dyn Sink, is_waiting: Arc<AtomicBool>) -> Self {
        ProgressSink { sink, bar: bar("{spinner} working {elapsed}", 0), is_waiting, steps: 0 }
    }

    /// Nothing is drawn before this, since the input may be typed at the same terminal.
    fn start(&self) {
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(TICK);
        }
    }

    fn measure(&self, header: &Header) {
        let functions = header.input.text.lines().filter(|line| line.starts_with("define ")).count();
        self.bar.set_length(functions as u64);
        self.bar.set_style(style(match functions > 1 && header.function.is_none() {
            true => "function {pos} of {len}{msg} {wide_bar} {elapsed}",
            false => "{spinner} working{msg} {elapsed}",
        }));
        self.bar.tick();
        self.start();
    }

    fn count_steps(&self) {
        if self.steps > 0 && !self.bar.is_hidden() {
            self.bar.set_message(format!(", {} steps", HumanCount(self.steps)));
        }
    }
}

impl Sink for ProgressSink<'_> {
    fn event(&mut self, event: Event) -> Result<()> {
        match &event {
            Event::Header(header) => {
                self.is_waiting.store(false, Ordering::Relaxed);
                if !self.bar.is_hidden() {
                    self.measure(header);
                }
            }
            Event::Function(_) => self.bar.inc(1),
            Event::Step(_) => {
                self.steps += 1;
                if self.steps.is_multiple_of(STEPS_PER_UPDATE) {
                    self.count_steps();
                }
            }
            _ => {}
        }
        self.sink.event(event)
    }

    fn status(&mut self, message: &str) {
        self.bar.suspend(|| tell(message));
        self.start();
    }

    fn idle(&mut self) -> Result<()> {
        self.count_steps();
        self.sink.idle()
    }
}

impl Drop for ProgressSink<'_> {
    fn drop(&mut self) {
        self.is_waiting.store(false, Ordering::Relaxed);
        self.bar.finish_and_clear();
    }
}
