//! Builds the probe against an LLVM's headers, once.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::toolchain::{IncompatibleProbe, Toolchain};
use crate::files::cannot_write;
use crate::record::child::{GuardedChild, memory_file, written_text};
use crate::record::{Cancel, Sink};

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("probe/", $name)))),*] };
}

/// A probe's files by name, the one to compile first.
pub type Sources = &'static [(&'static str, &'static str)];

const SOURCES: Sources = &embed!(
    "probe.cpp",
    "channel.h",
    "combiner.h",
    "describe.h",
    "hooks.def",
    "hooks.h",
    "mirror.h",
    "observer.h",
    "patch.h",
    "stack.h",
    "matcher.h",
    "stopwatch.h",
    "trials.h",
    "stop.h"
);

const FLAGS: [&str; 6] = ["-O2", "-shared", "-fPIC", "-fno-rtti", "-fno-access-control", "-fno-strict-aliasing"];

const POLL: Duration = Duration::from_millis(50);

/// The cache, once the usual one has proved unusable.
static SPARE: OnceLock<PathBuf> = OnceLock::new();

/// The path of the compiled probe for llc.
pub fn probe_for(toolchain: &Toolchain, cancel: &Cancel, sink: &mut dyn Sink) -> Result<PathBuf> {
    compiled(SOURCES, toolchain, cancel, sink)
}

/// The path of a compiled probe.
///
/// It is named after the headers it was built from, not after llc, so rebuilding llc does not rebuild the probe.
pub fn compiled(sources: Sources, toolchain: &Toolchain, cancel: &Cancel, sink: &mut dyn Sink) -> Result<PathBuf> {
    match cache_folder().and_then(|cache| compiled_in(&cache, sources, toolchain, cancel, sink)) {
        Err(problem) if problem.is::<io::Error>() && SPARE.get().is_none() => {
            let spare = spare_folder().with_context(|| format!("{problem:#}; DAGSCOPE_CACHE names another folder"))?;
            let spare = SPARE.get_or_init(|| spare);
            sink.status(&format!(
                "{problem:#}. The cache is in {} instead; DAGSCOPE_CACHE names a lasting one.",
                spare.display()
            ));
            compiled_in(spare, sources, toolchain, cancel, sink)
        }
        result => result,
    }
}

fn compiled_in(
    cache: &Path,
    sources: Sources,
    toolchain: &Toolchain,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<PathBuf> {
    let flags = flags(toolchain);
    let recipe = format!("{sources:?}{flags:?}{:?}{}", toolchain.compiler, toolchain.version);
    let folder = cache.join(format!("probe-{}", digest(&recipe)));
    if let Some(probe) = cached(&folder) {
        return Ok(probe);
    }
    let unwritable = || format!("cannot write the probe's cache {}", cache.display());
    let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock"))).with_context(unwritable)?;
    sink.status(&format!("Building the probe for LLVM {}; this happens once.", toolchain.version));
    loop {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::WouldBlock) => pause(cancel)?,
            Err(TryLockError::Error(error)) => return Err(error).with_context(unwritable),
        }
    }
    match cached(&folder) {
        Some(probe) => Ok(probe),
        None => build(sources, toolchain, &flags, &folder, cancel),
    }
}

pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("DAGSCOPE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder = SPARE.get().cloned().or(chosen).or_else(|| Some(dirs::cache_dir()?.join("dagscope")));
    Ok(std::path::absolute(folder.ok_or_else(|| io::Error::other("there is no cache folder, since HOME is not set"))?)?)
}

/// Its name stays the same, so that later runs find the probe. llc runs what is in it, so it must be private.
fn spare_folder() -> Result<PathBuf> {
    // SAFETY: geteuid has no conditions.
    let user = unsafe { libc::geteuid() };
    let folder = std::path::absolute(std::env::temp_dir().join(format!("dagscope-{user}")))?;
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    let found = made.and_then(|()| fs::symlink_metadata(&folder)).with_context(|| cannot_write(&folder))?;
    let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0;
    ensure!(is_private, "{} is not used in its place, since others can write there", folder.display());
    Ok(folder)
}

fn flags(toolchain: &Toolchain) -> Vec<String> {
    // llvm-config leaves NDEBUG out, and inline code in the headers must match the library's.
    let assertions = if toolchain.has_assertions { "-UNDEBUG" } else { "-DNDEBUG" };
    toolchain.cxx_flags.iter().cloned().chain(FLAGS.into_iter().chain([assertions]).map(String::from)).collect()
}

fn cached(folder: &Path) -> Option<PathBuf> {
    current_name(folder).filter(|probe| probe.exists())
}

/// What a probe built from the headers as they are now is called.
fn current_name(folder: &Path) -> Option<PathBuf> {
    let headers = shlex::split(&fs::read_to_string(folder.join("headers.d")).ok()?)?;
    let stamps: Vec<_> = (headers.iter().filter(|path| path.starts_with('/')))
        .map(|path| fs::metadata(path).ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec())))
        .collect();
    Some(folder.join(format!("{}.so", digest(&format!("{stamps:?}")))))
}

fn build(sources: Sources, toolchain: &Toolchain, flags: &[String], folder: &Path, cancel: &Cancel) -> Result<PathBuf> {
    for (name, text) in sources {
        fs::write(folder.join(name), text).with_context(|| cannot_write(&folder.join(name)))?;
    }
    let messages = memory_file()?;
    let mut command = Command::new(&toolchain.compiler);
    command.args(flags).args([sources[0].0, "-o", "draft", "-MD", "-MF", "draft.d"]).current_dir(folder);
    command.stdin(Stdio::null()).stdout(messages.try_clone()?).stderr(messages.try_clone()?);
    let mut compiler =
        GuardedChild::spawn(&mut command).with_context(|| format!("cannot run {}", toolchain.compiler.display()))?;
    let status = loop {
        match compiler.process.try_wait()? {
            Some(status) => break status,
            None => pause(cancel)?,
        }
    };
    if !status.success() {
        bail!(IncompatibleProbe(format!(
            "the probe does not compile against LLVM {} with {}:\n{}",
            toolchain.version,
            toolchain.compiler.display(),
            written_text(&messages, 4096)?
        )));
    }
    fs::rename(folder.join("draft.d"), folder.join("headers.d"))?;
    let probe = current_name(folder).context("the compiler's list of headers cannot be read")?;
    fs::rename(folder.join("draft"), &probe)?;
    Ok(probe)
}

fn pause(cancel: &Cancel) -> Result<()> {
    ensure!(!cancel.is_requested(), "cancelled while the probe was being built");
    sleep(POLL);
    Ok(())
}

pub(super) fn digest(text: &str) -> String {
    Sha256::digest(text)[..10].iter().map(|byte| format!("{byte:02x}")).collect()
}
