//! LLVM's debug log as a source, whole or in part. `docs/inputs.md` says what is read, and what is inferred.
//!
//! `lines` finds the lines and `line_kind` tells what each is. `reader` gathers those of one block, since later lines
//! explain earlier ones. `rebuild` makes its steps, with `graph` for the nodes, `legalizer` for inner steps and
//! `inference` for what LLVM does not print. `loops` looks at how a log ends.

mod entries;
mod graph;
mod inference;
mod legalizer;
mod line_kind;
mod lines;
mod loops;
mod pending;
mod reader;
mod rebuild;

use std::io::BufRead;

use anyhow::{Result, ensure};

pub use reader::Reader;

use super::{Context, EngineChoice};
use crate::trace::{End, EndReason, Engine, EngineKind, Event, Input, Pass};

pub const LIMITS: [&str; 4] = [
    "These steps are rebuilt from LLVM's debug log. It prints pops, new nodes and replacements; the rewired users and \
     the deletions are inferred. What a later line shows to differ is in a step of the kind `unattributed`.",
    "A log does not show the worklist, the rules, the counters, the target or its hooks.",
    "Nor does it show what true looks like, the byte order or exact floating-point constants, so no step's meaning is \
     checked, and evaluated values may not be the target's.",
    "A node called `unknown` is one that the log names and never prints. Numbers are dagscope's own where the log has \
     addresses, and for a leaf that never has a line to itself.",
];

/// Passes on the steps of a log that the user brought.
pub(super) fn replay(name: String, mut text: impl BufRead, context: &mut Context) -> Result<()> {
    let (request, cancel) = (context.request, context.cancel);
    ensure!(
        request.llc_flags.is_empty() && !request.verify && request.what_if.is_empty() && request.pass == Pass::Isel,
        "it is a debug log, which is recorded already; llc flags, --pass, --verify and what-if options need IR"
    );
    ensure!(request.engine != EngineChoice::Builtin, "it is a debug log; the built-in engine needs IR or a .dag file");
    let header = context.header(
        Engine::new(EngineKind::Log, ""),
        Input { name, ..Input::default() },
        LIMITS.map(String::from).into(),
    );
    let mut reader = Reader::new(header, context);
    let stop = loop {
        if cancel.is_requested() {
            break Some(End::new(EndReason::Cancelled, "Reading the log was cancelled"));
        }
        let bytes = text.fill_buf()?;
        let length = bytes.len();
        // The last line may have no line end.
        reader.feed(if length == 0 { b"\n" } else { bytes })?;
        if length == 0 || reader.is_over() {
            break None;
        }
        text.consume(length);
    };
    let end = reader.finish(stop)?;
    context.sink.event(Event::End(Box::new(end)))
}
