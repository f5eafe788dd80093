//! `dagscope record`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::input::{Input, run_interruptibly, tell_end, was_interrupted};
use super::{Outcome, tell};
use crate::files::{self, OutputFile};
use crate::record::{RecordError, Request, Sink};
use crate::trace::{End, EndReason, Event, Pass, StepKind, file};

#[derive(clap::Args)]
pub struct Arguments {
    /// The trace to write, usually NAME.dagtrace; NAME.dagtrace.zst is compressed
    #[arg(short, long, value_name = "TRACE")]
    output: PathBuf,
    /// Also save the assembly, or the IR after --pass indvars
    #[arg(long, value_name = "FILE")]
    asm: Option<PathBuf>,
    /// Also save the IR that was recorded, as a front end made it
    #[arg(long, value_name = "FILE")]
    ir: Option<PathBuf>,
    /// After every step, compare the replayed graph with a full scan of LLVM's (slow)
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { output, asm, ir, verify, input } = arguments;
    for path in [Some(&output), asm.as_ref(), ir.as_ref()].into_iter().flatten() {
        files::refuse_overwriting(path, &input.path)?;
    }
    ensure!(asm.as_ref() != Some(&output), "the trace and the assembly need a file each");
    ensure!(ir.is_none() || ir != asm && ir.as_ref() != Some(&output), "the IR needs a file of its own");
    let ir_file = ir.as_deref().map(OutputFile::create).transpose()?;
    let assembly_file = asm.as_deref().map(OutputFile::create).transpose()?;
    let mut saver = Saver { out: OutputFile::create(&output)?, path: &output, seen: Summary::default(), failure: None };
    let request = Request { verify, ..input.request() };
    let result = run_interruptibly(&request, &mut saver);
    let Saver { out, seen, failure, .. } = saver;
    // The source would report it as a fault of its input.
    if let Some(failure) = failure {
        return Err(failure);
    }
    match result {
        Err(RecordError::Mismatch(difference)) => {
            tell(&format!("error: {difference}"));
            return Ok(Outcome::Finding);
        }
        Err(error) if !was_interrupted() || seen.end.is_none() => return Err(error.into_error()),
        _ => {}
    }
    let end = seen.end.context("the recording has no end")?;
    out.commit()?;
    for (what, text, file, path) in [
        ("assembly", seen.assembly.map(|text| end.encode_assembly(&text)), assembly_file, asm),
        ("IR", seen.ir.map(String::into_bytes), ir_file, ir),
    ] {
        let Some((mut file, path)) = file.zip(path) else { continue };
        match text {
            Some(text) => {
                file.write_all(&text).with_context(|| files::cannot_write(&path))?;
                file.commit()?;
            }
            None => tell(&format!("there is no {what}, so {} was not written", path.display())),
        }
    }
    if request.times && end.times.is_none() {
        tell("the trace has no times: they are measured only while real LLVM runs");
    }
    tell_end(&end);
    end.warning().into_iter().for_each(|warning| tell(&format!("warning: {warning}")));
    let counts = match seen.pass {
        Pass::Isel => format!("{} combiner pops, {} selections", seen.pops, seen.selections),
        Pass::Indvars => format!("{} change the IR", seen.changes),
    };
    tell(&format!(
        "{}: {} steps ({counts}){} saved in {}",
        seen.engine,
        seen.steps,
        if verify { ", verified and" } else { "" },
        output.display()
    ));
    Ok(match end.reason {
        _ if was_interrupted() => Outcome::Interrupted,
        EndReason::Finished => Outcome::Done,
        _ => Outcome::Finding,
    })
}

/// Writes events as they come, and keeps none.
struct Saver<'a> {
    out: OutputFile,
    path: &'a Path,
    seen: Summary,
    failure: Option<anyhow::Error>,
}

#[derive(Default)]
struct Summary {
    engine: String,
    pass: Pass,
    steps: usize,
    changes: usize,
    pops: usize,
    selections: usize,
    assembly: Option<String>,
    ir: Option<String>,
    end: Option<End>,
}

impl Saver<'_> {
    fn fail_to_write(&mut self, error: io::Error) -> anyhow::Error {
        self.fail(anyhow!(error).context(files::cannot_write(self.path)))
    }

    fn fail(&mut self, error: anyhow::Error) -> anyhow::Error {
        self.failure.get_or_insert(error);
        anyhow!(files::cannot_write(self.path))
    }
}

impl Sink for Saver<'_> {
    fn event(&mut self, event: Event) -> Result<()> {
        file::write_event(&mut self.out, &event).map_err(|error| self.fail_to_write(error))?;
        match event {
            Event::Header(header) => {
                (self.seen.engine, self.seen.pass) = (header.engine_name(), header.pass);
                self.seen.ir = Some(header.input.text).filter(|text| !text.is_empty());
            }
            Event::Step(step) => {
                if self.seen.steps == 0 {
                    self.out.flush().map_err(|error| self.fail_to_write(error))?;
                    self.out.reveal_if_new().map_err(|error| self.fail(error))?;
                }
                self.seen.steps += 1;
                self.seen.changes += usize::from(step.changed() && step.kind != StepKind::Build);
                self.seen.pops += usize::from(step.kind == StepKind::Combine);
                self.seen.selections += usize::from(step.kind == StepKind::Select);
            }
            Event::Assembly(text) => self.seen.assembly = Some(text),
            Event::End(end) => self.seen.end = Some(*end),
            Event::Function(_) | Event::Block(_) | Event::Phase(_) | Event::Stack(_) | Event::Evolutions(_) => {}
        }
        Ok(())
    }

    fn idle(&mut self) -> Result<()> {
        self.out.flush().map_err(|error| self.fail_to_write(error))
    }
}
