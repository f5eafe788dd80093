//! The options that every command takes with its input, and loading that input.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::progress::ProgressSink;
use super::{Outcome, tell};
use crate::os::{self, STOP_SIGNALS};
use crate::record::{
    self, Budgets, Cancel, Context, EngineChoice, InputSource, Language, RecordError, Request, RunLineChoice, Sink,
};
use crate::trace::{Commit, End, EndReason, Pass, Trace, WhatIf};

pub const INPUT_HELP: &str =
    "LLVM IR, bitcode, C, C++, Rust, a debug log, a .dag file, a trace, or - for standard input";
const INTERRUPT_TIMEOUT_SECONDS: u32 = 2;

/// Set once a signal has ended a piece of work. Like the signal, it holds for the whole process.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
#[group(skip)]
pub struct Input {
    #[arg(value_name = "INPUT", help = INPUT_HELP)]
    pub path: PathBuf,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recording")]
pub struct Options {
    /// What runs the function
    #[arg(long, value_enum, default_value_t)]
    engine: EngineChoice,
    /// What to step [default: isel, or the pass that --without names a part of]
    #[arg(long, value_enum)]
    pass: Option<Pass>,
    /// Which llc; its llvm-config and headers are found beside it
    #[arg(long, value_name = "PATH", env = "DAGSCOPE_LLC")]
    llc: Option<PathBuf>,
    /// Record only this function, mangled or not
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// Which RUN line of an LLVM test gives llc its flags [default: the first, unless flags follow --]
    #[arg(long, value_name = "N|first|none")]
    run_line: Option<RunLineChoice>,
    /// Take all flags of the RUN line or the trace, though some can load code and write files
    #[arg(long)]
    trust_flags: bool,
    /// Flags for clang or rustc, split as a shell would; may be repeated
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = words)]
    frontend_flags: Vec<Words>,
    /// The input is source code in this language [default: by its extension]
    #[arg(short = 'x', long, value_enum)]
    language: Option<Language>,
    /// Stop when one block has taken this many steps [default: 20000, and 200 more for each node]
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    max_steps: Option<usize>,
    /// Stop after this long [default: 600, and 15 for any one step]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Stop when llc holds this much memory [default: 4096]
    #[arg(long, value_name = "MB")]
    max_memory: Option<u64>,
    /// Measure LLVM's time for each step, for the profile
    #[arg(long)]
    times: bool,
    /// Run the built-in engine as it was before this change to LLVM
    #[arg(long, value_enum, value_name = "NAME", value_delimiter = ',')]
    without: Vec<Commit>,
    /// Answer a target hook in the target's place
    #[arg(long = "override", value_name = "HOOK=true|false", value_parser = forced_answer)]
    overrides: Vec<(String, bool)>,
    /// Skip the combine with this index of the dagcombine counter
    #[arg(long = "skip", value_name = "COUNTER", value_delimiter = ',')]
    skips: Vec<u64>,
    /// Passed to llc as they are: -mtriple, -mcpu, -mattr, -O1, ...
    #[arg(last = true, value_name = "LLC FLAGS")]
    llc_flags: Vec<String>,
}

#[derive(Clone)]
struct Words(Vec<String>);

impl Options {
    pub fn request(self, path: PathBuf) -> Request {
        Request {
            input: source_at(path),
            engine: self.engine,
            pass: self.pass.or(self.without.first().map(|commit| commit.pass())).unwrap_or_default(),
            llc: self.llc,
            function: self.function,
            llc_flags: self.llc_flags,
            flags_from_file: 0,
            trusts_flags: self.trust_flags,
            run_line: self.run_line.unwrap_or_default(),
            language: self.language,
            frontend_flags: self.frontend_flags.into_iter().flat_map(|words| words.0).collect(),
            budgets: Budgets {
                steps_per_block: self.max_steps,
                timeout: self.timeout,
                memory_megabytes: self.max_memory,
            },
            what_if: WhatIf {
                without: self.without.into_iter().collect(),
                overrides: self.overrides.into_iter().collect(),
                skips: self.skips.into_iter().collect(),
            },
            verify: false,
            times: self.times,
        }
    }
}

impl Input {
    pub fn request(self) -> Request {
        self.options.request(self.path)
    }

    pub fn load(self) -> Result<Trace> {
        load(&self.request())
    }
}

pub fn source_at(path: PathBuf) -> InputSource {
    if path.as_os_str() == "-" { InputSource::StandardInput } else { InputSource::File(path) }
}

/// Records the input, or opens its trace.
pub fn load(request: &Request) -> Result<Trace> {
    if let Some(trace) = record::saved::open_indexed(request, &Cancel::default())? {
        return Ok(trace);
    }
    let mut trace = Trace::default();
    run_interruptibly(request, &mut trace).map_err(RecordError::into_error)?;
    Ok(trace)
}

/// Runs a source. Ctrl-C ends its trace in good order; a second one, or one afterwards, ends dagscope at once.
pub fn run_interruptibly(request: &Request, sink: &mut dyn Sink) -> Result<(), RecordError> {
    // A source that waits for its input cannot see that it is cancelled, and has no trace to end yet.
    let is_waiting = Arc::new(AtomicBool::new(true));
    os::exit_if_still_waiting(INTERRUPT_TIMEOUT_SECONDS, Outcome::Interrupted as i32, is_waiting.clone())?;
    interruptibly(|cancel| {
        record::run_in(&mut Context { request, cancel, sink: &mut ProgressSink::new(sink, is_waiting) })
    })
}

pub fn interruptibly<T, E: From<anyhow::Error> + From<io::Error>>(
    work: impl FnOnce(&Cancel) -> Result<T, E>,
) -> Result<T, E> {
    let cancel = Cancel::default();
    for signal in STOP_SIGNALS {
        signal_hook::flag::register_conditional_default(signal, cancel.0.clone())?;
        signal_hook::flag::register(signal, cancel.0.clone())?;
    }
    let result = work(&cancel);
    INTERRUPTED.store(cancel.is_requested(), Ordering::Relaxed);
    cancel.request();
    if was_interrupted() { Err(anyhow!("interrupted").into()) } else { result }
}

pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Passes on LLVM's warnings, and says so if the recording ended badly.
pub fn tell_end(end: &End) {
    if !end.output.is_empty() {
        tell(&format!("LLVM said:\n{}", end.output));
    }
    if end.reason != EndReason::Finished {
        let step = end.step.map_or(String::new(), |step| format!(" at step {step}"));
        tell(&format!("{}{step}: {}", end.reason.name(), end.message));
    }
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| "expected a positive number of seconds".into())
}

fn words(text: &str) -> Result<Words, &'static str> {
    shlex::split(text).map(Words).ok_or("a quote is not closed")
}

fn forced_answer(text: &str) -> Result<(String, bool), &'static str> {
    let parts = text.split_once('=').and_then(|(hook, answer)| Some((hook.to_owned(), answer.parse().ok()?)));
    parts.ok_or("expected HOOK=true or HOOK=false")
}
