//! The answer of `why-not`, as lines that the window shows too, and as JSON.

mod folds;
mod lines;
mod patterns;

use serde_json::{Value, json};

use super::candidate::knowledge;
use super::describe::{StepRecord, attributed_headline, caption};
use crate::analysis::why_not::Answer;
use crate::graph::syntax;
use crate::trace::Trace;
use lines::Lines;
pub use lines::{Line, LineKind};

/// With `is_whole`, nothing is left out, and patterns are in the order in which they are tried.
pub fn lines(trace: &Trace, answer: &Answer, is_whole: bool) -> Vec<Line> {
    let mut lines = Lines::default();
    lines.add(LineKind::Headline, headline(trace, answer));
    match answer.step {
        Some(step) => {
            lines.add(LineKind::Aside, caption(trace, step)).step = Some(step);
            lines.add(LineKind::Aside, attributed_headline(trace, step));
        }
        None => _ = lines.add(LineKind::Aside, trace.engine()),
    }
    patterns::add_lines(trace, answer, is_whole, &mut lines);
    answer.folds.iter().for_each(|folds| folds::add_lines(trace, answer, folds, is_whole, &mut lines));
    if let Some(step) = answer.step.filter(|_| !answer.known.is_empty()) {
        lines.section(format!("What LLVM knows before step {step}:"));
        let dag = trace.state_before(step).dag;
        for known in &answer.known {
            let node =
                dag.get(known.value.node).map(|it| if it.is_leaf() { syntax::leaf(it) } else { it.opcode.to_string() });
            let text = format!("  {} {}: {}", known.value, node.unwrap_or_default(), knowledge(known));
            lines.add(LineKind::Plain, text).nodes = vec![known.value.node];
        }
    }
    lines.0
}

fn headline(trace: &Trace, answer: &Answer) -> String {
    match &answer.folds {
        Some(folds) => folds::headline(trace, answer, folds),
        None => patterns::headline(trace, answer),
    }
}

pub fn json(trace: &Trace, answer: &Answer) -> Value {
    let folds = answer.folds.as_ref();
    json!({
        "engine": trace.engine(),
        "step": answer.step,
        "inner": answer.step.and_then(|it| it.inner()),
        "at": answer.step.map(|step| StepRecord::of(trace, step)),
        "want": answer.want,
        "answer": headline(trace, answer),
        "selector": answer.selector,
        "candidates": folds.map_or_else(|| patterns::records(trace, answer), |folds| folds::records(trace, answer, folds)),
        "parting": folds.and_then(folds::parting_record),
        "known": answer.known,
    })
}
