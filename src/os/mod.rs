//! What differs between operating systems. The probe needs Linux; everything else needs only this.

#[cfg(target_os = "linux")]
mod confine;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::File;
use std::io;

#[cfg(target_os = "linux")]
pub use confine::{confine, forbid_new_descriptors};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// A file that is only in memory, so that a child's output needs neither a reader thread nor disk space.
#[cfg(target_os = "linux")]
pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(c"dagscope".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, and has no other owner.
        descriptor => Ok(unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) }),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn memory_file() -> io::Result<File> {
    tempfile::tempfile()
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_command: &mut std::process::Command, _filters: bool) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
pub fn forbid_new_descriptors(_process: u32) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A process's resident memory. It is 0 once that has ended, and where there is no `/proc`.
pub fn resident_megabytes(process: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
    kilobytes.and_then(|text| text.parse::<u64>().ok()).unwrap_or(0) / 1024
}
