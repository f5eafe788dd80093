//! What LLVM was working on when it died or was stopped, and its call stack then.

use rustc_hash::FxHashMap;

use super::Diagnosis;
use crate::analysis::history::History;
use crate::report::describe::headline;
use crate::report::legalization;
use crate::trace::{End, Frame, MissingFeature, StepId, Trace};

const MAX_FRAMES: usize = 24;
/// In a stack that was too deep to keep, a function that occurs so often is a part of the recursion.
const MIN_REPEATS: usize = 4;

impl Diagnosis {
    pub(super) fn explain_step(&mut self, trace: &Trace, end: &End, step: StepId) {
        let node = trace.step(step).node;
        self.point(headline(trace, step), step, node);
        legalization::reason(trace, step).into_iter().for_each(|reason| self.say(format!("because {reason}")));
        let function = &trace.place(step).function.function;
        if let Some(line) = end.ir_line.and_then(|line| function.ir.lines().nth(line as usize)) {
            self.say(format!("LLVM was building the nodes of: {}", line.trim()));
        }
        self.tell_missing_feature(end);
        if let Some(node) = node {
            let history = History::of_block(trace, trace.place(step).phase.block);
            self.section("The node that LLVM was working on:");
            self.point(format!("  {}", history.line(node, step)), step, Some(node));
            self.tell_history(trace, &history, node);
        }
        if !end.cycle.is_empty() {
            self.section("This step had made a cycle, which the graph does not show:");
            end.cycle.iter().for_each(|line| self.say(format!("  {line}")));
        }
        match (&end.unfinished_work, &trace.step(step).effects().note) {
            (Some(work), _) => self.explain_unfinished_work(work),
            (None, Some(note)) => self.section(note),
            (None, None) => {}
        }
    }

    pub(super) fn tell_missing_feature(&mut self, end: &End) {
        if let Some(MissingFeature { intrinsic, feature, compiles }) = end.missing_feature.as_deref() {
            let outcome = if *compiles { "compiles the module" } else { "fails in another way" };
            self.section(format!(
                "The function lacks {feature}, for {intrinsic}: with -mattr={feature}, llc {outcome}."
            ));
        }
    }

    pub(super) fn show_stack(&mut self, stack: &[Frame]) {
        let mut counts: FxHashMap<String, usize> = FxHashMap::default();
        if stack.iter().any(|frame| frame.omitted.is_some()) {
            stack.iter().for_each(|frame| *counts.entry(name(frame)).or_default() += 1);
        }
        let repeats = |frame: &Frame| counts.get(&name(frame)).is_some_and(|&count| count >= MIN_REPEATS);
        let Some((first, last)) = stack.iter().position(repeats).zip(stack.iter().rposition(repeats)) else {
            self.section("Where LLVM was, innermost first:");
            return self.show_frames(stack);
        };
        let omitted = stack.iter().filter_map(|frame| frame.omitted).fold(0, u64::saturating_add);
        let depth = omitted.saturating_add((last + 1 - first) as u64);
        self.section(format!("Recursion without end. These functions fill {depth} frames, innermost first:"));
        let repeating = super::distinct(stack[first..=last].iter().filter(|frame| repeats(frame)).map(name));
        repeating.iter().for_each(|function| self.say(format!("  {function}")));
        // SelectionDAG's own methods do what their caller asks for.
        let mut callers = stack[last + 1..].iter().filter_map(|frame| frame.function.as_deref());
        if let Some(fold) = callers.find(|name| !name.starts_with("SelectionDAG::") && !name.contains(' ')) {
            self.say(format!("It was started by {fold}:"));
            self.rules.extend(self.rules.is_empty().then(|| fold.to_owned()));
        }
        self.show_frames(&stack[last + 1..]);
    }

    fn show_frames(&mut self, frames: &[Frame]) {
        // The frames beyond the selector are the same every time.
        let is_entry = |frame: &Frame| frame.function.as_deref() == Some("SelectionDAGISel::CodeGenAndEmitDAG");
        let most = frames.iter().take(MAX_FRAMES).position(is_entry).map_or(MAX_FRAMES, |at| at + 1);
        frames.iter().take(most).for_each(|frame| self.say(format!("  {frame}")));
        self.say_how_many_more(frames.len(), most, "  ");
    }
}

fn name(frame: &Frame) -> String {
    frame.function.as_ref().map_or_else(|| frame.to_string(), ToString::to_string)
}
