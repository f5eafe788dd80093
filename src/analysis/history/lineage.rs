//! One node's history, from its first ancestor to its last successor.

use std::iter::successors;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::{Event, History, Lifetime, Origin};
use crate::graph::{Node, NodeId};
use crate::trace::StepId;

/// So many parts of one value are followed.
const MAX_BRANCHES: usize = 16;

pub struct Lineage {
    pub node: NodeId,
    /// By step: how each ancestor was made, all of the node's own events, and what became of each successor.
    pub entries: Vec<Entry>,
    /// The first ancestor, which may be the node itself.
    pub first: Link<NodeId>,
    /// Whether that is part of the initial DAG. If not, its origin is unknown.
    pub reaches_start: bool,
    /// The last successor, which may be the node itself.
    pub last: Link<NodeId>,
    /// Where it is split on the way: the end of each part, with the halves that lead there, such as `lo` and `hi`.
    pub branches: Vec<(Vec<&'static str>, Link<NodeId>)>,
    /// From 0, in the function's IR. Inferred when it is an ancestor's.
    pub ir_line: Option<Link<u32>>,
    pub location: Option<Link<SmolStr>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link<T> {
    pub to: T,
    pub inferred: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub step: StepId,
    pub node: NodeId,
    pub event: Event,
}

impl History {
    pub fn lineage(&self, id: NodeId) -> Option<Lineage> {
        self.lifetime(id)?;
        let (ancestors, successors_of) = (self.ancestors(id), self.successors_of(id));
        let made =
            |link: &Link<NodeId>| Entry { step: self.lifetimes[&link.to].made, node: link.to, event: Event::Made };
        let mut entries: Vec<Entry> = ancestors[1..].iter().rev().map(made).collect();
        entries.extend(self.entries(id));
        let branches = self.follow_parts(id, &mut entries);
        entries.sort_by_key(|entry| entry.step);
        let first = *ancestors.last()?;
        Some(Lineage {
            node: id,
            entries,
            first,
            reaches_start: self.lifetimes[&first.to].origin == Origin::Initial,
            last: *successors_of.last()?,
            branches,
            ir_line: self.inherited(&ancestors, |node| node.ir_line),
            location: self.inherited(&ancestors, |node| Some(node.location.clone()).filter(|text| !text.is_empty())),
        })
    }

    /// Adds what became of each successor, low halves first. Returns the ends, if there are several.
    fn follow_parts(&self, id: NodeId, entries: &mut Vec<Entry>) -> Vec<(Vec<&'static str>, Link<NodeId>)> {
        let (mut ends, mut listed) = (Vec::new(), FxHashSet::from_iter([id]));
        let mut pending = vec![(Vec::new(), id, StepId::FIRST)];
        while let Some((mut halves, start, mut since)) = pending.pop().filter(|_| ends.len() < MAX_BRANCHES) {
            let chain = self.successors_of(start);
            for link in &chain {
                let Some(lifetime) = self.lifetime(link.to) else { continue };
                if listed.insert(link.to) {
                    entries.extend(self.entries(link.to).filter(|it| it.step >= since && self.ends_or_morphs(it)));
                }
                let ending = lifetime.events.iter().find(|(_, it)| matches!(it, Event::Legalized | Event::Replaced(_)));
                since = since.max(ending.map(|(step, _)| *step).or(lifetime.removed).unwrap_or_default());
                if let Some([_, high]) = lifetime.parts.as_ref().map(|parts| &parts.values[..]) {
                    pending.push(([&halves[..], &["hi"]].concat(), high.node, since));
                    halves.push("lo");
                }
            }
            ends.extend(chain.last().filter(|_| !halves.is_empty()).map(|&end| (halves, end)));
        }
        ends
    }

    /// The last successor of the node, or of each of its parts.
    pub fn ends(&self, id: NodeId) -> Vec<Link<NodeId>> {
        let (mut ends, mut pending) = (Vec::new(), vec![id]);
        while let Some(start) = pending.pop().filter(|_| ends.len() < MAX_BRANCHES) {
            let chain = self.successors_of(start);
            let parts = chain.iter().filter_map(|link| self.lifetime(link.to)?.parts.as_ref());
            pending.extend(parts.filter_map(|parts| Some(parts.values.get(1)?.node)));
            ends.extend(chain.last());
        }
        ends
    }

    /// Where the node was made; from that very step, where its nearest older ancestor was.
    pub fn origin_from(&self, id: NodeId, step: StepId) -> Option<Entry> {
        let mut creations = self.ancestors(id).into_iter().filter_map(|link| self.entries(link.to).next());
        creations.find(|entry| entry.step != step)
    }

    /// The node's last event before `step`, or else its nearest ancestor's.
    pub fn event_before(&self, id: NodeId, step: StepId) -> Option<Entry> {
        self.ancestors(id).iter().find_map(|link| self.entries(link.to).rfind(|entry| entry.step < step))
    }

    /// The node's first event after `step`, or else its nearest successor's.
    pub fn event_after(&self, id: NodeId, step: StepId) -> Option<Entry> {
        self.successors_of(id).iter().find_map(|link| self.entries(link.to).find(|entry| entry.step > step))
    }

    fn entries(&self, node: NodeId) -> impl DoubleEndedIterator<Item = Entry> {
        let events = self.lifetime(node).into_iter().flat_map(|lifetime| &lifetime.events);
        events.map(move |&(step, event)| Entry { step, node, event })
    }

    fn ancestors(&self, id: NodeId) -> Vec<Link<NodeId>> {
        self.chain(id, |lifetime| Some((lifetime.origin.parent()?, lifetime.origin.is_inferred())))
    }

    fn successors_of(&self, id: NodeId) -> Vec<Link<NodeId>> {
        self.chain(id, Lifetime::successor)
    }

    /// Starts with `id`. Once one link is inferred, so are all after it.
    fn chain(&self, id: NodeId, next: impl Fn(&Lifetime) -> Option<(NodeId, bool)>) -> Vec<Link<NodeId>> {
        let mut seen = FxHashSet::default();
        let links = successors(Some(Link { to: id, inferred: false }), |link| {
            next(self.lifetime(link.to)?).map(|(to, inferred)| Link { to, inferred: inferred || link.inferred })
        });
        links.take_while(|link| seen.insert(link.to)).collect()
    }

    fn inherited<T>(&self, ancestors: &[Link<NodeId>], fact: impl Fn(&Node) -> Option<T>) -> Option<Link<T>> {
        ancestors.iter().enumerate().find_map(|(distance, link)| {
            let to = self.lifetimes[&link.to].versions.iter().find_map(|(_, node)| fact(node))?;
            Some(Link { to, inferred: distance > 0 })
        })
    }

    fn ends_or_morphs(&self, entry: &Entry) -> bool {
        let opcode = |step: StepId| self.node(entry.node, step).map(|node| &node.opcode);
        match entry.event {
            Event::Replaced(pair) => pair.0.result == 0,
            Event::Legalized => true,
            Event::Removed => self.lifetime(entry.node).is_some_and(|lifetime| lifetime.parts.is_none()),
            Event::Changed => opcode(entry.step) != opcode(entry.step.previous()),
            Event::Made | Event::Visited | Event::TookOver(_) => false,
        }
    }
}
