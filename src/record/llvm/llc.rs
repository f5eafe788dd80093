//! llc or opt as a child process, with the probe loaded.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::channel::Channel;
use super::{Toolchain, what_if};
use crate::record::Request;
use crate::record::child::{GuardedChild, memory_file, written_text};
use crate::record::input::Module;

/// Graphs up to this size are scanned whole after every step. `DAGSCOPE_FULL_SCAN` overrides it.
const FULL_SCAN_NODES: &str = "400";
const KEPT_MESSAGE_BYTES: u64 = 1 << 18;

pub struct Llc {
    /// What messages call it.
    pub name: &'static str,
    pub child: GuardedChild,
    pub channel: Channel,
    assembly: File,
    messages: File,
    /// Holds the input when the user's file will not do.
    copy: Option<TempDir>,
}

impl Llc {
    pub fn start(toolchain: &Toolchain, probe: &Path, module: &Module, request: &Request) -> Result<Llc> {
        Llc::spawn("llc", probed(toolchain, probe, request), module)
    }

    /// Gives `command` its input, output and channel, and runs it.
    pub fn spawn(name: &'static str, mut command: Command, module: &Module) -> Result<Llc> {
        let (input, copy) = input_path(module).context("cannot write a temporary copy of the input")?;
        let (channel, assembly, messages) = (Channel::new()?, memory_file()?, memory_file()?);
        let descriptor = channel.file.as_raw_fd();
        command.arg(input).args(["-o", "-"]);
        command.env("DAGSCOPE_PROBE_CHANNEL", descriptor.to_string()).env_remove("DAGSCOPE_PROBE_STOP");
        command.stdin(Stdio::piped()).stdout(assembly.try_clone()?).stderr(messages.try_clone()?);
        // SAFETY: fcntl is safe to call between fork and exec.
        unsafe {
            command.pre_exec(move || match libc::fcntl(descriptor, libc::F_SETFD, 0) {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(()),
            });
        }
        let child = GuardedChild::spawn(&mut command)
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Llc { name, child, channel, assembly, messages, copy })
    }

    /// Answers the probe's list of functions.
    pub fn choose_functions(&mut self, wanted: &[bool]) -> Result<()> {
        let answer: Vec<u8> = wanted.iter().map(|&wanted| wanted.into()).collect();
        let input = self.child.process.stdin.as_mut().context("llc has no standard input")?;
        input.write_all(&answer).with_context(|| format!("{} ended before it compiled anything", self.name))
    }

    pub fn assembly(&self) -> io::Result<String> {
        Ok(self.without_copy(written_text(&self.assembly, u64::MAX)?))
    }

    /// What llc has printed on standard error.
    pub fn messages(&self) -> io::Result<String> {
        Ok(self.without_copy(written_text(&self.messages, KEPT_MESSAGE_BYTES)?.trim_end().into()))
    }

    fn without_copy(&self, text: String) -> String {
        match &self.copy {
            Some(folder) => text.replace(&format!("{}/", folder.path().display()), ""),
            None => text,
        }
    }

    /// The megabytes that llc holds, its output included, since that is kept in memory.
    pub fn memory(&self) -> u64 {
        let output: u64 = [&self.assembly, &self.messages]
            .iter()
            .filter_map(|file| file.metadata().ok())
            .map(|file| file.len())
            .sum();
        self.child.memory().unwrap_or(0) + (output >> 20)
    }
}

/// llc with the probe and its settings, but with no input, output or channel yet.
pub fn probed(toolchain: &Toolchain, probe: &Path, request: &Request) -> Command {
    let mut load = OsString::from("--load=");
    load.push(probe);
    let mut command = Command::new(&toolchain.llc);
    command.arg(load).args(&request.llc_flags).arg("-print-debug-counter-queries");
    if !request.llc_flags.iter().any(|flag| flag.contains("dagcombine=")) {
        command.arg(what_if::counter_flag(&request.what_if));
    }
    command.env("DAGSCOPE_PROBE_TIMES", if request.times { "1" } else { "0" });
    command.env("DAGSCOPE_PROBE_OVERRIDES", what_if::overrides(&request.what_if));
    command.env("DAGSCOPE_PROBE_VERIFY", if request.verify { "1" } else { "0" });
    command.env("DAGSCOPE_PROBE_FULL_SCAN", std::env::var_os("DAGSCOPE_FULL_SCAN").unwrap_or(FULL_SCAN_NODES.into()));
    command
}

/// Refuses flags that would take the assembly away from dagscope.
pub fn check_flags(flags: &[String]) -> Result<()> {
    for flag in flags {
        match flag
            .strip_prefix('-')
            .map(|name| name.trim_start_matches('-'))
            .map(|name| name.split_once('=').unwrap_or((name, "")))
        {
            Some(("o", _)) => bail!("llc's -o cannot be used here; `dagscope record --asm FILE` saves the assembly"),
            Some(("filetype", "obj")) => bail!("{flag} cannot be used here, since a trace holds assembly text"),
            _ => {}
        }
    }
    Ok(())
}

/// The file's name ends up in the assembly, so a copy keeps it.
pub fn input_path(module: &Module) -> io::Result<(PathBuf, Option<TempDir>)> {
    if let Some(path) = &module.path {
        return Ok((path_argument(path), None));
    }
    let folder = tempfile::Builder::new().prefix("dagscope-").tempdir()?;
    let path = folder.path().join(&module.name);
    std::fs::write(&path, &module.bytes)?;
    Ok((path, Some(folder)))
}

/// llc would read a path that starts with `-` as an option, and one with `@` as a file of options.
pub fn path_argument(path: &Path) -> PathBuf {
    let is_misread = matches!(path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@'));
    if is_misread { Path::new(".").join(path) } else { path.into() }
}
