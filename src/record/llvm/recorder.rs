//! Follows the probe's records through the module, and passes events to the sink.

use anyhow::{Result, anyhow};

use super::attribution::RuleFinder;
use super::broken_assumption;
use super::selection_failure::{self, FeatureTrial};
use super::step_builder::StepBuilder;
use super::step_timings::StepTimings;
use super::verify::ReplayChecker;
use super::wire::{GraphUpdate, Record, Scan};
use crate::graph::NodeId;
use crate::record::loop_detector::LoopDetector;
use crate::record::watchdog::{Activity, Overrun};
use crate::record::{Budgets, Context, RecordError, Request, Sink, cannot_select};
use crate::trace::{End, EndReason, Event, Function, Phase, SelectionFailure, StepId};

pub struct Recorder<'a> {
    pub sink: &'a mut dyn Sink,
    pub steps: usize,
    /// The latest function to reach instruction selection.
    pub function: Option<String>,
    pub rule_finder: RuleFinder,
    pub timings: StepTimings,
    /// How many reports on the graph have come, and whether the last was long ago when llc was stopped.
    pub graph_reports: u64,
    pub is_quiet: bool,
    failure: Option<Box<SelectionFailure>>,
    trials: Vec<FeatureTrial>,
    budgets: Budgets,
    block: StepBuilder,
    in_unrecorded_function: bool,
    is_hexagon: bool,
    instruction_lines: Vec<u32>,
    loop_detector: LoopDetector,
    verifier: Option<ReplayChecker>,
    scan: Option<Scan>,
}

impl<'a> Recorder<'a> {
    pub fn new(rule_finder: RuleFinder, context: &'a mut Context) -> Self {
        let Request { budgets, verify, .. } = *context.request;
        Recorder {
            sink: context.sink,
            steps: 0,
            function: None,
            rule_finder,
            timings: StepTimings::default(),
            graph_reports: 0,
            is_quiet: false,
            failure: None,
            trials: Vec::new(),
            budgets,
            block: StepBuilder::new(false),
            in_unrecorded_function: false,
            is_hexagon: false,
            instruction_lines: Vec::new(),
            loop_detector: LoopDetector::new(budgets),
            verifier: verify.then(ReplayChecker::default),
            scan: None,
        }
    }

    /// Returns an end when a budget has run out.
    pub fn handle(&mut self, record: Record) -> Result<Option<End>, RecordError> {
        match record {
            Record::Failure(assumption) => {
                let advice = "`dagscope doctor` tests the probe on a known function";
                return Err(anyhow!("{}. {advice}", broken_assumption(&assumption)).into());
            }
            Record::Loaded { .. } | Record::Module { .. } | Record::Objects(_) => {
                return Err(anyhow!("llc started on a second module").into());
            }
            Record::Function(function) => self.begin_function(function)?,
            Record::SkippedFunction(name) => (self.function, self.in_unrecorded_function) = (Some(name), true),
            Record::FunctionEnd => self.in_unrecorded_function = false,
            Record::Block(block) => {
                self.block = StepBuilder::new(self.is_hexagon);
                self.loop_detector.admit(&Event::Block(block.clone()))?;
                self.send(Event::Block(block))?;
            }
            Record::Graph(update) => return self.graph_changes(update),
            Record::Sweep => self.block.sweep()?,
            Record::CombinerEnds => self.block.combiner_ends()?,
            Record::Scan(scan) => self.scan = Some(scan),
            Record::Worklist(entries) => self.block.worklist_grows(entries),
            Record::NestedCombineCall(counter) => self.block.nested_combine_call(counter),
            Record::HookQuery(query) => self.block.hook_query(query),
            Record::UseLists(lists) => self.block.use_lists(lists),
            Record::Stack(addresses) => self.rule_finder.add_stack(addresses),
            Record::RuleEvidence(evidence) => self.rule_finder.add_evidence(evidence)?,
            Record::Elapsed { nanoseconds, is_shared } => self.timings.add(nanoseconds, is_shared),
            Record::SelectionFailure(failure) => self.failure = Some(failure),
            Record::FeatureTrial(trial) => self.trials.push(trial),
            Record::Begin(span, node) => {
                self.block.begin(span, node)?;
                self.name_steps(None)?;
                return self.send_steps();
            }
            Record::CombineCall(call) => {
                self.block.combine_call(call)?;
                self.name_steps(Some(call.node))?;
                return self.send_steps();
            }
        }
        Ok(None)
    }

    fn begin_function(&mut self, function: Box<Function>) -> Result<(), RecordError> {
        self.function = Some(function.name.clone());
        self.is_hexagon = function.triple.starts_with("hexagon");
        // An instruction's first line has an indent of two; debug records and further lines have more.
        let starts_instruction = |line: &str| line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']']));
        let lines = (0..).zip(function.ir.lines());
        self.instruction_lines = lines.filter(|(_, line)| starts_instruction(line)).map(|(number, _)| number).collect();
        self.send(Event::Function(function))
    }

    fn graph_changes(&mut self, mut update: GraphUpdate) -> Result<Option<End>, RecordError> {
        if let GraphUpdate::Node { node, .. } = &mut update {
            node.ir_line = node.ir_line.and_then(|index| self.instruction_lines.get(index as usize).copied());
        }
        self.block.graph_changes(update)?;
        self.graph_reports += 1;
        let overrun = self.budgets.check_new_nodes(self.block.tracker().nodes_made());
        Ok(overrun.filter(|_| self.block.phase() != Phase::Build).map(|overrun| overrun.end("LLVM")))
    }

    /// Names the steps of the span that has ended. The next one is a pop if it has a node.
    fn name_steps(&mut self, popped: Option<NodeId>) -> Result<()> {
        let mut events = std::mem::take(&mut self.block.events);
        for event in &mut events {
            if let Event::Step(step) = event {
                for frames in self.rule_finder.name(step, self.block.tracker()) {
                    self.sink.event(Event::Stack(frames))?;
                }
            }
        }
        self.block.events = events;
        self.rule_finder.begin_span(popped.and_then(|id| self.block.tracker().get(id)).cloned());
        Ok(())
    }

    fn send_steps(&mut self) -> Result<Option<End>, RecordError> {
        let mut events = std::mem::take(&mut self.block.events);
        for event in events.drain(..) {
            if let Some(end) = self.loop_detector.admit(&event)? {
                return Ok(Some(end));
            }
            self.send(event)?;
            if self.sink.has_enough() {
                return Ok(Some(Overrun::Cancelled.end("LLVM")));
            }
        }
        self.block.events = events;
        self.timings.end_span();
        if let (Some(verifier), Some(scan)) = (&mut self.verifier, self.scan.take()) {
            verifier.compare(&scan, self.block.current_pop()).map_err(|difference| self.mismatch(&difference))?;
        }
        Ok(None)
    }

    fn send(&mut self, event: Event) -> Result<(), RecordError> {
        self.timings.follow(&event);
        self.steps += usize::from(matches!(event, Event::Step(_)));
        if let Some(verifier) = &mut self.verifier {
            let is_late = matches!(&event, Event::Step(step) if self.block.was_noticed_late(step));
            verifier.replay(&event, is_late).map_err(|difference| self.mismatch(&difference))?;
        }
        Ok(self.sink.event(event)?)
    }

    fn mismatch(&self, difference: &anyhow::Error) -> RecordError {
        let (step, function) = (self.steps.saturating_sub(1), self.function.as_deref().unwrap_or_default());
        RecordError::Mismatch(format!("verification failed after step {step}, in {function}: {difference}"))
    }

    pub fn activity(&self) -> Activity {
        match (self.block.is_open(), self.in_unrecorded_function) {
            (true, _) => Activity::Step,
            (_, true) => Activity::UnrecordedFunction,
            _ => Activity::Other,
        }
    }

    /// Closes a recording that LLVM did not finish, and says in `end` where that happened.
    pub fn break_off(&mut self, mut end: End) -> Result<End, RecordError> {
        if let Some(failure) = self.failure.take().filter(|_| end.reason != EndReason::Cancelled) {
            // A budget may have run out during the probe's trials, when LLVM had failed already.
            End { reason: end.reason, message: end.message, .. } = cannot_select();
            end.selection_failure = Some(Box::new(selection_failure::summarize(*failure, &self.trials)));
        }
        let function = self.function.as_deref().map(crate::trace::demangled);
        let place = match (self.activity(), function) {
            (Activity::Step, Some(name)) => format!("in `{name}`, phase {}", self.block.phase().title()),
            (Activity::UnrecordedFunction, Some(name)) => format!("in `{name}`, which was not being recorded"),
            (_, Some(name)) => format!("outside SelectionDAG; `{name}` was the last function to reach it"),
            (_, None) => "before any function reached SelectionDAG".to_owned(),
        };
        end.message = format!("{}, {place}.", end.message);
        if self.block.is_open() && end.step.is_none() {
            if matches!(end.reason, EndReason::Hang | EndReason::Limit) {
                end.unfinished_work = Some(Box::new(self.block.tracker().unfinished_work(self.is_quiet)));
            }
            self.block.abandon();
            for event in std::mem::take(&mut self.block.events) {
                self.send(event)?;
            }
            end.step = self.steps.checked_sub(1).map(StepId);
        }
        Ok(end)
    }
}
