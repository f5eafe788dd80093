//! The request with which a tool runs real LLVM on the open input again.

use anyhow::{Context, Result, ensure};

use super::Session;
use crate::record::{InputSource, Request};
use crate::trace::file::write_event;
use crate::trace::{Event, Pass};

impl Session {
    /// A trace stays the input, so that its stored flags are filtered as on the command line. `what` needs it.
    pub(super) fn request_for_real_llvm(&self, what: &str) -> Result<Request> {
        let document = self.require_document()?;
        ensure!(document.trace().pass() == Pass::Isel, "{what} works on instruction selection, and not on IndVars.");
        document.require_repeatable(what)?;
        ensure!(!document.is_builtin(), "This needs real LLVM, and the trace is the built-in engine's.");
        let mut request = document.request.clone();
        let can_be_read_again = match &request.input {
            InputSource::File(path) => path.is_file(),
            InputSource::Text { .. } | InputSource::Stored(_) => true,
            InputSource::StandardInput => false,
        };
        if !can_be_read_again {
            // The header alone is a trace, and holds the input, the flags and the function.
            let header = document.trace().header().context("The trace has no header.")?;
            let mut text = Vec::new();
            write_event(&mut text, &Event::Header(Box::new(header.clone())))?;
            request.input = InputSource::Text { name: header.input.name.clone(), text: String::from_utf8(text)? };
            (request.function, request.run_line, request.frontend_flags) = Default::default();
        }
        Ok(request)
    }
}
