//! Asks an SMT solver whether a condition can hold, and asks each question once.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::inputs::Trial;
use crate::eval::symbolic::{Script, Term};

/// A longer script is not worth a solver's time.
const MAX_SCRIPT_BYTES: usize = 4 << 20;

pub trait Solver: Sync {
    /// `script` ends with `(check-sat)`. `model_request` follows it if the answer is `sat`.
    fn solve(&self, script: &str, model_request: &str) -> Answer<String>;
}

#[derive(Clone)]
pub enum Answer<Model> {
    Sat(Model),
    Unsat,
    Unknown,
}

pub struct Prover<'a> {
    solver: &'a dyn Solver,
    answers: Mutex<FxHashMap<String, Arc<OnceLock<Answer<String>>>>>,
}

impl<'a> Prover<'a> {
    pub fn new(solver: &'a dyn Solver) -> Prover<'a> {
        Prover { solver, answers: Mutex::default() }
    }

    pub fn ask(&self, condition: Term<'_>) -> Answer<Trial> {
        let mut trial = vec![0; condition.terms.variables().len()];
        if let Some(holds) = condition.index() {
            return if holds == 1 { Answer::Sat(trial) } else { Answer::Unsat };
        }
        let script = Script::of(condition);
        if script.text.len() > MAX_SCRIPT_BYTES {
            return Answer::Unknown;
        }
        let slot = self
            .answers
            .lock()
            .expect("nothing panics under this lock")
            .entry(script.text.clone())
            .or_default()
            .clone();
        match slot.get_or_init(|| self.solver.solve(&script.text, &script.model_request())) {
            Answer::Sat(model) => script.read_model(model, &mut trial).map_or(Answer::Unknown, |()| Answer::Sat(trial)),
            Answer::Unsat => Answer::Unsat,
            Answer::Unknown => Answer::Unknown,
        }
    }
}
