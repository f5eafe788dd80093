//! Turns snapshots of one function into events.

use anyhow::Result;
use smol_str::SmolStr;

use super::function_graph::{FunctionGraph, Snapshot};
use crate::graph::NodeId;
use crate::record::Sink;
use crate::trace::{
    Block, Effects, Event, Evolutions, Function, IndvarsEffects, IndvarsState, Loop, Moment, PassEffects, Phase,
    Replacement, StackId, Step, StepKind,
};

/// What an engine knows of a step, beyond the difference between two snapshots.
#[derive(Clone, Debug)]
pub struct Rewrite {
    pub kind: StepKind,
    /// The value that was popped, rewritten or removed.
    pub subject: Option<u64>,
    pub replaced: Vec<(u64, NewValue)>,
    pub rule: Option<SmolStr>,
    pub rule_inferred: bool,
    pub stack: Option<StackId>,
    pub note: Option<String>,
    pub panel: Option<IndvarsState<u64>>,
}

/// What took over a value's users.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NewValue {
    Key(u64),
    /// A constant or an argument, as an operand: `false`, `%n`.
    Text(String),
}

/// The steps of one function. The module's resulting text follows the last function, as an [`Event::Assembly`].
pub struct IrStepWriter<'a> {
    sink: &'a mut dyn Sink,
    graph: FunctionGraph,
    next_loop: Option<Loop>,
    steps: usize,
}

impl Rewrite {
    pub fn new(kind: StepKind) -> Rewrite {
        Rewrite {
            kind,
            subject: None,
            replaced: Vec::new(),
            rule: None,
            rule_inferred: false,
            stack: None,
            note: None,
            panel: None,
        }
    }
}

impl<'a> IrStepWriter<'a> {
    /// Writes the function and its build step.
    pub fn begin(sink: &'a mut dyn Sink, function: Function, snapshot: &Snapshot) -> Result<IrStepWriter<'a>> {
        let mut graph = FunctionGraph::default();
        let effects = graph.update(snapshot);
        sink.event(Event::Function(Box::new(function)))?;
        sink.event(Event::Block(Block { name: "function".into(), number: None }))?;
        sink.event(Event::Phase(Phase::Input))?;
        sink.event(Event::Step(Step::new(StepKind::Build, None, None, effects)))?;
        sink.event(Event::Phase(Phase::Prepare))?;
        Ok(IrStepWriter { sink, graph, next_loop: None, steps: 1 })
    }

    /// The next steps work on this loop. Its blocks are those of the latest snapshot.
    pub fn begin_loop(&mut self, header: u64, blocks: &[u64]) {
        let name = |key: &u64| self.graph.name(*key);
        self.next_loop = name(&header).map(|header| Loop { header, blocks: blocks.iter().filter_map(name).collect() });
    }

    /// Writes one step. `None` stands for an unchanged function.
    pub fn step(&mut self, snapshot: Option<&Snapshot>, rewrite: Rewrite) -> Result<()> {
        let Rewrite { kind, subject, replaced, rule, rule_inferred, stack, note, panel } = rewrite;
        let subject = subject.and_then(|key| self.graph.id(key)).filter(|&id| self.graph.holds(id));
        let mut effects = snapshot.map(|snapshot| self.graph.update(snapshot)).unwrap_or_default();
        for (old, new) in replaced {
            let new = match new {
                NewValue::Key(key) => self.graph.id(key),
                NewValue::Text(text) => Some(self.graph.operand(&text, &mut effects)),
            };
            effects.replaced.extend(self.graph.id(old).zip(new).map(|(old, new)| Replacement(old.into(), new.into())));
        }
        let ids = |keys: Vec<u64>| keys.into_iter().filter_map(|key| self.graph.id(key)).collect();
        let panel = panel.map(|panel| IndvarsState {
            pending: ids(panel.pending),
            users: ids(panel.users),
            widening: self.by_node(panel.widening),
            evolutions: self.by_node(panel.evolutions),
        });
        let enters = self.next_loop.take().map(Box::new);
        if enters.is_some() {
            self.sink.event(Event::Phase(Phase::Loop))?;
        }
        self.steps += 1;
        let mut effects = Effects { rule, rule_inferred, stack, note, ..effects };
        if enters.is_some() || panel.is_some() {
            effects.pass = PassEffects::Indvars(IndvarsEffects { enters, state: panel.map(Box::new) });
        }
        self.sink.event(Event::Step(Step::new(kind, subject, None, effects)))
    }

    /// The texts name values as the latest snapshot does.
    pub fn evolutions(&mut self, moment: Moment, values: Vec<(u64, String)>) -> Result<()> {
        let values = self.by_node(values);
        self.sink.event(Event::Evolutions(Evolutions { moment, values }))
    }

    /// How many steps it has written, the build step included.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// For call stacks and status messages.
    pub fn sink(&mut self) -> &mut dyn Sink {
        self.sink
    }

    fn by_node(&self, values: Vec<(u64, String)>) -> Vec<(NodeId, String)> {
        values
            .into_iter()
            .filter_map(|(key, text)| Some((self.graph.id(key)?, self.graph.with_stable_names(&text))))
            .collect()
    }
}
