//! Builds the probe against an LLVM's headers, once.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use sha2::{Digest, Sha256};

use crate::files::cannot_write;
use crate::record::child::{memory_file, written_text};
use crate::record::toolchain::Toolchain;
use crate::record::watchdog::Watchdog;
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

const LOCK_POLL: Duration = Duration::from_millis(50);

/// The cache, once the usual one has proved unusable.
static SPARE: OnceLock<PathBuf> = OnceLock::new();

/// The path of a compiled probe.
///
/// It is named after the headers it was built from, not after llc, so rebuilding llc does not rebuild the probe.
pub fn compiled(sources: Sources, toolchain: &Toolchain, context: &mut Context) -> Result<PathBuf, RecordError> {
    match cache_folder().and_then(|cache| compiled_in(&cache, sources, toolchain, context)) {
        Err(problem) if SPARE.get().is_none() => {
            let spare = spare_folder().with_context(|| format!("{problem:#}; DAGSCOPE_CACHE names another folder"))?;
            let spare = SPARE.get_or_init(|| spare);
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
    let flags = flags(toolchain);
    let recipe = format!("{sources:?}{flags:?}{:?}{}", toolchain.compiler, toolchain.version);
    let folder = cache.join(format!("probe-{}", digest(&recipe)));
    if let Some(probe) = cached(&folder) {
        return Ok(Ok(probe));
    }
    let unwritable = || format!("cannot write the probe's cache {}", cache.display());
    let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock"))).with_context(unwritable)?;
    context.sink.status(&format!("Building the probe for LLVM {}; this happens once.", toolchain.version));
    let watchdog = Watchdog::with_timeout(context, None);
    loop {
        match lock.try_lock() {
            Ok(()) => break,
            Err(TryLockError::WouldBlock) if watchdog.check().is_some() => return Ok(cancelled()),
            Err(TryLockError::WouldBlock) => sleep(LOCK_POLL),
            Err(TryLockError::Error(error)) => return Err(error).with_context(unwritable),
        }
    }
    match cached(&folder) {
        Some(probe) => Ok(Ok(probe)),
        None => build(sources, toolchain, &flags, &folder, &watchdog),
    }
}

pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("DAGSCOPE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder = SPARE.get().cloned().or(chosen).or_else(|| Some(dirs::cache_dir()?.join("dagscope")));
    Ok(std::path::absolute(folder.context("there is no cache folder, since HOME is not set")?)?)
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

fn build(
    sources: Sources,
    toolchain: &Toolchain,
    flags: &[String],
    folder: &Path,
    watchdog: &Watchdog,
) -> Result<Build> {
    for (name, text) in sources {
        fs::write(folder.join(name), text).with_context(|| cannot_write(&folder.join(name)))?;
    }
    let messages = memory_file()?;
    let mut command = Command::new(&toolchain.compiler);
    command.args(flags).args([sources[0].0, "-o", "draft", "-MD", "-MF", "draft.d"]).current_dir(folder);
    let Ok(status) = watchdog.run(command.stdin(Stdio::null()), &[&messages], u64::MAX)? else {
        return Ok(cancelled());
    };
    if !status.success() {
        return Ok(Err(RecordError::IncompatibleProbe(format!(
            "the probe does not compile against LLVM {} with {}:\n{}",
            toolchain.version,
            toolchain.compiler.display(),
            written_text(&messages, 4096)?
        ))));
    }
    fs::rename(folder.join("draft.d"), folder.join("headers.d"))?;
    let Some(probe) = current_name(folder) else {
        return Ok(Err(anyhow!("the compiler's list of headers cannot be read").into()));
    };
    fs::rename(folder.join("draft"), &probe)?;
    Ok(Ok(probe))
}

fn cancelled() -> Build {
    Err(anyhow!("cancelled while the probe was being built").into())
}

pub(super) fn digest(text: &str) -> String {
    Sha256::digest(text)[..10].iter().map(|byte| format!("{byte:02x}")).collect()
}
