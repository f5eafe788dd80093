//! Follows the probe's records through the module, and passes events to the sink.

use anyhow::{Result, anyhow};

use super::attribution::RuleFinder;
use super::broken_assumption;
use super::inner_steps::InnerSteps;
use super::instructions::InstructionLinker;
use super::missing_feature::target_intrinsic;
use super::questions::StepAddress;
use super::step_builder::StepBuilder;
use super::step_timings::StepTimings;
use super::verify::ReplayChecker;
use super::wire::{ActionEntry, GraphUpdate, InnerReport, Record, Scan, WorkSpan};
use crate::graph::NodeId;
use crate::record::loop_detector::LoopDetector;
use crate::record::watchdog::{Activity, Overrun};
use crate::record::{Budgets, Context, RecordError, Request, Sink, cannot_select};
use crate::trace::{ActionTable, End, EndReason, Event, Function, Phase, SelectionFailure, StepId};

/// How often a node must come back before a legalizer's loop counts as proven.
const RETURNS_FOR_PROOF: u32 = 3;

pub struct Recorder<'a> {
    pub sink: &'a mut dyn Sink,
    pub steps: usize,
    /// Counts the steps, inner ones too.
    pub progress: usize,
    /// By subtarget.
    pub actions: Vec<ActionTable>,
    /// The latest function to reach instruction selection.
    pub function: Option<String>,
    pub rule_finder: RuleFinder,
    pub timings: StepTimings,
    pub linker: InstructionLinker,
    pub includes_files: bool,
    /// How many reports on the graph have come, and whether the last was long ago when llc was stopped.
    pub graph_reports: u64,
    pub is_quiet: bool,
    failure: Option<Box<SelectionFailure>>,
    /// Of the latest selection.
    pub address: StepAddress,
    budgets: Budgets,
    block: StepBuilder,
    /// During a legalization phase.
    inner: Option<InnerSteps>,
    subtarget: usize,
    last_look: LastLook,
    ir: String,
    in_unrecorded_function: bool,
    is_hexagon: bool,
    instruction_lines: Vec<u32>,
    loop_detector: LoopDetector,
    verifier: Option<ReplayChecker>,
    scan: Option<Scan>,
}

/// What the probe tells when llc dies or is stopped.
#[derive(Default)]
struct LastLook {
    ir_line: Option<u32>,
    missing_features: Vec<(String, u32)>,
    running_pass: String,
    intrinsic: Option<String>,
}

impl<'a> Recorder<'a> {
    pub fn new(rule_finder: RuleFinder, context: &'a mut Context) -> Self {
        let Request { budgets, verify, .. } = *context.request;
        Recorder {
            sink: context.sink,
            steps: 0,
            progress: 0,
            actions: Vec::new(),
            function: None,
            rule_finder,
            timings: StepTimings::default(),
            linker: InstructionLinker::default(),
            includes_files: false,
            graph_reports: 0,
            is_quiet: false,
            failure: None,
            address: StepAddress::default(),
            budgets,
            block: StepBuilder::new(false),
            inner: None,
            subtarget: 0,
            last_look: LastLook::default(),
            ir: String::new(),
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
            Record::Included => self.includes_files = true,
            Record::Printed(printed) => self.linker.printed.push(printed),
            Record::Block(block) => {
                self.linker.blocks.push(StepId::new(self.steps));
                self.block = StepBuilder::new(self.is_hexagon);
                self.loop_detector.admit(&Event::Block(block.clone()))?;
                self.send(Event::Block(block))?;
            }
            Record::Graph(update) => return self.graph_changes(update),
            Record::Sweep => match &mut self.inner {
                Some(inner) => inner.close(self.block.tracker_mut(), &mut self.rule_finder)?,
                None => self.block.sweep()?,
            },
            Record::Action(entry) => self.add_action(entry)?,
            Record::Inner(report) => return self.inner_report(report),
            Record::Instruction(index) => self.last_look.ir_line = self.instruction_lines.get(index as usize).copied(),
            Record::Features(features) => self.last_look.missing_features = features,
            Record::RunningPass(text) => self.last_look.running_pass = text,
            Record::Scan(scan) => self.scan = Some(scan),
            Record::Worklist(entries) => self.block.worklist_grows(entries),
            Record::NestedCombineCall(counter) => self.block.nested_combine_call(counter),
            Record::HookQuery(query) => {
                self.inner.iter_mut().for_each(|inner| inner.hook_query(&query));
                self.block.hook_query(query);
            }
            Record::UseLists(lists) => self.block.use_lists(lists),
            Record::Stack(addresses) => self.rule_finder.add_stack(addresses),
            Record::RuleEvidence(evidence) => self.rule_finder.add_evidence(evidence)?,
            Record::Elapsed { nanoseconds, is_shared } => self.timings.add(nanoseconds, is_shared),
            Record::SelectionFailure(mut failure) => {
                let tracker = self.block.tracker();
                failure.actions =
                    self.actions[self.subtarget].legality(tracker.require(failure.node)?, &|id| tracker.node(id));
                self.failure = Some(failure);
            }
            Record::Begin(span, node) => {
                self.address.nth += u64::from(matches!(span, WorkSpan::Select | WorkSpan::NestedSelect));
                if let Some(inner) = self.inner.take() {
                    let steps = inner.finish(self.block.tracker_mut())?;
                    self.block.set_inner_steps(steps);
                }
                self.block.begin(span, node)?;
                self.name_steps(None)?;
                if let WorkSpan::Legalize(phase) = span {
                    self.block.tracker_mut().enter_phase();
                    self.inner = Some(InnerSteps::new(phase, self.verifier.is_some()));
                }
                return self.send_steps();
            }
            Record::CombineCall(call) => {
                self.address = StepAddress { counter: call.counter, ..StepAddress::default() };
                self.block.combine_call(call)?;
                self.name_steps(Some(call.node))?;
                return self.send_steps();
            }
        }
        Ok(None)
    }

    fn begin_function(&mut self, function: Box<Function>) -> Result<(), RecordError> {
        self.function = Some(function.name.clone());
        self.subtarget = function.subtarget.unwrap_or_default();
        self.actions.resize_with(self.actions.len().max(self.subtarget + 1), ActionTable::default);
        self.ir.clone_from(&function.ir);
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

    fn add_action(&mut self, entry: ActionEntry) -> Result<()> {
        let (table, tracker) = (&mut self.actions[self.subtarget], self.block.tracker());
        match entry {
            ActionEntry::Type { name, action, becomes } => _ = table.types.insert(name, (action, becomes)),
            ActionEntry::Operation { node, type_name, action } => {
                table.operations.insert(ActionTable::operation_key(tracker.require(node)?, &type_name), action);
            }
            ActionEntry::Special { node, action } => {
                let key = ActionTable::special_key(tracker.require(node)?, &|id| tracker.node(id));
                table.operations.extend(key.map(|(_, _, key)| (key, action)));
            }
        }
        Ok(())
    }

    fn inner_report(&mut self, report: InnerReport) -> Result<Option<End>, RecordError> {
        let inner =
            self.inner.as_mut().ok_or_else(|| anyhow!("the probe reported on a legalizer that is not running"))?;
        let (begins, ends) = (matches!(report, InnerReport::Begin(_)), matches!(report, InnerReport::End));
        inner.handle(report, self.block.tracker_mut(), &self.actions[self.subtarget], &mut self.rule_finder)?;
        if begins {
            self.timings.begin_inner_step(inner.count());
        }
        if !ends {
            return Ok(None);
        }
        self.timings.end_inner_step(inner.count());
        self.progress += 1;
        let step = StepId::new(self.steps).with_inner(inner.count());
        if let (Some(verifier), Some(unchecked), Some(scan)) =
            (&mut self.verifier, &mut inner.unchecked, self.scan.take())
        {
            let function = self.function.as_deref();
            verifier.compare_inner(unchecked.drain(..), &scan).map_err(|cause| mismatch(step, function, &cause))?;
        }
        if let Some((first, last)) = inner.repeats.iteration(RETURNS_FOR_PROOF) {
            let message = match last - first {
                0 => "The legalizer takes the same node again and again".to_owned(),
                _ => format!("The legalizer is back at the node that it took {} inner steps before", last - first + 1),
            };
            return Ok(Some(End { inner_iteration: Some((first, last)), ..End::new(EndReason::Loop, message) }));
        }
        Ok(self.budgets.check_generations(inner.repeats.generations()).map(|overrun| overrun.end("LLVM")))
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
        self.progress += usize::from(matches!(event, Event::Step(_)));
        if let Some(verifier) = &mut self.verifier {
            let is_late = matches!(&event, Event::Step(step) if self.block.was_noticed_late(step));
            verifier.replay(&event, is_late).map_err(|difference| self.mismatch(&difference))?;
        }
        Ok(self.sink.event(event)?)
    }

    fn mismatch(&self, difference: &anyhow::Error) -> RecordError {
        mismatch(StepId::new(self.steps).previous(), self.function.as_deref(), difference)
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
        if let Some(mut failure) = self.failure.take().filter(|_| end.reason != EndReason::Cancelled) {
            // A budget may have run out while LLVM printed its stack, when it had failed already.
            End { reason: end.reason, message: end.message, .. } = cannot_select();
            // The matcher asks again whenever it backtracks.
            let mut seen = rustc_hash::FxHashSet::default();
            failure.questions.retain(|asked| seen.insert((asked.kind, asked.index, asked.node, asked.answer)));
            end.selection_failure = Some(failure);
        }
        let function = self.function.as_deref().map(crate::trace::demangled);
        let place = match (self.activity(), function) {
            (Activity::Step, Some(name)) => format!("in `{name}`, phase {}", self.block.phase().title()),
            (Activity::UnrecordedFunction, Some(name)) => format!("in `{name}`, which was not being recorded"),
            // Between passes, LLVM's innermost entry is the command line.
            (_, _) if self.last_look.running_pass.starts_with("Running pass") => {
                format!("outside SelectionDAG. {}", self.last_look.running_pass.trim_end().trim_end_matches('.'))
            }
            (_, Some(name)) => format!("outside SelectionDAG; `{name}` was the last function to reach it"),
            (_, None) => "before any function reached SelectionDAG".to_owned(),
        };
        end.message = format!("{}, {place}.", end.message);
        if self.block.is_open() && end.step.is_none() {
            if matches!(end.reason, EndReason::Hang | EndReason::Limit) {
                end.unfinished_work = Some(Box::new(self.block.tracker().unfinished_work(self.is_quiet)));
            }
            (end.ir_line, end.cycle) = (self.last_look.ir_line, self.block.tracker().new_cycle());
            self.last_look.intrinsic = self.intrinsic_in_work();
            let note = self.block.unfinished_note();
            if let Some(inner) = self.inner.take() {
                let steps = inner.abandon(self.block.tracker_mut(), note.clone());
                self.block.set_inner_steps(steps);
            }
            self.block.abandon(note);
            for frames in self.rule_finder.take_unsent_stacks() {
                self.sink.event(Event::Stack(frames))?;
            }
            for event in std::mem::take(&mut self.block.events) {
                self.send(event)?;
            }
            end.step = self.steps.checked_sub(1).map(StepId::new);
            end.iteration = end.inner_iteration.and(end.step).map(|step| step.through(step));
        }
        Ok(end)
    }

    /// A target's intrinsic that LLVM is working on, or that the node or its operands were made for.
    fn intrinsic_in_work(&self) -> Option<String> {
        let tracker = self.block.tracker();
        let subject = self.inner.as_ref().and_then(InnerSteps::subject).or(self.block.subject());
        let operands = subject.iter().flat_map(|node| &node.operands).filter_map(|value| tracker.get(value.node));
        let nodes = subject.into_iter().chain(operands);
        let line = |number: u32| self.ir.lines().nth(number as usize);
        let texts = nodes.flat_map(|node| [Some(node.opcode.as_str()), node.ir_line.and_then(line)]);
        texts.chain([self.last_look.ir_line.and_then(line)]).flatten().find_map(target_intrinsic).map(str::to_owned)
    }

    /// An intrinsic at which LLVM failed, and the features that are not on.
    pub fn failed_intrinsic(self, end: &End) -> Option<(String, Vec<(String, u32)>)> {
        let has_died = matches!(end.reason, EndReason::Crash | EndReason::CannotSelect);
        Some((self.last_look.intrinsic.filter(|_| has_died)?, self.last_look.missing_features))
    }
}

fn mismatch(step: StepId, function: Option<&str>, difference: &anyhow::Error) -> RecordError {
    let function = function.unwrap_or_default();
    RecordError::Mismatch(format!("verification failed after step {step}, in {function}: {difference}"))
}
