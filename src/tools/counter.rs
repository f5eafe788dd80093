//! Has llc run only some of its combines, by LLVM's `dagcombine` debug counter.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::rerun::Rerun;
use crate::limits::MODULE_BYTES;
use crate::os::memory_file;
use crate::record::child::written_text;
use crate::record::llvm::probe_cache::{self, ISEL_PROBE};
use crate::record::llvm::what_if::COMBINES_VARIABLE;
use crate::record::watchdog::Watchdog;
use crate::record::{Context, RecordError};

/// A counter that is never reached.
const NEVER: i64 = i64::MAX - 1;

pub struct CombineCounter {
    /// For an llc whose counter does not work. The probe then counts and skips, and records nothing.
    probe: Option<PathBuf>,
}

impl CombineCounter {
    /// Builds without assertions have it from LLVM 22 on, and others from 19. A version's number does not tell for a
    /// fork or a checkout of main, so llc is asked how far its counter gets.
    pub fn new(rerun: &Rerun, context: &mut Context) -> Result<CombineCounter> {
        static COUNTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"dagcombine *: \{[1-9]").expect("it is valid"));
        let (own, input, output) = (CombineCounter { probe: None }, rerun.module.file()?, memory_file()?);
        let mut llc = Command::new(&rerun.toolchain.llc.path);
        own.allow_first(llc.args(&rerun.request.llc_flags), i64::MAX as u64);
        llc.arg(&input.path).args(["-o", "/dev/null", "-print-debug-counter"]).stdin(Stdio::null());
        // An llc that overruns has printed no count.
        let _ = Watchdog::new(context).run(&mut llc, &[&output], MODULE_BYTES)?;
        if COUNTED.is_match(&written_text(&output, 1 << 18)?) {
            return Ok(own);
        }
        let probe = probe_cache::compiled(ISEL_PROBE, &rerun.toolchain, context).map_err(RecordError::into_error)?;
        Ok(CombineCounter { probe: Some(probe) })
    }

    pub fn allow_first(&self, llc: &mut Command, count: u64) {
        // LLVM has no empty list.
        self.allow(llc, first(count).unwrap_or(NEVER.to_string()));
    }

    pub fn skip(&self, llc: &mut Command, counter: u64) {
        let ranges: Vec<String> = first(counter).into_iter().chain([format!("{}-{NEVER}", counter + 1)]).collect();
        self.allow(llc, ranges.join(":"));
    }

    fn allow(&self, llc: &mut Command, ranges: String) {
        match &self.probe {
            Some(probe) => llc.env(COMBINES_VARIABLE, ranges).arg("--load").arg(probe),
            None => llc.arg(format!("-debug-counter=dagcombine={ranges}")),
        };
    }
}

/// LLVM refuses `0-0`.
fn first(count: u64) -> Option<String> {
    count.checked_sub(1).map(|last| if last == 0 { "0".into() } else { format!("0-{last}") })
}
