//! An input on which a function is wrong, to be tried on other compilations of its module.

use std::path::PathBuf;
use std::process::Command;

use regex::Regex;

use super::harness::{Harness, Setting};
use super::program::Program;
use super::subject::Subject;
use super::target::Target;
use crate::analysis::run::{Difference, Obstacle, Origin, Stage, Symptom};
use crate::interpreter::Input;
use crate::record::Context;

pub struct Reproducer {
    pub(super) subject: Subject,
    pub(super) target: Target,
    pub(super) reference: PathBuf,
    pub(super) harness: Harness,
    pub(super) function: usize,
    pub(super) input: Input,
}

impl Reproducer {
    /// What goes wrong when `adjust` has added to llc's command.
    pub fn symptom(&self, adjust: impl FnOnce(&mut Command), context: &Context) -> Result<Option<Symptom>, Obstacle> {
        let setting = &Setting { subject: &self.subject, target: &self.target, reference: &self.reference, context };
        let (object, _) = self.subject.compile(&self.target, adjust, context)?;
        Ok(Program::start(setting, &self.harness, &object)?.replay(self.function, &self.input)?.1)
    }

    /// Whether the combiner counts as in the trace.
    pub fn has_same_counters(&self) -> bool {
        self.subject.is_whole() && self.target.added_flags().iter().all(|flag| !flag.contains("abi"))
    }

    fn is_wrong_with(&self, flag: &str, context: &Context) -> Option<bool> {
        self.symptom(|llc| _ = llc.arg(flag), context).ok().map(|symptom| symptom.is_some())
    }

    /// Asks LLVM's own switches where the difference comes in.
    pub fn origin(&self, difference: &Difference, context: &Context) -> Origin {
        let is_optnone = self.subject.module.definitions[self.function]
            .function
            .as_ref()
            .is_ok_and(|it| it.attributes.has("optnone"));
        if is_optnone
            || self
                .subject
                .flags
                .iter()
                .any(|flag| flag.contains("-isel") || flag.ends_with("-O0") || flag.ends_with("-O=0"))
        {
            let selectors = [("GlobalISel", "-global-isel=0"), ("FastISel", "-fast-isel=0")];
            if let Some((name, _)) =
                selectors.into_iter().find(|(_, flag)| self.is_wrong_with(flag, context) == Some(false))
            {
                return Origin::OtherSelector(name);
            }
        }
        self.first_bad_pass(difference, context).unwrap_or_default()
    }

    fn first_bad_pass(&self, difference: &Difference, context: &Context) -> Option<Origin> {
        let (_, messages) =
            self.subject.compile(&self.target, |llc| _ = llc.arg("-opt-bisect-limit=-1"), context).ok()?;
        let line = Regex::new(r"(?m)^BISECT: running pass \((\d+)\) (.*?) on (?:.*function \((.*?)\)$)?")
            .expect("it is valid");
        let passes = line
            .captures_iter(&messages)
            .filter_map(|it| Some((it[1].parse::<u32>().ok()?, it.get(2)?.as_str(), it.get(3).map(|it| it.as_str()))));
        let passes: Vec<_> = passes
            .filter(|(_, _, on)| on.is_none_or(|name| difference.paths.iter().any(|path| path.function == name)))
            .collect();
        let is_wrong = |limit: u32| self.is_wrong_with(&format!("-opt-bisect-limit={limit}"), context);
        let is_selection =
            |name: &str| name.contains("Instruction Selection") || name.contains("DAG->DAG") || name.contains("-isel");
        // A skipped selector runs as at -O0, where other faults lie. So the search starts from the function's own.
        let selection =
            passes.iter().rposition(|&(_, name, on)| is_selection(name) && on == Some(&difference.function))?;
        let (mut good, mut bad) = match is_wrong(passes[selection].0)? {
            false => (selection, passes.len() - 1),
            true if !is_wrong(passes[selection].0 - 1).unwrap_or(false) => (selection.saturating_sub(1), selection),
            true if is_wrong(passes[0].0 - 1)? => return Some(Origin::RequiredPass),
            true if is_wrong(passes[0].0)? => (0, 0),
            true => (0, selection - 1),
        };
        while good + 1 < bad {
            let middle = good.midpoint(bad);
            *if is_wrong(passes[middle].0)? { &mut bad } else { &mut good } = middle;
        }
        let (limit, name, on) = passes[bad];
        let stage = match passes[..=bad]
            .iter()
            .rposition(|&(_, name, other)| is_selection(name) && (other == on || on.is_none()))
        {
            None => Stage::BeforeSelection,
            Some(at) if at == bad => Stage::Selection,
            Some(_) => Stage::AfterSelection,
        };
        Some(Origin::Pass { name: name.into(), limit, stage })
    }
}
