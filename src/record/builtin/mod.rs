//! The built-in engine: a combiner and an HVX selector of our own, for a subset of IR. `docs/engine.md` describes it.

mod build;
mod combiner;
mod facts;
mod folds;
mod graph;
mod hooks;
mod hvx;
pub(super) mod indvars;
mod integer;
mod ir;
mod lower;
mod op;
#[cfg(test)]
mod properties;
mod step_writer;
mod target;
mod units;
mod worklist;

use anyhow::{Result, bail, ensure};

use super::input::Module;
use super::{Cancel, Request, Sink};
use crate::trace::{Commit, Effects, End, EndReason, Engine, EngineKind, Event, Header, Phase, StepKind, WhatIf};
use combiner::Combiner;
use folds::Level;
use graph::Graph;
use step_writer::{StepWriter, Stop};
use target::{Arch, Target, TargetFlags};
use units::Unit;

const LIMITS: [&str; 2] = [
    "The built-in engine has its own folds for a subset of IR, so its steps and counters are not LLVM's.",
    "It is no compiler: it legalizes nothing, selects only HVX shuffles and writes no assembly. Real LLVM does.",
];

/// `reason` says why this engine runs, if the user did not ask for it.
pub(super) fn record(
    module: &Module,
    request: &Request,
    reason: Option<String>,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<()> {
    ensure!(!request.verify, "--verify compares with real LLVM, and this is the built-in engine");
    if let Some(hook) = request.what_if.overrides.keys().find(|hook| !hooks::ALL.contains(&hook.as_str())) {
        bail!("the built-in engine has no hook `{hook}`; it has {}", hooks::ALL.join(" and "));
    }
    let flags = TargetFlags::parse(&request.llc_flags);
    let units = units::of(module, &flags, request.function.as_deref())?;
    let refusals: Vec<&str> = units.iter().filter_map(|unit| unit.function.refusal.as_deref()).collect();
    ensure!(refusals.len() < units.len(), "{}", refusals.join("\n"));
    let ignored = (!flags.ignored.is_empty()).then(|| format!("These flags were ignored: {}", flags.ignored.join(" ")));
    ignored.as_deref().into_iter().chain(refusals).for_each(|remark| sink.status(remark));

    sink.event(Event::Header(Box::new(Header {
        engine: Engine { kind: EngineKind::Builtin, version: env!("CARGO_PKG_VERSION").into() },
        input: module.for_trace(),
        flags: request.llc_flags.clone(),
        function: request.function.clone(),
        limits: reason.into_iter().chain(ignored).chain(LIMITS.map(String::from)).collect(),
        what_if: request.what_if.clone(),
        ..Header::default()
    })))?;
    let mut run = Run { writer: StepWriter::new(sink, cancel, request.budgets), what_if: &request.what_if, counter: 0 };
    let mut end = End::new(EndReason::Finished, "");
    for unit in units {
        let name = unit.function.display_name();
        if let Err(error) = run.function(unit) {
            let Stop(stop) = error.downcast()?;
            end = End { message: format!("{}, in `{name}`.", stop.message), ..stop };
            break;
        }
    }
    sink.event(Event::End(end))
}

struct Run<'a> {
    writer: StepWriter<'a>,
    what_if: &'a WhatIf,
    counter: u64,
}

impl Run<'_> {
    fn function(&mut self, unit: Unit) -> Result<()> {
        self.writer.event(Event::Function(Box::new(unit.function)))?;
        let Some((target, blocks)) = unit.body else { return Ok(()) };
        for (block, mut graph) in blocks {
            self.writer.event(Event::Block(block))?;
            self.block(&mut graph, &target)?;
        }
        Ok(())
    }

    fn block(&mut self, graph: &mut Graph, target: &Target) -> Result<()> {
        let Run { writer, what_if, counter } = self;
        writer.phase(Phase::Build)?;
        writer.step(StepKind::Build, None, None, graph.take_effects())?;

        writer.phase(Phase::Combine1)?;
        let oldest_first = graph.ids();
        Combiner { graph, target, what_if, counter }.run(Level::BeforeLegalizeTypes, oldest_first, writer)?;

        writer.phase(Phase::Legalize)?;
        let note =
            "The built-in engine legalizes no types and no operations; it only sorts the nodes, as LLVM does here.";
        writer.step(StepKind::Legalize, None, None, Effects { note: Some(note.into()), ..Effects::default() })?;

        writer.phase(Phase::Combine2)?;
        let operands_first = graph.topological_order();
        Combiner { graph, target, what_if, counter }.run(Level::AfterLegalizeDAG, operands_first, writer)?;

        if target.arch == Arch::Hexagon {
            hvx::select(graph, writer, target, !what_if.has(Commit::HvxDominance))?;
        }
        Ok(())
    }
}
