//! Linux and macOS.

use std::ffi::{OsString, c_int};
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGTERM};

pub const STOP_SIGNALS: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

/// Processes that are killed when this is dropped, or when dagscope dies in any way.
pub struct ProcessGroup {
    /// Kills the group once its standard input, which only we hold, is closed.
    leader: Child,
}

impl ProcessGroup {
    pub fn new() -> io::Result<ProcessGroup> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read line; kill -s KILL 0"]).stdin(Stdio::piped());
        Ok(ProcessGroup { leader: shell.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()? })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.leader.id().cast_signed()).spawn()
    }

    pub fn contains(&self, process: u32) -> bool {
        // SAFETY: getpgid has no conditions.
        unsafe { libc::getpgid(process.cast_signed()) == self.leader.id().cast_signed() }
    }

    /// Sends SIGTERM to one of the group's processes.
    pub fn terminate(&self, process: u32) {
        self.signal(process, libc::SIGTERM);
    }

    /// Sends SIGURG, which a process ignores unless it has a handler.
    pub fn interrupt(&self, process: u32) {
        self.signal(process, libc::SIGURG);
    }

    fn signal(&self, process: u32, signal: libc::c_int) {
        if self.contains(process) {
            // SAFETY: kill has no conditions.
            unsafe { libc::kill(process.cast_signed(), signal) };
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // Waiting closes the leader's standard input first.
        let _ = self.leader.wait();
    }
}

/// Keeps `file` open in the command's process, and returns its descriptor.
pub fn inherit(command: &mut Command, file: &File) -> io::Result<c_int> {
    let descriptor = file.as_raw_fd();
    // SAFETY: fcntl is safe to call between fork and exec.
    unsafe {
        command.pre_exec(move || match libc::fcntl(descriptor, libc::F_SETFD, 0) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        });
    }
    Ok(descriptor)
}

/// Unlike a pipe, it can be read with a timeout.
pub type Socket = std::os::unix::net::UnixStream;

/// The other end is the command's standard input and output.
pub fn connect(command: &mut Command) -> io::Result<Socket> {
    let (ours, theirs) = Socket::pair()?;
    command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
    Ok(ours)
}

/// Replaces dagscope with the command. Returns only on failure.
pub fn exec(command: &mut Command) -> io::Error {
    command.exec()
}

/// The name of the signal that ended a process.
pub fn fatal_signal(status: ExitStatus) -> Option<String> {
    let signal = status.signal()?;
    Some(signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), str::to_owned))
}

/// Exits `seconds` after one of the stop signals, if `is_waiting` holds then.
pub fn exit_if_still_waiting(seconds: u32, status: i32, is_waiting: Arc<AtomicBool>) -> io::Result<()> {
    signal_hook::flag::register_conditional_shutdown(SIGALRM, status, is_waiting)?;
    for signal in STOP_SIGNALS {
        // SAFETY: alarm may be called in a signal handler.
        unsafe { signal_hook::low_level::register(signal, move || _ = libc::alarm(seconds)) }?;
    }
    Ok(())
}

pub fn user_id() -> u32 {
    // SAFETY: geteuid has no conditions.
    unsafe { libc::geteuid() }
}

/// Makes the folder if it is missing, and says whether only this user can write to it.
pub fn make_private_folder(folder: &Path) -> io::Result<bool> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = fs::symlink_metadata(folder)?;
    Ok(found.is_dir() && found.uid() == user_id() && found.mode() & 0o022 == 0)
}

/// What `File::create` gives, before the umask. A temporary file would get less.
pub fn new_file_permissions() -> Option<Permissions> {
    Some(Permissions::from_mode(0o666))
}

/// Differs once a file has been written or replaced, even by a tool that keeps its time of modification.
pub fn file_version(file: &Metadata) -> [i64; 3] {
    [file.ino().cast_signed(), file.ctime(), file.ctime_nsec()]
}

pub fn file_name_from_bytes(name: &[u8]) -> OsString {
    OsString::from_vec(name.to_vec())
}
