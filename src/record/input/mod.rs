//! Reads an input and tells what it is.

pub mod flags;
pub mod frontend;
mod lit;
mod paste;
pub mod prepare;
pub mod run_line;
mod sniff;

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tempfile::TempDir;

use super::InputSource;
use super::child::{path_argument, temporary_folder};
use crate::files;
use crate::limits::{self, Bounded, MODULE_BYTES, TRACE_BYTES};
use crate::trace::{Input, file};

pub enum Opened<'a> {
    Trace(Box<dyn BufRead + 'a>),
    /// With the file's name.
    Log(String, Box<dyn BufRead + 'a>),
    Module(Module),
}

/// A module of LLVM IR, or one DAG.
#[derive(Default)]
pub struct Module {
    pub name: String,
    pub bytes: Vec<u8>,
    /// A file that holds exactly these bytes, if there is one.
    pub path: Option<PathBuf>,
    /// The text of `bytes`, if they are bitcode.
    pub disassembly: Option<String>,
    /// These two are as in a trace's [`Input`].
    pub source: Option<String>,
    pub notes: Vec<String>,
}

/// A module as a file for LLVM to read: the user's own, or else a temporary copy.
pub struct ModuleFile {
    pub path: PathBuf,
    copy: Option<TempDir>,
}

pub fn open(source: &InputSource) -> Result<Opened<'_>> {
    read(source).with_context(|| format!("cannot read {source}"))
}

fn read(source: &InputSource) -> io::Result<Opened<'_>> {
    let (raw, path): (Box<dyn Read>, _) = match source {
        InputSource::StandardInput => (Box::new(io::stdin()), PathBuf::from("<stdin>")),
        InputSource::File(path) => (Box::new(File::open(path)?), path.clone()),
        InputSource::Text { name, text } => (Box::new(text.as_bytes()), PathBuf::from(name)),
        InputSource::Stored(input) => (Box::new(input.text.as_bytes()), PathBuf::from(&input.name)),
    };
    let is_cut_off = Rc::new(Cell::new(false));
    let (mut decoded, is_compressed) = decoded(raw, is_cut_off.clone())?;
    let path = if is_compressed { files::without_compression(&path) } else { path };

    let mut bytes = Vec::new();
    decoded.by_ref().take(64).read_to_end(&mut bytes)?;
    let size = if matches!(source, InputSource::File(_)) && !is_compressed { path.metadata()?.len() } else { 0 };
    let bounded = |rest, limit, what| limits::check_size(size, limit, what).map(|()| Bounded::new(rest, limit, what));
    if file::looks_like_trace(&bytes) || files::has_extension(&path, file::EXTENSION) {
        let decoded = bounded(decoded, TRACE_BYTES, "a trace")?;
        return Ok(Opened::Trace(Box::new(BufReader::with_capacity(1 << 16, Cursor::new(bytes).chain(decoded)))));
    }
    let name = path.file_name().map_or("input.ll".into(), |name| name.to_string_lossy()).into_owned();
    if sniff::is_log(&path, &mut bytes, &mut decoded)? {
        return Ok(Opened::Log(name, Box::new(BufReader::with_capacity(1 << 16, Cursor::new(bytes).chain(decoded)))));
    }
    bounded(decoded, MODULE_BYTES, "a module")?.read_to_end(&mut bytes)?;
    if is_cut_off.get() {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the compressed file is cut off"));
    }
    let is_the_file = matches!(source, InputSource::File(_)) && !is_compressed
        && path.metadata().is_ok_and(|file| file.is_file() && file.len() == bytes.len() as u64)
        // A path such as /dev/stdin means another file in a child process.
        && !path.starts_with("/dev")
        && !path.starts_with("/proc");
    let source = if let InputSource::Stored(input) = source { input.source.clone() } else { None };
    Ok(Opened::Module(Module { name, bytes, path: is_the_file.then_some(path), source, ..Module::default() }))
}

/// The text or the bitcode, and whether it was compressed.
fn decoded<'a>(raw: Box<dyn Read + 'a>, is_cut_off: Rc<Cell<bool>>) -> io::Result<(impl Read + 'a, bool)> {
    let mut raw = BufReader::new(raw);
    let is_compressed = raw.fill_buf()?.starts_with(&zstd::zstd_safe::MAGICNUMBER.to_le_bytes());
    let bytes: Box<dyn Read> =
        if is_compressed { Box::new(Unpacked(zstd::Decoder::with_buffer(raw)?, is_cut_off)) } else { Box::new(raw) };
    Ok((DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes), is_compressed))
}

/// By its first bytes.
pub fn is_trace(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    decoded(Box::new(File::open(path)?), Rc::default())?.0.take(64).read_to_end(&mut start)?;
    Ok(file::looks_like_trace(&start))
}

/// Ends where a compressed file is cut off, as a killed recording leaves it, and notes that.
struct Unpacked<R>(R, Rc<Cell<bool>>);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.1.set(true);
                Ok(0)
            }
            other => other,
        }
    }
}

impl Module {
    pub fn is_bitcode(&self) -> bool {
        // The second is the wrapper that Darwin's bitcode has.
        self.bytes.starts_with(b"BC\xC0\xDE") || self.bytes.starts_with(b"\xDE\xC0\x17\x0B")
    }

    /// Whether it is in LLVM's dump syntax: by its name, or by its first line that is no comment.
    pub fn is_dag(&self) -> bool {
        files::has_extension(&self.name, "dag") || sniff::starts_like_dump(&self.bytes)
    }

    pub fn text(&self) -> Result<Cow<'_, str>> {
        if !self.is_bitcode() {
            return Ok(String::from_utf8_lossy(&self.bytes));
        }
        let text = self.disassembly.as_deref().map(Cow::from);
        text.with_context(|| format!("{} is bitcode, which the built-in engine reads only through llvm-dis", self.name))
    }

    /// The file's name ends up in the assembly, so a copy keeps it.
    pub fn file(&self) -> Result<ModuleFile> {
        if let Some(path) = &self.path {
            return Ok(ModuleFile { path: path_argument(path), copy: None });
        }
        let copy = temporary_folder().and_then(|folder| {
            let path = folder.path().join(&self.name);
            std::fs::write(&path, &self.bytes).map(|()| ModuleFile { path, copy: Some(folder) })
        });
        copy.context("cannot write a temporary copy of the input")
    }

    /// What a trace keeps of the module.
    pub fn for_trace(&self) -> Input {
        let text = self.text().unwrap_or_default().into_owned();
        Input { name: self.name.clone(), text, source: self.source.clone(), notes: self.notes.clone() }
    }
}

impl ModuleFile {
    /// Takes a copy's folder out of what LLVM printed, since it differs in every run.
    pub fn hide_folder(&self, text: String) -> String {
        String::from_utf8_lossy(&self.without_folder(text.as_bytes())).into_owned()
    }

    pub fn without_folder(&self, mut bytes: &[u8]) -> Vec<u8> {
        let (folder, mut kept) = (self.copy.as_ref().map(|folder| format!("{}/", folder.path().display())), Vec::new());
        while let Some((folder, at)) =
            folder.as_ref().and_then(|folder| Some((folder, memchr::memmem::find(bytes, folder.as_bytes())?)))
        {
            kept.extend(&bytes[..at]);
            bytes = &bytes[at + folder.len()..];
        }
        kept.extend(bytes);
        kept
    }
}
