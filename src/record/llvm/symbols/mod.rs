//! Turns addresses in llc into frames. An address that no function is known to hold gets no name.

mod archives;
mod binary;
mod debug_file;
mod short_name;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::Object;
use rustc_hash::FxHashMap;

use super::cache;
use crate::record::Sink;
use crate::trace::Frame;
use archives::Archives;
use binary::Binary;

/// The executable or a library, as llc has it in memory.
pub struct LoadedObject {
    pub path: PathBuf,
    /// What was added to the file's addresses.
    pub bias: u64,
    pub bounds: Range<u64>,
    pub is_probe: bool,
}

#[derive(Default)]
pub struct Symbols {
    objects: Vec<LoadedObject>,
    /// By index in `objects`, once opened; `None` for one that cannot be read.
    binaries: FxHashMap<usize, Option<Binary>>,
    archives: Option<Archives>,
    known: FxHashMap<u64, Vec<Frame>>,
    debug_folder: PathBuf,
    /// How to get names, if this LLVM has too few.
    pub advice: Option<String>,
}

impl Symbols {
    /// `objects` starts with the executable.
    pub fn new(objects: Vec<LoadedObject>, sink: &mut dyn Sink) -> Symbols {
        let mut symbols = Symbols { objects, debug_folder: debug_file::system_folder(), ..Symbols::default() };
        let llvm = (0..symbols.objects.len()).find(|&index| symbols.holds_llvm(index));
        if let Some(llvm) = llvm.filter(|&llvm| symbols.binary(llvm).is_none_or(Binary::is_stripped)) {
            let prefix = symbols.objects[0].path.ancestors().nth(2).unwrap_or(Path::new("/"));
            symbols.archives = Archives::in_folder(&prefix.join("lib"), sink);
            symbols.advice = symbols.archives.is_none().then(|| {
                format!(
                    "{} has no symbols, so most folds are named only by inference. For their names, install this \
                     LLVM's static libraries (on Debian, llvm-N-dev) or debug symbols, or use an llc that is not stripped.",
                    file_name(&symbols.objects[llvm].path)
                )
            });
        }
        symbols
    }

    /// Eight digits that differ between builds of LLVM.
    pub fn build_id(&self) -> String {
        let own_id = |path: &Path| Some(object::File::parse(&*map(path)?).ok()?.build_id().ok()??.to_vec());
        let llvm = (0..self.objects.len()).filter(|&index| index == 0 || self.holds_llvm(index));
        let ids =
            llvm.map(|index| &self.objects[index].path).map(|path| own_id(path).ok_or_else(|| cache::stamp(path)));
        cache::digest(&format!("{:?}", ids.collect::<Vec<_>>()))[..8].to_owned()
    }

    /// The innermost first, like `addresses`, and without the probe's own.
    pub fn frames(&mut self, addresses: &[u64]) -> Vec<Frame> {
        let mut frames = Vec::new();
        for &address in addresses {
            if !self.known.contains_key(&address) {
                let found = self.look_up(address);
                self.known.insert(address, found);
            }
            frames.extend_from_slice(&self.known[&address]);
        }
        frames
    }

    /// Where LLVM was when it died or was stopped.
    pub fn last_frames(&mut self, addresses: &[u64], crashed: bool) -> Vec<Frame> {
        let probe = Frame { function: Some("dagscope's probe".into()), ..Frame::default() };
        let mut frames = Vec::new();
        for &address in addresses {
            // A crash may be the probe's fault, even inside LLVM's code, so there it must show.
            if crashed && self.is_in_probe(address) && frames.last() != Some(&probe) {
                frames.push(probe.clone());
            }
            frames.extend(self.frames(&[address]));
        }
        // An llc that exits gives its stack to a handler of the probe's, which is no part of the failure.
        let exit = frames.iter().position(|frame| frame.function.as_deref() == Some("exit"));
        frames.drain(..exit.unwrap_or_default());
        frames
    }

    /// The address in its file, if it is in LLVM's own code.
    pub fn offset_in_llvm(&self, address: u64) -> Option<u64> {
        let index = self.objects.iter().position(|object| object.bounds.contains(&address))?;
        self.holds_llvm(index).then(|| address.wrapping_sub(self.objects[index].bias))
    }

    /// Where a file was when LLVM was built. Some frame must have named it.
    pub fn source_path(&mut self, name: &str) -> Option<PathBuf> {
        let names_it = |frames: &[Frame]| frames.iter().any(|frame| frame.file.as_deref() == Some(name));
        let address = self.known.iter().filter(|(_, frames)| names_it(frames)).map(|(address, _)| *address).min()?;
        let index = self.objects.iter().position(|object| object.bounds.contains(&address))?;
        let offset = self.offset_in_llvm(address)?;
        self.binary(index)?.source_path(offset, name)
    }

    fn is_in_probe(&self, address: u64) -> bool {
        self.objects.iter().any(|object| object.is_probe && object.bounds.contains(&address))
    }

    fn look_up(&mut self, address: u64) -> Vec<Frame> {
        let Some(index) = self.objects.iter().position(|object| object.bounds.contains(&address)) else {
            return vec![Frame::default()];
        };
        if self.objects[index].is_probe {
            return Vec::new();
        }
        self.binary(index);
        let (object, archives) = (&self.objects[index], self.archives.as_ref().filter(|_| self.holds_llvm(index)));
        let address = address.wrapping_sub(object.bias);
        let binary = self.binaries[&index].as_ref();
        let mut frames = binary.map_or(vec![Frame::default()], |binary| binary.frames(address, archives));
        for frame in frames.iter_mut().filter(|frame| frame.function.is_none()) {
            frame.address = Some(format!("{}+{address:#x}", file_name(&object.path)).into());
        }
        frames
    }

    fn binary(&mut self, index: usize) -> Option<&Binary> {
        let open = || Binary::open(&self.objects[index].path, &self.debug_folder);
        self.binaries.entry(index).or_insert_with(open).as_ref()
    }

    /// LLVM's code is in its shared libraries, or else in the executable.
    fn holds_llvm(&self, index: usize) -> bool {
        let is_library = |object: &LoadedObject| file_name(&object.path).starts_with("libLLVM");
        is_library(&self.objects[index]) || (index == 0 && !self.objects.iter().any(is_library))
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn map(path: &Path) -> Option<Mmap> {
    // SAFETY: linkers and package managers replace such files; they do not write into them.
    unsafe { Mmap::map(&File::open(path).ok()?) }.ok()
}
