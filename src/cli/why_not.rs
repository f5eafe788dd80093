//! `dagscope why-not`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use super::input::{Input, interruptibly, source_at};
use super::show::StepName;
use super::{Outcome, print, tell};
use crate::graph::NodeId;
use crate::record::Context;
use crate::report;
use crate::tools::rerun::ProgressOnly;
use crate::tools::why_not::{self, Query};
use crate::trace::StepId;

#[derive(clap::Args)]
pub struct Arguments {
    /// A selection or a combiner pop [default: the nearest miss of what is wanted]
    #[arg(long, value_name = "N|N.k|last", required_unless_present_any = ["want", "other_step"])]
    step: Option<StepName>,
    /// An instruction, its mnemonic, or a function of the combiner
    #[arg(long, value_name = "NAME")]
    want: Option<String>,
    /// Also say what LLVM knows of this node; may be repeated
    #[arg(long = "node", value_name = "tN")]
    nodes: Vec<NodeId>,
    /// A pop at which the fold fires, to show where the two paths part
    #[arg(long, value_name = "N")]
    other_step: Option<StepId>,
    /// The input or trace that has that pop [default: INPUT]
    #[arg(long, value_name = "INPUT")]
    other: Option<PathBuf>,
    /// The other run's llc
    #[arg(long, value_name = "PATH")]
    other_llc: Option<PathBuf>,
    /// More llc flags for the other run
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    other_flags: Option<String>,
    /// List every pattern in the order tried, or every call
    #[arg(long)]
    all: bool,
    /// Print one JSON object, with nothing left out
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { step, want, nodes, other_step, other, other_llc, other_flags, all, json, input } = arguments;
    let request = input.request();
    let mut second = request.clone();
    if let Some(path) = other {
        (second.input, second.function) = (source_at(path), None);
    }
    second.llc = other_llc.or(second.llc);
    if let Some(flags) = other_flags {
        second.add_llc_flags(shlex::split(&flags).context("--other-flags has an unclosed quote")?);
    }
    ensure!(second == request || second.input.can_be_recorded_again(), "the other run needs a file as its input");
    let step = step.and_then(|it| if let StepName::Number(step) = it { Some(step) } else { None });
    let query = Query { step, want, nodes, other_step, other: Some(second).filter(|it| *it != request) };
    let (trace, answer) = interruptibly(|cancel| {
        why_not::ask(&query, &mut Context { request: &request, cancel, sink: &mut ProgressOnly(&mut tell) })
    })?;
    print(&match json {
        true => format!("{}\n", report::why_not::json(&trace, &answer)),
        false => report::why_not::lines(&trace, &answer, all).into_iter().map(|line| line.text + "\n").collect(),
    })?;
    Ok(Outcome::Done)
}
