//! What both engines share to record IndVarSimplify: they take snapshots of a function, and `IrStepWriter` makes the steps.

mod function_graph;
mod step_writer;
#[cfg(test)]
mod tests;
mod text;

use anyhow::{Result, bail, ensure};

use super::Request;
use super::input::Module;
use crate::trace::Pass;
pub use function_graph::{Snapshot, SnapshotLine};
pub use step_writer::{IrStepWriter, NewValue, Rewrite};

/// Refuses the options that belong to the other pass.
pub(super) fn check_options(module: &Module, request: &Request) -> Result<()> {
    let (what_if, is_indvars) = (&request.what_if, request.pass == Pass::Indvars);
    if let Some(commit) = what_if.without.iter().find(|commit| commit.pass() != request.pass) {
        bail!("--without {} needs --pass {}", commit.name(), if is_indvars { "isel" } else { "indvars" });
    }
    if is_indvars {
        ensure!(!module.is_dag(), "--pass indvars needs IR, and {} is a DAG", module.name);
        ensure!(what_if.overrides.is_empty(), "--override answers the DAG combiner's hooks; --pass indvars has none");
        ensure!(what_if.skips.is_empty(), "--skip counts the DAG combiner's pops; --pass indvars has no counter");
    }
    Ok(())
}
