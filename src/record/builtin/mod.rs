//! The built-in engine: a combiner and an HVX selector of our own, for a subset of IR. `docs/engine.md` describes it.

mod build;
mod combiner;
mod dag_builder;
mod folds;
mod graph;
mod hooks;
mod hvx;
mod indvars;
mod integer;
mod matchers;
#[cfg(test)]
mod property_tests;
mod step_writer;
mod target;
mod typing;
mod units;
mod worklist;

use anyhow::{Result, bail, ensure};

use super::Context;
use super::input::Module;
use crate::trace::{Commit, Effects, End, EndReason, Engine, EngineKind, Event, Pass, Phase, StepKind, WhatIf};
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
pub(super) fn record(module: &Module, reason: Option<String>, context: &mut Context) -> Result<()> {
    ensure!(!context.request.verify, "--verify compares with real LLVM, and this is the built-in engine");
    match context.request.pass {
        Pass::Isel => record_isel(module, reason, context),
        Pass::Indvars => indvars::record(module, reason, context),
    }
}

fn record_isel(module: &Module, reason: Option<String>, context: &mut Context) -> Result<()> {
    let request = context.request;
    if let Some(hook) = request.what_if.overrides.keys().find(|hook| !hooks::ALL.contains(&hook.as_str())) {
        bail!("the built-in engine has no hook `{hook}`; it has {}", hooks::ALL.join(" and "));
    }
    let flags = TargetFlags::parse(&request.llc_flags);
    let units = units::of(module, &flags, request.function.as_deref())?;
    let refusals: Vec<&str> = units.iter().filter_map(|unit| unit.function.refusal.as_deref()).collect();
    ensure!(refusals.len() < units.len(), "{}", refusals.join("\n"));
    let remarks = ignored_flags(&flags.ignored).into_iter().collect();
    begin(module, reason, remarks, &refusals, LIMITS, context)?;

    let mut run = Run { writer: StepWriter::new(context), what_if: &request.what_if, counter: 0 };
    for unit in units {
        let name = unit.function.display_name();
        if let Err(stop) = run.function(unit) {
            return context.sink.event(stop.into_event(&name)?);
        }
    }
    context.sink.event(Event::End(Box::new(End::new(EndReason::Finished, ""))))
}

/// Tells the user the remarks and why functions were refused, and sends the header.
fn begin(
    module: &Module,
    reason: Option<String>,
    remarks: Vec<String>,
    refusals: &[&str],
    limits: [&str; 2],
    context: &mut Context,
) -> Result<()> {
    remarks.iter().map(String::as_str).chain(refusals.iter().copied()).for_each(|text| context.sink.status(text));
    let limits = reason.into_iter().chain(remarks).chain(limits.map(String::from)).collect();
    context.sink.event(context.header(
        Engine::new(EngineKind::Builtin, env!("CARGO_PKG_VERSION")),
        module.for_trace(),
        limits,
    ))
}

fn ignored_flags(flags: &[String]) -> Option<String> {
    (!flags.is_empty()).then(|| format!("These flags were ignored: {}", flags.join(" ")))
}

struct Run<'a> {
    writer: StepWriter<'a>,
    what_if: &'a WhatIf,
    counter: u64,
}

impl Run<'_> {
    fn function(&mut self, unit: Unit) -> Result<(), Stop> {
        self.writer.event(Event::Function(Box::new(unit.function)))?;
        let Some((target, blocks)) = unit.body else { return Ok(()) };
        for (block, mut graph) in blocks {
            self.writer.event(Event::Block(block))?;
            self.block(&mut graph, &target)?;
        }
        Ok(())
    }

    fn block(&mut self, graph: &mut Graph, target: &Target) -> Result<(), Stop> {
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
