//! Damaged input, of both kinds, is read or refused, and never causes a panic.

use crate::graph;
use crate::ir;
use crate::record::builtin::graph::Graph;
use crate::record::builtin::target::{Target, TargetFlags};

const MODULE: &str = include_str!("../../../../tests/fixtures/constructs.ll");
const DUMP: &str = include_str!("../../../../tests/fixtures/verbose.dag");
const ROUNDS: u64 = 4000;

/// One to three words dropped, doubled, cut or swapped for another.
fn mutated(text: &str, seed: u64) -> String {
    const STRAY_WORDS: [&str; 12] = [
        "<",
        ">",
        "\"",
        "'",
        "é",
        ";",
        "\n",
        "0 ",
        "-1 ",
        "i128 ",
        "4294967295 ",
        "99999999999999999999999999999999999999999 ",
    ];
    let mut random = fastrand::Rng::with_seed(seed);
    let mut words: Vec<&str> = text.split_inclusive([' ', ',', '\n', '<', '(']).collect();
    for _ in 0..random.usize(1..=3) {
        let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        let alike: Vec<&str> =
            words.iter().copied().filter(|it| it.bytes().next() == words[at].bytes().next()).collect();
        match random.u8(..8) {
            0 => words[at] = "",
            1 => words.insert(at, other),
            2 => words[at] = STRAY_WORDS[random.usize(..STRAY_WORDS.len())],
            3 => words.truncate(at + 1),
            _ => words[at] = alike[random.usize(..alike.len())],
        }
    }
    words.concat()
}

#[test]
fn damaged_ir_is_lowered_or_refused_with_a_line() {
    let triples = ["x86_64", "armv7", "thumbv6m", "aarch64", "hexagon"];
    let targets = triples.map(|triple| Target::new(&TargetFlags::default(), triple, "", "").unwrap());
    let (mut lowered, mut refused) = (0, 0);
    for (seed, target) in (0..ROUNDS).zip(targets.iter().cycle()) {
        let text = mutated(MODULE, seed);
        let outcomes = match ir::parse(&text) {
            Err(error) => vec![Err(error)],
            Ok(module) => {
                let functions = module.definitions.iter().map(|definition| definition.function.clone());
                functions.map(|function| super::function(&module, &function?, target)).collect()
            }
        };
        for outcome in outcomes {
            if let Err(error) = outcome {
                assert!((1..=text.lines().count()).contains(&(error.line as usize)), "seed {seed}: {error}");
                refused += 1;
            } else {
                lowered += 1;
            }
        }
    }
    assert!(lowered > ROUNDS / 4 && refused > ROUNDS / 4, "{lowered} lowered, {refused} refused");
}

#[test]
fn a_damaged_dump_is_a_sound_graph_or_refused_with_a_line() {
    let mut read = 0;
    for seed in 0..ROUNDS {
        let text = mutated(DUMP, seed);
        match graph::parse::graph(&text) {
            Err(error) => assert!(error.line as usize <= text.lines().count().max(1), "seed {seed}: {error}"),
            Ok(dump) => {
                let count = dump.nodes.len();
                assert_eq!(Graph::from_dag(dump.nodes, dump.root).topological_order().len(), count, "seed {seed}");
                read += 1;
            }
        }
    }
    assert!((ROUNDS / 20..ROUNDS).contains(&read), "{read} were read");
}
