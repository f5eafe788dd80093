//! A large trace's file, with the place of each block's steps in it, so that they can be read when they are needed.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::block_steps::BlockSteps;
use super::file::{Line, ReadError, Reader, step_in};
use super::outline::{Opens, Outline};
use super::{End, Event, State};

const BUFFER_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Index {
    file: Mutex<File>,
    blocks: Vec<StoredBlock>,
    /// The first that was met.
    pub damage: OnceLock<String>,
}

#[derive(Debug)]
struct StoredBlock {
    /// From its first step to its last.
    bytes: Range<u64>,
    first_line: usize,
    has_been_read: AtomicBool,
}

/// The end of a trace, after the number of its line.
type NumberedEnd = (usize, End);

impl Index {
    /// Reads all but the steps. The end is returned with its line, since only the steps tell whether it fits.
    pub fn of(
        mut file: File,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<(Index, Outline, Option<NumberedEnd>), ReadError> {
        file.rewind()?;
        let mut reader = Reader::new(BufReader::with_capacity(BUFFER_BYTES, &file));
        let (mut outline, mut blocks, mut end_line) = (Outline::default(), Vec::<StoredBlock>::new(), 0);
        while let Some(line) = reader.skim()? {
            match line {
                Line::Step => {
                    let (bytes, first_line) = reader.position();
                    match outline.next_step().map_err(|cause| reader.damaged(cause))? {
                        Opens::Block if is_cancelled() => return Err(ReadError::Cancelled),
                        Opens::Block => {
                            blocks.push(StoredBlock { bytes, first_line, has_been_read: AtomicBool::new(false) })
                        }
                        _ => blocks.last_mut().into_iter().for_each(|block| block.bytes.end = bytes.end),
                    }
                    outline.add_step(None);
                }
                Line::Other(event) => {
                    end_line = if matches!(event, Event::End(_)) { reader.position().1 } else { end_line };
                    outline.push(event).map_err(|cause| reader.damaged(cause))?;
                }
            }
        }
        let end = outline.end.take().map(|end| (end_line, end));
        Ok((Index { file: Mutex::new(file), blocks, damage: OnceLock::new() }, outline, end))
    }

    pub fn has_read(&self, block: usize) -> bool {
        self.blocks[block].has_been_read.load(Ordering::Relaxed)
    }

    /// A block that is damaged is noted, and has steps that do nothing.
    pub fn read(&self, outline: &Outline, block: usize) -> BlockSteps {
        self.blocks[block].has_been_read.store(true, Ordering::Relaxed);
        self.try_read(outline, block).unwrap_or_else(|error| {
            _ = self.damage.set(error.to_string());
            BlockSteps::unreadable(outline.blocks[block].steps)
        })
    }

    fn try_read(&self, outline: &Outline, block: usize) -> Result<BlockSteps, ReadError> {
        let (StoredBlock { bytes, first_line, .. }, span) = (&self.blocks[block], &outline.blocks[block]);
        let mut text = vec![0; (bytes.end - bytes.start) as usize];
        {
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(bytes.start))?;
            file.read_exact(&mut text)?;
        }
        let (mut steps, mut state) = (BlockSteps::starting_at(span.steps.start), State::default());
        let mut phases = outline.phases[span.phases.clone()].iter().map(|phase| phase.steps.start).peekable();
        for (line, text) in (*first_line..).zip(text.split(|&byte| byte == b'\n')) {
            let damaged = |cause: String| ReadError::Damaged { line, cause };
            let Some(step) = step_in(text).map_err(damaged)? else { continue };
            let opens = match phases.next_if_eq(&(span.steps.start + steps.len())) {
                Some(_) if steps.len() == 0 => Opens::Block,
                Some(_) => Opens::Phase,
                None => Opens::Nothing,
            };
            steps.push(step, opens, &mut state, outline).map_err(|cause| damaged(cause.to_string()))?;
        }
        let cause = "the file has changed since it was opened".to_owned();
        if steps.len() == span.steps.len() { Ok(steps) } else { Err(ReadError::Damaged { line: *first_line, cause }) }
    }
}
