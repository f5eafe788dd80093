//! Breakpoints: queries at whose hits running and playing stop.

use std::time::Instant;

use super::{BreakpointAction, Direction, Document, ListTab, Session};
use crate::analysis::search::{Query, Scan};
use crate::trace::{StepId, Trace};

#[derive(Default)]
pub struct Breakpoints {
    pub list: Vec<Breakpoint>,
    /// The one that the keys act on: the latest added, hit or chosen.
    pub chosen: usize,
    pub draft: String,
    /// Why the draft was refused.
    pub error: Option<String>,
    /// The document that the scans are about.
    serial: u64,
    /// A run from this step, which waits until enough steps are read or recorded.
    pub(super) run: Option<(StepId, Direction)>,
}

pub struct Breakpoint {
    pub text: String,
    pub enabled: bool,
    /// Node numbers start again in every block, so a breakpoint on one holds in one block only.
    pub block: Option<usize>,
    pub scan: Scan,
    query: Query,
}

impl Session {
    pub fn breakpoints(&self) -> &Breakpoints {
        &self.breakpoints
    }

    pub(super) fn apply_breakpoint_action(&mut self, action: BreakpointAction) {
        self.search.walk = None;
        let Some(document) = &self.document else { return };
        let breakpoints = &mut self.breakpoints;
        breakpoints.follow(document);
        breakpoints.run = None;
        let (chosen, count) = (breakpoints.chosen, breakpoints.list.len());
        match action {
            BreakpointAction::ToggleOnNode => {
                let Some(node) = document.inspected() else {
                    self.notice = Some("Select a node first, or type a breakpoint with Shift+B".into());
                    return;
                };
                // A query's words have no spaces, and constants have no name that it knows.
                let name = Some(document.name_of(node)).filter(|name| name.starts_with('%') && !name.contains('"'));
                let node = name.unwrap_or_else(|| node.to_string());
                let is_new = breakpoints.add(document, &format!("{node} on:make,change,remove")) == Ok(true);
                if !is_new {
                    breakpoints.remove_chosen();
                }
                self.notice = Some(format!("{} the breakpoint on {node}", if is_new { "Set" } else { "Removed" }));
            }
            BreakpointAction::Type(text) => (breakpoints.draft, breakpoints.error) = (text, None),
            BreakpointAction::Add => {
                let draft = std::mem::take(&mut breakpoints.draft);
                if let Err(message) = breakpoints.add(document, draft.trim()) {
                    (breakpoints.draft, breakpoints.error) = (draft, Some(message));
                    self.search.focus_requests += 1;
                }
            }
            BreakpointAction::Choose(index) => breakpoints.chosen = index,
            BreakpointAction::ChooseNext => {
                (self.search.list, breakpoints.chosen) = (ListTab::Breakpoints, (chosen + 1) % count.max(1));
            }
            BreakpointAction::ToggleChosen => {
                self.search.list = ListTab::Breakpoints;
                breakpoints.list.get_mut(chosen).into_iter().for_each(|breakpoint| breakpoint.enabled ^= true);
            }
            BreakpointAction::RemoveChosen => {
                self.search.list = ListTab::Breakpoints;
                breakpoints.remove_chosen();
            }
            BreakpointAction::Run(_) if breakpoints.enabled().next().is_none() => {
                self.notice = Some("No breakpoint is on. B sets one on a node, and Shift+B on a query".into());
            }
            BreakpointAction::Run(direction) => {
                self.breakpoints.run = self.pause().map(|here| (here, direction));
                self.scan_ahead();
            }
        }
    }

    /// Reads steps until the deadline, and ends a run whose end is known. Returns whether steps are left to read.
    pub(super) fn advance_breakpoints(&mut self, deadline: Instant) -> bool {
        let may_grow = self.is_loading();
        let Some(document) = &self.document else { return false };
        let (trace, breakpoints) = (document.trace(), &mut self.breakpoints);
        breakpoints.follow(document);
        for breakpoint in breakpoints.list.iter_mut().filter(|breakpoint| breakpoint.enabled) {
            let end = breakpoint.end(trace);
            breakpoint.scan.advance(trace, end, Some(deadline));
        }
        let known = breakpoints.known(trace);
        let behind = known < trace.steps().end;
        breakpoints.run.take_if(|(from, _)| document.step() != Some(*from));
        let Some((from, direction)) = breakpoints.run else { return behind };
        let scans = breakpoints.enabled().map(|breakpoint| &breakpoint.scan);
        let (step, is_certain, side) = match direction {
            Direction::Forward => {
                let step = scans.filter_map(|scan| scan.first_after(from)).min();
                (step, step.map_or(!behind && !may_grow, |step| step < known), "after")
            }
            Direction::Back => (scans.filter_map(|scan| scan.last_before(from)).max(), from <= known, "before"),
        };
        breakpoints.run.take_if(|_| is_certain);
        match step {
            _ if !is_certain => self.notice = Some("Running to a breakpoint…".into()),
            Some(step) => self.stop_at_breakpoint(step),
            None => self.notice = Some(format!("No breakpoint is hit {side} step {from}")),
        }
        behind
    }

    /// Plays on to `step`, or stops at a breakpoint on the way. It stays put until the steps between are read.
    pub(super) fn play_to(&mut self, step: StepId) {
        match self.first_stop_until(step) {
            (Some(hit), _) => self.stop_at_breakpoint(hit),
            (None, true) => self.go_to(step),
            (None, false) => {}
        }
    }

    /// Ends playing, at a breakpoint if one is left.
    pub(super) fn finish_playing(&mut self) {
        let last = self.document().and_then(|document| document.trace().last_step()).unwrap_or_default();
        match self.first_stop_until(last) {
            (Some(hit), _) => self.stop_at_breakpoint(hit),
            (None, true) => self.playback.stop(),
            (None, false) => {}
        }
    }

    /// The first known stop after the position and up to `last`, and whether all those steps are read.
    fn first_stop_until(&mut self, last: StepId) -> (Option<StepId>, bool) {
        let Some(document) = &self.document else { return (None, true) };
        let Some(here) = document.position() else { return (None, true) };
        self.breakpoints.follow(document);
        let known = self.breakpoints.known(document.trace());
        let first = self.breakpoints.enabled().filter_map(|breakpoint| breakpoint.scan.first_after(here.step)).min();
        (first.filter(|&hit| hit <= last && hit < known), last < known)
    }

    fn stop_at_breakpoint(&mut self, step: StepId) {
        let mut enabled = self.breakpoints.list.iter().enumerate().filter(|(_, breakpoint)| breakpoint.enabled);
        let found = enabled.find_map(|(index, breakpoint)| Some((index, breakpoint, breakpoint.scan.hit_at(step)?)));
        let Some(((index, breakpoint, hit), document)) = found.zip(self.document()) else { return };
        let (node, description) = (hit.node.id, hit.describe(document.trace().step(step).kind));
        self.notice = Some(format!("Breakpoint {} ({}): step {step} {description}", index + 1, breakpoint.text));
        self.breakpoints.chosen = index;
        self.stop_at(step, node);
    }
}

impl Breakpoints {
    pub fn enabled(&self) -> impl Iterator<Item = &Breakpoint> {
        self.list.iter().filter(|breakpoint| breakpoint.enabled)
    }

    /// Chooses the breakpoint, and returns whether it is new.
    fn add(&mut self, document: &Document, text: &str) -> Result<bool, String> {
        let query: Query = text.parse()?;
        let place = document.place().filter(|_| query.names_a_node());
        let (block, count) = (place.map(|place| place.phase.block), self.list.len());
        self.chosen = self.list.iter().position(|old| old.text == text && old.block == block).unwrap_or(count);
        if self.chosen == count {
            let scan = Scan::new(query.clone(), place.map_or(StepId::FIRST, |place| place.block.steps.start));
            self.list.push(Breakpoint { text: text.into(), enabled: true, block, scan, query });
        }
        self.list[self.chosen].enabled = true;
        Ok(self.chosen == count)
    }

    fn remove_chosen(&mut self) {
        if self.chosen < self.list.len() {
            self.list.remove(self.chosen);
        }
        self.chosen = self.chosen.min(self.list.len().saturating_sub(1));
    }

    /// Opcodes and rules mean the same in another trace, but node numbers do not.
    fn follow(&mut self, document: &Document) {
        if std::mem::replace(&mut self.serial, document.serial) != document.serial {
            self.list.retain(|breakpoint| breakpoint.block.is_none());
            self.list
                .iter_mut()
                .for_each(|breakpoint| breakpoint.scan = Scan::new(breakpoint.query.clone(), StepId::FIRST));
            (self.chosen, self.run) = (0, None);
        }
    }

    /// Every hit before this step is known.
    fn known(&self, trace: &Trace) -> StepId {
        let behind = self.enabled().filter(|breakpoint| breakpoint.is_behind(trace));
        behind.map(|breakpoint| breakpoint.scan.reached()).min().unwrap_or(trace.steps().end)
    }
}

impl Breakpoint {
    pub fn is_behind(&self, trace: &Trace) -> bool {
        self.scan.reached() < self.end(trace)
    }

    fn end(&self, trace: &Trace) -> StepId {
        self.block.and_then(|block| trace.blocks().get(block)).map_or(trace.steps(), |block| block.steps).end
    }
}
