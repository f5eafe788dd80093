//! The commands that a paused llc takes, and its replies.
//!
//! A question may change the DAG or crash LLVM, so it is put to a forked copy. The copy takes over the socket until it
//! ends, and llc itself goes on as if nothing had been asked.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::step_address::StepAddress;
use crate::analysis::patterns::{self, Encoding, NameKind, Question, Table};
use crate::graph::{Dag, Node, NodeId, Value};
use crate::os::{self, Socket, memory_file};
use crate::record::child::{GuardedChild, written_text};
use crate::record::input::{Module, ModuleFile};
use crate::record::llvm::symbols::{LoadedObject, Symbols};
use crate::record::llvm::wire::{self, Fields, GraphUpdate, Record};
use crate::record::llvm::{broken_assumption, llc};
use crate::record::toolchain::Toolchain;
use crate::record::watchdog::{Activity, Watchdog};
use crate::record::{Cancel, Request};
use crate::trace::{HookQuery, KnownBits};

const POLL: Duration = Duration::from_millis(50);
const KEPT_MESSAGE_BYTES: u64 = 2000;

pub struct Conversation<'a> {
    /// LLVM's graph at the pause.
    pub dag: Dag,
    /// The node that the step works on.
    pub subject: NodeId,
    pub(super) executable: PathBuf,
    pub(super) backend: String,
    pub(super) symbols: Option<Symbols>,
    /// What was seen to make each pattern predicate true. Its reader clears it when the subtarget changes.
    pub remedies: FxHashMap<u32, Vec<String>>,
    table: Option<Rc<Table>>,
    /// The graphs of the processes that wait for a copy.
    waiting: Vec<Dag>,
    counter: u64,
    socket: Socket,
    received: Vec<u8>,
    child: GuardedChild,
    watchdog: Watchdog<'a>,
    messages: File,
    input: ModuleFile,
}

/// As in `probe/questions.h`.
#[derive(Clone, Copy)]
pub(super) enum Command {
    RunTo,
    Watch,
    Fork,
    Exit,
    Table,
    Names,
    Ask,
    Know,
    Processors,
    TrySubtarget,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pause {
    #[default]
    Ready,
    CopyEnded,
    Stopped(NodeId),
    MatcherStarts(NodeId),
    MatcherAsked {
        kind: u32,
        index: u32,
        answer: bool,
    },
    MatcherEnds {
        used_table: bool,
    },
    /// `is_whole`: every instruction of a pop was stepped.
    StepEnds {
        is_whole: bool,
    },
}

#[derive(Default)]
pub(super) struct Reply {
    pub pause: Pause,
    pub texts: Vec<String>,
    /// Each with the details of the node that was asked about.
    pub answers: Vec<(bool, String)>,
    pub events: Vec<Event>,
    pub objects: Vec<LoadedObject>,
    /// Whether a node that was there before has changed.
    pub has_rewired: bool,
    table: Option<Table>,
}

pub(super) enum Event {
    /// Addresses, with the depth of each one's call.
    Instructions(Vec<(u64, u32)>),
    Hook(HookQuery),
    Analysis(KnownBits),
}

#[derive(Debug, thiserror::Error)]
#[error("the copy of llc that was asked has died")]
pub(super) struct CopyEnded;

#[derive(Debug, thiserror::Error)]
#[error("llc ended before it came to the step again\n{0}")]
pub struct Ended(String);

impl<'a> Conversation<'a> {
    /// Returns when llc has come to the step.
    pub fn start(
        toolchain: &Toolchain,
        probe: &Path,
        module: &Module,
        at: StepAddress,
        request: &Request,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let (mut command, input, messages) = (llc::probed(toolchain, probe, request), module.file()?, memory_file()?);
        let socket = os::connect(&mut command)?;
        socket.set_read_timeout(Some(POLL))?;
        command.arg(&input.path).args(["-o", "-"]).stdout(Stdio::null()).stderr(messages.try_clone()?);
        command.env("DAGSCOPE_PROBE_STOP", at.to_string()).env("DAGSCOPE_PROBE_QUESTIONS", "1");
        // The loader's search for a function would be single-stepped too.
        let child = GuardedChild::spawn(command.env("LD_BIND_NOW", "1").env("LLVM_DISABLE_SYMBOLIZATION", "1"))?;
        // It holds llc's end of the socket, which must close when llc ends.
        drop(command);
        let mut conversation = Conversation {
            dag: Dag::default(),
            subject: NodeId::default(),
            executable: toolchain.llc.executable.clone(),
            backend: String::new(),
            symbols: None,
            remedies: FxHashMap::default(),
            table: None,
            waiting: Vec::new(),
            counter: at.counter,
            socket,
            received: Vec::new(),
            child,
            watchdog: Watchdog::with_budgets(request.budgets, cancel),
            messages,
            input,
        };
        conversation.await_stop()?;
        Ok(conversation)
    }

    /// To a later step.
    pub fn run_to(&mut self, at: StepAddress) -> Result<()> {
        if std::mem::replace(&mut self.counter, at.counter) != at.counter {
            self.dag = Dag::default();
        }
        self.send(Command::RunTo, &[wide(at.counter), wide(at.nth), at.legalized.unwrap_or([u32::MAX; 2])].concat())?;
        self.await_stop()
    }

    fn await_stop(&mut self) -> Result<()> {
        let Pause::Stopped(node) = self.reply(Activity::Other)?.pause else { bail!("the probe paused out of turn") };
        self.subject = node;
        Ok(())
    }

    /// Lets the step go on to its next pause. The matcher pauses at each question only `with_queries`.
    pub fn watch(&mut self, with_queries: bool) -> Result<Pause> {
        Ok(self.command(Command::Watch, &[with_queries.into()])?.pause)
    }

    /// `None` if the copy died.
    pub fn in_copy<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.fork()?;
        match work(self) {
            Ok(result) => self.end_copy().map(|()| Some(result)),
            Err(error) if error.is::<CopyEnded>() => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) fn fork(&mut self) -> Result<()> {
        self.waiting.push(self.dag.clone());
        self.command(Command::Fork, &[]).map(drop)
    }

    pub(super) fn end_copy(&mut self) -> Result<()> {
        self.command(Command::Exit, &[]).err().filter(|error| !error.is::<CopyEnded>()).map_or(Ok(()), Err)
    }

    pub fn table(&mut self) -> Result<Rc<Table>> {
        if self.table.is_none() {
            let read = |copy: &mut Self| {
                let mut table =
                    copy.command(Command::Table, &[])?.table.context("the target's Select never calls the matcher")?;
                let mut unnamed: Vec<_> =
                    table.names.iter().filter(|(_, name)| name.is_empty()).map(|(key, _)| *key).collect();
                unnamed.sort_unstable();
                for keys in unnamed.chunk_by(|one, other| one.0 == other.0) {
                    let names = copy.names(keys[0].0, keys.iter().map(|key| key.1))?;
                    table.names.extend(keys.iter().copied().zip(names.into_iter().map(SmolStr::from)));
                }
                Ok(Rc::new(table))
            };
            self.table = self.in_copy(read)?;
        }
        self.table.clone().context("LLVM crashed when it was asked for its matcher's table")
    }

    /// For each instruction, the first word that it prints as in each syntax. A pseudo-instruction has none.
    pub fn mnemonics(&mut self, instructions: &[u32]) -> Result<Vec<Vec<String>>> {
        let texts = self.in_copy(|copy| copy.names(NameKind::Mnemonics, instructions.iter().copied()))?;
        let words =
            |text: String| text.lines().filter_map(|it| Some(it.split_whitespace().next()?.to_owned())).collect();
        Ok(texts.unwrap_or_default().into_iter().map(words).collect())
    }

    fn names(&mut self, kind: NameKind, numbers: impl Iterator<Item = u32>) -> Result<Vec<String>> {
        Ok(self.command(Command::Names, &Vec::from_iter([kind as u32].into_iter().chain(numbers)))?.texts)
    }

    /// LLVM says nothing of a machine instruction, a chain or glue.
    pub fn known_bits(&mut self, values: &[Value]) -> Result<Vec<KnownBits>> {
        let words: Vec<u32> = values.iter().flat_map(|it| [it.node.0, it.result.into()]).collect();
        Ok(self.in_copy(|copy| copy.command(Command::Know, &words))?.map(Reply::analyses).unwrap_or_default())
    }

    /// Once for each variation, as `probe/trials.h` numbers them. Only in a copy may it `report_analyses`.
    pub(super) fn ask(
        &mut self,
        question: &Question,
        variations: &[(u32, i64)],
        report_analyses: bool,
    ) -> Result<Reply> {
        let mut words = [&[question.kind as u32][..], &wide(question.index), &[question.values.len() as u32]].concat();
        words.extend(question.values.iter().flat_map(|it| [it.node.0, it.result.into()]));
        words.push(report_analyses.into());
        words.extend(
            variations.iter().flat_map(|&(kind, number)| [kind].into_iter().chain(wide(number.cast_unsigned()))),
        );
        self.command(Command::Ask, &words)
    }

    pub(super) fn command(&mut self, command: Command, words: &[u32]) -> Result<Reply> {
        self.send(command, words)?;
        self.reply(Activity::Step)
    }

    fn send(&mut self, command: Command, words: &[u32]) -> Result<()> {
        let words = [words.len() as u32 + 1, command as u32].into_iter().chain(words.iter().copied());
        self.watchdog.note_progress();
        Ok(self.socket.write_all(&words.flat_map(u32::to_ne_bytes).collect::<Vec<_>>())?)
    }

    fn reply(&mut self, activity: Activity) -> Result<Reply> {
        let (mut reply, mut received, mut at) = (Reply::default(), std::mem::take(&mut self.received), 0);
        loop {
            let length = received[at..].first_chunk().map(|bytes| (u32::from_ne_bytes(*bytes) as usize).max(4));
            let Some(record) = length.and_then(|length| received.get(at + 4..at + length)) else {
                self.receive(&mut received, activity)?;
                continue;
            };
            at += 4 + record.len();
            if self.take(record, &mut reply)? {
                received.drain(..at);
                self.received = received;
                if reply.pause == Pause::CopyEnded {
                    self.dag = self.waiting.pop().context("a copy of llc ended that was never made")?;
                    bail!(CopyEnded);
                }
                return Ok(reply);
            }
        }
    }

    fn receive(&mut self, received: &mut Vec<u8>, activity: Activity) -> Result<()> {
        if let Some(end) = self.watchdog.check_llvm("llc", activity, || self.child.megabytes()) {
            bail!("{}", end.message);
        }
        let mut buffer = [0; 1 << 14];
        match self.socket.read(&mut buffer) {
            Ok(0) => bail!(Ended(self.input.hide_folder(written_text(&self.messages, KEPT_MESSAGE_BYTES)?))),
            Ok(count) => received.extend_from_slice(&buffer[..count]),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {}
            Err(error) => bail!(error),
        }
        Ok(())
    }

    /// Returns whether the reply is complete.
    fn take(&mut self, record: &[u8], reply: &mut Reply) -> Result<bool> {
        const MALFORMED: &str = "the probe sent a malformed record";
        let mut fields = Fields(record);
        match fields.word().context(MALFORMED)? {
            35 => return pause(&mut fields).map(|pause| reply.pause = pause).map(|()| true).context(MALFORMED),
            36 => {
                let (bytes, encoding) = self.encoding(&mut fields).context(MALFORMED)?;
                reply.table = Some(patterns::decode(bytes, &encoding)?);
            }
            37 => reply.texts = fields.rest(Fields::string).context(MALFORMED)?,
            38 => reply.answers.push(fields.flag().zip(fields.string()).context(MALFORMED)?),
            39 => reply.events.push(Event::Analysis(known_bits(&mut fields).context(MALFORMED)?)),
            40 => {
                reply.events.push(Event::Instructions(fields.rest(|it| it.wide().zip(it.word())).context(MALFORMED)?))
            }
            _ => match wire::decode(record).context(MALFORMED)? {
                Record::Failure(assumption) => ensure!(!self.waiting.is_empty(), broken_assumption(&assumption)),
                Record::Graph(update) => reply.has_rewired |= self.update(update),
                Record::HookQuery(query) => reply.events.push(Event::Hook(query)),
                Record::Objects(objects) => reply.objects = objects,
                _ => {}
            },
        }
        Ok(false)
    }

    fn encoding<'r>(&mut self, fields: &mut Fields<'r>) -> Option<(&'r [u8], Encoding)> {
        let (bytes, has_wide_types, has_operand_lists) = (fields.bytes()?, fields.flag()?, fields.flag()?);
        self.backend = fields.string()?;
        let last_generic = fields.word()?;
        Some((
            bytes,
            Encoding { opcodes: fields.rest(Fields::string)?, has_wide_types, has_operand_lists, last_generic },
        ))
    }

    /// Returns whether it changes a node that was there.
    fn update(&mut self, update: GraphUpdate) -> bool {
        match update {
            GraphUpdate::Node { node, .. } => self.dag.insert(Arc::new(node)).is_some(),
            GraphUpdate::Operands { id, operands, .. } => {
                let node = self.dag.get(id).map(|old| Node { operands, ..(**old).clone() });
                node.and_then(|node| self.dag.insert(Arc::new(node))).is_some()
            }
            GraphUpdate::Deleted { id, .. } => self.dag.remove(id).is_some(),
            GraphUpdate::Merged(..) | GraphUpdate::Root(_) => false,
        }
    }
}

impl Reply {
    pub fn analyses(self) -> Vec<KnownBits> {
        self.events
            .into_iter()
            .filter_map(|it| if let Event::Analysis(known) = it { Some(known) } else { None })
            .collect()
    }
}

fn wide(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}

fn pause(fields: &mut Fields) -> Option<Pause> {
    let why = fields.word()?;
    let [node, kind, index, answer] = [(); 4].map(|()| fields.word().unwrap_or_default());
    let (node, answer) = (NodeId(node), answer != 0);
    let pauses = [
        Pause::Ready,
        Pause::CopyEnded,
        Pause::Stopped(node),
        Pause::MatcherStarts(node),
        Pause::MatcherAsked { kind, index, answer },
        Pause::MatcherEnds { used_table: answer },
        Pause::StepEnds { is_whole: answer },
    ];
    pauses.get(why as usize).copied()
}

fn known_bits(fields: &mut Fields) -> Option<KnownBits> {
    Some(KnownBits {
        function: fields.text()?.into(),
        value: fields.value()?,
        width: fields.word()?,
        mask: fields.text()?.to_lowercase(),
        zero: fields.text()?.to_lowercase(),
        one: fields.text()?.to_lowercase(),
        sign_bits: fields.word()?,
        never_poison: fields.flag()?,
        never_undef_or_poison: fields.flag()?,
    })
}
