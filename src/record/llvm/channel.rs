//! Our end of the ring buffer that the probe writes (`probe/channel.h`).

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::MmapRaw;

use crate::os::memory_file;

const CAPACITY: usize = 1 << 22;
/// The most that is taken at once.
const MAX_READ_BYTES: usize = CAPACITY / 16;
const WRITTEN_AT: usize = 0;
const READ_AT: usize = 64;
const PASSES_AT: usize = 128;
/// A depth, then the addresses.
const LAST_STACK_AT: usize = 192;
const LAST_STACK_WORDS: usize = 512;
/// How many frames are kept at each end of a deep stack.
const KEPT_FRAMES: usize = 255;
const RING_AT: usize = LAST_STACK_AT + 8 * LAST_STACK_WORDS;

/// Where llc was when it died or was stopped, innermost first.
#[derive(Default)]
pub struct LastStack {
    pub innermost: Vec<u64>,
    /// How many frames lie between the two lists.
    pub omitted: u64,
    pub outermost: Vec<u64>,
}

pub struct Channel {
    pub file: File,
    memory: MmapRaw,
    read: u64,
    received: Vec<u8>,
    consumed: usize,
}

impl Channel {
    pub fn new() -> io::Result<Channel> {
        let file = memory_file()?;
        file.set_len((RING_AT + CAPACITY) as u64).map_err(|error| {
            io::Error::new(error.kind(), format!("recording LLVM needs a `ulimit -f` of some megabytes: {error}"))
        })?;
        Ok(Channel { memory: MmapRaw::map_raw(&file)?, file, read: 0, received: Vec::new(), consumed: 0 })
    }

    /// Takes what the probe has written since the last call, and says whether there was any.
    pub fn receive(&mut self) -> bool {
        self.received.drain(..std::mem::take(&mut self.consumed));
        let offset = self.read as usize % CAPACITY;
        let length = self.waiting().min(CAPACITY - offset).min(MAX_READ_BYTES);
        // SAFETY: the range lies within the mapping, and the probe leaves it alone until we publish that it is read.
        let bytes = unsafe { std::slice::from_raw_parts(self.memory.as_ptr().add(RING_AT + offset), length) };
        self.received.extend_from_slice(bytes);
        self.read += length as u64;
        self.position(READ_AT).store(self.read, Ordering::Release);
        length > 0
    }

    /// Whether enough is waiting that the reader should not pause.
    pub fn has_backlog(&self) -> bool {
        self.waiting() >= MAX_READ_BYTES / 4
    }

    fn waiting(&self) -> usize {
        self.position(WRITTEN_AT).load(Ordering::Acquire).saturating_sub(self.read) as usize
    }

    /// The next whole record that was received, without its length.
    pub fn next_record(&mut self) -> Option<&[u8]> {
        let rest = &self.received[self.consumed..];
        let length = (u32::from_ne_bytes(*rest.first_chunk()?) as usize).max(4);
        let record = rest.get(4..length)?;
        self.consumed += length;
        Some(record)
    }

    /// `None` until llc dies or is stopped.
    pub fn last_stack(&self) -> Option<LastStack> {
        let word = |index: usize| self.position(LAST_STACK_AT + 8 * index).load(Ordering::Acquire);
        let depth = Some(word(0) as usize).filter(|&depth| depth > 0)?;
        let outer = depth.saturating_sub(KEPT_FRAMES).max(KEPT_FRAMES);
        Some(LastStack {
            innermost: (0..depth.min(KEPT_FRAMES)).map(|at| word(1 + at)).collect(),
            omitted: (outer - KEPT_FRAMES) as u64,
            outermost: (outer..depth).map(|at| word(1 + KEPT_FRAMES + at % KEPT_FRAMES)).collect(),
        })
    }

    pub fn clear_last_stack(&self) {
        self.position(LAST_STACK_AT).store(0, Ordering::Release);
    }

    /// How many passes have begun, and the instructions that the latest works on. `None` if they are not counted.
    pub fn passes(&self) -> Option<(u64, u64)> {
        let [passes, instructions] = [0, 8].map(|offset| self.position(PASSES_AT + offset).load(Ordering::Relaxed));
        (passes > 0).then_some((passes, instructions))
    }

    fn position(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is aligned and within the mapping, and both processes access it atomically only.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }
}
