//! The budgets for steps, time and memory: their defaults, and the checks of them and of cancellation.

use std::fs::File;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use super::child::{GuardedChild, total_bytes};
use super::{Budgets, Cancel, Context};
use crate::trace::{End, EndReason};

/// `--timeout` replaces these three, and lifts the limits on nodes and generations.
const TIMEOUT: Duration = Duration::from_secs(600);
const STEP_TIMEOUT: Duration = Duration::from_secs(15);
const UNRECORDED_FUNCTION_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_NODES_PER_STEP: usize = 1_000_000;
/// How often a legalizer may take up the outcome of its own work.
const MAX_GENERATIONS: u32 = 2000;
/// A pass has the time of one step for each so many instructions of IR.
const INSTRUCTIONS_PER_TIMEOUT: u64 = 1000;

pub const MAX_MEGABYTES: u64 = 4096;
/// Allowed until the first step, so that the outcome of a small budget does not depend on how fast llc starts.
const STARTING_MEGABYTES: u64 = 256;

/// A block may take this many steps, and so many more for each node of its largest graph.
const BASE_STEPS: usize = 20_000;
const STEPS_PER_NODE: usize = 200;

const EXIT_POLL: Duration = Duration::from_millis(5);
const MEMORY_POLL: Duration = Duration::from_millis(50);

/// Why work must stop. Its text follows the name of what was working.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Overrun {
    #[error("was cancelled")]
    Cancelled,
    #[error("had not finished after {} s (--timeout)", .0.as_secs_f64())]
    Timeout(Duration),
    #[error("finished no step in {} s (--timeout gives it longer)", .0.as_secs())]
    StepTimeout(Duration),
    #[error("finished no pass in {} s (--timeout gives it longer)", .0.as_secs())]
    PassTimeout(Duration),
    #[error("legalized what it had made of a node, {MAX_GENERATIONS} times over (--timeout gives it longer)")]
    Generations,
    #[error("made {MAX_NODES_PER_STEP} nodes in one step and did not finish it")]
    Nodes,
    #[error("used up its budget of {0} steps (--max-steps)")]
    Steps(usize),
    #[error("used more than {0} MB (--max-memory)")]
    Memory(u64),
    #[error("printed more than {0} MB")]
    Output(u64),
}

/// What LLVM is busy with, which decides how long it may go without progress.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Step,
    UnrecordedFunction,
    /// Any pass, or the scheduling of a selected block.
    Pass {
        instructions: u64,
    },
    Other,
}

pub struct Watchdog<'a> {
    pub timeout: Duration,
    pub max_megabytes: u64,
    /// Whether LLVM has yet to make its first step.
    pub is_starting: bool,
    pub budgets: Budgets,
    cancel: &'a Cancel,
    started: Instant,
    last_progress: Instant,
    last_memory_check: Instant,
}

impl<'a> Watchdog<'a> {
    /// With the request's budgets, or else the defaults. Its clock starts now.
    pub fn new(context: &Context<'a>) -> Self {
        Watchdog::with_budgets(context.request.budgets, context.cancel)
    }

    pub fn with_budgets(budgets: Budgets, cancel: &'a Cancel) -> Self {
        let now = Instant::now();
        Watchdog {
            timeout: budgets.timeout.unwrap_or(TIMEOUT),
            max_megabytes: budgets.memory_megabytes.unwrap_or(MAX_MEGABYTES),
            is_starting: true,
            budgets,
            cancel,
            started: now,
            last_progress: now,
            last_memory_check: now,
        }
    }

    /// With no limit on memory, and none on time unless `timeout` is one.
    pub fn with_timeout(context: &Context<'a>, timeout: Option<Duration>) -> Self {
        Watchdog { timeout: timeout.unwrap_or(Duration::MAX), max_megabytes: u64::MAX, ..Watchdog::new(context) }
    }

    pub fn note_progress(&mut self) {
        self.last_progress = Instant::now();
    }

    /// Takes time that was dagscope's own off the clock.
    pub fn discount(&mut self, time: Duration) {
        self.started += time;
        self.note_progress();
    }

    /// Cancellation and the overall time.
    pub fn check(&self) -> Option<Overrun> {
        if self.cancel.is_requested() {
            return Some(Overrun::Cancelled);
        }
        (self.timeout != Duration::MAX && self.started.elapsed() > self.timeout)
            .then_some(Overrun::Timeout(self.timeout))
    }

    /// Those, progress and memory, for a `program` of LLVM that holds `megabytes`.
    pub fn check_llvm(&mut self, program: &str, activity: Activity, megabytes: impl FnOnce() -> u64) -> Option<End> {
        let limit = match activity {
            Activity::Step => STEP_TIMEOUT,
            Activity::UnrecordedFunction => UNRECORDED_FUNCTION_TIMEOUT,
            Activity::Pass { instructions } => STEP_TIMEOUT
                .saturating_mul((instructions / INSTRUCTIONS_PER_TIMEOUT + 1).try_into().unwrap_or(u32::MAX)),
            Activity::Other => Duration::MAX,
        };
        let stall = if matches!(activity, Activity::Pass { .. }) { Overrun::PassTimeout } else { Overrun::StepTimeout };
        let is_stalled = self.budgets.timeout.is_none() && self.last_progress.elapsed() > limit;
        if let Some(overrun) = self.check().or(is_stalled.then_some(stall(limit))) {
            return Some(overrun.end("LLVM"));
        }
        if self.last_memory_check.elapsed() < MEMORY_POLL {
            return None;
        }
        self.last_memory_check = Instant::now();
        let allowed = self.max_megabytes.max(if self.is_starting { STARTING_MEGABYTES } else { 0 });
        (megabytes() > allowed).then(|| Overrun::Memory(allowed).end(program))
    }

    /// Runs `command` to its end, or kills it. `outputs` is standard output and error, or one file for both.
    pub fn run(
        &self,
        command: &mut Command,
        outputs: &[&File],
        max_output_bytes: u64,
    ) -> anyhow::Result<Result<ExitStatus, Overrun>> {
        command.stdout(outputs[0].try_clone()?).stderr(outputs[outputs.len() - 1].try_clone()?);
        let mut child = GuardedChild::spawn(command)?;
        loop {
            if let Some(status) = child.process.try_wait()? {
                return Ok(Ok(status));
            } else if let Some(overrun) = self.check() {
                return Ok(Err(overrun));
            } else if child.megabytes() > self.max_megabytes {
                return Ok(Err(Overrun::Memory(self.max_megabytes)));
            } else if total_bytes(outputs) > max_output_bytes {
                return Ok(Err(Overrun::Output(max_output_bytes >> 20)));
            }
            std::thread::sleep(EXIT_POLL);
        }
    }
}

impl Budgets {
    /// `steps` have been taken already, on a graph of up to `nodes` nodes, and another is to come.
    pub fn check_steps(&self, steps: usize, nodes: usize) -> Option<Overrun> {
        let budget = self.steps_per_block.unwrap_or(STEPS_PER_NODE.saturating_mul(nodes).saturating_add(BASE_STEPS));
        (steps >= budget).then_some(Overrun::Steps(budget))
    }

    pub fn check_generations(&self, generations: u32) -> Option<Overrun> {
        (self.timeout.is_none() && generations > MAX_GENERATIONS).then_some(Overrun::Generations)
    }

    /// A step that makes too many nodes is taken to be making them for ever.
    pub fn check_new_nodes(&self, nodes: usize) -> Option<Overrun> {
        (self.timeout.is_none() && nodes > MAX_NODES_PER_STEP).then_some(Overrun::Nodes)
    }
}

impl Overrun {
    /// As the end of a trace. `subject` is what was working.
    pub fn end(self, subject: &str) -> End {
        match self {
            Overrun::Cancelled => End::new(EndReason::Cancelled, "The recording was cancelled"),
            Overrun::Memory(allowed) => {
                End::new(EndReason::Limit, format!("{subject} used more than {allowed} MB of memory (--max-memory)"))
            }
            Overrun::Steps(_) | Overrun::Output(_) => End::new(EndReason::Limit, format!("{subject} {self}")),
            _ => End::new(EndReason::Hang, format!("{subject} {self}")),
        }
    }
}
