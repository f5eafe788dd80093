//! llc or opt as a child process, with the probe loaded.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::channel::Channel;
use super::what_if;
use crate::os::{self, memory_file};
use crate::record::Request;
use crate::record::child::{GuardedChild, total_bytes, written_bytes, written_text};
use crate::record::input::{Module, ModuleFile, flags};
use crate::record::toolchain::Toolchain;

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
    input: ModuleFile,
}

impl Llc {
    /// Gives `command` its input, output and channel, and runs it.
    pub fn spawn(name: &'static str, mut command: Command, module: &Module) -> Result<Llc> {
        let input = module.file()?;
        let (channel, assembly, messages) = (Channel::new()?, memory_file()?, memory_file()?);
        let descriptor = os::inherit(&mut command, &channel.file)?;
        command.arg(&input.path).args(["-o", "-"]);
        command.env("DAGSCOPE_PROBE_CHANNEL", descriptor.to_string()).env_remove("DAGSCOPE_PROBE_STOP");
        let output = os::inherit(&mut command, &assembly)?;
        command.env("DAGSCOPE_PROBE_OUTPUT", output.to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(messages.try_clone()?);
        Ok(Llc { name, child: GuardedChild::spawn(&mut command)?, channel, assembly, messages, input })
    }

    /// Answers the probe's list of functions.
    pub fn choose_functions(&mut self, wanted: impl Iterator<Item = bool>) -> Result<()> {
        let answer: Vec<u8> = wanted.map(u8::from).collect();
        let input = self.child.process.stdin.as_mut().context("llc has no standard input")?;
        input.write_all(&answer).with_context(|| format!("{} ended before it compiled anything", self.name))
    }

    /// The next of the records that the channel has received.
    #[inline]
    pub fn next_record<R>(&mut self, decode: impl Fn(&[u8]) -> Option<R>) -> Result<Option<R>> {
        self.channel.next_record().map(|bytes| decode(bytes).context("the probe sent a malformed record")).transpose()
    }

    pub fn assembly(&self) -> io::Result<Vec<u8>> {
        written_bytes(&self.assembly, u64::MAX)
    }

    pub fn hide_folder(&self, output: &[u8]) -> Vec<u8> {
        self.input.without_folder(output)
    }

    /// What llc has printed on standard error.
    pub fn messages(&self) -> io::Result<String> {
        Ok(self.input.hide_folder(written_text(&self.messages, KEPT_MESSAGE_BYTES)?.trim_end().into()))
    }

    /// The megabytes that llc holds, its output included, since that is kept in memory.
    pub fn megabytes(&self) -> u64 {
        self.child.megabytes() + (total_bytes(&[&self.assembly, &self.messages]) >> 20)
    }
}

/// llc with the probe and its settings, but with no input, output or channel yet.
pub fn probed(toolchain: &Toolchain, probe: &Path, request: &Request) -> Command {
    let mut load = OsString::from("--load=");
    load.push(probe);
    let mut command = Command::new(&toolchain.llc.path);
    command.arg(load).args(what_if::flags_without_skips(request));
    command.env(what_if::COMBINES_VARIABLE, what_if::allowed_combines(request));
    command.env("DAGSCOPE_PROBE_TIMES", if request.times { "1" } else { "0" });
    command.env("DAGSCOPE_PROBE_OVERRIDES", what_if::overrides(&request.what_if));
    command.env("DAGSCOPE_PROBE_VERIFY", if request.verify { "1" } else { "0" });
    command.env("DAGSCOPE_PROBE_FULL_SCAN", std::env::var_os("DAGSCOPE_FULL_SCAN").unwrap_or(FULL_SCAN_NODES.into()));
    command
}

/// Refuses flags that would take the assembly away from dagscope.
pub fn check_flags(flags: &[String]) -> Result<()> {
    for flag in flags {
        match (flags::name(flag), flag.split_once('=').map(|(_, value)| value)) {
            ("o", _) => bail!("llc's -o cannot be used here; `dagscope record --asm FILE` saves the assembly"),
            ("filetype", Some("obj")) => bail!("{flag} cannot be used here, since a trace holds assembly text"),
            _ => {}
        }
    }
    Ok(())
}
