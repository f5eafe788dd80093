//! The options for judging each step's meaning, which `check` and `steps` share.

use anyhow::Result;

use super::progress;
use crate::analysis::semantics::{CheckedStep, Prover, RefinementChecker};
use crate::tools::solver::ChildSolver;
use crate::trace::Trace;

#[derive(clap::Args)]
pub struct Semantics {
    /// Test that each step keeps the meaning of the graph
    #[arg(long)]
    semantics: bool,
    /// The same, and give each step to an SMT solver
    #[arg(long)]
    prove: bool,
    /// A command that reads SMT-LIB on its standard input [env: DAGSCOPE_SOLVER] [default: z3]
    #[arg(long, value_name = "COMMAND", requires = "prove")]
    solver: Option<String>,
}

impl Semantics {
    pub fn is_asked_for(&self) -> bool {
        self.semantics || self.prove
    }

    /// The same options again.
    pub fn words(&self) -> Vec<String> {
        let switches = [("--semantics", self.semantics), ("--prove", self.prove)].into_iter().filter(|it| it.1);
        switches
            .map(|it| it.0.to_owned())
            .chain(self.solver.iter().map(|solver| format!("--solver={solver}")))
            .collect()
    }

    /// Before LLVM runs, so that a missing solver is told at once.
    pub fn solver(&self) -> Result<Option<ChildSolver>> {
        self.prove.then(|| ChildSolver::start(self.solver.as_deref())).transpose()
    }

    pub fn check(&self, trace: &Trace, solver: Option<&ChildSolver>) -> Option<Vec<CheckedStep>> {
        self.is_asked_for().then(|| {
            let bar = progress::bar("judging step {pos} of {len} {wide_bar} {eta}", trace.len());
            let prover = solver.map(|solver| Prover::new(solver));
            RefinementChecker::new(trace, prover.as_ref()).all(|steps| bar.inc(steps as u64))
        })
    }
}
