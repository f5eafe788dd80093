//! Writes the pass's steps to the step writer, and stops it when a budget runs out.

use rustc_hash::FxHashMap;

use super::function::{Function, Id};
use super::loops::Loop;
use super::scev::Scev;
use crate::record::Sink;
use crate::record::builtin::step_writer::Stop;
use crate::record::indvars::{IrStepWriter, NewValue, Rewrite, Snapshot, SnapshotLine};
use crate::record::watchdog::Watchdog;
use crate::trace::{self, End, EndReason, IndvarsState, Moment, StepKind};

/// What one step did.
pub struct Outcome {
    /// `None` if the function stays as it is.
    pub rule: Option<&'static str>,
    pub note: String,
    /// What took over from the step's subject.
    pub replacement: Option<Id>,
}

pub struct Recorder<'a> {
    writer: IrStepWriter<'a>,
    watchdog: &'a Watchdog<'a>,
    revision: u64,
    /// The evolutions as the panel has them.
    shown: FxHashMap<Id, String>,
}

impl Outcome {
    pub fn unchanged(note: impl Into<String>) -> Outcome {
        Outcome { rule: None, note: note.into(), replacement: None }
    }

    pub fn changed(rule: &'static str, replacement: Option<Id>, note: impl Into<String>) -> Outcome {
        Outcome { rule: Some(rule), note: note.into(), replacement }
    }
}

impl<'a> Recorder<'a> {
    pub fn begin(
        sink: &'a mut dyn Sink,
        described: trace::Function,
        function: &Function,
        watchdog: &'a Watchdog<'a>,
    ) -> anyhow::Result<Self> {
        let writer = IrStepWriter::begin(sink, described, &snapshot(function))?;
        Ok(Recorder { writer, watchdog, revision: function.revision, shown: FxHashMap::default() })
    }

    pub fn begin_loop(&mut self, function: &Function, it: &Loop) {
        let blocks = function.blocks.iter().copied().filter(|block| it.blocks.contains(block));
        self.writer.begin_loop(key(it.header), &blocks.map(key).collect::<Vec<_>>());
    }

    pub fn step(
        &mut self,
        function: &Function,
        kind: StepKind,
        subject: Option<Id>,
        outcome: Outcome,
        panel: Option<IndvarsState<u64>>,
    ) -> Result<(), Stop> {
        self.check_budgets()?;
        let replacement = outcome.replacement.map(|id| match function[id].block {
            Some(_) => NewValue::Key(key(id)),
            None => NewValue::Text(function[id].name.clone()),
        });
        let rewrite = Rewrite {
            subject: subject.map(key),
            replaced: subject.map(key).zip(replacement).into_iter().collect(),
            rule: outcome.rule.map(Into::into),
            note: Some(outcome.note),
            panel,
            ..Rewrite::new(kind)
        };
        let changed = (self.revision != function.revision).then(|| snapshot(function));
        self.revision = function.revision;
        Ok(self.writer.step(changed.as_ref(), rewrite)?)
    }

    fn check_budgets(&self) -> Result<(), Stop> {
        self.watchdog.check().map_or(Ok(()), Err)?;
        // This pass always ends, so its steps have no default budget.
        if let Some(budget) = self.watchdog.budgets.steps_per_block.filter(|&budget| self.writer.steps() >= budget) {
            let message = format!("The pass had not finished after {budget} steps (--max-steps)");
            return Err(Stop::End(Box::new(End::new(EndReason::Limit, message))));
        }
        Ok(())
    }

    /// The evolutions that became known or changed since the last call.
    pub fn changed_evolutions(&mut self, scev: &Scev) -> Vec<(u64, String)> {
        let known = scev.known().into_iter();
        let changed = known.filter(|(id, text)| self.shown.insert(*id, text.clone()).as_ref() != Some(text));
        changed.map(|(id, text)| (key(id), text)).collect()
    }

    /// `scev` must not be the pass's own, whose later answers these questions would change.
    pub fn evolutions(&mut self, moment: Moment, mut scev: Scev) -> anyhow::Result<()> {
        scev.evaluate_all();
        self.writer.evolutions(moment, scev.known().into_iter().map(|(id, text)| (key(id), text)).collect())
    }
}

pub fn key(id: Id) -> u64 {
    id.0.into()
}

fn snapshot(function: &Function) -> Snapshot {
    let (mut lines, mut records) = (Vec::new(), String::new());
    for &block in &function.blocks {
        for &id in std::iter::once(&block).chain(&function[block].instructions) {
            // The step writer takes a debug record as a part of the instruction after it.
            if function[id].opcode.starts_with('#') {
                records += &format!("{}\n  ", function.line(id));
            } else {
                lines.push(SnapshotLine { key: key(id), text: std::mem::take(&mut records) + &function.line(id) });
            }
        }
    }
    Snapshot { header: function.header.clone(), lines }
}
