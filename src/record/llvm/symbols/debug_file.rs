//! Finds a separate debug file in the places where gdb looks.

use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::Object;

use super::map;
use crate::os::file_name_from_bytes;

pub fn system_folder() -> PathBuf {
    std::env::var_os("DAGSCOPE_DEBUG_DIR").filter(|path| !path.is_empty()).unwrap_or("/usr/lib/debug".into()).into()
}

/// Only a file of the very same build will do: a stale one would give wrong names.
pub fn find(path: &Path, file: &object::File<'_>, system_folder: &Path) -> Option<(PathBuf, Mmap)> {
    if file.has_debug_symbols() {
        return None;
    }
    let (build_id, link) = (file.build_id().ok().flatten(), file.gnu_debuglink().ok().flatten());
    let mut places = Vec::new();
    if let Some([first, rest @ ..]) = build_id {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        places.push(system_folder.join(format!(".build-id/{first:02x}/{rest}.debug")));
    }
    if let Some((name, _)) = link {
        let folder = path.parent()?;
        let mirrored = system_folder.join(folder.strip_prefix("/").unwrap_or(folder));
        places.extend([folder.into(), folder.join(".debug"), mirrored].map(|at| at.join(file_name_from_bytes(name))));
    }
    let is_of_this_build = |bytes: &Mmap| match build_id {
        Some(_) => object::File::parse(&**bytes).is_ok_and(|other| other.build_id().ok().flatten() == build_id),
        None => link.is_some_and(|(_, checksum)| crc32fast::hash(bytes) == checksum),
    };
    let others = places.into_iter().filter(|place| place != path);
    others.filter_map(|place| map(&place).map(|bytes| (place, bytes))).find(|(_, bytes)| is_of_this_build(bytes))
}

/// The file into which dwz has moved what several debug files share.
pub fn supplement(path: &Path, file: &object::File<'_>) -> Option<PathBuf> {
    let (name, _) = file.gnu_debugaltlink().ok()??;
    Some(path.canonicalize().ok()?.parent()?.join(file_name_from_bytes(name))).filter(|path| path.exists())
}
