//! Makes steps of the plugin's records on one function.
//!
//! What changed unannounced is never put under the name of the rewrite that was announced next.

use anyhow::{Context, Result, bail};

use super::attribution::{self, RuleFinder};
use super::function_text::FunctionText;
use super::wire::{Record, Replacing};
use crate::record::indvars::{IrStepWriter, NewValue, Rewrite};
use crate::trace::StepKind;

pub struct Recorder<'a> {
    pub writer: IrStepWriter<'a>,
    text: FunctionText,
    rule_finder: &'a mut RuleFinder,
    /// Announced, and waiting for the function's text after it.
    replacement: Option<Rewrite>,
    steps_before_loop: usize,
    is_simple_loop: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(writer: IrStepWriter<'a>, mut text: FunctionText, rule_finder: &'a mut RuleFinder) -> Self {
        text.mark_shown();
        Recorder { writer, text, rule_finder, replacement: None, steps_before_loop: 0, is_simple_loop: true }
    }

    pub fn handle(&mut self, record: Record) -> Result<()> {
        match record {
            Record::Stack(addresses) => self.rule_finder.add_stack(addresses),
            Record::FunctionText(update) => self.text.update(update),
            Record::Loop { is_simple, blocks } => {
                self.writer.begin_loop(*blocks.first().context("the probe sent a loop with no header")?, &blocks);
                (self.steps_before_loop, self.is_simple_loop) = (self.writer.steps(), is_simple);
            }
            Record::Replacing(replacing) => self.replacement = Some(self.begin_replacement(replacing)?),
            Record::Replaced => {
                let rewrite = self.replacement.take().context("the probe ended a replacement that it had not begun")?;
                self.step(rewrite)?;
            }
            Record::Deleted { stack, key } => self.deletion(stack, key)?,
            Record::PassEnd(pass) => self.end_pass(&pass)?,
            Record::Evolutions(moment, Some(values)) => self.writer.evolutions(moment, values)?,
            Record::Evolutions(_, None) => {
                let note = "Scalar evolutions are unknown here: the separate analysis crashed or ran out of time.";
                self.step(Rewrite { note: Some(note.into()), ..Rewrite::new(StepKind::Unattributed) })?;
            }
            _ => bail!("the probe left a function unfinished"),
        }
        Ok(())
    }

    fn begin_replacement(&mut self, replacing: Replacing) -> Result<Rewrite> {
        let Replacing { stack, old, new, new_text } = replacing;
        let made = new.map(|replacement| self.text.made_for(replacement)).unwrap_or_default();
        if self.text.has_changed_besides(&made) {
            let rewrite = self.unannounced("before the next replacement", &made);
            self.writer.step(Some(&self.text.snapshot(&made)), rewrite)?;
        }
        let (seen, stack) = self.rule_finder.name(stack, self.writer.sink())?;
        let replacement = new.and_then(|key| self.text.line(key));
        let lines = seen.as_ref().zip(self.text.line(old));
        let inferred = lines.and_then(|(seen, old)| attribution::inlined_rewrite(seen, old, replacement, &new_text));
        Ok(Rewrite {
            subject: Some(old),
            replaced: vec![(old, new.map_or(NewValue::Text(new_text), NewValue::Key))],
            rule_inferred: inferred.is_some(),
            rule: inferred.map(Into::into).or(seen),
            stack: Some(stack),
            note: (!made.is_empty()).then(|| {
                "LLVM does not announce new instructions. These are shown here because only this replacement uses them."
                    .into()
            }),
            ..Rewrite::new(StepKind::Indvars)
        })
    }

    fn deletion(&mut self, stack: usize, key: u64) -> Result<()> {
        // The instruction is gone by the time that LLVM tells of it, so the deletion cannot be shown alone.
        let rewrite = if self.text.has_changed_besides(&[key]) {
            self.unannounced("before the deletion that this step also shows", &[])
        } else {
            let (rule, stack) = self.rule_finder.name(stack, self.writer.sink())?;
            Rewrite { subject: Some(key), rule, stack: Some(stack), ..Rewrite::new(StepKind::Dead) }
        };
        self.step(rewrite)
    }

    fn end_pass(&mut self, pass: &str) -> Result<()> {
        let is_indvars = pass == "IndVarSimplifyPass";
        let named = |kind| Rewrite { rule: Some(pass.into()), ..Rewrite::new(kind) };
        let rewrite = match pass {
            _ if !self.text.is_shown() && is_indvars => self.unannounced("before it left this loop", &[]),
            _ if is_indvars && self.writer.steps() == self.steps_before_loop => {
                let cause = if self.is_simple_loop { "" } else { ", which loop-simplify could not put into its form" };
                let note = format!("IndVarSimplify changed nothing in this loop{cause}.");
                Rewrite { note: Some(note), ..Rewrite::new(StepKind::Indvars) }
            }
            _ if self.text.is_shown() => return Ok(()),
            "LoopSimplifyPass" => named(StepKind::LoopSimplify),
            "LCSSAPass" => named(StepKind::Lcssa),
            _ => named(StepKind::Unattributed),
        };
        self.step(rewrite)
    }

    fn unannounced(&self, when: &str, without: &[u64]) -> Rewrite {
        let mut note = format!(
            "IndVarSimplify made these changes unannounced, {when}. Which of its rewrites made them is not known."
        );
        let new = self.text.new_lines().filter(|line| !without.contains(&line.key));
        attribution::hints(new).for_each(|hint| note += &format!(" {hint}"));
        Rewrite { note: Some(note), ..Rewrite::new(StepKind::Unattributed) }
    }

    fn step(&mut self, rewrite: Rewrite) -> Result<()> {
        let snapshot = (!self.text.is_shown()).then(|| self.text.snapshot(&[]));
        self.text.mark_shown();
        self.writer.step(snapshot.as_ref(), rewrite)
    }
}
