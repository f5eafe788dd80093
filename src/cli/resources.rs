//! Makes a limit on memory or on file size end dagscope with a message, and not with a signal.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::Arc;

use anyhow::{Context, Result};
use mimalloc::{MiMalloc, sys};

use super::Outcome;

/// A thread takes address space for its stack, and for its share of glibc's heap and of mimalloc's.
const ADDRESS_SPACE_PER_THREAD: u64 = 512 << 20;
const MIN_ARENA_KILOBYTES: libc::c_long = 32 << 10;

pub fn prepare() -> Result<()> {
    if let Some(limit) = address_space_limit() {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = rayon::ThreadPoolBuilder::new();
        (pool.num_threads(((limit / ADDRESS_SPACE_PER_THREAD) as usize).clamp(1, threads)).build_global())
            .context("out of memory for a thread; raise the limit of `ulimit -v`")?;
    }
    // With a handler, a write past `ulimit -f` fails as one to a full disk does. Children do not inherit it.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(())
}

/// mimalloc's usual gigabyte would leave no room to map LLVM's libraries, where the names of folds come from.
/// It reserves that at the first allocation, so this has to run before.
pub extern "C" fn reserve_sparingly() {
    if address_space_limit().is_some() {
        // SAFETY: there is no other thread yet.
        unsafe { sys::mi_option_set(sys::mi_option_arena_reserve, MIN_ARENA_KILOBYTES) };
    }
}

fn address_space_limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur)
}

/// mimalloc, since glibc hands a large frame's meshes back to the kernel each time, and the page faults triple the
/// frame's cost. It is wrapped because Rust aborts when an allocation fails.
pub struct Allocator;

// SAFETY: each method passes on its arguments and mimalloc's answer, and none unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { out_of_memory() } else { memory }
}

#[cold]
fn out_of_memory() -> ! {
    let message = b"dagscope: error: out of memory. Raise the limit of `ulimit -v`, or take one --function.\n";
    // SAFETY: the pointer and the length are those of one slice. Neither call allocates or takes a lock.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(Outcome::Unusable as i32)
    }
}
