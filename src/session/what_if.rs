//! Recording the same input again with a change to LLVM undone, or with a target hook overridden.

use anyhow::Result;

use super::Session;
use super::opening::Destination;
use crate::source::{EngineChoice, Request};
use crate::trace::WhatIf;

/// The flags of a stranger's trace that are safe to repeat: they only name the target.
const TARGET_FLAGS: [&str; 4] = ["-mtriple=", "-march=", "-mcpu=", "-mattr="];

impl Session {
    /// How the trace on screen differs from what its engine would do.
    pub fn what_if(&self) -> Option<&WhatIf> {
        Some(&self.document()?.trace().header()?.what_if)
    }

    /// The built-in engine stays when the last difference is taken back, so that like is compared with like.
    pub(super) fn record_what_if(&mut self, what_if: WhatIf) -> Result<()> {
        let mut request = Request { engine: EngineChoice::Builtin, what_if, ..self.request_on_screen()? };
        let document = self.document();
        if let Some(header) = document.and_then(|open| open.trace().header()).filter(|_| request.llc_flags.is_empty()) {
            let names_target = |flag: &&String| TARGET_FLAGS.iter().any(|name| flag.starts_with(name));
            request.llc_flags = header.flags.iter().filter(names_target).cloned().collect();
            request.function = request.function.or(header.function.clone());
        }
        let place = document.and_then(|open| open.place());
        let near = place.map(|place| Destination::Near { function: place.block.function, phase: place.phase.phase });
        self.load(request, near.unwrap_or(Destination::OpeningStep));
        Ok(())
    }
}
