//! One executable or library: its symbols, its debug information, and the bounds of its functions.

use std::path::{Path, PathBuf};

use addr2line::Loader;
use addr2line::gimli::{BaseAddresses, EhFrame, EhFrameHdr, NativeEndian, UnwindSection};
use memmap2::Mmap;
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, SymbolIndex, SymbolKind};
use smol_str::SmolStr;

use super::archives::Archives;
use super::short_name::{agreed_name, short_name};
use super::{debug_file, file_name, map};
use crate::trace::Frame;

pub struct Binary {
    bytes: Mmap,
    /// The separate debug file, which then has the symbols.
    separate: Option<Mmap>,
    /// By address.
    functions: Vec<Function>,
    is_stripped: bool,
    dwarf: Option<Loader>,
}

struct Function {
    start: u64,
    end: u64,
    symbol: SymbolIndex,
}

impl Binary {
    pub fn open(path: &Path, debug_folder: &Path) -> Option<Binary> {
        let bytes = map(path)?;
        let own = object::File::parse(&*bytes).ok()?;
        let (debug_path, separate) = debug_file::find(path, &own, debug_folder).unzip();
        let file = object::File::parse(&**separate.as_ref().unwrap_or(&bytes)).ok()?;
        let is_stripped = file.symbol_table().is_none();
        let symbols = if is_stripped { own.dynamic_symbols() } else { file.symbols() };
        let mut functions: Vec<Function> = symbols
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0 && !symbol.is_undefined())
            .map(|symbol| {
                let start = symbol.address();
                Function { start, end: start.saturating_add(symbol.size()), symbol: symbol.index() }
            })
            .collect();
        functions.sort_unstable_by_key(|function| function.start);
        let debug_path = debug_path.as_deref().unwrap_or(path);
        let load = || Loader::new_with_sup(debug_path, debug_file::supplement(debug_path, &file)).ok();
        let dwarf = file.has_debug_symbols().then(load).flatten();
        Some(Binary { bytes, separate, functions, is_stripped, dwarf })
    }

    pub fn is_stripped(&self) -> bool {
        self.is_stripped
    }

    /// The functions that were inlined at the address, innermost first, and then the one that holds them.
    pub fn frames(&self, address: u64, archives: Option<&Archives>) -> Vec<Frame> {
        let mut frames = self.debug_frames(address).unwrap_or_default();
        let mut outer = Frame { inlined: false, ..frames.pop().unwrap_or_default() };
        let symbols = self.symbols_at(address).unwrap_or_default();
        // A symbol comes first, since line tables alone name a method without its class.
        if !symbols.is_empty() {
            outer.function = agreed_name(symbols);
        } else if outer.function.is_none() {
            outer.function = archives.and_then(|archives| archives.name_of(self.code_around(address)?));
        }
        frames.push(outer);
        frames
    }

    /// Of the frame at this address whose file has this name.
    pub fn source_path(&self, address: u64, name: &str) -> Option<PathBuf> {
        let mut frames = self.dwarf.as_ref()?.find_frames(address).ok()?;
        let mut paths = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| frame.location?.file);
        paths.find(|path| Path::new(path).ends_with(name)).map(PathBuf::from)
    }

    fn debug_frames(&self, address: u64) -> Option<Vec<Frame>> {
        let (mut found, mut frames) = (self.dwarf.as_ref()?.find_frames(address).ok()?, Vec::new());
        while let Some(frame) = found.next().ok()? {
            let location = frame.location.as_ref();
            frames.push(Frame {
                function: frame.function.as_ref().and_then(|name| Some(short_name(&name.raw_name().ok()?))),
                address: None,
                file: location.and_then(|at| at.file).map(|path| SmolStr::from(file_name(Path::new(path)))),
                line: location.and_then(|at| at.line),
                inlined: true,
                omitted: None,
            });
        }
        Some(frames)
    }

    /// Several where the linker has merged equal functions.
    fn symbols_at(&self, address: u64) -> Option<Vec<&str>> {
        let earlier = &self.functions[..self.functions.partition_point(|function| function.start <= address)];
        let start = earlier.last().filter(|nearest| address < nearest.end)?.start;
        let bytes = self.separate.as_ref().filter(|_| !self.is_stripped).unwrap_or(&self.bytes);
        let file = object::File::parse(&**bytes).ok()?;
        let table = if self.is_stripped { file.dynamic_symbol_table() } else { file.symbol_table() }?;
        let aliases = earlier.iter().rev().take_while(|function| function.start == start);
        aliases.map(|function| table.symbol_by_index(function.symbol).ok()?.name().ok()).collect()
    }

    /// The whole function, by the bounds in the unwinding tables, which stripping leaves.
    fn code_around(&self, address: u64) -> Option<&[u8]> {
        let file = object::File::parse(&*self.bytes).ok()?;
        let (header, entries) = (file.section_by_name(".eh_frame_hdr")?, file.section_by_name(".eh_frame")?);
        let bases = BaseAddresses::default().set_eh_frame_hdr(header.address()).set_eh_frame(entries.address());
        let header = EhFrameHdr::new(header.data().ok()?, NativeEndian).parse(&bases, 8).ok()?;
        let entries = EhFrame::new(entries.data().ok()?, NativeEndian);
        let entry = header.table()?.fde_for_address(&entries, &bases, address, EhFrame::cie_from_offset).ok()?;
        file.section_by_name(".text")?.data_range(entry.initial_address(), entry.len()).ok()?
    }
}
