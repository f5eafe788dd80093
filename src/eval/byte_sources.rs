//! Which input byte each byte of a value copies, found by running the graph on labelled bytes.

use anyhow::{Context, Result, bail};
use fastrand::Rng;

use super::context::NodeContext;
use super::{Datum, Lane, Program, Shape, TargetInfo, Undef};
use crate::graph::{Dag, Value};

/// Two runs spell each source's number. The others tell a copy from a constant or a mixture.
const RUNS: usize = 5;

/// For each byte of each output, the byte that it copies, counted through `inputs` in order.
///
/// `None` is a byte that is undefined or no copy. It is an error if an output needs anything but `inputs`.
pub fn byte_sources(dag: &Dag, outputs: &[Value], inputs: &[Value]) -> Result<Vec<Vec<Option<usize>>>> {
    let program = Program::new(dag, outputs, TargetInfo::default(), |value| inputs.contains(&value))?;
    if let Some((unknown, _)) = program.inputs().find(|(value, _)| !inputs.contains(value)) {
        bail!("the meaning of {unknown} ({}) is unknown", dag.get(unknown.node).map_or("", |node| &node.opcode));
    }
    let length = |&value: &Value| {
        let bits = NodeContext::new(dag, value, TargetInfo::default()).map(|cx| cx.shape.bits());
        bits.filter(|bits| bits % 8 == 0).map(|bits| bits / 8).with_context(|| format!("{value} is not made of bytes"))
    };
    let lengths = |values: &[Value]| values.iter().map(length).collect::<Result<Vec<usize>>>();
    let (given, wanted) = (lengths(inputs)?, lengths(outputs)?);
    let mut runs: Vec<Vec<Datum>> = Vec::new();
    for run in 0..RUNS {
        let results = program.run(Undef::Choose(run as u64), |value, shape| {
            let start: usize = given.iter().zip(inputs).take_while(|it| *it.1 != value).map(|it| it.0).sum();
            Shape { lanes: shape.bits() / 8, width: 8 }
                .filled(|at| Lane::new(label(run, start + at), 8))
                .bitcast_to(shape.width, false)
        })?;
        runs.push(results.iter().map(|result| result.bitcast_to(8, false)).collect());
    }
    let total: usize = given.iter().sum();
    let source = |output: usize, at: usize| {
        let byte = |run: usize| runs[run][output].lanes[at].index();
        let source = byte(1)? * 256 + byte(0)?;
        (source < total && (2..RUNS).all(|run| byte(run) == Some(label(run, source)))).then_some(source)
    };
    Ok(wanted.iter().enumerate().map(|(output, &length)| (0..length).map(|at| source(output, at)).collect()).collect())
}

fn label(run: usize, source: usize) -> usize {
    match run {
        0 => source % 256,
        1 => source / 256,
        _ => Rng::with_seed((source * RUNS + run) as u64).usize(1..255),
    }
}
