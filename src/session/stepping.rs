//! Moving through the trace, by hand and by the clock.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::search::neighbour;
use super::{Direction, Granularity, Motion, NodeMotion, Session, ViewAction};
use crate::trace::{StepId, Trace};

/// In steps per second.
pub const PLAY_SPEEDS: [u32; 4] = [1, 3, 10, 30];

pub(super) struct Playback {
    pub(super) speed: u32,
    /// When the next step is due, while playing.
    due: Option<Duration>,
}

impl Session {
    pub(super) fn apply_motion(&mut self, motion: Motion) -> Result<()> {
        if let Motion::By(granularity, direction) = motion {
            self.move_baseline(granularity, direction);
        }
        let Some(document) = &self.document else { return Ok(()) };
        let trace = document.trace();
        let target = match motion {
            Motion::SetSpeed(speed) => {
                self.playback.speed = speed.max(1);
                return Ok(());
            }
            Motion::TogglePlay => {
                self.playback.due = self.playback.due.xor(Some(Duration::ZERO));
                return Ok(());
            }
            Motion::By(granularity, direction) => document.neighbour(granularity, direction),
            Motion::Node(motion) => return self.follow_node(motion),
            Motion::ToSelection => return self.go_to_selection(),
            Motion::ToFailure => document.failure_step(),
            Motion::Into if document.step().is_some_and(|step| trace.can_stop_at(step)) => {
                return self.ask_why_not(None);
            }
            Motion::Into => {
                let inner = document.step().and_then(|step| trace.inner_steps(step).iter().next());
                self.notice = inner.is_none().then(|| "Step into a legalization phase, a pop or a selection".into());
                inner
            }
            Motion::Out => document.step().map(StepId::outer),
            Motion::ToWrongStep(direction) => self.wrong_step(direction),
            Motion::ToStep(step) => {
                ensure!(trace.steps().contains(step), no_such_step(trace, step));
                Some(trace.require(step)?)
            }
            Motion::ToCounter(counter) => Some(step_of_counter(trace, counter)?),
        };
        self.playback.stop();
        self.view_state.dialog = None;
        // The lit lines follow the step's node again.
        self.document.iter_mut().for_each(|document| document.picked = None);
        if let Some(step) = target {
            self.go_to(step);
        }
        if motion == Motion::ToFailure {
            self.select_unselectable_node();
        }
        Ok(())
    }

    fn follow_node(&mut self, motion: NodeMotion) -> anyhow::Result<()> {
        match self.document().map(|document| document.destination(motion)) {
            Some(Ok((step, id))) => {
                self.apply_motion(Motion::ToStep(step))?;
                self.apply_view_action(ViewAction::Reveal(id));
            }
            Some(Err(notice)) => self.notice = Some(notice),
            None => {}
        }
        Ok(())
    }

    fn go_to_selection(&mut self) -> Result<()> {
        let document = self.require_document()?;
        let picked = document.picked;
        match document.selection() {
            Ok((step, id)) => {
                self.follow_node(NodeMotion::To(step, id))?;
                self.document.iter_mut().for_each(|document| document.picked = picked);
            }
            Err(notice) => self.notice = Some(notice.to_owned()),
        }
        Ok(())
    }

    /// Goes round at the ends.
    fn wrong_step(&mut self, direction: Direction) -> Option<StepId> {
        let document = self.document.as_mut()?;
        document.check_skipped_steps(&self.waker);
        let (wrong, here) = (document.verdicts.wrong(), document.step()?);
        let index = neighbour(wrong, Some(here), direction);
        let so_far = if document.verdicts.progress(document.trace()).is_some() { " so far" } else { "" };
        let (step, count) = (index.map(|index| wrong[index]), wrong.len());
        self.notice = Some(match index {
            Some(index) => format!("Wrong step {} of {count}{so_far}", index + 1),
            None => format!("No step was found to differ{so_far}; testing is no proof"),
        });
        step
    }

    /// Selects the node that LLVM could not select, if the position is there.
    pub(super) fn select_unselectable_node(&mut self) -> bool {
        let Some(document) = &mut self.document else { return false };
        let is_there = document.step() == document.failure_step();
        let node = document.trace().unselectable_node().filter(|_| is_there);
        document.selected = node.or(document.selected);
        node.is_some()
    }

    pub(super) fn play(&mut self, now: Duration) -> Option<Duration> {
        let due = self.playback.due?;
        if now < due {
            return Some(due - now);
        }
        let granularity = if self.view_state.changes_only { Granularity::Change } else { Granularity::Step };
        match self.document().and_then(|document| document.neighbour(granularity, Direction::Forward)) {
            Some(step) => self.play_to(step),
            None if self.is_loading() => {}
            // A breakpoint may lie after the last change.
            None => self.finish_playing(),
        }
        self.playback.due?;
        let pause = Duration::from_secs(1) / self.playback.speed;
        self.playback.due = Some(now + pause);
        Some(pause)
    }

    pub fn is_playing(&self) -> bool {
        self.playback.due.is_some()
    }

    pub fn play_speed(&self) -> u32 {
        self.playback.speed
    }

    pub(super) fn go_to(&mut self, step: StepId) {
        if let Some(document) = &mut self.document {
            document.go_to(step);
        }
        if let Some(loading) = &mut self.loading {
            loading.cancel_jump();
        }
    }
}

impl Playback {
    pub(super) fn stop(&mut self) {
        self.due = None;
    }
}

impl Default for Playback {
    fn default() -> Playback {
        Playback { speed: PLAY_SPEEDS[1], due: None }
    }
}

fn step_of_counter(trace: &Trace, counter: u64) -> Result<StepId> {
    let ticks = |trace: &Trace, index: StepId| {
        let step = trace.step(index);
        step.counter == Some(counter) || step.effects().isel().nested_counters.contains(&counter)
    };
    trace
        .find_in_blocks(|trace, block| trace.blocks()[block].steps.iter().find(|&step| ticks(trace, step)))
        .with_context(|| format!("no recorded step has counter {counter}"))
}

pub(super) fn no_such_step(trace: &Trace, step: StepId) -> String {
    match trace.len() {
        0 => format!("there is no step {step}: the trace has no steps"),
        count => format!("there is no step {step}: the trace has steps 0 to {}", count - 1),
    }
}
