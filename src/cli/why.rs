//! `dagscope why`.

use std::path::PathBuf;

use anyhow::Result;

use super::input::{INPUT_HELP, Options, load, tell_end};
use super::show::StepName;
use super::{Outcome, print};
use crate::graph::NodeName;
use crate::report::why::Why;

#[derive(clap::Args)]
pub struct Arguments {
    /// A step of the node's block, since node numbers start again in every block
    #[arg(long, value_name = "N|N.k|last")]
    step: StepName,
    /// Print one JSON object, with nothing left out
    #[arg(long)]
    json: bool,
    #[arg(value_name = "INPUT", help = INPUT_HELP)]
    path: PathBuf,
    /// The node
    #[arg(value_name = "tN|%NAME")]
    node: NodeName,
    // After the node, since llc's flags must be the last positional argument.
    #[command(flatten)]
    options: Options,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let trace = load(&arguments.options.request(arguments.path))?;
    trace.end().into_iter().for_each(tell_end);
    let step = arguments.step.resolve(&trace)?;
    let why = Why::new(&trace, step, trace.find_node(step, &arguments.node)?)?;
    let text = if arguments.json { format!("{}\n", why.json()) } else { why.text() };
    print(&text)?;
    Ok(Outcome::Done)
}
