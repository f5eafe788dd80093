//! Goes through a module's functions, and has each searched for an input on which it is wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

use super::harness::{Harness, Setting};
use super::program::Program;
use super::reproducer::Reproducer;
use super::subject::Subject;
use super::target::Target;
use super::{difference, search};
use crate::analysis::run::{Compared, NotCompared, Obstacle, RunOutcome};
use crate::analysis::semantics::CheckedStep;
use crate::eval::Datum;
use crate::interpreter::{Code, Input};
use crate::record::Context;
use crate::record::toolchain::FoundLlc;
use crate::tools::rerun::Rerun;
use crate::trace::{Trace, demangled};

/// For each function of a small module. The functions of a larger one share four times as many.
const USUAL_INPUTS: u64 = 10_000;
const MIN_INPUTS: u64 = 500;

#[derive(Clone, Default)]
pub struct Options {
    /// For each function.
    pub inputs: Option<u64>,
    /// Whether llc is run again and again, to find where the first difference comes in.
    pub locates: bool,
    /// The llc that gives the results of unknown intrinsics, if not the one under test.
    pub reference: Option<PathBuf>,
}

/// Told how many functions are done, of how many, and the name of the next.
pub type Progress<'a> = &'a dyn Fn(usize, usize, &str);

/// `trace` is that of `rerun`, and `checked` its verdicts so far. The reproducer is for the first difference.
pub fn compare(
    rerun: &Rerun,
    trace: &Trace,
    checked: &[CheckedStep],
    options: &Options,
    progress: Progress,
    context: &Context,
) -> Result<(RunOutcome, Option<Reproducer>)> {
    ensure!(rerun.request.what_if.is_empty(), "--run takes plain llc's code, so it has no what-if options");
    let reference = match &options.reference {
        Some(path) => FoundLlc::at(path).map_err(|cause| anyhow!("cannot use {}: {cause}", path.display()))?,
        None => rerun.toolchain.llc.clone(),
    };
    let mut outcome = RunOutcome { reference: format!("LLVM {} at -O0", reference.version), ..RunOutcome::default() };
    let subject = match Subject::new(rerun, context)? {
        Ok(subject) => subject,
        Err(obstacle) => {
            trace.functions().iter().for_each(|span| outcome.refuse(&span.function.name, obstacle.clone()));
            return Ok((outcome, None));
        }
    };
    let is_wanted = |name: &str| {
        let is_recorded = || trace.functions().iter().any(|span| span.function.name == name);
        rerun
            .request
            .function
            .as_ref()
            .is_none_or(|wanted| is_recorded() || *wanted == name || *wanted == demangled(name))
    };
    let wanted: Vec<usize> =
        (0..subject.module.definitions.len()).filter(|&at| is_wanted(&subject.module.definitions[at].name)).collect();
    let triples = trace.functions().iter().map(|span| &*span.function.triple).chain([&*subject.module.triple]);
    let triple = { triples }.find(|triple| !triple.is_empty()).unwrap_or(std::env::consts::ARCH);
    let built = Target::new(triple, &subject.flags, &subject.module, &subject.llc)
        .and_then(|target| Ok((subject.compile(&target, |_| {}, context)?.0, target)));
    let (object, target) = match built {
        Ok(built) => built,
        Err(obstacle) => {
            wanted.iter().for_each(|&at| outcome.refuse(&subject.module.definitions[at].name, obstacle.clone()));
            return Ok((outcome, None));
        }
    };
    (outcome.machine, outcome.added_flags) = (Some(target.machine_name()), target.added_flags());
    let mut comparison = Comparison {
        setting: Setting { subject: &subject, target: &target, reference: &reference.path, context },
        object,
        assembly: trace.assembly().unwrap_or_default(),
        hints: hints(trace, checked),
        inputs: options.inputs.unwrap_or((4 * USUAL_INPUTS / wanted.len().max(4) as u64).max(MIN_INPUTS)),
        progress: &|outcome: &RunOutcome, name: &str| {
            progress(outcome.compared.len() + outcome.not_compared.len(), wanted.len(), name)
        },
        outcome,
    };
    let mut by_vscale: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for &index in &wanted {
        by_vscale
            .entry(subject.module.definitions[index].function.as_ref().map_or(1, |it| target.vscale(it)))
            .or_default()
            .push(index);
    }
    let firsts: Vec<_> =
        by_vscale.into_iter().filter_map(|(vscale, functions)| comparison.of_functions(vscale, functions)).collect();
    let Comparison { outcome, .. } = comparison;
    let reproducer = firsts.into_iter().next().map(|(harness, function, input)| Reproducer {
        subject,
        target,
        reference: reference.path,
        harness,
        function,
        input,
    });
    Ok((outcome, reproducer))
}

/// By function: the values of its steps' counterexamples.
fn hints(trace: &Trace, checked: &[CheckedStep]) -> BTreeMap<String, Vec<Datum>> {
    let mut hints: BTreeMap<String, Vec<Datum>> = BTreeMap::new();
    for (step, example) in checked.iter().filter_map(|it| Some((it.step, it.verdict.counterexample()?))) {
        let values = example.inputs.iter().map(|(_, datum)| datum.clone());
        hints.entry(trace.place(step).function.function.name.clone()).or_default().extend(values);
    }
    hints
}

fn assembly_of<'a>(module: &'a str, function: &str) -> &'a str {
    let rest = module.split_once(&format!("\n{function}:")).map_or("", |(_, rest)| rest);
    rest.split_once("\n.Lfunc_end").map_or(rest, |(body, _)| body)
}

struct Comparison<'a, 'c> {
    setting: Setting<'a, 'c>,
    object: PathBuf,
    assembly: &'a str,
    hints: BTreeMap<String, Vec<Datum>>,
    inputs: u64,
    progress: &'a dyn Fn(&RunOutcome, &str),
    outcome: RunOutcome,
}

impl Comparison<'_, '_> {
    /// Returns what reproduces the first difference.
    fn of_functions(&mut self, vscale: u32, mut functions: Vec<usize>) -> Option<(Harness, usize, Input)> {
        let (setting, outcome) = (&self.setting, &mut self.outcome);
        let (module, symbols, machine) =
            (&setting.subject.module, &setting.subject.symbols, setting.target.machine(vscale));
        let (code, name) =
            (Code::new(module, symbols, machine, 0, &[]), |index: usize| &*module.definitions[index].name);
        functions.retain(|&index| {
            let of_target = || {
                code.reachable(index)
                    .into_iter()
                    .find_map(|it| setting.target.obstacle(module.definitions[it].function.as_ref().ok()?))
            };
            let obstacle = code.refusal(index).map(|what| Obstacle::Unsupported(what.into())).or_else(of_target);
            obstacle.map(|obstacle| outcome.refuse(name(index), obstacle)).is_none()
        });
        functions.first()?;
        let mut refuse_all =
            |obstacle: Obstacle| functions.iter().for_each(|&index| outcome.refuse(name(index), obstacle.clone()));
        let harness = Harness::new(setting, &code, machine, &functions).map_err(&mut refuse_all).ok()?;
        let (mut program, mut first) =
            (Program::start(setting, &harness, &self.object).map_err(refuse_all).ok()?, None);
        for index in functions {
            (self.progress)(outcome, name(index));
            let reachable = code.reachable(index);
            let hints: Vec<Datum> =
                reachable.iter().filter_map(|&it| self.hints.get(name(it))).flatten().cloned().collect();
            let searched = harness.functions[&index]
                .clone()
                .and_then(|_| search::search(&mut program, index, &hints, self.inputs, setting.context.cancel));
            let code_of = |&function: &usize| assembly_of(self.assembly, name(function));
            let searched = searched.and_then(|found| {
                let doubt = found
                    .wrong
                    .as_ref()
                    .and_then(|_| setting.target.misemulated(&reachable.iter().map(code_of).collect::<String>()));
                doubt.map_or(Ok(found), Err)
            });
            let Ok(found) = searched.map_err(|obstacle| outcome.refuse(name(index), obstacle)) else { continue };
            let asked = code.calls.iter().filter(|call| found.has_asked_oracle && reachable.contains(&call.caller));
            let weaker = asked.map(|call| call.name.clone()).collect::<BTreeSet<_>>().into_iter().collect();
            outcome.compared.push(Compared {
                function: name(index).into(),
                inputs: found.inputs,
                dropped: found.dropped,
                weaker,
            });
            if let Some((execution, symptom)) = found.wrong.map(|wrong| search::shrink(&mut program, index, wrong)) {
                outcome.differences.push(difference::describe(&program.code, symbols, index, &execution, symptom));
                first.get_or_insert((index, execution.input));
                program.restart();
            }
        }
        drop(program);
        first.map(|(index, input)| (harness, index, input))
    }
}

impl RunOutcome {
    fn refuse(&mut self, function: &str, obstacle: Obstacle) {
        self.not_compared.push(NotCompared { function: function.into(), obstacle });
    }
}
