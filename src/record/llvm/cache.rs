//! The folder that keeps what is built once for each LLVM, and files in it that are known to be whole.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::files::{self, cannot_write};
use crate::os;

/// The cache, once the usual one has proved unusable.
static SPARE: OnceLock<PathBuf> = OnceLock::new();

pub fn folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("DAGSCOPE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder = SPARE.get().cloned().or(chosen).or_else(|| Some(dirs::cache_dir()?.join("dagscope")));
    Ok(std::path::absolute(folder.context("there is no cache folder, since HOME is not set")?)?)
}

pub(super) fn is_spare() -> bool {
    SPARE.get().is_some()
}

/// Its name stays the same, so that later runs find the probe. llc runs what is in it, so it must be private.
pub(super) fn switch_to_spare() -> Result<&'static Path> {
    let folder = std::path::absolute(std::env::temp_dir().join(format!("dagscope-{}", os::user_id())))?;
    let is_private = os::make_private_folder(&folder).with_context(|| cannot_write(&folder))?;
    anyhow::ensure!(is_private, "{} is not used in its place, since others can write there", folder.display());
    Ok(SPARE.get_or_init(|| folder))
}

/// Writes `contents` and then a checksum, which the loader of a shared library ignores.
pub(super) fn write(path: &Path, contents: &[u8]) -> Result<()> {
    files::write(path, &[contents, &checksum(contents)].concat())
}

/// `None` if the file is missing or damaged.
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    let mut contents = fs::read(path).ok()?;
    let stored = contents.split_off(contents.len().checked_sub(size_of::<u32>())?);
    (stored == checksum(&contents)).then_some(contents)
}

/// Inverted, so that four zeros are not the checksum of nothing.
fn checksum(contents: &[u8]) -> [u8; 4] {
    (!crc32fast::hash(contents)).to_le_bytes()
}

/// Changes when the file does.
pub(super) fn stamp(path: impl AsRef<Path>) -> Option<(u64, SystemTime)> {
    let file = fs::metadata(path).ok()?;
    Some((file.len(), file.modified().ok()?))
}

pub(super) fn digest(text: &str) -> String {
    Sha256::digest(text)[..10].iter().map(|byte| format!("{byte:02x}")).collect()
}
