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
/// A depth, then that many addresses.
const LAST_STACK_AT: usize = 128;
const LAST_STACK_WORDS: usize = 256;
const RING_AT: usize = LAST_STACK_AT + 8 * LAST_STACK_WORDS;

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

    /// Where llc was when it died or was stopped, innermost first. Empty until then.
    pub fn last_stack(&self) -> Vec<u64> {
        let word = |index: usize| self.position(LAST_STACK_AT + 8 * index).load(Ordering::Acquire);
        (1..LAST_STACK_WORDS).take(word(0) as usize).map(word).collect()
    }

    fn position(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is aligned and within the mapping, and both processes access it atomically only.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }
}
