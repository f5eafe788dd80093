//! Child processes that cannot outlive dagscope, their arguments and their output.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::os::{self, ProcessGroup};

/// A process and all that it starts. They are killed when this is dropped, or when dagscope dies in any way.
pub struct GuardedChild {
    pub process: Child,
    /// The process that does the work. A wrapper script may have started it.
    worker: u32,
    group: ProcessGroup,
}

impl GuardedChild {
    pub fn spawn(command: &mut Command) -> Result<GuardedChild> {
        let spawned = ProcessGroup::new().and_then(|group| Ok((group.spawn(command)?, group)));
        let (process, group) = spawned.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(GuardedChild { worker: process.id(), process, group })
    }

    /// An id from another namespace, such as a container's, is ignored.
    pub fn set_worker(&mut self, process: u32) {
        if self.group.contains(process) {
            self.worker = process;
        }
    }

    /// Sends SIGTERM to the worker, unless it has ended.
    pub fn terminate(&mut self) {
        self.group.terminate(self.worker);
    }

    /// Sends SIGURG to the worker.
    pub fn interrupt(&self) {
        self.group.interrupt(self.worker);
    }

    /// The worker's resident memory, or 0 once it has ended.
    pub fn megabytes(&self) -> u64 {
        os::resident_megabytes(self.worker)
    }
}

impl Drop for GuardedChild {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The last `limit` bytes that a child wrote to `file`.
pub fn written_bytes(mut file: &File, limit: u64) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn written_text(file: &File, limit: u64) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&written_bytes(file, limit)?).into_owned())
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
pub fn shell_line(words: &[impl AsRef<OsStr>]) -> String {
    let quoted = words.iter().enumerate().map(|(index, word)| quoted(word.as_ref().as_encoded_bytes(), index == 0));
    quoted.collect::<Vec<_>>().join(" ")
}

fn quoted(word: &[u8], is_first: bool) -> String {
    // As a command's first word, it would set a variable.
    let is_assignment = is_first && word.contains(&b'=') && !word.starts_with(b"-");
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=+,.:/@".contains(byte);
    match str::from_utf8(word) {
        Ok(text) if !word.is_empty() && word.iter().all(is_plain) && !is_assignment => text.to_owned(),
        Ok(text) if !text.contains(char::is_control) => format!("'{}'", text.replace('\'', r"'\''")),
        // These bytes would not survive being printed and pasted. The shell takes the line ends off what printf prints.
        _ => {
            let (body, ends) = word.split_at(word.len() - word.iter().rev().take_while(|&&byte| byte == b'\n').count());
            let spelling = |byte: &u8| {
                if is_plain(byte) && *byte != b'-' { char::from(*byte).to_string() } else { format!("\\{byte:03o}") }
            };
            format!("\"$(printf '{}'){}\"", body.iter().map(spelling).collect::<String>(), "\n".repeat(ends.len()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_the_words_back() {
        let words = ["-mattr=+a,-b", "two words", "it's", "", "$HOME", "a;b", "*", "`x`", "a\nb", "~", "-\x1b%s\\\n"];
        let script = format!("printf '%s|' {}", shell_line(&words));
        let output = std::process::Command::new("/bin/sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("|") + "|");
    }
}
