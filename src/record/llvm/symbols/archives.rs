//! Names for a stripped LLVM. Its static archives hold the same code, with symbols.
//!
//! A function's bytes are equal in both, except where the linker filled in an address. An index of the archives'
//! functions by size is cached, so a look-up reads only the few that could match.

use std::ffi::CStr;
use std::fs;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::elf::{self, FileHeader64, Rela64};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{NativeEndian, pod};
use smol_str::SmolStr;

use super::short_name::agreed_name;
use super::{file_name, map};
use crate::record::Sink;
use crate::record::llvm::cache;

/// Shorter functions are too alike for a match to mean much.
const MIN_FUNCTION_BYTES: usize = 24;
/// Part of the cached file's name. It changes with `Entry`.
const INDEX_FORMAT: u32 = 2;

/// A function's size, its archive, and five places there: its code, its name, and its section's start, relocations
/// and their number. An archive ends before 4 GB.
type Entry = [u32; 7];

pub struct Archives {
    paths: Vec<PathBuf>,
    /// Entries in order of size.
    index: Vec<u8>,
}

impl Archives {
    /// `None` if the folder has no archives of LLVM with machine code in them.
    pub fn in_folder(folder: &Path, sink: &mut dyn Sink) -> Option<Archives> {
        let is_llvms = |path: &PathBuf| file_name(path).starts_with("libLLVM") && file_name(path).ends_with(".a");
        let mut paths: Vec<PathBuf> =
            fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).filter(is_llvms).collect();
        paths.sort();
        paths.first()?;
        let stamps: Vec<_> = paths.iter().map(|path| (path, cache::stamp(path))).collect();
        let name = format!("names-{INDEX_FORMAT}-{}", cache::digest(&format!("{stamps:?}")));
        let cached = cache::folder().ok()?.join(name);
        let index = cache::read(&cached).unwrap_or_else(|| {
            sink.status("Indexing LLVM's static libraries, for the names of its folds; this happens once.");
            let index = index(&paths);
            // A cache that cannot be written only costs the next run the same time.
            let _ = cache::write(&cached, &index);
            index
        });
        (!index.is_empty()).then_some(Archives { paths, index })
    }

    #[cfg(test)]
    pub fn uncached(paths: Vec<PathBuf>) -> Archives {
        Archives { index: index(&paths), paths }
    }

    /// `None` unless all the functions with this code have one name.
    pub fn name_of(&self, code: &[u8]) -> Option<SmolStr> {
        let (entries, _) = self.index.as_chunks::<{ size_of::<Entry>() }>();
        let decode = |bytes: &[u8; size_of::<Entry>()]| -> Entry {
            std::array::from_fn(|field| u32::from_ne_bytes(bytes.as_chunks().0[field]))
        };
        let first = entries.partition_point(|entry| (decode(entry)[0] as usize) < code.len());
        let alike: Vec<Entry> =
            entries[first..].iter().map(decode).take_while(|entry| entry[0] as usize == code.len()).collect();
        let mut names = Vec::new();
        for group in alike.chunk_by(|one, other| one[1] == other[1]) {
            let archive = map(self.paths.get(group[0][1] as usize)?)?;
            for entry in group.iter().filter(|entry| matches(&archive, entry, code) == Some(true)) {
                let name = CStr::from_bytes_until_nul(archive.get(entry[3] as usize..)?).ok()?;
                names.push(name.to_string_lossy().into_owned());
            }
        }
        agreed_name(names.iter().map(String::as_str).collect())
    }
}

fn matches(archive: &[u8], entry: &Entry, code: &[u8]) -> Option<bool> {
    let [size, _, start, _, section, relocations, count] = entry.map(|field| field as usize);
    let own = archive.get(start..start + size)?;
    let (relocations, _) = pod::slice_from_bytes::<Rela64<NativeEndian>>(archive.get(relocations..)?, count).ok()?;
    let mut linked = own.to_vec();
    for relocation in relocations {
        let Some(at) = (section + relocation.r_offset.get(NativeEndian) as usize).checked_sub(start) else { continue };
        let filled = match relocation.r_type(NativeEndian, false) {
            elf::R_X86_64_64 => at..at + 8,
            // The linker may put a cheaper instruction in this one's place.
            elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => at.saturating_sub(3)..at + 4,
            // This covers AArch64 too, where each relocation in code fills one instruction.
            _ => at..at + 4,
        };
        if filled.end <= size {
            linked[filled.clone()].copy_from_slice(&code[filled]);
        }
    }
    Some(linked == code)
}

fn index(paths: &[PathBuf]) -> Vec<u8> {
    let mut entries = Vec::new();
    for (number, archive) in paths.iter().enumerate().filter_map(|(number, path)| Some((number, map(path)?))) {
        add_archive(&mut entries, number, &archive);
    }
    entries.sort_unstable_by_key(|entry| u64::from(entry[0]) << 32 | u64::from(entry[1]));
    entries.as_flattened().iter().flat_map(|field| field.to_ne_bytes()).collect()
}

fn add_archive(entries: &mut Vec<Entry>, number: usize, archive: &Mmap) -> Option<()> {
    u32::try_from(archive.len()).ok()?;
    for member in ArchiveFile::parse(&**archive).ok()?.members() {
        let member = member.ok()?;
        add_object(entries, number as u64, member.file_range().0, member.data(&**archive).ok()?);
    }
    Some(())
}

fn add_object(entries: &mut Vec<Entry>, archive: u64, offset: u64, bytes: &[u8]) -> Option<()> {
    let endian = NativeEndian;
    let sections = FileHeader64::<NativeEndian>::parse(bytes).ok()?.sections(endian, bytes).ok()?;
    let symbols = sections.symbols(endian, bytes, elf::SHT_SYMTAB).ok()?;
    let names = offset + sections.section(symbols.string_section()).ok()?.sh_offset(endian);
    let mut relocations = vec![(0, 0); sections.len()];
    for section in sections.iter().filter(|section| section.sh_type(endian) == elf::SHT_RELA) {
        let count = section.sh_size(endian) / size_of::<Rela64<NativeEndian>>() as u64;
        *relocations.get_mut(section.sh_info(endian) as usize)? = (offset + section.sh_offset(endian), count);
    }
    for (index, symbol) in symbols.enumerate() {
        let size = symbol.st_size(endian);
        if symbol.st_type() != elf::STT_FUNC || size < MIN_FUNCTION_BYTES as u64 {
            continue;
        }
        let Some(section) = symbols.symbol_section(endian, symbol, index).ok()? else { continue };
        let start = offset + sections.section(section).ok()?.sh_offset(endian);
        let (code, name) = (start + symbol.st_value(endian), names + u64::from(symbol.st_name(endian)));
        let (relocations, count) = relocations[section.0];
        entries.push([size, archive, code, name, start, relocations, count].map(|field| field as u32));
    }
    Some(())
}
