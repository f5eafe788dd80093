//! Takes a log in pieces of any size, and passes on each block's steps when the block has ended.

use anyhow::{Result, bail};
use rustc_hash::FxHashSet;

use super::entries::{Entry, Handler, NodeRole};
use super::line_kind::{self, LineKind};
use super::lines::LineJoiner;
use super::pending::Pending;
use super::{loops, rebuild};
use crate::graph::line::{self, DumpLine, Name};
use crate::limits;
use crate::record::{Context, Request, Sink, cannot_select, function_name};
use crate::trace::{Block, End, EndReason, Event, Function, Phase, StepId, StepKind, demangled};

const UNNAMED: &str = "(unnamed function)";
const KEPT_MESSAGE_BYTES: usize = 1 << 16;

pub struct Reader<'a> {
    /// How many steps and dumps the log has shown.
    pub progress: usize,
    sink: &'a mut dyn Sink,
    request: &'a Request,
    /// It waits for the first block, since llc may yet refuse its input.
    header: Option<Event>,
    lines: LineJoiner,
    was_blank: bool,
    function: Option<String>,
    block: Option<Pending>,
    /// The functions that blocks were seen of, each run of blocks once.
    symbols: Vec<String>,
    steps: usize,
    unreadable: usize,
    is_complete: bool,
    has_function_ended: bool,
    failure: Option<End>,
    overrun: Option<End>,
    is_last_block: bool,
    inferred_loop: Option<End>,
}

impl<'a> Reader<'a> {
    pub fn new(header: Event, context: &'a mut Context) -> Reader<'a> {
        Reader {
            progress: 0,
            sink: context.sink,
            request: context.request,
            header: Some(header),
            lines: LineJoiner::default(),
            was_blank: false,
            function: None,
            block: None,
            symbols: Vec::new(),
            steps: 0,
            unreadable: 0,
            is_complete: true,
            has_function_ended: false,
            failure: None,
            overrun: None,
            is_last_block: false,
            inferred_loop: None,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        let mut lines = std::mem::take(&mut self.lines);
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.is_over() {
                break;
            }
            lines.add(piece, &mut |line| self.line(line))?;
        }
        self.lines = lines;
        Ok(())
    }

    pub fn idle(&mut self) -> Result<()> {
        self.sink.idle()
    }

    /// Whether a budget has run out.
    pub fn is_over(&self) -> bool {
        self.overrun.is_some()
    }

    pub fn is_in_block(&self) -> bool {
        self.block.as_ref().is_some_and(|block| !block.has_ended())
    }

    pub fn is_empty(&self) -> bool {
        self.progress == 0 && self.failure.is_none()
    }

    /// Sends all but the end. `stop` is why the log ended, where that is known from outside it.
    pub fn finish(mut self, stop: Option<End>) -> Result<End> {
        if let Some(held) = self.lines.finish().filter(|_| !self.is_over()) {
            self.line(&held)?;
        }
        let (is_in_block, steps_before) = (self.is_in_block(), self.steps);
        let is_unselected = self.failure.as_ref().is_some_and(|end| end.reason == EndReason::CannotSelect);
        self.is_last_block = self.failure.is_none() && stop.as_ref().is_none_or(|it| it.reason == EndReason::Hang);
        let is_unfinished = self.flush()?;
        let known = self.inferred_loop.take().or(self.overrun.take()).or(self.failure.take()).or(stop);
        if self.steps == 0 && known.as_ref().is_none_or(|end| end.reason == EndReason::Finished) {
            match &self.request.function {
                Some(wanted) => return Err(function_name::unknown(wanted, &self.symbols)),
                None => bail!("no DAG can be read from the log"),
            }
        }
        let mut end = match known {
            Some(end) if end.reason == EndReason::Finished => end,
            Some(end) => {
                let shows_it = self.steps > steps_before && if is_unselected { is_unfinished } else { is_in_block };
                let message = format!("{}{}.", end.message, self.location(is_in_block));
                End { message, step: end.step.or(shows_it.then(|| StepId::new(self.steps - 1))), ..end }
            }
            None if self.is_complete && self.has_function_ended => End::new(
                EndReason::Finished,
                "The log follows each of its blocks through selection. It cannot show what LLVM did afterwards.",
            ),
            None => End::new(EndReason::CutOff, "The log holds only a part of what LLVM did."),
        };
        if self.unreadable > 0 {
            let remark = format!("Lines with a node that could not be read: {}.", self.unreadable);
            end.message = format!("{} {remark}", end.message).trim_start().to_owned();
        }
        self.send_header()?;
        Ok(end)
    }

    fn location(&self, is_in_block: bool) -> String {
        match &self.function {
            None => String::new(),
            Some(name) if !is_in_block => format!("; `{}` was the last function in the log", demangled(name)),
            Some(name) if self.wants(name) => format!(", in `{}`", demangled(name)),
            Some(name) => format!(", in `{}`, which was not being recorded", demangled(name)),
        }
    }

    fn wants(&self, symbol: &str) -> bool {
        self.request.function.as_ref().is_none_or(|wanted| function_name::matches(wanted, symbol))
    }

    fn line(&mut self, text: &str) -> Result<()> {
        let mark = line_kind::classify(text);
        let was_blank = std::mem::replace(&mut self.was_blank, matches!(mark, LineKind::Blank));
        if self.failure.is_some() && self.steps == 0 && self.progress == 0 && matches!(mark, LineKind::Title { .. }) {
            // A report that quotes the error first, and then the log that leads to it.
            (self.failure, self.block) = (None, None);
        }
        if self.failure.is_some() {
            self.add_to_failure(text, mark);
            return Ok(());
        }
        match mark {
            LineKind::Blank | LineKind::Repeat => {}
            LineKind::Title { phase, place, size } => self.begin_dump(phase, place, size)?,
            LineKind::Size(count) => match self.block.as_mut().map(|block| block.take_size(count)) {
                Some(true) => {}
                _ => self.begin_dump(None, None, Some(count))?,
            },
            LineKind::Node(role, node) => self.node_or_legalizer(role, node)?,
            LineKind::Function(name) => {
                self.flush()?;
                (self.function, self.has_function_ended) = (Some(name.to_owned()), false);
            }
            LineKind::FunctionEnd => self.has_function_ended |= !self.is_in_block(),
            LineKind::CannotSelect(node) => {
                if !self.is_in_block() {
                    self.flush()?;
                }
                let block = self.block.get_or_insert_default();
                block.entries.push(Entry::SelectionFailure);
                block.listed = line::starts_node(node).then(FxHashSet::default);
                self.failure = Some(cannot_select());
                self.add_to_failure(text, LineKind::Node(NodeRole::Listed, node));
            }
            LineKind::Crash => {
                self.failure = Some(End::new(EndReason::Crash, "LLVM died in or after the last step of the log"));
                self.block.iter_mut().for_each(|block| block.listed = None);
                self.add_to_failure(text, LineKind::Other);
            }
            LineKind::Cut => self.block.iter_mut().filter(|it| it.listed.is_none()).for_each(|it| it.add(Entry::Gap)),
            LineKind::ResultType => {
                self.block.iter_mut().for_each(|it| it.analyzed.0 = it.analyzed.0.saturating_add(1))
            }
            LineKind::Action(action) => {
                self.block.iter_mut().filter(|it| it.is_legalizing).for_each(|block| block.add(Entry::Action(action)));
            }
            // What the target makes from here on is not the last selection's work. The next dump has it.
            LineKind::SelectionEnd => self.block.iter_mut().for_each(|block| block.is_stepping = false),
            // Within a dump, it is someone's remark or another program's output.
            LineKind::Other => self.block.iter_mut().filter(|_| was_blank).for_each(|block| block.listed = None),
        }
        Ok(())
    }

    fn add_to_failure(&mut self, text: &str, mark: LineKind) {
        if let Some(end) = self.failure.as_mut().filter(|end| end.output.len() < KEPT_MESSAGE_BYTES)
            && !matches!(mark, LineKind::Blank)
        {
            let separator = if end.output.is_empty() { "" } else { "\n" };
            end.output.extend([separator, &text[..text.floor_char_boundary(KEPT_MESSAGE_BYTES)]]);
        }
        let Some(block) = self.block.as_mut().filter(|block| block.listed.is_some()) else { return };
        match mark {
            LineKind::Node(NodeRole::Listed, node) if block.entries.len() < limits::LOG_BLOCK_LINES => {
                match line::read(node) {
                    Ok(line) => block.list(line),
                    Err(_) => self.unreadable += 1,
                }
            }
            LineKind::Function(name) => (self.function, block.listed) = (Some(name.to_owned()), None),
            LineKind::Title { .. } | LineKind::Crash | LineKind::CannotSelect(_) => block.listed = None,
            _ => {}
        }
    }

    fn begin_dump(&mut self, phase: Option<Phase>, place: Option<(&str, Block)>, size: Option<usize>) -> Result<()> {
        let is_another = |block: &Pending| {
            let goes_back = phase.zip(block.last_dump).is_some_and(|(new, old)| new <= old && new != Phase::Preprocess);
            let has_moved = place.as_ref().zip(block.place.as_ref()).is_some_and(|((function, new), old)| {
                new.name != old.name || self.function.as_deref() != Some(*function)
            });
            block.has_ended() || phase == Some(Phase::Build) || goes_back || has_moved
        };
        if self.block.as_ref().is_some_and(is_another) {
            self.flush()?;
        }
        let is_unwanted = place.as_ref().is_some_and(|(function, _)| !self.wants(function));
        let block = self.block.get_or_insert_default();
        if let Some((function, place)) = place.filter(|_| block.place.is_none()) {
            (self.function, block.place, block.is_unwanted) = (Some(function.to_owned()), Some(place), is_unwanted);
        }
        block.entries.push(Entry::Dump { phase, size });
        block.max_nodes = block.max_nodes.max(size.unwrap_or(0));
        (block.last_dump, block.listed, block.is_stepping) =
            (phase.or(block.last_dump), Some(FxHashSet::default()), false);
        block.is_legalizing = false;
        self.progress += 1;
        self.has_function_ended = false;
        self.check_size();
        Ok(())
    }

    /// Most of what the legalizers print is about legal nodes, and is passed over here.
    fn node_or_legalizer(&mut self, role: NodeRole, text: &str) -> Result<()> {
        if !matches!(role, NodeRole::Legalize(_) | NodeRole::Analyzed | NodeRole::Handled(_)) {
            return self.node(role, text);
        }
        if !self.is_in_block() {
            self.flush()?;
        }
        let block = self.block.get_or_insert_default();
        match role {
            NodeRole::Legalize(Phase::LegalizeTypes) => (block.analyzed, block.listed) = Default::default(),
            NodeRole::Analyzed => text.clone_into(&mut block.analyzed.1),
            NodeRole::Legalize(Phase::Legalize) if block.is_stepping || block.last_dump >= Some(Phase::Legalize) => {
                block.add(Entry::Legalizing);
            }
            _ => {
                let (results, operand) = std::mem::take(&mut block.analyzed);
                (block.is_legalizing, block.is_stepping) = (true, false);
                self.progress += 1;
                self.has_function_ended = false;
                let role = match role {
                    NodeRole::Handled(it) if !it.is_operand => {
                        NodeRole::Handled(Handler { number: it.number.or(results.checked_sub(1)), ..it })
                    }
                    NodeRole::Handled(_) if !operand.is_empty() => {
                        self.node(NodeRole::Analyzed, &operand).map(|()| role)?
                    }
                    _ => role,
                };
                self.node(role, text)?;
            }
        }
        Ok(())
    }

    fn node(&mut self, role: NodeRole, text: &str) -> Result<()> {
        if role == NodeRole::Listed && self.progress == 0 {
            self.begin_dump(None, None, None)?;
        }
        if role.shows_a_step() {
            if !self.is_in_block() {
                self.flush()?;
            }
            self.progress += 1;
            self.has_function_ended = false;
            let block = self.block.get_or_insert_default();
            if let Some(overrun) = self.request.budgets.check_steps(block.steps, block.max_nodes) {
                self.overrun = Some(overrun.end("One block"));
                return Ok(());
            }
            block.steps += usize::from(matches!(role, NodeRole::Visit(_)) || text.starts_with("0x"));
            (block.is_stepping, block.is_legalizing) = (true, false);
        }
        let Some(block) = &mut self.block else { return Ok(()) };
        if role != NodeRole::Listed {
            block.listed = None;
        }
        // Selectors and schedulers print nodes for their own ends.
        let is_needless = match role {
            NodeRole::Listed => block.listed.is_none(),
            NodeRole::Made => !block.is_stepping && !block.is_legalizing,
            _ => block.has_ended(),
        };
        if block.is_unwanted || is_needless {
            return Ok(());
        }
        match line::read(text) {
            Ok(DumpLine { name: Name::Number(number), .. })
                if role != NodeRole::Listed && limits::LOG_LAST_NUMBERS.contains(&number) =>
            {
                let message = format!("One block reaches t{number}, and soon a log gives two nodes the same number");
                self.overrun = Some(End::new(EndReason::Limit, message));
            }
            Ok(line) if role == NodeRole::Listed => block.list(line),
            Ok(line) => self.add_line(role, line)?,
            Err(_) => {
                self.unreadable += 1;
                if role != NodeRole::Listed && role != NodeRole::Made {
                    block.add(Entry::Gap);
                }
            }
        }
        self.check_size();
        Ok(())
    }

    fn add_line(&mut self, role: NodeRole, line: DumpLine) -> Result<()> {
        let Some(block) = &mut self.block else { return Ok(()) };
        // Old versions and some targets announce a selection twice.
        if role == NodeRole::Visit(StepKind::Select) && block.selecting.replace(line.name) == Some(line.name) {
            block.steps = block.steps.saturating_sub(1);
            return Ok(());
        }
        if let Some(next) = block.split_before(role, &line) {
            self.flush()?;
            self.block = Some(next);
            return self.add_line(role, line);
        }
        block.add(Entry::Node(role, Box::new(line)));
        Ok(())
    }

    fn check_size(&mut self) {
        if self.block.as_ref().is_some_and(|block| block.entries.len() >= limits::LOG_BLOCK_LINES) {
            let message = format!("One block has {} lines of nodes, the limit for a log", limits::LOG_BLOCK_LINES);
            self.overrun = Some(End::new(EndReason::Limit, message));
        }
    }

    /// Sends the gathered block. Returns whether its last step is unfinished.
    fn flush(&mut self) -> Result<bool> {
        let Some(block) = self.block.take() else { return Ok(false) };
        let name = self.function.clone().unwrap_or_else(|| UNNAMED.to_owned());
        let is_new_function = self.symbols.last() != Some(&name);
        self.symbols.extend(is_new_function.then(|| name.clone()));
        if !self.wants(&name) {
            self.is_complete &= block.has_ended();
            return Ok(false);
        }
        let rebuilt = rebuild::block(&block.entries);
        self.is_complete &= rebuilt.is_complete;
        if self.is_last_block && (block.is_stepping || block.is_legalizing) {
            self.inferred_loop = loops::at_end(&rebuilt.steps, StepId::new(self.steps));
        }
        let is_unfinished = rebuilt.steps.last().is_some_and(|(_, step)| step.effects().unfinished);
        self.send_header()?;
        if is_new_function {
            self.sink.event(Event::Function(Box::new(Function { name, ..Function::default() })))?;
        }
        let place = block.place.unwrap_or_else(|| Block { name: "(unnamed block)".into(), number: None });
        self.sink.event(Event::Block(place))?;
        let mut current = None;
        for (phase, step) in rebuilt.steps {
            if current.replace(phase) != Some(phase) {
                self.sink.event(Event::Phase(phase))?;
            }
            self.sink.event(Event::Step(step))?;
            self.steps += 1;
        }
        Ok(is_unfinished)
    }

    fn send_header(&mut self) -> Result<()> {
        self.header.take().map_or(Ok(()), |header| self.sink.event(header))
    }
}
