//! What has to hold for a step to be right, for other tools: as IR for Alive2, or as SMT-LIB.

use anyhow::{Result, bail, ensure};

use super::alive2;
use crate::analysis::semantics::{Cone, Judge, Judged, RefinementChecker, Verdict, is_checked};
use crate::report::describe::{attributed_headline, caption};
use crate::report::verdict::summary;
use crate::text::printable;
use crate::trace::{StepId, Trace};

pub fn alive2(trace: &Trace, step: StepId) -> Result<String> {
    write(trace, step, "Each tgt has to refine its src.", alive2::write)
}

pub fn smt2(trace: &Trace, step: StepId) -> Result<String> {
    write(trace, step, "If each answer is unsat, the step is right.", |judge, parts| {
        Ok(parts
            .iter()
            .map(|(judged, cone)| judge.script(cone, judged.has_users))
            .collect::<Vec<_>>()
            .join("(reset)\n"))
    })
}

/// Each part has the smallest cone that gives its verdict. Both formats have `;` for a comment.
fn write(
    trace: &Trace,
    step: StepId,
    claim: &str,
    body: impl FnOnce(&Judge, &[(&Judged, &Cone)]) -> Result<String>,
) -> Result<String> {
    ensure!(!trace.is_ir(), "this format is for a step in a DAG, and this is a trace of IR");
    ensure!(is_checked(trace.step(step)) && trace.step(step).is_rewrite(), "step {step} replaces nothing");
    ensure!(
        trace.step(step).inner().is_empty(),
        "step {step} is a whole phase; give one of its inner steps, such as {}",
        step.with_inner(1)
    );
    RefinementChecker::new(trace, None).inspect(step, |judge| {
        let all: Vec<Judged> = judge.parts().collect();
        let parts: Vec<(&Judged, &Cone)> = all.iter().filter_map(|it| Some((it, it.cone.as_ref()?))).collect();
        let verdict = judge.verdict();
        if parts.is_empty() {
            bail!("step {step} cannot be written; {}", summary(&verdict));
        }
        let is_partial = parts.len() < all.len() || judge.obligations.unchecked.is_some();
        let mut lines = vec![caption(trace, step), attributed_headline(trace, step), claim.to_owned()];
        lines.extend(is_partial.then(|| "This is only a part of the step.".to_owned()));
        lines.extend(
            (!matches!(verdict, Verdict::NoDifference { .. })).then(|| format!("dagscope says: {}", summary(&verdict))),
        );
        Ok(lines.iter().flat_map(|line| ["; ".into(), printable(line), "\n".into()]).collect::<String>()
            + &body(judge, &parts)?)
    })
}
