//! Goes through the table as LLVM's matcher does, and so asks the same questions in the same order.

use anyhow::{Context, Result};

use super::checks::{Oracle, Outcome};
use super::table::{Check, End, Output, Sequence, Table, Test};
use crate::graph::NodeId;

#[derive(Default)]
pub struct Walk<'t> {
    pub chosen: Option<&'t Output>,
    /// The index of each failed check, and whether LLVM's log calls it a skipped scope entry and not a failed match.
    pub failures: Vec<(u32, bool)>,
}

struct Walker<'a, O> {
    table: &'a Table,
    root: NodeId,
    oracle: &'a mut O,
    failures: Vec<(u32, bool)>,
}

impl<'t> Walk<'t> {
    pub fn of(table: &'t Table, root: NodeId, oracle: &mut impl Oracle) -> Result<Walk<'t>> {
        let mut walker = Walker { table, root, oracle, failures: Vec::new() };
        Ok(Walk { chosen: walker.walk(&table.start, 0)?, failures: walker.failures })
    }
}

impl<O: Oracle> Walker<'_, O> {
    /// So many of the sequence's checks have `passed` already.
    fn walk<'t>(&mut self, sequence: &'t Sequence, passed: usize) -> Result<Option<&'t Output>> {
        for check in &sequence.checks[passed..] {
            if !self.holds(check)? {
                return Ok(self.fail(check.index));
            }
        }
        match &sequence.end {
            End::Output(output) => Ok(Some(output)),
            End::Switch(index, cases) => {
                for case in cases {
                    if self.holds(&case.checks[0])? {
                        return self.walk(case, 1);
                    }
                }
                Ok(self.fail(*index))
            }
            End::Scope(index, children) => {
                let mut has_entered = false;
                for child in children {
                    // Until it enters a child, the matcher looks ahead at each one's first opcode.
                    let first =
                        child.checks.first().filter(|it| !has_entered && it.index == child.index && can_look_ahead(it));
                    if let Some(first) = first
                        && !self.holds(first)?
                    {
                        self.failures.push((first.index, true));
                        continue;
                    }
                    has_entered = true;
                    if let Some(output) = self.walk(child, first.is_some().into())? {
                        return Ok(Some(output));
                    }
                }
                Ok(if has_entered { None } else { self.fail(*index) })
            }
        }
    }

    fn holds(&mut self, check: &Check) -> Result<bool> {
        let outcome = Some(self.table.run(check, self.root, self.oracle, true)?).filter(|it| *it != Outcome::Unknown);
        Ok(outcome.with_context(|| format!("LLVM did not answer the check at index {}", check.index))?
            == Outcome::Holds)
    }

    fn fail<T>(&mut self, index: u32) -> Option<T> {
        self.failures.push((index, false));
        None
    }
}

fn can_look_ahead(check: &Check) -> bool {
    use Test::{AndMask, Exists, NodePredicate, OrMask, PatternPredicate};
    check.test != Exists
        && (check.test.is_structural()
            || matches!(check.test, PatternPredicate(_) | NodePredicate(_) | AndMask(_) | OrMask(_)))
}
