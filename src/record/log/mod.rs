//! LLVM's debug log as a source, whole or in part. `docs/inputs.md` says what is read, and what is inferred.
//!
//! `lines` finds the lines and `marks` tells what each is. `reader` gathers those of one block, since later lines
//! explain earlier ones. `rebuild` makes its steps, with `mirror` for the graph and `inference` for what LLVM does not
//! print.

mod entries;
mod graph;
mod inference;
mod lines;
mod marks;
mod mirror;
mod pending;
mod reader;
mod rebuild;
mod sniff;

use std::io::BufRead;

use anyhow::{Result, ensure};

pub use reader::Reader;
pub use sniff::is_log;

use super::{Cancel, EngineChoice, Request, Sink};
use crate::trace::{Capabilities, End, EndReason, Engine, EngineKind, Event, Header, Input, Pass};

const LIMITS: [&str; 4] = [
    "These steps are rebuilt from LLVM's debug log. It prints pops, new nodes and replacements; the rewired users and \
     the deletions are inferred. What a later line shows to differ is in a step of the kind `unattributed`.",
    "A log does not show the worklist, the rules, the counters, the target or its hooks.",
    "Nor does it show what true looks like, the byte order or exact floating-point constants, so no step's meaning is \
     checked, and evaluated values may not be the target's.",
    "A node called `unknown` is one that the log names and never prints. Numbers are dagscope's own where the log has \
     addresses, and for a leaf that never has a line to itself.",
];

/// Passes on the steps of a log that the user brought.
pub(super) fn replay(
    name: String,
    mut text: impl BufRead,
    request: &Request,
    cancel: &Cancel,
    sink: &mut dyn Sink,
) -> Result<()> {
    ensure!(
        request.llc_flags.is_empty() && !request.verify && request.what_if.is_empty() && request.pass == Pass::Isel,
        "it is a debug log, which is recorded already; llc flags, --pass, --verify and what-if options need IR"
    );
    ensure!(request.engine != EngineChoice::Builtin, "it is a debug log; the built-in engine needs IR or a .dag file");
    let mut reader = Reader::new(header(String::new(), Input { name, ..Input::default() }, request), request, sink);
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
    sink.event(Event::End(end))
}

/// `version` is empty where it is unknown.
pub(super) fn header(version: String, input: Input, request: &Request) -> Header {
    Header {
        engine: Engine { kind: EngineKind::Log, version },
        capabilities: Capabilities::all(false),
        input,
        flags: request.llc_flags.clone(),
        function: request.function.clone(),
        limits: LIMITS.map(String::from).into(),
        ..Header::default()
    }
}
