//! Turns the probe's reports on one block into steps.
//!
//! The probe says where each stretch of work begins. What a stretch did is known only when the next one begins.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::ledger::{Ledger, Removal};
use super::wire::{GraphNews, Stretch, Tick};
use crate::graph::NodeId;
use crate::trace::{Effects, Event, HookQuery, Phase, Step, StepKind, UseList};

pub const AFTER_THE_LAST_POP: &str =
    "LLVM made these changes unheard, after the last pop: most likely the next legalizer did.";

pub struct Assembler {
    /// Finished events, for the caller to take.
    pub events: Vec<Event>,
    ledger: Ledger,
    is_hexagon: bool,
    current: Open,
    /// The steps of the current stretch, once a sweep has closed it early.
    closed: Option<Vec<Draft>>,
    /// The worklist's new entries, reported just before a pop.
    new_entries: Vec<NodeId>,
    phase: Phase,
    announced_phase: Option<Phase>,
}

struct Open {
    stretch: Stretch,
    node: Option<NodeId>,
    counter: Option<u64>,
    /// What is known beside the changes to the graph.
    effects: Effects,
    asked: FxHashSet<HookQuery>,
}

struct Draft {
    kind: StepKind,
    node: Option<NodeId>,
    counter: Option<u64>,
    effects: Effects,
    /// For a removal: the nodes that lose a user by it.
    released: Vec<NodeId>,
}

impl Assembler {
    pub fn new(is_hexagon: bool) -> Assembler {
        Assembler {
            events: Vec::new(),
            ledger: Ledger::default(),
            is_hexagon,
            current: Open::new(Stretch::Outside, None),
            closed: None,
            new_entries: Vec::new(),
            phase: Phase::Build,
            announced_phase: None,
        }
    }

    pub fn graph_changes(&mut self, news: GraphNews) -> Result<()> {
        self.ledger.apply(news)
    }

    pub fn sweep(&mut self) -> Result<()> {
        self.closed = Some(self.close()?);
        Ok(())
    }

    pub fn worklist_grows(&mut self, entries: Vec<NodeId>) {
        self.new_entries = entries;
    }

    pub fn nested_tick(&mut self, counter: u64) {
        self.current.effects.isel_mut().nested_counters.push(counter);
    }

    /// A step lists each question once.
    pub fn question(&mut self, query: HookQuery) {
        if self.current.asked.insert(query.clone()) {
            self.current.effects.isel_mut().hooks.push(query);
        }
    }

    pub fn use_lists(&mut self, lists: Vec<UseList>) {
        self.current.effects.isel_mut().use_lists = Some(lists);
    }

    pub fn begin(&mut self, stretch: Stretch, node: Option<NodeId>) -> Result<()> {
        if let (Stretch::Relegalize, Some(node)) = (stretch, node) {
            return self.pop(Open::new(stretch, Some(node)), node, Phase::Combine2, true);
        }
        let drafts = self.close()?;
        self.emit(drafts);
        self.phase = match stretch {
            Stretch::Legalize(phase) => phase,
            Stretch::Preprocess => Phase::Preprocess,
            Stretch::BetweenSelections => Phase::Select,
            Stretch::Postprocess => Phase::Postprocess,
            _ => self.phase,
        };
        // The outer node of a selection is often gone by the time its nested ones are done.
        self.current = Open::new(stretch, node.filter(|&id| self.ledger.get(id).is_some()));
        Ok(())
    }

    pub fn tick(&mut self, tick: Tick) -> Result<()> {
        let mut next = Open { counter: Some(tick.counter), ..Open::new(Stretch::Combine, Some(tick.node)) };
        if !tick.executes {
            next.effects.note = Some("-debug-counter made LLVM skip this combine.".into());
        }
        self.pop(next, tick.node, tick.phase, tick.nothing_pushed_since_pop)
    }

    /// Shares the worklist's new entries between the steps that are ending and the pop that begins.
    fn pop(&mut self, mut next: Open, node: NodeId, phase: Phase, pushed_nothing: bool) -> Result<()> {
        let mut earlier = std::mem::take(&mut self.new_entries);
        let was_queued = self.ledger.is_queued(node);
        let continues_pop = self.current.stretch == Stretch::Relegalize && self.current.node == Some(node);
        let starts_phase = self.current.stretch == Stretch::CombineStart;
        self.ledger.set_queued(node, false)?;
        for &entry in &earlier {
            self.ledger.set_queued(entry, true)?;
        }
        let own = match earlier.iter().position(|&entry| entry == node) {
            Some(requeued) => earlier.len() - requeued,
            None if was_queued => earlier.len(),
            None if starts_phase || pushed_nothing => 0,
            None => self.operands_on_top(node, &earlier)?,
        };
        next.effects.isel_mut().pushed = earlier.split_off(earlier.len() - own);
        if !was_queued && !continues_pop {
            earlier.push(node);
        }

        let mut drafts = self.close()?;
        if starts_phase {
            self.enter_combine_phase(phase);
            drafts.first_mut().map_or(&mut next.effects, |first| &mut first.effects).isel_mut().worklist =
                Some(earlier);
        } else {
            for draft in drafts.iter_mut().rev() {
                let own = match draft.kind {
                    StepKind::Combine | StepKind::Relegalize => earlier.len(),
                    _ => earlier.iter().rev().take_while(|entry| draft.released.contains(entry)).count(),
                };
                draft.effects.isel_mut().pushed.extend(earlier.drain(earlier.len() - own..));
            }
        }
        self.emit(drafts);
        self.current = next;
        Ok(())
    }

    /// A pop queues its operands in order. Which of the top entries those are cannot be seen, only inferred.
    fn operands_on_top(&self, node: NodeId, entries: &[NodeId]) -> Result<usize> {
        let mut operands = self.ledger.require(node)?.operands.iter().rev();
        Ok(entries.iter().rev().take_while(|&&entry| operands.any(|operand| operand.node == entry)).count())
    }

    fn enter_combine_phase(&mut self, phase: Phase) {
        if phase == Phase::Combine2 && self.phase != Phase::Legalize {
            // It always runs, and is heard only when it changes something.
            self.phase = Phase::Legalize;
            self.emit(vec![Draft::new(StepKind::Legalize, None, Effects::default())]);
        }
        self.phase = phase;
    }

    /// The steps of the current stretch, then whatever a sweep found after them.
    fn close(&mut self) -> Result<Vec<Draft>> {
        if let Some(mut drafts) = self.closed.take() {
            let mut late = self.ledger.close()?;
            if late.change_the_graph() {
                late.note =
                    Some("LLVM made these changes unheard, in one of the steps shortly before this one.".into());
                drafts.push(Draft::new(StepKind::Unattributed, None, late));
            }
            return Ok(drafts);
        }
        let (mut changes, removals) = match self.current.stretch {
            Stretch::Combine | Stretch::Relegalize | Stretch::CombineStart | Stretch::CombineEnd => {
                self.ledger.close_pop(self.current.node)?
            }
            _ => (self.ledger.close()?, Vec::new()),
        };
        let always_a_step = !matches!(
            self.current.stretch,
            Stretch::Outside
                | Stretch::CombineStart
                | Stretch::CombineEnd
                | Stretch::Preprocess
                | Stretch::SelectRest
                | Stretch::BetweenSelections
                | Stretch::Postprocess
        );
        let unheard = self.disown(&mut changes);
        // A draft is large, and a chain of iterators would copy it at each link.
        let mut drafts = Vec::new();
        if always_a_step || changes.change_the_graph() {
            drafts.reserve_exact(1 + removals.len());
            drafts.push(self.draft(changes));
        }
        if let Some(unheard) = unheard {
            drafts.push(unheard);
        }
        drafts.extend(removals.iter().map(Draft::removal));
        Ok(drafts)
    }

    /// The entry token is a phase's last pop, and no fold takes it. A legalizer's first changes may be silent.
    fn disown(&self, changes: &mut Effects) -> Option<Draft> {
        if self.current.stretch != Stretch::Combine || changes.updated.is_empty() {
            return None;
        }
        self.ledger.get(self.current.node?).filter(|node| node.opcode == "EntryToken")?;
        let note = Some(AFTER_THE_LAST_POP.into());
        Some(Draft::new(StepKind::Unattributed, None, Effects { note, ..std::mem::take(changes) }))
    }

    fn draft(&mut self, changes: Effects) -> Draft {
        let Effects { added, updated, removed, root, replaced, .. } = changes;
        if !self.current.effects.isel().pushed.is_empty() && !removed.is_empty() {
            let removed: FxHashSet<&NodeId> = removed.iter().collect();
            self.current.effects.isel_mut().pushed.retain(|operand| !removed.contains(operand));
        }
        let effects = Effects { added, updated, removed, root, replaced, ..std::mem::take(&mut self.current.effects) };
        Draft { counter: self.current.counter, ..Draft::new(self.kind(), self.current.node, effects) }
    }

    fn kind(&self) -> StepKind {
        match self.current.stretch {
            Stretch::Build => StepKind::Build,
            Stretch::Combine => StepKind::Combine,
            Stretch::Relegalize => StepKind::Relegalize,
            Stretch::Outside | Stretch::CombineStart | Stretch::CombineEnd => StepKind::Unattributed,
            Stretch::Legalize(_) => StepKind::Legalize,
            Stretch::Preprocess | Stretch::BetweenSelections => StepKind::Preprocess,
            Stretch::Select => StepKind::Select,
            Stretch::NestedSelect if self.is_hexagon => StepKind::HvxSelect,
            Stretch::NestedSelect => StepKind::NestedSelect,
            Stretch::SelectRest => StepKind::SelectRest,
            Stretch::Postprocess => StepKind::Postprocess,
        }
    }

    fn emit(&mut self, drafts: Vec<Draft>) {
        for draft in drafts {
            if self.announced_phase.replace(self.phase) != Some(self.phase) {
                self.events.push(Event::Phase(self.phase));
            }
            self.events.push(Event::Step(Step::new(draft.kind, draft.node, draft.counter, draft.effects)));
        }
    }

    /// LLVM stopped within the current stretch, which becomes an unfinished step.
    pub fn abandon(&mut self) {
        if let Some(drafts) = self.closed.take() {
            return self.emit(drafts);
        }
        let made = self.ledger.nodes_made();
        // Half a rewrite is no graph, but half of a new graph is.
        let changes = if self.current.stretch == Stretch::Build { self.ledger.close().ok() } else { None };
        let mut draft = self.draft(changes.unwrap_or_default());
        draft.effects.unfinished = true;
        if made > 0 && draft.kind != StepKind::Build {
            draft.effects.note =
                Some(format!("Nodes made before LLVM stopped: {made}. The graph is shown without them."));
        }
        self.emit(vec![draft]);
    }

    pub fn is_open(&self) -> bool {
        self.current.stretch != Stretch::Outside
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The pop that has just begun, with its worklist and pushes but nothing else yet.
    pub fn current_pop(&self) -> Option<Step> {
        let Open { stretch, node, counter, effects, .. } = &self.current;
        (*stretch == Stretch::Combine).then(|| Step::new(StepKind::Combine, *node, *counter, effects.clone()))
    }
}

impl Open {
    fn new(stretch: Stretch, node: Option<NodeId>) -> Open {
        Open { stretch, node, counter: None, asked: FxHashSet::default(), effects: Effects::default() }
    }
}

impl Draft {
    fn new(kind: StepKind, node: Option<NodeId>, effects: Effects) -> Draft {
        Draft { kind, node, counter: None, effects, released: Vec::new() }
    }

    fn removal(removal: &Removal) -> Draft {
        let removed: Vec<NodeId> = removal.nodes.iter().map(|node| node.id).collect();
        let released = removal.nodes.iter().flat_map(|node| &node.operands).map(|operand| operand.node).collect();
        Draft {
            released,
            ..Draft::new(StepKind::Dead, removed.first().copied(), Effects { removed, ..Effects::default() })
        }
    }
}
