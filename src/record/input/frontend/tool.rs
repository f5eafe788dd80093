//! Runs a front end to its end, within the budgets.

use std::io::{Seek, Write};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::limits::{MODULE_BYTES, check_size};
use crate::record::child::{GuardedChild, memory_file, written_text};
use crate::record::{Budgets, Cancel};

const TIMEOUT: Duration = Duration::from_secs(600);
/// A smaller `--max-memory` is meant for llc, and no front end would start in it.
const MIN_MEGABYTES: u64 = 4096;
const KEPT_MESSAGE_BYTES: u64 = 1 << 18;
const POLL: Duration = Duration::from_millis(5);

pub struct Runner<'a> {
    pub budgets: Budgets,
    pub cancel: &'a Cancel,
}

pub struct Output {
    pub status: ExitStatus,
    pub text: String,
    pub messages: String,
}

impl Runner<'_> {
    pub fn run(&self, command: &mut Command, input: &[u8]) -> Result<Output> {
        let name = command.get_program().display().to_string();
        let (mut given, text, messages) = (memory_file()?, memory_file()?, memory_file()?);
        given.write_all(input)?;
        given.rewind()?;
        command.stdin(given).stdout(text.try_clone()?).stderr(messages.try_clone()?);
        let mut child = GuardedChild::spawn(command).with_context(|| format!("cannot run {name}"))?;
        let (started, timeout) = (Instant::now(), self.budgets.timeout.unwrap_or(TIMEOUT));
        let megabytes = self.budgets.memory_megabytes.unwrap_or(0).max(MIN_MEGABYTES);
        loop {
            let exit = child.process.try_wait()?;
            check_size(text.metadata()?.len() + messages.metadata()?.len(), MODULE_BYTES, "a module")
                .with_context(|| format!("cannot take the output of {name}"))?;
            if let Some(status) = exit {
                let messages = written_text(&messages, KEPT_MESSAGE_BYTES)?.trim_end().to_owned();
                return Ok(Output { status, text: written_text(&text, u64::MAX)?, messages });
            }
            ensure!(!self.cancel.is_requested(), "{name} was cancelled");
            ensure!(
                started.elapsed() < timeout,
                "{name} had not finished after {} s (--timeout)",
                timeout.as_secs_f64()
            );
            ensure!(child.memory().unwrap_or(0) <= megabytes, "{name} used more than {megabytes} MB (--max-memory)");
            std::thread::sleep(POLL);
        }
    }

    /// What the command makes of its standard input.
    pub fn filter(&self, command: &mut Command, input: &[u8]) -> Result<String> {
        let Output { status, text, messages } = self.run(command, input)?;
        ensure!(status.success(), "{} failed ({status}):\n{messages}", command.get_program().display());
        Ok(text)
    }
}
