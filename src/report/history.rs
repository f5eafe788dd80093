//! A history in words, the same for the window and the command line.

use crate::analysis::history::{Entry, Event, History, Lineage, Link, Origin, Push, PushReason};
use crate::graph::{NodeClass, NodeId, Value, syntax};
use crate::trace::{Replacement, StepId, StepKind, Trace};

/// In characters. A shuffle's mask would fill a page.
const MAX_IR_CHARS: usize = 140;

impl History {
    /// `t15 shl replaced t8 or, by PerformSHLSimplify`.
    pub fn sentence(&self, trace: &Trace, entry: Entry) -> String {
        let Entry { step, node, event } = entry;
        let (record, before) = (trace.step(step), step.previous());
        let (name, old_name) = (self.name(node.into(), step), self.name(node.into(), before));
        let text = match event {
            Event::Made => format!("{name} {}", self.creation(trace, node)),
            Event::Visited if record.effects().unfinished => {
                format!("{name}: the engine stopped while {} it", activity(record.kind))
            }
            Event::Visited if record.kind.is_pop() => format!("{name} popped, and left as it was"),
            Event::Visited if step.inner().is_some() => format!("{name} legalized, with no known change to it"),
            Event::Visited if trace.is_ir() => format!("{name} visited, and left as it was"),
            Event::Visited => format!("{name} left as it was by selection"),
            Event::Changed => format!("{old_name} {}", self.change(node, step)),
            Event::TookOver(Replacement(old, new)) => {
                format!("{} replaced {}", self.name(new, step), self.name(old, before))
            }
            Event::Replaced(Replacement(old, new)) => {
                format!("{} replaced by {}", self.name(old, before), self.name(new, step))
            }
            Event::Legalized => format!("{name}{}", super::legalization::outcome(trace, step)),
            Event::Removed => format!("{name} {}", self.removal(node, step)),
        };
        match self.rule(trace, entry) {
            Some(rule) if event != Event::Visited => {
                marked(format!("{text}, by {rule}"), record.effects().rule_inferred)
            }
            _ => text,
        }
    }

    /// The step's rule. In a whole phase, only the creation of a node has one.
    pub fn rule<'a>(&self, trace: &'a Trace, entry: Entry) -> Option<&'a str> {
        let effects = trace.step(entry.step).effects();
        let creator = || effects.creator_of(entry.node).filter(|_| entry.event == Event::Made);
        effects.rule.as_ref().or_else(creator).map(|rule| rule.as_str())
    }

    pub fn marked_sentence(&self, trace: &Trace, entry: Entry) -> String {
        marked(self.sentence(trace, entry), self.is_inferred(entry))
    }

    /// Whether the entry links two nodes in a way that the trace does not record.
    pub fn is_inferred(&self, entry: Entry) -> bool {
        self.lifetime(entry.node).is_some_and(|lifetime| match entry.event {
            Event::Made => lifetime.origin.is_inferred(),
            Event::Removed => lifetime.successor().is_some_and(|(_, inferred)| inferred),
            _ => false,
        })
    }

    /// The node at the other end of the entry's link.
    pub fn other_node(&self, entry: Entry) -> Option<NodeId> {
        let lifetime = self.lifetime(entry.node)?;
        match entry.event {
            Event::Made => lifetime.origin.parent(),
            Event::TookOver(pair) => Some(pair.0.node),
            Event::Replaced(pair) => Some(pair.1.node),
            Event::Removed | Event::Legalized => lifetime.successor().map(|(successor, _)| successor),
            Event::Visited | Event::Changed => None,
        }
    }

    /// Why a node of the block is not there at `step`, if it is not.
    pub fn absence(&self, id: NodeId, step: StepId) -> Option<String> {
        let lifetime = self.lifetime(id)?;
        let reason = match lifetime.removed {
            Some(removed) if removed < step && (removed.outer() != step) => format!("step {removed} removed it"),
            _ if step < lifetime.made => format!("step {} makes it", lifetime.made),
            _ => return None,
        };
        Some(format!("{} does not exist at this step: {reason}.", self.short_name(id.into(), step)))
    }

    /// Where the lineage starts and ends, as names and values.
    pub fn summary(&self, trace: &Trace, lineage: &Lineage) -> Vec<(&'static str, String)> {
        let first = self.name(lineage.first.to.into(), StepId::FIRST);
        let origin = match lineage.reaches_start {
            true => marked(format!("{first} of the initial {}", graph_word(trace)), lineage.first.inferred),
            false => format!("unknown: the trace does not show what {first} was made from"),
        };
        let ir = lineage.ir_line.zip(self.ir_text(trace, lineage));
        let ir = ir.map_or("unknown".to_owned(), |(line, text)| marked(shortened(text), line.inferred));
        let mut facts = vec![("origin", origin)];
        facts.extend((!trace.is_ir()).then_some(("IR", ir)));
        facts.extend(lineage.location.as_ref().map(|link| ("source", marked(link.to.to_string(), link.inferred))));
        let code = lineage.location.as_ref().and_then(|link| Some((trace.source_line(&link.to)?, link.inferred)));
        facts.extend(
            code.map(|((line, text), inferred)| ("code", marked(format!("{line} | {}", shortened(text)), inferred))),
        );
        let ending = |end: Link<NodeId>| marked(self.ending(trace, end), end.inferred);
        facts.extend(lineage.branches.is_empty().then(|| ("end", ending(lineage.last))));
        facts.extend(
            lineage.branches.iter().map(|(halves, end)| ("end", format!("{}: {}", halves.join("."), ending(*end)))),
        );
        facts
    }

    pub fn ir_text<'a>(&self, trace: &'a Trace, lineage: &Lineage) -> Option<&'a str> {
        let ir = &trace.place(self.steps.start).function.function.ir;
        ir.lines().nth(lineage.ir_line?.to as usize).map(str::trim)
    }

    fn ending(&self, trace: &Trace, Link { to: id, inferred }: Link<NodeId>) -> String {
        let name = self.name(id.into(), StepId::MAX);
        match self.lifetime(id).and_then(|lifetime| lifetime.removed) {
            Some(step) => format!("{name}, removed in step {step} with no known replacement"),
            None if self.latest(id).is_some_and(|node| node.class == NodeClass::Machine) => {
                format!("{} {name}", if inferred { "leads to the instruction" } else { "selected as" })
            }
            None if trace.is_ir() => format!("{name}, still there after the function's last recorded step"),
            None => format!("{name}, still there after the block's last recorded step"),
        }
    }

    fn creation(&self, trace: &Trace, id: NodeId) -> String {
        let lifetime = &self.lifetimes[&id];
        let old = |parent: NodeId| self.name(parent.into(), lifetime.made.previous());
        match lifetime.origin {
            Origin::Initial => format!("is in the initial {}", graph_word(trace)),
            Origin::Replaced(parent) => format!("made, and replaced {}", old(parent)),
            Origin::PartOf(parent) => {
                let parts = trace.step(lifetime.made).legalization().into_iter().flat_map(|it| &it.parts);
                let mut named =
                    parts.flat_map(|parts| parts.named().map(|(half, value)| (half, value, &parts.value_type)));
                match named.find(|(_, value, _)| value.node == id) {
                    Some((Some(half), _, ty)) => format!("made as the {half} half ({ty}) of {}", old(parent)),
                    Some((None, _, ty)) => format!("made to stand for {}, as {ty}", old(parent)),
                    None => format!("made to stand for {}", old(parent)),
                }
            }
            Origin::During(parent) => {
                format!("made while {} {}", activity(trace.step(lifetime.made).kind), old(parent))
            }
            Origin::SameInstruction(parent) => format!("made from {}, going by their IR line", old(parent)),
            Origin::OperandOf(user) => format!("made as an operand of {}", self.name(user.into(), lifetime.made)),
            Origin::Unknown if trace.step(lifetime.made).kind == StepKind::Build => {
                "is in the log's first graph; where it was made is unknown".to_owned()
            }
            Origin::Unknown => "made from an unknown node".to_owned(),
        }
    }

    fn change(&self, id: NodeId, step: StepId) -> String {
        let (Some(old), Some(new)) = (self.node(id, step.previous()), self.node(id, step)) else {
            return "changed".to_owned();
        };
        if old.opcode != new.opcode {
            let verb = if new.class == NodeClass::Machine { "selected as" } else { "became" };
            return format!("{verb} {}", new.opcode);
        }
        let mut parts = Vec::new();
        if old.operands.len() == new.operands.len() {
            let pairs = old.operands.iter().zip(&new.operands).enumerate().filter(|(_, (old, new))| old != new);
            parts.extend(pairs.map(|(index, (&old, &new))| {
                format!("operand {index} {} → {}", self.short_name(old, step.previous()), self.short_name(new, step))
            }));
        } else {
            parts.push(format!("{} operands → {}", old.operands.len(), new.operands.len()));
        }
        let texts = [
            ("types", &*old.types, &*new.types),
            ("flags", &old.flags, &new.flags),
            ("detail", &old.detail, &new.detail),
            ("location", &old.location, &new.location),
        ];
        let shown = |text: &str| if text.is_empty() { "none".to_owned() } else { text.trim().to_owned() };
        for (name, old, new) in texts.into_iter().filter(|(_, old, new)| old != new) {
            parts.push(format!("{name} {} → {}", shown(old), shown(new)));
        }
        parts.extend((old.name() != new.name()).then(|| format!("renamed {}", new.name())));
        parts.extend(
            new.ssa.iter().filter(|_| old.rank() != new.rank()).map(|ssa| format!("moved, now in {}", ssa.block)),
        );
        parts.extend((old.ir_line != new.ir_line).then(|| "IR line".to_owned()));
        parts.extend((old.divergent != new.divergent).then(|| "divergence".to_owned()));
        if parts.is_empty() { "changed".to_owned() } else { format!("changed: {}", parts.join(", ")) }
    }

    fn removal(&self, id: NodeId, step: StepId) -> String {
        let lifetime = &self.lifetimes[&id];
        match (lifetime.replacement, lifetime.part, lifetime.last_user) {
            _ if lifetime.parts.is_some() => "removed".to_owned(),
            (Some(_), _, _) => "removed".to_owned(),
            (_, Some(part), _) => format!("removed; continues in {}", self.name(part.into(), step)),
            (_, _, Some(user)) => format!("removed; last used by {}", self.name(user.into(), step)),
            _ => "removed, unused".to_owned(),
        }
    }

    fn short_name(&self, value: Value, step: StepId) -> String {
        let named = self.node(value.node, step).filter(|node| node.ssa.is_some());
        named.map_or_else(|| value.to_string(), |node| node.name().into())
    }

    /// `t8 or`, `t5:1 load`, `t13 Constant<173>`.
    fn name(&self, value: Value, step: StepId) -> String {
        match self.node(value.node, step) {
            Some(node) if node.ssa.is_some() => node.title(),
            Some(node) if node.is_leaf() => format!("{value} {}{}", node.opcode, syntax::details(node)),
            Some(node) => format!("{value} {}", node.opcode),
            None => value.to_string(),
        }
    }
}

fn graph_word(trace: &Trace) -> &'static str {
    if trace.is_ir() { "IR" } else { "DAG" }
}

fn marked(text: String, inferred: bool) -> String {
    if inferred && !text.ends_with(" (inferred)") { text + " (inferred)" } else { text }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_IR_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn activity(kind: StepKind) -> &'static str {
    match kind {
        StepKind::Combine => "combining",
        StepKind::Relegalize | StepKind::Legalize => "legalizing",
        StepKind::Select | StepKind::HvxSelect | StepKind::NestedSelect | StepKind::SelectRest => "selecting",
        _ => "working on",
    }
}

impl Event {
    /// As JSON output spells it.
    pub fn name(self) -> &'static str {
        match self {
            Event::Made => "made",
            Event::Visited => "visited",
            Event::Changed => "changed",
            Event::TookOver(_) => "took-over",
            Event::Replaced(_) => "replaced",
            Event::Legalized => "legalized",
            Event::Removed => "removed",
        }
    }
}

impl Push {
    /// A word or two, for a narrow column.
    pub fn brief(self) -> String {
        match self.reason {
            PushReason::Initial => "initial".to_owned(),
            PushReason::Made => "new".to_owned(),
            PushReason::Replaced(id) => format!("replaced {id}"),
            PushReason::UserOf(id) => format!("uses {id}"),
            PushReason::Changed => "changed".to_owned(),
            PushReason::UncombinedOperandOf(id) | PushReason::OperandOf(id) => format!("feeds {id}"),
            PushReason::Unknown => "unknown".to_owned(),
        }
    }

    pub fn sentence(self) -> String {
        let step = self.step;
        let text = match self.reason {
            PushReason::Initial => format!("in the phase's initial order, since step {step}"),
            PushReason::Made => format!("made by step {step}"),
            PushReason::Replaced(id) => format!("replaced {id} in step {step}"),
            PushReason::UserOf(id) => {
                format!("user of {id}, which step {step} made, changed or put in another's place")
            }
            PushReason::Changed => format!("changed by step {step}"),
            PushReason::UncombinedOperandOf(id) => format!("uncombined operand of {id}, which step {step} popped"),
            PushReason::OperandOf(id) => format!("operand of {id}, which step {step} made, changed or removed"),
            PushReason::Unknown => format!("pushed by step {step}, for an unknown reason"),
        };
        if self.is_inferred() { text + " (inferred)" } else { text }
    }
}
