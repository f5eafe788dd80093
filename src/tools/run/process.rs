//! The running program, and the requests that `assets/run/driver.ll` describes.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::driver::MAX_SPANS;
use super::routines::{DEFINITIONS, Routine};
use super::slots::Frame;
use crate::analysis::run::{Obstacle, Symptom};
use crate::interpreter::{Code, Input, Interpreter, Machine, NoOracle, Place, Replay, Span, Symbols, Value};
use crate::os::{self, Socket, memory_file};
use crate::record::child::{GuardedChild, written_text};

const START_TIMEOUT: Duration = Duration::from_secs(20);

/// How a linked program is started.
#[derive(Clone)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<PathBuf>,
    /// A Wasm runtime confines the code itself.
    pub is_filtered: bool,
    pub big_endian: bool,
    pub pointer_bytes: usize,
    pub symbols: usize,
}

/// Why a call did not return.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Wrong(Box<Symptom>),
    Unknown(Obstacle),
}

#[derive(Clone, Default)]
pub struct Addresses {
    pub arena: u64,
    slots: u64,
    pub symbols: Vec<u64>,
}

/// Starts the program again after each failure.
pub struct Process {
    launch: Launch,
    routines: Vec<Routine>,
    routine_code: OnceCell<Code<'static>>,
    running: Option<Running>,
    pub addresses: Addresses,
}

struct Running {
    child: GuardedChild,
    socket: BufReader<Socket>,
    messages: File,
}

impl Process {
    pub fn start(launch: Launch, routines: Vec<Routine>) -> Result<Process, Obstacle> {
        let mut process =
            Process { launch, routines, routine_code: OnceCell::new(), running: None, addresses: Addresses::default() };
        process.running = Some(process.spawn()?);
        Ok(process)
    }

    fn spawn(&mut self) -> Result<Running, Obstacle> {
        let (launch, cannot) =
            (&self.launch, |error: &dyn std::fmt::Display| Obstacle::Emulator(format!("cannot be started: {error:#}")));
        let mut command = Command::new(&launch.program);
        command.args(&launch.arguments);
        if launch.is_filtered {
            command.env_clear();
        }
        let mut prepare = || -> io::Result<(Socket, File)> {
            let messages = memory_file()?;
            os::confine(command.stderr(messages.try_clone()?), launch.is_filtered)?;
            Ok((os::connect(&mut command)?, messages))
        };
        let (socket, messages) = prepare().map_err(|error| cannot(&error))?;
        let child = GuardedChild::spawn(&mut command).map_err(|error| cannot(&error))?;
        // The command holds the child's end of the socket, and would hide its death.
        drop(command);
        let mut running = Running { child, socket: BufReader::with_capacity(1 << 16, socket), messages };
        let mut greeting = vec![0; 8 + launch.symbols * launch.pointer_bytes];
        if let Err(error) = running.set_timeout(START_TIMEOUT).and_then(|()| running.socket.read_exact(&mut greeting)) {
            let (signal, said) = running.ending(&error);
            return Err(Obstacle::Emulator(format!("did not start: {}", said.or(signal).unwrap_or(error.to_string()))));
        }
        running.messages.set_len(0).and_then(|()| running.messages.rewind()).map_err(|error| cannot(&error))?;
        os::forbid_new_descriptors(running.child.process.id()).map_err(|error| cannot(&error))?;
        let symbols = greeting[8..].chunks(launch.pointer_bytes).map(|bytes| self.number(bytes)).collect();
        self.addresses = Addresses { arena: self.number(&greeting[..4]), slots: self.number(&greeting[4..8]), symbols };
        Ok(running)
    }

    fn number(&self, bytes: &[u8]) -> u64 {
        let join = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.launch.big_endian { bytes.iter().fold(0, join) } else { bytes.iter().rev().fold(0, join) }
    }

    fn word(&self, number: u64) -> [u8; 4] {
        if self.launch.big_endian { (number as u32).to_be_bytes() } else { (number as u32).to_le_bytes() }
    }

    /// The next call finds nothing of earlier ones.
    pub fn stop(&mut self) {
        self.running = None;
    }

    /// The frame's bytes after the call, and those of each span. `thunk` counts from 1.
    pub fn call(
        &mut self,
        thunk: usize,
        frame: &Frame,
        arguments: &[Value],
        memory: &[Span],
        timeout: Duration,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let mut slots = vec![0x5a; frame.size];
        frame.arguments.iter().zip(arguments).for_each(|(passed, value)| frame.write(passed, value, &mut slots));
        self.request(thunk, &slots, memory, timeout)
    }

    /// An address in the arena that was written to, outside all the spans since this was last asked.
    pub fn stray_write(&mut self) -> Result<Option<u64>, Failure> {
        let answer = self.request(0, &[0; 4], &[], START_TIMEOUT)?;
        Ok(Some(self.number(&answer[0])).filter(|&address| address != 0))
    }

    fn request(
        &mut self,
        thunk: usize,
        slots: &[u8],
        memory: &[Span],
        timeout: Duration,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        if memory.len() >= MAX_SPANS {
            return Err(Failure::Unknown(Obstacle::TooLarge));
        }
        let mut running = self.running.take().map_or_else(|| self.spawn(), Ok).map_err(Failure::Unknown)?;
        let spans = || {
            [(self.addresses.slots, slots)]
                .into_iter()
                .chain(memory.iter().map(|span| (span.address, &span.initial[..])))
        };
        let numbers = [thunk as u64, memory.len() as u64 + 1]
            .into_iter()
            .chain(spans().flat_map(|(address, bytes)| [address, bytes.len() as u64]));
        let mut request: Vec<u8> = numbers.flat_map(|number| self.word(number)).collect();
        spans().for_each(|(_, bytes)| request.extend(bytes));
        let mut answer: Vec<Vec<u8>> = spans().map(|(_, bytes)| vec![0; bytes.len()]).collect();
        match self.exchange(&mut running, &request, &mut answer, timeout) {
            Ok(outcome) => outcome?,
            Err(error) => return Err(running.failure(&error)),
        }
        self.running = Some(running);
        Ok(answer)
    }

    fn exchange(
        &self,
        running: &mut Running,
        request: &[u8],
        answer: &mut [Vec<u8>],
        timeout: Duration,
    ) -> io::Result<Result<(), Failure>> {
        let (started, mut number) = (Instant::now(), [0; 4]);
        running.set_timeout(timeout)?;
        running.socket.get_mut().write_all(request)?;
        while started.elapsed() < timeout {
            running.socket.read_exact(&mut number)?;
            let (index, frame) = match (self.number(&number) as usize).checked_sub(1).map(|at| self.routines.get(at)) {
                None => return answer.iter_mut().try_for_each(|bytes| running.socket.read_exact(bytes)).map(Ok),
                Some(Some(Routine::Interpreted(index, frame))) => (*index, frame),
                Some(Some(Routine::Missing(name))) => {
                    return Ok(Err(Failure::Unknown(Obstacle::Routine(name.clone()))));
                }
                Some(None) => return Err(io::ErrorKind::InvalidData.into()),
            };
            let mut slots = vec![0; frame.size];
            running.socket.read_exact(&mut slots[4..])?;
            let Some(result) = self.routine(index, frame, &slots) else {
                return Ok(Err(Failure::Wrong(
                    Symptom::Fault(format!("a division by zero in {}", DEFINITIONS.definitions[index].name)).into(),
                )));
            };
            frame.write(&frame.result, &result, &mut slots);
            running.socket.get_mut().write_all(&slots)?;
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    fn routine(&self, index: usize, frame: &Frame, slots: &[u8]) -> Option<Value> {
        let code = self
            .routine_code
            .get_or_init(|| Code::new(&DEFINITIONS, &Symbols::of(&DEFINITIONS), Machine::default(), 0, &[]));
        let arguments = code.signature(index)?.0.into_iter().zip(&frame.arguments).enumerate();
        let input: Input = arguments
            .map(|(parameter, (fields, passed))| {
                (
                    Place::Argument { parameter, field: 0 },
                    (fields[0].clone(), frame.read(passed, slots, false).remove(0)),
                )
            })
            .collect();
        Interpreter::new(code, &mut Replay::new(code, &input), &mut NoOracle, u64::MAX)
            .run(index)
            .0
            .ok()
            .map(|execution| execution.result)
    }
}

impl Running {
    fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.socket.get_ref().set_read_timeout(Some(timeout))?;
        self.socket.get_ref().set_write_timeout(Some(timeout))
    }

    /// The signal that it died of, and the line that says most of what it printed.
    fn ending(&mut self, error: &io::Error) -> (Option<String>, Option<String>) {
        let has_closed = matches!(
            error.kind(),
            io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset
        );
        let status = has_closed.then(|| self.child.process.wait().ok()).flatten();
        let text = written_text(&self.messages, 4096).unwrap_or_default();
        let line = text
            .lines()
            .find(|line| line.contains("Error: "))
            .or(text.lines().find(|line| !line.is_empty() && !line.contains("uncaught target signal")));
        (status.and_then(os::fatal_signal), line.map(str::to_owned))
    }

    fn failure(&mut self, error: &io::Error) -> Failure {
        if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) {
            return Failure::Wrong(Symptom::Hang.into());
        }
        match self.ending(error) {
            // qemu dies of the same signals when one of its own assertions fails.
            (Some(signal), None) if matches!(&*signal, "SIGSEGV" | "SIGBUS" | "SIGFPE" | "SIGTRAP") => {
                Failure::Wrong(Symptom::Fault(signal).into())
            }
            (Some(signal), _) if signal == "SIGILL" => Failure::Unknown(Obstacle::IllegalInstruction),
            (signal, said) => Failure::Unknown(Obstacle::Emulator(format!(
                "stopped: {}",
                said.or(signal).unwrap_or(error.to_string())
            ))),
        }
    }
}
