//! A malformed DAG in words and as JSON.

use serde::Serialize;

use super::describe::StepRecord;
use crate::analysis::malformed::{Malformed, Problem};
use crate::graph::syntax;
use crate::trace::Trace;

const MAX_CYCLE_NODES: usize = 12;

/// `malformed` in `check --json`.
#[derive(Serialize)]
pub struct MalformedRecord {
    #[serde(flatten)]
    step: StepRecord,
    problem: &'static str,
    malformed_node: String,
    text: String,
}

impl Malformed {
    /// A sentence, and then the nodes concerned in LLVM's dump syntax.
    pub fn lines(&self, trace: &Trace) -> Vec<String> {
        let dag = trace.state_after(self.step).dag;
        let Some(node) = dag.get(self.node) else { return Vec::new() };
        let (sentence, shown) = match &self.problem {
            Problem::IllegalType(name, action) => (
                format!(
                    "{} has the type {name} after type legalization, and that is not legal ({action}).",
                    node.title()
                ),
                vec![node.id],
            ),
            Problem::Operands(rule) => {
                let types = node.operands.iter().take(MAX_CYCLE_NODES).filter_map(|&value| dag.type_of(value));
                let types = types.map(|ty| ty.to_string()).collect::<Vec<_>>().join(", ");
                (format!("{} has operands of the types {types}, and {rule}.", node.title()), vec![node.id])
            }
            Problem::Cycle(nodes) => {
                (format!("{} depends on itself, and that cycle stays.", node.title()), nodes.clone())
            }
        };
        let nodes = shown.iter().take(MAX_CYCLE_NODES).filter_map(|&id| dag.get(id));
        let mut lines = vec![sentence];
        lines.extend(nodes.map(|node| format!("  {}", syntax::line(&dag, node))));
        lines.extend((shown.len() > MAX_CYCLE_NODES).then(|| format!("  ... {} more", shown.len() - MAX_CYCLE_NODES)));
        lines
    }

    pub fn record(&self, trace: &Trace) -> MalformedRecord {
        MalformedRecord {
            step: StepRecord::of(trace, self.step),
            problem: match self.problem {
                Problem::IllegalType(..) => "illegal-type",
                Problem::Operands(_) => "operand-types",
                Problem::Cycle(_) => "cycle",
            },
            malformed_node: self.node.to_string(),
            text: self.lines(trace).join("\n"),
        }
    }
}
