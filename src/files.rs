//! Writing output files so that a failure leaves the old contents alone.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

use crate::os;

/// Writes a whole file through an [`OutputFile`].
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = OutputFile::create(path)?;
    file.write_all(bytes).with_context(|| cannot_write(path))?;
    file.commit()
}

/// A file that takes its name only on [`OutputFile::commit`]. Dropped before that, it vanishes.
pub struct OutputFile {
    out: BufWriter<Output>,
    path: PathBuf,
    /// `None` once the file has its name, and for a device or a pipe, which must not be replaced.
    draft: Option<TempPath>,
}

enum Output {
    Plain(File),
    Compressed(zstd::Encoder<'static, File>),
}

/// A file whose name ends so is written compressed.
const COMPRESSED: &str = "zst";
const COMPRESSION_LEVEL: i32 = 5;

impl Output {
    fn buffered(file: File, path: &Path) -> io::Result<BufWriter<Output>> {
        let output = if without_compression(path) == path {
            Output::Plain(file)
        } else {
            let mut encoder = zstd::Encoder::new(file, COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            Output::Compressed(encoder)
        };
        Ok(BufWriter::with_capacity(1 << 16, output))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Output::Plain(file) => file.write(bytes),
            Output::Compressed(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Output::Plain(file) => file.flush(),
            Output::Compressed(encoder) => encoder.flush(),
        }
    }
}

/// `extension` has no dot. Its case does not matter.
pub fn has_extension(path: impl AsRef<Path>, extension: &str) -> bool {
    path.as_ref().extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

/// `a.dagtrace` of `a.dagtrace.zst`.
pub fn without_compression(path: &Path) -> PathBuf {
    if has_extension(path, COMPRESSED) { path.with_extension("") } else { path.into() }
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<OutputFile> {
        Self::open(path).with_context(|| cannot_write(path))
    }

    fn open(path: &Path) -> io::Result<OutputFile> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|file| !file.is_file()) {
            return Ok(OutputFile {
                out: Output::buffered(File::create(path)?, path)?,
                path: path.into(),
                draft: None,
            });
        }
        // Renaming over it would need no permission on the file itself.
        if existing.as_ref().is_some_and(|file| file.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        existing.as_ref().map(|_| File::options().append(true).open(path)).transpose()?;
        let name = path;
        // Through a symbolic link, the file that it names is the one to replace.
        let path = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let folder = path.parent().unwrap_or(&path);
        // tempfile's own error would name the draft, which the user never asked for.
        fs::metadata(folder)?;
        let mut builder = tempfile::Builder::new();
        if let Some(new) = os::new_file_permissions() {
            builder.permissions(existing.map_or(new, |file| file.permissions()));
        }
        let (file, draft) = builder.prefix(".dagscope-").tempfile_in(folder)?.into_parts();
        Ok(OutputFile { out: Output::buffered(file, name)?, path, draft: Some(draft) })
    }

    /// Gives the file its name early if nothing has that name, so that it can be read while it grows.
    pub fn reveal_if_new(&mut self) -> Result<()> {
        self.out.flush().with_context(|| cannot_write(&self.path))?;
        if let Some(Err(taken)) = self.draft.take().map(|draft| draft.persist_noclobber(&self.path)) {
            self.draft = Some(taken.path);
        }
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.out.flush().with_context(|| cannot_write(&self.path))?;
        if let Output::Compressed(encoder) = self.out.get_mut() {
            encoder.do_finish().with_context(|| cannot_write(&self.path))?;
        }
        match self.draft {
            Some(draft) => draft.persist(&self.path).with_context(|| cannot_write(&self.path)),
            None => Ok(()),
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.out.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub fn refuse_overwriting(output: &Path, input: &Path) -> Result<()> {
    let is_input = output.is_file() && output.canonicalize().ok() == input.canonicalize().ok();
    anyhow::ensure!(!is_input, "{} is the input, and would be overwritten", output.display());
    Ok(())
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
