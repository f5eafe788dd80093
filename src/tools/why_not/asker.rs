//! Keeps LLVM paused at the step of a trace that is being asked about.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use crate::record::llvm::questions::{Conversation, StepAddress};
use crate::record::{Cancel, Context};
use crate::tools::rerun::Rerun;
use crate::trace::{StepId, Trace};

pub struct Asker<'a> {
    pub rerun: &'a Rerun,
    pub trace: &'a Trace,
    probe: PathBuf,
    cancel: &'a Cancel,
    paused: Option<(StepId, Conversation<'a>)>,
}

impl<'a> Asker<'a> {
    pub fn new<'c: 'a>(rerun: &'a Rerun, trace: &'a Trace, context: &mut Context<'c>) -> Result<Asker<'a>> {
        Ok(Asker { rerun, trace, probe: rerun.probe(context)?, cancel: context.cancel, paused: None })
    }

    /// LLVM cannot go back, so an earlier step starts it anew.
    pub fn at(&mut self, step: StepId) -> Result<&mut Conversation<'a>> {
        let (Rerun { toolchain, module, request, .. }, address) = (self.rerun, StepAddress::of(self.trace, step)?);
        let subtarget = |step| self.trace.place(step).function.function.subtarget;
        let conversation = match self.paused.take().filter(|(now, _)| *now <= step) {
            Some((now, conversation)) if now == step => conversation,
            Some((now, mut conversation)) => {
                if subtarget(now) != subtarget(step) {
                    conversation.remedies.clear();
                }
                conversation.run_to(address).map(|()| conversation)?
            }
            None => Conversation::start(toolchain, &self.probe, module, address, request, self.cancel)?,
        };
        ensure!(
            Some(conversation.subject) == self.trace.step(step).node,
            "LLVM does not repeat step {step} when it runs again"
        );
        Ok(&mut self.paused.insert((step, conversation)).1)
    }

    /// Wherever LLVM is, or else at its first pop.
    pub fn anywhere(&mut self) -> Result<&mut Conversation<'a>> {
        let first = || self.trace.steps().iter().find(|&it| self.trace.can_stop_at(it));
        self.at(self
            .paused
            .as_ref()
            .map(|(now, _)| *now)
            .or_else(first)
            .context("LLVM made no step that it can be asked about")?)
    }
}
