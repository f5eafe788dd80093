//! How the probe knows a step. Step numbers exist only in dagscope.

use std::fmt;

use anyhow::{Result, bail};

use crate::record::llvm::wire::WorkSpan;
use crate::trace::{StepId, Trace};

/// As in `probe/stop.h`.
#[derive(Clone, Copy, Default)]
pub struct StepAddress {
    /// Of the last pop.
    pub counter: u64,
    /// 0 for the pop itself. Otherwise which selection after it, or which time the legalizer takes the node.
    pub nth: u64,
    /// The legalizer's span, and the node.
    pub legalized: Option<[u32; 2]>,
}

impl StepAddress {
    pub fn of(trace: &Trace, target: StepId) -> Result<StepAddress> {
        let mut nth = 0;
        for step in StepId::FIRST.through(target.outer()).iter().rev() {
            match trace.step(step).counter {
                Some(counter) if let Some(node) = trace.step(target).node.filter(|_| target.inner().is_some()) => {
                    let visits =
                        target.with_inner(1).through(target).iter().filter(|&it| trace.step(it).node == Some(node));
                    let span = WorkSpan::Legalize(trace.place(target).phase.phase).number() as u32;
                    return Ok(StepAddress { counter, nth: visits.count() as u64, legalized: Some([span, node.0]) });
                }
                Some(counter) => return Ok(StepAddress { counter, nth, legalized: None }),
                None => nth += u64::from(trace.step(step).kind.is_selection()),
            }
        }
        bail!("no pop comes before step {target}")
    }
}

impl fmt::Display for StepAddress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.counter, self.nth)?;
        self.legalized.map_or(Ok(()), |[span, node]| write!(out, " {span} {node}"))
    }
}
