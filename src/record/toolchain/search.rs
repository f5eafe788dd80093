//! The programs that are installed, where distributions give each version a number.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::llc::DEFAULT_MAJOR;

/// Every llc on `PATH` and in Debian's folders, once each: the default version, plain `llc`, and then the newest.
pub fn installed() -> Vec<PathBuf> {
    let on_path = |name: String| which::which_all(name).into_iter().flatten();
    let packaged = numbered([Path::new("/usr/lib").into()], "llvm-").map(|folder| folder.join("bin/llc"));
    let all = on_path(format!("llc-{DEFAULT_MAJOR}"))
        .chain([format!("/usr/lib/llvm-{DEFAULT_MAJOR}/bin/llc").into()])
        .chain(on_path("llc".into()))
        .chain(numbered(path_folders(), "llc-"))
        .chain(packaged);
    let mut seen = BTreeSet::new();
    all.filter(|llc| llc.canonicalize().is_ok_and(|real| seen.insert(real))).collect()
}

/// `name-N` with the highest number.
pub fn newest_on_path(name: &str) -> Option<PathBuf> {
    numbered(path_folders(), &format!("{name}-")).next()
}

fn path_folders() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect()
}

/// The entries that are called `prefix` and a number, the highest first.
fn numbered(folders: impl IntoIterator<Item = PathBuf>, prefix: &str) -> impl Iterator<Item = PathBuf> {
    let entries = folders.into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let mut found: Vec<(u32, PathBuf)> = entries
        .filter_map(|entry| Some((entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?, entry.path())))
        .collect();
    found.sort_by_key(|&(number, _)| Reverse(number));
    found.into_iter().map(|(_, path)| path)
}
