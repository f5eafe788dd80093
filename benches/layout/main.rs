//! The layout: how still it holds, how long a jump takes, and how it compares with Graphviz's dot.
//!
//! `cargo bench --bench layout -- A.dagtrace B.dagtrace` measures those traces instead of the tests' own.

// The product is one binary, so its modules are compiled in, to be timed without a process around them.
#![allow(dead_code, unused_imports)]

#[path = "../../src/analysis/mod.rs"]
mod analysis;
#[path = "../../src/dag/mod.rs"]
mod dag;
mod drawing;
#[path = "../../src/export/mod.rs"]
mod export;
#[path = "../harness/mod.rs"]
mod harness;
#[path = "../../src/layout/mod.rs"]
mod layout;
mod measure;
#[path = "../../tests/corpus/stillness.rs"]
mod stillness;
#[path = "../../src/trace/mod.rs"]
mod trace;

use std::path::Path;

/// Smaller graphs measure how long dot takes to start.
const FEWEST_NODES: usize = 200;
/// Only for so few traces are jumps and dot measured.
const FEW_TRACES: usize = 8;

fn main() {
    let mut files = harness::given_files();
    if files.is_empty() {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        files = ["arm-shift", "hvx-permute", "shuffle-pairs"].map(|it| fixtures.join(format!("{it}.dagtrace"))).into();
    }
    let mut stillness = stillness::Stillness::default();
    for file in &files {
        let (name, trace) = (file.file_name().unwrap_or_default().to_string_lossy(), stillness::load(file));
        stillness.add(&trace, |_, _| ());
        if files.len() <= FEW_TRACES {
            measure::cold_jumps(&name, &trace);
            let largest = measure::blocks_by_size(&trace).into_iter().rev().take(3);
            for (_, step) in largest.filter(|&(nodes, _)| nodes >= FEWEST_NODES) {
                measure::against_dot(&name, &trace, step);
            }
        }
    }
    println!("{stillness}");
}
