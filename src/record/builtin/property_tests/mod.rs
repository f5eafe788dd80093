//! The combiner ends, and keeps the meaning of random functions, as checked by the evaluator.
//!
//! `DAGSCOPE_SEEDS=100000 cargo test properties` searches further.

mod generate;

use std::collections::BTreeSet;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::folds;
use crate::eval::{Datum, Program, Shape, TargetInfo, Undef, sample};
use crate::graph::{Dag, Node, NodeId, Opcode, Value, parse, syntax};
use crate::record::{self, Cancel, EngineChoice, InputSource, Request};
use crate::trace::{Commit, EndReason, StepId, Trace, WhatIf};

const SEEDS: u64 = 6000;
const TRIALS: u64 = 12;

/// Each with the width of its shift amounts.
const TARGETS: [(&str, usize); 6] =
    [("armv7a", 32), ("thumbv7m", 32), ("thumbv6m", 32), ("aarch64", 64), ("x86_64", 8), ("hexagon", 32)];
const WITHOUT: [&[Commit]; 5] = [&[], &[], &[Commit::CombinedSet], &[Commit::CommuteHook], &[Commit::ShufflePairs]];

#[test]
fn random_dags_keep_their_meaning_and_reach_every_fold() {
    let rules = check_seeds(InputFormat::Dag);
    let unreached: Vec<_> = folds::names().filter(|&name| !rules.contains(name)).collect();
    assert_eq!(unreached, [""; 0]);
}

#[test]
fn random_ir_keeps_its_meaning_through_building_and_combining() {
    let rules = check_seeds(InputFormat::Ir);
    assert!(2 * rules.len() > folds::names().count(), "only {rules:?} fired");
}

#[test]
fn the_reference_accepts_only_refinements() {
    let is_accepted = |before: &str, after: &str| {
        let graph = |value: &str| {
            let input = "t0: ch,glue = EntryToken\nt1: i8,ch = CopyFromReg t0, Register:i8 %0";
            read(&format!("{input}\nt2: i8 = {value}\nt3: ch = CopyToReg t0, Register:i8 %1, t2"))
        };
        Reference::new(&graph(before), TargetInfo::default()).accepts(&graph(after), |input| input).is_ok()
    };
    for (wider, narrower) in [
        ("add nsw t1, t1", "add t1, t1"),
        ("or t1, undef:i8", "or t1, Constant:i8<5>"),
        ("shl t1, Constant:i8<8>", "undef"),
        ("any_extend Constant:i4<3>", "Constant<19>"),
        ("udiv Constant:i8<0>, t1", "Constant<0>"),
        ("poison", "freeze poison:i8"),
    ] {
        assert!(is_accepted(wider, narrower), "{wider} to {narrower}");
        assert!(!is_accepted(narrower, wider), "{narrower} to {wider}");
    }
    assert!(!is_accepted("sdiv t1, Constant:i8<4>", "sra t1, Constant:i8<2>"));
}

#[derive(Clone, Copy, PartialEq)]
enum InputFormat {
    Dag,
    Ir,
}

/// Returns the names of the rules that fired.
fn check_seeds(input_format: InputFormat) -> BTreeSet<String> {
    let seeds = std::env::var("DAGSCOPE_SEEDS").map_or(SEEDS, |count| count.parse().expect("a number of seeds"));
    let (mut rules, mut failures, mut defined) = (BTreeSet::new(), Vec::new(), 0);
    for seed in 0..seeds {
        let (triple, shift_amount_width) = TARGETS[seed as usize % TARGETS.len()];
        let without = WITHOUT[seed as usize % WITHOUT.len()];
        let function = generate::function(seed, shift_amount_width);
        let (name, text) =
            if input_format == InputFormat::Dag { ("f.dag", &function.dag) } else { ("f.ll", &function.ir) };
        let trace = record(name, text, triple, without);
        rules.extend(
            trace.steps().iter().filter_map(|step| trace.step(step).effects().rule.as_deref().map(str::to_owned)),
        );
        let may_loop = without == [Commit::CommuteHook] && ["armv7a", "thumbv7m", "thumbv6m"].contains(&triple);
        match check(&function.dag, &trace, may_loop) {
            Ok(is_defined) => defined += u64::from(is_defined),
            Err(failure) => failures.push(format!("seed {seed}, {triple}, without {without:?}: {failure}\n{text}")),
        }
    }
    failures.sort_by_key(String::len);
    assert!(
        failures.is_empty(),
        "{} failures; the shortest:\n{}",
        failures.len(),
        failures[..failures.len().min(8)].join("\n")
    );
    assert!(defined > seeds * 2 / 3, "only {defined} of {seeds} functions had any result to keep");
    rules
}

fn record(name: &str, text: &str, triple: &str, without: &[Commit]) -> Trace {
    let request = Request {
        input: InputSource::Text { name: name.into(), text: text.into() },
        engine: EngineChoice::Builtin,
        llc_flags: vec![format!("-mtriple={triple}")],
        what_if: WhatIf { without: without.iter().copied().collect(), ..WhatIf::default() },
        ..Request::default()
    };
    let mut trace = Trace::default();
    record::run(&request, &Cancel::default(), &mut trace).unwrap_or_else(|error| panic!("{error:#}\n{text}"));
    trace
}

/// Compares the last graph with `original`. Returns whether that had results that were not all undefined.
fn check(original: &str, trace: &Trace, may_loop: bool) -> Result<bool, String> {
    let end = trace.end().expect("a run has an end");
    if trace.is_empty() || !(end.reason == EndReason::Finished || (may_loop && end.reason == EndReason::Loop)) {
        return Err(format!("{}: {}", end.reason.name(), end.message));
    }
    let reference = Reference::new(&with_poison_holes(read(original)), TargetInfo::of(&trace.functions()[0].function));
    let built = trace.state_after(StepId::FIRST).dag;
    let loads: Vec<NodeId> = built.nodes().filter(|node| node.op() == Opcode::Load).map(|node| node.id).collect();
    let original_input = |id| loads.binary_search(&id).map_or(id, |rank| NodeId(rank as u32 + 1));
    let verdict = |step: StepId| {
        let dag = trace.state_after(step).dag;
        reference.accepts(&dag, original_input).map_err(|difference| {
            let lines: Vec<_> = syntax::listed_nodes(&dag).into_iter().map(|node| syntax::line(&dag, node)).collect();
            let (rule, node) = (&trace.step(step).effects().rule, trace.step(step).node);
            format!("after step {step}, {rule:?} on {node:?}, {difference}\n{}\nfrom", lines.join("\n"))
        })
    };
    verdict(trace.steps().last()).or_else(|_| trace.steps().iter().try_for_each(verdict))?;
    Ok(reference.has_defined_result())
}

fn read(text: &str) -> Dag {
    parse::graph(text).unwrap_or_else(|error| panic!("{error}\n{text}")).nodes.into_iter().map(Into::into).collect()
}

/// LLVM's folds take a hole in a shuffle's mask for poison, and make a hole of a lane of an undef operand. The evaluator
/// takes both for undef.
fn with_poison_holes(mut dag: Dag) -> Dag {
    const SPARE: u32 = 1 << 20;
    let shuffles: Vec<_> = dag.nodes().filter_map(|node| Some((node.clone(), node.mask()?))).collect();
    for (shuffle, mask) in shuffles {
        let [plain, poison] = [1, 2].map(|part| NodeId(part * SPARE + shuffle.id.0));
        let is_defined =
            |lane: &usize| dag.get(shuffle.operands[lane / mask.len()].node).is_some_and(|it| !it.op().is_undef());
        let lanes: Vec<_> = mask
            .iter()
            .enumerate()
            .map(|(at, from)| from.filter(is_defined).map_or(mask.len(), |_| at).to_string())
            .collect();
        let (operands, detail) = ([plain.into(), poison.into()][..].into(), format!("<{}>", lanes.join(",")).into());
        dag.insert(Node { id: plain, ..(*shuffle).clone() }.into());
        dag.insert(
            Node { id: poison, opcode: "poison".into(), types: shuffle.types.clone(), ..Node::default() }.into(),
        );
        dag.insert(Node { operands, detail, ..(*shuffle).clone() }.into());
    }
    dag
}

/// Inputs on which a graph has no undefined behaviour, with all that it may give for them.
struct Reference {
    target: TargetInfo,
    trials: Vec<(FxHashMap<NodeId, Datum>, Vec<Datum>)>,
}

impl Reference {
    fn new(original: &Dag, target: TargetInfo) -> Reference {
        let (program, mut random) = (program(original, target), Rng::with_seed(1));
        let trial = |_| {
            let copies = original.nodes().filter(|node| node.op() == Opcode::CopyFromReg);
            let shapes = copies.filter_map(|node| Some((node.id, Shape::fixed(node.value_type(0)?)?)));
            let inputs: FxHashMap<_, _> = shapes.map(|(id, shape)| (id, sample(shape, &mut random))).collect();
            let outputs = program.run(Undef::Cover, |value, _| inputs[&value.node].clone()).ok()?;
            Some((inputs, outputs))
        };
        Reference { target, trials: (0..TRIALS).filter_map(trial).collect() }
    }

    fn accepts(&self, dag: &Dag, original_input: impl Fn(NodeId) -> NodeId) -> Result<(), String> {
        let program = program(dag, self.target);
        for (seed, (inputs, allowed)) in (0..).zip(&self.trials) {
            if let Some((value, _)) = program.inputs().find(|input| !inputs.contains_key(&original_input(input.0.node)))
            {
                return Err(format!("{value} has no meaning"));
            }
            let input = |value: Value| &inputs[&original_input(value.node)];
            let given = || program.inputs().map(|(value, _)| format!("{value} = {}", input(value))).collect::<Vec<_>>();
            let outputs = program.run(Undef::Choose(seed), |value, _| input(value).clone());
            let outputs = outputs.map_err(|undefined| format!("{undefined} for {:?}", given()))?;
            assert_eq!(outputs.len(), allowed.len(), "the number of outputs");
            if let Some((new, old)) = outputs.iter().zip(allowed).find(|(new, old)| !new.refines(old)) {
                return Err(format!("{old} became {new} for {:?}", given()));
            }
        }
        Ok(())
    }

    fn has_defined_result(&self) -> bool {
        let mut lanes = self.trials.iter().flat_map(|trial| &trial.1).flat_map(|output| &output.lanes);
        lanes.any(|lane| !lane.poison && lane.free.is_zero())
    }
}

/// Of all that the graph copies out or stores.
fn program(dag: &Dag, target: TargetInfo) -> Program {
    let outputs = dag.nodes().filter_map(|node| match node.op() {
        Opcode::CopyToReg => Some(node.operands[2]),
        Opcode::Store => Some(node.operands[1]),
        _ => None,
    });
    Program::new(dag, &outputs.collect::<Vec<_>>(), target, |_| false).expect("the graph has no cycle")
}
