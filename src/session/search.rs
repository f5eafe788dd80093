//! The search: a query, where it looks, and walking its hits. Steps are read for a few milliseconds per frame.

use std::time::{Duration, Instant};

use super::{Direction, Document, ListTab, SearchAction, SearchScope, Session, ViewAction};
use crate::analysis::search::{Query, Scan};
use crate::graph::NodeId;
use crate::trace::{StepId, StepRange};

/// How long a frame may read steps, for the search and the breakpoints together.
const SCAN_BUDGET: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Search {
    pub list: ListTab,
    /// Rises whenever the tab's field should take the cursor.
    pub focus_requests: u64,
    pub text: String,
    pub scope: SearchScope,
    /// `None` while nothing is typed.
    query: Option<Result<Query, String>>,
    /// With the serial of the document that it is about.
    found: Option<(u64, SearchResults)>,
    /// A walk from this step, which waits until enough steps are read.
    pub(super) walk: Option<(StepId, Direction)>,
}

pub enum SearchResults {
    /// In rising order.
    Nodes {
        step: StepId,
        with_removed: bool,
        nodes: Vec<NodeId>,
    },
    Steps(Box<Scan>),
}

impl Session {
    pub fn search(&self) -> &Search {
        &self.search
    }

    pub(super) fn apply_search_action(&mut self, action: SearchAction) {
        let search = &mut self.search;
        search.walk = None;
        match action {
            SearchAction::Show(list) => (search.list, search.focus_requests) = (list, search.focus_requests + 1),
            SearchAction::Type(text) => {
                search.query = (!text.trim().is_empty()).then(|| text.parse());
                (search.text, search.found) = (text, None);
                if search.scope == SearchScope::Graph && search.query().is_some_and(Query::is_about_steps) {
                    search.scope = SearchScope::Trace;
                }
            }
            SearchAction::SetScope(scope) => (search.list, search.scope, search.found) = (ListTab::Search, scope, None),
            SearchAction::NextScope => {
                let next = SearchScope::ALL[(search.scope as usize + 1) % SearchScope::ALL.len()];
                self.apply_search_action(SearchAction::SetScope(next));
            }
            SearchAction::Walk(_) if search.query().is_none() => {
                self.apply_search_action(SearchAction::Show(ListTab::Search));
            }
            SearchAction::Walk(direction) => {
                self.search.walk = self.pause().map(|here| (here, direction));
                // Several presses may come in one frame, and each counts.
                self.advance_search(Instant::now() + SCAN_BUDGET);
            }
            SearchAction::Choose(step) => self.go_to_hit(step),
        }
    }

    /// Reads steps for one frame's budget. Returns whether more are waiting.
    pub(super) fn scan_ahead(&mut self) -> bool {
        let deadline = Instant::now() + SCAN_BUDGET;
        self.advance_breakpoints(deadline) | self.advance_search(deadline)
    }

    /// Stops whatever else would move the position, and returns it.
    pub(super) fn pause(&mut self) -> Option<StepId> {
        let here = self.document()?.step()?;
        self.playback.stop();
        self.breakpoints.run = None;
        if let Some(loading) = &mut self.loading {
            loading.cancel_jump();
        }
        Some(here)
    }

    fn advance_search(&mut self, deadline: Instant) -> bool {
        let Some(document) = &self.document else { return false };
        self.search.refresh(document, !self.view_state.hide_diff, deadline);
        let behind = self.search.progress(document).is_some();
        self.search.walk.take_if(|(from, _)| document.step() != Some(*from));
        if let Some((from, direction)) = self.search.walk {
            self.walk(from, direction, behind);
        }
        behind
    }

    fn walk(&mut self, from: StepId, direction: Direction, behind: bool) {
        let Some(document) = &self.document else { return };
        let (index, count) = match self.search.found(document) {
            Some(SearchResults::Nodes { nodes, .. }) => {
                let index = neighbour(nodes, document.selected(), direction);
                let (node, count) = (index.map(|index| nodes[index]), nodes.len());
                node.into_iter().for_each(|node| self.apply_view_action(ViewAction::ZoomTo(node)));
                (index, count)
            }
            Some(SearchResults::Steps(scan)) => {
                let is_known = match direction {
                    Direction::Forward => scan.first_after(from).is_some(),
                    Direction::Back => scan.reached() > from && scan.last_before(from).is_some(),
                };
                if behind && !is_known {
                    return;
                }
                let index = neighbour(scan.steps(), Some(from), direction);
                let (step, count) = (index.map(|index| scan.steps()[index]), scan.steps().len());
                step.into_iter().for_each(|step| self.go_to_hit(step));
                (index, count)
            }
            None => (None, 0),
        };
        self.search.walk = None;
        let so_far = if behind { " so far" } else { "" };
        self.notice = Some(index.map_or("No hits".into(), |index| format!("Hit {} of {count}{so_far}", index + 1)));
    }

    fn go_to_hit(&mut self, step: StepId) {
        let scan = self.document().and_then(|document| self.search.scan(document));
        if let Some(node) = scan.and_then(|scan| scan.hit_at(step)).map(|hit| hit.node.id) {
            self.stop_at(step, node);
        }
    }

    pub(super) fn stop_at(&mut self, step: StepId, node: NodeId) {
        self.pause();
        self.go_to(step);
        self.apply_view_action(ViewAction::ZoomTo(node));
    }
}

impl Search {
    fn query(&self) -> Option<&Query> {
        self.query.as_ref()?.as_ref().ok()
    }

    /// Why the query cannot be answered.
    pub fn error(&self) -> Option<&str> {
        match self.query.as_ref()? {
            Err(message) => Some(message),
            Ok(query) => (self.scope == SearchScope::Graph && query.is_about_steps())
                .then_some("rule:, on:, is: and action: find steps. Search the block, function or trace."),
        }
    }

    pub fn found(&self, document: &Document) -> Option<&SearchResults> {
        self.found.as_ref().filter(|(serial, _)| *serial == document.serial).map(|(_, found)| found)
    }

    pub fn scan(&self, document: &Document) -> Option<&Scan> {
        match self.found(document)? {
            SearchResults::Steps(scan) => Some(scan),
            SearchResults::Nodes { .. } => None,
        }
    }

    /// The percentage of steps read, while some are left.
    pub fn progress(&self, document: &Document) -> Option<usize> {
        let (scan, steps) = (self.scan(document)?, self.scope.steps(document)?);
        steps.contains(scan.reached()).then(|| (scan.reached() - steps.start) * 100 / steps.len())
    }

    fn refresh(&mut self, document: &Document, show_removed: bool, deadline: Instant) {
        let old = self.found.take().filter(|(serial, _)| *serial == document.serial).map(|(_, found)| found);
        let Some((query, position)) = self.query().filter(|_| self.error().is_none()).zip(document.position()) else {
            return;
        };
        let found = match (self.scope.steps(document), old) {
            (Some(steps), old) => {
                let mut scan = match old {
                    Some(SearchResults::Steps(scan)) if scan.start() == steps.start => *scan,
                    _ => Scan::new(query.clone(), steps.start),
                };
                scan.advance(document.trace(), steps.end, Some(deadline));
                SearchResults::Steps(Box::new(scan))
            }
            (None, Some(old @ SearchResults::Nodes { step, with_removed, .. }))
                if (step, with_removed) == (position.step, show_removed) =>
            {
                old
            }
            (None, _) => {
                let (before, after) = (&position.before.dag, &position.after.dag);
                let removed = document.trace().step(position.step).effects().removed.iter().filter(|_| show_removed);
                let removed = removed.filter_map(|&id| before.get(id)).filter(|node| query.matches_node(before, node));
                let kept = after.nodes().filter(|node| query.matches_node(after, node));
                let mut nodes: Vec<NodeId> = kept.chain(removed).map(|node| node.id).collect();
                nodes.sort();
                SearchResults::Nodes { step: position.step, with_removed: show_removed, nodes }
            }
        };
        self.found = Some((document.serial, found));
    }
}

impl SearchScope {
    pub const ALL: [SearchScope; 4] =
        [SearchScope::Graph, SearchScope::Block, SearchScope::Function, SearchScope::Trace];

    pub fn name(self) -> &'static str {
        match self {
            SearchScope::Graph => "graph",
            SearchScope::Block => "block",
            SearchScope::Function => "function",
            SearchScope::Trace => "trace",
        }
    }

    fn steps(self, document: &Document) -> Option<StepRange> {
        match self {
            SearchScope::Graph => None,
            SearchScope::Block => Some(document.place()?.block.steps),
            SearchScope::Function => Some(document.place()?.function.steps),
            SearchScope::Trace => Some(document.trace().steps()),
        }
    }
}

/// The index of the item after or before `here`, going round at the ends.
pub(super) fn neighbour<T: Ord + Copy>(sorted: &[T], here: Option<T>, direction: Direction) -> Option<usize> {
    let index = match direction {
        Direction::Forward => sorted.partition_point(|&item| Some(item) <= here),
        Direction::Back => (sorted.partition_point(|&item| Some(item) < here) + sorted.len()).saturating_sub(1),
    };
    index.checked_rem(sorted.len())
}
