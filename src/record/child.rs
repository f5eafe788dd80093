//! Child processes that cannot outlive dagscope, their arguments and their output.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// A process and all that it starts. They are killed when this is dropped, or when dagscope dies in any way.
pub struct GuardedChild {
    pub process: Child,
    /// Leads the process group, and kills it once its standard input, which only we hold, is closed.
    guard: Child,
}

impl GuardedChild {
    pub fn spawn(command: &mut Command) -> Result<GuardedChild> {
        GuardedChild::try_spawn(command).with_context(|| format!("cannot run {}", command.get_program().display()))
    }

    fn try_spawn(command: &mut Command) -> io::Result<GuardedChild> {
        let mut guard = Command::new("/bin/sh")
            .args(["-c", "read line; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        match command.process_group(guard.id().cast_signed()).spawn() {
            Ok(process) => Ok(GuardedChild { process, guard }),
            Err(error) => {
                guard.wait()?;
                Err(error)
            }
        }
    }

    /// Sends SIGTERM, unless the process has ended.
    pub fn terminate(&mut self) {
        if matches!(self.process.try_wait(), Ok(None)) {
            // SAFETY: the process has not been waited for, so its id is still its own.
            unsafe { libc::kill(self.process.id().cast_signed(), libc::SIGTERM) };
        }
    }

    /// Resident memory, or 0 once it has ended.
    pub fn megabytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap_or_default();
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
        kilobytes.and_then(|text| text.parse::<u64>().ok()).unwrap_or(0) / 1024
    }
}

impl Drop for GuardedChild {
    fn drop(&mut self) {
        // Waiting closes the guard's standard input first.
        let _ = self.guard.wait();
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A file that is only in memory, so that a child's output needs neither a reader thread nor disk space.
pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(c"dagscope".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, and has no other owner.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

/// The last `limit` bytes that a child wrote to `file`.
pub fn written_text(mut file: &File, limit: u64) -> io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn total_bytes(files: &[&File]) -> u64 {
    files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}

/// What a program that answers at once prints.
pub fn output_of(program: &Path, arguments: &[&str]) -> io::Result<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn temporary_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("dagscope-").tempdir()
}

/// llc would read a path that starts with `-` as an option, and one with `@` as a file of options.
pub fn path_argument(path: &Path) -> PathBuf {
    let is_misread = matches!(path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@'));
    if is_misread { Path::new(".").join(path) } else { path.into() }
}

/// Words as a shell reads them back. shlex alone would quote every flag that has an `=`.
pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    let quote = |word: &str| {
        if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+,.:/@".contains(c)) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_the_words_back() {
        let words = ["-mattr=+a,-b", "two words", "it's", "", "$HOME", "a;b", "*", "`x`", "a\nb", "~"];
        let script = format!("printf '%s|' {}", shell_line(&words));
        let output = std::process::Command::new("/bin/sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("|") + "|");
    }
}
