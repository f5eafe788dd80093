//! How much of a trace got a verdict.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{CheckedStep, Rewrite, Verdict, memory};
use crate::analysis::selected_shuffle::is_selection;
use crate::graph::{EdgeKind, NodeClass};
use crate::trace::{StepKind, Trace};

#[derive(Default, Serialize)]
pub struct Coverage {
    pub changing_steps: usize,
    pub no_difference: usize,
    pub differs: usize,
    pub not_checked: usize,
    pub generic: Fraction,
    pub hvx_shuffles: Fraction,
    /// The steps not checked, by the kind of reason.
    pub reasons: BTreeMap<&'static str, usize>,
}

#[derive(Default, Serialize)]
pub struct Fraction {
    pub steps: usize,
    pub judged: usize,
}

impl Coverage {
    pub fn of(trace: &Trace, all: &[CheckedStep]) -> Coverage {
        let mut coverage = Coverage { changing_steps: all.len(), ..Coverage::default() };
        for CheckedStep { step, verdict, is_generic } in all {
            match verdict {
                Verdict::NoDifference { .. } => coverage.no_difference += 1,
                Verdict::Differs(_) => coverage.differs += 1,
                Verdict::NotChecked(reason) => {
                    coverage.not_checked += 1;
                    *coverage.reasons.entry(reason.kind().0).or_default() += 1;
                }
            }
            let shares =
                [(&mut coverage.generic, *is_generic), (&mut coverage.hvx_shuffles, is_selection(trace, *step))];
            for (share, _) in shares.into_iter().filter(|(_, counts)| *counts) {
                share.steps += 1;
                share.judged += usize::from(!matches!(verdict, Verdict::NotChecked(_)));
            }
        }
        coverage
    }
}

/// Whether the step is a combine that replaces a value, where every node that it replaces or makes is generic and
/// none that it replaces touches memory. What the evaluator knows plays no part.
pub fn is_generic(rewrite: &Rewrite) -> bool {
    let effects = rewrite.step.effects();
    let olds = || effects.replaced.iter().filter_map(|pair| Some((rewrite.before.get(pair.0.node)?, pair.0.result)));
    let mut news = effects.replaced.iter().filter_map(|pair| rewrite.after.get(pair.1.node)).chain(&effects.added);
    rewrite.step.kind == StepKind::Combine
        && olds().any(|(node, result)| node.edge_kind(result) == EdgeKind::Value)
        && olds().all(|(node, _)| node.class == NodeClass::Generic && !memory::is_access(node))
        && news.all(|node| node.class == NodeClass::Generic)
}
