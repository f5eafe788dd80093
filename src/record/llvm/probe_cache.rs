//! Builds the probe against an LLVM's headers, once.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};

use super::cache;
use crate::files::cannot_write;
use crate::os::memory_file;
use crate::record::child::{GuardedChild, written_text};
use crate::record::toolchain::{LIBCXX, TESTED_MAJORS, Toolchain};
use crate::record::{Context, RecordError};

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("probe/", $name)))),*] };
}

/// A probe's files by name, the one to compile first.
pub type Sources = &'static [(&'static str, &'static str)];

pub const ISEL_PROBE: Sources = &embed!(
    "probe.cpp",
    "channel.h",
    "combiner.h",
    "describe.h",
    "hooks.def",
    "hooks.h",
    "instructions.h",
    "mirror.h",
    "observer.h",
    "vtable.h",
    "versions.h",
    "detour.h",
    "entries.h",
    "counter.h",
    "stack.h",
    "matcher.h",
    "stopwatch.h",
    "trials.h",
    "stop.h",
    "actions.h",
    "inner_step.h",
    "legalizers.h",
    "passes.h",
    "analyses.h",
    "questions.h",
    "single_step.h"
);

const FLAGS: [&str; 6] = ["-O2", "-shared", "-fPIC", "-fno-rtti", "-fno-access-control", "-fno-strict-aliasing"];

const POLL: Duration = Duration::from_millis(20);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);
const SHOWN_ERRORS: usize = 5;

/// The path of a compiled probe.
///
/// It is named after the headers it was built from, not after llc, so rebuilding llc does not rebuild the probe.
pub fn compiled(sources: Sources, toolchain: &Toolchain, context: &mut Context) -> Result<PathBuf, RecordError> {
    match cache::folder().and_then(|cache| compiled_in(&cache, sources, toolchain, context)) {
        Err(problem) if !cache::is_spare() => {
            let spare = cache::switch_to_spare();
            let spare = spare.with_context(|| format!("{problem:#}; DAGSCOPE_CACHE names another folder"))?;
            context.sink.status(&format!(
                "{problem:#}. The cache is in {} instead; DAGSCOPE_CACHE names a lasting one.",
                spare.display()
            ));
            compiled_in(spare, sources, toolchain, context)?
        }
        result => result?,
    }
}

/// A probe, or a failure that another folder would not cure. An error around it is one of I/O, which it might.
type Build = Result<PathBuf, RecordError>;

fn compiled_in(cache: &Path, sources: Sources, toolchain: &Toolchain, context: &mut Context) -> Result<Build> {
    let (flags, version) = (flags(toolchain), &toolchain.llc.version);
    let recipe = format!("{sources:?}{flags:?}{:?}{version}", toolchain.compiler);
    let folder = cache.join(format!("probe-{}", cache::digest(&recipe)));
    if let Some(probe) = cached(&folder) {
        return Ok(Ok(probe));
    }
    let unwritable = || format!("cannot write the probe's cache {}", cache.display());
    let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock"))).with_context(unwritable)?;
    context.sink.status(&format!("Building the probe for LLVM {version}; this happens once."));
    let mut wait = Wait { context, started: Instant::now(), reports: 0 };
    loop {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::WouldBlock) if wait.pause() => {}
            Err(TryLockError::WouldBlock) => return Ok(cancelled()),
            Err(TryLockError::Error(error)) => return Err(error).with_context(unwritable),
        }
    }
    match cached(&folder) {
        Some(probe) => Ok(Ok(probe)),
        None => build(sources, toolchain, &flags, &folder, wait),
    }
}

/// Waiting for a build, our own or another dagscope's.
struct Wait<'a, 'b> {
    context: &'a mut Context<'b>,
    started: Instant,
    reports: u32,
}

impl Wait<'_, '_> {
    /// False once the user has cancelled.
    fn pause(&mut self) -> bool {
        sleep(POLL);
        if self.started.elapsed() > PROGRESS_INTERVAL * (self.reports + 1) {
            self.reports += 1;
            self.context
                .sink
                .status(&format!("Still building the probe, after {} s.", self.started.elapsed().as_secs()));
        }
        !self.context.cancel.is_requested()
    }
}

fn flags(toolchain: &Toolchain) -> Vec<String> {
    // llvm-config leaves NDEBUG out, and inline code in the headers must match the library's.
    let assertions = if toolchain.llc.has_assertions { "-UNDEBUG" } else { "-DNDEBUG" };
    toolchain.cxx_flags.iter().cloned().chain(FLAGS.into_iter().chain([assertions]).map(String::from)).collect()
}

fn cached(folder: &Path) -> Option<PathBuf> {
    current_name(folder).filter(|probe| cache::read(probe).is_some())
}

/// What a probe built from the headers as they are now is called.
fn current_name(folder: &Path) -> Option<PathBuf> {
    let headers = shlex::split(&fs::read_to_string(folder.join("headers.d")).ok()?)?;
    let stamps: Vec<_> = headers.iter().filter(|path| path.starts_with('/')).map(cache::stamp).collect();
    Some(folder.join(format!("{}.so", cache::digest(&format!("{stamps:?}")))))
}

fn build(sources: Sources, toolchain: &Toolchain, flags: &[String], folder: &Path, mut wait: Wait) -> Result<Build> {
    for (name, text) in sources {
        fs::write(folder.join(name), text).with_context(|| cannot_write(&folder.join(name)))?;
    }
    let messages = memory_file()?;
    let mut command = Command::new(&toolchain.compiler);
    command.args(flags).args([sources[0].0, "-o", "draft", "-MD", "-MF", "draft.d"]).current_dir(folder);
    command.stdin(Stdio::null()).stdout(messages.try_clone()?).stderr(messages.try_clone()?);
    let mut compiler = GuardedChild::spawn(&mut command)?;
    let status = loop {
        match compiler.process.try_wait()? {
            Some(status) => break status,
            None if wait.pause() => {}
            None => return Ok(cancelled()),
        }
    };
    if !status.success() {
        return Ok(Err(RecordError::IncompatibleProbe(compile_error(toolchain, &written_text(&messages, u64::MAX)?))));
    }
    fs::rename(folder.join("draft.d"), folder.join("headers.d"))?;
    let Some(probe) = current_name(folder) else {
        return Ok(Err(anyhow!("the compiler's list of headers cannot be read").into()));
    };
    cache::write(&probe, &fs::read(folder.join("draft"))?)?;
    fs::remove_file(folder.join("draft"))?;
    Ok(Ok(probe))
}

/// The first errors name the declarations that this LLVM lacks.
fn compile_error(toolchain: &Toolchain, messages: &str) -> String {
    let errors: Vec<_> = messages.lines().filter(|line| line.contains("error")).take(SHOWN_ERRORS).collect();
    let shown = if errors.is_empty() { messages.lines().take(SHOWN_ERRORS).collect() } else { errors };
    let needs_libcxx = toolchain.cxx_flags.iter().any(|flag| flag == LIBCXX);
    let advice = match needs_libcxx {
        true => "This LLVM uses libc++, so CXX must name a clang++ that has it (libc++-dev). ",
        false => "",
    };
    format!(
        "the probe does not compile against it with {}:\n{}\n{advice}The probe is tested with LLVM {} to {}",
        toolchain.compiler.display(),
        shown.join("\n"),
        TESTED_MAJORS.start(),
        TESTED_MAJORS.end()
    )
}

fn cancelled() -> Build {
    Err(anyhow!("cancelled while the probe was being built").into())
}
