//! `dagscope show`.

use std::io::Write;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};

use super::input::{Input, tell_end};
use super::{Outcome, Stdout, tell};
use crate::analysis::semantics::{RefinementChecker, Verdict};
use crate::analysis::step_values::{self, Inputs};
use crate::eval::TargetInfo;
use crate::export::{self, Format};
use crate::files::{self, OutputFile};
use crate::graph::{NodeName, Value};
use crate::report::values::ValueSource;
use crate::report::verdict;
use crate::trace::{StepId, StepRange, Trace};
use crate::view::{Neighborhood, View};

#[derive(clap::Args)]
pub struct Arguments {
    /// A step, an inner step N.k, `last`, or the steps from N to M
    #[arg(long, value_name = "N|N.k|last|N..M")]
    step: Steps,
    /// Show what the step changed; for a range, what its steps changed together
    #[arg(long)]
    diff: bool,
    /// Show only the neighbourhood of this node
    #[arg(long, value_name = "tN|%NAME")]
    around: Option<NodeName>,
    /// Show only the nodes that the step changes, and their nearest operands and users
    #[arg(long, conflicts_with = "around")]
    alone: bool,
    /// Leave out the chain edges of a picture
    #[arg(long)]
    no_chains: bool,
    /// Draw leaves in boxes of their own, not inside their users
    #[arg(long)]
    leaves: bool,
    /// Add LLVM's call stack at the change, or where it hung or died (text and JSON)
    #[arg(long)]
    stack: bool,
    /// Add the values of the counterexample, at a step that changes the meaning
    #[arg(long)]
    values: bool,
    /// Give a value, such as t2=5 or 't7:1=<1, 2>', and add the values that follow. With --values, the other inputs
    /// are the counterexample's
    #[arg(long, value_name = "tN=VALUE")]
    set: Vec<Setting>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: by the extension of FILE, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { step: steps, diff, around, alone, no_chains, leaves, stack, values, set, output, format, input } =
        arguments;
    let by_extension = || Format::from_extension(files::without_compression(output.as_ref()?).extension()?.to_str()?);
    let format = format.or_else(by_extension).unwrap_or(Format::Text);
    ensure!(!stack || matches!(format, Format::Text | Format::Json), "--stack needs the format text or json");
    if let Some(path) = &output {
        files::refuse_overwriting(path, &input.path)?;
    }
    let mut file = output.as_deref().map(OutputFile::create).transpose()?;
    let mut trace = input.load()?;
    trace.end().into_iter().for_each(tell_end);
    let (first, last) = (steps.first.resolve(&trace)?, steps.last.resolve(&trace)?);
    ensure!(first.is_level_with(last), "a range holds whole steps, or inner steps of one step, as in 9.1..9.4");
    ensure!(first <= last, "the range {first}..{last} runs backwards");
    let around = around.map(|name| trace.find_node(last, &name)).transpose()?;
    ensure!(first == last || !matches!(format, Format::Alive2 | Format::Smt2), "this format holds one step");
    // A page takes the whole range at once, as a diff does.
    let diff = diff || alone || format == Format::Html;
    ensure!(
        first == last || diff || matches!(format, Format::Text | Format::Json),
        "a picture holds one graph; give one step, --diff for what the whole range changed, or --format html"
    );
    ensure!(!trace.is_ir() || (!values && set.is_empty()), "values flow through DAGs only, and this is a trace of IR");
    let inputs = given_inputs(&trace, first.through(last), values, &set)?;
    let values = match (set.is_empty(), values) {
        (false, _) => ValueSource::Given(trace.place(last).phase.block, &inputs),
        (true, true) => ValueSource::Counterexample,
        (true, false) => ValueSource::None,
    };
    for step in if diff { last } else { first }.through(last).iter() {
        if trace.is_indexed() && step == trace.place(step).block.steps.start {
            trace = trace.unloaded().into_owned();
        }
        let view = View {
            from: if diff { first } else { step },
            diff,
            around,
            near: alone.then(|| Neighborhood::default().of_step_alone(true)),
            chains: !no_chains,
            inline_leaves: !leaves,
            stack,
            ..View::of_step(step)
        };
        let bytes = export::render(&trace, &view, format, values);
        let bytes = trace.require_intact().and(bytes)?;
        match (&mut file, &output) {
            (Some(file), Some(path)) => file.write_all(&bytes).with_context(|| files::cannot_write(path))?,
            _ => Stdout.write_all(&bytes)?,
        }
    }
    Stdout.flush()?;
    file.map(OutputFile::commit).transpose()?;
    Ok(Outcome::Done)
}

fn given_inputs(trace: &Trace, steps: StepRange, from_counterexample: bool, set: &[Setting]) -> Result<Inputs> {
    let (first, last, mut inputs) = (steps.start, steps.last(), Inputs::new());
    if from_counterexample && first == last {
        match RefinementChecker::new(trace, None).step(last) {
            Some(Verdict::Differs(wrong)) if wrong.inner.is_none() => inputs.extend(wrong.inputs),
            Some(other) => tell(&format!("step {last} has no counterexample; {}", verdict::summary(&other))),
            None => tell(&format!("step {last} has no counterexample; it changes nothing")),
        }
    }
    if set.is_empty() {
        return Ok(inputs);
    }
    ensure!(
        trace.place(last).block.steps.contains(first),
        "--set needs steps of one block, since node numbers start again in each"
    );
    let (start, target) = (trace.state_before(first).dag, TargetInfo::of(&trace.place(last).function.function));
    for Setting { value, text } in set {
        let added = steps.iter().flat_map(|step| &trace.step(step).effects().added);
        let node = start.nodes().chain(added).find(|node| node.id == value.node);
        let node = node.with_context(|| format!("--set {value}: there is no {} at step {last}", value.node))?;
        inputs.insert(
            *value,
            step_values::parse_input(node, *value, text, target).map_err(|cause| anyhow!("--set {value}: {cause}"))?,
        );
    }
    Ok(inputs)
}

#[derive(Clone)]
struct Setting {
    value: Value,
    text: String,
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Setting, String> {
        let (name, text) = text.split_once('=').ok_or("expected a node and its value, such as t2=5")?;
        Ok(Setting { value: name.trim().parse()?, text: text.to_owned() })
    }
}

#[derive(Clone, Copy)]
struct Steps {
    first: StepName,
    last: StepName,
}

#[derive(Clone, Copy)]
pub(super) enum StepName {
    Number(StepId),
    Last,
}

impl StepName {
    pub(super) fn resolve(self, trace: &Trace) -> Result<StepId> {
        match self {
            StepName::Last => trace.require(trace.last_step().context("the trace has no steps")?),
            StepName::Number(step) => trace.require(step),
        }
    }
}

impl FromStr for StepName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<StepName, Self::Err> {
        match text {
            "last" => Ok(StepName::Last),
            _ => text.parse().map(StepName::Number).map_err(|_| "expected a step number or `last`"),
        }
    }
}

impl FromStr for Steps {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Steps, Self::Err> {
        let name = |text: &str| text.parse().map_err(|_| "expected a step number, `last`, or N..M");
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        Ok(Steps { first: name(first)?, last: name(last)? })
    }
}
