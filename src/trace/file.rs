//! The `.dagtrace` format: JSON Lines, described in `docs/trace-format.md`.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};
use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Block, Capabilities, Effects, End, EndReason, EngineKind, Event, Evolutions, Frame, Function, GraphKind, Header,
    Pass, Phase, Step, StepKind,
};
use crate::graph::NodeId;
use crate::limits::{TRACE_LINE_BYTES, TRACE_LINES};

pub const EXTENSION: &str = "dagtrace";
pub const FORMAT_VERSION: u64 = 1;

/// What one thread parses at a time.
const PIECE_BYTES: usize = 1 << 16;

/// The pass and the capabilities are left out where the rest of the header implies them.
#[derive(Serialize, Deserialize)]
struct FirstLine<H> {
    dagtrace: u64,
    #[serde(flatten)]
    header: H,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<Pass>,
    #[serde(skip_serializing_if = "Option::is_none")]
    capabilities: Option<Capabilities>,
}

fn implied_by(header: &Header) -> (Pass, Capabilities) {
    let pass = if header.graph == GraphKind::Ir { Pass::Indvars } else { Pass::Isel };
    (pass, Capabilities::all(header.engine.kind != EngineKind::Log))
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Record<'a> {
    Function(Cow<'a, Function>),
    Block(Cow<'a, Block>),
    Phase(Phase),
    /// A combiner pop with no effects: its node and counter.
    Pop(NodeId, u64),
    Step(Cow<'a, Step>),
    Stack(Cow<'a, [Frame]>),
    Evolutions(Cow<'a, Evolutions>),
    Assembly(Cow<'a, str>),
    End(Cow<'a, End>),
}

pub fn write_event(out: &mut impl Write, event: &Event) -> io::Result<()> {
    let line = match event {
        Event::Header(header) => {
            let implied = implied_by(header);
            let pass = Some(header.pass).filter(|&it| it != implied.0);
            let capabilities = Some(header.capabilities).filter(|&it| it != implied.1);
            return write_line(out, &FirstLine { dagtrace: FORMAT_VERSION, header, pass, capabilities });
        }
        Event::Function(function) => Record::Function(Cow::Borrowed(function)),
        Event::Block(block) => Record::Block(Cow::Borrowed(block)),
        Event::Phase(phase) => Record::Phase(*phase),
        Event::Step(step) => match (step.kind, step.node, step.counter) {
            (StepKind::Combine, Some(node), Some(counter)) if !step.has_effects() => Record::Pop(node, counter),
            _ => Record::Step(Cow::Borrowed(step)),
        },
        Event::Stack(frames) => Record::Stack(Cow::Borrowed(frames)),
        Event::Evolutions(evolutions) => Record::Evolutions(Cow::Borrowed(evolutions)),
        Event::Assembly(text) => Record::Assembly(Cow::Borrowed(text)),
        Event::End(end) => Record::End(Cow::Borrowed(end)),
    };
    write_line(out, &line)
}

fn write_line(out: &mut impl Write, line: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    out.write_all(b"\n")
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a dagscope trace: its first line is no trace header")]
    NotATrace,
    #[error("it has trace format {0}, and this dagscope reads up to format {FORMAT_VERSION}; upgrade dagscope")]
    Newer(u64),
    #[error("the trace is damaged at line {line}: {cause}")]
    Damaged { line: usize, cause: String },
    #[error("line {0} is over {most} MB, the limit for a line of a trace", most = TRACE_LINE_BYTES >> 20)]
    LongLine(usize),
    #[error("it has over {TRACE_LINES} lines, the limit for a trace")]
    ManyLines,
    #[error("reading it was cancelled")]
    Cancelled,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Reads events one line at a time. A file that was cut off ends with [`EndReason::CutOff`].
pub struct Reader<R> {
    input: R,
    text: Vec<u8>,
    line: usize,
    /// Where the latest line ends, unless lines have been parsed ahead.
    offset: u64,
    ended: bool,
    has_odd_lines: bool,
    /// Lines that are parsed already.
    ahead: std::iter::Flatten<std::vec::IntoIter<Vec<Event>>>,
}

/// A line, of which a step is not parsed.
pub enum Line {
    Step,
    Other(Event),
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R) -> Self {
        Reader {
            input,
            text: Vec::new(),
            line: 0,
            offset: 0,
            ended: false,
            has_odd_lines: false,
            ahead: Vec::new().into_iter().flatten(),
        }
    }

    /// The error for the latest line, when its event does not fit those before it.
    pub fn damaged(&self, cause: impl ToString) -> ReadError {
        ReadError::Damaged { line: self.line, cause: cause.to_string() }
    }

    pub fn next_event(&mut self) -> Result<Option<Event>, ReadError> {
        if self.line == 0 {
            // Another kind of file may have no line end for a long way.
            if self.input.fill_buf()?.trim_ascii_start().first().is_some_and(|&first| first != b'{') {
                return Err(ReadError::NotATrace);
            }
            self.read_line()?;
            return self.parse_header().map(Some);
        }
        if let Some(event) = self.next_parsed()? {
            self.line += 1;
            self.ended |= matches!(event, Event::End(_));
            return if self.line > TRACE_LINES { Err(ReadError::ManyLines) } else { Ok(Some(event)) };
        }
        self.next_line(false)
            .map(|line| line.and_then(|line| if let Line::Other(event) = line { Some(event) } else { None }))
    }

    /// In place of [`Self::next_event`], for a reader that only counts the steps.
    pub fn skim(&mut self) -> Result<Option<Line>, ReadError> {
        let line = if self.line == 0 { self.next_event()?.map(Line::Other) } else { self.next_line(true)? };
        Ok(line.map(|line| if let Line::Other(Event::Step(_)) = line { Line::Step } else { line }))
    }

    /// The bytes and the number of the line that was skimmed last.
    pub fn position(&self) -> (Range<u64>, usize) {
        (self.offset - self.text.len() as u64..self.offset, self.line)
    }

    /// One line at a time. With `skips_steps`, a whole line that starts as a step does is not parsed.
    pub fn next_line(&mut self, skips_steps: bool) -> Result<Option<Line>, ReadError> {
        while self.read_line()? {
            if self.text.trim_ascii().is_empty() {
                continue;
            }
            if skips_steps
                && (self.text.starts_with(br#"{"pop":"#) || self.text.starts_with(br#"{"step":"#))
                && self.text.ends_with(b"\n")
            {
                return Ok(Some(Line::Step));
            }
            match serde_json::from_slice::<Record>(&self.text) {
                Ok(line) => {
                    self.ended |= matches!(line, Record::End(_));
                    return Ok(Some(Line::Other(line.into_event())));
                }
                Err(_) if !self.text.ends_with(b"\n") => break,
                Err(error) => return Err(self.damaged(describe(&error))),
            }
        }
        let cut_off = !std::mem::replace(&mut self.ended, true);
        let message = "The trace stops short of its end. It is shown up to its last whole step.";
        Ok(cut_off.then(|| Line::Other(Event::End(Box::new(End::new(EndReason::CutOff, message))))))
    }

    /// Parses the whole lines in a large buffer on all cores. It stops short of a line that is no event.
    fn next_parsed(&mut self) -> io::Result<Option<Event>> {
        if let Some(event) = self.ahead.next() {
            return Ok(Some(event));
        }
        let buffer = match self.input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(None),
            buffer => buffer?,
        };
        // After an odd line, the rest of the buffer would be parsed in vain for each further one.
        if buffer.len() < 2 * PIECE_BYTES || self.has_odd_lines {
            return Ok(None);
        }
        let (mut pieces, mut rest) = (Vec::new(), buffer);
        while let Some(end) = rest.iter().skip(PIECE_BYTES).position(|&byte| byte == b'\n') {
            pieces.extend(rest.split_off(..PIECE_BYTES + end + 1));
        }
        let whole_lines = rest.iter().rposition(|&byte| byte == b'\n').map(|end| &rest[..=end]);
        pieces.extend(whole_lines);
        let parsed: Vec<Option<Vec<Event>>> = pieces.par_iter().map(|piece| parse_lines(piece)).collect();
        let sound: Vec<Vec<Event>> = parsed.into_iter().map_while(|events| events).collect();
        self.has_odd_lines = sound.len() < pieces.len();
        let length = pieces[..sound.len()].iter().map(|piece| piece.len()).sum();
        self.input.consume(length);
        self.ahead = sound.into_iter().flatten();
        Ok(self.ahead.next())
    }

    fn read_line(&mut self) -> Result<bool, ReadError> {
        self.text.clear();
        self.line += 1;
        let length = self.input.by_ref().take(TRACE_LINE_BYTES).read_until(b'\n', &mut self.text)? as u64;
        self.offset += length;
        match length {
            0 => Ok(false),
            TRACE_LINE_BYTES => Err(ReadError::LongLine(self.line)),
            _ if self.line > TRACE_LINES => Err(ReadError::ManyLines),
            _ => Ok(true),
        }
    }

    fn parse_header(&self) -> Result<Event, ReadError> {
        #[derive(Deserialize)]
        struct Version {
            dagtrace: u64,
        }
        // The version is read alone first, since a newer header may have any shape.
        match serde_json::from_slice::<Version>(&self.text) {
            Ok(Version { dagtrace }) if dagtrace > FORMAT_VERSION => return Err(ReadError::Newer(dagtrace)),
            Err(_) if !looks_like_trace(&self.text) => return Err(ReadError::NotATrace),
            _ => {}
        }
        let first: FirstLine<Header> =
            serde_json::from_slice(&self.text).map_err(|error| self.damaged(describe(&error)))?;
        let implied = implied_by(&first.header);
        let (pass, capabilities) = (first.pass.unwrap_or(implied.0), first.capabilities.unwrap_or(implied.1));
        Ok(Event::Header(Box::new(Header { pass, capabilities, ..first.header })))
    }
}

/// The step on a line, if it has one. An error is the cause of damage.
pub(super) fn step_in(line: &[u8]) -> Result<Option<Step>, String> {
    if line.starts_with(br#"{"phase":"#) || line.starts_with(br#"{"stack":"#) || line.trim_ascii().is_empty() {
        return Ok(None);
    }
    let text = str::from_utf8(line).map_err(|error| error.to_string())?;
    let event = serde_json::from_str::<Record>(text).map_err(|error| describe(&error))?.into_event();
    Ok(if let Event::Step(step) = event { Some(step) } else { None })
}

fn parse_lines(text: &[u8]) -> Option<Vec<Event>> {
    // Checked as a whole, the text needs no check for each of its strings.
    let lines = str::from_utf8(text).ok()?.split_terminator('\n');
    let mut events = Vec::with_capacity(text.iter().filter(|&&byte| byte == b'\n').count());
    for line in lines {
        events.push(serde_json::from_str::<Record>(line).ok()?.into_event());
    }
    Some(events)
}

/// Whether a file that starts with these bytes is meant as a trace.
pub fn looks_like_trace(start: &[u8]) -> bool {
    start.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"dagtrace\""))
}

/// serde_json counts lines within the one line it was given, which would mislead.
fn describe(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    format!("{cause} (column {})", error.column())
}

impl Record<'_> {
    fn into_event(self) -> Event {
        match self {
            Record::Function(function) => Event::Function(Box::new(function.into_owned())),
            Record::Block(block) => Event::Block(block.into_owned()),
            Record::Phase(phase) => Event::Phase(phase),
            Record::Pop(node, counter) => {
                Event::Step(Step::new(StepKind::Combine, Some(node), Some(counter), Effects::default()))
            }
            Record::Step(step) => Event::Step(step.into_owned()),
            Record::Stack(frames) => Event::Stack(frames.into_owned()),
            Record::Evolutions(evolutions) => Event::Evolutions(evolutions.into_owned()),
            Record::Assembly(text) => Event::Assembly(text.into_owned()),
            Record::End(end) => Event::End(Box::new(end.into_owned())),
        }
    }
}
