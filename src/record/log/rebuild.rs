//! Turns the entries of one block into steps.
//!
//! Between two dumps the graph follows the log's replacements. Each line that shows it to be wrong corrects it, in a
//! step that is attributed to no pop.

use rustc_hash::FxHashSet;

use super::entries::{Entry, LineIndex, NodeRole, Replaced};
use super::graph::LogGraph;
use super::inference::chain;
use super::legalizer::InnerSteps;
use crate::graph::line::{DumpLine, Name, Operand};
use crate::graph::parse::leaf_key;
use crate::graph::{NodeId, Opcode};
use crate::trace::{Phase, Step, StepKind};

const INFERRED: &str = "Rebuilt from the log: rewired users and deletions are inferred.";
const UNANNOUNCED: &str = "The log announces no pop here, so the popped node may be another. Rewired users and \
    deletions are inferred.";
const DEAD: &str = "The log does not say when unused nodes are deleted. That they go here is inferred.";
const NEXT_LINE: &str = "The log's next line shows the graph to differ so. It does not say which step did that.";
const NEXT_DUMP: &str = "The next dump differs so from the rebuilt graph. The log does not say which step did that.";
const PART: &str = "The log shows only a part of this graph. Other nodes and users may exist.";

/// The dumps that LLVM prints for every block.
const ALWAYS_DUMPED: [Phase; 6] =
    [Phase::Build, Phase::Combine1, Phase::LegalizeTypes, Phase::Legalize, Phase::Combine2, Phase::Postprocess];

/// Two such leaves that print alike are one node.
const UNIQUE_LEAVES: [Opcode; 4] = [Opcode::Constant, Opcode::TargetConstant, Opcode::Register, Opcode::Undef];

pub struct Rebuilt {
    pub steps: Vec<(Phase, Step)>,
    /// Whether the log follows the block from its first dump to its last, with no sign of a cut.
    pub is_complete: bool,
}

pub fn block(entries: &[Entry]) -> Rebuilt {
    let mut builder = StepBuilder {
        graph: LogGraph::new(LineIndex::of(entries)),
        entries,
        steps: Vec::new(),
        phase: Phase::Unknown,
        open: None,
        inner: None,
        dumped: Vec::new(),
        is_whole: false,
        has_gap: false,
    };
    let is_listed = |at: &usize| entries[*at].role() == Some(NodeRole::Listed);
    let mut start = 0;
    while start < entries.len() {
        let is_head = |at: &usize| matches!(entries[*at], Entry::Dump { .. } | Entry::SelectionFailure);
        let head = (start..entries.len()).find(is_head).unwrap_or(entries.len());
        let end = head + 1 + (head + 1..entries.len()).take_while(is_listed).count();
        let lines: Vec<&DumpLine> = (head + 1..end).filter_map(|at| entries[at].line()).collect();
        builder.follow(start, head);
        match entries.get(head) {
            Some(&Entry::Dump { phase, size }) => builder.dump(phase, size, &lines),
            Some(_) => {
                builder.end_legalizer(false);
                builder.selection_failure(&lines);
            }
            None => {
                builder.close();
                builder.end_legalizer(true);
            }
        }
        start = end;
    }
    let is_complete = !builder.has_gap && ALWAYS_DUMPED.iter().all(|phase| builder.dumped.contains(phase));
    Rebuilt { steps: builder.steps, is_complete }
}

struct StepBuilder<'a> {
    graph: LogGraph<'a>,
    entries: &'a [Entry],
    steps: Vec<(Phase, Step)>,
    phase: Phase,
    open: Option<OpenStep>,
    /// Of the legalizer that the log is in the middle of.
    inner: Option<InnerSteps>,
    dumped: Vec<Phase>,
    /// Whether the latest dump showed every node.
    is_whole: bool,
    has_gap: bool,
}

/// The step that the log is in the middle of.
struct OpenStep {
    kind: StepKind,
    /// The legalizer's is known once it is replaced.
    node: Option<NodeId>,
    is_announced: bool,
    /// What replaced a node last. Its users may be outside the part that the log shows.
    replacement: Option<NodeId>,
}

impl OpenStep {
    fn announced(kind: StepKind, node: Option<NodeId>) -> OpenStep {
        OpenStep { kind, node, is_announced: true, replacement: None }
    }
}

impl<'a> StepBuilder<'a> {
    /// Takes the entries between two dumps. The last step stays open.
    fn follow(&mut self, start: usize, end: usize) {
        let entries = self.entries;
        let has_steps = entries[start..end].iter().filter_map(Entry::role).any(NodeRole::shows_a_step);
        let combine_phase = self.combine_phase(entries.get(end));
        let mut old = None;
        let mut is_prepared = false;
        for (at, entry) in entries.iter().enumerate().take(end).skip(start) {
            self.graph.at = at;
            self.graph.note_numbers(entry.line());
            self.has_gap |= matches!(entry, Entry::Gap);
            let replaced = old.take();
            if entry.role().is_some_and(NodeRole::shows_a_step) {
                self.end_legalizer(false);
            }
            if self.inner.is_none() {
                self.begin_legalizer(&entries[at..end]);
            }
            if has_steps && self.inner.is_none() && !std::mem::replace(&mut is_prepared, true) {
                self.prepare(&entries[at..end], combine_phase);
            }
            match entry {
                _ if let Some(inner) = &mut self.inner => inner.follow(&mut self.graph, entry),
                _ if !has_steps => {}
                Entry::Node(NodeRole::Visit(kind), line) => self.begin(*kind, line, combine_phase, true),
                Entry::Node(NodeRole::Old(results), line) => {
                    old = Some((self.old_node(*results, line, combine_phase), *results))
                }
                Entry::Node(role, line) => self.apply_line(*role, line, replaced),
                Entry::Legalizing if self.phase != Phase::Select => {
                    self.close();
                    self.open = Some(OpenStep::announced(StepKind::Relegalize, None));
                }
                Entry::Gap => self.close(),
                _ => {}
            }
        }
        self.graph.at = end;
    }

    /// If the first of the entries is a legalizer's.
    fn begin_legalizer(&mut self, entries: &'a [Entry]) {
        let has_legalized_vectors = self.dumped.contains(&Phase::LegalizeVectors);
        let phase = match entries.first().and_then(Entry::role) {
            Some(NodeRole::Legalize(phase)) => phase,
            Some(NodeRole::Analyzed | NodeRole::Handled(_)) if has_legalized_vectors => Phase::LegalizeTypes2,
            Some(NodeRole::Analyzed | NodeRole::Handled(_)) => Phase::LegalizeTypes,
            _ => return,
        };
        self.close();
        if self.steps.is_empty() {
            let first_node = entries.iter().position(|entry| entry.role() != Some(NodeRole::Analyzed)).unwrap_or(0);
            self.graph.observe_all(&Vec::from_iter(entries[..=first_node].iter().filter_map(Entry::line)));
            self.phase = phase;
            self.emit(StepKind::Build, None, PART);
        }
        self.inner = Some(InnerSteps::new(phase));
    }

    /// For a legalizer that no dump follows.
    fn end_legalizer(&mut self, is_last: bool) {
        if let Some(inner) = &mut self.inner {
            inner.close(&mut self.graph);
            self.phase = inner.phase;
            let count = self.steps.len();
            self.emit(StepKind::Legalize, None, PART);
            let effects = self.steps[count..].last_mut().and_then(|(_, step)| step.effects_mut());
            effects.into_iter().for_each(|effects| effects.unfinished = is_last);
        }
    }

    /// The combine phase between the latest dump and the next.
    fn combine_phase(&self, next: Option<&Entry>) -> Phase {
        let after = self.dumped.last().and_then(|phase| match phase {
            Phase::Build => Some(Phase::Combine1),
            Phase::LegalizeTypes => Some(Phase::CombineTypes),
            Phase::LegalizeVectors | Phase::LegalizeTypes2 => Some(Phase::CombineVectors),
            Phase::Legalize => Some(Phase::Combine2),
            _ => None,
        });
        let before = match next {
            Some(Entry::Dump { phase, .. }) => phase.filter(|phase| phase.is_combine()),
            _ => None,
        };
        match (after, before) {
            (Some(after), Some(before)) if after != before => Phase::Unknown,
            _ => after.or(before).unwrap_or(Phase::Unknown),
        }
    }

    /// Before a phase's first step: LLVM deletes what is unused, or the log has shown no graph yet.
    fn prepare(&mut self, entries: &'a [Entry], combine_phase: Phase) {
        let first = entries.iter().filter_map(Entry::role).find(|role| role.shows_a_step());
        let is_selection = matches!(first, Some(NodeRole::Visit(kind)) if kind != StepKind::Combine);
        self.phase = if is_selection { Phase::Select } else { combine_phase };
        if self.steps.is_empty() {
            let from_a_step = entries.iter().skip_while(|entry| entry.role() != first);
            let until_a_change = from_a_step.take_while(|entry| entry.role().is_none_or(NodeRole::shows_a_step));
            let lines: Vec<&DumpLine> = until_a_change.filter_map(Entry::line).collect();
            self.graph.observe_all(&lines);
            self.emit(StepKind::Build, None, PART);
        } else if self.is_whole {
            self.graph.released = self.graph.nodes.ids();
            self.graph.remove_unused(&[]);
            self.emit(StepKind::Dead, None, DEAD);
        }
    }

    fn begin(&mut self, kind: StepKind, line: &'a DumpLine, combine_phase: Phase, is_announced: bool) {
        self.close();
        self.phase = if kind == StepKind::Combine { combine_phase } else { Phase::Select };
        let id = self.graph.observe(line);
        self.graph.made.clear();
        self.graph.remove_unused(&[id]);
        self.emit(StepKind::Unattributed, None, NEXT_LINE);
        if kind == StepKind::HvxSelect {
            self.graph.users(id).into_iter().for_each(|marker| self.graph.forward_operands(marker));
            self.graph.remove_unused(&[id]);
            self.emit(StepKind::SelectRest, None, INFERRED);
        }
        self.open = Some(OpenStep { kind, node: Some(id), is_announced, replacement: None });
    }

    fn old_node(&mut self, results: Replaced, line: &'a DumpLine, combine_phase: Phase) -> NodeId {
        let is_inside =
            |open: &OpenStep| results == Replaced::Legalized || open.is_announced && open.kind != StepKind::Relegalize;
        if results != Replaced::Legalized && !self.open.as_ref().is_some_and(is_inside) {
            self.begin(StepKind::Combine, line, combine_phase, false);
        }
        let id = self.graph.observe(line);
        let open = self.open.get_or_insert(OpenStep::announced(StepKind::Relegalize, None));
        open.node = open.node.or((!self.graph.nodes.is_new(id)).then_some(id));
        id
    }

    fn apply_line(&mut self, role: NodeRole, line: &'a DumpLine, replaced: Option<(NodeId, Replaced)>) {
        let Some(open) = &mut self.open else { return };
        let replaced = match (role, open.node) {
            (NodeRole::Morphed, Some(subject)) if self.phase == Phase::Select => {
                self.graph.morph_selected(subject, line);
                open.replacement = self.graph.id(line.name);
                return;
            }
            (NodeRole::Made, _) => {
                let id = self.graph.observe(line);
                return self.graph.released.push(id);
            }
            (NodeRole::Into, Some(subject)) if open.kind == StepKind::Combine => Some((subject, Replaced::Node)),
            (NodeRole::With, _) => replaced,
            _ => None,
        };
        if let Some((old, results)) = replaced {
            let new = self.graph.observe(line);
            self.graph.replace(old, new, results);
            open.replacement = Some(new);
        }
    }

    fn close(&mut self) {
        let Some(OpenStep { kind, node, is_announced, replacement }) = self.open.take() else { return };
        match (kind, node, replacement) {
            (StepKind::Select | StepKind::HvxSelect, Some(node), None) => self.graph.conclude_selection(node),
            (StepKind::Combine, Some(node), None) => self.graph.forward_operands(node),
            _ => {}
        }
        self.graph.remove_unused(replacement.filter(|_| !self.is_whole).as_slice());
        match node {
            Some(_) => self.emit(kind, node, if is_announced { INFERRED } else { UNANNOUNCED }),
            None => self.emit(StepKind::Unattributed, None, INFERRED),
        }
    }

    fn dump(&mut self, phase: Option<Phase>, size: Option<usize>, lines: &[&'a DumpLine]) {
        self.close();
        self.inner.iter_mut().for_each(|inner| inner.close(&mut self.graph));
        let earliest = if phase == Some(Phase::LegalizeTypes) { Phase::Combine1 } else { Phase::LegalizeTypes };
        let follows_on = self.is_whole && self.dumped.last().is_some_and(|&last| last >= earliest);
        self.is_whole = size.is_some_and(|size| is_whole(lines, size));
        self.has_gap |= !self.is_whole;
        self.dumped.extend(phase.filter(|phase| !self.dumped.contains(phase)));

        let ids = self.graph.observe_all(lines);
        self.graph.made.clear();
        if let Some(root) = ids.last().and_then(|&id| self.graph.nodes.get(id)).filter(|_| self.is_whole) {
            self.graph.nodes.root = Some(chain(root).unwrap_or(root.id.into()));
            self.graph.keep_only(ids);
        } else {
            let listed: FxHashSet<NodeId> = ids.into_iter().collect();
            self.graph.released.retain(|id| !listed.contains(id));
            self.graph.remove_unused(&[]);
        }

        let kind = match phase {
            _ if self.steps.is_empty() => StepKind::Build,
            Some(Phase::Preprocess) => StepKind::Preprocess,
            Some(Phase::LegalizeTypes | Phase::LegalizeVectors | Phase::LegalizeTypes2 | Phase::Legalize)
                if follows_on =>
            {
                StepKind::Legalize
            }
            _ => StepKind::Unattributed,
        };
        self.phase = match phase {
            Some(Phase::Postprocess) if kind != StepKind::Build => Phase::Select,
            _ => phase.unwrap_or(self.phase),
        };
        let note = match kind {
            _ if !self.is_whole => PART,
            StepKind::Unattributed => NEXT_DUMP,
            _ => "",
        };
        self.emit(kind, None, note);
    }

    /// "Cannot select", with the node and its operands if the message has them.
    fn selection_failure(&mut self, lines: &[&'a DumpLine]) {
        let named = lines.first().map(|line| self.graph.id(line.name));
        let is_open = |open: &OpenStep| self.phase == Phase::Select && named.is_none_or(|id| id == open.node);
        if !self.open.as_ref().is_some_and(is_open) {
            self.close();
            if lines.is_empty() {
                return;
            }
            self.phase = Phase::Select;
            let node = self.graph.observe_all(lines).first().copied();
            match self.steps.is_empty() {
                true => self.emit(StepKind::Build, None, PART),
                false => self.emit(StepKind::Unattributed, None, NEXT_LINE),
            }
            self.open = Some(OpenStep::announced(StepKind::Select, node));
        }
        let Some(OpenStep { kind, node, .. }) = self.open.take() else { return };
        let mut effects = self.graph.take_effects();
        effects.unfinished = true;
        self.steps.push((self.phase, Step::new(kind, node, None, effects)));
    }

    /// A step without a node is left out if it changes nothing.
    fn emit(&mut self, kind: StepKind, node: Option<NodeId>, note: &str) {
        let mut effects = self.graph.take_effects();
        if let Some(inner) = self.inner.take() {
            effects = inner.finish(effects);
        }
        self.graph.made.clear();
        let has_changed = effects.change_the_graph() || !effects.isel().inner.is_empty();
        if has_changed && !note.is_empty() {
            effects.note = Some(note.to_owned());
        }
        let node = node.or(effects.removed.last().copied().filter(|_| kind == StepKind::Dead));
        if has_changed || node.is_some() || (kind, self.phase) == (StepKind::Legalize, Phase::Legalize) {
            self.steps.push((self.phase, Step::new(kind, node, None, effects)));
        }
    }
}

/// Whether a dump defines all that it refers to, and has as many nodes as its title says.
fn is_whole(lines: &[&DumpLine], size: usize) -> bool {
    let names: FxHashSet<Name> = lines.iter().map(|line| line.name).collect();
    let (mut leaves, mut ambiguous) = (FxHashSet::default(), 0);
    for operand in lines.iter().flat_map(|line| &line.operands) {
        match operand {
            Operand::Reference(name, _) if !names.contains(name) => return false,
            Operand::Reference(..) => {}
            Operand::Leaf(leaf) if UNIQUE_LEAVES.contains(&leaf.op()) => {
                leaves.insert(leaf_key(leaf));
            }
            // Two register masks, say, print alike.
            Operand::Leaf(_) => ambiguous += 1,
        }
    }
    !lines.is_empty() && names.len() + leaves.len() + ambiguous >= size
}
