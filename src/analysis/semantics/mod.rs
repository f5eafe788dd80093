//! Whether a step keeps the meaning of its graph.
//!
//! Each replacement gives one of the step's `obligations`: the new value must refine the old one. The `judge` tests it in
//! a `cone` of nodes, which grows for as long as a difference shows: down to the `leaves`, whose values are unknown, and
//! up to the `sinks` that observe the value. If a small cone shows no difference, a larger one has none either. Only
//! a difference in the largest cone is reported.
//!
//! A cone becomes a `query`, in terms that `search` tries on many inputs and that the `prover` gives to a solver.

mod checker;
mod cone;
mod coverage;
mod findings;
mod hvx;
mod inputs;
mod judge;
mod leaves;
mod memory;
mod objects;
mod obligations;
mod prover;
mod query;
mod replay;
mod rewrite;
mod search;
mod sinks;
mod users;
mod verdict;

pub use checker::{RefinementChecker, is_checked};
pub use cone::Cone;
pub use coverage::{CheckedStep, Coverage, Fraction, innermost};
pub use judge::{Judge, Judged};
pub use leaves::Form;
pub use memory::{Member, Window};
pub use obligations::Consequence;
pub use prover::{Answer, Prover, Solver};
pub use sinks::{Observation, Observed};
pub use verdict::{Counterexample, MismatchKind, PoisonPath, Proof, Reason, Subject, Verdict};
