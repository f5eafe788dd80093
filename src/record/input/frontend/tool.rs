//! Runs a front end to its end, within the budgets.

use std::io::{Seek, Write};
use std::process::{Command, ExitStatus};

use anyhow::{Context as _, Result, anyhow, ensure};

use crate::limits::{MODULE_BYTES, check_size};
use crate::os::memory_file;
use crate::record::Context;
use crate::record::child::{total_bytes, written_text};
use crate::record::watchdog::{MAX_MEGABYTES, Watchdog};

const KEPT_MESSAGE_BYTES: u64 = 1 << 18;

pub struct Output {
    pub status: ExitStatus,
    pub text: String,
    pub messages: String,
}

pub fn run(command: &mut Command, input: &[u8], context: &Context) -> Result<Output> {
    let name = command.get_program().display().to_string();
    let (mut given, text, messages) = (memory_file()?, memory_file()?, memory_file()?);
    given.write_all(input)?;
    given.rewind()?;
    let mut watchdog = Watchdog::new(context);
    // A smaller `--max-memory` is meant for llc, and no front end would start in it.
    watchdog.max_megabytes = watchdog.max_megabytes.max(MAX_MEGABYTES);
    let exit = watchdog.run(command.stdin(given), &[&text, &messages], MODULE_BYTES)?;
    check_size(total_bytes(&[&text, &messages]), MODULE_BYTES, "a module")
        .with_context(|| format!("cannot take the output of {name}"))?;
    let status = exit.map_err(|overrun| anyhow!("{name} {overrun}"))?;
    let messages = written_text(&messages, KEPT_MESSAGE_BYTES)?.trim_end().to_owned();
    Ok(Output { status, text: written_text(&text, u64::MAX)?, messages })
}

/// What the command makes of its standard input.
pub fn filter(command: &mut Command, input: &[u8], context: &Context) -> Result<String> {
    let Output { status, text, messages } = run(command, input, context)?;
    ensure!(status.success(), "{} failed ({status}):\n{messages}", command.get_program().display());
    Ok(text)
}
