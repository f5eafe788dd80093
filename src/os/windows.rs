//! Windows. Each item stands for the one of the same name in `unix.rs`.

use std::ffi::{OsString, c_int};
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::windows::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};

pub const STOP_SIGNALS: [c_int; 2] = [SIGINT, SIGTERM];

/// Holds no process: only a direct child is killed here, by its owner.
pub struct ProcessGroup;

impl ProcessGroup {
    pub fn new() -> io::Result<ProcessGroup> {
        Ok(ProcessGroup)
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub fn contains(&self, _process: u32) -> bool {
        false
    }

    pub fn terminate(&self, _process: u32) {}

    pub fn interrupt(&self, _process: u32) {}
}

pub fn inherit(_command: &mut Command, _file: &File) -> io::Result<c_int> {
    Err(io::ErrorKind::Unsupported.into())
}

pub type Socket = std::net::TcpStream;

pub fn connect(_command: &mut Command) -> io::Result<Socket> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn exec(_command: &mut Command) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

pub fn fatal_signal(_status: ExitStatus) -> Option<String> {
    None
}

/// There is no alarm, so it takes a second Ctrl-C to end a wait.
pub fn exit_if_still_waiting(_seconds: u32, _status: i32, _is_waiting: Arc<AtomicBool>) -> io::Result<()> {
    Ok(())
}

/// The temporary folder belongs to one user already.
pub fn user_id() -> u32 {
    0
}

pub fn make_private_folder(folder: &Path) -> io::Result<bool> {
    fs::create_dir_all(folder).map(|()| true)
}

pub fn new_file_permissions() -> Option<Permissions> {
    None
}

pub fn file_version(file: &Metadata) -> [i64; 3] {
    [file.creation_time().cast_signed(), file.last_write_time().cast_signed(), 0]
}

pub fn file_name_from_bytes(name: &[u8]) -> OsString {
    String::from_utf8_lossy(name).into_owned().into()
}
