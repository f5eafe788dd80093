//! A node's history as a few lines for a bug report, or as JSON.

use anyhow::{Context, Result};
use serde_json::json;

use super::describe::{block_name, caption};
use super::indvars::IndvarsReport;
use super::legalization;
use crate::analysis::history::{Entry, History, Lineage, Link};
use crate::graph::NodeId;
use crate::text::printable;
use crate::trace::{Legality, StepId, Trace};

/// A long history keeps this many entries at each end, and on each side of the step asked about.
const KEPT_ENTRIES: usize = 8;

pub struct Why<'a> {
    trace: &'a Trace,
    step: StepId,
    history: History,
    lineage: Lineage,
}

impl Why<'_> {
    /// `step` chooses the block, and the moment at which the node is printed.
    pub fn new(trace: &Trace, step: StepId, id: NodeId) -> Result<Why<'_>> {
        let history = History::of_block(trace, trace.place(step).phase.block);
        let lineage = history.lineage(id).with_context(|| {
            let steps = &trace.place(step).block.steps;
            format!("there is no {id} in the block of step {step} (steps {} to {})", steps.start, steps.last())
        })?;
        Ok(Why { trace, step, history, lineage })
    }

    pub fn text(&self) -> String {
        let Why { trace, step, history, lineage } = self;
        let mut lines = vec![caption(trace, *step), history.line(lineage.node, *step)];
        lines.extend(history.absence(lineage.node, *step));
        let (count, here) = (lineage.entries.len(), lineage.entries.partition_point(|entry| entry.step < *step));
        let mut left_out = 0;
        for (index, &entry) in lineage.entries.iter().enumerate() {
            if index.min(count - 1 - index).min(index.abs_diff(here)) >= KEPT_ENTRIES {
                left_out += 1;
                continue;
            }
            if left_out > 0 {
                lines.push(format!("  ... {} more, which `why --json` lists", std::mem::take(&mut left_out)));
            }
            lines.push(format!("  {}: {}", moment(trace, entry.step), history.marked_sentence(trace, entry)));
        }
        lines.extend(history.summary(trace, lineage).iter().map(|(name, value)| format!("{name}: {value}")));
        lines.extend(
            self.legality()
                .iter()
                .flat_map(|rows| legalization::legality_lines(rows))
                .map(|line| format!("actions: {line}")),
        );
        let evolutions = IndvarsReport::at(trace, *step).into_iter().flat_map(|status| status.facts(lineage.node));
        lines.extend(evolutions.map(|(when, text)| format!("evolution {when}: {text}")));
        lines.iter().map(|line| format!("{}\n", printable(line))).collect()
    }

    fn legality(&self) -> Option<Vec<Legality>> {
        let node = |id| self.history.node(id, self.step).map(|node| &**node);
        Some(self.trace.actions(self.step)?.legality(node(self.lineage.node)?, &node))
    }

    pub fn json(&self) -> serde_json::Value {
        let Why { trace, step, history, lineage } = self;
        let (place, lifetime) = (trace.place(*step), history.lifetime(lineage.node));
        let (first, last) = (lineage.first, lineage.last);
        let end = |halves: &[&str], Link { to, inferred }: Link<NodeId>| {
            let (node, removed) = (history.latest(to), history.lifetime(to).and_then(|lifetime| lifetime.removed));
            json!({
                "node": to.to_string(),
                "opcode": node.map(|node| &node.opcode),
                "class": node.map(|node| node.class),
                "removed": removed,
                "inferred": inferred,
                "halves": halves,
            })
        };
        let ir = lineage.ir_line.zip(history.ir_text(trace, lineage));
        let source = lineage.location.as_ref().map(|link| {
            let (line, code) = trace.source_line(&link.to).unzip();
            json!({ "text": link.to, "inferred": link.inferred, "line": line, "code": code })
        });
        json!({
            "engine": trace.engine(),
            "function": place.function.function.name,
            "block": block_name(&place.block.block),
            "step": step,
            "inner": step.inner(),
            "node": lineage.node.to_string(),
            "line": history.line(lineage.node, *step),
            "made": lifetime.map(|lifetime| lifetime.made),
            "made_inner": lifetime.and_then(|lifetime| lifetime.made.inner()),
            "removed": lifetime.and_then(|lifetime| lifetime.removed),
            "removed_inner": lifetime.and_then(|lifetime| lifetime.removed?.inner()),
            "actions": self.legality(),
            "origin": { "node": first.to.to_string(), "initial": lineage.reaches_start, "inferred": first.inferred },
            "ir": ir.map(|(line, text)| json!({ "text": text, "inferred": line.inferred })),
            "source": source,
            "end": end(lineage.branches.first().map_or(&[], |(halves, _)| halves), last),
            "ends": lineage.branches.iter().map(|(halves, link)| end(halves, *link)).collect::<Vec<_>>(),
            "entries": lineage.entries.iter().map(|&entry| self.entry_json(entry)).collect::<Vec<_>>(),
        })
    }

    fn entry_json(&self, entry: Entry) -> serde_json::Value {
        let record = self.trace.step(entry.step);
        json!({
            "step": entry.step,
            "inner": entry.step.inner(),
            "phase": self.trace.place(entry.step).phase.phase.name(),
            "counter": record.counter,
            "rule": self.history.rule(self.trace, entry),
            "rule_inferred": record.effects().rule_inferred,
            "node": entry.node.to_string(),
            "event": entry.event.name(),
            "other": self.history.other_node(entry).map(|id| id.to_string()),
            "inferred": self.history.is_inferred(entry),
            "text": self.history.sentence(self.trace, entry),
        })
    }
}

/// `step 18, combine 2, counter 16`.
pub fn moment(trace: &Trace, step: StepId) -> String {
    let counter = trace.step(step).counter.map(|counter| format!(", counter {counter}")).unwrap_or_default();
    format!("step {step}, {}{counter}", trace.place(step).phase.title())
}
